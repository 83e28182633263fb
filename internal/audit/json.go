package audit

import (
	"bytes"
	"time"
)

// readJSON leaves Stage unknown unless the line is one whole object. The names with a capital are the columns of AKS's table.
func (d *Decoder) readJSON(line []byte) {
	e, s := &d.event, &d.scanner
	*s = scanner{text: line, unescaped: s.unescaped[:0]}
	for more := d.readUsual(); more; more = s.more() {
		switch string(s.key()) {
		case "auditID", "AuditId":
			e.ID = s.stringValue()
		case "stage", "Stage":
			e.Stage = stageOf(s.stringValue())
		case "requestURI", "RequestUri":
			e.URI = s.stringValue()
		case "verb", "Verb":
			e.Verb = s.stringValue()
		case "user", "User":
			e.readUser(s.nested('{'))
		case "impersonatedUser", "ImpersonatedUser":
			e.As.readUser(s.nested('{'))
		case "sourceIPs", "SourceIps":
			e.readSourceIPs(s.nested('['))
		case "userAgent", "UserAgent":
			e.UserAgent = s.stringValue()
		case "objectRef", "ObjectRef":
			e.readObjectRef(s.nested('{'))
		case "responseStatus", "ResponseStatus":
			e.readStatus(s.nested('{'))
		case "requestReceivedTimestamp", "RequestReceivedTime":
			e.Received = d.clock.read(s.stringValue())
		case "stageTimestamp", "StageReceivedTime":
			e.Time = d.clock.read(s.stringValue())
		case "annotations", "Annotations":
			e.readAnnotations(s.nested('{'))
		case "PodName":
			e.Pod = string(s.stringValue())
		case "protoPayload":
			e.readGKE(line)
			return
		default:
			s.skip()
		}
	}
	if s.broken || s.peek() != 0 {
		e.Stage = unknownStage
	}
}

// nested opens an object or an array, which a table's column holds as a string.
func (s *scanner) nested(bracket byte) (inner *scanner, more bool) {
	if s.peek() == '"' {
		s = &scanner{text: s.stringValue()}
	}
	return s, s.open(bracket)
}

func (u *User) readUser(s *scanner, more bool) {
	for ; more; more = s.more() {
		switch string(s.key()) {
		case "username":
			u.Username = s.stringValue()
		case "groups":
			for more := s.open('['); more; more = s.more() {
				u.Master = string(s.stringValue()) == masters || u.Master
			}
		case "extra":
			u.readExtra(s, s.open('{'))
		default:
			s.skip()
		}
	}
}

const masters = "system:masters"

func (u *User) readExtra(s *scanner, more bool) {
	for ; more; more = s.more() {
		var value []byte
		key := s.key()
		for more := s.open('['); more; more = s.more() {
			value = s.stringValue()
		}
		switch string(key) {
		case "authentication.kubernetes.io/pod-name":
			u.TokenPod = value
		case "authentication.kubernetes.io/node-name":
			u.TokenNode = value
		}
	}
}

// readSourceIPs keeps the first, which is the client's. The others are proxies.
func (e *Event) readSourceIPs(s *scanner, more bool) {
	for ; more; more = s.more() {
		if ip := s.stringValue(); e.SourceIP == nil {
			e.SourceIP = ip
		}
	}
}

func (e *Event) readObjectRef(s *scanner, more bool) {
	for ; more; more = s.more() {
		switch key, value := s.key(), s.stringValue(); string(key) {
		case "apiGroup":
			e.Group = value
		case "apiVersion":
			e.Version = value
		case "resource":
			e.Resource = value
		case "subresource":
			e.Subresource = value
		case "namespace":
			e.Namespace = value
		case "name":
			e.Name = value
		}
	}
}

func (e *Event) readStatus(s *scanner, more bool) {
	for ; more; more = s.more() {
		switch string(s.key()) {
		case "code":
			e.Code = s.statusCode()
		case "reason":
			e.Reason = s.stringValue()
		case "message":
			e.Message = s.stringValue()
		default:
			s.skip()
		}
	}
}

func (e *Event) readAnnotations(s *scanner, more bool) {
	for ; more; more = s.more() {
		switch key := s.key(); {
		case bytes.HasPrefix(key, []byte("authorization.k8s.io/")):
			e.Authorized = true
			s.skip()
		case string(key) == "k8s.io/deprecated":
			e.Deprecated = string(s.stringValue()) == "true"
		case string(key) == "k8s.io/removed-release":
			e.RemovedRelease = s.stringValue()
		case bytes.HasPrefix(key, []byte(latencyPrefix)):
			e.Latency.set(key[len(latencyPrefix):], s.stringValue())
		case e.FailedOpen == nil && bytes.HasPrefix(key, []byte("failed-open.")):
			e.FailedOpen = s.stringValue()
		default:
			s.skip()
		}
	}
}

const latencyPrefix = "apiserver.latency.k8s.io/"

func (l *Latency) set(name, value []byte) {
	d, err := time.ParseDuration(string(value))
	if err != nil || d < 0 {
		return
	}
	switch string(name) {
	case "total":
		l.Total = d
	case "apf-queue-wait":
		l.Queue = d
	case "authentication":
		l.Authentication = d
	case "authorization":
		l.Authorization = d
	case "mutating-webhook":
		l.MutatingWebhook = d
	case "validating-webhook":
		l.ValidatingWebhook = d
	case "etcd":
		l.Etcd = d
	case "decode-response-object":
		l.Decode = d
	case "transform-response-object":
		l.Transform = d
	case "serialize-response-object":
		l.Serialize = d
	case "response-write":
		l.Write = d
	}
}

const unknownStage = Panic + 1

func stageOf(name []byte) Stage {
	switch string(name) {
	case "RequestReceived":
		return RequestReceived
	case "ResponseStarted":
		return ResponseStarted
	case "ResponseComplete":
		return ResponseComplete
	case "Panic":
		return Panic
	}
	return unknownStage
}

// timeOf returns the zero time for what is none.
func timeOf(stamp []byte) time.Time {
	var t time.Time
	if t.UnmarshalText(stamp) != nil {
		return time.Time{}
	}
	return t.UTC()
}

// clock is timeOf for the apiserver's own stamps, of which many share a second.
type clock struct {
	stamp  [len("2006-01-02T15:04:05.")]byte
	second time.Time
}

func (c *clock) read(stamp []byte) time.Time {
	const fraction = len(c.stamp)
	if len(stamp) != fraction+len("000000Z") || stamp[len(stamp)-1] != 'Z' || stamp[fraction-1] != '.' {
		return timeOf(stamp)
	}
	var micros time.Duration
	for _, digit := range stamp[fraction : len(stamp)-1] {
		if digit-'0' > 9 {
			return time.Time{}
		}
		micros = micros*10 + time.Duration(digit-'0')
	}
	if [fraction]byte(stamp) != c.stamp {
		t := timeOf(stamp)
		if !t.IsZero() {
			c.stamp, c.second = [fraction]byte(stamp), t.Add(-micros*time.Microsecond)
		}
		return t
	}
	return c.second.Add(micros * time.Microsecond)
}
