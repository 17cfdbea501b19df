package audit

import (
	"cmp"
	"slices"
	"strings"
)

// Unowned is the team of a finding whose object and namespace have no team label.
const Unowned = "unowned"

// Finding is what one rule has against one object. There can be several for every object of a cluster,
// so it is two pointers: findings that say the same share their Remark.
type Finding struct {
	*Remark
	*Object
}

// Remark is what a finding says. Nobody may change it.
type Remark struct {
	Rule    string   `json:"rule"`
	Impact  Impact   `json:"impact"`
	Fields  []string `json:"fields"`
	Message string   `json:"message"`
	Fix     string   `json:"fix"`
	Team    string   `json:"team"`
	// Waiver names the waiver of a finding in [Report.Waived].
	Waiver string `json:"waiver,omitempty"`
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
	shared := map[remarkKey]*Remark{}
	for len(order) > 0 {
		n := 1
		for n < len(order) && compareObjects(order[0].object, order[n].object) == 0 {
			n++
		}
		findings = append(findings, &Finding{c.remark(order[:n], shared), order[0].object})
		order = order[n:]
	}
	return findings
}

type remarkKey struct {
	impact                     Impact
	fields, message, fix, team string
}

// remark takes the problems of one object, worst first.
func (c *Context) remark(problems []*located, shared map[remarkKey]*Remark) *Remark {
	var buffers [3][4]string
	fields, messages, fixes := buffers[0][:0], buffers[1][:0], buffers[2][:0]
	for _, p := range problems {
		fields = appendNew(fields, p.Field)
		messages = appendNew(messages, p.Message)
		fixes = appendNew(fixes, cmp.Or(p.Fix, c.rule.Fix))
	}
	key := remarkKey{
		impact: c.eval.engine.impactOf(c.rule, problems[0].Impact), team: c.team(problems[0].object),
		fields: strings.Join(fields, "\x00"), message: clip(strings.Join(messages, "; ")), fix: strings.Join(fixes, " "),
	}
	remark := shared[key]
	if remark == nil {
		remark = &Remark{Rule: c.rule.ID, Impact: key.impact, Fields: append([]string(nil), fields...), Message: key.message, Fix: key.fix, Team: key.team}
		shared[key] = remark
	}
	return remark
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
