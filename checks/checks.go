// Package checks lists the built-in rule packs.
package checks

import (
	"upgrade-auditor/audit"
	"upgrade-auditor/checks/karmada"
	"upgrade-auditor/checks/karpenter"
	"upgrade-auditor/checks/kubernetes"
	"upgrade-auditor/checks/kueue"
	"upgrade-auditor/checks/odh"
)

// Packs returns the built-in packs, sorted by name.
func Packs() []*audit.Pack {
	return []*audit.Pack{karmada.Pack, karpenter.Pack, kubernetes.Pack, kueue.Pack, odh.Pack}
}
