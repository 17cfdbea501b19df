package main

var fleet = board{
	name: "fleet", title: "Fleet", since: "now-30d",
	description: "Which clusters may upgrade, and what stops the others.",
	rows: []row{
		rowOf(4,
			clustersThatAre("prohibited", "Prohibited", "Clusters with no supported upgrade path."),
			clustersThatAre("blocked", "Blocked", "Clusters where something must be fixed first."),
			clustersThatAre("unknown", "Unknown", "Clusters with no blocker in sight, where something could not be seen."),
			clustersThatAre("ready", "Ready", "Clusters where no rule that was checked stops the upgrade."),
			panel{
				"Unchecked rules", "Rules that may apply but are not looked at, over all clusters. No verdict covers them.",
				counter("yellow", total("count", wholeCluster.uncheckedRules())),
			},
			panel{
				"Silent or overdue", "Clusters that stopped reporting within the time range, or whose verdict is out of date.",
				counter("red", total("count", "("+silentClusters()+") or "+overdueClusters())),
			},
		),
		rowOf(10,
			clusterVerdicts,
			panel{"Clusters by pack", "Each pack's verdict for its target.", grid(eachPack.status())},
		),
		rowOf(10,
			panel{"Furthest ready version", "How far each pack can upgrade today.", grid(furthestReady())},
			panel{
				"Clusters gone silent", "Clusters that reported within the time range and no longer do. No other table has them.",
				list(labels("cluster", duration("Since the last audit")), silentClusters()),
			},
		),
		rowOf(10, panel{
			"Rules that block most clusters", "One fix, applied everywhere, frees this many clusters of the rule.",
			list(labels("rule, summary, fix", number("Clusters")),
				withRuleText("count by (rule) ("+once("rule", "rule_violations", inPacks, blockers)+" > 0)")),
		}),
		rowOf(9,
			panel{
				"Burn-down", "Prohibited and blocking findings over all clusters. A cluster that goes silent lowers it too.",
				graphOfWords("impact", sumBy("impact", findings(blockers))),
			},
			panel{
				"Blockers by team", cappedNote,
				list(labels("resource_team", number("Findings")), sumBy("resource_team", namespaceFindings(blockers))),
			},
		),
	},
}

const cappedNote = "From capped series: incomplete while the health dashboard shows dropped series."

var clusterVerdicts = panel{
	"Verdict", "Over all packs, whatever the pack and team filters say.",
	list(labels("cluster, status"), wholeCluster.status()),
}

func clustersThatAre(verdict, title, description string) panel {
	return panel{title, description, counter(colorOf(verdict), total("count", wholeCluster.has(verdict)))}
}
