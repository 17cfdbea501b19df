package custom_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/audit/audittest"
	"upgrade-auditor/checks/custom"
)

const deployments = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: floating, namespace: web}
spec: {replicas: 1, template: {spec: {containers: [{image: "nginx:latest"}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pinned, namespace: web, labels: {owner: shop}}
spec: {replicas: 4, paused: true, template: {spec: {containers: [{image: "nginx:1.27"}]}}}
`

func rule(resource, expression string) custom.Rule {
	return custom.Rule{ID: "custom.mine", Resource: resource, Impact: audit.Blocking, Expression: expression}
}

func judge(t *testing.T, objects string, rules ...custom.Rule) []audit.RuleResult {
	t.Helper()
	pack, err := custom.NewPack(rules)
	require.NoError(t, err)
	require.NoError(t, audit.Validate([]*audit.Pack{pack}))
	return audittest.Audit(t, pack, audittest.Cluster{Objects: objects}).Rules
}

func names(result audit.RuleResult) []string {
	var names []string
	for _, f := range result.Findings {
		names = append(names, f.Name)
	}
	return names
}

func TestExpressionsFindViolators(t *testing.T) {
	for _, expression := range []string{
		`object.spec.template.spec.containers.all(c, !c.image.endsWith(':latest'))`,
		`object.spec.replicas % 2 == 0 && type(object.spec.replicas) == int`,
		`object.spec.replicas > 1.5`,
		`object.?metadata.?labels.owner.hasValue()`,
		`has(object.spec.paused) && !has(object.status)`,
		`object.spec.?paused.orValue(false)`,
		`object['spec'].replicas == 4`,
		`[object].all(o, o.spec.replicas == 4)`,
		`'spec' in object && object.metadata.name.upperAscii() == 'PINNED'`,
		`sets.contains(['1.27'], object.spec.template.spec.containers.map(c, c.image.split(':')[1]).distinct())`,
		`object.apiVersion == 'apps/v1' && object.kind == 'Deployment' && object.metadata.name == 'pinned'`,
	} {
		result := judge(t, deployments, rule("apps/v1/deployments", expression))[0]
		assert.Equal(t, audit.Failed, result.State, "%s: %s", expression, result.Reason)
		assert.Equal(t, []string{"floating"}, names(result), expression)
	}
}

func TestRulesOnOneResourceShareAnInputButNotAnAnswer(t *testing.T) {
	rules := []custom.Rule{
		{ID: "custom.a", Resource: "apps/v1/deployments", Impact: audit.Advisory, Expression: "object.spec.replicas < 2", Message: "is 100% too big", Fix: "Shrink it."},
		{ID: "custom.b", Resource: "apps/v1/deployments", Impact: audit.Blocking, Expression: "object.metadata.labels.owner == 'bank'"},
		{ID: "custom.c", Resource: "apps/v1/deployments", Impact: audit.Blocking, Expression: "true"},
	}
	results := judge(t, deployments, rules...)
	require.Equal(t, []string{"pinned"}, names(results[0]))
	assert.Equal(t, "is 100% too big", results[0].Findings[0].Message)
	assert.Equal(t, "Shrink it.", results[0].Findings[0].Fix)
	assert.Equal(t, audit.Failed, results[0].State)

	assert.Equal(t, audit.Unknown, results[1].State)
	assert.Contains(t, results[1].Reason, "Deployment web/floating: no such key: labels")
	assert.Equal(t, []string{"pinned"}, names(results[1]), "one error hides no finding")
	assert.Equal(t, audit.Passed, results[2].State)

	pack, err := custom.NewPack(rules)
	require.NoError(t, err)
	assert.Len(t, audit.Options{}.Declarations([]*audit.Pack{pack}, audit.ScopeCluster), 1)
}

func TestErrorsNeverQuoteTheObject(t *testing.T) {
	const secret = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "data": {"password": "hunter2("}}`
	for _, expression := range []string{
		`int(object.data.password) > 0`,
		`object.data[object.data.password] == ''`,
		`'a'.matches(object.data.password)`,
		`timestamp(object.data.password) > timestamp(0)`,
		`duration(object.data.password) > duration('1s')`,
		`timestamp(0).getHours(object.data.password) > 0`,
		`object.data.password`,
	} {
		result := judge(t, secret, rule("v1/secrets", expression))[0]
		assert.Equal(t, audit.Unknown, result.State, expression)
		assert.Contains(t, result.Reason, "Secret db", expression)
		assert.NotContains(t, result.Reason, "hunter2", expression)
	}
}

func TestCostIsLimited(t *testing.T) {
	const object = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"n": 100}}`
	const each = "lists.range(object.spec.n).all"
	result := judge(t, object, rule("v1/pods", fmt.Sprintf("%[1]s(a, %[1]s(b, %[1]s(c, %[1]s(d, a+b+c+d >= 0))))", each)))[0]
	assert.Equal(t, audit.Unknown, result.State)
	assert.Contains(t, result.Reason, "cost limit")
}

func TestKindFindsAnIrregularPlural(t *testing.T) {
	mice := rule("example.com/v1/mice", "false")
	mice.Kind = "Mouse"
	assert.Equal(t, []string{"m"}, names(judge(t, "{apiVersion: example.com/v1, kind: Mouse, metadata: {name: m}}", mice)[0]))
}

func TestBadRulesNameTheirKey(t *testing.T) {
	for _, c := range []struct {
		key, want string
		spoil     func(*custom.Rule)
	}{
		{"id", `must start with "custom."`, func(r *custom.Rule) { r.ID = "mine" }},
		{"id", "twice", func(r *custom.Rule) { r.ID = "custom.first" }},
		{"resource", "group/version/plural", func(r *custom.Rule) { r.Resource = "apps/deployments" }},
		{"resource", "group/version/plural", func(r *custom.Rule) { r.Resource = "v1/pods/log" }},
		{"resource", "group/version/plural", func(r *custom.Rule) { r.Resource = "v1/*" }},
		{"resource", "lower case", func(r *custom.Rule) { r.Resource = "v1/Pod" }},
		{"kind", "another kind", func(r *custom.Rule) { r.Kind = "Pea" }},
		{"impact", "advisory", func(r *custom.Rule) { r.Impact = "bad" }},
		{"expression", "required", func(r *custom.Rule) { r.Expression = " " }},
		{"expression", "Syntax error", func(r *custom.Rule) { r.Expression = "object.spec ==" }},
		{"expression", "undeclared reference to 'self'", func(r *custom.Rule) { r.Expression = "self.ok" }},
		{"expression", "must give a bool, not int", func(r *custom.Rule) { r.Expression = "size(object.spec)" }},
		{"expression", "matches", func(r *custom.Rule) { r.Expression = "object.kind.matches('(')" }},
	} {
		first, second := rule("v1/pods", "true"), rule("v1/pods", "true")
		first.ID, first.Kind = "custom.first", "Pod"
		c.spoil(&second)
		_, err := custom.NewPack([]custom.Rule{first, second})
		var bad *custom.RuleError
		require.ErrorAs(t, err, &bad, c.want)
		assert.Equal(t, 1, bad.Index)
		assert.Equal(t, c.key, bad.Key)
		assert.ErrorContains(t, bad.Err, c.want)
		assert.NotContains(t, err.Error(), "\n")
	}
}
