package karmada

import "upgrade-auditor/audit"

const (
	webhookSource = "https://github.com/karmada-io/karmada/tree/master/pkg/webhook/propagationpolicy"
	selectorPath  = "spec.resourceSelectors[]"
	maxNameLength = 63
)

var nameTooLong = audit.Rule{
	ID:      "karmada.policy.name-too-long",
	Impact:  audit.Blocking,
	Targets: audit.Through(1, 10),
	Summary: "A propagation policy's name is longer than 63 characters.",
	Why:     "Through 1.10 Karmada writes the name into a label, so it may have at most 63 characters. 1.11 lifts the limit." + rejection,
	Fix:     "Recreate the policy under a shorter name.",
	Source:  "https://github.com/karmada-io/karmada/tree/master/docs/CHANGELOG",
	Inputs:  policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		if len(p.Name) > maxNameLength {
			report(c, p.Object, at("metadata.name"), "has %d characters, more than %d", len(p.Name), maxNameLength)
		}
	}),
}

var preemptionUnnamed = audit.Rule{
	ID:      "karmada.policy.preemption-unnamed",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 7),
	Summary: "A policy that preempts selects resources without naming them.",
	Why:     "spec.preemption is Always, and an entry of spec.resourceSelectors has no name. A labelSelector does not stand in for one." + rejection,
	Fix:     "Name each resource, or set spec.preemption to Never.",
	Source:  validationSource,
	Inputs:  policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		for i, selector := range p.ResourceSelectors {
			if p.Preemption == "Always" && selector.Name == "" {
				report(c, p.Object, at(selectorPath+".name", i), "is not set, but spec.preemption is %q", p.Preemption)
			}
		}
	}),
}

var permanentID = audit.Rule{
	ID:      "karmada.policy.permanent-id",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 10),
	Summary: "A stored propagation policy lacks its permanent-id label.",
	Why: "A policy that has a uid lacks the label propagationpolicy.karmada.io/permanent-id, or that of clusterpropagationpolicy. 1.8 and 1.9 add it only " +
		"once a policy claims a resource. From 1.10 it is added only at creation, cannot be changed, and is required on every update." + rejection,
	Fix:    "Before the upgrade, add the label with a fresh UUID. Afterwards only recreating the policy helps.",
	Source: webhookSource,
	Inputs: policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		if p.UID != 0 && !p.hasPermanentID {
			report(c, p.Object, p.permanentIDPath(), "is not set")
		}
	}),
}

func (p *policy) permanentIDPath() path {
	return at("metadata.labels[" + permanentIDLabel(p.Kind) + "]")
}

var suspensionConflict = audit.Rule{
	ID:      "karmada.policy.suspension-conflict",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 11),
	Summary: "A policy suspends dispatching both everywhere and on some clusters.",
	Why:     "spec.suspension.dispatching is true, and spec.suspension.dispatchingOnClusters names clusters." + rejection,
	Fix:     "Keep one of the two.",
	Source:  validationSource,
	Inputs:  policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		if s := p.Suspension; s != nil && s.Dispatching && len(s.OnClusters.ClusterNames) > 0 {
			report(c, p.Object, at("spec.suspension.dispatchingOnClusters.clusterNames"), "is %q, but spec.suspension.dispatching is true", s.OnClusters.ClusterNames)
		}
	}),
}

var selectorNamespace = audit.Rule{
	ID:      "karmada.policy.selector-namespace",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 17),
	Summary: "A namespaced policy selects resources in another namespace.",
	Why: "An entry of spec.resourceSelectors in a PropagationPolicy or OverridePolicy has a namespace other than the policy's. " +
		"A manifest without a namespace is not judged." + rejection,
	Fix:    "Move the policy to that namespace, or use the cluster-scoped kind.",
	Source: validationSource,
	Inputs: audit.Inputs{propagationPolicies, overridePolicies},
	Check: func(c *audit.Context) {
		judge := func(object *audit.Object, selectors []resourceSelector) {
			for i, selector := range selectors {
				if object.Namespace != "" && selector.Namespace != "" && selector.Namespace != object.Namespace {
					report(c, object, at(selectorPath+".namespace", i), "is %q, but the policy is in %q", selector.Namespace, object.Namespace)
				}
			}
		}
		propagationPolicies.Each(c, func(p *policy) { judge(p.Object, p.ResourceSelectors) })
		overridePolicies.Each(c, func(o *override) { judge(o.Object, o.ResourceSelectors) })
	},
}

var immutableField = audit.Rule{
	ID:        "karmada.change.immutable-field",
	Impact:    audit.Blocking,
	OnChanges: true,
	Summary:   "A write changes an immutable field of a propagation policy.",
	Why: "spec.schedulerName differs, where an absent one is default-scheduler; or, from 1.10 and if the new state has a uid, " +
		"the permanent-id label is added, changed or removed. Karmada refuses the write.",
	Fix:    "Revert the change, or delete and recreate the policy.",
	Source: webhookSource,
	Inputs: policyInputs,
	Check: func(c *audit.Context) {
		for _, policies := range []audit.Input[policy]{propagationPolicies, clusterPropagationPolicies} {
			policies.EachChange(c, schedulerDiffers, func(write audit.Change[policy]) {
				report(c, write.After.Object, at("spec.schedulerName"), immutableChange, write.Before.SchedulerName, write.After.SchedulerName)
			})
			if c.Target.AtLeast(1, 10) {
				policies.EachChange(c, permanentIDDiffers, func(write audit.Change[policy]) {
					report(c, write.After.Object, write.After.permanentIDPath(), immutableChange, write.Before.permanentID, write.After.permanentID)
				})
			}
		}
	},
}

const immutableChange = "changes from %q to %q, but is immutable"

func schedulerDiffers(before, after *policy) bool { return before.SchedulerName != after.SchedulerName }

// permanentIDDiffers passes over a manifest, which leaves the stored label in place when it is applied.
func permanentIDDiffers(before, after *policy) bool {
	return after.UID != 0 && before.permanentID != after.permanentID
}
