package odh

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"upgrade-auditor/audit"
)

var appWrappers = audit.Names(audit.API("workload.codeflare.dev", "AppWrapper", "appwrappers", "v1beta2"))

var appWrapperCleanup = when(from2To3, isManaged("codeflare"))(audit.Rule{
	ID:      "odh.workloads.ray.appwrapper-cleanup",
	Impact:  audit.Advisory,
	Summary: "An AppWrapper loses its controller in 3.x.",
	Why:     "The AppWrapper controller is a part of CodeFlare, which 3.x removes.",
	Fix:     "Delete the AppWrapper, or run the AppWrapper controller yourself.",
	Source:  workloadsSource,
	Inputs:  audit.Inputs{appWrappers},
	Check:   reportEach(appWrappers, "", "3.x removes its controller along with CodeFlare"),
})

const (
	codeFlareFinalizer = "ray.openshift.ai/oauth-finalizer"
	rayBackupTaken     = "odh.ray.io/pre-upgrade-backup-taken"
)

var unsavedRayClusters = namesIf(rayClusterResource, func(m *audit.Meta) bool {
	return slices.Contains(m.Finalizers, codeFlareFinalizer) && m.Annotations.Get(rayBackupTaken) == ""
})

var impactedRayClusters = when(from2To3, isManaged("ray"))(audit.Rule{
	ID:      "odh.workloads.ray.impacted-workloads",
	Impact:  audit.Advisory,
	Summary: "A RayCluster that CodeFlare manages has not been backed up.",
	Why: "A RayCluster with the finalizer " + codeFlareFinalizer + " depends on CodeFlare, which 3.x removes. " +
		"The pre-upgrade backup marks those that it has saved with the annotation " + rayBackupTaken + ".",
	Fix:    "Run the pre-upgrade backup, or delete the RayCluster.",
	Source: workloadsSource,
	Inputs: audit.Inputs{unsavedRayClusters},
	Check:  reportEach(unsavedRayClusters, annotationField(rayBackupTaken), "CodeFlare manages it, and no pre-upgrade backup was taken"),
})

var activePyTorchJobs = audit.Body(pyTorchJobResource, func(m *audit.Meta, body *conditionsBody) *audit.Object {
	return keepIf(!body.Status.Conditions.AnyTrue("Succeeded", "Failed"), m)
})

var impactedPyTorchJobs = when(isManaged("trainingoperator"))(audit.Rule{
	ID:      "odh.workloads.trainingoperator.impacted-workloads",
	Impact:  audit.Advisory,
	Targets: audit.From(3, 3),
	Summary: "An unfinished PyTorchJob depends on the deprecated Training Operator.",
	Why:     "The PyTorchJob has neither succeeded nor failed, and its controller is deprecated from 3.3 and removed in 3.6.",
	Fix:     "Let the job finish, or delete it.",
	Source:  workloadsSource,
	Inputs:  audit.Inputs{activePyTorchJobs},
	Check:   reportEach(activePyTorchJobs, "status.conditions", "it has not finished, and the Training Operator is deprecated from 3.3"),
})

type trainJobBody struct {
	Spec struct {
		Trainer struct {
			NumProcPerNode jsontext.Value `json:"numProcPerNode"`
		} `json:"trainer"`
		PodTemplateOverrides []jsontext.Value `json:"podTemplateOverrides"`
	} `json:"spec"`
}

var trainJobsWithTextCount = audit.Body(trainJobResource, func(m *audit.Meta, body *trainJobBody) *audit.Object {
	return keepIf(body.Spec.Trainer.NumProcPerNode.Kind() == '"', m)
})

var trainJobProcesses = when(reaching(audit.V(3, 6)), isManaged("trainer"))(audit.Rule{
	ID:      "odh.workloads.trainer.numprocpernode",
	Impact:  audit.Blocking,
	Summary: "A TrainJob gives numProcPerNode as a string, which stops the controller of 3.6.",
	Why: "In 3.6 spec.trainer.numProcPerNode is an integer. While any TrainJob, finished or not, holds a string there, " +
		`even "2", the new controller cannot start.`,
	Fix:    "Delete the TrainJob, as the field is immutable, and recreate it without the field.",
	Source: workloadsSource,
	Inputs: audit.Inputs{trainJobsWithTextCount},
	Check:  reportEach(trainJobsWithTextCount, "spec.trainer.numProcPerNode", "numProcPerNode is a string, but 3.6 reads only integers"),
})

var trainJobsWithOverrides = audit.Body(trainJobResource, func(m *audit.Meta, body *trainJobBody) *audit.Object {
	return keepIf(len(body.Spec.PodTemplateOverrides) > 0, m)
})

var trainJobOverrides = when(reaching(audit.V(3, 6)), isManaged("trainer"))(audit.Rule{
	ID:      "odh.workloads.trainer.podtemplateoverrides",
	Impact:  audit.Advisory,
	Summary: "A TrainJob uses podTemplateOverrides, which 3.6 replaces.",
	Why:     "The TrainJob has entries in spec.podTemplateOverrides. 3.6 has runtimePatches in its place.",
	Fix:     "Let the job finish before the upgrade, and use runtimePatches afterwards.",
	Source:  workloadsSource,
	Inputs:  audit.Inputs{trainJobsWithOverrides},
	Check:   reportEach(trainJobsWithOverrides, "spec.podTemplateOverrides", "it uses podTemplateOverrides, which 3.6 replaces with runtimePatches"),
})
