// Package parser turns the bytes of a kube-apiserver log into typed records.
//
// It reads klog text and JSON from Kubernetes 1.18 on, bare or inside any
// envelope, and needs no hint about which. It knows nothing of files, metrics
// or the wall clock, and its output does not depend on how the input is cut
// into writes.
//
// Bytes pass through one stage per file of this package:
//
//	encoding.go           byte-order marks and UTF-16
//	layout.go             whether the log is in lines
//	lines.go, flat.go     lines, or the records of a log that has lost its newlines
//	envelope.go           prefixes, with cri.go for the container runtime's
//	programs.go, pods.go  whose line it is
//	klog.go, json.go      the record's header
//	multiline.go          records that take several lines
//	trace.go              traces
//	crash.go              a dying process's last words
//	message.go            every other record
package parser

import (
	"encoding/json"
	"fmt"
	"time"
)

// These limits bound the parser's memory whatever it reads. All lie well above
// what an apiserver writes; docs/limits.md states them for users.
const (
	maxLineBytes   = 1 << 20
	maxRecordBytes = maxLineBytes + 64<<10
	maxTraceItems  = 1000
	maxTraceDepth  = 32
)

// Handler receives what a Parser finds. An event and its slices are valid only
// during the call: copy what you keep. Its strings may be kept as they are.
type Handler interface {
	Record(*Record)
	Unparsed(*Unparsed)
}

// Options supply what a klog header leaves out.
type Options struct {
	// Location is the zone of the apiserver's clock. Nil means UTC.
	Location *time.Location
	// Written is a time less than a year after the first record, such as the
	// file's modification time. It gives the year until a trace does.
	Written time.Time
}

// Parser reads one log, which may go on through several rotated files. It is
// not safe for concurrent use.
type Parser struct {
	handler Handler
	clock   clock
	s       state

	// scanned is how much of s.Partial is known to hold no boundary.
	scanned int

	// Everything below is reused, so that hardly any record costs an allocation.
	record    Record
	trace     Trace
	request   Request
	breaks    []int // of a trace that came in one piece
	spans     [maxTraceDepth + 1]openSpan
	unparsed  Unparsed
	decoded   []byte // UTF-16 as UTF-8
	unwrapped []byte // the line inside a JSON envelope
	message   []byte // the text of a JSON record
	unquoted  []byte // the error inside "Unhandled Error"
}

// state is all that a Parser carries from one write to the next. Its JSON form
// is part of the state file: add fields, but never rename or reuse one.
type state struct {
	// Next is where Partial starts.
	Next Position `json:"next"`
	// Files counts the calls of NextFile.
	Files int `json:"files,omitempty"`
	// Begun is set once the first bytes of the current file have been looked at; until then they wait in Lead.
	Begun    bool     `json:"begun,omitempty"`
	Lead     []byte   `json:"lead,omitempty"`
	Encoding encoding `json:"encoding,omitempty"`
	// HalfRune is the end of a write that stopped inside a character.
	HalfRune []byte `json:"half_rune,omitempty"`

	Layout layout `json:"layout,omitempty"`
	Sample sample `json:"sample,omitzero"`
	// Partial is text whose end has not been seen.
	Partial []byte `json:"partial,omitempty"`
	// Dropped counts the bytes thrown away of a line that is too long.
	Dropped int64 `json:"dropped,omitempty"`

	Stdout pieces `json:"stdout,omitzero"`
	Stderr pieces `json:"stderr,omitzero"`
	// Foreign is set inside another program's section of a dump.
	Foreign bool `json:"foreign,omitempty"`

	writer
	Parked []writer `json:"parked,omitempty"`
	// Spoken is set once a record has come from the current file.
	Spoken bool `json:"spoken,omitempty"`
	// Prefix is what stood before the latest record that had one.
	Prefix []byte `json:"prefix,omitempty"`
	// Anchor is the Unix time of a recent record, from which the next takes its year.
	Anchor int64 `json:"anchor,omitempty"`
}

// New returns a Parser that reports to h.
func New(h Handler, opts Options) *Parser {
	p := &Parser{handler: h}
	p.clock = newClock(opts, &p.s.Anchor)
	p.s.Next.Line = 1
	return p
}

// Write parses the next bytes of the log. It never fails: what cannot be read
// goes to the handler as Unparsed.
func (p *Parser) Write(b []byte) (int, error) {
	n := len(b)
	if !p.s.Begun {
		take := min(n, leadBytes-len(p.s.Lead))
		p.s.Lead, b = append(p.s.Lead, b[:take]...), b[take:]
		if len(p.s.Lead) < leadBytes {
			return n, nil
		}
		p.beginFile()
	}
	p.frame(p.decode(b))
	return n, nil
}

// NextFile says that the next byte is the first of a rotated file's successor.
// A partial line and an open trace carry over.
func (p *Parser) NextFile() {
	p.beginFile()
	p.s.Begun, p.s.Spoken = false, false
	p.s.Files++
}

// Pending reports whether the parser holds text that Idle may release.
func (p *Parser) Pending() bool {
	if len(p.s.Partial) == 0 {
		return len(p.s.Lead) > 0 || p.hasOpen()
	}
	return p.s.Layout != layoutLines || standsAlone(p.s.Partial)
}

// Idle says that the writer has been silent for some seconds. klog writes each
// record in one piece, so a bare line without its newline and a trace without
// its END are taken as they are. A container runtime always finishes its
// lines, so half of one still waits.
func (p *Parser) Idle() {
	p.beginFile()
	p.settleLayout()
	if len(p.s.Partial) > 0 && (p.s.Layout == layoutFlat || standsAlone(p.s.Partial)) {
		p.endPartial()
	}
	if len(p.s.Partial) == 0 && !p.s.Stdout.waiting() && !p.s.Stderr.waiting() {
		p.closeEveryPod()
	}
}

// Flush says that the input has ended, or that some of it is missing: whatever
// the parser holds is taken as it is.
func (p *Parser) Flush() {
	p.beginFile()
	p.s.HalfRune = nil
	p.settleLayout()
	p.endPartial()
	p.endPieces(&p.s.Stdout)
	p.endPieces(&p.s.Stderr)
	p.closeEveryPod()
	p.s.Owner = ownerNone
}

// MarshalJSON saves the parser between two writes, unfinished text included.
func (p *Parser) MarshalJSON() ([]byte, error) {
	return json.Marshal(p.s)
}

// UnmarshalJSON puts a new Parser where the one that was saved had stopped.
func (p *Parser) UnmarshalJSON(data []byte) error {
	var s state
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("restoring the parser: %w", err)
	}
	sound := len(s.Lead) < leadBytes && s.Sample.Bytes >= 0 && s.Sample.Bytes <= sampleBytes && len(s.Parked) <= maxParked && s.restore()
	for i := range s.Parked {
		sound = sound && s.Parked[i].restore()
	}
	if !sound {
		return fmt.Errorf("restoring the parser: %d bytes of saved state contradict themselves", len(data))
	}
	p.s = s
	return nil
}

func (p *Parser) reject(reason UnparsedReason, text []byte, at Position) {
	const excerptBytes = 200
	p.unparsed = Unparsed{Reason: reason, Position: at, Excerpt: text[:min(len(text), excerptBytes)]}
	p.handler.Unparsed(&p.unparsed)
}
