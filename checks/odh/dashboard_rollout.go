package odh

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

// size is an amount of CPU and memory.
type size struct{ milliCPU, bytes int64 }

func sizeOf(list corev1.ResourceList) size {
	return size{list.Cpu().MilliValue(), list.Memory().Value()}
}

func (s size) plus(other size) size { return size{s.milliCPU + other.milliCPU, s.bytes + other.bytes} }

func (s size) atLeast(other size) size {
	return size{max(s.milliCPU, other.milliCPU), max(s.bytes, other.bytes)}
}

func (s size) covers(demand size) bool { return s.atLeast(demand) == s }

func (s size) String() string {
	return fmt.Sprintf("%s CPU and %s of memory", resource.NewMilliQuantity(s.milliCPU, resource.DecimalSI), resource.NewQuantity(s.bytes, resource.BinarySI))
}

type sizedContainer struct {
	Name          string  `json:"name"`
	RestartPolicy *string `json:"restartPolicy"`
	Resources     struct {
		Requests corev1.ResourceList `json:"requests"`
	} `json:"resources"`
}

type sizedPod struct {
	Spec struct {
		Containers     []sizedContainer `json:"containers"`
		InitContainers []sizedContainer `json:"initContainers"`
	} `json:"spec"`
}

func (p *sizedPod) demand() size {
	var running, starting size
	for _, container := range p.Spec.Containers {
		running = running.plus(sizeOf(container.Resources.Requests))
	}
	for _, container := range p.Spec.InitContainers {
		if requests := sizeOf(container.Resources.Requests); container.RestartPolicy != nil && *container.RestartPolicy == "Always" {
			running = running.plus(requests)
		} else {
			starting = starting.atLeast(requests)
		}
	}
	return running.atLeast(starting)
}

type dashboardPod struct {
	demand        size
	hasOAuthProxy bool
}

var dashboardPods = audit.Body(audit.Pods, func(_ *audit.Meta, pod *sizedPod) *dashboardPod {
	return &dashboardPod{pod.demand(), slices.ContainsFunc(pod.Spec.Containers, func(c sizedContainer) bool { return c.Name == oauthProxy })}
}).Labelled("app in (" + strings.Join(dashboardNames, ",") + ")")

type dashboardDeployment struct {
	*audit.Object
	demand   size
	replicas int
	strategy appsv1.DeploymentStrategy
}

type dashboardDeploymentBody struct {
	Spec struct {
		Replicas *int32                    `json:"replicas"`
		Strategy appsv1.DeploymentStrategy `json:"strategy"`
		Template sizedPod                  `json:"template"`
	} `json:"spec"`
}

var dashboardDeployments = audit.Body(audit.Deployments, func(m *audit.Meta, body *dashboardDeploymentBody) *dashboardDeployment {
	replicas := *cmp.Or(body.Spec.Replicas, new(int32(1)))
	return &dashboardDeployment{m.Object, body.Spec.Template.demand(), int(replicas), body.Spec.Strategy}
}).If(hasDashboardName)

// findDashboard gives neither a Deployment nor missing if the rule is unknown or unchecked.
func findDashboard(c *audit.Context, app string) (deployment *dashboardDeployment, missing bool) {
	for _, name := range dashboardNames {
		deployment = cmp.Or(deployment, dashboardDeployments.Named(app, name).Get(c, app, name))
	}
	return deployment, deployment == nil && !slices.ContainsFunc(dashboardNames, func(name string) bool {
		_, absent := k8s.LookUp(c, dashboardDeployments, app, name)
		return !absent
	})
}

type nodeBody struct {
	Status struct {
		Allocatable corev1.ResourceList `json:"allocatable"`
	} `json:"status"`
}

var (
	nodeSizes          = audit.Body(audit.Nodes, func(_ *audit.Meta, body *nodeBody) *size { return new(sizeOf(body.Status.Allocatable)) })
	clusterAutoscalers = audit.Names(audit.API("autoscaling.openshift.io", "ClusterAutoscaler", "clusterautoscalers", "v1"))
)

var dashboardCapacity = when(from2To3)(audit.Rule{
	ID:      "odh.components.dashboard.resource-capacity",
	Impact:  audit.Blocking,
	Summary: "The cluster may have no room for a new dashboard Pod.",
	Why: "The upgrade starts new dashboard Pods. It is blocking if no single Node's allocatable CPU and memory cover the requests of one, " +
		"as the dashboard Deployment or else its Pods state them. Taints and present load are not counted, so a cluster where one " +
		"would fit, but that has no ClusterAutoscaler, is advisory.",
	Fix:    "Add a larger node, or a ClusterAutoscaler.",
	Source: componentsSource,
	Inputs: audit.Inputs{dashboardDeployments, dashboardPods, nodeSizes, clusterAutoscalers},
	Check:  inApplications(checkDashboardCapacity),
})

func checkDashboardCapacity(c *audit.Context, app string) {
	demand, found := dashboardDemand(c, app)
	if !found {
		return
	}
	if !slices.ContainsFunc(slices.Collect(nodeSizes.All(c)), func(node *size) bool { return node.covers(demand) }) {
		if nodeSizes.Whole(c) {
			reportPlatform(c, "", "a dashboard Pod requests %s, which no Node can allocate", demand)
		}
	} else if !clusterAutoscalers.Any(c) && clusterAutoscalers.Whole(c) {
		reportPlatformAs(c, audit.Advisory, "", "a dashboard Pod requests %s, and there is no ClusterAutoscaler to make room for it", demand)
	}
}

func dashboardDemand(c *audit.Context, app string) (demand size, found bool) {
	deployment, missing := findDashboard(c, app)
	if deployment != nil {
		return deployment.demand, true
	}
	if missing {
		for pod := range dashboardPods.Within(app).All(c) {
			demand = demand.atLeast(pod.demand)
		}
	}
	return demand, demand != size{}
}

var dashboardRollout = when(from2To3)(audit.Rule{
	ID:      "odh.components.dashboard.rollout-strategy",
	Impact:  audit.Advisory,
	Summary: "The dashboard's rollout needs room for extra Pods.",
	Why: "The dashboard Deployment has two or more replicas and a rolling update whose maxUnavailable comes to 0 and whose maxSurge does not. " +
		"Both default to 25%; the first rounds down and the second up. On a full cluster, such a rollout never starts.",
	Fix:    "Allow one unavailable Pod, or keep room for the surge.",
	Source: componentsSource,
	Inputs: audit.Inputs{dashboardDeployments},
	Check:  inApplications(checkDashboardRollout),
})

func checkDashboardRollout(c *audit.Context, app string) {
	d, _ := findDashboard(c, app)
	if d == nil || d.strategy.Type == appsv1.RecreateDeploymentStrategyType || d.replicas < 2 {
		return
	}
	update, quarter := cmp.Or(d.strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{}), new(intstr.FromString("25%"))
	unavailable, unavailableErr := intstr.GetScaledValueFromIntOrPercent(cmp.Or(update.MaxUnavailable, quarter), d.replicas, false)
	surge, surgeErr := intstr.GetScaledValueFromIntOrPercent(cmp.Or(update.MaxSurge, quarter), d.replicas, true)
	if err := cmp.Or(unavailableErr, surgeErr); err != nil {
		c.Unknown("spec.strategy.rollingUpdate of %s cannot be read: %v; correct it", d.Object, err)
	} else if unavailable == 0 && surge > 0 {
		reportPlatform(c, "", "%s lets none of its %d replicas be unavailable, so its rollout needs room for %d more", d.Object, d.replicas, surge)
	}
}
