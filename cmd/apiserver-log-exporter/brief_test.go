package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestOneIncidentTakesAtMostSixtyLines(t *testing.T) {
	t.Parallel()
	// These have the longest commands, and the most effects.
	for _, name := range []string{"etcd-full", "list-storm", "killed-in-list-storm", "crash-loop-flag"} {
		path := testlog.Root(t, "testdata", "incidents", name)
		if text := reportOutput(t, nil, "report", path); strings.Count(text, "\n") > 60 || !strings.Contains(text, "Next:") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestOneClientOrOneRequestCanBeAskedFor(t *testing.T) {
	t.Parallel()
	path, user := testlog.Root(t, "testdata", "incidents", "etcd-disk"), "system:serviceaccount:platform:tenant-operator"
	var events int64
	for line := range strings.Lines(string(testlog.ReadFile(t, "incidents/etcd-disk/audit.log.gz"))) {
		if strings.Contains(line, `"user":{"username":"`+user+`"`) && strings.Contains(line, "ResponseComplete") {
			events++
		}
	}
	if r := reportJSON(t, nil, "--user="+user, path); len(r.Users) != 1 || r.Requests != events || len(r.Matches) != 10 || len(r.Incidents) != 1 {
		t.Errorf("%d requests of %v, want %d", r.Requests, r.Users, events)
	}
	if text := reportOutput(t, nil, "report", "--user="+user, path); strings.Contains(text, "Inf%") {
		t.Error(text)
	}
	var logs []string
	for _, m := range reportJSON(t, nil, "--audit-id=293b93cb-bda7-47d7-826a-e622926c7b98", path).Matches {
		logs = append(logs, m.Log)
	}
	if !slices.Equal(logs, []string{"etcd", "apiserver", "audit"}) {
		t.Errorf("the request is in %v", logs)
	}
	if text := reportOutput(t, nil, "report", "--user=nobody", path); !strings.Contains(text, "None.") {
		t.Error(text)
	}
}

func TestOneStampFromTheFutureMovesNoWindow(t *testing.T) {
	t.Parallel()
	lines := strings.SplitAfter(string(testlog.ReadFile(t, "incidents/list-storm/audit.log.gz")), "\n")
	for _, at := range []int{0, 1000, len(lines) - 2} {
		log := slices.Clone(lines)
		log[at] = strings.ReplaceAll(log[at], "2026-", "2036-")
		if r := reportJSON(t, []byte(strings.Join(log, "")), "--since=10m", "-"); len(r.Incidents) != 1 || r.Incidents[0].Cause != catalog.ExpensiveLists {
			t.Errorf("in line %d: %s", at+1, r.Verdict.Summary)
		}
	}
}
