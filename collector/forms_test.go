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
		{"a flattened log after one in lines", log + "\n" + testlog.Flatten(log), 69, map[string]float64{"joined_records": 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scrape(t, c.log)
			wantNear(t, "traces", s.Sum(t, "trace_duration_seconds_count")+s.Sum(t, "internal_trace_duration_seconds_count"), c.traces, 0)
			wantCounts(t, "unparsed", s.By(t, "unparsed_lines_total", "reason"), c.unparsed)
		})
	}
}
