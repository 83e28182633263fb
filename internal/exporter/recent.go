package exporter

import (
	"sync"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/summary"
)

const (
	// leastKept is what the incidents need, however short the page's window is.
	leastKept = 2 * time.Hour
	// slowestKept is how many requests keep their steps for the page.
	slowestKept = 50
	// restFactor leaves the tailer three quarters of the time, however many read the page.
	restFactor = 3
)

// recent is the summary of the last hours. It has an analysis of its own, because after
// a restart it reads text again that the metrics have counted, and must not touch their state.
type recent struct {
	// The tailer holds the lock while it feeds a block, and a reader while it reads.
	sync.Mutex
	summary *summary.Summary
	// logs lets the replay of a file and its following be one log.
	logs map[logName]*analysis.Log
	// window is the page's, and kept the summary's.
	window, kept time.Duration

	// readers is held by the one whose turn it is, which begins at rested.
	readers sync.Mutex
	rested  time.Time
}

type logName struct {
	kind frame.Kind
	path string
}

func (n logName) log() *analysis.Log {
	return &analysis.Log{Origin: logfile.OriginOf(n.path), Kind: n.kind, Files: []analysis.File{{Name: n.path, Followed: true}}}
}

func newRecent(window time.Duration) *recent {
	var opts summary.Options
	if window > 0 {
		opts = summary.Options{Marks: true, Requests: slowestKept}
	}
	return &recent{
		summary: summary.New(new(analysis.Analysis), opts), logs: map[logName]*analysis.Log{},
		window: window, kept: max(window, leastKept),
	}
}

// open returns a stream that is safe to feed while the summary has readers. decoder makes it around the summary's Input.
func (r *recent) open(name logName, decoder func(*analysis.Input) frame.Stream) frame.Stream {
	r.Lock()
	defer r.Unlock()
	if r.logs[name] == nil {
		r.logs[name] = name.log()
	}
	return &lockedStream{Stream: decoder(r.summary.Analysis().Open(r.logs[name])), lock: r, log: r.logs[name]}
}

// newest is the time of the newest record. One stamp from the future must not push all others out of the window.
func (r *recent) newest(now time.Time) time.Time {
	if last := r.summary.Span().Last; last.Before(now) {
		return last
	}
	return now
}

func (r *recent) idle() (released bool) {
	r.Lock()
	defer r.Unlock()
	return r.summary.Analysis().Idle()
}

// Report calls use with the part of the live summary that lies in a window, and within Options.ReportWindow.
// The logs wait meanwhile, so use should only build its model, and must keep nothing of the summary.
// Any goroutine may call it. Callers take turns, and a scrape waits for none of them.
func (e *Exporter) Report(window summary.Window, use func(*summary.Summary)) {
	r := e.recent
	r.readers.Lock()
	defer r.readers.Unlock()
	time.Sleep(time.Until(r.rested))
	r.Lock()
	defer r.Unlock()
	began := time.Now()
	if edge := r.newest(began).Add(-r.window); window.Since.Before(edge) && r.summary.Span().First.Before(edge) {
		window.Since = edge
	}
	use(r.summary.Cut(window))
	r.rested = time.Now().Add(restFactor * time.Since(began))
}
