// Package demo holds a sample cluster that has findings in every pack.
package demo

import (
	_ "embed"
	"time"

	"upgrade-auditor/internal/config"
)

// Cluster is the sample's objects, to be given as standard input.
//
//go:embed cluster.yaml
var Cluster []byte

// Configure sets what an admin of that cluster would.
func Configure(c *config.Config) {
	c.ClusterName, c.Files, c.Complete, c.TeamLabel = "demo", []string{"-"}, true, "example.com/team"
	c.Installed = map[string]string{"kubernetes": "1.34.3", "karmada": "1.9.2"}
	c.Waivers = []config.Waiver{{
		Name: "legacy-batch", Rule: "kueue.job.*", Namespace: "batch-legacy", Reason: "to be retired before the upgrade",
		Expires: time.Now().AddDate(0, 1, 0).Format(time.DateOnly),
	}}
}
