package audit

import (
	"slices"
	"sort"
	"strings"
)

// Row is what a table keeps of one object.
type Row struct {
	Object *Object
	Fact   any
}

type objectKey struct{ namespace, name string }

func keyOf(o *Object) objectKey { return objectKey{o.Namespace, o.Name} }

func (k objectKey) compare(other objectKey) int {
	if c := strings.Compare(k.namespace, other.namespace); c != 0 {
		return c
	}
	return strings.Compare(k.name, other.name)
}

// CompareRows is the order of a table: by namespace, then name.
func CompareRows(a, b Row) int { return keyOf(a.Object).compare(keyOf(b.Object)) }

func (r Row) isUndecodable() bool {
	_, is := r.Fact.(undecodable)
	return is
}

// merge inserts sorted items from the back, so that each old one moves at most once.
func merge[T any](items, added []T, compare func(a, b T) int) []T {
	end := len(items)
	items = append(items, added...)
	for n, item := range slices.Backward(added) {
		at, _ := slices.BinarySearchFunc(items[:end], item, compare)
		copy(items[at+n+1:], items[at:end])
		items[at+n], end = item, at
	}
	return items
}

// equalRange finds the sorted items for which compare gives 0.
func equalRange[T any](items []T, compare func(T) int) (first, end int) {
	first = sort.Search(len(items), func(i int) bool { return compare(items[i]) >= 0 })
	return first, first + sort.Search(len(items)-first, func(i int) bool { return compare(items[first+i]) > 0 })
}

func search(rows []Row, key objectKey) (int, bool) {
	return slices.BinarySearchFunc(rows, key, func(row Row, key objectKey) int { return keyOf(row.Object).compare(key) })
}

func namespaceRows(rows []Row, namespace string) []Row {
	first, end := equalRange(rows, func(row Row) int { return strings.Compare(row.Object.Namespace, namespace) })
	return rows[first:end]
}

// nameRows searches the rows of one namespace. It returns several where files hold differing copies
// of an object, or a polled list repeats a name.
func nameRows(rows []Row, name string) []Row {
	first := sort.Search(len(rows), func(i int) bool { return rows[i].Object.Name >= name })
	end := first
	for end < len(rows) && rows[end].Object.Name == name {
		end++
	}
	return rows[first:end]
}

func (f Focus) narrow(rows []Row) []Row {
	switch {
	case f.Name != "":
		return nameRows(namespaceRows(rows, f.Namespace), f.Name)
	case f.Namespace != "":
		return namespaceRows(rows, f.Namespace)
	}
	return rows
}
