package dashboards_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/lab"
)

const (
	odhRule   = "odh.components.kueue.operator-installed"
	kueueRule = "kueue.job.queue-name-invalid"

	badJobs = 510 // 10 more than violation_info lists

	everyFewSeconds = "--schedule=@every 3s" // so that the panels on audits have something to show
)

func dataScienceCluster(kueue string) string {
	return `
apiVersion: datasciencecluster.opendatahub.io/v1
kind: DataScienceCluster
metadata: {name: default-dsc}
spec: {components: {kueue: {managementState: ` + kueue + `}}}
status: {release: {name: OpenShift AI Self-Managed, version: 2.25.1}}
`
}

const kueueOperator = `
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: kueue-operator, namespace: openshift-kueue-operator}
spec: {name: kueue-operator}
status: {installedCSV: kueue-operator.v1.1.0}
`

func job(namespace, name, queue string) string {
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata: {namespace: %s, name: %s, labels: {kueue.x-k8s.io/queue-name: %s, team: vision}}
spec: {suspend: true}
`, namespace, name, queue)
}

// serveFleet starts the auditors of five clusters. Two read api, one of them without any rights.
func serveFleet(t *testing.T, api *lab.Cluster) map[string][]*lab.Server {
	live := func(kubeconfig string) *lab.Server {
		return lab.Serve(t, "--kubeconfig", kubeconfig, "--rules", odhRule, "--target", "odh=3.3", everyFewSeconds)
	}
	files := func(objects, config string) *lab.Server {
		return lab.Serve(t, "-f", lab.WriteFile(t, "jobs.yaml", objects), "--config", lab.WriteFile(t, "config.yaml", config),
			"--rules", kueueRule, "--installed", "kueue=0.17", "--target", "kueue=0.19", everyFewSeconds)
	}
	jobs := []string{job("legacy", "old", "Not_A_Name")}
	for i := range badJobs {
		jobs = append(jobs, job("ml", fmt.Sprint("train-", i), "Not_A_Name"))
	}
	staging := func() *lab.Server {
		return files(strings.Join(jobs, ""), fmt.Sprintf(
			"teamLabel: team\nwaivers: [{name: legacy, rule: kueue.*, namespace: legacy, reason: retiring, expires: %s}]",
			time.Now().AddDate(0, 0, 3).Format(time.DateOnly)))
	}
	return map[string][]*lab.Server{
		"prod":    {live(api.Kubeconfig), live(api.Kubeconfig)},
		"locked":  {live(api.AuditorKubeconfig)},
		"staging": {staging(), staging()},
		"dev":     {files(job("ml", "train", "gpu"), "{}")},
		"gone":    {files(job("ml", "train", "gpu"), "{}")},
	}
}

func TestFleet(t *testing.T) {
	api := lab.Start(t, lab.Options{})
	api.InstallCRD(t, "datasciencecluster.opendatahub.io", "DataScienceCluster", "datascienceclusters", false, "v1")
	api.InstallCRD(t, "operators.coreos.com", "Subscription", "subscriptions", true, "v1alpha1")
	api.Apply(t, dataScienceCluster("Managed")+"---"+kueueOperator)
	fleet := serveFleet(t, api)
	prom := startPrometheus(t, fleet)
	prom.await(t, []string{"7"}, "count(sum by (instance) (increase(upgrade_auditor_audit_duration_seconds_count[1h])) > 0)", "Value")
	fleet["gone"][0].Stop(t)

	panels := map[string]panel{}
	queries := []string{readAlerts(t)}
	for _, d := range loadDashboards(t) {
		for _, p := range d.Panels {
			panels[p.Name] = p
			queries = append(queries, p.Targets[0].Expr)
		}
		for _, variable := range d.Templating.List {
			queries = append(queries, variable.Query)
		}
	}
	shows := func(t *testing.T, name string, v variables, want ...string) {
		t.Helper()
		prom.await(t, want, v.fill(panels[name].Targets[0].Expr), panels[name].fields()...)
	}

	want := expectedPanels(t, fleet)
	require.ElementsMatch(t, slices.Collect(maps.Keys(panels)), slices.Collect(maps.Keys(want)))
	for name, rows := range want {
		t.Run(name, func(t *testing.T) { shows(t, name, variables{}, rows...) })
	}

	t.Run("only audits that cannot read have failed", func(t *testing.T) {
		prom.await(t, []string{"locked"}, "("+variables{}.fill(panels["health/Failed audits"].Targets[0].Expr)+") > 0", "cluster")
	})

	t.Run("filters", func(t *testing.T) {
		shows(t, "cluster/Blocking", variables{cluster: "staging"}, "510")
		shows(t, "cluster/Blocking", variables{pack: "odh"}, "0")
		shows(t, "fleet/Blockers by team", variables{team: "vision"}, "vision | 510")
	})

	t.Run("without an auditor no panel has a value", func(t *testing.T) {
		for name := range panels {
			shows(t, name, variables{cluster: "nowhere"})
		}
	})

	t.Run("without a cluster label the worst verdict stands", func(t *testing.T) {
		unlabelled := variables{clusterLabel: "site"}
		shows(t, "fleet/Verdict", unlabelled, " | prohibited, * unchecked")
		shows(t, "fleet/Ready", unlabelled, "0")
		for _, p := range panels {
			prom.rows(t, unlabelled.fill(p.Targets[0].Expr))
		}
	})

	t.Run("alerts fire, and resolve after the fix", func(t *testing.T) {
		prom.await(t, []string{
			"UpgradeAuditorSeriesDropped | staging",
			"UpgradeAuditorSourceUnreadable | locked",
			"UpgradeAuditorVanished | gone",
			"UpgradeBlocked | staging",
			"UpgradeBlockedByTeam | prod",
			"UpgradeBlockedByTeam | staging",
			"UpgradeProhibited | prod",
			"UpgradeRulesUnknown | locked",
			"UpgradeWaiverExpiring | staging",
		}, `group by (alertname, cluster) (ALERTS{alertstate="firing"})`, "alertname", "cluster")

		api.Apply(t, dataScienceCluster("Unmanaged"))
		shows(t, "cluster/Verdict", variables{cluster: "prod"}, "prod | ready, * unchecked")
		prom.await(t, nil, `ALERTS{cluster="prod"}`, "alertname")
		shows(t, "cluster/Operators", variables{cluster: "prod"}, "prod | odh | * | *1.0")
	})

	t.Run("every metric that is queried exists", func(t *testing.T) {
		names := prom.rows(t, `last_over_time({job="upgrade-auditor"}[1h])`, "__name__")
		assert.Subset(t, slices.Compact(names), regexp.MustCompile(`(upgrade_auditor|process)_\w+`).FindAllString(strings.Join(queries, "\n"), -1))
	})
}

// expectedPanels gives the rows of every panel. The number of unchecked rules grows with the packs,
// so it is read from one replica.
func expectedPanels(t *testing.T, fleet map[string][]*lab.Server) map[string][]string {
	unchecked := func(cluster string, labels lab.Labels) int {
		labels["state"] = "unchecked"
		return len(fleet[cluster][0].Samples(t, "upgrade_auditor_rule_state", labels))
	}
	var verdicts, packVerdicts, unseenRules []string
	var allUnchecked int
	for _, c := range []struct{ name, pack, verdict string }{
		{"dev", "kueue", "ready"}, {"locked", "odh", "unknown"}, {"prod", "odh", "prohibited"}, {"staging", "kueue", "blocked"},
	} {
		server := fleet[c.name][0]
		count := unchecked(c.name, lab.Labels{})
		allUnchecked += count
		verdicts = append(verdicts, fmt.Sprintf("%s | %s, %d unchecked", c.name, c.verdict, count))
		for _, sample := range server.Samples(t, "upgrade_auditor_verdict", lab.Labels{"verdict": "ready"}) {
			pack, verdict := string(sample.Metric["pack"]), "skipped"
			if pack == c.pack {
				verdict = c.verdict
			}
			packVerdicts = append(packVerdicts,
				fmt.Sprintf("%s | %s | %s, %d unchecked", c.name, pack, verdict, unchecked(c.name, lab.Labels{"pack": pack})))
		}
		for _, sample := range server.Samples(t, "upgrade_auditor_rule_state", lab.Labels{"state": "unchecked"}) {
			unseenRules = append(unseenRules, fmt.Sprintf("%s | %s | unchecked | disabled", c.name, sample.Metric["rule"]))
		}
	}
	unseenRules = append(unseenRules, "locked | "+odhRule+" | unknown | forbidden")
	slices.Sort(packVerdicts)
	slices.Sort(unseenRules)

	each := func(value string) []string {
		return []string{"dev | " + value, "locked | " + value, "prod | " + value, "staging | " + value}
	}
	withGone := func(value string) []string { return slices.Insert(each(value), 1, "gone | "+value) }
	return map[string][]string{
		"fleet/Prohibited":                     {"1"},
		"fleet/Blocked":                        {"1"},
		"fleet/Unknown":                        {"1"},
		"fleet/Ready":                          {"1"},
		"fleet/Unchecked rules":                {fmt.Sprint(allUnchecked)},
		"fleet/Silent or overdue":              {"1"},
		"fleet/Verdict":                        verdicts,
		"fleet/Clusters by pack":               packVerdicts,
		"fleet/Furthest ready version":         {"dev | kueue | 0.19, * unchecked"},
		"fleet/Clusters gone silent":           {"gone | *"},
		"fleet/Rules that block most clusters": {kueueRule + " | * | * | 1", odhRule + " | * | * | 1"},
		"fleet/Burn-down":                      {"blocking | 510", "prohibited | 1"},
		"fleet/Blockers by team":               {"unowned | 1", "vision | 510"},

		"cluster/Verdict":    verdicts,
		"cluster/Prohibited": {"1"},
		"cluster/Blocking":   {"510"},
		"cluster/Advisory":   {"0"},
		"cluster/Packs":      packVerdicts,
		"cluster/Versions and targets": {
			"dev | kueue | 0.17 | 0.19", "locked | odh |  | 3.3", "prod | odh | 2.25.1 | 3.3", "staging | kueue | 0.17 | 0.19",
		},
		"cluster/Failing rules": {
			"prod | prohibited | " + odhRule + " | * | * | 1", "staging | blocking | " + kueueRule + " | * | * | 510",
		},
		"cluster/Namespaces and teams": {"prod | unowned |  | prohibited | 1", "staging | vision | ml | blocking | 510"},
		"cluster/Findings over time":   {"advisory | 0", "blocking | 510", "prohibited | 1"},
		"cluster/Objects": append(
			[]string{"prod | prohibited | " + odhRule + " | unowned |  | datasciencecluster.opendatahub.io | DataScienceCluster | default-dsc"},
			slices.Repeat([]string{"staging | blocking | " + kueueRule + " | vision | ml | batch | Job | train-*"}, 500)...),
		"cluster/Unknown and unchecked rules": unseenRules,
		"cluster/Operators":                   nil, // until the fix
		"cluster/Waived findings":             {"staging | " + kueueRule + " | 1"},
		"cluster/Waivers":                     {"staging | legacy | *"},

		"health/Clusters reporting":     {"4"},
		"health/Overdue":                {"0"},
		"health/Configuration rejected": {"0"},
		"health/Dropped series":         {"10"},
		"health/Unreadable sources":     {"locked | datascienceclusters* | forbidden"},
		"health/Auditors":               {"dev | * | 1", "locked | * | 1", "prod | * | 2", "staging | * | 2"},
		"health/Age of the last audit":  each("*"),
		"health/Audit duration":         withGone("*"),
		"health/Failed audits":          {"dev | 0", "gone | 0", "locked | *", "prod | 0", "staging | 0"},
		"health/Objects watched":        {"locked | 0", "prod | 1"}, // files are not watched
		"health/Memory":                 each("*"),
		"health/CPU":                    each("*"),
	}
}
