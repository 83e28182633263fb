package check

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// sample is a decode.Handler that counts what the files of one flag hold.
type sample struct {
	records map[frame.Kind]int
	newest  map[frame.Kind]time.Time
	// foreign lines are another program's, as in a journal, and unknown ones nobody's.
	foreign, unknown int
	// shown are the programs that some record is surely of.
	shown    frame.Kind
	analysis analysis.Analysis
	input    *analysis.Input
	// These count audit events: of requests that ended, of reads, of slow ones, and of those with latency annotations.
	ended, reads, slow, slowDivided int
}

func newSample() *sample {
	s := &sample{records: map[frame.Kind]int{}, newest: map[frame.Kind]time.Time{}}
	s.input = s.analysis.Open(analysis.Unnamed())
	return s
}

func (s *sample) count(kind frame.Kind, at time.Time) {
	if s.records[kind]++; at.After(s.newest[kind]) {
		s.newest[kind] = at
	}
}

func (s *sample) Record(r *parser.Record) {
	if s.count(r.Program.Kind(), r.Time); r.Guessed || r.Program == frame.UnknownProgram && r.ShowsAPI() {
		s.shown |= r.Program.Kind()
	}
	s.input.Record(r)
}

func (s *sample) Unparsed(u *parser.Unparsed) {
	if u.Reason == parser.UnparsedOtherProgram {
		s.foreign++
	} else {
		s.unknown++
	}
}

func (s *sample) Etcd(r *etcdlog.Record) {
	s.count(frame.Etcd, r.Time)
	s.shown |= frame.Etcd
}

func (s *sample) Audit(e *audit.Event) {
	// The apiserver divides the time of requests over 500 ms.
	const surelySlow = time.Second
	if s.count(frame.Audit, e.Time); e.Stage != audit.ResponseComplete {
		return
	}
	s.ended++
	verb := string(e.Verb)
	if verb == "get" || verb == "list" {
		s.reads++
	}
	// A watch is a stream, and so may be a subresource such as exec or log.
	if verb != "watch" && len(e.Resource) > 0 && len(e.Subresource) == 0 && e.Time.Sub(e.Received) > surelySlow {
		s.slow++
	}
	if e.Latency.Total > 0 {
		s.slowDivided++
	}
}
