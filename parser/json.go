package parser

import (
	"bytes"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/jsonscan"
)

// jsonObject holds the members that matter in klog's JSON and in the etcd client's.
type jsonObject struct {
	ts, caller, msg, v, err       jsonscan.Value // klog
	level, logger, attempt, error jsonscan.Value // etcd client
	apiVersion                    jsonscan.Value
	method, url                   jsonscan.Value // a request that was cut off
}

func (o *jsonObject) member(key []byte) *jsonscan.Value {
	switch string(key) {
	case "ts":
		return &o.ts
	case "caller":
		return &o.caller
	case "msg":
		return &o.msg
	case "v":
		return &o.v
	case "err":
		return &o.err
	case "level":
		return &o.level
	case "logger":
		return &o.logger
	case "attempt":
		return &o.attempt
	case "error":
		return &o.error
	case "method":
		return &o.method
	case "URI", "path":
		return &o.url
	case "apiVersion":
		return &o.apiVersion
	}
	return nil
}

func (p *lineParser) jsonLine(l *frame.Line) {
	var o jsonObject
	members, whole := l.Members()
	for i := range members {
		// A structured record's own keys come last, and may have any name.
		if member := o.member(members[i].Key); member != nil && *member == nil {
			*member = members[i].Value
		}
	}
	switch isRecord := whole && o.ts != nil && o.msg.IsString(); {
	case isRecord && o.ts.IsString():
		p.etcdClientRecord(&o, l)
	case isRecord:
		p.members = members
		p.klogJSONRecord(&o, l)
		p.members = nil
	case hasPrefix(o.apiVersion, `"audit.k8s.io/`):
		p.reject(UnparsedAuditEvent, l.Raw, Position(l.Position))
	case len(l.Prefix()) > 0 || p.s.Owner != ownerNone:
		p.headerless(l)
	default:
		p.reject(UnparsedBadJSON, l.Raw, Position(l.Position))
	}
}

// klogJSONRecord reports a record of --logging-format=json.
func (p *lineParser) klogJSONRecord(o *jsonObject, l *frame.Line) {
	t, ok := epoch(o.ts)
	if !ok {
		p.reject(UnparsedBadJSON, l.Raw, Position(l.Position))
		return
	}
	h := header{Time: t, Zoned: true, Position: Position(l.Position), Pod: p.s.Pod, author: p.author}
	if o.v == nil {
		h.Level = Error
	}
	text := p.message[:0]
	if string(o.msg.Inner()) != unhandledError || !o.err.IsString() {
		text = bytes.TrimSuffix(jsonscan.AppendUnescaped(text, o.msg.Inner()), []byte{'\n'})
	}
	if o.err.IsString() {
		if len(text) > 0 {
			text = append(text, ": "...)
		}
		text = jsonscan.AppendUnescaped(text, o.err.Inner())
	}
	if h.Level == Error && o.method != nil && o.url != nil {
		// They stay quoted, as in a text log, since a client has written them.
		text = append(append(append(append(text, " method="...), o.method...), " URI="...), o.url...)
	}
	p.message = text
	p.closeAll()
	marker := len(frame.TraceMarker(text))
	p.breaks = findBreaks(p.breaks[:0], text, marker)
	p.emit(&h, o.caller.Inner(), text, marker, p.breaks)
	p.s.Owner = ownerNone
}

// epoch reads klog's ts. Every version writes milliseconds, but log shippers also write seconds.
func epoch(ts []byte) (time.Time, bool) {
	const firstMillis, lastMillis = 1e11, 1e14
	digits := leadingDigits(ts)
	whole, rest := number(ts[:digits]), ts[digits:]
	var fraction int64
	if hasPrefix(rest, ".") {
		fraction, rest = frame.Billionths(rest[1:])
	}
	switch {
	case whole < 0 || whole >= lastMillis || len(rest) > 0:
		return time.Time{}, false
	case whole < firstMillis:
		return time.Unix(whole, fraction).UTC(), true
	}
	return time.Unix(whole/1000, whole%1000*1e6+fraction/1000).UTC(), true
}

// etcdClientRecord reports a line of the etcd client, which writes JSON of its own into text logs too.
func (p *lineParser) etcdClientRecord(o *jsonObject, l *frame.Line) {
	if !hasPrefix(o.logger, `"etcd-client`) && !containsAny(o.caller, "clientv3/", "retry_interceptor") {
		// etcd itself, in the same process under k3s.
		p.reject(UnparsedOtherProgram, l.Raw, Position(l.Position))
		return
	}
	t, ok := p.clock.zoned.Read(o.ts.Inner())
	if !ok {
		p.reject(UnparsedBadJSON, l.Raw, Position(l.Position))
		return
	}
	var zoneError time.Duration
	if _, stamped := l.Time(); !p.s.Zoned && !stamped {
		// The klog lines around it are off by this much, and the log must stay in one order.
		zoneError = p.clock.zoneError(t)
		t = t.Add(zoneError)
	}
	if t.Year() != p.s.Last.Year() {
		// In a log without traces, this is the only line that has the year.
		p.clock.learnYear(t, t.Unix())
	}
	p.message = jsonscan.AppendUnescaped(p.message[:0], o.msg.Inner())
	if o.error.IsString() {
		p.message = jsonscan.AppendUnescaped(append(p.message, ": "...), o.error.Inner())
	}
	if len(p.s.Open) > 0 {
		p.closeStale(p.message)
	}
	r := &p.record
	*r = Record{Time: t, WrongZone: zoneError != 0, Position: Position(l.Position), Pod: p.s.Pod, Source: o.caller.Inner(), Text: p.message}
	switch string(o.level.Inner()) {
	case "warn":
		r.Level = Warning
	case "error":
		r.Level = Error
	case "dpanic", "panic", "fatal":
		r.Level = Fatal
	}
	if o.attempt != nil {
		readEtcdCall(r, string(o.attempt) == "0")
	}
	p.s.Owner, p.s.Last, p.s.Spoken, p.s.File = ownerNone, t, true, r.Position.File
	p.report()
}
