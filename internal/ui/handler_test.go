package ui_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/format"
	"upgrade-auditor/internal/format/formattest"
	"upgrade-auditor/internal/ui"
)

func handler(reports ...*audit.Report) http.Handler {
	return ui.Handler(ui.Options{Reports: func() []*audit.Report { return reports }, LoopbackOnly: true})
}

func ask(h http.Handler, method, url string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(method, url, nil))
	return response
}

func get(t testing.TB, h http.Handler, path string) string {
	t.Helper()
	response := ask(h, http.MethodGet, "http://localhost"+path)
	require.Equal(t, http.StatusOK, response.Code, response.Body.String())
	return response.Body.String()
}

func rows(html string) int { return strings.Count(html, `class="finding"`) }

func TestBeforeTheFirstAudit(t *testing.T) {
	assert.Contains(t, get(t, handler(), "/"), "The first audit has not finished")
	assert.Equal(t, http.StatusServiceUnavailable, ask(handler(), http.MethodGet, "http://localhost/report.json").Code)
}

func TestRequestsAreGuarded(t *testing.T) {
	for url, want := range map[string]int{
		"http://localhost:9747/":                           http.StatusOK,
		"http://127.0.0.1:9747/style.css":                  http.StatusOK,
		"http://[::1]:9747/":                               http.StatusOK,
		"http://example.com/":                              http.StatusForbidden,
		"http://localhost.example.com/report.json":         http.StatusForbidden,
		"http://127.0.0.1.example.com/":                    http.StatusForbidden,
		"http://localhost/page.html":                       http.StatusNotFound,
		"http://localhost/?q=" + strings.Repeat("a", 3000): http.StatusRequestURITooLong,
	} {
		response := ask(handler(), http.MethodGet, url)
		assert.Equal(t, want, response.Code, url)
		assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
	}
	assert.Equal(t, http.StatusMethodNotAllowed, ask(handler(), http.MethodPost, "http://localhost/").Code)
	open := ui.Handler(ui.Options{Reports: func() []*audit.Report { return nil }})
	assert.Equal(t, http.StatusOK, ask(open, http.MethodGet, "http://example.com/").Code)
}

func TestFiltersAndPages(t *testing.T) {
	h := handler(formattest.Report(t, "prod", "0.4", 250), formattest.Report(t, "dev", "0.3", 2))
	for query, want := range map[string]int{
		"":                               100,
		"page=3":                         56,
		"page=9223372036854775807":       56,
		"page=-1":                        100,
		"cluster=dev":                    4,
		"cluster=gone":                   0,
		"impact=advisory":                2,
		"pack=other":                     0,
		"pack=widget&rule=widget.advice": 2,
		"team=red&page=2":                26,
		"namespace=odd&cluster=prod":     2,
		"q=BLUE+job-00001":               5,
		"show=waived":                    2,
	} {
		assert.Equal(t, want, rows(get(t, h, "/?"+query)), query)
	}
}

func TestTheReportIsNotCapped(t *testing.T) {
	var output struct{ Clusters []format.Cluster }
	require.NoError(t, json.Unmarshal([]byte(get(t, handler(formattest.Report(t, "prod", "0.4", 1000)), "/report.json?team=red")), &output))
	assert.Len(t, output.Clusters[0].Findings, 1002)
}

func TestThePageExplains(t *testing.T) {
	html := get(t, handler(formattest.Report(t, "prod", "0.4", 2)), "/")
	for _, want := range []string{
		"blocked, 1 unchecked", "Widget is clear up to 0.2", "Why of &lt;blocker&gt;.", "Fix of blocker.", "gadgets: list is forbidden",
		"Summary of blind.", "it runs elsewhere", "retired in March", "expired 2020-01-01",
	} {
		assert.Contains(t, html, want)
	}
	assert.Contains(t, get(t, handler(formattest.Report(t, "prod", "0.4", 0)), "/"), "There may be some in")
}

func BenchmarkPage(b *testing.B) {
	h := handler(formattest.Report(b, "prod", "0.4", 50_000))
	for _, path := range []string{"/?page=400", "/?q=job-0499"} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				get(b, h, path)
			}
		})
	}
}
