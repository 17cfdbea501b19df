//go:build linux

// Package bench measures the built binary beside its peers. docs/performance.md explains how to run it.
package bench

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/lab"
)

var (
	objects = flag.Int("objects", 100_000, "objects in a cluster")
	seed    = flag.Int("seed", 1, "seed of the first shape; each further shape takes the next")
	shapes  = flag.String("shapes", "plain,kueue,huge,tiny,violations", "shapes of cluster, as fleet.py names them")
	runs    = flag.Int("runs", 3, "runs of each measurement, of which the median counts")
	idle    = flag.Duration("idle", 150*time.Second, "rest before steady memory is read; Go collects garbage every two minutes at the latest")
	peers   = flag.String("peers", "", "folder that may hold kube-state-metrics, odh-cli, kubent and pluto")
)

const us = "upgrade-auditor"

// program returns the path of the auditor or of a peer, or "" if that peer was not given.
func program(name string) string {
	path := filepath.Join(*peers, name)
	if name == us {
		path = filepath.Join(lab.Root(), "bin", us)
	} else if *peers == "" {
		return ""
	}
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

func eachShape(b *testing.B, run func(b *testing.B, shape string, seed int)) {
	require.NotEmpty(b, program(us), "run `make build` first")
	for i, shape := range strings.Split(*shapes, ",") {
		b.Run(shape, func(b *testing.B) { run(b, shape, *seed+i) })
	}
}

// table gathers samples by measure and program, and prints their medians when the benchmark ends.
type table struct {
	measures, programs []string
	samples            map[[2]string][]float64
}

func newTable(b *testing.B) *table {
	t := &table{programs: []string{us}, samples: map[[2]string][]float64{}}
	b.Cleanup(func() { t.print(b.Name()) })
	return t
}

func (t *table) add(measure, program string, value float64) {
	if !slices.Contains(t.measures, measure) {
		t.measures = append(t.measures, measure)
	}
	if !slices.Contains(t.programs, program) {
		t.programs = append(t.programs, program)
	}
	t.samples[[2]string{measure, program}] = append(t.samples[[2]string{measure, program}], value)
}

// quantile goes by nearest rank.
func quantile(samples []float64, q float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(math.Ceil(q*float64(len(samples))))-1]
}

// print gives each peer's figure with its ratio to ours, where more than 1 means that we do better.
func (t *table) print(title string) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\n%s\t%s\n", title, strings.Join(t.programs, "\t"))
	for _, measure := range t.measures {
		fmt.Fprint(w, measure)
		for _, program := range t.programs {
			fmt.Fprint(w, "\t")
			if samples := t.samples[[2]string{measure, program}]; samples != nil {
				fmt.Fprintf(w, "%.4g", quantile(samples, 0.5))
				if ours := t.samples[[2]string{measure, us}]; program != us && ours != nil {
					fmt.Fprintf(w, " (%.1fx)", quantile(samples, 0.5)/quantile(ours, 0.5))
				}
			}
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush()
}

// timed runs a program to its end, records its time and peak memory, and returns its output.
func (t *table) timed(b *testing.B, measure, name string, args ...string) []byte {
	// GNU time reports the peak of the program alone. A child of this process would count ours, which it has until exec.
	usage := filepath.Join(b.TempDir(), "usage")
	cmd := exec.Command(lab.Tool(b, "time"), append([]string{"-q", "-f", "%M", "-o", usage, program(name)}, args...)...)
	output, err := os.Create(filepath.Join(b.TempDir(), "output"))
	require.NoError(b, err)
	defer os.Remove(output.Name())
	defer output.Close()
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.Env = output, &stderr, append(os.Environ(), "HOME="+b.TempDir())
	start := time.Now()
	_ = cmd.Run() // Findings give a status other than 0.
	t.add(measure+", s", name, time.Since(start).Seconds())
	require.False(b, name == us && cmd.ProcessState.ExitCode() == 2 || cmd.ProcessState.Sys().(syscall.WaitStatus).Signaled(), stderr.String())
	t.add(measure+", peak MiB", name, number(b, read(b, usage))/1024)
	return []byte(read(b, output.Name()))
}

func read(b *testing.B, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(b, err)
	return string(content)
}

func number(b *testing.B, text string) float64 {
	value, err := strconv.ParseFloat(strings.Fields(text)[0], 64)
	require.NoError(b, err)
	return value
}

// cpuSeconds sums the scheduler's clocks of all threads, which are finer than the ticks in /proc/PID/stat.
func cpuSeconds(b *testing.B, p *lab.Process) (seconds float64) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.PID()))
	require.NoError(b, err)
	for _, thread := range threads {
		seconds += number(b, read(b, thread)) / 1e9
	}
	return seconds
}

// memory reads VmRSS or VmHWM, in MiB.
func memory(b *testing.B, p *lab.Process, field string) float64 {
	_, value, _ := strings.Cut(read(b, fmt.Sprintf("/proc/%d/status", p.PID())), field+":")
	return number(b, value) / 1024
}
