//go:build linux

package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"upgrade-auditor/internal/config"
	"upgrade-auditor/internal/lab"
)

// dump writes the fleet into a folder of its own, as a JSON List or as YAML documents.
func (f fleet) dump(b *testing.B, name string) string {
	file, err := os.Create(filepath.Join(b.TempDir(), name))
	require.NoError(b, err)
	defer file.Close()
	out, isJSON := bufio.NewWriter(file), filepath.Ext(name) == ".json"
	separator := `{"apiVersion":"v1","kind":"List","items":[`
	f.each(b, func(line []byte) {
		if !isJSON {
			separator = "---\n"
			line, err = yaml.JSONToYAML(line)
			require.NoError(b, err)
		}
		_, _ = fmt.Fprintf(out, "%s%s", separator, line)
		separator = ",\n"
	})
	if isJSON {
		_, _ = out.WriteString("]}\n")
	}
	require.NoError(b, out.Flush())
	return file.Name()
}

func (f fleet) arguments(command ...string) []string {
	return append(command, "--complete", "-f", f.path)
}

// BenchmarkFiles measures `audit -f`. YAML, which takes minutes to write, is for the first shape only.
func BenchmarkFiles(b *testing.B) {
	eachShape(b, func(b *testing.B, shape string, seed int) {
		t, f := newTable(b), generate(b, shape, seed, *objects)
		measureFile(b, t, "JSON dump", f, "dump.json")
		measureFile(b, t, "JSON dump of a tenth", generate(b, shape, seed, *objects/10), "dump.json")
		if strings.HasPrefix(*shapes, shape) {
			measureFile(b, t, "YAML dump", f, "dump.yaml")
			measureFile(b, t, "20 objects in YAML", generate(b, shape, seed, 20), "small.yaml")
		}
	})
}

func measureFile(b *testing.B, t *table, measure string, f fleet, name string) {
	path := f.dump(b, name)
	defer os.Remove(path)
	for range *runs {
		f.check(b, t.timed(b, measure, us, "audit", "--complete", "-o", "json", "-f", path))
		if program("pluto") != "" {
			t.timed(b, measure, "pluto", "detect-files", "-d", filepath.Dir(path))
		}
	}
}

// BenchmarkTenTimes measures how `audit -f` grows from the usual number of objects to ten times as many.
func BenchmarkTenTimes(b *testing.B) {
	t, small, large := newTable(b), generate(b, "plain", *seed, *objects), generate(b, "plain", *seed, 10**objects)
	syscall.Sync() // Or the kernel writes the gigabytes out during the first runs.
	for range *runs {
		small.check(b, t.timed(b, "usual size", us, small.arguments("audit", "-o", "json")...))
		large.check(b, t.timed(b, "ten times", us, large.arguments("audit", "-o", "json")...))
	}
}

// BenchmarkInterfaces measures all else that users call, on a small and a large input with every object in violation.
func BenchmarkInterfaces(b *testing.B) {
	for _, size := range []int{*objects / 100, *objects} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			t, f := newTable(b), generate(b, "violations", *seed, size)
			for range *runs {
				for _, output := range config.Outputs {
					t.timed(b, "-o "+output, us, f.arguments("audit", "-o", output)...)
				}
				t.timed(b, "plan", us, f.arguments("plan", "--installed", "kueue=0.9,karmada=1.9,kubernetes=1.34")...)
				f.check(b, t.timed(b, "1,000 waivers", us, f.arguments("audit", "-o", "json", "--config", lab.WriteFile(b, "config.yaml", manyWaivers()))...))
				f.check(b, t.timed(b, "3 custom rules", us, f.arguments("audit", "-o", "json", "--config", lab.WriteFile(b, "config.yaml", customRules))...))
			}
			measurePage(b, t, f)
		})
	}
}

func manyWaivers() string {
	var text strings.Builder
	text.WriteString("waivers:\n")
	for i := range 1000 {
		fmt.Fprintf(&text, "- {name: w%d, rule: kueue.*, namespace: team-%04[1]d*, object: batch-*, reason: retired, expires: 2999-01-01}\n", i)
	}
	return text.String()
}

const customRules = `customRules:
- {id: custom.no-latest, resource: apps/v1/deployments, impact: advisory, message: uses latest, fix: Pin it.,
   expression: "object.spec.template.spec.containers.all(c, !c.image.endsWith(':latest'))"}
- {id: custom.backoff, resource: batch/v1/jobs, impact: advisory, message: retries often, fix: Lower it.,
   expression: "object.spec.backoffLimit < 5"}
- {id: custom.app-label, resource: v1/pods, impact: advisory, message: has no app label, fix: Add it.,
   expression: "'app' in object.metadata.labels"}
`

func measurePage(b *testing.B, t *table, f fleet) {
	metrics, page := lab.FreeAddress(b), lab.FreeAddress(b)
	server := lab.Spawn(b, exec.Command(program(us), f.arguments("serve", "--listen", metrics, "--ui-listen", page)...))
	defer server.Kill()
	server.AwaitOK(b, plainClient, "http://"+metrics+"/readyz")
	for range *runs {
		for _, url := range []string{page + "/", page + "/?impact=blocking&q=batch-1&page=2", page + "/report.json", metrics + "/metrics"} {
			milliseconds, _ := fetchTime(b, "http://"+url)
			t.add("GET "+url[strings.Index(url, "/"):]+", ms", us, milliseconds)
		}
	}
}

// BenchmarkContexts measures `audit --all-contexts` on 20 contexts, all of one small cluster.
func BenchmarkContexts(b *testing.B) {
	t, c := newTable(b), load(b, generate(b, "kueue", *seed, *objects/20))
	var contexts []string
	for i := range 20 {
		contexts = append(contexts, fmt.Sprintf("{name: c%d, context: {cluster: lab, user: lab}}", i))
	}
	before, _, _ := strings.Cut(read(b, c.Kubeconfig), "contexts: [")
	kubeconfig := lab.WriteFile(b, "kubeconfig", before+"contexts: ["+strings.Join(contexts, ", ")+"]\n")
	for range *runs {
		c.check(b, t.timed(b, "1 context", us, "audit", "-o", "json", "--kubeconfig", kubeconfig, "--context", "c0"))
		c.check(b, t.timed(b, "20 contexts", us, "audit", "-o", "json", "--kubeconfig", kubeconfig, "--all-contexts"))
	}
}
