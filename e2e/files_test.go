package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/internal/lab"
)

const misqueuedJob = `apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: ml
  labels: {kueue.x-k8s.io/queue-name: Team_A}
spec:
  suspend: true
`

func writeTree(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	return root
}

func TestRenderedAndDumpedFiles(t *testing.T) {
	project := writeTree(t, map[string]string{
		"chart/Chart.yaml":         "apiVersion: v2\nname: train\nversion: 1.0.0\n",
		"chart/values.yaml":        "queue: Team_A\n",
		"chart/templates/job.yaml": strings.Replace(misqueuedJob, "Team_A}", "{{ .Values.queue }} }", 1),
		"chart/templates/off.yaml": "{{- if .Values.off }}\nkind: ConfigMap\n{{- end }}\n",
		"base/job.yaml":            misqueuedJob,
		"base/kustomization.yaml":  "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [job.yaml]\n",
	})
	cluster := lab.Start(t, lab.Options{})
	cluster.Apply(t, `apiVersion: apps/v1
kind: Deployment
metadata: {name: train, namespace: ml, labels: {kueue.x-k8s.io/queue-name: Team_A}}
spec:
  selector: {matchLabels: {app: train}}
  template:
    metadata: {labels: {app: train}}
    spec: {containers: [{name: main, image: example.com/train:1}]}
`)
	inputs := map[string]string{
		"helm template":   lab.WriteFile(t, "out.yaml", lab.Output(t, "helm", "template", filepath.Join(project, "chart"))),
		"kustomize build": lab.WriteFile(t, "out.yaml", lab.Output(t, "kubectl", "kustomize", filepath.Join(project, "base"))),
		"a kustomization": filepath.Join(project, "base"),
		"must-gather": writeTree(t, map[string]string{
			"image/timestamp":                        "2027-01-02",
			"image/namespaces/ml/batch/jobs.yaml":    "apiVersion: batch/v1\nitems:\n- " + strings.ReplaceAll(misqueuedJob, "\n", "\n  ") + "\nkind: JobList\n",
			"image/namespaces/ml/core/pods.yaml":     "apiVersion: v1\nitems: null\nkind: PodList\n",
			"image/namespaces/ml/jobs/train.yaml":    "---\n" + misqueuedJob,
			"image/namespaces/ml/pods/p/current.log": "{ not: [ yaml",
		}),
	}
	for _, format := range []string{"json", "yaml"} {
		folder := t.TempDir()
		cluster.Kubectl(t, "cluster-info", "dump", "--all-namespaces", "-o", format, "--output-directory", folder)
		inputs["cluster-info dump in "+format] = folder
	}
	for name, path := range inputs {
		t.Run(name, func(t *testing.T) {
			stdout, stderr, code := lab.Run(t, "audit", "-f", path, "-o", "prometheus")
			assert.Equal(t, 1, code, stderr)
			assert.Contains(t, stdout, `rule_violations{impact="blocking",pack="kueue",rule="kueue.job.queue-name-invalid"} 1`+"\n")
		})
	}

	stdout, stderr, code := lab.Run(t, "audit", "-f", project)
	assert.Equal(t, 2, code)
	assert.Contains(t, stdout, "Job ml/train", "the other files' findings come first")
	assert.Contains(t, stderr, "templates/job.yaml:6: this looks like an unrendered template")
	_, stderr, code = lab.Run(t, "audit", "-f", project, "--exclude", "templates")
	assert.Equal(t, 1, code)
	assert.Contains(t, stderr, "passedOver=2")
}

func TestInputPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	var aliases strings.Builder
	aliases.WriteString("a0: &a0 [x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 30; i++ {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for name, tc := range map[string]struct{ start, forever, want string }{
		"endless YAML":  {"a: ", "x", "limit of 16 MiB"},
		"endless lines": {"a:\n", "- x\n", "limit of 16 MiB"},
		"endless JSON":  {`{"a": "`, "x", "limit of 16 MiB"},
		"nesting":       {"a: " + strings.Repeat("[", 1<<20), "", "depth"},
		"aliases":       {aliases.String(), "", "limit of 32 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			// The race detector's shadow memory counts as data, hence the generous cap.
			cmd := lab.Command(t, "audit", "-f", "-")
			cmd.Path, cmd.Args = lab.Tool(t, "sh"), append([]string{"sh", "-c", `ulimit -d 2000000 && exec "$@"`, "sh"}, cmd.Args...)
			cmd.Stdin = io.MultiReader(strings.NewReader(tc.start), endless(strings.Repeat(tc.forever, 4096)))
			_, stderr, code := lab.Exec(t, cmd)
			assert.Equal(t, 2, code)
			assert.Contains(t, stderr, tc.want)
			assert.Equal(t, 1, strings.Count(stderr, "\n"), stderr)
		})
	}
}

// endless repeats a text, unless that is empty.
type endless string

func (e endless) Read(p []byte) (int, error) {
	if e == "" {
		return 0, io.EOF
	}
	return copy(p, e), nil
}
