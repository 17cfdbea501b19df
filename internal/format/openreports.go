package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

// resultsPerObject keeps a Report well within what an API server stores.
const resultsPerObject = 250

// openReport is a Report or a ClusterReport of openreports.io/v1alpha1.
type openReport struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace,omitempty"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Source  string             `json:"source"`
	Summary map[openResult]int `json:"summary"`
	Results []openEntry        `json:"results"`
}

type openResult string

const (
	openPass  openResult = "pass"
	openFail  openResult = "fail"
	openWarn  openResult = "warn"
	openError openResult = "error"
	openSkip  openResult = "skip"
)

type openEntry struct {
	Policy    string     `json:"policy"`
	Rule      string     `json:"rule,omitempty"`
	Result    openResult `json:"result"`
	Severity  string     `json:"severity,omitempty"`
	Message   string     `json:"message,omitempty"`
	Timestamp struct {
		Seconds int64 `json:"seconds"`
		Nanos   int32 `json:"nanos"`
	} `json:"timestamp"`
	Resources  []openResource `json:"resources,omitempty"`
	Properties openProperties `json:"properties,omitzero"`
}

type openResource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

type openProperties struct {
	State  audit.State  `json:"state,omitempty"`
	Impact audit.Impact `json:"impact,omitempty"`
	Team   string       `json:"team,omitempty"`
	Fix    string       `json:"fix,omitempty"`
	File   string       `json:"file,omitempty"`
	Waiver string       `json:"waiver,omitempty"`
}

var (
	openSeverities = map[audit.Impact]string{audit.Prohibited: "critical", audit.Blocking: "high", audit.Advisory: "low"}
	openStates     = map[audit.State]openResult{audit.Passed: openPass, audit.Unknown: openError, audit.Unchecked: openSkip, audit.Skipped: openSkip}
)

// writeOpenReports writes the rules' states as a ClusterReport, and then the findings of each namespace.
func writeOpenReports(p *printer, reports []*audit.Report, o Options) error {
	for _, r := range reports {
		name := tool
		if len(reports) > 1 {
			name += "-" + digest(r.Name, 4) // A context's name need not be valid for an object.
		}
		if err := writeOpenReport(p, r, "", name, openRuleEntries(r, o)); err != nil {
			return err
		}
		for _, namespace := range groupBy(slices.Concat(r.Findings(), r.Waived()), func(f *audit.Finding) string { return f.Namespace }) {
			part := 0
			for findings := range slices.Chunk(namespace.items, resultsPerObject) {
				entries := make([]openEntry, len(findings))
				for i, f := range findings {
					entries[i] = openFindingEntry(f, o)
				}
				part++
				if err := writeOpenReport(p, r, namespace.key, fmt.Sprintf("%s-findings-%d", name, part), entries); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func writeOpenReport(p *printer, r *audit.Report, namespace, name string, entries []openEntry) error {
	report := openReport{
		APIVersion: "openreports.io/v1alpha1", Kind: "Report", Source: tool, Results: entries,
		Summary: map[openResult]int{openPass: 0, openFail: 0, openWarn: 0, openError: 0, openSkip: 0},
	}
	if namespace == "" {
		report.Kind = "ClusterReport"
	}
	report.Metadata.Name, report.Metadata.Namespace = name, namespace
	report.Metadata.Labels = map[string]string{"app.kubernetes.io/managed-by": tool}
	report.Metadata.Annotations = map[string]string{tool + "/cluster": clusterName(r), tool + "/verdict": r.Qualify(r.Verdict)}
	for i := range entries {
		entries[i].Timestamp.Seconds = r.AuditedAt.Unix()
		report.Summary[entries[i].Result]++
	}
	p.put("---\n")
	return writeYAML(p, report)
}

func openRuleEntries(r *audit.Report, o Options) []openEntry {
	var entries []openEntry
	if r.Counts.AtLeast(o.threshold()) > 0 { // Or else this report, read alone, would show no failure.
		entries = append(entries, openEntry{Policy: "cluster", Result: openFail, Message: r.Qualify(r.Verdict) + ": " + Summary(r.Tally)})
	}
	for _, gap := range verdictGaps(r) {
		entries = append(entries, openEntry{Policy: cmp.Or(gap.Pack, "cluster"), Result: openError, Message: gap.Reason, Properties: openProperties{State: gap.State}})
	}
	for _, rule := range r.Rules {
		if rule.State != audit.Failed { // Its findings speak for it.
			entries = append(entries, openEntry{
				Policy: rule.Pack, Rule: rule.ID, Result: openStates[rule.State], Message: rule.Reason, Properties: openProperties{State: rule.State},
			})
		}
	}
	return entries
}

func openFindingEntry(f *audit.Finding, o Options) openEntry {
	pack, _, _ := strings.Cut(f.Rule, ".")
	entry := openEntry{
		Policy: pack, Rule: f.Rule, Result: openWarn, Severity: openSeverities[f.Impact], Message: f.Message,
		Resources:  []openResource{{f.APIVersion, f.Kind, f.Namespace, f.Name}},
		Properties: openProperties{Impact: f.Impact, Team: f.Team, Fix: f.Fix, File: Place(f), Waiver: f.Waiver},
	}
	if f.Waiver != "" {
		entry.Result = openSkip
	} else if o.fails(f.Impact) {
		entry.Result = openFail
	}
	return entry
}
