package checks_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks"
)

func TestPacksAreComplete(t *testing.T) {
	assert.NoError(t, audit.Validate(checks.Packs()))
	rules := map[string]int{}
	for _, pack := range checks.Packs() {
		rules[pack.Name] = len(pack.Rules)
	}
	assert.Equal(t, map[string]int{"karmada": 26, "karpenter-azure": 22, "kubernetes": 23, "kueue": 32, "odh": 58}, rules)
}
