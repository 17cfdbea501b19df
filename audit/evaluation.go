package audit

import (
	"fmt"
	"reflect"
	"slices"
	"sort"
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

	reads     []*read
	entangled bool
	// patched says that reads may hold inputs that a full run would no longer need.
	patched bool
}

func (e *evaluation) context(declared []*Declaration) *Context {
	return &Context{Target: e.target, Installed: e.installed, eval: e, declared: declared}
}

func (e *evaluation) outcome(rule *Rule) *outcome {
	known := e.outcomes[rule]
	if known == nil || known.patched && e.engine.thorough {
		known = e.run(rule, nil, nil)
	} else if dirty, everywhere := e.engine.changesSince(known.reads); everywhere || dirty != nil && known.entangled {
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

// patch judges the dirty namespaces again and keeps the findings of the others.
func (e *evaluation) patch(rule *Rule, known *outcome, dirty []string) *outcome {
	patched := e.run(rule, dirty, known.reads)
	if patched.entangled {
		return e.run(rule, nil, nil)
	}
	patched.patched = true
	fresh := patched.findings
	var stale []*Finding
	for _, namespace := range dirty {
		_, within, _ := splitAt(known.findings, namespace)
		stale = append(stale, within...)
	}
	if reflect.DeepEqual(stale, fresh) {
		patched.findings, patched.standing = known.findings, known.standing
		return patched
	}
	patched.findings = replaceNamespaces(known.findings, fresh, dirty)
	if known.standing != nil && known.standing.untouched {
		counts := known.standing.counts
		counts.add(stale, -1)
		counts.add(fresh, 1)
		patched.standing = &standing{findings: patched.findings, counts: counts, untouched: true, under: known.standing.under}
	}
	return patched
}

func splitAt(findings []*Finding, namespace string) (before, within, after []*Finding) {
	first := sort.Search(len(findings), func(i int) bool { return findings[i].Namespace >= namespace })
	end := sort.Search(len(findings), func(i int) bool { return findings[i].Namespace > namespace })
	return findings[:first], findings[first:end], findings[end:]
}

// replaceNamespaces swaps the findings of some namespaces for fresh ones. All three arguments are sorted by namespace.
func replaceNamespaces(old, fresh []*Finding, namespaces []string) []*Finding {
	merged := make([]*Finding, 0, len(old)+len(fresh))
	for _, namespace := range namespaces {
		var kept, added []*Finding
		kept, _, old = splitAt(old, namespace)
		_, added, fresh = splitAt(fresh, namespace)
		merged = append(append(merged, kept...), added...)
	}
	return append(merged, old...)
}

func (e *evaluation) run(rule *Rule, onlyIn []string, earlier []*read) *outcome {
	c := e.context(e.engine.declared[rule])
	c.rule, c.onlyIn = rule, onlyIn
	for _, r := range earlier {
		c.record(r.need).reach = r.reach
	}
	c.guard(rule.Check)
	findings := c.findings()
	return &outcome{
		findings: findings, doubts: c.doubts, skipped: c.skipped, operator: c.operator,
		reads: c.reads, entangled: c.entangled,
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
		c.entangled = true
		if !slices.ContainsFunc(c.doubts, func(d doubt) bool { return d.cause == CausePanic }) {
			reason := fmt.Sprintf("the rule panicked%s, which is a bug to report: %v", where, value)
			c.doubts = append([]doubt{{Unknown, CausePanic, reason}}, c.doubts...)
		}
	}()
	check(c)
}
