package faults

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks"
	"upgrade-auditor/internal/demo"
	"upgrade-auditor/internal/lab"
	"upgrade-auditor/internal/rbac"
)

var realInputs = audit.Options{}.Declarations(checks.Packs(), audit.ScopeCluster)

func pluralOf(kind schema.GroupKind) string {
	for _, input := range realInputs {
		if input.Resource.Group == kind.Group && input.Resource.Kind == kind.Kind {
			return input.Resource.Plural
		}
	}
	guess, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return guess.Resource
}

// defineKinds installs a CRD for each kind of these objects that is not built in.
func defineKinds(t *testing.T, c *lab.Cluster, objects []*unstructured.Unstructured) {
	versions, namespaced := map[schema.GroupKind][]string{}, map[schema.GroupKind]bool{}
	for _, object := range objects {
		kind := object.GroupVersionKind()
		if strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io") && !slices.Contains(versions[kind.GroupKind()], kind.Version) {
			versions[kind.GroupKind()] = append(versions[kind.GroupKind()], kind.Version)
			namespaced[kind.GroupKind()] = object.GetNamespace() != ""
		}
	}
	for kind := range versions {
		c.InstallCRD(t, kind.Group, kind.Kind, pluralOf(kind), namespaced[kind], versions[kind]...)
	}
}

// holdSample fills a server with the demo's cluster, and returns an auditor with every pack and the least role.
func holdSample(t *testing.T, c *lab.Cluster) *auditor {
	objects := lab.Objects(t, string(demo.Cluster))
	defineKinds(t, c, objects)
	var writes sync.WaitGroup // The server delays each create by two seconds while its CRD is new.
	for _, object := range objects {
		if object.GetKind() == "Namespace" {
			require.NoError(t, c.ApplyObject(t.Context(), object))
		} else {
			writes.Go(func() { assert.NoError(t, c.ApplyObject(t.Context(), object), object.GetName()) })
		}
	}
	writes.Wait()
	a := &auditor{server: c, packs: checks.Packs(), timing: patientTiming(), options: audit.Options{
		TeamLabel: "example.com/team", Installed: map[string]string{"kubernetes": "1.34.3", "karmada": "1.9.2"},
	}}
	role, err := yaml.Marshal(rbac.ClusterRole(a.packs, a.options))
	require.NoError(t, err)
	c.Apply(t, string(role)+"---"+roleBinding)
	return a
}

func TestServers(t *testing.T) {
	t.Parallel()
	var newest []string
	for _, server := range []struct {
		name, version string
		tests         []func(*testing.T, *auditor)
	}{
		{"1.34", "", []func(*testing.T, *auditor){testRestart, testOutage}},
		{"1.33", "1.33", nil},
		{"1.31", "1.31", nil},
		{"1.24", "1.24", []func(*testing.T, *auditor){testRestart, testOldDiscovery}},
	} {
		t.Run(server.name, func(t *testing.T) {
			a := holdSample(t, startServer(t, server.version))
			a.start(t, a.server.AuditorKubeconfig)
			a.awaitFresh(t)
			report := a.collector.Report()
			for _, pack := range report.Packs {
				assert.Positive(t, pack.Counts.Total(), pack.Name)
			}
			if newest == nil {
				newest = findingLines(report.Findings())
			}
			assert.Equal(t, newest, findingLines(report.Findings()))
			for _, test := range server.tests {
				test(t, a)
			}
		})
	}
}

const badJob = `
apiVersion: batch/v1
kind: Job
metadata: {name: badly-queued, namespace: default, labels: {kueue.x-k8s.io/queue-name: Bad_Queue}}
spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/app:1}]}}}
`

const queueNameRule = "kueue.job.queue-name-invalid"

func testRestart(t *testing.T, a *auditor) {
	sources := a.collector.Report().Sources
	stop := a.always(func(report *audit.Report) {
		assert.Len(t, report.Sources, len(sources), "a resource seemed absent")
		for _, source := range report.Sources {
			assert.Equal(t, audit.Healthy, source.Health)
		}
	})
	defer stop()
	a.server.KillAPIServer(t)
	time.Sleep(2 * time.Second)
	a.server.StartAPIServer(t)
	if realClocks {
		time.Sleep(a.timing.Grace)
	}
	a.server.Apply(t, badJob)
	a.awaitFresh(t)
	a.server.Delete(t, badJob)
	a.awaitFresh(t)
}

// The server stays away for long. Meanwhile the program starts, and has never seen it.
func testOutage(t *testing.T, patient *auditor) {
	c := patient.server
	a := &auditor{server: c, packs: patient.packs, options: patient.options, timing: timing()}
	a.timing.Watch = patient.timing.Watch
	a.start(t, c.AuditorKubeconfig)
	a.awaitFresh(t)
	known := a.collector.Report().Findings()
	lab.Binary(t)

	c.KillAPIServer(t)
	within(t, time.Minute, "killed to unknown", func() {
		a.await(t, func(t *assert.CollectT, report *audit.Report) {
			for _, source := range report.Sources {
				require.Equal(t, audit.SourceStale, source.State, source.Resource)
			}
			for _, pack := range report.Packs {
				require.Positive(t, pack.UnknownRules, pack.Name)
			}
		})
	})
	a.awaitUnknown(t, queueNameRule, audit.CauseStale, "check the connection", found(patient.collector.Report(), queueNameRule)...)
	assert.Equal(t, known, a.collector.Report().Findings())

	_, _, code := lab.Run(t, "audit", "--kubeconfig", c.AuditorKubeconfig)
	assert.Equal(t, 2, code)
	program := lab.Serve(t, "--kubeconfig", c.AuditorKubeconfig)
	program.AwaitMetric(t, "upgrade_auditor_cluster_verdict", lab.Labels{"verdict": "unknown"}, 1)
	program.AwaitMetric(t, "upgrade_auditor_rule_state", lab.Labels{"rule": queueNameRule, "state": "unknown", "cause": "failed"}, 1)

	c.StartAPIServer(t)
	within(t, 30*time.Second, "back to healed", func() {
		c.Apply(t, badJob)
		a.awaitFresh(t)
		program.AwaitMetric(t, "upgrade_auditor_rule_violations", lab.Labels{"rule": queueNameRule}, float64(len(found(a.collector.Report(), queueNameRule))))
	})
	assert.Contains(t, found(a.collector.Report(), queueNameRule), "badly-queued")
	assert.Zero(t, program.Stop(t))
}

func testOldDiscovery(t *testing.T, a *auditor) {
	together(t, a.server, serverTests{"CRD": testCRDLifecycle, "aggregated API": testAggregatedAPI})
}
