//go:build linux

package bench

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/lab"
)

const (
	stateMetrics = "kube-state-metrics"
	// Its other lean set-up, which lists from the API server's cache.
	stateMetricsCached = stateMetrics + " (cache)"
)

// exporter is a running auditor or peer that has just finished its first sync.
type exporter struct {
	*lab.Process
	name, url string
	startup   time.Duration
}

func exporterNames() []string {
	if program(stateMetrics) == "" {
		return []string{us}
	}
	return []string{us, stateMetrics, stateMetricsCached}
}

func (c *cluster) startExporter(b *testing.B, name string, args ...string) exporter {
	address := lab.FreeAddress(b)
	e, start := exporter{name: name, url: "http://" + address}, time.Now()
	if name == us {
		e.Process = lab.Spawn(b, exec.Command(program(us), append(args, "serve", "--kubeconfig", c.Kubeconfig, "--listen", address, "--ui-listen", lab.FreeAddress(b))...))
		await(b, func() bool { return bytes.HasPrefix(get(e.url+"/readyz"), []byte("ok")) })
	} else {
		e.Process = lab.Spawn(b, leanStateMetrics(b, c.Kubeconfig, address, name == stateMetricsCached))
		// It has no signal for "synced", and a full scrape would slow it down, so ask for each of the two big kinds alone.
		for _, kind := range []string{"Pod", "Job"} {
			family := strings.ToLower(kind)
			await(b, func() bool {
				return bytes.Count(get(e.url+"/metrics?resources="+family+"s"), []byte("\nkube_"+family+"_labels{")) >= c.kinds[kind]
			})
		}
	}
	e.startup = time.Since(start)
	return e
}

// leanStateMetrics exports nothing but the Kueue label, of the built-in kinds that the auditor reads.
func leanStateMetrics(b *testing.B, kubeconfig, address string, cached bool) *exec.Cmd {
	host, port, _ := net.SplitHostPort(address)
	_, telemetryPort, _ := net.SplitHostPort(lab.FreeAddress(b))
	resources := []string{"pods", "jobs", "deployments", "statefulsets", "replicasets", "namespaces", "poddisruptionbudgets"}
	var families, labels []string
	for _, resource := range resources {
		families = append(families, "kube_"+strings.TrimSuffix(resource, "s")+"_labels")
		labels = append(labels, resource+"=[kueue.x-k8s.io/queue-name]")
	}
	cmd := exec.Command(program(stateMetrics), "--kubeconfig", kubeconfig, "--host", host, "--port", port,
		"--telemetry-host", host, "--telemetry-port", telemetryPort, "--resources", strings.Join(resources, ","),
		"--metric-allowlist", strings.Join(families, ","), "--metric-labels-allowlist", strings.Join(labels, ","))
	if cached {
		cmd.Args = append(cmd.Args, "--use-apiserver-cache")
	}
	return cmd
}

var plainClient = &http.Client{Timeout: lab.Patience, Transport: &http.Transport{DisableCompression: true}}

// get returns nil if there is no answer yet.
func get(url string) []byte {
	response, err := plainClient.Get(url)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return body
}

// fetchTime is the time to receive a response, without keeping it.
func fetchTime(b *testing.B, url string) (milliseconds, size float64) {
	start := time.Now()
	response, err := plainClient.Get(url)
	require.NoError(b, err)
	defer response.Body.Close()
	require.Equal(b, http.StatusOK, response.StatusCode)
	n, err := io.Copy(io.Discard, response.Body)
	require.NoError(b, err)
	return time.Since(start).Seconds() * 1000, float64(n)
}

func await(b *testing.B, done func() bool) {
	for deadline := time.Now().Add(lab.Patience); !done(); time.Sleep(10 * time.Millisecond) {
		require.True(b, time.Now().Before(deadline), "gave up waiting")
	}
}

// metric sums the auditor's series of a family whose labels contain a text.
func (e exporter) metric(b *testing.B, family, labels string) (sum float64) {
	for line := range bytes.Lines(get(e.url + "/metrics")) {
		if rest, found := bytes.CutPrefix(line, []byte("upgrade_auditor_"+family+"{")); found && bytes.Contains(rest, []byte(labels)) {
			sum += number(b, string(rest[bytes.LastIndexByte(rest, ' '):]))
		}
	}
	return sum
}

func (e exporter) violations(b *testing.B, rule string) int {
	return int(e.metric(b, "rule_violations", `rule="`+rule+`"`))
}

func (c *cluster) checkExporter(b *testing.B, e exporter) {
	for rule, planted := range c.planted {
		require.Equal(b, planted, e.violations(b, rule), rule)
	}
}
