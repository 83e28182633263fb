package frame

import (
	"encoding/json"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/jsonscan"
)

// Decoder knows the grammar of one log.
type Decoder interface {
	// Decode reads a line if it is of that log, and reports whether it is.
	Decode(*Line) bool
}

// MainDecoder gets every line that no other Decoder has taken, and it alone may have records of several lines.
type MainDecoder interface {
	Decoder
	// Unread gets input that was skipped.
	Unread(reason Reason, text []byte, at Position)
	// Continues reports whether a line, whatever it looks like, is text within an unfinished record.
	Continues(*Line) bool
	// Pending, MidRecord, Idle and Flush are as in Stream.
	Pending() bool
	MidRecord() bool
	Idle()
	Flush()

	// Its JSON form is an object, whose members are saved beside the Framer's own.
	json.Marshaler
	json.Unmarshaler
}

// Reason is why input was skipped.
type Reason string

// The values are those of parser.UnparsedReason.
const (
	TooLong Reason = "line_too_long"
	Hole    Reason = "binary"
	Joined  Reason = "joined_records"
)

// Position is where a line starts, as in parser.Position.
type Position struct {
	File   int   `json:"file"`
	Line   int64 `json:"line"`
	Offset int64 `json:"offset"`
}

// Line is a line as its program wrote it. It is valid only during the call that gets it.
type Line struct {
	// Raw is without the container runtime's envelope. Text is its end, without
	// the prefix of journald, stern and the like, and Form is how Text starts.
	Raw, Text []byte
	Form      Form
	Position  Position
	// Pod is the apiserver's pod, as last named by a prefix, a section's title or an export.
	Pod     string
	Program Program
	// Member is any text that holds the name of etcd's or a controller's pod, where an export gives it apart from the line.
	Member string
	// Wrapped is set if the line came in a CRI or JSON envelope, which never holds another.
	Wrapped bool

	framer *Framer
	// stamp starts with an RFC 3339 time, which is parsed only on demand.
	stamp []byte
}

// Time returns the time that the envelope or the prefix gives, if any does.
func (l *Line) Time() (t time.Time, ok bool) {
	if len(l.stamp) > 0 {
		t, ok = l.framer.clock.Read(l.stamp)
	}
	return t, ok
}

// Date returns a day near which the log was written, if any line so far has told one. A klog header has no year.
func (l *Line) Date() time.Time { return l.framer.s.Date }

// Container returns the ID in the title of the line's section, or "". Such a section is the last lines of one process.
func (l *Line) Container() string { return l.framer.s.Container }

// Members returns the top level of a JSON line as far as it is well-formed, and whether that is to its end.
func (l *Line) Members() (members []jsonscan.Member, whole bool) {
	f := l.framer
	if len(f.members) == 0 {
		f.members, _, f.whole = jsonscan.Members(f.members, l.Text)
	}
	return f.members, f.whole
}

// AsPlain says that what looked like the start of a record is only text.
func (l *Line) AsPlain() {
	prefix := l.framer.usualPrefix(l.Raw)
	l.Form, l.Text = Plain, l.Raw[prefix:]
	if l.stamp == nil {
		l.stamp = findRFC3339(l.Raw[:prefix])
	}
}

// Prefix returns what stands before Text.
func (l *Line) Prefix() []byte { return l.Raw[:len(l.Raw)-len(l.Text)] }
