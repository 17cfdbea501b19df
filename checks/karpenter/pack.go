// Package karpenter holds the rules for upgrading Karpenter's Azure provider.
//
// Any value in the controller's environment or arguments may be its bootstrap token, or be expanded
// from it. So a message holds no parser's error, and a value only if process.describe finds it harmless.
package karpenter

import "upgrade-auditor/audit"

const (
	azureGroup = "karpenter.azure.com"
	repo       = "https://github.com/Azure/karpenter-provider-azure/"
)

// Pack judges the controller's options, NodePools and AKSNodeClasses.
var Pack = &audit.Pack{
	Name:  "karpenter-azure",
	Title: "Karpenter for Azure",
	Known: []audit.Version{
		audit.V(0, 6), audit.V(0, 7), audit.V(1, 4), audit.V(1, 5), audit.V(1, 6),
		audit.V(1, 7), audit.V(1, 10), audit.V(1, 12), audit.V(1, 13), audit.V(1, 14),
	},
	Inputs: audit.Inputs{controllers, nodePools},
	Detect: detect,
	Rules: []audit.Rule{
		requiredMissing, clusterEndpoint, resourceID, guid, network, memoryOverhead, provisionMode, sharedGallery,
		adminUsername, additionalTags, dnsServiceIP, runtimeSetting, badFlag,
		ignoredEnv, envSourceMissing, skipsConversion,
		removedVersion, deprecatedVersion, removedField, classRef, restrictedLabel, classInvalidValue,
	},
}

func detect(c *audit.Context) audit.Installation {
	served := c.Serves(azureGroup)
	if found := controllers.Get(c); served || len(found) > 0 {
		return audit.Installation{Present: true, Version: oldestRelease(found).text}
	}
	for pool := range nodePools.All(c) {
		if pool.namesAzure {
			return audit.Installation{Present: true}
		}
	}
	return audit.Installation{}
}
