package cluster

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/decode"
)

// watcher is a feed as client-go's Reflector sees it. The Reflector decides when to list and from which version
// to watch. The watcher reduces objects as they arrive, and hands the Reflector their versions alone.
type watcher struct{ *feed }

func (f *feed) reflect(ctx context.Context) {
	backoff, quiet := f.source.options.Timing.backoff(), logr.Discard() // The contact logs what matters, once.
	w := watcher{f}
	reflector := cache.NewReflectorWithOptions(plainLists{&cache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch}}, nil, noStore{},
		cache.ReflectorOptions{Name: f.String(), Backoff: &backoff, Logger: &quiet})
	reflector.RunWithContext(logr.NewContext(ctx, quiet))
}

// plainLists turns streaming lists off. One plain list, reduced item by item,
// is faster, and needs the same memory on every server version.
type plainLists struct{ *cache.ListWatch }

func (plainLists) IsWatchListSemanticsUnSupported() bool { return true }

func (w watcher) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	w.locked(ctx, func() {
		if options.ResourceVersion == "0" && w.resourceVersion != "" {
			options.ResourceVersion = w.resourceVersion
		}
	})
	l, err := w.collect(ctx, w.lister(options.ResourceVersion))
	if err != nil {
		sleep(ctx, w.failed(ctx, "list", err))
		return nil, err
	}
	w.replace(ctx, l)
	return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: l.resourceVersion}}, nil
}

// watch tries until the watch is open or only a new list can help: the Reflector would list after most errors.
func (w watcher) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	timing := w.source.options.Timing
	seconds := max(int(wait.Jitter(timing.Watch, 0.25).Seconds()), 1)
	r := w.request(options.ResourceVersion, "PartialObjectMetadata")
	w.locked(ctx, func() { r.shared = w.objects < manyObjects })
	r.answerWithin, r.silence = timing.Answer, time.Duration(seconds)*time.Second+timing.Answer
	r.query.Set("watch", "true")
	r.query.Set("allowWatchBookmarks", "true")
	r.query.Set("timeoutSeconds", strconv.Itoa(seconds))
	for backoff, unreachable := timing.backoff(), false; ; {
		watchCtx, cancel := context.WithCancel(ctx)
		response, err := w.source.client.get(watchCtx, r)
		if err == nil && !w.resume(ctx, unreachable) {
			discard(response)
			err = errGap
		}
		if err == nil {
			versions := &stream{make(chan watch.Event, 1), cancel}
			w.source.running.Go(func() { w.follow(watchCtx, response, !r.shared, versions.events) })
			return versions, nil
		}
		cancel()
		unreachable = unreachable || !isAnswer(err)
		if away := w.failed(ctx, "watch", err); needsList(err) || !sleep(ctx, backoff.Step()+away) {
			return nil, err
		}
	}
}

// errGap makes the Reflector list again.
var errGap = apierrors.NewResourceExpired("events may have been missed")

// resume reports whether a watch that has opened may go on from the last version. A server opens one before it
// checks the version, and after a restore from a backup it waits in silence for a version that is yet to come.
func (w watcher) resume(ctx context.Context, wasUnreachable bool) (trusted bool) {
	w.locked(ctx, func() {
		if trusted = !w.contact.lost(); trusted {
			w.contact.succeeded()
		}
	})
	return trusted && !wasUnreachable
}

func needsList(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.IsNotFound(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// follow applies a watch's events until it ends. Only then does the Reflector need to hear how far it came,
// which spares every event a trip through a channel.
func (w watcher) follow(ctx context.Context, response *http.Response, paced bool, events chan<- watch.Event) {
	defer close(events)
	defer discard(response)
	send := func(event watch.Event) {
		select {
		case events <- event:
		case <-ctx.Done():
		}
	}
	var body io.Reader = response.Body
	if paced {
		body = bufio.NewReaderSize(&pacedReader{Reader: body}, 32<<10)
	}
	version, status, err := w.applyEvents(ctx, decode.NewResponse(response.Header.Get("Content-Type"), body, w.objectType, w.source.options.TeamLabel))
	if version != "" {
		send(watch.Event{Type: watch.Bookmark, Object: &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}}})
	}
	if status != nil {
		err = apierrors.FromObject(status)
	} else if errors.Is(err, io.EOF) {
		return
	}
	away := w.failed(ctx, "watch", err)
	// Another watch might open and fail in the same way, for ever, while its opening passes for contact.
	if status != nil || decode.IsMalformed(err) || errors.Is(err, errSilent) {
		sleep(ctx, away)
		send(watch.Event{Type: watch.Error, Object: &errGap.ErrStatus})
	}
}

func (w watcher) applyEvents(ctx context.Context, response decode.Response) (version string, _ *metav1.Status, _ error) {
	var rows []audit.Row
	for {
		eventType, item, status, err := response.Event()
		if err != nil || status != nil {
			return version, status, err
		}
		version, rows = item.Meta().ResourceVersion, rows[:0]
		if eventType == watch.Deleted {
			for range w.sinks {
				rows = append(rows, audit.Row{Object: item.Meta().Object})
			}
		} else if eventType != watch.Bookmark {
			rows = w.reduce(item, rows)
		}
		w.locked(ctx, func() { w.apply(eventType, version, rows) })
	}
}

func (w watcher) apply(eventType watch.EventType, version string, rows []audit.Row) {
	w.resourceVersion = version
	switch eventType {
	case watch.Added:
		w.objects++
	case watch.Deleted:
		w.objects--
	}
	for i, row := range rows {
		if k := w.sinks[i]; !k.dropped.Load() {
			w.source.notify(k.table.Put(row, version, time.Now()) && k.wanted)
		}
	}
}

type stream struct {
	events chan watch.Event
	cancel context.CancelFunc
}

func (s *stream) ResultChan() <-chan watch.Event { return s.events }
func (s *stream) Stop()                          { s.cancel() }

// noStore is the Reflector's store: the facts have gone to their tables already.
type noStore struct{}

func (noStore) Add(any) error               { return nil }
func (noStore) Update(any) error            { return nil }
func (noStore) Delete(any) error            { return nil }
func (noStore) Replace([]any, string) error { return nil }
func (noStore) Resync() error               { return nil }
