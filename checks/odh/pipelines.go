package odh

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	pipelinesGroup       = "datasciencepipelinesapplications.opendatahub.io"
	pipelinesPlural      = "datasciencepipelinesapplications"
	pipelinesSubresource = pipelinesPlural + "/api"
)

// pipelineServer is a DataSciencePipelinesApplication.
type pipelineServer struct {
	*audit.Object
	removedFields []string
}

type pipelineServerBody struct {
	Spec struct {
		APIServer struct {
			ManagedPipelines struct {
				InstructLab jsontext.Value `json:"instructLab"`
			} `json:"managedPipelines"`
			RuntimeGenericImage jsontext.Value `json:"runtimeGenericImage"`
			ToolboxImage        jsontext.Value `json:"toolboxImage"`
			RHELAIImage         jsontext.Value `json:"rhelAIImage"`
			InitResources       jsontext.Value `json:"initResources"`
		} `json:"apiServer"`
	} `json:"spec"`
}

var pipelineServers = audit.Body(audit.API(pipelinesGroup, "DataSciencePipelinesApplication", pipelinesPlural, "v1", "v1alpha1"),
	func(m *audit.Meta, body *pipelineServerBody) *pipelineServer {
		server, api := &pipelineServer{Object: m.Object}, &body.Spec.APIServer
		note := func(field string, value jsontext.Value) {
			if !isOneOf(value, "", "null") {
				server.removedFields = append(server.removedFields, "spec.apiServer."+field)
			}
		}
		note("managedPipelines.instructLab", api.ManagedPipelines.InstructLab)
		note("runtimeGenericImage", api.RuntimeGenericImage)
		note("toolboxImage", api.ToolboxImage)
		note("rhelAIImage", api.RHELAIImage)
		note("initResources", api.InitResources)
		return server
	})

// isOneOf compares JSON as text, in which an absent value is "".
func isOneOf(value jsontext.Value, texts ...string) bool {
	return slices.Contains(texts, string(value))
}

var pipelinesActive = either(isManaged("datasciencepipelines"), isManaged("aipipelines"), exists("a DataSciencePipelinesApplication", pipelineServers))

var instructLabRemoval = when(from2To3, pipelinesActive)(audit.Rule{
	ID:      "odh.workloads.datasciencepipelines.instructlab-removal",
	Impact:  audit.Advisory,
	Summary: "A pipeline server sets InstructLab fields that 3.x removes.",
	Why: "3.x drops managedPipelines.instructLab, runtimeGenericImage, toolboxImage, rhelAIImage and initResources from spec.apiServer " +
		"of a DataSciencePipelinesApplication. Any value but null counts.",
	Fix:    "Remove those fields.",
	Source: workloadsSource,
	Inputs: audit.Inputs{pipelineServers},
	Check: func(c *audit.Context) {
		pipelineServers.Each(c, func(server *pipelineServer) {
			for _, field := range server.removedFields {
				c.Report(server.Object, field, "3.x removes %s", field)
			}
		})
	},
})

var pipelinesStoredVersion = when(from2To3)(audit.Rule{
	ID:      "odh.workloads.datasciencepipelines.stored-version-removal",
	Impact:  audit.Blocking,
	Summary: "Pipeline servers may be stored in a version that 3.x removes.",
	Why: "The CRD of DataSciencePipelinesApplications lists v1alpha1 in status.storedVersions. " +
		"The API server refuses the CRD of 3.x, which lacks that version, until it is gone from the list.",
	Fix:    "Rewrite every DataSciencePipelinesApplication as v1, then drop v1alpha1 from the CRD's status.storedVersions.",
	Source: workloadsSource,
	Inputs: audit.Inputs{k8s.CRDs},
	Check: func(c *audit.Context) {
		if crd := k8s.StoringCRD(c, pipelinesPlural+"."+pipelinesGroup, "v1alpha1"); crd != nil {
			reportPlatform(c, "", `%s has "v1alpha1" in status.storedVersions`, crd.Object)
		}
	},
})

type policyRule struct {
	APIGroups []string `json:"apiGroups"`
	Resources []string `json:"resources"`
}

type roleBody struct {
	Rules []policyRule `json:"rules"`
}

var routeOnlyRoles = audit.Body(audit.API("rbac.authorization.k8s.io", "Role", "roles", "v1"), func(m *audit.Meta, body *roleBody) *audit.Object {
	var routes, api bool
	for _, rule := range body.Rules {
		routes = routes || k8s.Covers(rule.APIGroups, "route.openshift.io")
		api = api || k8s.Covers(rule.APIGroups, pipelinesGroup) && k8s.Covers(rule.Resources, pipelinesSubresource)
	}
	return keepIf(routes && !api, m)
}).If(func(m *audit.Meta) bool { return !isPlatformRole(m) })

func isPlatformRole(m *audit.Meta) bool {
	return m.Namespace == "kube-system" || m.Namespace == "default" ||
		strings.HasPrefix(m.Namespace, "openshift") || strings.HasPrefix(m.Namespace, "redhat-ods-") ||
		strings.HasPrefix(m.Name, "ds-pipeline-") || strings.HasPrefix(m.Name, "pipeline-runner-")
}

var pipelinesRoles = when(from2To3, pipelinesActive)(audit.Rule{
	ID:      "odh.workloads.datasciencepipelines.custom-rbac-api-subresource",
	Impact:  audit.Blocking,
	Summary: "A Role grants access to pipelines in a way that 3.x no longer honours.",
	Why: "In 3.x access to a pipeline server takes the subresource " + pipelinesSubresource + ", not access to its Route. A Role fails if a rule " +
		"covers the group route.openshift.io and none covers that subresource; wildcards count, and verbs do not matter. Left out are ClusterRoles, " +
		"Roles named ds-pipeline-* or pipeline-runner-*, and the namespaces kube-system, default, openshift* and redhat-ods-*.",
	Fix:    "Also grant " + pipelinesSubresource + " of the group " + pipelinesGroup + ".",
	Source: workloadsSource,
	Inputs: audit.Inputs{routeOnlyRoles},
	Check:  reportEach(routeOnlyRoles, "rules", "it grants access to route.openshift.io, but not to "+pipelinesSubresource),
})
