package odh

import (
	"slices"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

var meshObjects = []audit.Input[audit.Object]{
	audit.Names(audit.API("maistra.io", "ServiceMeshControlPlane", "servicemeshcontrolplanes", "v2")),
	audit.Names(audit.API("maistra.io", "ServiceMeshMemberRoll", "servicemeshmemberrolls", "v1")),
	audit.Names(audit.API("maistra.io", "ServiceMeshMember", "servicemeshmembers", "v1")),
}

var sharedMesh = when(from2To3)(audit.Rule{
	ID:      "odh.dependencies.shared-ossm.shared-usage",
	Impact:  audit.Advisory,
	Summary: "Something other than OpenShift AI may use Service Mesh 2.",
	Why: "The move to 3.x removes Service Mesh 2. A ServiceMeshControlPlane, ServiceMeshMemberRoll or ServiceMeshMember outside " +
		"istio-system, openshift-operators and the applications and monitoring namespaces suggests that others rely on it.",
	Fix:    "Find out who else relies on the mesh before you remove it.",
	Source: dependenciesSource,
	Inputs: k8s.AsInputs(meshObjects),
	Check:  reportOutsiders("Service Mesh 2", meshObjects),
})

var serverlessObjects = []audit.Input[audit.Object]{
	namesIf(audit.API("serving.knative.dev", "Service", "services", "v1"), func(m *audit.Meta) bool {
		return !slices.ContainsFunc(m.Owners, func(owner audit.Owner) bool { return owner.Kind == "InferenceService" })
	}),
	audit.Names(audit.API("operator.knative.dev", "KnativeServing", "knativeservings", "v1beta1")),
	audit.Names(audit.API("operator.knative.dev", "KnativeEventing", "knativeeventings", "v1beta1")),
}

var sharedServerless = when(from2To3)(audit.Rule{
	ID:      "odh.dependencies.shared-serverless.shared-usage",
	Impact:  audit.Advisory,
	Summary: "Something other than OpenShift AI may use OpenShift Serverless.",
	Why: "The move to 3.x removes Serverless. A Knative Service that no InferenceService owns, a KnativeServing or a KnativeEventing suggests that " +
		"others rely on it, unless it is in istio-system, knative-serving, knative-eventing, openshift-serverless, openshift-operators " +
		"or the applications or monitoring namespace.",
	Fix:    "Find out who else relies on Serverless before you remove it.",
	Source: dependenciesSource,
	Inputs: k8s.AsInputs(serverlessObjects),
	Check:  reportOutsiders("Serverless", serverlessObjects, "knative-serving", "knative-eventing", "openshift-serverless"),
})

// reportOutsiders finds objects outside the namespaces of the platform and those of the product.
func reportOutsiders(product string, inputs []audit.Input[audit.Object], productNamespaces ...string) func(*audit.Context) {
	expected := append([]string{"istio-system", "openshift-operators"}, productNamespaces...)
	return func(c *audit.Context) {
		for _, in := range inputs {
			in.Each(c, func(object *audit.Object) {
				if !slices.Contains(expected, object.Namespace) && outsidePlatform(c, object.Namespace) {
					c.Report(object, "metadata.namespace", "it uses %s outside the namespaces of OpenShift AI", product)
				}
			})
		}
	}
}

func outsidePlatform(c *audit.Context, namespace string) bool {
	initialization, missing := only(c, dscis)
	if initialization == nil {
		return missing
	}
	return namespace != initialization.spec.ApplicationsNamespace && namespace != initialization.spec.Monitoring.Namespace
}
