package karmada

import (
	"slices"

	"upgrade-auditor/audit"
)

const (
	failoverDocs    = docs + "userguide/failover/application-failover"
	applicationPath = "spec.failover.application"
)

var failoverPropagateDeps = audit.Rule{
	ID:      "karmada.failover.propagate-deps",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 6),
	Summary: "A policy has application failover without propagateDeps.",
	Why: "spec.failover.application is present and spec.propagateDeps is not true. spec.association does not stand in for it; " +
		"from 1.7, selecting a ServiceImport turns it on." + rejection,
	Fix:    "Set spec.propagateDeps to true.",
	Source: failoverDocs,
	Inputs: policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		if p.Failover.Application == nil || p.PropagateDeps || c.Target.AtLeast(1, 7) && slices.ContainsFunc(p.ResourceSelectors, isServiceImport) {
			return
		}
		report(c, p.Object, at("spec.propagateDeps"), "is not true, but %s is set", applicationPath)
	}),
}

func isServiceImport(s resourceSelector) bool {
	return s.Kind == "ServiceImport" && s.APIVersion == "multicluster.x-k8s.io/v1alpha1"
}

var failoverInvalidValue = audit.Rule{
	ID:      "karmada.failover.invalid-value",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 6),
	Summary: "A failover setting has a value that the target rejects.",
	Why: "Under spec.failover.application, tolerationSeconds is negative, or gracePeriodSeconds is not positive or is set with a purgeMode that is not graceful. " +
		"From 1.11 purgeMode must be Immediately, Graciously or Never, and 1.15 adds Directly and Gracefully. " +
		"From 1.15 each aliasLabelName of a statePreservation, under application or cluster, must be a label key." + rejection,
	Fix:    "Correct or remove the value.",
	Source: failoverDocs,
	Inputs: policyInputs,
	Check: forPolicies(func(c *audit.Context, p *policy) {
		if application := p.Failover.Application; application != nil {
			judgeApplicationFailover(c, p.Object, application)
			judgeAliases(c, p.Object, applicationPath, application.StatePreservation)
		}
		if cluster := p.Failover.Cluster; cluster != nil {
			judgeAliases(c, p.Object, "spec.failover.cluster", cluster.StatePreservation)
		}
	}),
}

func judgeApplicationFailover(c *audit.Context, object *audit.Object, f *applicationFailover) {
	if seconds := f.DecisionConditions.TolerationSeconds; seconds < 0 {
		report(c, object, at(applicationPath+".decisionConditions.tolerationSeconds"), "is %d, which is negative", seconds)
	}
	mode, renamed := f.PurgeMode, c.Target.AtLeast(1, 15)
	graceful := mode == "" || mode == "Graciously" || renamed && mode == "Gracefully"
	known := graceful || mode == "Immediately" || mode == "Never" || renamed && mode == "Directly"
	if !known && c.Target.AtLeast(1, 11) {
		report(c, object, at(applicationPath+".purgeMode"), "is %q, which Karmada %s does not know", mode, c.Target)
	}
	switch seconds, where := f.GracePeriodSeconds, at(applicationPath+".gracePeriodSeconds"); {
	case seconds == nil:
	case !graceful:
		report(c, object, where, "is set, but purgeMode %q is not a graceful mode in Karmada %s", mode, c.Target)
	case *seconds <= 0:
		report(c, object, where, "is %d, which is not positive", *seconds)
	}
}

func judgeAliases(c *audit.Context, object *audit.Object, parent string, preservation statePreservation) {
	if c.Target.Below(1, 15) {
		return
	}
	for i, rule := range preservation.Rules {
		needLabelKey(c, object, at(parent+".statePreservation.rules[].aliasLabelName", i), rule.AliasLabelName)
	}
}
