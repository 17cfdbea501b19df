package kubernetes

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/audit/audittest"
)

func TestCases(t *testing.T) { audittest.RunCases(t, Pack) }

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", apiVersion, kind, metadata, rest)
}

func pdb(name, rest string) string {
	return object("policy/v1", "PodDisruptionBudget", "namespace: shop, name: "+name, rest)
}

func deployment(replicas int, template string) string {
	return object("apps/v1", "Deployment", "namespace: shop, name: web", fmt.Sprintf("spec: {replicas: %d, template: {%s}}", replicas, template))
}

func nodeWith(info string) string {
	return object("v1", "Node", "name: n1", "status: {nodeInfo: {"+info+"}}")
}

func hook(rules string) string {
	return object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "name: guard",
		"webhooks: [{name: w, clientConfig: {service: {namespace: policy, name: guard}}, rules: [{"+rules+"}]}]")
}

func release(t *testing.T, number int, content string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	encode := base64.StdEncoding.EncodeToString
	return object("v1", "Secret", fmt.Sprintf(`namespace: shop, name: web.v%d, labels: {owner: helm, status: deployed, name: web, version: "%[1]d"}`, number),
		"data: {release: "+encode([]byte(encode(packed.Bytes())))+"}")
}

func TestRules(t *testing.T) {
	const (
		webLabels  = "metadata: {labels: {app: web}}"
		selectsWeb = "selector: {matchLabels: {app: web}}"
		oldCronJob = `{"manifest": "apiVersion: batch/v1beta1\nkind: CronJob"}`
		createPods = `operations: [CREATE], apiGroups: [""], `
	)
	for _, tc := range []struct {
		name, rule, installed, target, objects string
		partial                                bool
		state                                  audit.State
		impact                                 audit.Impact
		says                                   string // in the message, or else the reason
	}{
		{name: "a version that loses every kind", rule: "api.manifest-version", installed: "1.30",
			objects: object("resource.k8s.io/v1alpha2", "Anything", "name: a", ""),
			state:   audit.Failed, impact: audit.Blocking, says: "it is written in resource.k8s.io/v1alpha2, which 1.31 removes (use resource.k8s.io/v1)"},
		{name: "an Ingress written through its old group", rule: "api.removed-writer", installed: "1.21",
			objects: object("networking.k8s.io/v1", "Ingress", "name: a, uid: u, managedFields: [{manager: argo, operation: Apply, apiVersion: extensions/v1beta1}]", ""),
			state:   audit.Failed, impact: audit.Blocking, says: `"argo" applies it in extensions/v1beta1, which 1.22 removes (use networking.k8s.io/v1)`},
		{name: "a manager moved to a version that goes too", rule: "api.removed-writer", installed: "1.24", target: "1.26",
			objects: object("autoscaling/v2", "HorizontalPodAutoscaler", `name: a, uid: u, managedFields: [
  {manager: m, operation: Update, apiVersion: autoscaling/v2beta1}, {manager: m, operation: Update, apiVersion: autoscaling/v2beta2}]`, ""),
			state: audit.Failed, impact: audit.Advisory, says: `"m" has updated it in autoscaling/v2beta1`},
		{name: "revisions compare as numbers", rule: "api.helm-release", installed: "1.24",
			objects: release(t, 9, `{"manifest": ""}`) + release(t, 10, oldCronJob),
			state:   audit.Failed, impact: audit.Blocking, says: `the release "web" has a CronJob in batch/v1beta1`},
		{name: "an older revision is damaged", rule: "api.helm-release", installed: "1.24",
			objects: release(t, 9, "hunter2") + release(t, 10, `{"manifest": "# nothing"}`), state: audit.Passed},
		{name: "a release that unpacks too far", rule: "api.helm-release", installed: "1.24",
			objects: release(t, 1, strings.Repeat(" ", maxReleaseBytes)+oldCronJob), state: audit.Unknown, says: "unpacks to more than 64 MiB"},
		{name: "a kubelet ahead of the target", rule: "node.kubelet-skew", installed: "1.33", objects: nodeWith("kubeletVersion: v1.35.0+k3s1"),
			state: audit.Failed, impact: audit.Blocking, says: `the kubelet "v1.35.0+k3s1" is newer than the target 1.34`},
		{name: "a Node manifest in a folder", rule: "node.not-ready", objects: object("v1", "Node", "name: n1", ""), partial: true, state: audit.Unchecked},
		{name: "Debian's containerd", rule: "node.container-runtime", installed: "1.25", objects: nodeWith(`containerRuntimeVersion: "containerd://1.4.13~ds1"`),
			state: audit.Failed, impact: audit.Blocking, says: "lacks CRI v1"},
		{name: "a folder whose budget leaves no replica", rule: "drain.pdb-blocks", partial: true,
			objects: pdb("web", "spec: {minAvailable: 2, "+selectsWeb+"}") + deployment(2, webLabels),
			state:   audit.Failed, impact: audit.Blocking, says: "minAvailable is 2, which leaves none of 2 replicas to evict"},
		{name: "a budget whose workload is in other files", rule: "drain.pdb-blocks", partial: true,
			objects: pdb("web", "spec: {minAvailable: 2, "+selectsWeb+"}"), state: audit.Unchecked},
		{name: "unhealthy Pods", rule: "drain.pdb-blocks",
			objects: pdb("web", "spec: {minAvailable: 2, "+selectsWeb+"}\nstatus: {observedGeneration: 1, currentHealthy: 2, expectedPods: 3}"),
			state:   audit.Failed, impact: audit.Blocking, says: "Pods are unhealthy: 2 of 3 are ready"},
		{name: "an empty selector of v1beta1", rule: "drain.pdb-blocks",
			objects: object("policy/v1beta1", "PodDisruptionBudget", "name: a", "spec: {maxUnavailable: 0, selector: {}}"), state: audit.Passed},
		{name: "a selector that does not parse", rule: "drain.pdb-blocks",
			objects: pdb("web", "spec: {maxUnavailable: 0, selector: {matchExpressions: [{key: a, operator: Near}]}}"), state: audit.Unknown},
		{name: "one budget in two overlays", rule: "drain.pdb-overlap", partial: true, state: audit.Passed,
			objects: pdb("web", "spec: {minAvailable: 1, "+selectsWeb+"}") + pdb("web", "spec: {minAvailable: 2, "+selectsWeb+"}") + deployment(3, webLabels)},
		{name: "a Service in other files", rule: "webhook.no-backend", partial: true, objects: hook(createPods + "resources: [pods]"), state: audit.Unchecked},
		{name: "an add-on's group under k8s.io", rule: "webhook.no-backend", objects: hook("apiGroups: [gateway.networking.k8s.io]"),
			state: audit.Failed, impact: audit.Advisory, says: `the webhook "w" fails closed, and the Service policy/guard does not exist`},
		{name: "cluster scope spares Pods", rule: "webhook.blocks-recovery", objects: hook(createPods + "resources: [pods], scope: Cluster"), state: audit.Passed},
		{name: "leases", rule: "webhook.blocks-recovery", objects: hook(`operations: [UPDATE], apiGroups: ["*"], resources: ["*/*"], scope: Namespaced`),
			state: audit.Failed, impact: audit.Advisory, says: "intercepts leases in kube-node-lease"},
		{name: "a backend outside the cluster", rule: "webhook.blocks-recovery", state: audit.Passed,
			objects: hook(createPods+"resources: [pods]") + object("v1", "Service", "namespace: policy, name: guard", "spec: {type: ExternalName}")},
		{name: "a released volume", rule: "volume.removed-plugin", objects: object("v1", "PersistentVolume", "name: a", "spec: {glusterfs: {}}\nstatus: {phase: Released}"),
			state: audit.Failed, impact: audit.Advisory, says: "it uses the volume plugin glusterfs, which 1.26 removes"},
		{name: "a Pod that has a controller", rule: "volume.removed-plugin", state: audit.Passed,
			objects: object("v1", "Pod", "name: a, ownerReferences: [{kind: Job, name: j, controller: true}]", "spec: {volumes: [{name: v, rbd: {}}]}")},
		{name: "a mapped address", rule: "field.ambiguous-ip", objects: deployment(1, `spec: {dnsConfig: {nameservers: ["::ffff:10.0.0.1"]}}`),
			state: audit.Failed, impact: audit.Blocking, says: `1.36 refuses "::ffff:10.0.0.1", which must not be an IPv4-mapped`},
		{name: "a zero before the prefix length", rule: "field.ambiguous-ip",
			objects: object("v1", "Service", "name: a, uid: u", `spec: {loadBalancerSourceRanges: [" 10.0.0.0/08 "]}`),
			state:   audit.Failed, impact: audit.Advisory, says: `"10.0.0.0/08"`},
		{name: "IPv6 that is only not canonical", rule: "field.ambiguous-ip", state: audit.Passed,
			objects: deployment(1, `spec: {hostAliases: [{ip: "2001:0DB8::0001"}]}`)},
		{name: "a preferred beta label", rule: "field.deprecated",
			objects: deployment(1, "spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{preference: {matchExpressions: [{key: beta.kubernetes.io/arch}]}}]}}}"),
			state:   audit.Failed, impact: audit.Advisory, says: "the node label beta.kubernetes.io/arch is deprecated from 1.14 (use kubernetes.io/arch)"},
		{name: "a profile on the init container", rule: "field.deprecated", state: audit.Passed, objects: deployment(1,
			"metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/i: x}}, spec: {initContainers: [{name: i, securityContext: {appArmorProfile: {}}}]}")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := audittest.Audit(t, Pack, audittest.Cluster{Installed: tc.installed, Target: tc.target, Objects: tc.objects, Partial: tc.partial})
			rule := audittest.Rule(t, report, "kubernetes."+tc.rule)
			require.Equal(t, tc.state, rule.State, rule.Reason)
			if tc.state != audit.Failed {
				assert.Empty(t, rule.Findings)
				assert.Contains(t, rule.Reason, tc.says)
				return
			}
			require.Len(t, rule.Findings, 1)
			assert.Equal(t, tc.impact, rule.Findings[0].Impact)
			assert.Contains(t, rule.Findings[0].Message, tc.says)
		})
	}
}

func TestCleanFolderIsReady(t *testing.T) {
	report := audittest.Audit(t, Pack, audittest.Cluster{Partial: true, Objects: deployment(2, "metadata: {labels: {app: web}}") +
		pdb("web", "spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}") + object("v1", "Service", "name: web", "spec: {ports: [{port: 80}]}")})
	assert.Empty(t, report.Findings())
	assert.Equal(t, audit.VerdictReady, report.Verdict)
}

func TestDefaultsToCgroupV1(t *testing.T) {
	for osImage, want := range map[string]bool{
		"Ubuntu 21.04": true, "Ubuntu 21.10": false, "Debian GNU/Linux 10 (buster)": true, "Debian GNU/Linux trixie/sid": false,
		"Red Hat Enterprise Linux 8.10 (Ootpa)": true, "Red Hat Enterprise Linux CoreOS 4.12": false, "CentOS Linux 7 (Core)": true,
		"Oracle Linux Server 8.9": true, "Rocky Linux 9.0 (Blue Onyx)": false, "AlmaLinux 10.0": false,
		"Amazon Linux 2": true, "Amazon Linux 2023.6": false, "Talos (v1.8.0)": false,
	} {
		assert.Equal(t, want, defaultsToCgroupV1(osImage), osImage)
	}
}
