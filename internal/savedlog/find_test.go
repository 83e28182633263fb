package savedlog

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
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

func TestCopiesCountOnce(t *testing.T) {
	const pod, container = "pods/kube-system_kube-apiserver-a_1/kube-apiserver/", "containers/kube-apiserver-a.log"
	banner := strings.Repeat("Collected by a script\n", 60)
	for _, c := range []struct {
		name       string
		files      []file
		args, want string
	}{
		{"kind's export", []file{{container, records(1, 50)}, {pod + "0.log", records(1, 50)}}, ".", "[" + pod + "0.log]"},
		{
			"a later copy takes its original's place",
			[]file{{container, records(2, 60)}, {pod + "0.log", records(1, 50)}, {pod + "1.log", records(2, 50)}},
			".", "[" + pod + "0.log " + container + "]",
		},
		{"a copy of under a KiB", []file{{"a.log", records(1, 2)}, {"b.log", records(1, 50)}}, "*.log", "[b.log]"},
		{"a longer archive", []file{{"a.log", records(1, 50)}, {"b.log.gz", records(1, 60)}}, ".", "[b.log.gz]"},
		{"named one by one", []file{{"a.log", records(1, 50)}, {"b.log", records(1, 50)}}, "a.log b.log", "[a.log][b.log]"},
		{"named twice", []file{{"a.log", records(1, 50)}}, "a.log a.log .", "[a.log]"},
		{"only a banner in common", []file{{"a.log", banner + records(1, 5)}, {"b.log", banner + records(2, 5)}}, ".", "[a.log][b.log]"},
		{"only a record in common", []file{{"a.log", records(1, 5)}, {"b.log", records(1, 1) + records(2, 5)}}, ".", "[a.log][b.log]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			write(t, c.files...)
			logs, err := new(Reader).Find(strings.Fields(c.args))
			testlog.Must(t, err)
			var found strings.Builder
			for _, log := range logs {
				var paths []string
				for _, f := range log.Files {
					paths = append(paths, filepath.ToSlash(f.Path))
				}
				fmt.Fprint(&found, paths)
			}
			if got := found.String(); got != c.want {
				t.Errorf("found %s, want %s", got, c.want)
			}
		})
	}
}

type years []int

func (y *years) Record(r *parser.Record) { *y = append(*y, r.Time.Year()) }
func (*years) Unparsed(*parser.Unparsed) {}

func TestTheEtcdClientTellsTheYear(t *testing.T) {
	const etcd = `{"level":"warn","ts":"2023-04-08T02:30:00.000Z","logger":"etcd-client","caller":"v3/retry_interceptor.go:65",` +
		`"msg":"retrying of unary invoker failed","attempt":0,"error":"etcdserver: request timed out"}` + "\n"
	for _, files := range [][]file{
		{{"a.log", records(1, 1) + etcd + records(3, 1)}},
		{{"a.log.1", records(1, 1)}, {"a.log", etcd + records(3, 1)}},
	} {
		write(t, files...)
		var r Reader
		logs, err := r.Find([]string{"."})
		testlog.Must(t, err)
		var got years
		_, err = r.ReadAll(logs, func(*Log, string) parser.Handler { return &got })
		testlog.Must(t, err)
		if fmt.Sprint(got) != "[2023 2023 2023]" {
			t.Errorf("%d files: the years are %v, want 2023 throughout", len(files), got)
		}
	}
}
