package karmada

import (
	"slices"

	"upgrade-auditor/audit"
)

const spreadPath = "spec.placement.spreadConstraints[]"

var spreadFieldAndLabel = audit.Rule{
	ID:      "karmada.spread.field-and-label",
	Impact:  audit.Blocking,
	Summary: "A spread constraint spreads by both a field and a label.",
	Why:     "An entry of spec.placement.spreadConstraints has both spreadByField and spreadByLabel." + rejection,
	Fix:     "Keep one of the two.",
	Source:  propagationDocs,
	Inputs:  policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		for i, spread := range p.Placement.SpreadConstraints {
			if spread.ByField != "" && spread.ByLabel != "" {
				report(c, p.Object, at(spreadPath, i), "has both spreadByField %q and spreadByLabel %q", spread.ByField, spread.ByLabel)
			}
		}
	}),
}

var spreadGroupBounds = audit.Rule{
	ID:      "karmada.spread.group-bounds",
	Impact:  audit.Blocking,
	Summary: "A spread constraint's minGroups and maxGroups cannot be met.",
	Why:     "An entry of spec.placement.spreadConstraints has a positive maxGroups below its minGroups or, from 1.6, a negative value in either." + rejection,
	Fix:     "Make 0 <= minGroups <= maxGroups.",
	Source:  propagationDocs,
	Inputs:  policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		for i, spread := range p.Placement.SpreadConstraints {
			switch {
			case spread.MaxGroups > 0 && spread.MaxGroups < spread.MinGroups:
				report(c, p.Object, at(spreadPath+".maxGroups", i), "is %d, below minGroups %d", spread.MaxGroups, spread.MinGroups)
			case spread.MaxGroups < 0 && c.Target.AtLeast(1, 6):
				report(c, p.Object, at(spreadPath+".maxGroups", i), "is %d, which is negative", spread.MaxGroups)
			}
			if spread.MinGroups < 0 && c.Target.AtLeast(1, 6) {
				report(c, p.Object, at(spreadPath+".minGroups", i), "is %d, which is negative", spread.MinGroups)
			}
		}
	}),
}

var spreadClusterMissing = audit.Rule{
	ID:      "karmada.spread.cluster-missing",
	Impact:  audit.Blocking,
	Summary: "A policy spreads by a field without also spreading by cluster.",
	Why: "Some entry of spec.placement.spreadConstraints has a spreadByField, and none has cluster. " +
		"An entry with neither a field nor a label counts as cluster." + rejection,
	Fix:    "Add an entry with spreadByField: cluster.",
	Source: propagationDocs,
	Inputs: policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		spreads := p.Placement.SpreadConstraints
		if slices.ContainsFunc(spreads, func(s spreadConstraint) bool { return s.ByField == "cluster" }) {
			return
		}
		for i, spread := range spreads {
			if spread.ByField != "" {
				report(c, p.Object, at(spreadPath+".spreadByField", i), "is %q, but no entry spreads by cluster", spread.ByField)
			}
		}
	}),
}

var spreadDuplicateField = audit.Rule{
	ID:      "karmada.spread.duplicate-field",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 6),
	Summary: "Two spread constraints spread by the same field.",
	Why: "Two entries of spec.placement.spreadConstraints have the same spreadByField. " +
		"An entry with neither a field nor a label counts as cluster." + rejection,
	Fix:    "Merge the entries.",
	Source: validationSource,
	Inputs: policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		seen := map[string]bool{}
		for i, spread := range p.Placement.SpreadConstraints {
			if spread.ByField != "" && seen[spread.ByField] {
				report(c, p.Object, at(spreadPath+".spreadByField", i), "repeats %q", spread.ByField)
			}
			seen[spread.ByField] = true
		}
	}),
}
