package odh

import (
	"strings"

	"github.com/blang/semver/v4"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

var certManagerInstalled = audit.Rule{
	ID:      "odh.dependencies.certmanager.installed",
	Impact:  audit.Blocking,
	Summary: "The cert-manager operator is not installed.",
	Why: "OpenShift AI relies on cert-manager for its certificates. Some namespace must have a Subscription whose name or package is " +
		"cert-manager or openshift-cert-manager-operator.",
	Fix:    "Install the cert-manager operator.",
	Source: dependenciesSource,
	Inputs: audit.Inputs{subscriptions},
	Check: func(c *audit.Context) {
		if notSubscribed(c, "cert-manager", "openshift-cert-manager-operator") {
			reportPlatform(c, "", "there is no Subscription to cert-manager or openshift-cert-manager-operator")
		}
	},
}

type openShiftRelease struct {
	Version string `json:"version"`
}

type clusterVersionBody struct {
	Status struct {
		Desired openShiftRelease   `json:"desired"`
		History []openShiftRelease `json:"history"`
	} `json:"status"`
}

var openShiftVersions = audit.Body(audit.API("config.openshift.io", "ClusterVersion", "clusterversions", "v1"),
	func(_ *audit.Meta, body *clusterVersionBody) *semver.Version {
		version := body.Status.Desired.parse()
		if version == nil && len(body.Status.History) > 0 {
			return body.Status.History[0].parse()
		}
		return version
	})

func (r openShiftRelease) parse() *semver.Version {
	version, err := semver.Parse(strings.TrimPrefix(r.Version, "v"))
	if err != nil {
		return nil
	}
	return &version
}

// openShiftBelow returns OpenShift's version if it is below the minimum. Without a version, the rule is unknown or unchecked.
func openShiftBelow(c *audit.Context, minimum semver.Version) *semver.Version {
	version, missing := k8s.LookUp(c, openShiftVersions, "", "version")
	if missing {
		c.Lacks(`no ClusterVersion named "version" tells the OpenShift version; if this is not OpenShift, disable the rule`)
	}
	if version == nil || version.GTE(minimum) {
		return nil
	}
	return version
}

var openShiftFor3 = semver.MustParse("4.19.9")

var openShiftVersionRequirement = when(either(targetIs3, installedIs3))(audit.Rule{
	ID:      "odh.dependencies.openshift.version-requirement",
	Impact:  audit.Blocking,
	Summary: "OpenShift is too old for OpenShift AI 3.x.",
	Why: "3.x needs OpenShift 4.19.9 or later; a release candidate of 4.19.9 is too old. The version is the ClusterVersion's desired one, " +
		"or else the latest in its history.",
	Fix:    "Upgrade OpenShift to 4.19.9 or later first.",
	Source: dependenciesSource,
	Inputs: audit.Inputs{openShiftVersions},
	Check: func(c *audit.Context) {
		if version := openShiftBelow(c, openShiftFor3); version != nil {
			reportPlatform(c, "", "OpenShift is %s, but 3.x needs %s or later", version, openShiftFor3)
		}
	},
})
