package odh

import (
	"slices"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	dashboardConfigName = "odh-dashboard-config"
	oauthProxy          = "oauth-proxy"
)

// dashboardNames are those of OpenShift AI and of Open Data Hub.
var dashboardNames = []string{"rhods-dashboard", "odh-dashboard"}

func hasDashboardName(m *audit.Meta) bool { return slices.Contains(dashboardNames, m.Name) }

var (
	dashboardRoutes  = namesIf(audit.API("route.openshift.io", "Route", "routes", "v1"), hasDashboardName)
	dashboardConfigs = audit.Names(audit.API("opendatahub.io", "OdhDashboardConfig", "odhdashboardconfigs", "v1alpha"))
)

var dashboardAuthMigration = when(from2To3)(audit.Rule{
	ID:      "odh.components.dashboard.auth-model-migration",
	Impact:  audit.Advisory,
	Summary: "The dashboard signs users in through oauth-proxy, which 3.x replaces.",
	Why:     "A dashboard Pod in the applications namespace has a container named oauth-proxy. 3.x uses kube-rbac-proxy in its place.",
	Fix:     "Nothing: the upgrade replaces the container.",
	Source:  componentsSource,
	Inputs:  audit.Inputs{dashboardPods},
	Check: inApplications(func(c *audit.Context, app string) {
		for pod := range dashboardPods.Within(app).All(c) {
			if pod.hasOAuthProxy {
				reportPlatform(c, "", "the dashboard Pods in %s run %s, which 3.x replaces with kube-rbac-proxy", app, oauthProxy)
				return
			}
		}
	}),
})

var dashboardRouteMigration = when(from2To3)(audit.Rule{
	ID:      "odh.components.dashboard.route-migration",
	Impact:  audit.Advisory,
	Summary: "The dashboard's URL changes in 3.x.",
	Why:     "The applications namespace has a Route named rhods-dashboard or odh-dashboard. 3.x serves the dashboard through a gateway, at another address.",
	Fix:     "After the upgrade, update links and scripts that use the old URL.",
	Source:  componentsSource,
	Inputs:  audit.Inputs{dashboardRoutes},
	Check: inApplications(func(c *audit.Context, app string) {
		for route := range dashboardRoutes.Within(app).All(c) {
			reportPlatform(c, "", "3.x replaces %s with a gateway, which has another URL", route)
		}
	}),
})

var dashboardConfigCompatibility = when(from2To3, isOn("dashboard"))(audit.Rule{
	ID:      "odh.components.dashboard.config-compatibility",
	Impact:  audit.Advisory,
	Summary: "The dashboard has no configuration to carry over to 3.x.",
	Why:     "The applications namespace has no OdhDashboardConfig named odh-dashboard-config.",
	Fix:     "Recreate the OdhDashboardConfig after the upgrade.",
	Source:  componentsSource,
	Inputs:  audit.Inputs{dashboardConfigs},
	Check: inApplications(func(c *audit.Context, app string) {
		if _, missing := k8s.LookUp(c, dashboardConfigs, app, dashboardConfigName); missing {
			reportPlatform(c, "", "there is no OdhDashboardConfig %s/%s", app, dashboardConfigName)
		}
	}),
})
