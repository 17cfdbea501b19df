package main

const objectLabels = "impact, rule, resource_team, resource_namespace, resource_group, resource_kind, resource_name"

var cluster = board{
	name: "cluster", title: "Cluster", since: "now-7d",
	description: "What stops a cluster's upgrade, whose it is and how to fix it.",
	rows: []row{
		rowOf(4,
			clusterVerdicts,
			findingsThatAre("prohibited", "Prohibited", "Findings with no supported upgrade path."),
			findingsThatAre("blocking", "Blocking", "Findings to fix before the upgrade."),
			findingsThatAre("advisory", "Advisory", "Findings that do not stop the upgrade."),
		),
		rowOf(8,
			panel{"Packs", "Each pack's verdict for its target.", list(labels("cluster, pack, status"), eachPack.status())},
			panel{
				"Versions and targets", "What is installed, and what it is judged against.",
				list(labels("cluster, pack, installed_version, target_version"),
					once("pack, installed_version, target_version", "target_info", inPacks)),
			},
		),
		rowOf(10, panel{
			"Failing rules", "`upgrade-auditor rules ID` explains a rule.",
			list(labels("cluster, impact, rule, summary, fix", number("Findings")),
				withRuleText(once("rule, impact", "rule_violations", inPacks)+" > 0")),
		}),
		rowOf(9,
			panel{
				"Namespaces and teams", cappedNote,
				list(labels("cluster, resource_team, resource_namespace, impact", number("Findings")),
					perCluster("sum", "resource_team, resource_namespace, impact", namespaceFindings())),
			},
			panel{"Findings over time", "Waived findings are left out.", graphOfWords("impact", sumBy("impact", findings()))},
		),
		rowOf(12, panel{
			"Objects", cappedNote + " The findings page has them all, with messages.",
			list(labels("cluster, "+objectLabels), once(objectLabels, "violation_info", inPacks, inTeams)),
		}),
		rowOf(9,
			panel{
				"Unknown and unchecked rules", "An unknown rule could not see its input. An unchecked rule was not asked to look.",
				list(labels("cluster, rule, state, cause"), once("rule, state, cause", "rule_state", inPacks, `state=~"unknown|unchecked"`)),
			},
			panel{
				"Operators", "The operators that the packs found.",
				list(labels("cluster, pack, operator, version"), once("pack, operator, version", "operator_info", inPacks)),
			},
		),
		rowOf(7,
			panel{
				"Waived findings", "They count in no verdict.",
				list(labels("cluster, rule", number("Findings")), once("rule", "rule_waived_violations", inPacks)),
			},
			panel{
				"Waivers", "A waiver's findings count again when it expires.",
				list(labels("cluster, waiver", duration("Expires in")), once("waiver", "waiver_expiry_timestamp_seconds")+" - time()"),
			},
		),
	},
}

func findingsThatAre(impact, title, description string) panel {
	return panel{title, description, counter(colorOf(impact), "sum("+findings(`impact="`+impact+`"`)+")")}
}
