package cluster

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func counter(code, dryRun, version, resource, verb string, count int) string {
	return fmt.Sprintf("apiserver_request_total{code=%q,dry_run=%q,group=\"batch\",resource=%q,verb=%q,version=%q} %d\n",
		code, dryRun, resource, verb, version, count)
}

var (
	listCronJobs = requestKey{"batch", "v1beta1", "cronjobs", "LIST"}
	postCronJobs = requestKey{"batch", "v1beta1", "cronjobs", "POST"}

	sampleMetrics = "# TYPE apiserver_request_total counter\n" +
		counter("200", "", "v1beta1", "cronjobs", "LIST", 3) +
		counter("500", "", "v1beta1", "cronjobs", "LIST", 1) +
		counter("201", "All", "v1beta1", "cronjobs", "POST", 2) + // someone else's dry run
		counter("200", "All", "v1beta1", "cronjobs", "WATCH", 9) + // ours
		counter("404", "", "v2alpha1", "cronjobs", "GET", 9) +
		counter("200", "", "v1beta1", "cronjobs", "PUT", 0) +
		counter("200", "", "v1beta1", "", "GET", 9) +
		counter("200", "", "v1", "alphabets", "GET", 9) +
		"apiserver_request_total_other{version=\"v1beta1\",resource=\"cronjobs\"} 9\n" +
		"process_start_time_seconds 1.70000000025e+09\n"
)

func TestReadRequestCounts(t *testing.T) {
	started, counts, err := readRequestCounts(strings.NewReader(sampleMetrics))
	require.NoError(t, err)
	assert.Equal(t, time.UnixMilli(1_700_000_000_250), started)
	assert.Equal(t, map[requestKey]float64{listCronJobs: 4, postCronJobs: 2}, counts)
}

func TestBadMetricsAreNotAnEmptyLog(t *testing.T) {
	for name, body := range map[string]io.Reader{
		"empty":         strings.NewReader(""),
		"a login page":  strings.NewReader("<html>Sign in</html>"),
		"a broken line": strings.NewReader(sampleMetrics + `apiserver_request_total{version="v1beta1`),
		"endless line":  strings.NewReader(sampleMetrics + strings.Repeat("x", 2<<20)),
		"cut off":       io.MultiReader(strings.NewReader(sampleMetrics), iotest.ErrReader(io.ErrUnexpectedEOF)),
	} {
		_, _, err := readRequestCounts(body)
		assert.Error(t, err, name)
	}
}

func TestRequestLog(t *testing.T) {
	// A scrape is of the server that started at one hour, taken at another.
	type scrape struct{ started, taken, count int }
	const longAgo, longerAgo = -100, -200
	for name, test := range map[string]struct {
		scrapes      []scrape
		seen, recent bool
	}{
		"an old server's first count":       {[]scrape{{longAgo, 0, 5}}, true, false},
		"a young server's first count":      {[]scrape{{-11, 0, 5}}, true, true},
		"the young server has aged":         {[]scrape{{-11, 0, 5}, {-11, 2, 5}}, true, false},
		"it grows":                          {[]scrape{{longAgo, 0, 5}, {longAgo, 1, 6}}, true, true},
		"it appears":                        {[]scrape{{longAgo, 0, 0}, {longAgo, 1, 1}}, true, true},
		"it grew within the span":           {[]scrape{{longAgo, 0, 5}, {longAgo, 1, 6}, {longAgo, 12, 6}}, true, true},
		"it grew before the span":           {[]scrape{{longAgo, 0, 5}, {longAgo, 1, 6}, {longAgo, 14, 6}}, true, false},
		"it grew at some time in a day":     {[]scrape{{longAgo, 0, 5}, {longAgo, 24, 6}}, true, false},
		"replicas take turns":               {[]scrape{{longAgo, 0, 5}, {longerAgo, 1, 9}, {longAgo, 2, 5}, {longerAgo, 3, 9}}, true, false},
		"it grows on one replica":           {[]scrape{{longAgo, 0, 5}, {longerAgo, 1, 9}, {longAgo, 2, 6}, {longerAgo, 3, 9}}, true, true},
		"only the other replica has it":     {[]scrape{{longAgo, 0, 5}, {longerAgo, 1, 0}}, true, false},
		"a restart does not hide it":        {[]scrape{{longAgo, 0, 5}, {longAgo, 1, 6}, {2, 3, 0}}, true, true},
		"a server that is gone is let go":   {[]scrape{{longAgo, 0, 5}, {2, 13, 0}}, false, false},
		"a lower count after a new startup": {[]scrape{{longAgo, 0, 5}, {1, 2, 1}}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			hour := func(n int) time.Time { return time.Unix(1_700_000_000, 0).Add(time.Duration(n) * time.Hour) }
			log, now := newRequestLog(nil), time.Time{}
			for _, s := range test.scrapes {
				counts := map[requestKey]float64{}
				if now = hour(s.taken); s.count > 0 {
					counts[listCronJobs] = float64(s.count)
				}
				log.add(hour(s.started), sample{now, counts})
			}
			requests := log.summarize(now)["cronjobs.v1beta1.batch"]
			if require.Equal(t, test.seen, requests != nil); test.seen {
				assert.Equal(t, []string{"LIST"}, requests.Verbs)
				assert.Equal(t, test.recent, len(requests.RecentVerbs) > 0)
			}
		})
	}
}

// FuzzReadRequestCounts checks that picking lines gives what picking from the library's parse of the whole page does.
func FuzzReadRequestCounts(f *testing.F) {
	for i := range len(sampleMetrics) / 50 {
		f.Add(sampleMetrics[:50*i] + "\nprocess_start_time_seconds 1\n")
	}
	f.Add(sampleMetrics)
	f.Add("process_start_time_seconds NaN\napiserver_request_total{version=\"v1beta1\",resource=\"a\\\"\\n\"} +Inf\n")
	f.Fuzz(func(t *testing.T, page string) {
		_, counts, err := readRequestCounts(strings.NewReader(page))
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, libraryErr := parser.TextToMetricFamilies(strings.NewReader(page))
		if err != nil || libraryErr != nil {
			return
		}
		// The library's own writer gives the spelling that an API server uses.
		var canonical strings.Builder
		for _, name := range []string{requestsMetric, startMetric} {
			if family := families[name]; family != nil {
				_, err := expfmt.MetricFamilyToText(&canonical, family)
				require.NoError(t, err)
			}
		}
		_, all, err := readRequestCounts(strings.NewReader(canonical.String()))
		if err != nil { // The start time was declared as a histogram or the like.
			return
		}
		for key, count := range counts {
			assert.True(t, isPrerelease(key.version), "%v", key)
			assert.Positive(t, count)
			assert.GreaterOrEqual(t, all[key], count, "%v is invented", key)
		}
		if strings.Count(page, requestsMetric) == strings.Count("\n"+page, "\n"+requestsMetric+"{")+strings.Count(page, "TYPE "+requestsMetric) {
			assert.Equal(t, all, counts)
		}
	})
}
