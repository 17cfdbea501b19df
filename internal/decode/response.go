package decode

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"upgrade-auditor/audit"
)

// Item is one object of a response. It is valid until the next is read.
type Item struct {
	audit.Document
	// Broken says that the metadata could be read only in part.
	Broken error
}

// Response reads what an API server sends, one object at a time.
type Response interface {
	// List reads a whole list. A list that is cut off is an error.
	List(each func(Item)) (resourceVersion string, err error)
	// Event reads the next event of a watch. That of type Error has a status instead of an item.
	Event() (watch.EventType, Item, *metav1.Status, error)
}

// NewResponse reads a body that holds objects of one type.
func NewResponse(contentType string, body io.Reader, t *audit.Type, teamLabel string) Response {
	if strings.HasPrefix(contentType, runtime.ContentTypeProtobuf) {
		return &protobufResponse{body: body, doc: NewProtobuf(t, teamLabel)}
	}
	return &jsonResponse{stream: NewStream(body), doc: NewJSON(teamLabel), objectType: t}
}

// IsMalformed reports whether an error is about what was read, rather than the connection.
func IsMalformed(err error) bool {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	return isSyntax && !errors.Is(syntax.Err, io.ErrUnexpectedEOF) ||
		errors.Is(err, errMalformed) || errors.Is(err, ErrTooLarge) || errors.Is(err, ErrNotObject)
}

var errNotList = errors.New("the response is not a list")

type jsonResponse struct {
	stream     *Stream
	doc        *JSON
	objectType *audit.Type
	outer, raw Raw
}

func (r *jsonResponse) item(stream *Stream) (Item, error) {
	if err := stream.Read(&r.raw, nil); err != nil {
		return Item{}, err
	}
	return Item{r.doc, r.doc.Load(&r.raw, r.objectType)}, nil
}

func (r *jsonResponse) List(each func(Item)) (string, error) {
	err := r.stream.Read(&r.outer, func() error {
		item, err := r.item(r.stream)
		if err == nil {
			each(item)
		}
		return err
	})
	if items := r.outer.Member("items"); err == nil && string(items) != "[]" && string(items) != "null" {
		err = errNotList
	}
	version, _ := unquote(r.outer.find(r.outer.metadata, "resourceVersion"))
	return string(version), err
}

func (r *jsonResponse) Event() (watch.EventType, Item, *metav1.Status, error) {
	if err := r.stream.Read(&r.outer, nil); err != nil {
		return "", Item{}, nil, err
	}
	eventType, object := watch.EventType(r.outer.String("type")), r.outer.Member("object")
	if eventType == watch.Error {
		status := new(metav1.Status)
		return eventType, Item{}, status, json.Unmarshal(object, status, syntax)
	}
	item, err := r.item(NewStream(bytes.NewReader(object)))
	return eventType, item, nil, err
}

// Single reads a JSON body that is one object.
func Single(body io.Reader, t *audit.Type, teamLabel string) (Item, error) {
	r := jsonResponse{doc: NewJSON(teamLabel), objectType: t}
	return r.item(NewStream(body))
}

type protobufResponse struct {
	body    io.Reader
	doc     *Protobuf
	message []byte
}

// magic starts the envelope, a runtime.Unknown whose field 2 is the object.
const magic = "k8s\x00"

// List reads the envelope and the list in it, whose field 1 is the ListMeta and whose items are field 2.
func (r *protobufResponse) List(each func(Item)) (version string, err error) {
	in := &fieldStream{Reader: bufio.NewReaderSize(r.body, 32<<10)}
	if start, _ := in.Peek(len(magic)); string(start) != magic {
		return "", errNotList
	}
	_, _ = in.Discard(len(magic))
	number, size := in.header()
	for ; number != 2 && in.err == nil; number, size = in.header() {
		r.message = in.content(r.message, size)
	}
	for end := in.offset + size; in.offset < end && in.err == nil; {
		number, size := in.header()
		switch r.message = in.content(r.message, size); {
		case in.err != nil:
		case in.offset > end:
			in.err = errMalformed
		case number == 1:
			var text []byte
			_, text, in.err = pair(r.message)
			version = string(text)
		case number == 2:
			if in.err = r.doc.Load(r.message); in.err == nil {
				each(Item{Document: r.doc})
			}
		}
	}
	if errors.Is(in.err, io.EOF) {
		return "", io.ErrUnexpectedEOF
	}
	return version, in.err
}

// fieldStream reads length-delimited fields. It keeps its first error.
type fieldStream struct {
	*bufio.Reader
	offset uint64
	err    error
}

func (s *fieldStream) varint() (value uint64) {
	if s.err == nil {
		value, s.err = binary.ReadUvarint(s)
		s.offset += uint64(protowire.SizeVarint(value))
	}
	return value
}

func (s *fieldStream) header() (protowire.Number, uint64) {
	number, wireType := protowire.DecodeTag(s.varint())
	if wireType != protowire.BytesType {
		s.err = cmp.Or(s.err, errMalformed)
	}
	size := s.varint()
	if size > 1<<40 {
		s.err = cmp.Or(s.err, errMalformed)
	}
	return number, size
}

func (s *fieldStream) content(buffer []byte, size uint64) []byte {
	if s.err == nil {
		buffer, s.err = readFull(s, buffer, size)
		s.offset += size
	}
	return buffer
}

func readFull(r io.Reader, buffer []byte, size uint64) ([]byte, error) {
	if size > MaxObjectBytes {
		return buffer, ErrTooLarge
	}
	buffer = slices.Grow(buffer[:0], int(size))[:size]
	_, err := io.ReadFull(r, buffer)
	return buffer, err
}

// Event reads a frame: its length, then a metav1.WatchEvent that holds an envelope.
func (r *protobufResponse) Event() (_ watch.EventType, _ Item, _ *metav1.Status, err error) {
	if r.message, err = readFull(r.body, r.message, 4); err == nil {
		if r.message, err = readFull(r.body, r.message, uint64(binary.BigEndian.Uint32(r.message))); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	if err != nil {
		return "", Item{}, nil, err
	}
	name, extension, eventErr := pair(r.message)
	envelope, _, extensionErr := pair(extension)
	envelope, hasMagic := bytes.CutPrefix(envelope, []byte(magic))
	_, object, envelopeErr := pair(envelope)
	if cmp.Or(eventErr, extensionErr, envelopeErr) != nil || !hasMagic {
		return "", Item{}, nil, errMalformed
	}
	eventType := watch.EventType(r.doc.share(name))
	if eventType == watch.Error {
		status := new(metav1.Status)
		return eventType, Item{}, status, status.Unmarshal(object)
	}
	return eventType, Item{Document: r.doc}, nil, r.doc.Load(object)
}
