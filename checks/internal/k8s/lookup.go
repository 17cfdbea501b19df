package k8s

import "upgrade-auditor/audit"

// ObjectKey names an object of a known kind.
type ObjectKey struct{ Namespace, Name string }

// LookUp reads one object through a watch of its own. If it gives neither a fact nor missing,
// the object is out of sight, and the rule is unknown or unchecked.
func LookUp[T any](c *audit.Context, in audit.Input[T], namespace, name string) (fact *T, missing bool) {
	return Find(c, in.Named(namespace, name), namespace, name)
}

// MaxNamedWatches is the point past which one watch of all objects is cheaper than one for each.
const MaxNamedWatches = 8

// LookUpAmong is LookUp for one of the objects that a rule needs, however many those are.
func LookUpAmong[T any](c *audit.Context, in audit.Input[T], needed map[ObjectKey]bool, key ObjectKey) (fact *T, missing bool) {
	if len(needed) > MaxNamedWatches {
		return Find(c, in, key.Namespace, key.Name)
	}
	return LookUp(c, in, key.Namespace, key.Name)
}

// Find is LookUp through the watch that the input already has.
func Find[T any](c *audit.Context, in audit.Input[T], namespace, name string) (fact *T, missing bool) {
	fact = in.Get(c, namespace, name)
	return fact, fact == nil && in.Missing(c, namespace, name)
}

// AsInputs declares several inputs that give the same type of fact.
func AsInputs[T any](list []audit.Input[T]) audit.Inputs {
	inputs := make(audit.Inputs, len(list))
	for i, in := range list {
		inputs[i] = in
	}
	return inputs
}
