package parser

import (
	"strings"
	"time"
)

// A trace reads as follows. Values are not escaped and clients write some of
// them, so times are always taken from the right-hand end of a line.
//
//	Trace[n]: "Name" k:v,k:v (02-Jan-2006 15:04:05.000) (total time: 1299ms):
//	Trace[n]: ["Nested span" k:v 1299ms (time it started)
//	Trace[n]:  ---"Step" k:v 1298ms (time it ended)]     a ] for each span that closes
//	Trace[n]: [1.29948861s] [1.29948861s] END
//
// 1.18 writes "(started: <Go time>)", steps as "[since start] [step] Name", and seldom an END.
const (
	totalLabel    = ") (total time: "
	oldStartLabel = " (started: "
)

// longestTrace is beyond any followed log stream, and keeps sums of durations from overflowing.
const longestTrace = 366 * 24 * time.Hour

// traceReader is the progress through one trace.
type traceReader struct {
	*Trace
	// startOfDay is the clock on the first line; the others have no date.
	startOfDay time.Duration
	oldGrammar bool
	ended      bool
	problem    UnparsedReason
	// spans are those not yet closed, outermost first.
	spans [maxTraceDepth + 1]openSpan
	depth int
}

type openSpan struct {
	index int
	// reached is the end of the span's latest step: the next cannot start before it.
	reached time.Duration
}

// readTrace fills in a record whose text starts with a trace marker of the given length.
func (p *Parser) readTrace(r *Record, markerBytes int, zoned bool) {
	// This copy is a trace's one allocation: all its strings are slices of it.
	text := string(r.Text)
	marker := text[:markerBytes]
	p.trace = Trace{Items: p.trace.Items[:0]}
	t := traceReader{Trace: &p.trace}
	line, text := nextTraceLine(text, marker)
	if !t.readHeader(line, &p.clock) {
		p.reject(UnparsedBadTrace, r.Text, r.Position)
		return
	}
	for text != "" && !t.ended {
		line, text = nextTraceLine(text, marker)
		t.readLine(line)
	}
	if !t.ended && !t.oldGrammar && t.problem == "" {
		t.problem = UnparsedIncompleteTrace
	}
	if t.problem != "" {
		p.reject(t.problem, r.Text, r.Position)
	}

	end := t.Start.Add(t.Items[0].Duration)
	if !zoned {
		r.Time = p.clock.learnYear(r.Time, end)
	} else if shift := r.Time.Sub(end); !t.oldGrammar && shift.Abs() < 27*time.Hour {
		// The record's time has a zone and the trace's has none, so their difference gives it.
		t.Start = t.Start.Add(shift.Round(15 * time.Minute))
	}
	if readRequest(&p.request, &t.Items[0]) {
		t.Request = &p.request
	}
	r.Kind, r.Trace = KindTrace, t.Trace
	for i := 1; i < len(t.Items) && r.MissingNamespace == ""; i++ {
		// Only a step has an error; the fields of a span are partly the client's.
		if item := &t.Items[i]; !item.IsSpan && strings.Contains(item.Fields, notFound) {
			r.MissingNamespace = missingNamespace([]byte(item.Fields))
		}
	}
}

// nextTraceLine returns the first line of text without its marker. A value with
// a newline in it goes on over lines that have no marker.
func nextTraceLine(text, marker string) (line, rest string) {
	text = text[len(marker):]
	for end := 0; ; end++ {
		next := strings.IndexByte(text[end:], '\n')
		if next < 0 {
			return trimLeadingSpaces(text), ""
		}
		if end += next; strings.HasPrefix(text[end+1:], marker) {
			return trimLeadingSpaces(text[:end]), text[end+1:]
		}
	}
}

func trimLeadingSpaces(s string) string {
	for s != "" && s[0] == ' ' {
		s = s[1:]
	}
	return s
}

// cutName splits `"Name" fields`.
func cutName(text string) (name, fields string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		return "", "", false
	}
	for end := 1; ; end++ {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return "", "", false
		}
		if end += next; text[end-1] != '\\' {
			return text[1:end], trimLeadingSpaces(text[end+1:]), true
		}
	}
}

// lastOpening returns the index of the last "(" that stands within label at the given place.
func lastOpening(text, label string, within int) int {
	for i := len(text); ; {
		if i = strings.LastIndexByte(text[:i], '('); i < within {
			return -1
		}
		if strings.HasPrefix(text[i-within:], label) {
			return i - within
		}
	}
}

func (t *traceReader) readHeader(line string, c *clock) bool {
	at := lastOpening(line, totalLabel, len(") "))
	if at < 0 {
		return false
	}
	printed, _ := cutByte(line[at+len(totalLabel):], ')')
	total, ok := parseDuration(printed)
	opening := strings.LastIndexByte(line[:at], '(')
	if !ok || opening < 1 || len(line) == at+len(totalLabel)+len(printed) {
		return false
	}
	started := line[opening+1 : at]
	if started, t.oldGrammar = strings.CutPrefix(started, oldStartLabel[len(" ("):]); t.oldGrammar {
		t.Start, ok = oldTraceStart(started)
	} else if t.Start, ok = c.traceStart(started); ok {
		t.startOfDay = timeOfDay(started[len("02-Jan-2006 "):])
	}
	name, fields, named := cutName(line[:opening-1])
	t.Items = append(t.Items, Item{Name: name, Fields: fields, IsSpan: true, Parent: -1, Duration: total})
	return ok && named
}

func parseDuration(text string) (time.Duration, bool) {
	if digits, ok := strings.CutSuffix(text, "ms"); ok {
		if millis := number(digits); millis >= 0 {
			return time.Duration(millis) * time.Millisecond, millis <= longestTrace.Milliseconds()
		}
	}
	d, err := time.ParseDuration(text)
	return d, err == nil && d >= 0 && d <= longestTrace
}

func (t *traceReader) readLine(line string) {
	ok := false
	switch {
	case len(line) > 1 && line[0] == '[' && isDigit(line[1]):
		ok = t.readBracketed(line)
	case t.problem == UnparsedRecordTooLong:
		return
	case strings.HasPrefix(line, "["):
		ok = t.readItem(line[1:], true)
	case strings.HasPrefix(line, "---"):
		ok = t.readItem(line[3:], false)
	}
	if !ok && t.problem == "" {
		t.problem = UnparsedBadTrace
	}
}

// readBracketed reads "[since start] [step] Name": the END line, or a step of 1.18.
func (t *traceReader) readBracketed(line string) bool {
	first, rest := cutByte(line[1:], ']')
	second, name := cutByte(strings.TrimPrefix(rest, " ["), ']')
	end, ok := parseDuration(first)
	if !ok {
		return false
	}
	if name = strings.TrimSpace(name); name == "END" || strings.HasPrefix(name, "END ") {
		t.Items[0].Duration, t.ended = end, true
		return true
	}
	took, ok := parseDuration(second)
	return ok && t.add(Item{Name: name, Start: max(end-took, 0), Duration: took})
}

// readItem reads `"Name" fields 12ms (15:04:05.000)]]`.
func (t *traceReader) readItem(line string, isSpan bool) bool {
	const label, clockBytes = "ms (", len("15:04:05.000)")
	at := lastOpening(line, label, len("ms "))
	if at < 0 || len(line) < at+len(label)+clockBytes {
		return false
	}
	clock, closers := line[at+len(label):][:clockBytes-1], line[at+len(label)+clockBytes:]
	space := strings.LastIndexByte(line[:at], ' ')
	printed := line[space+1 : at+len("ms")]
	if strings.HasPrefix(printed, "-") {
		// A step that was added while a nested span ran is timed from that span's end.
		printed = "0ms"
	}
	took, ok := parseDuration(printed)
	name, fields, named := cutName(line[:max(space, 0)])
	ofDay := timeOfDay(clock)
	if !ok || !named || ofDay < 0 {
		return false
	}
	item := Item{Name: name, Fields: fields, IsSpan: isSpan, Duration: took}
	span := &t.spans[t.depth]
	if isSpan {
		item.Start = t.sinceStart(ofDay, t.Items[span.index].Start, t.Items[0].Duration)
	} else {
		span.reached = t.sinceStart(ofDay, span.reached+took, t.Items[0].Duration)
		item.Start = max(span.reached-took, 0)
	}
	if !t.add(item) {
		return false
	}
	for ; strings.HasPrefix(closers, "]") && t.depth > 0; closers = closers[1:] {
		t.depth--
	}
	return true
}

// sinceStart turns a clock into the time since the start of the trace, knowing
// that the answer lies between earliest and latest.
func (t *traceReader) sinceStart(ofDay, earliest, latest time.Duration) time.Duration {
	// Times are truncated to milliseconds, and a trace is printed a moment after it ends.
	const day, truncation, printing = 24 * time.Hour, 5 * time.Millisecond, time.Second
	floor := earliest - truncation
	// past is how long after floor the clock next reads ofDay, which is right across midnight too.
	past := ((ofDay-t.startOfDay-floor)%day + day) % day
	if floor+past > latest+printing {
		// 1.20 prints the seconds as 00, and a change to summer time moves the hour. The milliseconds hold.
		past %= time.Second
	}
	return max(floor+past, 0)
}

func (t *traceReader) add(item Item) bool {
	if len(t.Items) > maxTraceItems || item.IsSpan && t.depth == maxTraceDepth {
		t.problem = UnparsedRecordTooLong
		return false
	}
	item.Parent = t.spans[t.depth].index
	if item.IsSpan {
		t.depth++
		t.spans[t.depth] = openSpan{index: len(t.Items), reached: item.Start}
	}
	t.Items = append(t.Items, item)
	return true
}
