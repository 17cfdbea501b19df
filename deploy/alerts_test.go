// Package deploy_test checks what an admin applies against the programs that will read it.
package deploy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"upgrade-auditor/internal/lab"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestAlerts(t *testing.T) {
	lab.Output(t, "promtool", "test", "rules", "prometheus/alerts_test.yaml")
}

func TestEveryAlertHasATestAndARunbook(t *testing.T) {
	alerts := read(t, "prometheus/alerts.yaml")
	names := regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(alerts, -1)
	require.NotEmpty(t, names)
	for _, match := range names {
		name := match[1]
		assert.Contains(t, read(t, "prometheus/alerts_test.yaml"), "alertname: "+name+"\n")
		assert.Contains(t, read(t, "../docs/runbooks.md"), "\n## "+name+"\n")
		assert.Contains(t, alerts, "runbook_url: docs/runbooks.md#"+strings.ToLower(name)+"\n")
	}
}

func TestPrometheusRuleWithAnotherClusterLabel(t *testing.T) {
	const runbooks = "https://example.com/runbooks"
	rule := lab.Objects(t, renderChart(t, "--show-only=templates/prometheus-rule.yaml",
		"--set=alerts.enabled=true,alerts.clusterLabel=site,alerts.runbookURL="+runbooks))[0]
	groups, err := yaml.Marshal(rule.Object["spec"])
	require.NoError(t, err)

	cases := lab.WriteFile(t, "alerts_test.yaml", strings.NewReplacer("{cluster", "{site", "docs/runbooks.md", runbooks).
		Replace(read(t, "prometheus/alerts_test.yaml")))
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(cases), "alerts.yaml"), groups, 0o600))
	lab.Output(t, "promtool", "test", "rules", cases)
}
