package kueue

import (
	"upgrade-auditor/audit"
)

func api(kind, plural string) audit.Resource {
	return audit.API(group, kind, plural, "v1beta2", "v1beta1")
}

var (
	resourceFlavors = audit.Names(api("ResourceFlavor", "resourceflavors"))
	admissionChecks = audit.Names(api("AdmissionCheck", "admissionchecks"))
	priorityClasses = audit.Names(api("WorkloadPriorityClass", "workloadpriorityclasses"))
)

type workload struct {
	*audit.Object
	// ownQueue is the queue of an unfinished Workload that no job stands for.
	ownQueue string
	admitted bool
}

type workloadBody struct {
	Spec struct {
		QueueName string `json:"queueName"`
	} `json:"spec"`
	Status conditioned `json:"status"`
}

var workloads = audit.Body(api("Workload", "workloads"), func(m *audit.Meta, b *workloadBody) *workload {
	w := &workload{Object: m.Object, admitted: b.Status.Conditions.AnyTrue("Admitted")}
	if len(m.Owners) == 0 && !b.Status.Conditions.AnyTrue("Finished") {
		w.ownQueue = b.Spec.QueueName
	}
	return w
})

type localQueue struct {
	*audit.Object
	clusterQueue string
}

type localQueueBody struct {
	Spec struct {
		ClusterQueue string `json:"clusterQueue"`
	} `json:"spec"`
}

var localQueues = audit.Body(api("LocalQueue", "localqueues"), func(m *audit.Meta, b *localQueueBody) *localQueue {
	return &localQueue{m.Object, b.Spec.ClusterQueue}
})

type clusterQueue struct {
	*audit.Object
	clusterQueueBody
}

type clusterQueueBody struct {
	Spec struct {
		ResourceGroups []struct {
			Flavors []reference `json:"flavors"`
		} `json:"resourceGroups"`
		AdmissionChecks []string `json:"admissionChecks"`
		Strategy        struct {
			AdmissionChecks []reference `json:"admissionChecks"`
		} `json:"admissionChecksStrategy"`
	} `json:"spec"`
}

var clusterQueues = audit.Body(api("ClusterQueue", "clusterqueues"), func(m *audit.Meta, b *clusterQueueBody) *clusterQueue {
	if m.Version() == "v1beta2" {
		b.Spec.AdmissionChecks = nil // That version has no such field.
	}
	return &clusterQueue{m.Object, *b}
})
