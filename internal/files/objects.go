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
	// continued says that the stream is the start of a list, whose other keys are read elsewhere.
	continued bool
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
	o := object{raw, raw.String("apiVersion"), raw.String("kind")}
	switch {
	case raw.Has("items") && raw.MayBeList():
		return s.endList(&inner, o)
	case outer != nil && (o.kind == "" || o.apiVersion == ""):
		if !outer.implies(&o) {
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

// implies gives an item the type that the list's own implies, as PodList implies Pod.
func (l *list) implies(item *object) bool {
	apiVersion, kind := l.header.String("apiVersion"), strings.TrimSuffix(l.header.String("kind"), "List")
	if apiVersion == "" || kind == "" {
		return false
	}
	item.apiVersion, item.kind = cmp.Or(item.apiVersion, apiVersion), cmp.Or(item.kind, kind)
	return true
}

var errCutOff = errors.New("a list ends without its kind; is the file cut off?")

func (s *scanner) endList(l *list, header object) error {
	switch {
	case header.kind != "":
	case header.apiVersion == "" && !s.continued:
		return nil // Some other file that has "items".
	case !s.continued:
		return errCutOff
	case len(l.untyped) > 0:
		return errors.New("the items of a YAML list of over 1 MiB have no kind: put the list's apiVersion and kind before them")
	}
	s.file.count(0, true)
	for _, item := range l.untyped {
		if !l.implies(&item) {
			return errors.New("an item of a List lacks its apiVersion or its kind")
		}
		s.emit(item)
	}
	return nil
}
