package odh

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	kserveConfigName  = "inferenceservice-config"
	managedAnnotation = "opendatahub.io/managed"

	autoscalerController = "workload-variant-autoscaler-controller-manager"
	autoscalerCRD        = "variantautoscalings.llmd.ai"
	autoscalerConfigKey  = "autoscaling-wva-controller-config"
)

// kserveConfig is the ConfigMap that holds KServe's settings.
type kserveConfig struct {
	*audit.Object
	operatorManaged, configuresAutoscaler, malformed bool
	disallowedAnnotations                            []string
}

var kserveConfigs = audit.Body(audit.ConfigMaps, func(m *audit.Meta, body *k8s.ConfigMapBody) *kserveConfig {
	config := &kserveConfig{
		Object:               m.Object,
		operatorManaged:      m.Annotations.Get(managedAnnotation) != "false",
		configuresAutoscaler: body.Data.Has(autoscalerConfigKey),
	}
	if text, found := body.Data.Lookup("inferenceService"); found {
		var settings struct {
			Disallowed []string `json:"serviceAnnotationDisallowedList"`
		}
		config.malformed = json.Unmarshal([]byte(text), &settings, jsontext.AllowDuplicateNames(true)) != nil
		config.disallowedAnnotations = settings.Disallowed
	}
	return config
}).If(named(kserveConfigName))

var inferenceServiceConfig = when(from2To3, isManaged("kserve"))(audit.Rule{
	ID:      "odh.workloads.kserve.inferenceservice-config",
	Impact:  audit.Advisory,
	Summary: "KServe's settings would let the upgrade restart every model.",
	Why: "The upgrade adds hardware profile annotations to InferenceServices, which restarts them unless KServe keeps those from the Pods. " +
		"So the ConfigMap inferenceservice-config in the applications namespace, if it exists, needs the annotation " + managedAnnotation +
		"=false, and both " + hardwareProfileName + " and " + hardwareProfileNamespace + " in the serviceAnnotationDisallowedList of its inferenceService key.",
	Fix:    "Annotate the ConfigMap with " + managedAnnotation + "=false, and add both hardware profile annotations to serviceAnnotationDisallowedList.",
	Source: workloadsSource,
	Inputs: audit.Inputs{kserveConfigs},
	Check:  inApplications(checkKServeConfig),
})

func checkKServeConfig(c *audit.Context, app string) {
	switch config, _ := k8s.LookUp(c, kserveConfigs, app, kserveConfigName); {
	case config == nil:
	case config.operatorManaged:
		reportPlatform(c, "", "%s lacks the annotation %s=false", config.Object, managedAnnotation)
	case config.malformed:
		c.Unknown("data.inferenceService of %s is not the JSON that KServe expects; correct it", config.Object)
	default:
		for _, annotation := range []string{hardwareProfileName, hardwareProfileNamespace} {
			if !slices.Contains(config.disallowedAnnotations, annotation) {
				reportPlatform(c, "", "%s lacks %q in serviceAnnotationDisallowedList", config.Object, annotation)
			}
		}
	}
}

var (
	variantAutoscalings   = audit.Names(audit.API("llmd.ai", "VariantAutoscaling", "variantautoscalings", "v1alpha1"))
	autoscalerControllers = namesIf(audit.Deployments, named(autoscalerController))
	autoscalerCRDs        = namesIf(audit.CRDs, named(autoscalerCRD))
)

var autoscalerRemoval = when(reaching(audit.V(3, 6)))(audit.Rule{
	ID:      "odh.components.kserve.wva-removal",
	Impact:  audit.Blocking,
	Summary: "The workload variant autoscaler is in use, but 3.6 removes it.",
	Why: "Each VariantAutoscaling is blocking, and so are kserve.wva in state Managed and the autoscaler's Deployment in the applications " +
		"namespace. Leftovers are advisory: its CRD without any objects, or the key " + autoscalerConfigKey + " in the ConfigMap inferenceservice-config.",
	Fix:    "Set kserve.wva to Removed, and delete the autoscaler's objects and its controller.",
	Source: componentsSource,
	Inputs: audit.Inputs{variantAutoscalings, autoscalerControllers, autoscalerCRDs, kserveConfigs},
	Check:  checkAutoscalerRemoval,
})

func checkAutoscalerRemoval(c *audit.Context) {
	reportEach(variantAutoscalings, "", "3.6 removes the workload variant autoscaler")(c)
	enabled := componentOf(c, "kserve").WVA.State == stateManaged
	if enabled {
		reportPlatform(c, stateField("kserve.wva"), `kserve.wva is "Managed", but 3.6 removes it`)
	}
	app, known := applicationsNamespace(c)
	if !known {
		return
	}
	if controller, _ := k8s.LookUp(c, autoscalerControllers, app, autoscalerController); controller != nil {
		reportPlatform(c, "", "%s runs the workload variant autoscaler, which 3.6 removes", controller)
	} else if !enabled {
		checkAutoscalerLeftovers(c, app)
	}
}

func checkAutoscalerLeftovers(c *audit.Context, app string) {
	if crd, _ := k8s.LookUp(c, autoscalerCRDs, "", autoscalerCRD); crd != nil && !variantAutoscalings.Any(c) && variantAutoscalings.Whole(c) {
		reportPlatformAs(c, audit.Advisory, "", "%s is left over", crd)
	}
	if config, _ := k8s.LookUp(c, kserveConfigs, app, kserveConfigName); config != nil && config.configuresAutoscaler {
		reportPlatformAs(c, audit.Advisory, "", "%s still has the key %q", config.Object, autoscalerConfigKey)
	}
}
