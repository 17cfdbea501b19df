package format

import (
	"cmp"
	"slices"

	"upgrade-auditor/audit"
)

// group holds the items that share a key.
type group[K comparable, T any] struct {
	key   K
	items []T
}

// groupBy keeps the order of the items, and orders the groups by their first item.
func groupBy[K comparable, T any](items []T, keyOf func(T) K) []group[K, T] {
	var groups []group[K, T]
	index := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		i, known := index[key]
		if !known {
			i, index[key] = len(groups), len(groups)
			groups = append(groups, group[K, T]{key: key})
		}
		groups[i].items = append(groups[i].items, item)
	}
	return groups
}

// RuleFindings is the findings of one rule that have one impact.
type RuleFindings struct {
	Rule     string
	Impact   audit.Impact
	Findings []*audit.Finding
}

// ByRule groups findings by rule and impact, worst first.
func ByRule(findings []*audit.Finding) []RuleFindings {
	type key struct {
		rule   string
		impact audit.Impact
	}
	var groups []RuleFindings
	for _, g := range groupBy(findings, func(f *audit.Finding) key { return key{f.Rule, f.Impact} }) {
		groups = append(groups, RuleFindings{g.key.rule, g.key.impact, g.items})
	}
	slices.SortFunc(groups, func(a, b RuleFindings) int {
		return cmp.Or(b.Impact.Rank()-a.Impact.Rank(), cmp.Compare(a.Rule, b.Rule))
	})
	return groups
}

func byFix(findings []*audit.Finding) []group[string, *audit.Finding] {
	return groupBy(findings, func(f *audit.Finding) string { return f.Fix })
}

// RuleOf returns a rule's description, which is empty if the report has none.
func RuleOf(r *audit.Report, id string) *audit.Rule {
	i, found := slices.BinarySearchFunc(r.Rules, id, func(rule audit.RuleResult, id string) int { return cmp.Compare(rule.ID, id) })
	if !found || r.Rules[i].Rule == nil {
		return &audit.Rule{ID: id}
	}
	return r.Rules[i].Rule
}

// Gap is one reason why something is unknown or unchecked.
type Gap struct {
	State  audit.State
	Reason string
	// Rules are those it holds for. If there are none, it is about a verdict: that of Pack, or else the cluster's.
	Rules []string
	Pack  string
}

// Gaps lists all that a report did not see, the unknown first. An unknown verdict always has one.
func Gaps(r *audit.Report) []Gap { return append(verdictGaps(r), ruleGaps(r.Rules)...) }

func ruleGaps(rules []audit.RuleResult) []Gap {
	var gaps []Gap
	for _, state := range []audit.State{audit.Unknown, audit.Unchecked} {
		inState := slices.DeleteFunc(slices.Clone(rules), func(rule audit.RuleResult) bool { return rule.State != state })
		for _, g := range groupBy(inState, func(rule audit.RuleResult) string { return rule.Reason }) {
			gap := Gap{State: state, Reason: g.key}
			for _, rule := range g.items {
				gap.Rules = append(gap.Rules, rule.ID)
			}
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

func unreadFiles(r *audit.Report) []Gap {
	var gaps []Gap
	for _, source := range r.Sources {
		if r.Scope != audit.ScopeCluster && source.State != audit.SourceReady {
			gaps = append(gaps, Gap{State: audit.Unknown, Reason: source.Reason})
		}
	}
	return gaps
}

// verdictGaps lists what is unknown although no rule says so.
func verdictGaps(r *audit.Report) []Gap {
	gaps := unreadFiles(r)
	for _, pack := range r.Packs {
		if pack.Verdict == audit.VerdictUnknown && pack.UnknownRules == 0 {
			gaps = append(gaps, Gap{State: audit.Unknown, Pack: pack.Name, Reason: pack.Name + ": " + cmp.Or(pack.Note, "it cannot be vouched for")})
		}
	}
	if gaps == nil && r.Verdict == audit.VerdictUnknown && r.UnknownRules == 0 {
		gaps = append(gaps, Gap{State: audit.Unknown, Reason: "nothing was judged: every rule is skipped or unchecked"})
	}
	return gaps
}
