package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// ParseSchedule reads a cron spec, in UTC unless it names a zone. It refuses one that would never fire.
func ParseSchedule(spec string) (cron.Schedule, error) {
	schedule, err := parseCron(strings.TrimSpace(spec))
	if err == nil && schedule.Next(time.Now()).IsZero() {
		err = errors.New("it never fires")
	}
	if err != nil {
		return nil, fmt.Errorf("schedule %q: %w", spec, err)
	}
	return schedule, nil
}

func parseCron(spec string) (cron.Schedule, error) {
	if !strings.HasPrefix(spec, "CRON_TZ=") && !strings.HasPrefix(spec, "TZ=") {
		spec = "CRON_TZ=UTC " + spec
	}
	if !strings.Contains(spec, " ") { // The parser would panic.
		return nil, errors.New("it names a time zone and no times")
	}
	if _, interval, found := strings.Cut(spec, "@every "); found {
		if d, err := time.ParseDuration(interval); err == nil && d < time.Second {
			return nil, errors.New("the shortest interval is 1s")
		}
	}
	return cron.ParseStandard(spec)
}

// Trigger is why an audit ran.
type Trigger string

const (
	OnStart    Trigger = "start"
	OnSchedule Trigger = "schedule"
	OnChange   Trigger = "change"
)

var Triggers = []Trigger{OnStart, OnSchedule, OnChange}

// Run is one finished audit.
type Run struct {
	Report   *Report
	Trigger  Trigger
	Duration time.Duration
	// Due is the schedule's next time after this audit.
	Due time.Time
}

const (
	// settleTime lets the watches of related resources catch up after a write, those that are read in batches too.
	settleTime = 60 * time.Millisecond
	// minPause gathers a stream of writes into a few audits a second. After a long audit the pause is longer still.
	minPause = 120 * time.Millisecond
	maxPause = 500 * time.Millisecond
	// patience is how long a later audit waits for an input that it has only just come to need,
	// so that a short list does not flash "unknown".
	patience = 3 * time.Second
	// firstPatience bounds the wait for the first lists, so that one slow resource does not hide all others.
	firstPatience = 2 * time.Minute
)

// Scheduler runs audits one at a time: at the start, on a schedule, and after changes.
type Scheduler struct {
	Engine        *Engine
	Schedule      cron.Schedule
	AuditOnChange bool
	// Waivers receives a new set of waivers. It may be nil.
	Waivers <-chan []Waiver
	// Reread, if set, gives a new source before each scheduled audit, for a source that does not follow changes itself.
	Reread  func() Source
	Publish func(Run)
}

// Run audits until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	var due time.Time
	for trigger, wait := OnStart, firstPatience; ctx.Err() == nil; wait = patience {
		start := time.Now()
		report := s.audit(ctx, trigger, wait)
		if ctx.Err() != nil {
			return
		}
		// Audits on change must not push an "@every" schedule ahead of them for ever.
		now := time.Now()
		if trigger != OnChange {
			due = s.Schedule.Next(now)
		}
		s.Publish(Run{report, trigger, now.Sub(start), due})

		s.await(ctx, report, earliest(due, report.Expires), now.Add(min(max(2*now.Sub(start), minPause), maxPause)))
		if trigger = OnChange; !time.Now().Before(due) {
			trigger = OnSchedule
		}
	}
}

// await returns when the next audit is to start. One on change starts no sooner than rested.
func (s *Scheduler) await(ctx context.Context, last *Report, deadline, rested time.Time) {
	source, timer := s.Engine.source, time.After(time.Until(deadline))
	for {
		select {
		case <-ctx.Done():
		case <-timer:
		case waivers := <-s.Waivers:
			s.Engine.setWaivers(waivers)
		case <-source.Changed():
			time.Sleep(max(settleTime, time.Until(rested)))
			// Even with audits on change off, a verdict must not outlast the sight of the cluster.
			if !s.AuditOnChange && slices.EqualFunc(last.Sources, source.Statuses(), func(a, b SourceStatus) bool { return a.State == b.State }) {
				continue
			}
		}
		return
	}
}

func (s *Scheduler) audit(ctx context.Context, trigger Trigger, wait time.Duration) *Report {
	select {
	case <-s.Engine.source.Changed(): // This audit covers it.
	default:
	}
	if trigger == OnSchedule && s.Reread != nil {
		s.Engine.source = s.Reread()
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	return s.Engine.Audit(ctx)
}
