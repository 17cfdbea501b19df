package faults

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"upgrade-auditor/audit"
	"upgrade-auditor/audit/audittest"
	"upgrade-auditor/checks"
	"upgrade-auditor/internal/lab"
)

// churn writes the objects of the packs' test cases at random, so that they meet in ways that no case foresaw.
type churn struct {
	*rand.Rand
	server *lab.Cluster
	proxy  *proxy
	cases  [][]*unstructured.Unstructured
	live   map[string]*unstructured.Unstructured
}

var (
	// unsafeKinds would change the server itself, and Secrets are not read.
	unsafeKinds = []string{"CustomResourceDefinition", "APIService", "Secret"}
	// Objects of these namespaces land in any of them.
	teamNamespaces = []string{"ml", "shop", "team-a"}
)

func number(t *testing.T, variable, usual string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), usual))
	require.NoError(t, err, variable)
	return n
}

func newChurn(t *testing.T) *churn {
	c := &churn{Rand: rand.New(rand.NewPCG(uint64(number(t, "SEED", "1")), 0)), server: startServer(t, ""), live: map[string]*unstructured.Unstructured{}}
	c.proxy = newProxy(t, c.server)
	paths, err := filepath.Glob(filepath.Join(lab.Root(), "checks", "*", "testdata", "cases.jsonl"))
	require.NoError(t, err)
	for _, path := range paths {
		for _, testCase := range audittest.ReadCases(t, path) {
			var objects []*unstructured.Unstructured
			for _, text := range testCase.Objects {
				if object := new(unstructured.Unstructured); object.UnmarshalJSON(text) == nil && !slices.Contains(unsafeKinds, object.GetKind()) {
					object.SetUID("")
					object.SetFinalizers(nil)
					objects = append(objects, object)
				}
			}
			if !testCase.Offline && len(objects) > 0 {
				c.cases = append(c.cases, objects)
			}
		}
	}
	defineKinds(t, c.server, slices.Concat(c.cases...))
	return c
}

func (c *churn) auditor(t *testing.T, options audit.Options, watch time.Duration) *auditor {
	options.TeamLabel, options.Plan = "team", audit.PlanFurthest
	a := &auditor{server: c.server, packs: checks.Packs(), options: options, timing: patientTiming()}
	a.timing.Watch, a.timing.Poll = watch, 3*time.Second
	a.start(t, lab.WriteKubeconfig(t, c.proxy.url, lab.AdminToken))
	return a
}

func (c *churn) client(object *unstructured.Unstructured) dynamic.ResourceInterface {
	kind := object.GroupVersionKind()
	return c.server.Dynamic.Resource(kind.GroupVersion().WithResource(pluralOf(kind.GroupKind()))).Namespace(object.GetNamespace())
}

func (c *churn) delete(t *testing.T, object *unstructured.Unstructured) {
	if object.GetKind() != "Namespace" { // No controller would finish that.
		_ = c.client(object).Delete(t.Context(), object.GetName(), metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
	}
}

// step applies one case or deletes one object. Names recur among the cases, so many writes are updates.
func (c *churn) step(t *testing.T) {
	if len(c.live) > 0 && c.IntN(3) == 0 {
		key := slices.Sorted(maps.Keys(c.live))[c.IntN(len(c.live))]
		c.delete(t, c.live[key])
		delete(c.live, key)
		return
	}
	namespace := teamNamespaces[c.IntN(len(teamNamespaces))]
	for _, object := range c.cases[c.IntN(len(c.cases))] {
		if object = object.DeepCopy(); slices.Contains(teamNamespaces, object.GetNamespace()) {
			object.SetNamespace(namespace)
		} else if object.GetKind() == "Namespace" && slices.Contains(teamNamespaces, object.GetName()) {
			object.SetName(namespace)
			require.NoError(t, unstructured.SetNestedField(object.Object, strconv.Itoa(c.IntN(3)), "metadata", "labels", "team"))
		}
		if c.server.ApplyObject(t.Context(), object) != nil { // A field is immutable.
			c.delete(t, object)
			_ = c.server.ApplyObject(t.Context(), object) // Both audits see whatever comes of it.
		}
		c.live[object.GroupVersionKind().GroupKind().String()+"/"+object.GetNamespace()+"/"+object.GetName()] = object
	}
}

// Two Jobs own each other, and a Pod hangs on them.
const ownerCycle = `
apiVersion: batch/v1
kind: Job
metadata: {name: hen, namespace: cycle, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: egg, uid: unset, controller: true}]}
spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/app:1}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: egg, namespace: cycle, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: hen, uid: unset, controller: true}]}
spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/app:1}]}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: chick
  namespace: cycle
  labels: {kueue.x-k8s.io/queue-name: main}
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: hen, uid: unset, controller: true}]
spec: {containers: [{name: main, image: example.com/app:1}]}
`

func (c *churn) applyOwnerCycle(t *testing.T) {
	c.server.Apply(t, ownerCycle)
	for _, object := range lab.Objects(t, ownerCycle) {
		stored, err := c.client(object).Get(t.Context(), object.GetName(), metav1.GetOptions{})
		require.NoError(t, err)
		owners := stored.GetOwnerReferences()
		owner, err := c.server.Client.BatchV1().Jobs("cycle").Get(t.Context(), owners[0].Name, metav1.GetOptions{})
		require.NoError(t, err)
		owners[0].UID = owner.UID
		stored.SetOwnerReferences(owners)
		_, err = c.client(object).Update(t.Context(), stored, metav1.UpdateOptions{})
		require.NoError(t, err)
	}
}

// A running auditor judges again only the namespaces that changed, so this fails if a rule carries anything between them.
// SEED and ROUNDS choose another or a longer run.
func TestRunningEqualsFresh(t *testing.T) {
	t.Parallel()
	c := newChurn(t)
	c.applyOwnerCycle(t)
	auditors := []*auditor{
		c.auditor(t, audit.Options{Installed: map[string]string{"kueue": "0.18", "karmada": "1.9"}}, lab.Patience),
		c.auditor(t, audit.Options{
			Installed: map[string]string{"kueue": "0.9", "karmada": "1.4", "kubernetes": "1.31"},
			Targets:   map[string]string{"kueue": "0.10", "karmada": "1.5", "karpenter-azure": "0.7", "odh": "3.3"},
		}, lab.Patience),
	}
	failed := map[string]bool{}
	for round := range number(t, "ROUNDS", "12") {
		for step := range 15 {
			if c.step(t); round%5 == 4 && step == 7 {
				c.proxy.inject(expireOnce())
			}
		}
		for _, a := range auditors {
			a.awaitFresh(t)
			for _, rule := range a.collector.Report().Rules {
				require.NotEqual(t, audit.CausePanic, rule.Cause, rule.Reason)
				if len(rule.Findings) > 0 {
					failed[rule.ID] = true
				}
			}
		}
	}
	t.Logf("%d rules had findings", len(failed))
	assert.Greater(t, len(failed), 25, "the writes hardly touch the rules")
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // This one empties the pools.
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// TestSoak churns for as long as SOAK says. Between rounds it empties the cluster, so that each sample is of the same state.
func TestSoak(t *testing.T) {
	duration, err := time.ParseDuration(os.Getenv("SOAK"))
	if err != nil {
		t.Skip("set SOAK to a duration, or run `make soak`")
	}
	const rounds, warmUp = 10, 3
	c := newChurn(t)
	a := c.auditor(t, audit.Options{Installed: map[string]string{"kueue": "0.18", "karmada": "1.9"}}, 10*time.Second)
	var heaps []uint64
	var goroutines []int
	for round := range rounds {
		steps := 0
		for end := time.Now().Add(duration / rounds); time.Now().Before(end); steps++ {
			if c.step(t); steps%500 == 0 {
				c.proxy.inject(expireOnce())
				a.metrics(t)
			}
		}
		a.awaitFresh(t)
		for _, object := range c.live {
			c.delete(t, object)
		}
		clear(c.live)
		a.awaitFresh(t)
		time.Sleep(2 * a.timing.Linger)
		c.server.Apply(t, badJob) // An audit lets go of the watches that have no reader left.
		a.awaitFresh(t)
		c.server.Delete(t, badJob)
		a.awaitFresh(t)
		heaps, goroutines = append(heaps, liveHeap()), append(goroutines, a.goroutines())
		t.Logf("round %d: %d steps, %.1f MiB live, %d goroutines", round, steps, float64(heaps[round])/(1<<20), goroutines[round])
	}
	assert.LessOrEqual(t, slices.Min(heaps[rounds-warmUp:]), slices.Max(heaps[:warmUp])*11/10, "the heap grows")
	assert.LessOrEqual(t, slices.Min(goroutines[rounds-warmUp:]), slices.Max(goroutines[:warmUp])*11/10, "goroutines leak")
}
