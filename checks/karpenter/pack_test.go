package karpenter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/audit/audittest"
)

func TestCases(t *testing.T) { audittest.RunCases(t, Pack) }

// deployment writes a controller whose container has these further YAML fields.
func deployment(name, tag, fields string) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: kube-system}, "+
		"spec: {template: {spec: {containers: [{image: \"mirror:5000/aks/karpenter/controller:%s\", %s}]}}}}\n", name, tag, fields)
}

const hidden = "{name: HIDDEN, valueFrom: {secretKeyRef: {name: s, key: k}}}"

func TestOptions(t *testing.T) {
	long := strings.Repeat("v", maxTagValue+1)
	const importing = "envFrom: [{configMapRef: {name: absent, optional: true}}]"
	for _, tc := range []struct {
		name, rule, target, fields string
		partial                    bool
		want                       audit.State
		message                    string
	}{
		{name: "a misspelt flag", rule: "options.bad-flag", fields: "args: [--clustr-name, a, ---x, -h]", want: audit.Failed,
			message: "args[0] (--clustr-name) is not a flag of version 1.14; args[2] is malformed; args[3] (--h) is not a flag of version 1.14"},
		{name: "a value that looks like a flag", rule: "options.bad-flag", fields: "args: [--cluster-name, --nope, --metrics-port=0x10, --, --nope]", want: audit.Passed},
		{name: "an unseen typed flag", rule: "options.bad-flag", fields: `args: ["--use-sig=$(HIDDEN)"], env: [` + hidden + "]", want: audit.Unknown},
		{name: "an unseen flag name", rule: "options.network", fields: `args: ["$(HIDDEN)"], env: [` + hidden + "]", want: audit.Unknown},
		{name: "a variable of the kubelet", rule: "options.cluster-endpoint", fields: `args: ["--cluster-endpoint=$(KUBERNETES_SERVICE_HOST)"]`, want: audit.Unknown},
		{name: "an escaped reference", rule: "options.cluster-endpoint", fields: `args: ["--cluster-endpoint=$$(HIDDEN)"], env: [` + hidden + "]",
			want: audit.Failed, message: `--cluster-endpoint="$$(HIDDEN)" is not a URL with a scheme and a host name`},
		{name: "a value that is written out", rule: "options.dns-service-ip", fields: "env: [{name: DNS_SERVICE_IP, value: 10.0.0.10/32}]",
			want: audit.Failed, message: `DNS_SERVICE_IP="10.0.0.10/32" is not an IP address`},
		{name: "a value that is a whole argument", rule: "options.dns-service-ip", fields: "args: [--dns-service-ip, dns]",
			want: audit.Failed, message: "--dns-service-ip is not an IP address"},
		{name: "an expanded value", rule: "options.dns-service-ip", fields: `args: ["--dns-service-ip=$(A)"], env: [{name: A, value: dns}]`,
			want: audit.Failed, message: "--dns-service-ip is not an IP address"},
		{name: "a value that looks like a token", rule: "options.guid", fields: "env: [{name: VNET_GUID, value: abcdef.0123456789abcdef}]",
			want: audit.Failed, message: "VNET_GUID is not a GUID"},
		{name: "an unseen mode that cannot matter", rule: "options.shared-gallery", want: audit.Passed,
			fields: `args: ["--provision-mode=$(HIDDEN)", --use-sig, --sig-subscription-id=s, "--sig-access-token-server-url=https://a"], env: [` + hidden + "]"},
		{name: "a Secret under another prefix", rule: "options.network", fields: "envFrom: [{prefix: APP_, secretRef: {name: s}}]", want: audit.Passed},
		{name: "an optional ConfigMap that is absent", rule: "options.network", fields: importing, want: audit.Passed},
		{name: "an optional ConfigMap that is not in the files", rule: "options.network", fields: importing, partial: true, want: audit.Unchecked},
		{name: "a flag replaces a long tag", rule: "options.additional-tags", want: audit.Passed,
			fields: "args: [--additional-tags=a=b], env: [{name: ADDITIONAL_TAGS, value: a=" + long + "}]"},
		{name: "an unseen flag may replace a long tag", rule: "options.additional-tags", want: audit.Unknown,
			fields: `args: ["--additional-tags=$(HIDDEN)"], env: [{name: ADDITIONAL_TAGS, value: a=` + long + "}, " + hidden + "]"},
		{name: "batch times in milliseconds", rule: "options.provision-mode", target: "1.12", want: audit.Failed,
			fields:  "args: [--provision-mode=" + batchMode + ", --use-sig, --aks-machines-pool-name=p, --batch-max-timeout-ms=999]",
			message: `--batch-max-timeout-ms="999" is shorter than BATCH_IDLE_TIMEOUT_MS`},
		{name: "a CPU request from the limit", rule: "options.runtime-setting", target: "1.5", want: audit.Passed,
			fields: "resources: {limits: {cpu: 500m}}, env: [{name: CPU_REQUESTS, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}]"},
		{name: "variables that double", rule: "options.guid", want: audit.Unknown,
			fields: "env: [{name: VNET_GUID, value: x}" + strings.Repeat(`, {name: VNET_GUID, value: "$(VNET_GUID)$(VNET_GUID)"}`, 60) + "]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := audittest.Audit(t, Pack, audittest.Cluster{Target: tc.target, Objects: deployment("karpenter", "0.7.3", tc.fields), Partial: tc.partial})
			got := audittest.Rule(t, report, Pack.Name+"."+tc.rule)
			require.Equal(t, tc.want, got.State, got.Reason)
			if tc.message != "" {
				assert.Equal(t, tc.message, got.Findings[0].Message)
			}
		})
	}
}

func TestTokenIsNeverShown(t *testing.T) {
	var inEveryFlag, inEveryVariable []string
	for name, f := range flagsByName {
		inEveryFlag = append(inEveryFlag, `"--`+name+`=$(`+tokenVariable+`)"`)
		inEveryVariable = append(inEveryVariable, "{name: "+f.variable()+", value: TOKEN_TEXT}")
	}
	const inEnv = "env: [{name: " + tokenVariable + ", value: TOKEN_TEXT}]"
	for name, fields := range map[string]string{
		"in every variable":            "env: [" + strings.Join(inEveryVariable, ", ") + "]",
		"expanded into every flag":     "args: [" + strings.Join(inEveryFlag, ", ") + "], " + inEnv,
		"in rejected flags":            "args: [--kubelet-bootstrap-tokn=TOKEN_TEXT, ---x=TOKEN_TEXT, --nope, TOKEN_TEXT, --metrics-port, TOKEN_TEXT]",
		"joined to its flag":           `args: ["--kubelet-bootstrap-token TOKEN_TEXT", "--kubelet-bootstrap-token:TOKEN_TEXT", --kubelet-bootstrap-tokenTOKEN_TEXT]`,
		"as a flag's name":             "args: [--TOKEN_TEXT, --kubelet-bootstrap-token, TOKEN_TEXT]",
		"expanded into a flag's name":  `args: ["--$(` + tokenVariable + `)"], ` + inEnv,
		"expanded into a tag":          `args: ["--additional-tags=/$(` + tokenVariable + `)=a"], ` + inEnv,
		"beside an unseen flag name":   `args: ["--TOKEN_TEXT$(HIDDEN)"], env: [` + hidden + "]",
		"swallowed by another flag":    "args: [--vnet-subnet-id, --kubelet-bootstrap-token=TOKEN_TEXT]",
		"a part of the token":          `env: [{name: VNET_SUBNET_ID, value: TOKEN_TEXT}, {name: ` + tokenVariable + `, value: "id.$(VNET_SUBNET_ID)"}]`,
		"in a shell's command":         `command: [sh, -c, "controller --kubelet-bootstrap-token=TOKEN_TEXT"]`,
		"in a field of the wrong type": "args: TOKEN_TEXT",
	} {
		t.Run(name, func(t *testing.T) {
			for _, token := range []string{"abcdef.0123456789abcdef", "onlyletters"} {
				for _, target := range Pack.Known {
					objects := deployment("karpenter", "0.7.3", strings.ReplaceAll(fields, "TOKEN_TEXT", token))
					report := audittest.Audit(t, Pack, audittest.Cluster{Target: target.String(), Objects: objects})
					require.NotEqual(t, audit.VerdictReady, report.Verdict)
					for _, rule := range report.Rules {
						assert.NotContains(t, rule.Reason, token)
					}
					for _, finding := range report.Findings() {
						assert.NotContains(t, fmt.Sprint(finding.Object, *finding.Remark), token)
					}
				}
			}
		})
	}
}

func TestEachControllerHasItsOwnVersion(t *testing.T) {
	objects := deployment("new", "0.7.3", "") + deployment("old", "0.5.1", "")
	got := audittest.Rule(t, audittest.Audit(t, Pack, audittest.Cluster{Objects: objects}), skipsConversion.ID)
	require.Len(t, got.Findings, 1)
	assert.Equal(t, "old", got.Findings[0].Name)

	got = audittest.Rule(t, audittest.Audit(t, Pack, audittest.Cluster{Objects: objects, Installed: "0.7"}), skipsConversion.ID)
	assert.Equal(t, audit.Passed, got.State)
}

func TestWhosePool(t *testing.T) {
	for _, tc := range []struct {
		name, version, ref string
		want               audit.State
	}{
		{"another provider's", "v1", "{group: karpenter.k8s.aws, kind: EC2NodeClass, name: a}", audit.Skipped},
		{"no provider named", "v1beta1", "{name: a}", audit.Skipped},
		{"Azure's by its apiVersion", "v1beta1", "{apiVersion: karpenter.azure.com/v1alpha2, name: a}", audit.Failed},
	} {
		t.Run(tc.name, func(t *testing.T) {
			pool := fmt.Sprintf("---\n{apiVersion: karpenter.sh/%s, kind: NodePool, metadata: {name: p}, spec: {template: {spec: {nodeClassRef: %s}}}}", tc.version, tc.ref)
			assert.Equal(t, tc.want, audittest.Rule(t, audittest.Audit(t, Pack, audittest.Cluster{Objects: pool}), classRef.ID).State)
		})
	}
}

func TestRestrictedKeys(t *testing.T) {
	for key, want := range map[string]bool{
		"karpenter.azure.com":                       true,
		"sub.karpenter.azure.com/sku-name":          true,
		"karpenter.azure.com/sku-storage-ultra-ssd": true,
		"karpenter.azure.com/placement-scope":       false,
		"kubernetes.azure.com/agentpool":            true,
		"kubernetes.azure.com/mode":                 false,
		"example.com/agentpool":                     false,
	} {
		assert.Equal(t, want, restricted(key, audit.V(1, 13)), key)
	}
}
