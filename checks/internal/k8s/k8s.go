// Package k8s holds the Kubernetes conventions that several rule packs share.
package k8s

import (
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

// Condition is an entry of status.conditions.
type Condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

type Conditions []Condition

// AnyTrue reports whether a condition of one of the types has the status True.
func (cs Conditions) AnyTrue(types ...string) bool {
	for _, c := range cs {
		for _, t := range types {
			if c.Type == t && c.Status == "True" {
				return true
			}
		}
	}
	return false
}

// Image is a container image reference.
type Image struct{ Repository, Tag, Digest string }

// ParseImage splits a reference without validating it. A colon before the last slash is a registry's port.
func ParseImage(reference string) Image {
	var image Image
	if at := strings.LastIndexByte(reference, '@'); at >= 0 {
		reference, image.Digest = reference[:at], reference[at+1:]
	}
	if colon := strings.LastIndexByte(reference, ':'); colon > strings.LastIndexByte(reference, '/') {
		reference, image.Tag = reference[:colon], reference[colon+1:]
	}
	image.Repository = reference
	return image
}

// Base is the last path segment of the repository.
func (i Image) Base() string { return i.Repository[strings.LastIndexByte(i.Repository, '/')+1:] }

// ConfigMapBody is the text that a ConfigMap holds.
type ConfigMapBody struct {
	Data audit.Labels `json:"data"`
}

// Covers reports whether a list in an RBAC or admission rule has the value, or the wildcard.
func Covers(list []string, value string) bool {
	return slices.Contains(list, value) || slices.Contains(list, "*")
}
