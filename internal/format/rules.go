package format

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

type ruleInfo struct {
	ID       string       `json:"id"`
	Pack     string       `json:"pack"`
	Impact   audit.Impact `json:"impact"`
	Versions string       `json:"versions"`
	When     string       `json:"when,omitempty"`
	Summary  string       `json:"summary"`
	Why      string       `json:"why"`
	Fix      string       `json:"fix"`
	Source   string       `json:"source"`
	Inputs   []string     `json:"inputs"`
}

func describe(pack *audit.Pack, rule *audit.Rule) ruleInfo {
	info := ruleInfo{
		ID: rule.ID, Pack: pack.Name, Impact: rule.Impact, Versions: rule.Targets.String(), When: rule.When,
		Summary: rule.Summary, Why: rule.Why, Fix: rule.Fix, Source: rule.Source,
	}
	for _, input := range pack.Declarations(rule) {
		info.Inputs = append(info.Inputs, inputName(input.Resource))
	}
	slices.Sort(info.Inputs)
	info.Inputs = slices.Compact(info.Inputs)
	return info
}

func inputName(resource audit.Resource) string {
	switch {
	case resource.Is(audit.AnyFileObject):
		return "every object in files"
	case resource.Is(audit.APIRequests):
		return "the API server's /metrics"
	}
	return resource.String()
}

func describeAll(packs ...*audit.Pack) []ruleInfo {
	var infos []ruleInfo
	for _, pack := range packs {
		for i := range pack.Rules {
			infos = append(infos, describe(pack, &pack.Rules[i]))
		}
	}
	slices.SortFunc(infos, func(a, b ruleInfo) int { return cmp.Compare(a.ID, b.ID) })
	return infos
}

// SourceURL is a rule's source, if that is a web page.
func SourceURL(rule *audit.Rule) string {
	if strings.HasPrefix(rule.Source, "https://") {
		return rule.Source
	}
	return ""
}

// WriteRules lists rules as a table, json or yaml.
func WriteRules(w io.Writer, name string, packs []*audit.Pack) error {
	return buffered(w, Options{}, func(p *printer) error {
		if name != "table" {
			return writeData(p, name, describeAll(packs...))
		}
		rows := [][]span{heading("RULE", "IMPACT", "TARGETS", "SUMMARY")}
		for _, info := range describeAll(packs...) {
			rows = append(rows, []span{{text: info.ID}, {text: string(info.Impact)}, {text: info.Versions}, {text: info.Summary}})
		}
		p.columns("", rows)
		return nil
	})
}

// WriteRule explains one rule as a table, or as json or yaml in the shape of [WriteRules].
func WriteRule(w io.Writer, name string, pack *audit.Pack, rule *audit.Rule) error {
	return buffered(w, Options{}, func(p *printer) error {
		info := describe(pack, rule)
		if name != "table" {
			return writeData(p, name, []ruleInfo{info})
		}
		p.linef("%s (%s)", info.ID, info.Impact)
		p.wrapped("", info.Summary)
		for _, part := range []struct{ title, text string }{
			{"Why", info.Why}, {"Target versions", info.Versions}, {"When", info.When},
			{"Inputs", strings.Join(info.Inputs, ", ")}, {"Fix", info.Fix}, {"Source", info.Source},
		} {
			if part.text != "" {
				p.paragraph(bold(part.title))
				p.wrapped("  ", part.text)
			}
		}
		return nil
	})
}

// WriteRuleReference writes the Markdown reference of all rules. A rule's anchor is its id.
func WriteRuleReference(w io.Writer, packs []*audit.Pack) error {
	return buffered(w, Options{}, func(p *printer) error {
		p.linef("# Rules")
		p.paragraph(plain("This page is generated from the rules. `%s rules ID` explains one in a terminal.", tool))
		p.paragraph(plain("| Pack | Component | Known versions | Rules |"))
		p.linef("| --- | --- | --- | --- |")
		for _, pack := range packs {
			var known audit.Range
			if len(pack.Known) > 0 {
				known = audit.Range{First: pack.Known[0], Last: pack.Known[len(pack.Known)-1]}
			}
			p.linef("| [%[1]s](#%[1]s) | %s | %s | %d |", pack.Name, pack.Title, known, len(pack.Rules))
		}
		for _, pack := range packs {
			p.packReference(pack.Name, describeAll(pack))
		}
		return nil
	})
}

func (p *printer) packReference(name string, rules []ruleInfo) {
	p.paragraph(plain("## %s", name))
	p.paragraph(plain("| Rule | Impact | Targets |"))
	p.linef("| --- | --- | --- |")
	for _, rule := range rules {
		p.linef("| [%[1]s](#%[1]s) | %s | %s |", rule.ID, rule.Impact, rule.Versions)
	}
	for _, rule := range rules {
		p.paragraph(plain(`<a id="%s"></a>`, rule.ID))
		p.paragraph(plain("### %s", rule.ID))
		p.paragraph(span{text: prose(rule.Summary)})
		p.paragraph(span{text: prose(rule.Why)})
		p.paragraph(plain("- **Fix:** %s", prose(rule.Fix)))
		p.linef("- **Impact:** %s", rule.Impact)
		p.linef("- **Targets:** %s", rule.Versions)
		if rule.When != "" {
			p.linef("- **When:** %s", prose(rule.When))
		}
		if rule.Inputs != nil {
			p.linef("- **Inputs:** %s", codes(rule.Inputs))
		}
		p.linef("- **Source:** <%s>", rule.Source)
	}
}
