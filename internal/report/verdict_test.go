package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

func TestVerdict(t *testing.T) {
	old, recent := start(0, "v1.28.13"), start(0, "v1.34.3")
	chatter := repeat(30, func(int) string { return line("I", 2, "All is well") })
	service := line("I", 100, `"allocated clusterIPs" service="tools/hook" clusterIPs={"IPv4":"10.0.0.1"}`)
	refused := func(at float64) string {
		return line("W", at, "grpc: addrConn.createTransport failed to connect to {127.0.0.1:2379}: connection refused")
	}
	timeout := func(at float64) string {
		return line("E", at, "apiserver received an error that is not an metav1.Status: etcdserver: request timed out")
	}
	lease := func(name string, seconds float64) string {
		return trace(60, seconds, "Update", "PUT", "/apis/coordination.k8s.io/v1/namespaces/"+name, "scheduler", "Conversion done")
	}
	for _, c := range []struct {
		name     string
		logs     []string
		window   tables.Window
		status   report.Status
		findings string
	}{
		{name: "a version that always traces", logs: []string{old}, status: report.StatusHealthy},
		{name: "flags that turn traces on", logs: []string{line("I", 0, `FLAG: --v="2"`) + recent}, status: report.StatusHealthy},
		{name: "1.31 or later without traces", logs: []string{recent}, status: report.StatusUnknown, findings: "no_traces:warning"},
		{name: "no version and no trace", logs: []string{chatter}, status: report.StatusUnknown, findings: "no_traces:warning"},
		{name: "one of two apiservers without traces", logs: []string{old, recent}, status: report.StatusUnknown, findings: "no_traces:warning"},
		{
			name: "traces lost in an upgrade", logs: []string{old + shutdown(50) + start(60, "v1.31.0")},
			status: report.StatusUnknown, findings: "no_traces:warning restarts:info",
		},
		{
			name: "a window before the upgrade", logs: []string{old + shutdown(50) + start(60, "v1.31.0")},
			window: tables.Window{Until: after(40)}, status: report.StatusHealthy,
		},
		{
			name: "a window before traces were turned on", logs: []string{recent + line("I", 60, `FLAG: --v="2"`) + start(60, "v1.34.3")},
			window: tables.Window{Until: after(40)}, status: report.StatusUnknown, findings: "no_traces:warning",
		},
		{
			name: "a window after the version line", logs: []string{old + line("I", 60, "All is well")},
			window: tables.Window{Since: after(40)}, status: report.StatusHealthy,
		},
		{
			name: "a window that begins long before the log", logs: []string{old},
			window: tables.Window{Since: after(-3600)}, status: report.StatusUnknown, findings: "partial_window:warning",
		},
		{name: "a window that begins just before the log", logs: []string{old}, window: tables.Window{Since: after(-30)}, status: report.StatusHealthy},
		{
			name: "a window that ends long after the log", logs: []string{old},
			window: tables.Window{Until: after(3600)}, status: report.StatusUnknown, findings: "partial_window:warning",
		},
		{
			name: "one of two logs ends before the window", logs: []string{old, old + line("I", 900, "All is well")},
			window: tables.Window{Since: after(600)}, status: report.StatusUnknown, findings: "partial_window:warning",
		},
		{name: "an empty window", logs: []string{old}, window: tables.Window{Since: after(40)}, status: report.StatusUnknown, findings: "empty_window:warning"},
		{name: "much that is not understood", logs: []string{old + "one\ntwo\n"}, status: report.StatusUnknown, findings: "unread_input:warning"},
		{name: "a little that is not understood", logs: []string{old + chatter + "one\n"}, status: report.StatusHealthy},
		{
			name: "the end of a trace alone", logs: []string{"Trace[1]: [9s] [9s] END\n" + old + chatter},
			status: report.StatusUnknown, findings: "unread_input:warning",
		},
		{
			name: "other programs in a dump", status: report.StatusHealthy,
			logs: []string{"==> kube-scheduler [1] <==\n" + slowGet(0, 9, "x") + line("E", 9, "Bad") + "==> kube-apiserver [2] <==\n" + old},
		},
		{
			name: "the objects in a dump", status: report.StatusHealthy,
			logs: []string{"{\n    \"kind\": \"NodeList\",\n" + strings.Repeat("    \"a\": 1,\n", 99) + "}\n" + old + chatter},
		},
		{name: "k3s's own lines", logs: []string{old + strings.Repeat(`n1 k3s[7]: time="2026-04-08T12:00:02Z" level=info msg="a"`+"\n", 9)}, status: report.StatusHealthy},
		{name: "a start that never serves", logs: []string{line("I", 0, "Version: v1.28.13")}, status: report.StatusMinor, findings: "never_served:info"},
		{
			name: "a fatal record", logs: []string{old + line("F", 5, "No way")},
			status: report.StatusProblems, findings: "crash:critical unknown_messages:info",
		},
		{name: "a command that fails", logs: []string{old + line("E", 5, `"command failed" err="no etcd"`)}, status: report.StatusProblems, findings: "crash:critical"},
		{name: "a crash of the runtime", logs: []string{old + chatter + "fatal error: out of memory\n"}, status: report.StatusProblems, findings: "crash:critical errors:critical"},
		{
			name: "a crash loop", logs: []string{old + start(60, "v1.28.13") + start(120, "v1.28.13") + start(180, "v1.28.13")},
			status: report.StatusProblems, findings: "restarts:critical",
		},
		{name: "an orderly end", logs: []string{old + shutdown(60)}, status: report.StatusHealthy, findings: "shutdown:info"},
		{name: "a brief stall", logs: []string{old + slowGet(60, 0.6, "x")}, status: report.StatusMinor, findings: "storage_stalls:info slow_requests:info"},
		{name: "a long stall", logs: []string{old + slowGet(60, 11, "x")}, status: report.StatusProblems, findings: "storage_stalls:critical slow_requests:critical"},
		{name: "a slow list is no stall", logs: []string{old + slowList(60, 11, "x")}, status: report.StatusMinor, findings: "slow_requests:info"},
		{
			name: "a followed log is not slow", status: report.StatusHealthy,
			logs: []string{old + trace(5, 900, "Get", "GET", "/api/v1/namespaces/a/pods/b/log", "kubectl", "Writing http response done")},
		},
		{
			name: "an election's lease", logs: []string{old + lease("kube-system/leases/kube-scheduler", 3)},
			status: report.StatusMinor, findings: "slow_requests:info slow_leases:info",
		},
		{name: "a node's lease", logs: []string{old + lease("kube-node-lease/leases/node-1", 3)}, status: report.StatusMinor, findings: "slow_requests:info"},
		{name: "a webhook that fails closed", logs: []string{old + webhookRefused(60, "closed", "h")}, status: report.StatusMinor, findings: "webhook_failed_closed:info"},
		{name: "a webhook that fails open", logs: []string{old + webhookRefused(60, "open", "h")}, status: report.StatusMinor, findings: "webhook_failed_open:info"},
		{name: "a webhook whose Service is new", logs: []string{old + service + webhookRefused(101, "open", "h")}, status: report.StatusMinor, findings: "webhook_failed_open:info"},
		{
			name: "a webhook whose new Service never came up", logs: []string{old + service + repeat(20, func(i int) string { return webhookRefused(float64(101+30*i), "open", "h") })},
			status: report.StatusProblems, findings: "webhook_failed_open:warning",
		},
		{name: "kube-system missing at the start", logs: []string{old + line("E", 2, `namespaces "kube-system" not found`)}, status: report.StatusHealthy, findings: "start_up_noise:info"},
		{name: "kube-system missing later", logs: []string{old + line("E", 600, `namespaces "kube-system" not found`)}, status: report.StatusMinor, findings: "missing_namespaces:info"},
		{name: "another namespace missing at the start", logs: []string{old + line("E", 2, `namespaces "shop" not found`)}, status: report.StatusMinor, findings: "missing_namespaces:info"},
		{name: "an unknown error", logs: []string{old + line("E", 600, "Odd")}, status: report.StatusMinor, findings: "unknown_messages:info"},
		{
			name: "an unknown error again and again", logs: []string{old + repeat(20, func(i int) string { return line("E", float64(600+i), "Odd") })},
			status: report.StatusUnknown, findings: "unknown_messages:info",
		},
		{
			name: "a namespace missing for minutes", logs: []string{old + repeat(30, func(i int) string { return line("E", float64(60+10*i), `namespaces "shop" not found`) })},
			status: report.StatusMinor, findings: "missing_namespaces:info",
		},
		{
			name: "a start that hangs", logs: []string{line("I", 0, "Version: v1.28.13") + line("I", 70, "Waiting")},
			status: report.StatusProblems, findings: "never_served:info",
		},
		{name: "an unknown error at the start", logs: []string{old + line("E", 2, "Odd")}, status: report.StatusMinor, findings: "unknown_messages:info"},
		{
			name: "a panic that ends in a crash", status: report.StatusProblems, findings: "crash:critical errors:critical known_messages:critical",
			logs: []string{old + line("E", 600, "Observed a panic: nil map") + "panic: nil map [recovered]\n"},
		},
		{
			name: "a crash after a panic that was outlived", status: report.StatusProblems, findings: "crash:critical errors:info known_messages:info",
			logs: []string{old + line("E", 60, "Observed a panic: odd") + line("E", 600, "Observed a panic: nil map") + "panic: nil map [recovered]\n"},
		},
		{name: "a panic", logs: []string{old + line("E", 600, "Observed a panic: nil map")}, status: report.StatusMinor, findings: "errors:info known_messages:info"},
		{name: "etcd refuses and times out", logs: []string{old + repeat(5, func(i int) string { return refused(float64(600+4*i)) + timeout(float64(601+4*i)) })}, status: report.StatusProblems, findings: "etcd_errors:critical"},
		{name: "etcd refuses, and times out hours later", logs: []string{old + refused(600) + timeout(9000)}, status: report.StatusMinor, findings: "etcd_errors:info"},
		{name: "a clock in another zone", logs: []string{old + etcdInAnotherZone}, status: report.StatusHealthy, findings: "wrong_timezone:info"},
		{
			name: "traces that lost their END", status: report.StatusUnknown, findings: "unread_input:warning slow_requests:info",
			logs: []string{old + strings.SplitAfter(slowList(60, 1, "x"), "\n")[0] + line("I", 100, "All is well")},
		},
		{
			name: "etcd out of space", status: report.StatusProblems, findings: "etcd_errors:critical",
			logs: []string{old + line("E", 600, "apiserver received an error that is not an metav1.Status: etcdserver: mvcc: database space exceeded")},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := build(options{Window: c.window}, c.logs...)
			var findings []string
			for _, f := range r.Findings {
				findings = append(findings, f.Kind+":"+string(f.Severity))
			}
			wantEqual(t, "status", r.Verdict.Status, c.status)
			wantEqual(t, "findings", strings.Join(findings, " "), c.findings)
		})
	}
}

func TestASmallEventMakesNoVerdictMilder(t *testing.T) {
	internal := func(from, seconds float64) string {
		took := after(seconds).Sub(noon)
		return line("I", from+seconds, fmt.Sprintf(`Trace[2]: "List(recursive=true) etcd3" key:/pods (%s) (total time: %dms):`,
			after(from).Format("02-Jan-2006 15:04:05.000"), took.Milliseconds())) + fmt.Sprintf("Trace[2]: [%s] [%[1]s] END\n", took)
	}
	old := start(0, "v1.28.13") + repeat(30, func(int) string { return line("I", 2, "All is well") })
	for _, c := range []struct {
		name, log, finding string
		status             report.Status
	}{
		{"a long internal read", old + internal(100, 60), "slow_operations", report.StatusProblems},
		{"many brief ones", old + repeat(20, func(i int) string { return internal(float64(100+i), 0.6) }), "slow_operations", report.StatusMinor},
		{"the end of a trace", "Trace[7]: [30s] [30s] END\n" + old, "unread_input", report.StatusUnknown},
	} {
		for _, small := range []string{"", slowGet(500, 0.6, "x"), slowList(500, 0.7, "x")} {
			r := build(options{}, c.log+small)
			if r.Verdict.Status != c.status || !slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Kind == c.finding }) {
				t.Errorf("%s with %q: %s, want %s for %s", c.name, small, r.Verdict.Summary, c.status, c.finding)
			}
		}
	}
	wantEqual(t, "beside a shorter request", build(options{}, old+internal(100, 60)+slowList(500, 3, "x")).Verdict.Summary,
		"Problems: unexplained trouble.")
	wantEqual(t, "within a request", build(options{}, old+internal(100, 40)+slowList(100, 40, "x")).Verdict.Summary, "Problems: unexplained trouble (secrets).")
}

func TestOneLineThatMayHideRecordsIsNotHealthy(t *testing.T) {
	for reason, want := range map[parser.UnparsedReason]report.Status{
		parser.UnparsedJoinedRecords: report.StatusUnknown, parser.UnparsedLineTooLong: report.StatusUnknown, parser.UnparsedRecordTooLong: report.StatusUnknown,
		parser.UnparsedBinary: report.StatusUnknown, parser.UnparsedBadTrace: report.StatusUnknown, parser.UnparsedNoHeader: report.StatusHealthy,
	} {
		s := newSummary(options{})
		h := open(s, "a")
		feed(h, start(0, "v1.28.13")+repeat(30, func(int) string { return line("I", 2, "All is well") }))
		h.Unparsed(&parser.Unparsed{Reason: reason})
		wantEqual(t, string(reason), report.New(s.Summary, nil, report.Options{}).Verdict.Status, want)
	}
}

func TestAnApiserverOutsideTheWindowIsNotSaidToTrace(t *testing.T) {
	r := build(options{Window: tables.Window{Since: after(50)}}, start(0, "v1.34.3"), start(60, "v1.28.13"))
	wantEqual(t, "traces confirmed", r.Apiservers[0].TracesConfirmed, false)
}

func TestEvidenceLeadsToItsRecord(t *testing.T) {
	checked := 0
	for _, name := range testlog.Names(t) {
		log := string(testlog.Read(t, name))
		r := build(options{}, log)
		for _, f := range r.Findings {
			for _, e := range f.Evidence {
				checked++
				record := log[e.Offset:min(int(e.Offset)+2000, len(log))]
				if lines := int64(strings.Count(log[:e.Offset], "\n")) + 1; lines != e.Line || !strings.Contains(record, e.AuditID) {
					t.Errorf("%s, %s: %+v is on line %d, at %.200q", name, f.Kind, e, lines, record)
				}
				if flat := strings.HasSuffix(name, "-flat"); strings.HasPrefix(r.Place(e), "byte") != flat {
					t.Errorf("%s, %s: cited as %s", name, f.Kind, r.Place(e))
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no log gave any evidence")
	}
}

func TestOnlyThePartOfALogThatHasNoTracesIsCalledSo(t *testing.T) {
	for log, want := range map[string]string{
		start(0, "v1.31.0"): "The log has no trace from v1.31.0,",
		start(0, "v1.28.13") + slowGet(20, 0.6, "x") + shutdown(50) + start(60, "v1.31.0"): "The log has a part with no trace, from a run of v1.31.0,",
	} {
		if got := build(options{}, log).Findings[0].Summary; !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
