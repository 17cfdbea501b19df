package main

import (
	"fmt"
	"slices"
	"strings"
)

const (
	clusterLabel = "${cluster_label}"
	inClusters   = clusterLabel + `=~"$cluster"`
	inPacks      = `pack=~"$pack"`
	inTeams      = `resource_team=~"$team"`
	blockers     = `impact=~"prohibited|blocking"`
)

// verdicts are in order of precedence.
var verdicts = []string{"prohibited", "blocked", "unknown", "ready", "skipped"}

func series(metric string, matchers ...string) string {
	return fmt.Sprintf("upgrade_auditor_%s{%s}", metric, strings.Join(append([]string{inClusters}, matchers...), ", "))
}

// perCluster aggregates by the cluster and by the labels in a comma-separated list.
func perCluster(operator, labels, expr string) string {
	return fmt.Sprintf("%s by (%s) (%s)", operator, clusterAnd(labels), expr)
}

func clusterAnd(labels string) string { return strings.TrimSuffix(clusterLabel+", "+labels, ", ") }

// once folds the replicas of an auditor into one. Every sum and count must start from it.
func once(labels, metric string, matchers ...string) string {
	return perCluster("max", labels, series(metric, matchers...))
}

func sumBy(labels, expr string) string { return fmt.Sprintf("sum by (%s) (%s)", labels, expr) }

// total is 0 when expr is empty, but has no value when no auditor reports.
func total(operator, expr string) string {
	return fmt.Sprintf("%s(%s) or 0 * count(%s)", operator, expr, series("build_info"))
}

// A scope is what a verdict is about.
type scope struct {
	metric, labels string
	matchers       []string
}

var (
	wholeCluster = scope{metric: "cluster_verdict"}
	eachPack     = scope{metric: "verdict", labels: "pack", matchers: []string{inPacks}}
)

func (s scope) series(metric string, matchers ...string) string {
	return series(metric, append(matchers, s.matchers...)...)
}

// has selects what has this verdict. Where replicas disagree, the worse verdict counts.
func (s scope) has(verdict string) string {
	reported := func(anyOf ...string) string {
		return perCluster("max", s.labels, s.series(s.metric, fmt.Sprintf("verdict=~%q", strings.Join(anyOf, "|")))) + " == 1"
	}
	if worse := verdicts[:slices.Index(verdicts, verdict)]; len(worse) > 0 {
		return reported(verdict) + " unless " + reported(worse...)
	}
	return reported(verdict)
}

// verdict has one series for each subject, with the worst reported verdict as a label.
func (s scope) verdict() string {
	var candidates []string
	for _, verdict := range verdicts {
		selector := s.series(s.metric, fmt.Sprintf("verdict=%q", verdict))
		candidates = append(candidates, perCluster("max", strings.TrimPrefix(s.labels+", verdict", ", "), selector)+" == 1")
	}
	return strings.Join(candidates, fmt.Sprintf(" or on (%s) ", clusterAnd(s.labels)))
}

func (s scope) uncheckedRules() string {
	return perCluster("max", "pack, rule", s.series("rule_state", `state="unchecked"`))
}

// withUnchecked gives expr's series a label "status" that reads like "ready, 2 unchecked".
func (s scope) withUnchecked(label, expr string) string {
	count := perCluster("count", s.labels, s.uncheckedRules()) + " or 0 * " + perCluster("max", s.labels, s.series(s.metric))
	asLabel := fmt.Sprintf(`label_replace(%s, "unchecked", "$1 unchecked", "unchecked", "(.*)")`,
		perCluster("count_values", s.labels, `"unchecked", `+count))
	return fmt.Sprintf(`label_join((%s) * on (%s) group_left (unchecked) %s, "status", ", ", %q, "unchecked")`,
		expr, clusterAnd(s.labels), asLabel, label)
}

func (s scope) status() string { return s.withUnchecked("verdict", s.verdict()) }

func furthestReady() string {
	return eachPack.withUnchecked("version", once("pack, version", "furthest_ready_version_info", inPacks))
}

func findings(matchers ...string) string {
	return once("pack, impact", "violations", append(matchers, inPacks)...)
}

func namespaceFindings(matchers ...string) string {
	return once("rule, impact, resource_namespace, resource_team", "namespace_violations", append(matchers, inPacks, inTeams)...)
}

// withRuleText joins a rule's summary and fix. topk keeps one text while two versions run side by side.
func withRuleText(expr string) string {
	return fmt.Sprintf("(%s) * on (rule) group_left (summary, fix) topk by (rule) (1, max by (rule, summary, fix) (%s))",
		expr, series("rule_info"))
}

func overdueClusters() string {
	return "time() - " + perCluster("min", "", series("audit_due_timestamp_seconds")) + " > 300"
}

// silentClusters gives the seconds since the last audit of each cluster that has stopped reporting.
func silentClusters() string {
	lastAudit := perCluster("max", "", "max_over_time("+series("last_audit_timestamp_seconds")+"[$__range])")
	return fmt.Sprintf("time() - %s unless %s", lastAudit, once("", "build_info"))
}

// ofAuditors keeps the series of a metric that every Go program has, where they are an auditor's.
func ofAuditors(expr string) string {
	return fmt.Sprintf("%s and on (%s) %s", expr, clusterAnd("job, instance"), series("build_info"))
}

// namingCluster copies the cluster's label to "cluster", the name that columns and links use.
func namingCluster(expr string) string {
	return fmt.Sprintf(`label_replace(%s, "cluster", "$1", %q, "(.*)")`, expr, clusterLabel)
}
