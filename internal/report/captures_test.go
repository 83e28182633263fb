package report_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// named is what a test compares of an incident.
type named struct {
	Cause   catalog.Cause
	Culprit string
}

func (n named) String() string { return strings.TrimSpace(string(n.Cause) + " " + n.Culprit) }

// alarms returns the incidents that are more than a note.
func alarms(r *report.Report) (all []named) {
	for _, i := range r.Incidents {
		if i.Severity != catalog.Info {
			all = append(all, named{i.Cause, i.Culprit})
		}
	}
	return all
}

func wantNoAlarm(t *testing.T, r *report.Report) {
	t.Helper()
	if len(alarms(r)) > 0 || slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Severity != catalog.Info && f.Kind != "no_traces" }) {
		t.Errorf("a false alarm: %s", r.Verdict.Summary)
	}
}

// reportOn reads files as the report command does.
func reportOn(t testing.TB, policy *privacy.Policy, paths ...string) *report.Report {
	t.Helper()
	saved, err := pipeline.Find(paths, nil, time.UTC)
	testlog.Must(t, err)
	s, err := saved.Summarize(tables.Options{Requests: 10, Policy: policy})
	testlog.Must(t, err)
	return report.New(s.Summary, s.Incidents(), report.Options{Top: 10})
}

// truth is what was done to the control plane while a capture was made.
type truth struct {
	Incidents []injected
	// Clients are innocent, unless they are culprits.
	Clients map[string]json.RawMessage
}

type injected struct {
	named
	Start, End float64
	// These are as right as the cause and the culprit.
	Causes   []catalog.Cause `json:"also_accepted"`
	Culprits []string        `json:"also_culprits"`
}

func (i injected) accepts(cause catalog.Cause) bool {
	return cause == i.Cause || slices.Contains(i.Causes, cause)
}

func eachCapture(t *testing.T, test func(t *testing.T, known truth, logs []string)) {
	paths, _ := filepath.Glob(testlog.Root(t, "testdata", "incidents", "*", "truth.json"))
	if len(paths) == 0 {
		t.Fatal("no captures")
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			var known truth
			testlog.Must(t, json.Unmarshal(contents(t, path), &known))
			logs, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*.log*"))
			test(t, known, logs)
		})
	}
}

func wantTheTruth(t *testing.T, r *report.Report, known truth) {
	t.Helper()
	if len(known.Incidents) == 0 {
		wantNoAlarm(t, r)
		return
	}
	// A crash during another fault is told as its effect.
	wanted := slices.DeleteFunc(slices.Clone(known.Incidents), func(i injected) bool { return i.Cause == catalog.ApiserverCrash })
	if len(alarms(r)) != len(wanted) {
		t.Fatalf("incidents = %v, want %+v", alarms(r), wanted)
	}
	for _, want := range wanted {
		if !slices.ContainsFunc(r.Incidents, func(i diagnosis.Incident) bool {
			start := float64(i.Start.Unix())
			if i.Cause == catalog.ApiserverErrors {
				// The lines of net/http have no time, and take that of the record before them.
				start = max(start, want.Start)
			}
			return want.accepts(i.Cause) && (want.Culprit == "" || slices.Contains(append(want.Culprits, want.Culprit), i.Culprit)) &&
				start > want.Start-6 && start < want.End && len(i.Evidence) > 0 && i.Next != ""
		}) {
			t.Errorf("want %+v with evidence and advice, in %+v", want, r.Incidents)
		}
	}
}

func TestCapturesGiveWhatWasInjected(t *testing.T) {
	eachCapture(t, func(t *testing.T, known truth, logs []string) {
		r := reportOn(t, nil, logs...)
		wantTheTruth(t, r, known)
		for _, i := range r.Incidents {
			for _, reason := range i.Evidence {
				if reason.File == "" || reason.Line == 0 {
					t.Errorf("no place for %q", reason.Text)
				}
			}
		}
		// The live page is redacted, and must name what the alert does.
		wantTheTruth(t, reportOn(t, privacy.New(catalog.Site), logs...), known)
	})
}

func TestOneLogAloneIsVagueAndNeverWrong(t *testing.T) {
	eachCapture(t, func(t *testing.T, known truth, logs []string) {
		for _, kind := range []string{"apiserver", "audit", "etcd", "controller-manager", "scheduler"} {
			own := slices.DeleteFunc(slices.Clone(logs), func(log string) bool { return !strings.HasPrefix(filepath.Base(log), kind) })
			if len(own) == 0 {
				continue
			}
			for _, got := range alarms(reportOn(t, nil, own...)) {
				if !slices.ContainsFunc(known.Incidents, func(i injected) bool {
					// To the apiserver, a member that does not start is just not there.
					gone := kind == "apiserver" && i.Cause == catalog.EtcdCorrupt && got.Cause == catalog.EtcdUnavailable
					return (i.accepts(got.Cause) || got.Cause.About().Vague || gone) && (known.Clients[got.Culprit] == nil || slices.Contains(append(i.Culprits, i.Culprit), got.Culprit))
				}) {
					t.Errorf("%s gives %v", kind, got)
				}
			}
		}
	})
}

var (
	isoTime  = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)
	klogTime = regexp.MustCompile(`(?m)^[IWEF]\d{4} \d\d:\d\d:\d\d`)
)

// contents takes a whole path within testdata.
func contents(t *testing.T, path string) []byte {
	return testlog.ReadFile(t, strings.TrimPrefix(path, testlog.Root(t, "testdata")))
}
