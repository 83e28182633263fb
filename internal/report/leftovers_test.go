package report_test

import (
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

// timedOut is all that 1.20 logs of a request that timed out.
func timedOut(at float64) string {
	return line("E", at, "apiserver received an error that is not an metav1.Status: context.deadlineExceededError{}") +
		line("E", at, "apiserver was unable to write a JSON response: http: Handler timeout")
}

func TestErrorLinesShowUnlessSomethingNearExplainsThem(t *testing.T) {
	canceled := func(at float64) string {
		return line("E", at, `apiserver received an error that is not an metav1.Status: &errors.errorString{s:"context canceled"}`)
	}
	counted := func(at float64) string { return line("E", at, "post-timeout activity - time-elapsed: 2ms") }
	flood := func(n int) string { return repeat(n, func(int) string { return timedOut(100) }) }
	conflict := "v1beta1.metrics.k8s.io failed with: Operation cannot be fulfilled on apiservices"
	for _, c := range []struct {
		name, log string
		window    tables.Window
		lines     int64
		status    report.Status
	}{
		{name: "alone", log: timedOut(100) + timedOut(200), lines: 4, status: report.StatusMinor},
		{name: "before their failure", log: timedOut(100) + counted(101), status: report.StatusMinor},
		{name: "after a cancellation", log: canceled(100) + timedOut(101), status: report.StatusHealthy},
		{name: "before a cancellation", log: timedOut(100) + canceled(101), status: report.StatusHealthy},
		{name: "far from cancellations", log: canceled(90) + timedOut(100) + canceled(110), lines: 2, status: report.StatusMinor},
		{name: "more than one client explains", log: canceled(100) + flood(30), lines: 60, status: report.StatusMinor},
		{name: "their failure outside the window", log: timedOut(100) + counted(102), window: tables.Window{Until: after(101)}, lines: 2, status: report.StatusMinor},
		{name: "for minutes", log: repeat(30, func(i int) string { return timedOut(float64(100 + 10*i)) }), lines: 60, status: report.StatusProblems},
		{name: "outside the window", log: timedOut(100), window: tables.Window{Until: after(50)}, status: report.StatusHealthy},
		{name: "at shutdown", log: shutdown(99) + timedOut(100), lines: 2, status: report.StatusMinor},
		{name: "a conflict at the start", log: line("E", 3, conflict), status: report.StatusHealthy},
		{name: "a client that left", log: line("E", 100, "Unable to authenticate the request due to an error: context canceled"), status: report.StatusHealthy},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := build(options{Window: c.window}, start(0, "v1.20.3")+c.log)
			var lines int64
			for _, m := range r.UnexplainedErrors {
				lines += m.Count
			}
			wantEqual(t, "lines", lines, c.lines)
			wantEqual(t, "status", r.Verdict.Status, c.status)
			wantEqual(t, "quoted", strings.Contains(textOf(t, r), "deadlineExceededError"), c.lines > 0)
		})
	}
}
