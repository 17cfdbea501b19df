// Package faults breaks what lies between the auditor and a real API server, and checks that the auditor
// says so, keeps what it knew, and heals. Clocks are shortened unless REAL_CLOCKS=1, which also checks the promised times.
package faults

import (
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"upgrade-auditor/internal/cluster"
	"upgrade-auditor/internal/lab"
)

var realClocks = os.Getenv("REAL_CLOCKS") == "1"

func TestMain(m *testing.M) {
	if !realClocks { // These are client-go's pings.
		os.Setenv("HTTP2_READ_IDLE_TIMEOUT_SECONDS", "4")
		os.Setenv("HTTP2_PING_TIMEOUT_SECONDS", "8")
	}
	os.Exit(m.Run())
}

func timing() cluster.Timing {
	if realClocks {
		return cluster.DefaultTiming
	}
	return cluster.Timing{
		Discovery: 400 * time.Millisecond, Grace: 3 * time.Second, FirstGrace: 2 * time.Second,
		Answer: 5 * time.Second, List: 15 * time.Second, Watch: 2 * time.Second,
		Retry: 800 * time.Millisecond, Forbidden: time.Second, Poll: time.Second, Linger: time.Second,
	}
}

// patientTiming is for tests in which nothing may become unknown, however loaded the machine is.
func patientTiming() cluster.Timing {
	patient := timing()
	if !realClocks {
		patient.Grace, patient.FirstGrace, patient.Watch = lab.Patience, lab.Patience, lab.Patience
	}
	return patient
}

// within runs a wait, and on real clocks holds it to its promised bound.
func within(t *testing.T, bound time.Duration, what string, wait func()) {
	t.Helper()
	start := time.Now()
	wait()
	if realClocks {
		t.Logf("%s: %.1fs of %s", what, time.Since(start).Seconds(), bound)
		assert.Less(t, time.Since(start), bound, what)
	}
}

type serverTests map[string]func(*testing.T, *lab.Cluster)

// together runs all tests at once. They mostly wait, and t.Parallel would run only one for each core.
func together(t *testing.T, c *lab.Cluster, tests serverTests) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	running.Wait()
}

func startServer(t *testing.T, version string) *lab.Cluster {
	// These would call the webhooks under audit, or hold on to what a test deletes.
	return lab.Start(t, lab.Options{Version: version, Flags: []string{
		"--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,StorageObjectInUseProtection",
	}})
}

func TestFaults(t *testing.T) {
	t.Parallel()
	together(t, startServer(t, ""), serverTests{
		"quiet":              testQuiet,
		"silent connection":  testSilentConnection,
		"stuck watch":        testStuckWatch,
		"expired watch":      testExpiredWatch,
		"cut list":           testCutList,
		"busy":               testBusy,
		"errors":             testErrors,
		"errors in a watch":  testErrorsInWatch,
		"hanging lists":      testHangingLists,
		"starting server":    testStartingServer,
		"rights":             testRights,
		"token file":         testTokenFile,
		"kubeconfig":         testRewrittenKubeconfig,
		"CRD":                testCRDLifecycle,
		"conversion webhook": testConversionWebhook,
		"aggregated API":     testAggregatedAPI,
		"odd objects":        testOddObjects,
		"polled":             testPolledInputs,
	})
}
