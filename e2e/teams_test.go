package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"upgrade-auditor/internal/lab"
)

func testTeamsLive(t *testing.T, s *stage) {
	namespace := func(team string) string {
		return "---\n{apiVersion: v1, kind: Namespace, metadata: {name: ml, labels: {team: " + team + "}}}\n"
	}
	s.holdYAML(t, namespace("vision")+badJob("ml", "inherits")+badJob("misc", "orphan")+
		strings.Replace(badJob("ml", "labelled"), "labels: {", "labels: {team: speech, ", 1))
	server := lab.Serve(t, "--kubeconfig", s.Kubeconfig, withKueue, "--rules", badQueueRule, "--team-label=team")

	teams := map[string]string{}
	for _, f := range servedReport(t, server).Findings {
		teams[f.Name] = f.Team
		server.AwaitMetric(t, metric+"namespace_violations", lab.Labels{"resource_namespace": f.Namespace, "resource_team": f.Team}, 1)
	}
	assert.Equal(t, map[string]string{"inherits": "vision", "labelled": "speech", "orphan": "unowned"}, teams)

	s.Apply(t, namespace("research"))
	server.AwaitMetric(t, metric+"violation_info", lab.Labels{"resource_name": "inherits", "resource_team": "research"}, 1)
}
