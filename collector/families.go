package collector

import (
	"fmt"
	"io"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

const prefix = "upgrade_auditor_"

// family is one metric's name, labels and meaning.
type family struct {
	name, kind, help string
	labels           []string
}

// families is in the order of the reference.
var families []*family

func define(kind, name, labels, help string) *family {
	families = append(families, &family{name, kind, help, strings.Fields(labels)})
	return families[len(families)-1]
}

func gauge(name, labels, help string) *family { return define("gauge", name, labels, help) }

var (
	clusterVerdict = gauge("cluster_verdict", "verdict",
		"1 for the cluster's verdict, 0 for the others. It is unknown before the first audit.")
	packVerdict = gauge("verdict", "pack verdict",
		"1 for the pack's verdict, 0 for the others. It is unknown before the first audit.")
	violations = gauge("violations", "pack impact",
		"Findings of the pack that no waiver covers. Zeros are included once some rule of the pack has been judged.")
	ruleViolations = gauge("rule_violations", "pack rule impact",
		"Findings of the rule that no waiver covers. It is 0 for a rule that passed, and never 0 for one that is unknown, unchecked or skipped.")
	ruleState = gauge("rule_state", "pack rule state cause",
		"1 for the rule's present state. The cause is set for the states unknown and unchecked.")
	furthestReady = gauge("furthest_ready_version_info", "pack version",
		"The newest version that is ready, as are all before it. Absent if the installed version is not known or not ready.")
	ruleInfo = gauge("rule_info", "pack rule summary fix",
		"The fixed text of each rule that is not skipped.")
	targetInfo = gauge("target_info", "pack installed_version target_version",
		"The versions that the pack was judged for.")
	operatorInfo = gauge("operator_info", "pack operator version",
		"The installed version of an operator that a rule needs.")
	namespaceViolations = gauge("namespace_violations", "pack rule impact resource_namespace resource_team",
		"Findings by namespace and team. Non-zero only; capped by --max-namespace-series, worst first.")
	violationInfo = gauge("violation_info", "pack rule impact resource_namespace resource_team resource_group resource_kind resource_name",
		"1 for each finding. Capped by --max-finding-series, worst first.")
	droppedSeries = gauge("dropped_series", "family",
		"Series that a cap left out. The counts of the other metrics stay exact.")
	ruleWaived = gauge("rule_waived_violations", "pack rule",
		"Findings of the rule that a waiver covers. Non-zero only.")
	waiverExpiry = gauge("waiver_expiry_timestamp_seconds", "waiver",
		"When the waiver expires, or expired.")
	sourceState = gauge("source_state", "resource state",
		"1 for the present state of a resource that is being read: ready, syncing, forbidden, stale or failed.")
	sourceObjects = gauge("source_objects", "resource",
		"Objects in the widest watch of the resource, as of the last audit.")
	lastAudit = gauge("last_audit_timestamp_seconds", "",
		"When the last audit finished.")
	auditDue = gauge("audit_due_timestamp_seconds", "",
		"The schedule's next time after the last finished audit.")
	auditDuration = define("histogram", "audit_duration_seconds", "trigger",
		"How long audits took, waiting for new inputs included. The trigger is start, schedule or change.")
	audits = define("counter", "audits_total", "trigger",
		"Finished audits.")
	auditFailures = define("counter", "audit_failures_total", "trigger",
		"Audits in which a resource could not be read or a rule panicked.")
	configReloaded = gauge("config_last_reload_successful", "",
		"0 while the configuration file is rejected and the last good one is in force.")
	buildInfo = gauge("build_info", "version goversion",
		"The auditor's own version.")
)

func (f *family) desc(constant prometheus.Labels) *prometheus.Desc {
	return prometheus.NewDesc(prefix+f.name, f.help, f.labels, constant)
}

func (f *family) opts(constant prometheus.Labels) prometheus.Opts {
	return prometheus.Opts{Name: prefix + f.name, Help: f.help, ConstLabels: constant}
}

// WriteReference writes every metric as a row of a Markdown table.
func WriteReference(w io.Writer) error {
	var table strings.Builder
	table.WriteString("| name | type | labels | meaning |\n| --- | --- | --- | --- |\n")
	for _, f := range families {
		labels := ""
		if len(f.labels) > 0 {
			labels = "`" + strings.Join(f.labels, "`, `") + "`"
		}
		fmt.Fprintf(&table, "| `%s%s` | %s | %s | %s |\n", prefix, f.name, f.kind, labels, f.help)
	}
	_, err := io.WriteString(w, table.String())
	return err
}
