// Package audit holds the vocabulary of an audit and the engine that runs one.
//
// A [Rule] is a value that declares its [Inputs]. A [Source] reduces each object
// to a small fact and keeps the facts in a [Table]. The [Engine] runs the rules
// over those tables and returns an immutable [Report].
package audit

import "slices"

// Impact is what a finding does to the upgrade.
type Impact string

const (
	Advisory   Impact = "advisory"
	Blocking   Impact = "blocking"   // fix first
	Prohibited Impact = "prohibited" // no supported upgrade path
)

// Impacts lists the impacts, worst first.
var Impacts = []Impact{Prohibited, Blocking, Advisory}

// Rank orders impacts: a graver one has a higher rank, and an invalid one has 0.
func (i Impact) Rank() int {
	switch i {
	case Prohibited:
		return 3
	case Blocking:
		return 2
	case Advisory:
		return 1
	}
	return 0
}

// State is how a rule ended.
type State string

const (
	Passed    State = "passed"
	Failed    State = "failed"
	Unknown   State = "unknown"   // it could not see all that it needs
	Unchecked State = "unchecked" // it may apply, but by choice or set-up is not looked at
	Skipped   State = "skipped"   // it does not apply
)

// Cause says in one word why a rule is unknown or unchecked.
type Cause string

const (
	CauseForbidden   Cause = "forbidden"
	CauseStale       Cause = "stale"
	CauseSyncing     Cause = "syncing"
	CauseFailed      Cause = "failed"
	CauseUndecodable Cause = "undecodable"
	CauseUnseen      Cause = "unseen"
	CauseVersion     Cause = "version"
	CausePanic       Cause = "panic"
	CauseDisabled    Cause = "disabled"
	CauseSecrets     Cause = "secrets"
	CauseFiles       Cause = "files"
	CauseElsewhere   Cause = "elsewhere"
)

// Verdict is the answer for a pack or a cluster.
type Verdict string

const (
	VerdictProhibited Verdict = "prohibited"
	VerdictBlocked    Verdict = "blocked"
	VerdictUnknown    Verdict = "unknown"
	VerdictReady      Verdict = "ready"
	VerdictSkipped    Verdict = "skipped"
)

// Verdicts lists the verdicts in order of precedence.
var Verdicts = []Verdict{VerdictProhibited, VerdictBlocked, VerdictUnknown, VerdictReady, VerdictSkipped}

func worse(a, b Verdict) Verdict {
	return Verdicts[min(slices.Index(Verdicts, a), slices.Index(Verdicts, b))]
}

// Scope is what an audit looked at.
type Scope string

const (
	ScopeCluster       Scope = "cluster"
	ScopeCompleteFiles Scope = "complete-files"
	ScopeFiles         Scope = "files" // a part of a cluster, where absence proves nothing
)
