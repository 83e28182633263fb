package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/decode"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tailer"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// follower has read a log, and takes a second for each report.
type follower struct {
	summary *tables.Summary
	status  tailer.Status
	windows []tables.Window
	known   []diagnosis.Incident
	// starved is how much longer a report takes.
	starved time.Duration
	// begun can be read while a report is being made.
	begun atomic.Int64
}

func (f *follower) Status() []tailer.Status { return []tailer.Status{f.status} }

func (f *follower) Report(window tables.Window, use func(*tables.Summary, []diagnosis.Incident, frame.Kind)) {
	f.windows = append(f.windows, window)
	f.begun.Add(1)
	time.Sleep(time.Second + f.starved)
	use(f.summary.Cut(window), f.known, 0)
}

func (*follower) Peers() []report.Peer { return []report.Peer{} }

func (f *follower) Incidents() []diagnosis.Incident { return f.known }

var followed = tailer.Status{Name: "apiserver", Patterns: []string{"/var/log/*.log"}, Found: true, Readable: true}

func follow(t *testing.T, log []byte, status tailer.Status, ready bool) (*follower, http.Handler) {
	t.Helper()
	f, done := &follower{summary: tables.New(new(analysis.Analysis), tables.Options{Marks: true}), status: status}, make(chan struct{})
	stream := decode.New(f.summary.Analysis().Open(analysis.Unnamed()), decode.Options{Kinds: frame.Apiserver, Location: time.UTC, Written: testlog.Written})
	_, _ = stream.Write(log)
	if stream.Flush(); ready {
		close(done)
	}
	h, err := NewHandler(Options{
		TelemetryPath: "/m", Metrics: gauge("value", func() float64 { return 1 }), Ready: done, Logger: zap.NewNop(),
		Report: &ReportOptions{Follower: f, Window: 6 * time.Hour, Location: time.UTC},
	})
	testlog.Must(t, err)
	return f, h
}

func TestTheVerdictIsHealthyOnlyWhileEveryLogIsFollowed(t *testing.T) {
	healthy := testlog.Read(t, "lab/v1.34.3-cri-v3")
	for want, c := range map[string]struct {
		log    []byte
		change func(*tailer.Status)
	}{
		"healthy: Healthy": {healthy, func(*tailer.Status) {}},
		"healthy: ":        {healthy, func(s *tailer.Status) { s.Name, s.Found, s.Elsewhere = "etcd", false, true }},
		"unknown: Cannot tell: the apiserver log is missing":                 {healthy, func(s *tailer.Status) { s.Found = false }},
		"unknown: Cannot tell: the apiserver log cannot be read":             {healthy, func(s *tailer.Status) { s.Readable = false }},
		"unknown: Cannot tell: the exporter is far behind the apiserver log": {healthy, func(s *tailer.Status) { s.LagBytes = 100e6 }},
		"unknown: Cannot tell: the exporter is still reading":                {healthy, nil},
		"unknown: ": {nil, func(*tailer.Status) {}},
	} {
		synctest.Test(t, func(t *testing.T) {
			status := followed
			if c.change != nil {
				c.change(&status)
			}
			_, h := follow(t, c.log, status, c.change != nil)
			var r report.Report
			testlog.Must(t, json.Unmarshal(get(h, reportPath).Body.Bytes(), &r))
			if got := fmt.Sprint(r.Verdict.Status, ": ", r.Verdict.Summary); !strings.HasPrefix(got, want) {
				t.Errorf("the verdict is %q, want %q", got, want)
			}
			if page := get(h, "/"); page.Code != http.StatusOK || !strings.HasPrefix(page.Header().Get("Content-Security-Policy"), "default-src 'none'") {
				t.Errorf("the page has status %d and the headers %v", page.Code, page.Header())
			}
		})
	}
}

// The clock of synctest starts at 2000-01-01, which is 946684800.
func TestSinceAndUntil(t *testing.T) {
	for query, want := range map[string]string{
		"since=946684200&until=946684500":    "23:50:00 23:55:00",
		"since=9.466842e+08&until=946685400": "23:50:00 open",
		"since=946684200000":                 "23:50:00 open",
		"since=10m&until=5m":                 "23:50:00 23:55:00",
		"until=2000-01-01T01:55:00+02:00":    "open 23:55:00",
		"since=yesterday":                    "400",
		"since=5m&until=10m":                 "400",
	} {
		synctest.Test(t, func(t *testing.T) {
			f, h := follow(t, nil, followed, true)
			clock := func(at time.Time) string {
				if at.IsZero() {
					return "open"
				}
				return at.UTC().Format(time.TimeOnly)
			}
			got := fmt.Sprint(get(h, "/?"+query).Code)
			if got == "200" {
				got = clock(f.windows[0].Since) + " " + clock(f.windows[0].Until)
			}
			if got != want {
				t.Errorf("%s gives %s, want %s", query, got, want)
			}
		})
	}
}

func TestReadersShareReportsAndDelayNoScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, h := follow(t, nil, followed, true)
		var readers sync.WaitGroup
		for range 100 {
			readers.Go(func() { get(h, reportPath) })
		}
		if readers.Wait(); len(f.windows) != 1 {
			t.Errorf("a hundred who ask the same cost %d reports", len(f.windows))
		}
		for i := range 100 {
			readers.Go(func() { get(h, fmt.Sprintf("/?since=%dm", i+1)) })
		}
		synctest.Wait()
		if began := time.Now(); f.begun.Load() != 2 || get(h, "/m").Code != http.StatusOK || time.Since(began) > 0 {
			t.Errorf("%d reports are being made at once, or the scrape had to wait", f.begun.Load()-1)
		}
		readers.Wait()
		// A page goes on being made after its reader has been told to try again.
		time.Sleep(time.Minute)
	})
}

func TestAPageThatTakesLongIsThereForALaterTry(t *testing.T) {
	for _, path := range []string{"/", "/?as=data"} {
		synctest.Test(t, func(t *testing.T) {
			f, h := follow(t, nil, followed, true)
			f.starved = time.Minute
			for tries := 0; ; tries++ {
				began, answer := time.Now(), get(h, path)
				busy := answer.Code == http.StatusServiceUnavailable
				if time.Since(began) > patience || busy != (answer.Header().Get("Retry-After") != "") || tries > 10 {
					t.Fatalf("try %d of %s has status %d after %s, and the headers %v", tries, path, answer.Code, time.Since(began), answer.Header())
				}
				if !busy {
					break
				}
				time.Sleep(2 * time.Second)
			}
			if f.begun.Load() != 1 {
				t.Errorf("%s cost %d reports", path, f.begun.Load())
			}
		})
	}
}
