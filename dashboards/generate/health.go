package main

var (
	unreadableSources = once("resource, state", "source_state", `state!="ready"`) + " == 1"

	health = board{
		name: "health", title: "Auditor health", since: "now-24h",
		description: "Whether the auditors see everything, keep their schedule and fit their memory.",
		rows: []row{
			rowOf(4,
				panel{"Clusters reporting", "Clusters with at least one auditor.", counter(neutral, "count("+once("", "build_info")+")")},
				panel{"Overdue", "Clusters more than 5 minutes behind their schedule.", counter("red", total("count", overdueClusters()))},
				panel{
					"Configuration rejected", "Clusters that run on their previous configuration.",
					counter("red", total("count", perCluster("min", "", series("config_last_reload_successful"))+" == 0")),
				},
				panel{
					"Dropped series", "What the caps left out of the lists of objects and namespaces.",
					counter("yellow", total("sum", once("family", "dropped_series"))),
				},
			),
			rowOf(9,
				panel{"Unreadable sources", "The rules that need them are unknown.", list(labels("cluster, resource, state"), unreadableSources)},
				panel{
					"Auditors", "Running replicas by version.",
					list(labels("cluster, version", number("Replicas")), perCluster("count", "version", series("build_info"))),
				},
			),
			rowOf(8,
				byCluster("Age of the last audit", "Of the replica that is furthest behind.", "s",
					"time() - "+perCluster("min", "", series("last_audit_timestamp_seconds"))),
				byCluster("Audit duration", "The mean over an hour.", "s",
					hourly("audit_duration_seconds_sum")+" / ("+hourly("audit_duration_seconds_count")+" > 0)"),
				byCluster("Failed audits", "In the last hour, over all replicas.", "none", hourly("audit_failures_total")),
			),
			rowOf(8,
				byCluster("Objects watched", "Memory grows with this.", "short", perCluster("sum", "", once("resource", "source_objects"))),
				byCluster("Memory", "Resident, of the largest replica.", "bytes",
					perCluster("max", "", ofAuditors("process_resident_memory_bytes{"+inClusters+"}"))),
				byCluster("CPU", "Cores, of the busiest replica.", "short",
					perCluster("max", "", ofAuditors("rate(process_cpu_seconds_total{"+inClusters+"}[$__rate_interval])"))),
			),
		},
	}
)

func byCluster(title, description, unit, expr string) panel {
	return panel{title, description, graph("{{cluster}}", unit, namingCluster(expr))}
}

func hourly(metric string) string {
	return perCluster("sum", "", "increase("+series(metric)+"[1h])")
}
