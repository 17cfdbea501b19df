package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/demo"
	"upgrade-auditor/internal/lab"
)

func testDumpAgrees(t *testing.T, s *stage) {
	s.holdYAML(t, string(demo.Cluster))
	common := []string{"--team-label=example.com/team", "--installed=karmada=1.9"}
	live, liveCode := runAudit(t, append(common, "--kubeconfig", s.Kubeconfig, "--read-secrets")...)
	for _, pack := range live.Packs {
		require.Positive(t, pack.Counts.Total(), "the cluster should exercise %s", pack.Name)
		if pack.Name == "kubernetes" {
			common = append(common, "--installed=kubernetes="+pack.Installed)
		}
	}

	resources := strings.Fields(s.Kubectl(t, "api-resources", "--verbs=watch", "-o=name"))
	for _, format := range []string{"json", "yaml"} {
		dump := s.Kubectl(t, "get", strings.Join(resources, ","), "--all-namespaces", "--show-managed-fields", "-o", format)
		dumped, code := runAudit(t, append(common, "--complete", "-f", lab.WriteFile(t, "dump."+format, dump))...)
		for _, f := range dumped.Findings {
			f.Origin = nil
		}
		assert.Equal(t, live.Findings, dumped.Findings, format)
		assert.Equal(t, liveCode, code, format)
	}
}
