package etcdlog

import (
	"bytes"
	"regexp"
	"slices"
)

// kineMessages are all that tells the lines of kine and k8s-dqlite from those of k3s, which logs alike.
var kineMessages = []message{
	{prefix: "Slow SQL", kind: SlowRequest, took: "(total time:"},
	{prefix: "COMPACT compacted from ", kind: Compacted, took: " over"},
	{prefix: "COMPACT "},
	{prefix: "Compact failed", kind: CompactFailed},
	{prefix: "error while range on ", kind: RequestFailed},
	{prefix: "error in txn", kind: RequestFailed},
	{prefix: "Kine available at ", kind: Started},
}

func kineMessage(text []byte) (message, bool) {
	for _, m := range kineMessages {
		if hasPrefix(text, m.prefix) {
			return m, true
		}
	}
	return message{}, false
}

// kineLine is a line of logrus. The fields are the rest of the line, and text is still escaped if it is quoted.
type kineLine struct {
	stamp, level, text, fields []byte
	quoted                     bool
}

// colours are as kine writes them, or as k0s quotes them.
var colours = regexp.MustCompile(`(?:\x1b|\\x1b)\[\d+m`)

// cutKine knows the three forms of logrus:
//
//	time="TIME" level=warning msg="TEXT" key=value
//	WARN[TIME] TEXT  key=value
//	{"key":"value","message":"TEXT","severity":"warning","time":"TIME"}
func cutKine(line []byte) (k kineLine, ok bool) {
	if hasPrefix(line, "\x1b[") || hasPrefix(line, `\x1b[`) {
		line = colours.ReplaceAll(line, nil)
	}
	switch {
	case hasPrefix(line, `time="`):
		return kineLine{wordAfter(line, `time="`), wordAfter(line, " level="), after(line, ` msg="`), nil, true}, true
	case len(line) > len("WARN[") && line[len("WARN")] == '[' && slices.Contains([]string{"TRAC", "DEBU", "INFO", "WARN", "ERRO", "FATA"}, string(line[:len("WARN")])):
		text, _, _ := bytes.Cut(after(line, "] "), []byte("  duration="))
		return kineLine{wordAfter(line, "["), line, bytes.TrimSpace(text), line, false}, true
	case hasPrefix(line, "{") && !hasPrefix(line, `{"level":`) && contains(line, `"severity":"`) && !contains(line, `"msg":`):
		return kineLine{wordAfter(line, `"time":"`), wordAfter(line, `"severity":"`), after(line, `"message":"`), line, true}, true
	}
	return k, false
}

func isKine(line []byte) bool {
	k, _ := cutKine(line)
	_, ok := kineMessage(k.text)
	return ok
}

func (d *Decoder) readKine(k kineLine) bool {
	r := &d.record
	// An envelope's time has fractions of a second.
	if r.Time.IsZero() {
		r.Time = zonedTime(k.stamp)
	}
	r.SQL, r.Level = true, levelOf(k.level)
	text, rest, whole := k.text, []byte(nil), true
	if k.quoted {
		text, rest, whole = cutQuoted(text)
	}
	if k.fields == nil {
		k.fields = rest
	}
	m, known := kineMessage(text)
	if r.Kind = m.kind; m.took != "" {
		r.Took = durationOf(wordAfter(text, m.took))
	}
	switch {
	case !known:
		// At debug level kine prints what it stores.
	case m.kind == SlowRequest:
		if at := bytes.LastIndex(k.fields, []byte("duration")); r.Took == 0 && at >= 0 {
			r.Took = durationOf(wordAfter(bytes.TrimLeft(k.fields[at+len("duration"):], `=":`), ""))
		}
		// The arguments hold the stored value.
		query, arguments, _ := bytes.Cut(text, []byte(" : ["))
		r.Text = query
		r.Request.readSQL(query, arguments)
	case m.prefix == "error in txn" && !hasPrefix(text, "error in txn: "):
		// The transaction, with its values, stands before the error.
		var failure []byte
		if end := max(bytes.LastIndexByte(text, '>'), bytes.LastIndexByte(text, '}')); end >= 0 {
			failure = after(text[end:], ": ")
		}
		d.say([]byte(m.prefix), failure)
	case m.kind == Started:
		r.Text = []byte("Kine available")
	default:
		r.Text = text
	}
	return whole
}

func (q *Request) readSQL(query, arguments []byte) {
	switch {
	case contains(query, "INSERT INTO"):
		q.Operation = "put"
	case contains(query, "DELETE "), contains(query, "UPDATE "):
		// kine only ever appends, but for compaction.
		q.Operation = "compact"
	case contains(query, "SELECT "):
		q.Operation = "range"
	default:
		q.Operation = "other"
	}
	// The key is the first argument, and a list's is a pattern.
	var key []byte
	if arguments = bytes.TrimLeft(arguments, "["); hasPrefix(arguments, "/") {
		key, q.Many = bytes.CutSuffix(wordAfter(arguments, ""), []byte("%"))
	} else if at := bytes.Index(query, []byte("'/")); at >= 0 {
		// From kine 0.16 the arguments stand in the statement, and a list may be of a range of names.
		key, _, _ = bytes.Cut(query[at+1:], []byte("'"))
		key, q.Many = bytes.CutSuffix(key, []byte("%"))
		q.Many = q.Many || bytes.HasSuffix(key, []byte("/"))
	}
	q.setKey(key)
}
