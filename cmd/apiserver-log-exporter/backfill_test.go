package main

import (
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestBackfillNamesEachApiserver(t *testing.T) {
	log := testlog.Read(t, testlog.Stalls)
	t.Chdir(t.TempDir())
	for i, path := range []string{"a/api.log", "b/api.log", "pods/kube-system_kube-apiserver-node-1_abc/kube-apiserver/0.log"} {
		reportFile(t, filepath.FromSlash(path), []byte(ofAnotherApiserver(string(log), i)))
	}
	for _, c := range []struct{ args, want []string }{
		{[]string{"-"}, []string{`instance="stdin",job="apiserver-log-exporter"`}},
		{[]string{"--label", "job=ci", "--label=instance=x", "a"}, []string{`job="ci",instance="x"`}},
		{[]string{"--label=job=ci", "a", "b", "pods"}, []string{`job="ci",instance="a/api.log"`, `job="ci",instance="b/api.log"`, `job="ci",instance="node-1"`}},
	} {
		var got []string
		text := reportOutput(t, log, append([]string{"backfill", "--step=1m"}, c.args...)...)
		for _, match := range regexp.MustCompile(`apiserverlog_source_up\{(.*)\} 1 `).FindAllStringSubmatch(text, -1) {
			got = append(got, match[1])
		}
		if got = slices.Compact(slices.Sorted(slices.Values(got))); !slices.Equal(got, c.want) {
			t.Errorf("%v: labels %q, want %q", c.args, got, c.want)
		}
	}
}

func TestBackfillPrintsNothingWhenItRefuses(t *testing.T) {
	out, err := reportRun(t, nil, "backfill", "--step=1ms", testlog.Path(t, testlog.Stalls))
	if err == nil || !strings.Contains(err.Error(), "--step") || out != "" {
		t.Errorf("error %v and %d bytes of output, want a refusal that names --step", err, len(out))
	}
}

var backfilled = regexp.MustCompile(`(?m)^(apiserverlog_\w+)\{instance="([^"]*)",job="apiserver-log-exporter",?(.*)\} (\S+) \S+$`)

// lastSamples returns the last value of each series, summed over its instances, in the form of a scrape's lines.
func lastSamples(t *testing.T, text string) (sums map[string]float64, instances []string) {
	t.Helper()
	last, sums := map[[2]string]float64{}, map[string]float64{}
	for _, m := range backfilled.FindAllStringSubmatch(text, -1) {
		value, err := strconv.ParseFloat(m[4], 64)
		testlog.Must(t, err)
		last[[2]string{strings.TrimSuffix(m[1]+"{"+m[3]+"}", "{}"), m[2]}], instances = value, append(instances, m[2])
	}
	for key, value := range last {
		if strings.HasPrefix(key[0], "apiserverlog_etcd_db_") {
			sums[key[0]] = 0 // Each member holds the whole database.
		}
		sums[key[0]] += value
	}
	slices.Sort(instances)
	return sums, slices.Compact(instances)
}

func TestBackfillOfAnyLogsEndsAtTheirMetrics(t *testing.T) {
	t.Chdir(testlog.Root(t, "testdata", "incidents"))
	for _, c := range []struct{ files, instances, present, absent string }{
		{"request-flood-v3/*.gz", "apiserver.log", "throttled_requests_total", ""},
		{"etcd-network/*.gz", "apiserver.log etcd-1.log etcd-2.log etcd-3.log", "etcd_events_total", ""},
		{"etcd-disk/audit.log.gz", "audit.log", "log_up", "traces_confirmed"},
		{"etcd-disk/etcd.log.gz", "etcd.log", "etcd_slow_fsync_duration_seconds_count", "storage_stall_seconds_total"},
	} {
		text := reportOutput(t, nil, "backfill", c.files)
		got, instances := lastSamples(t, text)
		if strings.Join(instances, " ") != c.instances || !strings.Contains(text, c.present) || c.absent != "" && strings.Contains(text, c.absent) {
			t.Errorf("%s: instances %v, want %s with %s and without %q", c.files, instances, c.instances, c.present, c.absent)
		}
		scrape := metricsOf(t, "", "--incidents", c.files)
		totals := string(scrape.Totals("traces_confirmed")) + strings.Join(regexp.MustCompile(`apiserverlog_incidents_total\{.*\n`).FindAllString(string(scrape), -1), "")
		for line := range strings.Lines(totals) {
			space := strings.LastIndexByte(line, ' ')
			want, _ := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			if name := line[:space]; !strings.Contains(name, "_bucket") && math.Abs(got[name]-want) > 1e-6 {
				t.Errorf("%s: %s ends at %v, want %v", c.files, name, got[name], want)
			}
		}
	}
}
