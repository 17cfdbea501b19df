package e2e

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

// silentServer takes connections and never answers.
func silentServer(t *testing.T) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return "https://" + listener.Addr().String()
}

func testManyContexts(t *testing.T, s *stage) {
	kubeconfig := lab.WriteFile(t, "kubeconfig", fmt.Sprintf(`apiVersion: v1
kind: Config
clusters:
  - {name: live, cluster: {server: %q, insecure-skip-tls-verify: true}}
  - {name: dead, cluster: {server: "https://%s"}}
  - {name: hung, cluster: {server: %q}}
users: [{name: admin, user: {token: %s}}]
contexts:
  - {name: live, context: {cluster: live, user: admin}}
  - {name: dead, context: {cluster: dead, user: admin}}
  - {name: hung, context: {cluster: hung, user: admin}}
`, s.URL, lab.FreeAddress(t), silentServer(t), lab.AdminToken))

	t.Run("audit", func(t *testing.T) {
		args := []string{"audit", "--kubeconfig", kubeconfig, "--context=live", "--context=dead"}
		stdout, stderr, code := lab.Run(t, append(args, "-o=json")...)
		require.Equal(t, 3, code, stderr)
		verdicts := map[string]audit.Verdict{}
		for _, report := range decodeReports(t, stdout) {
			verdicts[report.Name] = report.Verdict
		}
		assert.Equal(t, map[string]audit.Verdict{"dead": audit.VerdictUnknown, "live": audit.VerdictReady}, verdicts)

		table, _, _ := lab.Run(t, args...)
		assert.Regexp(t, `(?im)^CLUSTER .*kubernetes.*\ndead +unknown.*\nlive +ready`, table)
	})

	t.Run("serve", func(t *testing.T) {
		server := lab.Serve(t, "--kubeconfig", kubeconfig, "--all-contexts")
		for cluster, verdict := range map[string]string{"live": "ready", "dead": "unknown", "hung": "unknown"} {
			server.AwaitMetric(t, metric+"cluster_verdict", lab.Labels{"cluster": cluster, "verdict": verdict}, 1)
			// Without this series the dashboards list the cluster as silent, and the overdue alert fires.
			server.AwaitMetric(t, metric+"build_info", lab.Labels{"cluster": cluster}, 1)
		}
		assert.Empty(t, server.Samples(t, metric+"verdict", lab.Labels{"cluster": ""}))
		assert.Empty(t, server.Samples(t, metric+"build_info", lab.Labels{"cluster": ""}))
		assertPromtoolAccepts(t, server.Metrics(t))
	})
}
