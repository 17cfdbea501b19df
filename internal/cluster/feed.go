package cluster

import (
	"context"
	"errors"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/decode"
)

// feed reads one request's objects and reduces each into every sink, before it reads the next.
type feed struct {
	feedKey
	source     *Source
	objectType *audit.Type
	detail     detail
	sinks      []*sink
	stop       context.CancelFunc

	// The source's lock guards these.
	contact         *contact
	objects         int
	resourceVersion string
	// outdated asks for a new feed in its place.
	outdated bool
}

// startFeed replaces a running feed, if there is one, without going back in time or forgetting its health.
func (s *Source) startFeed(key feedKey, sinks []*sink, running *feed) *feed {
	f := &feed{feedKey: key, source: s, objectType: audit.NewType(key.apiVersion(), key.kind), contact: newContact(s, key.String())}
	if running != nil {
		running.stop()
		f.contact, f.objects, f.resourceVersion = running.contact, running.objects, running.resourceVersion
	}
	for _, k := range sinks {
		f.detail = max(f.detail, detailFor(f.objectType, k.need.Input))
	}
	f.sinks = append(sinks, s.guesses(f)...)
	for _, k := range f.sinks {
		k.feed = f
	}
	ctx, stop := context.WithCancel(s.ctx)
	f.stop = stop
	if s.options.Watch && !key.polled {
		s.running.Go(func() { f.reflect(ctx) })
	} else {
		firstVersion := s.firstVersion(key)
		s.running.Go(func() { f.poll(ctx, firstVersion) })
	}
	return f
}

// firstVersion is the resourceVersion to list at where no watch will catch up afterwards. It asks for the
// very latest, except from servers that could give that only by reading the whole resource from etcd.
func (s *Source) firstVersion(key feedKey) string {
	server, err := version.ParseGeneric(s.catalog.version)
	if !key.polled && (err != nil || server.LessThan(version.MajorMinor(1, 31))) {
		return "0"
	}
	return ""
}

// possible reports whether an object could have the key's names, which may come from other objects' fields.
func (k feedKey) possible() bool {
	return len(content.IsPathSegmentName(k.namespace))+len(content.IsPathSegmentName(k.name)) == 0
}

func (f *feed) request(resourceVersion, as string) request {
	r := request{path: apiPath(f.group, f.version), query: url.Values{}, accept: runtime.ContentTypeJSON}
	if f.namespace != "" {
		r.path = path.Join(r.path, "namespaces", url.PathEscape(f.namespace))
	}
	r.path = path.Join(r.path, f.plural, url.PathEscape(f.name))
	for name, value := range map[string]string{"labelSelector": f.labels, "fieldSelector": f.fields, "resourceVersion": resourceVersion} {
		if value != "" {
			r.query.Set(name, value)
		}
	}
	if isPrerelease(f.version) {
		r.query.Set(ownMark, "All")
	}
	switch partial := ";as=" + as + ";g=meta.k8s.io;v=v1,"; {
	case f.name != "":
	case f.detail == metadataOnly:
		r.accept = runtime.ContentTypeProtobuf + partial + runtime.ContentTypeJSON + partial + r.accept
	case f.detail == fullProtobuf:
		r.accept = runtime.ContentTypeProtobuf + "," + r.accept
	}
	return r
}

func isPrerelease(version string) bool {
	return strings.Contains(version, "alpha") || strings.Contains(version, "beta")
}

// reduce gives one row for each sink, in place of those in rows.
func (f *feed) reduce(item decode.Item, rows []audit.Row) []audit.Row {
	rows = rows[:0]
	for _, k := range f.sinks {
		switch {
		case k.dropped.Load():
			rows = append(rows, audit.Row{})
		case item.Broken != nil:
			rows = append(rows, audit.Undecodable(item.Meta().Object, item.Broken))
		default:
			rows = append(rows, k.need.Input.Reduce(item.Document))
		}
	}
	return rows
}

// listing is a whole list, reduced.
type listing struct {
	rows            [][]audit.Row // for each sink
	objects         int
	resourceVersion string
}

// producer hands over every object of a resource.
type producer func(ctx context.Context, each func(decode.Item)) (resourceVersion string, err error)

// collect reduces a whole list. It changes no table, so that a list that breaks off leaves no trace.
func (f *feed) collect(ctx context.Context, produce producer) (*listing, error) {
	s := f.source
	select {
	case s.lists <- struct{}{}:
		// A slow list gives way, or those behind one dead webhook could take every slot.
		release := sync.OnceFunc(func() { <-s.lists })
		defer time.AfterFunc(s.options.Timing.Answer, release).Stop()
		defer release()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	start := time.Now()
	l := &listing{rows: make([][]audit.Row, len(f.sinks))}
	var rows []audit.Row
	var err error
	l.resourceVersion, err = produce(ctx, func(item decode.Item) {
		l.objects++
		s.options.Progress.Add(1)
		rows = f.reduce(item, rows)
		for i, row := range rows {
			if row.Fact != nil {
				l.rows[i] = append(l.rows[i], f.sinks[i].table.Shared(row))
			}
		}
	})
	s.options.Log.Debug("listed", "resource", f.String(), "namespace", f.namespace, "labels", f.labels, "fields", f.fields,
		"metadataOnly", f.detail == metadataOnly, "objects", l.objects, "took", time.Since(start), "error", err)
	for _, rows := range l.rows {
		slices.SortStableFunc(rows, audit.CompareRows) // Here rather than under the lock.
	}
	return l, err
}

func (f *feed) lister(resourceVersion string) producer {
	return func(ctx context.Context, each func(decode.Item)) (string, error) {
		options := f.source.options
		r := f.request(resourceVersion, "PartialObjectMetadataList")
		r.answerWithin, r.silence = options.Timing.List, options.Timing.List
		response, err := f.source.client.get(ctx, r)
		if f.name != "" && isNoSuchObject(err) {
			return "", nil
		} else if err != nil {
			return "", err
		}
		defer discard(response)
		if f.name != "" {
			item, err := decode.Single(response.Body, f.objectType, options.TeamLabel)
			if err == nil {
				each(item)
			}
			return "", err
		}
		listed, err := decode.NewResponse(response.Header.Get("Content-Type"), response.Body, f.objectType, options.TeamLabel).List(each)
		if err == nil {
			_, err = io.Copy(io.Discard, response.Body) // This checks the gzip sum, and frees the connection.
		}
		return listed, err
	}
}

// isNoSuchObject tells a missing object from the 404 of a proxy, or of a server that does not know the resource yet.
func isNoSuchObject(err error) bool {
	status, is := errors.AsType[*apierrors.StatusError](err)
	return is && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != ""
}

// locked runs update under the source's lock, unless the feed has been stopped and its sinks may have another.
func (f *feed) locked(ctx context.Context, update func()) {
	f.source.mu.Lock()
	defer f.source.mu.Unlock()
	if ctx.Err() == nil {
		update()
	}
}

func (f *feed) replace(ctx context.Context, l *listing) {
	f.locked(ctx, func() {
		for i, k := range f.sinks {
			if !k.dropped.Load() {
				f.source.notify(k.table.Replace(l.rows[i]) && k.wanted)
				k.filled = true
			}
		}
		f.objects, f.resourceVersion, l.rows = l.objects, l.resourceVersion, nil
		f.contact.succeeded()
	})
}

// failed records an error, and returns how long to stay away on top of the usual back-off.
func (f *feed) failed(ctx context.Context, verb string, err error) time.Duration {
	away := demandedWait(err)
	f.locked(ctx, func() {
		if f.contact.failed(verb, err, true); f.contact.health.State == audit.SourceForbidden {
			away = wait.Jitter(f.source.options.Timing.Forbidden, 0.25)
		}
	})
	return away
}

// poll reads a resource that cannot be watched, or reads it once.
func (f *feed) poll(ctx context.Context, resourceVersion string) {
	options := f.source.options
	produce, verb := f.lister(resourceVersion), "list"
	if f.name != "" {
		verb = "get"
	} else if audit.APIRequests.Is(audit.Resource{Group: f.group, Plural: f.plural}) {
		produce, verb = newRequestLog(f).produce, "get of /metrics"
	}
	for backoff := options.Timing.backoff(); ; {
		pause := options.Timing.Poll
		if l, err := f.collect(ctx, produce); err != nil {
			pause = backoff.Step() + f.failed(ctx, verb, err)
		} else if f.replace(ctx, l); options.Watch {
			backoff = options.Timing.backoff()
		} else {
			return
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}
