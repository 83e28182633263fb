package report

import (
	"time"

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
	// shown is set if the window holds any of its records.
	shown bool
}

// runs is what the starts and ends of all apiservers have shown within the window.
type runs struct {
	restarts, abrupt, shutdowns, neverServed, crashes Occurrences
	// untraced are the runs that may have written no traces.
	untraced  []untracedRun
	firstJump Evidence
}

type untracedRun struct {
	apiserver, version string
	start              Evidence
}

func (r *run) note(record *parser.Record, shown bool) {
	r.shown = r.shown || shown
	if record.Kind == parser.KindTrace {
		r.traced = true
		r.serving = r.serving || record.Trace.Request != nil
	}
}

func (r *run) started() bool { return r.start.File != "" }

func (r *run) starting(now time.Time) bool {
	return r.started() && now.Sub(r.start.Time.Time).Abs() <= startUp
}

func (s *source) lifecycle(r *parser.Record, shown bool) {
	switch r.Lifecycle {
	case parser.LifecycleStarted:
		s.beginRun(r, shown)
	case parser.LifecycleServing:
		s.run.serving = true
	case parser.LifecycleShutdown:
		s.run.stopping = true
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

func (s *source) beginRun(r *parser.Record, shown bool) {
	at, last := s.evidence(r), s.run
	// A few lines come before the version, and those alone are no earlier run.
	restart := last.started() || last.serving || last.stopping || last.traced || r.Time.Sub(s.about.First.Time) > startUp
	if restart {
		s.endRun()
		s.about.Restarts++
	}
	s.about.Starts++
	s.about.Version = clean(r.Version)
	s.run = run{start: at, version: s.about.Version, traced: s.analyzer.Apiserver.TracesConfirmed}
	s.stalls.event(eventStartUp, r.Time)
	if !shown {
		return
	}
	s.b.marks.add(markStart, r.Time, 0, mark{what: s.about.Version, who: s.about.Name, where: at})
	if restart {
		s.b.runs.restarts.add(at, nil)
		if !last.stopping {
			s.b.runs.abrupt.add(at, nil)
		}
	}
}

func (s *source) endRun() {
	r, all := &s.run, &s.b.runs
	s.everShown, s.everUntraced = s.everShown || r.shown, s.everUntraced || !r.traced
	if r.shown && !r.traced && s.about.TracesConfirmed {
		s.about.TracesConfirmed = false
		all.untraced = append(all.untraced, untracedRun{s.about.Name, r.version, r.start})
	}
	if r.shown && r.started() && !r.serving {
		all.neverServed.add(r.start, nil)
	}
}
