package parser

import (
	"bytes"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// One apiserver writes each trace in one piece, but syslog mixes the lines of
// several without naming their pods. So a trace that lacks its END outlasts a
// few other records, unless it is large.
const (
	maxOpenRecords   = 4
	maxOpenAge       = 32
	largeRecordBytes = 64 << 10
)

// openRecord is a record whose first line says that more will follow.
type openRecord struct {
	Header header `json:"header"`
	Source []byte `json:"source"`
	Text   []byte `json:"text"`
	// Marker is the length of the "Trace[n]:" with which Text starts, or 0.
	Marker int `json:"marker,omitempty"`
	// Prefix is the length of what stood before its first line.
	Prefix int `json:"prefix,omitempty"`
	// Wrapped is set when it came in an envelope. Otherwise an envelope within it is text.
	Wrapped bool `json:"wrapped,omitempty"`
	// Age counts the records that have begun since.
	Age int `json:"age,omitempty"`

	// breaks are the newlines in Text that a marker follows.
	breaks []int
}

func (r *openRecord) goesOnWith(line []byte) bool {
	return r.Marker > 0 && bytes.HasPrefix(line, r.Text[:r.Marker])
}

// inMidValue reports whether the next line, whatever it looks like, goes on with
// this record. In a trace that is so only when a value had a newline in it.
func (r *openRecord) inMidValue() bool {
	if r.Marker == 0 || r.Header.Cut {
		return r.Marker == 0 && failedChecks(r.Text) == nil
	}
	const clock = " (15:04:05.000)"
	text := bytes.TrimRight(r.Text, "]")
	timed := len(text) > len(clock) && hasSuffix(text[:len(text)-len(clock)+len(" (")], "ms (") && hasSuffix(text, ")")
	return !timed && !hasSuffix(text, "s):") && !contains(r.Text[:min(len(r.Text), 2048)], oldStartLabel)
}

// inValue returns the open record that the next line without a header belongs to, or nil.
func (p *lineParser) inValue() *openRecord {
	if p.s.Owner == ownerOpen && p.s.Open[len(p.s.Open)-1].inMidValue() {
		return &p.s.Open[len(p.s.Open)-1]
	}
	return nil
}

// owner is saved as a number, so the order stays.
type owner uint8

const (
	ownerNone owner = iota
	// ownerOpen is the last of the open records.
	ownerOpen
	// ownerDone is a record that is complete for our purposes, such as a panic before its stack.
	ownerDone
	// ownerListing is a list of API objects, as stands between the logs of a cluster-info dump.
	ownerListing
)

// beginRecord takes the first line of a record. Most are complete with it and
// are reported at once, so that a failure shows before the next line is written.
func (p *lineParser) beginRecord(h *header, source, text []byte, marker int, l *frame.Line) {
	if len(p.s.Open) > 0 {
		p.closeStale(text)
	}
	// klog opens a multi-line value with "=<", and older gRPC prints indented JSON.
	if marker == 0 && !hasSuffix(text, "=<") && !hasSuffix(text, " {") && reasonsToCome(text) == 0 {
		p.emit(h, source, text, 0, nil)
		return
	}
	if len(p.s.Open) == maxOpenRecords {
		p.closeOpen(0)
	}
	// Growing within the capacity brings back the buffers of a closed record.
	if n := len(p.s.Open); n < cap(p.s.Open) {
		p.s.Open = p.s.Open[:n+1]
	} else {
		p.s.Open = append(p.s.Open, openRecord{})
	}
	r := &p.s.Open[len(p.s.Open)-1]
	r.Header, r.Marker, r.Prefix, r.Wrapped, r.Age = *h, marker, len(l.Prefix()), l.Wrapped, 0
	r.Source, r.Text, r.breaks = append(r.Source[:0], source...), append(r.Text[:0], text...), r.breaks[:0]
	p.s.Owner = ownerOpen
}

// closeStale closes the open records that cannot go on now that next has begun.
func (p *lineParser) closeStale(next []byte) {
	restart := hasPrefix(next, versionPrefix)
	for i := 0; i < len(p.s.Open); {
		r := &p.s.Open[i]
		// Most traces of 1.18 have no END to wait for.
		if r.Marker == 0 || restart || r.Age >= maxOpenAge || len(r.Text) > largeRecordBytes ||
			r.goesOnWith(next) || contains(r.Text, oldStartLabel) {
			p.closeOpen(i)
		} else {
			r.Age, r.Header.Delayed = r.Age+1, true
			i++
		}
	}
}

func (p *lineParser) closeAll() {
	for len(p.s.Open) > 0 {
		p.closeOpen(0)
	}
}

func (p *lineParser) closeOpen(i int) {
	r := &p.s.Open[i]
	p.emit(&r.Header, r.Source, r.Text, r.Marker, r.breaks)
	p.moveLast(i)
	p.s.Open = p.s.Open[:len(p.s.Open)-1]
}

func (p *lineParser) moveLast(i int) {
	for ; i < len(p.s.Open)-1; i++ {
		p.s.Open[i], p.s.Open[i+1] = p.s.Open[i+1], p.s.Open[i]
	}
}

// openTrace returns the index of the open trace that a line goes on with, or -1.
func (p *lineParser) openTrace(line []byte) int {
	for i := range p.s.Open {
		if p.s.Open[i].goesOnWith(line) {
			return i
		}
	}
	return -1
}

// traceLine takes a later line of a trace.
func (p *lineParser) traceLine(l *frame.Line) {
	switch i := p.openTrace(l.Text); {
	case i >= 0:
		p.moveLast(i)
		p.s.Owner = ownerOpen
		p.extendTrace(l.Text, l)
	case frame.TraceMarker(l.Text) == nil:
		p.headerless(l)
	case p.s.Headless, l.Program.IsController():
		// minikube cuts each log wherever its length is reached.
	default:
		p.reject(UnparsedOrphan, l.Text, Position(l.Position))
	}
}

// extendTrace adds a line to the last open record, which has the line's marker.
func (p *lineParser) extendTrace(line []byte, l *frame.Line) {
	const end, longestEnd = "] END", 64
	last := len(p.s.Open) - 1
	r := &p.s.Open[last]
	var ended bool
	var rest []byte
	if body := line[r.Marker:]; len(body) > 2 && body[1] == '[' && isDigit(body[2]) {
		if ended = len(body) <= longestEnd && hasSuffix(body, end); !ended {
			// No client writes any part of an END line, so what follows it is more of the log.
			_, rest, ended = bytes.Cut(line, []byte(end))
			line = line[:len(line)-len(rest)]
		}
	}
	if at := len(r.Text); p.extend(r, line, ended) {
		r.breaks = append(r.breaks, at)
	}
	if ended {
		if p.closeOpen(last); len(rest) > 0 {
			l.SplitFlat(rest)
		}
	}
}

// extend adds a line to a record, and reports whether there was room. A record
// that is cut still gets its last line, which holds a trace's exact duration.
func (p *lineParser) extend(r *openRecord, line []byte, last bool) bool {
	const endLineBytes = 256
	if !r.Header.Cut && len(r.Text)+len(line) < maxRecordBytes || last && len(line) < endLineBytes {
		r.Text = append(r.Text, '\n')
		r.Text = append(r.Text, line...)
		return true
	}
	if !r.Header.Cut {
		r.Header.Cut = true
		p.reject(UnparsedRecordTooLong, r.Text, r.Header.Position)
	}
	return false
}

// Continues is true within a value. What looks like a record in mid-line is then only text, if that record had no prefix.
func (p *lineParser) Continues(l *frame.Line) bool {
	p.turnTo(l.Pod)
	r := p.inValue()
	return r != nil && r.Wrapped == l.Wrapped && (len(l.Prefix()) == 0 || r.Prefix == 0 && p.openTrace(l.Text) < 0)
}

func (p *lineParser) continueOpen(l *frame.Line) {
	r, line := &p.s.Open[len(p.s.Open)-1], l.Raw
	// One writer's prefixes have one length. A shorter line has lost its trailing blanks.
	if r.Prefix > 0 && (len(line) < r.Prefix || isBlank(line[r.Prefix-1])) {
		line = line[min(r.Prefix, len(line)):]
	}
	if r.goesOnWith(line) {
		p.extendTrace(line, l)
		return
	}
	last := r.Marker == 0 && (hasPrefix(line, " >") && !hasSuffix(line, "=<") || hasPrefix(line, "}. Err"))
	if p.extend(r, line, last); last {
		p.closeOpen(len(p.s.Open) - 1)
	}
}

// emit reports a complete record. It is a trace if its text starts with a marker of the given length.
func (p *lineParser) emit(h *header, source, text []byte, marker int, breaks []int) {
	r := &p.record
	*r = Record{}
	r.Time, r.Level, r.Position, r.Pod, r.Source, r.Text = h.Time, h.Level, h.Position, h.Pod, source, text
	r.Lag, r.Delayed, p.s.Owner = h.Lag, h.Delayed, ownerNone
	if marker > 0 {
		p.readTrace(r, marker, breaks, h)
	} else if p.readMessage(r) {
		p.s.Owner = ownerDone
	}
	if h.NoLevel && len(r.Faults) == 0 && MessageIn(catalog.Apiserver, Error, text).Kind == "" {
		r.Level = Info
	}
	p.s.Last, p.s.Zoned, p.s.Spoken, p.s.File = r.Time, h.Zoned, true, r.Position.File
	p.reportOf(&h.author)
}
