package kubernetes

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"upgrade-auditor/audit"
)

const evictionDocs = "https://kubernetes.io/docs/concepts/scheduling-eviction/api-eviction/"

var budgetBlocks = audit.Rule{
	ID:      "kubernetes.drain.pdb-blocks",
	Impact:  audit.Blocking,
	Summary: "A PodDisruptionBudget allows no eviction, so a node cannot be drained.",
	Why: "A budget with a current status blocks if it allows no disruption and selects a running Pod that is not a DaemonSet's or a static one, " +
		"unless all its Pods are unhealthy and its policy is AlwaysAllow. Unhealthy Pods also occur during a rollout, so alerts should wait. " +
		"Without a current status, as in a manifest, it blocks if maxUnavailable is 0, or minAvailable is 100% or covers all replicas of the " +
		"Deployments and StatefulSets that it selects. An autoscaled workload counts with its minReplicas.",
	Fix:    "Loosen the budget, add a replica, or heal the Pods.",
	Source: evictionDocs,
	Inputs: audit.Inputs{budgets, drainablePods, filePods, deployments, statefulSets, autoscalers},
	Check: func(c *audit.Context) {
		eachNamespace(c, budgets, func(namespace string, all []*budget) { checkBudgets(c, namespace, all) })
	},
}

func checkBudgets(c *audit.Context, namespace string, all []*budget) {
	var exhausted, counted []*budget
	for _, b := range all {
		switch {
		case b.exhausted == nil && b.limits == nil || !b.readable(c):
		case b.exhausted != nil:
			exhausted = append(exhausted, b)
		case isOneOf(b.limits.MaxUnavailable, "0", "0%"):
			c.Report(b.Object, "spec.maxUnavailable", "maxUnavailable is %s, which allows no eviction", b.limits.MaxUnavailable)
		case isOneOf(b.limits.MinAvailable, "100%"):
			c.Report(b.Object, "spec.minAvailable", "minAvailable is %s, which allows no eviction", b.limits.MinAvailable)
		case b.limits.MinAvailable != nil:
			counted = append(counted, b)
		}
	}
	if exhausted != nil {
		checkExhausted(c, namespace, exhausted)
	}
	if counted != nil {
		checkMinAvailable(c, namespace, counted)
	}
}

func isOneOf(limit *intstr.IntOrString, texts ...string) bool {
	return limit != nil && slices.Contains(texts, limit.String())
}

func checkExhausted(c *audit.Context, namespace string, exhausted []*budget) {
	guardsPod := map[*budget]bool{}
	if c.Scope() != audit.ScopeCluster && !holdsPod(c, namespace) {
		for _, b := range exhausted {
			guardsPod[b] = *b.exhausted != budgetStatus{}
		}
	} else {
		index := indexBudgets(exhausted)
		for pod := range drainablePods.In(c, namespace) {
			for _, b := range index.selecting(&pod.labels) {
				guardsPod[b] = true
			}
		}
		if len(guardsPod) < len(exhausted) {
			drainablePods.Whole(c) // Only then does the lack of a Pod clear a budget.
		}
	}
	for _, b := range exhausted {
		if guardsPod[b] {
			c.Report(b.Object, "status.disruptionsAllowed", "it allows no disruption, as %s", b.exhausted.cause())
		}
	}
}

func holdsPod(c *audit.Context, namespace string) bool {
	for range filePods.In(c, namespace) {
		return true
	}
	return false
}

func (s *budgetStatus) cause() string {
	switch {
	case s.syncFailed:
		return "its controller cannot count the Pods, whose owner may have no scale"
	case s.expected == 0:
		return "it expects no Pods, which happens where they have no controller"
	case s.healthy < s.expected:
		return fmt.Sprintf("Pods are unhealthy: %d of %d are ready", s.healthy, s.expected)
	}
	return fmt.Sprintf("it is too tight: %d of %d Pods are ready", s.healthy, s.expected)
}

func checkMinAvailable(c *audit.Context, namespace string, counted []*budget) {
	replicas := selectedReplicas(c, namespace, indexBudgets(counted))
	// A folder is judged by the workloads that it holds, but a cluster only once all of them are seen.
	if c.Scope() != audit.ScopeFiles && (!deployments.Whole(c) || !statefulSets.Whole(c) || !autoscalers.Whole(c)) {
		return
	}
	for _, b := range counted {
		required, err := intstr.GetScaledValueFromIntOrPercent(b.limits.MinAvailable, replicas[b], true)
		switch {
		case err != nil:
			c.Unknown("minAvailable of %s is neither a number nor a percentage; correct it", b.Object)
		case replicas[b] == 0:
			deployments.Whole(c) // Its workload may be in other files.
		case required >= replicas[b]:
			c.Report(b.Object, "spec.minAvailable", "minAvailable is %s, which leaves none of %d replicas to evict", b.limits.MinAvailable, replicas[b])
		}
	}
}

// selectedReplicas sums the fewest replicas that each budget's workloads may have.
func selectedReplicas(c *audit.Context, namespace string, index *budgetIndex) map[*budget]int {
	floors := map[workloadName]int32{}
	for a := range autoscalers.In(c, namespace) {
		floors[a.target] = a.minReplicas
	}
	sums := map[*budget]int{}
	var previous workloadName
	eachWorkloadIn(c, namespace, func(w *workload) {
		name := workloadName{w.Kind, w.Name}
		if name == previous { // Files may hold a copy for each overlay.
			return
		}
		previous = name
		replicas, autoscaled := floors[name]
		if !autoscaled {
			replicas = w.replicas
		}
		for _, b := range index.selecting(&w.labels) {
			sums[b] += int(replicas)
		}
	})
	return sums
}

var budgetOverlap = audit.Rule{
	ID:      "kubernetes.drain.pdb-overlap",
	Impact:  audit.Blocking,
	Summary: "Several PodDisruptionBudgets select the same Pod, so it cannot be evicted.",
	Why: "The eviction API answers 500 for a Pod that two or more budgets select, whatever they allow. This covers running Pods that a drain " +
		"evicts, and the templates of Deployments and StatefulSets that have replicas.",
	Fix:    "Change the selectors so that each Pod has one budget.",
	Source: evictionDocs,
	Inputs: audit.Inputs{budgets, drainablePods, deployments, statefulSets},
	Check: func(c *audit.Context) {
		eachNamespace(c, budgets, func(namespace string, all []*budget) { checkOverlap(c, namespace, all) })
	},
}

func checkOverlap(c *audit.Context, namespace string, all []*budget) {
	if !mayOverlap(all) {
		return
	}
	index := indexBudgets(slices.DeleteFunc(slices.Clone(all), func(b *budget) bool { return !b.readable(c) }))
	reported := map[*budget]bool{}
	judge := func(s *selectable) {
		selecting := index.selecting(&s.labels)
		for _, b := range selecting {
			if reported[b] {
				continue
			}
			// Copies of one budget in several overlays do not overlap.
			if i := slices.IndexFunc(selecting, func(other *budget) bool { return other.Name != b.Name }); i >= 0 {
				reported[b] = true
				c.Report(b.Object, "spec.selector", "both it and the budget %q select the %s %q", selecting[i].Name, s.Kind, s.Name)
			}
		}
	}
	eachWorkloadIn(c, namespace, func(w *workload) { judge(&w.selectable) })
	if len(reported) < len(all) {
		for pod := range drainablePods.In(c, namespace) {
			judge(pod)
		}
	}
}
