package audit

import (
	"errors"
	"fmt"
	"strings"
)

// Rule is one check, with all that users and the engine need to know of it.
type Rule struct {
	ID string // starts with the pack's name and a dot
	// Impact is that of its findings, unless a problem has its own.
	Impact Impact
	// Targets are those it applies to; it is skipped for others.
	Targets Range
	// When tells users of any further condition under which Check skips.
	When    string
	Summary string // one sentence: what is wrong
	Why     string // the condition in full, and what it does to the upgrade
	Fix     string // what to do
	Source  string // the URL of the upstream documentation or code
	Inputs  Inputs
	// OnChanges marks a rule that judges writes, and is skipped where there are none to see.
	OnChanges bool
	// NotInPlan marks a rule about the size of one step, which a plan of many steps leaves out.
	NotInPlan bool
	// Check reads inputs and reports problems. It must depend on nothing else.
	Check func(*Context)
}

// Pack is the rules for one component.
type Pack struct {
	Name  string // as in --target
	Title string
	// Known lists the versions that the rules have facts for, oldest first. Rules get the nearest
	// one at or below the target. It is empty if the pack has no versions.
	Known []Version
	// ExactTarget gives the rules the target as it is, even if it is not among Known.
	ExactTarget bool
	// NextMinor makes the default target the minor after the installed one, not the newest known.
	NextMinor bool
	// Inputs are what Detect reads. The rules may read them too.
	Inputs Inputs
	// Detect looks for the component. If nil, the pack always applies.
	Detect func(*Context) Installation
	Rules  []Rule
}

// Installation is what a pack found of its component. If Detect finds none but could not read
// everything, the rules are unknown. In files that are a part of a cluster they run regardless.
type Installation struct {
	Present bool
	// Version is the installed version; "" or text that is no version means that it is not known.
	Version string
	// Elsewhere, if the component is not Present, makes the rules unchecked for this reason instead of skipped.
	Elsewhere string
}

// Declarations lists what the rule may read as a part of the pack.
func (p *Pack) Declarations(rule *Rule) []*Declaration {
	return Inputs{p.Inputs, rule.Inputs}.declarations()
}

// Validate reports rules that are incomplete or share an id.
func Validate(packs []*Pack) error {
	var errs []error
	seen := map[string]bool{}
	for _, pack := range packs {
		for _, rule := range pack.Rules {
			switch {
			case seen[rule.ID]:
				errs = append(errs, fmt.Errorf("rule %s is defined twice", rule.ID))
			case !strings.HasPrefix(rule.ID, pack.Name+"."):
				errs = append(errs, fmt.Errorf("rule %q does not start with %q", rule.ID, pack.Name+"."))
			case rule.Impact.Rank() == 0 || rule.Check == nil:
				errs = append(errs, fmt.Errorf("rule %s lacks an impact or a check", rule.ID))
			case rule.Summary == "" || rule.Why == "" || rule.Fix == "" || rule.Source == "":
				errs = append(errs, fmt.Errorf("rule %s lacks a summary, a why, a fix or a source", rule.ID))
			}
			seen[rule.ID] = true
		}
	}
	return errors.Join(errs...)
}
