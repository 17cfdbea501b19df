package files

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

// source serves what a Loader has read. Nothing in it ever changes.
type source struct {
	scope    audit.Scope
	changes  audit.ChangeMode
	tables   map[*audit.Declaration]*audit.Table
	statuses []audit.SourceStatus
}

// Source ends the loading. Files are all of a cluster if complete says so and each could be read.
func (l *Loader) Source(complete bool) audit.Source {
	s := &source{scope: audit.ScopeFiles, tables: map[*audit.Declaration]*audit.Table{}}
	for _, err := range l.errors() {
		s.statuses = append(s.statuses, audit.SourceStatus{Resource: err.File, Health: audit.Health{State: audit.SourceFailed, Reason: err.Error()}})
	}
	if complete && s.statuses == nil {
		s.scope = audit.ScopeCompleteFiles
	}
	server := &audit.Server{Groups: map[string]bool{}}
	for _, w := range l.workers {
		maps.Copy(server.Groups, w.groups)
	}
	s.fill(audit.Discovery, audit.ServerRows(server))
	for _, input := range l.inputs {
		s.fill(input, l.takeRows(input))
	}
	if l.previous != nil {
		s.changes = audit.ProposedChanges
		for _, input := range l.previous.inputs {
			for _, row := range l.previous.takeRows(input) {
				s.tables[input].Precede(row)
			}
		}
	}
	return s
}

func (s *source) fill(input *audit.Declaration, rows []audit.Row) {
	table := audit.NewTable(input)
	table.Replace(rows)
	table.SetHealth(audit.Healthy)
	s.tables[input] = table
}

// takeRows gathers the workers' rows. Of equal copies of an object the first stays. Copies that differ,
// as in two overlays, all stay: either might be the one that is applied.
func (l *Loader) takeRows(input *audit.Declaration) []audit.Row {
	var rows []audit.Row
	for _, w := range l.workers {
		rows = append(rows, w.rows[input]...)
		delete(w.rows, input)
	}
	slices.SortFunc(rows, func(a, b audit.Row) int {
		if c := audit.CompareRows(a, b); c != 0 {
			return c
		}
		return cmp.Or(strings.Compare(a.Object.Origin.File, b.Object.Origin.File), a.Object.Origin.Line-b.Object.Origin.Line)
	})
	kept, first := rows[:0], 0
	for _, row := range rows {
		if len(kept) > 0 && audit.CompareRows(kept[first], row) != 0 {
			first = len(kept)
		}
		if !slices.ContainsFunc(kept[first:], func(earlier audit.Row) bool { return sameButForPlace(earlier, row) }) {
			kept = append(kept, row)
		}
	}
	return kept
}

func sameButForPlace(a, b audit.Row) bool {
	origin := *b.Object.Origin
	defer func() { *b.Object.Origin = origin }()
	b.Object.Origin.File, b.Object.Origin.Line = a.Object.Origin.File, a.Object.Origin.Line
	return reflect.DeepEqual(a.Fact, b.Fact)
}

func (s *source) Scope() audit.Scope                 { return s.scope }
func (s *source) Changes() audit.ChangeMode          { return s.changes }
func (s *source) Table(need audit.Need) *audit.Table { return s.tables[need.Input] }
func (s *source) Want([]audit.Need, bool)            {}
func (s *source) Changed() <-chan struct{}           { return nil }

// Statuses lists the files that could not be read.
func (s *source) Statuses() []audit.SourceStatus { return s.statuses }
