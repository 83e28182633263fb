package analysis

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

const (
	// StartUp is how long after its first line an apiserver counts as starting.
	StartUp = 30 * time.Second
	// maxRuns is days of a crash loop.
	maxRuns = 1000
)

// Runs are the processes that an apiserver's log holds.
type Runs struct {
	// All are the latest, in the order of the log.
	All []*Run
	// These count all there were. A parallel start came while the run before still ran, and so is another apiserver's.
	Starts, Restarts, ParallelStarts int64
}

// Run is one process of an apiserver.
type Run struct {
	// Start is its version line, or else its first record. Version is empty without that line.
	Start   Place
	Version string
	// Follows says how it stands to the run before it, and Abrupt that that one logged no orderly shutdown.
	Follows Succession
	Abrupt  bool
	// Shutdown has no File unless it began one.
	Shutdown       Place
	Served, Traced bool
	// BeganStarting is set if its first moments are in the log, though the version line may be cut off.
	BeganStarting bool
	// Last is the time of its latest record.
	Last time.Time

	// address is what it first said that it serves on.
	address string
	// When time last jumped back, it went from leftAt to resumed.
	leftAt, resumed time.Time
}

// Succession is how a run stands to the one before it in the log.
type Succession uint8

// The successions.
const (
	FirstRun Succession = iota
	Restart
	// RestartByFile is a restart of which only the name of its file, or the title of its section, tells.
	RestartByFile
	Parallel
)

// Stage is the part of a run in which a record was written.
type Stage uint8

// The stages.
const (
	Running Stage = iota
	Starting
	Stopping
)

// IsRestart reports whether it took the place of the run before it.
func (r *Run) IsRestart() bool { return r.Follows == Restart || r.Follows == RestartByFile }

// Current returns the latest run.
func (r *Runs) Current() *Run { return r.All[len(r.All)-1] }

// Stage returns the part of its run in which the record was written.
func (f *Fact) Stage() Stage { return f.Source.Current().StageAt(f.Time) }

// StageAt returns the part of the run that a time lies in.
func (r *Run) StageAt(t time.Time) Stage {
	switch {
	// What lies well before the shutdown, though after it in the log, is another apiserver's.
	case r.Shutdown.File != nil && r.Shutdown.Time.Sub(t) <= ClockSlack:
		return Stopping
	case r.Version != "" && t.Sub(r.Start.Time).Abs() <= StartUp:
		return Starting
	}
	return Running
}

func (r *Run) jump(to time.Time) { r.leftAt, r.resumed, r.Last = r.Last, to, to }

// outlasts reports whether the run has logged after a start, which then is not its restart.
func (r *Run) outlasts(start time.Time) bool {
	const slack = time.Second
	// The lines before the version may have taken the time back already.
	return r.Last.Sub(start) > slack || start.Sub(r.resumed).Abs() <= StartUp && r.leftAt.Sub(start) > slack
}

func (s *Source) followRun(f *Fact) {
	if len(s.All) == 0 {
		s.All = append(s.All, &Run{Start: f.Place()})
	}
	switch f.Lifecycle {
	case parser.LifecycleStarted:
		s.start(f)
	case parser.LifecycleServing:
		s.serve(string(f.Text[:min(len(f.Text), 100)]))
	case parser.LifecycleShutdown:
		s.Current().Shutdown = f.Place()
	}
	run := s.Current()
	if f.Stopping && run.Shutdown.File == nil {
		run.Shutdown = f.Place()
	}
	run.BeganStarting = run.BeganStarting || f.Starting && f.Time.Sub(run.Start.Time) <= StartUp
	if f.Time.After(run.Last) {
		run.Last = f.Time
	}
	if f.Kind == parser.KindTrace {
		if !run.Traced && f.Container != "" {
			// The containers of one pod have the same flags.
			for _, other := range s.All {
				other.Traced = other.Traced || other.Version == ""
			}
		}
		run.Traced, run.Served = true, run.Served || f.Trace.Request != nil
	}
}

func (r *Runs) restartByFile(at Place) {
	if !r.Current().outlasts(at.Time) {
		r.begin(at, RestartByFile)
	}
}

// turnToContainer begins the run of a section of `minikube logs`. Those come in any order of time. A
// restart between them is not abrupt: a shutdown fills more lines than a section has, or none if the machine stopped.
func (s *Source) turnToContainer(f *Fact) {
	if s.container = f.Container; len(s.All) == 0 {
		return
	}
	s.clock.Previous, s.clock.undone = time.Time{}, nil
	traced := s.Current().Traced
	s.begin(f.Place(), RestartByFile)
	run := s.Current()
	run.Abrupt, run.Traced = false, traced
	for _, other := range s.All {
		if other.Follows == FirstRun && other.Start.Time.After(f.Time) {
			if run.Follows, other.Follows = FirstRun, RestartByFile; other.Version != "" {
				other.Follows = Restart
			}
		}
	}
}

func (s *Source) start(f *Fact) {
	switch last := s.Current(); {
	case last.outlasts(f.Time):
		s.begin(f.Place(), Parallel)
	case last.Version != "" || last.Served || last.Traced && f.Container == "" || last.Shutdown.File != nil || f.Time.Sub(last.Start.Time) > StartUp:
		s.begin(f.Place(), Restart)
	case last.Follows == RestartByFile:
		// A few lines come before the version, and those alone are no earlier run.
		last.Follows = Restart
	}
	s.Starts++
	run := s.Current()
	run.Start, run.Version, run.Traced = f.Place(), f.Version, s.analyzer.Apiserver.TracesConfirmed
}

func (r *Runs) begin(at Place, follows Succession) {
	if follows == Parallel {
		r.ParallelStarts++
	} else {
		r.Restarts++
	}
	r.All = append(r.All[max(len(r.All)-maxRuns+1, 0):], &Run{Start: at, Follows: follows, Abrupt: r.Current().Shutdown.File == nil})
}

// serve tells apiservers that start together, in a log merged by time, from a
// crash loop: a process says only once that it serves on an address.
func (r *Runs) serve(address string) {
	run := r.Current()
	if run.Served = true; run.address == "" {
		run.address = address
		return
	}
	for i, later := range slices.Backward(r.All) {
		if i == 0 || address != run.address || later.Follows == Restart && r.All[i-1].Served {
			return
		}
		if earlier := r.All[i-1]; later.Follows == Restart && later.Abrupt && earlier.Version != "" {
			earlier.Served, later.Follows = true, Parallel
			r.Restarts, r.ParallelStarts = r.Restarts-1, r.ParallelStarts+1
			return
		}
	}
}
