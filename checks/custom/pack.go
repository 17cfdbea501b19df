// Package custom makes a pack of the admin's own rules, written in CEL.
package custom

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

const packName = "custom"

// Rule is an entry of the configuration's customRules.
type Rule struct {
	ID string `yaml:"id"`
	// Resource is "group/version/plural", or "v1/plural" in the core group.
	Resource string `yaml:"resource"`
	// Kind finds the resource's objects in files, where the plural is irregular.
	Kind   string       `yaml:"kind"`
	Impact audit.Impact `yaml:"impact"`
	// Expression is true for a valid object.
	Expression string `yaml:"expression"`
	Message    string `yaml:"message"`
	Fix        string `yaml:"fix"`
}

// RuleError says which key of which rule is wrong.
type RuleError struct {
	Index int
	Key   string
	Err   error
}

func (e *RuleError) Error() string {
	return fmt.Sprintf("customRules[%d].%s: %v", e.Index, e.Key, e.Err)
}

func (e *RuleError) Unwrap() error { return e.Err }

// NewPack compiles rules. An error is a *[RuleError].
func NewPack(rules []Rule) (*audit.Pack, error) {
	pack := &audit.Pack{Name: packName, Title: "Custom rules"}
	subjects := map[string]*subject{}
	for i, rule := range rules {
		if key, err := rule.validate(rules[:i]); err != nil {
			return nil, &RuleError{i, key, err}
		}
		expr, err := compile(rule.Expression)
		if err != nil {
			return nil, &RuleError{i, "expression", err}
		}
		s := subjects[rule.Resource]
		if s == nil {
			s = newSubject(resourceOf(rule.Resource, rules))
			subjects[rule.Resource] = s
		}
		pack.Rules = append(pack.Rules, s.add(rule, expr))
	}
	return pack, nil
}

var (
	idPattern       = regexp.MustCompile(`^` + packName + `(\.[A-Za-z0-9_-]+)+$`)
	resourcePattern = regexp.MustCompile(`^(?:([a-z0-9][a-z0-9.-]*)/([a-z][a-z0-9-]*)|(v1))/([a-z][a-z0-9-]*)$`)
	subresource     = regexp.MustCompile(`^v1/.*/`)
)

func (r Rule) validate(earlier []Rule) (key string, err error) {
	switch {
	case !idPattern.MatchString(r.ID):
		return "id", fmt.Errorf(`%q must start with "custom." and hold only letters, digits, dots, "-" and "_"`, r.ID)
	case slices.ContainsFunc(earlier, func(other Rule) bool { return other.ID == r.ID }):
		return "id", fmt.Errorf("%s is defined twice", r.ID)
	case !resourcePattern.MatchString(r.Resource) || subresource.MatchString(r.Resource):
		return "resource", fmt.Errorf("%q must be group/version/plural in lower case, such as apps/v1/deployments or v1/pods", r.Resource)
	case slices.ContainsFunc(earlier, func(other Rule) bool {
		return other.Resource == r.Resource && other.Kind != "" && r.Kind != "" && other.Kind != r.Kind
	}):
		return "kind", fmt.Errorf("an earlier rule gives %s another kind", r.Resource)
	case r.Impact.Rank() == 0:
		return "impact", fmt.Errorf("%q must be prohibited, blocking or advisory", r.Impact)
	case strings.TrimSpace(r.Expression) == "":
		return "expression", errors.New("is required")
	}
	return "", nil
}

// resourceOf takes the kind from whichever rule on the resource gives it.
func resourceOf(name string, rules []Rule) audit.Resource {
	kind := ""
	for _, rule := range rules {
		if rule.Resource == name {
			kind = cmp.Or(kind, rule.Kind)
		}
	}
	parts := resourcePattern.FindStringSubmatch(name)
	return audit.API(parts[1], kind, parts[4], cmp.Or(parts[2], parts[3]))
}
