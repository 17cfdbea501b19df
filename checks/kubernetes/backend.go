package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const serviceNameLabel = "kubernetes.io/service-name"

var serviceResource = audit.API("", "Service", "services", "v1")

type servicePort struct {
	Port int32 `json:"port"`
}

type backendService struct {
	Spec struct {
		Type  string        `json:"type"`
		Ports []servicePort `json:"ports"`
	} `json:"spec"`
}

func (s *backendService) external() bool { return s != nil && s.Spec.Type == "ExternalName" }

var backendServices = audit.Body(serviceResource, func(_ *audit.Meta, body *backendService) *backendService { return body })

// readySlice is an EndpointSlice with a ready endpoint.
type readySlice struct{ service string }

type endpointSliceBody struct {
	Endpoints []struct {
		Conditions struct {
			Ready *bool `json:"ready"`
		} `json:"conditions"`
	} `json:"endpoints"`
}

var readySlices = audit.Body(audit.API("discovery.k8s.io", "EndpointSlice", "endpointslices", "v1", "v1beta1"),
	func(m *audit.Meta, body *endpointSliceBody) *readySlice {
		for _, endpoint := range body.Endpoints {
			if ready := endpoint.Conditions.Ready; ready == nil || *ready {
				return &readySlice{m.Labels.Get(serviceNameLabel)}
			}
		}
		return nil
	})

// backends reads just the Services and EndpointSlices that some references lead to.
type backends struct {
	c      *audit.Context
	needed map[k8s.ObjectKey]bool
	slices audit.Input[readySlice]
}

func keyOf(reference *k8s.ServiceReference) k8s.ObjectKey {
	return k8s.ObjectKey{Namespace: reference.Namespace, Name: reference.Name}
}

func backendsOf(c *audit.Context, references []*k8s.ServiceReference) backends {
	needed := map[k8s.ObjectKey]bool{}
	var names []string
	for _, reference := range references {
		needed[keyOf(reference)] = true
		if len(validation.IsValidLabelValue(reference.Name)) == 0 { // No Service has another name, and it would break the selector.
			names = append(names, reference.Name)
		}
	}
	return backends{c, needed, readySlices.Matching(serviceNameLabel + " in (" + strings.Join(sortedSet(names), ",") + ")")}
}

func (b backends) service(reference *k8s.ServiceReference) (service *backendService, missing bool) {
	return k8s.LookUpAmong(b.c, backendServices, b.needed, keyOf(reference))
}

// fault says why a reference provably has no backend, or is "".
func (b backends) fault(reference *k8s.ServiceReference) string {
	var fault string
	port := *cmp.Or(reference.Port, new(int32(443)))
	switch service, missing := b.service(reference); {
	case missing:
		fault = "does not exist"
	case service == nil || service.external():
		return ""
	case !slices.Contains(service.Spec.Ports, servicePort{port}):
		fault = fmt.Sprintf("has no port %d", port)
	case b.hasReadyEndpoint(reference) || !b.slices.Whole(b.c):
		return ""
	default:
		fault = "has no ready endpoint"
	}
	return fmt.Sprintf("the Service %s/%s %s", reference.Namespace, reference.Name, fault)
}

func (b backends) hasReadyEndpoint(reference *k8s.ServiceReference) bool {
	for slice := range b.slices.In(b.c, reference.Namespace) {
		if slice.service == reference.Name {
			return true
		}
	}
	return false
}
