package odh

import (
	"fmt"
	"slices"

	"upgrade-auditor/audit"
)

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (c condition) problem() audit.Problem {
	message := fmt.Sprintf("the condition %s is %q", c.Type, c.Status)
	if c.Message != "" {
		message += ": " + c.Message
	}
	return audit.Problem{Field: "status.conditions[" + c.Type + "]", Message: message}
}

var dscReadiness = audit.Rule{
	ID:      "odh.platform.dsc.readiness",
	Impact:  audit.Blocking,
	Summary: "The DataScienceCluster is not ready.",
	Why: "An upgrade should start from a healthy installation, so the DataScienceCluster's Ready condition must be True; " +
		"its phase does not matter. A DSCInitialization without a DataScienceCluster is advisory.",
	Fix:    "Repair what the condition reports.",
	Source: platformSource,
	Check: func(c *audit.Context) {
		if cluster, missing := only(c, dscs); cluster != nil {
			cluster.reportUnready(c)
		} else if missing {
			reportCompanionMissing(c, "DataScienceCluster")
		}
	},
}

func dscProblems(status *platformStatus) []audit.Problem {
	i := slices.IndexFunc(status.Conditions, func(c condition) bool { return c.Type == "Ready" })
	switch {
	case i < 0:
		return []audit.Problem{{Field: "status.conditions", Message: "there is no Ready condition"}}
	case status.Conditions[i].Status != "True":
		return []audit.Problem{status.Conditions[i].problem()}
	}
	return nil
}

var dsciReadiness = audit.Rule{
	ID:      "odh.platform.dsci.readiness",
	Impact:  audit.Blocking,
	Summary: "The DSCInitialization is not ready.",
	Why: "An upgrade should start from a healthy installation. The DSCInitialization's phase must be Ready, its Progressing and Degraded " +
		"conditions False, and all others True. Conditions without a message do not count, nor do the service mesh capabilities " +
		"when the mesh was removed on purpose. A DataScienceCluster without a DSCInitialization is advisory.",
	Fix:    "Repair what the phase and the conditions report.",
	Source: platformSource,
	Check: func(c *audit.Context) {
		if initialization, missing := only(c, dscis); initialization != nil {
			initialization.reportUnready(c)
		} else if missing {
			reportCompanionMissing(c, "DSCInitialization")
		}
	},
}

func dsciProblems(status *platformStatus) []audit.Problem {
	var problems []audit.Problem
	if status.Phase != "Ready" {
		problems = append(problems, audit.Problem{Field: "status.phase", Message: fmt.Sprintf(`the phase is %q, not "Ready"`, status.Phase)})
	}
	for _, c := range status.Conditions {
		if c.Message != "" && !c.healthy() {
			problems = append(problems, c.problem())
		}
	}
	return problems
}

func (c condition) healthy() bool {
	switch c.Type {
	case "Progressing", "Degraded":
		return c.Status == "False"
	case "CapabilityServiceMesh", "CapabilityServiceMeshAuthorization":
		return c.Status == "True" || c.Status == "False" && c.Reason == string(stateRemoved)
	}
	return c.Status == "True"
}

func (s singleton) reportUnready(c *audit.Context) {
	if s.manifest && c.Scope() == audit.ScopeFiles {
		c.Lacks("%s is a manifest, which has no status; audit the cluster", s.Object)
		return
	}
	for _, problem := range s.unready {
		c.Add(s.Object, problem)
	}
}

func reportCompanionMissing(c *audit.Context, kind string) {
	if object := platformObject(c); object != nil {
		c.Add(object, audit.Problem{Impact: audit.Advisory, Message: "there is no " + kind, Fix: "Create a " + kind + "."})
	}
}
