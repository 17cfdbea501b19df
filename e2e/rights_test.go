package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

const shippedRole = "../deploy/manifests/cluster-role.yaml"

func testEmptyClusterIsReady(t *testing.T, s *stage) {
	s.grant(t, readText(t, shippedRole))
	report, code := runAudit(t, "--kubeconfig", s.AuditorKubeconfig)
	assert.Zero(t, code)
	assert.Equal(t, audit.VerdictReady, report.Verdict)
	assert.Equal(t, audit.ScopeCluster, report.Scope)
	assert.Empty(t, report.Findings)
	assert.Empty(t, rulesIn(report, audit.Unknown))
	assert.Equal(t, audit.CauseSecrets, ruleResult(t, report, "kubernetes.api.helm-release").Cause)
}

func testNoRights(t *testing.T, s *stage) {
	s.holdYAML(t, badJob("ml", "train"))
	args := []string{"--kubeconfig", s.AuditorKubeconfig, withKueue}
	report, code := runAudit(t, args...)
	assert.Equal(t, 3, code)
	assert.Equal(t, audit.VerdictUnknown, report.Verdict)
	rule := ruleResult(t, report, badQueueRule)
	assert.Equal(t, audit.Unknown, rule.State)
	assert.Contains(t, rule.Reason, "forbidden")

	server := lab.Serve(t, args...)
	awaitVerdict(t, server, audit.VerdictUnknown)
	assert.NotEmpty(t, server.Samples(t, metric+"rule_state", lab.Labels{"rule": badQueueRule, "state": "unknown", "cause": "forbidden"}))
	assert.Empty(t, server.Samples(t, metric+"rule_violations", lab.Labels{"rule": badQueueRule}), "a zero would look like a pass")
}

func testAbsentComponentCostsNothing(t *testing.T, s *stage) {
	// Other products serve these too, so only the pack's own gate can spare the requests.
	s.define(t, map[schema.GroupKind]definition{
		{Group: "kubeflow.org", Kind: "Notebook"}:             {true, []string{"v1"}},
		{Group: "operators.coreos.com", Kind: "Subscription"}: {true, []string{"v1alpha1"}},
	})
	s.grant(t, readText(t, shippedRole))
	requested := func(args ...string) (uris []string) {
		before := readText(t, s.auditLog)
		_, code := runAudit(t, append(args, "--kubeconfig", s.AuditorKubeconfig)...)
		require.Zero(t, code)
		for line := range strings.Lines(strings.TrimPrefix(readText(t, s.auditLog), before)) {
			var event struct {
				Stage, RequestURI string
				ObjectRef         struct{ Resource string }
			}
			if json.Unmarshal([]byte(line), &event) == nil && event.Stage == "RequestReceived" && event.ObjectRef.Resource != "" {
				uris = append(uris, event.RequestURI)
			}
		}
		slices.Sort(uris)
		return uris
	}
	without := requested("--disable", "odh.*")
	require.NotEmpty(t, without)
	assert.Equal(t, without, requested())
}
