package cluster

import (
	"io"
	"time"
)

// Waking up for an event costs several times more than reducing it. So a watch on many objects gets a connection
// of its own, where events can gather in the socket without waking anyone, and is read in batches.
const (
	manyObjects = 500
	batchPause  = 40 * time.Millisecond
	// caughtUp is how long a read must wait to show that nothing had gathered.
	caughtUp = 200 * time.Microsecond
)

// pacedReader pauses each time that it has caught up. An event after a quiet spell is not delayed.
type pacedReader struct {
	io.Reader
	resumeAt time.Time
}

func (r *pacedReader) Read(p []byte) (int, error) {
	time.Sleep(time.Until(r.resumeAt))
	start := time.Now()
	n, err := r.Reader.Read(p)
	if time.Since(start) > caughtUp {
		r.resumeAt = time.Now().Add(batchPause)
	}
	return n, err
}
