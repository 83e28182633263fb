package parser

import "bytes"

// layout says whether newlines separate a log's records. In a log that went
// through a form field or an unquoted shell variable only spaces do, and a
// header in mid-line starts a record. Anywhere else such a header is text,
// which a client may have written.
type layout string

const (
	layoutUnknown layout = ""
	layoutLines   layout = "lines"
	layoutFlat    layout = "flat"
)

const (
	// sampleBytes at the start of a file decide its layout.
	sampleBytes = 64 << 10
	// manyRecords on one line are more than a User-Agent, which is cut at 1 KiB, can hold.
	manyRecords = 48
)

// sample is the evidence on a file's layout so far.
type sample struct {
	Bytes int `json:"bytes"`
	// Single counts the lines with one record, or one line of a trace.
	Single int `json:"single"`
	// Doubt is set once a line has held several. From there on the text waits for the decision.
	Doubt bool `json:"doubt"`
}

// takeSample returns the text that lies beyond the sample. Lines that read the
// same in both layouts pass at once, so that a quiet log is not held up.
func (p *Parser) takeSample(text []byte) []byte {
	s := &p.s.Sample
	if s.Bytes == 0 {
		text = p.skipHole(text)
	}
	take := min(len(text), sampleBytes-s.Bytes)
	s.Bytes += take
	fresh, rest := text[:take], text[take:]
	for !s.Doubt {
		head, tail, found := bytes.Cut(fresh, []byte{'\n'})
		if !found {
			break
		}
		held := len(p.s.Partial)
		p.s.Partial = append(p.s.Partial, head...)
		records := countRecords(p.s.Partial)
		if s.Doubt = records > 1; s.Doubt {
			p.s.Partial = p.s.Partial[:held]
			break
		}
		s.Single += records
		p.endPartial()
		p.s.Next.Offset++
		p.s.Next.Line++
		fresh = tail
	}
	p.s.Partial = append(p.s.Partial, fresh...)
	if s.Bytes == sampleBytes {
		p.decideLayout()
	}
	return rest
}

// settleLayout decides before the sample is full, if anything depends on it.
func (p *Parser) settleLayout() {
	if p.s.Layout == layoutUnknown && (p.s.Sample.Doubt || countRecords(p.s.Partial) > 1) {
		p.decideLayout()
	}
}

func (p *Parser) decideLayout() {
	single, several, joined := p.s.Sample.Single, 0, 0
	for line := range bytes.Lines(p.s.Partial) {
		if records := countRecords(line); records > 1 {
			several++
			joined += records
		} else {
			single += records
		}
	}
	p.s.Layout = layoutLines
	if several > single || joined >= manyRecords && joined > single {
		p.s.Layout = layoutFlat
	}
	held := p.s.Partial
	p.s.Partial, p.s.Sample = nil, sample{}
	p.frame(held)
}

// countRecords counts the records and trace lines that start in a line.
func countRecords(line []byte) int {
	at, form := findStart(line)
	if form == formNone {
		// A paste may start anywhere, far from the first header.
		at = -1
	}
	if marker := ownMarker(line[max(at, 0):]); form == formKlog && marker != nil && bytes.Count(line, marker) == 1 {
		// A trace's first line alone. What looks like a header in it came from the client.
		return 1
	}
	records := 0
	for i := at + 1; i < len(line); i++ {
		if i > 0 && isBlank(line[i-1]) && startsRecord(line[i:]) {
			if records == 0 && form == formKlog && ownMarker(line[at:]) == nil && isQuoted(line[at:], i-at) {
				return 1
			}
			records++
		}
	}
	switch form {
	case formNone:
		return records
	case formCRI:
		// Its content is counted already.
		return max(records, 1)
	case formJSON:
		var object jsonObject
		if object.scan(line[at:]) && len(bytes.TrimSpace(object.rest)) == 0 {
			return 1
		}
	case formKlog, formTraceLine:
		if marker := ownMarker(line[at:]); marker != nil {
			records += bytes.Count(line, marker) - 1
		}
	}
	return records + 1
}

// joinedRecords deals with a line, in a log that is in lines, whose message may hold further records.
// Many of them are a flattened log that was appended, and are read; it reports whether they were.
// A few may as well be a client's text, so they are only counted as a warning.
func (p *Parser) joinedRecords(line, message []byte, env *envelope) bool {
	if p.s.Layout == layoutFlat || env.wrapped || hasPrefix(message, `"HTTP"`) {
		return false
	}
	headers := 0
	for from := len("I0102 15:04:05"); from < len(message); from++ {
		next := bytes.IndexByte(message[from:], '.')
		if next < 0 {
			break
		}
		from += next
		if at := from - len("I0102 15:04:05"); hasStamp(message[at:]) {
			if headers == 0 && traceMarker(message) == nil && isQuoted(message, at) {
				// No log was appended here, however many follow.
				headers = 1
				break
			}
			headers++
		}
	}
	if headers >= manyRecords {
		p.readFlattened(line)
		return true
	}
	if headers > 0 {
		p.reject(UnparsedJoinedRecords, line, env.position)
	}
	return false
}

// isQuoted reports whether an index lies within a quoted string. That is where
// a record other than a trace has a client's text, such as a path of any length.
func isQuoted(text []byte, at int) bool {
	for from := 0; from <= at; {
		quote := bytes.IndexByte(text[from:at], '"')
		if quote < 0 {
			return false
		}
		length := stringEnd(text[from+quote:])
		if length < 0 {
			break
		}
		from += quote + length
	}
	return true
}

// readFlattened reads one line as a flattened log.
func (p *Parser) readFlattened(line []byte) {
	layout, partial, scanned, next := p.s.Layout, p.s.Partial, p.scanned, p.s.Next
	p.s.Layout, p.s.Partial, p.scanned = layoutFlat, bytes.Clone(line), 0
	p.cutRecords(true)
	p.s.Layout, p.s.Partial, p.scanned, p.s.Next = layout, partial, scanned, next
}
