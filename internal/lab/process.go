package lab

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// Patience bounds every wait. It is long because tests share few cores under the race detector.
	Patience = 3 * time.Minute
	// Tick is the pause between two looks at something awaited.
	Tick = 50 * time.Millisecond

	logLinesOnFailure = 30
)

// Process is a program running in the background.
type Process struct {
	cmd    *exec.Cmd
	output lockedBuffer
	exited chan struct{}
}

// Spawn starts cmd and kills it when the test ends. A failed test shows the end of its output.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := spawn(t, cmd)
	t.Cleanup(func() { p.cleanUp(t) })
	return p
}

func spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	cmd.SysProcAttr = dieWithParent()
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(p.exited)
	}()
	return p
}

func (p *Process) cleanUp(t testing.TB) {
	p.Kill()
	if t.Failed() {
		lines := strings.Split(p.Logs(), "\n")
		t.Logf("%s:\n%s", filepath.Base(p.cmd.Path), strings.Join(lines[max(0, len(lines)-logLinesOnFailure):], "\n"))
	}
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Logs returns standard output and standard error so far.
func (p *Process) Logs() string { return p.output.String() }

// Signal sends a signal.
func (p *Process) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	require.NoError(t, p.cmd.Process.Signal(signal))
}

// Kill ends the process at once, if it still runs.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only when it has exited
	<-p.exited
}

// Wait waits for the process to exit and returns its exit code.
func (p *Process) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		t.Fatalf("%s did not exit", p.cmd.Path)
	}
	return p.cmd.ProcessState.ExitCode()
}

// AwaitOK waits until url answers 200, and fails at once if the process exits.
func (p *Process) AwaitOK(t testing.TB, client *http.Client, url string) {
	t.Helper()
	timeout := time.After(Patience)
	for {
		_, err := get(client, url)
		if err == nil {
			return
		}
		select {
		case <-p.exited:
			t.Fatalf("%s ended with %s before %s answered", p.cmd.Path, p.cmd.ProcessState, url)
		case <-timeout:
			t.Fatal(err)
		case <-time.After(Tick):
		}
	}
}

func get(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

var handedOut sync.Map

// FreeAddress returns an unused loopback host:port. The port lies below the ephemeral range, so
// that no outgoing connection takes it before a server binds it, or while the server restarts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	const firstPort, ports = 20000, 12000
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(ports))
		if _, taken := handedOut.LoadOrStore(address, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	t.Fatal("no free port")
	return ""
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
