package kubernetes

import (
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

var removedRequests = audit.Rule{
	ID:      "kubernetes.api.removed-requests",
	Impact:  audit.Blocking,
	Summary: "A client still requests an API version that the upgrade removes.",
	Why: "On OpenShift, APIRequestCounts name the clients of the last 24 hours; controllers that walk every API do not count. Elsewhere the API " +
		"server's request counters are read, less the auditor's own requests. They are blocking if they grew within 12 hours. They are advisory if " +
		"that cannot be shown, or for reads alone of a resource's only version, which clients such as the garbage collector make of everything.",
	Fix:    "Find the client by the annotation k8s.io/removed-release in the audit log, and update it.",
	Source: deprecationGuide,
	Inputs: audit.Inputs{requestCounts, countedRequests},
	Check:  checkRequests,
}

func checkRequests(c *audit.Context) {
	if !c.NeedInstalled() || !slices.ContainsFunc(removals, func(r *removal) bool { return r.removed.inWindow(c) }) {
		return
	}
	switch {
	case requestCounts.Any(c):
		requestCounts.Each(c, func(count *requestCount) { checkRequestCount(c, count) })
	case c.Scope() != audit.ScopeCluster:
		c.Lacks("the files hold no APIRequestCount to tell which versions clients request; audit the cluster")
	case requestCounts.Whole(c):
		countedRequests.Each(c, func(r *requestedResource) { checkRequestedResource(c, r) })
	}
}

// requestCount is OpenShift's record of who has requested a resource in one version.
type requestCount struct {
	*audit.Object
	removed minor
	users   []string
}

type requestCountBody struct {
	Status struct {
		RemovedInRelease string `json:"removedInRelease"`
		Last24h          []struct {
			ByNode []struct {
				ByUser []struct {
					Username     string `json:"username"`
					RequestCount int64  `json:"requestCount"`
				} `json:"byUser"`
			} `json:"byNode"`
		} `json:"last24h"`
	} `json:"status"`
}

// apiWalkers request whatever discovery lists, so they stop when a version is removed.
var apiWalkers = []string{
	"system:kube-controller-manager",
	"system:cluster-policy-controller",
	"system:serviceaccount:kube-system:generic-garbage-collector",
	"system:serviceaccount:kube-system:namespace-controller",
}

var requestCounts = audit.Body(audit.API("apiserver.openshift.io", "APIRequestCount", "apirequestcounts", "v1"),
	func(m *audit.Meta, body *requestCountBody) *requestCount {
		release, err := audit.ParseVersion(body.Status.RemovedInRelease)
		if err != nil { // The version stays, but the object shows that the cluster counts requests.
			return &requestCount{Object: m.Object}
		}
		var users []string
		for _, hour := range body.Status.Last24h {
			for _, node := range hour.ByNode {
				for _, user := range node.ByUser {
					if user.RequestCount > 0 && !slices.Contains(apiWalkers, user.Username) {
						users = append(users, user.Username)
					}
				}
			}
		}
		return &requestCount{m.Object, minor(release.Minor), sortedSet(users)}
	})

func sortedSet(texts []string) []string {
	slices.Sort(texts)
	return slices.Clone(slices.Compact(texts))
}

func checkRequestCount(c *audit.Context, count *requestCount) {
	if count.removed.inWindow(c) && len(count.users) > 0 {
		c.Report(count.Object, "status.last24h", "%s removes this version, which was requested within 24 hours by %q", count.removed, count.users)
	}
}

type requestedResource struct {
	*audit.Object
	*removal
	audit.Requests
}

var countedRequests = audit.Body(audit.APIRequests, func(m *audit.Meta, requests *audit.Requests) *requestedResource {
	for _, r := range removalsByVersion[requests.Group+"/"+requests.Version] {
		if r.is(everyKind) || slices.ContainsFunc(r.kinds, func(kind string) bool { return pluralOf(kind) == requests.Resource }) {
			return &requestedResource{m.Object, r, *requests}
		}
	}
	return nil
})

func isWrite(verb string) bool { return verb != "GET" && verb != "LIST" && verb != "WATCH" }

func checkRequestedResource(c *audit.Context, r *requestedResource) {
	recent := strings.Join(r.RecentVerbs, ", ")
	switch {
	case !r.removed.inWindow(c):
	case recent == "":
		c.ReportAs(audit.Advisory, r.Object, "", "since the API server started, clients have sent %s for %s in %s",
			strings.Join(r.Verbs, ", "), r.Resource, r.fate())
	case r.OnlyVersion && !slices.ContainsFunc(r.RecentVerbs, isWrite):
		c.ReportAs(audit.Advisory, r.Object, "", "clients, perhaps only those that walk every API, have sent %s for %s in %s", recent, r.Resource, r.fate())
	default:
		c.Report(r.Object, "", "within 12 hours, clients have sent %s for %s in %s", recent, r.Resource, r.fate())
	}
}
