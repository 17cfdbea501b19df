package odh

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

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", apiVersion, kind, metadata, rest)
}

// cluster is a DataScienceCluster with components given as "key=State".
func cluster(release string, states ...string) string {
	components := make([]string, len(states))
	for i, state := range states {
		components[i] = strings.Replace(state, "=", ": {managementState: ", 1) + "}"
	}
	return object("datasciencecluster.opendatahub.io/v2", "DataScienceCluster", "name: dsc",
		fmt.Sprintf("spec: {components: {%s}}\nstatus: {release: {version: %q}}", strings.Join(components, ", "), release))
}

var (
	initialization = object("dscinitialization.opendatahub.io/v2", "DSCInitialization", "name: dsci", "spec: {applicationsNamespace: apps}")
	kueueNamespace = object("v1", "Namespace", `name: ml, labels: {kueue-managed: "true"}`, "")
)

func workbench(metadata, image string) string {
	return object("kubeflow.org/v1", "Notebook", "namespace: ml, name: lab, uid: root, "+metadata,
		"spec: {template: {spec: {containers: [{name: lab, image: "+image+"}]}}}")
}

func dashboard(spec string) string {
	return object("apps/v1", "Deployment", "namespace: apps, name: odh-dashboard", "spec: {"+spec+"}")
}

func TestRules(t *testing.T) {
	const onQueue = "labels: {" + queueLabel + ": q}"
	var manyOrchestrators strings.Builder
	for i := range 9 {
		manyOrchestrators.WriteString(object("trustyai.opendatahub.io/v1alpha1", "GuardrailsOrchestrator", fmt.Sprintf("namespace: n%d, name: g", i),
			"spec: {orchestratorConfig: c, guardrailsGatewayConfig: c, enableGuardrailsGateway: true, enableBuiltInDetectors: true}"))
		manyOrchestrators.WriteString(object("v1", "ConfigMap", fmt.Sprintf("namespace: n%d, name: c", i),
			fmt.Sprintf(`data: {config.yaml: "{chat_generation: {service: {hostname: h, port: 0}}, detectors: {%s}}"}`, strings.Repeat("d: 1", min(i, 1)))))
	}
	for _, tc := range []struct {
		name, rule, objects string
		partial             bool
		state               audit.State
		says                string // in the message, or else the reason
	}{
		{name: "a definition without a status", rule: "workloads.datasciencepipelines.stored-version-removal", partial: true, state: audit.Unchecked,
			objects: cluster("2.25.0") + object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: "+pipelinesPlural+"."+pipelinesGroup, "")},
		{name: "no Subscription", rule: "components.kueue.operator-installed", objects: cluster("2.25.0", "kueue=Unmanaged"),
			state: audit.Failed, says: `kueue is "Unmanaged", but there is no Subscription named "kueue-operator"`},
		{name: "a Subscription in other files", rule: "components.kueue.operator-installed", objects: cluster("2.25.0", "kueue=Unmanaged"),
			partial: true, state: audit.Unchecked},
		{name: "embedded Kueue in use", rule: "components.kueue.management-state", objects: cluster("2.25.0", "kueue=Managed") + kueueNamespace,
			state: audit.Failed, says: "Namespace ml uses it"},
		{name: "a cycle of owners", rule: "workloads.kueue.data-integrity",
			objects: cluster("3.3.0", "kueue=Unmanaged") + kueueNamespace + workbench(onQueue, "i") +
				object("apps/v1", "StatefulSet", "namespace: ml, name: s, uid: s, ownerReferences: [{uid: root}, {uid: a}], "+onQueue, "") +
				object("v1", "Pod", "namespace: ml, name: a, uid: a, ownerReferences: [{uid: s}], "+onQueue, "") +
				object("v1", "Pod", `namespace: ml, name: b, ownerReferences: [{uid: s}], labels: {`+queueLabel+`: ""}`, ""),
			state: audit.Failed, says: `it has the queue label "q", but its Pod b has the queue label ""`},
		{name: "a Namespace in other files", rule: "workloads.kueue.data-integrity", partial: true,
			objects: cluster("3.3.0", "kueue=Unmanaged") + workbench(onQueue, "i"), state: audit.Unchecked},
		{name: "a state rules out what an unknown version leaves open", rule: "components.ray.codeflare-removal", objects: cluster(""),
			state: audit.Skipped, says: "codeflare is Managed"},
		{name: "a version rules out what two clusters leave open", rule: "components.ray.codeflare-removal", state: audit.Skipped, says: "from 2.x to 3.x",
			objects: cluster("") + strings.Replace(cluster(""), "name: dsc", "name: other", 1) + initialization + "status: {release: {version: 3.0.0}}"},
		{name: "a dump in v3", rule: "components.modelregistry.renaming", objects: strings.Replace(cluster("3.5.0"), "/v2", "/v3", 1),
			state: audit.Unknown, says: "export it as v2"},
		{name: "a manifest has no readiness", rule: "platform.dsci.readiness", objects: initialization, partial: true, state: audit.Unchecked},
		{name: "sidecars add up and init containers do not", rule: "components.dashboard.resource-capacity",
			objects: cluster("2.25.0") + initialization + object("v1", "Node", "name: n1", "status: {allocatable: {cpu: 1, memory: 8Gi}}") + dashboard(`template: {spec: {
  containers: [{resources: {requests: {cpu: 1, memory: 1Gi}}}],
  initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 100m}}}, {resources: {requests: {cpu: 1, memory: 2Gi}}}]}}`),
			state: audit.Failed, says: "a dashboard Pod requests 1100m CPU and 2Gi of memory, which no Node can allocate"},
		{name: "a quarter of three is none", rule: "components.dashboard.rollout-strategy", objects: cluster("2.25.0") + initialization + dashboard("replicas: 3"),
			state: audit.Failed, says: "lets none of its 3 replicas be unavailable"},
		{name: "a quarter of four is one", rule: "components.dashboard.rollout-strategy", objects: cluster("2.25.0") + initialization + dashboard("replicas: 4"),
			state: audit.Passed},
		{name: "more ConfigMaps than are watched by name", rule: "workloads.guardrails.impacted-workloads",
			objects: cluster("2.25.0", "trustyai=Managed") + manyOrchestrators.String(), state: audit.Failed, says: `the ConfigMap "c" has no detectors`},
		{name: "a dump without Secrets", rule: "workloads.notebook.connection-integrity", state: audit.Unchecked, says: "the files hold no Secret",
			objects: cluster("3.3.0", "workbenches=Managed") + workbench("annotations: {"+connectionsAnnotation+": s3}", "i")},
		{name: "connections without a name", rule: "workloads.notebook.connection-integrity", state: audit.Passed,
			objects: cluster("3.3.0", "workbenches=Managed") + workbench("annotations: {"+connectionsAnnotation+`: " , ml/"}`, "i")},
		{name: "a custom image", rule: "workloads.notebook.impacted-workloads", objects: cluster("2.25.0", "workbenches=Managed") + initialization + workbench("", "own/lab"),
			state: audit.Failed, says: `the image "own/lab" is not one that OpenShift AI ships`},
		{name: "ImageStreams in other files", rule: "workloads.notebook.impacted-workloads", partial: true,
			objects: cluster("2.25.0", "workbenches=Managed") + initialization + workbench("", "own/lab"), state: audit.Unchecked},
	} {
		t.Run(tc.name, func(t *testing.T) {
			rule := audittest.Rule(t, audittest.Audit(t, Pack, audittest.Cluster{Objects: tc.objects, Partial: tc.partial}), "odh."+tc.rule)
			require.Equal(t, tc.state, rule.State, rule.Reason)
			if tc.state != audit.Failed {
				assert.Empty(t, rule.Findings)
				assert.Contains(t, rule.Reason, tc.says)
				return
			}
			require.Len(t, rule.Findings, 1)
			assert.Contains(t, rule.Findings[0].Message, tc.says)
		})
	}
}

func TestKueueOperatorVersionIsThatOfTheFirstNamespace(t *testing.T) {
	in := func(namespace string) string {
		return object("operators.coreos.com/v1alpha1", "Subscription", "name: kueue-operator, namespace: "+namespace, "status: {installedCSV: in-"+namespace+"}")
	}
	objects := cluster("3.3.0", "kueue=Unmanaged") + in("b") + in("a")
	report := audittest.Audit(t, Pack, audittest.Cluster{Objects: objects})
	assert.Equal(t, []audit.Operator{{Name: "kueue-operator", Version: "in-a"}}, report.Packs[0].Operators)
}

func TestInstalledVersionFallsBackToTheLowestOperator(t *testing.T) {
	operator := func(version string) string {
		return object("operators.coreos.com/v1alpha1", "ClusterServiceVersion",
			"name: v"+version+`, labels: {operators.coreos.com/opendatahub-operator.openshift-operators: ""}`, "spec: {version: "+version+"}")
	}
	objects := cluster("unknown") + operator("2.25.0") + operator("2.9.1")
	assert.Equal(t, "2.9.1", audittest.Audit(t, Pack, audittest.Cluster{Objects: objects}).Packs[0].Installed)
}

func TestFolderWithoutThePlatformHasNoFindingAndNoUnknownRule(t *testing.T) {
	for _, installed := range []string{"", "2.25"} {
		report := audittest.Audit(t, Pack, audittest.Cluster{Partial: true, Installed: installed, Objects: workbench("", "own/lab") + dashboard("replicas: 2")})
		assert.Empty(t, report.Findings())
		require.Len(t, report.Rules, 58)
		for _, rule := range report.Rules {
			assert.NotEqual(t, audit.Unknown, rule.State, "%s: %s", rule.ID, rule.Reason)
		}
	}
}
