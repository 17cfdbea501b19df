package karpenter

import (
	"slices"
	"strings"
	"unicode/utf8"

	"upgrade-auditor/audit"
)

var classRef = audit.Rule{
	ID:      "karpenter-azure.nodepool.class-ref",
	Impact:  audit.Blocking,
	Summary: "A NodePool does not refer to a usable AKSNodeClass.",
	Why: "spec.template.spec.nodeClassRef has no name, or names an AKSNodeClass that does not exist or is being deleted. From 1.4 its group must also be " +
		azureGroup + " and its kind " + classKind + ": the controller ignores any other pool, and both fields become immutable. Pools of another provider are left out.",
	Fix:    "Create the AKSNodeClass, or correct the reference before the upgrade.",
	Source: "https://karpenter.sh/docs/concepts/nodepools/",
	Inputs: audit.Inputs{nodeClasses},
	Check: func(c *audit.Context) {
		nodePools.Each(c, func(pool *nodePool) {
			report := func(key, value, what string) {
				field := "spec.template.spec.nodeClassRef." + key
				c.Report(pool.Object, field, "%s is %q, %s", field, value, what)
			}
			ref := pool.class
			if ref.Name == "" {
				report("name", "", "so the pool has no class")
			} else if class := nodeClasses.Get(c, "", ref.Name); class != nil && class.deleting {
				report("name", ref.Name, "which is being deleted")
			} else if class == nil && nodeClasses.Missing(c, "", ref.Name) {
				report("name", ref.Name, "which is no "+classKind)
			}
			if c.Target.AtLeast(1, 4) && ref.Group != azureGroup {
				report("group", ref.Group, "not "+azureGroup)
			}
			if c.Target.AtLeast(1, 4) && ref.Kind != classKind {
				report("kind", ref.Kind, "not "+classKind)
			}
		})
	},
}

const aksDomain = "kubernetes.azure.com"

// providerLabels are the names allowed under karpenter.azure.com.
var providerLabels = map[string]audit.Range{
	"sku-name": always, "sku-family": always, "sku-version": always, "sku-cpu": always, "sku-memory": always,
	"sku-networking-accelerated": always, "sku-storage-premium-capable": always, "sku-storage-ephemeralos-maxsize": always,
	"sku-gpu-name": always, "sku-gpu-manufacturer": always, "sku-gpu-count": always,

	"sku-accelerator":              audit.Through(0, 7),
	"sku-encryptionathost-capable": audit.Through(0, 7),
	"aksnodeclass":                 audit.From(1, 4),
	"sku-series":                   audit.From(1, 6),
	"placement-scope":              audit.From(1, 12),
	"sku-storage-ultra-ssd":        audit.From(1, 14),
}

var (
	// aksLabels are the names allowed under kubernetes.azure.com.
	aksLabels = []string{
		"mode", "scalesetpriority", "priority", "fips_enabled", "os-sku", "cluster",
		"sku-cpu", "sku-memory", "ebpf-dataplane", "ebpf-host-routing", "network-policy", "hostedvm",
	}
	legacyAKSLabels = []string{"agentpool", "storageprofile", "storagetier", "accelerator"}
)

func restricted(key string, target audit.Version) bool {
	switch domain, name, _ := strings.Cut(key, "/"); {
	case strings.HasSuffix(domain, azureGroup):
		versions, listed := providerLabels[name]
		return domain != azureGroup || !listed || !versions.Contains(target)
	case target.Below(1, 13):
		return false
	case strings.HasSuffix(domain, aksDomain):
		return domain != aksDomain || !slices.Contains(aksLabels, name)
	}
	return slices.Contains(legacyAKSLabels, key)
}

var restrictedLabel = audit.Rule{
	ID:      "karpenter-azure.nodepool.restricted-label",
	Impact:  audit.Blocking,
	Summary: "A NodePool uses a label key that the target reserves.",
	Why: "A key in the template's labels or requirements is in the domain " + azureGroup + " or below it, and is not one of the target's well-known labels; " +
		"sku-accelerator and sku-encryptionathost-capable are gone from 1.4. From 1.13 the same holds for " + aksDomain +
		", and agentpool, storageprofile, storagetier and accelerator are reserved. The target's schema rejects the pool.",
	Fix:    "Use a well-known key, or one in your own domain.",
	Source: apiSource,
	Check: func(c *audit.Context) {
		nodePools.Each(c, func(pool *nodePool) {
			for _, label := range pool.labelKeys {
				if restricted(label.key, c.Target) {
					c.Report(pool.Object, label.field, "%s has %q, which is restricted in %s", label.field, label.key, c.Target)
				}
			}
		})
	},
}

var classInvalidValue = audit.Rule{
	ID:      "karpenter-azure.nodeclass.invalid-value",
	Impact:  audit.Blocking,
	Summary: "An AKSNodeClass has a value that the target's schema rejects.",
	Why: "imageFamily is not Ubuntu2204 or AzureLinux, or from 1.6 Ubuntu or Ubuntu2404; osDiskSizeGB is below 100 (from 1.4: 30) or, from 1.6, above 2048; " +
		"or, from 0.7, maxPods is outside 10 to 250. From 1.6, fipsMode FIPS cannot go with Ubuntu2204 or Ubuntu2404, " +
		`a tag's key may have at most 512 characters and none of < > % & \ ?, and its value at most 256.`,
	Fix:    "Correct the value.",
	Source: apiSource,
	Inputs: audit.Inputs{nodeClasses},
	Check: func(c *audit.Context) {
		nodeClasses.Each(c, func(class *nodeClass) {
			judgeImage(c, class)
			judgeSizes(c, class)
			if c.Target.AtLeast(1, 6) {
				judgeClassTags(c, class)
			}
		})
	},
}

func judgeImage(c *audit.Context, class *nodeClass) {
	if class.ImageFamily == nil {
		return
	}
	family, families := *class.ImageFamily, []string{"Ubuntu2204", "AzureLinux"}
	if c.Target.AtLeast(1, 6) {
		families = append(families, "Ubuntu", "Ubuntu2404")
	}
	if !slices.Contains(families, family) {
		c.Report(class.Object, "spec.imageFamily", "spec.imageFamily is %q, not one of %s", family, strings.Join(families, ", "))
	}
	if c.Target.AtLeast(1, 6) && class.FIPSMode == "FIPS" && (family == "Ubuntu2204" || family == "Ubuntu2404") {
		c.Report(class.Object, "spec.fipsMode", "spec.fipsMode is FIPS, which the image family %q does not support", family)
	}
}

func judgeSizes(c *audit.Context, class *nodeClass) {
	minDisk := int64(100)
	if c.Target.AtLeast(1, 4) {
		minDisk = 30
	}
	switch disk := class.OSDiskSizeGB; {
	case disk == nil:
	case *disk < minDisk:
		c.Report(class.Object, "spec.osDiskSizeGB", "spec.osDiskSizeGB is %d, below %d", *disk, minDisk)
	case *disk > 2048 && c.Target.AtLeast(1, 6):
		c.Report(class.Object, "spec.osDiskSizeGB", "spec.osDiskSizeGB is %d, above 2048", *disk)
	}
	if pods := class.MaxPods; pods != nil && c.Target.AtLeast(0, 7) && (*pods < 10 || *pods > 250) {
		c.Report(class.Object, "spec.maxPods", "spec.maxPods is %d, outside 10 to 250", *pods)
	}
}

func judgeClassTags(c *audit.Context, class *nodeClass) {
	for _, tag := range class.Tags {
		if utf8.RuneCountInString(tag.Key) > maxTagKey || strings.ContainsAny(tag.Key, badInTagKey) {
			c.Report(class.Object, "spec.tags", "spec.tags has the key %q, which has over %d characters or one of %s", tag.Key, maxTagKey, badInTagKey)
		}
		if utf8.RuneCountInString(tag.Value) > maxTagValue {
			c.Report(class.Object, "spec.tags", "spec.tags has a value of over %d characters for %q", maxTagValue, tag.Key)
		}
	}
}
