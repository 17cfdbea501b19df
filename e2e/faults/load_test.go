package faults

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/collector"
	"upgrade-auditor/internal/lab"
)

// startRequest sends some text and never reads the answer.
func startRequest(t *testing.T, url, text string) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprint(conn, text)
	require.NoError(t, err)
}

func TestManyFindingsAndScrapes(t *testing.T) {
	t.Parallel()
	const findings, namespaces, scrapers = 100_000, 2000, 50
	var jobs strings.Builder
	for i := range findings {
		fmt.Fprintf(&jobs, `{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"j%d","namespace":"n%d","labels":{"kueue.x-k8s.io/queue-name":"Bad_Queue"}}}`+"\n", i, i%namespaces)
	}
	s := lab.Serve(t, "-f", lab.WriteFile(t, "jobs.json", jobs.String()), "--rules", queueNameRule, "--schedule", "@every 1s")
	metric := func(name string, labels lab.Labels) float64 {
		value, found := s.Metric(t, name, labels)
		require.True(t, found, name)
		return value
	}

	startRequest(t, s.URL, "GET /metrics HTTP/1.1\r\nHost: localhost\r\n")
	startRequest(t, s.URL, strings.Repeat("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n", 50))
	startRequest(t, s.UIURL, "GET /report.json HTTP/1.1\r\nHost: localhost\r\n\r\n")

	exact := fmt.Sprintf(`upgrade_auditor_rule_violations{impact="blocking",pack="kueue",rule=%q} %d`+"\n", queueNameRule, findings)
	for before := metric("upgrade_auditor_audits_total", nil); ; {
		var scrapes sync.WaitGroup
		for range scrapers {
			scrapes.Go(func() {
				page := s.Metrics(t)
				assert.Equal(t, 1, strings.Count(page, exact), "the count is not exact")
				assert.Equal(t, collector.DefaultCaps.Findings, strings.Count(page, "\nupgrade_auditor_violation_info{"))
				assert.Equal(t, collector.DefaultCaps.Namespaces, strings.Count(page, "\nupgrade_auditor_namespace_violations{"))
			})
		}
		scrapes.Wait()
		if t.Failed() || metric("upgrade_auditor_audits_total", nil) > before {
			break
		}
	}
	assert.EqualValues(t, findings-collector.DefaultCaps.Findings, metric("upgrade_auditor_dropped_series", lab.Labels{"family": "violation_info"}))
	assert.EqualValues(t, namespaces-collector.DefaultCaps.Namespaces, metric("upgrade_auditor_dropped_series", lab.Labels{"family": "namespace_violations"}))
	heap := metric("go_memstats_heap_sys_bytes", nil) / (1 << 20)
	t.Logf("the heap peaked at %.0f MiB", heap)
	assert.Less(t, heap, 768.0)

	for _, url := range []string{s.MetricsURL, s.UIURL} {
		response, err := lab.HTTPClient.Get(url + "?" + strings.Repeat("x", 64<<10))
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, response.StatusCode)
	}
	assert.Zero(t, s.Stop(t), "slow clients must not hold up the end")
}
