package kubernetes

import (
	"regexp"
	"strconv"
	"strings"

	"upgrade-auditor/audit"
)

const osImageField = "status.nodeInfo.osImage"

// cgroupWarning is the Event that a kubelet emits when it starts on cgroup v1.
type cgroupWarning struct{ node string }

type eventBody struct {
	InvolvedObject struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"involvedObject"`
}

var cgroupWarnings = audit.Body(audit.API("", "Event", "events", "v1"), func(_ *audit.Meta, body *eventBody) *cgroupWarning {
	if body.InvolvedObject.Kind != "Node" {
		return nil
	}
	return &cgroupWarning{body.InvolvedObject.Name}
}).WithFields("reason=CgroupV1")

var cgroupV1 = audit.Rule{
	ID:      "kubernetes.node.cgroup-v1",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 33),
	Summary: "A Node runs on cgroup v1, which the kubelet refuses from 1.35.",
	Why: "A Node does not state its cgroup version, so it is inferred for Nodes whose kubelet is below 1.35. From target 1.35 the kubelet's own " +
		"CgroupV1 Event, which expires, is blocking, and an operating system that defaults to v1 is advisory. " +
		"Amazon Linux 2 on EKS is blocking from 1.33, for which EKS has no such image.",
	Fix:    "Move to a node image with cgroup v2, or for now set failCgroupV1: false in the kubelet's configuration.",
	Source: "https://kubernetes.io/docs/concepts/architecture/cgroups/",
	Inputs: audit.Inputs{nodes, cgroupWarnings},
	Check:  checkCgroups,
}

func checkCgroups(c *audit.Context) {
	var warned map[string]bool // read for the first Node that needs it
	eachNode(c, func(n *node) {
		if !n.kubelet.known(c, n.Object, "the kubelet") || n.kubelet.version.AtLeast(1, 35) {
			return
		}
		if isAmazonLinux2(n.osImage) && strings.Contains(n.kubelet.text, "-eks-") {
			c.Add(n.Object, audit.Problem{
				Field: osImageField, Message: "it runs Amazon Linux 2, of which EKS has no image from 1.33",
				Fix: "Move to Amazon Linux 2023 or Bottlerocket.",
			})
		}
		if c.Target.Below(1, 35) {
			return
		}
		if warned == nil {
			warned = map[string]bool{}
			for warning := range cgroupWarnings.All(c) {
				warned[warning.node] = true
			}
		}
		if warned[n.Name] {
			c.Report(n.Object, "", "its kubelet has reported cgroup v1 in an Event")
		} else if n.cgroupV1Image {
			c.ReportAs(audit.Advisory, n.Object, osImageField, "its operating system %q defaults to cgroup v1", n.osImage)
		}
	})
}

func isAmazonLinux2(osImage string) bool {
	return osImage == "Amazon Linux 2" || strings.HasPrefix(osImage, "Amazon Linux 2 ")
}

// firstOnCgroupV2 holds the release from which a distribution defaults to cgroup v2.
var firstOnCgroupV2 = map[string]audit.Version{
	"Ubuntu":                   audit.V(21, 10),
	"Debian":                   audit.V(11, 0),
	"Red Hat Enterprise Linux": audit.V(9, 0),
	"CentOS":                   audit.V(9, 0),
	"Rocky Linux":              audit.V(9, 0),
	"AlmaLinux":                audit.V(9, 0),
	"Oracle Linux":             audit.V(9, 0),
}

var osRelease = regexp.MustCompile(`(\d+)(?:\.(\d+))?`)

func defaultsToCgroupV1(osImage string) bool {
	for distribution, first := range firstOnCgroupV2 {
		if strings.HasPrefix(osImage, distribution) && !strings.Contains(osImage, "CoreOS") {
			match := osRelease.FindStringSubmatch(osImage)
			if match == nil {
				return false
			}
			major, _ := strconv.Atoi(match[1])
			point, _ := strconv.Atoi(match[2])
			return audit.V(major, point).Compare(first) < 0
		}
	}
	return isAmazonLinux2(osImage)
}
