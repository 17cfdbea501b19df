package format_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/format"
	"upgrade-auditor/internal/format/formattest"
)

func write(t require.TestingT, name string, o format.Options, reports ...*audit.Report) string {
	var out strings.Builder
	require.NoError(t, format.Write(&out, name, reports, o))
	return out.String()
}

func TestPlain(t *testing.T) {
	assert.Equal(t, `größe 日本 'a' \ b`, format.Plain(`größe 日本 'a' \ b`))
	assert.Equal(t, `\x1b[0m\n\u009b\u202e\u2028\x7f`+"\uFFFD", format.Plain("\x1b[0m\n\u009b\u202e\u2028\x7f\xff"))
}

func TestNoFormatPassesOnInvisibleCharacters(t *testing.T) {
	report := formattest.Report(t, formattest.Hostile+"\xff", "0.4", 2)
	for _, name := range format.Names {
		out := write(t, name, format.Options{All: true}, report, report)
		assert.Contains(t, out, "alert(1)", name)
		assert.False(t, strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }), name)
	}
}

func TestNoFormatLooksCleanWhenTheVerdictIsUnknown(t *testing.T) {
	unread := &audit.Report{Scope: audit.ScopeFiles, Verdict: audit.VerdictUnknown, Sources: []audit.SourceStatus{
		{Resource: "a.yaml", Health: audit.Health{State: audit.SourceFailed, Reason: "a.yaml:3: bad indent"}},
	}}
	signs := map[string]string{
		"table": "Verdict: unknown", "json": `"verdict": "unknown"`, "yaml": "verdict: unknown", "markdown": "- **unknown**",
		"sarif": `"executionSuccessful": false`, "junit": `errors="1"`, "openreports": "result: error",
	}
	for reason, report := range map[string]*audit.Report{
		"list is forbidden":    formattest.Report(t, "prod", "0.4", 0),
		"is a downgrade":       {Verdict: audit.VerdictUnknown, Packs: []audit.PackResult{{Name: "widget", Verdict: audit.VerdictUnknown, Note: "it is a downgrade"}}},
		"a.yaml:3: bad indent": unread,
		"":                     {Verdict: audit.VerdictUnknown},
	} {
		for _, name := range format.Names {
			out := write(t, name, format.Options{}, report)
			assert.Contains(t, out, signs[name], name)
			assert.Contains(t, out, reason, name)
		}
	}
	ready := formattest.Report(t, "prod", "0.3", 0)
	ready.Plans = nil // A later version is unknown.
	for _, name := range format.Names {
		assert.NotContains(t, write(t, name, format.Options{}, ready), signs[name], name)
	}
}

func TestErrorsReachTheCaller(t *testing.T) {
	reports := []*audit.Report{formattest.Report(t, "prod", "0.4", 1000)}
	closed, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	for _, name := range format.Names {
		assert.ErrorIs(t, format.Write(closed, name, reports, format.Options{}), os.ErrClosed, name)
	}
	assert.ErrorContains(t, format.Write(io.Discard, "csv", reports, format.Options{}), "use table, json")
	assert.ErrorContains(t, format.WritePlan(io.Discard, "sarif", reports, format.Options{}), "use table, json, yaml")
}

func TestTable(t *testing.T) {
	report := formattest.Report(t, "prod", "0.4", 10_000)
	out := write(t, "table", format.Options{}, report)
	assert.True(t, strings.HasPrefix(out, "Verdict: blocked, 1 unchecked (10001 blocking, 1 advisory, 1 unknown rule)\n"), out)
	assert.Less(t, strings.Count(out, "\n"), 40)
	assert.Regexp(t, `(?s)BLOCKING  widget.blocker.*objects.yaml:\d+.*and 9996 more.*ADVISORY  widget.advice.*UNKNOWN.*UNCHECKED.*WAIVERS  1 finding waived`, out)
	assert.Equal(t, 1, strings.Count(out, "Fix of blocker."))
	assert.Regexp(t, `idle +unused`, out)
	assert.Regexp(t, `lapsed +expired 2020-01-01`, out)

	all := write(t, "table", format.Options{All: true}, report)
	assert.Equal(t, 10_001, strings.Count(all, "is in the way"))
	assert.Contains(t, all, "waived by legacy-batch")

	coloured := write(t, "table", format.Options{Color: true}, report)
	assert.NotEqual(t, out, coloured)
	assert.Equal(t, out, regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(coloured, ""))
}

func TestTableCountsEveryObjectWhenFixesDiffer(t *testing.T) {
	report := formattest.Report(t, "prod", "0.4", 99)
	for _, f := range report.Findings() {
		remark := *f.Remark
		remark.Fix, f.Remark = "Rename "+f.Name, &remark
	}
	out := write(t, "table", format.Options{}, report)
	assert.Equal(t, 5, strings.Count(out, "Fix: Rename job-"))
	assert.Contains(t, out, "and 95 more")
}

func TestTableTellsOneReasonOnce(t *testing.T) {
	report := &audit.Report{Verdict: audit.VerdictUnknown, Tally: audit.Tally{UnknownRules: 58}}
	for range 58 {
		report.Rules = append(report.Rules, audit.RuleResult{ID: "a.b", State: audit.Unknown, Reason: "the server is down"})
	}
	assert.Contains(t, write(t, "table", format.Options{}, report), "UNKNOWN\n  the server is down\n    a.b, a.b, a.b, a.b and 54 more rules\n")
}

func TestTableOfSeveralClustersOpensWithAnOverview(t *testing.T) {
	out := write(t, "table", format.Options{}, formattest.Report(t, "prod", "0.3", 1), formattest.Report(t, "dev", "0.3", 0))
	assert.True(t, strings.HasPrefix(out, `CLUSTER  VERDICT               WIDGET
prod     blocked, 1 unchecked  blocked, 1 unchecked
dev      ready, 1 unchecked    ready, 1 unchecked
`), out)
}

func TestMarkdown(t *testing.T) {
	out := write(t, "markdown", format.Options{}, formattest.Report(t, "prod", "0.4", 3))
	_, red, found := strings.Cut(out, "## Team `red`")
	require.True(t, found)
	assert.Contains(t, red, "- [ ] `Job red-jobs/job-000002` in `objects.yaml:")
	assert.Contains(t, red, "**Fix:** Fix of blocker.")
	assert.Contains(t, red, "There may be more: 1 rule could not be judged.")
	assert.NotContains(t, red, "blue-jobs")

	outsideCode := regexp.MustCompile("```` .*? ````").ReplaceAllString(out, "")
	for _, markup := range []string{"<script>", "](", "@all"} {
		assert.Contains(t, out, markup)
		assert.NotContains(t, outsideCode, markup)
	}
}

func TestPlan(t *testing.T) {
	plan := func(name string, report *audit.Report) string {
		var out strings.Builder
		require.NoError(t, format.WritePlan(&out, name, []*audit.Report{report}, format.Options{}))
		return out.String()
	}
	blocked := formattest.Report(t, "prod", "", 2)
	assert.Regexp(t, `(?s)^Widget is clear up to 0.2 \(1 unchecked\); 0.3 adds 3\n.*0.2 +ready, 1 unchecked\n.*0.3 +blocked.*job-000001.*0.4 +blocked.*list is forbidden`, plan("table", blocked))
	assert.Equal(t, 1, strings.Count(plan("table", blocked), "job-000001"))
	assert.Contains(t, plan("json", blocked), `"furthestReady": "0.2"`)
	assert.Contains(t, plan("yaml", blocked), `furthestReady: "0.2"`)
	assert.Contains(t, plan("table", formattest.Report(t, "prod", "", 0)), "clear up to 0.3 (1 unchecked); 0.4 is unknown, as 1 rule could not be judged")
	assert.Equal(t, "Widget has no plan: give --installed\n", plan("table", &audit.Report{Plans: []audit.Plan{{Title: "Widget", Note: "give --installed"}}}))
	assert.Contains(t, plan("table", &audit.Report{}), "nothing to plan")
}

func TestRules(t *testing.T) {
	pack := formattest.Pack()
	var list, data, one, reference strings.Builder
	require.NoError(t, format.WriteRules(&list, "table", []*audit.Pack{pack}))
	assert.Regexp(t, `widget.blocker +blocking +0.3 and later +Summary of blocker.`, list.String())

	require.NoError(t, format.WriteRule(&data, "json", pack, &pack.Rules[1]))
	assert.JSONEq(t, `[{"id": "widget.blocker", "pack": "widget", "impact": "blocking", "versions": "0.3 and later", "summary": "Summary of blocker.",
		"why": "Why of <blocker>.", "fix": "Fix of blocker.", "source": "https://example.com/blocker", "inputs": ["jobs.batch"]}]`, data.String())

	require.NoError(t, format.WriteRule(&one, "table", pack, &pack.Rules[1]))
	assert.Regexp(t, `(?s)Why of <blocker>.*0.3 and later.*jobs.batch.*Fix of blocker`, one.String())

	require.NoError(t, format.WriteRuleReference(&reference, []*audit.Pack{pack}))
	assert.Contains(t, reference.String(), `<a id="widget.blocker"></a>`)
	assert.Contains(t, reference.String(), `Why of \<blocker\>.`)
}

func BenchmarkWrite(b *testing.B) {
	reports := []*audit.Report{formattest.Report(b, "prod", "0.4", 100_000)}
	for _, name := range format.Names {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, format.Write(io.Discard, name, reports, format.Options{All: true}))
			}
		})
	}
}
