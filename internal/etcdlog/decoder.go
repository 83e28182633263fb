package etcdlog

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/valyala/fastjson"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// maxTextBytes is far more than any message needs that is worth quoting.
const maxTextBytes = 1024

// ErrBroken is a line that is cut short, or that no datastore writes.
var ErrBroken = errors.New("not a whole line of etcd")

// Is reports whether a line is a datastore's by its look alone, so that it can be picked out of a journal that others share.
func Is(line []byte) bool {
	if hasPrefix(line, "{") && isZap(line) || isKine(line) {
		return true
	}
	_, isText := cutTextHeader(line)
	_, isConsole := cutConsoleHeader(line)
	return isText || isConsole
}

// IsLastWords knows what etcd writes past its logger as it ends: a panic, or the error of a flag. Other programs write the same.
func IsLastWords(line []byte) bool {
	return parser.IsPanic(line) || hasPrefix(line, "flag provided but not defined: ") ||
		(hasPrefix(line, `invalid value "`) || hasPrefix(line, `invalid boolean value "`)) && contains(line, `" for `)
}

// Decoder reads lines one at a time, and carries nothing from one to the next. The zero value is ready.
type Decoder struct {
	// Location is the zone of the times of etcd 3.4's text. Nil means UTC.
	Location *time.Location

	json   fastjson.Parser
	record Record
	text   []byte
	// names are the fields that a message of the catalogue may have as its subject.
	names []byte
}

// Decode returns the record of a line, which is valid until the next call. at
// is the time that the line's envelope gave, or zero. It serves where the line has no time, or no zone.
func (d *Decoder) Decode(line []byte, at time.Time) (*Record, error) {
	r := &d.record
	*r, d.names = Record{Time: at}, d.names[:0]
	var whole bool
	switch kine, ok := cutKine(line); {
	case ok:
		whole = d.readKine(kine)
	case hasPrefix(line, "{"):
		whole = d.readJSON(line)
	case IsLastWords(line):
		r.Level, r.Text, whole = parser.Fatal, line, true
	default:
		whole = d.readText(line) || d.readConsole(line)
	}
	if !whole || r.Time.IsZero() {
		return nil, ErrBroken
	}
	_, r.Zone = r.Time.Zone()
	r.Time = r.Time.UTC()
	r.Text = r.Text[:min(len(r.Text), maxTextBytes)]
	if r.readFailure(); r.Kind != SlowRequest && r.Kind != SlowConsensus {
		d.names = slices.Insert(d.names, 0, r.Text...)
		r.Fault = parser.MessageIn(catalog.Etcd, r.Level, d.names)
	}
	return r, nil
}

// say sets the record's text to a message and, if there is one, its detail.
func (d *Decoder) say(message, detail []byte) {
	if d.text = append(d.text[:0], message...); len(detail) > 0 {
		d.text = append(append(d.text, ": "...), detail...)
	}
	d.record.Text = d.text
}

// levelOf knows the levels of zap, logrus, capnslog and raft by their initials.
func levelOf(name []byte) parser.Level {
	if len(name) == 0 {
		return parser.Info
	}
	switch name[0] | 0x20 {
	case 'w':
		return parser.Warning
	case 'e':
		return parser.Error
	case 'f', 'p', 'c':
		return parser.Fatal
	}
	return parser.Info
}

// zonedTime reads RFC 3339, and zap's form of it that has no colon in the zone. It returns the zero time for anything else.
func zonedTime(stamp []byte) time.Time {
	t, err := time.Parse(time.RFC3339, string(stamp))
	if err != nil {
		t, _ = time.Parse("2006-01-02T15:04:05Z0700", string(stamp))
	}
	return t
}

// durationOf returns 0 for what is none.
func durationOf(text []byte) time.Duration {
	d, _ := time.ParseDuration(string(text))
	return max(d, 0)
}

func hasPrefix(text []byte, prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }

func contains(text []byte, part string) bool { return bytes.Contains(text, []byte(part)) }

// after returns what follows the first mark, or nil.
func after(text []byte, mark string) []byte {
	_, rest, _ := bytes.Cut(text, []byte(mark))
	return rest
}

// wordAfter returns the number, duration, ID or key that follows the first mark.
func wordAfter(text []byte, mark string) []byte {
	word := bytes.TrimLeft(after(text, mark), " ")
	if end := bytes.IndexAny(word, " ,;)]>}\""); end >= 0 {
		return word[:end]
	}
	return word
}
