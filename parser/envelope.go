package parser

import (
	"bytes"
	"time"
)

// form is what a line holds after its prefix.
type form uint8

const (
	formNone form = iota
	formKlog
	formTraceLine
	formJSON
	formCRI
)

// maxPrefixBytes leaves room for a path, a pod's name and a time before the record.
const maxPrefixBytes = 512

// envelope is what is known of a line from around its text.
type envelope struct {
	position Position
	// stamp is an RFC 3339 time, parsed only for lines that start a record.
	stamp []byte
	// prefix is the length of what journald, stern and the like put before the record.
	prefix int
	// wrapped is set inside a CRI or JSON envelope, which never holds another.
	wrapped bool
}

// findStart is the one rule for every prefix: a record starts at the first
// thing that looks like one.
func findStart(line []byte) (int, form) {
	for i := range min(len(line), maxPrefixBytes) {
		var found form
		switch rest := line[i:]; rest[0] {
		case 'I', 'W', 'E', 'F':
			if hasStamp(rest) {
				found = formKlog
			}
		case 'T':
			if traceMarker(rest) != nil {
				found = formTraceLine
			}
		case '{':
			if hasPrefix(rest, `{"`) {
				found = formJSON
			}
		case '2':
			if _, ok := splitCRI(rest); ok {
				found = formCRI
			}
		case '"':
			// Whatever follows is quoted and escaped in a way that we do not know.
			return 0, formNone
		}
		if found != formNone {
			return i, found
		}
	}
	return 0, formNone
}

// line parses one physical line.
func (p *Parser) line(text []byte) {
	if len(text) > 0 && text[0] == 0 {
		text = bytes.TrimLeft(text, "\x00")
	}
	env := envelope{position: p.s.Next}
	env.position.Offset = max(env.position.Offset, 0)
	if cri, ok := splitCRI(text); ok && !p.s.Foreign {
		p.criLine(cri, &env)
		return
	}
	p.content(text, &env)
}

// content parses a line, or what an envelope held.
func (p *Parser) content(text []byte, env *envelope) {
	text = trimCR(text)
	at, form := findStart(text)
	if at > 0 && p.insideBareRecord(text[at:], env) {
		form = formNone
	}
	if form == formNone && !env.wrapped && p.section(text) {
		return
	}
	if p.s.Foreign || at > 0 && form != formNone && namesOtherProgram(text[:at]) {
		p.reject(UnparsedOtherProgram, text, env.position)
		return
	}
	if env.prefix = at; at > 0 && env.stamp == nil {
		env.stamp = findRFC3339(text[:at])
	}
	switch form {
	case formKlog:
		p.klogLine(text[at:], env)
	case formTraceLine:
		p.traceLine(text[at:], env)
	case formJSON:
		p.jsonLine(text, at, env)
	case formCRI:
		if cri, _ := splitCRI(text[at:]); !env.wrapped {
			p.criLine(cri, env)
			return
		}
		p.headerless(text, env)
	case formNone:
		p.headerless(text, env)
	}
}

// criLine is `<RFC 3339> <stream> <P or F>[:more tags] <content>`.
type criLine struct {
	stamp, content  []byte
	stdout, partial bool
}

func splitCRI(line []byte) (cri criLine, ok bool) {
	const shortestStamp, longestStamp = len("2006-01-02T15:04:05Z"), len(time.RFC3339Nano)
	if len(line) < shortestStamp || line[4] != '-' || line[10] != 'T' {
		return cri, false
	}
	space := shortestStamp + bytes.IndexByte(line[shortestStamp:min(len(line), longestStamp+1)], ' ')
	if space < shortestStamp {
		return cri, false
	}
	rest := line[space+1:]
	cri.stamp, cri.stdout = line[:space], hasPrefix(rest, "stdout ")
	if len(rest) < len("stderr F") || !cri.stdout && !hasPrefix(rest, "stderr ") {
		return cri, false
	}
	tag, rest := rest[7], rest[8:]
	cri.partial = tag == 'P'
	switch {
	case tag != 'P' && tag != 'F':
		return cri, false
	case len(rest) == 0 || rest[0] == '\r':
	case rest[0] == ' ':
		cri.content = rest[1:]
	case rest[0] == ':':
		_, cri.content, _ = bytes.Cut(rest, []byte{' '})
	default:
		return cri, false
	}
	return cri, true
}

func (p *Parser) criLine(cri criLine, env *envelope) {
	env.stamp = cri.stamp
	p.piece(cri.stdout, trimCR(cri.content), cri.partial, env)
}

// pieces is a line of one stream that the container runtime has split.
type pieces struct {
	Text     []byte   `json:"text,omitempty"`
	Stamp    []byte   `json:"stamp,omitempty"`
	Position Position `json:"position"`
	TooLong  bool     `json:"too_long,omitempty"`
}

func (s *pieces) waiting() bool { return len(s.Text) > 0 || s.TooLong }

// piece joins split lines. The two streams interleave, so each has its own.
func (p *Parser) piece(stdout bool, text []byte, partial bool, env *envelope) {
	env.wrapped = true
	s := &p.s.Stderr
	if stdout {
		s = &p.s.Stdout
	}
	if !s.waiting() {
		if !partial {
			p.content(text, env)
			return
		}
		s.Stamp, s.Position = append(s.Stamp[:0], env.stamp...), env.position
	}
	switch {
	case s.TooLong:
	case len(s.Text)+len(text) > maxLineBytes:
		p.reject(UnparsedLineTooLong, nil, s.Position)
		s.Text, s.TooLong = s.Text[:0], true
	default:
		s.Text = append(s.Text, text...)
	}
	if !partial {
		p.endPieces(s)
	}
}

func (p *Parser) endPieces(s *pieces) {
	if len(s.Text) > 0 {
		p.content(s.Text, &envelope{position: s.Position, stamp: s.Stamp, wrapped: true})
	}
	s.Text, s.Stamp, s.TooLong = s.Text[:0], s.Stamp[:0], false
}
