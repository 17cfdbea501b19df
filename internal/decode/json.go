package decode

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"upgrade-auditor/audit"
)

// JSON is the [audit.Document] of one Raw object after another.
type JSON struct {
	metaBuilder
	raw     *Raw
	fields  audit.Labels // those that selectors have asked for
	buffer  bytes.Buffer
	decoder jsontext.Decoder
}

func NewJSON(teamLabel string) *JSON { return &JSON{metaBuilder: metaBuilder{teamLabel: teamLabel}} }

// Type returns the one value for an apiVersion and a kind.
func (d *JSON) Type(apiVersion, kind string) *audit.Type { return d.typeOf(apiVersion, kind) }

func (d *JSON) Meta() *audit.Meta { return &d.meta }

// Load makes raw the document. Even on an error, Meta holds all that could be read.
func (d *JSON) Load(raw *Raw, t *audit.Type) error {
	d.raw, d.fields = raw, d.fields[:0]
	d.begin(t)
	var failed error
	if value := raw.find(raw.members, "metadata"); value != nil && value.Kind() != '{' && value.Kind() != 'n' {
		failed = errors.New("metadata has the wrong type")
	}
	for _, m := range raw.metadata {
		if name := raw.at(m.name); !d.loadField(name, raw.at(m.value)) {
			failed = fmt.Errorf("metadata.%s has a value of the wrong type (in YAML, quote numbers and booleans)", name)
		}
	}
	if generated, _ := unquote(raw.find(raw.metadata, "generateName")); d.meta.Name == "" {
		d.meta.Name = string(generated)
	}
	d.finish()
	return failed
}

func (d *JSON) loadField(name []byte, value jsontext.Value) (ok bool) {
	text, isString := unquote(value)
	switch string(name) {
	case "name":
		d.meta.Name = string(text)
	case "namespace":
		d.meta.Namespace = d.share(text)
	case "uid":
		d.meta.UID = audit.NewUID(text)
	case "resourceVersion":
		d.meta.ResourceVersion = string(text)
	case "deletionTimestamp":
		d.meta.Deleting = len(text) > 0
	case "generation":
		return json.Unmarshal(value, &d.meta.Generation) == nil
	case "finalizers":
		return json.Unmarshal(value, &d.meta.Finalizers, syntax) == nil
	case "labels":
		return d.loadLabels(&d.labels, value)
	case "annotations":
		return d.loadLabels(&d.annotations, value)
	case "ownerReferences":
		return d.loadOwners(value)
	default:
		return true
	}
	return isString
}

func (d *JSON) loadLabels(labels *audit.Labels, value jsontext.Value) bool {
	ok := true
	*labels = (*labels)[:0]
	return d.eachMember(value, func(key []byte, value jsontext.Value) bool {
		text, isString := unquote(value)
		*labels, ok = append(*labels, audit.Label{Key: d.share(key), Value: d.share(text)}), ok && isString
		return true
	}) && ok
}

func (d *JSON) loadOwners(value jsontext.Value) bool {
	var owners []struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Name       string `json:"name"`
		UID        string `json:"uid"`
		Controller bool   `json:"controller"`
	}
	err := json.Unmarshal(value, &owners, syntax)
	d.owners = d.owners[:0]
	for _, o := range owners {
		d.owners = append(d.owners, audit.Owner{
			Type: d.typeOf(o.APIVersion, o.Kind), Name: o.Name, UID: audit.NewUID([]byte(o.UID)), Controller: o.Controller,
		})
	}
	return err == nil
}

// eachMember walks an object until visit returns false. It reports whether value, which is valid JSON, is an object or null.
func (d *JSON) eachMember(value jsontext.Value, visit func(name []byte, value jsontext.Value) bool) bool {
	if value.Kind() != '{' {
		return value.Kind() == 'n'
	}
	// The decoder reads a bytes.Buffer in place, so what it returns stays valid.
	d.buffer = *bytes.NewBuffer(value)
	d.decoder.Reset(&d.buffer, syntax)
	_, err := d.decoder.ReadToken()
	for err == nil && d.decoder.PeekKind() == '"' {
		var name, member jsontext.Value
		if name, err = d.decoder.ReadValue(); err == nil {
			member, err = d.decoder.ReadValue()
		}
		if key, _ := unquote(name); err == nil && !visit(key, member) {
			break
		}
	}
	return err == nil
}

// Get gives a field selector the value at a dotted path, as an API server would.
func (d *JSON) Get(path string) string {
	if text, known := d.fields.Lookup(path); known {
		return text
	}
	first, rest, _ := strings.Cut(path, ".")
	value := d.raw.find(d.raw.members, first)
	if first == "metadata" {
		first, rest, _ = strings.Cut(rest, ".")
		value = d.raw.find(d.raw.metadata, first)
	}
	for rest != "" {
		first, rest, _ = strings.Cut(rest, ".")
		parent := value
		value = nil
		d.eachMember(parent, func(name []byte, member jsontext.Value) bool {
			if string(name) == first {
				value = member
			}
			return value == nil
		})
	}
	text, isString := unquote(value)
	if !isString {
		text = value
	}
	d.fields = append(d.fields, audit.Label{Key: path, Value: d.share(text)})
	return d.fields[len(d.fields)-1].Value
}

// Has completes apimachinery's fields.Fields.
func (d *JSON) Has(path string) bool { return d.Get(path) != "" }

var bodyOptions = json.JoinOptions(syntax, json.WithUnmarshalers(json.UnmarshalFromFunc(
	func(dec *jsontext.Decoder, labels *audit.Labels) error {
		var pairs map[string]string
		if err := json.UnmarshalDecode(dec, &pairs); err != nil {
			return err
		}
		*labels = nil
		for key, value := range pairs {
			*labels = append(*labels, audit.Label{Key: key, Value: value})
		}
		*labels = sortLabels(*labels)
		return nil
	})))

// Decode fills a struct from just the members that it names, and anything else from the whole object.
func (d *JSON) Decode(body any) error {
	target := reflect.ValueOf(body).Elem()
	if target.Kind() != reflect.Struct {
		return describe("", json.Unmarshal(d.raw.text, body, bodyOptions))
	}
	for _, field := range jsonFields(target.Type()) {
		if value := d.raw.find(d.raw.members, field.name); value != nil {
			if err := json.Unmarshal(value, target.FieldByIndex(field.index).Addr().Interface(), bodyOptions); err != nil {
				return describe(field.name, err)
			}
		}
	}
	return nil
}

// describe names the field at fault. The library's own message may quote its value, which may be a secret.
func describe(member string, err error) error {
	if err == nil {
		return nil
	}
	if semantic, is := errors.AsType[*json.SemanticError](err); is {
		member += strings.ReplaceAll(string(semantic.JSONPointer), "/", ".")
	}
	return fmt.Errorf("%s has a value of the wrong type", strings.TrimPrefix(member, "."))
}

type jsonField struct {
	name  string
	index []int
}

var jsonFieldCache sync.Map // of reflect.Type to []jsonField

// jsonFields lists a struct's fields by JSON name, those of embedded structs included.
func jsonFields(t reflect.Type) []jsonField {
	if known, found := jsonFieldCache.Load(t); found {
		return known.([]jsonField)
	}
	var fields []jsonField
	for field := range t.Fields() {
		switch name := jsonName(field); {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			for _, inner := range jsonFields(field.Type) {
				fields = append(fields, jsonField{inner.name, append([]int{field.Index[0]}, inner.index...)})
			}
		case name != "" && name != "-":
			fields = append(fields, jsonField{name, field.Index})
		}
	}
	jsonFieldCache.Store(t, fields)
	return fields
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// MetadataOnly reports whether an input needs nothing but an object's metadata.
func MetadataOnly(input *audit.Declaration) bool {
	return input.Body == nil || onlyMetadata(input.Body)
}

func onlyMetadata(body reflect.Type) bool {
	if body.Kind() != reflect.Struct {
		return false
	}
	fields := jsonFields(body)
	return len(fields) == 1 && fields[0].name == "metadata"
}
