package tailer

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// feed is one input and its parser.
type feed struct {
	parser *parser.Parser
	// heard is when it last gave data, and idle is set once the parser has been told of the silence since.
	heard time.Time
	idle  bool
}

func (t *Tailer) write(f *feed, data []byte, now time.Time) {
	_, _ = f.parser.Write(data)
	f.heard, f.idle, t.changed = now, false, true
	t.opts.Health.CountBytes(int64(len(data)))
}

func (t *Tailer) newParser(written time.Time) *parser.Parser {
	return parser.New(t.opts.Handler, parser.Options{Location: t.opts.Location, Written: written})
}

func (f *feed) waiting() bool { return f.parser != nil && !f.idle && f.parser.Pending() }

func (t *Tailer) feeds(yield func(*feed) bool) {
	for _, l := range t.logs {
		if !yield(&l.feed) {
			return
		}
	}
	for _, p := range t.pipes {
		if !yield(&p.feed) {
			return
		}
	}
}

// takeIdleRecords returns the time until the next poll is due.
func (t *Tailer) takeIdleRecords(now time.Time) time.Duration {
	if now.Sub(t.lastPoll) >= idleAfter {
		// The silence was ours. Files have just been read, but the rest of a line may be waiting in a pipe.
		for _, p := range t.pipes {
			p.heard = now
		}
	}
	t.lastPoll = now
	wait := restInterval
	if now.Sub(t.started) < restAfter {
		wait = scanInterval
	}
	for f := range t.feeds {
		if now.Sub(f.heard) < restAfter {
			wait = min(wait, scanInterval)
		}
		if t.takeIdleRecord(f, now); f.waiting() {
			wait = min(wait, idleAfter-now.Sub(f.heard))
		}
	}
	return wait
}

func (t *Tailer) takeIdleRecord(f *feed, now time.Time) {
	if f.waiting() && now.Sub(f.heard) >= idleAfter {
		f.parser.Idle()
		f.idle, t.changed = true, true
	}
}
