package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"upgrade-auditor/audit"
)

const (
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	// oldestServer is the oldest cluster that is read. What went before it needs no rights.
	oldestServer minor = 20
)

var removedWriter = audit.Rule{
	ID:      "kubernetes.api.removed-writer",
	Impact:  audit.Blocking,
	Summary: "A tool writes an object in an API version that the upgrade removes.",
	Why: "Stored objects keep traces of the version in which they were written. A server-side apply in a removed version is blocking, and so is " +
		"kubectl's last-applied annotation in one, unless managedFields shows that another tool has taken over. An update is advisory, as its " +
		"trace lingers, and does not count once the same manager has written in a version that stays. Kubernetes' own managers, the objects " +
		"that the API server maintains, and versions that are gone already are left out.",
	Fix:    "Update the named tool or its source, and apply again.",
	Source: deprecationGuide,
	Inputs: writtenInputs,
	Check:  checkWriters,
}

func checkWriters(c *audit.Context) {
	if !c.NeedInstalled() {
		return
	}
	unread := func(r *removal) bool { return r.removed <= oldestServer && r.removed.inWindow(c) }
	if c.Scope() == audit.ScopeCluster && slices.ContainsFunc(removals, unread) {
		c.Unknown("the kinds of versions removed up to %s are not read from a cluster; audit a dump of it", oldestServer)
	}
	for _, kind := range writtenKinds {
		if slices.ContainsFunc(kind.removals, func(m minor) bool { return m.inWindow(c) }) {
			kind.objects.Each(c, func(object *writtenObject) { checkWrites(c, object) })
		}
	}
}

func checkWrites(c *audit.Context, o *writtenObject) {
	if o.lastApplied != nil && o.lastApplied.removed.inWindow(c) {
		const field = "metadata.annotations[" + lastApplied + "]"
		if o.takenOver {
			c.ReportAs(audit.Advisory, o.Object, field, "before another tool took over, kubectl applied it in %s", o.lastApplied.fate())
		} else {
			c.Report(o.Object, field, "kubectl last applied it in %s", o.lastApplied.fate())
		}
	}
	for _, w := range o.writes {
		switch {
		case !w.removed.inWindow(c):
		case w.apply:
			c.Report(o.Object, "metadata.managedFields", "%q applies it in %s", w.manager, w.fate())
		case !slices.ContainsFunc(w.movedOnTo, func(removed minor) bool { return !removed.reachedBy(c.Target) }):
			c.ReportAs(audit.Advisory, o.Object, "metadata.managedFields", "%q has updated it in %s", w.manager, w.fate())
		}
	}
}

// writtenObject is a stored object with traces of a version in the table of removals.
type writtenObject struct {
	*audit.Object
	lastApplied *removal
	takenOver   bool // no manager writes in the version of lastApplied
	writes      []write
}

type write struct {
	*removal
	manager string
	apply   bool
	// movedOnTo holds when each version is removed in which the manager has written since.
	movedOnTo []minor
}

type managedFieldsEntry struct {
	Manager    string       `json:"manager"`
	Operation  string       `json:"operation"`
	APIVersion string       `json:"apiVersion"`
	Time       *metav1.Time `json:"time"`
}

func (e managedFieldsEntry) byKubernetes() bool {
	switch e.Manager {
	case "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubernetes-service-cidr-controller":
		return true
	}
	return strings.HasPrefix(e.Manager, "api-priority-and-fairness-")
}

type managedFieldsBody struct {
	Metadata struct {
		ManagedFields []managedFieldsEntry `json:"managedFields"`
	} `json:"metadata"`
}

func newWrittenObject(m *audit.Meta, body *managedFieldsBody) *writtenObject {
	entries := slices.DeleteFunc(body.Metadata.ManagedFields, managedFieldsEntry.byKubernetes)
	var writes []write
	for _, entry := range entries {
		if r := removalOf(entry.APIVersion, m.Kind); r != nil {
			writes = append(writes, write{r, entry.Manager, entry.Operation == "Apply", removalsSince(entry, entries, m.Kind)})
		}
	}
	applied := lastAppliedRemoval(m)
	if applied == nil && writes == nil {
		return nil
	}
	takenOver := len(entries) > 0 && !slices.ContainsFunc(writes, func(w write) bool { return w.removal == applied })
	return &writtenObject{m.Object, applied, takenOver, writes}
}

func removalsSince(old managedFieldsEntry, entries []managedFieldsEntry, kind string) (removed []minor) {
	for _, entry := range entries {
		if entry.Manager == old.Manager && entry.APIVersion != old.APIVersion && !cmp.Or(entry.Time, &metav1.Time{}).Before(old.Time) {
			removed = append(removed, cmp.Or(removalOf(entry.APIVersion, kind), &removal{}).removed)
		}
	}
	return removed
}

func lastAppliedRemoval(m *audit.Meta) *removal {
	text := m.Annotations.Get(lastApplied)
	if !strings.Contains(text, "beta") && !strings.Contains(text, "alpha") {
		return nil
	}
	var applied metav1.TypeMeta
	if json.Unmarshal([]byte(text), &applied) != nil {
		return nil
	}
	return removalOf(applied.APIVersion, m.Kind)
}

func writtenByUsers(m *audit.Meta) bool {
	return m.Stored() && m.Annotations.Get("apf.kubernetes.io/autoupdate-spec") != "true"
}

// writtenKind is a kind that can be stored, and the releases that remove a version of it.
type writtenKind struct {
	objects  audit.Input[writtenObject]
	removals []minor
}

var writtenKinds, writtenInputs = declareWrittenKinds()

func declareWrittenKinds() (all []*writtenKind, inputs audit.Inputs) {
	byName := map[metav1.GroupKind]*writtenKind{}
	for _, r := range removals {
		for _, kind := range r.kinds {
			for i, group := range r.homes(kind) {
				name := metav1.GroupKind{Group: group, Kind: kind}
				known := byName[name]
				if known == nil {
					resource := audit.API(group, kind, pluralOf(kind))
					known = &writtenKind{objects: audit.Body(resource, newWrittenObject).If(writtenByUsers).Via(audit.FilesOnly)}
					byName[name], all, inputs = known, append(all, known), append(inputs, known.objects)
				}
				known.removals = append(known.removals, r.removed)
				if i == 0 && r.removed > oldestServer {
					known.objects = known.objects.Via(audit.Watch)
				}
			}
		}
	}
	return all, inputs
}

// homes lists the groups that give the stored objects of a kind. A cluster is asked for the first, and a dump may hold any.
func (r *removal) homes(kind string) []string {
	switch group, _ := r.groupVersion(); {
	case r.is(filesOnly) || strings.HasSuffix(kind, "Review"):
		return nil
	case group == "events.k8s.io":
		return []string{group, ""}
	case group == "extensions":
		successor, _, _ := strings.Cut(r.use, "/")
		return []string{cmp.Or(successor, "policy"), group} // PodSecurityPolicy has no replacement that lasts, but moved there.
	default:
		return []string{group}
	}
}
