package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/lab"
)

func TestPlan(t *testing.T) {
	t.Parallel()
	annotated := strings.Replace(queuedJob("ml", "train", "gpu", true), "labels:", "annotations:", 1)
	cluster := []string{"-f", lab.WriteFile(t, "cluster.yaml", annotated), "--complete"}
	plan := func(args ...string) string {
		stdout, stderr, code := lab.Run(t, append(append([]string{"plan"}, cluster...), args...)...)
		require.Zero(t, code, stderr)
		return stdout
	}

	t.Run("names the first version with a blocker", func(t *testing.T) {
		assert.Regexp(t, `Kueue is clear up to 0\.14.*; 0\.15 adds 1`, plan(withKueue))
		added := map[string]int{}
		for _, p := range decodeReports(t, plan(withKueue, "--rules=kueue.*", "-o=json"))[0].Plans {
			for _, step := range p.Steps {
				added[step.Version] = len(step.Added)
			}
		}
		assert.Equal(t, map[string]int{
			"0.10": 0, "0.11": 0, "0.12": 0, "0.13": 0, "0.14": 0, "0.15": 1, "0.16": 0, "0.17": 0, "0.18": 0, "0.19": 0,
		}, added)
	})
	t.Run("asks for a version that it cannot detect", func(t *testing.T) {
		assert.Contains(t, plan(), "--installed kubernetes=")
	})
	t.Run("takes Kubernetes through several minors", func(t *testing.T) {
		assert.Contains(t, plan("--installed=kubernetes=1.34", "--disable=kubernetes.api.removed-requests"), "Kubernetes is clear up to 1.38")
	})
	t.Run("stops short at an unknown rule", func(t *testing.T) {
		// Files cannot show who requests the versions that 1.35 removes.
		assert.Regexp(t, `Kubernetes is clear up to 1\.34.*; 1\.35 is unknown`, plan("--installed=kubernetes=1.34"))
	})
	t.Run("is exported", func(t *testing.T) {
		server := lab.Serve(t, append(cluster, withKueue)...)
		samples := server.Samples(t, metric+"furthest_ready_version_info", nil)
		require.Len(t, samples, 1)
		assert.Equal(t, metric+`furthest_ready_version_info{pack="kueue", version="0.14"}`, samples[0].Metric.String())
	})
}
