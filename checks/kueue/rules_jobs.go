package kueue

import (
	"slices"

	"upgrade-auditor/audit"
)

const (
	manageAllDocs = docs + "tasks/manage/enforce_job_management/manage_jobs_without_queue_name/"
	configDocs    = docs + "reference/kueue-config.v1beta1/"

	managedMeaning = " An object is managed if its kind is enabled, Kueue does not account for it through an owner, and it names a queue or " +
		"manageJobsWithoutQueueName takes it; for Pods, for that setting, and from 0.15 always, its namespace must be selected too. " +
		"Finished objects and those being deleted are left out. So, in a cluster, is what an external framework controls, as its objects are not read."
)

var parentWorkloadMissing = audit.Rule{
	ID:      "kueue.job.parent-workload-missing",
	Impact:  audit.Advisory,
	Targets: audit.Through(0, 6),
	Summary: "A child job is not tied to its parent's Workload.",
	Why: "An unfinished Job (at 0.6 also a RayCluster) is controlled by a kind that Kueue manages, and its annotation " + parentWorkloadKey +
		" is absent or empty. Kueue adds it only at creation, and without it the child does not follow its parent's admission.",
	Fix:    "Recreate the parent.",
	Source: parentWorkloadSource,
	Inputs: inputsOf(batchJob, rayCluster),
	Check: viewing(func(v *view) {
		field := annotationField(parentWorkloadKey)
		v.each([]*kind{batchJob, rayCluster}, func(k *kind, j *job) {
			if j.annotations.Get(parentWorkloadKey) == "" && v.child(k, j) && v.active(k, j) {
				owner := j.Controller()
				v.Report(j.Object, field, "it is controlled by %s %q, but %s is not set", owner.Kind, owner.Name, field)
			}
		})
	}),
}

var queueAnnotationOnly = audit.Rule{
	ID:      "kueue.job.queue-annotation-only",
	Impact:  audit.Blocking,
	Summary: "A job names its queue only in the deprecated annotation.",
	Why: "An unfinished object has a non-empty annotation " + queueKey + ", and the label of that key is absent or empty. " +
		"This is advisory through 0.14. From 0.15 Kueue reads only the label, so the object runs outside quota or stays suspended.",
	Fix:    "Set the label " + queueKey + " to the same value.",
	Source: labelDocs,
	Inputs: activeInputs,
	Check: viewing(func(v *view) {
		field := annotationField(queueKey)
		v.each(allKinds, func(k *kind, j *job) {
			if name := j.annotations.Get(queueKey); name != "" && j.queueLabel() == "" && v.covered(k, j) && v.active(k, j) {
				v.ReportAs(blockingIf(v.Target.AtLeast(0, 15)), j.Object, field, "the queue %q is named only in %s, which Kueue ignores from 0.15", name, field)
			}
		})
	}),
}

func blockingIf(blocks bool) audit.Impact {
	if blocks {
		return audit.Blocking
	}
	return audit.Advisory
}

var runningUnadmitted = audit.Rule{
	ID:      "kueue.job.running-unadmitted",
	Impact:  audit.Advisory,
	Summary: "A job runs although Kueue has not admitted it.",
	Why: "A managed job is not suspended (a Pod: has no admission gate), and no Workload that it owns, names as prebuilt or shares with its pod group " +
		"has the condition Admitted. It missed the webhook that suspends new jobs: Kueue will stop it or, if it is a Pod, never count it." + managedMeaning,
	Fix:    "Let it finish before the upgrade, or submit it again.",
	Source: docs + "concepts/workload/",
	Inputs: audit.Inputs{managedInputs, unscheduledPods, workloads},
	Check: viewing(func(v *view) {
		var admitted memo[string, admittedOwners]
		v.each(jobKinds, func(k *kind, j *job) {
			if j.finished || v.suspended(k, j) || !v.managed(k, j) {
				return
			}
			owners := admitted.get(j.Namespace, func() admittedOwners { return findAdmittedOwners(v.Context, j.Namespace) })
			if owners.has(k, j) || v.admittedByName(k, j) || !v.active(k, j) || k == pod && podMayBe(v.Context, unscheduledPods, j) {
				return
			}
			if workloads.Whole(v.Context) {
				v.Add(j.Object, audit.Problem{Message: "it is not suspended, and none of its Workloads is admitted"})
			}
		})
	}),
}

// admittedOwners holds the owners of one namespace's admitted Workloads.
type admittedOwners map[ownerName][]audit.UID

type ownerName struct {
	kind *kind
	name string
}

func findAdmittedOwners(c *audit.Context, namespace string) admittedOwners {
	owners := admittedOwners{}
	for w := range workloads.In(c, namespace) {
		if !w.admitted {
			continue
		}
		for _, owner := range w.Owners {
			key := ownerName{kindOf(owner.Type), owner.Name}
			owners[key] = append(owners[key], owner.UID)
		}
	}
	return owners
}

func (owners admittedOwners) has(k *kind, j *job) bool {
	return slices.ContainsFunc(owners[ownerName{k, j.Name}], func(uid audit.UID) bool { return !uid.Conflicts(j.UID) })
}

func (v *view) admittedByName(k *kind, j *job) bool {
	admitted := func(key string) bool {
		name := j.workloadName(key, v.Target)
		if name == "" {
			return false
		}
		w := workloads.Get(v.Context, j.Namespace, name)
		return w != nil && w.admitted
	}
	return v.Target.AtLeast(0, 6) && admitted(prebuiltKey) || k == pod && admitted(podGroupKey)
}

var queueNameMissing = audit.Rule{
	ID:      "kueue.job.queue-name-missing",
	Impact:  audit.Advisory,
	Summary: "Kueue takes over a job that names no queue, and will never admit it.",
	Why: "manageJobsWithoutQueueName is on, and a managed object has no queue name. Deployments, StatefulSets and LeaderWorkerSets count from 0.10, " +
		"and Pods only with the label " + managedKey + "=true. A LocalQueue named default does not help, as it is filled in only at creation." + managedMeaning,
	Fix:    "Add the label " + queueKey + ", or take the namespace out of managedJobsNamespaceSelector.",
	Source: manageAllDocs,
	Inputs: managedInputs,
	Check: viewing(func(v *view) {
		if v.needConfig(); !v.config.ManageAll {
			return
		}
		kinds := allKinds
		if v.Target.Below(0, 10) {
			kinds = jobKinds
		}
		field := labelField(queueKey)
		problem := audit.Problem{Field: field, Message: field + " is not set, and manageJobsWithoutQueueName is on"}
		v.each(kinds, func(k *kind, j *job) {
			if !v.queued(j) && (k != pod || j.labels.Get(managedKey) == "true") && v.managed(k, j) && v.active(k, j) {
				v.Add(j.Object, problem)
			}
		})
	}),
}

var integrationOff = audit.Rule{
	ID:      "kueue.job.integration-off",
	Impact:  audit.Advisory,
	Summary: "A job names a queue, but Kueue does not manage its kind.",
	Why: "An unfinished object names a queue and is not accounted for through an owner, but the target does not know its kind or " +
		"integrations.frameworks does not enable it. The queue is ignored. This blocks for an MXJob from 0.11, which dropped the kind.",
	Fix:    "Add the kind to integrations.frameworks, or remove the queue name. Replace MXJobs with another kind.",
	Source: configDocs,
	Inputs: childInputs,
	Check: viewing(func(v *view) {
		v.needConfig()
		for _, k := range kindsWhere(allKinds, func(k *kind) bool { return !v.enables(k) }) {
			reason := "integrations.frameworks does not list " + k.framework
			if !k.known.Contains(v.Target) {
				reason = "Kueue " + v.Target.String() + " has no integration for kind " + k.resource.Kind
			}
			impact := blockingIf(k == mxJob && v.Target.AtLeast(0, 11))
			k.jobs.Each(v.Context, func(j *job) {
				if v.queued(j) && !v.child(k, j) && v.active(k, j) {
					v.ReportAs(impact, j.Object, j.queueField(v.Target), "it names the queue %q, but %s", j.queueName(v.Target), reason)
				}
			})
		}
	}),
}

const alwaysRespectedGate = "ManagedJobsNamespaceSelectorAlwaysRespected"

var namespaceUnmanaged = audit.Rule{
	ID:      "kueue.job.namespace-unmanaged",
	Impact:  audit.Blocking,
	Targets: since(15),
	When:    "Through 0.18, unless the feature gate " + alwaysRespectedGate + " is set to false.",
	Summary: "A job names a queue in a namespace that Kueue does not manage.",
	Why: "An unfinished object of an enabled kind names a queue and is not accounted for through an owner, but managedJobsNamespaceSelector " +
		"does not select its namespace. The webhook suspends it and nothing admits it; in kube-system and Kueue's own namespace, " +
		"which the default selector leaves out, it can run outside quota instead.",
	Fix:    "Move it to a selected namespace, or make managedJobsNamespaceSelector select this one.",
	Source: configDocs,
	Inputs: managedInputs,
	Check: viewing(func(v *view) {
		if v.Target.Below(0, 19) && v.setup.setsGate(alwaysRespectedGate, false) {
			v.Skip("the feature gate %s is set to false", alwaysRespectedGate)
			return
		}
		v.each(allKinds, func(k *kind, j *job) {
			if v.queued(j) && v.selection(j.Namespace) == deselected && !v.child(k, j) && v.active(k, j) {
				v.Report(j.Object, "metadata.namespace", "it names the queue %q, but managedJobsNamespaceSelector does not select the namespace %q",
					j.queueName(v.Target), j.Namespace)
			}
		})
	}),
}
