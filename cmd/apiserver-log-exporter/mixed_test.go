package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// controlPlane is three apiservers. Two saw the same pauses of etcd, and the third writes no traces.
func controlPlane(t *testing.T) (nodes, logs []string) {
	stalls := string(testlog.Read(t, testlog.Stalls)) + "\n"
	twin := strings.Replace(strings.ReplaceAll(ofAnotherApiserver(stalls, 1), "Trace[", "Trace[9"), "v1.28.13", "v1.28.14", 1)
	untraced := "I0408 22:59:00.000000       1 server.go:1] Version: v1.34.3\n" +
		"I0408 22:59:02.000000       1 secure_serving.go:1] Serving securely on [::]:6443\n"
	return []string{"n1", "n2", "n3.logistics.example"}, []string{stalls, twin, untraced}
}

var fraction = regexp.MustCompile(`\d\d:\d\d:\d\d\.\d{6}`)

// ofAnotherApiserver changes each time by some microseconds, as with the same times a log is a copy.
func ofAnotherApiserver(log string, n int) string {
	return fraction.ReplaceAllStringFunc(log, func(t string) string {
		return fmt.Sprint(t[:len(t)-1], (int(t[len(t)-1]-'0')+n)%10)
	})
}

func byTurns(wrap func(pod, line string) string) func(nodes, logs []string) string {
	return func(nodes, logs []string) string {
		return testlog.ByTurns(func(i int, line string) string { return wrap("kube-apiserver-"+nodes[i], line) }, logs...)
	}
}

func inSections(title, end string) func(nodes, logs []string) string {
	return func(nodes, logs []string) (mixed string) {
		for i, log := range logs {
			mixed += strings.ReplaceAll(title+log+end, "NODE", nodes[i])
		}
		return mixed
	}
}

func quoted(line string) string {
	text, _ := json.Marshal(line)
	return string(text)
}

var mixtures = map[string]func(nodes, logs []string) string{
	"kubectl --prefix": byTurns(func(pod, line string) string { return "[pod/" + pod + "/kube-apiserver] " + line }),
	"stern in colour":  byTurns(func(pod, line string) string { return "\x1b[32m" + pod + "\x1b[0m kube-apiserver " + line }),
	"AKS": byTurns(func(pod, line string) string {
		return `{"category":"kube-apiserver","properties":{"log":` + quoted(line) + `,"pod":"` + pod + `"}}`
	}),
	"CloudWatch": byTurns(func(pod, line string) string {
		return `{"logStreamName":"` + pod + `","message":` + quoted(line) + `}`
	}),
	"cluster-info dump": inSections("==== START logs for container kube-apiserver of pod kube-system/kube-apiserver-NODE ====\n",
		"==== END logs for container kube-apiserver of pod kube-system/kube-apiserver-NODE ====\n"),
	"tail": inSections("==> /var/log/pods/kube-system_kube-apiserver-NODE_1a/kube-apiserver/0.log <==\n", "\n"),
}

func TestApiserversInOneFileCountAsInFilesOfTheirOwn(t *testing.T) {
	nodes, logs := controlPlane(t)
	var files []string
	for i, log := range logs {
		files = append(files, reportFile(t, filepath.Join(t.TempDir(), nodes[i]), []byte(log)))
	}
	apart := reportJSON(t, nil, files...)
	metrics := metricsOf(t, "", files...).Totals("last_message")
	sorted := func(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }
	history := sorted(reportOutput(t, nil, append([]string{"backfill"}, files...)...))

	for name, mix := range mixtures {
		t.Run(name, func(t *testing.T) {
			mixed := reportFile(t, filepath.Join(t.TempDir(), "mixed.log"), []byte(mix(nodes, logs)))
			r := reportJSON(t, nil, mixed)
			if r.Totals.Stalls != 8 || r.Totals.Records != apart.Totals.Records || r.Verdict != apart.Verdict {
				t.Errorf("got %+v, %v; want %+v, %v", r.Totals, r.Verdict, apart.Totals, apart.Verdict)
			}
			if diff := testlog.Diff(describe(apart.Apiservers), describe(r.Apiservers)); diff != "" {
				t.Error(diff)
			}
			if diff := testlog.Diff(metrics, metricsOf(t, "", mixed).Totals("last_message")); diff != "" {
				t.Error(diff)
			}
			if diff := testlog.Diff(history, sorted(reportOutput(t, nil, "backfill", mixed))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRecordsOfSeveralLinesSurviveAnyMixture(t *testing.T) {
	var nodes, logs, files []string
	for _, name := range []string{"v1.18.8-text-v0", "v1.20.3-text-v0", "v1.25.3-text-v0-slowdeny", "v1.31.4-text-v2", "v1.34.3-text-v2", "v1.34.3-json-v2"} {
		nodes, files = append(nodes, name), append(files, testlog.Path(t, "lab/"+name))
		logs = append(logs, strings.TrimSuffix(string(testlog.Read(t, "lab/"+name)), "\n")+"\n")
	}
	want := metricsOf(t, "", files...).Totals("last_message")
	for name, mix := range mixtures {
		if diff := testlog.Diff(want, metricsOf(t, mix(nodes, logs), "-").Totals("last_message")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func describe(apiservers []tables.Apiserver) (text string) {
	for _, a := range apiservers {
		text += fmt.Sprintln(a.Name, a.Version, a.Records, a.Starts, a.Restarts, a.ParallelStarts, a.TimeJumps, a.TracesConfirmed)
	}
	return text
}

func TestWhoIsNamedInAMixedLog(t *testing.T) {
	const record = "I0408 22:59:00.000000       1 a.go:1] All is well\n"
	var written int
	of := func(node string) string {
		written++
		return "[pod/kube-apiserver-" + node + "/kube-apiserver] " + ofAnotherApiserver(record, written%9+1)
	}
	for _, c := range []struct {
		name  string
		files []string
		want  string
	}{
		{"a paste that starts after the first prefix", []string{record + of("n1") + of("n2") + of("n1")}, "a:3 n2:1"},
		{"a line without a prefix goes with the last", []string{of("n1") + of("n2") + record}, "n1:1 n2:2"},
		{"current and previous logs", []string{of("n1") + of("n2"), "\n" + of("n1")}, "n1:1 n2:1 b/n1:1"},
		{"kube-log-runner's rotated files", []string{"==> kube-apiserver-20260408-225100.log <==\n" + record +
			"==> kube-apiserver-20260408-225200.log <==\n" + record}, "a:2"},
		{"files saved by hand", []string{"==> kube-apiserver-previous.txt <==\n" + record + "==> kube-apiserver-current.txt <==\n" + record}, "a:2"},
		{"pods in a message", []string{strings.Replace(record, "All", "kube-apiserver-n1", 1) + "of kube-apiserver-n2 {\"a\":1}\n" +
			record + "of kube-apiserver-n3 {\"a\":1}\n" + record}, "a:3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var files, got []string
			for i, text := range c.files {
				files = append(files, reportFile(t, filepath.Join(t.TempDir(), string(rune('a'+i))), []byte(text)))
			}
			for _, a := range reportJSON(t, nil, files...).Apiservers {
				got = append(got, fmt.Sprint(a.Name, ":", a.Records))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
		})
	}
}

func TestTooManyApiserversInOneFileAreRefused(t *testing.T) {
	const line = "kube-apiserver-n%d kube-apiserver I0408 22:59:00.000000       1 a.go:1] All is well\n"
	var log string
	for i := range 64 {
		log += fmt.Sprintf(line, i)
	}
	if got := len(reportJSON(t, []byte(log), "-").Apiservers); got != 64 {
		t.Errorf("got %d apiservers of 64", got)
	}
	log += fmt.Sprintf(line, 64)
	for _, command := range []string{"metrics", "report", "backfill"} {
		if stdout, _, err := runCommand(t, log, command, "-"); stdout != "" || !strings.Contains(fmt.Sprint(err), "over 64 apiservers") {
			t.Errorf("%s: got %v", command, err)
		}
	}
}
