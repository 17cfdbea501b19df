package format

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"upgrade-auditor/audit"
)

type clusterPlans struct {
	Name  string       `json:"name"`
	Scope audit.Scope  `json:"scope"`
	Plans []audit.Plan `json:"plans"`
}

// WritePlan writes how far each pack can upgrade, as a table, json or yaml.
func WritePlan(w io.Writer, name string, reports []*audit.Report, o Options) error {
	return buffered(w, o, func(p *printer) error {
		if name != "table" {
			var all clusters[clusterPlans]
			for _, r := range reports {
				all.Clusters = append(all.Clusters, clusterPlans{r.Name, r.Scope, r.Plans})
			}
			return writeData(p, name, all)
		}
		for i, r := range reports {
			if i > 0 {
				p.line()
			}
			if len(reports) > 1 {
				p.line(bold("Cluster " + clusterName(r)))
			}
			p.plans(r)
		}
		return nil
	})
}

// PlanAnswer gives a sentence such as "Kueue is clear up to 0.14; 0.15 adds 3".
func PlanAnswer(plan audit.Plan) string {
	title := cmp.Or(plan.Title, plan.Pack)
	if plan.Note != "" {
		return title + " has no plan: " + plan.Note
	}
	answer := title + " is not clear for any version"
	if plan.Furthest != "" {
		answer = title + " is clear up to " + plan.Furthest
	}
	stop := slices.IndexFunc(plan.Steps, func(step audit.PlanStep) bool { return step.Verdict != audit.VerdictReady })
	unchecked := 0
	for i, step := range plan.Steps {
		if stop < 0 || i < stop {
			unchecked = max(unchecked, step.UncheckedRules)
		}
	}
	if unchecked > 0 {
		answer += fmt.Sprintf(" (%d unchecked)", unchecked)
	}
	if stop < 0 {
		return answer
	}
	switch step := plan.Steps[stop]; {
	case len(step.Added) > 0 && stop == 0:
		return fmt.Sprintf("%s; %s has %s", answer, step.Version, Count(len(step.Added), "blocker"))
	case len(step.Added) > 0:
		return fmt.Sprintf("%s; %s adds %d", answer, step.Version, len(step.Added))
	case step.UnknownRules > 0:
		return fmt.Sprintf("%s; %s is unknown, as %s could not be judged", answer, step.Version, Count(step.UnknownRules, "rule"))
	default:
		return fmt.Sprintf("%s; %s is unknown, as no rule judged it", answer, step.Version)
	}
}

func (p *printer) plans(r *audit.Report) {
	if len(r.Plans) == 0 {
		p.linef("There is nothing to plan: no component with known versions is installed and enabled.")
	}
	for _, plan := range r.Plans {
		p.line(bold(PlanAnswer(plan)))
	}
	for _, plan := range r.Plans {
		if len(plan.Steps) > 0 {
			p.paragraph(bold(cmp.Or(plan.Title, plan.Pack)), faint("  installed "+plan.Installed))
			p.steps(r, plan.Steps)
		}
	}
	p.gaps(unreadFiles(r))
}

func (p *printer) steps(r *audit.Report, steps []audit.PlanStep) {
	told := map[string]bool{} // An unknown rule is explained at the first version that it stops.
	for _, step := range steps {
		line := []span{plain("  %-6s", step.Version), qualified(step.Tally, step.Verdict)}
		if summary := Summary(step.Tally); summary != "" {
			line = append(line, plain(" (%s)", summary))
		}
		if len(step.Added) > 0 {
			line = append(line, bold(fmt.Sprintf("  adds %d", len(step.Added))))
		}
		p.line(line...)
		for _, g := range ByRule(step.Added) {
			p.findings("        ", g, RuleOf(r, g.Rule).Summary)
		}
		var untold []audit.RuleResult
		for _, rule := range step.Unknown {
			if !told[rule.ID] {
				told[rule.ID], untold = true, append(untold, rule)
			}
		}
		if untold != nil {
			p.line(plain("        "), toned(audit.Unknown, "UNKNOWN"))
			p.reasons("          ", ruleGaps(untold))
		}
	}
}
