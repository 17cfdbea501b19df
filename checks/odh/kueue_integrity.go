package odh

import (
	"cmp"
	"fmt"
	"slices"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const queueField = "metadata.labels[" + queueLabel + "]"

func owned(resource audit.Resource) audit.Input[queued] {
	return audit.Metadata(resource, newQueued).If(func(m *audit.Meta) bool { return len(m.Owners) > 0 })
}

// queueDescendants are the kinds through which a root leads to its Pods.
var queueDescendants = []audit.Input[queued]{
	owned(audit.Deployments), owned(audit.StatefulSets), owned(audit.ReplicaSets), owned(audit.DaemonSets),
	owned(audit.Jobs), owned(audit.CronJobs), owned(audit.Pods),
}

var kueueDataIntegrity = when(inState("kueue", stateUnmanaged))(audit.Rule{
	ID:      "odh.workloads.kueue.data-integrity",
	Impact:  audit.Advisory,
	Summary: "A workload's queue label disagrees with its namespace or with the objects that it owns.",
	Why: "A Notebook, InferenceService, LLMInferenceService, RayCluster, RayJob or PyTorchJob must have the label " + queueLabel +
		" exactly if its namespace is managed by Kueue. The Deployments, StatefulSets, ReplicaSets, DaemonSets, Jobs, CronJobs and Pods " +
		"that it owns, at any depth, must have the same label. Otherwise Kueue may hold back or miss its Pods when the upgrade restarts them. " +
		"Only namespaces that Kueue manages, or that hold such a workload with the label, are examined.",
	Fix:    "Label the namespace kueue.openshift.io/managed=true, or make the queue labels agree.",
	Source: workloadsSource,
	Inputs: audit.Inputs{k8s.Namespaces, k8s.AsInputs(queueRoots), k8s.AsInputs(queueDescendants)},
	Check:  checkQueueLabels,
})

func checkQueueLabels(c *audit.Context) {
	// The first root of a namespace stands for all of them, so that its tree is built once.
	judged := map[string]bool{}
	var tree ownerTree
	for _, roots := range queueRoots {
		roots.Each(c, func(root *queued) {
			if !judged[root.Namespace] {
				judged[root.Namespace] = true
				checkQueueLabelsIn(c, root.Namespace, &tree)
			}
		})
	}
}

func checkQueueLabelsIn(c *audit.Context, name string, tree *ownerTree) {
	namespace := k8s.Namespaces.Get(c, "", name)
	if namespace == nil && !k8s.Namespaces.Missing(c, "", name) {
		return
	}
	kueueManaged := namespace != nil && isKueueNamespace(namespace)
	tree.roots = tree.roots[:0]
	for _, in := range queueRoots {
		tree.roots = slices.AppendSeq(tree.roots, in.In(c, name))
	}
	if !kueueManaged && !slices.ContainsFunc(tree.roots, (*queued).labelled) {
		return
	}
	built := false
	for _, root := range tree.roots {
		switch {
		case kueueManaged && !root.labelled():
			c.Report(root.Object, queueField, "Kueue manages the namespace, but the workload has no label %s", queueLabel)
		case !kueueManaged && root.labelled():
			c.Report(root.Object, queueField, "it has %s, but Kueue does not manage the namespace", root.describeQueue())
		case root.UID != 0:
			if !built {
				tree.build(c, name)
				built = true
			}
			if other := tree.dissenter(root, root.UID); other != nil {
				c.Report(root.Object, queueField, "it has %s, but its %s %s has %s", root.describeQueue(), other.Kind, other.Name, other.describeQueue())
			}
		}
	}
}

func (q *queued) describeQueue() string {
	if !q.labelled() {
		return "no queue label"
	}
	return fmt.Sprintf("the queue label %q", q.queue.Value())
}

// ownerTree is the ownership in one namespace. Its memory serves one namespace after another.
type ownerTree struct {
	roots []*queued
	edges []ownership // sorted by owner
}

type ownership struct {
	owner audit.UID
	child *queued
	// walkedFor is the last root that came this way, which guards against cycles.
	walkedFor *queued
}

func (t *ownerTree) build(c *audit.Context, namespace string) {
	t.edges = t.edges[:0]
	for _, in := range queueDescendants {
		for child := range in.In(c, namespace) {
			for i := range child.Owners {
				if uid := child.Owners[i].UID; uid != 0 {
					t.edges = append(t.edges, ownership{owner: uid, child: child})
				}
			}
		}
	}
	// Uids are hashed anew in each process, so siblings are put in order to keep messages stable.
	slices.SortFunc(t.edges, func(a, b ownership) int {
		if a.owner != b.owner {
			return cmp.Compare(a.owner, b.owner)
		}
		return cmp.Or(cmp.Compare(a.child.Name, b.child.Name), cmp.Compare(a.child.Kind, b.child.Kind))
	})
}

// dissenter returns the first object below owner whose queue label is not the root's.
func (t *ownerTree) dissenter(root *queued, owner audit.UID) *queued {
	i, _ := slices.BinarySearchFunc(t.edges, owner, func(e ownership, owner audit.UID) int { return cmp.Compare(e.owner, owner) })
	for ; i < len(t.edges) && t.edges[i].owner == owner && t.edges[i].walkedFor != root; i++ {
		t.edges[i].walkedFor = root
		child := t.edges[i].child
		if child.queue != root.queue {
			return child
		}
		if below := t.dissenter(root, child.UID); below != nil {
			return below
		}
	}
	return nil
}
