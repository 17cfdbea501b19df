package audittest

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
)

// Case is a cluster and every finding that some rules must give for it.
type Case struct {
	Name      string            `json:"name"`
	Rules     []string          `json:"rules"` // globs
	Targets   map[string]string `json:"targets"`
	Installed map[string]string `json:"installed"`
	Objects   []jsontext.Value  `json:"objects"`
	Previous  []jsontext.Value  `json:"previous"`
	Expect    []Expectation     `json:"expect"`
	Unknown   []string          `json:"unknown"`
	Unchecked []string          `json:"unchecked"`
	// Offline marks input that a real API server would refuse or rewrite.
	Offline bool `json:"offline"`
}

type Expectation struct {
	Rule      string       `json:"rule"`
	Kind      string       `json:"kind"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	Impact    audit.Impact `json:"impact"`
}

// ReadCases reads a file with one case a line.
func ReadCases(t testing.TB, path string) []Case {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	var cases []Case
	for line := range bytes.Lines(content) {
		var c Case
		require.NoError(t, json.Unmarshal(line, &c))
		cases = append(cases, c)
	}
	require.NotEmpty(t, cases)
	return cases
}

// RunCases runs the cases in testdata/cases.jsonl through a pack.
func RunCases(t *testing.T, pack *audit.Pack) {
	require.NoError(t, audit.Validate([]*audit.Pack{pack}))
	for _, c := range ReadCases(t, "testdata/cases.jsonl") {
		t.Run(c.Name, func(t *testing.T) {
			packs, options := []*audit.Pack{pack}, audit.Options{Targets: c.Targets, Installed: c.Installed}
			c.Check(t, Run(t, packs, options, Cluster{Objects: lines(c.Objects), Previous: lines(c.Previous)}))
			checkDeletions(t, packs, options, c.Objects)
		})
	}
}

func lines(objects []jsontext.Value) string {
	var text []byte
	for _, object := range objects {
		text = append(append(text, object...), '\n')
	}
	return string(text)
}

// Judges reports whether a rule is in the case's scope.
func (c Case) Judges(rule string) bool {
	return slices.ContainsFunc(c.Rules, func(glob string) bool { return audit.Match(glob, rule) })
}

// Check compares a report with what the case expects.
func (c Case) Check(t testing.TB, report *audit.Report) {
	t.Helper()
	var got []Expectation
	for _, f := range report.Findings() {
		if c.Judges(f.Rule) {
			got = append(got, Expectation{f.Rule, f.Kind, f.Namespace, f.Name, f.Impact})
			assert.NotEmpty(t, f.Message)
		}
	}
	assert.ElementsMatch(t, c.Expect, got)
	for _, rule := range report.Rules {
		switch {
		case slices.Contains(c.Unknown, rule.ID):
			assert.Equal(t, audit.Unknown, rule.State, rule.ID)
		case slices.Contains(c.Unchecked, rule.ID):
			assert.Equal(t, audit.Unchecked, rule.State, rule.ID)
		case slices.Contains(c.Rules, rule.ID):
			assert.NotEqual(t, audit.Unknown, rule.State, "%s: %s", rule.ID, rule.Reason)
		}
	}
}
