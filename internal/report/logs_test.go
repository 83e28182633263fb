package report_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/render"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// The logs that the tests make up count their seconds from here.
var noon = time.Date(2026, time.April, 8, 12, 0, 0, 0, time.UTC)

func after(seconds float64) time.Time {
	return noon.Add(time.Duration(seconds * float64(time.Second)).Round(time.Millisecond))
}

func line(level string, at float64, text string) string {
	return level + after(at).Format("0102 15:04:05.000000") + "       1 file.go:1] " + text + "\n"
}

func start(at float64, version string) string {
	return line("I", at, "Version: "+version) + line("I", at+1, "Serving securely on [::]:6443")
}

func shutdown(at float64) string {
	return line("I", at, "Shutting down kubernetes service endpoint reconciler")
}

// trace is a request whose whole time is one step.
func trace(from, seconds float64, span, verb, path, agent, step string) string {
	took := after(seconds).Sub(noon)
	return line("I", from+seconds, fmt.Sprintf(
		`Trace[1]: %q accept:*/*,audit-id:id-%v,client:::1,protocol:HTTP/2.0,resource:,scope:resource,url:%s,user-agent:%s,verb:%s (%s) (total time: %dms):`,
		span, from, path, agent, verb, after(from).Format("02-Jan-2006 15:04:05.000"), took.Milliseconds())) +
		fmt.Sprintf("Trace[1]: ---%q %dms (%s)\nTrace[1]: [%s] [%[4]s] END\n", step, took.Milliseconds(), after(from+seconds).Format("15:04:05.000"), took)
}

// slowGet is a storage wait, and so makes a stall.
func slowGet(from, seconds float64, agent string) string {
	return trace(from, seconds, "Get", "GET", "/api/v1/namespaces/a/pods/b", agent, "About to write a response")
}

func slowList(from, seconds float64, agent string) string {
	return trace(from, seconds, "List", "LIST", "/api/v1/secrets", agent, "Listing from storage done")
}

func webhookRefused(at float64, policy, name string) string {
	return line("W", at, fmt.Sprintf(`Failed calling webhook, failing %s %s: failed calling webhook %[2]q: failed to call webhook: `+
		`Post "https://hook.tools.svc:443/?timeout=10s": dial tcp 10.0.0.1:443: connect: connection refused`, policy, name))
}

const etcdInAnotherZone = `{"level":"warn","ts":"2026-04-08T12:00:50.000-0100","logger":"etcd-client","caller":"v3/retry_interceptor.go:65",` +
	`"msg":"retrying of unary invoker failed","attempt":0,"error":"rpc error: code = Canceled desc = context canceled"}` + "\n"

type options struct {
	Window   tables.Window
	Top      int
	Timeline bool
}

func newSummary(opts options) pipeline.Summarized {
	a := &analysis.Analysis{Saved: true}
	return pipeline.Summarized{Summary: tables.New(a, tables.Options{Window: opts.Window, Requests: 10, Marks: opts.Timeline}), Judged: pipeline.Judge(a, nil)}
}

func open(s pipeline.Summarized, name string) *analysis.Input {
	return s.Analysis().Open(&analysis.Log{Origin: logfile.OriginOf(name), Kind: frame.Apiserver, Files: []analysis.File{{Name: name}}})
}

// build reads each log as another apiserver's.
func build(opts options, logs ...string) *report.Report {
	all := newSummary(opts)
	for i, text := range logs {
		feed(open(all, fmt.Sprintf("%c.log", 'a'+i)), text)
	}
	return report.New(all.Summary, all.Incidents(), report.Options{Top: cmp.Or(opts.Top, 10)})
}

func feed(h parser.Handler, text string) {
	p := parser.New(h, parser.Options{Written: testlog.Written})
	_, _ = p.Write([]byte(text))
	p.Flush()
}

func repeat(n int, each func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(each(i))
	}
	return text.String()
}

func textOf(t *testing.T, r *report.Report) string {
	t.Helper()
	var text strings.Builder
	r.WithTables = true
	testlog.Must(t, render.Text(&text, r, false))
	return text.String()
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func wantShares(t *testing.T, what string, got []tables.Share, want ...tables.Share) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
