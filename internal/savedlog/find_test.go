package savedlog_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/collector"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func records(hour, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "I0408 %02d:00:00.%06d       1 file.go:1] All is well\n", hour, i)
	}
	return text.String()
}

type file struct{ path, text string }

// write gives each file another age, as copying does.
func write(t *testing.T, files ...file) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i, f := range files {
		content := []byte(f.text)
		if strings.HasSuffix(f.path, ".gz") {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, _ = w.Write(content)
			testlog.Must(t, w.Close())
			content = packed.Bytes()
		}
		age := time.Date(2026+i, time.June, 1, 0, 0, 0, 0, time.UTC)
		testlog.Must(t, os.MkdirAll(filepath.Dir(f.path), 0o755))
		testlog.Must(t, os.WriteFile(f.path, content, 0o644))
		testlog.Must(t, os.Chtimes(f.path, age, age))
	}
}

// find returns the files of each log in brackets, and the reader.
func find(t *testing.T, args string, files ...file) (string, *pipeline.Saved) {
	t.Helper()
	write(t, files...)
	r, err := pipeline.Find(strings.Fields(args), nil, nil)
	testlog.Must(t, err)
	var found strings.Builder
	for _, log := range r.Logs {
		var paths []string
		for _, f := range log.Files {
			paths = append(paths, filepath.ToSlash(f.Path))
		}
		fmt.Fprint(&found, paths)
	}
	return found.String(), r
}

func TestTheRunsOfOneApiserverAreOneLog(t *testing.T) {
	const link, gathered = "kube-apiserver-a_kube-system_kube-apiserver-", "pods/kube-apiserver-a/kube-apiserver/kube-apiserver/logs/"
	for _, run := range [][2]string{
		{"previous.log", "current.log"},
		{"kube-apiserver-previous.log", "kube-apiserver.log"},
		{"a.log.previous", "a.log"},
		{link + strings.Repeat("f", 64) + ".log", link + strings.Repeat("0", 64) + ".log"},
		{gathered + "previous.log", gathered + "current.log"},
		{"kube-system_kube-apiserver-a_9/kube-apiserver/3.log", "kube-system_kube-apiserver-a_1/kube-apiserver/0.log"},
	} {
		got, _ := find(t, run[1]+" "+run[0], file{run[0], records(1, 5)}, file{run[1], records(2, 5)})
		if want := fmt.Sprint(run); got != want {
			t.Errorf("found %s, want %s", got, want)
		}
	}
}

func TestWhatADirectoryLeavesOutIsSaid(t *testing.T) {
	const pod = "kube-system_kube-apiserver-a_1/"
	plainlyOurs := records(3, 1) + "I0408 03:00:01.000000       1 file.go:1] Resetting endpoints for master service\n"
	for _, c := range []struct {
		name          string
		files         []file
		want, leftOut string
		mayHide       bool
	}{
		{"another program", []file{{"apiserver.log", records(1, 5)}, {"kubelet.log", records(2, 5)}}, "[apiserver.log]", "kubelet.log", false},
		{"an apiserver by another name", []file{{"apiserver.log", records(1, 5)}, {"cp2.log", plainlyOurs}}, "[apiserver.log]", "cp2.log", true},
		{"nothing else to read", []file{{"apiserver.yaml", "kind: Pod"}, {"cp2.log", plainlyOurs}}, "[cp2.log][apiserver.yaml]", "", false},
		{"a numbered file", []file{{"apiserver/0.log", records(1, 5)}, {"apiservers/0.log", records(2, 5)}}, "[apiserver/0.log][apiservers/0.log]", "", false},
		{
			"an aggregated apiserver", []file{{pod + "kube-apiserver/0.log", records(1, 5)}, {"c_calico-apiserver-1_2/calico-apiserver/0.log", records(2, 5)}},
			"[" + pod + "kube-apiserver/0.log]", "calico", false,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, r := find(t, ".", c.files...)
			said := errors.Join(r.LeftOut...)
			if got != c.want || (said == nil) != (c.leftOut == "") || !strings.Contains(fmt.Sprint(said), c.leftOut) || errors.As(said, new(savedlog.UnreadError)) != c.mayHide {
				t.Errorf("found %s, and left out: %v", got, said)
			}
		})
	}
}

func TestAnEmptyDirectoryBesideALogIsNoError(t *testing.T) {
	empty := t.TempDir()
	if got, r := find(t, empty+" a.log", file{"a.log", records(1, 5)}); got != "[a.log]" || len(r.LeftOut) != 1 {
		t.Errorf("found %s, and left out: %v", got, r.LeftOut)
	}
	if _, err := pipeline.Find([]string{empty}, nil, nil); !strings.Contains(fmt.Sprint(err), "no files there") {
		t.Errorf("got %v", err)
	}
}

func TestALogIsNamedAfterItsNodeFromAnyDirectory(t *testing.T) {
	const dir = "kube-system_kube-apiserver-a_1/kube-apiserver"
	write(t, file{dir + "/7.log", records(1, 5)})
	t.Chdir(dir)
	r, err := pipeline.Find([]string{"7.log"}, nil, nil)
	testlog.Must(t, err)
	if name, restarts := r.Logs[0].Files[0].Origin.Pod, r.Logs[0].Files[0].Origin.Restarts; name != "kube-apiserver-a" || restarts != 7 {
		t.Errorf("got %q after %d restarts", name, restarts)
	}
}

func TestCopiesCountOnce(t *testing.T) {
	const pod, container = "pods/kube-system_kube-apiserver-a_1/kube-apiserver/", "containers/kube-apiserver-a.log"
	of := func(node, log string) string {
		return strings.ReplaceAll(log, "I0408", "kube-apiserver-"+node+" c I0408")
	}
	banner := strings.Repeat("Collected by a script\n", 60)
	for _, c := range []struct {
		name       string
		files      []file
		args, want string
	}{
		{"kind's export", []file{{container, records(1, 50)}, {pod + "0.log", records(1, 50)}}, ".", "a:50"},
		{"a later copy goes on", []file{{container, records(2, 60)}, {pod + "0.log", records(1, 50)}, {pod + "1.log", records(2, 50)}}, ".", "a:110"},
		{"a copy of two records", []file{{"a.log", records(1, 2)}, {"b.log", records(1, 50)}}, "*.log", "a.log:50"},
		{"a longer archive", []file{{"a.log", records(1, 50)}, {"b.log.gz", records(1, 60)}}, ".", "a.log:60"},
		{"named one by one", []file{{"a.log", records(1, 50)}, {"b.log", records(1, 50)}}, "a.log b.log", "a.log:50"},
		{"named twice", []file{{"a.log", records(1, 1)}}, "a.log a.log .", "a.log:1"},
		{"only a banner in common", []file{{"a.log", banner + records(1, 5)}, {"b.log", banner + records(2, 5)}}, ".", "a.log:5 b.log:5"},
		{"in two envelopes", []file{{"a.log", records(1, 51)}, {"b.log", testlog.CRI(999)(records(1, 50))}}, ".", "a.log:51"},
		{"names like a container's", []file{{"a_b_c-1.log", records(1, 5)}, {"a_b_c-2.log", records(2, 5)}}, ".", "a_b_c-1.log:5 a_b_c-2.log:5"},
		{"one pod of several", []file{{"a.log", records(1, 9)}, {"b.log", of("a", records(1, 5)) + of("b", records(2, 1))}}, ".", "a.log:9 b:1"},
		{"two pods that say the same", []file{{"a.log", of("a", records(1, 5))}, {"b.log", of("b", records(1, 5))}}, ".", "a:5 b:5"},
		{"only a record in common", []file{{"a.log", records(1, 5)}, {"b.log", records(1, 1) + records(2, 5)}}, ".", "a.log:5 b.log:6"},
	} {
		t.Run(c.name, func(t *testing.T) {
			write(t, c.files...)
			// With no year in it, a log takes that of its file.
			for _, f := range c.files {
				testlog.Must(t, os.Chtimes(f.path, testlog.Written, testlog.Written))
			}
			saved, err := pipeline.Find(strings.Fields(c.args), nil, nil)
			testlog.Must(t, err)
			all, err := pipeline.Read(saved, func() *collector.Collector { return collector.New(collector.Options{}) })
			testlog.Must(t, err)
			var got []string
			for _, s := range all.Analysis().Sources {
				got = append(got, fmt.Sprint(s.Name, ":", s.Records))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
		})
	}
}

func TestAnyRecordWithAYearTellsIt(t *testing.T) {
	const etcd = `{"level":"warn","ts":"2023-04-08T02:30:00.000Z","logger":"etcd-client","caller":"v3/retry_interceptor.go:65",` +
		`"msg":"retrying of unary invoker failed","attempt":0,"error":"etcdserver: request timed out"}` + "\n"
	const member = `{"level":"warn","ts":"2023-04-01T02:30:00.000Z","caller":"wal/wal.go:805","msg":"slow fdatasync","took":"2s"}` + "\n"
	for _, files := range [][]file{
		{{"a.log", records(1, 1) + etcd + records(3, 1)}},
		{{"a.log.1", records(1, 1)}, {"a.log", etcd + records(3, 1)}},
		{{"apiserver.log", records(1, 1) + records(3, 2)}, {"member.log", member}},
		{{"minikube.txt", "==> etcd [1] <==\n" + member + "==> kube-apiserver [2] <==\n" + records(1, 1) + records(3, 2)}},
	} {
		write(t, files...)
		saved, err := pipeline.Find([]string{"."}, nil, nil)
		testlog.Must(t, err)
		c, err := pipeline.Read(saved, func() *collector.Collector { return collector.New(collector.Options{}) })
		testlog.Must(t, err)
		if s := c.Analysis().Of(frame.Apiserver)[0]; s.First.Year() != 2023 || s.Last.Year() != 2023 || s.Records != 3 {
			t.Errorf("%s: %d records from %v to %v, want 3 in 2023", files[0].path, s.Records, s.First, s.Last)
		}
	}
}
