// Package ui serves the findings page and the report as JSON.
package ui

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"

	"upgrade-auditor/audit"
	"upgrade-auditor/internal/format"
)

// Options configure a [Handler].
type Options struct {
	// Reports gives the latest report of each cluster, and none before the first audit.
	Reports func() []*audit.Report
	// LoopbackOnly refuses a Host header that is not localhost or a loopback address,
	// so that no web site can read the findings by pointing its own name at 127.0.0.1.
	LoopbackOnly bool
}

const (
	maxQueryBytes = 2048
	policy        = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

//go:embed page.html style.css icon.svg
var assets embed.FS

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"plain": format.Plain, "place": format.Place, "count": format.Count,
		"summary": summary, "subject": format.Subject, "audited": format.Audited, "notes": format.PackNotes,
		"effect": format.WaiverEffect, "sourceURL": format.SourceURL,
	}).ParseFS(assets, "page.html"))
})

// summary lets a line break only after a comma.
func summary(t audit.Tally) string {
	return strings.NewReplacer(", ", ", ", " ", "\u00a0").Replace(format.Summary(t))
}

// Handler serves the page at / and all findings at /report.json.
func Handler(o Options) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", o.servePage)
	mux.HandleFunc("GET /report.json", o.serveReport)
	mux.Handle("GET /style.css", http.FileServerFS(assets))
	mux.Handle("GET /icon.svg", http.FileServerFS(assets))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case o.LoopbackOnly && !isLoopback(r.Host):
			http.Error(w, "This page answers only to localhost or a loopback address.", http.StatusForbidden)
		case len(r.URL.RawQuery) > maxQueryBytes:
			http.Error(w, "The query is too long.", http.StatusRequestURITooLong)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func (o Options) serveReport(w http.ResponseWriter, _ *http.Request) {
	reports := o.Reports()
	if len(reports) == 0 {
		w.Header().Set("Retry-After", "2")
		http.Error(w, "The first audit has not finished.", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = format.Write(w, "json", reports, format.Options{}) // It fails only when the client has gone.
}

func (o Options) servePage(w http.ResponseWriter, r *http.Request) {
	var html bytes.Buffer
	if err := pageTemplate().Execute(&html, newPage(o.Reports(), parseQuery(r.URL.Query()))); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = html.WriteTo(w)
}
