package parser

import (
	"bytes"
	"encoding/json"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/jsonscan"
)

// lineParser is the decoder of an apiserver's lines.
type lineParser struct {
	handler Handler
	clock   clock
	pids    pids
	s       state
	opts    Options
	// author is that of the current line.
	author author

	// Everything below is reused, so that hardly any record costs an allocation.
	record   Record
	trace    Trace
	request  Request
	line     RequestLine
	members  []jsonscan.Member // of the JSON record being read
	breaks   []int             // of a trace that came in one piece
	spans    [maxTraceDepth + 1]openSpan
	unparsed Unparsed
	message  []byte // the text of a JSON record
	unquoted []byte // the error inside "Unhandled Error"
}

// state is all that is carried from one line to the next. Its JSON form is part of
// the state file, beside the framer's: add fields, but never rename or reuse one.
type state struct {
	writer
	Parked []writer `json:"parked,omitempty"`
	// Spoken is set once a record has come from the file with the number File.
	Spoken bool `json:"spoken,omitempty"`
	File   int  `json:"spoken_file,omitempty"`
	// Container is that of the latest line, and Headless is set until a record of it has begun.
	Container string `json:"container,omitempty"`
	Headless  bool   `json:"headless,omitempty"`
	// Shown is set once a record has shown an apiserver, where another program was presumed.
	Shown bool `json:"shown,omitempty"`
	// Quoting is set while the latest record is about a webhook, whose words may go on over lines of any look.
	Quoting bool `json:"quoting,omitempty"`
	// Anchor is the Unix time of a recent record, from which the next takes its year.
	Anchor int64 `json:"anchor,omitempty"`
}

func (p *lineParser) Decode(l *frame.Line) bool {
	if !l.Program.MayBeApiserver() && l.Program.Kind()&p.opts.Kinds&frame.Controllers == 0 {
		if len(l.Raw) > 0 {
			p.reject(UnparsedOtherProgram, l.Raw, Position(l.Position))
		}
		return false
	}
	p.noteAuthor(l)
	if l.Pod != p.s.Pod {
		p.turnTo(l.Pod)
	}
	if container := l.Container(); container != p.s.Container {
		p.s.Container, p.s.Headless = container, container != ""
	}
	switch l.Form {
	case frame.Klog:
		p.klogLine(l)
	case frame.TraceLine:
		p.traceLine(l)
	case frame.JSON:
		p.jsonLine(l)
	default:
		p.headerless(l)
	}
	return true
}

// headerless takes a line that starts no record.
func (p *lineParser) headerless(l *frame.Line) {
	if l.Form != frame.Plain {
		l.AsPlain()
	}
	switch line, at := l.Raw, Position(l.Position); {
	case p.inValue() != nil:
		p.continueOpen(l)
	case len(bytes.TrimLeft(line, " \t>")) == 0:
	case p.takesReason(line):
	case p.lastWords(l), p.supervisorLine(l), p.serverLine(l), p.lineWithoutStamp(l):
	case isBinary(line):
		p.reject(UnparsedBinary, line, at)
	case p.s.Owner == ownerListing, p.s.Owner == ownerNone && beginsListing(line):
		p.s.Owner = ownerListing
		p.reject(UnparsedOtherProgram, line, at)
	case frame.Logrus(line) != nil, l.Program.IsController(), l.IsOtherUnits():
		p.reject(UnparsedOtherProgram, line, at)
	case p.s.Owner != ownerDone:
		p.reject(UnparsedNoHeader, line, at)
	}
}

func isBinary(line []byte) bool {
	const escape = 0x1b
	for _, c := range line[:min(len(line), 256)] {
		if c < '\t' || c > '\r' && c < ' ' && c != escape {
			return true
		}
	}
	return false
}

func beginsListing(line []byte) bool {
	return hasPrefix(line, `    "kind": "`) && hasSuffix(line, `List",`)
}

func (p *lineParser) Unread(reason frame.Reason, text []byte, at frame.Position) {
	p.reject(UnparsedReason(reason), text, Position(at))
}

func (p *lineParser) reject(reason UnparsedReason, text []byte, at Position) {
	const excerptBytes = 200
	p.unparsed = Unparsed{Reason: reason, Position: at, Excerpt: text[:min(len(text), excerptBytes)]}
	p.handler.Unparsed(&p.unparsed)
}

func (p *lineParser) Flush() {
	p.Idle()
	p.s.Owner = ownerNone
}

func (p *lineParser) MarshalJSON() ([]byte, error) { return json.Marshal(p.s) }

func (p *lineParser) UnmarshalJSON(data []byte) error {
	var s state
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	sound := len(s.Parked) <= maxParked && s.restore()
	for i := range s.Parked {
		sound = sound && s.Parked[i].restore()
	}
	if !sound {
		return frame.ErrContradiction
	}
	p.s = s
	return nil
}
