package files

import (
	"cmp"
	"errors"
	"strings"
	"sync"

	"upgrade-auditor/internal/decode"
)

var raws = sync.Pool{New: func() any { return new(decode.Raw) }}

// scanner finds the objects in JSON values: alone, in arrays, and in lists, whose keys may come in any order.
type scanner struct {
	file   *file
	stream *decode.Stream
	// lineOffset is the number of the file's lines before the stream.
	lineOffset int
	// cut is set if the stream is one piece of a list, whose kind may be in another.
	cut *cutList
	// emit takes ownership of the object.
	emit func(object)
}

// value reads one value, which is an item of outer unless that is nil.
func (s *scanner) value(outer *list) error {
	if s.stream.PeekKind() == '[' {
		return s.stream.EachElement(func() error { return s.value(outer) })
	}
	raw := raws.Get().(*decode.Raw)
	inner := list{header: raw}
	err := s.stream.Read(raw, func() error { return s.value(&inner) })
	if errors.Is(err, decode.ErrNotObject) {
		return nil
	} else if err != nil {
		return err
	}
	raw.Line += s.lineOffset
	o := object{raw, raw.String("apiVersion"), raw.String("kind")}
	switch {
	case raw.Has("items") && raw.MayBeList():
		if items := raw.Member("items").Kind(); items != '[' && items != 'n' && o.apiVersion != "" && o.kind != "" {
			s.file.fail(raw.Line, errors.New("the items of a list are no sequence; is a dash missing?"))
		}
		if s.cut != nil && outer == nil {
			s.cut.add(o, inner.untyped)
			return nil
		}
		return s.endList(o, inner.untyped)
	case outer != nil && (o.kind == "" || o.apiVersion == ""):
		if !o.inherit(outer.header.String("apiVersion"), outer.header.String("kind")) {
			outer.untyped = append(outer.untyped, o)
			return nil
		}
	}
	s.emit(o)
	return nil
}

// list is a list whose items are being read.
type list struct {
	header *decode.Raw
	// untyped holds the items that wait for a "kind" after "items".
	untyped []object
}

// inherit gives an item the type that its list implies, as PodList implies Pod. It reports whether the item then has one.
func (o *object) inherit(apiVersion, listKind string) bool {
	if kind := strings.TrimSuffix(listKind, "List"); kind != "" {
		o.apiVersion, o.kind = cmp.Or(o.apiVersion, apiVersion), cmp.Or(o.kind, kind)
	}
	return o.apiVersion != "" && o.kind != ""
}

// cutList gathers what the pieces of one list know.
type cutList struct {
	pieces  sync.WaitGroup
	mu      sync.Mutex
	header  object
	untyped []object
}

func (l *cutList) add(header object, untyped []object) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.header.apiVersion, l.header.kind = cmp.Or(l.header.apiVersion, header.apiVersion), cmp.Or(l.header.kind, header.kind)
	l.untyped = append(l.untyped, untyped...)
}

func (s *scanner) endList(header object, untyped []object) error {
	if header.kind == "" {
		if header.apiVersion != "" {
			return errors.New("a list ends without its kind; is the file cut off?")
		}
		return nil // Some other file that has "items".
	}
	s.file.count(0, true)
	for _, item := range untyped {
		if !item.inherit(header.apiVersion, header.kind) {
			return errors.New("an item of a List lacks its apiVersion or its kind")
		}
		s.emit(item)
	}
	return nil
}
