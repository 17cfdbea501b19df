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

// mergeRows inserts sorted rows from the back, so that each old row moves at most once.
func mergeRows(rows, added []Row) []Row {
	end := len(rows)
	rows = append(rows, added...)
	for n, row := range slices.Backward(added) {
		at, _ := search(rows[:end], keyOf(row.Object))
		copy(rows[at+n+1:], rows[at:end])
		rows[at+n], end = row, at
	}
	return rows
}

func search(rows []Row, key objectKey) (int, bool) {
	return slices.BinarySearchFunc(rows, key, func(row Row, key objectKey) int { return keyOf(row.Object).compare(key) })
}

func namespaceRows(rows []Row, namespace string) []Row {
	rows = rows[sort.Search(len(rows), func(i int) bool { return rows[i].Object.Namespace >= namespace }):]
	return rows[:sort.Search(len(rows), func(i int) bool { return rows[i].Object.Namespace != namespace })]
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
