package audit

import (
	"path"
	"slices"
	"time"
)

// Waiver accepts some findings for a while. Rule, Namespace, Kind and Object are globs; an empty one matches all.
type Waiver struct {
	Name      string    `json:"name"`
	Rule      string    `json:"rule"`
	Namespace string    `json:"namespace,omitempty"`
	Kind      string    `json:"kind,omitempty"`
	Object    string    `json:"object,omitempty"`
	Reason    string    `json:"reason"`
	Expires   time.Time `json:"expires"`
}

// WaiverState says whether a waiver does anything.
type WaiverState string

const (
	WaiverActive  WaiverState = "active"
	WaiverUnused  WaiverState = "unused"
	WaiverExpired WaiverState = "expired"
)

// WaiverStatus is a waiver and its effect in one audit.
type WaiverStatus struct {
	Waiver
	State    WaiverState `json:"state"`
	Findings int         `json:"findings"`
}

// Match reports whether text matches a glob, where the empty glob matches everything.
func Match(glob, text string) bool {
	if glob == "" || glob == "*" {
		return true
	}
	matched, _ := path.Match(glob, text)
	return matched
}

// waiverSet is the waivers that are in force for a span of time.
type waiverSet struct {
	live  []*Waiver
	until time.Time // zero for ever
}

func inForce(waivers []Waiver, now time.Time) *waiverSet {
	set := &waiverSet{}
	for i, w := range waivers {
		if now.Before(w.Expires) {
			set.live, set.until = append(set.live, &waivers[i]), earliest(set.until, w.Expires)
		}
	}
	return set
}

// standing is one rule's findings after waivers.
type standing struct {
	under            *waiverSet
	findings, waived []*Finding
	counts           Counts
	// untouched says that no waiver names the rule.
	untouched bool
}

// sift takes the findings of one rule. The first waiver that matches takes a finding.
func (set *waiverSet) sift(findings []*Finding) *standing {
	s := &standing{under: set}
	forRule := slices.DeleteFunc(slices.Clone(set.live), func(w *Waiver) bool { return !Match(w.Rule, findings[0].Rule) })
	if s.untouched = len(forRule) == 0; s.untouched {
		s.findings, findings = findings, nil
	}
	var forNamespace []*Waiver
	for i, f := range findings {
		if i == 0 || f.Namespace != findings[i-1].Namespace {
			forNamespace = slices.DeleteFunc(append(forNamespace[:0], forRule...), func(w *Waiver) bool { return !Match(w.Namespace, f.Namespace) })
		}
		if name := waiverOf(f, forNamespace); name != "" {
			remark := *f.Remark
			remark.Waiver = name
			s.waived = append(s.waived, &Finding{&remark, f.Object})
		} else {
			s.findings = append(s.findings, f)
		}
	}
	s.counts.add(s.findings, 1)
	return s
}

func waiverOf(f *Finding, waivers []*Waiver) string {
	for _, w := range waivers {
		if Match(w.Kind, f.Kind) && Match(w.Object, f.Name) {
			return w.Name
		}
	}
	return ""
}

func (r *Report) addWaivers(waivers []Waiver) {
	taken := map[string]int{}
	for _, f := range r.Waived() {
		taken[f.Waiver]++
	}
	for _, w := range waivers {
		status := WaiverStatus{Waiver: w, State: WaiverExpired, Findings: taken[w.Name]}
		if r.AuditedAt.Before(w.Expires) {
			r.Expires = earliest(r.Expires, w.Expires)
			if status.State = WaiverActive; status.Findings == 0 {
				status.State = WaiverUnused
			}
		}
		r.Waivers = append(r.Waivers, status)
	}
}
