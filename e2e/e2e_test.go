// Package e2e tests the built binary as its users run it, on files and on real API servers.
package e2e

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/format"
	"upgrade-auditor/internal/lab"
)

const (
	metric = "upgrade_auditor_"

	badQueueRule = "kueue.job.queue-name-invalid"
	// withKueue makes the pack apply where Kueue itself is not installed.
	withKueue = "--installed=kueue=0.10"
)

// queuedJob is a Job in a Kueue queue. A queue name with a capital letter breaks badQueueRule.
func queuedJob(namespace, name, queue string, suspend bool) string {
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata: {namespace: %s, name: %s, labels: {kueue.x-k8s.io/queue-name: %s}}
spec:
  suspend: %t
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "main:1"}]}}
`, namespace, name, queue, suspend)
}

func badJob(namespace, name string) string { return queuedJob(namespace, name, "Bad_Queue", true) }

func decodeReports(t require.TestingT, text string) []*format.Cluster {
	var document struct {
		Clusters []*format.Cluster `json:"clusters"`
	}
	require.NoError(t, json.Unmarshal([]byte(text), &document))
	require.NotEmpty(t, document.Clusters)
	return document.Clusters
}

// runAudit audits one cluster, or files, and returns the report and the exit status.
func runAudit(t *testing.T, args ...string) (*format.Cluster, int) {
	t.Helper()
	stdout, stderr, code := lab.Run(t, append([]string{"audit", "-o", "json"}, args...)...)
	require.Contains(t, []int{0, 1, 3}, code, stderr)
	return decodeReports(t, stdout)[0], code
}

func servedReport(t require.TestingT, s *lab.Server) *format.Cluster {
	return decodeReports(t, lab.Get(t, s.UIURL+"/report.json"))[0]
}

func ruleResult(t require.TestingT, report *format.Cluster, id string) audit.RuleResult {
	i := slices.IndexFunc(report.Rules, func(r audit.RuleResult) bool { return r.ID == id })
	require.NotEqual(t, -1, i, "no rule %s", id)
	return report.Rules[i]
}

// reported names the objects that a rule has findings on.
func reported(report *format.Cluster, rule string) (names []string) {
	for _, f := range report.Findings {
		if f.Rule == rule {
			names = append(names, f.Name)
		}
	}
	return names
}

func rulesIn(report *format.Cluster, state audit.State) (rules []string) {
	for _, rule := range report.Rules {
		if rule.State == state {
			rules = append(rules, rule.ID+": "+rule.Reason)
		}
	}
	return rules
}

func awaitViolations(t *testing.T, s *lab.Server, rule string, want float64) {
	t.Helper()
	s.AwaitMetric(t, metric+"rule_violations", lab.Labels{"rule": rule}, want)
}

func awaitVerdict(t *testing.T, s *lab.Server, verdict audit.Verdict) {
	t.Helper()
	s.AwaitMetric(t, metric+"cluster_verdict", lab.Labels{"verdict": string(verdict)}, 1)
}

func readText(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
