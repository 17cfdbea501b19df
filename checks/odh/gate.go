package odh

import (
	"cmp"
	"fmt"
	"strings"

	"upgrade-auditor/audit"
)

// gate is a condition under which a rule applies.
type gate struct {
	text    string // completes "it applies only when"
	targets audit.Range
	inputs  audit.Inputs
	// holds makes the rule unknown or unchecked where it cannot tell.
	holds func(*audit.Context) bool
}

// when makes a rule apply only if all gates hold. A gate that is surely shut skips the rule even if another cannot be told.
func when(gates ...gate) func(audit.Rule) audit.Rule {
	return func(rule audit.Rule) audit.Rule {
		for _, g := range gates {
			rule.Targets = cmp.Or(rule.Targets, g.targets)
			rule.Inputs = append(rule.Inputs, g.inputs)
		}
		rule.When = joinGates(gates, ", and ")
		check := rule.Check
		rule.Check = func(c *audit.Context) {
			if open(c, gates) {
				check(c)
			}
		}
		return rule
	}
}

func open(c *audit.Context, gates []gate) bool {
	for _, g := range gates {
		if surely(c, g.holds, false) {
			c.Skip("it applies only when %s", g.text)
			return false
		}
	}
	for _, g := range gates {
		if !g.holds(c) {
			return false
		}
	}
	return true
}

// surely reports whether a test saw all that it needs and gave the answer. It leaves no doubt on the rule.
func surely(c *audit.Context, test func(*audit.Context) bool, answer bool) bool {
	var got bool
	return c.Try(func() { got = test(c) }) && got == answer
}

// either holds if one of the gates does, and then needs none of the others.
func either(gates ...gate) gate {
	combined := gate{text: joinGates(gates, " or "), holds: func(c *audit.Context) bool {
		for _, g := range gates {
			if surely(c, g.holds, true) {
				return true
			}
		}
		holds := false
		for _, g := range gates {
			holds = g.holds(c) || holds
		}
		return holds
	}}
	for _, g := range gates {
		combined.inputs = append(combined.inputs, g.inputs)
	}
	return combined
}

func joinGates(gates []gate, separator string) string {
	texts := make([]string, len(gates))
	for i, g := range gates {
		texts[i] = g.text
	}
	return strings.Join(texts, separator)
}

var (
	targetIs3 = gate{text: "the target is 3.x", targets: audit.From(3, 0), holds: func(c *audit.Context) bool {
		return c.Target.Major == 3
	}}
	installedIs3 = gate{text: "the installed version is 3.x", holds: func(c *audit.Context) bool {
		return c.NeedInstalled() && c.Installed.Major == 3
	}}
	from2To3 = gate{text: "the upgrade is from 2.x to 3.x", targets: audit.From(3, 0), holds: func(c *audit.Context) bool {
		return c.Target.Major == 3 && c.NeedInstalled() && c.Installed.Major == 2
	}}
)

// reaching holds for an upgrade from below a version to it or beyond.
func reaching(version audit.Version) gate {
	return gate{
		text:    "the installed version is below " + version.String(),
		targets: audit.Range{First: version},
		holds:   func(c *audit.Context) bool { return c.NeedInstalled() && c.Installed.Compare(version) < 0 },
	}
}

func inState(key string, state managementState) gate {
	return gate{text: fmt.Sprintf("%s is %s", key, state), holds: func(c *audit.Context) bool {
		return componentOf(c, key).State == state
	}}
}

func isManaged(key string) gate { return inState(key, stateManaged) }

func isOn(key string) gate {
	return gate{text: key + " is Managed or Unmanaged", holds: func(c *audit.Context) bool {
		return componentOf(c, key).State.on()
	}}
}

// exists holds if an input has a fact.
func exists[T any](what string, in audit.Input[T]) gate {
	return gate{text: what + " exists", inputs: audit.Inputs{in}, holds: func(c *audit.Context) bool {
		if in.Any(c) {
			return true
		}
		in.Whole(c) // Only then does the lack of one mean anything.
		return false
	}}
}
