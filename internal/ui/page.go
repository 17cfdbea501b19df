package ui

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/format"
)

const (
	pageSize = 100
	// maxChoices bounds a list of teams or namespaces. Others can still be typed, or reached by a finding's link.
	maxChoices = 500
)

// page is all that the template shows.
type page struct {
	Query query
	// All holds every cluster, and Shown those that the query selects.
	All   []*audit.Report
	Shown []cluster
	// Packs names the packs of all clusters.
	Packs                    []string
	Rules, Teams, Namespaces []string
	Standing, Waived         int

	Sections             []section
	Matches, First, Last int
	Previous, Next       string
}

type cluster struct {
	*audit.Report
	Gaps []format.Gap
}

// section is the findings of one rule, impact and cluster that are on this page.
type section struct {
	Cluster  string
	Rule     *audit.Rule
	Impact   audit.Impact
	Total    int
	Findings []*audit.Finding
}

// SharedFix is the fix of all the section's findings, or "" if they differ.
func (s section) SharedFix() string {
	if slices.ContainsFunc(s.Findings, func(f *audit.Finding) bool { return f.Fix != s.Findings[0].Fix }) {
		return ""
	}
	return s.Findings[0].Fix
}

func newPage(reports []*audit.Report, q query) *page {
	p := &page{Query: q, All: reports}
	packs, rules, teams, namespaces := set{}, set{}, set{}, set{}
	var sections []section
	for _, r := range reports {
		for _, pack := range r.Packs {
			packs[pack.Name] = true
		}
		if !allows(q.Cluster, r.Name) {
			continue
		}
		p.Shown = append(p.Shown, cluster{r, format.Gaps(r)})
		findings, waived := r.Findings(), r.Waived()
		p.Standing, p.Waived = p.Standing+len(findings), p.Waived+len(waived)
		if q.Waived {
			findings = waived
		}
		var matches []*audit.Finding
		for _, f := range findings {
			rules[f.Rule], teams[f.Team], namespaces[f.Namespace] = true, true, true
			if q.matches(f) {
				matches = append(matches, f)
			}
		}
		p.Matches += len(matches)
		for _, g := range format.ByRule(matches) {
			sections = append(sections, section{r.Name, format.RuleOf(r, g.Rule), g.Impact, len(g.Findings), g.Findings})
		}
	}
	p.Packs, p.Rules, p.Teams, p.Namespaces = packs.choices(), rules.choices(), teams.choices(), namespaces.choices()
	slices.SortStableFunc(sections, func(a, b section) int { return b.Impact.Rank() - a.Impact.Rank() })
	p.paginate(sections)
	return p
}

func (p *page) paginate(sections []section) {
	pages := (p.Matches + pageSize - 1) / pageSize
	number := max(min(p.Query.page, pages), 1)
	start := (number - 1) * pageSize
	p.First, p.Last = start+1, min(start+pageSize, p.Matches)
	offset := 0
	for _, s := range sections {
		if from, to := max(start-offset, 0), min(p.Last-offset, s.Total); from < to {
			s.Findings = s.Findings[from:to]
			p.Sections = append(p.Sections, s)
		}
		offset += s.Total
	}
	if number > 1 {
		p.Previous = p.Query.With("page", strconv.Itoa(number-1))
	}
	if number < pages {
		p.Next = p.Query.With("page", strconv.Itoa(number+1))
	}
}

type set map[string]bool

func (s set) choices() []string {
	delete(s, "")
	return slices.Sorted(maps.Keys(s))[:min(len(s), maxChoices)]
}

// Fleet reports whether there is more than one cluster.
func (p *page) Fleet() bool { return len(p.All) > 1 }

// Only is the one cluster that is shown, or nil.
func (p *page) Only() *cluster {
	if len(p.Shown) != 1 {
		return nil
	}
	return &p.Shown[0]
}

// Incomplete reports whether there may be findings that nobody has seen.
func (p *page) Incomplete() bool {
	return slices.ContainsFunc(p.Shown, func(c cluster) bool { return len(c.Gaps) > 0 })
}

// PackOf returns a cluster's answer for a pack, or nil.
func (*page) PackOf(r *audit.Report, name string) *audit.PackResult {
	if i := slices.IndexFunc(r.Packs, func(pack audit.PackResult) bool { return pack.Name == name }); i >= 0 {
		return &r.Packs[i]
	}
	return nil
}

// PlanOf says how far a pack can upgrade, or gives "".
func (c cluster) PlanOf(pack audit.PackResult) string {
	// Where the notes are equal, the plan has nothing to add.
	if i := slices.IndexFunc(c.Plans, func(plan audit.Plan) bool { return plan.Pack == pack.Name }); i >= 0 && (pack.Note == "" || pack.Note != c.Plans[i].Note) {
		return format.PlanAnswer(c.Plans[i])
	}
	return ""
}

func (c cluster) Label() string { return cmp.Or(c.Name, "This cluster") }

// menu is one filter of the form.
type menu struct {
	Label, Key, Chosen string
	Choices            []string
}

// Menus always offer what is chosen, so that the form shows the truth of a link that matches nothing.
func (p *page) Menus() []menu {
	var impacts, clusters []string
	for _, impact := range audit.Impacts {
		impacts = append(impacts, string(impact))
	}
	for _, r := range p.All {
		clusters = append(clusters, r.Name)
	}
	q := p.Query
	menus := []menu{{"Impact", "impact", q.Impact, impacts}, {"Pack", "pack", q.Pack, p.Packs}, {"Rule", "rule", q.Rule, p.Rules}, {"Team", "team", q.Team, p.Teams}}
	if p.Fleet() || q.Cluster != "" {
		menus = slices.Insert(menus, 0, menu{"Cluster", "cluster", q.Cluster, clusters})
	}
	for i, m := range menus {
		if m.Chosen != "" && !slices.Contains(m.Choices, m.Chosen) {
			menus[i].Choices = slices.Concat(m.Choices, []string{m.Chosen})
		}
	}
	return menus
}

func (p *page) HasWaivers() bool {
	return slices.ContainsFunc(p.Shown, func(c cluster) bool { return len(c.Waivers) > 0 })
}

func (c cluster) Rule(id string) *audit.Rule { return format.RuleOf(c.Report, id) }
