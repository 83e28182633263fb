// Package analysis turns records into facts. It is the one place that knows which
// apiserver and which run a record is of, where a request's time went, and what
// a stall is. Every command counts these facts, so their numbers agree.
package analysis

import (
	"bytes"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// MaxApiservers is how many are kept apart in one saved log, or in all that are followed.
const MaxApiservers = 64

// Analysis follows the logs of one cluster. The zero value is ready. It is not safe for concurrent use.
type Analysis struct {
	// Sources are in the order in which each first wrote.
	Sources []*Source
	// Stalls are those of all apiservers together, unless Apart is set.
	Stalls Stalls
	// Apart gives each apiserver stalls of its own, as an exporter on each node would see them.
	Apart bool
	// Saved keeps every source, where a followed log forgets the apiserver that has been silent longest.
	Saved bool
	// Unfinished, unless it is nil, gets each list and watch as it begins, and OnlyTraced each request that only its trace tells of.
	Unfinished, OnlyTraced func(*Request)

	consumers []Consumer
	// restored are the apiservers of a state file that have not written since.
	restored []savedApiserver
	fact     Fact

	// asked are the kinds of the logs that have been opened.
	asked    frame.Kind
	join     join
	half     half
	etcd     etcdNotes
	etcdFact EtcdFact
	// renewalFailed has the controllers that have told of a lost lease, and are about to say so again as they exit.
	renewalFailed []string
}

// Consumer receives facts. A fact and its slices are valid only during the call.
type Consumer interface {
	Record(*Fact)
	Request(*Request)
	Etcd(*EtcdFact)
	Controller(*ControllerFact)
	// Skipped is a line of a log that was skipped or cut.
	Skipped(*Log, parser.UnparsedReason)
}

// Fact is a record of an apiserver's log, with what it means among the others.
type Fact struct {
	*parser.Record
	Source *Source
	file   *File

	// Traced is set for a trace, and Stalled is the part of its waits that no earlier trace had shown.
	Traced  *TraceFacts
	Stalled time.Duration
	// Failure is set for an error that no other record has stood for.
	Failure parser.ErrorKind
	// Overall is set when what Analysis.Overall returns may have changed.
	Overall *Process
}

// Place is where and when something was logged. Line is 0 if it is not known, and then Offset is not either.
type Place struct {
	Time         time.Time
	Source       *Source
	File         *File
	Line, Offset int64
}

// Place returns where the record is.
func (f *Fact) Place() Place { return f.file.place(f.Time, f.Source, f.Position) }

// Leftover reports whether the record is an error line that comes with a failed or a canceled request, and names no cause.
// A client that left, and controllers that race each other and try again, explain themselves.
func (f *Fact) Leftover() bool {
	return f.Kind == parser.KindRoutine && f.Level == parser.Error && !f.Everyday &&
		!bytes.Contains(f.Text, []byte("context canceled")) && !bytes.Contains(f.Text, []byte("Operation cannot be fulfilled")) &&
		!slices.ContainsFunc(f.Faults, func(f parser.Fault) bool { return f.Kind != parser.FaultTimeout })
}

// Attach adds a consumer.
func (a *Analysis) Attach(c Consumer) { a.consumers = append(a.consumers, c) }

// Of returns the sources of one kind.
func (a *Analysis) Of(kind frame.Kind) []*Source {
	return slices.DeleteFunc(slices.Clone(a.Sources), func(s *Source) bool { return s.Kind != kind })
}

// Overall is the latest start among the apiservers. Its traces are confirmed only if all of theirs are.
func (a *Analysis) Overall() Process {
	var latest Process
	all := a.apiservers()
	confirmed := len(all) > 0
	for _, s := range all {
		if confirmed = confirmed && s.Analyzer.Apiserver.TracesConfirmed; !s.Analyzer.Apiserver.Started.Before(latest.Started) {
			latest = s.Analyzer.Apiserver
		}
	}
	latest.TracesConfirmed = confirmed
	return latest
}

// Analysis lets it be read into by itself.
func (a *Analysis) Analysis() *Analysis { return a }

// Span returns the times of the earliest and the latest record.
func (a *Analysis) Span() (span Interval) {
	for i, source := range a.Sources {
		if i == 0 || source.First.Before(span.Start) {
			span.Start = source.First
		}
		if source.Last.After(span.End) {
			span.End = source.Last
		}
	}
	return span
}
