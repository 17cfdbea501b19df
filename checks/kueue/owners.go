package kueue

import (
	"slices"
	"strings"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const maxAncestors = 10

var (
	replicaSets = audit.Names(audit.ReplicaSets)
	// linkInputs are the owners that are of no built-in integration.
	linkInputs = audit.Inputs{replicaSets, customObjects}
)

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
			if j, _ := k8s.Find(v.Context, k.jobs.Owners(), namespace, owner.Name); j != nil {
				ancestor, managed = j.Object, v.enables(k) && (v.config.ManageAll || v.queued(j))
			}
		case audit.ReplicaSets.Holds(owner.Type):
			ancestor, _ = k8s.Find(v.Context, replicaSets.Owners(), namespace, owner.Name)
		case v.external(owner.Type):
			if j := v.externalOwner(namespace, owner); j != nil {
				ancestor, managed = j.Object, v.config.ManageAll || v.queued(j)
			}
		default:
			return false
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

// customObjects are those that an external framework could manage. Its kinds are not known before the configuration
// is, so no rights on them can be asked for, and only files give them.
var customObjects = audit.Metadata(audit.AnyFileObject, func(m *audit.Meta) *job {
	if m.Group == "" || m.Group == group || kindOf(m.Type) != nil || audit.ReplicaSets.Holds(m.Type) {
		return nil
	}
	return plainJob(m, false, false)
})

type customName struct{ group, kind, name string }

// externalOwner returns nil for an owner that is missing or, as in a cluster, not read.
func (v *view) externalOwner(namespace string, owner *audit.Owner) *job {
	if v.Scope() == audit.ScopeCluster {
		return nil
	}
	found := v.lastExternal.get(namespace, func() map[customName]*job {
		byName := map[customName]*job{}
		for j := range customObjects.In(v.Context, namespace) {
			byName[customName{j.Group, j.Kind, j.Name}] = j
		}
		return byName
	})[customName{owner.Group, owner.Kind, owner.Name}]
	if found == nil {
		customObjects.Whole(v.Context) // In a part of a cluster, it may only be in other files.
	}
	return found
}
