package parser

import (
	"bytes"
	"time"
)

// jsonObject holds the members that matter in the schemas that occur: klog's
// JSON, the etcd client's, and the envelopes of Docker and of cloud exports.
type jsonObject struct {
	ts, caller, msg, v, err       jsonValue // klog
	level, logger, attempt, error jsonValue // etcd client
	log, stream, time             jsonValue // Docker; exports have other names for the first and last
	category, nested, apiVersion  jsonValue
	pod                           jsonValue

	// foreignKey is set by a member that Docker does not write.
	foreignKey bool
	rest       []byte
}

// scan reads the object with which text starts, and reports whether it is whole.
func (o *jsonObject) scan(text []byte) bool {
	text = text[1:]
	for {
		key, value, rest, ok := nextMember(text)
		if text = rest; !ok || key == nil {
			o.rest = rest
			return ok
		}
		switch string(key) {
		case "log":
			o.log = value
		case "stream":
			o.stream = value
		case "time":
			o.time = value
		case "attrs":
		default:
			o.foreignKey = true
			// A structured record's own keys come last, and may have any name.
			if member := o.member(key); member != nil && *member == nil {
				*member = value
			}
		}
	}
}

func (o *jsonObject) member(key []byte) *jsonValue {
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
	case "message", "Message", "MESSAGE", "@message", "log_s", "textPayload":
		return &o.log
	case "timestamp", "@timestamp", "TimeGenerated":
		return &o.time
	case "category", "Category":
		return &o.category
	case "pod", "PodName", "pod_s", "logStreamName", "@logStream":
		return &o.pod
	case "properties", "jsonPayload":
		return &o.nested
	case "apiVersion":
		return &o.apiVersion
	}
	return nil
}

func (o *jsonObject) isRecord() bool { return o.ts != nil && o.msg.isString() }

// jsonLine parses a line with an object at the given index.
func (p *Parser) jsonLine(line []byte, at int, env *envelope) {
	var o jsonObject
	whole := o.scan(line[at:])
	if whole && !o.isRecord() && hasPrefix(o.nested, "{") {
		whole = o.scan(o.nested)
	}
	if whole && (o.isRecord() || o.log.isString()) {
		p.notePrefix(line[:at])
	}
	switch {
	case whole && o.isRecord() && o.ts.isString():
		p.etcdClientRecord(&o, line, env)
	case whole && o.isRecord():
		p.klogJSONRecord(&o, line, env)
	case hasPrefix(o.apiVersion, `"audit.k8s.io/`), hasPrefix(o.category, `"kube-audit`):
		if p.s.Owner == ownerNone {
			p.reject(UnparsedAuditEvent, line, env.position)
			return
		}
		p.headerless(line, env)
	case whole && o.category != nil && !isApiserver(o.category.inner()):
		p.reject(UnparsedOtherProgram, line, env.position)
	case whole && o.log.isString() && !env.wrapped && (p.inValue() == nil || p.inValue().Wrapped):
		p.unwrapJSON(&o, env)
	case at > 0 || p.s.Owner != ownerNone:
		p.headerless(line, env)
	default:
		p.reject(UnparsedBadJSON, line, env.position)
	}
}

// unwrapJSON parses the lines inside an envelope.
func (p *Parser) unwrapJSON(o *jsonObject, env *envelope) {
	p.unwrapped = appendUnescaped(p.unwrapped[:0], o.log.inner())
	if o.time.isString() {
		env.stamp = o.time.inner()
	}
	p.notePod(o.pod)
	stdout := string(o.stream) == `"stdout"`
	// Docker keeps the newline, so a piece without one is partial. Exports drop it.
	docker := o.stream != nil && !o.foreignKey
	for line := range bytes.Lines(p.unwrapped) {
		text, ended := bytes.CutSuffix(line, []byte{'\n'})
		p.piece(stdout, text, docker && !ended, env)
	}
}

// klogJSONRecord reports a record of --logging-format=json.
func (p *Parser) klogJSONRecord(o *jsonObject, line []byte, env *envelope) {
	t, ok := epoch(o.ts)
	if !ok {
		p.reject(UnparsedBadJSON, line, env.position)
		return
	}
	h := header{Time: t, Zoned: true, Position: env.position, Pod: p.s.Pod}
	if o.v == nil {
		h.Level = Error
	}
	text := p.message[:0]
	if string(o.msg.inner()) != unhandledError || !o.err.isString() {
		text = bytes.TrimSuffix(appendUnescaped(text, o.msg.inner()), []byte{'\n'})
	}
	if o.err.isString() {
		if len(text) > 0 {
			text = append(text, ": "...)
		}
		text = appendUnescaped(text, o.err.inner())
	}
	p.message = text
	p.closeAll()
	marker := len(traceMarker(text))
	p.breaks = findBreaks(p.breaks[:0], text, marker)
	p.emit(&h, o.caller.inner(), text, marker, p.breaks)
	p.s.Owner = ownerNone
}

// epoch reads klog's ts. Every version writes milliseconds, but log shippers also write seconds.
func epoch(ts []byte) (time.Time, bool) {
	const firstMillis, lastMillis = 1e11, 1e14
	digits := leadingDigits(ts)
	whole, rest := number(ts[:digits]), ts[digits:]
	var fraction int64
	if hasPrefix(rest, ".") {
		fraction, rest = billionths(rest[1:])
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
func (p *Parser) etcdClientRecord(o *jsonObject, line []byte, env *envelope) {
	if !hasPrefix(o.logger, `"etcd-client`) && !containsAny(o.caller, "clientv3/", "retry_interceptor") {
		// etcd itself, in the same process under k3s.
		p.reject(UnparsedOtherProgram, line, env.position)
		return
	}
	t, ok := p.clock.rfc3339(o.ts.inner())
	if !ok {
		p.reject(UnparsedBadJSON, line, env.position)
		return
	}
	var zoneError time.Duration
	if !p.s.Zoned && len(env.stamp) == 0 {
		// The klog lines around it are off by this much, and the log must stay in one order.
		zoneError = p.clock.zoneError(t)
		t = t.Add(zoneError)
	}
	if t.Year() != p.s.Last.Year() {
		// In a log without traces, this is the only line that has the year.
		p.clock.learnYear(t, t.Unix())
	}
	p.message = appendUnescaped(p.message[:0], o.msg.inner())
	if o.error.isString() {
		p.message = appendUnescaped(append(p.message, ": "...), o.error.inner())
	}
	if len(p.s.Open) > 0 {
		p.closeStale(p.message)
	}
	r := &p.record
	*r = Record{Time: t, WrongZone: zoneError != 0, Position: env.position, Pod: p.s.Pod, Source: o.caller.inner(), Text: p.message}
	switch string(o.level.inner()) {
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
	p.s.Owner, p.s.Last, p.s.Spoken = ownerNone, t, true
	p.handler.Record(r)
}
