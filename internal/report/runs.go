package report

import (
	"cmp"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// startUp is how long after its first line an apiserver counts as starting.
const startUp = 30 * time.Second

// run is one process of an apiserver, from a start to the next.
type run struct {
	// start has no File in a log that begins in mid-run.
	start             Evidence
	version           string
	serving, stopping bool
	traced            bool
	// restarted is set if only the name of its file says that it is a new process.
	restarted bool
	// shown is set if the window holds any of its records.
	shown bool
	// address is what it first said that it serves on, and stopped when it began to shut down.
	address string
	stopped time.Time
	// first is the time of its first record.
	first time.Time
	// latest is the time of its latest record. When time last jumped back, it went from leftAt to resumed.
	latest, leftAt, resumed time.Time
}

// succession is a start that follows another run in the log.
type succession struct {
	last  run
	at    Evidence
	shown bool
}

// phase is the part of a run in which a record was written.
type phase uint8

const (
	phaseRunning phase = iota
	phaseStartUp
	phaseShutdown
)

// runs is what the starts and ends of all apiservers have shown within the window.
type runs struct {
	restarts, abrupt, shutdowns, neverServed, crashes, parallel Occurrences
	// unseenStart is set if the time of some restart is only that of the first record after it.
	unseenStart bool
	// untraced are the runs that may have written no traces.
	untraced             []untracedRun
	firstJump, wrongZone Evidence
	// afterRestarts is the first record of a log whose name tells of restarts before it.
	afterRestarts Evidence
}

type untracedRun struct {
	apiserver, version string
	start              Evidence
}

func (r *run) note(record *parser.Record, shown, delayed bool) {
	if r.shown = r.shown || shown; r.first.IsZero() {
		r.first = record.Time
	}
	switch step := record.Time.Sub(r.latest); {
	case step < -analysis.ClockSlack && !delayed:
		r.leftAt, r.resumed, r.latest = r.latest, record.Time, record.Time
	case step > 0:
		r.latest = record.Time
	}
	if record.Kind == parser.KindTrace {
		r.traced = true
		r.serving = r.serving || record.Trace.Request != nil
	}
}

func (r *run) started() bool { return r.start.File != "" }

func (r *run) starting(now time.Time) bool {
	return r.started() && now.Sub(r.start.Time.Time).Abs() <= startUp
}

func (r *run) phaseAt(now time.Time) phase {
	switch {
	// What lies well before the shutdown, though after it in the log, is another apiserver's.
	case r.stopping && r.stopped.Sub(now) <= analysis.ClockSlack:
		return phaseShutdown
	case r.starting(now):
		return phaseStartUp
	}
	return phaseRunning
}

// outlasts reports whether the run has logged after a start, which then is not its restart.
func (r *run) outlasts(start time.Time) bool {
	const slack = time.Second
	// The lines before the version may have taken the time back already.
	justResumed := start.Sub(r.resumed).Abs() <= startUp
	return r.latest.Sub(start) > slack || justResumed && r.leftAt.Sub(start) > slack
}

func (s *source) lifecycle(r *parser.Record, shown bool) {
	switch r.Lifecycle {
	case parser.LifecycleStarted:
		s.beginRun(r, shown)
	case parser.LifecycleServing:
		s.beginServing(r)
	case parser.LifecycleShutdown:
		s.run.stopping, s.run.stopped = true, r.Time
		s.stalls.event(eventShutdown, r.Time)
		if shown {
			s.b.runs.shutdowns.add(s.evidence(r), nil)
		}
	case parser.LifecycleAPIRegistered:
		// The built-in groups are registered before the apiserver serves.
		if s.run.serving || !s.run.started() {
			s.stalls.event(eventAPIRegistered, r.Time)
		}
	case parser.LifecycleClusterIPAllocated:
		s.b.failures.noteService(r.Text, s.evidence(r))
	}
}

// restartByFile takes the first record of another process's file, whose start may have been rotated away.
func (s *source) restartByFile(r *parser.Record, shown bool) {
	if s.run.outlasts(r.Time) {
		return
	}
	s.about.breaks = append(s.about.breaks, analysis.Interval{Start: s.run.latest, End: r.Time})
	s.settleDoubts()
	s.countRestart(succession{s.run, s.evidence(r), shown})
	s.run = run{restarted: true}
}

func (s *source) beginRun(r *parser.Record, shown bool) {
	at, last := s.evidence(r), s.run
	next := succession{last, at, shown}
	const mostDoubts = 16
	switch {
	case last.outlasts(r.Time):
		s.settleDoubts()
		s.countParallel(next)
	case last.started() && !last.serving && !last.stopping:
		if s.doubtful = append(s.doubtful, next); len(s.doubtful) == mostDoubts {
			s.settleDoubts()
		}
	// A few lines come before the version, and those alone are no earlier run.
	case last.started() || last.serving || last.stopping || last.traced || !last.first.IsZero() && r.Time.Sub(last.first) > startUp:
		s.settleDoubts()
		s.countRestart(next)
	}
	s.about.Starts++
	s.about.Version = clean(r.Version)
	s.run = run{start: at, version: s.about.Version, traced: s.analyzer.Apiserver.TracesConfirmed}
	s.stalls.event(eventStartUp, r.Time)
	if shown {
		s.b.marks.add(markStart, r.Time, 0, mark{what: s.about.Version, who: s.about.Name, where: at})
	}
}

// beginServing tells apiservers that start together, in a log merged by time, from a
// crash loop: a process says only once that it serves on an address.
func (s *source) beginServing(r *parser.Record) {
	address := excerpt(r.Text)
	if n := len(s.doubtful); n > 0 && address == s.run.address {
		other := s.doubtful[n-1]
		other.last.serving, s.doubtful = true, s.doubtful[:n-1]
		s.countParallel(other)
	}
	s.run.serving, s.run.address = true, cmp.Or(s.run.address, address)
}

func (s *source) settleDoubts() {
	for _, next := range s.doubtful {
		s.countRestart(next)
	}
	s.doubtful = s.doubtful[:0]
}

func (s *source) countParallel(next succession) {
	s.endRun(&next.last)
	if s.about.ParallelStarts++; next.shown {
		s.b.runs.parallel.add(next.at, nil)
	}
}

func (s *source) countRestart(next succession) {
	s.endRun(&next.last)
	if s.about.Restarts++; next.shown {
		s.b.runs.restarts.add(next.at, nil)
		if !next.last.stopping {
			s.b.runs.abrupt.add(next.at, nil)
		}
	}
}

func (s *source) endRun(r *run) {
	all := &s.b.runs
	s.everShown, s.everUntraced = s.everShown || r.shown, s.everUntraced || !r.traced
	if r.shown && !r.traced && s.about.TracesConfirmed {
		s.about.TracesConfirmed = false
		all.untraced = append(all.untraced, untracedRun{s.about.Name, r.version, r.start})
	}
	all.unseenStart = all.unseenStart || r.shown && r.restarted
	if r.shown && r.started() && !r.serving {
		all.neverServed.add(r.start, nil)
	}
}
