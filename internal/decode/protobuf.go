package decode

import (
	"errors"
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"

	"upgrade-auditor/audit"
)

var errMalformed = errors.New("malformed protobuf")

// wireField is one field of a message: a number, or bytes that alias the message.
type wireField struct {
	number  protowire.Number
	varint  uint64
	bytes   []byte
	isBytes bool
}

// fieldReader walks a message. Its error is set if it ended early.
type fieldReader struct {
	rest []byte
	wireField
	err error
}

func (r *fieldReader) next() bool {
	if len(r.rest) == 0 {
		return false
	}
	number, wireType, n := protowire.ConsumeTag(r.rest)
	if n >= 0 {
		r.rest, r.wireField = r.rest[n:], wireField{number: number, isBytes: wireType == protowire.BytesType}
		switch wireType {
		case protowire.BytesType:
			r.bytes, n = protowire.ConsumeBytes(r.rest)
		case protowire.VarintType:
			r.varint, n = protowire.ConsumeVarint(r.rest)
		default:
			n = protowire.ConsumeFieldValue(number, wireType, r.rest)
		}
	}
	if n < 0 {
		r.rest, r.err = nil, errMalformed
		return false
	}
	r.rest = r.rest[n:]
	return true
}

// pair returns fields 1 and 2 of a message, which is how a map entry and several envelopes are laid out.
func pair(message []byte) (first, second []byte, err error) {
	r := fieldReader{rest: message}
	for r.next() {
		switch r.number {
		case 1:
			first = r.bytes
		case 2:
			second = r.bytes
		}
	}
	return first, second, r.err
}

// Protobuf is the [audit.Document] of one protobuf object after another, all of one type.
type Protobuf struct {
	metaBuilder
	objectType *audit.Type
	message    []byte
}

func NewProtobuf(t *audit.Type, teamLabel string) *Protobuf {
	return &Protobuf{metaBuilder: metaBuilder{teamLabel: teamLabel}, objectType: t}
}

func (d *Protobuf) Meta() *audit.Meta { return &d.meta }

// Load makes a message the document. The message must stay unchanged while the document is in use.
func (d *Protobuf) Load(message []byte) error {
	d.message = message
	d.begin(d.objectType)
	defer d.finish()
	metadata, _, err := pair(message)
	r := fieldReader{rest: metadata}
	for err == nil && r.next() {
		switch r.number { // The numbers are those of metav1.ObjectMeta.
		case 1:
			d.meta.Name = string(r.bytes)
		case 3:
			d.meta.Namespace = d.share(r.bytes)
		case 5:
			d.meta.UID = audit.NewUID(r.bytes)
		case 6:
			d.meta.ResourceVersion = string(r.bytes)
		case 7:
			d.meta.Generation = int64(r.varint)
		case 9:
			d.meta.Deleting = len(r.bytes) > 0
		case 11:
			d.labels, err = d.appendLabel(d.labels, r.bytes)
		case 12:
			d.annotations, err = d.appendLabel(d.annotations, r.bytes)
		case 13:
			err = d.loadOwner(r.bytes)
		case 14:
			d.meta.Finalizers = append(d.meta.Finalizers, d.share(r.bytes))
		}
	}
	return errors.Join(err, r.err)
}

func (d *Protobuf) appendLabel(labels audit.Labels, entry []byte) (audit.Labels, error) {
	key, value, err := pair(entry)
	return append(labels, audit.Label{Key: d.share(key), Value: d.share(value)}), err
}

func (d *Protobuf) loadOwner(message []byte) error {
	var owner audit.Owner
	var apiVersion, kind string
	r := fieldReader{rest: message}
	for r.next() {
		switch r.number { // The numbers are those of metav1.OwnerReference.
		case 1:
			kind = d.share(r.bytes)
		case 3:
			owner.Name = d.share(r.bytes)
		case 4:
			owner.UID = audit.NewUID(r.bytes)
		case 5:
			apiVersion = d.share(r.bytes)
		case 6:
			owner.Controller = r.varint != 0
		}
	}
	owner.Type = d.typeOf(apiVersion, kind)
	d.owners = append(d.owners, owner)
	return r.err
}

func (d *Protobuf) Decode(body any) error {
	target := reflect.ValueOf(body).Elem()
	fill, err := layoutFor(d.objectType, target.Type())
	if err != nil {
		return err
	}
	return fill(d, target, wireField{bytes: d.message, isBytes: true})
}
