package collector_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/collector"
)

// scrape gives the series of some families as a scrape shows them, less the common prefix.
func scrape(t *testing.T, c prometheus.Collector, names ...string) string {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(c)
	families, err := registry.Gather()
	require.NoError(t, err)
	var text strings.Builder
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(&text, family)
		require.NoError(t, err)
	}
	return series(text.String(), names...)
}

func series(exposition string, names ...string) string {
	kept := []string{"\n"}
	for _, name := range names {
		for line := range strings.Lines(exposition) {
			if line = strings.TrimPrefix(line, "upgrade_auditor_"); strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ") {
				kept = append(kept, line)
			}
		}
	}
	return strings.Join(kept, "")
}

func published(report *audit.Report, caps collector.Caps) *collector.Cluster {
	c := collector.NewCluster("", nil)
	c.Publish(audit.Run{Report: report, Trigger: audit.OnStart, Due: time.Unix(1300, 0)}, caps)
	return c
}

// rule is the result of a rule of pack "p" with findings on Jobs, given as namespace/name and in that order.
func rule(id string, state audit.State, impact audit.Impact, jobs ...string) audit.RuleResult {
	result := audit.RuleResult{ID: id, Pack: "p", State: state, Impact: impact, Rule: &audit.Rule{Summary: "Wrong.", Fix: "Mend it."}}
	for _, job := range jobs {
		namespace, name, _ := strings.Cut(job, "/")
		result.Findings = append(result.Findings, &audit.Finding{
			Remark: &audit.Remark{Rule: id, Impact: impact, Team: "t"},
			Object: &audit.Object{Type: audit.NewType("batch/v1", "Job"), Namespace: namespace, Name: name},
		})
	}
	result.Counts = map[audit.Impact]audit.Counts{
		audit.Prohibited: {Prohibited: len(jobs)}, audit.Blocking: {Blocking: len(jobs)}, audit.Advisory: {Advisory: len(jobs)},
	}[impact]
	return result
}

func TestUnknownBeforeTheFirstAudit(t *testing.T) {
	c := collector.NewCluster("prod", []*audit.Pack{{Name: "p"}})
	assert.Nil(t, c.Report())
	assert.Equal(t, `
cluster_verdict{cluster="prod",verdict="blocked"} 0
cluster_verdict{cluster="prod",verdict="prohibited"} 0
cluster_verdict{cluster="prod",verdict="ready"} 0
cluster_verdict{cluster="prod",verdict="unknown"} 1
verdict{cluster="prod",pack="p",verdict="blocked"} 0
verdict{cluster="prod",pack="p",verdict="prohibited"} 0
verdict{cluster="prod",pack="p",verdict="ready"} 0
verdict{cluster="prod",pack="p",verdict="skipped"} 0
verdict{cluster="prod",pack="p",verdict="unknown"} 1
`, scrape(t, c, "cluster_verdict", "verdict", "violations", "last_audit_timestamp_seconds"))
}

func TestOnlyAJudgedRuleHasAZero(t *testing.T) {
	report := &audit.Report{Rules: []audit.RuleResult{
		rule("p.failed", audit.Failed, audit.Blocking, "a/x", "a/y"),
		rule("p.partial", audit.Unknown, audit.Advisory, "a/x"),
		rule("p.passed", audit.Passed, audit.Blocking),
		rule("p.skipped", audit.Skipped, audit.Blocking),
		rule("p.unchecked", audit.Unchecked, audit.Blocking),
		rule("p.unknown", audit.Unknown, audit.Blocking),
	}}
	report.Rules[0].Waived, report.Rules[1].Cause, report.Rules[4].Cause, report.Rules[5].Cause = 3, audit.CauseStale, audit.CauseDisabled, audit.CauseForbidden
	c := published(report, collector.DefaultCaps)
	assert.Equal(t, `
rule_violations{impact="advisory",pack="p",rule="p.partial"} 1
rule_violations{impact="blocking",pack="p",rule="p.failed"} 2
rule_violations{impact="blocking",pack="p",rule="p.passed"} 0
rule_waived_violations{pack="p",rule="p.failed"} 3
rule_state{cause="",pack="p",rule="p.failed",state="failed"} 1
rule_state{cause="",pack="p",rule="p.passed",state="passed"} 1
rule_state{cause="",pack="p",rule="p.skipped",state="skipped"} 1
rule_state{cause="disabled",pack="p",rule="p.unchecked",state="unchecked"} 1
rule_state{cause="forbidden",pack="p",rule="p.unknown",state="unknown"} 1
rule_state{cause="stale",pack="p",rule="p.partial",state="unknown"} 1
`, scrape(t, c, "rule_violations", "rule_waived_violations", "rule_state"))
	assert.Contains(t, scrape(t, c, "rule_info"), `rule_info{fix="Mend it.",pack="p",rule="p.unknown",summary="Wrong."} 1`)
	assert.NotContains(t, scrape(t, c, "rule_info"), "p.skipped")
}

func TestPacksSourcesAndTimes(t *testing.T) {
	c := published(&audit.Report{
		AuditedAt: time.UnixMilli(1000_500),
		Packs: []audit.PackResult{
			{Name: "absent", Target: "1.0", Verdict: audit.VerdictSkipped},
			{Name: "blind", Target: "2.0", Verdict: audit.VerdictUnknown},
			{
				Name: "p", Installed: "0.10.1", Target: "0.19", Verdict: audit.VerdictBlocked, Tally: audit.Tally{Counts: audit.Counts{Blocking: 2}},
				Operators: []audit.Operator{{Name: "op", Version: "1.1"}},
			},
		},
		Plans:   []audit.Plan{{Pack: "blind"}, {Pack: "p", Furthest: "0.14"}},
		Waivers: []audit.WaiverStatus{{Waiver: audit.Waiver{Name: "w", Expires: time.Unix(2000, 0)}}},
		Sources: []audit.SourceStatus{{Resource: "pods", Health: audit.Health{State: audit.SourceStale}, Objects: 7}},
	}, collector.DefaultCaps)
	assert.Equal(t, `
violations{impact="advisory",pack="p"} 0
violations{impact="blocking",pack="p"} 2
violations{impact="prohibited",pack="p"} 0
target_info{installed_version="",pack="blind",target_version="2.0"} 1
target_info{installed_version="0.10.1",pack="p",target_version="0.19"} 1
operator_info{operator="op",pack="p",version="1.1"} 1
furthest_ready_version_info{pack="p",version="0.14"} 1
waiver_expiry_timestamp_seconds{waiver="w"} 2000
source_state{resource="pods",state="failed"} 0
source_state{resource="pods",state="forbidden"} 0
source_state{resource="pods",state="ready"} 0
source_state{resource="pods",state="stale"} 1
source_state{resource="pods",state="syncing"} 0
source_objects{resource="pods"} 7
last_audit_timestamp_seconds 1000.5
audit_due_timestamp_seconds 1300
audit_failures_total{trigger="change"} 0
audit_failures_total{trigger="schedule"} 0
audit_failures_total{trigger="start"} 1
`, scrape(t, c, "violations", "target_info", "operator_info", "furthest_ready_version_info", "waiver_expiry_timestamp_seconds",
		"source_state", "source_objects", "last_audit_timestamp_seconds", "audit_due_timestamp_seconds", "audit_failures_total"))
}

func TestCapsKeepTheWorstAndLetRulesTakeTurns(t *testing.T) {
	report := &audit.Report{Rules: []audit.RuleResult{
		rule("p.advice", audit.Failed, audit.Advisory, "a/1"),
		rule("p.noisy", audit.Failed, audit.Blocking, "a/1", "a/2", "b/3", "c/4"),
		rule("p.quiet", audit.Failed, audit.Blocking, "z/1"),
		rule("p.worst", audit.Failed, audit.Prohibited, "z/1"),
	}}
	const job = `resource_group="batch",resource_kind="Job"`
	assert.Equal(t, `
violation_info{impact="blocking",pack="p",`+job+`,resource_name="1",resource_namespace="a",resource_team="t",rule="p.noisy"} 1
violation_info{impact="blocking",pack="p",`+job+`,resource_name="1",resource_namespace="z",resource_team="t",rule="p.quiet"} 1
violation_info{impact="blocking",pack="p",`+job+`,resource_name="2",resource_namespace="a",resource_team="t",rule="p.noisy"} 1
violation_info{impact="prohibited",pack="p",`+job+`,resource_name="1",resource_namespace="z",resource_team="t",rule="p.worst"} 1
namespace_violations{impact="blocking",pack="p",resource_namespace="a",resource_team="t",rule="p.noisy"} 2
namespace_violations{impact="prohibited",pack="p",resource_namespace="z",resource_team="t",rule="p.worst"} 1
dropped_series{family="namespace_violations"} 4
dropped_series{family="violation_info"} 3
`, scrape(t, published(report, collector.Caps{Findings: 4, Namespaces: 2}), "violation_info", "namespace_violations", "dropped_series"))

	for limit := range 9 {
		c := published(report, collector.Caps{Findings: limit, Namespaces: limit})
		for family, total := range map[string]int{"violation_info": 7, "namespace_violations": 6} {
			assert.Equal(t, min(limit, total), strings.Count(scrape(t, c, family), family))
			assert.Contains(t, scrape(t, c, "dropped_series"), fmt.Sprintf("%q} %d\n", family, max(total-limit, 0)))
		}
		assert.Contains(t, scrape(t, c, "rule_violations"), `rule="p.noisy"} 4`, "the counts stay exact")
	}
}

func TestTeamsThatShareANamespace(t *testing.T) {
	shared := rule("p.r", audit.Failed, audit.Blocking, "a/1", "a/2", "a/3")
	shared.Findings[1].Team = "u"
	assert.Equal(t, `
namespace_violations{impact="blocking",pack="p",resource_namespace="a",resource_team="t",rule="p.r"} 2
namespace_violations{impact="blocking",pack="p",resource_namespace="a",resource_team="u",rule="p.r"} 1
`, scrape(t, published(&audit.Report{Rules: []audit.RuleResult{shared}}, collector.DefaultCaps), "namespace_violations"))
}

// Any of these would fail a whole scrape, or forge a series.
func TestOddNamesStayLabelValues(t *testing.T) {
	long := strings.Repeat("x", 1023)
	for name, tc := range map[string]struct {
		jobs []string
		want string
	}{
		"bad UTF-8":               {[]string{"a/x\xff"}, "x\uFFFD"},
		"quotes and a line break": {[]string{"a/x\"} 1\nup 0"}, `x\"} 1\nup 0`},
		"cut within a character":  {[]string{"a/" + long + "é and more"}, long + "\uFFFD"},
		"duplicates":              {[]string{"a/x", "a/x"}, "x"},
		"equal once repaired":     {[]string{"a/x\xfe", "a/x\xff"}, "x\uFFFD"},
	} {
		t.Run(name, func(t *testing.T) {
			c := published(&audit.Report{Rules: []audit.RuleResult{rule("p.r", audit.Failed, audit.Blocking, tc.jobs...)}}, collector.DefaultCaps)
			assert.Equal(t, `
violation_info{impact="blocking",pack="p",resource_group="batch",resource_kind="Job",resource_name="`+tc.want+`",resource_namespace="a",resource_team="t",rule="p.r"} 1
`, scrape(t, c, "violation_info"))
		})
	}
}

func TestNoSeriesOutlivesItsReport(t *testing.T) {
	c := published(&audit.Report{Rules: []audit.RuleResult{rule("p.r", audit.Failed, audit.Blocking, "a/x")}}, collector.DefaultCaps)
	require.Contains(t, scrape(t, c, "violation_info"), "p.r")
	c.Publish(audit.Run{Report: &audit.Report{}, Trigger: audit.OnChange}, collector.DefaultCaps)
	assert.Equal(t, `
audits_total{trigger="change"} 1
audits_total{trigger="schedule"} 0
audits_total{trigger="start"} 1
`, scrape(t, c, "violation_info", "rule_violations", "audits_total"))
}

func TestWriteTextLabelsClustersOnlyIfThereAreSeveral(t *testing.T) {
	written := func(names ...string) string {
		var reports []*audit.Report
		for _, name := range names {
			reports = append(reports, &audit.Report{Name: name, AuditedAt: time.Unix(5, 0)})
		}
		var text strings.Builder
		require.NoError(t, collector.WriteText(&text, reports, collector.DefaultCaps))
		return series(text.String(), "last_audit_timestamp_seconds", "audits_total", "audit_due_timestamp_seconds")
	}
	assert.Equal(t, "\nlast_audit_timestamp_seconds 5\n", written("a"))
	assert.Equal(t, `
last_audit_timestamp_seconds{cluster="a"} 5
last_audit_timestamp_seconds{cluster="b"} 5
`, written("a", "b"))
}
