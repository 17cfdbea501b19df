package odh

import (
	"unique"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	kueueOperator  = "kueue-operator"
	queueLabel     = "kueue.x-k8s.io/queue-name"
	defaultQueue   = "default"
	kueueMigration = "https://docs.redhat.com/en/documentation/red_hat_openshift_ai_self-managed/2.25/html/managing_openshift_ai/managing-workloads-with-kueue#migrating-to-the-rhbok-operator_kueue"

	migrateKueue       = "Migrate to the Red Hat build of Kueue operator, and set kueue to Unmanaged: " + kueueMigration
	renameDefaultQueue = "Choose another queue name, then drain and delete the LocalQueue named default."
)

var kueueOperatorInstalled = audit.Rule{
	ID:      "odh.components.kueue.operator-installed",
	Impact:  audit.Blocking,
	When:    isOn("kueue").text,
	Summary: "Kueue is enabled, but the Red Hat build of Kueue operator does not provide it.",
	Why: "The embedded Kueue (state Managed) has no upgrade path, which is prohibited. State Unmanaged relies on the Red Hat build of " +
		"Kueue operator, so it is blocking if no namespace has a Subscription whose metadata.name is kueue-operator. " +
		"The Subscription's channel, package and status do not matter.",
	Fix:    "Install the Red Hat build of Kueue operator, with a Subscription named kueue-operator.",
	Source: kueueMigration,
	Inputs: audit.Inputs{subscriptions},
	Check:  checkKueueOperator,
}

func checkKueueOperator(c *audit.Context) {
	cluster, missing := only(c, dscs)
	if missing {
		c.Lacks("there is no DataScienceCluster to tell the state of Kueue; create one")
	}
	if cluster == nil {
		return
	}
	switch cluster.components["kueue"].State {
	case stateManaged:
		c.Add(cluster.Object, audit.Problem{
			Impact: audit.Prohibited, Field: stateField("kueue"), Fix: migrateKueue,
			Message: `kueue is "Managed", and the embedded Kueue has no upgrade path`,
		})
	case stateUnmanaged:
		checkKueueSubscription(c, cluster)
	default:
		c.Skip("it applies only when %s", isOn("kueue").text)
	}
}

func checkKueueSubscription(c *audit.Context, cluster *dsc) {
	for s := range subscriptions.All(c) {
		if s.Name == kueueOperator {
			if s.Status.InstalledCSV != "" {
				c.FoundOperator(kueueOperator, s.Status.InstalledCSV)
			}
			return
		}
	}
	if subscriptions.Whole(c) {
		c.Report(cluster.Object, stateField("kueue"), `kueue is "Unmanaged", but there is no Subscription named %q`, kueueOperator)
	}
}

// queued is an object and its queue label. There is one for every Pod, so it is two words.
type queued struct {
	*audit.Object
	queue unique.Handle[string] // zero without the label; an empty value is a label too
}

func newQueued(m *audit.Meta) *queued {
	q := &queued{Object: m.Object}
	if name, found := m.Labels.Lookup(queueLabel); found {
		q.queue = unique.Make(name)
	}
	return q
}

func (q *queued) labelled() bool { return q.queue != unique.Handle[string]{} }

var llmInferenceServices = audit.Metadata(audit.API("serving.kserve.io", "LLMInferenceService", "llminferenceservices", "v1alpha1"), newQueued)

// queueRoots are the workloads that users submit to Kueue.
var queueRoots = []audit.Input[queued]{
	audit.Metadata(notebookResource, newQueued),
	audit.Metadata(inferenceServiceResource, newQueued),
	llmInferenceServices,
	audit.Metadata(rayClusterResource, newQueued),
	audit.Metadata(audit.API("ray.io", "RayJob", "rayjobs", "v1"), newQueued),
	audit.Metadata(pyTorchJobResource, newQueued),
}

func isKueueNamespace(namespace *k8s.Namespace) bool {
	return namespace.Labels.Get("kueue-managed") == "true" || namespace.Labels.Get("kueue.openshift.io/managed") == "true"
}

var defaultQueues = namesIf(audit.API("kueue.x-k8s.io", "LocalQueue", "localqueues", "v1beta2", "v1beta1"), named(defaultQueue))

var kueueManagementState = when(from2To3, isOn("kueue"))(audit.Rule{
	ID:      "odh.components.kueue.management-state",
	Impact:  audit.Blocking,
	Summary: "Kueue is set up in a way that 3.x does not support.",
	Why: "3.x has no embedded Kueue. State Managed is prohibited while Kueue is in use, and blocking otherwise. It is in use if a namespace has " +
		"the label kueue-managed or kueue.openshift.io/managed set to true, or a Notebook, InferenceService, LLMInferenceService, RayCluster, " +
		"RayJob or PyTorchJob has a queue label. Unless Kueue is Managed and unused, a LocalQueue named default, and a defaultLocalQueueName " +
		"of default, are advisory: workloads without a queue label land on that queue.",
	Fix:    "Set kueue to Removed if nothing uses it; otherwise migrate to the Red Hat build of Kueue operator.",
	Source: kueueMigration,
	Inputs: audit.Inputs{k8s.Namespaces, k8s.AsInputs(queueRoots), defaultQueues},
	Check:  checkKueueState,
})

func checkKueueState(c *audit.Context) {
	cluster, _ := only(c, dscs)
	kueue := cluster.components["kueue"]
	if kueue.State == stateManaged {
		user := kueueUser(c)
		if user == nil {
			c.Report(cluster.Object, stateField("kueue"), `kueue is "Managed", which 3.x does not support; nothing in sight uses it`)
			return
		}
		c.Add(cluster.Object, audit.Problem{
			Impact: audit.Prohibited, Field: stateField("kueue"), Fix: migrateKueue,
			Message: `kueue is "Managed", which 3.x does not support, and ` + user.String() + " uses it",
		})
	}
	if kueue.DefaultLocalQueueName == defaultQueue {
		c.Add(cluster.Object, audit.Problem{
			Impact: audit.Advisory, Field: "spec.components.kueue.defaultLocalQueueName", Fix: renameDefaultQueue,
			Message: `defaultLocalQueueName is "default", so workloads without a queue label land on that queue`,
		})
	}
	defaultQueues.Each(c, func(queue *audit.Object) {
		c.Add(queue, audit.Problem{
			Impact: audit.Advisory, Field: "metadata.name", Fix: renameDefaultQueue,
			Message: `workloads without a queue label land on a LocalQueue named "default"`,
		})
	})
}

// kueueUser returns something that uses Kueue. One is proof enough, so the rule is in doubt only if it finds none.
func kueueUser(c *audit.Context) (user *audit.Object) {
	if c.Try(func() { user = firstKueueUser(c) }); user == nil {
		k8s.Namespaces.Whole(c)
		for _, roots := range queueRoots {
			roots.Whole(c)
		}
	}
	return user
}

func firstKueueUser(c *audit.Context) *audit.Object {
	for namespace := range k8s.Namespaces.All(c) {
		if isKueueNamespace(namespace) {
			return namespace.Object
		}
	}
	for _, roots := range queueRoots {
		for root := range roots.All(c) {
			if root.labelled() {
				return root.Object
			}
		}
	}
	return nil
}
