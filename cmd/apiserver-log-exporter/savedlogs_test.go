package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

const healthyLog = "I0408 12:00:00.000000 1 server.go:1] Version: v1.28.13\nI0408 12:00:01.000000 1 serve.go:1] Serving securely on [::]:6443\n"

// threeLogs returns the apiserver's log, etcd's and the audit log of one incident.
func threeLogs(t *testing.T) (apiserver, etcd, audit string) {
	read := func(name string) string { return string(testlog.ReadFile(t, "incidents/etcd-disk/"+name+".log.gz")) }
	return read("apiserver"), read("etcd"), read("audit")
}

// folder writes pairs of a path and its text to a new directory.
func folder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		reportFile(t, filepath.Join(dir, pair[0]), []byte(pair[1]))
	}
	return dir
}

func hasFinding(r report.Report, kind string) bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Kind == kind })
}

func TestBundlesGiveAllThreeLogs(t *testing.T) {
	apiserver, etcd, audit := threeLogs(t)
	const kubelet = "E1226 23:50:00.000000       1 kubelet.go:1] another program\n"
	const gathered = "namespaces/openshift-kube-apiserver/pods/kube-apiserver-n1/"
	cri, half := testlog.CRI(16384), strings.Index(audit[len(audit)/2:], "\n")+len(audit)/2+1
	want := metricsOf(t, "", testlog.Root(t, "testdata/incidents/etcd-disk")).Totals("unparsed")
	if want.Sum(t, "user_requests_total") == 0 || want.Sum(t, "etcd_slow_fsync_duration_seconds_count") == 0 || want.Sum(t, "messages_total") == 0 {
		t.Fatal("the folder itself does not give all three")
	}
	for name, files := range map[string][]string{
		"names that tell nothing": {"a", audit, "b", apiserver, "c", etcd},
		"minikube logs":           {"logs.txt", "==> etcd [1] <==\n" + etcd + "\n==> kube-apiserver [2] <==\n" + apiserver + "\n==> kubelet <==\n" + kubelet, "events", audit},
		"kind export logs": {
			"n1/kubelet.log", kubelet, "n1/kubernetes/audit.log", audit[half:], "n1/kubernetes/audit-2026-12-26T23-50-00.000.log.gz", testlog.Gzip(audit[:half]),
			"n1/pods/kube-system_etcd-n1_1/etcd/0.log", cri(etcd), "n1/containers/etcd-n1_kube-system_etcd-" + strings.Repeat("0", 64) + ".log", cri(etcd),
			"n1/pods/kube-system_kube-apiserver-n1_2/kube-apiserver/0.log", cri(apiserver), "n1/pods/kube-system_kube-proxy-x_3/kube-proxy/0.log", cri(kubelet),
		},
		"must-gather": {
			gathered + "kube-apiserver/kube-apiserver/logs/current.log", apiserver, gathered + "cert-syncer/cert-syncer/logs/current.log", kubelet,
			"namespaces/openshift-etcd/pods/etcd-n1/etcd/etcd/logs/current.log", etcd,
			"audit_logs/kube-apiserver/n1-audit.log.gz", testlog.Gzip(audit), "audit_logs/openshift-apiserver/n1-audit.log", audit[half:],
		},
	} {
		if diff := testlog.Diff(want, metricsOf(t, "", folder(t, files...)).Totals("unparsed")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAFileNamedAfterEtcdMayHoldTheApiserversLog(t *testing.T) {
	const line = `{"level":"info","ts":"2026-04-08T11:00:00.000Z","caller":"mvcc/index.go:214","msg":"compact tree index"}` + "\n"
	dir := folder(t, "etcd-trouble.log", strings.Repeat(line, 4000)+healthyLog)
	for _, input := range []string{dir, filepath.Join(dir, "etcd-trouble.log")} {
		if r := reportJSON(t, nil, input); len(r.Apiservers) != 1 || len(r.Logs) != 1 || r.Apiservers[0].Records != 2 {
			t.Errorf("%s: apiservers %+v, other logs %+v", input, r.Apiservers, r.Logs)
		}
	}
}

func TestAnyOneLogAloneWorks(t *testing.T) {
	_, etcd, audit := threeLogs(t)
	for _, c := range []struct{ log, metric string }{
		{etcd, "etcd_slow_fsync_duration_seconds_count"},
		{audit, "user_requests_total"},
		{`time="2026-06-10T09:00:03Z" level=info msg="Slow SQL: SELECT 1" duration=2s` + "\n", "etcd_slow_request_duration_seconds_count"},
		{`2026-06-10T09:00:00.25Z AUDIT: id="a" stage="ResponseComplete" ip="" method="get" user="ann" uri="/x" response="200"` + "\n", "user_requests_total"},
	} {
		for _, input := range []string{"-", filepath.Join(folder(t, "saved", c.log), "saved")} {
			if s := metricsOf(t, c.log, input); s.Sum(t, c.metric) == 0 || s.Sum(t, "messages_total")+s.Sum(t, "unparsed_lines_total") != 0 {
				t.Errorf("%.40s from %s: %s is %v, with %v unparsed", c.log, input, c.metric, s.Sum(t, c.metric), s.By(t, "unparsed_lines_total", "reason"))
			}
			if !strings.Contains(reportOutput(t, []byte(c.log), "backfill", input), c.metric) || hasFinding(reportJSON(t, []byte(c.log), input), "empty_window") {
				t.Errorf("%.40s from %s: backfill or report has nothing", c.log, input)
			}
		}
	}
}

func TestALinkThatIsNotFollowedIsAnUnreadLog(t *testing.T) {
	for link, target := range map[string]string{
		"apiserver-2.log": "/not/mounted", "etcd.log": "gone", "audit.log": "audit.log", "node-2": folder(t, "apiserver.log", healthyLog),
	} {
		dir := folder(t, "apiserver.log", healthyLog)
		testlog.Must(t, os.Symlink(target, filepath.Join(dir, link)))
		if r := reportJSON(t, nil, dir); r.Verdict.Status != report.StatusUnknown || !strings.Contains(fmt.Sprint(r.SkippedFiles), link+": it is a link") {
			t.Errorf("beside %s: %+v, and skipped %q", link, r.Verdict, r.SkippedFiles)
		}
		if _, stderr, err := runCommand(t, "", "metrics", dir); err != nil || !strings.Contains(stderr, link) {
			t.Errorf("beside %s, metrics says %q and %v", link, stderr, err)
		}
	}
}

func TestStallsStayApartWhenTheClockIsSetBack(t *testing.T) {
	log := string(testlog.Read(t, testlog.Stalls))
	want := reportJSON(t, []byte(log), "-")
	for _, back := range []time.Duration{10 * time.Second, 30 * time.Second} {
		// The clock is set back in the quiet after each stall in turn.
		for _, stall := range want.Stalls {
			at := stall.Start.Add(time.Duration(float64(stall.Seconds)*float64(time.Second)) + time.Second).Format("15:04:05.")
			moved := clockTime.ReplaceAllStringFunc(log, func(text string) string {
				if text <= at {
					return text
				}
				t, _ := time.Parse("15:04:05.", text)
				return t.Add(-back).Format("15:04:05.")
			})
			got := metricsOf(t, moved, "-").Sum(t, "storage_stall_seconds_total")
			if r := reportJSON(t, []byte(moved), "-"); math.Abs(got-float64(want.Totals.StallSeconds)) > 1e-3 || r.Totals.Stalls != want.Totals.Stalls {
				t.Errorf("back by %v at %s: %d stalls of %v s, want %d of %v", back, at, r.Totals.Stalls, got, want.Totals.Stalls, want.Totals.StallSeconds)
			}
		}
	}
}

func TestALateLineIsNoClockSetBack(t *testing.T) {
	log := string(testlog.Read(t, testlog.Stalls))
	// This is amid the traces of one stall.
	at := strings.LastIndex(log, "I0408 22:51:22.1")
	late := log[:at] + "I0408 22:51:17.000000       1 a.go:1] late\n" + log[at:]
	if got, want := reportJSON(t, []byte(late), "-").Totals, reportJSON(t, []byte(log), "-").Totals; got.StallSeconds != want.StallSeconds {
		t.Errorf("%v of stalls, want %v", got.StallSeconds, want.StallSeconds)
	}
}

func TestAFileNameNeverActsOnTheTerminal(t *testing.T) {
	const name = "apiserver\x1b]0;x\a\x1b[2J\u009b31m\x9b\r\u202e"
	apiserver, etcd, audit := threeLogs(t)
	dir := folder(t, name+".log", "noise\n"+apiserver, name+"-b.log", healthyLog, name+"-etcd.log", etcd, name+"-audit.log", audit+audit, name+".yaml", "kind: Pod\n")
	testlog.Must(t, os.Symlink(name, filepath.Join(dir, name+"-link")))
	binary, err := buildBinary()
	testlog.Must(t, err)
	for _, command := range []string{"metrics", "backfill", "report", "report --format=json", "report --format=markdown", "report --format=html"} {
		for _, input := range []string{dir, filepath.Join(dir, name+".yaml"), filepath.Join(dir, name+"-missing"), "--" + name} {
			out, _ := exec.Command(binary, append(strings.Fields(command), input)...).CombinedOutput()
			if at := strings.IndexAny(string(out), "\x1b\a\u009b\r\u202e"); at >= 0 || strings.ToValidUTF8(string(out), "") != string(out) || len(out) == 0 {
				t.Errorf("%s %q prints %q", command, input, out[max(at-40, 0):min(at+40, len(out))])
			}
		}
	}
}
