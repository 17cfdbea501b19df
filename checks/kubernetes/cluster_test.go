package kubernetes

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

// auditCluster returns the verdict, and the impact of each finding by its rule and name.
func auditCluster(t *testing.T, cluster *lab.Cluster) (audit.Verdict, map[string]audit.Impact) {
	t.Helper()
	stdout, stderr, _ := lab.Run(t, "audit", "--kubeconfig", cluster.Kubeconfig, "--rules", "kubernetes.*", "-o", "json")
	var output struct {
		Clusters []struct {
			Verdict  audit.Verdict   `json:"verdict"`
			Findings []audit.Finding `json:"findings"`
		} `json:"clusters"`
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &output), stderr)
	impacts := map[string]audit.Impact{}
	for _, f := range output.Clusters[0].Findings {
		impacts[f.Rule+" "+f.Name] = f.Impact
	}
	return output.Clusters[0].Verdict, impacts
}

func TestBudgetsAgreeWithTheEvictionAPI(t *testing.T) {
	cluster := lab.Start(t, lab.Options{})
	verdict, findings := auditCluster(t, cluster)
	assert.Equal(t, audit.VerdictReady, verdict)
	assert.Empty(t, findings)

	const ready, unready = `phase: Running, conditions: [{type: Ready, status: "True"}]`, "phase: Running"
	budgets := []struct{ name, podStatus, spec, status string }{
		{"tight", ready, "", "currentHealthy: 1, disruptionsAllowed: 0"},
		{"loose", ready, "", "currentHealthy: 2, disruptionsAllowed: 1"},
		{"unhealthy", unready, "", "currentHealthy: 0"},
		{"always-allow", unready, "unhealthyPodEvictionPolicy: AlwaysAllow", "currentHealthy: 0"},
		{"pending", "phase: Pending", "", "currentHealthy: 0"},
	}
	for _, b := range budgets {
		cluster.Apply(t, object("v1", "Pod", fmt.Sprintf("namespace: shop, name: %s, labels: {app: %[1]s}", b.name),
			"spec: {nodeName: n1, containers: [{name: c, image: i}]}\nstatus: {"+b.podStatus+"}")+
			pdb(b.name, fmt.Sprintf("spec: {minAvailable: 1, selector: {matchLabels: {app: %s}}, %s}\nstatus: {observedGeneration: 1, desiredHealthy: 1, expectedPods: 2, %s}",
				b.name, b.spec, b.status)))
	}
	_, findings = auditCluster(t, cluster)
	assert.Len(t, findings, 2)
	for _, b := range budgets {
		err := cluster.Client.PolicyV1().Evictions("shop").Evict(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: b.name}})
		assert.Equal(t, err != nil, findings[budgetBlocks.ID+" "+b.name] == audit.Blocking, "%s: %v", b.name, err)
	}
}

func TestClientsOfARemovedVersionAreReportedButNotTheAuditor(t *testing.T) {
	cluster := lab.Start(t, lab.Options{Version: "1.24"})
	auditCluster(t, cluster) // It reads PodSecurityPolicies, which have only a removed version.
	_, findings := auditCluster(t, cluster)
	assert.Empty(t, findings)
	for installed, want := range map[string]int{"1.18": 0, "1.19": 3} { // 1.20 removes kinds that are not read.
		_, stderr, status := lab.Run(t, "audit", "--kubeconfig", cluster.Kubeconfig, "--rules", removedWriter.ID, "--installed", "kubernetes="+installed)
		assert.Equal(t, want, status, "%s: %s", installed, stderr)
	}

	cluster.Apply(t, object("batch/v1beta1", "CronJob", "namespace: shop, name: nightly",
		`spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}}`))
	_, findings = auditCluster(t, cluster)
	assert.Equal(t, audit.Blocking, findings[removedRequests.ID+" cronjobs.v1beta1.batch"])
	assert.Contains(t, findings, removedWriter.ID+" nightly")
}
