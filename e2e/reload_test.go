package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

// projectConfigMap updates dir/config.yaml as the kubelet does: it writes a new folder and swaps the link to it.
func projectConfigMap(t *testing.T, dir, content string) {
	version := filepath.Dir(lab.WriteFile(t, "config.yaml", content))
	require.NoError(t, os.Symlink(version, filepath.Join(dir, "..data_tmp")))
	require.NoError(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
}

func TestReloadOfMountedConfigMap(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	config := filepath.Join(dir, "config.yaml")
	require.NoError(t, os.Symlink("..data/config.yaml", config))
	projectConfigMap(t, dir, "targets: {kueue: 0.10}")
	server := lab.Serve(t, "-f", lab.WriteFile(t, "job.yaml", badJob("ml", "train")), "--config", config)
	awaitTarget := func(version string) {
		server.AwaitMetric(t, metric+"target_info", lab.Labels{"pack": "kueue", "target_version": version}, 1)
	}
	awaitTarget("0.10")

	projectConfigMap(t, dir, "targets: {kueue: 0.15}")
	awaitTarget("0.15")

	projectConfigMap(t, dir, "targets: {kueue: 0.16}\nwaiver: []")
	server.AwaitMetric(t, metric+"config_last_reload_successful", nil, 0)
	awaitTarget("0.15")
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Contains(t, server.Logs(), "config.yaml:2")
	}, lab.Patience, lab.Tick)

	projectConfigMap(t, dir, "targets: {kueue: 0.15}\n"+waiveAllUntil("2999-01-01"))
	server.AwaitMetric(t, metric+"config_last_reload_successful", nil, 1)
	awaitVerdict(t, server, audit.VerdictReady)
}

// With no configuration file to poll, only the signal can bring in the new files.
func TestSIGHUPRereadsFiles(t *testing.T) {
	t.Parallel()
	jobs := lab.WriteFile(t, "jobs.yaml", badJob("ml", "train"))
	server := lab.Serve(t, "-f", jobs, "--schedule=@every 24h")
	awaitViolations(t, server, badQueueRule, 1)
	require.NoError(t, os.WriteFile(jobs, []byte(queuedJob("ml", "train", "good", true)), 0o600))
	server.Signal(t, syscall.SIGHUP)
	awaitViolations(t, server, badQueueRule, 0)
}
