package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

func testEviction(t *testing.T, s *stage) {
	pod := func(name string, ready metav1.ConditionStatus) string {
		return fmt.Sprintf(`---
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, namespace: shop, labels: {app: %[1]s}}
spec: {nodeName: node, containers: [{name: main, image: "main:1"}]}
status: {phase: Running, conditions: [{type: Ready, status: %[2]q}]}
`, name, ready)
	}
	budget := func(name, app, policy string, healthy, desired int) string {
		return fmt.Sprintf(`---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: %s, namespace: shop}
spec: {minAvailable: %[5]d, selector: {matchLabels: {app: %[2]s}}, unhealthyPodEvictionPolicy: %[3]s}
status: {observedGeneration: 1, expectedPods: 1, currentHealthy: %[4]d, desiredHealthy: %[5]d, disruptionsAllowed: %[6]d}
`, name, app, policy, healthy, desired, max(healthy-desired, 0))
	}
	s.holdYAML(t, pod("tight", "True")+budget("tight", "tight", "IfHealthyBudget", 1, 1)+
		pod("loose", "True")+budget("loose", "loose", "IfHealthyBudget", 1, 0)+
		pod("sick", "False")+budget("sick", "sick", "IfHealthyBudget", 0, 1)+
		pod("lenient", "False")+budget("lenient", "lenient", "AlwaysAllow", 0, 1)+
		pod("shared", "True")+budget("shared", "shared", "IfHealthyBudget", 1, 0)+budget("second", "shared", "IfHealthyBudget", 1, 0))

	report, code := runAudit(t, "--kubeconfig", s.Kubeconfig)
	assert.Equal(t, 1, code)
	assert.Equal(t, []string{"sick", "tight"}, reported(report, "kubernetes.drain.pdb-blocks"))
	assert.Equal(t, []string{"second", "shared"}, reported(report, "kubernetes.drain.pdb-overlap"))

	var refused []string
	for _, name := range []string{"lenient", "loose", "shared", "sick", "tight"} {
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "shop"}}
		if err := s.Client.CoreV1().Pods("shop").EvictV1(t.Context(), eviction); err != nil {
			assert.Regexp(t, "disruption budget|more than one PodDisruptionBudget", err.Error())
			refused = append(refused, name)
		}
	}
	assert.Equal(t, []string{"shared", "sick", "tight"}, refused)
}

func TestClientOfRemovedAPI(t *testing.T) {
	t.Parallel()
	const rule = "kubernetes.api.removed-requests"
	c := lab.Start(t, lab.Options{Version: "1.24"})
	args := []string{"--kubeconfig", c.Kubeconfig, "--target=kubernetes=1.25"}

	// PodSecurityPolicies have no other version, so the auditor must list and watch one that is about to go.
	// The server counts a watch when it ends.
	earlier := lab.Serve(t, args...)
	earlier.AwaitMetric(t, metric+"source_state", lab.Labels{"resource": "podsecuritypolicies.policy", "state": "ready"}, 1)
	require.Zero(t, earlier.Stop(t))
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		metrics, err := c.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
		require.NoError(collect, err)
		assert.Regexp(collect, `(?m)^apiserver_request_total\{.*resource="podsecuritypolicies".*verb="WATCH"`, string(metrics))
	}, lab.Patience, 10*lab.Tick)

	report, _ := runAudit(t, args...)
	assert.Empty(t, reported(report, rule))
	assert.Equal(t, audit.Passed, ruleResult(t, report, rule).State)

	_, err := c.Dynamic.Resource(schema.GroupVersionResource{Group: "batch", Version: "v1beta1", Resource: "cronjobs"}).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	report, code := runAudit(t, args...)
	assert.Equal(t, 1, code)
	assert.Equal(t, []string{"cronjobs.v1beta1.batch"}, reported(report, rule))
	assert.Equal(t, audit.Counts{Blocking: 1}, ruleResult(t, report, rule).Counts)

	c.Apply(t, `
apiVersion: batch/v1beta1
kind: CronJob
metadata: {name: nightly, namespace: shop}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "main:1"}]}}}}
`)
	report, _ = runAudit(t, args...)
	assert.Equal(t, []string{"nightly"}, reported(report, "kubernetes.api.removed-writer"))
}

func TestCleanFolderIsReady(t *testing.T) {
	t.Parallel()
	report, code := runAudit(t, "-f", "../deploy/manifests")
	assert.Zero(t, code)
	assert.Equal(t, audit.VerdictReady, report.Verdict)
	assert.Equal(t, audit.ScopeFiles, report.Scope)
	assert.Empty(t, report.Findings)
}
