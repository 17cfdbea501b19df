package faults

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"upgrade-auditor/internal/lab"
)

// fault answers a request in place of the API server, or hands it on.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// proxy stands between one auditor and the API server.
type proxy struct {
	url    string
	server http.Handler

	mu       sync.Mutex
	silent   bool
	fault    fault
	requests map[string]int
	watches  map[*http.Request]context.CancelFunc
	conns    []*mutableConn
}

var noLog = log.New(io.Discard, "", 0)

func newProxy(t *testing.T, c *lab.Cluster) *proxy {
	target, err := url.Parse(c.URL)
	require.NoError(t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	require.NoError(t, err)
	p := &proxy{requests: map[string]int{}, watches: map[*http.Request]context.CancelFunc{}, server: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: noLog,
	}}
	front := httptest.NewUnstartedServer(p)
	front.Listener, front.EnableHTTP2, front.Config.ErrorLog = mutableListener{front.Listener, p}, true, noLog
	front.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	front.StartTLS()
	p.url = front.URL
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return p
}

func isWatch(r *http.Request) bool { return r.URL.Query().Has("watch") }

// describe gives "list widgets", "watch widgets", or "list apis" for discovery.
func describe(r *http.Request) string {
	if isWatch(r) {
		return "watch " + path.Base(r.URL.Path)
	}
	return "list " + path.Base(r.URL.Path)
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	r = r.WithContext(ctx)
	p.mu.Lock()
	fault := p.fault
	if p.requests[describe(r)]++; isWatch(r) {
		p.watches[r] = cancel
	}
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches, r)
	}()
	if fault == nil {
		p.server.ServeHTTP(w, r)
	} else {
		fault(w, r, p.server)
	}
}

// inject sets the fault, or with nil removes it. It cuts the open watches so that they meet it, and resets the counts.
func (p *proxy) inject(f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = f
	clear(p.requests)
	for _, cut := range p.watches {
		cut()
	}
}

// mend removes the fault, and leaves it to the auditor to get out of requests that are stuck.
func (p *proxy) mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = nil
}

func (p *proxy) count(request string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests[request]
}

func (p *proxy) await(t *testing.T, request string, times int) {
	t.Helper()
	require.Eventually(t, func() bool { return p.count(request) >= times }, lab.Patience, lab.Tick, "%d times %s", times, request)
}

// tries counts the requests for a resource. A watch that is cut in its first second is followed by a list.
func (p *proxy) tries(plural string) int { return p.count("list "+plural) + p.count("watch "+plural) }

func (p *proxy) awaitTries(t *testing.T, plural string, times int) {
	t.Helper()
	require.Eventually(t, func() bool { return p.tries(plural) >= times }, lab.Patience, lab.Tick, "%d tries of %s", times, plural)
}

func (p *proxy) openWatches() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.watches)
}

// on applies faults to the requests that they are named for.
func on(faults map[string]fault) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if f := faults[describe(r)]; f != nil {
			f(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}
}

func status(code int) metav1.Status {
	return metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: int32(code), Message: http.StatusText(code)}
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(code int) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "2")
		}
		writeJSON(w, code, status(code))
	}
}

// errorEvent opens a watch and ends it with an error, which is how a server says 410.
func errorEvent(code int) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		writeJSON(w, http.StatusOK, map[string]any{"type": "ERROR", "object": status(code)})
	}
}

// stall sends the headers and nothing more.
func stall(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

// cutInHalf ends a response early, but in good order, so that only its content shows the cut.
func cutInHalf(w http.ResponseWriter, r *http.Request, server http.Handler) {
	whole := httptest.NewRecorder()
	r.Header.Del("Accept-Encoding")
	server.ServeHTTP(whole, r)
	w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
}

// expireOnce answers the next watch of each path with 410.
func expireOnce() fault {
	var expired sync.Map
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if isWatch(r) {
			if _, done := expired.LoadOrStore(r.URL.Path, true); !done {
				errorEvent(http.StatusGone)(w, r, server)
				return
			}
		}
		server.ServeHTTP(w, r)
	}
}

// silence drops all bytes, as a firewall that has lost its state does. The connections that it hit never work again.
func (p *proxy) silence(silent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silent = silent
	for _, conn := range p.conns {
		conn.muted.Store(true)
	}
}

type mutableListener struct {
	net.Listener
	proxy *proxy
}

func (l mutableListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	conn := &mutableConn{Conn: accepted}
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	conn.muted.Store(l.proxy.silent)
	l.proxy.conns = append(l.proxy.conns, conn)
	return conn, nil
}

type mutableConn struct {
	net.Conn
	muted atomic.Bool
}

func (c *mutableConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.muted.Load() {
			return n, err
		}
	}
}

func (c *mutableConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}
