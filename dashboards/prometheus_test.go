package dashboards_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/lab"
)

type prometheus struct{ promv1.API }

func readAlerts(t *testing.T) string {
	alerts, err := os.ReadFile("../deploy/prometheus/alerts.yaml")
	require.NoError(t, err)
	return string(alerts)
}

// startPrometheus scrapes each cluster's replicas, and runs the alerts with their minutes cut to seconds.
func startPrometheus(t *testing.T, clusters map[string][]*lab.Server) prometheus {
	type targetGroup struct {
		Targets []string   `json:"targets"`
		Labels  lab.Labels `json:"labels"`
	}
	var groups []targetGroup
	for name, replicas := range clusters {
		for _, replica := range replicas {
			groups = append(groups, targetGroup{[]string{strings.TrimPrefix(replica.URL, "http://")}, lab.Labels{"cluster": name}})
		}
	}
	targets, err := json.Marshal(groups)
	require.NoError(t, err)
	alerts := regexp.MustCompile(`for: \d+m`).ReplaceAllString(strings.ReplaceAll(readAlerts(t), "[10m]", "[5s]"), "for: 1s")
	config := lab.WriteFile(t, "prometheus.yaml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: upgrade-auditor, static_configs: %s}]
`, lab.WriteFile(t, "alerts.yaml", alerts), targets))

	address := lab.FreeAddress(t)
	lab.Spawn(t, exec.Command(lab.Tool(t, "prometheus"),
		"--config.file", config, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address,
	)).AwaitOK(t, lab.HTTPClient, "http://"+address+"/-/ready")
	client, err := api.NewClient(api.Config{Address: "http://" + address})
	require.NoError(t, err)
	return prometheus{promv1.NewAPI(client)}
}

// rows runs a query and renders each series as its fields, joined by " | ".
func (p prometheus) rows(t require.TestingT, expr string, fields ...string) []string {
	result, _, _, err := p.Query(context.Background(), expr, time.Time{})
	require.NoError(t, err, expr)
	var rows []string
	for _, sample := range result.(model.Vector) {
		sample.Metric["Value"] = model.LabelValue(sample.Value.String())
		var cells []string
		for _, field := range fields {
			cells = append(cells, string(sample.Metric[model.LabelName(field)]))
		}
		rows = append(rows, strings.Join(cells, " | "))
	}
	slices.Sort(rows)
	return rows
}

// await waits until the sorted rows match want, where a * stands for any text within a cell.
func (p prometheus) await(t *testing.T, want []string, expr string, fields ...string) {
	t.Helper()
	pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.Join(want, "\n")), `\*`, `[^|\n]+`) + "$")
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		got := strings.Join(p.rows(t, expr, fields...), "\n")
		require.True(t, pattern.MatchString(got), "want:\n%s\ngot:\n%s", strings.Join(want, "\n"), got)
	}, 45*time.Second, 200*time.Millisecond)
}

// variables are a dashboard's. An empty filter means All.
type variables struct{ clusterLabel, cluster, pack, team string }

func (v variables) fill(expr string) string {
	return strings.NewReplacer(
		"${cluster_label}", cmp.Or(v.clusterLabel, "cluster"),
		"$cluster", cmp.Or(v.cluster, ".*"), "$pack", cmp.Or(v.pack, ".*"), "$team", cmp.Or(v.team, ".*"),
		"$__range", "1h", "$__rate_interval", "1m",
	).Replace(expr)
}
