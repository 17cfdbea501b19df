// Package collector exposes audit reports as Prometheus metrics.
package collector

import (
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"upgrade-auditor/audit"
)

// Caps bound the families that grow with the number of findings.
type Caps struct{ Findings, Namespaces int }

var DefaultCaps = Caps{Findings: 500, Namespaces: 1000}

// Cluster collects the metrics of one cluster. A scrape reads the last report and never waits for an audit.
type Cluster struct {
	constant prometheus.Labels
	descs    map[*family]*prometheus.Desc
	latest   atomic.Pointer[snapshot]

	duration         *prometheus.HistogramVec
	audits, failures *prometheus.CounterVec
}

// snapshot makes a report's series on the first scrape, as most reports are replaced before anyone asks.
type snapshot struct {
	report *audit.Report
	series func() []prometheus.Metric
}

// NewCluster returns a collector that says "unknown" for the packs until it has a report.
// Its series have a cluster label unless name is empty.
func NewCluster(name string, packs []*audit.Pack) *Cluster {
	c := &Cluster{descs: map[*family]*prometheus.Desc{}}
	if name != "" {
		c.constant = prometheus.Labels{"cluster": labelValue(name)}
	}
	for _, f := range families {
		c.descs[f] = f.desc(c.constant)
	}
	c.audits = prometheus.NewCounterVec(prometheus.CounterOpts(audits.opts(c.constant)), audits.labels)
	c.failures = prometheus.NewCounterVec(prometheus.CounterOpts(auditFailures.opts(c.constant)), auditFailures.labels)
	c.duration = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + auditDuration.name, Help: auditDuration.help, ConstLabels: c.constant,
		Buckets: []float64{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30},
	}, auditDuration.labels)
	for _, trigger := range audit.Triggers {
		c.audits.WithLabelValues(string(trigger))
		c.failures.WithLabelValues(string(trigger))
	}

	waiting := c.newSeries()
	waiting.verdict(clusterVerdict, audit.VerdictUnknown)
	for _, pack := range packs {
		waiting.verdict(packVerdict, audit.VerdictUnknown, pack.Name)
	}
	c.latest.Store(&snapshot{series: func() []prometheus.Metric { return waiting.metrics }})
	return c
}

// Publish swaps in the result of an audit.
func (c *Cluster) Publish(run audit.Run, caps Caps) {
	c.latest.Store(&snapshot{run.Report, sync.OnceValue(func() []prometheus.Metric {
		s := c.newSeries()
		s.report(run.Report, caps)
		s.add(auditDue, seconds(run.Due))
		return s.metrics
	})})
	trigger := string(run.Trigger)
	c.duration.WithLabelValues(trigger).Observe(run.Duration.Seconds())
	c.audits.WithLabelValues(trigger).Inc()
	if slices.ContainsFunc(run.Report.Sources, func(s audit.SourceStatus) bool { return s.State != audit.SourceReady }) ||
		slices.ContainsFunc(run.Report.Rules, func(r audit.RuleResult) bool { return r.Cause == audit.CausePanic }) {
		c.failures.WithLabelValues(trigger).Inc()
	}
}

// Report is the last one published, or nil.
func (c *Cluster) Report() *audit.Report { return c.latest.Load().report }

// Describe sends nothing, since which families there are depends on the report.
func (c *Cluster) Describe(chan<- *prometheus.Desc) {}

func (c *Cluster) Collect(out chan<- prometheus.Metric) {
	for _, metric := range c.latest.Load().series() {
		out <- metric
	}
	c.duration.Collect(out)
	c.audits.Collect(out)
	c.failures.Collect(out)
}

// CollectProcess adds what holds for the whole process. Every cluster repeats it under its own label,
// since alerts and dashboards find a cluster's auditor by these series.
func (c *Cluster) CollectProcess(out chan<- prometheus.Metric, version string, configAccepted bool) {
	out <- prometheus.MustNewConstMetric(c.descs[buildInfo], prometheus.GaugeValue, 1, version, runtime.Version())
	out <- prometheus.MustNewConstMetric(c.descs[configReloaded], prometheus.GaugeValue, oneIf(configAccepted))
}

type fixed []prometheus.Metric

func (fixed) Describe(chan<- *prometheus.Desc) {}

func (f fixed) Collect(out chan<- prometheus.Metric) {
	for _, metric := range f {
		out <- metric
	}
}

// WriteText writes reports for node_exporter's textfile collector, without the metrics of a running process.
func WriteText(w io.Writer, reports []*audit.Report, caps Caps) error {
	registry := prometheus.NewRegistry()
	for _, report := range reports {
		name := ""
		if len(reports) > 1 {
			name = report.Name
		}
		s := NewCluster(name, nil).newSeries()
		s.report(report, caps)
		registry.MustRegister(fixed(s.metrics))
	}
	gathered, err := registry.Gather()
	for _, family := range gathered {
		if err == nil {
			_, err = expfmt.MetricFamilyToText(w, family)
		}
	}
	return err
}
