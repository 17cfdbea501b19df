package audit

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
)

// Table holds the facts of one input. A source writes to it from any goroutine. The engine folds those
// writes in when an audit first reads the table, so that the audit sees one state and takes no lock.
type Table struct {
	decl *Declaration

	mu         sync.Mutex
	newRows    []Row // a whole new content, if replaced
	replaced   bool
	writes     map[objectKey]Row // a nil Fact deletes
	newChanges []change
	newHealth  Health

	// Only fold writes what follows, holding mu.
	rows        []Row // sorted: half the size of a map, and a namespace is a slice of it
	changes     map[objectKey][]change
	expires     time.Time
	health      Health
	doubt       *doubt
	synced      bool
	undecodable []Row
	version     uint64
	dirty       []objectKey // what differs from the version before; nil for all

	folded    uint64 // the last pass that folded it
	partial   doubt
	lastRange []Row                  // lookups come namespace by namespace
	owned     map[objectKey][]string // the answers of ownedBy
}

// NewTable returns an empty table that is still syncing.
func NewTable(decl *Declaration) *Table {
	t := &Table{decl: decl, writes: map[objectKey]Row{}, changes: map[objectKey][]change{}, owned: map[objectKey][]string{}}
	t.newHealth = Syncing(decl.Resource.String())
	t.partial = doubt{Unchecked, CauseFiles, fmt.Sprintf(
		"the files may not hold all %s; audit the cluster, or pass --complete if they are all of it", decl.Resource)}
	return t
}

// Replace sets the whole content, and sorts rows. No change is judged across it.
// Like the other writers, it reports whether an audit would see a difference.
func (t *Table) Replace(rows []Row) bool {
	slices.SortStableFunc(rows, CompareRows)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.synced && !t.replaced && len(t.writes) == 0 && slices.EqualFunc(rows, t.rows, sameFact) {
		return false
	}
	t.newRows, t.replaced = slices.Clone(rows), true // The copy has no spare capacity.
	clear(t.writes)
	return true
}

// Shared returns the table's own copy of a row, if it has an equal one, so that a relist does not hold all facts twice.
func (t *Table) Shared(row Row) Row {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.latest(keyOf(row.Object)); known.Fact != nil && sameFact(known, row) {
		return known
	}
	return row
}

func sameFact(a, b Row) bool { return a.Fact == b.Fact || reflect.DeepEqual(a.Fact, b.Fact) }

// Put records a write that the API server has accepted. A row without a Fact deletes the object.
func (t *Table) Put(row Row, revision string, at time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := keyOf(row.Object)
	before := t.latest(key)
	if sameFact(before, row) {
		return false
	}
	t.track(before, row, revision, at)
	t.writes[key] = row
	return true
}

// Precede records that an object of the table was as in before until a write that is still to come.
func (t *Table) Precede(before Row) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := keyOf(before.Object)
	after := t.latest(key)
	if before.isUndecodable() && after.Fact != nil {
		t.writes[key] = before
	}
	t.track(before, after, "", time.Time{})
}

func (t *Table) track(before, after Row, revision string, at time.Time) {
	if t.decl.Tracks() && t.decl.changed(before.Fact, after.Fact) && !before.Object.UID.Conflicts(after.Object.UID) {
		t.newChanges = append(t.newChanges, change{after.Object, before.Fact, after.Fact, revision, at})
	}
}

func (t *Table) latest(key objectKey) Row {
	if row, found := t.writes[key]; found {
		return row
	}
	rows := t.rows
	if t.replaced {
		rows = t.newRows
	}
	if i, found := search(rows, key); found {
		return rows[i]
	}
	return Row{}
}

// SetHealth says whether the content can be trusted.
func (t *Table) SetHealth(health Health) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	differs := t.newHealth != health
	t.newHealth = health
	return differs
}

func (t *Table) fold(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	everywhere, recount := t.replaced || t.health != t.newHealth, t.replaced
	if t.replaced {
		t.rows, t.newRows, t.replaced, t.synced = t.newRows, nil, false, true
	}
	t.health, t.doubt, t.lastRange = t.newHealth, t.newHealth.doubt(), nil
	clear(t.owned)
	dirty, touchedUndecodable := t.foldWrites()
	if recount || touchedUndecodable {
		everywhere, t.undecodable = true, nil
		for _, row := range t.rows {
			if row.isUndecodable() {
				t.undecodable = append(t.undecodable, row)
			}
		}
	}
	if historyDiffers := t.foldChanges(now); everywhere || historyDiffers && dirty == nil {
		t.version, t.dirty = t.version+1, nil
	} else if dirty != nil {
		t.version, t.dirty = t.version+1, dirty
	}
}

// foldWrites applies the single writes and returns their keys.
func (t *Table) foldWrites() (dirty []objectKey, touchedUndecodable bool) {
	if len(t.writes) == 0 {
		return nil, false
	}
	var added []Row
	deleted := false
	for key, row := range t.writes {
		dirty = append(dirty, key)
		touchedUndecodable = touchedUndecodable || row.isUndecodable()
		if i, found := search(t.rows, key); found {
			touchedUndecodable = touchedUndecodable || t.rows[i].isUndecodable()
			t.rows[i], deleted = row, deleted || row.Fact == nil
		} else if row.Fact != nil {
			added = append(added, row)
		}
	}
	t.writes = map[objectKey]Row{}
	if deleted {
		t.rows = slices.DeleteFunc(t.rows, func(row Row) bool { return row.Fact == nil })
	}
	slices.SortFunc(added, CompareRows)
	t.rows = merge(t.rows, added, CompareRows)
	return dirty, touchedUndecodable
}

func (t *Table) inNamespace(namespace string) []Row {
	if len(t.lastRange) == 0 || t.lastRange[0].Object.Namespace != namespace {
		t.lastRange = namespaceRows(t.rows, namespace)
	}
	return t.lastRange
}

func (t *Table) named(namespace, name string) []Row { return nameRows(t.inNamespace(namespace), name) }
