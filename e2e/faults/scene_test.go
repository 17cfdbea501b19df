package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

// The rules of a scene. Widgets are custom resources, which come as JSON; ConfigMaps come as protobuf.
const (
	widgetRule  = "test.widget"
	resizedRule = "test.resized"
	settingRule = "test.setting"
)

// Sizes of a widget.
const (
	good    = 1
	bad     = -1
	unlucky = 13 // makes the rule panic
)

// scene gives a test its own namespace, API group, proxy and auditor on a shared server.
type scene struct {
	*auditor
	proxy            *proxy
	namespace, group string
	widgets          audit.Input[widget]
}

type widget struct {
	*audit.Object
	size int
}

type widgetBody struct {
	Spec struct {
		Size int `json:"size"`
	} `json:"spec"`
}

type settingBody struct {
	Data audit.Labels `json:"data"`
}

func widgetsOf(group, plural string) audit.Input[widget] {
	return audit.Body(audit.API(group, "Widget", plural, "v2", "v1"), func(m *audit.Meta, b *widgetBody) *widget { return &widget{m.Object, b.Spec.Size} })
}

func judgeWidgets(id string, widgets audit.Input[widget]) audit.Rule {
	return audit.Rule{ID: id, Impact: audit.Blocking, Inputs: audit.Inputs{widgets}, Check: func(c *audit.Context) {
		widgets.Each(c, func(w *widget) {
			if w.size == unlucky {
				panic("unlucky")
			} else if w.size < 0 {
				c.Report(w.Object, "spec.size", "the size is %d", w.size)
			}
		})
	}}
}

// emptyScene has no CRD yet, and its auditor is not started.
func emptyScene(t *testing.T, c *lab.Cluster) *scene {
	name := strings.ToLower(strings.NewReplacer("/", "-", "_", "-", ".", "-").Replace(t.Name()))
	s := &scene{proxy: newProxy(t, c), namespace: name, group: name + ".example.com"}
	resized := func(before, after *widget) bool { return before.size != after.size }
	s.widgets = widgetsOf(s.group, "widgets").Tracking(resized)
	settings := audit.Body(audit.ConfigMaps, func(m *audit.Meta, b *settingBody) *widget {
		if b.Data.Get("size") != fmt.Sprint(bad) {
			return nil
		}
		return &widget{m.Object, bad}
	}).Within(name)
	s.auditor = &auditor{server: c, timing: timing(), packs: []*audit.Pack{{Name: "test", Rules: []audit.Rule{
		judgeWidgets(widgetRule, s.widgets), judgeWidgets(settingRule, settings),
		{ID: resizedRule, Impact: audit.Blocking, OnChanges: true, Inputs: audit.Inputs{s.widgets}, Check: func(c *audit.Context) {
			s.widgets.EachChange(c, resized, func(change audit.Change[widget]) { c.Report(change.After.Object, "spec.size", "it was resized") })
		}},
	}}}}
	return s
}

// newScene has a bad widget and a bad setting, both named "old". Its auditor is not started.
func newScene(t *testing.T, c *lab.Cluster) *scene {
	s := emptyScene(t, c)
	s.define(t, "v1")
	c.Apply(t, s.widget("old", bad)+s.setting("old", bad))
	return s
}

// run starts the auditor behind the proxy, and waits for the findings of a new scene.
func (s *scene) run(t *testing.T) *scene {
	s.startAs(t, lab.AdminToken)
	s.awaitBoth(t, "old")
	return s
}

func (s *scene) startAs(t *testing.T, token string) {
	s.start(t, lab.WriteKubeconfig(t, s.proxy.url, token))
}

func (s *scene) addRules(rules ...audit.Rule) { s.packs[0].Rules = append(s.packs[0].Rules, rules...) }

func (s *scene) define(t *testing.T, versions ...string) {
	s.server.InstallCRD(t, s.group, "Widget", "widgets", true, versions...)
}

func (s *scene) widget(name string, size any) string {
	return fmt.Sprintf("---\napiVersion: %s/v1\nkind: Widget\nmetadata: {name: %s, namespace: %s}\nspec: {size: %v}\n", s.group, name, s.namespace, size)
}

func (s *scene) setting(name string, size int) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}\ndata: {size: '%d'}\n", name, s.namespace, size)
}

// swap replaces the objects named "old" with bad ones named "new".
func (s *scene) swap(t *testing.T) {
	s.server.Delete(t, s.widget("old", bad)+s.setting("old", bad))
	s.server.Apply(t, s.widget("new", bad)+s.setting("new", bad))
}

func (s *scene) awaitBoth(t *testing.T, names ...string) {
	t.Helper()
	s.awaitFindings(t, widgetRule, names...)
	s.awaitFindings(t, settingRule, names...)
}

// awaitHealed waits for the result of swap, and compares it with a fresh audit.
func (s *scene) awaitHealed(t *testing.T) {
	t.Helper()
	s.awaitBoth(t, "new")
	s.awaitFresh(t)
	assert.Empty(t, found(s.collector.Report(), resizedRule))
}

// othersGoOn checks that the rule on settings still follows changes.
func (s *scene) othersGoOn(t *testing.T) {
	t.Helper()
	s.server.Apply(t, s.setting("probe", bad))
	s.await(t, func(t *assert.CollectT, report *audit.Report) {
		assert.Equal(t, audit.Failed, result(report, settingRule).State)
		assert.Contains(t, found(report, settingRule), "probe")
	})
	s.server.Delete(t, s.setting("probe", bad))
}
