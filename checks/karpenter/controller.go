package karpenter

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

// controller is a Deployment that runs the Azure provider.
type controller struct {
	*audit.Object
	main    container
	field   string // the path of main
	release release
	pod     podTemplate
}

type deploymentBody[T any] struct {
	Spec struct {
		Template T `json:"template"`
	} `json:"spec"`
}

type podSpec[C any] struct {
	Containers []C `json:"containers"`
}

type podTemplate struct {
	Metadata struct {
		Labels      audit.Labels `json:"labels"`
		Annotations audit.Labels `json:"annotations"`
	} `json:"metadata"`
	Spec podSpec[container] `json:"spec"`
}

type container struct {
	Name      string                      `json:"name"`
	Image     string                      `json:"image"`
	Command   []string                    `json:"command"`
	Args      []string                    `json:"args"`
	Env       []corev1.EnvVar             `json:"env"`
	EnvFrom   []corev1.EnvFromSource      `json:"envFrom"`
	Resources corev1.ResourceRequirements `json:"resources"`
}

type podImages struct {
	Spec podSpec[struct {
		Image string `json:"image"`
	}] `json:"spec"`
}

// Every cluster is searched for a controller, so that takes only images. Just the candidates are then read in full.
var (
	candidates = audit.Body(audit.Deployments, func(m *audit.Meta, body *deploymentBody[podImages]) *audit.Object {
		for _, container := range body.Spec.Template.Spec.Containers {
			if mayBeKarpenter(m, container.Image) {
				return m.Object
			}
		}
		return nil
	})
	deployments = audit.Body(audit.Deployments, reduceController)
	controllers = audit.Derive(findControllers, candidates, deployments)
)

func mayBeKarpenter(m *audit.Meta, image string) bool {
	return m.Labels.Get("app.kubernetes.io/name") == "karpenter" || strings.Contains(k8s.ParseImage(image).Repository, "karpenter")
}

func findControllers(c *audit.Context) []*controller {
	named := slices.CompactFunc(slices.Collect(candidates.All(c)), func(a, b *audit.Object) bool {
		return a.Namespace == b.Namespace && a.Name == b.Name
	})
	if len(named) > k8s.MaxNamedWatches {
		return slices.Collect(deployments.All(c))
	}
	var found []*controller
	for _, candidate := range named {
		found = slices.AppendSeq(found, deployments.Named(candidate.Namespace, candidate.Name).All(c))
	}
	return found
}

func reduceController(m *audit.Meta, body *deploymentBody[podTemplate]) *controller {
	containers := body.Spec.Template.Spec.Containers
	at := slices.IndexFunc(containers, func(c container) bool {
		repository := k8s.ParseImage(c.Image).Repository
		return strings.HasSuffix(repository, "aks/karpenter/controller") || strings.Contains(repository, "karpenter-provider-azure")
	})
	if at < 0 {
		// The AWS provider has the same names and labels, so a mirrored image is told by its settings.
		at = slices.IndexFunc(containers, func(c container) bool { return mayBeKarpenter(m, c.Image) && c.hasAzureSettings() })
	}
	if at < 0 {
		return nil
	}
	_, chartVersion, _ := strings.Cut(m.Labels.Get("helm.sh/chart"), "karpenter-")
	return &controller{
		Object:  m.Object,
		main:    containers[at],
		field:   "spec.template.spec.containers[" + strconv.Itoa(at) + "]",
		release: cmp.Or(parseRelease(k8s.ParseImage(containers[at].Image).Tag), parseRelease(m.Labels.Get("app.kubernetes.io/version")), parseRelease(chartVersion)),
		pod:     body.Spec.Template,
	}
}

func (c container) hasAzureSettings() bool {
	return slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool {
		return v.Name == "VNET_SUBNET_ID" || v.Name == nodeResourceGroupVariable || v.Name == tokenVariable
	}) || slices.ContainsFunc(slices.Concat(c.Command, c.Args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name == "-vnet-subnet-id" || name == "--vnet-subnet-id"
	})
}

// release is a version of the provider; zero if it is not known.
type release struct {
	audit.Version
	text string
}

var releasePattern = regexp.MustCompile(`^v?\d+\.\d+\.\d+(-.*)?$`)

// parseRelease passes over versions that were never released, such as those in a chart built from source.
func parseRelease(text string) release {
	version, _ := audit.ParseVersion(text)
	if releasePattern.MatchString(text) && (audit.From(0, 2).Through(0, 7).Contains(version) || version.AtLeast(1, 4)) {
		return release{version, text}
	}
	return release{}
}

func oldestRelease(all []*controller) release {
	var oldest release
	for _, c := range all {
		if !c.release.IsZero() && (oldest.IsZero() || c.release.Compare(oldest.Version) < 0) {
			oldest = c.release
		}
	}
	return oldest
}

// needControllers leaves the rule unchecked if there is none.
func needControllers(c *audit.Context) []*controller {
	found := controllers.Get(c)
	if len(found) == 0 && candidates.Whole(c) {
		c.Unchecked(audit.CauseElsewhere, "no controller is visible; with AKS node auto-provisioning, Azure runs and upgrades it")
	}
	return found
}
