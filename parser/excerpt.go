package parser

import (
	"bytes"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// lineWithoutStamp reads "2006-01-02 15:04:05 file.go:1] message": a log viewer has put its own time in place of klog's level and time.
func (p *lineParser) lineWithoutStamp(l *frame.Line) bool {
	const longestHead = 120
	head, _, found := bytes.Cut(l.Raw[:min(len(l.Raw), longestHead)], []byte("] "))
	if !found || !contains(head, ".go:") || len(head) < len(time.DateTime) {
		return false
	}
	source := head[bytes.LastIndexAny(head, " \t")+1:]
	at, zoned := p.clock.zoned.Read(head)
	if !zoned {
		clock := head[len(time.DateOnly)+1:]
		at, _ = time.ParseInLocation(time.DateTime, string(head[:len(time.DateOnly)])+" "+string(firstWord(clock)), p.clock.location)
	}
	if !frame.Plausible(at) || number(after(source, ".go:")) < 0 {
		return false
	}
	text := l.Raw[len(head)+len("] "):]
	h := header{Time: at.UTC(), Zoned: zoned, Level: Error, NoLevel: true, Position: Position(l.Position), Pod: p.s.Pod, author: p.author}
	p.beginRecord(&h, source, text, len(frame.TraceMarker(text)), l)
	return true
}

// supervisorLine reports a line of k3s or RKE2 themselves, if it starts with a message of the catalogue.
func (p *lineParser) supervisorLine(l *frame.Line) bool {
	line := frame.Logrus(l.Raw)
	text := bytes.TrimSuffix(after(line, ` msg="`), []byte(`"`))
	fault := MessageIn(catalog.Apiserver, Info, text)
	if fault.Kind == "" {
		return false
	}
	at, dated := l.Time()
	if !dated {
		if at, dated = p.clock.zoned.Read(after(line, `time="`)); !dated {
			return false
		}
		if !p.s.Zoned && p.s.Spoken {
			// The klog lines around it are off by this much, and the log must stay in one order.
			at = at.Add(p.clock.zoneError(at))
		}
	}
	p.closeAll()
	p.record = Record{Time: at, Level: Error, Kind: KindRoutine, Position: Position(l.Position), Pod: p.s.Pod, Text: text, Faults: []Fault{fault}}
	p.report()
	return true
}

// serverLine reports what Go's HTTP server writes past klog, and so with no header, if it is a message of the catalogue.
func (p *lineParser) serverLine(l *frame.Line) bool {
	if !hasPrefix(l.Text, "http: ") {
		return false
	}
	at, dated := l.Time()
	if !dated && !p.s.Last.IsZero() {
		// The server sleeps for as long as it says, so at least that much time passes from one such line to the next.
		sleep, _ := time.ParseDuration(string(after(l.Text, "; retrying in ")))
		at = p.s.Last.Add(min(max(sleep, 0), time.Second))
	}
	fault := MessageIn(catalog.Apiserver, Info, l.Text)
	if fault.Kind == "" || at.IsZero() {
		return false
	}
	p.closeAll()
	p.s.Last = at
	p.record, p.s.Owner = Record{Time: at, Level: Error, Kind: KindRoutine, Position: Position(l.Position), Pod: p.s.Pod, Text: l.Text, Faults: []Fault{fault}}, ownerDone
	p.report()
	return true
}
