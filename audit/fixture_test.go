package audit_test

import (
	"sync/atomic"
	"time"

	"upgrade-auditor/audit"
)

// memory is a source that tests write to, as a cluster's watches would.
type memory struct {
	scope    audit.Scope
	tables   map[*audit.Declaration]*audit.Table
	wanted   []audit.Need
	changed  chan struct{}
	statuses atomic.Pointer[[]audit.SourceStatus]
}

func newMemory(inputs ...audit.Dependency) *memory {
	m := &memory{scope: audit.ScopeCluster, tables: map[*audit.Declaration]*audit.Table{}, changed: make(chan struct{}, 1)}
	m.statuses.Store(new([]audit.SourceStatus))
	for _, input := range append(audit.Inputs(inputs).Declarations(), audit.Discovery) {
		m.tables[input] = audit.NewTable(input)
		m.tables[input].Replace(nil)
		m.tables[input].SetHealth(audit.Healthy)
	}
	return m
}

func (m *memory) Scope() audit.Scope                 { return m.scope }
func (m *memory) Changes() audit.ChangeMode          { return audit.AcceptedChanges }
func (m *memory) Table(need audit.Need) *audit.Table { return m.tables[need.Input] }
func (m *memory) Want(needs []audit.Need, _ bool)    { m.wanted = needs }
func (m *memory) Changed() <-chan struct{}           { return m.changed }
func (m *memory) Statuses() []audit.SourceStatus     { return *m.statuses.Load() }

func declaration(input audit.Dependency) *audit.Declaration {
	return audit.Inputs{input}.Declarations()[0]
}

func (m *memory) table(input audit.Dependency) *audit.Table { return m.tables[declaration(input)] }

// put stores a thing, and reports whether that is worth an audit.
func (m *memory) put(input audit.Input[thing], t *thing) bool {
	return m.table(input).Put(audit.Row{Object: t.Object, Fact: t}, "", time.Now())
}

func (m *memory) remove(input audit.Input[thing], t *thing) {
	m.table(input).Put(audit.Row{Object: t.Object}, "", time.Now())
}

// thing is a job that names a queue, or a queue.
type thing struct {
	*audit.Object
	queue     string
	suspended bool
}

var thingType = audit.NewType("example.com/v1", "Thing")

func newThing(namespace, name, queue string) *thing {
	return &thing{Object: &audit.Object{Type: thingType, Namespace: namespace, Name: name, UID: 1}, queue: queue}
}

func things(plural string) audit.Input[thing] {
	return audit.Metadata(audit.API("example.com", "Thing", plural, "v1"), func(*audit.Meta) *thing { return nil })
}

func queueDiffers(before, after *thing) bool { return before.queue != after.queue }

var (
	jobs   = things("jobs").Tracking(queueDiffers)
	queues = things("queues")
	quotas = things("quotas")
)

func rule(id string, impact audit.Impact, check func(*audit.Context)) audit.Rule {
	return audit.Rule{ID: "test." + id, Impact: impact, Fix: "Fix it.", Inputs: audit.Inputs{jobs, queues, quotas}, Check: check}
}

func pack(rules ...audit.Rule) []*audit.Pack {
	return []*audit.Pack{{Name: "test", Title: "Test", Known: []audit.Version{audit.V(1, 1), audit.V(1, 2), audit.V(1, 4), audit.V(1, 5)}, Rules: rules}}
}

var (
	badQueue = rule("bad-queue", audit.Blocking, func(c *audit.Context) {
		jobs.Each(c, func(job *thing) {
			if job.queue == "bad" {
				c.Report(job.Object, "queue", "the queue is bad")
			}
		})
	})
	missingQueue = rule("missing-queue", audit.Advisory, func(c *audit.Context) {
		jobs.Each(c, func(job *thing) {
			if job.queue != "" && queues.Missing(c, job.Namespace, job.queue) {
				c.Report(job.Object, "queue", "no queue %q", job.queue)
			}
		})
	})
)

func names(findings []*audit.Finding) (names []string) {
	for _, f := range findings {
		names = append(names, f.Namespace+"/"+f.Name)
	}
	return names
}
