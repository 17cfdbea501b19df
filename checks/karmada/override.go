package karmada

import "upgrade-auditor/audit"

// override is an OverridePolicy or a ClusterOverridePolicy.
type override struct {
	*audit.Object
	overrideSpec
}

type overrideSpec struct {
	ResourceSelectors []resourceSelector `json:"resourceSelectors"`
	Rules             []overrideRule     `json:"overrideRules"`
	// The deprecated form has one rule's fields at the top level.
	overrideRule
}

type overrideRule struct {
	TargetCluster *affinity  `json:"targetCluster"`
	Overriders    overriders `json:"overriders"`
}

type overriders struct {
	Plaintext []struct{} `json:"plaintext"`
	Command   []struct{} `json:"commandOverrider"`
	Args      []struct{} `json:"argsOverrider"`
	Image     []struct {
		Predicate *struct {
			Path string `json:"path"`
		} `json:"predicate"`
	} `json:"imageOverrider"`
	Labels      []mapOverrider   `json:"labelsOverrider"`
	Annotations []mapOverrider   `json:"annotationsOverrider"`
	Fields      []fieldOverrider `json:"fieldOverrider"`
}

type mapOverrider struct {
	Value map[string]string `json:"value"`
}

type fieldOverrider struct {
	FieldPath string      `json:"fieldPath"`
	JSON      []operation `json:"json"`
	YAML      []operation `json:"yaml"`
}

type operation struct {
	SubPath  string   `json:"subPath"`
	Operator string   `json:"operator"`
	Value    *ignored `json:"value"`
}

// ignored takes any JSON value and keeps nothing of it, as it may be a Secret's data.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// hasClassic reports whether there is an overrider other than a fieldOverrider.
func (o *overriders) hasClassic() bool {
	return len(o.Plaintext)+len(o.Command)+len(o.Args)+len(o.Image)+len(o.Labels)+len(o.Annotations) > 0
}

var (
	overridePolicies = audit.Body(policyAPI("OverridePolicy", "overridepolicies"), func(m *audit.Meta, body *specBody[overrideSpec]) *override {
		if len(body.Spec.Rules) == 0 {
			body.Spec.Rules = nil // Its mutating webhook drops empty lists. The cluster-scoped kind has no such webhook.
		}
		return &override{m.Object, body.Spec}
	})
	clusterOverridePolicies = audit.Body(policyAPI("ClusterOverridePolicy", "clusteroverridepolicies"), func(m *audit.Meta, body *specBody[overrideSpec]) *override {
		return &override{m.Object, body.Spec}
	})

	overrideInputs = audit.Inputs{overridePolicies, clusterOverridePolicies}
)

func eachOverride(c *audit.Context, judge func(*override)) {
	overridePolicies.Each(c, judge)
	clusterOverridePolicies.Each(c, judge)
}

// forOverrides makes the Check of a rule that judges each override policy alone.
func forOverrides(judge func(*audit.Context, *override)) func(*audit.Context) {
	return func(c *audit.Context) { eachOverride(c, func(o *override) { judge(c, o) }) }
}

func (o *override) eachAffinity(visit func(path, *affinity)) {
	if o.TargetCluster != nil {
		visit(at("spec.targetCluster"), o.TargetCluster)
	}
	for i := range o.Rules {
		if target := o.Rules[i].TargetCluster; target != nil {
			visit(at("spec.overrideRules[].targetCluster", i), target)
		}
	}
}
