package audit

import (
	"fmt"
	"reflect"
	"slices"
	"time"
)

// evaluation is a pack judged for one pair of versions. It keeps each rule's outcome from audit to audit,
// and repeats only what a change can have touched.
type evaluation struct {
	engine *Engine
	evaluationKey
	outcomes map[*Rule]*outcome
	derived  map[*derivation]*derivedValue
	used     uint64 // the last pass that needed it
}

type evaluationKey struct {
	pack              *Pack
	installed, target Version
	// blockersOnly drops advisory findings, which a plan does not need.
	blockersOnly bool
}

// outcome is a rule's answer, before waivers.
type outcome struct {
	findings []*Finding
	// standing is kept with the outcome, as sifting and counting all findings would be most of an audit's work.
	standing *standing
	doubts   []doubt
	skipped  string
	operator *Operator

	reads  []*read
	spread reach // see [Context]
	// patchedSince is zero after a full run.
	patchedSince time.Time
}

// patchLifetime is when a patched rule runs in full again, to let go of inputs that it no longer needs.
const patchLifetime = time.Hour

func (e *evaluation) context(declared []*Declaration) *Context {
	return &Context{Target: e.target, Installed: e.installed, eval: e, declared: declared}
}

func (e *evaluation) outcome(rule *Rule) *outcome {
	known := e.outcomes[rule]
	if known == nil || !known.patchedSince.IsZero() && e.engine.now.Sub(known.patchedSince) >= patchLifetime {
		known = e.run(rule, nil, nil)
	} else if dirty, everywhere := e.engine.regionsSince(known); everywhere {
		// While one input is still syncing, the arrival of another cannot settle the rule.
		if !e.engine.patient || !e.engine.syncing(known.reads) {
			known = e.run(rule, nil, nil)
		}
	} else if dirty != nil {
		known = e.patch(rule, known, dirty)
	}
	e.outcomes[rule] = known
	return known
}

// patch judges some regions again and keeps the findings outside them.
func (e *evaluation) patch(rule *Rule, known *outcome, dirty []region) *outcome {
	patched := e.run(rule, dirty, known.reads)
	if patched.spread > max(known.spread, toItself) {
		return e.run(rule, nil, nil)
	}
	patched.patchedSince, patched.spread = earliest(known.patchedSince, e.engine.now), known.spread
	var positions []int
	for _, r := range dirty {
		positions = r.findings(positions, known.findings)
	}
	fresh, stale := patched.findings, make([]*Finding, len(positions))
	for i, at := range positions {
		stale[i] = known.findings[at]
	}
	if slices.EqualFunc(stale, fresh, func(a, b *Finding) bool { return reflect.DeepEqual(a, b) }) {
		patched.findings, patched.standing = known.findings, known.standing
		return patched
	}
	kept, next := make([]*Finding, 0, len(known.findings)-len(stale)+len(fresh)), 0
	for _, at := range positions {
		kept, next = append(kept, known.findings[next:at]...), at+1
	}
	patched.findings = merge(append(kept, known.findings[next:]...), fresh, func(a, b *Finding) int { return compareObjects(a.Object, b.Object) })
	if known.standing != nil && known.standing.untouched {
		counts := known.standing.counts
		counts.add(stale, -1)
		counts.add(fresh, 1)
		patched.standing = &standing{findings: patched.findings, counts: counts, untouched: true, under: known.standing.under}
	}
	return patched
}

func (e *evaluation) run(rule *Rule, onlyIn []region, earlier []*read) *outcome {
	c := e.context(e.engine.declared[rule])
	c.rule, c.onlyIn = rule, onlyIn
	for _, r := range earlier {
		c.record(r.need).reach = r.reach
	}
	c.guard(rule.Check)
	findings := c.findings()
	return &outcome{
		findings: findings, doubts: c.doubts, skipped: c.skipped, operator: c.operator,
		reads: c.reads, spread: c.spread,
	}
}

// guard turns a panic into a doubt, so that one rule cannot end an audit.
func (c *Context) guard(check func(*Context)) {
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		where := ""
		if c.subject != nil {
			where = " on " + c.subject.String()
		}
		c.spread = toAll
		if !slices.ContainsFunc(c.doubts, func(d doubt) bool { return d.cause == CausePanic }) {
			reason := fmt.Sprintf("the rule panicked%s, which is a bug to report: %v", where, value)
			c.doubts = append([]doubt{{Unknown, CausePanic, reason}}, c.doubts...)
		}
	}()
	check(c)
}
