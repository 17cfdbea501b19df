package karmada

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/audit/audittest"
)

func TestCases(t *testing.T) { audittest.RunCases(t, Pack) }

func manifest(kind, spec string) string {
	return fmt.Sprintf("{apiVersion: %s/v1alpha1, kind: %s, metadata: {name: web}, spec: {%s}}", policyGroup, kind, spec)
}

func TestMessages(t *testing.T) {
	const pp, op, cop = "PropagationPolicy", "OverridePolicy", "ClusterOverridePolicy"
	const overflowing = "placement: {clusterAffinities: [{affinityName: a, labelSelector: {}, overflowAffinities: [{affinityName: b}, {affinityName: a, clusterNames: [x]}]}]"
	operations := func(list string) string {
		return "overrideRules: [{}, {overriders: {fieldOverrider: [{fieldPath: /a, yaml: [" + list + "]}]}}]"
	}
	for _, tc := range []struct{ name, rule, target, kind, spec, want string }{
		{"an overflow group named like its term", "placement.affinity-name", "1.18", pp, overflowing + "}",
			`spec.placement.clusterAffinities[0].overflowAffinities[1].affinityName repeats "a"`},
		{"overflow groups before 1.18", "refs.cluster-missing", "1.17", pp, overflowing + "}", ""},
		{"a cluster in an overflow group", "refs.cluster-missing", "1.18", pp, overflowing + "}",
			`spec.placement.clusterAffinities[0].overflowAffinities[1].clusterNames[0] is "x", which is no Cluster`},
		{"dynamic by default", "placement.overflow", "1.18", pp, overflowing + ", replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}}", ""},
		{"a defaulted spread", "spread.duplicate-field", "1.6", pp, "placement: {spreadConstraints: [{}, {spreadByField: cluster}]}",
			`spec.placement.spreadConstraints[1].spreadByField repeats "cluster"`},
		{"Gracefully before 1.15", "failover.invalid-value", "1.10", pp, "failover: {application: {purgeMode: Gracefully, gracePeriodSeconds: 5}}",
			`spec.failover.application.gracePeriodSeconds is set, but purgeMode "Gracefully" is not a graceful mode in Karmada 1.10`},
		{"empty rules are dropped", "override.mixed-forms", "1.18", op, "overrideRules: [], targetCluster: {}", ""},
		{"empty rules stay", "override.mixed-forms", "1.18", cop, "overrideRules: [], targetCluster: {}", "spec.targetCluster is set beside spec.overrideRules"},
		{"empty values", "override.field-overrider", "1.12", op, operations(`{operator: add, value: ""}, {operator: add, value: false}, {operator: add, value: []}`), ""},
		{"a null value", "override.field-overrider", "1.12", op, operations("{operator: remove}, {operator: remove}, {operator: add, value: null}"),
			`spec.overrideRules[1].overriders.fieldOverrider[0].yaml[2].value is not set, but the operator "add" needs one`},
		{"an empty map is a value", "override.metadata", "1.12", cop, "overriders: {labelsOverrider: [{value: {}}, {}]}", "spec.overriders.labelsOverrider[1].value is not set"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := audittest.Audit(t, Pack, audittest.Cluster{Target: tc.target, Objects: "---\n" + manifest(tc.kind, tc.spec)})
			got := audittest.Rule(t, report, "karmada."+tc.rule)
			if tc.want == "" {
				assert.Equal(t, audit.Passed, got.State, got.Reason)
				return
			}
			require.Len(t, got.Findings, 1)
			assert.Equal(t, tc.want, got.Findings[0].Message)
		})
	}
}

func TestHostCluster(t *testing.T) {
	deployment := func(name, image string) string {
		return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {template: {spec: {containers: [{image: %q}]}}}}\n", name, image)
	}
	webhook := deployment("hook", "mirror:5000/karmada-webhook:v1.13.2")
	report := audittest.Audit(t, Pack, audittest.Cluster{Objects: deployment("manager", "mirror/karmada-controller-manager:latest") + webhook})
	assert.Equal(t, "1.13.2", report.Packs[0].Installed)
	assert.Equal(t, audit.CauseElsewhere, audittest.Rule(t, report, affinityName.ID).Cause)

	report = audittest.Audit(t, Pack, audittest.Cluster{Objects: deployment("web", "nginx")})
	assert.Equal(t, audit.Skipped, audittest.Rule(t, report, affinityName.ID).State)
}

func TestReferencesInAPartOfACluster(t *testing.T) {
	objects := "---\n" + manifest("PropagationPolicy", "dependentOverrides: [o], resourceSelectors: [{namespace: shop}], placement: {clusterAffinity: {clusterNames: [east]}}")
	report := audittest.Audit(t, Pack, audittest.Cluster{Objects: objects, Partial: true})
	assert.Empty(t, report.Findings())
	assert.Equal(t, audit.VerdictReady, report.Packs[0].Verdict)
	assert.Equal(t, audit.Unchecked, audittest.Rule(t, report, clusterMissing.ID).State)
	assert.Equal(t, audit.Unchecked, audittest.Rule(t, report, overrideMissing.ID).State)
}
