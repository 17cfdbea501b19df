package kueue

import (
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

// kind is one of Kueue's built-in integrations.
type kind struct {
	resource  audit.Resource
	framework string // as in integrations.frameworks
	known     audit.Range
	jobs      audit.Input[job]
	traits
}

type traits struct {
	// serving kinds are queued Pod by Pod and never finish.
	serving bool
	// prebuiltFrom is the minor from which it takes a prebuilt Workload; 0 for never.
	prebuiltFrom int
	// ownerFrom is the minor from which, through 0.10, what it controls is a child; 0 for never.
	ownerFrom int
	// queuedOnly kinds have their updates validated only while Kueue has a claim on the object.
	queuedOnly bool
}

// body is the part of an object that the rules need beyond its metadata.
type body[B any] interface {
	*B
	reduce(*audit.Meta) *job
}

func newKind[B any, P body[B]](resource audit.Resource, framework string, known audit.Range, t traits) *kind {
	jobs := audit.Body(resource, func(m *audit.Meta, b *B) *job { return P(b).reduce(m) }).Tracking(rewritten)
	return &kind{resource, framework, known, jobs, t}
}

// customKind is a kind whose plural and framework name follow from its name, as those of all custom resources do.
func customKind[B any, P body[B]](group, name string, known audit.Range, t traits, versions ...string) *kind {
	lower := strings.ToLower(name)
	return newKind[B, P](audit.API(group, name, lower+"s", versions...), group+"/"+lower, known, t)
}

func since(minor int) audit.Range { return audit.From(0, minor) }

var (
	batchJob = newKind[batchJobBody](audit.Jobs, "batch/job", since(3), traits{prebuiltFrom: 6, ownerFrom: 5})
	// The MPIJob of kubeflow.org/v1 is another API, which Kueue does not manage.
	mpiJob = newKind[kubeflowBody](audit.API("kubeflow.org", "MPIJob", "mpijobs", "v2beta1").Exactly(),
		"kubeflow.org/mpijob", since(3), traits{prebuiltFrom: 9, ownerFrom: 3})
	mxJob      = customKind[kubeflowBody]("kubeflow.org", "MXJob", since(5).Through(0, 10), traits{ownerFrom: 5}, "v1")
	rayCluster = customKind[rayClusterBody]("ray.io", "RayCluster", since(6), rayTraits, "v1", "v1alpha1")
	spark      = customKind[sparkBody]("sparkoperator.k8s.io", "SparkApplication", since(17), traits{queuedOnly: true}, "v1beta2")
	pod        = &kind{audit.Pods, "pod", since(5), allPods, traits{prebuiltFrom: 11}}

	deployment      = newKind[deploymentBody](audit.Deployments, "deployment", since(9), traits{serving: true})
	statefulSet     = newKind[statefulSetBody](audit.StatefulSets, "statefulset", since(9), traits{serving: true})
	leaderWorkerSet = customKind[leaderWorkerSetBody]("leaderworkerset.x-k8s.io", "LeaderWorkerSet", since(11), traits{serving: true}, "v1")

	trainingTraits = traits{prebuiltFrom: 9, ownerFrom: 5}
	rayTraits      = traits{prebuiltFrom: 11, ownerFrom: 6, queuedOnly: true}

	jobKinds = []*kind{
		batchJob, mpiJob, mxJob, rayCluster, spark, pod,
		customKind[jobSetBody]("jobset.x-k8s.io", "JobSet", since(4), traits{prebuiltFrom: 6, ownerFrom: 4}, "v1alpha2"),
		customKind[kubeflowBody]("kubeflow.org", "TFJob", since(5), trainingTraits, "v1"),
		customKind[kubeflowBody]("kubeflow.org", "PyTorchJob", since(5), trainingTraits, "v1"),
		customKind[kubeflowBody]("kubeflow.org", "PaddleJob", since(5), trainingTraits, "v1"),
		customKind[kubeflowBody]("kubeflow.org", "XGBoostJob", since(5), trainingTraits, "v1"),
		customKind[kubeflowBody]("kubeflow.org", "JAXJob", since(12), traits{}, "v1"),
		customKind[batchJobBody]("trainer.kubeflow.org", "TrainJob", since(14), traits{prebuiltFrom: 14}, "v1alpha1"),
		customKind[rayJobBody]("ray.io", "RayJob", since(4), rayTraits, "v1", "v1alpha1"),
		customKind[rayServiceBody]("ray.io", "RayService", since(17), traits{prebuiltFrom: 17, queuedOnly: true}, "v1", "v1alpha1"),
		customKind[appWrapperBody]("workload.codeflare.dev", "AppWrapper", since(11), traits{prebuiltFrom: 11}, "v1beta2"),
	}
	allKinds = slices.Concat(jobKinds, []*kind{deployment, statefulSet, leaderWorkerSet})
)

// kindOf returns the kind of an object or an owner reference, or nil.
func kindOf(t *audit.Type) *kind {
	for _, k := range allKinds {
		if k.resource.Kind == t.Kind && k.resource.Holds(t) {
			return k
		}
	}
	return nil
}

func kindOfFramework(name string) *kind {
	for _, k := range allKinds {
		if k.framework == name {
			return k
		}
	}
	return nil
}

func (k *kind) takesPrebuilt(target audit.Version) bool {
	return k.prebuiltFrom != 0 && target.AtLeast(0, k.prebuiltFrom)
}

func kindsWhere(kinds []*kind, keep func(*kind) bool) []*kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool { return !keep(k) })
}

func inputsOf(kinds ...*kind) audit.Inputs {
	var inputs audit.Inputs
	for _, k := range kinds {
		inputs = append(inputs, k.jobs)
	}
	return inputs
}
