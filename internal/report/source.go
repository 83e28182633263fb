package report

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// source reads one apiserver's log into a Builder.
type source struct {
	b     *Builder
	log   *savedlog.Log
	about Apiserver

	// These are dropped at the end of the log, so that many logs cost no more than one.
	analyzer   *analysis.Analyzer
	stalls     *stallWatch
	byProducts *byProducts

	run run
	// doubtful are the latest starts, if each came before the run before it had served.
	doubtful []succession
	// These are of the runs that have ended.
	everShown, everUntraced bool

	previous time.Time
	position parser.Position
	flat     bool
}

func newSource(b *Builder, log *savedlog.Log, name string) *source {
	s := &source{b: b, log: log, analyzer: new(analysis.Analyzer), byProducts: new(byProducts)}
	s.about = Apiserver{Name: cleanWhole(name), TracesConfirmed: true, EarlierRestarts: int64(log.EarlierRestarts()), Skipped: []Skip{}}
	for i := range log.Files {
		s.about.Files = append(s.about.Files, cleanWhole(log.Files[i].DisplayName()))
	}
	s.stalls = watchStalls(&s.analyzer.Stalls, s.keepStall)
	return s
}

// Record implements parser.Handler. The analysis sees what lies outside the window too: the version is there.
func (s *source) Record(r *parser.Record) {
	// The parser holds a trace that lacks its END for some records, so its time is no jump back.
	delayed := r.Position.File < s.position.File || r.Position.File == s.position.File && r.Position.Offset < s.position.Offset
	newRun := false
	for file := s.position.File + 1; file <= r.Position.File && s.about.Records > 0; file++ {
		newRun = newRun || s.log.BeginsRun(file)
	}
	s.follow(r, delayed)
	s.stalls.advance(r.Time)
	facts, failure := s.analyzer.Observe(r)

	began := r.Time
	if facts != nil {
		began = r.Trace.Start
	}
	shown := s.b.opts.Window.touches(began, r.Time)
	if newRun {
		s.restartByFile(r, shown)
	}
	if r.Kind == parser.KindLifecycle {
		s.lifecycle(r, shown)
	}
	s.run.note(r, shown, delayed)
	if r.Kind != parser.KindOther {
		s.weigh(r, failure, shown)
	}
	// A stall that touches the window counts whole, with what was logged of it outside.
	if isEtcdError(string(failure)) {
		s.stalls.event(eventEtcdError, r.Time)
	}
	if !shown {
		if facts != nil {
			s.witnessOnly(r, facts)
		}
		return
	}
	s.b.totals.Records++
	if facts != nil {
		s.trace(r, facts)
	}
	if failure != "" || r.Level > parser.Info || r.Kind != parser.KindOther || r.MissingNamespace != "" {
		s.failure(r, failure)
	}
}

// follow keeps track of the log's time span and shape.
func (s *source) follow(r *parser.Record, delayed bool) {
	a := &s.about
	if a.Records++; a.Records == 1 {
		a.First, a.Last, s.previous = s.b.local(r.Time), s.b.local(r.Time), r.Time
		if a.EarlierRestarts > 0 {
			s.b.runs.afterRestarts = s.evidence(r)
		}
	}
	switch {
	case r.Time.After(a.Last.Time):
		a.Last = s.b.local(r.Time)
	case s.previous.Sub(r.Time) > analysis.ClockSlack && !delayed:
		if a.TimeJumps++; s.b.runs.firstJump.File == "" {
			s.b.runs.firstJump = s.evidence(r)
		}
	}
	if r.Time.Before(a.First.Time) {
		a.First = s.b.local(r.Time)
	}
	if r.WrongZone && s.b.runs.wrongZone.File == "" {
		s.b.runs.wrongZone = s.evidence(r)
	}
	if delayed {
		return
	}
	s.flat = r.Position.File == s.position.File && (s.flat || r.Position.Line == s.position.Line)
	s.previous, s.position = r.Time, r.Position
}

// Unparsed implements parser.Handler.
func (s *source) Unparsed(u *parser.Unparsed) {
	i := slices.IndexFunc(s.about.Skipped, func(skip Skip) bool { return skip.Reason == string(u.Reason) })
	if i < 0 {
		i = len(s.about.Skipped)
		s.about.Skipped = append(s.about.Skipped, Skip{Reason: string(u.Reason), First: s.place(u.Position), Text: excerpt(u.Excerpt)})
	}
	s.about.Skipped[i].Count++
}

func (s *source) end() {
	s.settleDoubts()
	s.endByProducts()
	if s.endRun(&s.run); !s.everShown {
		s.about.TracesConfirmed = !s.everUntraced
	}
	s.stalls.end()
	s.analyzer, s.stalls, s.byProducts = nil, nil, nil
}

func (s *source) place(at parser.Position) Evidence {
	return Evidence{File: s.about.Files[at.File], Line: at.Line, Offset: at.Offset, flat: s.flat}
}

func (s *source) evidence(r *parser.Record) Evidence {
	e := s.place(r.Position)
	e.Time = s.b.local(r.Time)
	return e
}
