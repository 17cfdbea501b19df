package kueue

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

// view is the cluster as Kueue at the target would see it. It serves one run of one rule.
type view struct {
	*audit.Context
	setup   setup
	config  *configuration // never nil
	home    string         // Kueue's own namespace
	enabled []*kind

	lastNamespace memo[string, selection]
	lastOwner     memo[ownerIn, bool]
	lastExternal  memo[string, map[customName]*job]
}

// Inputs for the questions that a view answers.
var (
	activeInputs  = audit.Inputs{inputsOf(allKinds...), finishedPods}
	childInputs   = audit.Inputs{activeInputs, linkInputs}
	managedInputs = audit.Inputs{childInputs, k8s.Namespaces}
)

// viewing makes a rule's Check. Without a usable configuration, every kind counts as enabled and the rest has its default.
func viewing(check func(*view)) func(*audit.Context) {
	return func(c *audit.Context) {
		v := &view{Context: c, config: &configuration{}}
		c.Try(func() { v.setup = setups.Get(c)[0] })
		v.home = v.setup.namespace()
		if v.setup.configured() {
			v.config = v.setup.config
			v.enabled = kindsWhere(allKinds, func(k *kind) bool { return v.config.enables(k, c.Target) })
		} else {
			v.enabled = kindsWhere(allKinds, func(k *kind) bool { return k.known.Contains(c.Target) })
		}
		check(v)
	}
}

// needConfig is for the rules that defaults cannot answer.
func (v *view) needConfig() { setups.Get(v.Context)[0].needConfig(v.Context) }

func (v *view) enables(k *kind) bool { return slices.Contains(v.enabled, k) }

// each walks the objects of those kinds that are enabled.
func (v *view) each(kinds []*kind, judge func(*kind, *job)) {
	for _, k := range kinds {
		if v.enables(k) {
			k.jobs.Each(v.Context, func(j *job) { judge(k, j) })
		}
	}
}

func (v *view) system(namespace string) bool {
	return namespace == "kube-system" || namespace == v.home
}

// covered reports whether Kueue's webhooks see an object of an enabled kind.
func (v *view) covered(k *kind, j *job) bool {
	if j.template.foreign && v.Target.AtLeast(0, 15) {
		return false
	}
	exemptable := k == pod || k == deployment || k == statefulSet || v.Target.AtLeast(0, 18)
	return !exemptable || !v.system(j.Namespace)
}

func (v *view) queued(j *job) bool { return j.queueName(v.Target) != "" }

// active may start a watch on finished Pods, so ask it last.
func (v *view) active(k *kind, j *job) bool {
	return !j.deleting && !j.finished && (k != pod || !podMayBe(v.Context, finishedPods, j))
}

// suspended is not for Pods, whose fact does not tell.
func (v *view) suspended(k *kind, j *job) bool {
	stopping := k == batchJob && v.Target.AtLeast(0, 8) && j.annotations.Get(stoppingKey) == "true"
	return j.suspended && !stopping
}

// managed reports whether Kueue makes a Workload for an object of an enabled kind.
func (v *view) managed(k *kind, j *job) bool {
	queued := v.queued(j)
	if !queued && !v.config.ManageAll || !v.covered(k, j) || v.child(k, j) {
		return false
	}
	return queued && k != pod && v.Target.Below(0, 15) || v.selection(j.Namespace) == selected
}

// selection is what managedJobsNamespaceSelector makes of a namespace.
type selection int

const (
	undecided selection = iota // its labels are out of sight
	selected
	deselected
)

func (v *view) selection(namespace string) selection {
	return v.lastNamespace.get(namespace, func() selection {
		selector := v.config.selector
		switch {
		case v.Target.Below(0, 10), selector == nil && !v.system(namespace):
			return selected
		case selector == nil:
			return deselected
		}
		var known labels.Labels = labels.Set{corev1.LabelMetadataName: namespace}
		if namespace == "" || needsLabels(selector) {
			if k8s.Namespaces.Get(v.Context, "", namespace) == nil && !k8s.Namespaces.Missing(v.Context, "", namespace) {
				return undecided
			}
			known = k8s.NamespaceLabels(v.Context, namespace)
		}
		if selector.Matches(known) {
			return selected
		}
		return deselected
	})
}

func needsLabels(selector labels.Selector) bool {
	requirements, _ := selector.Requirements()
	return slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName })
}

// memo remembers the last answer, which is enough because objects come sorted by namespace and name.
type memo[K comparable, V any] struct {
	key   K
	value V
	set   bool
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	if !m.set || m.key != key {
		*m = memo[K, V]{key, compute(), true}
	}
	return m.value
}
