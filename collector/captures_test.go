package collector

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/model"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/decode"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

func feedAs(c *Collector, kind frame.Kind, name string, text []byte) {
	log := &analysis.Log{Origin: logfile.OriginOf(name), Kind: kind, Files: []analysis.File{{Name: name}}}
	stream := decode.New(c.Analysis().Open(log), decode.Options{Kinds: kind, Written: testlog.Written.AddDate(0, 0, 2)})
	_, _ = stream.Write(text)
	stream.Flush()
}

// readInTurn reads files of testdata/ one after the other, as serve reads its backlog. A file's name tells its kind.
func readInTurn(t *testing.T, c *Collector, patterns ...string) testlog.Scrape {
	t.Helper()
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(testlog.Root(t, "testdata", pattern))
		for _, path := range paths {
			kind := frame.Etcd
			if name := filepath.Base(path); strings.HasPrefix(name, "audit") {
				kind = frame.Audit
			} else if strings.HasPrefix(name, "apiserver") {
				kind = frame.Apiserver
			}
			feedAs(c, kind, path, testlog.ReadFile(t, strings.TrimPrefix(path, testlog.Root(t, "testdata"))))
		}
	}
	c.Analysis().Flush()
	return testlog.Gather(t, c)
}

func TestCapturesGiveWhatJqCounts(t *testing.T) {
	paths, _ := filepath.Glob(testlog.Root(t, "testdata", "incidents", "*", "families.json"))
	if len(paths) == 0 {
		t.Fatal("no captures")
	}
	for _, path := range paths {
		dir := "incidents/" + filepath.Base(filepath.Dir(path))
		var families map[string]map[string]float64
		testlog.Must(t, json.Unmarshal(testlog.ReadFile(t, dir+"/families.json"), &families))
		c := New(Options{Users: users.All})
		s := readInTurn(t, c, dir+"/audit.log.gz", dir+"/etcd*.log.gz")
		for family, want := range families {
			name, labelNames, _ := strings.Cut(family, " ")
			var labels []model.LabelName
			for label := range strings.FieldsSeq(labelNames) {
				labels = append(labels, model.LabelName(label))
			}
			// The expected values are rounded to microseconds.
			got := s.By(t, name, labels...)
			maps.DeleteFunc(got, func(_ string, value float64) bool { return value < 5e-7 })
			if !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 2e-6 }) {
				t.Errorf("%s, %s:\n got %v\nwant %v", dir, family, got, want)
			}
		}
		if problems, err := testutil.CollectAndLint(c); err != nil || len(problems) > 0 {
			t.Errorf("%s: lint: %v %v", dir, problems, err)
		}
	}
}

func TestTheOtherLogsMoveNoFamilyOfTheApiserversLog(t *testing.T) {
	const dir = "incidents/etcd-leader-loss-killed/"
	alone := readInTurn(t, New(Options{}), dir+"apiserver.log.gz")
	c := New(Options{})
	feedAs(c, frame.Audit, "audit.log", []byte("{\"kind\":\"Event\",\"apiVersion\":\"audit.k8s.io/v1\",\"le\nno event\n"))
	feedAs(c, frame.Etcd, "etcd.log", []byte("no line of etcd\n"))
	all := readInTurn(t, c, dir+"audit.log.gz", dir+"apiserver.log.gz", dir+"etcd*.gz")
	for line := range strings.Lines(string(alone)) {
		if !strings.Contains(string(all), line) {
			t.Errorf("with all logs there is no %s", line)
		}
	}
	wantCounts(t, "skipped lines", all.By(t, "log_unparsed_lines_total", "log"), map[string]float64{"audit": 2, "etcd": 1})
	for _, family := range c.table.Families() {
		if family.Optional && family.Name != "series_overflow_total" && strings.Contains(string(alone), series.Prefix+family.Name) {
			t.Errorf("%s is there without its log", family.Name)
		}
	}
}

func TestARefusalCountsOnceFromEitherLogOrBoth(t *testing.T) {
	const audit, lines = "incidents/request-flood-v3/audit.log.gz", "incidents/request-flood-v3/apiserver.log.gz"
	want := float64(strings.Count(string(testlog.ReadFile(t, lines)), " resp=429"))
	queued := map[int]float64{}
	for i, logs := range [][]string{{audit}, {lines}, {audit, lines}} {
		s := readInTurn(t, New(Options{}), logs...)
		wantNear(t, fmt.Sprint("429s in ", logs), s.Sum(t, "throttled_requests_total"), want, 0)
		queued[i] = s.By(t, "request_phase_seconds_total", "phase")["queue"]
	}
	if queued[0] == 0 || want == 0 {
		t.Fatal("the capture has no queueing")
	}
	wantNear(t, "queueing by request lines", queued[1], queued[0], queued[0]/50)
	wantNear(t, "queueing by both logs", queued[2], queued[0], queued[0]/50)
}

func TestEventsOfEtcdAreThoseInjected(t *testing.T) {
	for pattern, want := range map[string]map[string]float64{
		// The leader of three was killed, and started again. Both others lost it.
		"incidents/etcd-leader-loss-killed/etcd*.gz": {"started": 4, "leader_changed": 1, "peer_lost": 2, "space_alarm": 0},
		"incidents/etcd-disk/etcd*.gz":               {"started": 1, "leader_changed": 0, "election": 0, "peer_lost": 0},
		"etcd/v3.4.23-*":                             {"started": 3, "leader_changed": 1, "stopping": 2, "compacted": 3, "defragmented": 1, "space_alarm": 3},
	} {
		got := readInTurn(t, New(Options{}), pattern).By(t, "etcd_events_total", "event")
		for event, count := range want {
			wantNear(t, pattern+": "+event, got[event], count, 0)
		}
	}
}

func auditEvents(names ...string) (log []byte) {
	for _, name := range names {
		log = fmt.Appendf(log, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","stage":"ResponseComplete","verb":"list","requestURI":"/x",`+
			`"user":{"username":%q},"objectRef":{"resource":"cronjobs","apiGroup":"batch","apiVersion":"v1beta1"},"responseStatus":{"code":200},`+
			`"requestReceivedTimestamp":"2026-06-10T09:00:00Z","stageTimestamp":"2026-06-10T09:00:00.1Z",`+
			`"annotations":{"k8s.io/deprecated":"true","k8s.io/removed-release":"1.25"}}`+"\n", name)
	}
	return log
}

func TestWhoIsNamed(t *testing.T) {
	const account = "system:serviceaccount:a:b"
	for naming, want := range map[users.Naming]map[string]float64{
		"":         {"(person)": 2, "system:node:*": 1, account: 1},
		users.All:  {"ann": 1, "oidc:system:bob": 1, "system:node:n1": 1, account: 1},
		users.None: {"(hidden)": 4},
	} {
		c := New(Options{Users: naming})
		feedAs(c, frame.Audit, "audit.log", auditEvents("ann", "oidc:system:bob", "system:node:n1", account))
		s := testlog.Gather(t, c)
		wantCounts(t, string(naming), s.By(t, "user_requests_total", "user"), want)
		wantCounts(t, "deprecated", s.By(t, "deprecated_api_requests_total", "group", "version", "resource", "removed_release"),
			map[string]float64{"batch|v1beta1|cronjobs|1.25": 4})
		if naming != users.All && strings.Contains(string(s), `"ann"`) {
			t.Errorf("%q names a person", naming)
		}
	}
}

func TestABusyUserGetsASeriesAfterTheFamilyIsFull(t *testing.T) {
	const crowd, busy, limit = 6000, 3000, 50
	var names []string
	for i := range crowd {
		names = append(names, fmt.Sprint("user-", i))
	}
	c := New(Options{Users: users.All, MaxSeries: limit})
	feedAs(c, frame.Audit, "audit.log", auditEvents(append(names, slices.Repeat([]string{"late"}, busy)...)...))
	s := testlog.Gather(t, c)
	byUser := s.By(t, "user_requests_total", "user")
	if byUser["late"] < busy*2/3 || byUser[series.Other] == 0 || len(byUser) > limit+1 || s.Sum(t, "user_requests_total") != crowd+busy {
		t.Errorf("got %v", byUser)
	}
}

func TestTheSizeOfEtcdOutlivesARestart(t *testing.T) {
	before, after := New(Options{}), New(Options{})
	feedAs(before, frame.Etcd, "etcd.log",
		[]byte(`{"level":"info","ts":"2026-06-10T09:00:00Z","msg":"finished scheduled compaction","current-db-size-bytes":4096}`+"\n"))
	restart(t, before, after)
	wantNear(t, "the size", testlog.Gather(t, after).Sum(t, "etcd_db_size_bytes"), 4096, 0)
}

// The capture's etcd.log.gz has 64 lines of "request stats" for a Txn, and only 4 slow applies of one.
func TestEtcdsOwnLogCountsTransactionsThatWaitedForItsDisk(t *testing.T) {
	s := readInTurn(t, New(Options{}), "incidents/etcd-disk/etcd.log.gz")
	for name, want := range map[string]float64{"etcd_served_txn_duration_seconds_count": 64, "etcd_db_quota_bytes": 96 << 20} {
		if got := s.By(t, name)[""]; got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}
