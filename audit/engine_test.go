package audit_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
)

func TestAnUnreadableInputIsUnknownOnlyWhereItIsNeeded(t *testing.T) {
	source := newMemory(jobs, queues, quotas)
	source.table(queues).SetHealth(audit.Health{State: audit.SourceForbidden, Reason: "queues: list is forbidden"})
	engine := audit.NewEngine(pack(badQueue, missingQueue), source, audit.Options{})
	source.put(jobs, newThing("a", "unqueued", ""))
	assert.Equal(t, audit.VerdictReady, engine.Audit(t.Context()).Verdict)
	assert.NotContains(t, source.wanted, audit.Need{Input: declaration(queues)})

	source.put(jobs, newThing("a", "queued", "main"))
	report := engine.Audit(t.Context())
	assert.Equal(t, audit.VerdictUnknown, report.Verdict)
	assert.Equal(t, audit.Passed, report.Rules[0].State)
	assert.Equal(t, audit.CauseForbidden, report.Rules[1].Cause)
	assert.Equal(t, "queues: list is forbidden", report.Rules[1].Reason)
}

func TestAbsenceNeedsProof(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for name, tc := range map[string]struct {
		prepare  func(*memory)
		state    audit.State
		findings int
	}{
		"listed":     {func(*memory) {}, audit.Failed, 1},
		"stale":      {func(m *memory) { m.table(queues).SetHealth(audit.Health{State: audit.SourceStale}) }, audit.Unknown, 1},
		"not listed": {func(m *memory) { m.tables[declaration(queues)] = audit.NewTable(declaration(queues)) }, audit.Unknown, 0},
		"some files": {func(m *memory) { m.scope = audit.ScopeFiles }, audit.Unchecked, 0},
		"undecodable": {func(m *memory) {
			m.table(queues).Replace([]audit.Row{audit.Undecodable(newThing("a", "main", "").Object, errors.New("odd"))})
		}, audit.Unknown, 0},
	} {
		t.Run(name, func(t *testing.T) {
			source := newMemory(jobs, queues)
			source.put(jobs, newThing("a", "job", "main"))
			tc.prepare(source)
			report := audit.NewEngine(pack(missingQueue), source, audit.Options{}).Audit(ended)
			assert.Equal(t, tc.state, report.Rules[0].State)
			assert.Len(t, report.Findings(), tc.findings)
		})
	}
}

func TestAPanicOnOneObjectHidesNoOtherFinding(t *testing.T) {
	panics := rule("panics", audit.Blocking, func(c *audit.Context) {
		jobs.Each(c, func(job *thing) {
			if job.Name == "b" {
				panic("oops")
			}
			c.Report(job.Object, "", "wrong")
		})
	})
	source := newMemory(jobs)
	for _, name := range []string{"a", "b", "c"} {
		source.put(jobs, newThing("ns", name, ""))
	}
	report := audit.NewEngine(pack(badQueue, panics), source, audit.Options{}).Audit(t.Context())
	assert.Equal(t, audit.Passed, report.Rules[0].State)
	assert.Equal(t, audit.CausePanic, report.Rules[1].Cause)
	assert.Contains(t, report.Rules[1].Reason, "Thing ns/b")
	assert.Equal(t, []string{"ns/a", "ns/c"}, names(report.Findings()))
}

func TestReadingAnUndeclaredInputIsAFault(t *testing.T) {
	undeclared := badQueue
	undeclared.Inputs = nil
	report := audit.NewEngine(pack(undeclared), newMemory(jobs), audit.Options{}).Audit(t.Context())
	assert.Contains(t, report.Rules[0].Reason, "jobs.example.com, which is not in its Inputs")
}

func TestProblemsOfOneObjectMerge(t *testing.T) {
	source := newMemory(jobs)
	source.put(jobs, newThing("a", "job", ""))
	report := audit.NewEngine(pack(rule("two", audit.Advisory, func(c *audit.Context) {
		jobs.Each(c, func(job *thing) {
			c.Report(job.Object, "one", "first")
			c.Add(job.Object, audit.Problem{Impact: audit.Prohibited, Field: "two", Message: "second", Fix: "Start again."})
		})
	})), source, audit.Options{}).Audit(t.Context())
	assert.Equal(t, []*audit.Finding{{Object: newThing("a", "job", "").Object, Remark: &audit.Remark{
		Rule: "test.two", Impact: audit.Prohibited, Fields: []string{"two", "one"}, Message: "second; first", Fix: "Start again. Fix it.", Team: audit.Unowned,
	}}}, report.Findings())
	assert.Equal(t, audit.VerdictProhibited, report.Verdict)
}

func TestNothingJudgedIsNotReady(t *testing.T) {
	report := audit.NewEngine(pack(badQueue), newMemory(jobs), audit.Options{Disabled: map[string]bool{badQueue.ID: true}}).Audit(t.Context())
	assert.Equal(t, audit.VerdictSkipped, report.Packs[0].Verdict)
	assert.Equal(t, "unknown, 1 unchecked", report.Qualify(report.Verdict))
}

func TestAnUnreadableDetectionIsNotAnAbsence(t *testing.T) {
	packs := pack(badQueue)
	packs[0].Inputs = audit.Inputs{quotas}
	packs[0].Detect = func(c *audit.Context) audit.Installation { return audit.Installation{Present: quotas.Any(c)} }
	source := newMemory(jobs, quotas)
	engine := audit.NewEngine(packs, source, audit.Options{})
	assert.Equal(t, audit.Skipped, engine.Audit(t.Context()).Rules[0].State)
	source.table(quotas).SetHealth(audit.Health{State: audit.SourceFailed, Reason: "down"})
	assert.Equal(t, audit.Unknown, engine.Audit(t.Context()).Rules[0].State)
}

func TestTargets(t *testing.T) {
	for _, tc := range []struct {
		name, installed, choice, target, judgedAs string
		want                                      audit.Verdict
	}{
		{"the newest known by default", "1.1.7", "", "1.5", "1.5", audit.VerdictReady},
		{"a v and a patch", "v1.1.0", "v1.2.3", "1.2", "1.2", audit.VerdictReady},
		{"between known versions", "", "1.3", "1.3", "1.2", audit.VerdictReady},
		{"past the known versions", "1.5", "1.6", "1.6", "1.5", audit.VerdictUnknown},
		{"before the known versions", "", "1.0", "1.0", "1.1", audit.VerdictUnknown},
		{"version zero", "", "0.0", "", "1.1", audit.VerdictUnknown},
		{"staying on a newer one", "1.9", "", "1.9", "1.5", audit.VerdictReady},
		{"a downgrade", "1.4", "1.2", "1.2", "1.2", audit.VerdictUnknown},
		{"the installed one", "1.2", "installed", "1.2", "1.2", audit.VerdictReady},
		{"the installed one, not known", "", "installed", "", "", audit.VerdictUnknown},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var judgedAs string
			packs := pack(rule("spy", audit.Blocking, func(c *audit.Context) { judgedAs = c.Target.String() }))
			options := audit.Options{Targets: map[string]string{"test": tc.choice}, Installed: map[string]string{"test": tc.installed}}
			result := audit.NewEngine(packs, newMemory(), options).Audit(t.Context()).Packs[0]
			assert.Equal(t, tc.target, result.Target)
			assert.Equal(t, tc.judgedAs, judgedAs)
			assert.Equal(t, tc.want, result.Verdict)
			assert.Equal(t, tc.want == audit.VerdictUnknown || tc.installed == "1.9", result.Note != "", result.Note)
		})
	}
}

func TestPlan(t *testing.T) {
	late := badQueue
	late.Targets = audit.From(1, 4)
	source := newMemory(jobs, queues)
	source.put(jobs, newThing("a", "job", "bad"))
	options := audit.Options{Installed: map[string]string{"test": "1.1"}, Plan: audit.PlanAll}
	plan := audit.NewEngine(pack(late, missingQueue), source, options).Audit(t.Context()).Plans[0]
	assert.Equal(t, "1.2", plan.Furthest)
	require.Len(t, plan.Steps, 4)
	assert.Equal(t, []string{"a/job"}, names(plan.Steps[2].Added))
	assert.Empty(t, plan.Steps[3].Added)
	assert.Equal(t, audit.VerdictBlocked, plan.Steps[3].Verdict)

	options.Plan = audit.PlanFurthest
	engine := audit.NewEngine(pack(late, missingQueue), source, options)
	assert.Equal(t, "1.2", engine.Audit(t.Context()).Plans[0].Furthest)
	source.remove(jobs, newThing("a", "job", ""))
	assert.Equal(t, "1.5", engine.Audit(t.Context()).Plans[0].Furthest)
	source.table(jobs).SetHealth(audit.Health{State: audit.SourceStale})
	assert.Empty(t, engine.Audit(t.Context()).Plans[0].Furthest)
}
