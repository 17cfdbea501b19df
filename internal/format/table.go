package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"upgrade-auditor/audit"
)

// How much of a list a table shows without --all.
const (
	fewObjects = 5
	fewRules   = 4
	fewReasons = 20
)

func (p *printer) table(reports []*audit.Report) {
	if len(reports) > 1 {
		p.fleet(reports)
	}
	for _, r := range reports {
		if len(reports) > 1 {
			p.paragraph(faint(strings.Repeat("─", 80)))
		}
		p.verdict(r)
		p.packs(r.Packs)
		for _, g := range ByRule(r.Findings()) {
			p.line()
			p.findings("", g, RuleOf(r, g.Rule).Summary)
		}
		p.gaps(Gaps(r))
		p.waivers(r)
	}
}

func qualified(t audit.Tally, verdict audit.Verdict) span { return toned(verdict, t.Qualify(verdict)) }

func (p *printer) fleet(reports []*audit.Report) {
	var packs []string
	for _, r := range reports {
		for _, pack := range r.Packs {
			packs = append(packs, pack.Name)
		}
	}
	slices.Sort(packs)
	packs = slices.Compact(packs)
	rows := [][]span{heading("CLUSTER", "VERDICT")}
	for _, name := range packs {
		rows[0] = append(rows[0], faint(strings.ToUpper(name)))
	}
	for _, r := range reports {
		row := append([]span{bold(clusterName(r)), qualified(r.Tally, r.Verdict)}, make([]span, len(packs))...)
		for _, pack := range r.Packs {
			row[2+slices.Index(packs, pack.Name)] = qualified(pack.Tally, pack.Verdict)
		}
		rows = append(rows, row)
	}
	p.columns("", rows)
}

func (p *printer) verdict(r *audit.Report) {
	line := []span{bold("Verdict: "), qualified(r.Tally, r.Verdict)}
	if summary := Summary(r.Tally); summary != "" {
		line = append(line, plain(" (%s)", summary))
	}
	p.line(line...)
	p.line(faint(strings.TrimPrefix(fmt.Sprintf("%s · %s · %s", r.Name, Subject(r), Audited(r)), " · ")))
}

func (p *printer) packs(packs []audit.PackResult) {
	rows := [][]span{heading("PACK", "INSTALLED", "TARGET", "VERDICT", "PROHIBITED", "BLOCKING", "ADVISORY", "NOTE")}
	for _, pack := range packs {
		row := []span{{text: pack.Name}, {text: cmp.Or(pack.Installed, "-")}, {text: cmp.Or(pack.Target, "-")}, qualified(pack.Tally, pack.Verdict)}
		for _, impact := range audit.Impacts {
			switch n := pack.Counts.Of(impact); {
			case n > 0:
				row = append(row, toned(impact, strconv.Itoa(n)))
			case pack.Verdict == audit.VerdictSkipped:
				row = append(row, faint("-"))
			case pack.UnknownRules > 0: // A zero would claim what was not seen.
				row = append(row, faint("?"))
			default:
				row = append(row, faint("0"))
			}
		}
		rows = append(rows, append(row, span{text: PackNotes(pack)}))
	}
	p.line()
	p.columns("", rows)
}

// few cuts a list short, unless All is set or it would save only one item, and counts what it cut.
func few[T any](o Options, items []T, limit int) (shown []T, more int) {
	if o.All || len(items) <= limit+1 {
		return items, 0
	}
	return items[:limit], len(items) - limit
}

func (p *printer) more(indent string, n int) {
	if n > 0 {
		p.line(faint(fmt.Sprintf("%sand %d more; --all lists them", indent, n)))
	}
}

func (p *printer) findings(indent string, g RuleFindings, summary string) {
	p.line(span{text: indent}, toned(g.Impact, strings.ToUpper(string(g.Impact))), plain("  "), bold(g.Rule), faint("  "+Count(len(g.Findings), "object")))
	indent += "  "
	if summary != "" {
		p.linef("%s%s", indent, summary)
	}
	// Each fix follows the objects that it is for. Every fix gets an object before any gets a second.
	fixes, _ := few(p.Options, byFix(g.Findings), fewObjects)
	unlisted := len(g.Findings)
	for _, fix := range fixes {
		shown, more := few(p.Options, fix.items, max(fewObjects/len(fixes), 1))
		rows := make([][]span, len(shown))
		for i, f := range shown {
			rows[i] = []span{{text: f.String()}, faint(Place(f)), faint(ownedBy(f)), {text: f.Message}}
		}
		p.columns(indent+"  ", rows)
		p.more(indent+"  ", more)
		p.line(span{text: indent}, bold("Fix: "), span{text: fix.key})
		unlisted -= len(fix.items)
	}
	p.more(indent+"  ", unlisted)
}

func ownedBy(f *audit.Finding) string {
	if f.Team == "" || f.Team == audit.Unowned {
		return ""
	}
	return "team " + f.Team
}

func (p *printer) gaps(gaps []Gap) {
	for _, state := range groupBy(gaps, func(gap Gap) audit.State { return gap.State }) {
		p.paragraph(toned(state.key, strings.ToUpper(string(state.key))))
		p.reasons("  ", state.items)
	}
}

func (p *printer) reasons(indent string, gaps []Gap) {
	shown, more := few(p.Options, gaps, fewReasons)
	for _, gap := range shown {
		p.linef("%s%s", indent, gap.Reason)
		if rules, more := few(p.Options, gap.Rules, fewRules); more > 0 {
			p.wrapped(indent+"  ", fmt.Sprintf("%s and %d more rules", strings.Join(rules, ", "), more))
		} else if rules != nil {
			p.wrapped(indent+"  ", strings.Join(rules, ", "))
		}
	}
	p.more(indent, more)
}

func (p *printer) waivers(r *audit.Report) {
	if len(r.Waivers) == 0 {
		return
	}
	p.paragraph(bold("WAIVERS"), faint("  "+Count(len(r.Waived()), "finding")+" waived"))
	var rows [][]span
	for _, w := range r.Waivers {
		effect := span{text: WaiverEffect(w)}
		if w.State != audit.WaiverActive {
			effect = toned(audit.Unchecked, effect.text)
		}
		rows = append(rows, []span{{text: w.Name}, effect, faint(w.Reason)})
	}
	p.columns("  ", rows)
	if p.All {
		rows = nil
		for _, f := range r.Waived() {
			rows = append(rows, []span{{text: f.String()}, faint(Place(f)), {text: f.Rule}, faint("waived by " + f.Waiver)})
		}
		p.columns("    ", rows)
	}
}
