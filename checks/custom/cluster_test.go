package custom_test

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/format"
	"upgrade-auditor/internal/lab"
)

func TestRulesJudgeALiveCluster(t *testing.T) {
	cluster := lab.Start(t, lab.Options{})
	cluster.Apply(t, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: loud, namespace: web}, data: {level: debug}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: quiet, namespace: web}, data: {level: info}}`)
	config := lab.WriteFile(t, "config.yaml", `
customRules:
  - {id: custom.absent, resource: example.com/v1/widgets, impact: blocking, expression: "false"}
  - id: custom.debug
    resource: v1/configmaps
    impact: blocking
    expression: object.apiVersion == 'v1' && object.kind == 'ConfigMap' && object.?data.level.orValue('') != 'debug'
  - {id: custom.secret, resource: v1/secrets, impact: blocking, expression: "false"}
`)
	stdout, stderr, code := lab.Run(t, "audit", "--kubeconfig", cluster.Kubeconfig, "--config", config, "--rules", "custom.*", "-o", "json")
	require.Equal(t, 1, code, stderr)
	var output struct {
		Clusters []format.Cluster `json:"clusters"`
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &output))
	report := output.Clusters[0]
	require.Len(t, report.Findings, 1)
	assert.Equal(t, "loud", report.Findings[0].Name)
	assert.Equal(t, audit.Skipped, report.Rules[0].State)
	assert.Equal(t, audit.Failed, report.Rules[1].State)
	assert.Equal(t, audit.CauseSecrets, report.Rules[2].Cause)
}
