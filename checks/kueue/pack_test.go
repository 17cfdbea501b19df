package kueue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"upgrade-auditor/audit"
	"upgrade-auditor/audit/audittest"
)

func TestCases(t *testing.T) { audittest.RunCases(t, Pack) }

// object writes a YAML document in the namespace ml. In meta and rest, K/ stands for Kueue's prefix.
func object(apiVersion, kind, name, meta, rest string) string {
	text := fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: ml, %s}\n%s\n", apiVersion, kind, name, meta, rest)
	return strings.ReplaceAll(text, "K/", group+"/")
}

func jobYAML(meta string) string       { return object("batch/v1", "Job", "j", meta, "") }
func podYAML(meta, rest string) string { return object("v1", "Pod", "p", meta, rest) }

func ownedBy(apiVersion, kind, name string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: u1, controller: true}]", apiVersion, kind, name)
}

func configYAML(version, settings string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: kueue-manager-config, namespace: kueue-system}\ndata: {%s: %q}\n",
		configKey, "apiVersion: "+configGroup+"/"+version+"\nkind: Configuration\n"+settings)
}

func controllerYAML(args string) string {
	return `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: kueue-system, labels: {control-plane: controller-manager, app.kubernetes.io/name: kueue}}
spec: {template: {spec: {containers: [{name: manager, image: "mirror:5000/k:v0.10.1", args: [` + args + `]}],
  volumes: [{projected: {sources: [{configMap: {name: kueue-manager-config}}]}}]}}}
`
}

const (
	queued = "labels: {K/queue-name: main}"
	gated  = "spec: {schedulingGates: [{name: K/admission}]}"
)

var externallyOwned = configYAML("v1beta1", "integrations: {externalFrameworks: [Run.v1.example.com]}") +
	jobYAML(queued+", "+ownedBy("example.com/v1", "Run", "r"))

type ruleCase struct {
	name, rule, target string
	previous, objects  string
	partial            bool
	want               audit.State
	message            string
}

func runRuleCases(t *testing.T, cases []ruleCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			cluster := audittest.Cluster{Target: tc.target, Installed: "0.3", Objects: tc.objects, Previous: tc.previous, Partial: tc.partial}
			got := audittest.Rule(t, audittest.Audit(t, Pack, cluster), "kueue."+tc.rule)
			require.Equal(t, tc.want, got.State, got.Reason)
			if tc.message != "" {
				require.Len(t, got.Findings, 1)
				assert.Equal(t, tc.message, got.Findings[0].Message)
			}
		})
	}
}

func TestValidNameAgreesWithKubernetes(t *testing.T) {
	names := []string{""}
	for i := 0; len(names[i]) < 4; i++ {
		for _, char := range "a0A_.-" {
			names = append(names, names[i]+string(char))
		}
	}
	for _, name := range append(names, strings.Repeat("a", 253), strings.Repeat("a", 254)) {
		assert.Equal(t, len(validation.IsDNS1123Subdomain(name)) == 0, validName(name), name)
	}
}

func TestDetection(t *testing.T) {
	report := audittest.Audit(t, Pack, audittest.Cluster{Objects: jobYAML("labels: {K/queue-name: Bad}")})
	assert.Equal(t, audit.VerdictSkipped, report.Packs[0].Verdict)

	report = audittest.Audit(t, Pack, audittest.Cluster{Objects: controllerYAML("-config, /c.yaml") + configYAML("v1beta1", "")})
	assert.Equal(t, "0.10.1", report.Packs[0].Installed)
	assert.Equal(t, audit.VerdictReady, report.Packs[0].Verdict)
}

func TestCleanManifestsAreReady(t *testing.T) {
	manifests := jobYAML(queued) + podYAML(queued, "") + object("apps/v1", "StatefulSet", "s", queued, "") + controllerYAML("--config=/c.yaml")
	report := audittest.Audit(t, Pack, audittest.Cluster{Objects: strings.ReplaceAll(manifests, "namespace: ml, ", ""), Partial: true})
	assert.Empty(t, report.Findings())
	assert.Equal(t, audit.VerdictReady, report.Packs[0].Verdict)
}

func TestStoredJobs(t *testing.T) {
	const unadmitted, unmanaged = "job.running-unadmitted", "job.namespace-unmanaged"
	admitted := func(name, meta string) string {
		return object("K/v1beta2", "Workload", name, meta, `status: {conditions: [{type: Admitted, status: "True"}]}`)
	}
	replicaChain := podYAML(queued+", "+ownedBy("apps/v1", "ReplicaSet", "r"), "") + object("apps/v1", "ReplicaSet", "r", ownedBy("apps/v1", "Deployment", "d"), "")
	replacedParent := jobYAML(queued+", "+ownedBy("ray.io/v1", "RayCluster", "r")) +
		object("ray.io/v1", "RayCluster", "r", queued+", uid: u2", "spec: {suspend: true}")
	selecting := configYAML("v1beta1", "managedJobsNamespaceSelector: {matchLabels: {kueue: managed}}") + jobYAML(queued)
	runRuleCases(t, []ruleCase{
		{name: "a bad label in a part of a cluster", rule: "job.queue-name-invalid", objects: jobYAML("labels: {K/queue-name: Team_A}"), partial: true,
			want: audit.Failed, message: `metadata.labels[kueue.x-k8s.io/queue-name] is "Team_A", which is not a lower-case DNS subdomain`},
		{name: "the MPIJob of v1", rule: "job.queue-name-invalid", objects: object("kubeflow.org/v1", "MPIJob", "m", "labels: {K/queue-name: A}", ""), want: audit.Passed},
		{name: "a running Pod", rule: unadmitted, objects: podYAML(queued, "spec: {nodeName: a}\nstatus: {phase: Running}"), want: audit.Failed},
		{name: "a finished Pod", rule: unadmitted, objects: podYAML(queued, "spec: {nodeName: a}\nstatus: {phase: Succeeded}"), want: audit.Passed},
		{name: "a Pod of an admitted group", rule: unadmitted, objects: podYAML(queued+", annotations: {K/pod-group-name: g}", "") + admitted("g", ""), want: audit.Passed},
		{name: "the group annotation before 0.18", rule: unadmitted, target: "0.17",
			objects: podYAML(queued+", annotations: {K/pod-group-name: g}", "") + admitted("g", ""), want: audit.Failed},
		{name: "a Workload of an earlier Job", rule: unadmitted, objects: jobYAML(queued+", uid: u2") + admitted("w", ownedBy("batch/v1", "Job", "j")), want: audit.Failed},
		{name: "a Pod below a queued Deployment", rule: unadmitted, objects: replicaChain + object("apps/v1", "Deployment", "d", queued, ""), want: audit.Passed},
		{name: "a Pod below a plain Deployment", rule: unadmitted, objects: replicaChain + object("apps/v1", "Deployment", "d", "", ""), want: audit.Failed},
		{name: "a missing owner", rule: unadmitted, objects: replicaChain, want: audit.Passed},
		{name: "an owner that is not in the files", rule: unadmitted, objects: replicaChain, partial: true, want: audit.Unchecked},
		{name: "a loop of owners", rule: unadmitted, objects: replicaChain + object("apps/v1", "Deployment", "d", ownedBy("apps/v1", "ReplicaSet", "r"), ""), want: audit.Passed},
		{name: "a replaced owner at 0.17", rule: unadmitted, target: "0.17", objects: replacedParent, want: audit.Passed},
		{name: "a replaced owner at 0.18", rule: unadmitted, target: "0.18", objects: replacedParent, want: audit.Failed},
		{name: "a missing external owner", rule: unadmitted, want: audit.Passed, objects: externallyOwned},
		{name: "an external owner that may be in other files", rule: unadmitted, want: audit.Unchecked, objects: externallyOwned, partial: true},
		{name: "a queued external owner", rule: unadmitted, want: audit.Passed, objects: externallyOwned + object("example.com/v1", "Run", "r", queued, "")},
		{name: "an external owner without a queue, beside a namesake with one", rule: unadmitted, want: audit.Failed,
			objects: externallyOwned + object("example.com/v1", "Other", "r", queued, "") + object("example.com/v1", "Run", "r", "", "")},
		{name: "a namespace without the label", rule: unmanaged, objects: selecting, want: audit.Failed},
		{name: "a namespace that is not in the files", rule: unmanaged, objects: selecting, partial: true, want: audit.Unchecked},
		{name: "the selector's gate is off", rule: unmanaged, target: "0.18", want: audit.Skipped,
			objects: selecting + controllerYAML("--config=/c, --feature-gates="+alwaysRespectedGate+"=false")},
		{name: "a queue that is not in the files", rule: "ref.local-queue-missing", objects: jobYAML(queued), partial: true, want: audit.Unchecked},
		{name: "a missing queue", rule: "ref.local-queue-missing", objects: jobYAML(queued), want: audit.Failed,
			message: `metadata.labels[kueue.x-k8s.io/queue-name] names the LocalQueue "main", which does not exist`},
	})
}

func TestSettings(t *testing.T) {
	const spark = "integrations: {frameworks: [sparkoperator.k8s.io/sparkapplication]}\n"
	runRuleCases(t, []ruleCase{
		{name: "nothing but CRDs left", rule: "config.setting-unknown", objects: jobYAML(""), want: audit.Unchecked},
		{name: "the ConfigMap is gone", rule: "config.setting-unknown", objects: controllerYAML("--config=/c"), want: audit.Unknown},
		{name: "no --config", rule: "config.setting-unknown", objects: controllerYAML("") + configYAML("v1alpha1", ""), want: audit.Passed},
		{name: "a null where no key may be", rule: "config.setting-unknown", objects: configYAML("v1beta2", "fairSharing: {enable: null}"), want: audit.Failed,
			message: `"fairSharing.enable" is not a setting of a v1beta2 configuration in Kueue 0.19`},
		{name: "a wrong type", rule: "job.queue-name-missing", objects: configYAML("v1beta1", "manageJobsWithoutQueueName: [1]"), want: audit.Unknown},
		{name: "the last use of a gate wins", rule: "config.feature-gate", want: audit.Passed,
			objects: controllerYAML("-feature-gates=HierarchicalCohorts=false, -feature-gates, HierarchicalCohorts=true")},
		{name: "gates from a variable", rule: "config.feature-gate", objects: controllerYAML(`"--feature-gates=$(GATES)"`), want: audit.Unknown},
		{name: "Spark without its gate", rule: "config.frameworks-invalid", objects: configYAML("v1beta2", spark), want: audit.Failed},
		{name: "Spark with its gate", rule: "config.frameworks-invalid", objects: configYAML("v1beta2", spark+"featureGates: {"+sparkGate+": true}"), want: audit.Passed},
		{name: "Spark with the flags out of sight", rule: "config.frameworks-invalid", objects: configYAML("v1beta2", spark), partial: true, want: audit.Unchecked},
		{name: "a serving kind enables Pods", rule: "config.pod-options", target: "0.15", want: audit.Failed,
			objects: configYAML("v1beta1", "integrations: {frameworks: [deployment], podOptions: {podSelector: {}}}")},
	})
}
