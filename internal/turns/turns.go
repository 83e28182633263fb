// Package turns reads several logs together, in the order of their records' times. The trace and the audit event of
// one request are known to be one, and a fault in one log to explain another's, only if they are read close together.
package turns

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

// Queue lets one reader run at a time. The zero value is ready.
type Queue struct {
	running *reader
	// waiting is in the order of the turns to come.
	waiting []*reader
}

type reader struct {
	// at is the time of the record with which it waits, and zero until it has come to its first.
	at time.Time
	// rank settles ties for the log that began first, so that a copy never overtakes its original. It is 0 until then.
	rank   int
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
}

func (r *reader) isAfter(other *reader) bool {
	return cmp.Or(r.at.Compare(other.at), cmp.Compare(uint(r.rank-1), uint(other.rank-1))) > 0
}

// Run returns when all reads have ended, or one has failed. Each runs up to its first record before any gives one, so that all logs are open by then.
func (q *Queue) Run(reads []func() (failed bool)) {
	if len(reads) == 1 {
		reads[0]()
		return
	}
	var stops []func()
	for ranks, failed := 0, false; len(reads)+len(q.waiting) > 0 && !failed; {
		r := new(reader)
		if len(reads) > 0 && len(q.waiting) < mostOpen {
			read := reads[0]
			resume, stop := iter.Pull(func(yield func(struct{}) bool) {
				r.yield = yield
				failed = read()
			})
			r.resume, stops, reads = resume, append(stops, stop), reads[1:]
		} else {
			r, ranks = q.waiting[0], ranks+1
			q.waiting, r.rank = slices.Delete(q.waiting, 0, 1), cmp.Or(r.rank, ranks)
		}
		q.running = r
		if _, more := r.resume(); more {
			at := len(q.waiting)
			for at > 0 && q.waiting[at-1].isAfter(r) {
				at--
			}
			q.waiting = slices.Insert(q.waiting, at, r)
		}
	}
	*q = Queue{}
	for _, stop := range stops {
		stop()
	}
}

// HasWaiting reports whether a read is in the midst of Await.
func (q *Queue) HasWaiting() bool { return len(q.waiting) > 0 }

// Await returns once no other read has an earlier record, and reports whether to read on. Outside of Run it returns at once.
func (q *Queue) Await(t time.Time) bool {
	r := q.running
	if r == nil {
		return true
	}
	if r.at = t; r.rank == 0 {
		r.at = t.Add(headStart)
	}
	return r.rank > 0 && (len(q.waiting) == 0 || !r.isAfter(q.waiting[0])) || r.yield(struct{}{})
}
