// Package decode hands each line of a log to the decoder that knows its grammar.
package decode

import (
	"cmp"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Handler receives the records of every decoder.
type Handler interface {
	parser.Handler
	Audit(*audit.Event)
	Etcd(*etcdlog.Record)
}

// Options say what to decode, and supply what the lines leave out.
type Options struct {
	// Kinds are the logs whose lines are wanted. None means the apiserver's.
	Kinds frame.Kind
	// Presumed, Location and Written are as in parser.Options.
	Presumed frame.Program
	Location *time.Location
	Written  time.Time
	// Saved is as in frame.Options.
	Saved bool
}

// New returns a Stream that reports to h.
func New(h Handler, opts Options) frame.Stream {
	framing := frame.Options{Saved: opts.Saved, StripBodies: audit.StripBodies}
	if opts.Kinds == frame.Audit {
		framing.StripBodies = stripAuditLine
	}
	if opts.Kinds&frame.Audit != 0 {
		// An apiserver whose audit backend fails prints the lost events into its own log, in the legacy format.
		framing.Decoders = append(framing.Decoders, &auditLines{handler: h, legacy: opts.Kinds&frame.Apiserver == 0})
	}
	if opts.Kinds&frame.Etcd != 0 {
		lines := &etcdLines{handler: h, alone: opts.Kinds == frame.Etcd, written: opts.Written}
		lines.decoder.Location = opts.Location
		framing.Decoders = append(framing.Decoders, lines)
	}
	if opts.Kinds != 0 && opts.Kinds&(frame.Apiserver|frame.Controllers) == 0 {
		return frame.New(&otherLines{handler: h}, framing)
	}
	return parser.New(h, parser.Options{
		Kinds: opts.Kinds, Presumed: cmp.Or(opts.Presumed, opts.Kinds.Controller()), Location: opts.Location, Written: opts.Written, Framing: framing,
	})
}
