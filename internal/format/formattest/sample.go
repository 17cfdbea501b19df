// Package formattest makes reports for the tests of whatever shows them.
package formattest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"upgrade-auditor/audit"
	"upgrade-auditor/audit/audittest"
)

// Hostile is text that a terminal, a Markdown renderer or a browser would act on.
const Hostile = "\x1b[2J\u009b\u202e\r\n`` <script>alert(1)</script> [x](https://example.com) @all | ]]>"

var jobs = audit.Metadata(audit.Jobs, func(m *audit.Meta) *job { return &job{m.Object, m.Annotations.Get("note")} })

type job struct {
	*audit.Object
	note string
}

// Pack has a rule for each way to end. Its Jobs block from 0.3 on, and are advised on if they have a note.
func Pack() *audit.Pack {
	rule := func(name string, impact audit.Impact, targets audit.Range, check func(*audit.Context)) audit.Rule {
		return audit.Rule{
			ID: "widget." + name, Impact: impact, Targets: targets, Inputs: audit.Inputs{jobs}, Check: check,
			Summary: "Summary of " + name + ".", Why: "Why of <" + name + ">.", Fix: "Fix of " + name + ".", Source: "https://example.com/" + name,
		}
	}
	return &audit.Pack{Name: "widget", Title: "Widget", Known: audit.Minors(0, 1, 4), Rules: []audit.Rule{
		rule("advice", audit.Advisory, audit.Range{}, func(c *audit.Context) {
			jobs.Each(c, func(j *job) {
				if j.note != "" {
					c.Add(j.Object, audit.Problem{Field: "note", Message: j.note, Fix: "Remove " + j.note})
				}
			})
		}),
		rule("blocker", audit.Blocking, audit.From(0, 3), func(c *audit.Context) {
			jobs.Each(c, func(j *job) { c.Report(j.Object, "spec", "is in the way") })
		}),
		rule("blind", audit.Blocking, audit.From(0, 4), func(c *audit.Context) { c.Unknown("gadgets: list is forbidden") }),
		rule("clean", audit.Blocking, audit.Range{}, func(*audit.Context) {}),
		rule("off", audit.Blocking, audit.Range{}, func(c *audit.Context) { c.Unchecked(audit.CauseElsewhere, "it runs elsewhere") }),
		rule("old", audit.Blocking, audit.Through(0, 1), func(*audit.Context) {}),
	}}
}

// Report audits n Jobs of the teams red and blue in turn, and if n > 0 also a waived one and one with [Hostile] text.
func Report(t testing.TB, name, target string, n int) *audit.Report {
	t.Helper()
	var objects strings.Builder
	add := func(namespace, name, team, note string) {
		fmt.Fprintf(&objects, "---\napiVersion: batch/v1\nkind: Job\nmetadata: {namespace: %q, name: %q, labels: {team: %q}, annotations: {note: %q}}\n",
			namespace, name, team, note)
	}
	for i := range n {
		team := []string{"red", "blue"}[i%2]
		add(team+"-jobs", fmt.Sprintf("job-%06d", i), team, "")
	}
	if n > 0 {
		add("legacy", "retired", "", "")
		add("odd", Hostile, Hostile, Hostile)
	}
	later := time.Now().AddDate(1, 0, 0)
	return audittest.Run(t, []*audit.Pack{Pack()}, audit.Options{
		ClusterName: name, TeamLabel: "team", Plan: audit.PlanAll,
		Targets: map[string]string{"widget": target}, Installed: map[string]string{"widget": "0.1"},
		Waivers: []audit.Waiver{
			{Name: "legacy-batch", Namespace: "legacy", Reason: "retired in March", Expires: later},
			{Name: "idle", Namespace: "none", Reason: "just in case", Expires: later},
			{Name: "lapsed", Reason: "long ago", Expires: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)},
		},
	}, audittest.Cluster{Objects: objects.String()})
}
