package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// report runs every pack once.
func (e *Engine) report() *Report {
	report := &Report{Name: e.options.ClusterName, Scope: e.source.Scope(), Verdict: VerdictSkipped, AuditedAt: e.now.UTC()}
	report.Rules = make([]RuleResult, len(e.declared))
	unfilled := report.Rules
	for _, pack := range e.packs {
		found := e.detect(pack)
		result := e.judgePack(pack, found, unfilled)
		report.Packs, unfilled = append(report.Packs, result), unfilled[len(pack.Rules):]
		report.Verdict = worse(report.Verdict, result.Verdict)
		if plan := e.plan(pack, found); plan != nil {
			report.Plans = append(report.Plans, *plan)
		}
	}
	if report.Verdict == VerdictSkipped {
		report.Verdict = VerdictUnknown
	}
	slices.SortFunc(report.Packs, func(a, b PackResult) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(report.Plans, func(a, b Plan) int { return strings.Compare(a.Pack, b.Pack) })
	slices.SortFunc(report.Rules, func(a, b RuleResult) int { return strings.Compare(a.ID, b.ID) })
	for i := range report.Rules {
		report.add(&report.Rules[i])
	}
	report.addWaivers(e.options.Waivers)
	return report
}

// doubtUnreadFiles takes back "ready" if a file could not be read, as it might hold anything.
func (r *Report) doubtUnreadFiles() {
	if r.Scope == ScopeCluster || len(r.Sources) == 0 {
		return
	}
	r.Verdict = worse(r.Verdict, VerdictUnknown)
	for i := range r.Packs {
		if pack := &r.Packs[i]; pack.Verdict == VerdictReady {
			pack.Verdict, pack.Note = VerdictUnknown, "some files could not be read"
		}
	}
	for i := range r.Plans {
		r.Plans[i] = Plan{Pack: r.Plans[i].Pack, Title: r.Plans[i].Title, Installed: r.Plans[i].Installed, Note: "some files could not be read"}
	}
}

// detection is what is known of a pack's component.
type detection struct {
	release   string // as X.Y[.Z]
	installed Version
	// instead, if set, is the outcome of every rule, as none can run.
	instead *outcome
}

func detector(pack *Pack) Derived[Installation] {
	return Derive(func(c *Context) Installation {
		if pack.Detect == nil {
			return Installation{Present: true}
		}
		return pack.Detect(c)
	}, pack.Inputs)
}

func (e *Engine) detect(pack *Pack) detection {
	if !slices.ContainsFunc(pack.Rules, func(rule Rule) bool { return !e.options.Disabled[rule.ID] }) {
		return detection{instead: disabled}
	}
	given := e.options.Installed[pack.Name]
	key := evaluationKey{pack: pack}
	key.installed, _ = ParseVersion(given)
	c := e.evaluation(key).context(e.detectors[pack].declared)
	var found Installation
	c.guard(func(c *Context) { found = e.detectors[pack].Get(c) })

	d := detection{release: releaseOf(cmp.Or(given, found.Version))}
	d.installed, _ = ParseVersion(d.release)
	unseen := slices.ContainsFunc(c.doubts, func(d doubt) bool { return d.state == Unknown })
	switch {
	case unseen && (!found.Present || e.patient && e.syncing(c.reads)):
		d.instead = &outcome{doubts: c.doubts}
	case found.Present || e.source.Scope() == ScopeFiles:
	case found.Elsewhere != "":
		d.instead = &outcome{doubts: []doubt{{Unchecked, CauseElsewhere, found.Elsewhere}}}
	default:
		d.instead = &outcome{skipped: pack.Title + " is not installed"}
	}
	return d
}

var disabled = &outcome{doubts: []doubt{{Unchecked, CauseDisabled, "disabled by --rules or --disable"}}}

// judgePack puts the results of the pack's rules at the start of rules.
func (e *Engine) judgePack(pack *Pack, found detection, rules []RuleResult) PackResult {
	choice := e.options.Targets[pack.Name]
	step := pack.stepTo(choice, found.installed)
	result := PackResult{Name: pack.Name, Title: pack.Title, Installed: found.release, Target: step.target.String(), Note: step.note}
	ev := e.evaluation(evaluationKey{pack: pack, installed: step.installed, target: pack.judgedAs(step.target)})
	if found.instead == nil && choice == TargetInstalled && step.target.IsZero() {
		c := ev.context(nil)
		c.NeedInstalled()
		found.instead = &outcome{doubts: c.doubts}
	}
	for i := range pack.Rules {
		out := ev.judge(&pack.Rules[i], found.instead)
		rules[i] = e.result(pack, &pack.Rules[i], out)
		result.add(&rules[i])
		if out.operator != nil {
			result.Operators = append(result.Operators, *out.operator)
		}
	}
	result.Verdict = result.verdict()
	if found.instead != nil {
		_, _, result.Note = found.instead.state()
	} else if step.unvouched {
		result.Verdict, result.Unvouched = worse(result.Verdict, VerdictUnknown), true
	}
	return result
}

// judge runs a rule, unless something settles it beforehand.
func (e *evaluation) judge(rule *Rule, instead *outcome) *outcome {
	switch {
	case instead != nil && instead.skipped != "":
		return instead
	case rule.OnChanges && e.engine.source.Changes() == NoChanges:
		return &outcome{skipped: "there is no change to judge; use serve, or give --previous"}
	case instead != nil && e.engine.options.Disabled[rule.ID]:
		return disabled
	case instead != nil && (instead.doubts[0].state == Unknown || instead.doubts[0].cause == CauseFiles):
		return instead // The target may hang on what was not seen.
	case !rule.Targets.Contains(e.target):
		return &outcome{skipped: fmt.Sprintf("it is for targets %s, not %s", rule.Targets, e.target)}
	case e.engine.options.Disabled[rule.ID]:
		return disabled
	case instead != nil:
		return instead
	}
	return e.outcome(rule)
}

func (e *Engine) result(pack *Pack, rule *Rule, out *outcome) RuleResult {
	r := RuleResult{ID: rule.ID, Pack: pack.Name, Rule: rule, Impact: e.impactOf(rule, rule.Impact)}
	if len(out.findings) > 0 {
		if out.standing == nil || out.standing.under != e.waivers {
			out.standing = e.waivers.sift(out.findings)
		}
		r.Findings, r.waived, r.Counts, r.Waived = out.standing.findings, out.standing.waived, out.standing.counts, len(out.standing.waived)
	}
	if r.State, r.Cause, r.Reason = out.state(); r.State == Passed && len(r.Findings) > 0 {
		r.State = Failed
	}
	return r
}

// state is the rule's state if it had no findings.
func (o *outcome) state() (State, Cause, string) {
	for _, state := range []State{Unknown, Unchecked} {
		var cause Cause
		var reasons []string
		for _, d := range o.doubts {
			if d.state == state {
				cause, reasons = cmp.Or(cause, d.cause), append(reasons, d.reason)
			}
		}
		if reasons != nil {
			return state, cause, clip(strings.Join(reasons, ". "))
		}
	}
	if o.skipped != "" && len(o.findings) == 0 {
		return Skipped, "", o.skipped
	}
	return Passed, "", ""
}
