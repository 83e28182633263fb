package tailer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a tailer on real files. A test steps it poll by poll on a clock of its
// own, and writes numbered records, so that one lost, repeated or out of order shows.
type rig struct {
	*testing.T
	dir    string
	opts   Options
	tailer *Tailer
	logged *observer.ObservedLogs
	// skew is how far the tailer's clock is ahead.
	skew time.Duration

	written, rotations int
	seen               []int
	unparsed           int
	// backlog is how many records had been read when the tailer went live.
	backlog int
	// old is how many came within OnBacklog.
	old        int
	ready      bool
	onProgress func()
}

func newRig(t *testing.T, patterns ...string) *rig {
	t.Helper()
	r := &rig{T: t, dir: t.TempDir()}
	core, logged := observer.New(zap.InfoLevel)
	r.logged = logged
	r.opts = Options{
		Open: func(_ frame.Kind, _ string, written time.Time) frame.Stream {
			return parser.New(r, parser.Options{Written: written})
		},
		Health: health.New(), Logger: zap.New(core), OnReady: func() { r.ready = true },
		OnLive: func() { r.backlog = len(r.seen) },
		OnBacklog: func(reading bool) {
			if reading {
				r.old -= len(r.seen)
			} else {
				r.old += len(r.seen)
			}
		},
		OnProgress: func(bool) {
			if r.onProgress != nil {
				r.onProgress()
			}
		},
	}
	for _, pattern := range patterns {
		r.opts.Paths.Apiserver = append(r.opts.Paths.Apiserver, r.path(pattern))
	}
	r.start()
	t.Cleanup(func() { r.tailer.close() })
	return r
}

func (r *rig) Record(record *parser.Record) {
	n, err := strconv.Atoi(string(record.Text))
	if err != nil {
		r.Errorf("a damaged record: %q", record.Text)
	}
	r.seen = append(r.seen, n)
}

func (r *rig) Unparsed(*parser.Unparsed) { r.unparsed++ }

func (r *rig) must(err error) {
	r.Helper()
	testlog.Must(r, err)
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) start() {
	var err error
	r.tailer, err = New(r.opts)
	r.must(err)
}

// restart stops the tailer, lets things happen, and starts another from the saved positions.
func (r *rig) restart(meanwhile func()) {
	saved, err := r.tailer.MarshalJSON()
	r.must(err)
	r.tailer.close()
	meanwhile()
	r.start()
	r.must(r.tailer.UnmarshalJSON(saved))
}

func (r *rig) now() time.Time { return time.Now().Add(r.skew) }

func (r *rig) poll() { r.tailer.poll(r.Context(), r.now) }

func (r *rig) wait(d time.Duration) {
	r.skew += d
	r.poll()
}

// records returns the next n.
func (r *rig) records(n int) string {
	var text bytes.Buffer
	for range n {
		fmt.Fprintf(&text, "I0408 22:50:44.%06d       1 server.go:148] %d\n", r.written, r.written)
		r.written++
	}
	return text.String()
}

func (r *rig) append(name, text string) {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	f, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	r.must(err)
	_, err = f.WriteString(text)
	r.must(err)
	r.must(f.Close())
}

func (r *rig) write(name string, n int) { r.append(name, r.records(n)) }

func (r *rig) rename(from, to string) { r.must(os.Rename(r.path(from), r.path(to))) }

func (r *rig) remove(name string) { r.must(os.RemoveAll(r.path(name))) }

func (r *rig) read(name string) string {
	data, err := os.ReadFile(r.path(name))
	r.must(err)
	return string(data)
}

func stamped(name string, rotation int) string {
	return fmt.Sprintf("%s.20260408-%06d", name, rotation)
}

// rotate does what the kubelet does, and returns the file's new name.
func (r *rig) rotate(name string) string {
	if previous := stamped(name, r.rotations); r.rotations > 0 {
		r.append(previous+".tmp", testlog.Gzip(r.read(previous)))
		r.rename(previous+".tmp", previous+".gz")
		r.remove(previous)
	}
	r.rotations++
	r.rename(name, stamped(name, r.rotations))
	r.append(name, "")
	return stamped(name, r.rotations)
}

// wantAll polls, and checks that every record has come once and in order, but for the ranges [from, to) that were lost.
func (r *rig) wantAll(lost ...[2]int) {
	r.Helper()
	r.poll()
	var want []int
	for n := range r.written {
		if !slices.ContainsFunc(lost, func(gap [2]int) bool { return gap[0] <= n && n < gap[1] }) {
			want = append(want, n)
		}
	}
	if !slices.Equal(r.seen, want) || r.unparsed > 0 {
		r.Fatalf("%d unparsed lines, and records\n%v, want\n%v", r.unparsed, r.seen, want)
	}
}

func (r *rig) metric(name string) float64 { return testlog.Gather(r, r.opts.Health).Sum(r, name) }

func (r *rig) wantUp(want float64) {
	r.Helper()
	if got := r.metric("source_up"); got != want {
		r.Errorf("source_up is %v, want %v; the log says %v", got, want, r.logged.All())
	}
}

// wantErrors checks source_errors_total, and that each error came with a warning.
func (r *rig) wantErrors(reasons ...string) {
	r.Helper()
	var got []string
	for reason, n := range testlog.Gather(r, r.opts.Health).By(r, "source_errors_total", "reason") {
		got = append(got, slices.Repeat([]string{reason}, int(n))...)
	}
	slices.Sort(got)
	if warnings := r.logged.FilterLevelExact(zap.WarnLevel); !slices.Equal(got, reasons) || warnings.Len() < len(reasons) {
		r.Errorf("errors %v, want %v; the log says %v", got, reasons, warnings.All())
	}
}
