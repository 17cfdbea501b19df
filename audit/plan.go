package audit

import "slices"

// PlanMode is how far an audit looks beyond its targets.
type PlanMode int

const (
	NoPlan       PlanMode = iota
	PlanFurthest          // only as far as the way is clear
	PlanAll               // every known version
)

// Plan says how far one pack can upgrade.
type Plan struct {
	Pack      string `json:"pack"`
	Title     string `json:"-"`
	Installed string `json:"installed"`
	// Furthest is the last version that is ready, with all before it. It is "" if not even the installed one is.
	Furthest string `json:"furthestReady"`
	// Note says why there are no steps.
	Note  string     `json:"note,omitempty"`
	Steps []PlanStep `json:"steps,omitempty"` // under PlanAll
}

// PlanStep is the installed version judged against one target.
type PlanStep struct {
	Version string  `json:"version"`
	Verdict Verdict `json:"verdict"`
	Tally
	// Added holds the blocking and prohibited findings that no earlier step has.
	Added []*Finding `json:"added"`
	// Unknown holds the rules that could not be judged.
	Unknown []RuleResult `json:"unknown"`
}

// plan returns nil if the pack does not apply.
func (e *Engine) plan(pack *Pack, found detection) *Plan {
	if e.options.Plan == NoPlan || len(pack.Known) == 0 || found.instead == disabled || found.instead != nil && found.instead.skipped != "" {
		return nil
	}
	plan := &Plan{Pack: pack.Name, Title: pack.Title, Installed: found.release}
	if found.instead != nil {
		_, _, plan.Note = found.instead.state()
		return plan
	}
	if found.installed.IsZero() {
		plan.Note = noInstalledVersion(pack)
		return plan
	}
	targets := slices.DeleteFunc(slices.Clone(pack.Known), func(v Version) bool { return v.Compare(found.installed) <= 0 })
	if len(targets) < len(pack.Known) { // There are no facts for an installed version older than all known ones.
		targets = slices.Insert(targets, 0, found.installed)
	}
	seen := map[findingKey]bool{}
	clear := true
	for _, target := range targets {
		step := e.planStep(pack, found.installed, target, seen)
		if clear = clear && step.Verdict == VerdictReady; clear {
			plan.Furthest = step.Version
		}
		if e.options.Plan == PlanAll {
			plan.Steps = append(plan.Steps, step)
		} else if !clear {
			break
		}
	}
	return plan
}

type findingKey struct{ rule, group, kind, namespace, name string }

func (e *Engine) planStep(pack *Pack, installed, target Version, seen map[findingKey]bool) PlanStep {
	key := evaluationKey{pack: pack, installed: installed, target: pack.judgedAs(target)}
	if shared := e.evaluations[key]; shared == nil || shared.used != e.passes {
		key.blockersOnly = true
	}
	ev := e.evaluation(key)
	step := PlanStep{Version: target.String()}
	for i := range pack.Rules {
		rule := &pack.Rules[i]
		if rule.NotInPlan || rule.OnChanges {
			continue
		}
		result := e.result(pack, rule, ev.judge(rule, nil))
		result.Counts.Advisory = 0
		step.add(&result)
		if e.options.Plan == PlanFurthest {
			if step.UnknownRules > 0 || step.Counts.Total() > 0 {
				break
			}
			continue
		}
		if result.State == Unknown {
			step.Unknown = append(step.Unknown, result)
		}
		for _, f := range result.Findings {
			if key := (findingKey{f.Rule, f.Group, f.Kind, f.Namespace, f.Name}); f.Impact != Advisory && !seen[key] {
				seen[key] = true
				step.Added = append(step.Added, f)
			}
		}
	}
	if step.Verdict = step.verdict(); step.Verdict == VerdictSkipped {
		step.Verdict = VerdictUnknown
	}
	return step
}
