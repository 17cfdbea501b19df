package audit

import (
	"cmp"
	"slices"
	"strings"
)

// Unowned is the team of a finding whose object and namespace have no team label.
const Unowned = "unowned"

// Finding is what one rule has against one object.
type Finding struct {
	Rule       string   `json:"rule"`
	Impact     Impact   `json:"impact"`
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Namespace  string   `json:"namespace"`
	Name       string   `json:"name"`
	Fields     []string `json:"fields"`
	Message    string   `json:"message"`
	Fix        string   `json:"fix"`
	Team       string   `json:"team"`
	File       string   `json:"file,omitempty"`
	Line       int      `json:"line,omitzero"`
	// Waiver names the waiver of a finding in [Report.Waived].
	Waiver string `json:"waiver,omitempty"`
}

// Group is the object's API group.
func (f *Finding) Group() string {
	group, _, hasGroup := strings.Cut(f.APIVersion, "/")
	if !hasGroup {
		return ""
	}
	return group
}

// One object may be wrong in a thousand places, or hold a value of a megabyte.
const (
	maxFields       = 50
	maxMessageBytes = 2000
)

var namespaceTeams = Metadata(Namespaces, func(m *Meta) *Origin {
	if m.Origin == nil || m.Origin.Team == "" {
		return nil
	}
	return m.Origin
})

func compareObjects(a, b *Object) int {
	if c := strings.Compare(a.Namespace, b.Namespace); c != 0 {
		return c
	}
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name), strings.Compare(a.Group, b.Group))
}

// findings merges the problems of each object, and sorts the result.
func (c *Context) findings() []*Finding {
	order := make([]*located, len(c.problems))
	for i := range c.problems {
		order[i] = &c.problems[i]
	}
	slices.SortStableFunc(order, func(a, b *located) int {
		return cmp.Or(compareObjects(a.object, b.object), b.Impact.Rank()-a.Impact.Rank())
	})
	var findings []*Finding
	last := new(Finding)
	for len(order) > 0 {
		n := 1
		for n < len(order) && compareObjects(order[0].object, order[n].object) == 0 {
			n++
		}
		findings = append(findings, c.finding(order[:n], last))
		last = findings[len(findings)-1]
		order = order[n:]
	}
	return findings
}

// finding takes the problems of one object, worst first. Neighbours mostly say the same, so it shares the memory of the last.
func (c *Context) finding(problems []*located, last *Finding) *Finding {
	object := problems[0].object
	f := &Finding{
		Rule: c.rule.ID, Impact: c.eval.engine.impactOf(c.rule, problems[0].Impact), Team: c.team(object),
		APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name,
	}
	if object.Origin != nil {
		f.File, f.Line = object.Origin.File, object.Origin.Line
	}
	var buffers [3][4]string
	fields, messages, fixes := buffers[0][:0], buffers[1][:0], buffers[2][:0]
	for _, p := range problems {
		fields = appendNew(fields, p.Field)
		messages = appendNew(messages, p.Message)
		fixes = appendNew(fixes, cmp.Or(p.Fix, c.rule.Fix))
	}
	if f.Fields = last.Fields; !slices.Equal(fields, last.Fields) {
		f.Fields = append([]string(nil), fields...)
	}
	if f.Message = clip(strings.Join(messages, "; ")); f.Message == last.Message {
		f.Message = last.Message
	}
	f.Fix = strings.Join(fixes, " ")
	return f
}

func appendNew(texts []string, text string) []string {
	if text == "" || len(texts) == maxFields || slices.Contains(texts, text) {
		return texts
	}
	return append(texts, clip(text))
}

func clip(text string) string {
	if len(text) > maxMessageBytes {
		text = text[:maxMessageBytes] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func (c *Context) team(object *Object) string {
	if object.Origin != nil && object.Origin.Team != "" {
		return object.Origin.Team
	}
	team := Unowned
	if object.Namespace != "" && c.eval.engine.options.TeamLabel != "" {
		c.Try(func() {
			if origin := namespaceTeams.Get(c, "", object.Namespace); origin != nil {
				team = origin.Team
			}
		})
	}
	return team
}
