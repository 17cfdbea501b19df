package cluster

import (
	"fmt"
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

// catalog is what discovery says that a server has.
type catalog struct {
	version string
	// groups holds the versions of each group, the preferred one first.
	groups map[string][]groupVersion
}

type groupVersion struct {
	version   string
	resources []servedResource
	// down says that its discovery failed, so that resources is the last known list, or empty.
	down bool
}

type servedResource struct {
	plural, kind          string
	namespaced, watchable bool
}

// endpoint is a resource in one version.
type endpoint struct {
	group, version string
	servedResource
}

func (e endpoint) apiVersion() string { return strings.TrimPrefix(e.group+"/"+e.version, "/") }

func (e endpoint) String() string { return audit.Resource{Group: e.group, Plural: e.plural}.String() }

// endpoints lists the versions in which a resource is served, best first.
func (c *catalog) endpoints(group, plural string) (found []endpoint) {
	for _, gv := range c.groups[group] {
		if i := slices.IndexFunc(gv.resources, func(r servedResource) bool { return r.plural == plural }); i >= 0 {
			found = append(found, endpoint{group, gv.version, gv.resources[i]})
		}
	}
	return found
}

// resolve finds where to read a resource. With neither an endpoint nor an error, it is provably absent.
func (c *catalog) resolve(r audit.Resource) (*endpoint, error) {
	if r.Is(audit.APIRequests) {
		return &endpoint{r.Group, r.Versions[0], servedResource{plural: r.Plural, kind: r.Kind}}, nil
	}
	served := c.endpoints(r.Group, r.Plural)
	if len(r.Versions) == 0 && len(served) > 0 {
		return &served[0], nil
	}
	for _, version := range r.Versions {
		if i := slices.IndexFunc(served, func(e endpoint) bool { return e.version == version }); i >= 0 {
			return &served[i], nil
		}
	}
	for _, gv := range c.groups[r.Group] {
		if gv.down && (!r.OnlyTheseVersions || slices.Contains(r.Versions, gv.version)) {
			return nil, fmt.Errorf("%s: the discovery of %s/%s failed; repair or delete its APIService", r, r.Group, gv.version)
		}
	}
	if len(served) > 0 && !r.OnlyTheseVersions {
		return nil, fmt.Errorf("%s: it is served as %s, but the rules know only %s; use a newer upgrade-auditor, or disable them",
			r, served[0].version, strings.Join(r.Versions, ", "))
	}
	return nil, nil
}

func (c *catalog) server() *audit.Server {
	s := &audit.Server{Version: c.version, Groups: map[string]bool{}, Resources: map[string]bool{}}
	for group, versions := range c.groups {
		s.Groups[group] = true
		for _, gv := range versions {
			for _, r := range gv.resources {
				s.Resources[audit.Resource{Group: group, Plural: r.plural}.String()] = true
			}
		}
	}
	return s
}
