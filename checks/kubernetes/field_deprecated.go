package kubernetes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const ipvsDeprecated minor = 35

var deprecatedField = audit.Rule{
	ID:      "kubernetes.field.deprecated",
	Impact:  audit.Advisory,
	Summary: "An object uses a field, annotation or label that the target deprecates or ignores.",
	Why: "In pod specs: the annotations for sysctls (from 1.11), critical Pods (1.16), seccomp (1.27) and AppArmor (1.30), the last three " +
		"only where the field that replaces them is not set, and the beta node labels in a nodeSelector or node affinity (1.14 and 1.17). " +
		"Elsewhere: kube-proxy's ipvs mode (1.35), and the externalIPs of a Service that is neither headless nor ExternalName (1.36). " + podSpecsText,
	Fix:    "Use the replacement that the finding names.",
	Source: "https://kubernetes.io/docs/reference/labels-annotations-taints/",
	Inputs: audit.Inputs{podSpecs.inputs(), proxyConfigs, services},
	Check:  checkDeprecatedFields,
}

func checkDeprecatedFields(c *audit.Context) {
	judge := func(r *remarks) {
		for _, d := range r.deprecated {
			if d.from.reachedBy(c.Target) {
				c.Report(r.Object, d.field, "%s is deprecated from %s (use %s)", d.what, d.from, d.use)
			}
		}
	}
	podSpecs.each(c, judge)
	if ipvsDeprecated.reachedBy(c.Target) {
		for _, name := range proxyConfigNames {
			proxyConfigs.Named(kubeSystem, name).Each(c, judge)
		}
	}
	if c.Target.AtLeast(1, strictIPs) {
		services.Each(c, judge)
	}
}

type deprecation struct {
	from             minor
	field, what, use string
}

func (r *remarks) deprecate(from minor, field, what, use string) {
	r.deprecated = append(r.deprecated, deprecation{from, field, what, use})
}

func (r *remarks) notePodAnnotations(path string, t *podTemplate) {
	for _, annotation := range t.Metadata.Annotations {
		if from, use := t.Spec.replacementOf(annotation.Key); from != 0 {
			r.deprecate(from, path+"metadata.annotations["+annotation.Key+"]", "the annotation "+annotation.Key, use)
		}
	}
}

// replacementOf gives zero for an annotation that is current, or whose replacement is set too.
func (s *podSpec) replacementOf(annotation string) (from minor, use string) {
	switch prefix, name, _ := strings.Cut(annotation, "/"); {
	case prefix == "security.alpha.kubernetes.io" && (name == "sysctls" || name == "unsafe-sysctls"):
		return 11, "securityContext.sysctls"
	case annotation == "scheduler.alpha.kubernetes.io/critical-pod" && s.PriorityClassName == "":
		return 16, "priorityClassName"
	case annotation == "seccomp.security.alpha.kubernetes.io/pod" && s.SecurityContext.Seccomp == nil,
		prefix == "container.seccomp.security.alpha.kubernetes.io" && s.SecurityContext.Seccomp == nil && s.profilesOf(name).Seccomp == nil:
		return 27, "securityContext.seccompProfile"
	case prefix == "container.apparmor.security.beta.kubernetes.io" && s.SecurityContext.AppArmor == nil && s.profilesOf(name).AppArmor == nil:
		return 30, "securityContext.appArmorProfile"
	}
	return 0, ""
}

func (s *podSpec) profilesOf(name string) securityProfiles {
	for _, container := range slices.Concat(s.Containers, s.InitContainers) {
		if container.Name == name {
			return container.SecurityContext
		}
	}
	return securityProfiles{}
}

var betaNodeLabels = map[string]struct {
	from minor
	use  string
}{
	"beta.kubernetes.io/os":                    {14, "kubernetes.io/os"},
	"beta.kubernetes.io/arch":                  {14, "kubernetes.io/arch"},
	"failure-domain.beta.kubernetes.io/zone":   {17, "topology.kubernetes.io/zone"},
	"failure-domain.beta.kubernetes.io/region": {17, "topology.kubernetes.io/region"},
	"beta.kubernetes.io/instance-type":         {17, "node.kubernetes.io/instance-type"},
}

func (r *remarks) noteNodeLabels(path string, spec *podSpec) {
	note := func(field, key string) {
		if beta, found := betaNodeLabels[key]; found {
			r.deprecate(beta.from, path+field, "the node label "+key, beta.use)
		}
	}
	for _, label := range spec.NodeSelector {
		note("spec.nodeSelector", label.Key)
	}
	for _, term := range nodeSelectorTerms(spec.Affinity.Node) {
		for _, expression := range term.MatchExpressions {
			note("spec.affinity.nodeAffinity", expression.Key)
		}
	}
}

func nodeSelectorTerms(affinity *corev1.NodeAffinity) (terms []corev1.NodeSelectorTerm) {
	if affinity == nil {
		return nil
	}
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		terms = append(terms, required.NodeSelectorTerms...)
	}
	for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.Preference)
	}
	return terms
}

var proxyConfigNames = []string{kubeProxy, "kube-proxy-config"}

var proxyConfigs = audit.Body(audit.ConfigMaps, func(m *audit.Meta, body *k8s.ConfigMapBody) *remarks {
	r := remarks{Object: m.Object}
	for _, file := range body.Data {
		var config struct {
			Mode string `json:"mode"`
		}
		if yaml.Unmarshal([]byte(file.Value), &config) == nil && config.Mode == "ipvs" {
			r.deprecate(ipvsDeprecated, "data["+file.Key+"]", "kube-proxy's ipvs mode, which 1.40 is to turn off by default,", "nftables")
		}
	}
	return r.orNil()
}).If(func(m *audit.Meta) bool { return slices.Contains(proxyConfigNames, m.Name) })
