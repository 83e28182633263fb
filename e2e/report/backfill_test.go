package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/manual"
)

// expected is part of a log's .expected.json, which was worked out without the parser.
type expected struct {
	Requests        map[string]float64 `json:"request_traces"`
	RequestSeconds  float64            `json:"request_trace_seconds"`
	Txns            map[string]float64 `json:"etcd_txn_resources"`
	WebhookFailures map[string]float64 `json:"webhook_failures"`
	Namespaces      map[string]float64 `json:"missing_namespaces"`
}

// runManual runs a section of docs/report.md in a directory that has the test data, and returns that directory.
func runManual(t *testing.T, heading string) string {
	t.Helper()
	dir := t.TempDir()
	for name, target := range map[string]string{"testdata": harness.RepoPath("testdata"), "apiserver-log-exporter": harness.ExporterBinary(t)} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", manual.Commands(t, "report.md", heading))
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", heading, err, output)
	}
	return dir
}

func TestTheManualsReports(t *testing.T) {
	page := harness.ReadFile(t, filepath.Join(runManual(t, "Try it"), "report.html"))
	if !strings.Contains(page, "Storage stalled 8 times") {
		t.Errorf("report.html lacks the verdict: %.300s", page)
	}
}

func TestPrometheusReturnsABackfilledLogsTotals(t *testing.T) {
	dir := runManual(t, "Backfill")
	prometheus := harness.StartPrometheusOn(t, filepath.Join(dir, "data"), "", "--storage.tsdb.retention.time=100y")
	// The log runs from 22:50:44 to 22:53:54.
	end := time.Date(2026, time.April, 8, 22, 54, 0, 0, time.UTC)
	query := func(expr string, labels ...string) map[string]float64 {
		t.Helper()
		params := url.Values{"query": {fmt.Sprintf("sum by (%s) (%s)", strings.Join(labels, ","), expr)}, "time": {end.Format(time.RFC3339)}}
		sums := map[string]float64{}
		for _, sample := range harness.PrometheusAPI[struct{ Result []harness.Sample }](t, prometheus, "query", params).Result {
			var values []string
			for _, label := range labels {
				values = append(values, sample.Labels[label])
			}
			sums[strings.Join(values, "|")] = float64(sample.Value)
		}
		return sums
	}
	check := func(want map[string]float64, expr string, labels ...string) {
		t.Helper()
		if got := query(expr, labels...); len(want) == 0 || !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-5 }) {
			t.Errorf("%s:\n got %v\nwant %v", expr, got, want)
		}
	}

	var want expected
	if err := json.Unmarshal([]byte(harness.ReadFile(t, strings.TrimSuffix(stallsLog, ".log")+".expected.json")), &want); err != nil {
		t.Fatal(err)
	}
	// The range is just that of the samples, so increase() has nothing to extrapolate. It sees only what started at 0.
	for _, form := range []string{"apiserverlog_%s", "round(increase(apiserverlog_%s[3m30s1ms]), 0.01)"} {
		check(want.Requests, fmt.Sprintf(form, "trace_duration_seconds_count"), "verb", "group", "resource", "subresource")
		check(want.Txns, fmt.Sprintf(form, "etcd_txn_duration_seconds_count"), "group", "resource")
		check(want.WebhookFailures, fmt.Sprintf(form, "webhook_failures_total"), "webhook", "policy", "reason")
		check(want.Namespaces, fmt.Sprintf(form, "missing_namespace_errors_total"), "object_namespace", "source")
	}
	check(map[string]float64{"": want.RequestSeconds}, "apiserverlog_trace_duration_seconds_sum")
	check(map[string]float64{"apiserver-log-exporter|v1.28-etcd-stalls.log|ci": 1},
		"up * apiserverlog_source_up * apiserverlog_traces_confirmed", "job", "instance", "cluster")

	// promtool drops a sample that is out of order without a word.
	written := strings.Count(harness.ReadFile(t, filepath.Join(dir, "metrics.om")), "} ")
	check(map[string]float64{"": float64(written)}, countSamples(t, prometheus))

	// The first rule is empty unless the buckets have the bounds that it names.
	for file, rule := range map[string]string{
		"apiserver-log-exporter.rules.yaml": "instance:apiserverlog_etcd_txns_over_500ms:increase5m",
		"optional.rules.yaml":               "instance:apiserverlog_storage_stall_seconds:rate5m",
	} {
		check(map[string]float64{"v1.28-etcd-stalls.log": 1}, "("+recordingRule(t, file, rule)+") > bool 0", "instance")
	}
	t.Run("dashboards", func(t *testing.T) { checkDashboards(t, prometheus, end) })
}

func recordingRule(t *testing.T, fileName, name string) (expr string) {
	t.Helper()
	var file struct {
		Groups []struct {
			Rules []struct{ Record, Expr string }
		}
	}
	if err := yaml.Unmarshal([]byte(harness.ReadFile(t, harness.RepoPath("deploy", "rules", fileName))), &file); err != nil {
		t.Fatal(err)
	}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if rule.Record == name {
				return rule.Expr
			}
		}
	}
	t.Fatalf("no rule records %s", name)
	return ""
}

// countSamples asks for each metric by itself, as count_over_time drops the names that tell them apart.
func countSamples(t *testing.T, prometheus *harness.Prometheus) string {
	t.Helper()
	var terms []string
	for _, name := range harness.PrometheusAPI[[]string](t, prometheus, "label/__name__/values", nil) {
		terms = append(terms, fmt.Sprintf("sum(count_over_time(%s[1h]))", name))
	}
	return strings.Join(terms, " + ")
}

type panel struct {
	Title, Type string
	Targets     []struct{ Expr string }
	Panels      []panel
}

// checkDashboards wants a value in every stat panel: they read Unknown unless the source is up and traces are confirmed.
// This log has no audit events or request lines, so a count of all requests must read Unknown, where 0 would be false.
func checkDashboards(t *testing.T, prometheus *harness.Prometheus, at time.Time) {
	variables := strings.NewReplacer("$cluster", "ci", "$job", ".*", "$instance", ".*", "$__rate_interval", "1m", "$__interval", "1m", "$__range", "5m")
	paths, _ := filepath.Glob(harness.RepoPath("dashboards", "*.json"))
	stats, unknown := 0, []string{"Requests, 5 min", "Refused with 429, 5 min", "Server errors, 5 min"}
	var walk func(panel)
	walk = func(p panel) {
		for _, target := range p.Targets {
			params := url.Values{"query": {variables.Replace(target.Expr)}, "time": {at.Format(time.RFC3339)}}
			result := harness.PrometheusAPI[struct{ Result []harness.Sample }](t, prometheus, "query", params).Result
			if p.Type == "stat" {
				stats++
				if got, want := len(result) > 0, !slices.Contains(unknown, p.Title); got != want {
					t.Errorf("panel %q has a value: %v, want %v", p.Title, got, want)
				}
			}
		}
		for _, inner := range p.Panels {
			walk(inner)
		}
	}
	for _, path := range paths {
		var dashboard panel
		if err := json.Unmarshal([]byte(harness.ReadFile(t, path)), &dashboard); err != nil {
			t.Fatal(err)
		}
		walk(dashboard)
	}
	if stats == 0 {
		t.Error("found no stat panel")
	}
}
