package parser

import "bytes"

// frame cuts text into lines or, in a flattened log, into records.
func (p *Parser) frame(text []byte) {
	if p.s.Layout == layoutUnknown {
		text = p.takeSample(text)
	}
	switch p.s.Layout {
	case layoutLines:
		p.splitLines(text)
	case layoutFlat:
		p.splitFlat(text)
	case layoutUnknown:
	}
}

func (p *Parser) splitLines(text []byte) {
	for from := 0; from < len(text); {
		if text[from] == 0 {
			from = len(text) - len(p.skipHole(text[from:]))
			continue
		}
		line := text[from:]
		end := bytes.IndexByte(line, '\n')
		switch {
		case end < 0:
			p.keep(line)
			return
		case len(p.s.Partial) == 0 && p.s.Dropped == 0 && end <= maxLineBytes:
			// The usual case: the line is parsed where it lies.
			p.line(line[:end])
			p.s.Next.Offset += int64(end)
		default:
			p.keep(line[:end])
			p.endPartial()
		}
		p.s.Next.Offset++
		p.s.Next.Line++
		from += end + 1
	}
}

// skipHole passes over the NULs that copytruncate leaves before the first new
// line when the writer does not append. They may be gigabytes, and are no line.
func (p *Parser) skipHole(text []byte) []byte {
	rest := bytes.TrimLeft(text, "\x00")
	hole := text[:len(text)-len(rest)]
	if len(p.s.Partial) == 0 && p.s.Dropped == 0 {
		p.s.Next.Offset += int64(len(hole))
	} else {
		p.keep(hole)
	}
	return rest
}

// keep adds to the unfinished line, unless that makes it too long.
func (p *Parser) keep(text []byte) {
	if p.s.Dropped == 0 && len(p.s.Partial)+len(text) <= maxLineBytes {
		p.s.Partial = append(p.s.Partial, text...)
		return
	}
	p.drop(len(p.s.Partial) + len(text))
	p.s.Partial = p.s.Partial[:0]
}

// drop accounts for bytes of a line that is too long, and reports the line once.
func (p *Parser) drop(size int) {
	if p.s.Dropped == 0 {
		p.reject(UnparsedLineTooLong, nil, p.s.Next)
	}
	p.s.Dropped += int64(size)
}

// endPartial takes the unfinished line as finished.
func (p *Parser) endPartial() {
	switch {
	case p.s.Layout == layoutFlat:
		p.cutRecords(true)
		return
	case len(p.s.Partial) > 0:
		p.line(p.s.Partial)
	}
	p.s.Next.Offset += int64(len(p.s.Partial)) + p.s.Dropped
	p.s.Partial, p.s.Dropped, p.scanned = p.s.Partial[:0], 0, 0
}

// crossFiles decides from the first text of a file whether it goes on with the
// previous file's last line. A saved log often lacks its last newline, and a
// writer that rotates by size may stop in mid-line; a record at the very start
// tells the two apart.
func (p *Parser) crossFiles(lead []byte) {
	at, form := findStart(lead)
	_, held := findStart(p.s.Partial)
	enveloped := held == formCRI || held == formJSON
	if at == 0 && form != formNone && (form == formCRI || form == held || !enveloped) {
		p.settleLayout()
		p.endPartial()
	}
	if len(p.s.Partial) == 0 && p.s.Dropped == 0 {
		p.s.Layout, p.s.Sample = layoutUnknown, sample{}
	}
	// The carried text counts as if it stood just before the new file.
	p.s.Next = Position{File: p.s.Files, Line: 1, Offset: -int64(len(p.s.Partial)) - p.s.Dropped}
}

// standsAlone reports whether a line can be taken without its newline.
func standsAlone(line []byte) bool {
	at, form := findStart(line)
	switch form {
	case formKlog, formTraceLine:
		return true
	case formJSON:
		var object jsonObject
		return object.scan(line[at:]) && object.isRecord()
	default:
		return false
	}
}
