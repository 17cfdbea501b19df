package audit

import (
	"cmp"
	"fmt"
	"slices"
)

// Context is all that a rule gets: the versions, a way to read its inputs, and a way to answer.
type Context struct {
	// Target is the version to judge for. Installed is zero if it is not known. In a pack's Detect,
	// Target is zero and Installed is what the admin gave, if anything.
	Target, Installed Version

	eval     *evaluation
	rule     *Rule // nil in Detect and in derived values
	declared []*Declaration

	reads    []*read
	lastRead *read
	doubts   []doubt
	problems []located
	skipped  string
	operator *Operator

	// subject is the object that Each is judging, or nil outside it.
	subject *Object
	// onlyIn limits Each to these regions; nil means all.
	onlyIn []region
	// spread is how far from a subject its judgement had an effect. Any change repeats at least that much.
	spread reach
}

// Scope says whether the facts come from a cluster, from all of it in files, or from a part in files.
func (c *Context) Scope() Scope { return c.eval.engine.source.Scope() }

// Problem is one thing wrong with an object. All problems of one rule and object make one finding.
type Problem struct {
	Impact  Impact // the rule's if empty
	Field   string // may be empty
	Message string // what is wrong, with the value
	Fix     string // the rule's if empty
}

type located struct {
	object *Object
	Problem
}

// Report records a problem at the rule's impact.
func (c *Context) Report(object *Object, field, format string, args ...any) {
	c.ReportAs(c.rule.Impact, object, field, format, args...)
}

// ReportAs records a problem at the given impact.
func (c *Context) ReportAs(impact Impact, object *Object, field, format string, args ...any) {
	if c.wants(impact) {
		c.Add(object, Problem{Impact: impact, Field: field, Message: fmt.Sprintf(format, args...)})
	}
}

// Add records a problem.
func (c *Context) Add(object *Object, problem Problem) {
	if problem.Impact = cmp.Or(problem.Impact, c.rule.Impact); !c.wants(problem.Impact) {
		return
	}
	if c.subject == nil || c.subject.Namespace != object.Namespace {
		c.spread = toAll
	} else if c.subject.Name != object.Name {
		c.spread = max(c.spread, toNamespace)
	}
	c.problems = append(c.problems, located{object, problem})
}

func (c *Context) wants(impact Impact) bool { return impact != Advisory || !c.eval.blockersOnly }

// Skip says that the rule does not apply. It yields to whatever made the rule unknown or unchecked.
func (c *Context) Skip(format string, args ...any) {
	c.skipped = fmt.Sprintf(format, args...)
}

// Unknown says that a value the rule needs is out of sight. Name the cause and the way out.
// Problems that the rule records still count.
func (c *Context) Unknown(format string, args ...any) {
	c.doubt(doubt{Unknown, CauseUnseen, fmt.Sprintf(format, args...)})
}

// Unchecked says that by the admin's choice or the set-up, the rule or a part of it is not looked at.
func (c *Context) Unchecked(cause Cause, format string, args ...any) {
	c.doubt(doubt{Unchecked, cause, fmt.Sprintf(format, args...)})
}

// Lacks says that something which the rule needs is not there: unknown in a cluster, but only
// unchecked in files that are a part of one.
func (c *Context) Lacks(format string, args ...any) {
	c.lacks(CauseUnseen, fmt.Sprintf(format, args...))
}

// NeedInstalled reports whether the installed version is known, and is otherwise like Lacks.
func (c *Context) NeedInstalled() bool {
	if c.Installed.IsZero() {
		c.lacks(CauseVersion, noInstalledVersion(c.eval.pack))
	}
	return !c.Installed.IsZero()
}

func noInstalledVersion(pack *Pack) string {
	return fmt.Sprintf("the installed version is not known; give it with --installed %s=X.Y", pack.Name)
}

func (c *Context) lacks(cause Cause, reason string) {
	if c.Scope() == ScopeFiles {
		c.doubt(doubt{Unchecked, CauseFiles, reason})
	} else {
		c.doubt(doubt{Unknown, cause, reason})
	}
}

// Try runs reads that the answer can do without. It reports whether they saw everything,
// and does not let them make the rule unknown or unchecked.
func (c *Context) Try(reads func()) bool {
	doubts := c.doubts
	c.doubts = nil
	reads()
	clear := len(c.doubts) == 0
	c.doubts = doubts
	return clear
}

// Operator is an operator that a rule found installed.
type Operator struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// FoundOperator shows an operator's version in reports and metrics.
func (c *Context) FoundOperator(name, version string) { c.operator = &Operator{name, version} }

// doubt is a reason why a rule is unknown or unchecked.
type doubt struct {
	state  State
	cause  Cause
	reason string
}

// maxDoubts keeps a reason readable when thousands of objects are at fault.
const maxDoubts = 3

func (c *Context) doubt(d doubt) {
	if c.subject != nil {
		c.spread = toAll
	}
	alike := 0
	for _, other := range c.doubts {
		if other == d {
			return
		}
		if other.state == d.state {
			alike++
		}
	}
	if alike < maxDoubts {
		c.doubts = append(c.doubts, d)
	}
}

// read records that an answer depends on one version of a table.
type read struct {
	need    Need
	table   *Table
	version uint64
	reach   reach
}

func (r *read) current(table *Table) bool { return table == r.table && table.version == r.version }

func (c *Context) read(need Need, reach reach) *Table {
	r := c.lastRead
	if r == nil || r.need != need {
		r = c.record(need)
		c.lastRead = r
	}
	r.reach = max(r.reach, reach)
	if r.table.doubt != nil {
		c.doubt(*r.table.doubt)
	}
	return r.table
}

func (c *Context) record(need Need) *read {
	for _, r := range c.reads {
		if r.need.Input == need.Input && r.need.Focus == need.Focus {
			return r
		}
	}
	if !slices.Contains(c.declared, need.Input) && need.Input != Discovery && need.Input != namespaceTeams.decl {
		panic(fmt.Sprintf("it reads %s, which is not in its Inputs", need.Input.Resource))
	}
	table := c.eval.engine.table(need)
	r := &read{need: need, table: table, version: table.version}
	c.reads = append(c.reads, r)
	return r
}

func (c *Context) subjects(table *Table, focus Focus) [][]Row {
	rows := focus.narrow(table.rows)
	if c.onlyIn == nil {
		return [][]Row{rows}
	}
	var subjects [][]Row
	for _, r := range c.onlyIn {
		subjects = r.rows(subjects, rows)
	}
	return subjects
}

// doubtUndecodable reports whether the table has objects that could not be read.
func (c *Context) doubtUndecodable(table *Table, focus Focus) bool {
	rows := focus.narrow(table.undecodable)
	for _, row := range rows[:min(len(rows), maxDoubts)] {
		c.doubt(row.Fact.(undecodable).doubt())
	}
	return len(rows) > 0
}

func (c *Context) provesAbsence(table *Table) bool {
	if c.Scope() == ScopeFiles {
		c.doubt(table.partial)
		return false
	}
	return table.synced
}
