package audit_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
)

var quotaCount = audit.Derive(func(c *audit.Context) int { return len(slices.Collect(quotas.All(c))) }, quotas)

// joiningRules read in every way that decides how much of a rule the engine repeats.
var joiningRules = pack(badQueue, missingQueue,
	rule("other-namespace", audit.Blocking, func(c *audit.Context) {
		jobs.Each(c, func(job *thing) {
			if queues.Get(c, "n0", job.queue) != nil {
				c.Report(job.Object, "", "the queue is shadowed")
			}
		})
	}),
	rule("reports-elsewhere", audit.Advisory, func(c *audit.Context) {
		jobs.Each(c, func(job *thing) {
			if quota := quotas.Get(c, "n1", job.queue); quota != nil {
				c.Report(quota.Object, "", "used by %s", job)
			}
		})
	}),
	rule("derived", audit.Advisory, func(c *audit.Context) {
		limit := quotaCount.Get(c)
		queues.Each(c, func(queue *thing) {
			if n := len(slices.Collect(jobs.In(c, queue.Namespace))); n > limit {
				c.Report(queue.Object, "", "%d jobs", n)
			}
		})
	}),
	rule("doubts", audit.Advisory, func(c *audit.Context) {
		queues.Each(c, func(queue *thing) {
			if queue.queue == "bad" && queue.Name == "x" {
				c.Unknown("%s is odd", queue)
			}
		})
	}),
	rule("skips", audit.Blocking, func(c *audit.Context) {
		if !quotas.Any(c) {
			c.Skip("no quotas")
			return
		}
		badQueue.Check(c)
	}),
)

func TestARunningReportEqualsAFreshOne(t *testing.T) {
	inputs := []audit.Input[thing]{jobs, jobs, queues, quotas}
	clock := func() time.Time { return time.Unix(0, 0) }
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		truth := map[audit.Input[thing]]map[string]audit.Row{jobs: {}, queues: {}, quotas: {}}
		health := map[audit.Input[thing]]audit.Health{jobs: audit.Healthy, queues: audit.Healthy, quotas: audit.Healthy}
		options := audit.Options{Installed: map[string]string{"test": "1.1"}, Plan: audit.PlanFurthest}
		if seed%2 == 0 {
			options.Waivers = []audit.Waiver{{Name: "w", Rule: "test.bad-*", Namespace: "n[01]", Expires: clock().Add(time.Hour)}}
		}
		source := newMemory(jobs, queues, quotas)
		running := audit.NewEngine(joiningRules, source, options)
		running.Now = clock

		for step := range 150 {
			for range 1 + random.IntN(3) {
				input := inputs[random.IntN(len(inputs))]
				object := newThing(pick("n0", "n1", "n2", "n3"), pick("x", "y", "z"), pick("", "x", "y", "bad"))
				row := audit.Row{Object: object.Object, Fact: object}
				action := random.IntN(40)
				if action == 0 {
					row = audit.Undecodable(object.Object, errors.New("odd"))
				}
				if truth[input][object.String()] = row; action >= 20 {
					row.Fact = nil
					delete(truth[input], object.String())
				}
				if action == 1 || action == 20 { // The write is missed, and a relist shows it.
					source.table(input).Replace(slices.Collect(maps.Values(truth[input])))
				} else {
					source.table(input).Put(row, "", clock())
				}
				if health[input] = audit.Healthy; action == 2 {
					health[input] = audit.Health{State: audit.SourceStale, Reason: "lost"}
				}
				source.table(input).SetHealth(health[input])
			}
			listed := newMemory(jobs, queues, quotas)
			for input, rows := range truth {
				listed.table(input).Replace(slices.Collect(maps.Values(rows)))
				listed.table(input).SetHealth(health[input])
			}
			fresh := audit.NewEngine(joiningRules, listed, options)
			fresh.Now = clock
			require.Equal(t, describe(fresh.Audit(t.Context())), describe(running.Audit(t.Context())), "seed %d, step %d", seed, step)
		}
	}
}

func describe(report *audit.Report) (lines []string) {
	lines = append(lines, string(report.Verdict), report.Plans[0].Furthest)
	for _, r := range report.Rules {
		lines = append(lines, fmt.Sprint(r.ID, r.State, r.Counts, r.Reason))
	}
	for _, f := range slices.Concat(report.Findings, report.Waived) {
		lines = append(lines, fmt.Sprint(*f))
	}
	return lines
}

func TestAChangeRepeatsOnlyItsNamespace(t *testing.T) {
	var judged []string
	source := newMemory(jobs)
	engine := audit.NewEngine(pack(rule("spy", audit.Blocking, func(c *audit.Context) {
		jobs.Each(c, func(job *thing) { judged = append(judged, job.Namespace) })
	})), source, audit.Options{})
	source.put(jobs, newThing("a", "job", ""))
	source.put(jobs, newThing("b", "job", ""))
	engine.Audit(t.Context())

	judged = nil
	assert.False(t, source.put(jobs, newThing("a", "job", "")), "an equal fact is no change")
	assert.True(t, source.put(jobs, newThing("b", "job", "other")))
	engine.Audit(t.Context())
	assert.Equal(t, []string{"b"}, judged)
}
