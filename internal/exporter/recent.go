package exporter

import (
	"slices"
	"sync"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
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
	// The tailer holds the lock while it feeds a record, and a reader while it reads.
	sync.Mutex
	summary *tables.Summary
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

func newRecent(window time.Duration, policy *privacy.Policy) *recent {
	opts := tables.Options{Policy: policy, Followed: true}
	if window > 0 {
		opts.Marks, opts.Requests = true, slowestKept
	}
	return &recent{
		summary: tables.New(new(analysis.Analysis), opts), logs: map[logName]*analysis.Log{},
		window: window, kept: max(window, leastKept),
	}
}

func (r *recent) open(name logName) (*analysis.Log, *analysis.Input) {
	r.Lock()
	defer r.Unlock()
	if r.logs[name] == nil {
		r.logs[name] = name.log()
	}
	return r.logs[name], r.summary.Analysis().Open(r.logs[name])
}

func (r *recent) span() analysis.Interval { return r.summary.Analysis().Span() }

// newest is the time of the newest record. One stamp from the future must not push all others out of the window.
func (r *recent) newest(now time.Time) time.Time {
	if last := r.span().End; last.Before(now) {
		return last
	}
	return now
}

func (r *recent) idle() (released bool) {
	r.Lock()
	defer r.Unlock()
	return r.summary.Analysis().Idle()
}

// Incidents returns all that are known, with the history. Any goroutine may call it.
func (e *Exporter) Incidents() []diagnosis.Incident {
	e.recent.Lock()
	defer e.recent.Unlock()
	return e.judge.all()
}

// Report calls use with the part of the live summary that lies in a window, and within Options.ReportWindow, with
// all incidents that are known, and the kinds of log that have had text but no record.
// The logs wait meanwhile, so use should only build its model, and must keep nothing of the summary.
// Any goroutine may call it. Callers take turns, and a scrape waits for none of them.
func (e *Exporter) Report(window tables.Window, use func(s *tables.Summary, found []diagnosis.Incident, foreign frame.Kind)) {
	r := e.recent
	r.readers.Lock()
	defer r.readers.Unlock()
	time.Sleep(time.Until(r.rested))
	r.Lock()
	defer r.Unlock()
	began := time.Now()
	if edge := r.newest(began).Add(-r.window); window.Since.Before(edge) && r.span().Start.Before(edge) && (window.Until.IsZero() || window.Until.After(edge)) {
		window.Since = edge
	}
	var foreign frame.Kind
	for name, log := range r.logs {
		if len(log.Skips)+len(log.Sources) > 0 && !slices.ContainsFunc(r.summary.Analysis().Of(name.kind), isSure) {
			foreign |= name.kind
		}
	}
	use(r.summary.Cut(window), e.judge.all(), foreign)
	r.rested = time.Now().Add(restFactor * time.Since(began))
}

// isSure is false of an apiserver that is only the first few lines of another program's log, which any of them may write.
func isSure(s *analysis.Source) bool {
	const few = 20
	if s.Kind != frame.Apiserver || s.Records > few || s.Current().Served || s.Current().Traced {
		return true
	}
	// k3s writes the lines of its datastore there too.
	return slices.ContainsFunc(s.Log.Sources, func(other *analysis.Source) bool { return other.Kind == frame.Etcd }) ||
		len(s.Log.Sources) == 1 && !slices.ContainsFunc(s.Log.Skips, func(skip analysis.Skip) bool { return skip.Reason == parser.UnparsedOtherProgram })
}
