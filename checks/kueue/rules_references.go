package kueue

import (
	"fmt"

	"upgrade-auditor/audit"
)

var localQueueMissing = audit.Rule{
	ID:      "kueue.ref.local-queue-missing",
	Impact:  audit.Advisory,
	Summary: "A job or Workload names a LocalQueue that does not exist.",
	Why: "A managed object has a valid queue name, or an unfinished Workload without owners has a spec.queueName, " +
		"and its namespace has no such LocalQueue. It waits for ever, upgrade or not." + managedMeaning,
	Fix:    "Create the LocalQueue, or correct the name.",
	Source: docs + "concepts/local_queue/",
	Inputs: audit.Inputs{managedInputs, localQueues, workloads},
	Check: viewing(func(v *view) {
		reportDangling(v, allKinds, localQueues, jobReference{kind: "LocalQueue", namespaced: true, name: (*job).queueName, field: (*job).queueField})
		workloads.Each(v.Context, func(w *workload) {
			if w.ownQueue != "" && localQueues.Missing(v.Context, w.Namespace, w.ownQueue) {
				reportMissing(v.Context, w.Object, "spec.queueName", "LocalQueue", w.ownQueue)
			}
		})
	}),
}

var priorityClassMissing = audit.Rule{
	ID:      "kueue.ref.priority-class-missing",
	Impact:  audit.Advisory,
	Targets: since(5),
	Summary: "A job names a WorkloadPriorityClass that does not exist.",
	Why: "The label " + priorityClassKey + " of a managed object names no WorkloadPriorityClass, so Kueue cannot create its Workload. " +
		"A PriorityClass of that name does not help." + managedMeaning,
	Fix:    "Create the WorkloadPriorityClass, or correct the name.",
	Source: docs + "concepts/workload_priority_class/",
	Inputs: audit.Inputs{managedInputs, priorityClasses},
	Check: viewing(func(v *view) {
		reportDangling(v, allKinds, priorityClasses, jobReference{
			kind:  "WorkloadPriorityClass",
			name:  func(j *job, _ audit.Version) string { return j.labels.Get(priorityClassKey) },
			field: func(*job, audit.Version) string { return labelField(priorityClassKey) },
		})
	}),
}

var prebuiltWorkloadMissing = audit.Rule{
	ID:      "kueue.ref.prebuilt-workload-missing",
	Impact:  audit.Advisory,
	Targets: since(6),
	Summary: "A job names a prebuilt Workload that does not exist.",
	Why: "A managed job of a kind that takes a prebuilt Workload has a valid name in " + prebuiltKey +
		", and its namespace has no such Workload. It waits for ever, upgrade or not." + managedMeaning,
	Fix:    "Create the Workload, or correct the name.",
	Source: labelDocs,
	Inputs: audit.Inputs{managedInputs, workloads},
	Check: viewing(func(v *view) {
		kinds := kindsWhere(jobKinds, func(k *kind) bool { return k.takesPrebuilt(v.Target) })
		reportDangling(v, kinds, workloads, jobReference{kind: "Workload", namespaced: true, name: (*job).prebuiltName, field: (*job).prebuiltField})
	}),
}

// jobReference is a way for a job to name another object.
type jobReference struct {
	kind string
	// namespaced references are those that the validation rules judge, so an invalid name is left to these.
	namespaced  bool
	name, field func(*job, audit.Version) string
}

func reportDangling[T any](v *view, kinds []*kind, named audit.Input[T], ref jobReference) {
	type key struct{ namespace, name string }
	var exists memo[key, bool]
	v.each(kinds, func(k *kind, j *job) {
		wanted := key{name: ref.name(j, v.Target)}
		if wanted.name == "" || j.finished {
			return
		}
		if ref.namespaced {
			wanted.namespace = j.Namespace
		}
		// The lookup is cheaper than the walk over owners, but counts against the rule only once the job proves to be managed.
		if exists.get(wanted, func() (found bool) {
			return v.Try(func() { found = named.Get(v.Context, wanted.namespace, wanted.name) != nil }) && found
		}) {
			return
		}
		if (!ref.namespaced || validName(wanted.name)) && v.managed(k, j) && v.active(k, j) && named.Missing(v.Context, wanted.namespace, wanted.name) {
			reportMissing(v.Context, j.Object, ref.field(j, v.Target), ref.kind, wanted.name)
		}
	})
}

func reportMissing(c *audit.Context, object *audit.Object, field, kind, name string) {
	c.Report(object, field, "%s names the %s %q, which does not exist", field, kind, name)
}

var clusterQueueMissing = audit.Rule{
	ID:      "kueue.ref.cluster-queue-missing",
	Impact:  audit.Advisory,
	Summary: "A LocalQueue names a ClusterQueue that does not exist.",
	Why:     "No ClusterQueue has the name in the LocalQueue's spec.clusterQueue, so nothing in that queue is admitted, upgrade or not.",
	Fix:     "Create the ClusterQueue, or recreate the LocalQueue with the right name.",
	Source:  docs + "concepts/local_queue/",
	Inputs:  audit.Inputs{localQueues, clusterQueues},
	Check: func(c *audit.Context) {
		localQueues.Each(c, func(q *localQueue) {
			if clusterQueues.Missing(c, "", q.clusterQueue) {
				reportMissing(c, q.Object, "spec.clusterQueue", "ClusterQueue", q.clusterQueue)
			}
		})
	},
}

var resourceFlavorMissing = audit.Rule{
	ID:      "kueue.ref.resource-flavor-missing",
	Impact:  audit.Advisory,
	Summary: "A ClusterQueue names a ResourceFlavor that does not exist.",
	Why:     "A name in spec.resourceGroups[].flavors is no ResourceFlavor. A single one makes the whole queue inactive, upgrade or not.",
	Fix:     "Create the ResourceFlavor, or correct the name.",
	Source:  docs + "concepts/resource_flavor/",
	Inputs:  audit.Inputs{clusterQueues, resourceFlavors},
	Check: func(c *audit.Context) {
		clusterQueues.Each(c, func(q *clusterQueue) {
			for g, resources := range q.Spec.ResourceGroups {
				for f, flavor := range resources.Flavors {
					if resourceFlavors.Missing(c, "", flavor.Name) {
						reportMissing(c, q.Object, fmt.Sprintf("spec.resourceGroups[%d].flavors[%d].name", g, f), "ResourceFlavor", flavor.Name)
					}
				}
			}
		})
	},
}

var admissionCheckMissing = audit.Rule{
	ID:      "kueue.ref.admission-check-missing",
	Impact:  audit.Advisory,
	Targets: since(5),
	Summary: "A ClusterQueue names an AdmissionCheck that does not exist.",
	Why:     "A name in spec.admissionChecks (v1beta1) or, from 0.7, in spec.admissionChecksStrategy is no AdmissionCheck. The queue is inactive, upgrade or not.",
	Fix:     "Create the AdmissionCheck, or correct the name.",
	Source:  docs + "concepts/admission_check/",
	Inputs:  audit.Inputs{clusterQueues, admissionChecks},
	Check: func(c *audit.Context) {
		clusterQueues.Each(c, func(q *clusterQueue) {
			for i, name := range q.Spec.AdmissionChecks {
				if admissionChecks.Missing(c, "", name) {
					reportMissing(c, q.Object, fmt.Sprintf("spec.admissionChecks[%d]", i), "AdmissionCheck", name)
				}
			}
			for i, check := range q.Spec.Strategy.AdmissionChecks {
				if c.Target.AtLeast(0, 7) && admissionChecks.Missing(c, "", check.Name) {
					reportMissing(c, q.Object, fmt.Sprintf("spec.admissionChecksStrategy.admissionChecks[%d].name", i), "AdmissionCheck", check.Name)
				}
			}
		})
	},
}
