package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The limits are far above what an API server stores: its requests end at 3 MiB.
const (
	MaxObjectBytes = 16 << 20
	MaxDepth       = 10000 // as in the JSON and YAML libraries
)

// ErrTooLarge is the refusal of an object past MaxObjectBytes.
var ErrTooLarge = fmt.Errorf("an object is larger than the limit of %d MiB", MaxObjectBytes>>20)

// The API server accepts repeated names and bad UTF-8, and not checking for them is faster too.
var syntax = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Stream reads JSON objects one at a time, in bounded memory.
type Stream struct {
	*jsontext.Decoder
	input meter
}

func NewStream(r io.Reader) *Stream {
	s := &Stream{input: meter{reader: r}}
	s.Decoder = jsontext.NewDecoder(&s.input, syntax)
	return s
}

// Line is the line of the last token that was read.
func (s *Stream) Line() int { return 1 + s.input.lines - bytes.Count(s.UnreadBuffer(), newline) }

var newline = []byte{'\n'}

// meter counts lines, and the bytes of the present object.
type meter struct {
	reader      io.Reader
	lines, size int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.size > MaxObjectBytes {
		return 0, ErrTooLarge
	}
	n, err := m.reader.Read(p[:min(len(p), 32<<10)]) // Line scans what is unread, so keep that short.
	m.size += n
	m.lines += bytes.Count(p[:n], newline)
	return n, err
}

// Raw is a JSON object cut into its members and those of its metadata, so that nobody
// has to scan the parts that they do not need. It can be reused.
type Raw struct {
	// Line is where the object starts.
	Line int

	text              []byte
	members, metadata []member
}

type span struct{ start, end int }

type member struct{ name, value span }

func (r *Raw) at(s span) []byte { return r.text[s.start:s.end] }

func (r *Raw) find(members []member, name string) jsontext.Value {
	for _, m := range slices.Backward(members) { // Of a repeated name the last holds.
		if string(r.at(m.name)) == name {
			return r.at(m.value)
		}
	}
	return nil
}

// Has reports whether the object has a member.
func (r *Raw) Has(name string) bool { return r.find(r.members, name) != nil }

// String returns a member's value if that is a string.
func (r *Raw) String(name string) string {
	text, _ := unquote(r.find(r.members, name))
	return string(text)
}

// MayBeList reports whether the object's kind, as far as it has been read, allows it to be a list.
func (r *Raw) MayBeList() bool {
	kind := r.String("kind")
	return kind == "" || strings.HasSuffix(kind, "List")
}

// Member returns a member's value, or nil.
func (r *Raw) Member(name string) jsontext.Value { return r.find(r.members, name) }

// Bytes is the object as JSON.
func (r *Raw) Bytes() []byte { return r.text }

// ErrNotObject is what Read returns, having consumed it, for a value that is no object.
var ErrNotObject = errors.New("not an object")

// Read reads the next value into raw. If it has an array "items" and eachItem is not nil, it is a list:
// eachItem must then read one value on each call, and raw holds the members so far.
func (s *Stream) Read(raw *Raw, eachItem func() error) error {
	s.input.size = 0
	*raw = Raw{text: raw.text[:0], members: raw.members[:0], metadata: raw.metadata[:0]}
	if s.PeekKind() != '{' {
		if _, err := s.ReadValue(); err != nil {
			return err
		}
		return ErrNotObject
	}
	if _, err := s.ReadToken(); err != nil {
		return err
	}
	raw.Line = s.Line()
	return s.readMembers(raw, &raw.members, eachItem)
}

func (s *Stream) readMembers(raw *Raw, members *[]member, eachItem func() error) error {
	raw.text = append(raw.text, '{')
	for s.PeekKind() != '}' {
		name, err := s.ReadValue()
		if err != nil {
			return err
		}
		if name = plain(name); len(*members) > 0 {
			raw.text = append(raw.text, ',')
		}
		m := member{name: span{len(raw.text) + 1, len(raw.text) + len(name) - 1}}
		raw.text = append(append(raw.text, name...), ':')
		m.value.start = len(raw.text)
		switch name, next := raw.at(m.name), s.PeekKind(); {
		case string(name) == "metadata" && next == '{' && members == &raw.members:
			raw.metadata = raw.metadata[:0]
			if _, err = s.ReadToken(); err == nil {
				err = s.readMembers(raw, &raw.metadata, nil)
			}
		case string(name) == "items" && next == '[' && eachItem != nil && raw.MayBeList():
			raw.text = append(raw.text, "[]"...)
			err = s.EachElement(eachItem)
		default:
			var value jsontext.Value
			value, err = s.ReadValue()
			raw.text = append(raw.text, value...)
		}
		if err != nil {
			return err
		}
		m.value.end = len(raw.text)
		*members = append(*members, m)
	}
	raw.text = append(raw.text, '}')
	_, err := s.ReadToken()
	return err
}

// EachElement reads an array, where read must read one value on each call.
func (s *Stream) EachElement(read func() error) error {
	if _, err := s.ReadToken(); err != nil {
		return err
	}
	for s.PeekKind() != ']' {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := s.ReadToken()
	return err
}

// plain removes needless escapes from a name, so that names compare as bytes.
func plain(name jsontext.Value) jsontext.Value {
	if bytes.IndexByte(name, '\\') >= 0 {
		name = name.Clone()
		_ = name.Canonicalize() // Bad UTF-8 stays as it is, and matches no name that we look for.
	}
	return name
}

// unquote returns the text of a JSON string, which may share its memory. An absent value or null is empty.
func unquote(value jsontext.Value) (text []byte, isString bool) {
	switch {
	case len(value) == 0 || value[0] == 'n':
		return nil, true
	case value[0] != '"':
		return nil, false
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1], true
	}
	text, _ = jsontext.AppendUnquote(make([]byte, 0, len(value)), value) // It mends bad UTF-8.
	return text, true
}
