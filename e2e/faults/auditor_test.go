package faults

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"upgrade-auditor/audit"
	"upgrade-auditor/collector"
	"upgrade-auditor/internal/cluster"
	"upgrade-auditor/internal/lab"
)

// auditor is what `serve` runs for one cluster, in this process.
type auditor struct {
	server  *lab.Cluster
	packs   []*audit.Pack
	options audit.Options
	timing  cluster.Timing

	id        string
	collector *collector.Cluster
	// invariant is called with every report.
	invariant atomic.Pointer[func(*audit.Report)]
}

var auditors atomic.Int64

func (a *auditor) source(kubeconfig string, watch bool, timing cluster.Timing) *cluster.Source {
	return cluster.New(cluster.Options{
		Config: func() (*rest.Config, error) { return clientcmd.BuildConfigFromFlags("", kubeconfig) },
		Inputs: a.options.Declarations(a.packs, audit.ScopeCluster), TeamLabel: a.options.TeamLabel,
		Watch: watch, Timing: timing, Progress: new(atomic.Int64), Log: slog.New(slog.DiscardHandler),
	})
}

// start runs the auditor until the test ends, and then checks that it left no goroutine.
func (a *auditor) start(t *testing.T, kubeconfig string) {
	a.id, a.collector = strconv.FormatInt(auditors.Add(1), 10), collector.NewCluster("", a.packs)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("auditor", a.id)))
		source := a.source(kubeconfig, true, a.timing)
		defer source.Close()
		_ = source.Start(ctx) // An error shows in the report.
		// No scheduled audit comes, which would cover up a missed change.
		(&audit.Scheduler{
			Engine: audit.NewEngine(a.packs, source, a.options), Schedule: cron.Every(24 * time.Hour), AuditOnChange: true, Publish: a.publish,
		}).Run(ctx)
	})
	t.Cleanup(func() {
		cancel()
		running.Wait()
		a.awaitGoroutines(t, 0)
	})
}

func (a *auditor) publish(run audit.Run) {
	if check := a.invariant.Load(); check != nil {
		(*check)(run.Report)
	}
	a.collector.Publish(run, collector.DefaultCaps)
}

// always checks every report from now until stop is called.
func (a *auditor) always(check func(*audit.Report)) (stop func()) {
	a.invariant.Store(&check)
	return func() { a.invariant.Store(nil) }
}

// steady requires that every report says what the present one does.
func (a *auditor) steady(t *testing.T) (stop func()) {
	before := summarize(a.collector.Report())
	return a.always(func(r *audit.Report) { assert.Equal(t, before, summarize(r), "the report flapped") })
}

// goroutines counts those that this auditor started, less the HTTP connections, which all auditors here share.
func (a *auditor) goroutines() (count int) {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1)
	_, stacks, _ := strings.Cut(profile.String(), "\n")
	for stack := range strings.SplitSeq(stacks, "\n\n") {
		if strings.Contains(stack, fmt.Sprintf(`"auditor":%q`, a.id)) && (strings.Contains(stack, "upgrade-auditor/") || strings.Contains(stack, "client-go/tools/")) {
			n, _ := strconv.Atoi(strings.Fields(stack)[0])
			count += n
		}
	}
	return count
}

func (a *auditor) awaitGoroutines(t *testing.T, atMost int) {
	t.Helper()
	assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.LessOrEqual(t, a.goroutines(), atMost) }, lab.Patience, 4*lab.Tick)
}

func (a *auditor) metrics(t require.TestingT) string {
	registry := prometheus.NewRegistry()
	registry.MustRegister(a.collector)
	families, err := registry.Gather()
	require.NoError(t, err)
	var text strings.Builder
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(&text, family)
		require.NoError(t, err)
	}
	return text.String()
}

func (a *auditor) await(t *testing.T, check func(*assert.CollectT, *audit.Report)) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		report := a.collector.Report()
		require.NotNil(t, report)
		check(t, report)
	}, lab.Patience+a.timing.Poll, lab.Tick)
}

// fresh is a one-off audit by an admin, past any proxy.
func (a *auditor) fresh(t require.TestingT) *audit.Report {
	ctx, cancel := context.WithTimeout(context.Background(), lab.Patience)
	defer cancel()
	source := a.source(a.server.Kubeconfig, false, cluster.DefaultTiming)
	defer source.Close()
	require.NoError(t, source.Start(ctx))
	report := audit.NewEngine(a.packs, source, a.options).Audit(ctx)
	require.NoError(t, ctx.Err(), "the audit hung")
	return report
}

// awaitFresh waits until the running report is what a fresh audit gives.
func (a *auditor) awaitFresh(t *testing.T) {
	t.Helper()
	a.await(t, func(t *assert.CollectT, _ *audit.Report) {
		require.Equal(t, summarize(a.fresh(t)), summarize(a.collector.Report()))
	})
}

// summarize gives what a report says as lines, rules on changes aside.
func summarize(report *audit.Report) string {
	var text strings.Builder
	for _, pack := range report.Packs {
		fmt.Fprintln(&text, pack.Name, pack.Installed, pack.Target, pack.Operators)
	}
	for _, rule := range report.Rules {
		if !rule.Rule.OnChanges {
			fmt.Fprintln(&text, rule.ID, rule.State, rule.Cause, rule.Reason)
			fmt.Fprintln(&text, strings.Join(findingLines(rule.Findings), "\n"))
		}
	}
	return text.String()
}

// findingLines gives all that a report shows of findings, which leaves out the uids.
func findingLines(findings []*audit.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, fmt.Sprintln(f.APIVersion, f.Object, *f.Remark))
	}
	return lines
}

func result(report *audit.Report, id string) audit.RuleResult {
	return report.Rules[slices.IndexFunc(report.Rules, func(r audit.RuleResult) bool { return r.ID == id })]
}

func found(report *audit.Report, id string) (names []string) {
	for _, finding := range result(report, id).Findings {
		names = append(names, finding.Name)
	}
	return names
}

// awaitFindings waits until a rule has seen all that it needs, and found these objects.
func (a *auditor) awaitFindings(t *testing.T, id string, names ...string) {
	t.Helper()
	a.await(t, func(t *assert.CollectT, report *audit.Report) {
		require.Contains(t, []audit.State{audit.Passed, audit.Failed}, result(report, id).State, result(report, id).Reason)
		require.Equal(t, names, found(report, id))
	})
}

// awaitUnknown waits until a rule is unknown, in the report and the metrics, and still has these findings.
func (a *auditor) awaitUnknown(t *testing.T, id string, cause audit.Cause, reason string, kept ...string) {
	t.Helper()
	a.await(t, func(t *assert.CollectT, report *audit.Report) {
		rule := result(report, id)
		require.Equal(t, audit.Unknown, rule.State)
		require.Equal(t, cause, rule.Cause, rule.Reason)
		require.Contains(t, rule.Reason, reason)
		require.Equal(t, kept, found(report, id))
		require.NotEqual(t, audit.VerdictReady, report.Verdict)
		require.Contains(t, a.metrics(t), fmt.Sprintf(`rule_state{cause=%q,pack=%q,rule=%q,state="unknown"} 1`, cause, rule.Pack, id))
	})
}
