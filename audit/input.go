package audit

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// Input is a stream of facts of type T, one for each object that its reducer keeps.
// Declare it once, in a package variable; a rule that lists it in its Inputs may read it.
type Input[T any] struct {
	decl  *Declaration
	focus Focus
	reach reach // of a lookup, if less than the namespace
}

// Metadata declares an input that needs no more than metadata, which is several times cheaper to watch.
// The reducer returns nil to drop an object. It runs concurrently, and must depend on nothing but the object.
func Metadata[T any](resource Resource, reduce func(*Meta) *T) Input[T] {
	return Input[T]{decl: &Declaration{Resource: resource, reduce: func(doc Document) (any, error) {
		return boxed(reduce(doc.Meta())), nil
	}}}
}

// Names declares an input that keeps only the identity and the owners of every object.
func Names(resource Resource) Input[Object] {
	return Metadata(resource, func(m *Meta) *Object { return m.Object })
}

// Body declares an input whose reducer also gets the object decoded into B: a struct with json tags
// for just the fields that it needs. A B with nothing but "metadata" still makes a metadata-only watch.
//
// Built-in kinds arrive as protobuf, which fills the same struct. There a field's type may be a string, number, bool,
// pointer, slice, map, [Labels], struct, or the type that k8s.io/api has there; use a pointer only where k8s.io/api does.
func Body[B, T any](resource Resource, reduce func(*Meta, *B) *T) Input[T] {
	return Input[T]{decl: &Declaration{Resource: resource, Body: reflect.TypeFor[B](), reduce: func(doc Document) (any, error) {
		body := new(B)
		if err := doc.Decode(body); err != nil {
			return nil, err
		}
		return boxed(reduce(doc.Meta(), body)), nil
	}}}
}

func boxed[T any](fact *T) any {
	if fact == nil {
		return nil
	}
	return fact
}

// The next methods complete a declaration, and belong on the line that makes it.

// Labelled limits the input to objects that match a label selector.
func (in Input[T]) Labelled(selector string) Input[T] {
	parsed, err := labels.Parse(selector)
	if err != nil {
		panic(err)
	}
	in.decl.Labels = parsed
	return in
}

// WithFields limits the input to objects that match a field selector that the API server supports for the kind.
func (in Input[T]) WithFields(selector string) Input[T] {
	in.decl.Fields = fields.ParseSelectorOrDie(selector)
	return in
}

// If spares the decoding of the body of objects whose metadata fails the test.
func (in Input[T]) If(wanted func(*Meta) bool) Input[T] {
	in.decl.wanted = wanted
	return in
}

// Via says how a cluster gives the input, if not by a watch.
func (in Input[T]) Via(access Access) Input[T] {
	in.decl.Access = access
	return in
}

// Tracking records the writes for which changed holds, for [Input.EachChange].
// The reducer must then keep every object that could be on either side of such a write.
func (in Input[T]) Tracking(changed func(before, after *T) bool) Input[T] {
	in.decl.changed = func(before, after any) bool {
		b, isBefore := before.(*T)
		a, isAfter := after.(*T)
		return isBefore && isAfter && changed(b, a)
	}
	return in
}

// Access is how a cluster gives an input.
type Access int

const (
	Watch     Access = iota
	PollList         // for resources that cannot be watched
	PollGet          // one object at a time: read it through [Input.Named]
	FilesOnly        // a cluster has no such objects
)

// Declaration is an input without its type, as sources see it.
type Declaration struct {
	Resource Resource
	Labels   labels.Selector // nil for all
	Fields   fields.Selector // nil for all
	Body     reflect.Type    // nil for metadata alone
	Access   Access

	wanted  func(*Meta) bool
	reduce  func(Document) (any, error)
	changed func(before, after any) bool
}

// Document is one object in some encoding.
type Document interface {
	Meta() *Meta
	// Decode fills a body. Its error never quotes a value.
	Decode(body any) error
}

// Tracks reports whether the input records changes.
func (d *Declaration) Tracks() bool { return d.changed != nil }

// Reduce turns an object into a row, whose Fact is nil if the input drops the object.
// It cannot fail: an object that does not decode gives a row that makes its readers unknown.
func (d *Declaration) Reduce(doc Document) (row Row) {
	row.Object = doc.Meta().Object
	defer func() {
		if recover() != nil { // The panic's value may quote the object.
			row = Undecodable(row.Object, errors.New("its reducer panicked, which is a bug to report"))
		}
	}()
	if d.wanted != nil && !d.wanted(doc.Meta()) {
		return row
	}
	var err error
	if row.Fact, err = d.reduce(doc); err != nil {
		return Undecodable(row.Object, err)
	}
	return row
}

// Undecodable is the row of an object that could not be read.
func Undecodable(object *Object, cause error) Row {
	return Row{object, undecodable(fmt.Sprintf("%s cannot be read: %v; correct or delete it", object, cause))}
}

// undecodable is the Fact of such a row: the reason.
type undecodable string

func (u undecodable) doubt() doubt { return doubt{Unknown, CauseUndecodable, string(u)} }

// Dependency is something that a rule may read: an [Input], a [Derived] value, or [Inputs].
type Dependency interface{ declarations() []*Declaration }

// Inputs lists what a rule may read. Watches, RBAC and the rule reference derive from it.
type Inputs []Dependency

func (in Input[T]) declarations() []*Declaration { return []*Declaration{in.decl} }

func (inputs Inputs) declarations() []*Declaration {
	var all []*Declaration
	for _, input := range inputs {
		for _, decl := range input.declarations() {
			if !slices.Contains(all, decl) {
				all = append(all, decl)
			}
		}
	}
	return all
}

// Declarations lists each input once.
func (inputs Inputs) Declarations() []*Declaration { return inputs.declarations() }
