package exporter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// readBacklog returns an exporter that has read what is on disk, and has stopped.
func readBacklog(t *testing.T, opts Options) *Exporter {
	t.Helper()
	opts.Logger = zap.NewNop()
	e, err := New(opts)
	testlog.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-e.Ready()
		cancel()
	}()
	testlog.Must(t, e.Run(ctx))
	return e
}

func recordsIn(e *Exporter) (records int64) {
	e.Report(tables.Window{}, func(s *tables.Summary, _ []diagnosis.Incident, _ frame.Kind) {
		for _, slice := range s.Slices {
			records += slice.Records
		}
	})
	return records
}

func TestARestartRebuildsTheWindowAndCountsNothingTwice(t *testing.T) {
	log := testlog.Read(t, testlog.Faults)
	n := newNode(t, log[:len(log)/2])
	opts := Options{Paths: []string{n.log}, StateFile: n.stateFile, ReportWindow: 6 * time.Hour}
	// A file that is young keeps its unfinished record waiting, so this one is old and ends at a record.
	half := len(log)/2 + recordStart(log[len(log)/2:])
	for _, text := range [][]byte{log[:half], log, log} {
		testlog.Must(t, os.WriteFile(n.log, text, 0o644))
		testlog.Must(t, os.Chtimes(n.log, time.Time{}, time.Now().Add(-time.Minute)))
		e := readBacklog(t, opts)
		got := testlog.Gather(t, e.collector)
		n.wantTotalsOf(text, got)
		if records := recordsIn(e); records == 0 || float64(records) != got.Sum(t, "messages_total") {
			t.Errorf("the summary has %d of %v records", records, got.Sum(t, "messages_total"))
		}
	}
}

func recordStart(text []byte) int { return bytes.Index(text, []byte("\nI")) + 1 }

func TestTheReportReachesBackAsFarAsItsWindow(t *testing.T) {
	const hours = 12
	var log []byte
	for ago := hours; ago > 0; ago-- {
		log = time.Now().UTC().Add(-time.Duration(ago)*time.Hour).AppendFormat(log, "I0102 15:04:05.000000")
		log = append(log, "       1 server.go:148] hello\n"...)
	}
	n := newNode(t, log)
	for window, want := range map[time.Duration]int64{30 * time.Minute: 1, 330 * time.Minute: 6, 24 * time.Hour: hours} {
		e := readBacklog(t, Options{Paths: []string{n.log}, ReportWindow: window})
		if got := recordsIn(e); got != want {
			t.Errorf("%s: %d records, want %d", window, got, want)
		}
		if kept, most := len(e.recent.summary.Slices), int(max(window, leastKept)/time.Hour)+1; kept > most {
			t.Errorf("%s: %d seconds are kept", window, kept)
		}
	}
}

func TestAReaderHoldsUpNoScrapeAndLeavesTheTailerItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, err := New(Options{ReportWindow: time.Hour, Logger: zap.NewNop()})
		testlog.Must(t, err)
		stream := e.follow(frame.Apiserver, "0.log", time.Now())
		var ended time.Time
		for i := range 3 {
			e.Report(tables.Window{}, func(*tables.Summary, []diagnosis.Incident, frame.Kind) {
				if free := time.Since(ended); i > 0 && free < 3*time.Second {
					t.Errorf("after a reader of one second the tailer had %s", free)
				}
				for _, c := range e.Metrics() {
					testlog.Gather(t, c)
				}
				time.Sleep(time.Second)
			})
			ended = time.Now()
		}

		// For the race detector.
		var feeding sync.WaitGroup
		feeding.Go(func() { _, _ = stream.Write(testlog.Read(t, testlog.Faults)) })
		recordsIn(e)
		feeding.Wait()
	})
}

// Read one after the other, a request's trace and its audit event would be two victims.
func TestABacklogAndARestartGiveTheFiguresOfTheSavedLogs(t *testing.T) {
	for _, name := range []string{"etcd-disk", "list-storm-v3", "webhook-slow", "one-apiserver-starved"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, dir := readCapture(t, name), t.TempDir()
			for _, path := range c.paths {
				file, text := filepath.Join(dir, strings.TrimSuffix(filepath.Base(path), ".gz")), testlog.ReadFile(t, "incidents/"+name+"/"+filepath.Base(path))
				testlog.Must(t, errors.Join(os.WriteFile(file, text, 0o644), os.Chtimes(file, time.Time{}, c.lines[len(c.lines)-1].at)))
			}
			figures := func(found []diagnosis.Incident) (all []string) {
				for _, i := range incidents.Harmful(found) {
					all = append(all, fmt.Sprint(i.Cause, i.Severity, i.Start, i.RequestsHit))
				}
				return all
			}
			opts := Options{
				Paths: []string{dir + "/apiserver*.log"}, EtcdPaths: []string{dir + "/etcd*.log"}, AuditPaths: []string{dir + "/audit*.log"},
				StateFile: filepath.Join(t.TempDir(), "state"), ReportWindow: 100 * 365 * 24 * time.Hour,
			}
			want := figures(c.saved(t))
			for _, start := range []string{"first", "second"} {
				if got := figures(readBacklog(t, opts).judge.Incidents(false)); len(want) == 0 || !slices.Equal(got, want) {
					t.Errorf("the %s start gives %q, want %q", start, got, want)
				}
			}
		})
	}
}
