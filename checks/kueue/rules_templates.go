package kueue

import (
	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const guardedMeaning = " Guarded are the templates of a StatefulSet or LeaderWorkerSet that is not accounted for through an owner and names a queue " +
	"(from 0.11: or is taken by manageJobsWithoutQueueName), and from 0.18 is not being deleted. Quantities are compared by value."

var templateInputs = audit.Inputs{inputsOf(allKinds...), linkInputs, k8s.Namespaces}

var updateServingPodShape = audit.Rule{
	ID:        "kueue.update.serving-pod-shape",
	Impact:    audit.Blocking,
	Targets:   since(9),
	OnChanges: true,
	Summary:   "A write changes what the Pods of a queued StatefulSet or LeaderWorkerSet need from a node.",
	Why: "Kueue refuses a write that changes the shape of a guarded pod template: nodeSelector, affinity, tolerations, runtimeClassName, priority, " +
		"topologySpreadConstraints, overhead, resourceClaims, the number of containers or init containers, their requests or ports, " +
		"whether there is a leaderTemplate and, from 0.17, pod-level requests." + guardedMeaning,
	Fix:    undoOrRecreate,
	Source: docs + "tasks/run/statefulset/",
	Inputs: templateInputs,
	Check: viewing(func(v *view) {
		v.reportTemplates("changes its containers' number, requests or ports, or its scheduling constraints, which Kueue refuses",
			func(before, after *job) bool { return !before.template.sameShape(after.template, v.Target) })
	}),
}

var updateServingPodSpec = audit.Rule{
	ID:        "kueue.update.serving-pod-spec",
	Impact:    audit.Advisory,
	Targets:   since(9),
	OnChanges: true,
	Summary:   "A write changes more than the images of a queued StatefulSet or LeaderWorkerSet.",
	Why: "A guarded pod template keeps its shape, but its spec differs in something other than container images. " +
		"Kueue's releases accept the write, and the admitted Workload then no longer describes the Pods." + guardedMeaning,
	Fix:    undoOrRecreate,
	Source: docs + "tasks/run/statefulset/",
	Inputs: templateInputs,
	Check: viewing(func(v *view) {
		v.reportTemplates("changes in more than its images, so the admitted Workload no longer describes the Pods", func(before, after *job) bool {
			return before.template.sameShape(after.template, v.Target) && before.template.spec != after.template.spec
		})
	}),
}

func (v *view) reportTemplates(what string, differs func(before, after *job) bool) {
	v.eachWrite([]*kind{statefulSet, leaderWorkerSet}, differs, func(w write) {
		field := "spec.template.spec"
		if w.kind == leaderWorkerSet {
			field = "spec.leaderWorkerTemplate"
		}
		if v.guarded(w.kind, w.After) {
			v.Report(w.After.Object, field, "%s %s", field, what)
		}
	})
}

func (v *view) guarded(k *kind, j *job) bool {
	if j.deleting && v.Target.AtLeast(0, 18) {
		return false
	}
	claimed := v.queued(j) || v.Target.AtLeast(0, 11) && v.config.ManageAll && v.selection(j.Namespace) == selected
	return claimed && !v.child(k, j)
}
