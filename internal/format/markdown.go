package format

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

// code makes a code span, the only place where Markdown renderers find no markup, link or @mention.
// All text from a cluster goes through it.
func code(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += fence
	}
	if fence != "`" || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

var markup = regexp.MustCompile("`[^`]+`|[\\\\`*_<>\\[\\]|&~]")

// prose escapes the text of a rule, apart from its code spans.
func prose(text string) string {
	return markup.ReplaceAllStringFunc(strings.Join(strings.Fields(text), " "), func(match string) string {
		if len(match) > 1 {
			return match
		}
		return `\` + match
	})
}

func codes(texts []string) string {
	spans := make([]string, len(texts))
	for i, text := range texts {
		spans[i] = code(text)
	}
	return strings.Join(spans, ", ")
}

func (p *printer) markdown(reports []*audit.Report) {
	for i, r := range reports {
		if i > 0 {
			p.line()
		}
		p.linef("# Upgrade audit of %s: %s", code(clusterName(r)), r.Qualify(r.Verdict))
		p.paragraph(plain("Audited %s: %s.", Audited(r), Subject(r)))
		p.markdownPacks(r.Packs)
		p.markdownGaps(Gaps(r))
		teams := groupBy(r.Findings(), func(f *audit.Finding) string { return cmp.Or(f.Team, audit.Unowned) })
		slices.SortFunc(teams, func(a, b group[string, *audit.Finding]) int { return cmp.Compare(a.key, b.key) })
		for _, team := range teams {
			p.markdownTeam(r, team.key, team.items)
		}
		if len(r.Waivers) > 0 {
			p.paragraph(plain("## Waivers"))
			p.line()
		}
		for _, w := range r.Waivers {
			p.linef("- %s: %s. Reason: %s", code(w.Name), WaiverEffect(w), code(w.Reason))
		}
	}
}

func (p *printer) markdownPacks(packs []audit.PackResult) {
	p.paragraph(plain("| Pack | Installed | Target | Verdict | Findings |"))
	p.linef("| --- | --- | --- | --- | --- |")
	for _, pack := range packs {
		p.linef("| %s | %s | %s | %s | %s |", pack.Name, prose(pack.Installed), pack.Target, pack.Qualify(pack.Verdict), Summary(pack.Tally))
	}
	for _, pack := range packs {
		if notes := PackNotes(pack); notes != "" && pack.Verdict != audit.VerdictSkipped {
			p.paragraph(plain("%s: %s", pack.Name, code(notes)))
		}
	}
}

func (p *printer) markdownGaps(gaps []Gap) {
	if len(gaps) > 0 {
		p.paragraph(plain("## Not seen"))
		p.line()
	}
	for _, gap := range gaps {
		p.linef("- **%s**: %s", gap.State, code(gap.Reason))
		if gap.Rules != nil {
			p.linef("  - %s", codes(gap.Rules))
		}
	}
}

// markdownTeam writes a section that makes sense alone, in a ticket.
func (p *printer) markdownTeam(r *audit.Report, team string, findings []*audit.Finding) {
	p.paragraph(plain("## Team %s", code(team)))
	p.paragraph(plain("%s in %s, audited %s. Verdict: %s.", Count(len(findings), "finding"), code(clusterName(r)), Audited(r), r.Qualify(r.Verdict)))
	if r.UnknownRules > 0 {
		p.linef("There may be more: %s could not be judged.", Count(r.UnknownRules, "rule"))
	}
	for _, g := range ByRule(findings) {
		rule := RuleOf(r, g.Rule)
		p.paragraph(plain("### %s (%s)", code(g.Rule), g.Impact))
		p.paragraph(span{text: prose(rule.Summary)})
		for _, fix := range byFix(g.Findings) {
			if fix.key == rule.Fix {
				p.paragraph(plain("**Fix:** %s", prose(fix.key)))
			} else { // A finding's own fix may quote its object.
				p.paragraph(plain("**Fix:** %s", code(fix.key)))
			}
			p.line()
			for _, f := range fix.items {
				place := Place(f)
				if place != "" {
					place = " in " + code(place)
				}
				p.linef("- [ ] %s%s: %s", code(f.String()), place, code(f.Message))
			}
		}
	}
}
