// Package lab runs real programs for tests: a Kubernetes control plane, the auditor's binary and
// whatever else tools/install provides. Everything listens on loopback and ends with the test.
package lab

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns the repository's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// FindTool looks for a program in .tools/bin, KUBEBUILDER_ASSETS and PATH, in that order.
func FindTool(name string) (string, error) {
	for _, dir := range []string{filepath.Join(Root(), ".tools", "bin"), os.Getenv("KUBEBUILDER_ASSETS")} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(name)
}

// Tool returns the path of a program. Without the program the test is skipped, or fails if CI is set.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := FindTool(name)
	if err != nil {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("%s is missing: run `make tools`", name)
	}
	return path
}

// Output runs a tool that must succeed and returns its standard output.
func Output(t testing.TB, tool string, args ...string) string {
	t.Helper()
	stdout, stderr, code := Exec(t, exec.Command(Tool(t, tool), args...))
	require.Zerof(t, code, "%s %s\n%s%s", tool, strings.Join(args, " "), stdout, stderr)
	return stdout
}

// Exec runs a command to its end.
func Exec(t testing.TB, cmd *exec.Cmd) (stdout, stderr string, code int) {
	t.Helper()
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errOut
	cmd.SysProcAttr = dieWithParent()
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "starting %s: %v", cmd.Path, err)
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// WriteFile writes a file into a new temporary folder and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
