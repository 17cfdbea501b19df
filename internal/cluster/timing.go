package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Timing holds the source's clocks.
type Timing struct {
	// Discovery is the time between asking what is served. It is also the heartbeat.
	Discovery time.Duration
	// Grace is how long facts stay trusted after contact is lost, so that a restart of the server changes no verdict.
	Grace time.Duration
	// FirstGrace is how long a first list may keep failing before its readers are unknown.
	FirstGrace time.Duration
	// Answer bounds the wait for a small response, and List the silence within a list.
	Answer, List time.Duration
	// Watch is how long a watch lasts. Renewing it is what shows revoked rights, or a stream that is stuck.
	Watch time.Duration
	// Retry is the longest wait between tries, before jitter, and Forbidden the wait after a refusal.
	Retry, Forbidden time.Duration
	// Poll is the time between reads of what cannot be watched.
	Poll time.Duration
	// Linger is how long a watch outlives its last reader, in case one comes back.
	Linger time.Duration
}

var DefaultTiming = Timing{
	Discovery: 2 * time.Second, Grace: 35 * time.Second, FirstGrace: 5 * time.Second,
	Answer: 10 * time.Second, List: 65 * time.Second, Watch: 80 * time.Second,
	Retry: 4 * time.Second, Forbidden: 20 * time.Second, Poll: 5 * time.Minute, Linger: time.Minute,
}

func (t Timing) backoff() wait.Backoff {
	return wait.Backoff{Duration: t.Retry / 16, Cap: t.Retry, Factor: 2, Jitter: 0.5, Steps: 10}
}

// demandedWait is how long an error asks a client to stay away.
func demandedWait(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return min(time.Duration(seconds)*time.Second, time.Minute)
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
