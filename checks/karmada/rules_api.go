package karmada

import (
	"maps"
	"slices"

	"upgrade-auditor/audit"
)

// removedLabels gives the minor from which Karmada no longer writes a label.
var removedLabels = map[string]int{
	"propagationpolicy.karmada.io/uid":         10,
	"clusterpropagationpolicy.karmada.io/uid":  10,
	"resourcebinding.karmada.io/uid":           10,
	"resourcebinding.karmada.io/key":           10,
	"resourcebinding.karmada.io/depended-id":   10,
	"clusterresourcebinding.karmada.io/uid":    10,
	"clusterresourcebinding.karmada.io/key":    10,
	"work.karmada.io/uid":                      10,
	"work.karmada.io/name":                     10,
	"work.karmada.io/namespace":                10,
	"propagationpolicy.karmada.io/name":        11,
	"propagationpolicy.karmada.io/namespace":   11,
	"clusterpropagationpolicy.karmada.io/name": 11,
}

const instructionLabel = "propagation.karmada.io/instruction"

type workSpec struct {
	SuspendDispatching bool `json:"suspendDispatching"`
}

// labelSuppressedWorks are held back by the label alone. Works embed whole manifests, Secrets among them, so nothing else is kept.
var labelSuppressedWorks = audit.Body(audit.API(workGroup, "Work", "works", "v1alpha1"), func(m *audit.Meta, body *specBody[workSpec]) *audit.Object {
	if body.Spec.SuspendDispatching {
		return nil
	}
	return m.Object
}).Labelled(instructionLabel + "=suppressed")

var removedLabel = audit.Rule{
	ID:      "karmada.api.removed-label",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 10),
	Summary: "An object relies on a label that the target no longer writes or honours.",
	Why: "A resource selector without a name has a labelSelector on one of Karmada's uid, key, depended-id or work name labels, which are gone from 1.10, " +
		"or on its policy name and namespace labels, which are gone from 1.11. Or, from 1.15, a Work has the label " + instructionLabel +
		"=suppressed without spec.suspendDispatching, so the target would start to dispatch it.",
	Fix:    "Select on your own labels, or on the permanent-id labels.",
	Source: "https://github.com/karmada-io/karmada/tree/master/docs/CHANGELOG",
	Inputs: audit.Inputs{policyInputs, overrideInputs, labelSuppressedWorks},
	Check: func(c *audit.Context) {
		eachPolicy(c, func(p *policy) { judgeSelectedLabels(c, p.Object, p.ResourceSelectors) })
		eachOverride(c, func(o *override) { judgeSelectedLabels(c, o.Object, o.ResourceSelectors) })
		if c.Target.Below(1, 15) {
			return
		}
		labelSuppressedWorks.Each(c, func(work *audit.Object) {
			const field = "metadata.labels[" + instructionLabel + "]"
			c.Add(work, audit.Problem{
				Field:   field,
				Message: field + ` is "suppressed", which no longer holds a Work back from 1.15`,
				Fix:     "Set spec.suspendDispatching to true.",
			})
		})
	},
}

func judgeSelectedLabels(c *audit.Context, object *audit.Object, selectors []resourceSelector) {
	judge := func(where path, key string) {
		if minor, removed := removedLabels[key]; removed && c.Target.AtLeast(1, minor) {
			report(c, object, where, "selects on %q, which Karmada no longer writes from 1.%d", key, minor)
		}
	}
	for i, selector := range selectors {
		if selector.Name != "" || selector.LabelSelector == nil {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(selector.LabelSelector.MatchLabels)) {
			judge(at(selectorPath+".labelSelector.matchLabels", i), key)
		}
		for n, expression := range selector.LabelSelector.MatchExpressions {
			judge(at(selectorPath+".labelSelector.matchExpressions[].key", i, n), expression.Key)
		}
	}
}

var renamedPurgeModes = map[string]string{"Immediately": "Directly", "Graciously": "Gracefully"}

var deprecatedField = audit.Rule{
	ID:      "karmada.api.deprecated-field",
	Impact:  audit.Advisory,
	Summary: "A policy uses a deprecated field or value.",
	Why: "An override policy has spec.targetCluster or an overrider in spec.overriders; or a propagation policy has spec.association set to true or, " +
		"from 1.15, the purgeMode Immediately or Graciously. All of these still work in 1.18.",
	Fix:    "Move to the successor that the finding names. Directly and Gracefully are accepted only once 1.15 runs.",
	Source: "https://github.com/karmada-io/karmada/tree/master/pkg/apis/policy/v1alpha1",
	Inputs: audit.Inputs{policyInputs, overrideInputs},
	Check: func(c *audit.Context) {
		const deprecated = "is deprecated in favour of %s"
		eachPolicy(c, func(p *policy) {
			if p.Association {
				report(c, p.Object, at("spec.association"), deprecated, "spec.propagateDeps")
			}
			if f := p.Failover.Application; f != nil && c.Target.AtLeast(1, 15) && renamedPurgeModes[f.PurgeMode] != "" {
				report(c, p.Object, at(applicationPath+".purgeMode"), "%q "+deprecated, f.PurgeMode, renamedPurgeModes[f.PurgeMode])
			}
		})
		eachOverride(c, func(o *override) {
			if o.TargetCluster != nil {
				report(c, o.Object, at("spec.targetCluster"), deprecated, "spec.overrideRules")
			}
			if o.Overriders.hasClassic() || len(o.Overriders.Fields) > 0 && c.Target.AtLeast(1, 12) {
				report(c, o.Object, at("spec.overriders"), deprecated, "spec.overrideRules")
			}
		})
	},
}
