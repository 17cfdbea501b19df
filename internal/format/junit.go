package format

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"upgrade-auditor/audit"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name      string `xml:"name,attr"`
	Timestamp string `xml:"timestamp,attr"`
	junitCounts
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

func (c *junitCounts) add(test junitCase) {
	c.Tests++
	if test.Failure != nil {
		c.Failures++
	}
	if test.Error != nil {
		c.Errors++
	}
	if test.Skipped != nil {
		c.Skipped++
	}
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  *junitOutcome `xml:"system-out"`
}

// junitOutcome lists its findings only as it is written.
type junitOutcome struct {
	message  string
	findings []*audit.Finding
}

func (o *junitOutcome) MarshalXML(encoder *xml.Encoder, start xml.StartElement) error {
	if o.message != "" {
		start.Attr = []xml.Attr{{Name: xml.Name{Local: "message"}, Value: Plain(o.message)}}
	}
	err := encoder.EncodeToken(start)
	line := func(text string) { err = cmp.Or(err, encoder.EncodeToken(xml.CharData(Plain(text)+"\n"))) }
	for _, fix := range byFix(o.findings) {
		for _, f := range fix.items {
			line(strings.TrimPrefix(fmt.Sprintf("%s: %s: %s: %s", Place(f), f.Impact, f.String(), f.Message), ": "))
		}
		line("Fix: " + fix.key)
	}
	return cmp.Or(err, encoder.EncodeToken(start.End()))
}

func writeJUnit(p *printer, reports []*audit.Report, o Options) error {
	all := junitSuites{Name: tool}
	for _, r := range reports {
		suite := junitSuite{
			Name: Plain(clusterName(r)), Timestamp: r.AuditedAt.UTC().Format("2006-01-02T15:04:05"),
			Properties: []junitProperty{{"verdict", r.Qualify(r.Verdict)}},
		}
		for _, gap := range groupBy(verdictGaps(r), func(gap Gap) string { return cmp.Or(gap.Pack, "cluster") }) {
			var reasons []string
			for _, item := range gap.items {
				reasons = append(reasons, item.Reason)
			}
			suite.Cases = append(suite.Cases, junitCase{Class: gap.key, Name: gap.key + " verdict", Error: &junitOutcome{message: "unknown: " + strings.Join(reasons, ". ")}})
		}
		for _, rule := range r.Rules {
			suite.Cases = append(suite.Cases, newJUnitCase(r, rule, o))
		}
		for i, test := range suite.Cases {
			if len(reports) > 1 { // Viewers merge cases of one class and name.
				suite.Cases[i].Class = suite.Name + "." + test.Class
			}
			suite.add(test)
			all.add(test)
		}
		all.Suites = append(all.Suites, suite)
	}
	p.put(xml.Header)
	defer p.put("\n")
	encoder := xml.NewEncoder(p)
	encoder.Indent("", "  ")
	return encoder.Encode(all)
}

func newJUnitCase(r *audit.Report, rule audit.RuleResult, o Options) junitCase {
	test := junitCase{Class: rule.Pack, Name: rule.ID}
	if rule.Counts.AtLeast(o.threshold()) > 0 {
		test.Failure = &junitOutcome{Summary(audit.Tally{Counts: rule.Counts}) + ": " + RuleOf(r, rule.ID).Summary, rule.Findings}
	} else if len(rule.Findings) > 0 {
		test.Output = &junitOutcome{findings: rule.Findings}
	}
	why := &junitOutcome{message: string(rule.State) + ": " + rule.Reason}
	switch {
	case rule.State == audit.Unknown:
		test.Error = why
	case test.Failure == nil && (rule.State == audit.Unchecked || rule.State == audit.Skipped):
		test.Skipped = why
	}
	return test
}
