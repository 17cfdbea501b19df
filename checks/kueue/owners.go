package kueue

import (
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

const maxAncestors = 10

var replicaSets = audit.Names(audit.ReplicaSets)

type ownerIn struct {
	namespace string
	owner     audit.Owner
}

// child reports whether Kueue accounts for the object through an owner.
func (v *view) child(k *kind, j *job) bool {
	if k == pod && j.annotations.Has(suspendingParentKey) {
		return true
	}
	owner := j.Controller()
	return owner != nil && v.lastOwner.get(ownerIn{j.Namespace, *owner}, func() bool {
		if v.Target.Below(0, 11) {
			return v.ownerKind(owner.Type)
		}
		return v.hasManagedAncestor(j.Namespace, owner)
	})
}

// ownerKind is the test of 0.10 and earlier, which look no further than the reference.
func (v *view) ownerKind(t *audit.Type) bool {
	k := kindOf(t)
	return v.external(t) || k != nil && k.ownerFrom != 0 && v.Target.AtLeast(0, k.ownerFrom) && (v.Target.Below(0, 8) || v.enables(k))
}

func (v *view) external(t *audit.Type) bool {
	return v.Target.AtLeast(0, 7) && slices.ContainsFunc(v.config.Integrations.ExternalFrameworks, func(entry string) bool {
		name, rest, _ := strings.Cut(entry, ".")
		_, group, _ := strings.Cut(rest, ".")
		return name == t.Kind && group == t.Group
	})
}

// hasManagedAncestor is also true where the chain is broken or loops, as Kueue then leaves the object alone.
func (v *view) hasManagedAncestor(namespace string, owner *audit.Owner) bool {
	seen := make([]*audit.Object, 0, maxAncestors)
	for owner != nil && len(seen) < maxAncestors {
		var ancestor *audit.Object
		var managed bool
		switch k := kindOf(owner.Type); {
		case k != nil && k.known.Contains(v.Target):
			if j := lookUp(v.Context, k.jobs, namespace, owner.Name); j != nil {
				ancestor, managed = j.Object, v.enables(k) && (v.config.ManageAll || v.queued(j))
			}
		case audit.ReplicaSets.Holds(owner.Type):
			ancestor = lookUp(v.Context, replicaSets, namespace, owner.Name)
		default:
			return v.external(owner.Type) // Their objects are not read.
		}
		switch {
		case ancestor == nil:
			return true
		case v.Target.AtLeast(0, 18) && ancestor.UID.Conflicts(owner.UID):
			return false
		case managed || slices.Contains(seen, ancestor):
			return true
		}
		seen, owner = append(seen, ancestor), ancestor.Controller()
	}
	return false
}

// lookUp is Get, but leaves the rule unchecked where the object may only be absent from the files.
func lookUp[T any](c *audit.Context, in audit.Input[T], namespace, name string) *T {
	fact := in.Get(c, namespace, name)
	if fact == nil {
		in.Missing(c, namespace, name)
	}
	return fact
}
