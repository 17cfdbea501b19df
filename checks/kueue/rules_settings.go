package kueue

import (
	"slices"

	"github.com/go-json-experiment/json"

	"upgrade-auditor/audit"
)

// eachConfig walks the setups whose configuration is usable.
func eachConfig(c *audit.Context, judge func(setup)) {
	for _, s := range setups.Get(c) {
		if s.needConfig(c) && s.config.Object != nil {
			judge(s)
		}
	}
}

var settingUnknown = audit.Rule{
	ID:      "kueue.config.setting-unknown",
	Impact:  audit.Blocking,
	Summary: "The controller has a setting that the target does not know.",
	Why: "The controller exits at start if its configuration is of a version other than v1beta1 or, from 0.15, v1beta2; from 0.8, if it has a top-level key " +
		"that the target lacks; if it is v1beta2 and has waitForPodsReady.enable, fairSharing.enable or integrations.podOptions; " +
		"or, from 0.18, if it is given --visibility-server-port. Other nested keys are not judged.",
	Fix:    "Remove or rename the setting.",
	Source: configDocs,
	Check: func(c *audit.Context) {
		for _, s := range setups.Get(c) {
			if s.controller != nil && s.controller.visibilityPort && c.Target.AtLeast(0, 18) {
				c.Add(s.controller.Object, audit.Problem{
					Field:   s.controller.argsField,
					Message: "the flag --visibility-server-port was removed in 0.18",
					Fix:     "Remove the flag, and set visibilityServer.bindPort in a v1beta2 configuration.",
				})
			}
		}
		eachConfig(c, func(s setup) { reportUnknownSettings(c, s.config) })
	},
}

func reportUnknownSettings(c *audit.Context, config *configuration) {
	if config.version != "v1beta1" && (config.version != "v1beta2" || c.Target.Below(0, 15)) {
		c.Report(config.Object, configField, "apiVersion is %q, which Kueue %s cannot load", config.APIVersion, c.Target)
	}
	reportKey := func(key string, wrong bool) {
		if wrong {
			c.Report(config.Object, configField, "%q is not a setting of a %s configuration in Kueue %s", key, config.version, c.Target)
		}
	}
	for _, key := range config.keys {
		reportKey(key, c.Target.AtLeast(0, 8) && !knownKey(key, config.version, c.Target))
	}
	if config.version == "v1beta2" {
		reportKey("waitForPodsReady.enable", config.WaitForPodsReady.hasEnable())
		reportKey("fairSharing.enable", config.FairSharing.hasEnable())
		reportKey("integrations.podOptions", config.Integrations.PodOptions != nil)
	}
}

func knownKey(key, version string, target audit.Version) bool {
	switch key {
	case "apiVersion", "kind", "namespace", "webhook", "leaderElection", "metrics", "health", "pprofBindAddress", "controller",
		"manageJobsWithoutQueueName", "internalCertManagement", "waitForPodsReady", "clientConnection", "integrations",
		"multiKueue", "fairSharing", "resources":
		return true
	case "queueVisibility":
		return version == "v1beta1"
	case "featureGates", "managedJobsNamespaceSelector":
		return target.AtLeast(0, 10)
	case "admissionFairSharing", "objectRetentionPolicies":
		return target.AtLeast(0, 12)
	case "tls":
		return target.AtLeast(0, 16)
	case "visibilityServer":
		return target.AtLeast(0, 17) && version == "v1beta2"
	}
	return false
}

const sparkGate = "SparkApplicationIntegration"

var frameworksInvalid = audit.Rule{
	ID:      "kueue.config.frameworks-invalid",
	Impact:  audit.Blocking,
	Targets: since(4),
	Summary: "The target would reject the controller's list of frameworks.",
	Why: "The controller exits at start if integrations.frameworks has a name that the target does not know (such as kubeflow.org/mxjob from 0.11, " +
		"which older default configurations list); from 0.9 to 0.14, a Deployment, StatefulSet or LeaderWorkerSet without pod; " +
		"or SparkApplication while the feature gate " + sparkGate + " is not set to true.",
	Fix:    "Correct integrations.frameworks.",
	Source: configDocs,
	Check: func(c *audit.Context) {
		eachConfig(c, func(s setup) {
			frameworks := s.config.Integrations.Frameworks
			for _, name := range frameworks {
				switch k := kindOfFramework(name); {
				case k == nil || !k.known.Contains(c.Target):
					c.Report(s.config.Object, configField, "integrations.frameworks lists %q, which Kueue %s does not know", name, c.Target)
				case k.serving && c.Target.Below(0, 15) && !slices.Contains(frameworks, pod.framework):
					c.Report(s.config.Object, configField, "integrations.frameworks lists %q without %q, which it needs before 0.15", name, pod.framework)
				case k == spark && s.leavesGateOff(c, sparkGate):
					c.Report(s.config.Object, configField, "integrations.frameworks lists %q, but the feature gate %s is not set to true", name, sparkGate)
				}
			}
		})
	},
}

var podOptions = audit.Rule{
	ID:      "kueue.config.pod-options",
	Impact:  audit.Blocking,
	Targets: since(11),
	Summary: "The configuration limits the Pod integration with the deprecated podOptions.",
	Why: "A v1beta1 configuration enables Pods and has a namespaceSelector or podSelector under integrations.podOptions. This is advisory through 0.14. " +
		"From 0.15 the file still loads, but both selectors are silently dropped, so Kueue takes over the Pods that they left out.",
	Fix:    "Express the limit in managedJobsNamespaceSelector, and delete integrations.podOptions.",
	Source: configDocs,
	Check: func(c *audit.Context) {
		eachConfig(c, func(s setup) {
			config := s.config
			if config.version != "v1beta1" || config.Integrations.PodOptions == nil || !config.enables(pod, c.Target) {
				return
			}
			var selectors struct {
				Namespace *struct{} `json:"namespaceSelector"`
				Pod       *struct{} `json:"podSelector"`
			}
			if json.Unmarshal(config.Integrations.PodOptions, &selectors) != nil {
				c.Unknown("integrations.podOptions in %s is not a mapping of selectors; correct it", config.Object)
			} else if selectors.Namespace != nil || selectors.Pod != nil {
				c.ReportAs(blockingIf(c.Target.AtLeast(0, 15)), config.Object, configField, "integrations.podOptions has a selector, which Kueue ignores from 0.15")
			}
		})
	},
}

var podsReadyDefault = audit.Rule{
	ID:      "kueue.config.pods-ready-default",
	Impact:  audit.Advisory,
	Targets: since(19),
	When:    "Unless 0.19 or later is already installed.",
	Summary: "The upgrade turns on waitForPodsReady.",
	Why: "The configuration is v1beta2 and has no waitForPodsReady, and the feature gate DisableWaitForPodsReady is not set to true. " +
		"0.19 then turns the feature on, and evicts workloads whose Pods are not ready within 30 minutes. A v1beta1 configuration keeps it off.",
	Fix:    "Set waitForPodsReady.timeout to a value that suits your slowest workloads.",
	Source: docs + "tasks/manage/setup_wait_for_pods_ready/",
	Check: func(c *audit.Context) {
		if c.Installed.AtLeast(0, 19) {
			c.Skip("Kueue %s already has this default", c.Installed)
			return
		}
		eachConfig(c, func(s setup) {
			if s.config.version == "v1beta2" && s.config.WaitForPodsReady == nil && s.leavesGateOff(c, "DisableWaitForPodsReady") {
				c.Report(s.config.Object, configField, "waitForPodsReady is not set, so from 0.19 workloads that are not ready within 30 minutes are evicted")
			}
		})
	},
}
