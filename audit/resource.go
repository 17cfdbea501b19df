package audit

import (
	"slices"
	"strings"
)

// Resource names an API resource.
type Resource struct {
	Group, Kind, Plural string
	// Versions are those that the reducer understands, best first. None means the server's preferred one.
	// A server that has the resource only in other versions makes its readers unknown.
	Versions []string
	// OnlyTheseVersions makes other versions a different API: absent from a server, and passed over in files.
	OnlyTheseVersions bool
}

// API names a resource, as in API("batch", "Job", "jobs", "v1").
func API(group, kind, plural string, versions ...string) Resource {
	return Resource{Group: group, Kind: kind, Plural: plural, Versions: versions}
}

// Exactly returns the resource with OnlyTheseVersions set.
func (r Resource) Exactly() Resource {
	r.OnlyTheseVersions = true
	return r
}

// Resources that several packs read.
var (
	Namespaces    = API("", "Namespace", "namespaces", "v1")
	Nodes         = API("", "Node", "nodes", "v1")
	Pods          = API("", "Pod", "pods", "v1")
	ConfigMaps    = API("", "ConfigMap", "configmaps", "v1")
	Secrets       = API("", "Secret", "secrets", "v1")
	Deployments   = API("apps", "Deployment", "deployments", "v1")
	StatefulSets  = API("apps", "StatefulSet", "statefulsets", "v1")
	ReplicaSets   = API("apps", "ReplicaSet", "replicasets", "v1")
	DaemonSets    = API("apps", "DaemonSet", "daemonsets", "v1")
	Jobs          = API("batch", "Job", "jobs", "v1")
	CronJobs      = API("batch", "CronJob", "cronjobs", "v1")
	CRDs          = API("apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions", "v1")
	AnyFileObject = Resource{Plural: "*"} // every object in files, and none in a cluster
)

// String gives the name that kubectl takes, such as "jobs.batch".
func (r Resource) String() string {
	if r.Group == "" {
		return r.Plural
	}
	return r.Plural + "." + r.Group
}

// Is reports whether both name the same group and plural.
func (r Resource) Is(other Resource) bool { return r.Group == other.Group && r.Plural == other.Plural }

// Holds reports whether an object of this type, found in a file, belongs to the resource.
func (r Resource) Holds(t *Type) bool {
	switch {
	case r.Is(AnyFileObject):
		return true
	case r.Group != t.Group, r.OnlyTheseVersions && !slices.Contains(r.Versions, t.Version()):
		return false
	case r.Kind != "":
		return r.Kind == t.Kind
	}
	// Files have no discovery, so a resource known by its plural alone is matched by English spelling.
	kind := strings.ToLower(t.Kind)
	return slices.Contains([]string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"}, r.Plural)
}
