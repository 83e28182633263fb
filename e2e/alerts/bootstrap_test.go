package alerts

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const replayInterval = 15 * time.Second

// Each of these logs is a new cluster's first minutes, with missing namespaces, webhooks that are
// not up yet, and a slow disk.
func TestBootstrapPagesNobody(t *testing.T) {
	for _, path := range glob(t, "testdata/cluster/*.log") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			var series strings.Builder
			history := replay(t, harness.ReadFile(t, path))
			for _, name := range slices.Sorted(maps.Keys(history)) {
				values := history[name]
				// The last value stays for an hour, which is longer than any window and its wait.
				fmt.Fprintf(&series, "      - {series: %q, values: %q}\n", name, strings.Join(values, " ")+"+0x240")
			}
			var test strings.Builder
			fmt.Fprintf(&test, bootstrapTest, rulesPath, optionalRulesPath, &series)
			for _, name := range deservedWarnings[filepath.Base(path)] {
				fmt.Fprintf(&test, expectedWarning, alertPrefix+name)
			}
			harness.Run(t, "promtool", "test", "rules", harness.WriteFile(t, filepath.Join(t.TempDir(), "test.yaml"), test.String()))
		})
	}
}

// The start itself must be noticed: that shows that the log reached the rules.
const bootstrapTest = `rule_files: [%q, %q]
evaluation_interval: 15s
tests:
  - interval: 15s
    input_series:
      - {series: 'up{job="apiserver-log-exporter"}', values: 1+0x300}
%s
    promql_expr_test:
      - expr: group by (alertname, severity) (max_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="APIServerLogRestarted", severity="info"}', value: 1}
`

const expectedWarning = `          - {labels: '{alertname=%q, severity="warning"}', value: 1}
`

// In two logs etcd stalls again and again, and in one a leader waits over 3 seconds for its lease.
var deservedWarnings = map[string][]string{
	"v1.28-etcd-stalls.log":         {"EtcdSlow"},
	"v1.28-slow-bootstrap-flat.log": {"EtcdSlow", "LeaseNearDeadline"},
}

var recordHeader = regexp.MustCompile(`[IWEF]\d{4} (\d\d:\d\d:\d\d)\.\d{6} +\d+ \S+:\d+\] `)

// replay returns each series' values as a scrape every replayInterval would have seen them while
// the log was written. Every series starts at 0, so that no event hides in a baseline.
func replay(t *testing.T, log string) map[string][]string {
	t.Helper()
	history := map[string][]string{}
	soFar := filepath.Join(t.TempDir(), "apiserver.log")
	for scrape, end := range scrapeOffsets(t, log) {
		harness.WriteFile(t, soFar, log[:end])
		for line := range strings.Lines(harness.Run(t, harness.ExporterBinary(t), "metrics", soFar)) {
			if strings.HasPrefix(line, "#") {
				continue
			}
			space := strings.LastIndexByte(line, ' ')
			name, value := line[:space], strings.TrimSpace(line[space:])
			if history[name] == nil {
				history[name] = slices.Repeat([]string{"0"}, scrape+1)
			}
			history[name] = append(history[name], value)
		}
	}
	return history
}

// scrapeOffsets returns how much of the log had been written at each scrape.
func scrapeOffsets(t *testing.T, log string) []int {
	t.Helper()
	var offsets []int
	var nextScrape time.Time
	for i, match := range recordHeader.FindAllStringSubmatchIndex(log, -1) {
		clock, err := time.Parse(time.TimeOnly, log[match[2]:match[3]])
		if err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			nextScrape = clock.Add(replayInterval)
		}
		for ; !clock.Before(nextScrape); nextScrape = nextScrape.Add(replayInterval) {
			offsets = append(offsets, match[0])
		}
	}
	return append(offsets, len(log))
}
