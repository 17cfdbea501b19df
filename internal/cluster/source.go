// Package cluster is the source of facts for a running cluster. It reads only what the rules turn out to need,
// follows resources that come and go, and knows at every moment whether its facts can be trusted.
package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"upgrade-auditor/audit"
)

// maxLists bounds the lists that run at once, and with that the load on the server and the connections.
const maxLists = 8

// maxBusyTries is how often the first contact is tried while the server asks to come back later.
const maxBusyTries = 4

type Options struct {
	// Config loads the client's configuration. It is called again when the server refuses the credentials.
	Config func() (*rest.Config, error)
	// Inputs are all that the rules may come to need.
	Inputs    []*audit.Declaration
	TeamLabel string
	// Watch keeps the facts current. Without it each resource is listed once.
	Watch  bool
	Timing Timing
	// Progress counts the objects that lists have given.
	Progress *atomic.Int64
	Log      *slog.Logger
}

// Source implements [audit.Source].
type Source struct {
	options Options
	client  client
	changed chan struct{}
	lists   chan struct{} // a slot for each list that is running

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	discovery *contact
	catalog   *catalog // nil until discovery has worked
	server    *audit.Table
	sinks     map[audit.Need]*sink
	feeds     map[feedKey]*feed
}

// sink is the table of one need.
type sink struct {
	need  audit.Need
	table *audit.Table
	// feed is nil if the resource is not served, or if problem says why it cannot be read.
	feed    *feed
	problem error
	// filled is set once the table has content, and absent while that is the proof that there is no such resource.
	filled, absent bool
	// wanted is set while a rule reads it. One that never was is a guess: see [Source.guesses].
	wanted     bool
	lastWanted time.Time
	dropped    atomic.Bool
}

// CheckConfig reports whether a client can be made. It makes no request.
func CheckConfig(config func() (*rest.Config, error)) error { return (&client{load: config}).connect() }

func New(options Options) *Source {
	s := &Source{
		options: options, changed: make(chan struct{}, 1), lists: make(chan struct{}, maxLists),
		server: audit.NewTable(audit.Discovery), sinks: map[audit.Need]*sink{}, feeds: map[feedKey]*feed{},
	}
	s.client.load, s.client.log = options.Config, options.Log
	s.discovery = newContact(s, "the API server")
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Start makes the first contact. After an error the source still works: all is unknown and, if it watches, it keeps trying.
func (s *Source) Start(ctx context.Context) error {
	d := &discoverer{source: s}
	err := d.update(ctx)
	for try := 1; try < maxBusyTries && apierrors.IsTooManyRequests(err) && sleep(ctx, demandedWait(err)); try++ {
		err = d.update(ctx)
	}
	if s.options.Watch {
		s.running.Go(func() { d.run(s.ctx, err) })
	}
	if conn := s.client.connection.Load(); err != nil && conn != nil {
		return fmt.Errorf("cannot read the API server at %s: %w", conn.base.Redacted(), err)
	}
	return err
}

// Close ends all requests.
func (s *Source) Close() {
	s.cancel()
	s.mu.Lock()
	s.discovery.stopGrace()
	for _, f := range s.feeds {
		f.contact.stopGrace()
	}
	s.mu.Unlock()
	s.running.Wait()
	s.client.closeIdle()
}

func (s *Source) Scope() audit.Scope { return audit.ScopeCluster }

func (s *Source) Changes() audit.ChangeMode {
	if s.options.Watch {
		return audit.AcceptedChanges
	}
	return audit.NoChanges
}

func (s *Source) Changed() <-chan struct{} { return s.changed }

func (s *Source) notify(changed bool) {
	if changed {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

func (s *Source) Table(need audit.Need) *audit.Table {
	if need.Input == audit.Discovery {
		return s.server
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sinks[need] == nil {
		// An absent resource gets its answer here, which spares the engine a pass.
		k := s.addSink(need)
		if _, served := s.locate(k); !served {
			k.table.SetHealth(s.healthOf(k))
		}
	}
	s.sinks[need].wanted = true // From now, or a write between this read and Want would wake nobody.
	return s.sinks[need].table
}

func (s *Source) addSink(need audit.Need) *sink {
	s.sinks[need] = &sink{need: need, table: audit.NewTable(need.Input)}
	return s.sinks[need]
}

func (s *Source) Want(needs []audit.Need, settled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, differs := time.Now(), false
	for _, need := range needs {
		if k := s.sinks[need]; k != nil {
			differs = differs || k.lastWanted.IsZero()
			k.lastWanted = now
		}
	}
	for need, k := range s.sinks {
		if k.wanted = k.lastWanted.Equal(now); settled && now.Sub(k.lastWanted) > s.options.Timing.Linger {
			k.dropped.Store(true)
			k.table.Replace(nil) // Its feed still points to it.
			delete(s.sinks, need)
			differs = true
		}
	}
	if differs {
		s.reconcile()
	}
}

func (s *Source) healthOf(k *sink) audit.Health {
	switch {
	case s.discovery.health != audit.Healthy:
		return s.discovery.health
	case k.problem != nil:
		return audit.Health{State: audit.SourceFailed, Reason: k.problem.Error()}
	case k.feed != nil && k.feed.contact.health != audit.Healthy:
		return k.feed.contact.health
	case !k.filled:
		return audit.Syncing(k.need.Input.Resource.String())
	}
	return audit.Healthy
}

func (s *Source) publishHealth() {
	s.notify(s.server.SetHealth(s.discovery.health))
	for _, k := range s.sinks {
		s.notify(k.table.SetHealth(s.healthOf(k)) && k.wanted)
	}
}

// Statuses gives each resource that a rule reads, with the worst health and the highest count among its watches.
func (s *Source) Statuses() []audit.SourceStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	discovery := audit.Discovery.Resource.String()
	statuses := map[string]audit.SourceStatus{discovery: {Resource: discovery, Health: s.discovery.health}}
	for need, k := range s.sinks {
		if !k.wanted || k.feed == nil && k.problem == nil {
			continue
		}
		name, health := need.Input.Resource.String(), s.healthOf(k)
		status, known := statuses[name]
		if !known || slices.Index(audit.SourceStates, health.State) < slices.Index(audit.SourceStates, status.State) {
			status.Resource, status.Health = name, health
		}
		if k.feed != nil {
			status.Objects = max(status.Objects, k.feed.objects)
		}
		statuses[name] = status
	}
	return slices.SortedFunc(maps.Values(statuses), func(a, b audit.SourceStatus) int { return strings.Compare(a.Resource, b.Resource) })
}
