package exporter

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/apiserverlogexporter/apiserver-log-exporter/collector"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/state"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type node struct {
	*testing.T
	log, stateFile string
	logged         *observer.ObservedLogs
}

func newNode(t *testing.T, log []byte) *node {
	t.Helper()
	dir := t.TempDir()
	n := &node{T: t, log: filepath.Join(dir, "0.log"), stateFile: filepath.Join(dir, "state.json")}
	testlog.Must(t, os.WriteFile(n.log, log, 0o644))
	testlog.Must(t, os.Chtimes(n.log, time.Time{}, time.Now().Add(-time.Minute)))
	return n
}

// runOnce reads the backlog, stops, and returns the metrics.
func (n *node) runOnce() testlog.Scrape {
	n.Helper()
	core, logged := observer.New(zap.WarnLevel)
	n.logged = logged
	e, err := New(Options{Paths: []string{n.log}, StateFile: n.stateFile, Logger: zap.New(core)})
	testlog.Must(n, err)
	ctx, cancel := context.WithCancel(n.Context())
	go func() {
		<-e.Ready()
		cancel()
	}()
	testlog.Must(n, e.Run(ctx))
	return testlog.Gather(n, e.collector) + testlog.Gather(n, e.health)
}

func (n *node) wantTotalsOf(log []byte, got testlog.Scrape) {
	n.Helper()
	c := collector.New(collector.Options{})
	p := parser.New(c.Analysis().Open(analysis.Unnamed()), parser.Options{Written: time.Now()})
	_, _ = p.Write(log)
	p.Flush()
	// The year of the start comes from the file's age.
	if diff := testlog.Diff(testlog.Gather(n, c).Totals("apiserver_start"), got.Totals("apiserver_start")); diff != "" {
		n.Error(diff)
	}
}

func (n *node) wantWarning(phrase string) {
	n.Helper()
	if n.logged.FilterMessageSnippet(phrase).Len() != 1 {
		n.Errorf("want %q once, but the log says %v", phrase, n.logged.All())
	}
}

// Each fixture was written by a release that had read a prefix of this log, up to the middle of a piece of a trace.
func fixtureLog(t *testing.T) []byte {
	t.Helper()
	return []byte(testlog.CRI(97)(string(testlog.Read(t, testlog.Faults))))
}

func (n *node) useState(fixture string) {
	n.Helper()
	saved, err := os.ReadFile(fixture)
	testlog.Must(n, err)
	testlog.Must(n, os.WriteFile(n.stateFile, bytes.ReplaceAll(saved, []byte("/var/log/apiserver/0.log"), []byte(n.log)), 0o600))
}

func TestTotalsResumedInTheMiddleOfATraceAreExact(t *testing.T) {
	const fingerprinted, stoppedAt = 1024, 57780
	log, want := testlog.Read(t, testlog.Stalls), testlog.Expect(t, testlog.Stalls)
	// All that was read before the stop, the open trace's steps too, can only come from the state file.
	copy(log[fingerprinted:], bytes.Repeat([]byte("x"), stoppedAt-fingerprinted))
	n := newNode(t, log)
	n.useState(testlog.Root(t, "testdata", "state", "mid-trace.json"))
	got := n.runOnce()

	for _, counts := range [][2]map[string]float64{
		{got.By(t, "trace_duration_seconds_count", "verb", "group", "resource", "subresource"), want.RequestTraces},
		{got.By(t, "etcd_txn_duration_seconds_count", "group", "resource"), want.EtcdTxnResources},
		{got.By(t, "webhook_failures_total", "webhook", "policy", "reason"), want.WebhookFailures},
		{got.By(t, "missing_namespace_errors_total", "object_namespace", "source"), want.MissingNamespaces},
	} {
		if !maps.Equal(counts[0], counts[1]) {
			t.Errorf("got %v, want %v", counts[0], counts[1])
		}
	}
	for name, want := range map[string]float64{
		"trace_duration_seconds_sum": want.RequestTraceSeconds, "etcd_txn_duration_seconds_sum": want.EtcdTxnSeconds,
		"internal_trace_duration_seconds_sum": want.InternalTraceSeconds, "source_read_bytes_total": float64(len(log)),
		"unparsed_lines_total": 0,
	} {
		if got := got.Sum(t, name); math.Abs(got-want) > 1e-6 {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func TestEveryReleasedStateFileOpensWhole(t *testing.T) {
	fixtures, _ := filepath.Glob(testlog.Root(t, "testdata", "state", "v*.json"))
	if len(fixtures) != state.Version {
		t.Fatalf("%d fixtures for format version %d", len(fixtures), state.Version)
	}
	for _, fixture := range fixtures {
		log := fixtureLog(t)
		// Were the start of the log read again, and not restored, this would show.
		altered := bytes.Replace(log, []byte("Version: v1.34.3"), []byte("Version: v9.99.9"), 1)
		n := newNode(t, altered)
		n.useState(fixture)
		got := n.runOnce()
		n.wantTotalsOf(log, got)
		if got.Sum(t, "source_read_bytes_total") != float64(len(log)) || n.logged.Len() > 0 {
			t.Errorf("%v of %d bytes, and warnings %v", got.Sum(t, "source_read_bytes_total"), len(log), n.logged.All())
		}
	}
}

func TestTheStateIsNotWrittenWhenNothingChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSaver(filepath.Join(t.TempDir(), "state.json"), nil, health.New(), zap.NewNop())
		go s.run()
		saves := 0
		tick := func(seconds int, changed bool) {
			for range seconds * 10 {
				if s.due(changed) {
					saves++
					s.submit(&state.Contents{}, nil)
				}
				time.Sleep(100 * time.Millisecond)
			}
		}
		if tick(30, true); saves != 10 {
			t.Errorf("%d saves in 30 busy seconds", saves)
		}
		if tick(600, false); saves != 11 {
			t.Errorf("%d saves; want one more, for the last change", saves)
		}
		s.stop(func() (*state.Contents, error) {
			t.Error("saved again at the stop")
			return &state.Contents{}, nil
		})
	})
}

func TestACorruptStateFileIsSetAside(t *testing.T) {
	log := testlog.Read(t, testlog.Stalls)
	good := newNode(t, log)
	good.runOnce()
	saved, err := os.ReadFile(good.stateFile)
	testlog.Must(t, err)
	for name, contents := range map[string]string{
		"empty": "", "cut": string(saved[:len(saved)/2]), "not ours": `{"a":1}`, "null": "null",
		"wrong buckets": strings.Replace(string(saved), `"buckets":[`, `"buckets":[1,`, 1),
	} {
		n := newNode(t, log)
		testlog.Must(t, os.WriteFile(n.stateFile, []byte(contents), 0o600))
		n.wantTotalsOf(log, n.runOnce())
		n.wantWarning("Set the state file aside")
		aside, _ := filepath.Glob(n.stateFile + ".corrupt-*")
		if kept, err := os.ReadFile(strings.Join(aside, "")); err != nil || string(kept) != contents {
			t.Errorf("%s: not kept: %v", name, err)
		}
		if n.wantTotalsOf(log, n.runOnce()); n.logged.Len() > 0 {
			t.Errorf("%s: the next start says %v", name, n.logged.All())
		}
	}
}

func TestAStateFileThatCannotBeWrittenNeverStopsTheMetrics(t *testing.T) {
	const newer = `{"version":2,"positions":7,"health":"moved"}`
	log := testlog.Read(t, testlog.Stalls)
	for name, prepare := range map[string]func(n *node) error{
		"from a newer release": func(n *node) error { return os.WriteFile(n.stateFile, []byte(newer), 0o600) },
		// As on a read-only disk. Permissions would not bind root.
		"cannot be created": func(n *node) error { return os.Mkdir(n.stateFile+".tmp", 0o755) },
	} {
		n := newNode(t, log)
		testlog.Must(t, prepare(n))
		before, _ := os.ReadFile(n.stateFile)
		got := n.runOnce()
		n.wantTotalsOf(log, got)
		n.wantWarning("Cannot save the state")
		if after, _ := os.ReadFile(n.stateFile); !bytes.Equal(before, after) || got.Sum(t, "state_save_errors_total") == 0 {
			t.Errorf("%s: the file holds %q, with %v errors", name, after, got.Sum(t, "state_save_errors_total"))
		}
	}
}

func TestAFullDiskLeavesTheLastStateAndIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, h := filepath.Join(t.TempDir(), "state.json"), health.New()
		contents := func(totals string) *state.Contents {
			return &state.Contents{Positions: []byte("[]"), Totals: []byte(totals)}
		}
		wantSaved := func(totals string) {
			synctest.Wait()
			if saved, err := state.Load(path); err != nil || string(saved.Totals) != totals {
				t.Errorf("the file holds %+v, %v; want the totals %s", saved, err, totals)
			}
		}
		testlog.Must(t, state.Save(path, contents("1")))
		// The failed write removes this link, which frees the disk.
		testlog.Must(t, os.Symlink("/dev/full", path+".tmp"))
		s := newSaver(path, nil, h, zap.NewNop())
		go s.run()
		s.submit(contents("2"), nil)
		wantSaved("1")
		if time.Sleep(saveInterval); !s.due(false) || testlog.Gather(t, h).Sum(t, "state_save_errors_total") != 1 {
			t.Error("the failure is not counted, or not tried again")
		}
		s.stop(func() (*state.Contents, error) { return contents("2"), nil })
		wantSaved("2")
	})
}

func TestAdviceIsGivenOnce(t *testing.T) {
	untraced := testlog.Read(t, "lab/v1.34.3-text-v0")
	n := newNode(t, append(untraced, untraced...))
	n.runOnce()
	n.wantWarning("--v=2")

	n = newNode(t, bytes.Repeat([]byte(`{"kind":"Event","apiVersion":"audit.k8s.io/v1"}`+"\n"), 5000))
	n.runOnce()
	n.wantWarning("not the audit log")

	n = newNode(t, testlog.Read(t, testlog.Faults))
	if n.runOnce(); n.logged.Len() > 0 {
		t.Errorf("a log with traces gives %v", n.logged.All())
	}
}

func TestASeriesIsHeldUntilItIsSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		e, err := New(Options{StateFile: filepath.Join(dir, "state.json"), NewSeriesHold: time.Second, Logger: zap.NewNop()})
		testlog.Must(t, err)
		e.goLive()
		seen := func(c prometheus.Collector) float64 { return testlog.Gather(t, c).Sum(t, "webhook_denials_total") }
		deny := func(name string) {
			time.Sleep(time.Millisecond)
			e.collector.Analysis().Open(analysis.Unnamed()).Record(&parser.Record{Kind: parser.KindWebhookDenial, Webhook: parser.Webhook{Name: name}})
			time.Sleep(2 * time.Second)
		}
		deny("a")
		if seen(e.HeldMetrics()[0]) != 0 || seen(e.Metrics()[0]) != 1 {
			t.Error("shown before it was saved")
		}
		go e.saver.run()
		e.progress(true)
		e.saver.stop(e.snapshot)
		if seen(e.HeldMetrics()[0]) != 1 {
			t.Error("held after it was saved")
		}
		deny("b")
		if time.Sleep(2 * saveInterval); seen(e.HeldMetrics()[0]) != 2 {
			t.Error("a disk that hangs hides the event")
		}
	})
}

func TestAHoldPausesWhileTheExporterIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := Options{StateFile: filepath.Join(t.TempDir(), "state.json"), NewSeriesHold: time.Minute, Logger: zap.NewNop()}
		start := func() *Exporter {
			e, err := New(opts)
			testlog.Must(t, err)
			e.goLive()
			return e
		}
		e := start()
		for _, name := range []string{"shown", "held"} {
			e.collector.Analysis().Open(analysis.Unnamed()).Record(&parser.Record{Kind: parser.KindWebhookDenial, Webhook: parser.Webhook{Name: name}})
			time.Sleep(45 * time.Second)
		}
		contents, err := e.finalSnapshot()
		testlog.Must(t, errors.Join(err, state.Save(opts.StateFile, contents), e.lock.Close()))
		time.Sleep(time.Hour)
		e = start()
		for _, want := range []float64{1, 2} {
			if got := testlog.Gather(t, e.HeldMetrics()[0]).Sum(t, "webhook_denials_total"); got != want {
				t.Errorf("Prometheus sees %v, want %v", got, want)
			}
			time.Sleep(30 * time.Second)
		}
	})
}

func TestNothingIsSavedBeforeALogHasBeenSeen(t *testing.T) {
	n := newNode(t, nil)
	n.log += ".mistyped"
	n.runOnce()
	if _, err := os.Stat(n.stateFile); err == nil {
		t.Error("with this state, the old log would count as news once the path is mended")
	}
}

func TestAHungReaderEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var beat atomic.Bool
		start := time.Now()
		go func() {
			for range 3600 {
				beat.Store(true)
				time.Sleep(time.Second)
			}
		}()
		err := supervise(nil, &beat)
		if took := time.Since(start); err == nil || took < time.Hour || took > time.Hour+3*time.Minute {
			t.Errorf("after %v: %v", took, err)
		}
	})
}
