// Package format writes reports, plans and rules for people and for other programs.
package format

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"upgrade-auditor/audit"
)

const tool = "upgrade-auditor"

// Names lists the formats of [Write].
var Names = []string{"table", "json", "yaml", "markdown", "sarif", "junit", "openreports"}

// Options adjust a format.
type Options struct {
	Color bool
	// All lists every object in a table, not just a few for each rule.
	All bool
	// FailOn is the least impact that counts as a failure. It is blocking if empty.
	FailOn audit.Impact
	// Version is the auditor's own.
	Version string
}

func (o Options) threshold() audit.Impact { return cmp.Or(o.FailOn, audit.Blocking) }

func (o Options) fails(impact audit.Impact) bool { return impact.Rank() >= o.threshold().Rank() }

// Write writes reports in one of the formats in [Names].
func Write(w io.Writer, name string, reports []*audit.Report, o Options) error {
	return buffered(w, o, func(p *printer) error {
		switch name {
		case "table":
			p.table(reports)
		case "json", "yaml":
			var all clusters[Cluster]
			for _, r := range reports {
				all.Clusters = append(all.Clusters, Cluster{*r, r.Findings(), r.Waived()})
			}
			return writeData(p, name, all)
		case "markdown":
			p.markdown(reports)
		case "sarif":
			return writeJSON(p, newSARIF(reports, o))
		case "junit":
			return writeJUnit(p, reports, o)
		case "openreports":
			return writeOpenReports(p, reports, o)
		default:
			return unknownFormat(name, Names...)
		}
		return nil
	})
}

type clusters[T any] struct {
	Clusters []T `json:"clusters"`
}

// Cluster is a report as JSON and YAML give it.
type Cluster struct {
	audit.Report
	Findings []*audit.Finding `json:"findings"`
	Waived   []*audit.Finding `json:"waived"`
}

// writeData writes JSON or YAML. It is the fallback of every writer that otherwise has only a table.
func writeData[T any](p *printer, name string, value T) error {
	switch name {
	case "json":
		return writeJSON(p, value)
	case "yaml":
		return writeYAML(p, value)
	}
	return unknownFormat(name, "table", "json", "yaml")
}

func unknownFormat(name string, known ...string) error {
	return fmt.Errorf("unknown output format %q; use %s", name, strings.Join(known, ", "))
}

// buffered lets write ignore the errors of its output, as a bufio.Writer keeps the first for Flush.
func buffered(w io.Writer, o Options, write func(*printer) error) error {
	p := &printer{bufio.NewWriterSize(w, 64<<10), o}
	if err := write(p); err != nil {
		return err
	}
	return p.Flush()
}
