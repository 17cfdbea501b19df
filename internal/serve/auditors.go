package serve

import (
	"context"
	"slices"
	"sync"

	"upgrade-auditor/audit"
	"upgrade-auditor/collector"
	"upgrade-auditor/internal/config"
	"upgrade-auditor/internal/fleet"
)

// auditors keeps every member audited under one version of the settings.
type auditors struct {
	settings *config.Settings
	members  []fleet.Member
	files    audit.Source // as first read, if the member is files

	waivers []chan []audit.Waiver
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// prepare does all that can fail, so that a bad reload leaves the running auditors alone.
func prepare(settings *config.Settings, env fleet.Environment) (a *auditors, err error) {
	a = &auditors{settings: settings}
	if a.members, err = fleet.Members(settings, env); err == nil && !a.members[0].IsCluster() {
		a.files, err = a.members[0].ReadFiles()
	}
	return a, err
}

// start replaces the running auditors.
func (s *server) start(ctx context.Context, next *auditors) {
	if s.auditors != nil {
		s.auditors.cancel()
		s.auditors.running.Wait()
	}
	ctx, next.cancel = context.WithCancel(ctx)
	s.auditors = next

	old := *s.clusters.Load()
	labelled := len(next.members) > 1
	var clusters []namedCluster
	for _, m := range next.members {
		c := namedCluster{name: m.Name}
		if i := slices.IndexFunc(old, func(c namedCluster) bool { return c.name == m.Name }); i >= 0 && labelled == (len(old) > 1) {
			c = old[i]
		} else if labelled {
			c.Cluster = collector.NewCluster(m.Name, next.settings.Packs)
		} else {
			c.Cluster = collector.NewCluster("", next.settings.Packs)
		}
		clusters = append(clusters, c)
		waivers := make(chan []audit.Waiver, 1)
		next.waivers = append(next.waivers, waivers)
		next.running.Go(func() { s.keepAuditing(ctx, next, m, c, waivers) })
	}
	s.clusters.Store(&clusters)
}

func (s *server) keepAuditing(ctx context.Context, a *auditors, m fleet.Member, c namedCluster, waivers <-chan []audit.Waiver) {
	scheduler := audit.Scheduler{
		Schedule: a.settings.Cron, AuditOnChange: a.settings.AuditOnChange, Waivers: waivers,
		Publish: func(run audit.Run) { s.publish(c, run, a.settings.Caps) },
	}
	if m.IsCluster() {
		source, _ := m.Connect(ctx, true) // It logs an error, reports it as unknown, and keeps trying.
		defer source.Close()
		scheduler.Engine = m.Engine(source, audit.PlanFurthest)
	} else {
		scheduler.Engine, a.files = m.Engine(a.files, audit.PlanFurthest), nil
		if !readsStdin(a.settings) {
			scheduler.Reread = func() audit.Source {
				source, err := m.ReadFiles()
				if err != nil {
					s.Env.Log.Warn("cannot read all files", "error", err)
				}
				return source
			}
		}
	}
	scheduler.Run(ctx)
}

func readsStdin(settings *config.Settings) bool {
	return slices.Contains(settings.Files, "-") || slices.Contains(settings.Previous, "-")
}

func (s *server) publish(c namedCluster, run audit.Run, caps collector.Caps) {
	before, report := c.Report(), run.Report
	c.Publish(run, caps)
	log := s.Env.Log.Debug
	if run.Trigger == audit.OnStart || before.Verdict != report.Verdict {
		log = s.Env.Log.Info
	}
	log("audited", "cluster", c.name, "verdict", report.Qualify(report.Verdict), "prohibited", report.Counts.Prohibited,
		"blocking", report.Counts.Blocking, "advisory", report.Counts.Advisory, "unknownRules", report.UnknownRules,
		"trigger", run.Trigger, "took", run.Duration)
	if run.Trigger == audit.OnStart {
		settleMemory()
	}
}

// setWaivers hands every scheduler the new waivers, in place of any that it has not taken yet.
func (a *auditors) setWaivers(waivers []audit.Waiver) {
	for _, next := range a.waivers {
		select {
		case <-next:
		default:
		}
		next <- waivers
	}
}
