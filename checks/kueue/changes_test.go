package kueue

import (
	"strings"
	"testing"

	"upgrade-auditor/audit"
)

func TestPodWrites(t *testing.T) {
	const (
		moved    = "labels: {K/queue-name: other}"
		short    = `labels: {K/max-exec-time-seconds: "60"}`
		long     = `labels: {K/max-exec-time-seconds: "600"}`
		running  = "spec: {nodeName: a}\nstatus: {phase: Running}"
		finished = "spec: {nodeName: a}\nstatus: {phase: Failed}"
	)
	runRuleCases(t, []ruleCase{
		{name: "gated", rule: "update.queue-name", previous: podYAML(queued, gated), objects: podYAML(moved, gated), want: audit.Passed},
		{name: "ungated by the write", rule: "update.queue-name", previous: podYAML(queued, gated), objects: podYAML(moved, ""), want: audit.Failed},
		{name: "running", rule: "update.queue-name", previous: podYAML(queued, running), objects: podYAML(moved, running), want: audit.Failed,
			message: `metadata.labels[kueue.x-k8s.io/queue-name] changes from "main" to "other", which Kueue 0.19 refuses while the object is not suspended`},
		{name: "finished", rule: "update.queue-name", previous: podYAML(queued, running), objects: podYAML(moved, finished), want: audit.Passed},
		{name: "finished at 0.5", rule: "update.queue-name", target: "0.5", previous: podYAML(queued, finished), objects: podYAML(moved, finished), want: audit.Failed},
		{name: "finished on both sides", rule: "update.max-exec-time", previous: podYAML(short, finished), objects: podYAML(long, finished), want: audit.Passed},
		{name: "finished by the write", rule: "update.max-exec-time", previous: podYAML(short, running), objects: podYAML(long, finished), want: audit.Failed},
	})
}

func TestTemplateWrites(t *testing.T) {
	const base = `containers: [{name: a, image: v1, ports: [{containerPort: 80}], resources: {requests: {cpu: "1", memory: 1Gi, gpu: "0"}}}]`
	edited := strings.NewReplacer
	set := func(spec string) string {
		return object("apps/v1", "StatefulSet", "s", queued, "spec: {template: {spec: {"+spec+"}}}")
	}
	for _, tc := range []struct {
		name, target, after string
		shape, spec         audit.State
	}{
		{"an image", "0.19", edited("v1", "v2").Replace(base), audit.Passed, audit.Passed},
		{"equal quantities", "0.19", edited(`"1"`, "1000m", "1Gi", `"1073741824"`, `"0"`, "0m").Replace(base), audit.Passed, audit.Passed},
		{"empty collections", "0.19", base + ", tolerations: [], nodeSelector: {}, initContainers: []", audit.Passed, audit.Passed},
		{"a defaulted protocol", "0.19", edited("80", "80, protocol: TCP").Replace(base), audit.Passed, audit.Passed},
		{"a request", "0.19", edited("1Gi", "1G").Replace(base), audit.Failed, audit.Passed},
		{"another container", "0.19", edited("}}}]", "}}}, {name: b}]").Replace(base), audit.Failed, audit.Passed},
		{"a priority of zero", "0.19", base + ", priority: 0", audit.Failed, audit.Passed},
		{"a priority class", "0.19", base + ", priorityClassName: high", audit.Passed, audit.Failed},
		{"pod requests at 0.16", "0.16", base + `, resources: {requests: {cpu: "1"}}`, audit.Passed, audit.Failed},
		{"empty pod resources at 0.17", "0.17", base + ", resources: {}", audit.Failed, audit.Passed},
	} {
		runRuleCases(t, []ruleCase{
			{name: tc.name + " and the shape", rule: "update.serving-pod-shape", target: tc.target, previous: set(base), objects: set(tc.after), want: tc.shape},
			{name: tc.name + " and the spec", rule: "update.serving-pod-spec", target: tc.target, previous: set(base), objects: set(tc.after), want: tc.spec},
		})
	}
}
