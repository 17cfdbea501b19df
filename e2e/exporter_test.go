package e2e

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

func assertPromtoolAccepts(t *testing.T, metrics string) {
	t.Helper()
	cmd := exec.Command(lab.Tool(t, "promtool"), "check", "metrics")
	cmd.Stdin = strings.NewReader(metrics)
	stdout, stderr, code := lab.Exec(t, cmd)
	assert.Zero(t, code)
	assert.Empty(t, stdout+stderr)
}

func testGaugeFollowsViolation(t *testing.T, s *stage) {
	server := lab.Serve(t, "--kubeconfig", s.Kubeconfig, withKueue)
	awaitViolations(t, server, badQueueRule, 0)
	object := lab.Labels{"rule": badQueueRule, "resource_namespace": "ml", "resource_group": "batch", "resource_kind": "Job", "resource_name": "train"}

	s.holdYAML(t, badJob("ml", "train"))
	created := time.Now()
	awaitViolations(t, server, badQueueRule, 1)
	t.Logf("raised after %s", time.Since(created))
	awaitVerdict(t, server, audit.VerdictBlocked)
	assert.Len(t, server.Samples(t, metric+"violation_info", object), 1)
	assertPromtoolAccepts(t, server.Metrics(t))

	s.Delete(t, badJob("ml", "train"))
	deleted := time.Now()
	awaitViolations(t, server, badQueueRule, 0)
	t.Logf("cleared after %s", time.Since(deleted))
	assert.Empty(t, server.Samples(t, metric+"violation_info", object))
}

func testWritesToJob(t *testing.T, s *stage) {
	const rule = "kueue.update.queue-name"
	s.holdYAML(t, queuedJob("ml", "careful", "a", false)+queuedJob("ml", "hasty", "a", false))
	server := lab.Serve(t, "--kubeconfig", s.Kubeconfig, withKueue)
	awaitViolations(t, server, rule, 0)
	patch := func(name, change string) {
		_, err := s.Client.BatchV1().Jobs("ml").Patch(t.Context(), name, types.MergePatchType, []byte(change), metav1.PatchOptions{})
		require.NoError(t, err)
	}
	const move = `{"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "b"}}}`
	patch("careful", `{"spec": {"suspend": true}}`)
	patch("careful", move)
	patch("careful", `{"spec": {"suspend": false}}`)
	patch("hasty", move) // Events keep their order, so whoever sees this one has seen the others.

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Contains(t, reported(servedReport(t, server), rule), "hasty")
	}, lab.Patience, lab.Tick)
	report := servedReport(t, server)
	assert.Equal(t, []string{"hasty"}, reported(report, rule))
	assert.Equal(t, audit.Counts{Advisory: 1}, ruleResult(t, report, rule).Counts, "the write has already been accepted")
}

func testLateCRD(t *testing.T, s *stage) {
	server := lab.Serve(t, "--kubeconfig", s.Kubeconfig)
	server.AwaitMetric(t, metric+"verdict", lab.Labels{"pack": "karmada", "verdict": "skipped"}, 1)
	s.holdYAML(t, `
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: web, namespace: shop}
spec: {placement: {spreadConstraints: [{spreadByField: cluster, minGroups: 3, maxGroups: 2}]}}
`)
	awaitViolations(t, server, "karmada.spread.group-bounds", 1)
}

func testSchedule(t *testing.T, s *stage) {
	server := lab.Serve(t, "--kubeconfig", s.Kubeconfig, withKueue, "--schedule=@every 1s", "--audit-on-change=false")
	s.holdYAML(t, badJob("ml", "train"))
	awaitViolations(t, server, badQueueRule, 1)
	scheduled, _ := server.Metric(t, metric+"audits_total", lab.Labels{"trigger": "schedule"})
	assert.Positive(t, scheduled)
	server.AwaitMetric(t, metric+"audits_total", lab.Labels{"trigger": "change"}, 0)
}

func testNoAuditOnChange(t *testing.T, s *stage) {
	args := []string{"--kubeconfig", s.Kubeconfig, withKueue, "--rules", badQueueRule, "--schedule=@every 24h"}
	idle, witness := lab.Serve(t, append(args, "--audit-on-change=false")...), lab.Serve(t, args...)
	// By the time the witness has audited two changes in turn, the other would have audited the first.
	for i, name := range []string{"first", "second"} {
		s.holdYAML(t, badJob("ml", name))
		awaitViolations(t, witness, badQueueRule, float64(i+1))
	}
	audits, _ := idle.Metric(t, metric+"audits_total", nil)
	assert.Equal(t, 1.0, audits)
	assert.Empty(t, reported(servedReport(t, idle), badQueueRule))
}

func testSIGTERM(t *testing.T, s *stage) {
	for name, server := range map[string]*lab.Server{
		"watching":               lab.Serve(t, "--kubeconfig", s.Kubeconfig),
		"before the first audit": lab.Launch(t, "serve", "--kubeconfig", lab.WriteKubeconfig(t, silentServer(t), "token")),
	} {
		server.AwaitOK(t, lab.HTTPClient, server.URL+"/healthz")
		signalled := time.Now()
		assert.Zero(t, server.Stop(t), name)
		t.Logf("%s: ended after %s", name, time.Since(signalled))
		assert.NotContains(t, server.Logs(), "ERR", name)
	}
}
