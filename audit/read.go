package audit

import (
	"cmp"
	"iter"
)

// Reading an input is what starts its watch, so a rule should read only what its answer needs.
// Every read of an input that is forbidden, stale or not synced makes the rule unknown by itself, and
// gives the last known facts. A rule need only take care before it reports that something is absent:
// see [Input.Missing] and [Input.Whole].

// Focus narrows a watch to what one rule needs now.
type Focus struct{ Namespace, Name, Labels string }

// Within narrows the input to one namespace, with a watch of its own. Use it for a few fixed namespaces only.
func (in Input[T]) Within(namespace string) Input[T] {
	in.focus.Namespace = namespace
	return in
}

// Named narrows the input to one object, with a watch of its own. Use it for a few objects only.
func (in Input[T]) Named(namespace, name string) Input[T] {
	in.focus.Namespace, in.focus.Name = namespace, name
	return in
}

// Matching narrows the watch by a label selector. It only saves work: files still give every object.
func (in Input[T]) Matching(selector string) Input[T] {
	in.focus.Labels = selector
	return in
}

// Itself promises that Get and Missing ask only for the object that Each is judging.
// A change to the input then repeats that object alone, rather than its namespace.
func (in Input[T]) Itself() Input[T] {
	in.reach = toItself
	return in
}

// Owners is like Itself, for the owners of that object, and theirs in turn.
func (in Input[T]) Owners() Input[T] {
	in.reach = toOwned
	return in
}

// Each calls judge for every fact, in order of namespace and name. It is the way to walk the objects that a rule
// judges: after a change, the engine repeats it for the affected objects alone. So judge must carry nothing from
// one object to another, other than what it read from an input, and nothing out of the loop. To gather or count, use All.
// A judge that also reads this input through In is repeated for whole namespaces, so it may judge each namespace once.
func (in Input[T]) Each(c *Context, judge func(*T)) {
	if c.subject != nil {
		for fact := range in.All(c) {
			judge(fact)
		}
		return
	}
	table := c.read(Need{in.decl, in.focus}, toItself)
	for _, rows := range c.subjects(table, in.focus) {
		for len(rows) > 0 { // It comes round again only after a panic, which must not hide the other objects.
			c.guard(func(c *Context) {
				for len(rows) > 0 {
					row := rows[0]
					rows, c.subject = rows[1:], row.Object
					if fact, ok := factOf[T](c, row); ok {
						judge(fact)
					}
				}
			})
		}
	}
	c.subject = nil
}

// All yields every fact, in order of namespace and name.
func (in Input[T]) All(c *Context) iter.Seq[*T] {
	return facts[T](c, in.focus.narrow(c.read(Need{in.decl, in.focus}, toAll).rows))
}

// Any reports whether there is a fact.
func (in Input[T]) Any(c *Context) bool {
	for range in.All(c) {
		return true
	}
	return false
}

// In yields the facts of one namespace, from the input's one watch.
func (in Input[T]) In(c *Context, namespace string) iter.Seq[*T] {
	return facts[T](c, in.table(c, namespace, toNamespace).inNamespace(namespace))
}

// Get returns the fact about one object, or nil. Nil does not prove that there is no such object.
func (in Input[T]) Get(c *Context, namespace, name string) *T {
	for _, row := range in.table(c, namespace, in.reach).named(namespace, name) {
		if fact, ok := factOf[T](c, row); ok {
			return fact
		}
	}
	return nil
}

// Missing reports whether the input provably has no fact about the object.
// Where that cannot be proven it returns false, and the rule is unknown or unchecked.
func (in Input[T]) Missing(c *Context, namespace, name string) bool {
	table := in.table(c, namespace, in.reach)
	if rows := table.named(namespace, name); len(rows) > 0 {
		factOf[T](c, rows[0]) // An object that cannot be read might have given no fact.
		return false
	}
	return c.provesAbsence(table)
}

// Whole reports whether what the input lacks is absent from the cluster. Ask it before reporting an absence.
// If it returns false, it has made the rule unknown, or unchecked in files that are a part of a cluster.
func (in Input[T]) Whole(c *Context) bool {
	reach := toAll
	if c.subject != nil {
		reach = toItself // A change of health, or of what is undecodable, reaches every object anyway.
	}
	table := c.read(Need{in.decl, in.focus}, reach)
	if c.doubtUndecodable(table, in.focus) {
		return false
	}
	return c.provesAbsence(table)
}

func (in Input[T]) table(c *Context, namespace string, within reach) *Table {
	if c.subject != nil && c.subject.Namespace == namespace {
		return c.read(Need{in.decl, in.focus}, cmp.Or(within, toNamespace))
	}
	return c.read(Need{in.decl, in.focus}, toAll)
}

func facts[T any](c *Context, rows []Row) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, row := range rows {
			if fact, ok := factOf[T](c, row); ok && !yield(fact) {
				return
			}
		}
	}
}

func factOf[T any](c *Context, row Row) (*T, bool) {
	fact, ok := row.Fact.(*T)
	if !ok {
		c.doubt(row.Fact.(undecodable).doubt())
	}
	return fact, ok
}
