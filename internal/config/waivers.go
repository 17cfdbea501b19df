package config

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"upgrade-auditor/audit"
)

func (s *Settings) checkWaivers() *keyError {
	names, checked := map[string]bool{}, map[string]bool{}
	for i, w := range s.Waivers {
		key := func(name string) string { return fmt.Sprintf("waivers[%d].%s", i, name) }
		for _, field := range [][2]string{{"name", w.Name}, {"rule", w.Rule}, {"reason", w.Reason}, {"expires", w.Expires}} {
			if strings.TrimSpace(field[1]) == "" {
				return at(key(field[0]), errors.New("is required"))
			}
		}
		if names[w.Name] {
			return at(key("name"), fmt.Errorf("%q is the name of an earlier waiver", w.Name))
		}
		if !checked[w.Rule] {
			if err := s.checkRuleGlob(w.Rule); err != nil {
				return at(key("rule"), err)
			}
		}
		names[w.Name], checked[w.Rule] = true, true
		for _, field := range [][2]string{{"namespace", w.Namespace}, {"kind", w.Kind}, {"object", w.Object}} {
			if err := checkGlob(field[1]); err != nil {
				return at(key(field[0]), err)
			}
		}
		expires, err := parseExpiry(w.Expires)
		if err != nil {
			return at(key("expires"), err)
		}
		s.Options.Waivers = append(s.Options.Waivers, audit.Waiver{
			Name: w.Name, Rule: w.Rule, Namespace: w.Namespace, Kind: w.Kind, Object: w.Object, Reason: w.Reason, Expires: expires,
		})
	}
	return nil
}

// parseExpiry takes a date as the start of that day in UTC.
func parseExpiry(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is neither a date such as 2027-03-31 nor a time such as 2027-03-31T18:00:00Z", text)
}
