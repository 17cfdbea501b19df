package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/files"
)

type jobBody struct {
	Spec struct {
		Suspend     bool `json:"suspend"`
		Parallelism int  `json:"parallelism"`
	} `json:"spec"`
}

type job struct {
	*audit.Object
	summary string
}

var jobs = audit.Body(audit.Jobs, func(m *audit.Meta, b *jobBody) *job {
	return &job{m.Object, fmt.Sprintf("%s %v %v", m.Name, m.Labels, b.Spec)}
})

func newLoader() *files.Loader { return files.NewLoader(audit.Inputs{jobs}.Declarations(), "") }

// seen returns what a rule gets of each Job, and the lines that they start on.
func seen(t testing.TB, loader *files.Loader) (summaries []string, lines []int, report *audit.Report) {
	pack := &audit.Pack{Name: "test", Rules: []audit.Rule{{ID: "test.spy", Inputs: audit.Inputs{jobs}, Check: func(c *audit.Context) {
		for j := range jobs.All(c) {
			summaries, lines = append(summaries, j.summary), append(lines, j.Origin.Line)
		}
	}}}}
	report = audit.NewEngine([]*audit.Pack{pack}, loader.Source(true), audit.Options{}).Audit(t.Context())
	return summaries, lines, report
}

const (
	cleanYAML = `apiVersion: batch/v1
kind: Job
metadata:
  name: a
  labels:
    queue: größe
spec:
  suspend: true
  parallelism: 8
---
apiVersion: batch/v1
kind: Job
metadata:
  name: b
`
	bodyA = `"metadata": {"name": "a", "labels": {"queue": "größe"}}, "spec": {"suspend": true, "parallelism": 8}`
	bodyB = `"metadata": {"name": "b"}`
	jsonA = `{"apiVersion": "batch/v1", "kind": "Job", ` + bodyA + `}`
	jsonB = `{` + bodyB + `, "kind": "Job", "apiVersion": "batch/v1"}`
)

var clean = []string{"a [{queue größe}] {true 8}", "b [] {false 0}"}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var savedForms = map[string]string{
	"clean":                cleanYAML,
	"CRLF":                 strings.ReplaceAll(cleanYAML, "\n", "\r\n"),
	"byte-order mark":      "\uFEFF" + cleanYAML,
	"JSON with a mark":     "\uFEFF" + jsonA + jsonB,
	"UTF-16 YAML":          utf16(unicode.LittleEndian, strings.ReplaceAll(cleanYAML, "\n", "\r\n")),
	"UTF-16 JSON":          utf16(unicode.BigEndian, jsonA+jsonB),
	"no final newline":     strings.TrimSpace(cleanYAML),
	"empty documents":      "---\n# Source: chart/templates/a.yaml\n---\n\n--- # note\n" + cleanYAML + "...\n---\n",
	"a directive":          "# note\n%YAML 1.1\n---\n" + cleanYAML,
	"YAML 1.1 values":      strings.NewReplacer("true", "yes", "8", "0x8").Replace(cleanYAML),
	"the same twice":       cleanYAML + "---\n" + cleanYAML,
	"other documents":      "replicas: 3\nitems: [a, {b: c}]\n---\n- op: add\n---\n" + cleanYAML,
	"flow style":           strings.ReplaceAll(jsonA+"\n---\n"+jsonB, `"`, ""),
	"JSON documents":       jsonA + "\n---\n" + jsonB,
	"field sets":           strings.Replace(cleanYAML, "  labels:", "  managedFields:\n  - fieldsV1:\n      f:spec: {}\n    manager: m\n  labels:", 1),
	"JSON lines":           jsonA + "\n" + jsonB + "\n",
	"JSON array":           "[" + jsonA + ",\n" + jsonB + "]",
	"escaped names":        strings.NewReplacer(`"kind"`, `"\u006bind"`, "ö", `\u00f6`).Replace(jsonA) + jsonB,
	"List":                 `{"apiVersion": "v1", "items": [` + jsonA + `,` + jsonB + `], "kind": "List"}`,
	"nested Lists":         `{"kind": "List", "items": [{"kind": "List", "items": [` + jsonA + `]}, ` + jsonB + `, {"kind": "PodList", "items": null}]}`,
	"typed list":           `{"kind": "JobList", "apiVersion": "batch/v1", "items": [{` + bodyA + `},{` + bodyB + `}]}`,
	"typed list, reversed": `{"items": [{` + bodyA + `},{` + bodyB + `}], "kind": "JobList", "apiVersion": "batch/v1"}`,
	"anchors and merge keys": `kind: List
items:
- &job
  apiVersion: batch/v1
  kind: Job
  metadata: {name: b}
- metadata: {name: a, labels: {queue: größe}}
  <<: *job
  spec:
    <<: [{suspend: true}, {suspend: false, parallelism: 8}]
`,
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, content := range savedForms {
		t.Run(name, func(t *testing.T) {
			loader := newLoader()
			require.NoError(t, loader.Read("input", strings.NewReader(content)))
			got, _, _ := seen(t, loader)
			assert.Equal(t, clean, got)
		})
	}
}

func TestLines(t *testing.T) {
	for content, want := range map[string][]int{
		"# note\n" + cleanYAML:                        {2, 12},
		"[\n" + jsonA + ",\n\n" + jsonB + "]":         {2, 4},
		savedForms["anchors and merge keys"] + "\n\n": {7, 3},
	} {
		loader := newLoader()
		require.NoError(t, loader.Read("input", strings.NewReader(content)))
		_, lines, _ := seen(t, loader)
		assert.Equal(t, want, lines)
	}
}

func TestALargeYAMLListIsReadInPieces(t *testing.T) {
	const n = 3000
	for name, form := range map[string]struct{ head, indent, kind, tail string }{
		"kubectl":           {"apiVersion: v1\nitems:\n", "", "kind: Job", "kind: List\nmetadata: {}\n"},
		"typed":             {"kind: JobList\nitems:\n", "  ", "other: key", "---\n"},
		"typed, kind after": {"apiVersion: batch/v1\nitems:\n", "", "other: key", "kind: JobList\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var text strings.Builder
			text.WriteString(form.head)
			for i := range n {
				item := fmt.Sprintf("- apiVersion: batch/v1\n  %s\n  metadata:\n    name: j%04d\n  notes: |\n    - %s\n", form.kind, i, strings.Repeat("x", 1000))
				for line := range strings.Lines(item) {
					text.WriteString(form.indent + line)
				}
			}
			loader := newLoader()
			require.NoError(t, loader.Read("input", strings.NewReader(text.String()+form.tail)))
			_, lines, _ := seen(t, loader)
			require.Len(t, lines, n)
			assert.Equal(t, []int{3, 3 + 6*(n-1)}, []int{lines[0], lines[n-1]})
		})
	}
}

func TestOnlyFieldSetsAreLeftOut(t *testing.T) {
	const fieldSet = "metadata:\n  managedFields:\n  - fieldsV1:\n      f:data: {}\n    manager: m\n  name: a\n"
	indented := func(text, by string) string {
		return by + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+by) + "\n"
	}
	object := "apiVersion: v1\nkind: ConfigMap\n" + fieldSet + "data:\n  text: |\n" + indented(fieldSet, "    ")
	type body struct {
		Metadata struct {
			ManagedFields []struct {
				Manager  string    `json:"manager"`
				FieldsV1 *struct{} `json:"fieldsV1"`
			} `json:"managedFields"`
		} `json:"metadata"`
		Data audit.Labels `json:"data"`
	}
	for _, content := range []string{object, "kind: List\nitems:\n- " + indented(object, "  ")[2:]} {
		var got body
		input := audit.Body(audit.ConfigMaps, func(_ *audit.Meta, b *body) *body { got = *b; return nil })
		require.NoError(t, files.NewLoader(audit.Inputs{input}.Declarations(), "").Read("input", strings.NewReader(content)))
		assert.Equal(t, fieldSet, got.Data.Get("text"))
		require.Len(t, got.Metadata.ManagedFields, 1)
		assert.Equal(t, "m", got.Metadata.ManagedFields[0].Manager)
		assert.Nil(t, got.Metadata.ManagedFields[0].FieldsV1)
	}
}

func laughs() string {
	lines := []string{"a0: &a0 [x, x, x, x, x, x, x, x, x]"}
	for i := 1; i < 12; i++ {
		lines = append(lines, fmt.Sprintf("a%d: &a%[1]d [%s]", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9)))
	}
	return strings.Join(lines, "\n")
}

func TestBadFilesNameTheCause(t *testing.T) {
	for name, tc := range map[string]struct{ content, want string }{
		"template value":     {"apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "input:4: this looks like an unrendered template"},
		"template block":     {"{{- if .Values.on }}\napiVersion: v1\n{{- end }}\n", "unrendered template"},
		"quoted template":    {"apiVersion: v1\nkind: Pod\nmetadata:\n  name: '{{ .Release.Name }}'\n", "unrendered template"},
		"cut-off JSON":       {"[\n" + jsonA[:60], "input:2: the JSON ends too soon"},
		"cut-off list":       {"apiVersion: v1\nitems:\n- " + jsonA + "\n", "is the file cut off?"},
		"cut-off object":     {"apiVersion: batch/v1\nkind: Job\nmetad", "input:"},
		"item without dash":  {"apiVersion: v1\nkind: List\nitems:\n  " + jsonA + "\n", "input:1: the items of a list are no sequence"},
		"saved error":        {`{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","code":403}`, "an API server's error"},
		"no name":            {"apiVersion: batch/v1\nkind: Job\nmetadata:\n", "a Job has no metadata.name"},
		"no kind":            {"apiVersion: batch/v1\nmetadata: {name: a}\n", "lacks its apiVersion or its kind"},
		"kind in lower case": {strings.Replace(cleanYAML, "Job", "job", 1), `input:1: kind "job" must be spelt Job`},
		"odd apiVersion":     {strings.Replace(cleanYAML, "batch/v1", "Batch/v1", 1), "not those of any Kubernetes object"},
		"no separator":       {strings.ReplaceAll(cleanYAML, "---\n", ""), "is a --- missing"},
		"tabs":               {cleanYAML + "spec:\n\tsuspend: true\n", "input:16: bad YAML"},
		"alias expansion":    {laughs(), "limit of 32 MiB"},
		"alias loop":         {"a: &a [*a]\n", "input:1:"},
		"deep YAML":          {"a: " + strings.Repeat("[", 20000), "depth"},
		"deep JSON":          {strings.Repeat("[", 20000), "depth"},
		"huge YAML scalar":   {"a: " + strings.Repeat("x", 18<<20), "larger than the limit of 16 MiB"},
		"huge JSON string":   {`{"a": "` + strings.Repeat("x", 18<<20) + `"}`, "larger than the limit of 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			loader := newLoader()
			require.ErrorContains(t, loader.Read("input", strings.NewReader(tc.content)), tc.want)
			_, _, report := seen(t, loader)
			assert.Equal(t, audit.VerdictUnknown, report.Verdict)
			assert.Equal(t, audit.ScopeFiles, report.Scope, "what a broken file lacks is not absent")
		})
	}
}

func TestAValueThatLooksLikeAnAliasIsNotQuoted(t *testing.T) {
	err := newLoader().Read("input", strings.NewReader("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: *hunter2\n"))
	require.ErrorContains(t, err, "input:5: bad YAML: an alias has no anchor")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAWrongTypeSpoilsOneObjectAndIsNotQuoted(t *testing.T) {
	loader := newLoader()
	require.NoError(t, loader.Read("input", strings.NewReader(strings.Replace(cleanYAML, "8", "s3cret", 1))))
	got, _, report := seen(t, loader)
	assert.Equal(t, clean[1:], got)
	assert.Equal(t, "Job a cannot be read: spec.parallelism has a value of the wrong type; correct or delete it", report.Rules[0].Reason)
}

func TestFolders(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"app/A.YAML": jsonA, "app/values.yaml": "replicas: 1", "app/package.json": `{"name": "x"}`, "app/pod.log": "{{{",
		"app/._A.YAML": "\x00\x05", "app/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
		"app/.git/x.json": "{", "app/chart/templates/job.yaml": "name: {{ .x }}", "elsewhere/b.json": jsonB,
		"docs/values.yaml": "a: 1", "none.json": `{"kind": "List", "items": []}`,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	t.Chdir(root)
	require.NoError(t, os.Symlink("../elsewhere", "app/linked"))
	require.NoError(t, os.Symlink(".", "app/loop"))

	for _, exclude := range []string{"templates", "chart/*/job.yaml", "**/templates/**", "./app/chart/"} {
		loader := newLoader()
		loader.ReadPaths([]string{"app", "none.json"}, []string{exclude}, nil)
		require.NoError(t, loader.Err(), exclude)
		assert.Equal(t, files.Summary{Objects: 2, Files: 3, PassedOver: 5}, loader.Summary())
	}

	loader := newLoader()
	loader.ReadPaths([]string{"app", "docs", "missing.yaml"}, nil, nil)
	assert.ErrorContains(t, loader.Err(), "app/chart/templates/job.yaml:1: this looks like an unrendered template")
	assert.ErrorContains(t, loader.Err(), "docs: holds no Kubernetes object")
	assert.ErrorContains(t, loader.Err(), "missing.yaml: no such file")
	got, _, _ := seen(t, loader)
	assert.Equal(t, clean, got, "the other files still count")

	loader = newLoader()
	loader.ReadPaths([]string{"none.json"}, nil, nil)
	assert.EqualError(t, loader.Err(), "none.json: holds no Kubernetes object")
}
