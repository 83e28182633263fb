package exporter

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/state"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tailer"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

// capture is a real control plane's logs, to be written again at their own times.
type capture struct {
	paths []string
	lines []line
	Truth []struct {
		Cause, Culprit string
		Start          float64
	} `json:"incidents"`
}

type line struct {
	logName
	at   time.Time
	text string
}

var (
	jsonStamp = regexp.MustCompile(`"(?:stageTimestamp|ts)":"([^"]+)"`)
	klogStamp = regexp.MustCompile(`^[IWEF](\d{4} [\d:.]{15})`)
)

func readCapture(t *testing.T, name string) *capture {
	t.Helper()
	c := new(capture)
	testlog.Must(t, json.Unmarshal(testlog.ReadFile(t, "incidents/"+name+"/truth.json"), c))
	c.paths, _ = filepath.Glob(testlog.Root(t, "testdata", "incidents", name, "*.log.gz"))
	for _, path := range c.paths {
		file := filepath.Base(path)
		l := line{logName: logName{map[string]frame.Kind{"api": frame.Apiserver, "etc": frame.Etcd, "aud": frame.Audit, "con": frame.ControllerManager, "sch": frame.Scheduler}[file[:3]], file}}
		for l.text = range strings.Lines(string(testlog.ReadFile(t, "incidents/"+name+"/"+file))) {
			var at time.Time
			if m := klogStamp.FindStringSubmatch(l.text); m != nil {
				at, _ = time.Parse("2006 0102 15:04:05", "2026 "+m[1])
			} else if m := jsonStamp.FindStringSubmatch(l.text); m != nil {
				at, _ = time.Parse(time.RFC3339, m[1])
			}
			if at.After(l.at) {
				l.at = at
			}
			c.lines = append(c.lines, l)
		}
	}
	slices.SortStableFunc(c.lines, func(a, b line) int { return a.at.Compare(b.at) })
	return c
}

// saved returns the incidents that report finds in the capture.
func (c *capture) saved(t *testing.T) []diagnosis.Incident {
	t.Helper()
	saved, err := pipeline.Find(c.paths, nil, time.UTC)
	testlog.Must(t, err)
	s, err := saved.Summarize(tables.Options{Policy: privacy.New(catalog.Site)})
	testlog.Must(t, err)
	return incidents.Harmful(s.Incidents())
}

// follower stands in for the tailer, under the clock of a synctest bubble.
type follower struct {
	*testing.T
	*Exporter
	*capture
	stateFile string
	streams   map[logName]frame.Stream
	written   int
	// goesOn has the audit log get a probe each second once the capture is written.
	goesOn bool
}

const probe = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"%d","stage":"ResponseComplete","requestURI":"/livez","verb":"get",` +
	`"user":{"username":"system:anonymous"},"responseStatus":{"code":200},"requestReceivedTimestamp":%[2]q,"stageTimestamp":%[2]q}` + "\n"

func (f *follower) auditLog() string {
	return f.lines[slices.IndexFunc(f.lines, func(l line) bool { return l.kind == frame.Audit })].path
}

func follow(t *testing.T, c *capture) *follower {
	t.Helper()
	time.Sleep(time.Until(c.lines[slices.IndexFunc(c.lines, func(l line) bool { return !l.at.IsZero() })].at))
	return &follower{T: t, capture: c, stateFile: filepath.Join(t.TempDir(), "state.json")}
}

// start reads what has been written: again if there is a state file, and as a backlog otherwise.
func (f *follower) start() {
	f.Helper()
	_, noState := os.Stat(f.stateFile)
	var err error
	f.Exporter, err = New(Options{StateFile: f.stateFile, EtcdPaths: []string{"etcd"}, Users: users.All, ReportWindow: time.Hour, Logger: zap.NewNop()})
	testlog.Must(f, errors.Join(err, f.lock.Close()))
	f.judge.status = func() []tailer.Status { return []tailer.Status{{LastData: f.lines[max(f.written-1, 0)].at}} }
	open := f.replay
	if noState != nil {
		open = f.follow
	}
	f.streams = map[logName]frame.Stream{}
	for _, l := range f.lines[:f.written] {
		f.write(l, open)
	}
	clear(f.streams)
	f.goLive()
}

func (f *follower) write(l line, open tailer.OpenFunc) {
	if f.streams[l.logName] == nil {
		f.streams[l.logName] = open(l.kind, l.path, l.at)
	}
	_, _ = f.streams[l.logName].Write([]byte(l.text))
}

func (f *follower) restart() {
	f.Helper()
	contents, err := f.snapshot()
	testlog.Must(f, errors.Join(err, state.Save(f.stateFile, contents)))
	f.start()
}

// second lets one pass, and returns the incidents that are active after it.
func (f *follower) second() (active []string) {
	time.Sleep(time.Second)
	before := f.written
	for ; f.written < len(f.lines) && !f.lines[f.written].at.After(time.Now()); f.written++ {
		f.write(f.lines[f.written], f.follow)
	}
	if f.goesOn && f.written == len(f.lines) {
		before--
		f.write(line{logName{frame.Audit, f.auditLog()}, time.Now(), fmt.Sprintf(probe, time.Now().Unix(), time.Now().UTC().Format(time.RFC3339))}, f.follow)
	}
	f.progress(f.written > before)
	return f.active()
}

func (f *follower) active() []string {
	// As Prometheus sees them.
	return slices.Sorted(maps.Keys(testlog.Gather(f, f.HeldMetrics()[2]).By(f, "incident_active", "cause", "culprit")))
}

func (f *follower) wantTotals(want map[string]float64) {
	f.Helper()
	got := testlog.Gather(f, f.judge.tracker).By(f, "incidents_total", "cause")
	if maps.DeleteFunc(got, func(_ string, n float64) bool { return n == 0 }); !maps.Equal(got, want) {
		f.Errorf("counted %v, want %v", got, want)
	}
}

func TestFollowedLogsGiveTheIncidentsOfSavedOnes(t *testing.T) {
	truths, _ := filepath.Glob(testlog.Root(t, "testdata", "incidents", "*", "truth.json"))
	for _, path := range truths {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := readCapture(t, name)
			saved, want := c.saved(t), map[string]float64{}
			for _, i := range saved {
				want[string(i.Cause)]++
			}
			synctest.Test(t, func(t *testing.T) {
				f := follow(t, c)
				f.goesOn = true
				f.start()
				var seen []string
				gauges := map[string]float64{}
				for quiet := 0; quiet < 12; {
					if seen = append(seen, f.second()...); f.written == len(f.lines) {
						quiet++
					}
					maps.Copy(gauges, testlog.Gather(f, f.judge.tracker).By(f, "incident_active", "cause", "severity"))
				}
				page := incidents.Harmful(f.reportOf(tables.Window{}).Incidents)
				if !slices.EqualFunc(page, saved, func(a, b diagnosis.Incident) bool {
					return a.Cause == b.Cause && a.Severity == b.Severity && a.Start.Equal(b.Start.Time) && gauges[string(b.Cause)+"|"+string(b.Severity)] == 1 &&
						// Each has stand-ins of its own.
						(a.Culprit == b.Culprit || f.recent.summary.Policy.HasStandIn(a.Culprit))
				}) {
					t.Errorf("the page has %+v, the metric had %v, and the report has %+v", page, gauges, saved)
				}
				// The leaders have not renewed their leases since, which a pause in the log excuses.
				time.Sleep(2 * time.Minute)
				for range 5 {
					f.second()
				}
				if f.wantTotals(want); len(f.active()) > 0 || (len(c.Truth) == 0) != (len(seen) == 0) {
					t.Errorf("active were %v, and after two quiet minutes are %v", slices.Compact(seen), f.active())
				}
				for _, active := range slices.Compact(seen) {
					// Lists that never end show only once the apiserver has been killed.
					if cause, _, _ := strings.Cut(active, "|"); want[cause] == 0 && (name != "killed-in-list-storm" || cause != "storage_slow") {
						t.Errorf("%s was active, and is not among %v", active, want)
					}
				}
			})
		})
	}
}

func TestAnIncidentOpensSoonAndOutlastsARestart(t *testing.T) {
	c := readCapture(t, "webhook-down")
	truth := c.Truth[0]
	once, active := map[string]float64{truth.Cause: 1}, []string{truth.Cause + "|" + truth.Culprit}
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, c)
		f.start()
		// A dead webhook is logged at once.
		for deadline := time.Unix(int64(truth.Start)+15, 0); !slices.Equal(f.second(), active); {
			if time.Now().After(deadline) {
				t.Fatalf("15 s after it began, %v are active", f.active())
			}
		}
		if f.restart(); !slices.Equal(f.active(), active) {
			t.Errorf("after a restart %v are active", f.active())
		}
		for f.written < len(f.lines) {
			f.second()
		}
		time.Sleep(2 * time.Minute)
		for range 2 {
			f.restart()
			if f.wantTotals(once); len(f.active())+len(f.second()) > 0 {
				t.Error("it is active again")
			}
		}
	})
}

func TestAnIncidentThatWasOverInTheBacklogIsNeverActive(t *testing.T) {
	c := readCapture(t, "webhook-down")
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, c)
		// The logs end in the middle of it.
		cut := time.Unix(int64(c.Truth[0].Start)+12, 0)
		c.lines = slices.DeleteFunc(c.lines, func(l line) bool { return l.at.After(cut) })
		f.written = len(c.lines)
		time.Sleep(time.Until(cut.Add(5 * time.Minute)))
		f.start()
		if f.wantTotals(map[string]float64{c.Truth[0].Cause: 1}); len(f.active())+len(f.second()) > 0 {
			t.Errorf("%v are active", f.active())
		}
	})
}

func TestTheIncidentInAReleasedStateFileIsKeptAndNotCountedAgain(t *testing.T) {
	c := readCapture(t, "webhook-down")
	truth := c.Truth[0]
	synctest.Test(t, func(t *testing.T) {
		f := follow(t, c)
		testlog.Must(t, os.WriteFile(f.stateFile, testlog.ReadFile(t, "state/with-incident.json"), 0o600))
		f.written = len(c.lines)
		time.Sleep(5 * time.Minute)
		f.start()
		f.wantTotals(map[string]float64{truth.Cause: 1})
		// The release had counted 19.495836 s of it, and the audit log adds milliseconds.
		if got := testlog.Gather(t, f.judge.tracker).Sum(t, "incident_seconds_total"); got < 19.495836 || got > 20 {
			t.Errorf("it has lasted %v s", got)
		}
		id := f.Incidents()[0].ID

		// A week later the logs have been rotated away.
		time.Sleep(7 * 24 * time.Hour)
		f.written = 0
		f.restart()
		kept, known := incidents.Find(f.Incidents(), id)
		var requests int64
		for _, n := range kept.Timeline.Requests {
			requests += n
		}
		if !known || kept.Culprit != truth.Culprit || len(kept.Evidence) == 0 || requests == 0 || requests != kept.RequestsHit {
			t.Errorf("%s opens %+v", id, kept)
		}
	})
}
