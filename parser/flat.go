package parser

import "bytes"

const (
	// lookahead is the most that startsRecord needs to see.
	lookahead = stampBytes + 1
	dateBytes = len("I0102")
)

// isGluedHeader reports whether a header follows other text without a blank, as
// `cat` leaves it after a file that lacks its last newline. After a quote or an escape it is inside a string.
func isGluedHeader(text []byte, at int) bool {
	return hasStamp(text[at:]) && !isBlank(text[at-1]) && text[at-1] != '"' && !hasSuffix(text[:at], `\n`)
}

func startsRecord(text []byte) bool {
	return hasStamp(text) || hasPrefix(text, `{"level":"`) || hasPrefix(text, `{"ts":`)
}

// ownMarker returns the "Trace[n]:" with which a record or trace line starts.
func ownMarker(text []byte) []byte {
	if hasStamp(text) {
		_, text, _ = splitKlog(text)
	}
	return traceMarker(text)
}

func (p *Parser) splitFlat(text []byte) {
	for len(text) > 0 {
		take := min(len(text), sampleBytes)
		p.s.Partial, text = append(p.s.Partial, text[:take]...), text[take:]
		p.cutRecords(false)
	}
}

// cutRecords parses each record in Partial whose end is known, and if final the last one too.
func (p *Parser) cutRecords(final bool) {
	text, start, i := p.s.Partial, 0, p.scanned
	for ; i < len(text); i++ {
		if text[i] > ' ' {
			continue
		}
		if text[i] != '\n' {
			rest := text[i+1:]
			if !final && len(rest) < lookahead && bytes.IndexByte(rest, '\n') < 0 {
				break
			}
			if at := i - dateBytes; at > start && isGluedHeader(text, at) {
				p.flatRecord(text[start:at])
				start = at
			}
			if !isBlank(text[i]) || !startsRecord(rest) {
				continue
			}
		}
		p.flatRecord(text[start:i])
		p.s.Next.Offset++
		if text[i] == '\n' {
			p.s.Next.Line++
		}
		start = i + 1
	}
	switch {
	case final:
		p.flatRecord(text[start:])
		start = i
	case p.s.Dropped > 0 && i-start > lookahead, i-start > maxLineBytes+lookahead:
		// The end may be the start of the next header.
		p.drop(i - start - lookahead)
		start = i - lookahead
	}
	if start > 0 {
		p.s.Partial = text[:copy(text, text[start:])]
	}
	p.scanned = i - start
}

// flatRecord gives a record its lines back and parses them.
func (p *Parser) flatRecord(text []byte) {
	size := int64(len(text))
	if p.s.Dropped > 0 || size > maxLineBytes {
		p.drop(len(text))
		p.s.Next.Offset += p.s.Dropped
		p.s.Dropped = 0
		return
	}
	if marker := ownMarker(text); marker != nil {
		from := bytes.Index(text, marker) + 1
		for {
			next := bytes.Index(text[from:], marker)
			if next < 0 {
				break
			}
			p.line(trimNextPrefix(text[:from+next]))
			text, from = text[from+next:], 1
		}
	}
	p.line(trimNextPrefix(text))
	p.s.Next.Offset += size
}

// trimNextPrefix drops the quote mark or CRI fields that began the next line before the log was flattened.
func trimNextPrefix(line []byte) []byte {
	line = bytes.TrimSpace(line)
	if hasSuffix(line, " stderr F") {
		line = line[:len(line)-len(" stderr F")]
		return line[:max(bytes.LastIndexByte(line, ' '), 0)]
	}
	return bytes.TrimSuffix(line, []byte(" >"))
}
