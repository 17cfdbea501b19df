package format

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version,omitempty"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	// Automation tells the runs of several clusters apart, which code scanning services demand.
	Automation  sarifID             `json:"automationDetails,omitzero"`
	Invocations []sarifInvocation   `json:"invocations"`
	Results     stream[sarifResult] `json:"results"`
	Properties  struct {
		Cluster string        `json:"cluster"`
		Scope   audit.Scope   `json:"scope"`
		Verdict audit.Verdict `json:"verdict"`
		audit.Tally
	} `json:"properties"`
}

type sarifID struct {
	ID string `json:"id"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID            string    `json:"id"`
	Short         sarifText `json:"shortDescription"`
	Full          sarifText `json:"fullDescription"`
	Help          sarifText `json:"help"`
	HelpURI       string    `json:"helpUri,omitempty"`
	Configuration struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
}

type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications"`
}

type sarifNotification struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
	Rule    sarifID   `json:"associatedRule,omitzero"`
}

type sarifResult struct {
	RuleID       string          `json:"ruleId"`
	Level        string          `json:"level"`
	Message      sarifText       `json:"message"`
	Locations    []sarifLocation `json:"locations"`
	Fingerprints struct {
		Object string `json:"object/v1"`
	} `json:"partialFingerprints"`
	Suppressions []sarifSuppression `json:"suppressions"`
	Properties   struct {
		Impact audit.Impact `json:"impact"`
		Team   string       `json:"team"`
		Fields []string     `json:"fields"`
	} `json:"properties"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region,omitzero"`
	} `json:"physicalLocation,omitzero"`
	Logical []sarifLogicalLocation `json:"logicalLocations"`
}

type sarifLogicalLocation struct {
	Name     string `json:"name"`
	FullName string `json:"fullyQualifiedName"`
	Kind     string `json:"kind"`
}

type sarifSuppression struct {
	Kind          string `json:"kind"`
	Status        string `json:"status"`
	Justification string `json:"justification"`
}

var sarifLevels = map[audit.Impact]string{audit.Prohibited: "error", audit.Blocking: "error", audit.Advisory: "warning"}

func newSARIF(reports []*audit.Report, o Options) sarifLog {
	log := sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0"}
	for _, r := range reports {
		run := sarifRun{Invocations: []sarifInvocation{newSARIFInvocation(r)}, Results: sarifResults(r)}
		run.Tool.Driver.Name, run.Tool.Driver.Version, run.Tool.Driver.Rules = tool, o.Version, sarifRules(r)
		run.Properties.Cluster, run.Properties.Scope, run.Properties.Verdict, run.Properties.Tally = r.Name, r.Scope, r.Verdict, r.Tally
		if len(reports) > 1 {
			run.Automation.ID = tool + "/" + r.Name + "/"
		}
		log.Runs = append(log.Runs, run)
	}
	return log
}

func sarifRules(r *audit.Report) []sarifRule {
	var rules []sarifRule
	for _, result := range r.Rules {
		if result.State == audit.Skipped && result.Waived == 0 {
			continue
		}
		rule := RuleOf(r, result.ID)
		described := sarifRule{ID: rule.ID, Short: sarifText{rule.Summary}, Full: sarifText{rule.Why}, Help: sarifText{rule.Fix}, HelpURI: SourceURL(rule)}
		described.Configuration.Level = sarifLevels[result.Impact]
		rules = append(rules, described)
	}
	return rules
}

// newSARIFInvocation fails the run if anything is unknown, as its results are then not all there are.
func newSARIFInvocation(r *audit.Report) sarifInvocation {
	invocation := sarifInvocation{Successful: true}
	for _, gap := range Gaps(r) {
		level := "note"
		if gap.State == audit.Unknown {
			level, invocation.Successful = "error", false
		}
		if gap.Rules == nil {
			invocation.Notifications = append(invocation.Notifications, sarifNotification{Level: level, Message: sarifMessage("unknown: " + gap.Reason)})
		}
		for _, id := range gap.Rules {
			message := sarifMessage(id + " is " + string(gap.State) + ": " + gap.Reason)
			invocation.Notifications = append(invocation.Notifications, sarifNotification{level, message, sarifID{id}})
		}
	}
	return invocation
}

// sarifMessage breaks up "[text](uri)", which is a link even in SARIF's plain text.
func sarifMessage(text string) sarifText {
	return sarifText{strings.ReplaceAll(Plain(text), "](", "] (")}
}

func sarifResults(r *audit.Report) stream[sarifResult] {
	reasons := map[string]string{}
	for _, w := range r.Waivers {
		reasons[w.Name] = w.Reason
	}
	return func(yield func(sarifResult) bool) {
		for _, f := range slices.Concat(r.Findings(), r.Waived()) {
			result := newSARIFResult(f)
			if f.Waiver != "" {
				result.Suppressions = []sarifSuppression{{"external", "accepted", f.Waiver + ": " + reasons[f.Waiver]}}
			}
			if !yield(result) {
				return
			}
		}
	}
}

func newSARIFResult(f *audit.Finding) sarifResult {
	location := sarifLocation{Logical: []sarifLogicalLocation{{f.Name, f.String(), "resource"}}}
	if origin := f.Origin; origin != nil && origin.File != "" && origin.File != audit.StandardInput {
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = fileURI(origin.File), origin.Line
	}
	result := sarifResult{
		RuleID: f.Rule, Level: sarifLevels[f.Impact], Locations: []sarifLocation{location},
		Message: sarifMessage(f.String() + ": " + f.Message + ". Fix: " + f.Fix),
	}
	result.Fingerprints.Object = digest(f.Rule+" "+f.Group+" "+f.String(), 16)
	result.Properties.Impact, result.Properties.Team, result.Properties.Fields = f.Impact, f.Team, f.Fields
	return result
}

func fileURI(file string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}

func digest(text string, bytes int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:bytes])
}
