package e2e

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

func waiveAllUntil(expires string) string {
	return fmt.Sprintf("waivers: [{name: all, rule: '*', reason: accepted, expires: %s}]", expires)
}

func TestWaiversMatchByGlob(t *testing.T) {
	t.Parallel()
	jobs := lab.WriteFile(t, "jobs.yaml", badJob("batch-1", "export")+badJob("ml", "old-1")+badJob("ml", "train"))
	report, code := runAudit(t, "-f", jobs, "--config", lab.WriteFile(t, "config.yaml", `
waivers:
  - {name: by-namespace, rule: kueue.job.*, namespace: batch-*, reason: retiring, expires: 2999-01-01}
  - {name: by-name, rule: kueue.job.*, kind: Job, object: old-*, reason: retiring, expires: 2999-01-01}
  - {name: other-kind, rule: kueue.job.*, kind: Ray*, reason: retiring, expires: 2999-01-01}
  - {name: past, rule: kueue.job.*, reason: retiring, expires: 2020-01-01}
`))
	assert.Equal(t, 1, code)
	assert.Equal(t, []string{"train"}, reported(report, badQueueRule))
	assert.Equal(t, audit.Counts{Blocking: 1}, report.Counts)
	waivedBy, states := map[string]string{}, map[string]audit.WaiverState{}
	for _, f := range report.Waived {
		waivedBy[f.Name] = f.Waiver
	}
	for _, w := range report.Waivers {
		states[w.Name] = w.State
	}
	assert.Equal(t, map[string]string{"export": "by-namespace", "old-1": "by-name"}, waivedBy)
	assert.Equal(t, map[string]audit.WaiverState{"by-namespace": "active", "by-name": "active", "other-kind": "unused", "past": "expired"}, states)
}

func TestWaiverNeverTurnsUnknownIntoReady(t *testing.T) {
	t.Parallel()
	// A whole cluster whose Kubernetes version nobody gave has unknown rules.
	report, code := runAudit(t, "-f", lab.WriteFile(t, "job.yaml", badJob("ml", "train")), "--complete", withKueue,
		"--config", lab.WriteFile(t, "config.yaml", waiveAllUntil("2999-01-01")))
	assert.Equal(t, 3, code)
	assert.Equal(t, audit.VerdictUnknown, report.Verdict)
	assert.Empty(t, report.Findings)
	assert.NotEmpty(t, report.Waived)
}

func TestWaiverExpiresWithoutRestart(t *testing.T) {
	t.Parallel()
	config := lab.WriteFile(t, "config.yaml", waiveAllUntil("2999-01-01"))
	server := lab.Serve(t, "-f", lab.WriteFile(t, "job.yaml", badJob("ml", "train")), "--config", config, "--schedule=@every 24h")
	awaitVerdict(t, server, audit.VerdictReady)
	awaitViolations(t, server, badQueueRule, 0)
	server.AwaitMetric(t, metric+"rule_waived_violations", lab.Labels{"rule": badQueueRule}, 1)

	// Set only now, as a slow start could outlast it.
	expires := time.Now().Add(3 * time.Second).Truncate(time.Second)
	require.NoError(t, os.WriteFile(config, []byte(waiveAllUntil(expires.Format(time.RFC3339))), 0o600))
	server.Signal(t, syscall.SIGHUP)
	server.AwaitMetric(t, metric+"waiver_expiry_timestamp_seconds", lab.Labels{"waiver": "all"}, float64(expires.Unix()))

	awaitVerdict(t, server, audit.VerdictBlocked)
	assert.False(t, time.Now().Before(expires), "the finding came back early")
	assert.Empty(t, server.Samples(t, metric+"rule_waived_violations", nil))
}
