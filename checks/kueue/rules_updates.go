package kueue

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	validationSource = repo + "blob/main/pkg/controller/jobframework/validation.go"

	undoOrSuspend  = "Undo the change in the source manifest. Make it while the object is suspended, where Kueue allows that, or recreate the object."
	undoOrRecreate = "Undo the change in the source manifest, and recreate the object to make it."
	writeRefusal   = " Kueue refuses the write, so whatever makes it will fail. Ray kinds and SparkApplication count only if they name a queue " +
		"(from 0.18: or did before the write), or manageJobsWithoutQueueName is on."
)

var updateQueueName = audit.Rule{
	ID:        "kueue.update.queue-name",
	Impact:    audit.Blocking,
	OnChanges: true,
	Summary:   "A write changes a queue name when Kueue does not allow it.",
	Why: "The queue name is set, changed or removed on a job that is not suspended or, from 0.12, is removed in a namespace with a LocalQueue named default. " +
		"That of a Deployment (through 0.9), StatefulSet (through 0.10) or LeaderWorkerSet (through 0.17) can never change, nor can the label in the pod template " +
		"of the first two; later it can be set or replaced while no replica is ready, but not removed." + writeRefusal,
	Fix:    undoOrSuspend,
	Source: validationSource,
	Inputs: audit.Inputs{inputsOf(allKinds...), podStateInputs, localQueues},
	Check: viewing(func(v *view) {
		v.eachEdit(allKinds, func(j *job) string { return j.queueName(v.Target) }, func(w write, e edit) {
			holder := w.After
			if e.removed() {
				holder = w.Before
			}
			v.refuse(w, holder.queueField(v.Target), e, v.queueEditRefused(w, e))
		})
		pinned := kindsWhere([]*kind{deployment, statefulSet}, v.pinsQueue)
		v.eachEdit(pinned, func(j *job) string { return j.template.queueLabel }, func(w write, e edit) {
			v.refuse(w, "spec.template."+labelField(queueKey), e, always)
		})
	}),
}

func (v *view) pinsQueue(k *kind) bool {
	return k == deployment && v.Target.Below(0, 10) || k == statefulSet && v.Target.Below(0, 11) || k == leaderWorkerSet && v.Target.Below(0, 18)
}

func (v *view) queueEditRefused(w write, e edit) string {
	if v.pinsQueue(w.kind) || w.kind.serving && e.removed() {
		return always
	}
	circumstance := v.unlessSuspended(w)
	if circumstance == allowed && e.removed() && v.Target.AtLeast(0, 12) {
		if queue, _ := k8s.Find(v.Context, localQueues, w.After.Namespace, "default"); queue != nil {
			return "in a namespace with a LocalQueue named default"
		}
	}
	return circumstance
}

var updatePrebuiltWorkload = audit.Rule{
	ID:        "kueue.update.prebuilt-workload",
	Impact:    audit.Blocking,
	Targets:   since(6),
	OnChanges: true,
	Summary:   "A write changes a job's prebuilt Workload when Kueue does not allow it.",
	Why: "The name in " + prebuiltKey + " differs. From 0.11 that is allowed on a suspended job, and from 0.18 also on one that already had the annotation " +
		elasticKey + "=true." + writeRefusal,
	Fix:    undoOrSuspend,
	Source: validationSource,
	Inputs: audit.Inputs{inputsOf(jobKinds...), podStateInputs},
	Check: viewing(func(v *view) {
		v.eachEdit(jobKinds, func(j *job) string { return j.prebuiltName(v.Target) }, func(w write, e edit) {
			switch field := w.After.prebuiltField(v.Target); {
			case v.Target.Below(0, 11):
				v.refuse(w, field, e, always)
			case v.Target.Below(0, 18) || w.Before.annotations.Get(elasticKey) != "true":
				v.refuse(w, field, e, v.unlessSuspended(w))
			}
		})
	}),
}

var updatePriorityClass = audit.Rule{
	ID:        "kueue.update.priority-class",
	Impact:    audit.Blocking,
	Targets:   since(5),
	OnChanges: true,
	Summary:   "A write changes a workload priority class when Kueue does not allow it.",
	Why: "The label " + priorityClassKey + " differs (on a Pod: from 0.7). Through 0.11 it can never change. From 0.12 it can be set or replaced " +
		"on a suspended object, and from 0.15 replaced on any. It can never be removed." + writeRefusal,
	Fix:    undoOrSuspend,
	Source: docs + "concepts/workload_priority_class/",
	Inputs: audit.Inputs{inputsOf(allKinds...), podStateInputs},
	Check: viewing(func(v *view) {
		kinds := kindsWhere(allKinds, func(k *kind) bool { return k != pod || v.Target.AtLeast(0, 7) })
		v.eachEdit(kinds, func(j *job) string { return j.labels.Get(priorityClassKey) }, func(w write, e edit) {
			switch field := labelField(priorityClassKey); {
			case v.Target.Below(0, 12) || e.removed():
				v.refuse(w, field, e, always)
			case v.Target.Below(0, 15) || e.added():
				v.refuse(w, field, e, v.unlessSuspended(w))
			}
		})
	}),
}

var updateMaxExecTime = audit.Rule{
	ID:        "kueue.update.max-exec-time",
	Impact:    audit.Blocking,
	Targets:   since(9),
	OnChanges: true,
	Summary:   "A write changes the maximum execution time of a job that is not suspended.",
	Why:       "The text of the label " + maxExecTimeKey + " differs, and the job is not suspended both before and after the write." + writeRefusal,
	Fix:       undoOrSuspend,
	Source:    validationSource,
	Inputs:    audit.Inputs{inputsOf(jobKinds...), podStateInputs},
	Check: viewing(func(v *view) {
		v.eachEdit(jobKinds, func(j *job) string { return j.labels.Get(maxExecTimeKey) }, func(w write, e edit) {
			if before, after := v.suspension(w); !before || !after {
				v.refuse(w, labelField(maxExecTimeKey), e, "unless the job is suspended before and after the write")
			}
		})
	}),
}

var updateParentWorkload = audit.Rule{
	ID:        "kueue.update.parent-workload",
	Impact:    audit.Blocking,
	Targets:   audit.Through(0, 6),
	OnChanges: true,
	Summary:   "A write changes a Job's parent Workload.",
	Why:       "The annotation " + parentWorkloadKey + " of a Job differs. Kueue refuses the write whether or not the Job is suspended.",
	Fix:       undoOrRecreate,
	Source:    parentWorkloadSource,
	Inputs:    inputsOf(batchJob),
	Check: viewing(func(v *view) {
		v.eachEdit([]*kind{batchJob}, func(j *job) string { return j.annotations.Get(parentWorkloadKey) }, func(w write, e edit) {
			v.refuse(w, annotationField(parentWorkloadKey), e, always)
		})
	}),
}

var updateOriginalNodeSelectors = audit.Rule{
	ID:        "kueue.update.original-node-selectors",
	Impact:    audit.Blocking,
	Targets:   audit.Through(0, 3),
	OnChanges: true,
	Summary:   "A write tampers with the node selectors that Kueue saved on a job.",
	Why: "The annotation " + nodeSelectorsKey + " of a Job or MPIJob differs in a write that neither suspends nor resumes it; or a write that does " +
		"leaves the annotation as something other than a JSON list of objects with a name and a nodeSelector. Kueue refuses the write.",
	Fix:    "Leave the annotation to Kueue: take it out of the source manifest.",
	Source: repo + "tree/release-0.3/pkg/controller/jobframework",
	Inputs: inputsOf(batchJob, mpiJob),
	Check: viewing(func(v *view) {
		field := annotationField(nodeSelectorsKey)
		v.eachWrite([]*kind{batchJob, mpiJob}, nodeSelectorsTouched, func(w write) {
			saved, found := w.After.annotations.Lookup(nodeSelectorsKey)
			if w.Before.suspended == w.After.suspended {
				v.refuse(w, field, edit{w.Before.annotations.Get(nodeSelectorsKey), saved}, "unless the write suspends or resumes the job")
			} else if found && !validNodeSelectors(saved) {
				v.Report(w.After.Object, field, "%s is %q, which is not a JSON list of names and node selectors", field, saved)
			}
		})
	}),
}

func nodeSelectorsTouched(before, after *job) bool {
	saved, found := after.annotations.Lookup(nodeSelectorsKey)
	return saved != before.annotations.Get(nodeSelectorsKey) || found && before.suspended != after.suspended
}

// validNodeSelectors is as lenient as the encoding/json that Kueue uses.
func validNodeSelectors(text string) bool {
	var podSets []struct {
		Name         string            `json:"name"`
		NodeSelector map[string]string `json:"nodeSelector"`
	}
	return json.Unmarshal([]byte(text), &podSets, json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true)) == nil
}
