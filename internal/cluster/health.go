package cluster

import (
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"upgrade-auditor/audit"
)

// contact tracks the health of one resource, or of discovery. The source's lock guards it.
type contact struct {
	source *Source
	name   string
	health audit.Health
	synced bool
	// pending is the health to take on when the grace period ends.
	pending audit.Health
	grace   *time.Timer
}

func newContact(source *Source, name string) *contact {
	return &contact{source: source, name: name, health: audit.Syncing(name)}
}

func (c *contact) succeeded() {
	c.stopGrace()
	c.synced = true
	c.set(audit.Healthy)
}

// failed changes the health once the grace period is over, or at once if not patient. A refusal is believed
// at once only on first contact: a server that is starting refuses everyone until it has loaded its roles.
func (c *contact) failed(verb string, err error, patient bool) {
	c.pending = audit.Health{State: audit.SourceFailed, Reason: fmt.Sprintf("%s: %s failed: %v; %s", c.name, verb, err, wayOut(err))}
	wait := c.source.options.Timing.FirstGrace
	if c.synced {
		c.pending.State, wait = audit.SourceStale, c.source.options.Timing.Grace
	}
	forbidden := apierrors.IsForbidden(err)
	if forbidden {
		c.pending = audit.Health{State: audit.SourceForbidden, Reason: fmt.Sprintf(
			"%s: %s is forbidden; grant the role that `upgrade-auditor rbac` prints", c.name, verb)}
	}
	switch {
	case c.health.State == c.pending.State: // The first reason stands: each new one would cost an audit.
	case forbidden && !c.synced || !patient || c.health.State != audit.SourceReady && c.health.State != audit.SourceSyncing:
		c.stopGrace()
		c.set(c.pending)
	case c.grace == nil:
		var timer *time.Timer
		timer = time.AfterFunc(wait, func() {
			c.source.mu.Lock()
			defer c.source.mu.Unlock()
			if c.grace == timer {
				c.grace = nil
				c.set(c.pending)
			}
		})
		c.grace = timer
	}
}

// lost reports whether facts that were once trusted no longer are.
func (c *contact) lost() bool { return c.synced && c.health != audit.Healthy }

func wayOut(err error) string {
	if apierrors.IsUnauthorized(err) {
		return "renew the credentials"
	}
	if isAnswer(err) {
		return "check the API server, and any conversion webhook or aggregated API behind it"
	}
	return "check the connection to the API server"
}

// isAnswer tells what a server said from a failure to reach it.
func isAnswer(err error) bool {
	_, is := errors.AsType[*apierrors.StatusError](err)
	return is
}

func (c *contact) stopGrace() {
	if c.grace != nil {
		c.grace.Stop()
		c.grace = nil
	}
}

func (c *contact) set(health audit.Health) {
	if health != c.health && c.source.options.Watch {
		if health != audit.Healthy {
			c.source.options.Log.Warn("cannot read", "state", health.State, "reason", health.Reason)
		} else if c.health.State != audit.SourceSyncing {
			c.source.options.Log.Info("reading again", "resource", c.name)
		}
	}
	c.health = health
	c.source.publishHealth()
}
