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
//	programs.go       which program wrote a record
//	crash.go          a dying process's last words
//	excerpt.go        other lines without a klog header that tell something
//	message.go        every other record
//	catalog.go        the messages that tell their cause
package parser

import (
	"cmp"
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

// Handler receives what the parser finds. An event and its slices are valid only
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
	// Framing adds the decoders of the other logs that share its files.
	Framing frame.Options
}

// New returns a frame.Stream that reports to h. What it cannot read goes there too, as Unparsed.
func New(h Handler, opts Options) *frame.Framer {
	p := &lineParser{handler: h, opts: opts}
	p.opts.Kinds, p.clock = cmp.Or(opts.Kinds, frame.Apiserver), newClock(opts, &p.s.Anchor)
	return frame.New(p, opts.Framing)
}
