package audit

import (
	"context"
	"maps"
	"slices"
	"time"
)

// Engine runs the rules over the facts of one source. It is not safe for concurrent use.
type Engine struct {
	packs    []*Pack
	source   Source
	options  Options
	declared map[*Rule][]*Declaration
	// Now is the clock.
	Now func() time.Time

	evaluations map[evaluationKey]*evaluation
	detectors   map[*Pack]Derived[Installation]
	standIns    map[*Declaration]*Table
	waivers     *waiverSet

	// What follows describes the present pass over the rules.
	passes uint64
	now    time.Time
	tables map[Need]*Table
	// patient is set while the result may be thrown away for want of an input.
	patient bool
}

func NewEngine(packs []*Pack, source Source, options Options) *Engine {
	e := &Engine{
		packs: packs, source: source, options: options, Now: time.Now,
		declared: map[*Rule][]*Declaration{}, evaluations: map[evaluationKey]*evaluation{},
		detectors: map[*Pack]Derived[Installation]{}, standIns: map[*Declaration]*Table{}, tables: map[Need]*Table{},
	}
	for _, pack := range packs {
		e.detectors[pack] = detector(pack)
		for i := range pack.Rules {
			e.declared[&pack.Rules[i]] = pack.Declarations(&pack.Rules[i])
		}
	}
	return e
}

func (e *Engine) setWaivers(waivers []Waiver) { e.options.Waivers, e.waivers = waivers, nil }

// Audit judges the present facts. Rules show what they need by reading it, and what they read can depend on
// other facts, so Audit repeats its pass until nothing is syncing. Once ctx ends, it reports what it has.
func (e *Engine) Audit(ctx context.Context) *Report {
	for {
		e.patient = ctx.Err() == nil
		report, settled := e.pass()
		if settled || !e.patient {
			return report
		}
		select {
		case <-e.source.Changed():
		case <-ctx.Done():
		}
	}
}

func (e *Engine) pass() (report *Report, settled bool) {
	e.passes++
	e.now = e.Now()
	if e.waivers == nil || !e.waivers.until.IsZero() && !e.now.Before(e.waivers.until) {
		e.waivers = inForce(e.options.Waivers, e.now)
	}
	clear(e.tables)
	report = e.report()

	settled = true
	needs := make([]Need, 0, len(e.tables))
	for need, table := range e.tables {
		settled = settled && table.health.State != SourceSyncing
		report.Expires = earliest(report.Expires, table.expires)
		if e.standIns[need.Input] == nil {
			needs = append(needs, need)
		}
	}
	e.source.Want(needs, settled)
	report.Sources = e.source.Statuses()
	report.doubtUnreadFiles()
	if settled {
		maps.DeleteFunc(e.evaluations, func(_ evaluationKey, ev *evaluation) bool { return ev.used != e.passes })
	}
	return report, settled
}

// table returns the table of a need as it stands for this pass.
func (e *Engine) table(need Need) *Table {
	table := e.tables[need]
	if table == nil {
		if table = e.standIn(need.Input); table == nil {
			table = e.source.Table(need)
		}
		if table.folded != e.passes { // Files serve several needs from one table.
			table.fold(e.now)
			table.folded = e.passes
		}
		e.tables[need] = table
	}
	return table
}

// standIn returns an empty table for an input that the source is never asked for, or else nil.
func (e *Engine) standIn(decl *Declaration) *Table {
	table := e.standIns[decl]
	switch scope := e.source.Scope(); {
	case table != nil:
	case e.options.withholds(decl, scope):
		table = NewTable(decl)
		table.SetHealth(Health{sourceWithheld, "Secrets are not read; allow it with --read-secrets"})
		e.standIns[decl] = table
	case decl.absentFrom(scope):
		table = NewTable(decl)
		table.Replace(nil)
		table.SetHealth(Healthy)
		e.standIns[decl] = table
	}
	return table
}

func (e *Engine) unchanged(reads []*read) bool {
	same := true
	for _, r := range reads { // It asks for every table, so that each stays wanted for this pass.
		same = r.current(e.table(r.need)) && same
	}
	return same
}

func (e *Engine) syncing(reads []*read) bool {
	return slices.ContainsFunc(reads, func(r *read) bool { return e.table(r.need).health.State == SourceSyncing })
}

func (e *Engine) evaluation(key evaluationKey) *evaluation {
	ev := e.evaluations[key]
	if ev == nil {
		ev = &evaluation{engine: e, evaluationKey: key, outcomes: map[*Rule]*outcome{}, derived: map[*derivation]*derivedValue{}}
		e.evaluations[key] = ev
	}
	ev.used = e.passes
	return ev
}

func (e *Engine) impactOf(rule *Rule, impact Impact) Impact {
	if rule.OnChanges && e.source.Changes() == AcceptedChanges {
		return Advisory
	}
	return impact
}
