package custom

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"upgrade-auditor/audit"
)

// subject is one resource and all expressions on it, which share one decoding of each object.
type subject struct {
	resource audit.Resource
	input    audit.Input[offender]
	// inFiles tells whether files hold any object of the resource.
	inFiles     audit.Input[struct{}]
	expressions []*expression
}

// offender is an object that some expression did not pass.
type offender struct {
	*audit.Object
	outcomes []outcome // by expression
}

// members is an object's top level, not yet decoded.
type members map[string]jsontext.Value

func newSubject(resource audit.Resource) *subject {
	s := &subject{resource: resource}
	s.inFiles = audit.Metadata(resource, func(*audit.Meta) *struct{} { return &struct{}{} }).Via(audit.FilesOnly)
	s.input = audit.Body(resource, s.reduce)
	return s
}

func (s *subject) reduce(meta *audit.Meta, body *members) *offender {
	outcomes := make([]outcome, len(s.expressions))
	object, err := s.decode(meta.Type, *body)
	for i, expr := range s.expressions {
		if err != nil {
			outcomes[i].failure = "it holds a number that is out of range"
		} else {
			outcomes[i] = expr.evaluate(object)
		}
	}
	if !slices.ContainsFunc(outcomes, func(o outcome) bool { return o != outcome{} }) {
		return nil
	}
	return &offender{meta.Object, outcomes}
}

// decode builds CEL's variable from the members that some expression reads.
func (s *subject) decode(t *audit.Type, body members) (map[string]any, error) {
	object := map[string]any{}
	for name, text := range body {
		if !slices.ContainsFunc(s.expressions, func(e *expression) bool { return e.reads(name) }) {
			continue
		}
		var value any
		if err := kjson.Unmarshal(text, &value); err != nil { // Unlike other decoders, it keeps integers.
			return nil, err
		}
		object[name] = value
	}
	object["apiVersion"], object["kind"] = t.APIVersion, t.Kind // The items of a list lack them.
	return object, nil
}

func (s *subject) add(rule Rule, expr *expression) audit.Rule {
	index := len(s.expressions)
	s.expressions = append(s.expressions, expr)
	source := strings.Join(strings.Fields(rule.Expression), " ")
	message := cmp.Or(strings.TrimSpace(rule.Message), "does not satisfy "+source)
	return audit.Rule{
		ID: rule.ID, Impact: rule.Impact, Summary: message, Source: "customRules in the configuration",
		Why:    fmt.Sprintf("Every object of %s must satisfy: %s", rule.Resource, source),
		Fix:    cmp.Or(strings.TrimSpace(rule.Fix), "Change the object so that it satisfies the rule's expression."),
		Inputs: audit.Inputs{s.input, s.inFiles},
		Check: func(c *audit.Context) {
			s.input.Each(c, func(o *offender) {
				switch result := o.outcomes[index]; {
				case result.failure != "":
					c.Unknown("the expression failed on %s: %s", o.Object, result.failure)
				case result.violated:
					c.Add(o.Object, audit.Problem{Message: message})
				}
			})
			s.checkPresence(c)
		},
	}
}

// checkPresence keeps a misspelt resource, which has no objects, from passing for a clean one.
func (s *subject) checkPresence(c *audit.Context) {
	switch {
	case c.Scope() != audit.ScopeCluster:
		if !s.inFiles.Any(c) {
			c.Skip("the files hold no %s", s.resource)
		}
	case !c.Serves(s.resource.Group):
		c.Skip("the cluster does not serve the group %s", s.resource.Group)
	case !c.ServesResource(s.resource):
		c.Unknown("the cluster has no resource %s; correct the rule's resource, or disable the rule", s.resource)
	}
}
