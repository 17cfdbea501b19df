// Package odh holds the rules for upgrades of Open Data Hub and Red Hat OpenShift AI.
// A rule's id is "odh." and the id of the odh-cli lint check that it stands in for.
package odh

import (
	"slices"

	"upgrade-auditor/audit"
)

var Pack = &audit.Pack{
	Name:        "odh",
	Title:       "OpenShift AI",
	Known:       slices.Concat(audit.Minors(2, 0, 25), audit.Minors(3, 0, 6)),
	ExactTarget: true,
	Inputs:      audit.Inputs{dscs, dscis, rhoaiVersions, odhVersions},
	Detect:      detect,
	Rules: []audit.Rule{
		kueueOperatorInstalled, kueueManagementState, kueueDataIntegrity,

		dscReadiness, dsciReadiness, certManagerInstalled, openShiftVersionRequirement,
		meshCompatibility, meshInstalled, orphanedMeshCRDs, sharedMesh, sharedServerless,

		codeFlareRemoval, modelMeshRemoval, pipelinesRenaming, trainingOperatorDeprecation, trainingOperatorRemoval,
		llamaStackOperatorRemoval, modelsAsServiceMigration, modelRegistryRenaming, feastRenaming,
		serverlessRemoval, meshRemoval, meshOperatorUpgrade, kuadrantReadiness, authorinoReadiness, autoscalerRemoval,
		acceleratorProfileMigration, hardwareProfileMigration, dashboardAuthMigration, dashboardRouteMigration,
		dashboardConfigCompatibility, dashboardCapacity, dashboardRollout,

		appWrapperCleanup, impactedRayClusters, impactedPyTorchJobs, trainJobProcesses, trainJobOverrides,
		llamaStackConfig, llamaStackMigration, ogxExternalAccess,
		instructLabRemoval, pipelinesStoredVersion, pipelinesRoles, impactedGuardrails, guardrailsTelemetry,
		impactedModels, modelAcceleratorMigration, modelHardwareProfileMigration, inferenceServiceConfig,
		notebookAcceleratorMigration, notebookHardwareProfileMigration, notebookHardwareProfileIntegrity,
		notebookConnections, notebookContainerName, runningNotebooks, impactedNotebooks,
	},
}

// Where odh-cli keeps the checks that the rules follow.
const (
	upstreamChecks     = "https://github.com/opendatahub-io/odh-cli/tree/main/pkg/lint/checks/"
	platformSource     = upstreamChecks
	dependenciesSource = upstreamChecks + "dependencies"
	componentsSource   = upstreamChecks + "components"
	workloadsSource    = upstreamChecks + "workloads"
)
