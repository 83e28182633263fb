package exporter

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/cluster"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tailer"
)

const (
	// The logs are judged at the shortest interval that takes no more than a quarter of a percent of the time, as the garbage costs as much again.
	// The longest still opens an incident within 15 s of its evidence.
	shortestInterval, longestInterval, intervalPerCost = 3 * time.Second, 8 * time.Second, 400
	// behindBytes is more than a log gains between two polls.
	behindBytes = 16 << 20
	// lateBy is how long after the newest record a line of another log may still come, as in a batch of the audit log.
	lateBy = time.Minute
)

// judge keeps the incidents up with the followed logs. It runs on the reader's goroutine, and shares the lock of recent.
type judge struct {
	// leaving is set once the exporter has been told to stop.
	leaving atomic.Bool
	*diagnosis.Judge
	recorder *signal.Recorder
	recent   *recent
	tracker  *incidents.Tracker
	status   func() []tailer.Status
	// cluster is nil without peers.
	cluster *cluster.Cluster
	// skipBacklog leaves out the incidents that were over at the start.
	skipBacklog bool

	// news is set while there are blocks that no judgement has seen, and the next is due at next.
	news bool
	next time.Time
	// joined is when peers that start with us have had the time to send their backlog. Nothing is judged for good before.
	joined time.Time
	// sealed is when the recorder last handed on its blocks.
	sealed time.Time
	// newest is the time of the newest record, and read is when we read it, by our own clock.
	newest, read time.Time
	// heard is the time of the latest event in any node's audit log.
	heard time.Time
}

func newJudge(r *recent, opts Options, status func() []tailer.Status) *judge {
	j := &judge{Judge: diagnosis.NewJudge(r.summary.Policy), recent: r, tracker: incidents.NewTracker(opts.Users), status: status, skipBacklog: opts.FromEnd}
	j.tracker.Person = r.summary.Policy.Person
	j.recorder = signal.Record(r.summary.Analysis(), r.summary.Policy, func(b signal.Block) {
		j.news = true
		if j.Take(b); j.cluster != nil {
			j.cluster.Publish(b)
		}
	})
	j.recorder.Node = opts.Node
	return j
}

// begin judges the backlog. Its quiet began when it was last written, and not now that we have read it.
func (j *judge) begin(now time.Time) {
	for _, log := range j.status() {
		if log.LastData.After(j.read) {
			j.read = log.LastData
		}
	}
	if j.read.After(now) {
		j.read = now
	}
	if j.cluster != nil {
		j.joined = now.Add(lateBy)
	}
	j.recent.Lock()
	if j.newest = j.recent.span().End; j.skipBacklog && !j.newest.IsZero() {
		j.tracker.Skip(j.recent.newest(now))
	}
	j.recent.summary.Analysis().Flush()
	j.recorder.Flush()
	j.receive(now)
	j.judge(now)
	j.tracker.EndBacklog(j.newest, j.read)
	j.recent.Unlock()
	j.tick(now, false)
}

// tick must come at least every few seconds, and be told if anything has been read. It reports whether there is something new to save.
func (j *judge) tick(now time.Time, read bool) (changed bool) {
	j.recent.Lock()
	defer j.recent.Unlock()
	if newest := j.recent.span().End; newest.After(j.newest) {
		j.newest, j.read = newest, now
	}
	due := !now.Before(j.next)
	// Peers must not wait for our next judgement, and then for their own.
	if due || j.leaving.Load() || now.Sub(j.sealed) >= shortestInterval {
		j.recorder.Idle()
		j.sealed = now
	}
	if due {
		if j.receive(now); j.news {
			began := time.Now()
			j.judge(now)
			j.next = now.Add(min(max(intervalPerCost*time.Since(began), shortestInterval), longestInterval))
		}
	} else if read || j.news {
		// What has not been judged may keep an incident open.
		return false
	}
	clocks := incidents.Clocks{Now: now, Logs: j.newest.Add(now.Sub(j.read)), Heard: j.heard, Joined: j.joined}
	if clocks.Logs.After(now) {
		clocks.Logs = now
	}
	for _, audit := range j.recent.summary.Analysis().Of(frame.Audit) {
		if audit.Last.After(clocks.Heard) {
			clocks.Heard = audit.Last
		}
	}
	return j.tracker.Show(clocks)
}

func (j *judge) judge(now time.Time) {
	var lag int64
	for _, log := range j.status() {
		lag += log.LagBytes
	}
	// The logs are read one after the other, so one that is behind may yet tell of any time.
	newest := slices.MinFunc([]time.Time{j.newest, now}, time.Time.Compare)
	caughtUp := lag < behindBytes && !newest.IsZero()
	if caughtUp && !now.Before(j.joined) {
		j.Settle(signal.MomentOf(newest.Add(-lateBy)))
	}
	read := j.read
	if j.newest.After(now) {
		// A stamp from the future hides that newer records have come.
		read = now
	}
	j.news = false
	if j.tracker.Update(j.Incidents(false), read); caughtUp {
		j.tracker.Settle(newest)
		j.Forget(newest.Add(-j.recent.kept))
		j.recent.summary.Forget(newest.Add(-j.recent.kept))
	}
	if j.cluster != nil {
		j.cluster.Tell(j.tracker.Outlines())
	}
}
