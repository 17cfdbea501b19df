package decode

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"upgrade-auditor/audit"
)

// A body names its fields by their JSON names alone. The structs of k8s.io/api carry both those names and the
// protobuf numbers, so matching the two gives a decoder that fills the body and skips all else.

// fullTypes holds the kinds that are numerous enough for protobuf to matter. Others are read as JSON.
var fullTypes = map[string][]reflect.Type{
	"v1": {
		reflect.TypeFor[corev1.Pod](), reflect.TypeFor[corev1.Node](), reflect.TypeFor[corev1.ConfigMap](),
		reflect.TypeFor[corev1.Secret](), reflect.TypeFor[corev1.Service](), reflect.TypeFor[corev1.PersistentVolume](),
	},
	"apps/v1": {
		reflect.TypeFor[appsv1.Deployment](), reflect.TypeFor[appsv1.StatefulSet](),
		reflect.TypeFor[appsv1.DaemonSet](), reflect.TypeFor[appsv1.ReplicaSet](),
	},
	"batch/v1":                     {reflect.TypeFor[batchv1.Job](), reflect.TypeFor[batchv1.CronJob]()},
	"discovery.k8s.io/v1":          {reflect.TypeFor[discoveryv1.EndpointSlice]()},
	"policy/v1":                    {reflect.TypeFor[policyv1.PodDisruptionBudget]()},
	"rbac.authorization.k8s.io/v1": {reflect.TypeFor[rbacv1.Role]()},
}

// ErrNoLayout means that the kind's full objects are read as JSON.
var ErrNoLayout = errors.New("no protobuf layout is known")

// CheckProtobuf says why an input cannot be decoded from protobuf objects of a type, or returns nil.
func CheckProtobuf(t *audit.Type, input *audit.Declaration) error {
	if input.Body == nil {
		return nil
	}
	_, err := layoutFor(t, input.Body)
	return err
}

// filler stores one occurrence of a field.
type filler func(d *Protobuf, target reflect.Value, field wireField) error

type layoutKey struct {
	object audit.Type
	body   reflect.Type
}

var layouts sync.Map // of layoutKey to filler

func layoutFor(t *audit.Type, body reflect.Type) (filler, error) {
	if known, found := layouts.Load(layoutKey{*t, body}); found {
		return known.(filler), nil
	}
	full := reflect.TypeFor[metav1.PartialObjectMetadata]()
	if !onlyMetadata(body) {
		i := slices.IndexFunc(fullTypes[t.APIVersion], func(full reflect.Type) bool { return full.Name() == t.Kind })
		if i < 0 {
			return nil, ErrNoLayout
		}
		full = fullTypes[t.APIVersion][i]
	}
	fill, err := newFiller(full, body)
	if err == nil {
		layouts.Store(layoutKey{*t, body}, fill)
	}
	return fill, err
}

type generated interface{ Unmarshal([]byte) error }

func newFiller(full, narrow reflect.Type) (filler, error) {
	if full.Kind() == reflect.Pointer {
		if narrow.Kind() == reflect.Pointer {
			return pointerFiller(full.Elem(), narrow.Elem())
		}
		full = full.Elem()
	}
	switch kind := narrow.Kind(); {
	case narrow == reflect.TypeFor[audit.Labels]() && full.Kind() == reflect.Map && full.Elem().Kind() == reflect.String:
		return fillLabel, nil
	case narrow == full && reflect.PointerTo(full).Implements(reflect.TypeFor[generated]()):
		return func(_ *Protobuf, target reflect.Value, field wireField) error {
			if target.Addr().Interface().(generated).Unmarshal(field.bytes) != nil {
				return errMalformed
			}
			return nil
		}, nil
	case hasOwnJSON(full) || hasOwnJSON(narrow):
	case isInt(kind) && isInt(full.Kind()):
		return func(_ *Protobuf, target reflect.Value, field wireField) error {
			if target.SetInt(int64(field.varint)); field.isBytes { // Packed, which no API server writes.
				return errMalformed
			}
			return nil
		}, nil
	case kind != full.Kind():
	case kind == reflect.String:
		return func(d *Protobuf, target reflect.Value, field wireField) error {
			target.SetString(d.share(field.bytes))
			return nil
		}, nil
	case kind == reflect.Bool:
		return func(_ *Protobuf, target reflect.Value, field wireField) error {
			target.SetBool(field.varint != 0)
			return nil
		}, nil
	case kind == reflect.Slice && full.Elem().Kind() == reflect.Uint8 && narrow.Elem().Kind() == reflect.Uint8:
		return func(_ *Protobuf, target reflect.Value, field wireField) error {
			target.SetBytes(slices.Clone(field.bytes))
			return nil
		}, nil
	case kind == reflect.Slice:
		return sliceFiller(full.Elem(), narrow.Elem())
	case kind == reflect.Map && narrow.Key().Kind() == reflect.String:
		return mapFiller(full.Elem(), narrow)
	case kind == reflect.Struct:
		return structFiller(full, narrow)
	}
	return nil, fmt.Errorf("%s cannot hold a %s", narrow, full)
}

func isInt(kind reflect.Kind) bool { return kind >= reflect.Int && kind <= reflect.Int64 }

func hasOwnJSON(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

func fillLabel(d *Protobuf, target reflect.Value, field wireField) (err error) {
	labels := target.Addr().Interface().(*audit.Labels)
	*labels, err = d.appendLabel(*labels, field.bytes) // Servers write maps sorted by key.
	return err
}

func pointerFiller(full, narrow reflect.Type) (filler, error) {
	fill, err := newFiller(full, narrow)
	return func(d *Protobuf, target reflect.Value, field wireField) error {
		if target.IsNil() {
			target.Set(reflect.New(narrow))
		}
		return fill(d, target.Elem(), field)
	}, err
}

func sliceFiller(full, narrow reflect.Type) (filler, error) {
	fill, err := newFiller(full, narrow)
	return func(d *Protobuf, target reflect.Value, field wireField) error {
		n := target.Len()
		target.Grow(1)
		target.SetLen(n + 1)
		return fill(d, target.Index(n), field)
	}, err
}

func mapFiller(fullValue, narrow reflect.Type) (filler, error) {
	fill, err := newFiller(fullValue, narrow.Elem())
	return func(d *Protobuf, target reflect.Value, field wireField) error {
		key, value := "", reflect.New(narrow.Elem()).Elem()
		r := fieldReader{rest: field.bytes}
		for r.next() {
			switch r.number {
			case 1:
				key = d.share(r.bytes)
			case 2:
				if err := fill(d, value, r.wireField); err != nil {
					return err
				}
			}
		}
		if target.IsNil() {
			target.Set(reflect.MakeMap(narrow))
		}
		target.SetMapIndex(reflect.ValueOf(key).Convert(narrow.Key()), value)
		return r.err
	}, err
}

func structFiller(full, narrow reflect.Type) (filler, error) {
	missing := slices.Clone(jsonFields(narrow))
	fill, err := messageFiller(full, narrow, &missing)
	if err == nil && len(missing) > 0 {
		err = fmt.Errorf("%s has no protobuf field %q", full, missing[0].name)
	}
	return fill, err
}

// messageFiller takes from missing the fields that full has.
func messageFiller(full, narrow reflect.Type, missing *[]jsonField) (filler, error) {
	type slot struct {
		index []int
		fill  filler
	}
	var slots []slot // by field number
	for field := range full.Fields() {
		_, tag, _ := strings.Cut(field.Tag.Get("protobuf"), ",")
		tag, _, _ = strings.Cut(tag, ",")
		number, err := strconv.Atoi(tag)
		if err != nil {
			continue
		}
		var s slot
		name, before := jsonName(field), len(*missing)
		if i := slices.IndexFunc(*missing, func(f jsonField) bool { return f.name == name }); i >= 0 {
			s.index = (*missing)[i].index
			s.fill, err = newFiller(field.Type, narrow.FieldByIndex(s.index).Type)
			*missing = slices.Delete(*missing, i, i+1)
		} else if name == "" && field.Type.Kind() == reflect.Struct { // Inline in JSON, but a message of its own here.
			s.fill, err = messageFiller(field.Type, narrow, missing)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
		if len(*missing) < before {
			slots = append(slots, make([]slot, max(number+1-len(slots), 0))...)
			slots[number] = s
		}
	}
	return func(d *Protobuf, target reflect.Value, field wireField) error {
		r := fieldReader{rest: field.bytes}
		for r.next() {
			if r.number < protowire.Number(len(slots)) && slots[r.number].fill != nil {
				s := &slots[r.number]
				if err := s.fill(d, target.FieldByIndex(s.index), r.wireField); err != nil {
					return err
				}
			}
		}
		return r.err
	}, nil
}
