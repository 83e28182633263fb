package main

import (
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestGoldenScrapes(t *testing.T) {
	for _, name := range testlog.Names(t) {
		if strings.HasPrefix(name, "lab/") && name != testlog.Faults {
			continue
		}
		var kept strings.Builder
		for line := range strings.Lines(string(metricsOf(t, "", "--incidents", testlog.Path(t, name)))) {
			if !strings.Contains(line, "apiserverlog_build_info") {
				kept.WriteString(line)
			}
		}
		testlog.Golden(t, "testdata/golden/metrics/"+path.Base(name)+".prom", []byte(kept.String()))
	}
}

func TestMetricsReadsALogHoweverItIsStored(t *testing.T) {
	log := string(testlog.Read(t, testlog.Stalls))
	third := len(log) / 3
	a, b, c := log[:third], log[third:2*third], log[2*third:]
	const pod = "pods/kube-system_kube-apiserver-n1_1a/"
	other := "E0408 22:50:00.000000       1 a.go:1] another program\n"
	want := metricsOf(t, log, "-").Totals("unparsed")
	for name, layout := range map[string]struct {
		files map[string]string
		args  []string
	}{
		"gzipped under any name": {map[string]string{"x": testlog.Gzip(log)}, []string{"x"}},
		"named twice":            {map[string]string{"x.log": log}, []string{"x.log", "*.log", "."}},
		"beside its archive":     {map[string]string{"x.log": log, "x.log.gz": testlog.Gzip(log)}, []string{"."}},
		"logrotate":              {map[string]string{"x.log": c, "x.log.2.gz": testlog.Gzip(b), "x.log.10.gz": testlog.Gzip(a)}, []string{"x.log*"}},
		"split":                  {map[string]string{"x.log.00": a, "x.log.01": b, "x.log.02": c}, []string{"x.log*"}},
		"beside other files":     {map[string]string{"x.log": log, "notes.txt": "hello", "empty": ""}, []string{"."}},
		"the kubelet's directories": {map[string]string{
			pod + "kube-apiserver/0.log.20260408-225100.gz": testlog.Gzip(a), pod + "kube-apiserver/0.log.20260408-225200": b,
			pod + "kube-apiserver/0.log": c, pod + "kube-apiserver/1.log": "", pod + "apiserver-log-exporter/0.log": other,
			"pods/kube-system_kube-proxy-x_2b/kube-proxy/0.log": other,
		}, []string{"pods"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for file, text := range layout.files {
				// Copying has given the files a date that says nothing of the log's year.
				testlog.Must(t, errors.Join(appendTo(file, text), os.Chtimes(file, time.Time{}, time.Unix(2e9, 0))))
			}
			if diff := testlog.Diff(want, metricsOf(t, "", layout.args...).Totals("unparsed")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMetricsOfSeveralLogsAddUpInAnyOrder(t *testing.T) {
	older, newer := testlog.Path(t, "cluster/v1.28-quiet-flat"), testlog.Path(t, testlog.Faults)
	s := metricsOf(t, "", newer, older)
	want := testlog.Expect(t, "cluster/v1.28-quiet-flat").EtcdTxns["ok"] + testlog.Expect(t, testlog.Faults).EtcdTxns["ok"]
	if got := s.By(t, "etcd_txn_duration_seconds_count", "result")["ok"]; got != want || s.By(t, "apiserver_info", "version")["v1.34.3"] != 1 {
		t.Errorf("%v transactions, want %v; version %v", got, want, s.By(t, "apiserver_info", "version"))
	}
	if diff := testlog.Diff(s, metricsOf(t, "", older, newer)); diff != "" {
		t.Error(diff)
	}
}

func TestMetricsNamesWhatIsWrongWithItsInput(t *testing.T) {
	dir, archive := t.TempDir(), testlog.Gzip(string(testlog.Read(t, testlog.Stalls)))
	for want, text := range map[string]string{
		"it is empty":      "",
		"binary data":      "\x7fELF\x02\x01\x01\x00\x00\x00\nabc\n\x01\x02",
		"an audit log":     `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","verb":"get"}` + "\n",
		"klog header":      "Error from server (NotFound): pods \"kube-apiserver\" not found\n",
		"cut short":        archive[:len(archive)/2],
		"a zip file":       "PK\x03\x04abc",
		"a tar file":       testlog.Gzip(strings.Repeat("\x00", 257) + "ustar\x00"),
		"compressed twice": testlog.Gzip(archive),
		"first lines":      `Trace[1]:  ---"Txn call completed" 1298ms (22:50:58.287)]` + "\n",
		"no such file":     "-",
		"lines are other":  "I0408 22:50:00.000000       1 shared_informer.go:1] Caches are synced for job\nI0408 22:50:01.000000       1 pod_workers.go:1] a\n",
		"other program":    "==> etcd [1] <==\nI0408 22:50:00.000000       1 a.go:1] a\n",
	} {
		file := filepath.Join(dir, strings.ReplaceAll(want, " ", "-"))
		if text != "-" {
			testlog.Must(t, appendTo(file, text))
		}
		stdout, _, err := runCommand(t, "", "metrics", file)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), file) || stdout != "" {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	binary, err := buildBinary()
	testlog.Must(t, err)
	if out, err := exec.Command(binary, "metrics", "-").CombinedOutput(); err == nil || !strings.Contains(string(out), "standard input") {
		t.Errorf("the binary ends with %v: %s", err, out)
	}
}

func TestMetricsWarnsOfWhatItCannotSee(t *testing.T) {
	for log, want := range map[string]string{
		string(testlog.Read(t, "lab/v1.34.3-text-v0")):      "--v=2",
		"hello\n" + string(testlog.Read(t, testlog.Stalls)): "no_header",
	} {
		if _, stderr, err := runCommand(t, log, "metrics", "-"); err != nil || strings.Count(stderr, want) != 1 {
			t.Errorf("want %q once, got %v: %s", want, err, stderr)
		}
	}
}

func TestFlagsComeFromTheEnvironmentToo(t *testing.T) {
	t.Setenv("APISERVER_LOG_EXPORTER_METRICS_MAX_SERIES", "1")
	if clients := metricsOf(t, "", testlog.Path(t, testlog.Stalls)).By(t, "client_slow_requests_total", "client"); len(clients) != 2 {
		t.Errorf("got %v, want one client and (other)", clients)
	}
}
