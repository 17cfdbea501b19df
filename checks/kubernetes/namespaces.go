package kubernetes

import (
	"slices"

	"upgrade-auditor/audit"
)

// namespaced is a pointer to a fact that knows its namespace.
type namespaced[T any] interface {
	*T
	namespace() string
}

func (r *revision) namespace() string { return r.Namespace }
func (b *budget) namespace() string   { return b.Namespace }

// eachNamespace is Each for rules that weigh the facts of a namespace against one another. Judge must not keep the slice.
func eachNamespace[T any, P namespaced[T]](c *audit.Context, in audit.Input[T], judge func(namespace string, facts []*T)) {
	var facts []*T
	in.Each(c, func(fact *T) {
		if namespace := P(fact).namespace(); len(facts) == 0 || P(facts[0]).namespace() != namespace {
			facts = slices.AppendSeq(facts[:0], in.In(c, namespace))
			judge(namespace, facts)
		}
	})
}
