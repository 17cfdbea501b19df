package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks"
	"upgrade-auditor/internal/lab"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	server := lab.Launch(t, "demo")
	server.AwaitOK(t, lab.HTTPClient, server.URL+"/readyz")
	report := servedReport(t, server)

	assert.Equal(t, audit.VerdictProhibited, report.Verdict)
	assert.Empty(t, rulesIn(report, audit.Unknown))
	assert.Len(t, report.Waived, 1)
	assert.Len(t, report.Packs, len(checks.Packs()))
	for _, pack := range report.Packs {
		assert.Positive(t, pack.Counts.Total(), pack.Name)
	}
	teams := map[string]bool{}
	for _, f := range report.Findings {
		teams[f.Team] = true
	}
	assert.Greater(t, len(teams), 3)
	assert.Contains(t, lab.Get(t, server.UIURL), "train-detector")
	server.AwaitMetric(t, metric+"furthest_ready_version_info", lab.Labels{"pack": "kueue", "version": "0.14"}, 1)
	assertPromtoolAccepts(t, server.Metrics(t))
	assert.Zero(t, server.Stop(t))
}
