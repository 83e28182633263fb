package parser

import (
	"bytes"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// IsPanic knows the first line of what the Go runtime writes as it ends a process.
func IsPanic(line []byte) bool {
	return hasPrefix(line, "panic: ") || hasPrefix(line, "fatal error: ") || isFatalSignal(line)
}

// lastWords reports whether a line without a header ends the process, and if so reports it as a record.
func (p *lineParser) lastWords(l *frame.Line) bool {
	line, logrus := l.Text, frame.Logrus(l.Text)
	at, dated := l.Time()
	if prefix, _, found := bytes.Cut(line, []byte(" Error: ")); found && !contains(prefix, `"`) {
		// No record has shown yet what a prefix looks like.
		if stamp, ok := p.clock.zoned.Read(prefix); ok && !contains(prefix, " ") || contains(prefix, " kube-apiserver[") {
			line, at, dated = line[len(prefix)+1:], stamp, ok
		}
	}
	// Behind a prefix that no record has had, or with no record before it, any program may have said the same.
	named := containsAny(logrus, `" level=fatal msg="apiserver `, `" level=error msg="Shutdown request received: apiserver `, `" level=error msg="Shutdown request received: \"apiserver `)
	known := func() bool { return !p.s.Quoting && MessageIn(catalog.Apiserver, Fatal, line).Kind != "" }
	r := Record{Level: Fatal, Kind: KindExit, Position: Position(l.Position), Pod: p.s.Pod, Text: line}
	switch {
	case IsPanic(line):
		// The apiserver often logs a panic before it lets it end the process.
		r.Kind, r.Error = KindErrorEcho, ErrorPanic
	case hasPrefix(line, "Error: ") && (known() || l.Wrapped && (!p.s.Spoken || p.s.File != l.Position.File)):
		// A wrong flag, which is found before logging is set up.
	case named && !contains(logrus, contextCanceled), hasPrefix(after(logrus, `" `), "level=fatal ") && (named || len(logrus) == len(line)):
		// k3s gives up.
		r.Text = logrus
	default:
		return false
	}
	if p.closeAll(); !dated {
		if at = p.s.Last; at.IsZero() && named {
			at, _ = p.clock.zoned.Read(after(r.Text, `time="`))
		}
		if at.IsZero() && (logrus == nil && known() || l.Program != frame.UnknownProgram) {
			at = p.clock.written.UTC()
		}
	}
	if r.Time = at; at.IsZero() {
		return false
	}
	r.addFault(fatalFault(line))
	p.record, p.s.Owner = r, ownerDone
	p.report()
	return true
}

// isFatalSignal knows the Go runtime's "SIGSEGV: segmentation violation" and its like.
func isFatalSignal(line []byte) bool {
	name, _, found := bytes.Cut(line[:min(len(line), len("SIGSEGV: "))], []byte(": "))
	switch string(name) {
	case "SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGQUIT", "SIGTRAP", "SIGSYS":
		return found
	}
	return false
}
