package tailer

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// replayInto makes the next start replay into a rig of its own.
func (r *rig) replayInto(within time.Duration, bytes int64) *rig {
	replayed := &rig{T: r.T}
	r.opts.Replay = &Replay{
		Within: within, Bytes: bytes,
		Open: func(_ frame.Kind, _ string, written time.Time) frame.Stream {
			return parser.New(replayed, parser.Options{Written: written})
		},
	}
	return replayed
}

func TestAReplayEndsWhereFollowingResumes(t *testing.T) {
	const lineBytes = int64(len("I0408 22:50:44.000100       1 server.go:148] 100\n"))
	for name, c := range map[string]struct {
		within time.Duration
		bytes  int64
		first  int
		whole  bool
	}{
		"everything":         {2 * time.Hour, 1 << 20, 0, true},
		"the recent files":   {time.Minute, 1 << 20, 100, true},
		"up to a plain file": {2 * time.Hour, 150 * lineBytes, 251, false},
		"up to an archive":   {2 * time.Hour, 250 * lineBytes, 200, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "0.log")
			for range 3 {
				r.write("0.log", 100)
				r.rotate("0.log")
			}
			r.age(stamped("0.log", 1) + ".gz")
			text := r.records(101)
			r.append("0.log", text[:len(text)-20])
			r.poll()
			replayed := r.replayInto(c.within, c.bytes)
			r.restart(func() { r.append("0.log", text[len(text)-20:]+r.records(5)) })
			r.wantAll()
			r.wantAll()
			whole := !r.tailer.Status()[0].Shortened
			if !slices.Equal(replayed.seen, r.seen[c.first:400]) || replayed.unparsed > 0 || whole != c.whole {
				t.Errorf("whole is %v with %d unparsed lines and the records %v", whole, replayed.unparsed, replayed.seen)
			}
			if want := float64(len(text)) + float64(305*lineBytes) - 110; r.metric("source_read_bytes_total") != want {
				t.Errorf("%v bytes were counted, want %v", r.metric("source_read_bytes_total"), want)
			}
		})
	}
}

func TestALogIsReplayedOnceWhenItCanFirstBeRead(t *testing.T) {
	r := newRig(t, "*.log")
	r.write("api.log", 30)
	r.wantAll()
	replayed := r.replayInto(time.Hour, 1<<20)
	r.restart(func() {
		r.write("api.log", 5)
		r.must(os.Chmod(r.path("api.log"), 0))
	})
	r.unprivileged(r.poll)
	r.must(os.Chmod(r.path("api.log"), 0o644))
	r.wantAll()
	r.rename("api.log", "renamed.log")
	if r.wantAll(); !slices.Equal(replayed.seen, r.seen[:30]) {
		t.Errorf("replayed %v", replayed.seen)
	}
}
