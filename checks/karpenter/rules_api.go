package karpenter

import (
	"fmt"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	migrationDocs = "https://karpenter.sh/v1.0/upgrading/v1-migration/"
	apiSource     = repo + "tree/main/pkg/apis"
)

var removedVersion = audit.Rule{
	ID:      "karpenter-azure.api.removed-version",
	Impact:  audit.Blocking,
	Targets: audit.From(1, 4),
	Summary: "karpenter.sh/v1beta1 is still in use, and the target no longer has it.",
	Why: "The CustomResourceDefinition of NodePools or NodeClaims lists v1beta1 in status.storedVersions, so the target's definition cannot be applied. " +
		"Or a NodePool is karpenter.sh/v1beta1: a manifest, or an object of a server that has nothing newer.",
	Fix:    "On 0.7, rewrite every NodePool and NodeClaim, then cut status.storedVersions down to v1. Convert manifests to v1.",
	Source: migrationDocs,
	Inputs: audit.Inputs{k8s.CRDs},
	Check: func(c *audit.Context) {
		const fate = "is removed in 1.4"
		reportStored(c, "nodepools.karpenter.sh", "v1beta1", fate)
		reportStored(c, "nodeclaims.karpenter.sh", "v1beta1", fate)
		nodePools.Each(c, func(pool *nodePool) { reportWritten(c, pool.Object, "v1beta1", fate) })
	},
}

var deprecatedVersion = audit.Rule{
	ID:      "karpenter-azure.api.deprecated-version",
	Impact:  audit.Advisory,
	Targets: audit.From(1, 4),
	Summary: "The deprecated karpenter.azure.com/v1alpha2 is still in use.",
	Why:     "The CustomResourceDefinition of AKSNodeClasses lists v1alpha2 in status.storedVersions, or an AKSNodeClass is of that version. 1.14 still serves it.",
	Fix:     "Once on 1.4 or later, rewrite every AKSNodeClass as v1beta1, and remove v1alpha2 from status.storedVersions.",
	Source:  apiSource,
	Inputs:  audit.Inputs{k8s.CRDs, nodeClasses},
	Check: func(c *audit.Context) {
		const fate = "is deprecated from 1.4"
		reportStored(c, "aksnodeclasses."+azureGroup, "v1alpha2", fate)
		nodeClasses.Each(c, func(class *nodeClass) { reportWritten(c, class.Object, "v1alpha2", fate) })
	},
}

func reportStored(c *audit.Context, name, version, fate string) {
	if crd := k8s.StoringCRD(c, name, version); crd != nil {
		c.Report(crd.Object, "status.storedVersions", "status.storedVersions lists %q, which %s", version, fate)
	}
}

func reportWritten(c *audit.Context, object *audit.Object, version, fate string) {
	if object.Version() == version {
		c.Report(object, "apiVersion", "apiVersion is %q, which %s", object.APIVersion, fate)
	}
}

var removedField = audit.Rule{
	ID:      "karpenter-azure.api.removed-field",
	Impact:  audit.Blocking,
	Summary: "An object sets a field that the target no longer applies.",
	Why: "An AKSNodeClass has spec.imageVersion, which is gone in 0.6, so pinned nodes drift to the newest image. Or, from 0.7, a NodePool has " +
		"spec.template.spec.kubelet, or the annotation " + kubeletAnnotation + " in which conversion parks that block; the provider applies neither.",
	Fix:    "Move the kubelet settings to spec.kubelet and spec.maxPods of the AKSNodeClass, and remove the block and the annotation.",
	Source: apiSource,
	Inputs: audit.Inputs{nodeClasses},
	Check: func(c *audit.Context) {
		nodeClasses.Each(c, func(class *nodeClass) {
			if class.ImageVersion != "" {
				c.Add(class.Object, audit.Problem{
					Field:   "spec.imageVersion",
					Message: fmt.Sprintf("spec.imageVersion is %q, but images cannot be pinned from 0.6", class.ImageVersion),
					Fix:     "Remove the pin, and expect the nodes to move to the newest image.",
				})
			}
		})
		if c.Target.Below(0, 7) {
			return
		}
		nodePools.Each(c, func(pool *nodePool) {
			const ignored = "%s holds kubelet settings, which are not applied from 0.7"
			if field := "spec.template.spec.kubelet"; pool.hasKubelet {
				c.Report(pool.Object, field, ignored, field)
			}
			if field := "metadata.annotations[" + kubeletAnnotation + "]"; pool.hasParkedKubelet {
				c.Report(pool.Object, field, ignored, field)
			}
		})
	},
}
