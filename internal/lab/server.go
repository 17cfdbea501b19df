package lab

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// HTTPClient never waits for ever, and leaves no idle connection behind.
var HTTPClient = &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// Labels select the series that have at least these labels.
type Labels = map[string]string

// Server is a running auditor. The methods that only read take a require.TestingT, so that they
// also work inside require.EventuallyWithT.
type Server struct {
	*Process
	URL        string // of the listener for metrics and probes, with no path
	MetricsURL string // URL + "/metrics"
	UIURL      string // of the findings page, with no path
}

// Serve runs `serve` with args and waits for its first audit.
func Serve(t testing.TB, args ...string) *Server {
	t.Helper()
	s := Launch(t, append([]string{"serve"}, args...)...)
	s.AwaitOK(t, HTTPClient, s.URL+"/readyz")
	return s
}

// Launch runs the command in args, `serve` or `demo`, on free loopback ports and waits for nothing.
func Launch(t testing.TB, args ...string) *Server {
	t.Helper()
	Binary(t) // before the ports are chosen, as building is slow
	listen, uiListen := FreeAddress(t), FreeAddress(t)
	process := Spawn(t, Command(t, slices.Concat(args, []string{"--listen", listen, "--ui-listen", uiListen})...))
	t.Cleanup(func() {
		if logs := process.Logs(); strings.Contains(logs, "WARNING: DATA RACE") {
			t.Errorf("the auditor raced:\n%s", logs)
		}
	})
	return &Server{Process: process, URL: "http://" + listen, MetricsURL: "http://" + listen + "/metrics", UIURL: "http://" + uiListen}
}

// Stop sends SIGTERM and returns the exit code.
func (s *Server) Stop(t testing.TB) int {
	t.Helper()
	s.Signal(t, syscall.SIGTERM)
	return s.Wait(t)
}

// Get returns the body of a URL that must answer 200.
func Get(t require.TestingT, url string) string {
	body, err := get(HTTPClient, url)
	require.NoError(t, err)
	return body
}

// Metrics scrapes the server.
func (s *Server) Metrics(t require.TestingT) string { return Get(t, s.MetricsURL) }

// Samples scrapes the server and returns the matching series of the metric with this full name.
func (s *Server) Samples(t require.TestingT, name string, labels Labels) model.Vector {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(s.Metrics(t)))
	require.NoError(t, err)
	var all model.Vector
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		require.NoError(t, err)
		all = append(all, samples...)
	}
	return slices.DeleteFunc(all, func(sample *model.Sample) bool {
		for label, value := range labels {
			if string(sample.Metric[model.LabelName(label)]) != value {
				return true
			}
		}
		return string(sample.Metric[model.MetricNameLabel]) != name
	})
}

// Metric returns the sum of the matching series, and whether there is one.
func (s *Server) Metric(t require.TestingT, name string, labels Labels) (value float64, found bool) {
	samples := s.Samples(t, name, labels)
	for _, sample := range samples {
		value += float64(sample.Value)
	}
	return value, len(samples) > 0
}

// AwaitMetric waits until Metric finds the wanted value.
func (s *Server) AwaitMetric(t testing.TB, name string, labels Labels, want float64) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		got, found := s.Metric(t, name, labels)
		require.True(t, found, "no series %s%v", name, labels)
		require.Equal(t, want, got, "%s%v", name, labels)
	}, Patience, Tick)
}
