package e2e

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"upgrade-auditor/internal/config"
	"upgrade-auditor/internal/lab"
)

func TestFormats(t *testing.T) {
	t.Parallel()
	// The Job starts on line 4.
	file := lab.WriteFile(t, "job.yaml", "---\n{apiVersion: v1, kind: Namespace, metadata: {name: ml, labels: {team: vision}}}\n"+badJob("ml", "train"))
	assertJSON := func(t *testing.T, text string) {
		findings := decodeReports(t, text)[0].Findings
		require.Len(t, findings, 1)
		f := findings[0]
		assert.Equal(t, []string{badQueueRule, "ml", "train", "vision", file}, []string{f.Rule, f.Namespace, f.Name, f.Team, f.Origin.File})
		assert.Equal(t, 4, f.Origin.Line)
	}
	assertions := map[string]func(*testing.T, string){
		"table": func(t *testing.T, text string) {
			assert.Regexp(t, `(?s)^Verdict: blocked.*`+badQueueRule+`.*ml/train.*Fix: `, text)
		},
		"json": assertJSON,
		"yaml": func(t *testing.T, text string) {
			converted, err := yaml.YAMLToJSON([]byte(text))
			require.NoError(t, err)
			assertJSON(t, string(converted))
		},
		"markdown": func(t *testing.T, text string) { assert.Regexp(t, `(?s)\n## [^\n]*vision.*train`, text) },
		"sarif":    assertSARIF,
		"junit": func(t *testing.T, text string) {
			var suites struct {
				Failures []string `xml:"testsuite>testcase>failure"`
			}
			require.NoError(t, xml.Unmarshal([]byte(text), &suites))
			require.Len(t, suites.Failures, 1)
			assert.Contains(t, suites.Failures[0], "Bad_Queue")
		},
		"openreports": func(t *testing.T, text string) {
			objects := lab.Objects(t, text)
			require.Len(t, objects, 2)
			assert.Equal(t, []string{"ClusterReport", "Report", "ml"}, []string{objects[0].GetKind(), objects[1].GetKind(), objects[1].GetNamespace()})
			assert.Contains(t, text, "result: fail")
		},
		"prometheus": func(t *testing.T, text string) {
			assert.Contains(t, text, metric+`violations{impact="blocking",pack="kueue"} 1`)
			assertPromtoolAccepts(t, text)
		},
	}
	for _, format := range config.Outputs {
		t.Run(format, func(t *testing.T) {
			stdout, stderr, code := lab.Run(t, "audit", "-f", file, "--team-label=team", "-o", format)
			assert.Equal(t, 1, code)
			assert.Empty(t, stderr)
			require.Contains(t, assertions, format)
			assertions[format](t, stdout)
		})
	}
}

func assertSARIF(t *testing.T, text string) {
	var log struct {
		Version string
		Runs    []struct {
			Results []struct {
				RuleID, Level string
				Locations     []struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI string }
						Region           struct{ StartLine int }
					}
				}
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(text), &log))
	require.Len(t, log.Runs, 1)
	require.Len(t, log.Runs[0].Results, 1)
	result := log.Runs[0].Results[0]
	assert.Equal(t, []string{"2.1.0", badQueueRule, "error"}, []string{log.Version, result.RuleID, result.Level})
	place := result.Locations[0].PhysicalLocation
	assert.True(t, strings.HasSuffix(place.ArtifactLocation.URI, "/job.yaml"), place.ArtifactLocation.URI)
	assert.Equal(t, 4, place.Region.StartLine)
}
