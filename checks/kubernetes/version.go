package kubernetes

import (
	"k8s.io/apimachinery/pkg/util/version"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const skewPolicy = "https://kubernetes.io/releases/version-skew-policy/"

var wholeCluster = &audit.Object{Type: audit.NewType("", "Cluster"), Name: "kubernetes"}

var unsupportedPath = audit.Rule{
	ID:        "kubernetes.version.unsupported-path",
	Impact:    audit.Prohibited,
	NotInPlan: true,
	Summary:   "The target skips a minor version, or is a downgrade.",
	Why:       "A control plane moves up by one minor version at a time, and never down. The other rules still run, so a distant target lists all the work.",
	Fix:       "Go up one minor version at a time.",
	Source:    skewPolicy,
	Check: func(c *audit.Context) {
		switch next := audit.V(c.Installed.Major, c.Installed.Minor+1); {
		case !c.NeedInstalled():
		case c.Target.Compare(c.Installed) < 0:
			c.Report(wholeCluster, "", "%s to %s is a downgrade", c.Installed, c.Target)
		case c.Target.Compare(next) > 0:
			c.Report(wholeCluster, "", "%s to %s skips %s", c.Installed, c.Target, next)
		}
	},
}

// reported is a version as a component states it, with whatever suffix its vendor adds.
type reported struct {
	text    string
	version audit.Version // zero if the text is none
}

func parseReported(text string) reported {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return reported{text: text}
	}
	return reported{text, audit.V(int(parsed.Major()), int(parsed.Minor()))}
}

// known makes the rule unknown if the text is no version.
func (r reported) known(c *audit.Context, object *audit.Object, component string) bool {
	if r.version.IsZero() {
		c.Unknown("%s gives %q as the version of %s, which is not one; check it by hand", object, r.text, component)
	}
	return !r.version.IsZero()
}

const skewLimits = " may be up to three minor versions behind the control plane, or two if it is older than 1.25, and never ahead. " +
	"Beyond that it is blocking. One that is behind the installed version is advisory, as the last upgrade is unfinished."

func checkSkew(c *audit.Context, object *audit.Object, field, component string, r reported) {
	if !r.known(c, object, component) {
		return
	}
	allowed := 3
	if r.version.Below(1, 25) {
		allowed = 2
	}
	switch {
	case r.version.Compare(c.Target) > 0:
		c.Report(object, field, "%s %q is newer than the target %s", component, r.text, c.Target)
	case audit.V(r.version.Major, r.version.Minor+allowed).Compare(c.Target) < 0:
		c.Report(object, field, "%s %q is more than %d minor versions behind %s", component, r.text, allowed, c.Target)
	case r.version.Compare(c.Installed) < 0:
		c.ReportAs(audit.Advisory, object, field, "%s %q is behind the installed %s", component, r.text, c.Installed)
	}
}

var kubeletSkew = audit.Rule{
	ID:      "kubernetes.node.kubelet-skew",
	Impact:  audit.Blocking,
	Summary: "A kubelet would be too far from the upgraded control plane.",
	Why:     "A kubelet" + skewLimits,
	Fix:     "Upgrade or replace the node first.",
	Source:  skewPolicy,
	Inputs:  audit.Inputs{nodes},
	Check: func(c *audit.Context) {
		eachNode(c, func(n *node) { checkSkew(c, n.Object, kubeletField, "the kubelet", n.kubelet) })
	},
}

const (
	kubeSystem = "kube-system"
	kubeProxy  = "kube-proxy"
)

type proxyDaemonSet struct {
	*audit.Object
	tag reported
}

type imagesBody struct {
	Spec struct {
		Template struct {
			Spec struct {
				Containers []struct {
					Name  string `json:"name"`
					Image string `json:"image"`
				} `json:"containers"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

var proxyDaemonSets = audit.Body(audit.DaemonSets, func(m *audit.Meta, body *imagesBody) *proxyDaemonSet {
	for _, container := range body.Spec.Template.Spec.Containers {
		if container.Name == kubeProxy {
			return &proxyDaemonSet{m.Object, parseReported(k8s.ParseImage(container.Image).Tag)}
		}
	}
	return &proxyDaemonSet{Object: m.Object}
}).If(func(m *audit.Meta) bool { return m.Name == kubeProxy })

var kubeProxySkew = audit.Rule{
	ID:      "kubernetes.node.kube-proxy-skew",
	Impact:  audit.Blocking,
	Summary: "kube-proxy would be too far from the upgraded control plane.",
	Why:     "kube-proxy" + skewLimits + " Its version is the image tag in the DaemonSet kube-system/kube-proxy; a cluster without that passes.",
	Fix:     "Update the kube-proxy add-on first.",
	Source:  skewPolicy,
	Inputs:  audit.Inputs{proxyDaemonSets},
	Check: func(c *audit.Context) {
		proxyDaemonSets.Named(kubeSystem, kubeProxy).Each(c, func(proxy *proxyDaemonSet) {
			checkSkew(c, proxy.Object, "spec.template.spec.containers[kube-proxy].image", kubeProxy, proxy.tag)
		})
	},
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type conditionsStatus struct {
	Conditions []condition `json:"conditions"`
}

// find gives the zero condition if there is none of the type.
func (s conditionsStatus) find(conditionType string) condition {
	for _, c := range s.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}

// troubled is an object and the condition that is wrong with it.
type troubled struct {
	*audit.Object
	condition
}

type clusterVersionBody struct {
	Status conditionsStatus `json:"status"`
}

var heldClusterVersions = audit.Body(audit.API("config.openshift.io", "ClusterVersion", "clusterversions", "v1"),
	func(m *audit.Meta, body *clusterVersionBody) *troubled {
		if upgradeable := body.Status.find("Upgradeable"); upgradeable.Status == "False" {
			return &troubled{m.Object, upgradeable}
		}
		return nil
	})

var notUpgradeable = audit.Rule{
	ID:      "kubernetes.openshift.not-upgradeable",
	Impact:  audit.Blocking,
	When:    "the target is above the installed version",
	Summary: "OpenShift holds back upgrades to the next minor version.",
	Why:     "The ClusterVersion's condition Upgradeable is False, so the cluster version operator refuses a minor upgrade.",
	Fix:     "Do what the condition's message says.",
	Source:  "https://github.com/openshift/cluster-version-operator",
	Inputs:  audit.Inputs{heldClusterVersions},
	Check: func(c *audit.Context) {
		switch {
		case !c.NeedInstalled():
		case c.Target.Compare(c.Installed) <= 0:
			c.Skip("the target is not above the installed version")
		default:
			heldClusterVersions.Each(c, func(v *troubled) {
				c.Report(v.Object, "status.conditions[Upgradeable]", "Upgradeable is False for the reason %q: %s", v.Reason, v.Message)
			})
		}
	},
}
