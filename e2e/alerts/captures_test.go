package alerts

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// truth is what was done to the cluster of a capture. Times are Unix seconds.
type truth struct {
	Scenario  string
	Traffic   struct{ Start, End float64 }
	Incidents []struct {
		Cause, Culprit string
		Start, End     float64
	}
}

// Each capture becomes a cluster of one Prometheus, which has no rules and scrapes nothing.
func TestBackfilledCapturesGiveTheirIncidents(t *testing.T) {
	data := t.TempDir()
	var captures []truth
	for _, path := range glob(t, "testdata/incidents/*/families.json") {
		path = filepath.Join(filepath.Dir(path), "truth.json")
		var capture truth
		if err := json.Unmarshal([]byte(harness.ReadFile(t, path)), &capture); err != nil {
			t.Fatal(err)
		}
		capture.Scenario = filepath.Base(filepath.Dir(path))
		captures = append(captures, capture)
		samples := harness.Run(t, harness.ExporterBinary(t), "backfill", "--label=cluster="+capture.Scenario, filepath.Dir(path))
		harness.Run(t, "promtool", "tsdb", "create-blocks-from", "openmetrics", harness.WriteFile(t, filepath.Join(t.TempDir(), "samples"), samples), data)
	}
	p := harness.StartPrometheusOn(t, data, "{}", "--storage.tsdb.retention.time=100y")

	first, last := captures[0].Traffic.Start, captures[0].Traffic.End
	for _, capture := range captures {
		first, last = min(first, capture.Traffic.Start), max(last, capture.Traffic.End)
		t.Run(capture.Scenario, func(t *testing.T) { capture.expectIncidents(t, p) })
	}
	t.Run("the dashboards show them", func(t *testing.T) {
		v := newViewer(p, time.Unix(int64(first), 0), time.Unix(int64(last), 0))
		v.captures = true
		v.viewAll(t)
	})
}

func (capture truth) expectIncidents(t *testing.T, p *harness.Prometheus) {
	t.Helper()
	// open lists the incidents that Prometheus has as open at any time between two others.
	open := func(from, to float64) (found []string) {
		query := url.Values{
			"query": {fmt.Sprintf(`max_over_time(apiserverlog_incident_active{cluster=%q}[%.0fs]) == 1`, capture.Scenario, to-from)},
			"time":  {strconv.FormatFloat(to, 'f', 0, 64)},
		}
		for _, s := range harness.PrometheusAPI[struct{ Result []harness.Sample }](t, p, "query", query).Result {
			found = append(found, s.Labels["cause"]+" by "+s.Labels["culprit"])
		}
		return found
	}
	const hour, step = 3600, 15
	if all := open(capture.Traffic.Start-hour, capture.Traffic.End+hour); len(all) != len(capture.Incidents) {
		t.Errorf("got the incidents %q, want %+v", all, capture.Incidents)
	}
	for _, want := range capture.Incidents {
		// Where no culprit was staged, the logs may still name a part, such as etcd's endpoint.
		matches := func(got string) bool {
			culprit, found := strings.CutPrefix(got, want.Cause+" by ")
			return found && (culprit == want.Culprit || want.Culprit == "" && !strings.HasPrefix(culprit, "system:serviceaccount:"))
		}
		if got := open(want.Start, want.End+step); !slices.ContainsFunc(got, matches) {
			t.Errorf("during the fault %q are open, want %+v", got, want)
		}
	}
}
