package audit

// Derived is a value that several rules compute from the same inputs, such as a controller's settings.
// The engine computes it once, and again only after one of those inputs has changed. Such a change also
// repeats its readers in full, so derive from inputs that change seldom, not from every Pod or Job.
type Derived[T any] struct{ *derivation }

type derivation struct {
	declared []*Declaration
	compute  func(*Context) any
}

// Derive declares a derived value. Whatever makes compute unknown or unchecked does the same to its readers.
func Derive[T any](compute func(*Context) T, inputs ...Dependency) Derived[T] {
	return Derived[T]{&derivation{Inputs(inputs).declarations(), func(c *Context) any { return compute(c) }}}
}

func (d Derived[T]) declarations() []*Declaration { return d.declared }

type derivedValue struct {
	value   any
	reads   []*read
	doubts  []doubt
	checked uint64 // the pass that last found it current
}

// Get returns the value, which is shared and must not be changed. Call it before a loop, not inside.
func (d Derived[T]) Get(c *Context) T {
	engine := c.eval.engine
	known := c.eval.derived[d.derivation]
	if known == nil || known.checked != engine.passes && !engine.unchanged(known.reads) {
		inner := c.eval.context(d.declared)
		value := d.compute(inner)
		known = &derivedValue{value: value, reads: inner.reads, doubts: inner.doubts}
		c.eval.derived[d.derivation] = known
	}
	known.checked = engine.passes
	for _, r := range known.reads {
		c.record(r.need).reach = toAll
	}
	for _, doubt := range known.doubts {
		c.doubt(doubt)
	}
	return known.value.(T)
}
