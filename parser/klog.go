package parser

import (
	"bytes"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// header is what every record has, whichever way it was written.
type header struct {
	Time     time.Time `json:"time"`
	Level    Level     `json:"level"`
	Position Position  `json:"position"`
	Pod      string    `json:"pod,omitempty"`
	// Zoned is set when Time came with a date and a zone.
	Zoned bool `json:"zoned,omitempty"`
	// Cut is set once the record has been reported as too long.
	Cut bool `json:"cut,omitempty"`
	// NoLevel is set if Level is only the highest that it may have had.
	NoLevel bool `json:"no_level,omitempty"`
	// Lag and Delayed are as in Record.
	Lag     time.Duration `json:"-"`
	Delayed bool          `json:"delayed,omitempty"`
	author
}

// splitKlog reads what follows the stamp: "   pid file.go:line] message".
func splitKlog(line []byte) (source, message []byte, ok bool) {
	const longestSource = 200
	// The pid is right-aligned in seven columns, unless a paste has collapsed the spaces.
	const pidEnd = frame.StampBytes + 8
	var rest []byte
	if len(line) > pidEnd && line[pidEnd] == ' ' && isDigit(line[pidEnd-1]) && line[pidEnd-2] <= '9' && line[pidEnd-3] <= '9' {
		rest = line[pidEnd:]
	} else {
		rest = bytes.TrimLeft(line[frame.StampBytes:], " \t\r")
		rest = rest[leadingDigits(rest):]
	}
	limit := min(len(rest), longestSource)
	end := next(rest[:limit], 0, ']')
	if end < 2 || end == limit || !isBlank(rest[0]) || !isDigit(rest[end-1]) {
		return nil, nil, false
	}
	return rest[1:end], rest[min(end+2, len(rest)):], true
}

func levelOf(letter byte) Level {
	switch letter {
	case 'W':
		return Warning
	case 'E':
		return Error
	case 'F':
		return Fatal
	}
	return Info
}

// klogLine parses the first line of a text record.
func (p *lineParser) klogLine(l *frame.Line) {
	line := l.Text
	source, message, ok := splitKlog(line)
	var h header
	h.Level, h.Position, h.Pod = levelOf(line[0]), Position(l.Position), p.s.Pod
	if ok {
		h.Time, h.Zoned = l.Time()
	}
	if ok && !h.Zoned {
		h.Time, ok = p.clock.klog(l)
	} else if ok {
		h.Lag = lag((*[frame.StampBytes]byte)(line), h.Time)
	}
	if !ok {
		p.headerless(l)
		return
	}
	marker := frame.TraceMarker(message)
	// A second header would end in a bracket, and few messages have one.
	mayBeJoined := marker == nil && len(message) > frame.StampBytes && bytes.IndexByte(message[frame.StampBytes:], ']') >= 0 ||
		marker != nil && !hasSuffix(message, "s):") && bytes.Contains(message[1:], marker)
	if mayBeJoined && !hasPrefix(message, `"HTTP"`) && l.SplitJoined(message) {
		return
	}
	h.author = p.author
	h.PID = p.pids.of(line)
	p.beginRecord(&h, source, message, len(marker), l)
}
