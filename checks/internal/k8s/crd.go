package k8s

import (
	"slices"

	"upgrade-auditor/audit"
)

// CRD is a CustomResourceDefinition without its schemas.
type CRD struct {
	*audit.Object
	Labels audit.Labels
	CRDBody
}

type CRDBody struct {
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Plural string `json:"plural"`
		} `json:"names"`
		Versions []struct {
			Name   string `json:"name"`
			Served bool   `json:"served"`
		} `json:"versions"`
		Conversion struct {
			Strategy string `json:"strategy"`
			Webhook  struct {
				ClientConfig ClientConfig `json:"clientConfig"`
			} `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`
	Status struct {
		StoredVersions []string `json:"storedVersions"`
	} `json:"status"`
}

// ClientConfig says where a webhook is.
type ClientConfig struct {
	Service *ServiceReference `json:"service"`
}

type ServiceReference struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Port      *int32 `json:"port"`
}

var CRDs = audit.Body(audit.CRDs, func(m *audit.Meta, body *CRDBody) *CRD { return &CRD{m.Object, m.Labels, *body} })

// StoringCRD returns the named definition if it lists the version in status.storedVersions.
func StoringCRD(c *audit.Context, name, version string) *CRD {
	crds := CRDs.Named("", name)
	if crd := crds.Get(c, "", name); crd == nil || crd.Status.StoredVersions == nil {
		crds.Whole(c) // Only a live definition says what is stored.
	} else if slices.Contains(crd.Status.StoredVersions, version) {
		return crd
	}
	return nil
}
