package faults

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

const roleBinding = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: upgrade-auditor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: upgrade-auditor}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: auditor}]
`

func testRights(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c)
	allowOnWidgets := func(verbs string) {
		c.Apply(t, fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: upgrade-auditor}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
- {apiGroups: [%s], resources: [widgets], verbs: [%s]}
---`, s.group, verbs)+roleBinding)
	}
	widgets := "widgets." + s.group

	s.startAs(t, lab.AuditorToken)
	s.awaitUnknown(t, widgetRule, audit.CauseForbidden, widgets+": list is forbidden")
	s.awaitUnknown(t, settingRule, audit.CauseForbidden, "configmaps: list is forbidden")
	assert.Equal(t, audit.VerdictUnknown, s.collector.Report().Verdict)

	allowOnWidgets("list")
	s.awaitUnknown(t, widgetRule, audit.CauseForbidden, widgets+": watch is forbidden", "old")
	allowOnWidgets("list, watch")
	within(t, time.Minute, "granted to healed", func() { s.awaitBoth(t, "old") })

	allowOnWidgets("get")
	within(t, 3*time.Minute, "revoked to unknown", func() {
		s.awaitUnknown(t, widgetRule, audit.CauseForbidden, widgets+": watch is forbidden", "old")
	})
	s.othersGoOn(t)
	s.swap(t)
	defer s.always(neverTrustsOld(t))()
	allowOnWidgets("list, watch")
	s.awaitHealed(t)
}

// accept makes one token stand for the admin's. The API server refuses any other.
func accept(token string) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Header.Get("Authorization") == "Bearer "+token {
			r.Header.Set("Authorization", "Bearer "+lab.AdminToken)
		}
		server.ServeHTTP(w, r)
	}
}

func replaceInFile(t *testing.T, path, old, replacement string) {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.Rename(lab.WriteFile(t, "next", strings.Replace(string(content), old, replacement, 1)), path))
}

func testTokenFile(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c)
	tokenFile, kubeconfig := lab.WriteFile(t, "token", "first-secret"), lab.WriteKubeconfig(t, s.proxy.url, "")
	replaceInFile(t, kubeconfig, `token: ""`, "tokenFile: "+tokenFile)
	s.rotateToken(t, kubeconfig, tokenFile)
}

func testRewrittenKubeconfig(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c)
	kubeconfig := lab.WriteKubeconfig(t, s.proxy.url, "first-secret")
	s.rotateToken(t, kubeconfig, kubeconfig)
}

func (s *scene) rotateToken(t *testing.T, kubeconfig, holder string) {
	s.proxy.inject(accept("first-secret"))
	s.start(t, kubeconfig)
	s.awaitBoth(t, "old")

	s.proxy.inject(accept("second-secret"))
	s.awaitUnknown(t, widgetRule, audit.CauseStale, "renew the credentials", "old")
	assert.NotContains(t, summarize(s.collector.Report())+s.metrics(t), "first-secret")
	s.swap(t)
	replaceInFile(t, holder, "first-secret", "second-secret")
	within(t, 30*time.Second, "new token to healed", func() { s.awaitHealed(t) })
}
