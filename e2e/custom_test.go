package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

func testCustomRuleLive(t *testing.T, s *stage) {
	const rule = "custom.small-widgets"
	config := lab.WriteFile(t, "config.yaml", `
customRules:
  - id: custom.small-widgets
    resource: shop.example.com/v1/widgets
    impact: blocking
    expression: object.spec.size < 10
    message: is too large
    fix: Shrink it.
`)
	widget := func(spec string) string {
		return fmt.Sprintf("{apiVersion: shop.example.com/v1, kind: Widget, metadata: {name: w, namespace: shop}, spec: %s}", spec)
	}
	s.holdYAML(t, "---\n"+widget("{size: 1}"))

	role, stderr, code := lab.Run(t, "rbac", "--config", config)
	require.Zero(t, code, stderr)
	assert.Contains(t, role, "widgets")
	s.grant(t, role)
	server := lab.Serve(t, "--kubeconfig", s.AuditorKubeconfig, "--config", config)
	awaitViolations(t, server, rule, 0)
	awaitVerdict(t, server, audit.VerdictReady)

	s.Apply(t, "---\n"+widget("{size: 11}"))
	awaitViolations(t, server, rule, 1)
	finding := servedReport(t, server).Findings[0]
	assert.Equal(t, []string{"Widget", "w", "is too large", "Shrink it."}, []string{finding.Kind, finding.Name, finding.Message, finding.Fix})

	s.Apply(t, "---\n"+widget("{colour: red}")) // The expression fails without a size.
	awaitVerdict(t, server, audit.VerdictUnknown)
	assert.Equal(t, audit.Unknown, ruleResult(t, servedReport(t, server), rule).State)
}
