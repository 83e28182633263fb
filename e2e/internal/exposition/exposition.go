// Package exposition compares a scrape, in Prometheus's text format, with what it should hold.
package exposition

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// Sum adds up the samples of one metric, whatever their labels. An absent metric is 0.
func Sum(scrape, name string) (float64, error) {
	var sum float64
	for line := range strings.Lines(scrape) {
		if !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ") {
			continue
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, nil
}

// Expect returns an error unless the metric's samples add up to want.
func Expect(scrape, name string, want int) error {
	got, err := Sum(scrape, name)
	if err == nil && got != float64(want) {
		err = fmt.Errorf("%s is %v, want %d", name, got, want)
	}
	return err
}

// RequestTraces returns how many request traces a log holds, by the .expected.json beside it.
// The path is relative to the repository.
func RequestTraces(t testing.TB, log string) int {
	t.Helper()
	var expected struct {
		RequestTraces map[string]int `json:"request_traces"`
	}
	content := harness.ReadFile(t, harness.RepoPath(strings.TrimSuffix(log, ".log")+".expected.json"))
	if err := json.Unmarshal([]byte(content), &expected); err != nil {
		t.Fatal(err)
	}
	total := 0
	for _, count := range expected.RequestTraces {
		total += count
	}
	if total == 0 {
		t.Fatalf("%s holds no request trace, so it proves nothing", log)
	}
	return total
}
