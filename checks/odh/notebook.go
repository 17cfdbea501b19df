package odh

import (
	"cmp"
	"slices"
	"strings"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	connectionsAnnotation = "opendatahub.io/connections"
	sizeAnnotation        = "notebooks.opendatahub.io/last-size-selection"
	stoppedAnnotation     = "kubeflow-resource-stopped"
)

var hasWorkbenches = isOn("workbenches")

type notebook struct {
	*audit.Object
	// containers leaves out the sidecar that the platform injects.
	containers       []container
	sizedByDashboard bool
}

type container struct {
	Name  string `json:"name"`
	Image string `json:"image"`
}

type notebookBody struct {
	Spec struct {
		Template struct {
			Spec struct {
				Containers []container `json:"containers"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

const containersField = "spec.template.spec.containers"

var notebooks = audit.Body(notebookResource, func(m *audit.Meta, body *notebookBody) *notebook {
	containers := slices.DeleteFunc(body.Spec.Template.Spec.Containers, func(c container) bool {
		return c.Name == oauthProxy && strings.Contains(c.Image, "ose-oauth-proxy-rhel9")
	})
	return &notebook{m.Object, containers, m.Annotations.Get(acceleratorName) != "" || m.Annotations.Get(sizeAnnotation) != ""}
})

var notebookContainerName = when(hasWorkbenches)(audit.Rule{
	ID:      "odh.workloads.notebook.container-name-mismatch",
	Impact:  audit.Advisory,
	Summary: "A Notebook's container is not named like the Notebook.",
	Why: "The platform finds the container to give an accelerator or a size by the Notebook's name. This concerns Notebooks with the annotation " +
		acceleratorName + " or " + sizeAnnotation + ", and their first container other than the OAuth proxy.",
	Fix:    "Give the container the name of the Notebook.",
	Source: workloadsSource,
	Inputs: audit.Inputs{notebooks},
	Check: func(c *audit.Context) {
		notebooks.Each(c, func(n *notebook) {
			if n.sizedByDashboard && len(n.containers) > 0 && n.containers[0].Name != n.Name {
				c.Report(n.Object, containersField, "its container is named %q, not %q", n.containers[0].Name, n.Name)
			}
		})
	},
})

var unstoppedNotebooks = namesIf(notebookResource, func(m *audit.Meta) bool { return !m.Annotations.Has(stoppedAnnotation) })

var runningNotebooks = when(from2To3, hasWorkbenches)(audit.Rule{
	ID:      "odh.workloads.notebook.non-stopped-workloads",
	Impact:  audit.Advisory,
	Summary: "A Notebook is not stopped.",
	Why:     "The move to 3.x restarts workbenches, which loses unsaved work. A stopped Notebook has the annotation " + stoppedAnnotation + ", with any value.",
	Fix:     "Save the work, and stop the workbench.",
	Source:  workloadsSource,
	Inputs:  audit.Inputs{unstoppedNotebooks},
	Check:   reportEach(unstoppedNotebooks, annotationField(stoppedAnnotation), "it is not stopped"),
})

type connectedNotebook struct {
	*audit.Object
	secrets []k8s.ObjectKey
}

var connectedNotebooks = audit.Metadata(notebookResource, func(m *audit.Meta) *connectedNotebook {
	var secrets []k8s.ObjectKey
	for item := range strings.SplitSeq(m.Annotations.Get(connectionsAnnotation), ",") {
		namespace, name, qualified := strings.Cut(strings.TrimSpace(item), "/")
		if !qualified {
			namespace, name = "", namespace
		}
		if name != "" {
			secrets = append(secrets, k8s.ObjectKey{Namespace: cmp.Or(namespace, m.Namespace), Name: name})
		}
	}
	if secrets == nil {
		return nil
	}
	return &connectedNotebook{m.Object, secrets}
})

var secretNames = audit.Names(audit.Secrets)

var notebookConnections = when(hasWorkbenches)(audit.Rule{
	ID:      "odh.workloads.notebook.connection-integrity",
	Impact:  audit.Blocking,
	Summary: "A Notebook refers to a connection whose Secret does not exist.",
	Why: "Each item of the annotation " + connectionsAnnotation + ", a name or namespace/name, must be a Secret, or the Notebook cannot start again " +
		"after the upgrade. Only the names of Secrets are read, and in a cluster only with --read-secrets.",
	Fix:    "Create the Secret, or drop the reference.",
	Source: workloadsSource,
	Inputs: audit.Inputs{connectedNotebooks, secretNames},
	Check: func(c *audit.Context) {
		connectedNotebooks.Each(c, func(n *connectedNotebook) { checkConnections(c, n) })
	},
})

func checkConnections(c *audit.Context, n *connectedNotebook) {
	// Dumps often leave Secrets out, even those that are otherwise complete.
	if c.Scope() != audit.ScopeCluster && !secretNames.Any(c) {
		c.Unchecked(audit.CauseSecrets, "the files hold no Secret; add their metadata, or audit the cluster with --read-secrets")
		return
	}
	for _, secret := range n.secrets {
		if secretNames.Missing(c, secret.Namespace, secret.Name) {
			c.Report(n.Object, annotationField(connectionsAnnotation), "there is no Secret %q in the namespace %q", secret.Name, secret.Namespace)
		}
	}
}
