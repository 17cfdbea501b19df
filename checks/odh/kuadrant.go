package odh

import (
	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const kuadrantNamespace = "kuadrant-system"

type conditionsBody struct {
	Status struct {
		Conditions k8s.Conditions `json:"conditions"`
	} `json:"status"`
}

// gatewayPart is the Kuadrant or the Authorino.
type gatewayPart struct {
	ready, manifest bool
	faults          []string
}

func newGatewayPart(m *audit.Meta, body *conditionsBody) *gatewayPart {
	return &gatewayPart{ready: body.Status.Conditions.AnyTrue("Ready"), manifest: !m.Stored() && body.Status.Conditions == nil}
}

var kuadrants = audit.Body(audit.API("kuadrant.io", "Kuadrant", "kuadrants", "v1beta1"), newGatewayPart)

type authorinoBody struct {
	conditionsBody
	Spec struct {
		Listener struct {
			TLS struct {
				Enabled       bool `json:"enabled"`
				CertSecretRef struct {
					Name string `json:"name"`
				} `json:"certSecretRef"`
			} `json:"tls"`
		} `json:"listener"`
	} `json:"spec"`
}

var authorinos = audit.Body(audit.API("operator.authorino.kuadrant.io", "Authorino", "authorinos", "v1beta1"),
	func(m *audit.Meta, body *authorinoBody) *gatewayPart {
		part := newGatewayPart(m, &body.conditionsBody)
		if !body.Spec.Listener.TLS.Enabled {
			part.faults = append(part.faults, "does not set spec.listener.tls.enabled to true")
		}
		if body.Spec.Listener.TLS.CertSecretRef.Name == "" {
			part.faults = append(part.faults, "does not set spec.listener.tls.certSecretRef.name")
		}
		return part
	})

var servesLLMs = exists("an LLMInferenceService", llmInferenceServices)

var kuadrantReadiness = when(from2To3, servesLLMs)(audit.Rule{
	ID:      "odh.components.kserve.kuadrant-readiness",
	Impact:  audit.Blocking,
	Summary: "LLMInferenceServices need Kuadrant, which is missing or not ready.",
	Why:     "In 3.x Kuadrant guards LLMInferenceServices. The Kuadrant kuadrant-system/kuadrant must exist, with a Ready condition that is True.",
	Fix:     "Install or repair Kuadrant.",
	Source:  componentsSource,
	Inputs:  audit.Inputs{kuadrants},
	Check:   checkGatewayPart(kuadrants, "Kuadrant", "kuadrant"),
})

var authorinoReadiness = when(from2To3, servesLLMs)(audit.Rule{
	ID:      "odh.components.kserve.authorino-tls-readiness",
	Impact:  audit.Blocking,
	Summary: "LLMInferenceServices need an Authorino that is ready and listens with TLS.",
	Why: "In 3.x Authorino authorises requests to LLMInferenceServices. The Authorino kuadrant-system/authorino must exist, be Ready, " +
		"enable TLS on its listener and name a certificate Secret. The Secret itself is not looked up.",
	Fix:    "Install or repair Authorino, and enable TLS on its listener with a certificate.",
	Source: componentsSource,
	Inputs: audit.Inputs{authorinos},
	Check:  checkGatewayPart(authorinos, "Authorino", "authorino"),
})

func checkGatewayPart(in audit.Input[gatewayPart], kind, name string) func(*audit.Context) {
	title := kind + " " + kuadrantNamespace + "/" + name
	return func(c *audit.Context) {
		part, missing := k8s.LookUp(c, in, kuadrantNamespace, name)
		if missing {
			reportPlatform(c, "", "there is no %s", title)
		}
		if part == nil {
			return
		}
		if part.manifest && c.Scope() == audit.ScopeFiles {
			c.Lacks("%s is a manifest, which has no status; audit the cluster", title)
		} else if !part.ready {
			reportPlatform(c, "", "%s is not Ready", title)
		}
		for _, fault := range part.faults {
			reportPlatform(c, "", "%s %s", title, fault)
		}
	}
}
