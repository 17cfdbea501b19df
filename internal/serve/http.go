package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/exporter-toolkit/web"

	"upgrade-auditor/internal/ui"
)

// The limits on a request. Nothing served takes a body.
const (
	maxHeaderBytes = 32 << 10
	readTimeout    = 10 * time.Second
	writeTimeout   = time.Minute
	idleTimeout    = 3 * time.Minute
	// shutdownTimeout leaves time to exit within five seconds of a signal.
	shutdownTimeout = 3 * time.Second
)

type listener struct {
	net.Listener
	server *http.Server
	// webConfig is the path of exporter-toolkit's file, or empty.
	webConfig string
}

func (s *server) listen() ([]listener, error) {
	settings := s.Settings
	if err := web.Validate(settings.WebConfigFile); err != nil {
		return nil, fmt.Errorf("web configuration %s: %w", settings.WebConfigFile, err)
	}
	metrics, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	listeners := []listener{{metrics, s.httpServer(s.metricsHandler()), settings.WebConfigFile}}
	s.Env.Log.Info("serving metrics", "address", metrics.Addr().String(), "path", "/metrics")
	if settings.UIListen == "" {
		return listeners, nil
	}
	page, err := net.Listen("tcp", settings.UIListen)
	if err != nil {
		_ = metrics.Close()
		return nil, fmt.Errorf("%w; choose another address with --ui-listen", err)
	}
	handler := ui.Handler(ui.Options{Reports: s.reports, LoopbackOnly: page.Addr().(*net.TCPAddr).IP.IsLoopback()})
	s.Env.Log.Info("serving the findings page", "url", "http://"+page.Addr().String()+"/")
	return append(listeners, listener{page, s.httpServer(handler), ""}), nil
}

func (s *server) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(s.Env.Log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: readTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
	}
}

func (l listener) serve() error {
	err := web.Serve(l, l.server, &web.FlagConfig{WebConfigFile: &l.webConfig}, slog.New(slog.DiscardHandler))
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func shutDown(listeners []listener) {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	for _, l := range listeners {
		if l.server.Shutdown(ctx) != nil {
			_ = l.server.Close()
		}
	}
}

func (s *server) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorLog: slog.NewLogLogger(s.Env.Log.Handler(), slog.LevelError)}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	// Among several clusters the first audit of any will do, so that a dead one delays no other.
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if len(s.reports()) == 0 {
			http.Error(w, "the first audit has not finished", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "upgrade-auditor serves /metrics, /healthz and /readyz here, and its findings page on --ui-listen.\n")
	})
	return mux
}
