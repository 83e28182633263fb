// Package tables keeps facts in bounded memory: tallies in slices of time, from which come the tables and
// the time line of a report. They can be cut to a window, and are never judged.
package tables

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Options shape a Summary.
type Options struct {
	// Window leaves out what lies outside it, exactly. Cut does so afterwards, by whole slices.
	Window Window
	Only   Only
	// Requests is how many of the slowest keep their steps.
	Requests int
	// Marks keeps what only a chart of single requests needs.
	Marks bool
	// Followed is set if Forget will be called.
	Followed bool
	// Policy says which names and words are kept. Nil keeps all.
	Policy *privacy.Policy
}

// Summary is an analysis.Consumer. It is not safe for concurrent use.
type Summary struct {
	Options
	analysis *analysis.Analysis

	timeline
	slowest  slowest
	stalls   stalls
	marks    marks
	matches  matches
	kubelets *kubelets
	growth   map[*analysis.Source]*Growth
	// corrected is what audit events have moved between the causes of traces.
	corrected Spent
	scratch   []byte
}

// New returns a Summary of the facts that a has yet to give.
func New(a *analysis.Analysis, opts Options) *Summary {
	s := &Summary{Options: opts, analysis: a, slowest: slowest{limit: max(opts.Requests, 1)}, growth: map[*analysis.Source]*Growth{}}
	s.policy, s.kubelets = opts.Policy, &kubelets{named: map[string]*int64{}}
	if !opts.Followed {
		s.folded = new(Slice)
	}
	a.Attach(s)
	a.Stalls.OnForget = s.forgetStalls
	return s
}

// Analysis returns the stage that feeds the Summary.
func (s *Summary) Analysis() *analysis.Analysis { return s.analysis }

// Cut returns the part that lies in a window, which it widens to whole slices. It is only
// for reading, and shares memory with s: it is valid until the next fact.
func (s *Summary) Cut(w Window) *Summary {
	cut := *s
	cut.Window, cut.Slices, cut.folded, cut.corrected = w, nil, nil, Spent{}
	for _, slice := range s.Slices {
		if start, end := slice.Span(); w.Touches(start, end.Add(-1)) {
			cut.Slices, cut.Window = append(cut.Slices, slice), cut.Window.widen(start, end)
		}
	}
	cut.slowest.requests = slices.DeleteFunc(slices.Clone(s.slowest.requests), func(q *slowRequest) bool {
		return !cut.Window.Touches(q.Start.Time, q.at.Time)
	})
	return &cut
}

// Forget drops what came before a time, for a log that is followed for good.
func (s *Summary) Forget(before time.Time) {
	old := s.index(before.Unix())
	for _, slice := range s.Slices[:old] {
		s.size -= 1 + int64(slice.size)
	}
	s.Slices, s.latest, s.known = slices.Delete(s.Slices, 0, old), nil, nil
	s.kubelets.forget(before.Unix())
	kept := len(s.slowest.requests)
	if s.slowest.requests = slices.DeleteFunc(s.slowest.requests, func(q *slowRequest) bool { return q.at.Time.Before(before) }); len(s.slowest.requests) < kept {
		s.slowest.floor = 0
	}
	s.marks.all = slices.DeleteFunc(s.marks.all, func(m Mark) bool { return m.At.Time().Before(before) })
	s.stalls.hits = slices.DeleteFunc(s.stalls.hits, func(h *hit) bool { return h.End < before.UnixMicro() })
	s.stalls.forgotten, s.stalls.count, s.stalls.seconds = nil, 0, 0
}

// Record implements analysis.Consumer.
func (s *Summary) Record(f *analysis.Fact) {
	began := f.Time
	if f.Traced != nil {
		began = f.Trace.Start
	}
	// A stall that touches the window counts whole, with what was logged of it outside.
	if s.event(f); !s.Window.Touches(began, f.Time) {
		if f.Traced != nil {
			s.noteWait(f, s.Policy.Show(client, signal.Clean(f.Traced.Client)), resourceOf(f.Trace))
		}
		return
	}
	if s.at(f.Time).Records++; s.Only != (Only{}) {
		if f.Traced == nil || !s.Only.keeps(f.Traced.AuditID, f.Traced.Client) {
			return
		}
		s.matches.add(match{at: f.Place(), took: f.Trace.Items[0].Duration, text: "its trace", auditID: string(f.Traced.AuditID)})
	}
	for _, fault := range f.Faults {
		// A request is also cut off when its client leaves.
		if fault.Reason != parser.ReasonCutOff || f.Failure != "" || f.Kind != parser.KindError {
			s.fault(f.Place(), fault, f.Stage(), faultText(f))
		}
	}
	if f.Traced != nil {
		s.trace(f)
	}
	if f.Level > parser.Info || f.Kind > parser.KindTrace || f.MissingNamespace != "" {
		s.message(f)
	}
}

// Skipped implements analysis.Consumer. The analysis has counted it for its log.
func (*Summary) Skipped(*analysis.Log, parser.UnparsedReason) {}

// Controller implements analysis.Consumer.
func (s *Summary) Controller(f *analysis.ControllerFact) {
	if !s.Window.Touches(f.Place.Time, f.Place.Time) {
		return
	}
	if s.at(f.Place.Time).ControllerRecords++; f.Event != "" {
		s.tally(f.Place, ControllerEvents, []byte(f.Event), []byte(f.Answer)).add(PlaceOf(f.Place), 0, nil)
	}
}
