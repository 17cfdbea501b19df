// Command generate writes the rule reference and the metric reference into the folder above.
package main

//go:generate go run .

import (
	"bytes"
	"io"
	"log"
	"os"

	"upgrade-auditor/checks"
	"upgrade-auditor/collector"
	"upgrade-auditor/internal/format"
)

var pages = map[string]func(io.Writer) error{
	"../rules.md":   func(w io.Writer) error { return format.WriteRuleReference(w, checks.Packs()) },
	"../metrics.md": writeMetrics,
}

const metricsIntro = `# Metrics

<!-- Generated from collector/families.go by "make generate". -->

The exporter serves these on /metrics, beside the usual Go and process metrics. A scrape reads the last report and never waits for an audit.

- Labels that name an object start with ` + "`resource_`" + `, so they survive Prometheus's own ` + "`namespace` and `pod`" + `.
- There is a ` + "`cluster`" + ` label only if one process serves several clusters.
- A verdict is prohibited, blocked, unknown, ready or, for a pack, skipped. Show the number of unchecked rules beside it.
- The cause of an unknown rule is forbidden, stale, syncing, failed, undecodable, unseen, version or panic. That of an unchecked one is disabled, secrets, files or elsewhere.
- Under a cap, graver impacts come first, and the rules of one impact take turns.

`

func writeMetrics(w io.Writer) error {
	if _, err := io.WriteString(w, metricsIntro); err != nil {
		return err
	}
	return collector.WriteReference(w)
}

func main() {
	for path, write := range pages {
		var content bytes.Buffer
		err := write(&content)
		if err == nil {
			err = os.WriteFile(path, content.Bytes(), 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}
