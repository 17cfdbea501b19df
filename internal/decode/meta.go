// Package decode turns JSON and protobuf into the documents that inputs reduce.
// It reads only the fields that somebody asked for, and shares the values that objects have in common.
package decode

import (
	"hash/maphash"
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

// metaBuilder makes the Meta of one object after another. Neighbours in a list mostly have the same
// namespace, labels and owners, so it hands out the same memory for them.
type metaBuilder struct {
	teamLabel string
	meta      audit.Meta

	strings [512]string
	types   map[[2]string]*audit.Type

	labels, annotations, lastLabels, lastAnnotations audit.Labels
	owners, lastOwners                               []audit.Owner
}

// maxShared is the length past which a value is unlikely to come again.
const maxShared = 64

var seed = maphash.MakeSeed()

func (b *metaBuilder) share(text []byte) string {
	if len(text) > maxShared {
		return string(text)
	}
	slot := &b.strings[maphash.Bytes(seed, text)%uint64(len(b.strings))]
	if *slot != string(text) {
		*slot = string(text)
	}
	return *slot
}

func (b *metaBuilder) typeOf(apiVersion, kind string) *audit.Type {
	t := b.types[[2]string{apiVersion, kind}]
	if t == nil {
		if b.types == nil || len(b.types) > len(b.strings) {
			b.types = map[[2]string]*audit.Type{}
		}
		t = audit.NewType(apiVersion, kind)
		b.types[[2]string{apiVersion, kind}] = t
	}
	return t
}

func (b *metaBuilder) begin(t *audit.Type) {
	b.meta = audit.Meta{Object: &audit.Object{Type: t}}
	b.labels, b.annotations, b.owners = b.labels[:0], b.annotations[:0], b.owners[:0]
}

func (b *metaBuilder) finish() {
	b.meta.Labels = reuse(&b.lastLabels, sortLabels(b.labels))
	b.meta.Annotations = reuse(&b.lastAnnotations, sortLabels(b.annotations))
	b.meta.Owners = reuse(&b.lastOwners, b.owners)
	if team := b.meta.Labels.Get(b.teamLabel); team != "" && b.teamLabel != "" {
		b.meta.Origin = &audit.Origin{Team: team}
	}
}

// reuse returns a lasting copy of scratch: the last one, if that is equal.
func reuse[S ~[]E, E comparable](last *S, scratch S) S {
	if len(scratch) == 0 {
		return nil
	}
	if !slices.Equal(*last, scratch) {
		*last = append(make(S, 0, len(scratch)), scratch...)
	}
	return *last
}

// sortLabels sorts by key. Of a repeated key the last value holds, as in a Go map.
func sortLabels(labels audit.Labels) audit.Labels {
	slices.SortStableFunc(labels, func(a, b audit.Label) int { return strings.Compare(a.Key, b.Key) })
	kept := labels[:0]
	for i, label := range labels {
		if i+1 == len(labels) || labels[i+1].Key != label.Key {
			kept = append(kept, label)
		}
	}
	return kept
}
