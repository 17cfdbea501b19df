package kueue

import "upgrade-auditor/audit"

// retiredGates gives, in minors, when a gate was locked to a value and when it was removed; 0 for not yet.
var retiredGates = []struct {
	name       string
	lockedFrom int
	lockedTo   bool
	goneFrom   int
}{
	{name: "AdmissionCheckValidationRules", goneFrom: 12},
	{name: "KeepQuotaForProvReqRetry", goneFrom: 12},
	{name: "TASProfileMostFreeCapacity", goneFrom: 13},
	{name: "QueueVisibility", goneFrom: 14},
	{name: "ExposeFlavorsInLocalQueue", goneFrom: 15},
	{name: "TASProfileLeastFreeCapacity", goneFrom: 17},
	{name: "FlavorFungibilityImplicitPreferenceDefault", goneFrom: 17},
	{"MultiplePreemptions", 11, true, 13},
	{"WorkloadResourceRequestsSummary", 11, true, 13},
	{"ManagedJobsNamespaceSelector", 13, true, 15},
	{"ProvisioningACC", 14, true, 15},
	{"ConfigurableResourceTransformations", 14, true, 16},
	{"LendingLimit", 17, true, 19},
	{"LocalQueueDefaulting", 17, true, 19},
	{"MultiKueueBatchJobWithManagedBy", 17, true, 19},
	{"SanitizePodSets", 17, true, 19},
	{"DynamicResourceAllocation", 18, false, 19},
	{"DRAExtendedResources", 18, false, 19},
	{"HierarchicalCohorts", 17, true, 0},
	{"ObjectRetentionPolicies", 17, true, 0},
	{"PropagateBatchJobLabelsToWorkload", 17, true, 0},
	{"SkipFinalizersForPodsSuspendedByParent", 18, true, 0},
	{"MultiKueueWaitForWorkloadAdmitted", 18, true, 0},
	{"MultiKueueRedoAdmissionOnEvictionInWorker", 18, true, 0},
	{alwaysRespectedGate, 19, true, 0},
	{"MultiKueueAllowInsecureKubeconfigs", 19, false, 0},
}

var featureGate = audit.Rule{
	ID:      "kueue.config.feature-gate",
	Impact:  audit.Blocking,
	Targets: since(4),
	Summary: "The controller sets a feature gate that the target has removed or locked.",
	Why: "--feature-gates or the configuration's featureGates names a gate that is gone at the target, whatever its value, " +
		"or sets a locked gate to the other value. The controller exits at start.",
	Fix:    "Remove the entry.",
	Source: repo + "blob/main/pkg/features/kube_features.go",
	Check: func(c *audit.Context) {
		for _, s := range setups.Get(c) {
			if s.controller != nil {
				s.needGateFlags(c)
				reportGates(c, s.controller.Object, s.controller.argsField, "--feature-gates", s.controller.gates)
			}
			if s.needConfig(c) {
				reportGates(c, s.config.Object, configField, "featureGates", s.config.gates)
			}
		}
	},
}

func reportGates(c *audit.Context, object *audit.Object, field, setting string, set gates) {
	for _, gate := range retiredGates {
		switch _, found := set[gate.name]; {
		case found && gate.goneFrom != 0 && c.Target.AtLeast(0, gate.goneFrom):
			c.Report(object, field, "%s sets %q, which was removed in 0.%d", setting, gate.name, gate.goneFrom)
		case gate.lockedFrom != 0 && c.Target.AtLeast(0, gate.lockedFrom) && set.isSetTo(gate.name, !gate.lockedTo):
			c.Report(object, field, "%s sets %q to %t, but it is locked to %t from 0.%d", setting, gate.name, !gate.lockedTo, gate.lockedTo, gate.lockedFrom)
		}
	}
}
