package tailer

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// input is a log or a pipe, and the stream that takes its bytes.
type input struct {
	stream frame.Stream
	// lastData is when it last gave data, and idle is set once the stream has been told of the silence since.
	lastData time.Time
	idle     bool
}

func (s *source) write(f *input, data []byte, now time.Time) {
	_, _ = f.stream.Write(data)
	f.lastData, f.idle, s.tailer.changed = now, false, true
	s.health.CountBytes(int64(len(data)))
}

func (f *input) waiting() bool { return f.stream != nil && !f.idle && f.stream.Pending() }

// patience is the silence after which the stream takes what it holds as it is.
func (f *input) patience() time.Duration {
	// On a starved node the runtime stops for many seconds between two lines of a trace.
	const midRecord = 30 * time.Second
	if f.stream.MidRecord() {
		return midRecord
	}
	return idleAfter
}

func (t *Tailer) inputs(yield func(*input) bool) {
	for l := range t.logs {
		if !yield(&l.input) {
			return
		}
	}
	for _, p := range t.pipes {
		if !yield(&p.input) {
			return
		}
	}
}

// takeIdleRecords returns the time until the next poll is due. A file is known to have been silent only until this one began.
func (t *Tailer) takeIdleRecords(began, now time.Time) time.Duration {
	if now.Sub(t.lastPoll) >= idleAfter {
		// The silence was ours. Files have just been read, but the rest of a line may be waiting in a pipe.
		for _, p := range t.pipes {
			p.lastData = now
		}
	}
	t.lastPoll = now
	wait := restInterval
	if now.Sub(t.started) < restAfter {
		wait = scanInterval
	}
	for f := range t.inputs {
		if now.Sub(f.lastData) < restAfter {
			wait = min(wait, scanInterval)
		}
		if t.takeIdleRecord(f, began); f.waiting() {
			wait = min(wait, f.patience()-now.Sub(f.lastData))
		}
	}
	return wait
}

func (t *Tailer) takeIdleRecord(f *input, now time.Time) {
	if f.waiting() && now.Sub(f.lastData) >= f.patience() {
		f.stream.Idle()
		f.idle, t.changed = true, true
	}
}
