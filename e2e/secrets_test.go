package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/config"
	"upgrade-auditor/internal/lab"
)

const tokenSecret = "k7q2m9x4w8e1r5t3"

// leakyKarpenter has its bootstrap token in each place where a finding might quote it.
var leakyKarpenter = strings.ReplaceAll(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: karpenter, namespace: kube-system}
spec:
  selector: {matchLabels: {app: karpenter}}
  template:
    metadata: {labels: {app: karpenter}}
    spec:
      containers:
        - name: controller
          image: images.example.com/aks/karpenter/controller:1.4.1
          args: [--kubelet-bootstrap-token=THE_TOKEN, --kubelet-bootstrap-tokn=THE_TOKEN, "--metrics-port=$(KUBELET_BOOTSTRAP_TOKEN)"]
          env:
            - {name: KUBELET_BOOTSTRAP_TOKEN, value: THE_TOKEN}
            - {name: CLUSTER_ENDPOINT, value: "$(KUBELET_BOOTSTRAP_TOKEN)"}
            - {name: VNET_SUBNET_ID, value: "/subscriptions/$(KUBELET_BOOTSTRAP_TOKEN)"}
            - {name: NETWORK_PLUGIN, value: "$(KUBELET_BOOTSTRAP_TOKEN)"}
`, "THE_TOKEN", "abcdef."+tokenSecret)

func testBootstrapToken(t *testing.T, s *stage) {
	s.holdYAML(t, leakyKarpenter)
	fromCluster := []string{"--kubeconfig", s.Kubeconfig, "--log-level=debug", "--rules=karpenter-azure.*"}
	check := func(where, text string) {
		assert.NotContains(t, text, tokenSecret, where)
		assert.NotContains(t, text, lab.AdminToken, where)
	}

	runs := [][]string{
		append([]string{"plan"}, fromCluster...),
		{"audit", "--log-level=debug", "-f", lab.WriteFile(t, "karpenter.yaml", leakyKarpenter)},
	}
	for _, format := range config.Outputs {
		runs = append(runs, slices.Concat([]string{"audit", "-o", format}, fromCluster))
	}
	for _, args := range runs {
		stdout, stderr, _ := lab.Run(t, args...)
		require.Contains(t, stdout, "karpenter-azure.options.bad-flag", stderr)
		check(strings.Join(args, " "), stdout+stderr)
	}

	server := lab.Serve(t, fromCluster...)
	for _, rule := range []string{"bad-flag", "cluster-endpoint", "resource-id", "network"} {
		awaitViolations(t, server, "karpenter-azure.options."+rule, 1)
	}
	for _, url := range []string{server.MetricsURL, server.UIURL, server.UIURL + "/report.json"} {
		check(url, lab.Get(t, url))
	}
	server.Stop(t)
	check("the log", server.Logs())
}
