package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func reportRun(t *testing.T, stdin []byte, args ...string) (stdout string, err error) {
	t.Helper()
	var out, errOut strings.Builder
	err = run(t.Context(), args, bytes.NewReader(stdin), &out, &errOut)
	return out.String(), err
}

func reportOutput(t *testing.T, stdin []byte, args ...string) string {
	t.Helper()
	out, err := reportRun(t, stdin, args...)
	testlog.Must(t, err)
	return out
}

func reportJSON(t *testing.T, stdin []byte, args ...string) (r report.Report) {
	t.Helper()
	testlog.Must(t, json.Unmarshal([]byte(reportOutput(t, stdin, append([]string{"report", "--format=json"}, args...)...)), &r))
	return r
}

// reportFile fixes the file's age, from which a log without traces takes its year.
func reportFile(t *testing.T, path string, content []byte) string {
	t.Helper()
	testlog.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testlog.Must(t, os.WriteFile(path, content, 0o644))
	testlog.Must(t, os.Chtimes(path, testlog.Written, testlog.Written))
	return path
}

func TestReportGolden(t *testing.T) {
	for _, golden := range []string{
		"cluster/v1.28-etcd-stalls.txt", "cluster/v1.28-etcd-stalls.json", "cluster/v1.28-quiet-flat.txt",
		"cluster/v1.28-slow-bootstrap-flat.txt", "cluster/v1.28-slow-upload-flat.txt", "cluster/v1.28-webhook-outage-flat.txt",
		"lab/v1.18.8-text-v0.txt", "lab/v1.34.3-text-v2.txt", "lab/v1.34.3-text-v0.txt", "lab/v1.34.3-cri-v3.txt",
	} {
		t.Run(golden, func(t *testing.T) {
			name, format := strings.TrimSuffix(golden, filepath.Ext(golden)), "text"
			if filepath.Ext(golden) == ".json" {
				format = "json"
			}
			root, log := testlog.Root(t), testlog.Read(t, name)
			t.Chdir(t.TempDir())
			got := reportOutput(t, nil, "report", "--tables", "--format="+format, reportFile(t, filepath.Base(name)+".log", log))
			t.Chdir(root)
			testlog.Golden(t, "testdata/golden/report/"+filepath.Base(golden), []byte(got))
		})
	}
}

// reportAsMetrics files the report's numbers under the metric that must have the same, and its labels.
func reportAsMetrics(r report.Report) map[string]map[string]float64 {
	all := map[string]map[string]float64{}
	add := func(metric string, value float64, labels ...string) {
		if all[metric] == nil {
			all[metric] = map[string]float64{}
		}
		if value != 0 {
			all[metric][strings.Join(labels, "|")] += value
		}
	}
	add("storage_stall_seconds_total", float64(r.Totals.StallSeconds))
	add("trace_duration_seconds_count", float64(r.Totals.SlowRequests+r.Totals.Streams))
	add("slow_request_seconds_total", float64(r.Totals.SlowRequestSeconds))
	add("messages_total", float64(r.Totals.Records))
	for _, c := range r.Causes {
		add("slow_request_seconds_total cause", float64(c.Seconds), c.Cause)
	}
	for _, x := range r.Resources {
		add("trace_duration_seconds_count verb group resource subresource", float64(x.Count), x.Verb, x.Group, x.Resource, x.Subresource)
		add("trace_duration_seconds_sum verb group resource subresource", float64(x.Seconds), x.Verb, x.Group, x.Resource, x.Subresource)
	}
	for metrics, rows := range map[[2]string][]tables.NamedTiming{
		{"client_slow_requests_total client", "client_slow_request_seconds_total client"}:                    r.Clients,
		{"lease_request_duration_seconds_count lease", "lease_request_duration_seconds_sum lease"}:           r.Leases,
		{"webhook_call_duration_seconds_count webhook", "webhook_call_duration_seconds_sum webhook"}:         r.WebhookCalls,
		{"internal_trace_duration_seconds_count operation", "internal_trace_duration_seconds_sum operation"}: r.Operations,
	} {
		for _, x := range rows {
			add(metrics[0], float64(x.Count), x.Name)
			add(metrics[1], float64(x.Seconds), x.Name)
		}
	}
	for _, x := range r.WebhookFailures {
		add("webhook_failures_total webhook policy reason", float64(x.Count), x.Webhook, x.Policy, x.Reason)
	}
	for _, x := range r.WebhookDenials {
		add("webhook_denials_total webhook", float64(x.Count), x.Name)
	}
	for _, x := range r.Errors {
		add("errors_total kind", float64(x.Count), x.Name)
	}
	for _, x := range r.MissingNamespaces {
		add("missing_namespace_errors_total object_namespace", float64(x.Count), x.Name)
	}
	for _, a := range r.Apiservers {
		for _, x := range a.Skipped {
			add("unparsed_lines_total reason", float64(x.Count), x.Reason)
		}
	}
	return all
}

func TestReportHasTheNumbersOfMetrics(t *testing.T) {
	inputs := map[string][]string{}
	for _, name := range testlog.Names(t) {
		inputs[name] = []string{testlog.Path(t, name)}
		inputs["all"] = append(inputs["all"], testlog.Path(t, name))
	}
	faults, stalls := testlog.Read(t, testlog.Faults), append(testlog.Read(t, testlog.Stalls), '\n')
	inputs["repeated and out of order"] = []string{reportFile(t, filepath.Join(t.TempDir(), "joined.log"), slices.Concat(faults, faults, stalls, faults, stalls))}
	// All logs together tell what there is to compare, so that an empty table is compared too.
	compared := reportAsMetrics(reportJSON(t, nil, inputs["all"]...))
	if len(compared) != 20 {
		t.Fatalf("the logs fill %d of the 20 tables", len(compared))
	}

	for name, files := range inputs {
		t.Run(name, func(t *testing.T) {
			r := reportJSON(t, nil, files...)
			got, scrape := reportAsMetrics(r), testlog.Scrape(reportOutput(t, nil, append([]string{"metrics"}, files...)...))
			for query := range compared {
				words := strings.Fields(query)
				var labels []model.LabelName
				for _, word := range words[1:] {
					labels = append(labels, model.LabelName(word))
				}
				if want := scrape.By(t, words[0], labels...); !maps.EqualFunc(got[query], want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
					t.Errorf("%s:\n report %v\nmetrics %v", query, got[query], want)
				}
			}
			var listed float64
			for _, s := range r.Stalls {
				listed += float64(s.Seconds)
			}
			if want := scrape.Sum(t, "storage_stall_seconds_total"); math.Abs(listed-want) > 1e-4 {
				t.Errorf("the stalls add up to %v s, and the metric to %v s", listed, want)
			}
		})
	}
}

func TestReportReadsAPodsRotatedFilesAsOneLog(t *testing.T) {
	log, dir := testlog.Read(t, testlog.Stalls), t.TempDir()
	pod := filepath.Join(dir, "kube-system_kube-apiserver-node-1_abc", "kube-apiserver")
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(log[:30_000])
	testlog.Must(t, packer.Close())
	reportFile(t, filepath.Join(pod, "0.log.20260408-225100.gz"), packed.Bytes())
	reportFile(t, filepath.Join(pod, "0.log"), log[30_000:])
	reportFile(t, filepath.Join(dir, "apiserver-notes.txt"), []byte("Nothing of note\n"))

	got, want := reportJSON(t, nil, dir), reportJSON(t, log, "-")
	if len(got.Apiservers) != 1 || got.Apiservers[0].Name != "node-1" || got.Totals != want.Totals || len(got.SkippedFiles) != 1 {
		t.Errorf("got %+v with %+v and skipped %q, want node-1 with %+v", got.Apiservers, got.Totals, got.SkippedFiles, want.Totals)
	}
}

func TestReportSeesARestartWhoseStartWasRotatedAway(t *testing.T) {
	const line = "I0408 %s.000000       1 a.go:1] %s\n"
	dir := t.TempDir()
	reportFile(t, filepath.Join(dir, "previous.log"), fmt.Appendf(nil, line+line, "10:00:00", "Version: v1.28.13", "10:00:01", "Serving securely on :1"))
	reportFile(t, filepath.Join(dir, "current.log"), fmt.Appendf(nil, line, "15:00:00", "All is well"))
	var kinds []string
	for _, f := range reportJSON(t, nil, "--since=12:00", dir).Findings {
		if kinds = append(kinds, f.Kind); f.Kind == "restarts" && !strings.Contains(f.Summary, "may have been earlier") {
			t.Errorf("it claims to know when: %s", f.Summary)
		}
	}
	if want := []string{"partial_window", "restarts", "no_traces"}; !slices.Equal(kinds, want) {
		t.Errorf("got %v, want %v", kinds, want)
	}
}

func TestReportWindowsAgree(t *testing.T) {
	log, path := testlog.Read(t, testlog.Stalls), testlog.Path(t, testlog.Stalls)
	// The log ends at 22:53:54, and has one stall after 22:52.
	want := reportJSON(t, nil, "--since=2026-04-08T22:53:00Z", path).Totals
	if want.Stalls != 1 {
		t.Fatalf("totals = %+v, want one stall", want)
	}
	for _, args := range [][]string{{"--since=22:53", path}, {"--since=1m", path}, {"--since", "1m", "-"}, {"--since=22:53", "--until=23:00", "-"}} {
		if got := reportJSON(t, log, args...).Totals; got != want {
			t.Errorf("%v: totals = %+v, want %+v", args, got, want)
		}
	}
}

func TestReportOutputFile(t *testing.T) {
	log, dir := testlog.Read(t, testlog.Stalls), t.TempDir()
	input, output := reportFile(t, filepath.Join(dir, "a.log"), log), filepath.Join(dir, "report.txt")
	if printed := reportOutput(t, nil, "report", "--output", output, input); printed != "" {
		t.Errorf("printed %q", printed)
	}
	want := reportOutput(t, nil, "report", "--output", "-", input)
	if _, err := reportRun(t, []byte("No log\n"), "report", "--output", output, "-"); err == nil {
		t.Error("reported on text that is no log")
	}
	if got, err := os.ReadFile(output); err != nil || string(got) != want {
		t.Errorf("error %v; %s", err, testlog.Diff(want, string(got)))
	}

	link := filepath.Join(t.TempDir(), "link")
	testlog.Must(t, os.Symlink(input, link))
	stdin, err := os.Open(input)
	testlog.Must(t, err)
	defer func() { _ = stdin.Close() }()
	for _, args := range [][]string{{input, input}, {link, input}, {input, dir}, {input, "-"}} {
		err := run(t.Context(), []string{"report", "--output", args[0], args[1]}, stdin, io.Discard, io.Discard)
		if left, _ := os.ReadFile(input); err == nil || !strings.Contains(err.Error(), "one of the inputs") || !bytes.Equal(left, log) {
			t.Fatalf("--output %s: error %v, and %d bytes of the input are left", args, err, len(left))
		}
	}
}

func TestReportRefusals(t *testing.T) {
	path, dir := testlog.Path(t, testlog.Stalls), t.TempDir()
	for want, args := range map[string][]string{
		"--top must be":         {"--top=0", path},
		"--since: \"noon\"":     {"--since=noon", path},
		"--until: \"1775688\"":  {"--until=1775688", path},
		"is before --since":     {"--since=22:53", "--until=22:51", path},
		"is a directory":        {"--output", dir, path},
		"no such file":          {"--output", filepath.Join(dir, "missing", "report"), path},
		"can be read only once": {"--since=1m", os.DevNull},
	} {
		if out, err := reportRun(t, nil, append([]string{"report"}, args...)...); err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%v: error %v and output %q, want %q", args, err, out, want)
		}
	}
}

func TestReportCannotTellWithAFileThatItCannotRead(t *testing.T) {
	const healthy = "I0408 12:00:00.000000 1 server.go:1] Version: v1.28.13\nI0408 12:00:01.000000 1 serve.go:1] Serving securely on [::]:6443\n"
	for _, c := range []struct {
		file, content string
		want          report.Status
	}{
		{"apiserver.log.1.xz", "\xfd7zXZ\x00\x00\x04", report.StatusUnknown},
		{"apiserver.log.1.lz4", "\x04\x22\x4d\x18\x00\x01\x02\xff\x00\x03\n", report.StatusUnknown},
		{"apiserver-paste.txt", "Trace[1]: [30s] [30s] END\n", report.StatusUnknown},
		{"apiserver.yaml", "kind: Pod\n", report.StatusHealthy},
		{"apiserver-2.log", "", report.StatusHealthy},
	} {
		dir := t.TempDir()
		reportFile(t, filepath.Join(dir, "apiserver.log"), []byte(healthy))
		reportFile(t, filepath.Join(dir, c.file), []byte(c.content))
		if r := reportJSON(t, nil, dir); r.Verdict.Status != c.want || len(r.SkippedFiles) != 1 {
			t.Errorf("beside %s: %+v, skipped %q; want %s", c.file, r.Verdict, r.SkippedFiles, c.want)
		}
	}
}

func TestReportDoesNotOverwriteACopyOfItsInput(t *testing.T) {
	dir, log := t.TempDir(), testlog.Read(t, testlog.Stalls)
	reportFile(t, filepath.Join(dir, "a.log"), log)
	if _, err := reportRun(t, nil, "report", "--output", reportFile(t, filepath.Join(dir, "b.log"), log), dir); err == nil {
		t.Error("the copy was overwritten")
	}
}
