package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestFailOn(t *testing.T) {
	stalls, healthy := testlog.Path(t, testlog.Stalls), testlog.Path(t, "lab/v1.34.3-cri-v3")
	blind := reportFile(t, filepath.Join(t.TempDir(), "untraced.log"), []byte("I0408 22:51:00.000000       1 controller.go:615] quota admission added evaluator for: pods\n"))
	down := testlog.Root(t, "testdata", "incidents", "webhook-down", "apiserver.log.gz")
	for _, c := range []struct {
		status int
		args   []string
	}{
		{0, []string{down}},
		{3, []string{"--fail-on=critical", down}},
		{3, []string{"--fail-on=warning", down}},
		{3, []string{"--fail-on=warning", stalls}},
		{0, []string{"--fail-on=critical", stalls}},
		{0, []string{"--fail-on=warning", healthy}},
		{4, []string{"--fail-on=warning", blind}},
		{4, []string{"--fail-on=critical", "--since=2030-01-01", stalls}},
	} {
		out, err := reportRun(t, nil, append([]string{"report"}, c.args...)...)
		if err != nil && exitStatus(err) != c.status || err == nil && c.status != 0 || out == "" {
			t.Errorf("%q: want a report and status %d, got %d bytes and %v", c.args, c.status, len(out), err)
		}
	}
}

// Each capture has ordinary traffic before its fault, which is the baseline here.
func TestBaselineNamesWhatTheFaultChanged(t *testing.T) {
	compare := func(incident string) *report.Baseline {
		log := testlog.Root(t, "testdata", "incidents", incident, "audit.log.gz")
		lines := strings.SplitAfter(string(testlog.ReadFile(t, "incidents/"+incident+"/audit.log.gz")), "\n")
		before := reportFile(t, filepath.Join(t.TempDir(), "audit.log"), []byte(strings.Join(lines[:1200], "")))
		if same := reportJSON(t, nil, "--baseline="+log, log).Baseline; len(same.Changes)+len(same.NewErrors)+len(same.Limits) > 0 {
			t.Errorf("a log differs from itself: %+v", same)
		}
		return reportJSON(t, nil, "--baseline="+before, log).Baseline
	}
	truth := string(testlog.ReadFile(t, "incidents/write-loop/truth.json"))
	if c := compare("write-loop").Changes; len(c) == 0 || !strings.Contains(truth, `"culprit": "`+c[0].Name+`"`) || c[0].After.PerSecond < 10*c[0].Before.PerSecond {
		t.Errorf("the client that loops is not the first change: %+v", c)
	}
	if errors := compare("webhook-down").NewErrors; !slices.ContainsFunc(errors, func(e report.NewError) bool { return strings.Contains(e.Name, "admission_webhook") }) {
		t.Errorf("the failing webhook is not among the new errors: %+v", errors)
	}
}
