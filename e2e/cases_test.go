package e2e

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	"upgrade-auditor/audit"
	"upgrade-auditor/audit/audittest"
	"upgrade-auditor/checks"
	"upgrade-auditor/internal/cluster"
	"upgrade-auditor/internal/lab"
)

// liveCase is a case that an API server can hold.
type liveCase struct {
	audittest.Case
	pack      *audit.Pack
	documents string
	objects   []*unstructured.Unstructured
}

// packInput is a kind as one pack reads it: two packs reduce the same kind differently.
type packInput struct {
	pack string
	kind schema.GroupKind
}

func readLiveCases(t *testing.T) (cases []liveCase) {
	paths, err := filepath.Glob("../checks/*/testdata/cases.jsonl")
	require.NoError(t, err)
	var all []audittest.Case
	more, err := yaml.ToJSON([]byte(readText(t, "testdata/more-cases.yaml")))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(more, &all))
	for _, path := range paths {
		all = append(all, audittest.ReadCases(t, path)...)
	}
	packs := checks.Packs()
	for _, c := range all {
		if c.Offline || len(c.Previous) > 0 {
			continue
		}
		live := liveCase{Case: c, pack: packs[slices.IndexFunc(packs, func(p *audit.Pack) bool { return strings.HasPrefix(c.Rules[0], p.Name+".") })]}
		for _, object := range c.Objects {
			live.documents += object.String() + "\n"
		}
		live.objects = lab.Objects(t, live.documents)
		cases = append(cases, live)
	}
	return cases
}

// coverableInputs leaves out what a current server with CRDs cannot hold.
func coverableInputs() map[packInput]bool {
	// These read the metadata of each kind that ever lost a version, all in one way. One such kind stands for the rest.
	options := audit.Options{ReadSecrets: true, Disabled: map[string]bool{"kubernetes.api.removed-writer": true, "kubernetes.api.stranded-object": true}}
	inputs := map[packInput]bool{{"kubernetes", schema.GroupKind{Group: "storage.k8s.io", Kind: "VolumeAttributesClass"}}: true}
	for _, pack := range checks.Packs() {
		for _, input := range options.Declarations([]*audit.Pack{pack}, audit.ScopeCluster) {
			// Requests are not objects, and no custom resource can have the colon of an ImageStreamTag in its name.
			if r := input.Resource; !r.Is(audit.APIRequests) && r.Kind != "ImageStreamTag" {
				inputs[packInput{pack.Name, schema.GroupKind{Group: r.Group, Kind: r.Kind}}] = true
			}
		}
	}
	return inputs
}

// sample returns few cases that hold every input between them. It prefers those with findings, which show that the input was read.
func sample(t *testing.T, cases []liveCase) (chosen []liveCase) {
	uncovered := coverableInputs()
	covers := func(c liveCase) map[packInput]bool {
		inputs := map[packInput]bool{}
		for _, object := range c.objects {
			if input := (packInput{c.pack.Name, object.GroupVersionKind().GroupKind()}); uncovered[input] {
				inputs[input] = true
			}
		}
		return inputs
	}
	withFindings := slices.DeleteFunc(slices.Clone(cases), func(c liveCase) bool { return len(c.Expect) == 0 })
	for _, pool := range [][]liveCase{withFindings, cases} {
		for {
			best := slices.MaxFunc(pool, func(a, b liveCase) int { return len(covers(a)) - len(covers(b)) })
			covered := covers(best)
			if len(covered) == 0 {
				break
			}
			maps.DeleteFunc(uncovered, func(input packInput, _ bool) bool { return covered[input] })
			chosen = append(chosen, best)
		}
	}
	assert.Empty(t, uncovered, "add a case with these to testdata/more-cases.yaml")
	return chosen
}

// outcome is what both sources must agree on.
type outcome struct {
	findings []audittest.Expectation
	unknown  []string
}

func (c liveCase) outcome(report *audit.Report) (o outcome) {
	for _, f := range report.Findings() {
		if c.Judges(f.Rule) {
			o.findings = append(o.findings, audittest.Expectation{Rule: f.Rule, Kind: f.Kind, Namespace: f.Namespace, Name: f.Name, Impact: f.Impact})
		}
	}
	for _, rule := range report.Rules {
		if c.Judges(rule.ID) && rule.State == audit.Unknown {
			o.unknown = append(o.unknown, rule.ID)
		}
	}
	return o
}

// TestCasesOnServer runs a sample of the cases, or all of them if ALL_CASES is set.
func TestCasesOnServer(t *testing.T) {
	t.Parallel()
	cases := readLiveCases(t)
	if os.Getenv("ALL_CASES") == "" {
		cases = sample(t, cases)
	}
	s := newStage(t)
	// Neighbours that need the same CRDs spare their installation.
	slices.SortStableFunc(cases, func(a, b liveCase) int {
		return strings.Compare(fmt.Sprint(s.definitionsFor(a.objects)), fmt.Sprint(s.definitionsFor(b.objects)))
	})
	for _, c := range cases {
		t.Run(c.pack.Name+"/"+c.Name, func(t *testing.T) {
			packs, options := []*audit.Pack{c.pack}, audit.Options{Targets: c.Targets, Installed: c.Installed, ReadSecrets: true}
			auditFiles := func(documents string) outcome {
				return c.outcome(audittest.Run(t, packs, options, audittest.Cluster{Objects: documents}))
			}
			require.ElementsMatch(t, c.Expect, auditFiles(c.documents).findings)

			s.hold(t, c.objects...)
			fromFiles := auditFiles(c.documents + s.definitionsAsJSON(t)) // Rules judge CRDs too, so both sides need them.
			require.Subset(t, fromFiles.findings, c.Expect)
			// The server's caches and discovery follow a write a moment later.
			assert.EventuallyWithT(t, func(collect *assert.CollectT) {
				source := cluster.New(cluster.Options{
					Config: func() (*rest.Config, error) { return rest.CopyConfig(s.Config), nil }, Inputs: options.Declarations(packs, audit.ScopeCluster),
					Timing: cluster.DefaultTiming, Log: slog.New(slog.DiscardHandler), Progress: new(atomic.Int64),
				})
				defer source.Close()
				require.NoError(collect, source.Start(t.Context()))
				fromServer := c.outcome(audit.NewEngine(packs, source, options).Audit(t.Context()))
				assert.Equal(collect, fromFiles.findings, fromServer.findings)
				assert.Subset(collect, fromFiles.unknown, fromServer.unknown, "a server shows at least what files do")
			}, lab.Patience/12, lab.Tick)
		})
	}
}
