package kubernetes

import (
	"cmp"
	"strings"

	"upgrade-auditor/audit"
)

// selectable is what a budget can select: a Pod, or a workload through its template.
type selectable struct {
	*audit.Object
	labels audit.Labels
}

// drainablePods are those that a drain has to evict.
var drainablePods = audit.Metadata(audit.Pods, func(m *audit.Meta) *selectable {
	if owner := m.Controller(); m.Deleting || owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node") {
		return nil
	}
	return &selectable{m.Object, m.Labels}
}).WithFields("status.phase=Running")

// filePods tells a dump that leaves Pods out from one whose Pods are not running.
var filePods = audit.Names(audit.Pods).Via(audit.FilesOnly)

type workload struct {
	selectable
	replicas int32
}

type workloadBody struct {
	Spec struct {
		Replicas *int32 `json:"replicas"`
		Template struct {
			Metadata struct {
				Labels audit.Labels `json:"labels"`
			} `json:"metadata"`
		} `json:"template"`
	} `json:"spec"`
}

func orOne(count *int32) int32 { return *cmp.Or(count, new(int32(1))) }

func newWorkload(m *audit.Meta, body *workloadBody) *workload {
	if orOne(body.Spec.Replicas) <= 0 {
		return nil
	}
	return &workload{selectable{m.Object, body.Spec.Template.Metadata.Labels}, orOne(body.Spec.Replicas)}
}

var (
	deployments  = audit.Body(audit.Deployments, newWorkload)
	statefulSets = audit.Body(audit.StatefulSets, newWorkload)
)

func eachWorkloadIn(c *audit.Context, namespace string, visit func(*workload)) {
	for _, in := range []audit.Input[workload]{deployments, statefulSets} {
		for w := range in.In(c, namespace) {
			visit(w)
		}
	}
}

type workloadName struct{ kind, name string }

type autoscaler struct {
	target      workloadName
	minReplicas int32
}

type autoscalerBody struct {
	Spec struct {
		Target struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			Name       string `json:"name"`
		} `json:"scaleTargetRef"`
		MinReplicas *int32 `json:"minReplicas"`
	} `json:"spec"`
}

var autoscalers = audit.Body(audit.API("autoscaling", "HorizontalPodAutoscaler", "horizontalpodautoscalers", "v2", "v1"),
	func(_ *audit.Meta, body *autoscalerBody) *autoscaler {
		target := body.Spec.Target
		if group, _, grouped := strings.Cut(target.APIVersion, "/"); grouped && group != "apps" && group != "extensions" {
			return nil
		}
		return &autoscaler{workloadName{target.Kind, target.Name}, orOne(body.Spec.MinReplicas)}
	})
