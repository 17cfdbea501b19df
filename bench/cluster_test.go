//go:build linux

package bench

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// BenchmarkCluster measures `serve` and `audit` on a live cluster.
func BenchmarkCluster(b *testing.B) {
	eachShape(b, func(b *testing.B, shape string, seed int) {
		t := newTable(b)
		c := load(b, generate(b, shape, seed, *objects))
		measureStart(b, t, c)
		measureOneOff(b, t, c)
		measureSchedule(b, t, c)
		measureRunning(b, t, c)
	})
}

// BenchmarkWithoutStreamingLists measures the start on a server that has streaming lists off, as 1.33 does.
func BenchmarkWithoutStreamingLists(b *testing.B) {
	measureStart(b, newTable(b), load(b, generate(b, "plain", *seed, *objects), "--feature-gates=WatchList=false"))
}

func measureStart(b *testing.B, t *table, c *cluster) {
	requests := c.firstRequests(b)
	for range *runs {
		c.collectGarbage(b)
		t.add("start, s", "download only", c.download(b, requests).Seconds())
		for _, name := range exporterNames() {
			c.collectGarbage(b)
			e := c.startExporter(b, name)
			t.add("start, s", name, e.startup.Seconds())
			t.add("start, CPU s", name, cpuSeconds(b, e.Process))
			t.add("start, peak MiB", name, memory(b, e.Process, "VmHWM"))
			if name == us {
				c.checkExporter(b, e)
			}
			for range 10 {
				milliseconds, size := fetchTime(b, e.url+"/metrics")
				t.add("scrape, ms", name, milliseconds)
				t.add("scrape, kB", name, size/1000)
			}
			e.Kill()
		}
	}
}

func measureOneOff(b *testing.B, t *table, c *cluster) {
	args := map[string][]string{
		us:        {"audit", "-o", "json"},
		"odh-cli": {"lint", "--target-version", "3.3.0", "--qps", "10000", "--burst", "10000"},
		"kubent":  {"--helm3=false"},
	}
	for range *runs {
		for _, name := range []string{us, "odh-cli", "kubent"} {
			if program(name) == "" {
				continue
			}
			c.collectGarbage(b)
			before := c.requests(b, "")
			output := t.timed(b, "audit", name, append(args[name], "--kubeconfig", c.Kubeconfig)...)
			t.add("audit, requests", name, c.requests(b, "")-before)
			if name == us {
				c.check(b, output)
			}
		}
		t.timed(b, "plan", us, "plan", "--kubeconfig", c.Kubeconfig, "--installed", "kueue=0.9,karmada=1.9")
	}
}

// measureSchedule times scheduled audits that have changes to take in.
func measureSchedule(b *testing.B, t *table, c *cluster) {
	e := c.startExporter(b, us, "--schedule", "@every 2s")
	defer e.Kill()
	stop := c.churn(b)
	time.Sleep(3 * time.Second)
	lists := c.requests(b, "LIST")
	time.Sleep(10 * time.Second)
	t.add("scheduled audits, LISTs", us, c.requests(b, "LIST")-lists)
	stop()
	const scheduled = `trigger="schedule"`
	t.add("scheduled audit, ms", us, 1000*e.metric(b, "audit_duration_seconds_sum", scheduled)/e.metric(b, "audit_duration_seconds_count", scheduled))
}

// measureRunning runs the exporters side by side, so that they get the very same events.
func measureRunning(b *testing.B, t *table, c *cluster) {
	var exporters []exporter
	for _, name := range exporterNames() {
		exporters = append(exporters, c.startExporter(b, name))
	}
	record := func(measure string, value func(exporter) float64) {
		for _, e := range exporters {
			t.add(measure, e.name, value(e))
		}
	}
	for end := time.Now().Add(*idle); time.Now().Before(end); time.Sleep(15 * time.Second) {
		for _, e := range exporters {
			fetchTime(b, e.url+"/metrics")
		}
	}
	// Go returns memory slowly, so the fair figure is the least that each reaches, at rest or under churn.
	rested := map[string]float64{}
	for _, e := range exporters {
		rested[e.name] = memory(b, e.Process, "VmRSS")
	}

	const span = 20 * time.Second
	before := map[string]float64{}
	for _, e := range exporters {
		before[e.name] = cpuSeconds(b, e.Process)
	}
	stop := c.churn(b)
	time.Sleep(span)
	record("churn, % of a core", func(e exporter) float64 { return 100 * (cpuSeconds(b, e.Process) - before[e.name]) / span.Seconds() })
	record("steady, MiB", func(e exporter) float64 { return min(rested[e.name], memory(b, e.Process, "VmRSS")) })
	for _, peer := range exporters[1:] {
		peer.Kill()
	}
	ours := exporters[0]
	writes, latencies := c.latencies(b, ours)
	t.add("churn, updates a second", us, stop())
	t.add("write to gauge, median ms", us, quantile(latencies, 0.5))
	t.add("write to gauge, p99 ms", us, quantile(latencies, 0.99))
	t.add("the write alone, median ms", us, quantile(writes, 0.5))
	t.add("the write alone, p99 ms", us, quantile(writes, 0.99))

	// A new server process has no history, so every watch must list again.
	c.KillAPIServer(b)
	require.NoError(b, c.put(c.pods[:1]))
	c.restart(b)
	time.Sleep(20 * time.Second)
	await(b, func() bool { return ours.metric(b, "source_state", `state="stale"`) == 0 })
	c.checkExporter(b, ours)
	t.add("peak with a relist, MiB", us, memory(b, ours.Process, "VmHWM"))
}

// churn writes 500 updates a second. Of 20, 19 change a Pod's status, and one suspends or resumes a Job.
// They go straight to etcd: through the API, two cores could not make so many. stop returns the rate reached.
func (c *cluster) churn(b *testing.B) (stop func() float64) {
	ctx, cancel := context.WithCancel(b.Context())
	done, start := make(chan int), time.Now()
	go func() {
		n := 0
		for ; ctx.Err() == nil; n++ {
			time.Sleep(time.Until(start.Add(time.Duration(n) * 2 * time.Millisecond)))
			object, old, edited := c.pods[n*7%len(c.pods)], `"restartCount":0`, fmt.Sprintf(`"restartCount":%d`, n)
			if turn := n / 20; n%20 == 0 {
				object, old, edited = c.jobs[turn%100*7%len(c.jobs)], `"backoffLimit":2`, fmt.Sprintf(`"backoffLimit":2,"suspend":%t`, turn/100%2 == 0)
			}
			assert.NoError(b, c.put([]stored{{object.Key, bytes.Replace(object.Value, []byte(old), []byte(edited), 1)}}))
		}
		done <- n
	}()
	return func() float64 {
		cancel()
		return float64(<-done) / time.Since(start).Seconds()
	}
}

// latencies times 200 writes in milliseconds, from sending each to the server's answer, and to seeing it on /metrics.
func (c *cluster) latencies(b *testing.B, e exporter) (answered, seen []float64) {
	const rule = "karmada.spread.group-bounds"
	policies := c.Dynamic.Resource(schema.GroupVersionResource{Group: "policy.karmada.io", Version: "v1alpha1", Resource: "propagationpolicies"})
	list, err := policies.List(b.Context(), metav1.ListOptions{Limit: 1})
	require.NoError(b, err)
	policy := list.Items[0]
	setMax := func(groups int) {
		patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/placement/spreadConstraints/0/maxGroups", "value": %d}]`, groups)
		_, err := policies.Namespace(policy.GetNamespace()).Patch(b.Context(), policy.GetName(), types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
		require.NoError(b, err)
	}
	original, _ := policy.MarshalJSON()
	faulty := strings.Contains(string(original), `"maxGroups":1`)
	for i := range 200 {
		before, start := e.violations(b, rule), time.Now()
		if faulty = !faulty; faulty {
			setMax(1)
		} else {
			setMax(3)
		}
		answered = append(answered, time.Since(start).Seconds()*1000)
		await(b, func() bool { return e.violations(b, rule) != before })
		seen = append(seen, time.Since(start).Seconds()*1000)
		time.Sleep(time.Duration(i*13%100) * time.Millisecond) // Out of step with the audits.
	}
	return answered, seen
}
