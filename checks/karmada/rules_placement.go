package karmada

import (
	"cmp"

	"upgrade-auditor/audit"
)

const propagationDocs = "https://github.com/karmada-io/karmada/blob/master/pkg/apis/policy/v1alpha1/propagation_types.go"

var affinityConflict = audit.Rule{
	ID:      "karmada.placement.affinity-conflict",
	Impact:  audit.Blocking,
	Summary: "A placement has both clusterAffinity and clusterAffinities.",
	Why:     "spec.placement has clusterAffinity, even an empty one, beside a non-empty clusterAffinities." + rejection,
	Fix:     "Keep one: turn the single affinity into a named term of clusterAffinities.",
	Source:  propagationDocs,
	Inputs:  policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		if p.Placement.ClusterAffinity != nil && len(p.Placement.ClusterAffinities) > 0 {
			report(c, p.Object, at("spec.placement.clusterAffinities"), "is set beside spec.placement.clusterAffinity")
		}
	}),
}

const maxAffinityName = 32

var affinityName = audit.Rule{
	ID:      "karmada.placement.affinity-name",
	Impact:  audit.Blocking,
	Summary: "The name of a cluster affinity is repeated or not valid.",
	Why: "Two terms of spec.placement.clusterAffinities have the same affinityName or, from 1.6, one is not a label key of at most 32 characters. " +
		"From 1.18 the same holds among a term's overflowAffinities, which must also differ from that term." + rejection,
	Fix:    "Rename the term.",
	Source: validationSource,
	Inputs: policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		judge := func(where path, name string, taken map[string]bool) {
			if taken[name] {
				report(c, p.Object, where.then(".affinityName"), "repeats %q", name)
			} else if c.Target.AtLeast(1, 6) && (len(name) > maxAffinityName || !isLabelKey(name)) {
				report(c, p.Object, where.then(".affinityName"), "is %q, which is not a label key of at most %d characters", name, maxAffinityName)
			}
			taken[name] = true
		}
		terms := map[string]bool{}
		for i, term := range p.Placement.ClusterAffinities {
			judge(at(termPath, i), term.Name, terms)
			groups := map[string]bool{term.Name: true}
			for n, group := range term.overflow(c.Target) {
				judge(at(overflowPath, i, n), group.Name, groups)
			}
		}
	}),
}

var fieldSelector = audit.Rule{
	ID:      "karmada.placement.field-selector",
	Impact:  audit.Blocking,
	Summary: "A cluster fieldSelector has an unsupported key or operator.",
	Why: "An expression of a fieldSelector has a key other than provider, region or zone, or an operator other than In or NotIn. " +
		"Judged are the affinities of a placement (from 1.18 with their overflow groups) and the targetCluster of override policies and their rules." + rejection,
	Fix:    "Use those keys and operators, or a labelSelector.",
	Source: validationSource,
	Inputs: audit.Inputs{policyInputs, overrideInputs},
	Check: func(c *audit.Context) {
		eachPolicy(c, func(p *policy) {
			p.eachAffinity(c.Target, func(where path, a *affinity) { judgeFieldSelector(c, p.Object, where, a) })
		})
		eachOverride(c, func(o *override) {
			o.eachAffinity(func(where path, a *affinity) { judgeFieldSelector(c, o.Object, where, a) })
		})
	},
}

func judgeFieldSelector(c *audit.Context, object *audit.Object, where path, a *affinity) {
	if a.FieldSelector == nil {
		return
	}
	for i, e := range a.FieldSelector.MatchExpressions {
		if e.Key != "provider" && e.Key != "region" && e.Key != "zone" {
			report(c, object, where.then(".fieldSelector.matchExpressions[].key", i), "is %q, not provider, region or zone", e.Key)
		}
		if e.Operator != "In" && e.Operator != "NotIn" {
			report(c, object, where.then(".fieldSelector.matchExpressions[].operator", i), "is %q, not In or NotIn", e.Operator)
		}
	}
}

var overflow = audit.Rule{
	ID:      "karmada.placement.overflow",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 18),
	Summary: "A term has overflow groups that it cannot use.",
	Why: "A term has overflowAffinities, and either has no labelSelector, fieldSelector, clusterNames or exclude of its own, or the policy does not divide " +
		"replicas dynamically. Dynamic is a Divided replicaScheduling that is Aggregated, or Weighted with a dynamicWeight." + rejection,
	Fix:    "Give the term a selector and divide replicas dynamically, or remove the overflow groups.",
	Source: validationSource,
	Inputs: policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		for i, term := range p.Placement.ClusterAffinities {
			if len(term.Overflow) == 0 {
				continue
			}
			where := at(termPath+".overflowAffinities", i)
			if term.LabelSelector == nil && term.FieldSelector == nil && len(term.ClusterNames)+len(term.Exclude) == 0 {
				report(c, p.Object, where, "is set, but the term %q selects no clusters of its own", term.Name)
			}
			if !p.Placement.ReplicaScheduling.dynamic() {
				report(c, p.Object, where, "is set, but spec.placement.replicaScheduling does not divide replicas dynamically")
			}
		}
	}),
}

func (s *replicaScheduling) dynamic() bool {
	if s == nil || cmp.Or(s.Type, "Divided") != "Divided" {
		return false
	}
	return s.Preference == "Aggregated" || cmp.Or(s.Preference, "Weighted") == "Weighted" && s.Weights.Dynamic != ""
}

var tolerationOperator = audit.Rule{
	ID:      "karmada.placement.toleration-operator",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 18),
	Summary: "A cluster toleration compares numbers, which Karmada does not support.",
	Why:     "An entry of spec.placement.clusterTolerations has the operator Lt or Gt." + rejection,
	Fix:     "Use Equal or Exists.",
	Source:  validationSource,
	Inputs:  policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		for i, toleration := range p.Placement.ClusterTolerations {
			if toleration.Operator == "Lt" || toleration.Operator == "Gt" {
				report(c, p.Object, at("spec.placement.clusterTolerations[].operator", i), "is %q, which is not supported", toleration.Operator)
			}
		}
	}),
}

var workloadAffinity = audit.Rule{
	ID:      "karmada.placement.workload-affinity",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 17),
	Summary: "A workload affinity groups by a key that is not valid.",
	Why: "The affinity or antiAffinity under spec.placement.workloadAffinity has a groupByLabelKey that is empty or not a label key, " +
		"or both have the same key." + rejection,
	Fix:    "Use valid label keys, and a different one for each.",
	Source: validationSource,
	Inputs: policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		const antiKey = "spec.placement.workloadAffinity.antiAffinity.groupByLabelKey"
		together, apart := p.Placement.WorkloadAffinity.Affinity, p.Placement.WorkloadAffinity.AntiAffinity
		if together != nil {
			needLabelKey(c, p.Object, at("spec.placement.workloadAffinity.affinity.groupByLabelKey"), together.LabelKey)
		}
		if apart != nil {
			needLabelKey(c, p.Object, at(antiKey), apart.LabelKey)
		}
		if together != nil && apart != nil && *together == *apart {
			report(c, p.Object, at(antiKey), "is %q, the same as the affinity's", apart.LabelKey)
		}
	}),
}

func needLabelKey(c *audit.Context, object *audit.Object, where path, key string) {
	if !isLabelKey(key) {
		report(c, object, where, "is %q, which is not a label key", key)
	}
}
