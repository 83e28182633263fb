package parser

import "bytes"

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
			if stampEnd, _ := splitCRI(rest); stampEnd > 0 {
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
	env := envelope{position: p.s.Next}
	env.position.Offset = max(env.position.Offset, 0)
	if len(text) > 0 && text[0] == '2' && !p.s.Foreign && p.criLine(text, &env) {
		return
	}
	p.content(text, &env)
}

// content parses a line, or what an envelope held. Nearly all are of the first two kinds.
func (p *Parser) content(text []byte, env *envelope) {
	switch text = trimCR(text); {
	case hasStamp(text) && !p.s.Foreign:
		p.klogLine(text, env)
	case p.s.Owner == ownerOpen && p.s.Open[len(p.s.Open)-1].goesOnWith(text):
		p.extendTrace(text)
	default:
		p.anyContent(bytes.TrimLeft(text, "\x00"), env)
	}
}

func (p *Parser) anyContent(text []byte, env *envelope) {
	at, form := findStart(text)
	if p.s.Pod != "" && !p.s.Foreign {
		// Whether the line goes on with a record depends on whose it is.
		p.notePod(text[:p.usualPrefix(text)])
	}
	if at > 0 && p.insideBareRecord(text[:at], text[at:], env) {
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
	if form == formKlog || form == formCRI {
		p.notePrefix(text[:at])
	}
	switch form {
	case formKlog:
		p.klogLine(text[at:], env)
	case formTraceLine:
		p.traceLine(text[at:], env)
	case formJSON:
		p.jsonLine(text, at, env)
	case formCRI:
		if env.wrapped || !p.criLine(text[at:], env) {
			p.headerless(text, env)
		}
	case formNone:
		p.headerless(text, env)
	}
}

// notePrefix takes what stands before a record.
func (p *Parser) notePrefix(prefix []byte) {
	if len(prefix) > 0 {
		p.s.Prefix = append(p.s.Prefix[:0], prefix...)
		p.notePod(prefix)
	}
}

// usualPrefix returns the length of a line's prefix, or 0, without a header to
// end it: it is like the latest record's, but for its time or its pod.
func (p *Parser) usualPrefix(line []byte) int {
	usual := p.s.Prefix
	if len(line) >= len(usual) && equalButForDigits(line[:len(usual)], usual) {
		return len(usual)
	}
	if !contains(usual, podPrefix) {
		return 0
	}
	end := 0
	for range bytes.Count(usual, []byte{' '}) {
		end = min(next(line, end, ' ')+1, len(line))
	}
	if end > maxPrefixBytes || !contains(line[:end], podPrefix) || namesOtherProgram(line[:end]) {
		return 0
	}
	return end
}

func equalButForDigits(a, b []byte) bool {
	for i := range a {
		if a[i] != b[i] && (!isDigit(a[i]) || !isDigit(b[i])) {
			return false
		}
	}
	return true
}
