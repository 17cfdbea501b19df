// Package audittest runs rules on objects written as YAML or JSON, through the real decoder and engine.
package audittest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/files"
)

// Cluster is the input of one audit.
type Cluster struct {
	Target, Installed string
	// Objects and Previous are YAML documents or JSON.
	Objects, Previous string
	// Partial makes the objects a part of a cluster instead of all of it.
	Partial bool
}

// Audit runs one pack. It fails the test if a rule panics.
func Audit(t testing.TB, pack *audit.Pack, cluster Cluster) *audit.Report {
	t.Helper()
	packs := []*audit.Pack{pack}
	options := audit.Options{
		Targets:   map[string]string{pack.Name: cluster.Target},
		Installed: map[string]string{pack.Name: cluster.Installed},
	}
	return Run(t, packs, options, cluster)
}

// Run is Audit with any packs and options, in place of the cluster's Target and Installed.
func Run(t testing.TB, packs []*audit.Pack, options audit.Options, cluster Cluster) *audit.Report {
	t.Helper()
	report := audit.NewEngine(packs, load(t, packs, options, cluster), options).Audit(t.Context())
	for _, rule := range report.Rules {
		require.NotEqual(t, audit.CausePanic, rule.Cause, "%s: %s", rule.ID, rule.Reason)
	}
	return report
}

func load(t testing.TB, packs []*audit.Pack, options audit.Options, cluster Cluster) audit.Source {
	t.Helper()
	loader := files.NewLoader(options.Declarations(packs, audit.ScopeFiles), options.TeamLabel)
	require.NoError(t, loader.Read("objects.yaml", strings.NewReader(cluster.Objects)))
	if cluster.Previous != "" {
		require.NoError(t, loader.Previous().Read("previous.yaml", strings.NewReader(cluster.Previous)))
	}
	return loader.Source(!cluster.Partial)
}

// Rule returns the result of one rule, with its Findings.
func Rule(t testing.TB, report *audit.Report, id string) audit.RuleResult {
	t.Helper()
	for _, rule := range report.Rules {
		if rule.ID == id {
			return rule
		}
	}
	require.Failf(t, "no such rule", "%s", id)
	return audit.RuleResult{}
}
