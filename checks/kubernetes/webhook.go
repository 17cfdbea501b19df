package kubernetes

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const webhookPractices = "https://kubernetes.io/docs/concepts/cluster-administration/admission-webhooks-good-practices/"

// webhookConfiguration holds the webhooks that fail closed, have rules and are backed by a Service.
type webhookConfiguration struct {
	*audit.Object
	webhooks []webhook
}

type webhook struct {
	Name              string                `json:"name"`
	ClientConfig      k8s.ClientConfig      `json:"clientConfig"`
	FailurePolicy     string                `json:"failurePolicy"`
	Rules             []admissionRule       `json:"rules"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	ObjectSelector    *metav1.LabelSelector `json:"objectSelector"`
	MatchConditions   []struct{}            `json:"matchConditions"`
}

type admissionRule struct {
	Operations []string `json:"operations"`
	APIGroups  []string `json:"apiGroups"`
	Resources  []string `json:"resources"`
	Scope      string   `json:"scope"`
}

type webhooksBody struct {
	Webhooks []webhook `json:"webhooks"`
}

func newWebhookConfiguration(m *audit.Meta, body *webhooksBody) *webhookConfiguration {
	webhooks := slices.DeleteFunc(body.Webhooks, func(w webhook) bool {
		return w.FailurePolicy == "Ignore" || w.ClientConfig.Service == nil || len(w.Rules) == 0
	})
	if len(webhooks) == 0 {
		return nil
	}
	return &webhookConfiguration{m.Object, webhooks}
}

const admissionGroup = "admissionregistration.k8s.io"

var (
	validatingWebhooks = audit.Body(audit.API(admissionGroup, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", "v1"), newWebhookConfiguration)
	mutatingWebhooks   = audit.Body(audit.API(admissionGroup, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", "v1"), newWebhookConfiguration)
)

// eachWebhook walks the webhooks that fail closed, with a way to their backends.
func eachWebhook(c *audit.Context, judge func(configuration *audit.Object, w *webhook, b backends)) {
	configurations := slices.AppendSeq(slices.Collect(validatingWebhooks.All(c)), mutatingWebhooks.All(c))
	var references []*k8s.ServiceReference
	for _, configuration := range configurations {
		for _, w := range configuration.webhooks {
			references = append(references, w.ClientConfig.Service)
		}
	}
	b := backendsOf(c, references)
	for _, configuration := range configurations {
		for i := range configuration.webhooks {
			judge(configuration.Object, &configuration.webhooks[i], b)
		}
	}
}

var webhookNoBackend = audit.Rule{
	ID:      "kubernetes.webhook.no-backend",
	Impact:  audit.Blocking,
	Summary: "An admission webhook that fails closed has no backend.",
	Why: "Unless its failurePolicy is Ignore, a webhook whose Service is missing, lacks the port or has no ready endpoint refuses every request " +
		"that it matches. That is blocking if its rules cover a built-in API group, and advisory for custom resources alone. " +
		"Webhooks behind a URL or an ExternalName Service are not judged, and nothing is ever called.",
	Fix:    "Restore the backend, or delete the configuration.",
	Source: webhookPractices,
	Inputs: audit.Inputs{validatingWebhooks, mutatingWebhooks, backendServices, readySlices},
	Check: func(c *audit.Context) {
		eachWebhook(c, func(configuration *audit.Object, w *webhook, b backends) {
			if fault := b.fault(w.ClientConfig.Service); fault != "" {
				impact := audit.Advisory
				if slices.ContainsFunc(w.Rules, admissionRule.coversBuiltIn) {
					impact = audit.Blocking
				}
				c.ReportAs(impact, configuration, "webhooks["+w.Name+"].clientConfig.service", "the webhook %q fails closed, and %s", w.Name, fault)
			}
		})
	},
}

// builtInGroups are those of k8s.io/api and of the two extension servers. Many add-ons have groups under k8s.io too.
var builtInGroups = append(strings.Fields(`
	admission.k8s.io admissionregistration.k8s.io apidiscovery.k8s.io apiextensions.k8s.io apiregistration.k8s.io apps
	authentication.k8s.io authorization.k8s.io autoscaling batch certificates.k8s.io coordination.k8s.io discovery.k8s.io
	events.k8s.io extensions flowcontrol.apiserver.k8s.io imagepolicy.k8s.io internal.apiserver.k8s.io lifecycle.k8s.io
	networking.k8s.io node.k8s.io policy rbac.authorization.k8s.io resource.k8s.io scheduling.k8s.io storage.k8s.io
	storagemigration.k8s.io`), "")

func (r admissionRule) coversBuiltIn() bool {
	return slices.ContainsFunc(builtInGroups, func(group string) bool { return k8s.Covers(r.APIGroups, group) })
}

var webhookBlocksRecovery = audit.Rule{
	ID:      "kubernetes.webhook.blocks-recovery",
	Impact:  audit.Advisory,
	Summary: "An admission webhook intercepts what its own return depends on.",
	Why: "Once its node is drained, a webhook that fails closed comes back only if Pods can be created in kube-system and in its own namespace, " +
		"and kubelets can write their Nodes and their Leases in kube-node-lease. It is at risk if it intercepts one of those, however healthy " +
		"it is now. Webhooks with matchConditions or an objectSelector, or behind a URL or an ExternalName Service, are not judged.",
	Fix:    "Exclude those namespaces and resources from the webhook.",
	Source: webhookPractices,
	Inputs: audit.Inputs{validatingWebhooks, mutatingWebhooks, backendServices, k8s.Namespaces},
	Check: func(c *audit.Context) {
		eachWebhook(c, func(configuration *audit.Object, w *webhook, b backends) { checkRecovery(c, configuration, w, b) })
	},
}

// vitalRequest is a request without which a drained webhook cannot return.
type vitalRequest struct {
	group, resource string
	namespace       string // "" for a resource of the whole cluster
	operations      []string
}

var (
	create         = []string{"CREATE"}
	createOrUpdate = []string{"CREATE", "UPDATE"}
)

func checkRecovery(c *audit.Context, configuration *audit.Object, w *webhook, b backends) {
	if len(w.MatchConditions) > 0 || !isEmpty(w.ObjectSelector) {
		return
	}
	for _, request := range []vitalRequest{
		{"", "pods", kubeSystem, create},
		{"", "pods", w.ClientConfig.Service.Namespace, create},
		{"coordination.k8s.io", "leases", "kube-node-lease", createOrUpdate},
		{"", "nodes", "", createOrUpdate},
	} {
		if !slices.ContainsFunc(w.Rules, request.matches) || !w.selectsNamespace(c, configuration, request.namespace) {
			continue
		}
		var service *backendService
		if c.Try(func() { service, _ = b.service(w.ClientConfig.Service) }); !service.external() {
			c.Report(configuration, "webhooks["+w.Name+"].rules", "the webhook %q fails closed, and intercepts %s", w.Name, request)
		}
	}
}

func (v vitalRequest) String() string {
	if v.namespace == "" {
		return v.resource
	}
	return v.resource + " in " + v.namespace
}

// matches follows the API server, for which the subresource * also covers the resource itself.
func (v vitalRequest) matches(rule admissionRule) bool {
	otherScope := "Cluster"
	if v.namespace == "" {
		otherScope = "Namespaced"
	}
	return rule.Scope != otherScope && k8s.Covers(rule.APIGroups, v.group) &&
		slices.ContainsFunc(v.operations, func(operation string) bool { return k8s.Covers(rule.Operations, operation) }) &&
		slices.ContainsFunc(rule.Resources, func(resource string) bool {
			resource = strings.TrimSuffix(resource, "/*")
			return resource == v.resource || resource == "*"
		})
}

func (w *webhook) selectsNamespace(c *audit.Context, configuration *audit.Object, namespace string) bool {
	if namespace == "" || isEmpty(w.NamespaceSelector) {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(w.NamespaceSelector)
	if err != nil {
		c.Unknown("the namespaceSelector of the webhook %q in %s is not valid; correct it", w.Name, configuration)
		return false
	}
	return selector.Matches(k8s.NamespaceLabels(c, namespace))
}
