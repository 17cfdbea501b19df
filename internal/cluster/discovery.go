package cluster

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"upgrade-auditor/audit"
)

// discoverer follows what a server has. Asking again costs one request that is answered with 304, which is
// why it does not use client-go's discovery client: that fetches everything each time, and links every API type.
type discoverer struct {
	source    *Source
	known     *catalog
	etag      string
	refreshed time.Time
	// unauthorized is set while the server refuses the credentials.
	unauthorized bool
}

const (
	acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
		"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"
	// refreshPolls is the number of polls after which what changes only with a new server is asked again.
	refreshPolls = 15
)

// groupList is the answer of /api or /apis: aggregated from 1.27 on, and before that without resources.
type groupList struct {
	Items []struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Versions []struct {
			Version   string `json:"version"`
			Freshness string `json:"freshness"`
			Resources []struct {
				Resource     string `json:"resource"`
				ResponseKind struct {
					Kind string `json:"kind"`
				} `json:"responseKind"`
				Scope string   `json:"scope"`
				Verbs []string `json:"verbs"`
			} `json:"resources"`
		} `json:"versions"`
	} `json:"items"`
	Groups       []metav1.APIGroup `json:"groups"`
	CoreVersions []string          `json:"versions"`
}

// run goes on from an update that ended in err.
func (d *discoverer) run(ctx context.Context, err error) {
	for sleep(ctx, max(d.source.options.Timing.Discovery, demandedWait(err))) {
		err = d.update(ctx)
	}
}

// update asks once, and tells the source.
func (d *discoverer) update(ctx context.Context) error {
	s := d.source
	found, err := d.discover(ctx)
	// Credentials are read again while refused, and once after: lists keep their own copy of a token file, which may be the older one.
	wasUnauthorized := d.unauthorized
	if d.unauthorized = apierrors.IsUnauthorized(err); d.unauthorized || wasUnauthorized {
		if err := s.client.connect(); err != nil {
			s.options.Log.Warn("cannot reload the credentials", "error", err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case err != nil:
		d.refreshed = time.Time{}
		s.discovery.failed("discovery", err, s.discovery.synced)
		return err
	case found != d.known || s.discovery.lost():
		if s.discovery.lost() {
			s.startOver()
		}
		d.known, s.catalog = found, found
		s.notify(s.server.Replace(audit.ServerRows(found.server())))
		s.reconcile()
	}
	s.discovery.succeeded()
	return nil
}

func (d *discoverer) request(path, accept string) request {
	within := d.source.options.Timing.Answer
	return request{path: path, accept: accept, shared: true, answerWithin: within, silence: within}
}

// discover returns d.known itself if nothing has changed.
func (d *discoverer) discover(ctx context.Context) (*catalog, error) {
	interrupted := d.refreshed.IsZero()
	refresh := time.Since(d.refreshed) > refreshPolls*d.source.options.Timing.Discovery
	if refresh {
		d.etag = ""
	}
	var found *catalog
	var etag string
	var err error
	if d.known != nil {
		if found, etag, err = d.fetch(ctx, refresh); err != nil {
			return nil, err
		}
	}
	if interrupted || !reflect.DeepEqual(found, d.known) {
		// A server that is starting up answers before it has loaded its CRDs, which would look like their absence.
		// So a new catalog counts only if the server was ready before it was read.
		if err := d.checkReady(ctx); err != nil {
			return nil, err
		}
		if found, etag, err = d.fetch(ctx, refresh); err != nil {
			return nil, err
		}
	}
	if d.etag = etag; refresh {
		d.refreshed = time.Now()
	}
	if reflect.DeepEqual(found, d.known) {
		return d.known, nil
	}
	return found, nil
}

func (d *discoverer) checkReady(ctx context.Context) error {
	err := d.probe(ctx, "/readyz")
	if apierrors.IsForbidden(err) { // It is for a server that has not loaded its roles, but then so is discovery.
		if err := d.probe(ctx, "/api"); err != nil {
			return err
		}
		err = d.probe(ctx, "/readyz")
	}
	switch {
	case apierrors.IsInternalError(err):
		return apierrors.NewServiceUnavailable("/readyz says that the server is not ready")
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err): // Some proxies pass on the API alone.
		return nil
	}
	return err
}

func (d *discoverer) probe(ctx context.Context, path string) error {
	response, err := d.source.client.get(ctx, d.request(path, "*/*"))
	if err == nil {
		discard(response)
	}
	return err
}

func (d *discoverer) fetch(ctx context.Context, refresh bool) (_ *catalog, etag string, _ error) {
	var named, core groupList
	r := d.request("/apis", acceptAggregated)
	r.etag = d.etag
	header, err := d.source.client.getJSON(ctx, r, &named)
	if err != nil {
		return nil, "", err
	} else if header == nil {
		return d.known, d.etag, nil
	}
	found := &catalog{groups: map[string][]groupVersion{}}
	if refresh {
		var version struct {
			GitVersion string `json:"gitVersion"`
		}
		if _, err := d.source.client.getJSON(ctx, d.request("/version", runtime.ContentTypeJSON), &version); err != nil && !apierrors.IsForbidden(err) {
			return nil, "", err
		}
		if _, err := d.source.client.getJSON(ctx, d.request("/api", acceptAggregated), &core); err != nil {
			return nil, "", err
		}
		found.version = version.GitVersion
	} else {
		found.version, found.groups[""] = d.known.version, d.known.groups[""]
	}
	for _, list := range []groupList{core, named} {
		maps.Copy(found.groups, list.aggregated())
		maps.Copy(found.groups, d.fetchResources(ctx, list, refresh))
	}
	if len(found.groups[""]) == 0 || len(found.groups) == 1 {
		return nil, "", errors.New("the server does not answer as a Kubernetes API server does")
	}
	if named.Groups != nil { // Without resources in it, an unchanged answer proves nothing.
		return found, "", nil
	}
	return found, header.Get("ETag"), nil
}

func (list groupList) aggregated() map[string][]groupVersion {
	groups := map[string][]groupVersion{}
	for _, group := range list.Items {
		for _, version := range group.Versions {
			gv := groupVersion{version: version.Version, down: version.Freshness == "Stale"}
			for _, r := range version.Resources {
				gv.resources = append(gv.resources, servedResource{r.Resource, r.ResponseKind.Kind, r.Scope == "Namespaced", slices.Contains(r.Verbs, "watch")})
			}
			groups[group.Metadata.Name] = append(groups[group.Metadata.Name], gv)
		}
	}
	return groups
}

// fetchResources completes the answer of an older server, for the groups that matter.
func (d *discoverer) fetchResources(ctx context.Context, list groupList, refresh bool) map[string][]groupVersion {
	groups := map[string][]groupVersion{}
	for _, version := range list.CoreVersions {
		groups[""] = append(groups[""], groupVersion{version: version})
	}
	for _, group := range list.Groups {
		for _, version := range group.Versions {
			groups[group.Name] = append(groups[group.Name], groupVersion{version: version.Version})
		}
	}
	var requests errgroup.Group
	requests.SetLimit(maxLists)
	for group, versions := range groups {
		builtIn := !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
		if !builtIn && !slices.ContainsFunc(d.source.options.Inputs, func(in *audit.Declaration) bool { return in.Resource.Group == group }) {
			continue
		}
		for i := range versions {
			gv, fresh := &versions[i], false
			if d.known != nil {
				if j := slices.IndexFunc(d.known.groups[group], func(old groupVersion) bool { return old.version == gv.version }); j >= 0 {
					*gv, fresh = d.known.groups[group][j], builtIn && !refresh && !d.known.groups[group][j].down
				}
			}
			if !fresh {
				requests.Go(func() error {
					d.fetchVersion(ctx, group, gv)
					return nil
				})
			}
		}
	}
	_ = requests.Wait()
	return groups
}

func (d *discoverer) fetchVersion(ctx context.Context, group string, gv *groupVersion) {
	var list metav1.APIResourceList
	_, err := d.source.client.getJSON(ctx, d.request(apiPath(group, gv.version), runtime.ContentTypeJSON), &list)
	if gv.down = err != nil && !apierrors.IsNotFound(err); gv.down {
		return
	}
	gv.resources = nil
	for _, r := range list.APIResources {
		gv.resources = append(gv.resources, servedResource{r.Name, r.Kind, r.Namespaced, slices.Contains(r.Verbs, "watch")})
	}
	slices.SortFunc(gv.resources, func(a, b servedResource) int { return strings.Compare(a.plural, b.plural) })
}

func apiPath(group, version string) string {
	if group == "" {
		return "/api/" + version
	}
	return "/apis/" + group + "/" + version
}
