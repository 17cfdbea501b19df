package audit_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
)

func TestParseSchedule(t *testing.T) {
	for spec, want := range map[string]string{
		"0 0 30 2 *": "never fires", "CRON_TZ=UTC": "no times", "@every 0s": "shortest", "": "schedule", "* * *": "5 fields",
		"CRON_TZ=Nowhere/At 0 * * * *": "location",
	} {
		_, err := audit.ParseSchedule(spec)
		assert.ErrorContains(t, err, want, spec)
	}
	schedule, err := audit.ParseSchedule("0 6 * * *")
	require.NoError(t, err)
	assert.Equal(t, 6, schedule.Next(time.Now().In(time.FixedZone("east", 5*3600))).UTC().Hour())
}

func FuzzParseScheduleAndVersion(f *testing.F) {
	for _, seed := range []string{"@every 5m", "TZ= ", "CRON_TZ=UTC\t* * * * *", "v1.33.5-eks-1", "1.2.3.4"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if schedule, err := audit.ParseSchedule(text); err == nil {
			assert.True(t, schedule.Next(time.Now()).After(time.Now().Add(-time.Second)))
		}
		if v, err := audit.ParseVersion(text); err == nil && !v.IsZero() {
			again, err := audit.ParseVersion(v.String())
			require.NoError(t, err)
			assert.Equal(t, v, again)
		}
	})
}

func TestScheduler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		source := newMemory(jobs)
		waiver := audit.Waiver{Name: "for-now", Rule: "test.*", Namespace: "a*", Expires: start.Add(7 * time.Minute)}
		schedule, err := audit.ParseSchedule("@every 5m")
		require.NoError(t, err)
		runs, waivers := make(chan audit.Run), make(chan []audit.Waiver)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go (&audit.Scheduler{
			Engine: audit.NewEngine(pack(badQueue), source, audit.Options{}), Schedule: schedule, AuditOnChange: true,
			Waivers: waivers, Publish: func(run audit.Run) { runs <- run },
		}).Run(ctx)
		expect := func(trigger audit.Trigger, at time.Duration, verdict audit.Verdict) *audit.Report {
			t.Helper()
			run := <-runs
			assert.Equal(t, trigger, run.Trigger)
			assert.WithinDuration(t, start.Add(at), time.Now(), time.Second)
			assert.Equal(t, verdict, run.Report.Verdict)
			assert.True(t, run.Due.After(time.Now()))
			return run.Report
		}
		expect(audit.OnStart, 0, audit.VerdictReady)

		time.Sleep(time.Minute)
		source.put(jobs, newThing("a", "job", "bad"))
		source.changed <- struct{}{}
		expect(audit.OnChange, time.Minute, audit.VerdictBlocked)

		waivers <- []audit.Waiver{waiver, {Name: "idle", Rule: "test.*", Kind: "Other", Expires: start.Add(time.Hour)}}
		report := expect(audit.OnChange, time.Minute, audit.VerdictReady)
		assert.Equal(t, []string{"a/job"}, names(report.Waived()))
		assert.Equal(t, audit.WaiverActive, report.Waivers[0].State)
		assert.Equal(t, audit.WaiverUnused, report.Waivers[1].State)

		expect(audit.OnSchedule, 5*time.Minute, audit.VerdictReady)
		assert.Equal(t, audit.WaiverExpired, expect(audit.OnChange, 7*time.Minute, audit.VerdictBlocked).Waivers[0].State)
	})
}

func TestWithoutAuditsOnChangeOnlyHealthStartsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := newMemory(jobs)
		source.statuses.Store(&[]audit.SourceStatus{{Resource: "jobs", Health: audit.Healthy}})
		schedule, err := audit.ParseSchedule("@every 24h")
		require.NoError(t, err)
		runs := make(chan audit.Run, 10)
		go (&audit.Scheduler{
			Engine: audit.NewEngine(pack(badQueue), source, audit.Options{}), Schedule: schedule, Publish: func(run audit.Run) { runs <- run },
		}).Run(t.Context())
		<-runs

		source.put(jobs, newThing("a", "job", "other"))
		source.changed <- struct{}{}
		time.Sleep(time.Minute)
		assert.Empty(t, runs)

		stale := audit.Health{State: audit.SourceStale}
		source.table(jobs).SetHealth(stale)
		source.statuses.Store(&[]audit.SourceStatus{{Resource: "jobs", Health: stale}})
		source.changed <- struct{}{}
		time.Sleep(time.Second)
		require.Len(t, runs, 1)
		assert.Equal(t, audit.VerdictUnknown, (<-runs).Report.Verdict)
	})
}
