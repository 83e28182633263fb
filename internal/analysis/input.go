package analysis

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// ClockSlack is how far stamps run backwards in a log that is in order: klog takes the time before its lock.
const ClockSlack = 10 * time.Second

// Input takes the records of one Log, in their order. It is a decode.Handler.
type Input struct {
	a   *Analysis
	log *Log

	// These are of the latest record of an apiserver.
	apiserver *Source
	position  parser.Position

	audit, etcd, manager, scheduler *Source
}

// Open returns the Input for a log.
func (a *Analysis) Open(log *Log) *Input {
	for i := range a.restored {
		a.restored[i].open = a.restored[i].open || a.restored[i].Log == log.Origin.Log
	}
	a.asked |= log.Kind
	return &Input{a: a, log: log}
}

func (in *Input) file(at parser.Position) *File {
	return &in.log.Files[min(at.File, len(in.log.Files)-1)]
}

// Record implements parser.Handler.
func (in *Input) Record(r *parser.Record) {
	if r.Program.IsController() {
		in.controller(r)
		return
	}
	s, first := in.apiserver, in.apiserver == nil
	other := first || r.Pod != "" && r.Pod != s.pod
	if other {
		s = in.a.source(in.log, frame.Apiserver, r.Pod)
		in.apiserver = s
		in.a.asked |= frame.Apiserver
	}
	if r.Kind == parser.KindWebhookFailure || r.Kind == parser.KindWebhookEcho {
		r = s.analyzer.asFirstOrEcho(r)
	}
	f := &in.a.fact
	f.Record, f.Source, f.file, f.Traced, f.Stalled, f.Failure, f.Overall = r, s, in.file(r.Position), nil, 0, "", nil

	// A delayed record's time is no jump back. Offsets cannot tell, as an export is read in the order of its times.
	if !r.Delayed && r.Position.File >= in.position.File {
		// A followed log is one run's, and a saved one says which files begin another.
		if r.Container != s.container {
			s.turnToContainer(f)
		} else if s.Records > 0 && (first && s.Current().Start.File.Name != f.file.Name ||
			r.Position.File > in.position.File && in.beginsRun(r.Position.File)) {
			s.restartByFile(f.Place())
		}
		if r.Position.Line == in.position.Line && r.Position.File == in.position.File {
			f.file.Flat = true
		}
		in.position = r.Position
		s.followClock(f)
	}
	if r.WrongZone && s.WrongZone.File == nil {
		s.WrongZone = f.Place()
	}
	s.count(r.Time)

	if r.Kind > parser.KindRoutine || len(r.Faults) > 0 {
		before := s.analyzer.Apiserver.TracesConfirmed
		if f.Traced, f.Failure = s.analyzer.Observe(r); f.Traced != nil {
			for _, wait := range f.Traced.Waits {
				f.Stalled += s.stalls.Add(s.clock.stall(wait))
			}
		}
		other = other || before != s.analyzer.Apiserver.TracesConfirmed || r.Lifecycle == parser.LifecycleStarted
	}
	if s.followRun(f); other {
		f.Overall = new(in.a.Overall())
	}
	for _, c := range in.a.consumers {
		c.Record(f)
	}
	if f.Traced != nil || r.RequestLine != nil || len(in.a.join.waiting) > 0 {
		in.a.joinRecord(f)
	}
}

func (in *Input) beginsRun(upTo int) bool {
	files := in.log.Files
	return slices.ContainsFunc(files[min(in.position.File+1, len(files)):min(upTo+1, len(files))], func(f File) bool { return f.NewRun })
}

// Unparsed implements parser.Handler.
func (in *Input) Unparsed(u *parser.Unparsed) {
	log := in.log
	i := slices.IndexFunc(log.Skips, func(skip Skip) bool { return skip.Reason == u.Reason })
	if i < 0 {
		first := in.file(u.Position).place(time.Time{}, nil, u.Position)
		i, log.Skips = len(log.Skips), append(log.Skips, Skip{Reason: u.Reason, First: first, Excerpt: string(u.Excerpt)})
	}
	log.Skips[i].Count++
	for _, c := range in.a.consumers {
		c.Skipped(log, u.Reason)
	}
}
