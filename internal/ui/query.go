package ui

import (
	"maps"
	"net/url"
	"strconv"
	"strings"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/format"
)

// query is the state of the page, all of which is in its URL.
type query struct {
	Cluster, Impact, Pack, Rule, Team, Namespace, Text string
	// Waived lists the waived findings instead of the standing ones.
	Waived bool
	page   int
	words  []string
	values url.Values
}

func parseQuery(given url.Values) query {
	q := query{values: url.Values{}}
	get := func(key string) string {
		value := strings.TrimSpace(given.Get(key))
		if value != "" {
			q.values.Set(key, value)
		}
		return value
	}
	q.Cluster, q.Impact, q.Pack, q.Rule = get("cluster"), get("impact"), get("pack"), get("rule")
	q.Team, q.Namespace, q.Text, q.Waived = get("team"), get("namespace"), get("q"), get("show") == "waived"
	q.words = strings.Fields(strings.ToLower(q.Text))
	q.page, _ = strconv.Atoi(given.Get("page"))
	return q
}

// With links to the first page with some keys set, or removed if the value after them is empty.
func (q query) With(pairs ...string) string {
	values := maps.Clone(q.values)
	for i := 0; i < len(pairs); i += 2 {
		if values.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			values.Del(pairs[i])
		}
	}
	return strings.TrimSuffix("./?"+values.Encode(), "?")
}

// Cleared is the query without the filters on findings.
func (q query) Cleared() query {
	return parseQuery(url.Values{"cluster": q.values["cluster"], "show": q.values["show"]})
}

func (q query) Filtered() bool { return len(q.values) > len(q.Cleared().values) }

func allows(filter, value string) bool { return filter == "" || filter == value }

func packOf(rule string) string {
	pack, _, _ := strings.Cut(rule, ".")
	return pack
}

func (q *query) matches(f *audit.Finding) bool {
	if !allows(q.Impact, string(f.Impact)) || !allows(q.Pack, packOf(f.Rule)) || !allows(q.Rule, f.Rule) ||
		!allows(q.Team, f.Team) || !allows(q.Namespace, f.Namespace) {
		return false
	}
	if len(q.words) == 0 {
		return true
	}
	text := strings.ToLower(f.Kind + " " + f.Namespace + "/" + f.Name + " " + f.Message + " " + f.Rule + " " + f.Team + " " +
		format.Place(f) + " " + f.Waiver + " " + strings.Join(f.Fields, " "))
	for _, word := range q.words {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}
