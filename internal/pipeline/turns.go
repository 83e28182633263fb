package pipeline

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

const (
	// mostOpen logs are read at a time, as each takes a megabyte or so. Those that begin later wait for one to end.
	mostOpen = 256
	// headStart lets the other logs pass a log's first record, which they may hold a little out of turn.
	headStart = 2 * time.Second
)

// turn is a log's place in the queue.
type turn struct {
	// at is the time of the record with which it waits, and zero until it has come to its first.
	at time.Time
	// rank settles ties for the log that began first, so that a copy never overtakes its original. It is 0 until then.
	rank int
}

func (t turn) compare(other turn) int {
	return cmp.Or(t.at.Compare(other.at), cmp.Compare(uint(t.rank-1), uint(other.rank-1)))
}

// takeTurns reads logs together, in the order of their records' times, until all have ended or one has failed.
// Each runs up to its first record before any gives one, so the Analysis knows which kinds to wait for.
func takeTurns(logs []*reading) {
	type waiting struct {
		*reading
		resume func() (struct{}, bool)
	}
	var queue []waiting
	for ranks := 0; len(logs)+len(queue) > 0; {
		var w waiting
		if len(logs) > 0 && len(queue) < mostOpen {
			w.reading, logs = logs[0], logs[1:]
			var stop func()
			w.resume, stop = iter.Pull(w.read)
			defer stop()
		} else {
			w, ranks = queue[0], ranks+1
			queue, w.turn.rank = slices.Delete(queue, 0, 1), cmp.Or(w.turn.rank, ranks)
		}
		if w.next = nil; len(queue) > 0 {
			w.next = &queue[0].turn
		}
		if _, more := w.resume(); more {
			at := len(queue)
			for at > 0 && queue[at-1].turn.compare(w.turn) > 0 {
				at--
			}
			queue = slices.Insert(queue, at, w)
		} else if w.failed() {
			return
		}
	}
}

// awaitTurn returns once no other log has an earlier record.
func (r *reading) awaitTurn(t time.Time) {
	if r.turn.at = t; r.turn.rank == 0 {
		r.turn.at = t.Add(headStart)
	}
	if r.stop == nil && (r.turn.rank == 0 || r.next != nil && r.turn.compare(*r.next) > 0) && !r.yield(struct{}{}) {
		r.stop = errStopped
	}
}
