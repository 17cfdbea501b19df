package odh

import "upgrade-auditor/audit"

// whileManaged completes a rule whose only condition is that a component is Managed.
func whileManaged(key, consequence string, rule audit.Rule, gates ...gate) audit.Rule {
	rule.Source = componentsSource
	rule.Check = func(c *audit.Context) {
		reportPlatform(c, stateField(key), "%s is %q, but %s", key, stateManaged, consequence)
	}
	return when(append(gates, isManaged(key))...)(rule)
}

var codeFlareRemoval = whileManaged("codeflare", "3.x removes it", audit.Rule{
	ID:      "odh.components.ray.codeflare-removal",
	Impact:  audit.Blocking,
	Summary: "CodeFlare is enabled, but 3.x removes it.",
	Why:     "3.x has no codeflare component, so it must not be Managed when the upgrade starts.",
	Fix:     "Set codeflare to Removed.",
}, from2To3)

var modelMeshRemoval = whileManaged("modelmeshserving", "3.x removes it", audit.Rule{
	ID:      "odh.components.modelmesh.removal",
	Impact:  audit.Blocking,
	Summary: "ModelMesh is enabled, but 3.x removes it.",
	Why:     "3.x has no modelmeshserving component, so it must not be Managed when the upgrade starts. Its models stop being served.",
	Fix:     "Move the models to KServe, then set modelmeshserving to Removed.",
}, from2To3)

var pipelinesRenaming = whileManaged("datasciencepipelines", "3.x calls it aipipelines", audit.Rule{
	ID:      "odh.components.datasciencepipelines.renaming",
	Impact:  audit.Advisory,
	Summary: "The datasciencepipelines component gets a new name in 3.x.",
	Why:     "Version v2 of the DataScienceCluster calls the component aipipelines. Automation that uses the old key no longer finds it there.",
	Fix:     "After the upgrade, point automation at spec.components.aipipelines.",
}, from2To3)

var trainingOperatorDeprecation = whileManaged("trainingoperator", "it is deprecated from 3.3", audit.Rule{
	ID:      "odh.components.trainingoperator.deprecation",
	Impact:  audit.Advisory,
	Targets: audit.From(3, 3).Through(3, 5),
	Summary: "The Training Operator is enabled, but deprecated.",
	Why:     "Kubeflow Training Operator v1 is deprecated from 3.3 in favour of Trainer v2, and 3.6 removes it.",
	Fix:     "Plan the move to Trainer v2.",
})

var trainingOperatorRemoval = whileManaged("trainingoperator", "3.6 removes it", audit.Rule{
	ID:      "odh.components.trainingoperator.removal",
	Impact:  audit.Advisory,
	Targets: audit.From(3, 6),
	Summary: "The Training Operator is enabled, but 3.6 removes it.",
	Why:     "From 3.6 nothing manages Kubeflow Training Operator v1. If it is Managed during the upgrade, it stays behind on its own.",
	Fix:     "Set trainingoperator to Removed before the upgrade.",
})

var llamaStackOperatorRemoval = whileManaged("llamastackoperator", "3.5 replaces it with OGX", audit.Rule{
	ID:      "odh.components.llamastackoperator.removal",
	Impact:  audit.Blocking,
	Summary: "The Llama Stack operator is enabled, but 3.5 removes it.",
	Why:     "OGX replaces the llamastackoperator component in 3.5, so it must not be Managed when the upgrade starts.",
	Fix:     "Set llamastackoperator to Removed, and enable ogx after the upgrade.",
}, reaching(audit.V(3, 5)))

var modelRegistryRenaming = whileManaged("modelregistry", "version v3 of the DataScienceCluster calls it aiHub", audit.Rule{
	ID:      "odh.components.modelregistry.renaming",
	Impact:  audit.Advisory,
	Summary: "The modelregistry component gets a new name in 3.6.",
	Why:     "3.6 adds version v3 of the DataScienceCluster, which calls the component aiHub. Version v2 keeps working.",
	Fix:     "Nothing for now. Write aiHub when you move to v3.",
}, reaching(audit.V(3, 6)))

var feastRenaming = whileManaged("feastoperator", "version v3 of the DataScienceCluster calls it data.featureStore", audit.Rule{
	ID:      "odh.components.feastoperator.renaming",
	Impact:  audit.Advisory,
	Summary: "The feastoperator component gets a new name in 3.6.",
	Why:     "3.6 adds version v3 of the DataScienceCluster, which calls the component data.featureStore. Version v2 keeps working.",
	Fix:     "Nothing for now. Write data.featureStore when you move to v3.",
}, reaching(audit.V(3, 6)))

var modelsAsServiceMigration = when(reaching(audit.V(3, 5)))(audit.Rule{
	ID:      "odh.components.aigateway.maas-field-migration",
	Impact:  audit.Advisory,
	Summary: "Models as a service is enabled through a field that 3.5 moves.",
	Why:     "kserve.modelsAsService is Managed or Unmanaged, whatever the state of KServe itself. From 3.5 the aigateway component holds this setting.",
	Fix:     "Set aigateway and aigateway.modelsAsAService to Managed, and kserve.modelsAsService to Removed.",
	Source:  componentsSource,
	Check: func(c *audit.Context) {
		if state := componentOf(c, "kserve").ModelsAsService.State; state.on() {
			reportPlatform(c, stateField("kserve.modelsAsService"), "kserve.modelsAsService is %q, but 3.5 moves it to aigateway.modelsAsAService", state)
		}
	},
})

var serverlessRemoval = when(from2To3, isManaged("kserve"))(audit.Rule{
	ID:      "odh.components.kserve.serverless-removal",
	Impact:  audit.Blocking,
	Summary: "KServe's serverless mode is enabled, but 3.x removes it.",
	Why:     "3.x serves models without Knative, so kserve.serving must not be Managed or Unmanaged when the upgrade starts.",
	Fix:     "Set kserve.serving to Removed.",
	Source:  componentsSource,
	Check: func(c *audit.Context) {
		if state := componentOf(c, "kserve").Serving.State; state.on() {
			reportPlatform(c, stateField("kserve.serving"), "kserve.serving is %q, but 3.x removes the serverless mode", state)
		}
	},
})
