package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// outline is the part of a report's JSON that shows whether its input was read right.
type outline struct {
	Verdict   struct{ Status, Summary string }
	Incidents []struct {
		Cause, Culprit string
		Start          time.Time
	}
	SkippedFiles []string `json:"skipped_files"`
}

func outlineOf(t *testing.T, stdin string, args ...string) (o outline) {
	t.Helper()
	out, _, err := runCommand(t, stdin, append([]string{"report", "--format=json"}, args...)...)
	testlog.Must(t, err)
	testlog.Must(t, json.Unmarshal([]byte(out), &o))
	return o
}

func TestANoteAboveALogIsNoExport(t *testing.T) {
	minikube := testlog.Case(t, "input/minikube-long-history")
	if o := outlineOf(t, minikube, "-"); len(o.Incidents) != 1 || o.Incidents[0].Culprit != "v1beta2.custom.metrics.k8s.io" {
		t.Errorf("minikube's logs gave %+v", o)
	}
	const quoted = "E0408 22:00:00.000000 1 a.go:1] quoted"
	log := string(testlog.Read(t, testlog.Stalls))
	want := metricsOf(t, log, "-").Sum(t, "storage_stall_seconds_total")
	for name, note := range map[string]string{
		"a table in Markdown":   "| Time | Message |\n" + strings.Repeat("| 2026-04-08T22:00:00Z | pulled |\n", 60),
		"a table with a record": "time,message\n2026-04-08T22:00:00Z," + quoted + "\n" + strings.Repeat("2026-04-08T22:00:00Z,pulled\n", 60),
		"a table with tabs":     "time\tmessage\n" + strings.Repeat("2026-04-08T22:00:00Z\tpulled\n", 300),
		"JSON with a record":    "[\n {\"time\": \"2026-04-08T22:00:00Z\",\n \"message\": \"" + quoted + "\"},\n",
		"long JSON":             "[\n" + strings.Repeat(" {\"message\": \"pulled\"},\n", 1500),
		"YAML with a record":    "time: 2026-04-08T22:00:00Z\nmessage: " + quoted + "\n",
		"a collector's own log": strings.Repeat("2026-04-08T22:00:00.000Z\tinfo\tcollecting\n", 300),
	} {
		out, _, err := runCommand(t, note+log, "metrics", "-")
		if err != nil || testlog.Scrape(out).Sum(t, "storage_stall_seconds_total") != want {
			t.Errorf("below %s the stalls are not %v s: %v", name, want, err)
		}
	}
}

func TestAFileThatIsNoLogIsSkippedWithAWord(t *testing.T) {
	want := metricsOf(t, healthyLog, "-").Totals()
	for _, text := range []string{"", "apiVersion: v1\nkind: Pod\n", `{"cause": "none"}`, "1.2.3.4 - - \"GET / HTTP/1.1\" 200\n"} {
		dir := folder(t, "a.log", healthyLog, "other.log", text)
		out, warnings, err := runCommand(t, "", "metrics", filepath.Join(dir, "other.log"), filepath.Join(dir, "a.log"))
		testlog.Must(t, err)
		if diff := testlog.Diff(want, testlog.Scrape(out).Totals()); diff != "" || !strings.Contains(warnings, "other.log") {
			t.Errorf("beside %q: %s%s", text, warnings, diff)
		}
	}
}

func TestAStartScriptAboveEtcdsLogIsUnderstood(t *testing.T) {
	const script = "etcd 09:00:00.00 INFO  ==> Validating settings\n+ exec etcd --data-dir=/var/lib/etcd\n"
	const line = `{"level":"info","ts":"2026-04-08T11:00:00.000Z","caller":"mvcc/index.go:214","msg":"compact tree index"}` + "\n"
	if got, want := outlineOf(t, script+line, "-").Verdict, outlineOf(t, line, "-").Verdict; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, warnings, err := runCommand(t, script+line, "metrics", "-"); err != nil || warnings != "" {
		t.Errorf("metrics says %q and %v", warnings, err)
	}
}

func TestAJournalThatHasLostItsTextIsNotHealthy(t *testing.T) {
	o := outlineOf(t, testlog.Case(t, "input/r2-journal-json-null"), "-")
	if o.Verdict.Status != "unknown" || !regexp.MustCompile(`6 of its entries have lost their text.*journalctl .*--all`).MatchString(fmt.Sprint(o.SkippedFiles)) {
		t.Errorf("got %+v", o)
	}
}

func TestAnExportOfTwoClustersIsRefused(t *testing.T) {
	for name, filter := range map[string]string{"aks": "where _ResourceId", "gke": "resource.labels.cluster_name=CLUSTER"} {
		both := testlog.Case(t, "input/r2-"+name+"-two-clusters")
		_, _, err := runCommand(t, both, "report", "-")
		for _, want := range []string{`prod"`, `staging"`, filter} {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s: want %s in %v", name, want, err)
			}
		}
		if got := metricsOf(t, strings.ReplaceAll(both, "staging", "prod"), "-").Sum(t, "webhook_failures_total"); got != 6 {
			t.Errorf("%s: one cluster has %v failures of its webhook, want 6", name, got)
		}
	}
}

var criStamp = regexp.MustCompile(`Z stderr F `)

func TestOverlapsCountOnce(t *testing.T) {
	apiserver, etcd, audit := threeLogs(t)
	for kind, log := range map[string]string{"apiserver": apiserver, "etcd": etcd, "audit": audit} {
		lines := slices.Collect(strings.Lines(log))
		lines = lines[:min(len(lines), 400)]
		// part is some tenths of the log. It may begin within a trace, as with kubectl logs --tail, but never ends in one.
		part := func(from, to int) string {
			end := len(lines) * to / 10
			for end < len(lines) && strings.HasPrefix(lines[end], "Trace[") {
				end++
			}
			return strings.Join(lines[len(lines)*from/10:end], "")
		}
		// A runtime stamps a line a little after it was written.
		late := criStamp.ReplaceAllString(testlog.CRI(16384)(part(3, 10)), "999Z stderr F ")
		late = regexp.MustCompile(`\d{3}999Z stderr`).ReplaceAllString(late, "999999Z stderr")
		want := metricsOf(t, part(0, 10), "-").Totals("last_message")
		for name, files := range map[string][]string{
			"two downloads":                  {"a.log", part(0, 8), "b.log", part(3, 10)},
			"three downloads":                {"c.log", part(0, 5), "b.log", part(3, 8), "a.log", part(7, 10)},
			"in two envelopes":               {"a.log", part(0, 10), "b.log", late},
			"rotations":                      {"x.log.1", part(0, 6), "x.log", part(5, 10)},
			"a joined file beside its parts": {"x.log.1", part(0, 6), "x.log", part(5, 10), "all.log", part(0, 10)},
			"joined":                         {"a.log", part(0, 6) + part(5, 10)},
			"joined twice over":              {"a.log", part(0, 10) + part(0, 10) + part(0, 10)},
		} {
			dir := folder(t, files...)
			paths, _ := filepath.Glob(filepath.Join(dir, "*"))
			for _, args := range [][]string{{dir}, paths} {
				if diff := testlog.Diff(want, metricsOf(t, "", args...).Totals("last_message")); diff != "" {
					t.Errorf("%s, %s: %s", kind, name, diff)
				}
			}
		}
	}
}

const failure = `W0521 13:05:%02d.000181      11 dispatcher.go:217] Failed calling webhook, failing closed a.example.com: ` +
	`failed calling webhook "a.example.com": failed to call webhook: Post "https://a.b.svc:443/": context deadline exceeded` + "\n"

func TestLinesThatLookAlikeAllCount(t *testing.T) {
	var lines []string
	for second := range 4 {
		lines = append(lines, strings.Repeat(fmt.Sprintf(failure, second), second+1))
	}
	log := strings.Join(lines, "")
	for _, input := range []string{log, log + log} {
		if got := metricsOf(t, input, "-").Sum(t, "webhook_failures_total"); got != 10 {
			t.Errorf("got %v failures, want 10", got)
		}
	}
}

func TestAConsolesCopyOfAnExportCountsOnce(t *testing.T) {
	for name, row := range map[string]string{
		"the expanded row is bare":   "STAMP\tSHORT\nLONG",
		"the last row is not open":   "STAMP SHORT\n\nLONG\n",
		"both rows have the time":    "STAMP SHORT\nSTAMP LONG",
		"the short row has a stream": "STAMP kube-apiserver-0123456789abcdef0123456789abcdef SHORT\nLONG",
	} {
		var rows []string
		for second := range 6 {
			long := fmt.Sprintf(failure, second)
			rows = append(rows, strings.NewReplacer("STAMP", fmt.Sprintf("2024-05-21T13:05:%02d.000Z", second),
				"SHORT", testlog.Flatten(long), "LONG", long).Replace(row))
		}
		rows[5], _, _ = strings.Cut(rows[5], "\n")
		rows[5] += "\n"
		for _, order := range []string{"oldest first", "newest first"} {
			if got := metricsOf(t, strings.Join(rows, ""), "-").Sum(t, "webhook_failures_total"); got != 6 {
				t.Errorf("%s, %s: got %v failures, want 6", name, order, got)
			}
			slices.Reverse(rows)
		}
	}
}

var clockTime = regexp.MustCompile(`\d\d:\d\d:\d\d\.`)

func ahead(log string, by time.Duration) string {
	return clockTime.ReplaceAllStringFunc(log, func(text string) string {
		at, _ := time.Parse("15:04:05.", text)
		return at.Add(by).Format("15:04:05.")
	})
}

func TestAuditIDsSetTheClocksRight(t *testing.T) {
	apiserver, etcd, audit := threeLogs(t)
	want := outlineOf(t, "", folder(t, "apiserver.log", apiserver, "etcd.log", etcd, "audit.log", audit))
	if len(want.Incidents) == 0 || len(want.SkippedFiles) > 0 {
		t.Fatalf("with one clock: %+v", want)
	}
	for _, c := range []struct{ apiserver, audit time.Duration }{{2 * time.Hour, 0}, {0, 30 * time.Second}} {
		apiserver, audit := ahead(apiserver, c.apiserver), ahead(audit, c.audit)
		others := folder(t, "etcd.log", etcd, "audit.log", audit)
		files := folder(t, "apiserver.log", apiserver)
		for _, args := range [][]string{{files, others}, {"-", others}, {"-", files, others, folder(t, "audit.log", audit)}} {
			got := outlineOf(t, apiserver, args...)
			if !slices.Equal(got.Incidents, want.Incidents) || !strings.Contains(fmt.Sprint(got.SkippedFiles), fmt.Sprint(c.apiserver+c.audit)) {
				t.Errorf("ahead by %v in %v: got %+v, want %+v", c, args, got, want)
			}
		}
	}
}
