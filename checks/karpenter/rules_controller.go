package karpenter

import (
	"maps"
	"slices"

	"upgrade-auditor/audit"
)

var badFlag = audit.Rule{
	ID:      "karpenter-azure.options.bad-flag",
	Impact:  audit.Blocking,
	Summary: "The target would reject one of the controller's arguments.",
	Why: "An argument is a flag that the target lacks, is malformed, comes last without the value that it needs, or has a value of the wrong type. " +
		"The controller would exit at start. Parsing stops at the first argument that is not a flag, so what follows one is not judged.",
	Fix:    "Correct the argument, or remove it.",
	Source: optionsSource,
	Inputs: processInputs,
	Check: inspecting(func(in *inspection) {
		for _, r := range in.rejected {
			argument := setting{name: r.place, field: in.field + "." + r.place}
			if r.name != "" && !in.mayHoldToken(r.name) {
				argument.name += " (--" + r.name + ")"
			}
			in.fault(argument, certainly(true), r.reason)
		}
		if in.wrapped || in.unseenName != "" {
			in.unseen = append(in.unseen, "the arguments")
		}
		for _, name := range slices.Sorted(maps.Keys(in.flags)) {
			if flagsByName[name].typ != text && slices.ContainsFunc(in.flags[name], func(v value) bool { return !v.seen() }) {
				in.unseen = append(in.unseen, "--"+name)
			}
		}
	}),
}

var retiredVariables = []struct {
	name      string
	versions  audit.Range
	successor string
}{
	{"LEADER_ELECT", audit.From(0, 7), "DISABLE_LEADER_ELECTION, with the opposite value"},
	{"MAX_BATCH_SIZE", audit.From(1, 13), "PROVIDER_BATCH_MAX_SIZE"},
	{"BATCH_IDLE_TIMEOUT_MS", audit.From(1, 13), "PROVIDER_BATCH_IDLE_DURATION"},
	{"BATCH_MAX_TIMEOUT_MS", audit.From(1, 13), "PROVIDER_BATCH_MAX_DURATION"},
}

var ignoredEnv = audit.Rule{
	ID:      "karpenter-azure.controller.ignored-env",
	Impact:  audit.Advisory,
	Summary: "The target would silently ignore one of the controller's variables.",
	Why: "The variable of a numeric, boolean or duration option of the provider does not parse, as 7.5% or yes do not, so it has no effect. " +
		"Or a retired variable is set: LEADER_ELECT from 0.7, or MAX_BATCH_SIZE, BATCH_IDLE_TIMEOUT_MS or BATCH_MAX_TIMEOUT_MS from 1.13.",
	Fix:    "Correct the value, move it to the variable's successor, or remove it.",
	Source: optionsSource,
	Inputs: processInputs,
	Check: inspecting(func(in *inspection) {
		for _, f := range providerFlags {
			if f.typ == text || !f.versions.Contains(in.target) {
				continue
			}
			s := in.variable(f.variable())
			in.fault(s, s.invalid(func(raw string) bool {
				_, ok := f.typ.parse(raw, variableBase)
				return ok
			}), "is not "+string(f.typ)+", so it is ignored")
		}
		for _, retired := range retiredVariables {
			if s := in.variable(retired.name); retired.versions.Contains(in.target) {
				in.fault(s, s.empty().not(), "is no longer read; its successor is "+retired.successor)
			}
		}
	}),
}

var envSourceMissing = audit.Rule{
	ID:      "karpenter-azure.controller.env-source-missing",
	Impact:  audit.Blocking,
	Summary: "The controller needs a ConfigMap, or a key of one, that does not exist.",
	Why: "The container's env or envFrom refers to a ConfigMap or key that is absent and not marked optional. " +
		"Running Pods carry on, but the Pods of the upgrade cannot start. Secrets are not checked.",
	Fix:    "Create the ConfigMap or the key, or remove the reference.",
	Source: "https://kubernetes.io/docs/tasks/configure-pod-container/configure-pod-configmap/",
	Inputs: audit.Inputs{configMaps},
	Check: func(c *audit.Context) {
		for _, ctl := range needControllers(c) {
			reader := ctl.configMapReader(c)
			for _, use := range ctl.configMapUses() {
				if use.optional {
					continue
				}
				if found, absent := reader.get(use.name); absent {
					c.Report(ctl.Object, use.field, "%s names the ConfigMap %q, which does not exist", use.field, use.name)
				} else if found != nil && use.key != "" && found.get(use.key).state == unset {
					c.Report(ctl.Object, use.field, "%s names the key %q, which the ConfigMap %q lacks", use.field, use.key, use.name)
				}
			}
		}
	},
}

var skipsConversion = audit.Rule{
	ID:        "karpenter-azure.upgrade.skips-conversion",
	Impact:    audit.Prohibited,
	Targets:   audit.From(1, 4),
	NotInPlan: true,
	Summary:   "The upgrade skips 0.7, the only version that converts NodePools and NodeClaims.",
	Why:       "The installed version is older than 0.7. Those serve only karpenter.sh/v1beta1, 1.4 and later serve only v1, and only 0.7 converts between them.",
	Fix:       "Upgrade to 0.7 first.",
	Source:    migrationDocs,
	Check: func(c *audit.Context) {
		found := needControllers(c)
		// Detection gives the oldest controller's version, so any other was given by the admin.
		given := c.Installed != oldestRelease(found).Version
		for _, ctl := range found {
			installed := ctl.release.Version
			if given {
				installed = c.Installed
			}
			if installed.IsZero() {
				c.Lacks("neither the image nor the labels of %s tell its version; give it with --installed karpenter-azure=X.Y", ctl.Object)
			} else if installed.Below(0, 7) {
				c.Report(ctl.Object, ctl.field+".image", "version %s is installed, from which %s cannot be reached in one step", installed, c.Target)
			}
		}
	},
}
