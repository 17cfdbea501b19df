// Package karmada holds the rules for upgrading Karmada.
package karmada

import (
	"cmp"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	policyGroup  = "policy.karmada.io"
	clusterGroup = "cluster.karmada.io"
	workGroup    = "work.karmada.io"

	docs             = "https://karmada.io/docs/"
	validationSource = "https://github.com/karmada-io/karmada/blob/master/pkg/util/validation/validation.go"

	// rejection ends the Why of every rule on admission.
	rejection = " The target's admission rejects such a policy: it stays stored, but every later update fails, even Karmada's own changes to finalizers."
)

// Pack judges the policies stored in a Karmada API server.
var Pack = &audit.Pack{
	Name:   "karmada",
	Title:  "Karmada",
	Known:  audit.Minors(1, 5, 18),
	Inputs: audit.Inputs{components},
	Detect: detect,
	Rules: []audit.Rule{
		affinityConflict, affinityName, fieldSelector, overflow, tolerationOperator, workloadAffinity,
		spreadFieldAndLabel, spreadGroupBounds, spreadClusterMissing, spreadDuplicateField,
		failoverPropagateDeps, failoverInvalidValue,
		nameTooLong, preemptionUnnamed, permanentID, suspensionConflict, selectorNamespace,
		overrideMixedForms, overrideMetadata, overrideImagePath, overrideFieldOverrider,
		immutableField, removedLabel, deprecatedField, clusterMissing, overrideMissing,
	},
}

const controllerManager = "karmada-controller-manager"

// component is a Deployment of Karmada's control plane, in the host cluster.
type component struct {
	*audit.Object
	isManager              bool
	managerTag, webhookTag string
}

type componentBody struct {
	Spec struct {
		Template struct {
			Spec struct {
				Containers []struct {
					Image string `json:"image"`
				} `json:"containers"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

var components = audit.Body(audit.Deployments, func(m *audit.Meta, body *componentBody) *component {
	found := component{isManager: m.Name == controllerManager}
	for _, container := range body.Spec.Template.Spec.Containers {
		switch image := k8s.ParseImage(container.Image); image.Base() {
		case controllerManager:
			found.isManager, found.managerTag = true, versionTag(image)
		case "karmada-webhook":
			found.webhookTag = versionTag(image)
		}
	}
	if found == (component{}) {
		return nil
	}
	return &component{m.Object, found.isManager, found.managerTag, found.webhookTag}
})

func versionTag(image k8s.Image) string {
	if _, err := audit.ParseVersion(image.Tag); err != nil {
		return ""
	}
	return image.Tag
}

func detect(c *audit.Context) audit.Installation {
	if !c.Serves(policyGroup) && (c.Scope() == audit.ScopeCluster || !c.Serves(clusterGroup) && !c.Serves(workGroup)) {
		return controlPlane(c)
	}
	found := audit.Installation{Present: true}
	if c.Installed.IsZero() {
		c.Try(func() { found.Version = controlPlane(c).Version })
	}
	return found
}

func controlPlane(c *audit.Context) audit.Installation {
	var found audit.Installation
	var managerTag, webhookTag string
	for deployment := range components.All(c) {
		managerTag, webhookTag = cmp.Or(managerTag, deployment.managerTag), cmp.Or(webhookTag, deployment.webhookTag)
		if deployment.isManager {
			found.Elsewhere = "this cluster only hosts Karmada's control plane; point --kubeconfig or --context at the Karmada API server, which holds the policies"
		}
	}
	found.Version = cmp.Or(managerTag, webhookTag)
	return found
}
