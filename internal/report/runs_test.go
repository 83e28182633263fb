package report_test

import (
	"fmt"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
)

func TestAnotherApiserverIsNoRestart(t *testing.T) {
	const v = "v1.28.13"
	idle := func(at float64) string { return line("I", at, "All is well") }
	version := func(at float64) string { return line("I", at, "Version: "+v) }
	serving := func(at float64, port int) string { return line("I", at, fmt.Sprint("Serving securely on [::]:", port)) }
	for _, c := range []struct {
		name, log          string
		restarts, parallel int64
		status             report.Status
	}{
		{"one section after the other", start(0, v) + idle(900) + start(60, v) + idle(900) + start(120, v), 0, 2, report.StatusMinor},
		{"lines before the version", start(0, v) + idle(900) + idle(59) + start(60, v), 0, 1, report.StatusMinor},
		{"short sections", start(0, v) + idle(5) + start(1, v), 0, 1, report.StatusMinor},
		{"merged by time", version(0) + version(1) + version(2) + serving(3, 6443) + serving(4, 6443) + serving(5, 6443), 0, 2, report.StatusMinor},
		{"a failed start, then a controller manager's port", version(0) + version(9) + serving(10, 6443) + serving(11, 10257), 1, 0, report.StatusProblems},
		{"the second one restarts", start(0, v) + idle(900) + start(60, v) + start(300, v), 1, 1, report.StatusProblems},
		{"the second one, without its first start, restarts", start(0, v) + idle(900) + idle(60) + start(300, v), 1, 0, report.StatusProblems},
		{"the etcd client in another zone", start(0, v) + etcdInAnotherZone + start(60, v), 1, 0, report.StatusProblems},
		{"the first one shows no traces", idle(900) + start(60, v), 0, 1, report.StatusUnknown},
		{"a fatal line that the process outlives", start(0, v) + shutdown(900) + line("F", 300, "Odd"), 0, 0, report.StatusMinor},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := build(options{}, c.log)
			wantEqual(t, "restarts", r.Apiservers[0].Restarts, c.restarts)
			wantEqual(t, "parallel starts", r.Apiservers[0].ParallelStarts, c.parallel)
			wantEqual(t, "status", r.Verdict.Status, c.status)
		})
	}
}
