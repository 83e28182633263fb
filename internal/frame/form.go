package frame

import "bytes"

// Form is how a line starts after its prefix.
type Form uint8

// The forms.
const (
	Plain Form = iota
	// Klog starts with a stamp, as HasStamp knows it.
	Klog
	// TraceLine is a later line of a trace.
	TraceLine
	JSON
	formCRI
)

const (
	// StampBytes is the length of the stamp with which a Klog line starts.
	StampBytes = len("I0102 15:04:05.000000")
	// maxPrefixBytes leaves room for a path, a pod's name and a time before the record.
	maxPrefixBytes = 512
)

// initials are the cases of findStart. Looking them up is several times as fast on a stack trace, which has none.
var initials = [256]bool{'I': true, 'W': true, 'E': true, 'F': true, 'T': true, '{': true, '2': true, '"': true}

// findStart is the one rule for every prefix: a record starts at the first
// thing that looks like one.
func findStart(line []byte) (int, Form) {
	for i, c := range line[:min(len(line), maxPrefixBytes)] {
		if !initials[c] {
			continue
		}
		var found Form
		switch rest := line[i:]; c {
		case 'I', 'W', 'E', 'F':
			if HasStamp(rest) {
				found = Klog
			}
		case 'T':
			if TraceMarker(rest) != nil {
				found = TraceLine
			}
		case '{':
			if hasPrefix(rest, `{"`) {
				found = JSON
			}
		case '2':
			if stampEnd, _ := SplitCRI(rest); stampEnd > 0 {
				found = formCRI
			}
		case '"':
			// Whatever follows is quoted and escaped in a way that we do not know.
			return 0, Plain
		}
		if found != Plain {
			return i, found
		}
	}
	return 0, Plain
}

// HasStamp reports whether text starts as a klog header does: "Lmmdd hh:mm:ss.uuuuuu ".
func HasStamp(text []byte) bool {
	if len(text) <= StampBytes || text[5] != ' ' || text[8] != ':' || text[11] != ':' || text[14] != '.' {
		return false
	}
	switch text[0] {
	case 'I', 'W', 'E', 'F':
		return isDigit(text[1]) && isDigit(text[4]) && isDigit(text[20]) && isBlank(text[StampBytes])
	}
	return false
}

// TraceMarker returns the "Trace[n]:" with which text starts, or nil.
func TraceMarker(text []byte) []byte {
	const opening, mostDigits = "Trace[", 20
	if !hasPrefix(text, opening) {
		return nil
	}
	end := len(opening)
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	if end == len(opening) || end > len(opening)+mostDigits || !hasPrefix(text[end:], "]:") {
		return nil
	}
	return text[:end+2]
}

// ownMarker returns the "Trace[n]:" with which a record or trace line starts.
func ownMarker(text []byte) []byte {
	if HasStamp(text) {
		_, text, _ = bytes.Cut(text, []byte{']'})
		text = text[min(len(text), 1):]
	}
	return TraceMarker(text)
}

// These compare with a constant in place, where package bytes would make a call.

func hasPrefix(b []byte, s string) bool   { return len(b) >= len(s) && string(b[:len(s)]) == s }
func hasSuffix(b []byte, s string) bool   { return len(b) >= len(s) && string(b[len(b)-len(s):]) == s }
func contains(b []byte, part string) bool { return bytes.Contains(b, []byte(part)) }
func isBlank(c byte) bool                 { return c == ' ' || c == '\t' || c == '\r' }
func isDigit(c byte) bool                 { return c-'0' <= 9 }

func trimCR(b []byte) []byte {
	for len(b) > 0 && b[len(b)-1] == '\r' {
		b = b[:len(b)-1]
	}
	return b
}
