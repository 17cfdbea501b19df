package collector

import (
	"slices"

	"upgrade-auditor/audit"
)

// group is the findings that make one series.
type group struct {
	first *audit.Finding
	size  int
}

// grouper returns the first groups, up to limit, of a rule's findings of one impact, and how many there are in all.
type grouper func(rule *audit.RuleResult, impact audit.Impact, limit int) (first []group, total int)

// capped adds up to limit series, the gravest first. Rules of one impact take turns, so that one noisy rule
// cannot crowd out the others. The same report always gives the same series.
func (s *series) capped(f *family, limit int, report *audit.Report, groupsOf grouper, add func(pack string, g group)) {
	room, total := limit, 0
	for _, impact := range audit.Impacts {
		type queue struct {
			pack   string
			groups []group
		}
		var queues []queue
		for i := range report.Rules {
			if rule := &report.Rules[i]; rule.Counts.Of(impact) > 0 {
				groups, n := groupsOf(rule, impact, room)
				queues, total = append(queues, queue{rule.Pack, groups}), total+n
			}
		}
		for turn := 0; room > 0 && len(queues) > 0; turn++ {
			queues = slices.DeleteFunc(queues, func(q queue) bool { return turn >= len(q.groups) })
			for _, q := range queues[:min(len(queues), room)] {
				add(q.pack, q.groups[turn])
				room--
			}
		}
	}
	s.add(droppedSeries, float64(total-(limit-room)), f.name)
}

func eachFinding(rule *audit.RuleResult, impact audit.Impact, limit int) (first []group, total int) {
	for _, f := range rule.Findings {
		if len(first) == limit {
			break
		}
		if f.Impact == impact {
			first = append(first, group{f, 1})
		}
	}
	return first, rule.Counts.Of(impact)
}

func byNamespaceAndTeam(rule *audit.RuleResult, impact audit.Impact, limit int) (first []group, total int) {
	var teams []group // of the present namespace, as findings are sorted by it
	flush := func() {
		first, total = append(first, teams[:min(len(teams), limit-len(first))]...), total+len(teams)
		teams = teams[:0]
	}
	for _, f := range rule.Findings {
		if f.Impact != impact {
			continue
		}
		if len(teams) > 0 && teams[0].first.Namespace != f.Namespace {
			flush()
		}
		if i := slices.IndexFunc(teams, func(g group) bool { return g.first.Team == f.Team }); i >= 0 {
			teams[i].size++
		} else {
			teams = append(teams, group{f, 1})
		}
	}
	flush()
	return first, total
}
