package lab_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"upgrade-auditor/internal/lab"
)

func TestObjectsSurviveARestart(t *testing.T) {
	const widget = `
apiVersion: example.com/v1
kind: Widget
metadata: {name: one, namespace: new}
`
	c := lab.Start(t, lab.Options{})
	c.InstallCRD(t, "example.com", "Widget", "widgets", true, "v1", "v1beta1")
	c.Apply(t, "---\n# nothing\n---"+widget+"spec: {size: 1}\n---"+widget+"spec: {size: 2}\nstatus: {phase: Up}")

	c.KillAPIServer(t)
	c.StartAPIServer(t)
	assert.Equal(t, "2 Up", c.Kubectl(t, "get", "widget/one", "-n", "new", "-o", "jsonpath={.spec.size} {.status.phase}"))

	c.Delete(t, widget)
	assert.Empty(t, c.Kubectl(t, "get", "widgets", "-A", "-o", "name"))
}

func TestOlderVersion(t *testing.T) {
	c := lab.Start(t, lab.Options{Version: "1.24"})
	assert.Contains(t, c.Kubectl(t, "get", "--raw", "/version"), `"gitVersion": "v1.24.`)
}
