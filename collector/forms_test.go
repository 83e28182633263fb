package collector

import (
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestEveryFormOfALogGivesTheSameMetrics(t *testing.T) {
	logs := []string{testlog.Stalls, testlog.Faults, "lab/v1.18.8-text-v0", "lab/v1.25.3-text-v0", "lab/v1.25.3-text-v0-slowdeny", "lab/v1.34.3-json-v2"}
	for _, name := range logs {
		log := string(testlog.Read(t, name))
		want := scrape(t, log).Totals("unparsed_lines")
		for _, form := range testlog.Forms {
			t.Run(name+"/"+form.Name, func(t *testing.T) {
				t.Parallel()
				if diff := testlog.Diff(want, scrape(t, form.Of(log)).Totals("unparsed_lines")); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func TestACutOrFilteredLogSaysSo(t *testing.T) {
	log := string(testlog.Read(t, testlog.Stalls))
	const step = `Trace[1678539905]:  ---"Txn call completed"`
	head, tail, _ := strings.Cut(log, step)
	var headers strings.Builder
	for line := range strings.Lines(log) {
		if strings.Contains(line, "total time") {
			headers.WriteString(line)
		}
	}
	before := float64(strings.Count(head, "total time"))
	for _, c := range []struct {
		name, log string
		traces    float64
		unparsed  map[string]float64
	}{
		{"starts in mid-trace", step + tail, 69 - before, map[string]float64{"orphan_trace_line": 2}},
		{"ends in mid-trace", head, before, map[string]float64{"incomplete_trace": 1}},
		{"grep for total time", headers.String(), 69, map[string]float64{"incomplete_trace": 69}},
		{"a few flattened records after many lines", log + "\n" + testlog.Flatten(log[:2000]), 69, map[string]float64{"joined_records": 1}},
		{"glued to a line", log + "\n" + log[:90] + log, 138, map[string]float64{"joined_records": 1}},
		{"cut in mid-trace, then saved another way", head + step + " 12\n" + testlog.CRI(500)(log), before + 69, map[string]float64{"bad_trace": 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scrape(t, c.log)
			wantNear(t, "traces", s.Sum(t, "trace_duration_seconds_count")+s.Sum(t, "internal_trace_duration_seconds_count"), c.traces, 0)
			wantCounts(t, "unparsed", s.By(t, "unparsed_lines_total", "reason"), c.unparsed)
		})
	}
}

func TestLogsJoinedWithCatAllCount(t *testing.T) {
	var names []string
	for _, name := range testlog.Names(t) {
		if strings.HasPrefix(name, "cluster/") {
			names = append(names, name)
		}
	}
	// The first is in lines, the others are flattened, and none ends in a newline.
	for _, names := range [][]string{names, names[1:], {names[0], names[0]}} {
		var joined strings.Builder
		var seconds, messages float64
		for _, name := range names {
			joined.Write(testlog.Read(t, name))
			seconds += testlog.Expect(t, name).RequestTraceSeconds
			messages += scrape(t, string(testlog.Read(t, name))).Sum(t, "messages_total")
		}
		s := scrape(t, joined.String())
		wantNear(t, "request seconds", s.Sum(t, "trace_duration_seconds_sum"), seconds, 1e-5)
		wantNear(t, "messages", s.Sum(t, "messages_total"), messages, 0)
	}
}
