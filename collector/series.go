package collector

import (
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"upgrade-auditor/audit"
)

// series turns a report into constant metrics, so that none outlives its object.
type series struct {
	descs   map[*family]*prometheus.Desc
	metrics []prometheus.Metric
	seen    map[string]bool
}

func (c *Cluster) newSeries() *series { return &series{descs: c.descs, seen: map[string]bool{}} }

// maxLabelBytes is above every real name, but files can hold anything.
const maxLabelBytes = 1024

func labelValue(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxLabelBytes)], "\uFFFD")
}

// add takes the first of two series with equal labels: a duplicate, like bad UTF-8, would fail the whole scrape.
func (s *series) add(f *family, value float64, labels ...string) {
	for i, label := range labels {
		labels[i] = labelValue(label)
	}
	if key := f.name + "\xff" + strings.Join(labels, "\xff"); !s.seen[key] {
		s.seen[key] = true
		s.metrics = append(s.metrics, prometheus.MustNewConstMetric(s.descs[f], prometheus.GaugeValue, value, labels...))
	}
}

func (s *series) verdict(f *family, actual audit.Verdict, labels ...string) {
	for _, verdict := range audit.Verdicts {
		if f != clusterVerdict || verdict != audit.VerdictSkipped {
			s.add(f, oneIf(verdict == actual), append(slices.Clone(labels), string(verdict))...)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func (s *series) report(report *audit.Report, caps Caps) {
	s.verdict(clusterVerdict, report.Verdict)
	s.add(lastAudit, seconds(report.AuditedAt))
	for _, pack := range report.Packs {
		s.pack(pack)
	}
	for _, rule := range report.Rules {
		s.rule(rule)
	}
	for _, plan := range report.Plans {
		if plan.Furthest != "" {
			s.add(furthestReady, 1, plan.Pack, plan.Furthest)
		}
	}
	for _, waiver := range report.Waivers {
		s.add(waiverExpiry, seconds(waiver.Expires), waiver.Name)
	}
	for _, source := range report.Sources {
		for _, state := range audit.SourceStates {
			s.add(sourceState, oneIf(state == source.State), source.Resource, string(state))
		}
		s.add(sourceObjects, float64(source.Objects), source.Resource)
	}
	s.capped(violationInfo, caps.Findings, report, eachFinding, func(pack string, g group) {
		f := g.first
		s.add(violationInfo, 1, pack, f.Rule, string(f.Impact), f.Namespace, f.Team, f.Group, f.Kind, f.Name)
	})
	s.capped(namespaceViolations, caps.Namespaces, report, byNamespaceAndTeam, func(pack string, g group) {
		f := g.first
		s.add(namespaceViolations, float64(g.size), pack, f.Rule, string(f.Impact), f.Namespace, f.Team)
	})
}

func (s *series) pack(pack audit.PackResult) {
	s.verdict(packVerdict, pack.Verdict, pack.Name)
	if pack.Verdict == audit.VerdictSkipped {
		return
	}
	s.add(targetInfo, 1, pack.Name, pack.Installed, pack.Target)
	for _, impact := range audit.Impacts {
		if pack.Judged() {
			s.add(violations, float64(pack.Counts.Of(impact)), pack.Name, string(impact))
		}
	}
	for _, operator := range pack.Operators {
		s.add(operatorInfo, 1, pack.Name, operator.Name, operator.Version)
	}
}

func (s *series) rule(rule audit.RuleResult) {
	s.add(ruleState, 1, rule.Pack, rule.ID, string(rule.State), string(rule.Cause))
	if rule.State == audit.Skipped {
		return
	}
	s.add(ruleInfo, 1, rule.Pack, rule.ID, rule.Rule.Summary, rule.Rule.Fix)
	for _, impact := range audit.Impacts {
		if n := rule.Counts.Of(impact); n > 0 || impact == rule.Impact && (rule.State == audit.Passed || rule.State == audit.Failed) {
			s.add(ruleViolations, float64(n), rule.Pack, rule.ID, string(impact))
		}
	}
	if rule.Waived > 0 {
		s.add(ruleWaived, float64(rule.Waived), rule.Pack, rule.ID)
	}
}
