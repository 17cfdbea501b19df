package cluster

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/decode"
)

// ownMark is a query parameter that a read ignores, but that the server's request counter records as a label.
// No other client sends it with a read, so it tells our requests apart, even those of other replicas and earlier runs.
const ownMark = "dryRun"

// recentSpan is how long a request counts as a sign of a live client.
const recentSpan = 12 * time.Hour

// requestLog makes the objects of [audit.APIRequests] from samples of the API server's /metrics.
type requestLog struct {
	feed *feed
	// samples holds the last counts of each server process, by its start: replicas answer in turn.
	samples map[time.Time]sample
	// grew holds the latest time after which each count is known to have grown.
	grew map[requestKey]time.Time
}

type sample struct {
	taken  time.Time
	counts map[requestKey]float64
}

type requestKey struct{ group, version, resource, verb string }

func newRequestLog(f *feed) *requestLog {
	return &requestLog{feed: f, samples: map[time.Time]sample{}, grew: map[requestKey]time.Time{}}
}

func (l *requestLog) produce(ctx context.Context, each func(decode.Item)) (string, error) {
	s := l.feed.source
	response, err := s.client.get(ctx, request{path: "/metrics", accept: "text/plain", answerWithin: s.options.Timing.List, silence: s.options.Timing.List})
	if err != nil {
		return "", err
	}
	defer discard(response)
	started, counts, err := readRequestCounts(response.Body)
	if err != nil {
		return "", err
	}
	now := time.Now()
	l.add(started, sample{now, counts})
	for name, requests := range l.summarize(now) {
		s.mu.Lock()
		requests.OnlyVersion = len(s.catalog.endpoints(requests.Group, requests.Resource)) == 1
		s.mu.Unlock()
		object := requestsObject{Requests: *requests}
		object.Metadata.Name = name
		text, err := json.Marshal(object)
		if err != nil {
			return "", err
		}
		item, err := decode.Single(bytes.NewReader(text), l.feed.objectType, "")
		if err != nil {
			return "", err
		}
		each(item)
	}
	return "", nil
}

type requestsObject struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	audit.Requests
}

func (l *requestLog) add(started time.Time, latest sample) {
	before, sampled := l.samples[started]
	for key, count := range latest.counts {
		since := started // It was 0 then.
		if sampled && count > before.counts[key] {
			since = before.taken
		}
		if since.After(l.grew[key]) {
			l.grew[key] = since
		}
	}
	l.samples[started] = latest
	maps.DeleteFunc(l.samples, func(_ time.Time, s sample) bool { return latest.taken.Sub(s.taken) > recentSpan })
}

func (l *requestLog) summarize(now time.Time) map[string]*audit.Requests {
	byName := map[string]*audit.Requests{}
	for _, s := range l.samples {
		for key := range s.counts {
			name := strings.TrimSuffix(key.resource+"."+key.version+"."+key.group, ".")
			if byName[name] == nil {
				byName[name] = &audit.Requests{Group: key.group, Version: key.version, Resource: key.resource}
			}
			r := byName[name]
			r.Verbs = insertOnce(r.Verbs, key.verb)
			if now.Sub(l.grew[key]) <= recentSpan {
				r.RecentVerbs = insertOnce(r.RecentVerbs, key.verb)
			}
		}
	}
	return byName
}

func insertOnce(sorted []string, text string) []string {
	if i, found := slices.BinarySearch(sorted, text); !found {
		return slices.Insert(sorted, i, text)
	}
	return sorted
}

const (
	requestsMetric = "apiserver_request_total"
	startMetric    = "process_start_time_seconds"
)

// readRequestCounts keeps the few lines that matter, of megabytes, and parses those.
func readRequestCounts(metrics io.Reader) (started time.Time, counts map[requestKey]float64, _ error) {
	var kept bytes.Buffer
	lines := bufio.NewScanner(metrics)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		if line := lines.Bytes(); bytes.HasPrefix(line, []byte(startMetric+" ")) ||
			bytes.HasPrefix(line, []byte(requestsMetric+"{")) && isPrerelease(string(line)) {
			kept.Write(line)
			kept.WriteByte('\n')
		}
	}
	if lines.Err() != nil {
		return started, nil, lines.Err()
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&kept)
	if err != nil {
		return started, nil, err
	} else if families[startMetric] == nil {
		return started, nil, fmt.Errorf("the answer has no %s", startMetric)
	}
	counts = map[requestKey]float64{}
	for _, metric := range families[requestsMetric].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		key := requestKey{labels["group"], labels["version"], labels["resource"], labels["verb"]}
		own := labels["dry_run"] != "" && slices.Contains([]string{"GET", "LIST", "WATCH"}, key.verb)
		if value := metric.GetUntyped().GetValue(); value > 0 && !own && labels["code"] != "404" && key.resource != "" && isPrerelease(key.version) {
			counts[key] += value
		}
	}
	// The fraction tells apart replicas that started within one second.
	return time.UnixMilli(int64(1000 * families[startMetric].GetMetric()[0].GetUntyped().GetValue())), counts, nil
}
