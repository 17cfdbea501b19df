package kueue

import (
	"strconv"

	"upgrade-auditor/audit"
)

const (
	labelDocs = docs + "reference/labels-and-annotations/"
	nameForm  = "lower-case letters, digits, '-' and '.', with a letter or digit at both ends of each part, and at most 253 characters"
	refusal   = " Kueue refuses to create such an object, and for Jobs and several other kinds refuses every later write, even the removal of a finalizer. " +
		"Children and finished objects count; kinds and namespaces that Kueue's webhooks do not see are left out."
)

var queueNameInvalid = audit.Rule{
	ID:      "kueue.job.queue-name-invalid",
	Impact:  audit.Blocking,
	Summary: "A job's queue name is not a valid object name.",
	Why: "The label " + queueKey + " is present, even if empty, and is not a DNS subdomain (" + nameForm + "). " +
		"Through 0.14 the annotation of that key is held to the same, even beside a good label." + refusal,
	Fix:    "Set it to the name of a LocalQueue, or remove the key.",
	Source: labelDocs,
	Inputs: inputsOf(allKinds...),
	Check: viewing(func(v *view) {
		v.each(allKinds, func(k *kind, j *job) {
			if j.badQueueLabel && v.covered(k, j) {
				v.reportInvalidName(j, labelField(queueKey), j.queueLabel())
			}
			if name, found := j.annotations.Lookup(queueKey); found && v.Target.Below(0, 15) && !validName(name) && v.covered(k, j) {
				v.reportInvalidName(j, annotationField(queueKey), name)
			}
		})
	}),
}

func (v *view) reportInvalidName(j *job, field, name string) {
	v.Report(j.Object, field, "%s is %q, which is not a lower-case DNS subdomain", field, name)
}

var prebuiltNameInvalid = audit.Rule{
	ID:      "kueue.job.prebuilt-name-invalid",
	Impact:  audit.Blocking,
	Targets: since(6),
	Summary: "The name of a job's prebuilt Workload is not a valid object name.",
	Why: "The label " + prebuiltKey + " is present, even if empty, and is not a DNS subdomain. " +
		"From 0.18 a non-empty annotation of that key is tested in its place." + refusal,
	Fix:    "Set it to the Workload's name.",
	Source: labelDocs,
	Inputs: inputsOf(jobKinds...),
	Check: viewing(func(v *view) {
		v.each(jobKinds, func(k *kind, j *job) {
			name := j.prebuiltName(v.Target)
			if (name != "" || j.labels.Has(prebuiltKey)) && !validName(name) && v.covered(k, j) {
				v.reportInvalidName(j, j.prebuiltField(v.Target), name)
			}
		})
	}),
}

var prebuiltKindUnsupported = audit.Rule{
	ID:      "kueue.job.prebuilt-kind-unsupported",
	Impact:  audit.Blocking,
	Targets: since(6),
	Summary: "A job names a prebuilt Workload, but its kind cannot have one.",
	Why: "The label " + prebuiltKey + " is present (from 0.17: gives a name, as from 0.18 the annotation can) on a kind that takes no prebuilt Workload. " +
		"Job and JobSet take one from 0.6; TFJob, PyTorchJob, PaddleJob, XGBoostJob and MPIJob from 0.9; " +
		"RayJob, RayCluster, Pod and AppWrapper from 0.11; TrainJob from 0.14; RayService from 0.17." + refusal,
	Fix:    "Remove the key and let Kueue make the Workload.",
	Source: labelDocs,
	Inputs: inputsOf(jobKinds...),
	Check: viewing(func(v *view) {
		v.each(kindsWhere(jobKinds, func(k *kind) bool { return !k.takesPrebuilt(v.Target) }), func(k *kind, j *job) {
			name := j.prebuiltName(v.Target)
			if (name != "" || v.Target.Below(0, 17) && j.labels.Has(prebuiltKey)) && v.covered(k, j) {
				field := j.prebuiltField(v.Target)
				v.Report(j.Object, field, "%s is %q, but Kueue %s takes no prebuilt Workload for kind %s", field, name, v.Target, j.Kind)
			}
		})
	}),
}

var maxExecTimeInvalid = audit.Rule{
	ID:      "kueue.job.max-exec-time-invalid",
	Impact:  audit.Blocking,
	Targets: since(9),
	Summary: "A job's maximum execution time is not a positive number of seconds.",
	Why:     "The label " + maxExecTimeKey + " is present and is not a decimal integer from 1 to 2^63-1, so 0, 1.5, 10m and an empty value all fail." + refusal,
	Fix:     "Give whole seconds, such as \"600\".",
	Source:  labelDocs,
	Inputs:  inputsOf(jobKinds...),
	Check: viewing(func(v *view) {
		v.each(jobKinds, func(k *kind, j *job) {
			text, found := j.labels.Lookup(maxExecTimeKey)
			if !found || !v.covered(k, j) {
				return
			}
			if seconds, err := strconv.ParseInt(text, 10, 64); err != nil || seconds < 1 {
				field := labelField(maxExecTimeKey)
				v.Report(j.Object, field, "%s is %q, which is not a positive whole number of seconds", field, text)
			}
		})
	}),
}

var parentWorkloadInvalid = audit.Rule{
	ID:      "kueue.job.parent-workload-invalid",
	Impact:  audit.Blocking,
	Targets: audit.Through(0, 6),
	Summary: "A Job's parent-workload annotation is not valid.",
	Why: "The annotation " + parentWorkloadKey + " is present and is not a DNS subdomain or, from 0.4, the Job has no owner reference. " +
		"Kueue ignores the annotation from 0.7." + refusal,
	Fix:    "Correct the annotation, or remove it.",
	Source: parentWorkloadSource,
	Inputs: inputsOf(batchJob),
	Check: viewing(func(v *view) {
		field := annotationField(parentWorkloadKey)
		v.each([]*kind{batchJob}, func(_ *kind, j *job) {
			name, found := j.annotations.Lookup(parentWorkloadKey)
			if found && !validName(name) {
				v.reportInvalidName(j, field, name)
			}
			if found && len(j.Owners) == 0 && v.Target.AtLeast(0, 4) {
				v.Report(j.Object, field, "%s is %q, but the Job has no owner", field, name)
			}
		})
	}),
}

const parentWorkloadSource = repo + "tree/release-0.6/pkg/controller/jobframework"
