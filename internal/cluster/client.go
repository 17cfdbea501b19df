package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzhttp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// client makes GET requests, and no others, with client-go's transports. It goes around rest.Request, which
// would retry unseen, and turn a watch that cannot be opened into an empty one.
type client struct {
	log        *slog.Logger
	load       func() (*rest.Config, error)
	connection atomic.Pointer[connection]
}

type connection struct {
	base *url.URL
	// Discovery and small watches share one HTTP/2 connection, whose pings notice a dead peer.
	// Lists and large watches cost half the CPU over HTTP/1.1.
	shared, bulk *http.Client
	// bulkPool is the transport under bulk, without the wrapper that hides its connections.
	bulkPool http.RoundTripper
}

// connect reads the configuration, and with it any new credentials.
func (c *client) connect() error {
	config, err := c.load()
	if err != nil {
		return err
	}
	var conn connection
	if conn.base, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return err
	}
	conn.base.Path = cmp.Or(conn.base.Path, "/") // Or the paths joined to it would be relative.
	compress := !config.DisableCompression
	config = rest.CopyConfig(config)
	config.Timeout, config.DisableCompression = 0, true
	if conn.shared, err = rest.HTTPClientFor(config); err != nil {
		return err
	}
	config.NextProtos = []string{"http/1.1"}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		if conn.bulkPool = next; !compress {
			return next
		}
		return gzhttp.Transport(next, gzhttp.TransportEnableZstd(false))
	})
	if conn.bulk, err = rest.HTTPClientFor(config); err != nil {
		return err
	}
	c.closeIdle()
	c.connection.Store(&conn)
	return nil
}

// closeIdle drops the connections that are not in use. No ping tells whether those for lists are still alive.
func (c *client) closeIdle() {
	if conn := c.connection.Load(); conn != nil {
		utilnet.CloseIdleConnectionsFor(conn.shared.Transport)
		utilnet.CloseIdleConnectionsFor(conn.bulkPool)
	}
}

type request struct {
	path   string
	query  url.Values
	accept string
	etag   string
	// shared sends it over the one HTTP/2 connection.
	shared bool
	// answerWithin bounds the wait for the headers, and silence the wait for each read of the body.
	answerWithin, silence time.Duration
}

// get returns a response of status 200 or 304, which the caller must close, or else an error.
func (c *client) get(ctx context.Context, r request) (*http.Response, error) {
	if c.connection.Load() == nil {
		if err := c.connect(); err != nil {
			return nil, err
		}
	}
	conn := c.connection.Load()
	target := conn.base.JoinPath(r.path)
	target.RawQuery = r.query.Encode()
	ctx, cancel := context.WithCancelCause(ctx)
	body := &watchedBody{ctx: ctx, cancel: cancel, silence: r.silence, timer: time.AfterFunc(r.answerWithin, func() { cancel(errSilent) })}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, body.fail(err)
	}
	req.Header.Set("Accept", r.accept)
	if !r.shared {
		c.log.Debug("request", "uri", target.RequestURI(), "accept", r.accept)
	}
	if r.etag != "" {
		req.Header.Set("If-None-Match", r.etag)
	}
	transport := conn.bulk
	if r.shared {
		transport = conn.shared
	}
	response, err := transport.Do(req)
	if err != nil {
		return nil, body.fail(err)
	}
	body.ReadCloser, response.Body = response.Body, body
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotModified {
		defer discard(response)
		return nil, statusError(response)
	}
	return response, nil
}

// getJSON decodes a small response and returns its headers, or nil if it is unchanged.
func (c *client) getJSON(ctx context.Context, r request, into any) (http.Header, error) {
	response, err := c.get(ctx, r)
	if err != nil {
		return nil, err
	}
	defer discard(response)
	if response.StatusCode == http.StatusNotModified {
		return nil, nil
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxDiscoveryBytes), into); err != nil {
		return nil, fmt.Errorf("%s did not answer as an API server does: %w", r.path, err)
	}
	return response.Header, nil
}

const maxDiscoveryBytes = 64 << 20

func discard(response *http.Response) { _ = response.Body.Close() }

func statusError(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	var status metav1.Status
	var envelope runtime.Unknown
	if message, isProtobuf := strings.CutPrefix(string(text), "k8s\x00"); isProtobuf && envelope.Unmarshal([]byte(message)) == nil {
		_ = status.Unmarshal(envelope.Raw)
	} else {
		_ = json.Unmarshal(text, &status)
	}
	wait, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	if status.Code == 0 { // A proxy's own page.
		return apierrors.NewGenericServerResponse(response.StatusCode, http.MethodGet, schema.GroupResource{}, "", response.Status, wait, false)
	}
	if status.Details == nil {
		status.Details = &metav1.StatusDetails{}
	}
	status.Details.RetryAfterSeconds = max(status.Details.RetryAfterSeconds, int32(min(wait, 3600)))
	return &apierrors.StatusError{ErrStatus: status}
}

var errSilent = errors.New("the API server has gone silent")

// watchedBody ends a response on which nothing arrives for too long.
type watchedBody struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	silence time.Duration
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.silence)
	n, err := b.ReadCloser.Read(p)
	if err != nil && errors.Is(context.Cause(b.ctx), errSilent) {
		err = errSilent
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	b.timer.Stop()
	return b.ReadCloser.Close()
}

// fail ends a request that got no response. It drops the URL from the error, which is long and differs on each try.
func (b *watchedBody) fail(err error) error {
	defer b.cancel(nil)
	b.timer.Stop()
	if errors.Is(context.Cause(b.ctx), errSilent) {
		return errSilent
	}
	if wrapped, is := errors.AsType[*url.Error](err); is {
		return wrapped.Err
	}
	return err
}
