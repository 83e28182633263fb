package frame

import (
	"bytes"
	"cmp"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/jsonscan"
)

const auditStart = `{"kind":"Event",`

// jsonEnvelope is what Docker, or an export with an object to a line, writes around a line.
type jsonEnvelope struct {
	log, stream, time, category, pod, nested jsonscan.Value
	// dated and worded are set by the members that every record of klog and zap has.
	dated, worded bool
	// notDocker is set by a member that Docker does not write.
	notDocker bool
	// graded is set by a severity, which kine writes beside its message.
	graded bool
}

func (e *jsonEnvelope) isRecord() bool { return e.dated && e.worded }

func (e *jsonEnvelope) read(members []jsonscan.Member) {
	for i := 0; i < len(members) && !e.isRecord(); i++ {
		var other *jsonscan.Value
		switch m := &members[i]; string(m.Key) {
		case "log":
			e.log = m.Value
			continue
		case "stream":
			e.stream = m.Value
			continue
		case "time":
			e.time = m.Value
			continue
		case "attrs":
			continue
		case "severity":
			e.graded = true
		case "ts":
			e.dated = true
		case "msg":
			e.worded = m.Value.IsString()
		case "message", "Message", "MESSAGE", "@message", "log_s", "textPayload":
			other = &e.log
		case "timestamp", "@timestamp", "TimeGenerated":
			other = &e.time
		case "category", "Category":
			other = &e.category
		case "pod", "PodName", "pod_s", "logStreamName", "@logStream":
			other = &e.pod
		case "properties", "jsonPayload":
			other = &e.nested
		}
		if e.notDocker = true; other != nil && *other == nil {
			*other = members[i].Value
		}
	}
}

// jsonLine takes the lines out of a JSON envelope, and reports whether the line is one.
func (f *Framer) jsonLine(l *Line) bool {
	if hasPrefix(l.Text, auditStart) {
		// Audit events are large, and most of what is read where they are.
		f.notePrefix(l)
		return false
	}
	var e jsonEnvelope
	members, _ := l.Members()
	if e.read(members); f.whole && !e.isRecord() && hasPrefix(e.nested, "{") {
		f.members, _, f.whole = jsonscan.Members(members, e.nested)
		e.read(f.members[len(members):])
	}
	if !f.whole || !e.isRecord() && !e.log.IsString() {
		return false
	}
	if f.notePrefix(l); e.isRecord() {
		return false
	}
	if e.category != nil {
		l.Program = cmp.Or(ProgramOf(e.category.Inner()), OtherProgram)
	}
	if e.graded && f.otherDecoderTakes(l) {
		return true
	}
	if l.Wrapped || l.Program == OtherProgram || f.main.Continues(l) {
		return false
	}
	if e.time.IsString() {
		l.stamp = e.time.Inner()
	}
	f.notePod(e.pod)
	f.unwrapped = jsonscan.AppendUnescaped(f.unwrapped[:0], e.log.Inner())
	// Docker keeps the newline, so a piece without one is partial. Exports drop it.
	docker, outer := e.stream != nil && !e.notDocker, *l
	for line := range bytes.Lines(f.unwrapped) {
		text, ended := bytes.CutSuffix(line, []byte{'\n'})
		*l = outer
		f.piece(string(e.stream) == `"stdout"`, text, docker && !ended, l)
	}
	return true
}

// wholeObject returns what follows the JSON object with which text starts, and whether that is a whole record.
func wholeObject(text []byte) (rest []byte, whole, isRecord bool) {
	var e jsonEnvelope
	members, rest, whole := jsonscan.Members(nil, text)
	e.read(members)
	return rest, whole, whole && e.isRecord()
}
