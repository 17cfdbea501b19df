package audit

import (
	"maps"
	"slices"
	"time"
)

const (
	// changeLifetime is how long a write that was already accepted stays a finding.
	changeLifetime = 24 * time.Hour
	// maxChanges bounds what is kept of an object that is rewritten all day.
	maxChanges = 16
)

// Change is one write to an object.
type Change[T any] struct {
	Before, After *T
	// Revision is the same for one write, whichever input saw it.
	Revision string
}

type change struct {
	object        *Object
	before, after any
	revision      string
	at            time.Time
}

func typed[T any](ch change) Change[T] {
	return Change[T]{ch.before.(*T), ch.after.(*T), ch.revision}
}

// EachChange calls judge for the recorded writes in which the guarded value differs. What judge reports is
// withdrawn once the object has the earlier value again, and the write that restored it is not judged.
func (in Input[T]) EachChange(c *Context, differs func(before, after *T) bool, judge func(Change[T])) {
	table := c.read(Need{in.decl, in.focus}, toAll)
	c.doubtUndecodable(table, in.focus) // A write to such an object goes unseen.
	for _, key := range slices.SortedFunc(maps.Keys(table.changes), objectKey.compare) {
		current := in.Get(c, key.namespace, key.name)
		if current == nil {
			continue
		}
		history := table.changes[key]
		for i := 0; i < len(history); i++ {
			write, reported := typed[T](history[i]), len(c.problems)
			if !differs(write.Before, write.After) {
				continue
			}
			if judge(write); len(c.problems) == reported {
				continue
			}
			undone := slices.IndexFunc(history[i:], func(later change) bool { return !differs(write.Before, later.after.(*T)) })
			if undone >= 0 || !differs(write.Before, current) {
				c.problems = c.problems[:reported]
				i += max(undone, 0)
			}
		}
	}
}

// ChangeAt returns this input's record of a write that another input of the same resource saw.
// An input with a field selector remembers it even after the object has stopped matching.
func (in Input[T]) ChangeAt(c *Context, object *Object, revision string) (Change[T], bool) {
	for _, ch := range c.read(Need{in.decl, in.focus}, toAll).changes[keyOf(object)] {
		if ch.revision == revision {
			return typed[T](ch), true
		}
	}
	return Change[T]{}, false
}

// foldChanges takes in new writes, and forgets those that expired or whose object is gone.
// It reports whether anything differs.
func (t *Table) foldChanges(now time.Time) bool {
	differs := len(t.newChanges) > 0
	for _, ch := range t.newChanges {
		key := keyOf(ch.object)
		history := append(t.changes[key], ch)
		t.changes[key] = history[max(0, len(history)-maxChanges):]
	}
	t.newChanges = nil
	t.expires = time.Time{}
	for key, history := range t.changes {
		rows := t.named(key.namespace, key.name)
		kept := slices.DeleteFunc(history, func(ch change) bool {
			gone := len(rows) == 0 && t.decl.Fields == nil || len(rows) > 0 && rows[0].Object.UID.Conflicts(ch.object.UID)
			return gone || !ch.at.IsZero() && now.Sub(ch.at) >= changeLifetime
		})
		differs = differs || len(kept) != len(history)
		if t.changes[key] = kept; len(kept) == 0 {
			delete(t.changes, key)
		} else if !kept[0].at.IsZero() {
			t.expires = earliest(t.expires, kept[0].at.Add(changeLifetime))
		}
	}
	return differs
}

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
