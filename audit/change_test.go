package audit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
)

func requeued() []*audit.Pack {
	r := rule("requeued", audit.Blocking, func(c *audit.Context) {
		jobs.EachChange(c, queueDiffers, func(write audit.Change[thing]) {
			if !write.After.suspended {
				c.Report(write.After.Object, "queue", "%s to %s", write.Before.queue, write.After.queue)
			}
		})
	})
	r.OnChanges = true
	return pack(r)
}

func TestChanges(t *testing.T) {
	type step func(*memory)
	job := func(queue string) *thing { return newThing("a", "job", queue) }
	running := func(queue string) step { return func(m *memory) { m.put(jobs, job(queue)) } }
	suspended := func(queue string) step {
		return func(m *memory) { m.put(jobs, &thing{Object: job(queue).Object, queue: queue, suspended: true}) }
	}
	relisted := func(queue string) step {
		return func(m *memory) { m.table(jobs).Replace([]audit.Row{{Object: job(queue).Object, Fact: job(queue)}}) }
	}
	deleted := func(m *memory) { m.remove(jobs, job("")) }
	recreated := func(m *memory) {
		other := job("y")
		other.UID++
		m.put(jobs, other)
	}
	for name, tc := range map[string]struct {
		steps []step
		want  string
	}{
		"changed while running":   {[]step{running("y")}, "x to y"},
		"changed twice":           {[]step{running("y"), running("z")}, "x to y; y to z"},
		"suspend, change, resume": {[]step{suspended("x"), suspended("y"), running("y")}, ""},
		"undone":                  {[]step{running("y"), running("x")}, ""},
		"undone and done again":   {[]step{running("y"), running("x"), running("y")}, "x to y"},
		"undone in a gap":         {[]step{running("y"), relisted("x")}, ""},
		"stands across a relist":  {[]step{running("y"), relisted("y")}, "x to y"},
		"changed in a gap":        {[]step{relisted("y")}, ""},
		"deleted":                 {[]step{running("y"), deleted}, ""},
		"recreated":               {[]step{running("y"), recreated}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			source := newMemory(jobs)
			engine := audit.NewEngine(requeued(), source, audit.Options{})
			running("x")(source)
			report := engine.Audit(t.Context())
			for _, step := range tc.steps {
				step(source)
				report = engine.Audit(t.Context())
			}
			if tc.want == "" {
				assert.Empty(t, report.Findings())
				return
			}
			require.Len(t, report.Findings(), 1)
			assert.Equal(t, tc.want, report.Findings()[0].Message)
			assert.Equal(t, audit.Advisory, report.Findings()[0].Impact)

			engine.Now = func() time.Time { return report.Expires.Add(time.Second) }
			assert.WithinDuration(t, time.Now().Add(24*time.Hour), report.Expires, time.Minute)
			assert.Empty(t, engine.Audit(t.Context()).Findings())
		})
	}
}
