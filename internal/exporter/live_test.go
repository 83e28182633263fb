package exporter

import (
	"errors"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/render"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// reportOf makes the live page's report, with every log followed.
func (f *follower) reportOf(window tables.Window) (r *report.Report) {
	f.Report(window, func(s *tables.Summary, found []diagnosis.Incident, foreign frame.Kind) {
		r = report.New(s, found, report.Options{Top: 10})
		live := report.Live{Now: signal.Time{Time: time.Now()}}
		for _, kind := range []frame.Kind{frame.Apiserver, frame.Etcd, frame.Audit} {
			live.Logs = append(live.Logs, report.FollowedLog{Kind: tables.LogKinds[kind], State: map[bool]report.LogState{false: report.LogFollowed, true: report.LogForeign}[foreign&kind != 0]})
		}
		r.Follow(live)
		testlog.Must(f, errors.Join(render.HTML(io.Discard, r), render.JSON(io.Discard, r)))
	})
	return r
}

func TestLogsThatStopAreNeverHealthyAndEndNoIncident(t *testing.T) {
	healthy, broken := readCapture(t, "healthy"), readCapture(t, "webhook-down")
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, healthy)
		for f.start(); f.written < len(f.lines); {
			f.second()
		}
		for _, c := range []struct {
			wait time.Duration
			want string
		}{{0, "Healthy"}, {3 * time.Minute, "Cannot tell: the audit log is silent."}, {4 * 24 * time.Hour, "Cannot tell: the apiserver log is silent, and the etcd log"}} {
			if time.Sleep(c.wait); !strings.HasPrefix(f.reportOf(tables.Window{}).Verdict.Summary, c.want) {
				t.Errorf("after %v: %s", c.wait, f.reportOf(tables.Window{}).Verdict.Summary)
			}
		}
	})
	synctest.Test(t, func(t *testing.T) {
		broken.lines = slices.DeleteFunc(broken.lines, func(l line) bool { return l.at.Unix() > int64(broken.Truth[0].Start)+15 })
		f := follow(t, broken)
		for f.start(); f.written < len(f.lines); {
			f.second()
		}
		for range 90 {
			f.second()
		}
		if r := f.reportOf(tables.Window{}); len(f.active()) != 1 || r.IsOver(&r.Incidents[0]) {
			t.Errorf("%v are active, and the page says that it is over: %v", f.active(), r.IsOver(&r.Incidents[0]))
		}
	})
}

func TestAnotherProgramsLinesAreNeverHealthy(t *testing.T) {
	c := readCapture(t, "cluster-ordinary")
	c.lines = slices.DeleteFunc(c.lines, func(l line) bool { return l.kind&(frame.Apiserver|frame.ControllerManager) != 0 })
	for i := range c.lines {
		if c.lines[i].kind == frame.Scheduler {
			c.lines[i].kind = frame.Apiserver
		}
	}
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, c)
		for f.start(); f.written < len(f.lines); {
			f.second()
		}
		if got := f.reportOf(tables.Window{}).Verdict.Summary; got != "Cannot tell: the apiserver log holds other lines." {
			t.Error(got)
		}
	})
}

func TestAnAuditLogThatComesInBatchesKeepsItsIncidentOpen(t *testing.T) {
	c := readCapture(t, "request-flood")
	// The flood's first eight seconds come every eight seconds, and are written every thirty.
	start := time.Unix(int64(c.Truth[0].Start)+1, 0).UTC()
	flood := slices.DeleteFunc(slices.Clone(c.lines), func(l line) bool {
		return l.kind != frame.Audit || l.at.Before(start) || l.at.Sub(start) >= 8*time.Second
	})
	c.lines = slices.DeleteFunc(c.lines, func(l line) bool { return !l.at.Before(start) })
	stamp := regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)
	for by := time.Duration(0); by < 2*time.Minute; by += 8 * time.Second {
		for i := 0; i < len(flood); i += 3 {
			l := flood[i]
			l.text = stamp.ReplaceAllStringFunc(l.text, func(text string) string {
				at, _ := time.Parse("2006-01-02T15:04:05", text)
				return at.Add(by).Format("2006-01-02T15:04:05")
			})
			l.at = start.Add((l.at.Sub(start) + by).Truncate(30*time.Second) + 30*time.Second)
			c.lines = append(c.lines, l)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, c)
		for f.start(); f.written < len(f.lines); {
			if active := f.second(); time.Since(start) > 35*time.Second && !slices.Equal(active, []string{"request_flood|" + c.Truth[0].Culprit}) {
				t.Fatalf("%v into the flood, %v are active", time.Since(start), active)
			}
		}
		f.wantTotals(map[string]float64{"request_flood": 1})
	})
}

// An incident that is milder than an earlier one has none of the slowest requests.
func TestAnyWindowHasAPage(t *testing.T) {
	c, storm := readCapture(t, "etcd-disk-mild"), readCapture(t, "list-storm")
	c.lines = append(c.lines, storm.lines...)
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, c)
		f.written = len(f.lines)
		last := f.lines[f.written-1].at
		time.Sleep(time.Until(last))
		f.start()
		random, told := rand.New(rand.NewPCG(5, 5)), 0
		for range 40 {
			since := time.Unix(int64(slices.Concat(c.Truth, storm.Truth)[random.IntN(2)].Start)+random.Int64N(60)-30, 0)
			told += len(f.reportOf(tables.Window{Since: since, Until: since.Add(time.Duration(random.IntN(30)) * time.Second)}).Incidents)
		}
		if told < 10 {
			t.Errorf("only %d windows had an incident", told)
		}
	})
}
