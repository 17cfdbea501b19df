package kubernetes

import (
	"slices"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const crdVersioning = "https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definition-versioning/"

var conversionNoBackend = audit.Rule{
	ID:      "kubernetes.crd.conversion-no-backend",
	Impact:  audit.Blocking,
	Summary: "A CustomResourceDefinition's conversion webhook has no backend.",
	Why: "A CRD whose served and stored versions are more than one converts between them. If the Service of its conversion webhook is missing, " +
		"lacks the port or has no ready endpoint, reads and writes fail, which stalls controllers and the deletion of namespaces.",
	Fix:    "Restore the conversion webhook.",
	Source: crdVersioning,
	Inputs: audit.Inputs{k8s.CRDs, backendServices, readySlices},
	Check:  checkConversions,
}

func checkConversions(c *audit.Context) {
	var converting []*audit.Object
	var references []*k8s.ServiceReference
	for crd := range k8s.CRDs.All(c) {
		conversion := crd.Spec.Conversion
		if service := conversion.Webhook.ClientConfig.Service; conversion.Strategy == "Webhook" && service != nil &&
			len(sortedSet(append(servedVersions(crd), crd.Status.StoredVersions...))) > 1 {
			converting, references = append(converting, crd.Object), append(references, service)
		}
	}
	b := backendsOf(c, references)
	for i, crd := range converting {
		if fault := b.fault(references[i]); fault != "" {
			c.Report(crd, "spec.conversion.webhook.clientConfig.service", "it converts through a webhook, but %s", fault)
		}
	}
}

func servedVersions(crd *k8s.CRD) (names []string) {
	for _, version := range crd.Spec.Versions {
		if version.Served {
			names = append(names, version.Name)
		}
	}
	return names
}

var storedVersion = audit.Rule{
	ID:      "kubernetes.crd.stored-version",
	Impact:  audit.Advisory,
	Summary: "A CustomResourceDefinition may have objects stored in a version that it no longer serves.",
	Why:     "status.storedVersions names a version that is not served. Kubernetes upgrades regardless, but refuses the update of the add-on that drops the version.",
	Fix:     "Rewrite every object of the CRD, then drop the version from status.storedVersions.",
	Source:  crdVersioning,
	Inputs:  audit.Inputs{k8s.CRDs},
	Check: func(c *audit.Context) {
		k8s.CRDs.Each(c, func(crd *k8s.CRD) {
			for _, stored := range crd.Status.StoredVersions {
				if !slices.Contains(servedVersions(crd), stored) {
					c.Report(crd.Object, "status.storedVersions", "the stored version %q is not served", stored)
				}
			}
		})
	},
}

type apiServiceBody struct {
	Spec struct {
		Service *k8s.ServiceReference `json:"service"`
	} `json:"spec"`
	Status conditionsStatus `json:"status"`
}

var unavailableAPIServices = audit.Body(audit.API("apiregistration.k8s.io", "APIService", "apiservices", "v1"),
	func(m *audit.Meta, body *apiServiceBody) *troubled {
		if available := body.Status.find("Available"); body.Spec.Service != nil && available.Status != "True" {
			return &troubled{m.Object, condition{Reason: available.Reason}} // The message changes with every probe.
		}
		return nil
	}).If((*audit.Meta).Stored)

var apiServiceUnavailable = audit.Rule{
	ID:      "kubernetes.apiservice.unavailable",
	Impact:  audit.Blocking,
	Summary: "An aggregated API is unavailable.",
	Why: "A stored APIService that is backed by a Service has no Available condition that is True. " +
		"Discovery is then partial, which stalls the deletion of namespaces and many deployment tools.",
	Fix:    "Repair the API's server, or delete the APIService.",
	Source: "https://kubernetes.io/docs/concepts/extend-kubernetes/api-extension/apiserver-aggregation/",
	Inputs: audit.Inputs{unavailableAPIServices},
	Check: func(c *audit.Context) {
		unavailableAPIServices.Each(c, func(s *troubled) {
			c.Report(s.Object, "status.conditions[Available]", "it is not Available, for the reason %q", s.Reason)
		})
	},
}
