package odh

import (
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

// The packages of OpenShift Service Mesh.
const (
	mesh2Operator = "servicemeshoperator"
	mesh3Operator = "servicemeshoperator3"
)

var (
	firstDemandingMesh = semver.MustParse("3.4.0")
	openShiftForMesh   = semver.MustParse("4.21.22")
)

var meshCompatibility = when(targetIs3)(audit.Rule{
	ID:      "odh.dependencies.ossm-v3-compatibility.compatibility",
	Impact:  audit.Blocking,
	Summary: "Service Mesh 3.4 or later runs on an OpenShift that is too old for it.",
	Why: "If a Subscription to servicemeshoperator3 has installed 3.4.0 or later and OpenShift is below 4.21.22, " +
		"the gateway of 3.x never gets ready.",
	Fix:    "Stay on Service Mesh 3.3, or upgrade OpenShift to 4.21.22 or later.",
	Source: dependenciesSource,
	Inputs: audit.Inputs{subscriptions, openShiftVersions},
	Check:  checkMeshCompatibility,
})

func checkMeshCompatibility(c *audit.Context) {
	for _, s := range subscriptionsTo(c, mesh3Operator) {
		csv := s.Status.InstalledCSV
		text, isMesh := strings.CutPrefix(csv, mesh3Operator+".v")
		switch mesh, err := semver.Parse(text); {
		case csv == "":
		case !isMesh || err != nil:
			c.Unknown("%s has the installedCSV %q, which is not %s.vX.Y.Z; check the Service Mesh version by hand", s.Object, csv, mesh3Operator)
		case mesh.GTE(firstDemandingMesh):
			if version := openShiftBelow(c, openShiftForMesh); version != nil {
				reportPlatform(c, "", "%s has installed Service Mesh %s, which needs OpenShift %s or later, not %s", s.Object, mesh, openShiftForMesh, version)
			}
		}
	}
}

const (
	ingressOperatorNamespace = "openshift-ingress-operator"
	ingressOperatorName      = "ingress-operator"
	meshCSVVariable          = "GATEWAY_API_OPERATOR_VERSION"
	meshChannelVariable      = "GATEWAY_API_OPERATOR_CHANNEL"
	marketplaceNamespace     = "openshift-marketplace"
	redHatCatalog            = "redhat-operators"
)

// meshBundle is one version of Service Mesh 3 in one channel.
type meshBundle struct{ csv, channel string }

type ingressOperatorBody struct {
	Spec struct {
		Template struct {
			Spec struct {
				Containers []struct {
					Env []struct {
						Name  string `json:"name"`
						Value string `json:"value"`
					} `json:"env"`
				} `json:"containers"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

func (b *ingressOperatorBody) variable(name string) string {
	for _, container := range b.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == name {
				return variable.Value
			}
		}
	}
	return ""
}

// wantedMeshBundles holds the bundle that the ingress operator installs for a gateway.
var wantedMeshBundles = audit.Body(audit.Deployments, func(_ *audit.Meta, body *ingressOperatorBody) *meshBundle {
	return &meshBundle{body.variable(meshCSVVariable), body.variable(meshChannelVariable)}
}).If(named(ingressOperatorName))

type packageManifest struct {
	Status struct {
		CatalogSource string `json:"catalogSource"`
		Channels      []struct {
			Name    string `json:"name"`
			Entries []struct {
				Name string `json:"name"`
			} `json:"entries"`
		} `json:"channels"`
	} `json:"status"`
}

func (p *packageManifest) offers(bundle *meshBundle) bool {
	for _, channel := range p.Status.Channels {
		for _, entry := range channel.Entries {
			if channel.Name == bundle.channel && entry.Name == bundle.csv {
				return true
			}
		}
	}
	return false
}

// meshPackages has a fact for each catalog that offers Service Mesh 3, all under one name.
var meshPackages = audit.Body(audit.API("packages.operators.coreos.com", "PackageManifest", "packagemanifests", "v1"),
	func(_ *audit.Meta, body *packageManifest) *packageManifest { return body }).If(named(mesh3Operator)).Via(audit.PollList)

var meshInstalled = when(from2To3)(audit.Rule{
	ID:      "odh.dependencies.servicemesh.installed",
	Impact:  audit.Blocking,
	Summary: "The Service Mesh 3 bundle that OpenShift needs for the gateway is not in the catalog.",
	Why: "The ingress operator installs the bundle that its " + meshCSVVariable + " and " + meshChannelVariable + " name. Where there is a " +
		"Subscription to servicemeshoperator3, both must be set, and the redhat-operators catalog must offer that bundle in that channel. " +
		"A cluster without the ingress operator's Deployment, as with a hosted control plane, cannot be checked, which is advisory.",
	Fix:    "Mirror the needed Service Mesh 3 bundle into the redhat-operators catalog.",
	Source: dependenciesSource,
	Inputs: audit.Inputs{wantedMeshBundles, subscriptions, meshPackages},
	Check:  checkMeshInstalled,
})

func checkMeshInstalled(c *audit.Context) {
	const operator = "Deployment " + ingressOperatorNamespace + "/" + ingressOperatorName
	bundle, missing := k8s.LookUp(c, wantedMeshBundles, ingressOperatorNamespace, ingressOperatorName)
	switch {
	case missing:
		reportPlatformAs(c, audit.Advisory, "", "there is no %s to tell which Service Mesh 3 bundle is needed, which is normal with a hosted control plane", operator)
	case bundle == nil || len(subscriptionsTo(c, mesh3Operator)) == 0:
	case bundle.csv == "" || bundle.channel == "":
		reportPlatform(c, "", "%s does not set both %s and %s", operator, meshCSVVariable, meshChannelVariable)
	default:
		checkMeshCatalog(c, bundle)
	}
}

func checkMeshCatalog(c *audit.Context, bundle *meshBundle) {
	packages := meshPackages.Within(marketplaceNamespace)
	inCatalog := slices.DeleteFunc(slices.Collect(packages.All(c)), func(p *packageManifest) bool { return p.Status.CatalogSource != redHatCatalog })
	switch {
	case len(inCatalog) == 0:
		if packages.Whole(c) {
			reportPlatform(c, "", "the catalog %s has no package %s", redHatCatalog, mesh3Operator)
		}
	case !slices.ContainsFunc(inCatalog, func(p *packageManifest) bool { return p.offers(bundle) }):
		reportPlatform(c, "", "the catalog %s does not offer %q in the channel %q", redHatCatalog, bundle.csv, bundle.channel)
	}
}

var mesh2CRDs = namesIf(audit.CRDs, func(m *audit.Meta) bool { return strings.HasSuffix(m.Name, ".istio.io") }).Labelled("maistra-version")

var orphanedMeshCRDs = when(from2To3)(audit.Rule{
	ID:      "odh.dependencies.orphaned-sm2-crds.readiness",
	Impact:  audit.Blocking,
	Summary: "A removed Service Mesh 2 has left an Istio CustomResourceDefinition behind.",
	Why: "A CRD whose name ends in .istio.io and that has the label maistra-version belongs to Service Mesh 2. " +
		"Without a Subscription to servicemeshoperator nothing looks after it, and it is in the way of Service Mesh 3.",
	Fix:    "Review the objects that remain of the CRD, then delete it.",
	Source: dependenciesSource,
	Inputs: audit.Inputs{mesh2CRDs, subscriptions},
	Check: func(c *audit.Context) {
		if mesh2CRDs.Any(c) && notSubscribed(c, mesh2Operator) {
			reportEach(mesh2CRDs, "metadata.labels[maistra-version]", "it belongs to Service Mesh 2, but there is no Subscription to "+mesh2Operator)(c)
		}
	},
})

var meshRemoval = when(from2To3, exists("a DSCInitialization", dscis))(audit.Rule{
	ID:      "odh.components.kserve.servicemesh-removal",
	Impact:  audit.Blocking,
	Summary: "The DSCInitialization still enables Service Mesh 2.",
	Why:     "3.x drops spec.serviceMesh. Its managementState must not be Managed or Unmanaged, whatever the state of KServe.",
	Fix:     "Set spec.serviceMesh.managementState to Removed.",
	Source:  componentsSource,
	Check: func(c *audit.Context) {
		if initialization, _ := only(c, dscis); initialization != nil && initialization.spec.ServiceMesh.State.on() {
			c.Report(initialization.Object, "spec.serviceMesh.managementState", "serviceMesh is %q, but 3.x removes it", initialization.spec.ServiceMesh.State)
		}
	},
})

var meshOperatorUpgrade = when(from2To3)(audit.Rule{
	ID:      "odh.components.kserve.servicemesh-operator-upgrade",
	Impact:  audit.Advisory,
	Summary: "The Service Mesh 2 operator is installed, which 3.x does not use.",
	Why:     "A Subscription to servicemeshoperator follows the channel stable or v2.x. 3.x works with Service Mesh 3 alone.",
	Fix:     "Uninstall Service Mesh 2 if nothing else needs it.",
	Source:  componentsSource,
	Inputs:  audit.Inputs{subscriptions},
	Check: func(c *audit.Context) {
		for _, s := range subscriptionsTo(c, mesh2Operator) {
			if s.Spec.Channel == "stable" || s.Spec.Channel == "v2.x" {
				reportPlatform(c, "", "%s follows the channel %q of Service Mesh 2, which 3.x does not use", s.Object, s.Spec.Channel)
			}
		}
	},
})
