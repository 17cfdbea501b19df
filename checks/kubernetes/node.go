package kubernetes

import (
	"strings"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	kubeletField = "status.nodeInfo.kubeletVersion"
	runtimeField = "status.nodeInfo.containerRuntimeVersion"
)

type node struct {
	*audit.Object
	kubelet        reported
	runtime        string // "" if the Node does not state it as name://version
	runtimeVersion reported
	osImage        string
	cgroupV1Image  bool // its operating system defaults to cgroup v1
	down           bool
	controlPlane   bool
	manifest       bool // no kubelet has had the chance to give it a status
}

type nodeInfo struct {
	Kubelet string `json:"kubeletVersion"`
	Runtime string `json:"containerRuntimeVersion"`
	OSImage string `json:"osImage"`
}

type nodeBody struct {
	Status struct {
		Info       nodeInfo       `json:"nodeInfo"`
		Conditions k8s.Conditions `json:"conditions"`
	} `json:"status"`
}

var nodes = audit.Body(audit.Nodes, func(m *audit.Meta, body *nodeBody) *node {
	info := body.Status.Info
	n := &node{
		Object: m.Object, kubelet: parseReported(info.Kubelet), runtimeVersion: reported{text: info.Runtime},
		osImage: info.OSImage, cgroupV1Image: defaultsToCgroupV1(info.OSImage),
		down:         !m.Deleting && !body.Status.Conditions.AnyTrue("Ready"),
		controlPlane: m.Labels.Has("node-role.kubernetes.io/control-plane"),
		manifest:     !m.Stored() && info == nodeInfo{} && body.Status.Conditions == nil,
	}
	if name, version, found := strings.Cut(info.Runtime, "://"); found {
		n.runtime, n.runtimeVersion = name, parseReported(version)
	}
	return n
})

// eachNode walks the Nodes that have a status to judge.
func eachNode(c *audit.Context, judge func(*node)) {
	nodes.Each(c, func(n *node) {
		if n.manifest && c.Scope() == audit.ScopeFiles {
			c.Lacks("%s is a manifest, which has no status; audit the cluster", n.Object)
		} else {
			judge(n)
		}
	})
}

var nodeNotReady = audit.Rule{
	ID:      "kubernetes.node.not-ready",
	Impact:  audit.Blocking,
	Summary: "A Node is not ready.",
	Why: "A Node that is not being deleted has no Ready condition that is True. For a control-plane Node that is blocking, as kubeadm refuses " +
		"to upgrade; for others it is advisory. A cordon alone is fine.",
	Fix:    "Repair or remove the Node.",
	Source: "https://kubernetes.io/docs/tasks/administer-cluster/kubeadm/kubeadm-upgrade/",
	Inputs: audit.Inputs{nodes},
	Check: func(c *audit.Context) {
		eachNode(c, func(n *node) {
			if n.down && n.controlPlane {
				c.Report(n.Object, "status.conditions[Ready]", "the control-plane Node is not Ready")
			} else if n.down {
				c.ReportAs(audit.Advisory, n.Object, "status.conditions[Ready]", "the Node is not Ready")
			}
		})
	},
}

var containerRuntime = audit.Rule{
	ID:      "kubernetes.node.container-runtime",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 24),
	Summary: "A Node's container runtime does not work with the target's kubelet.",
	Why: "1.24 removes dockershim, which Docker needs under an older kubelet. 1.26 needs CRI v1, and so containerd 1.6. containerd 1.x is " +
		"advisory from 1.35 and blocking from 1.38, whose kubelet is scheduled to need the RuntimeConfig call. Other runtimes pass.",
	Fix:    "Upgrade the container runtime or the node image.",
	Source: "https://kubernetes.io/docs/setup/production-environment/container-runtimes/",
	Inputs: audit.Inputs{nodes},
	Check:  func(c *audit.Context) { eachNode(c, func(n *node) { checkRuntime(c, n) }) },
}

func checkRuntime(c *audit.Context, n *node) {
	switch n.runtime {
	case "":
		n.runtimeVersion.known(c, n.Object, "the container runtime")
	case "docker":
		if n.kubelet.known(c, n.Object, "the kubelet") && n.kubelet.version.Below(1, 24) {
			c.Report(n.Object, runtimeField, "it runs Docker through dockershim, which 1.24 removes")
		}
	case "containerd":
		switch containerd := n.runtimeVersion; {
		case c.Target.Below(1, 26) || !containerd.known(c, n.Object, "containerd") || containerd.version.AtLeast(2, 0):
		case containerd.version.Below(1, 6):
			c.Report(n.Object, runtimeField, "containerd %q lacks CRI v1, which the kubelet needs from 1.26", containerd.text)
		case c.Target.AtLeast(1, 38):
			c.Report(n.Object, runtimeField, "containerd %q lacks the RuntimeConfig call, which the kubelet is scheduled to need from 1.38", containerd.text)
		case c.Target.AtLeast(1, 35):
			c.ReportAs(audit.Advisory, n.Object, runtimeField, "containerd %q is below 2.0, which the kubelet is scheduled to need from 1.38", containerd.text)
		}
	}
}
