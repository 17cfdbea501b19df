package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Binary builds the auditor once per test process, with the race detector if the test has it.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	require.NoError(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})

	// Test processes share the path. Each builds beside it and renames, so none runs half a file.
	path := filepath.Join(Root(), ".tools", fmt.Sprintf("build-race-%t", race), "upgrade-auditor")
	own := fmt.Sprintf("%s.%d", path, os.Getpid())
	cmd := exec.Command("go", "build", fmt.Sprintf("-race=%t", race), "-o", own, "./cmd/upgrade-auditor")
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return path, os.Rename(own, path)
})

// Command prepares a run of the auditor that can find no cluster but those its arguments name.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(t.TempDir(), "none"), "KUBERNETES_SERVICE_HOST=",
		"GORACE=atexit_sleep_ms=0")
	return cmd
}

// Run runs the auditor to its end.
func Run(t testing.TB, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	return Exec(t, Command(t, args...))
}
