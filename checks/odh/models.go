package odh

import "upgrade-auditor/audit"

const (
	deploymentMode = "serving.kserve.io/deploymentMode"
	runtimeField   = "spec.predictor.model.runtime"
)

var servesModels = either(isManaged("kserve"), isManaged("modelmeshserving"))

type inferenceService struct {
	*audit.Object
	mode, runtime string
}

type inferenceServiceBody struct {
	Spec struct {
		Predictor struct {
			Model struct {
				Runtime string `json:"runtime"`
			} `json:"model"`
		} `json:"predictor"`
	} `json:"spec"`
}

var inferenceServices = audit.Body(inferenceServiceResource, func(m *audit.Meta, body *inferenceServiceBody) *inferenceService {
	return &inferenceService{m.Object, m.Annotations.Get(deploymentMode), body.Spec.Predictor.Model.Runtime}
})

type servingRuntime struct {
	*audit.Object
	multiModel  bool
	accelerator string
}

type servingRuntimeBody struct {
	Spec struct {
		MultiModel bool `json:"multiModel"`
	} `json:"spec"`
}

var servingRuntimes = audit.Body(audit.API("serving.kserve.io", "ServingRuntime", "servingruntimes", "v1alpha1"),
	func(m *audit.Meta, body *servingRuntimeBody) *servingRuntime {
		return &servingRuntime{m.Object, body.Spec.MultiModel, m.Annotations.Get(acceleratorName)}
	})

var impactedModels = when(from2To3, servesModels)(audit.Rule{
	ID:      "odh.workloads.kserve.impacted-workloads",
	Impact:  audit.Blocking,
	Summary: "A model is served in a mode or by a runtime that 3.x removes.",
	Why: "Blocking: an InferenceService annotated with the deployment mode Serverless or ModelMesh, or whose runtime is ovms, " +
		"caikit-standalone-serving-template or caikit-tgis-serving-template, and a multi-model ServingRuntime. " +
		"Advisory: a ServingRuntime that uses an AcceleratorProfile, and the InferenceServices that it serves.",
	Fix:    "Move the model to RawDeployment and a runtime that 3.x supports.",
	Source: workloadsSource,
	Inputs: audit.Inputs{inferenceServices, servingRuntimes},
	Check: func(c *audit.Context) {
		inferenceServices.Each(c, func(service *inferenceService) { checkInferenceService(c, service) })
		servingRuntimes.Each(c, func(runtime *servingRuntime) { checkServingRuntime(c, runtime) })
	},
})

func checkInferenceService(c *audit.Context, service *inferenceService) {
	if service.mode == "Serverless" || service.mode == "ModelMesh" {
		c.Report(service.Object, annotationField(deploymentMode), "3.x removes the deployment mode %q", service.mode)
	}
	switch service.runtime {
	case "ovms", "caikit-standalone-serving-template", "caikit-tgis-serving-template":
		c.Report(service.Object, runtimeField, "3.x removes the runtime %q", service.runtime)
	}
	if runtime := servingRuntimes.Get(c, service.Namespace, service.runtime); runtime != nil && runtime.accelerator != "" {
		c.ReportAs(audit.Advisory, service.Object, runtimeField, "its runtime %q uses the AcceleratorProfile %q", runtime.Name, runtime.accelerator)
	}
}

func checkServingRuntime(c *audit.Context, runtime *servingRuntime) {
	if runtime.multiModel {
		c.Report(runtime.Object, "spec.multiModel", "multiModel is true, but 3.x removes ModelMesh")
	}
	if runtime.accelerator != "" {
		c.ReportAs(audit.Advisory, runtime.Object, annotationField(acceleratorName), "it uses the AcceleratorProfile %q, which 3.x replaces", runtime.accelerator)
	}
}
