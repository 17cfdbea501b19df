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

var badAncestor = rule("bad-ancestor", audit.Advisory, func(c *audit.Context) {
	jobs.Each(c, func(job *thing) {
		for at, depth := job, 0; at != nil && len(at.Owners) > 0 && depth < 4; depth++ {
			owners := []audit.Input[thing]{queues, jobs}[depth%2].Owners()
			if at = owners.Get(c, job.Namespace, at.Owners[0].Name); at != nil && at.queue == "bad" {
				c.Report(job.Object, "", "%s is bad", at)
			}
		}
	})
})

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
	rule("reports-on-a-neighbour", audit.Advisory, func(c *audit.Context) {
		jobs.Each(c, func(job *thing) {
			if quota := quotas.Get(c, job.Namespace, job.queue); quota != nil {
				c.Report(quota.Object, "", "used by %s", job)
			}
		})
	}),
	rule("two-kinds", audit.Advisory, func(c *audit.Context) {
		for _, input := range []audit.Input[thing]{jobs, queues} {
			input.Each(c, func(t *thing) {
				if twin := quotas.Itself().Get(c, t.Namespace, t.Name); twin == nil || twin.queue != t.queue {
					c.Report(t.Object, "", "its queue %q is not that of its quota", t.queue)
				}
			})
		}
	}),
	badAncestor,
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
				object := newThing(pick("n0", "n1", "n2"), pick("v", "w", "x", "y", "z"), pick("", "x", "y", "bad"))
				object.Type = audit.NewType("example.com/v1", declaration(input).Resource.Plural)
				if owner := pick("", "v", "w", "x", "y", "z"); owner != "" {
					object.Owners = []audit.Owner{{Type: thingType, Name: owner}}
				}
				row := audit.Row{Object: object.Object, Fact: object}
				action := random.IntN(100)
				if action == 0 && seed%3 == 0 {
					row = audit.Undecodable(object.Object, errors.New("odd"))
				}
				if truth[input][object.String()] = row; action >= 70 {
					row.Fact = nil
					delete(truth[input], object.String())
				}
				if action == 1 || action == 70 { // The write is missed, and a relist shows it.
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
	for _, f := range slices.Concat(report.Findings(), report.Waived()) {
		lines = append(lines, fmt.Sprint(f.Object, *f.Remark))
	}
	return lines
}

func TestAChangeRepeatsOnlyWhatItCanAffect(t *testing.T) {
	var judged []string
	source := newMemory(jobs, queues, quotas)
	engine := audit.NewEngine(pack(rule("spy", audit.Blocking, func(c *audit.Context) {
		jobs.Each(c, func(job *thing) {
			judged = append(judged, job.Namespace+"/"+job.Name)
			quotas.Get(c, job.Namespace, "default")
			for _, owner := range job.Owners {
				queues.Owners().Get(c, job.Namespace, owner.Name)
			}
		})
	})), source, audit.Options{})
	owned := newThing("a", "owned", "")
	owned.Owners = []audit.Owner{{Type: thingType, Name: "owner"}}
	for _, job := range []*thing{newThing("a", "job", ""), owned, newThing("b", "job", "")} {
		source.put(jobs, job)
	}
	engine.Audit(t.Context())
	assert.False(t, source.put(jobs, newThing("a", "job", "")), "an equal fact is no change")

	judgedAfter := func(input audit.Input[thing], changed *thing) []string {
		judged = nil
		require.True(t, source.put(input, changed))
		engine.Audit(t.Context())
		return judged
	}
	assert.Equal(t, []string{"a/job"}, judgedAfter(jobs, newThing("a", "job", "other")))
	assert.Equal(t, []string{"a/owned"}, judgedAfter(queues, newThing("a", "owner", "")))
	assert.Equal(t, []string{"a/job", "a/owned"}, judgedAfter(quotas, newThing("a", "default", "")))
}

func TestAPatchedRuleLetsGoOfItsInputsWithinAnHour(t *testing.T) {
	source, now := newMemory(jobs, queues), time.Now()
	engine := audit.NewEngine(pack(missingQueue), source, audit.Options{})
	engine.Now = func() time.Time { return now }
	source.put(jobs, newThing("a", "job", "queue"))
	engine.Audit(t.Context())
	source.remove(jobs, newThing("a", "job", ""))
	engine.Audit(t.Context())
	require.Contains(t, source.wanted, audit.Need{Input: declaration(queues)})

	now = now.Add(time.Hour)
	engine.Audit(t.Context())
	assert.NotContains(t, source.wanted, audit.Need{Input: declaration(queues)})
}
