package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func gauge(name string, value func() float64) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: name}, value))
	return registry
}

func newHandler(t *testing.T, ready chan struct{}, value func() float64) http.Handler {
	t.Helper()
	h, err := NewHandler(Options{TelemetryPath: "/m", Metrics: gauge("true_value", value), Held: gauge("held_value", value), Ready: ready, Logger: zap.NewNop()})
	testlog.Must(t, err)
	return h
}

func get(h http.Handler, path string, header ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	for _, name := range header {
		r.Header.Set(name, "10")
	}
	h.ServeHTTP(w, r)
	return w
}

func TestRoutesWaitForTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ready := make(chan struct{})
		h := newHandler(t, ready, func() float64 { return 1 })
		for path, want := range map[string]int{"/m": 503, "/-/ready": 503, "/-/healthy": 200, "/": 200, "/debug/pprof/": 404, "/metrics": 404} {
			if got := get(h, path); got.Code != want || strings.Contains(got.Body.String(), "debug/pprof") {
				t.Errorf("%s answers %d, want %d: %s", path, got.Code, want, got.Body)
			}
		}
		time.AfterFunc(2*time.Second, func() { close(ready) })
		if body := get(h, "/m").Body.String(); !strings.Contains(body, "true_value 1") {
			t.Errorf("curl gets %s", body)
		}
		if body := get(h, "/m", "X-Prometheus-Scrape-Timeout-Seconds").Body.String(); !strings.Contains(body, "held_value 1") {
			t.Errorf("Prometheus gets %s", body)
		}
	})
}

type slowClient struct{ *httptest.ResponseRecorder }

func (c slowClient) Write(data []byte) (int, error) {
	time.Sleep(3 * time.Second)
	return c.ResponseRecorder.Write(data)
}

func TestOnlyTwoScrapesRunAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ready := make(chan struct{})
		close(ready)
		h := newHandler(t, ready, func() float64 { return 1 })
		// Two are served at once and two after 3 s. The others' turn would come too late.
		var served atomic.Int32
		var wg sync.WaitGroup
		for i := range 6 {
			wg.Go(func() {
				request, reply := httptest.NewRequest(http.MethodGet, "/m", nil), slowClient{httptest.NewRecorder()}
				request.Header.Set([]string{"A", prometheusHeader}[i%2], "10")
				if h.ServeHTTP(reply, request); reply.Code == http.StatusOK {
					served.Add(1)
				}
			})
		}
		if wg.Wait(); served.Load() != 4 {
			t.Errorf("%d of 6 were served", served.Load())
		}
	})
}
