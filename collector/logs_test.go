package collector

import (
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

func (c *Collector) open() *analysis.Input { return c.analysis.Open(analysis.Unnamed()) }

func feed(c *Collector, log string) {
	p := parser.New(c.open(), parser.Options{Written: testlog.Written})
	_, _ = p.Write([]byte(log))
	p.Flush()
}

func scrape(t testing.TB, log string) testlog.Scrape {
	t.Helper()
	c := New(Options{})
	feed(c, log)
	return testlog.Gather(t, c)
}

func wantCounts(t *testing.T, what string, got, want map[string]float64) {
	t.Helper()
	if !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func wantNear(t *testing.T, what string, got, want, margin float64) {
	t.Helper()
	if math.Abs(got-want) > margin {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestEveryLogGivesItsExpectedValues(t *testing.T) {
	for _, name := range testlog.Names(t) {
		t.Run(name, func(t *testing.T) {
			want, s := testlog.Expect(t, name), scrape(t, string(testlog.Read(t, name)))
			wantCounts(t, "requests", s.By(t, "trace_duration_seconds_count", "verb", "group", "resource", "subresource"), want.RequestTraces)
			wantNear(t, "request seconds", s.Sum(t, "trace_duration_seconds_sum"), want.RequestTraceSeconds, 1e-6)
			wantNear(t, "internal traces", s.Sum(t, "internal_trace_duration_seconds_count"), want.InternalTraces, 0)
			wantNear(t, "internal seconds", s.Sum(t, "internal_trace_duration_seconds_sum"), want.InternalTraceSeconds, 1e-6)
			wantCounts(t, "transactions", s.By(t, "etcd_txn_duration_seconds_count", "result"), want.EtcdTxns)
			wantNear(t, "transaction seconds", s.Sum(t, "etcd_txn_duration_seconds_sum"), want.EtcdTxnSeconds, 1e-6)
			if want.EtcdTxnResources != nil {
				wantCounts(t, "transactions by resource", s.By(t, "etcd_txn_duration_seconds_count", "group", "resource"), want.EtcdTxnResources)
			}
			wantCounts(t, "webhook failures", s.By(t, "webhook_failures_total", "webhook", "policy", "reason"), want.WebhookFailures)
			wantCounts(t, "missing namespaces", s.By(t, "missing_namespace_errors_total", "object_namespace", "source"), want.MissingNamespaces)

			unparsed := map[string]float64{}
			if strings.Contains(name, "v1.18") {
				unparsed["no_header"] = 1 // "Flag --insecure-port has been deprecated"
			}
			wantCounts(t, "unparsed lines", s.By(t, "unparsed_lines_total", "reason"), unparsed)
		})
	}
}

func TestCausesMatchTheInjectedFaults(t *testing.T) {
	checked := 0
	for _, name := range testlog.Names(t) {
		truth := testlog.Expect(t, name).Injected
		if truth.EtcdSeconds == 0 {
			continue
		}
		checked++
		t.Run(name, func(t *testing.T) {
			s := scrape(t, string(testlog.Read(t, name)))
			causes := s.By(t, "slow_request_seconds_total", "cause")
			share := causes["storage"] / truth.EtcdSeconds
			t.Logf("webhook %.1f%% and storage %.1f%% of the truth", 100*causes["webhook"]/truth.WebhookSeconds, 100*share)
			wantNear(t, "webhook seconds", causes["webhook"], truth.WebhookSeconds, truth.WebhookSeconds/10)
			least := 0.85
			if name < "lab/v1.29" {
				// These versions trace no create before 1.25, and no failed read at all.
				least = 0.55
			}
			if share < least || share > 1.02 {
				t.Errorf("storage is %.1f s of the %.1f s that etcd caused", causes["storage"], truth.EtcdSeconds)
			}
			total := s.Sum(t, "trace_duration_seconds_sum")
			wantNear(t, "sum of causes", s.Sum(t, "slow_request_seconds_total"), total, 1e-6)
			wantNear(t, "sum of clients", s.Sum(t, "client_slow_request_seconds_total"), total, 1e-6)
		})
	}
	if checked != 9 {
		t.Errorf("checked %d logs, want the 9 lab logs with traces and faults", checked)
	}
}
