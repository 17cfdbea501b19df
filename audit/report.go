package audit

import (
	"fmt"
	"time"
)

// Report is the result of one audit of one cluster. Nobody may change it.
type Report struct {
	Name      string    `json:"name"`
	Scope     Scope     `json:"scope"`
	Verdict   Verdict   `json:"verdict"`
	AuditedAt time.Time `json:"auditedAt,omitzero"`
	Tally
	Packs []PackResult `json:"packs"`
	// Rules is sorted by id, and lists skipped rules too.
	Rules   []RuleResult   `json:"rules"`
	Waivers []WaiverStatus `json:"waivers"`
	Sources []SourceStatus `json:"sources"`
	Plans   []Plan         `json:"plans,omitempty"`

	// Expires is when time alone changes the result, as a waiver or a change runs out. Zero means never.
	Expires time.Time `json:"-"`
}

// Findings lists those that no waiver took, by rule, namespace, kind and name.
// The list is made on each call: an exporter replaces most reports before anyone asks for it.
func (r *Report) Findings() []*Finding {
	all := make([]*Finding, 0, r.Counts.Total())
	for i := range r.Rules {
		all = append(all, r.Rules[i].Findings...)
	}
	return all
}

// Waived lists the other findings, in the same order.
func (r *Report) Waived() (all []*Finding) {
	for i := range r.Rules {
		all = append(all, r.Rules[i].waived...)
	}
	return all
}

// Counts holds the number of findings of each impact, without the waived ones.
type Counts struct {
	Prohibited int `json:"prohibited"`
	Blocking   int `json:"blocking"`
	Advisory   int `json:"advisory"`
}

func (c *Counts) of(impact Impact) *int {
	switch impact {
	case Prohibited:
		return &c.Prohibited
	case Blocking:
		return &c.Blocking
	}
	return &c.Advisory
}

func (c *Counts) add(findings []*Finding, sign int) {
	for _, f := range findings {
		*c.of(f.Impact) += sign
	}
}

func (c Counts) Of(impact Impact) int { return *c.of(impact) }

func (c Counts) Total() int { return c.Prohibited + c.Blocking + c.Advisory }

// AtLeast counts the findings of an impact and the graver ones.
func (c Counts) AtLeast(impact Impact) int {
	n := 0
	for _, other := range Impacts {
		if other.Rank() >= impact.Rank() {
			n += c.Of(other)
		}
	}
	return n
}

// Tally sums up some rules.
type Tally struct {
	Counts         Counts `json:"counts"`
	UnknownRules   int    `json:"unknownRules"`
	UncheckedRules int    `json:"uncheckedRules"`
	judged         int
}

func (t *Tally) add(rule *RuleResult) {
	for _, impact := range Impacts {
		*t.Counts.of(impact) += rule.Counts.Of(impact)
	}
	switch rule.State {
	case Unknown:
		t.UnknownRules++
	case Unchecked:
		t.UncheckedRules++
	case Passed, Failed:
		t.judged++
	case Skipped:
	}
}

// Judged reports whether the counts mean anything: some rule saw all that it needs, or found something.
func (t Tally) Judged() bool { return t.judged > 0 || t.Counts.Total() > 0 }

func (t Tally) verdict() Verdict {
	switch {
	case t.Counts.Prohibited > 0:
		return VerdictProhibited
	case t.Counts.Blocking > 0:
		return VerdictBlocked
	case t.UnknownRules > 0:
		return VerdictUnknown
	case t.Judged():
		return VerdictReady
	}
	return VerdictSkipped
}

// Qualify gives a verdict as it must be shown, such as "ready, 2 unchecked".
func (t Tally) Qualify(verdict Verdict) string {
	if t.UncheckedRules == 0 {
		return string(verdict)
	}
	return fmt.Sprintf("%s, %d unchecked", verdict, t.UncheckedRules)
}

// PackResult is the answer for one pack.
type PackResult struct {
	Name      string  `json:"name"`
	Title     string  `json:"-"`
	Installed string  `json:"installed"`
	Target    string  `json:"target"`
	Verdict   Verdict `json:"verdict"`
	// Note says why the pack was skipped, or what is odd about its target.
	Note string `json:"note,omitempty"`
	// Unvouched says that the target is a downgrade or outside the known versions, whatever the verdict.
	Unvouched bool `json:"-"`
	Tally
	Operators []Operator `json:"operators,omitempty"`
}

// RuleResult is how one rule ended.
type RuleResult struct {
	ID     string `json:"id"`
	Pack   string `json:"pack"`
	State  State  `json:"state"`
	Cause  Cause  `json:"cause,omitempty"`
	Reason string `json:"reason,omitempty"`
	Counts Counts `json:"counts,omitzero"`
	Waived int    `json:"waived,omitzero"`

	Rule *Rule `json:"-"`
	// Impact is the rule's usual impact in this audit.
	Impact Impact `json:"-"`
	// Findings is this rule's part of [Report.Findings].
	Findings []*Finding `json:"-"`
	waived   []*Finding
}
