package faults

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

func (s *scene) patchCRD(t *testing.T, operations string) {
	_, err := s.server.Dynamic.Resource(crds).Patch(t.Context(), "widgets."+s.group, types.JSONPatchType, []byte(operations), metav1.PatchOptions{})
	require.NoError(t, err)
}

func (s *scene) serveVersion(t *testing.T, index int, served bool) {
	s.patchCRD(t, fmt.Sprintf(`[{"op": "replace", "path": "/spec/versions/%d/served", "value": %t}]`, index, served))
}

func (s *scene) deleteCRD(t *testing.T) {
	require.Eventually(t, func() bool {
		return apierrors.IsNotFound(s.server.Dynamic.Resource(crds).Delete(t.Context(), "widgets."+s.group, metav1.DeleteOptions{}))
	}, lab.Patience, lab.Tick)
}

// awaitAbsent waits until there is no trace of widgets.
func (s *scene) awaitAbsent(t *testing.T) {
	t.Helper()
	s.awaitFindings(t, widgetRule)
	s.await(t, func(t *assert.CollectT, _ *audit.Report) {
		assert.NotContains(t, s.metrics(t), "widgets."+s.group)
		assert.NotContains(t, s.metrics(t), `resource_kind="Widget"`)
	})
}

func testCRDLifecycle(t *testing.T, c *lab.Cluster) {
	const bound = 5 * time.Second
	s := emptyScene(t, c)
	s.timing = patientTiming()
	s.startAs(t, lab.AdminToken)
	s.awaitAbsent(t)
	s.proxy.await(t, "watch configmaps", 1)
	s.othersGoOn(t)
	goroutines := s.goroutines()
	require.Positive(t, goroutines)

	awaitVersion := func(version string) {
		s.await(t, func(t *assert.CollectT, report *audit.Report) {
			require.Equal(t, audit.Failed, result(report, widgetRule).State)
			require.Equal(t, s.group+"/"+version, result(report, widgetRule).Findings[0].APIVersion)
		})
	}
	s.define(t, "v1", "v2", "v9")
	within(t, bound, "CRD added", func() {
		c.Apply(t, s.widget("old", bad))
		awaitVersion("v2")
	})
	s.serveVersion(t, 1, false)
	within(t, bound, "served version changed", func() { awaitVersion("v1") })
	s.serveVersion(t, 0, false)
	within(t, bound, "only an unknown version served", func() { s.awaitUnknown(t, widgetRule, audit.CauseFailed, "served as v9", "old") })
	s.deleteCRD(t)
	within(t, bound, "CRD deleted", func() { s.awaitAbsent(t) })

	for _, name := range []string{"second", "third"} {
		s.define(t, "v1")
		within(t, bound, "CRD re-created", func() {
			c.Apply(t, s.widget(name, bad))
			s.awaitFindings(t, widgetRule, name)
		})
		s.deleteCRD(t)
	}
	within(t, bound, "CRD deleted", func() { s.awaitAbsent(t) })
	s.awaitFresh(t)
	s.awaitGoroutines(t, goroutines)
	assert.Eventually(t, func() bool { return s.proxy.openWatches() == 1 }, lab.Patience, lab.Tick)
}

// backend is a server that the API server calls, and that can be down.
type backend struct {
	*httptest.Server
	down atomic.Bool
}

func newBackend(t *testing.T, handler http.HandlerFunc) *backend {
	b := &backend{}
	b.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.down.Load() {
			panic(http.ErrAbortHandler)
		}
		handler(w, r)
	}))
	b.Config.ErrorLog = noLog
	b.StartTLS()
	t.Cleanup(b.Close)
	return b
}

func convert(w http.ResponseWriter, r *http.Request) {
	var review struct {
		Request struct {
			UID, DesiredAPIVersion string
			Objects                []*unstructured.Unstructured
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&review)
	for _, object := range review.Request.Objects {
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
	}
	writeJSON(w, http.StatusOK, map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": map[string]any{
		"uid": review.Request.UID, "convertedObjects": review.Request.Objects, "result": metav1.Status{Status: metav1.StatusSuccess},
	}})
}

func testConversionWebhook(t *testing.T, c *lab.Cluster) {
	s := emptyScene(t, c)
	webhook := newBackend(t, convert)
	s.define(t, "v1", "v2")
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}))
	s.patchCRD(t, fmt.Sprintf(`[{"op": "add", "path": "/spec/conversion", "value": {"strategy": "Webhook",
		"webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"url": %q, "caBundle": %q}}}}]`, webhook.URL, ca))
	c.Apply(t, s.widget("old", bad)+s.setting("old", bad))
	s.run(t)

	webhook.down.Store(true)
	c.Apply(t, s.widget("new", bad)) // The stored version needs no webhook.
	// The server itself keeps quiet for the first 30 seconds.
	within(t, 3*time.Minute, "webhook down to unknown", func() { s.awaitUnknown(t, widgetRule, audit.CauseStale, "conversion webhook", "old") })
	s.othersGoOn(t)
	s.requireOnlyWidgetsUnknownAfresh(t)
	webhook.down.Store(false)
	s.swap(t)
	s.awaitHealed(t)
}

func (s *scene) requireOnlyWidgetsUnknownAfresh(t *testing.T) {
	t.Helper()
	report := s.fresh(t)
	require.Equal(t, audit.Unknown, result(report, widgetRule).State)
	require.Equal(t, audit.Failed, result(report, settingRule).State)
}

func testAggregatedAPI(t *testing.T, c *lab.Cluster) {
	s := emptyScene(t, c)
	prefix := "/apis/" + s.group + "/v1"
	widgets := lab.Objects(t, s.widget("old", bad))
	api := newBackend(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case prefix:
			writeJSON(w, http.StatusOK, metav1.APIResourceList{GroupVersion: s.group + "/v1", APIResources: []metav1.APIResource{
				{Name: "widgets", SingularName: "widget", Kind: "Widget", Namespaced: true, Verbs: []string{"list"}},
			}})
		case prefix + "/widgets":
			writeJSON(w, http.StatusOK, map[string]any{"items": widgets})
		default:
			http.NotFound(w, r)
		}
	})
	apiService := func(service string) string {
		return fmt.Sprintf(`---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.%[1]s}
spec: {group: %[1]s, version: v1, groupPriorityMinimum: 100, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: %s, name: %s, port: %d}}
`, s.group, s.namespace, service, api.Listener.Addr().(*net.TCPAddr).Port)
	}
	c.Apply(t, s.setting("old", bad)+fmt.Sprintf(
		"---\napiVersion: v1\nkind: Service\nmetadata: {name: api, namespace: %s}\nspec: {type: ExternalName, externalName: 127.0.0.1}\n", s.namespace))

	c.Apply(t, apiService("missing"))
	s.timing.Poll = min(s.timing.Poll, 10*time.Second)
	s.startAs(t, lab.AdminToken)
	s.awaitUnknown(t, widgetRule, audit.CauseFailed, "repair or delete its APIService")
	s.othersGoOn(t)
	s.requireOnlyWidgetsUnknownAfresh(t)

	c.Apply(t, apiService("api"))
	s.awaitBoth(t, "old")
	api.down.Store(true)
	s.await(t, func(t *assert.CollectT, report *audit.Report) { // The cause depends on whether discovery notices before a list does.
		require.Equal(t, audit.Unknown, result(report, widgetRule).State)
		require.Regexp(t, "^widgets.*(aggregated API|APIService)", result(report, widgetRule).Reason)
		require.Equal(t, []string{"old"}, found(report, widgetRule))
	})
	s.othersGoOn(t)
	api.down.Store(false)
	s.awaitBoth(t, "old")

	c.Delete(t, apiService("api"))
	s.awaitAbsent(t)
	s.awaitFresh(t)
}

func testOddObjects(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c).run(t)
	for _, odd := range []struct {
		size  any
		cause audit.Cause
	}{{"large", audit.CauseUndecodable}, {unlucky, audit.CausePanic}, {"[1, {a: b}]", audit.CauseUndecodable}} {
		c.Apply(t, s.widget("odd", odd.size))
		s.awaitUnknown(t, widgetRule, odd.cause, "Widget "+s.namespace+"/odd", "old")
		s.othersGoOn(t)
		s.awaitFresh(t)
		c.Delete(t, s.widget("odd", odd.size))
		s.awaitBoth(t, "old")
	}
	c.Apply(t, s.widget("huge", bad)+"padding: "+strings.Repeat("x", 1<<20))
	s.awaitFindings(t, widgetRule, "huge", "old")
	s.awaitFresh(t)
}

func testPolledInputs(t *testing.T, c *lab.Cluster) {
	const listed, fetched = "test.listed", "test.fetched"
	s := newScene(t, c)
	s.timing.Poll = min(s.timing.Poll, 10*time.Second)
	s.packs[0].Rules = []audit.Rule{
		judgeWidgets(listed, widgetsOf(s.group, "widgets").Via(audit.PollList)),
		judgeWidgets(fetched, widgetsOf(s.group, "widgets").Via(audit.PollGet).Named(s.namespace, "old")),
	}
	s.startAs(t, lab.AdminToken)
	s.awaitFindings(t, listed, "old")
	s.awaitFindings(t, fetched, "old")
	assert.Zero(t, s.proxy.count("watch widgets"))

	// A 404 that does not name the object is not its absence.
	s.proxy.inject(on(map[string]fault{"list widgets": refuse(http.StatusServiceUnavailable), "list old": refuse(http.StatusNotFound)}))
	s.awaitUnknown(t, listed, audit.CauseStale, "list failed", "old")
	s.awaitUnknown(t, fetched, audit.CauseStale, "get failed", "old")
	s.swap(t)
	s.proxy.mend()
	s.awaitFindings(t, listed, "new")
	s.awaitFindings(t, fetched)
	s.awaitFresh(t)
}
