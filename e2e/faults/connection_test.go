package faults

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/lab"
)

func testQuiet(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c)
	s.timing.Answer = max(s.timing.Answer, 10*time.Second)
	s.run(t)
	defer s.steady(t)()
	lists := s.proxy.count("list configmaps")
	time.Sleep(s.timing.Watch + s.timing.Answer + s.timing.Grace)
	s.proxy.await(t, "watch configmaps", 3)
	assert.Equal(t, lists, s.proxy.count("list configmaps"), "renewing a watch needs no list")
}

func testSilentConnection(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c)
	s.timing.Watch = max(s.timing.Watch, time.Minute) // Only the heartbeat can tell.
	s.run(t)
	s.proxy.silence(true)
	within(t, 3*time.Minute, "silent to unknown", func() {
		s.awaitUnknown(t, widgetRule, audit.CauseStale, "check the connection", "old")
		s.awaitUnknown(t, settingRule, audit.CauseStale, "check the connection", "old")
	})
	s.swap(t)
	defer s.always(neverTrustsOld(t))()
	s.proxy.silence(false)
	within(t, 30*time.Second, "silence over to healed", func() { s.awaitHealed(t) })
}

// neverTrustsOld is for after a swap that the auditor could not see: being in touch again is not being up to date.
func neverTrustsOld(t *testing.T) func(*audit.Report) {
	return func(report *audit.Report) {
		if result(report, widgetRule).State != audit.Unknown {
			assert.Equal(t, []string{"new"}, found(report, widgetRule))
		}
	}
}

// stallWatches makes every watch open and then give nothing, as behind a proxy that buffers.
func (s *scene) stallWatches(t *testing.T) {
	s.proxy.inject(on(map[string]fault{"watch widgets": stall, "watch configmaps": stall}))
	s.proxy.await(t, "watch widgets", 1)
	s.proxy.await(t, "watch configmaps", 1)
}

func testStuckWatch(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c).run(t)
	s.stallWatches(t)
	s.swap(t)
	within(t, 3*time.Minute, "stuck watch to healed", func() { s.awaitHealed(t) })
}

func testExpiredWatch(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c)
	s.timing = patientTiming()
	c.Apply(t, s.widget("resized", good))
	s.run(t)
	defer s.always(func(report *audit.Report) { assert.Zero(t, report.UnknownRules) })()

	s.stallWatches(t)
	s.swap(t)
	c.Apply(t, s.widget("resized", good+1))
	s.proxy.inject(expireOnce())
	s.awaitHealed(t)
	assert.Positive(t, s.proxy.count("list widgets"))
	s.proxy.await(t, "watch widgets", 2)

	c.Apply(t, s.widget("resized", good+2))
	s.awaitFindings(t, resizedRule, "resized")
}

func testCutList(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c)
	for i := range 10 { // These sort first, so that half a list has objects but not the bad one.
		c.Apply(t, s.widget(fmt.Sprint("a", i), good)+s.setting(fmt.Sprint("a", i), good))
	}
	s.run(t)
	stop := s.always(func(report *audit.Report) { assert.Len(t, report.Findings(), 2) })
	gone := errorEvent(http.StatusGone)
	s.proxy.inject(on(map[string]fault{"watch widgets": gone, "list widgets": cutInHalf, "watch configmaps": gone, "list configmaps": cutInHalf}))
	s.awaitUnknown(t, widgetRule, audit.CauseStale, "list failed", "old")
	s.awaitUnknown(t, settingRule, audit.CauseStale, "list failed", "old")
	stop()
	s.swap(t)
	s.proxy.mend()
	s.awaitHealed(t)
}

func testBusy(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c).run(t)
	start := time.Now()
	s.proxy.inject(refuse(http.StatusTooManyRequests))
	s.awaitUnknown(t, widgetRule, audit.CauseStale, "Too Many Requests", "old")
	s.swap(t)
	s.proxy.awaitTries(t, "widgets", 3)
	for _, request := range []string{"list apis", "watch widgets", "list widgets"} {
		assert.LessOrEqual(t, s.proxy.count(request), 2+int(time.Since(start)/(2*time.Second)), "%s ignores Retry-After", request)
	}
	defer s.always(neverTrustsOld(t))()
	s.proxy.mend()
	within(t, 30*time.Second, "429 over to healed", func() { s.awaitHealed(t) })
}

func testErrors(t *testing.T, c *lab.Cluster) {
	failing := refuse(http.StatusInternalServerError)
	testFailingWidgets(t, c, failing, failing)
}

func testErrorsInWatch(t *testing.T, c *lab.Cluster) {
	testFailingWidgets(t, c, refuse(http.StatusInternalServerError), errorEvent(http.StatusTooManyRequests))
}

func testFailingWidgets(t *testing.T, c *lab.Cluster, list, watch fault) {
	s := newScene(t, c).run(t)
	start := time.Now()
	s.proxy.inject(on(map[string]fault{"list widgets": list, "watch widgets": watch}))
	within(t, time.Minute, "errors to unknown", func() { s.awaitUnknown(t, widgetRule, audit.CauseStale, "widgets."+s.group, "old") })
	s.othersGoOn(t)
	s.swap(t)
	const rampUp = 7
	assert.LessOrEqual(t, s.proxy.tries("widgets"), rampUp+int(time.Since(start)/s.timing.Retry), "a storm of retries")
	defer s.always(neverTrustsOld(t))()
	s.proxy.inject(expireOnce())
	within(t, 30*time.Second, "errors over to healed", func() { s.awaitHealed(t) })
}

// More lists hang than may run at once.
func testHangingLists(t *testing.T, c *lab.Cluster) {
	const hanging = 9
	s := newScene(t, c)
	if !realClocks {
		s.timing.List = 2 * lab.Patience
	}
	for i := range hanging {
		s.addRules(judgeWidgets(fmt.Sprint("test.hanging-", i), s.widgets.Within(fmt.Sprint("hanging-", i))))
	}
	s.proxy.inject(on(map[string]fault{"list widgets": stall}))
	s.startAs(t, lab.AdminToken)
	within(t, 30*time.Second, "all lists started", func() {
		s.proxy.await(t, "list widgets", hanging+1)
		s.proxy.await(t, "watch configmaps", 1)
	})
	s.proxy.mend()
}

// A real start passes through these stages too quickly to be sure of meeting them.
func testStartingServer(t *testing.T, c *lab.Cluster) {
	s := newScene(t, c)
	s.timing = patientTiming()
	s.run(t)
	stop := s.steady(t)
	s.proxy.inject(refuse(http.StatusForbidden))
	s.proxy.await(t, "list apis", 2)
	s.proxy.awaitTries(t, "widgets", 2)

	withoutCRDs := on(map[string]fault{
		"list readyz": refuse(http.StatusInternalServerError), "list widgets": refuse(http.StatusNotFound), "watch widgets": refuse(http.StatusNotFound),
		"list apis": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = fmt.Fprint(w, `{"groups": [{"name": "apps", "versions": [{"version": "v1"}]}]}`)
		},
	})
	s.proxy.inject(withoutCRDs)
	s.proxy.await(t, "list readyz", 2)
	s.proxy.await(t, "list widgets", 1)

	latecomer := &auditor{server: c, packs: s.packs, timing: s.timing}
	latecomer.start(t, lab.WriteKubeconfig(t, s.proxy.url, lab.AdminToken))
	latecomer.awaitUnknown(t, widgetRule, audit.CauseFailed, "not ready")

	s.proxy.inject(nil)
	s.proxy.await(t, "list readyz", 2)
	latecomer.awaitFindings(t, widgetRule, "old")
	stop()
	s.swap(t)
	s.awaitHealed(t)
	require.Zero(t, s.collector.Report().UnknownRules)
}
