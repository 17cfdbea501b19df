package kueue

import (
	"fmt"
	"slices"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	storedVersionsField = "status.storedVersions"
	restore             = "Export the objects, delete the CustomResourceDefinition, upgrade, and restore them as v1beta1."
)

var undefinedVersions = []struct {
	plurals  []string // nil for all
	versions []string
	targets  audit.Range
	impact   audit.Impact
	fix      string
}{
	{
		[]string{"clusterqueues", "localqueues", "queues", "resourceflavors", "workloads"}, []string{"v1alpha1", "v1alpha2"}, audit.Range{}, audit.Prohibited,
		"Nothing converts the objects of Kueue 0.1 and 0.2. Drain the queues, uninstall Kueue, install the target, and rewrite the objects.",
	},
	{[]string{"multikueueclusters", "multikueueconfigs"}, []string{"v1alpha1"}, since(9), audit.Blocking, restore},
	{[]string{"cohorts"}, []string{"v1alpha1"}, since(13), audit.Blocking, restore + " Rename spec.parent to spec.parentName."},
	{[]string{"topologies"}, []string{"v1alpha1"}, since(14), audit.Blocking, restore + " Clear their finalizers so that the definition can go."},
	{nil, []string{"v1beta2"}, audit.Through(0, 14), audit.Prohibited, "Choose 0.15 or later: there is no way back across the change of storage version."},
}

var storedVersionRemoved = audit.Rule{
	ID:      "kueue.crd.stored-version-removed",
	Impact:  audit.Blocking,
	Summary: "A Kueue CustomResourceDefinition has stored a version that the target does not define.",
	Why: "The API server refuses a definition that drops a version listed in status.storedVersions, even if no object is left. " +
		"v1alpha1 is gone for the MultiKueue kinds from 0.9, cohorts from 0.13 and topologies from 0.14. " +
		"There is no upgrade path from the alpha versions of queues, flavors and workloads, nor from v1beta2 to a target before 0.15.",
	Fix:    restore,
	Source: repo + "tree/main/CHANGELOG",
	Inputs: audit.Inputs{k8s.CRDs},
	Check: func(c *audit.Context) {
		eachStoredVersion(c, func(crd *k8s.CRD, version string) {
			for _, row := range undefinedVersions {
				if row.targets.Contains(c.Target) && slices.Contains(row.versions, version) && (row.plurals == nil || slices.Contains(row.plurals, crd.Spec.Names.Plural)) {
					message := fmt.Sprintf("%s lists %q, which Kueue %s does not define", storedVersionsField, version, c.Target)
					c.Add(crd.Object, audit.Problem{Impact: row.impact, Field: storedVersionsField, Message: message, Fix: row.fix})
				}
			}
		})
	},
}

var v1beta1Stored = audit.Rule{
	ID:      "kueue.crd.v1beta1-stored",
	Impact:  audit.Advisory,
	Targets: since(16),
	Summary: "A Kueue CustomResourceDefinition may still have objects stored as v1beta1.",
	Why: "status.storedVersions lists v1beta1. Kueue stores v1beta2 from 0.16 and has deprecated v1beta1; " +
		"the release that removes it cannot be applied while it is listed.",
	Fix:    "On 0.16 or later, rewrite every object with Kueue's migration script, then remove v1beta1 from status.storedVersions yourself.",
	Source: repo + "blob/main/CHANGELOG/CHANGELOG-0.16.md",
	Inputs: audit.Inputs{k8s.CRDs},
	Check: func(c *audit.Context) {
		eachStoredVersion(c, func(crd *k8s.CRD, version string) {
			if version == "v1beta1" {
				c.Report(crd.Object, storedVersionsField, "%s lists the deprecated %q", storedVersionsField, version)
			}
		})
	},
}

func eachStoredVersion(c *audit.Context, judge func(*k8s.CRD, string)) {
	seen := false
	for crd := range k8s.CRDs.All(c) {
		if crd.Spec.Group != group {
			continue
		}
		for _, version := range crd.Status.StoredVersions {
			seen = true
			judge(crd, version)
		}
	}
	if !seen {
		k8s.CRDs.Whole(c) // Only a live definition says what is stored.
	}
}
