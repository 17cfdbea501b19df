package format

import (
	"cmp"
	"fmt"
	"strings"

	"upgrade-auditor/audit"
)

// Place gives "file:line", or as much of it as is known.
func Place(f *audit.Finding) string {
	switch {
	case f.Origin == nil:
		return ""
	case f.Origin.Line == 0:
		return f.Origin.File
	}
	return fmt.Sprintf("%s:%d", f.Origin.File, f.Origin.Line)
}

// Count gives "1 rule" or "2 rules".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Summary gives "1 prohibited, 3 blocking, 2 unknown rules", leaving out zeros.
func Summary(t audit.Tally) string {
	var parts []string
	for _, impact := range audit.Impacts {
		if n := t.Counts.Of(impact); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, impact))
		}
	}
	if t.UnknownRules > 0 {
		parts = append(parts, Count(t.UnknownRules, "unknown rule"))
	}
	return strings.Join(parts, ", ")
}

// Subject names what a report judged.
func Subject(r *audit.Report) string {
	switch r.Scope {
	case audit.ScopeFiles:
		return "files, as a part of a cluster"
	case audit.ScopeCompleteFiles:
		return "files, as a whole cluster"
	}
	return "a live cluster"
}

func clusterName(r *audit.Report) string { return cmp.Or(r.Name, string(r.Scope)) }

// PackNotes gives a pack's note and the operators that it found.
func PackNotes(pack audit.PackResult) string {
	var notes []string
	if pack.Note != "" {
		notes = append(notes, pack.Note)
	}
	for _, operator := range pack.Operators {
		notes = append(notes, strings.TrimSpace("operator "+operator.Name+" "+operator.Version))
	}
	return strings.Join(notes, "; ")
}

// WaiverEffect says what a waiver does now.
func WaiverEffect(w audit.WaiverStatus) string {
	expiry := w.Expires.UTC().Format(minuteUTC)
	switch w.State {
	case audit.WaiverExpired:
		return "expired " + expiry
	case audit.WaiverUnused:
		return "unused; expires " + expiry
	}
	return fmt.Sprintf("waives %s until %s", Count(w.Findings, "finding"), expiry)
}

const minuteUTC = "2006-01-02 15:04 UTC"

// Audited is the time of a report, to the minute.
func Audited(r *audit.Report) string {
	if r.AuditedAt.IsZero() {
		return "not audited yet"
	}
	return r.AuditedAt.UTC().Format(minuteUTC)
}
