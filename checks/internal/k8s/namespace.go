package k8s

import "upgrade-auditor/audit"

const namespaceNameLabel = "kubernetes.io/metadata.name"

// Namespace is a Namespace and its labels.
type Namespace struct {
	*audit.Object
	Labels audit.Labels
}

var Namespaces = audit.Metadata(audit.Namespaces, func(m *audit.Meta) *Namespace {
	return &Namespace{m.Object, withName(m.Labels, m.Name)}
})

// NamespaceLabels returns the labels of a namespace. Every namespace has its name as a label, even one that is not in sight.
func NamespaceLabels(c *audit.Context, name string) audit.Labels {
	if namespace := Namespaces.Get(c, "", name); namespace != nil {
		return namespace.Labels
	}
	return withName(nil, name)
}

func withName(labels audit.Labels, name string) audit.Labels {
	if labels.Get(namespaceNameLabel) == name {
		return labels
	}
	return append(audit.Labels{{Key: namespaceNameLabel, Value: name}}, labels...)
}
