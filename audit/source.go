package audit

// Source supplies facts. Only the engine's one goroutine calls it.
type Source interface {
	Scope() Scope
	Changes() ChangeMode
	// Table returns the facts for a need, at once. The table may still be syncing.
	Table(Need) *Table
	// Want follows each pass over the rules, and names all that the pass read. The source starts to
	// fill new tables. Once the pass was settled, with nothing syncing, it may drop all other tables.
	Want(needs []Need, settled bool)
	// Changed receives after a table has changed.
	Changed() <-chan struct{}
	// Statuses describes what is being read.
	Statuses() []SourceStatus
}

// Need is an input as some rule reads it.
type Need struct {
	Input *Declaration
	Focus Focus
}

// ChangeMode says which writes a source can show.
type ChangeMode int

const (
	NoChanges       ChangeMode = iota
	ProposedChanges            // from --previous: still to come
	AcceptedChanges            // from a watch: they may be the very fix that was advised
)

// SourceState is the health of one resource.
type SourceState string

const (
	SourceReady     SourceState = "ready"
	SourceSyncing   SourceState = "syncing"
	SourceForbidden SourceState = "forbidden"
	SourceStale     SourceState = "stale"
	SourceFailed    SourceState = "failed"

	// sourceWithheld stands in for Secrets that the admin has not opted in to. No source reports it.
	sourceWithheld SourceState = "withheld"
)

// SourceStates lists the states, worst first.
var SourceStates = []SourceState{SourceForbidden, SourceFailed, SourceStale, SourceSyncing, SourceReady}

// Health is a state and, unless it is ready, the cause and the way out.
type Health struct {
	State  SourceState `json:"state"`
	Reason string      `json:"reason,omitempty"`
}

// Healthy is the health of a table that can be trusted.
var Healthy = Health{State: SourceReady}

// Syncing is the health of a resource before its first list.
func Syncing(resource string) Health {
	return Health{SourceSyncing, resource + ": the first list has not finished"}
}

func (h Health) doubt() *doubt {
	switch h.State {
	case SourceReady:
		return nil
	case sourceWithheld:
		return &doubt{Unchecked, CauseSecrets, h.Reason}
	}
	return &doubt{Unknown, Cause(h.State), h.Reason}
}

// SourceStatus describes one resource that is being read.
type SourceStatus struct {
	Resource string `json:"resource"`
	Health
	Objects int `json:"objects"`
}
