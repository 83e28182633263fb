package server

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/version"
	"github.com/prometheus/exporter-toolkit/web"
	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/cluster"
)

const (
	healthyPath = "/-/healthy"
	readyPath   = "/-/ready"

	// maxScrapes bounds the memory that scrapes take: one for each of two Prometheus replicas.
	maxScrapes = 2
	// patience is how long a request waits for the backlog, or for its turn.
	patience = 5 * time.Second
	// prometheusHeader is what tells a Prometheus from a person with curl.
	prometheusHeader = "X-Prometheus-Scrape-Timeout-Seconds"
)

// Options say what to serve.
type Options struct {
	TelemetryPath string
	// Metrics are the true values, and Held those for Prometheus.
	Metrics, Held prometheus.Gatherer
	// Ready is closed once the totals are whole.
	Ready  <-chan struct{}
	Logger *zap.Logger
	// Report is nil if there is to be no live page. Then / lists the routes.
	Report *ReportOptions
	// Signals answers the peers.
	Signals http.Handler
}

type handler struct {
	opts                           Options
	metrics, held, landing, report http.Handler
	scrapes                        chan struct{}
}

// NewHandler returns all the routes.
func NewHandler(opts Options) (http.Handler, error) {
	if path := opts.TelemetryPath; !strings.HasPrefix(path, "/") || path == healthyPath || path == readyPath {
		return nil, fmt.Errorf("--web.telemetry-path %q must start with / and be neither %s nor %s", path, healthyPath, readyPath)
	}
	landing, err := web.NewLandingPage(web.LandingConfig{
		Name:        "apiserver-log-exporter",
		Description: "Metrics from kube-apiserver's log. Only requests of 500 ms or more are traced.",
		Version:     version.Info(),
		Profiling:   "false",
		Links: []web.LandingLinks{
			{Address: opts.TelemetryPath, Text: "Metrics"}, {Address: healthyPath, Text: "Health"}, {Address: readyPath, Text: "Readiness"},
		},
	})
	if err != nil {
		return nil, fmt.Errorf("making the landing page: %w", err)
	}
	// OpenMetrics carries the exemplars. Scrapes that come together share one copy of the series.
	handlerOpts := promhttp.HandlerOpts{
		ErrorLog: zap.NewStdLog(opts.Logger), ErrorHandling: promhttp.ContinueOnError, EnableOpenMetrics: true, CoalesceGather: true,
	}
	h := &handler{
		opts: opts, landing: landing, report: http.NotFoundHandler(), scrapes: make(chan struct{}, maxScrapes),
		metrics: promhttp.HandlerFor(opts.Metrics, handlerOpts), held: promhttp.HandlerFor(opts.Held, handlerOpts),
	}
	if opts.Report != nil {
		h.report = newReports(opts)
		h.landing = h.report
	}
	return h, nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case h.opts.TelemetryPath:
		if h.awaitBacklog(w, r) {
			h.scrape(w, r)
		}
	case readyPath:
		if h.awaitBacklog(w, r) {
			_, _ = io.WriteString(w, "Ready.\n")
		}
	case healthyPath:
		// The process ends when its reader does, so an answer is proof enough.
		_, _ = io.WriteString(w, "Healthy.\n")
	case "/":
		h.landing.ServeHTTP(w, r)
	case reportPath, incidentsPath:
		h.report.ServeHTTP(w, r)
	case cluster.Path:
		h.opts.Signals.ServeHTTP(w, r)
	default:
		http.NotFound(w, r)
	}
}

// awaitBacklog keeps partial totals from being seen: Prometheus would take the dip for a reset.
func (h *handler) awaitBacklog(w http.ResponseWriter, r *http.Request) bool {
	select {
	case <-h.opts.Ready:
		return true
	case <-r.Context().Done():
	case <-time.After(patience):
	}
	http.Error(w, "Still reading the log's backlog. Try again shortly.", http.StatusServiceUnavailable)
	return false
}

// enter takes a place in a channel, or else answers that there is none.
func enter(places chan<- struct{}, w http.ResponseWriter, r *http.Request, busy string) bool {
	select {
	case places <- struct{}{}:
		return true
	case <-r.Context().Done():
	case <-time.After(patience):
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = fmt.Fprintln(w, busy)
	}
	return false
}

func (h *handler) scrape(w http.ResponseWriter, r *http.Request) {
	if !enter(h.scrapes, w, r, "Two scrapes are in progress already. Try again shortly.") {
		return
	}
	defer func() { <-h.scrapes }()
	if r.Header.Get(prometheusHeader) != "" {
		h.held.ServeHTTP(w, r)
	} else {
		h.metrics.ServeHTTP(w, r)
	}
}
