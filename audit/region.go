package audit

import (
	"slices"
	"strings"
)

// reach is how far a change to a fact carries: whose judgement may have read it.
type reach uint8

const (
	toItself reach = iota + 1 // the objects of the same name
	toOwned                   // those, and all that they own, at any depth
	toNamespace
	toAll
)

// region is what must be judged again in one namespace: the objects of some names, whatever their kind.
type region struct {
	namespace string
	names     []string // sorted; nil for the whole namespace
}

// regionsSince returns what to judge again after an outcome, sorted by namespace, or that everything must be.
func (e *Engine) regionsSince(known *outcome) (regions []region, everywhere bool) {
	var dirty, owners []objectKey
	for _, r := range known.reads {
		table := e.table(r.need)
		if r.current(table) {
			continue
		}
		reach := r.reach
		if known.spread > toItself {
			reach = max(reach, known.spread)
		}
		if reach == toAll || table != r.table || table.version != r.version+1 || table.dirty == nil {
			everywhere = true // Go on, so that every input stays wanted for this pass.
			continue
		}
		for _, key := range table.dirty {
			if reach == toNamespace {
				key.name = ""
			}
			dirty = append(dirty, key)
		}
		if reach == toOwned {
			owners = append(owners, table.dirty...)
		}
	}
	if everywhere {
		return nil, true
	}
	return regionsOf(append(dirty, e.descendants(known.reads, owners)...)), false
}

// regionsOf groups keys, of which one without a name stands for its namespace.
func regionsOf(keys []objectKey) (regions []region) {
	slices.SortFunc(keys, objectKey.compare)
	for _, key := range slices.Compact(keys) {
		if len(regions) == 0 || regions[len(regions)-1].namespace != key.namespace {
			regions = append(regions, region{namespace: key.namespace})
		} else if regions[len(regions)-1].names == nil {
			continue
		}
		if last := &regions[len(regions)-1]; key.name != "" {
			last.names = append(last.names, key.name)
		}
	}
	return regions
}

// descendants finds what owners own, among the tables that a rule read. It goes by names alone, which can only add objects.
func (e *Engine) descendants(reads []*read, owners []objectKey) (all []objectKey) {
	walked := map[objectKey]bool{}
	for len(owners) > 0 {
		for _, key := range owners {
			walked[key] = true
		}
		level := regionsOf(owners)
		owners = nil
		for _, r := range reads {
			for _, within := range level {
				for _, name := range e.table(r.need).ownedBy(within) {
					key := objectKey{within.namespace, name}
					if all = append(all, key); r.reach >= toOwned && !walked[key] {
						owners = append(owners, key)
					}
				}
			}
		}
	}
	return all
}

// ownedBy names the objects that have an owner in a region. Many rules ask the same, so it keeps its answers for the pass.
func (t *Table) ownedBy(owners region) []string {
	rows := t.inNamespace(owners.namespace)
	if len(rows) == 0 {
		return nil
	}
	question := objectKey{owners.namespace, strings.Join(owners.names, "/")}
	names, known := t.owned[question]
	if !known {
		for _, row := range rows {
			if slices.ContainsFunc(row.Object.Owners, func(owner Owner) bool { return owners.has(owner.Name) }) {
				names = append(names, row.Object.Name)
			}
		}
		t.owned[question] = names
	}
	return names
}

func (r region) has(name string) bool {
	_, found := slices.BinarySearch(r.names, name)
	return found
}

// rows appends the region's parts of a table to parts.
func (r region) rows(parts [][]Row, all []Row) [][]Row {
	within := namespaceRows(all, r.namespace)
	if r.names == nil {
		return append(parts, within)
	}
	for _, name := range r.names {
		if named := nameRows(within, name); len(named) > 0 {
			parts = append(parts, named)
		}
	}
	return parts
}

// findings appends to positions those of the region's findings among a rule's.
func (r region) findings(positions []int, all []*Finding) []int {
	first, end := equalRange(all, func(f *Finding) int { return strings.Compare(f.Namespace, r.namespace) })
	if r.names == nil {
		return appendRange(positions, first, end)
	}
	for first < end { // Findings are sorted by kind before name.
		_, ofKind := equalRange(all[first:end], func(f *Finding) int { return strings.Compare(f.Kind, all[first].Kind) })
		for _, name := range r.names {
			from, to := equalRange(all[first:first+ofKind], func(f *Finding) int { return strings.Compare(f.Name, name) })
			positions = appendRange(positions, first+from, first+to)
		}
		first += ofKind
	}
	return positions
}

func appendRange(numbers []int, first, end int) []int {
	for i := first; i < end; i++ {
		numbers = append(numbers, i)
	}
	return numbers
}
