package kueue

import (
	"fmt"

	"upgrade-auditor/audit"
)

// write is a change that Kueue's webhooks would validate.
type write struct {
	audit.Change[job]
	kind *kind
}

var podStateInputs = audit.Inputs{unscheduledPods, finishedPods}

func (v *view) eachWrite(kinds []*kind, differs func(before, after *job) bool, judge func(write)) {
	for _, k := range kindsWhere(kinds, v.enables) {
		if k == pod {
			// A Pod's gate is known at a write only if it was being watched by then.
			v.Try(func() { unscheduledPods.Any(v.Context) })
		}
		k.jobs.EachChange(v.Context, differs, func(change audit.Change[job]) {
			claimed := v.config.ManageAll || v.queued(change.After) || v.Target.AtLeast(0, 18) && v.queued(change.Before)
			if v.covered(k, change.After) && (claimed || !k.queuedOnly) {
				judge(write{change, k})
			}
		})
	}
}

// eachEdit walks the writes that change one value.
func (v *view) eachEdit(kinds []*kind, value func(*job) string, judge func(write, edit)) {
	v.eachWrite(kinds, func(before, after *job) bool { return value(before) != value(after) }, func(w write) {
		judge(w, edit{value(w.Before), value(w.After)})
	})
}

// edit is a value's change. An absent value is empty.
type edit struct{ from, to string }

func (e edit) added() bool   { return e.from == "" }
func (e edit) removed() bool { return e.to == "" }

func (e edit) String() string {
	switch {
	case e.added():
		return fmt.Sprintf("is set to %q", e.to)
	case e.removed():
		return fmt.Sprintf("loses its value %q", e.from)
	}
	return fmt.Sprintf("changes from %q to %q", e.from, e.to)
}

// The circumstances in which Kueue refuses an edit. Each ends the sentence of a finding.
const (
	allowed      = ""
	always       = "at any time"
	whileRunning = "while the object is not suspended"
	whileReady   = "while a replica is ready"
)

func (v *view) refuse(w write, field string, e edit, circumstance string) {
	if circumstance != allowed {
		v.Report(w.After.Object, field, "%s %s, which Kueue %s refuses %s", field, e, v.Target, circumstance)
	}
}

// unlessSuspended is the circumstance for an edit that only a suspended object may have.
// Kueue goes by the new state of a job and the old state of a serving kind.
func (v *view) unlessSuspended(w write) string {
	switch before, after := v.suspension(w); {
	case w.kind.serving && !before:
		return whileReady
	case !w.kind.serving && !after:
		return whileRunning
	}
	return allowed
}

func (v *view) suspension(w write) (before, after bool) {
	if w.kind != pod {
		return v.suspended(w.kind, w.Before), v.suspended(w.kind, w.After)
	}
	before, after = podWas(v.Context, unscheduledPods, w.Change)
	if before && after || v.Target.Below(0, 6) {
		return before, after
	}
	finishedBefore, finishedAfter := podWas(v.Context, finishedPods, w.Change)
	return before || finishedBefore, after || finishedAfter
}
