package config_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/config"
)

func loader(flags config.Config, given ...string) config.Loader {
	return config.Loader{Path: "c.yaml", Flags: flags, Outputs: config.Outputs, Given: func(flag string) bool { return slices.Contains(given, flag) }}
}

func parse(content string) (*config.Settings, error) {
	return loader(config.Default()).Parse([]byte(content))
}

const example = `
targets: {kueue: 0.10, odh: installed}
teamLabel: example.com/team
disable: [karmada.*]
timeout: 90s
logLevel: debug
auditOnChange: false
waivers:
  - &legacy {name: legacy, rule: kueue.job.*, namespace: batch-*, reason: retired in March, expires: 2027-03-31}
  - {<<: *legacy, name: tags, rule: custom.*, expires: "2027-03-31T18:00:00+02:00"}
customRules:
  - id: custom.no-latest-tag
    resource: apps/v1/deployments
    impact: advisory
    expression: object.spec.template.spec.containers.all(c, !c.image.endsWith(':latest'))
`

func TestExample(t *testing.T) {
	s, err := parse(example)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"kueue": "0.10", "odh": "installed"}, s.Options.Targets, "0.10 is not the number 0.1")
	assert.Equal(t, 90*time.Second, s.Timeout)
	assert.Equal(t, slog.LevelDebug, s.Level)
	assert.False(t, s.AuditOnChange)
	assert.True(t, s.Options.Disabled["karmada.spread.group-bounds"])
	assert.False(t, s.Options.Disabled["kueue.job.queue-name-invalid"])
	assert.Contains(t, s.RuleIDs(), "custom.no-latest-tag")
	assert.Equal(t, []audit.Waiver{
		{Name: "legacy", Rule: "kueue.job.*", Namespace: "batch-*", Reason: "retired in March", Expires: time.Date(2027, 3, 31, 0, 0, 0, 0, time.UTC)},
		{Name: "tags", Rule: "custom.*", Namespace: "batch-*", Reason: "retired in March", Expires: time.Date(2027, 3, 31, 16, 0, 0, 0, time.UTC)},
	}, s.Options.Waivers)
}

func TestEmptyFilesGiveTheDefaults(t *testing.T) {
	for _, content := range []string{"", "# nothing\n", "---\n", "{}", "waivers:\n"} {
		s, err := parse(content)
		require.NoError(t, err, "%q", content)
		assert.Equal(t, config.Default(), s.Config, "%q", content)
	}
}

const waiver = "waivers:\n- name: a\n  rule: kueue.*\n  reason: r\n"

// faults gives the start of the error for each file.
var faults = map[string]string{
	"\nteamLable: a":                       `c.yaml:2: unknown key "teamLable"; did you mean "teamLabel"?`,
	"all: true\nall: false":                "c.yaml:2: all: is given twice",
	"all: true\n---\nall: false":           "c.yaml:3: the file has more than one document",
	"all: true\nlisten: a: b":              "c.yaml:2: bad YAML",
	"- all":                                "c.yaml:1: expected keys and values",
	"\nall: perhaps":                       "c.yaml:2: all: must be true or false",
	"\nrules: kueue.*":                     "c.yaml:2: rules: must be a list",
	"\nlisten: [a]":                        "c.yaml:2: listen: must be text",
	"\nlisten: 9746":                       `c.yaml:2: listen: "9746" is not HOST:PORT`,
	"\ntimeout: 90":                        "c.yaml:2: timeout: must be a duration",
	"\ntimeout: 0s":                        "c.yaml:2: timeout: must be positive",
	"\nmaxFindingSeries: many":             "c.yaml:2: maxFindingSeries: must be a whole number",
	"\nmaxFindingSeries: 1.5":              "c.yaml:2: maxFindingSeries: must be a whole number",
	"\nmaxFindingSeries: -1":               "c.yaml:2: maxFindingSeries: must not be negative",
	"\nschedule: 0 0 31 2 *":               `c.yaml:2: schedule: "0 0 31 2 *": it never fires`,
	"\noutput: xml":                        `c.yaml:2: output: unknown format "xml"`,
	"\nteamLabel: a b":                     `c.yaml:2: teamLabel: "a b" is not a label key`,
	"\nfiles: ['']":                        "c.yaml:2: files: a path is empty",
	"\ncomplete: true":                     "c.yaml:2: complete: is about files",
	"contexts: [a]\nallContexts: true":     "c.yaml:2: allContexts: cannot be combined",
	"targets:\n  odh: 3.3\n  kueu: 0.19":   `c.yaml:3: targets.kueu: unknown pack "kueu"; did you mean "kueue"?`,
	"installed:\n  kueue: installed":       `c.yaml:2: installed.kueue: "installed" is not a version`,
	"disable:\n- odh.*\n- kueu.*":          `c.yaml:3: disable[1]: "kueu.*" matches no rule; did you mean "kueue.*"?`,
	"rules:\n- '['":                        `c.yaml:2: rules[0]: "[" is not a valid glob`,
	waiver:                                 "c.yaml:2: waivers[0].expires: is required",
	waiver + "  expires: soon":             `c.yaml:5: waivers[0].expires: "soon" is neither a date`,
	waiver + "  expiry: 2027-01-01":        `c.yaml:5: waivers[0]: unknown key "expiry"; did you mean "expires"?`,
	"waivers:\n- &a {<<: *a}":              "c.yaml:2: waivers[0]: what << refers to does not fit here",
	"customRules:\n- id: mine":             "c.yaml:2: customRules[0].id: ",
	"customRules:\n- id: custom.a\n  x: y": `c.yaml:3: customRules[0]: unknown key "x"`,

	"waivers:\n- &a {name: a, rule: '*', reason: r, expires: 2027-01-01}\n- *a":                  `c.yaml:2: waivers[1].name: "a" is the name of an earlier waiver`,
	"customRules:\n- id: custom.a\n  resource: v1/pods\n  impact: advisory\n  expression: 1 + 1": "c.yaml:5: customRules[0].expression: ",
}

func TestErrorsNameKeyAndLine(t *testing.T) {
	for content, want := range faults {
		_, err := parse(content)
		if assert.Error(t, err, "%q", content) {
			assert.Equal(t, want, err.Error()[:min(len(want), len(err.Error()))], "%v", err)
		}
	}
}

func TestFlagsWin(t *testing.T) {
	flags := config.Default()
	flags.Targets, flags.Disable = map[string]string{"kueue": "0.15"}, []string{"odh.*"}
	s, err := loader(flags, "target", "disable", "audit-on-change").Parse([]byte(example))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"kueue": "0.15", "odh": "installed"}, s.Targets, "versions merge pack by pack")
	assert.Equal(t, []string{"odh.*"}, s.Disable)
	assert.True(t, s.AuditOnChange, "a flag wins even at its default")
	assert.Equal(t, 90*time.Second, s.Timeout, "a flag that was not given does not")
}

func TestErrorsBlameTheFlagOnlyForItsOwnValue(t *testing.T) {
	flags := config.Default()
	flags.Targets = map[string]string{"kueue": "new"}
	_, err := loader(flags, "target").Parse([]byte("targets: {kueue: 0.19}"))
	assert.ErrorContains(t, err, `--target: "new" is not a version`)

	flags.Targets["kueue"] = "0.19"
	_, err = loader(flags, "target").Parse([]byte("targets: {odh: new}"))
	assert.ErrorContains(t, err, "c.yaml:1: targets.odh: ")
}

func TestOneFileServesCommandsWithFewerFormats(t *testing.T) {
	l := loader(config.Default())
	l.Outputs = []string{"table", "json"}
	s, err := l.Parse([]byte("output: sarif"))
	require.NoError(t, err)
	assert.Equal(t, "table", s.Output)
}

func TestOversizedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.yaml")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("#", 4<<20+1)), 0o600))
	_, err := config.ReadFile(path)
	assert.ErrorContains(t, err, "larger than the limit")
}

func FuzzParse(f *testing.F) {
	f.Add(example)
	for content := range faults {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		s, err := parse(content)
		if err != nil {
			require.Regexp(t, `^c\.yaml:[1-9]\d*: `, err.Error())
			return
		}
		require.NotNil(t, s.Cron)
		require.Len(t, s.Options.Waivers, len(s.Waivers))
	})
}
