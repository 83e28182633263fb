package decode

import (
	"bytes"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// otherLines reports what no decoder took, in a log of which no klog
// is wanted. It quotes nothing: a piece of a line may hold a stored value.
type otherLines struct{ handler Handler }

func (o *otherLines) Decode(l *frame.Line) bool {
	reason := parser.UnparsedNoHeader
	switch {
	case len(bytes.TrimSpace(l.Raw)) == 0:
		return true
	case l.Program == frame.OtherProgram, l.Program.IsController(), isKlog(l), l.IsOtherUnits():
		reason = parser.UnparsedOtherProgram
	case l.Form == frame.JSON:
		reason = parser.UnparsedBadJSON
	}
	o.Unread(frame.Reason(reason), nil, l.Position)
	return true
}

func (o *otherLines) Unread(reason frame.Reason, _ []byte, at frame.Position) {
	o.handler.Unparsed(&parser.Unparsed{Reason: parser.UnparsedReason(reason), Position: parser.Position(at)})
}

func (*otherLines) Continues(*frame.Line) bool   { return false }
func (*otherLines) Pending() bool                { return false }
func (*otherLines) MidRecord() bool              { return false }
func (*otherLines) Idle()                        {}
func (*otherLines) Flush()                       {}
func (*otherLines) MarshalJSON() ([]byte, error) { return []byte("{}"), nil }
func (*otherLines) UnmarshalJSON([]byte) error   { return nil }

func isKlog(l *frame.Line) bool {
	return l.Form == frame.Klog || l.Form == frame.TraceLine || l.Form == frame.JSON && bytes.HasPrefix(l.Text, []byte(`{"ts":1`))
}

// afterPrefix returns a line from the first word at which it is of some format, or
// nil. The framer finds where klog and JSON start, but cannot know other text from a prefix.
func afterPrefix(line []byte, is func([]byte) bool) []byte {
	const mostWords = 8
	for range mostWords {
		// JSON has had its turn, and nothing after a quote is a prefix.
		if len(line) == 0 || line[0] == '{' {
			break
		}
		if is(line) {
			return line
		}
		word, rest, _ := bytes.Cut(line, []byte{' '})
		if line = rest; bytes.IndexByte(word, '"') >= 0 {
			break
		}
	}
	return nil
}
