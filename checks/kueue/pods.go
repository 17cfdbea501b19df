package kueue

import (
	"slices"

	"upgrade-auditor/audit"
)

// Pods are too many to watch in full. So allPods has only their metadata, and the API server
// picks out the few that are finished or can hold a scheduling gate.
var (
	allPods = audit.Metadata(audit.Pods, func(m *audit.Meta) *job { return plainJob(m, false, false) }).Tracking(rewritten)

	finishedPods = audit.Metadata(audit.Pods, func(m *audit.Meta) *job { return plainJob(m, true, true) }).
			WithFields("status.phase!=Pending,status.phase!=Running,status.phase!=Unknown,status.phase!=").Tracking(rewritten)

	unscheduledPods = audit.Body(audit.Pods, func(m *audit.Meta, b *podBody) *job {
		return plainJob(m, slices.Contains(b.Spec.SchedulingGates, reference{group + "/admission"}), false)
	}).WithFields("spec.nodeName=").Tracking(rewritten)
)

type podBody struct {
	Spec struct {
		SchedulingGates []reference `json:"schedulingGates"`
	} `json:"spec"`
}

// podMayBe reports whether finishedPods or unscheduledPods has the Pod as suspended, or is unable to tell.
func podMayBe(c *audit.Context, subset audit.Input[job], p *job) bool {
	subset = subset.Itself()
	if found := subset.Get(c, p.Namespace, p.Name); found != nil {
		return found.suspended
	}
	// A file that holds the Pod holds all of it, so there its absence from the subset is proof.
	return c.Scope() != audit.ScopeFiles && !subset.Missing(c, p.Namespace, p.Name)
}

// podWas is podMayBe for both sides of a write.
func podWas(c *audit.Context, subset audit.Input[job], write audit.Change[job]) (before, after bool) {
	if seen, found := subset.ChangeAt(c, write.After.Object, write.Revision); found {
		return seen.Before.suspended, seen.After.suspended
	}
	// In files, the Pod was then outside the subset on one side at least. A watch may instead lag
	// or have begun later, so there the present state stands in for both sides.
	now := podMayBe(c, subset, write.After)
	return now && write.Revision != "", now
}
