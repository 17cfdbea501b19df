package audit

import (
	"hash/maphash"
	"strings"
)

// Type is an object's apiVersion and kind. Objects of one type share one value.
type Type struct {
	APIVersion string `json:"apiVersion"`
	Group      string `json:"-"`
	Kind       string `json:"kind"`
}

func NewType(apiVersion, kind string) *Type {
	group, _, hasGroup := strings.Cut(apiVersion, "/")
	if !hasGroup {
		group = ""
	}
	return &Type{APIVersion: apiVersion, Group: group, Kind: kind}
}

// Version is the apiVersion without its group.
func (t *Type) Version() string { return t.APIVersion[strings.IndexByte(t.APIVersion, '/')+1:] }

// UID is a hash of metadata.uid: uids are only ever compared, and this is an eighth of the size. 0 means none.
type UID uint64

var uidSeed = maphash.MakeSeed()

func NewUID(uid []byte) UID {
	if len(uid) == 0 {
		return 0
	}
	return UID(maphash.Bytes(uidSeed, uid))
}

// Conflicts reports whether both uids are known and differ.
func (u UID) Conflicts(other UID) bool { return u != 0 && other != 0 && u != other }

// Object identifies an object. The facts about one object share one Object, which nobody may change.
type Object struct {
	*Type
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	UID       UID     `json:"-"`
	Owners    []Owner `json:"-"`
	// Origin is nil for most objects of a cluster.
	Origin *Origin `json:",embed"` //nolint:staticcheck // It does not know this option of JSON v2.
}

// StandardInput is the File of objects that were piped in.
const StandardInput = "standard input"

// Origin says who owns an object and where it is written down.
type Origin struct {
	Team string `json:"-"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitzero"`
}

// Owner is an entry of metadata.ownerReferences.
type Owner struct {
	*Type
	Name       string
	UID        UID
	Controller bool
}

// Controller returns the controlling owner, or nil.
func (o *Object) Controller() *Owner {
	for i := range o.Owners {
		if o.Owners[i].Controller {
			return &o.Owners[i]
		}
	}
	return nil
}

// String gives "Kind namespace/name".
func (o *Object) String() string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// Meta is the metadata that a reducer sees. A fact may keep the Object, the Labels and any string.
// It must not keep the Meta, which is reused, nor all Annotations, which can be large and hold secrets.
type Meta struct {
	*Object
	Labels, Annotations Labels
	Finalizers          []string
	Generation          int64
	ResourceVersion     string
	Deleting            bool // it has a deletionTimestamp
}

// Stored reports whether the object came from an API server, rather than being a manifest.
func (m *Meta) Stored() bool { return m.UID != 0 || m.ResourceVersion != "" }

// Labels is a small string map, sorted by key, that is far cheaper than a Go map.
// It satisfies apimachinery's labels.Labels, and a body may use it for any map of strings.
type Labels []Label

type Label struct{ Key, Value string }

func (l Labels) Lookup(key string) (string, bool) {
	for i := range l {
		if l[i].Key == key {
			return l[i].Value, true
		}
	}
	return "", false
}

func (l Labels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

func (l Labels) Has(key string) bool {
	_, found := l.Lookup(key)
	return found
}
