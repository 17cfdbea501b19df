// Package serve is the exporter: it keeps auditing, and serves the last reports.
package serve

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"upgrade-auditor/audit"
	"upgrade-auditor/collector"
	"upgrade-auditor/internal/config"
	"upgrade-auditor/internal/fleet"
)

type Options struct {
	Settings *config.Settings
	// Loader reloads the settings, if it has a file.
	Loader  config.Loader
	Env     fleet.Environment
	Level   *slog.LevelVar // of Env.Log
	Version string
	// Reload receives on SIGHUP.
	Reload <-chan os.Signal
}

type server struct {
	Options
	clusters atomic.Pointer[[]namedCluster]
	auditors *auditors
	// rejected is set while the file is bad and the last good configuration is in force.
	rejected atomic.Bool
}

// namedCluster outlives a reload, so that its last report stands until the next.
type namedCluster struct {
	name string
	*collector.Cluster
}

// Run serves until ctx ends. It returns an error only if it cannot start, or a listener fails.
func Run(ctx context.Context, options Options) error {
	s := &server{Options: options}
	s.clusters.Store(new([]namedCluster))
	next, err := prepare(s.Settings, s.Env)
	if err != nil {
		return err
	}
	listeners, err := s.listen()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	s.start(ctx, next)
	for _, l := range listeners {
		group.Go(l.serve)
	}
	s.followConfig(ctx)

	s.Env.Log.Info("stopping")
	shutDown(listeners)
	return group.Wait()
}

// reports returns nothing before the first audit, and then a report for every cluster: one that is left out could pass for ready.
func (s *server) reports() (reports []*audit.Report) {
	clusters := *s.clusters.Load()
	if !slices.ContainsFunc(clusters, func(c namedCluster) bool { return c.Report() != nil }) {
		return nil
	}
	for _, c := range clusters {
		reports = append(reports, cmp.Or(c.Report(), &audit.Report{Name: c.name, Scope: audit.ScopeCluster, Verdict: audit.VerdictUnknown}))
	}
	return reports
}

// Describe and Collect make the server a collector of whichever clusters it has.
func (s *server) Describe(chan<- *prometheus.Desc) {}

func (s *server) Collect(out chan<- prometheus.Metric) {
	for _, c := range *s.clusters.Load() {
		c.Collect(out)
		c.CollectProcess(out, s.Version, !s.rejected.Load())
	}
}
