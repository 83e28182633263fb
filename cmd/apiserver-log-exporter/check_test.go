package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestCheckSaysWhatServeWouldSee(t *testing.T) {
	capture := func(name string) string { return string(testlog.ReadFile(t, "incidents/etcd-disk/"+name+".log.gz")) }
	files := map[string]string{
		"api.log": capture("apiserver"), "etcd.log": capture("etcd"), "audit.log": capture("audit"),
		"manager.log":   string(testlog.ReadFile(t, "incidents/leases-lost/controller-manager.log.gz")),
		"scheduler.log": string(testlog.ReadFile(t, "incidents/leases-lost/scheduler.log.gz")),
		"untraced.log":  string(testlog.Read(t, "lab/v1.34.3-text-v0")), "empty.log": "", "prose.log": "hello\nworld\n",
		"writes.log":                   regexp.MustCompile(`(?m)^.*"verb":"(get|list)".*\n`).ReplaceAllString(capture("audit"), ""),
		"pods/kube-system_proxy/0.log": "hello\n",
	}
	t.Chdir(t.TempDir())
	for name, text := range files {
		testlog.Must(t, appendTo(name, text))
	}
	testlog.Must(t, os.Symlink("/not/mounted/1-json.log", "link.log"))
	reportFile(t, "old.log", []byte(files["audit.log"]))
	testlog.Must(t, os.Chtimes("old.log", time.Time{}, time.Now().Add(-time.Hour)))

	const api = "--source.path=api.log "
	for _, c := range []struct {
		args, blindTo string
		want          []string
	}{
		{api + "--source.etcd-path=etcd.log --source.audit-path=audit.log --state.file=state/file", "", []string{
			"OK: the apiserver's log", "found .*/api.log", "readable +yes", "understood +yes", "fresh +written", "traces +on",
			"OK: etcd's log", "OK: the audit log", "yes: 2307 records",
		}},
		{api, "", []string{"not read: the audit log", "cannot see +Who sends", "fix .*--audit-policy-file", "fix .*--source.etcd-path="}},
		{"--source.path=untraced.log", "", []string{"OK, with limits: the apiserver's", "traces +off", "cannot see +Slow requests", "fix .*--v=2"}},
		{api + "--source.etcd-path=pods/kube-system_etcd-*/etcd/*.log", "", []string{"not read: etcd's log", "etcd runs on other machines"}},
		{api + "--source.audit-path=writes.log", "", []string{"OK, with limits: the audit log", "fix .*level: Metadata"}},
		{api + "--source.audit-path=old.log", "", []string{"OK, with limits: the audit log", "written 1h0m"}},
		{api + "--source.controller-manager-path=manager.log --source.scheduler-path=scheduler.log", "", []string{"OK: the controller manager's log", "OK: the scheduler's log"}},
		{api + "--source.scheduler-path=pods/kube-system_kube-scheduler-*/*/*.log", "", []string{"not read: the scheduler's log"}},
		{api + "--source.scheduler-path=manager.log", "the scheduler's log", []string{"Give this file to --source.controller-manager-path"}},
		{api + "--source.scheduler-path=api.log", "the scheduler's log", []string{"Give this file to --source.path"}},
		{"--source.path=scheduler.log", "the apiserver's log", []string{"Give this file to --source.scheduler-path"}},
		{"--source.path=none.log", "the apiserver's log", []string{"BLIND", "found +no", "fix +Check the path"}},
		{"--source.path=link.log", "the apiserver's log", []string{"is a link to /not/mounted/1-json.log", "fix .*[Mm]ount"}},
		{"--source.path=empty.log", "the apiserver's log", []string{"nothing in it"}},
		{"--source.path=prose.log", "the apiserver's log", []string{"no: 0 records, and 2 other lines"}},
		{"--source.path=audit.log", "the apiserver's log", []string{"it is the audit log", "Give this file to --source.audit-path"}},
		{api + "--source.audit-path=etcd.log", "the audit log", []string{"it is etcd's log"}},
	} {
		out, _, err := runCommand(t, "", append([]string{"check"}, strings.Fields(c.args)...)...)
		if (err != nil) != (c.blindTo != "") || err != nil && !strings.HasSuffix(err.Error(), "blind to "+c.blindTo) {
			t.Errorf("%s: error %v, want blind to %q", c.args, err, c.blindTo)
		}
		for _, want := range c.want {
			if !regexp.MustCompile(want).MatchString(out) {
				t.Errorf("%s: no %q in\n%s", c.args, want, out)
			}
		}
	}
	if made, _ := filepath.Glob("state*"); made != nil {
		t.Errorf("check made %v", made)
	}
}

func TestTheStateGoesToTheFallbackOnlyIfItsDirectoryCannotBeWritten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// Permissions would not bind root, but nobody can write below a file.
	testlog.Must(t, appendTo(dir+"/blocked", ""))
	for first, want := range map[string]string{"blocked/state": "fallback", "state": "state"} {
		args := []string{"--source.path=" + testlog.Path(t, testlog.Stalls), "--state.file=" + dir + "/" + first, "--state.fallback-file=" + dir + "/fallback"}
		out, _, err := runCommand(t, "", append([]string{"check"}, args...)...)
		if err != nil || strings.Contains(out, "as long as the pod") != (want == "fallback") {
			t.Errorf("%s: check says %v\n%s", first, err, out)
		}
		p := startServe(t, args...)
		for p.scrape(false) == "" {
			t.Log("not ready")
		}
		p.terminate()
		if err := os.Remove(dir + "/" + want); err != nil || strings.Contains(p.log(), "Cannot save") {
			t.Errorf("%s: %v\n%s", first, err, p.log())
		}
	}
}
