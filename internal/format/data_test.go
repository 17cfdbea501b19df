package format_test

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/format"
	"upgrade-auditor/internal/format/formattest"
)

func TestJSONAndYAMLKeepAnyText(t *testing.T) {
	report := formattest.Report(t, "prod", "0.4", 1)
	texts := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "No", "null", "1e3", "0x1f", "a: b", "a #b", "~", "<<", "2027-01-02", "\U000e0001", formattest.Hostile}))
	for seed := range 200 {
		text := texts.Example(seed)
		report.Findings()[0].Message, report.Findings()[0].Fields = text, []string{text, text}
		asJSON := write(t, "json", format.Options{}, report)
		var read struct{ Clusters []format.Cluster }
		require.NoError(t, json.Unmarshal([]byte(asJSON), &read))
		require.Len(t, read.Clusters[0].Findings, len(report.Findings()))
		for i, f := range report.Findings() {
			require.Equal(t, f.Remark, read.Clusters[0].Findings[i].Remark)
			require.Equal(t, f.String(), read.Clusters[0].Findings[i].String())
		}

		fromYAML, err := yaml.YAMLToJSONStrict([]byte(write(t, "yaml", format.Options{}, report)))
		require.NoError(t, err)
		require.JSONEq(t, asJSON, string(fromYAML))
	}
}

func TestTheKeysOfAFinding(t *testing.T) {
	var read struct {
		Clusters []struct{ Waived json.RawMessage }
	}
	require.NoError(t, json.Unmarshal([]byte(write(t, "json", format.Options{}, formattest.Report(t, "prod", "0.4", 1))), &read))
	assert.JSONEq(t, `[{
		"rule": "widget.blocker", "impact": "blocking", "apiVersion": "batch/v1", "kind": "Job", "namespace": "legacy", "name": "retired",
		"fields": ["spec"], "message": "is in the way", "fix": "Fix of blocker.", "team": "unowned",
		"file": "objects.yaml", "line": 6, "waiver": "legacy-batch"
	}]`, string(read.Clusters[0].Waived))
}

func TestEmptyListsAreWritten(t *testing.T) {
	assert.Contains(t, write(t, "json", format.Options{}, &audit.Report{}), `"findings": [],`)
	assert.JSONEq(t, `{"clusters": []}`, write(t, "json", format.Options{}))
	assert.Equal(t, "clusters: []\n", write(t, "yaml", format.Options{}))
}

type sarif struct {
	Version string
	Runs    []struct {
		Tool        struct{ Driver struct{ Version string } }
		Invocations []struct {
			ToolExecutionNotifications []struct {
				Level          string
				AssociatedRule struct{ ID string }
			}
		}
		Results []struct {
			Level        string
			Message      struct{ Text string }
			Locations    []struct{ PhysicalLocation, LogicalLocations json.RawMessage }
			Suppressions []struct{ Justification string }
		}
	}
}

func TestSARIF(t *testing.T) {
	report := formattest.Report(t, "prod", "0.4", 3)
	for i, file := range []string{"./a:b/my jobs#1.yaml", "/srv/jobs.yaml", "", "standard input"} {
		f := report.Findings()[i]
		f.Object = &audit.Object{Type: f.Type, Namespace: f.Namespace, Name: f.Name, Origin: &audit.Origin{File: file, Line: 12}}
	}
	var log sarif
	require.NoError(t, json.Unmarshal([]byte(write(t, "sarif", format.Options{Version: "1.2.3"}, report)), &log))
	run := log.Runs[0]
	assert.Equal(t, "2.1.0", log.Version)
	assert.Equal(t, "1.2.3", run.Tool.Driver.Version)
	require.Len(t, run.Results, 6)
	assert.Equal(t, "warning", run.Results[0].Level)
	assert.NotContains(t, run.Results[0].Message.Text, "](")
	assert.JSONEq(t, `{"artifactLocation": {"uri": "./a:b/my%20jobs%231.yaml"}, "region": {"startLine": 12}}`, string(run.Results[0].Locations[0].PhysicalLocation))
	assert.Equal(t, "error", run.Results[1].Level)
	assert.Contains(t, string(run.Results[1].Locations[0].PhysicalLocation), `"file:///srv/jobs.yaml"`)
	assert.Nil(t, run.Results[2].Locations[0].PhysicalLocation)
	assert.Nil(t, run.Results[3].Locations[0].PhysicalLocation)
	assert.Contains(t, string(run.Results[3].Locations[0].LogicalLocations), "Job red-jobs/job-000000")
	assert.Empty(t, run.Results[4].Suppressions)
	assert.Equal(t, "legacy-batch: retired in March", run.Results[5].Suppressions[0].Justification)
	unknown := run.Invocations[0].ToolExecutionNotifications[0]
	assert.Equal(t, "error widget.blind", unknown.Level+" "+unknown.AssociatedRule.ID)
}

func TestJUnit(t *testing.T) {
	outcomes := func(failOn audit.Impact) (map[string]string, int) {
		var suites struct {
			Failures int `xml:"failures,attr"`
			Cases    []struct {
				Name     string                       `xml:"name,attr"`
				Children []struct{ XMLName xml.Name } `xml:",any"`
			} `xml:"testsuite>testcase"`
		}
		require.NoError(t, xml.Unmarshal([]byte(write(t, "junit", format.Options{FailOn: failOn}, formattest.Report(t, "prod", "0.4", 2))), &suites))
		byRule := map[string]string{}
		for _, c := range suites.Cases {
			var outcome strings.Builder
			for _, child := range c.Children {
				outcome.WriteString(child.XMLName.Local)
			}
			byRule[strings.TrimPrefix(c.Name, "widget.")] = outcome.String()
		}
		return byRule, suites.Failures
	}
	byRule, failures := outcomes(audit.Blocking)
	assert.Equal(t, map[string]string{"advice": "system-out", "blocker": "failure", "blind": "error", "clean": "", "off": "skipped", "old": "skipped"}, byRule)
	assert.Equal(t, 1, failures)
	_, failures = outcomes(audit.Advisory)
	assert.Equal(t, 2, failures)
	_, failures = outcomes(audit.Prohibited)
	assert.Zero(t, failures)
}

func TestOpenReports(t *testing.T) {
	summaries := map[string]map[string]int{}
	for _, document := range strings.Split(write(t, "openreports", format.Options{}, formattest.Report(t, "prod", "0.4", 502)), "---\n")[1:] {
		var report struct {
			APIVersion, Kind string
			Metadata         struct{ Namespace, Name string }
			Summary          map[string]int
			Results          []struct{ Policy string }
		}
		require.NoError(t, yaml.Unmarshal([]byte(document), &report))
		assert.Equal(t, "openreports.io/v1alpha1", report.APIVersion)
		assert.Equal(t, "widget", report.Results[len(report.Results)-1].Policy)
		summaries[report.Kind+" "+report.Metadata.Namespace+"/"+report.Metadata.Name] = report.Summary
	}
	assert.Len(t, summaries, 7)
	assert.Equal(t, map[string]int{"pass": 1, "fail": 1, "warn": 0, "error": 1, "skip": 2}, summaries["ClusterReport /upgrade-auditor"])
	assert.Equal(t, 250, summaries["Report red-jobs/upgrade-auditor-findings-1"]["fail"])
	assert.Equal(t, 1, summaries["Report red-jobs/upgrade-auditor-findings-2"]["fail"])
	assert.Equal(t, 1, summaries["Report odd/upgrade-auditor-findings-1"]["warn"])
	assert.Equal(t, 1, summaries["Report legacy/upgrade-auditor-findings-1"]["skip"])
}
