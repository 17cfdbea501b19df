package audit

import (
	"path"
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

// waive splits one rule's findings. The first waiver that matches takes a finding.
func waive(findings []*Finding, waivers []Waiver, now time.Time) (standing, waived []*Finding) {
	if len(findings) == 0 {
		return nil, nil
	}
	var live []*Waiver
	for i, w := range waivers {
		if now.Before(w.Expires) && Match(w.Rule, findings[0].Rule) {
			live = append(live, &waivers[i])
		}
	}
	if live == nil {
		return findings, nil
	}
	var inNamespace []*Waiver
	for i, f := range findings {
		if i == 0 || f.Namespace != findings[i-1].Namespace {
			inNamespace = inNamespace[:0]
			for _, w := range live {
				if Match(w.Namespace, f.Namespace) {
					inNamespace = append(inNamespace, w)
				}
			}
		}
		if name := waiverOf(f, inNamespace); name != "" {
			copied := *f
			copied.Waiver = name
			waived = append(waived, &copied)
		} else {
			standing = append(standing, f)
		}
	}
	return standing, waived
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
	for _, f := range r.Waived {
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
