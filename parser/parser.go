// Package parser turns the bytes of a kube-apiserver log into typed records.
//
// It reads klog text and JSON from Kubernetes 1.18 on, bare or inside any
// envelope, and needs no hint about which. It knows nothing of files, metrics
// or the wall clock, and its output does not depend on how the input is cut
// into writes.
//
// The package internal/frame cuts the bytes into lines. Those pass through:
//
//	lines.go          which kind of line it is
//	pods.go           which apiserver wrote it
//	klog.go, json.go  the record's header
//	multiline.go      records that take several lines
//	trace.go          traces
//	programs.go       the records of Kubernetes' other programs
//	crash.go          a dying process's last words
//	excerpt.go        other lines without a klog header that tell something
//	message.go        every other record
//	catalog.go        the messages that tell their cause
package parser

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// These limits bound the parser's memory whatever it reads. All lie well above
// what an apiserver writes; docs/limits.md states them for users.
const (
	maxRecordBytes = frame.MaxLineBytes + 64<<10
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
	// Kinds are the programs whose records are wanted. None means the apiserver.
	Kinds frame.Kind
	// Presumed wrote the records that do not show their program, until one shows an apiserver. The default is the apiserver.
	Presumed frame.Program
	// Location is the zone of the apiserver's clock. Nil means UTC.
	Location *time.Location
	// Written is a time less than a year after the first record, such as the
	// file's modification time. It gives the year until a trace does.
	Written time.Time
}

// Parser reads one log, which may go on through several rotated files. It is
// not safe for concurrent use.
type Parser struct{ framer *frame.Framer }

// New returns a Parser that reports to h.
func New(h Handler, opts Options) *Parser {
	return &Parser{frame.New(NewDecoder(h, opts), frame.Options{})}
}

// Write parses the next bytes of the log. It never fails: what cannot be read
// goes to the handler as Unparsed.
func (p *Parser) Write(b []byte) (int, error) { return p.framer.Write(b) }

// NextFile says that the next byte is the first of a rotated file's successor.
// A partial line and an open trace carry over.
func (p *Parser) NextFile() { p.framer.NextFile() }

// Pending reports whether the parser holds text that Idle may release.
func (p *Parser) Pending() bool { return p.framer.Pending() }

// Idle says that the writer has been silent for some seconds. klog writes each
// record in one piece, so a bare line without its newline and a trace without
// its END are taken as they are. A container runtime always finishes its
// lines, so half of one still waits.
func (p *Parser) Idle() { p.framer.Idle() }

// Flush says that the input has ended, or that some of it is missing: whatever
// the parser holds is taken as it is.
func (p *Parser) Flush() { p.framer.Flush() }

// MarshalJSON saves the parser between two writes, unfinished text included.
func (p *Parser) MarshalJSON() ([]byte, error) { return p.framer.MarshalJSON() }

// UnmarshalJSON puts a new Parser where the one that was saved had stopped.
func (p *Parser) UnmarshalJSON(data []byte) error { return p.framer.UnmarshalJSON(data) }
