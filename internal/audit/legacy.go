package audit

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// cutLegacy splits a line of --audit-log-format=legacy: `TIME AUDIT: id="..." stage="..." ...`.
// The fields are nil for any other line.
func cutLegacy(line []byte) (stamp, fields []byte) {
	const mark = `AUDIT: id="`
	rest := line
	if len(line) > 0 && line[0]-'0' <= 9 {
		stamp, rest, _ = bytes.Cut(line, []byte(" "))
	}
	if !bytes.HasPrefix(rest, []byte(mark)) {
		return nil, nil
	}
	return stamp, rest[len("AUDIT: "):]
}

// readLegacy leaves Stage unknown unless the line reaches its last field. Its one time is the request's start.
func (e *Event) readLegacy(stamp, fields []byte, at time.Time) {
	if e.Time = at; stamp != nil {
		e.Time = timeOf(stamp)
	}
	stage := unknownStage
	for rest := string(fields); ; {
		key, tail, _ := strings.Cut(rest, "=")
		quoted, err := strconv.QuotedPrefix(tail)
		if err != nil {
			break
		}
		rest = tail[len(quoted):]
		switch value, _ := strconv.Unquote(quoted); strings.TrimSpace(key) {
		case "id":
			e.ID = []byte(value)
		case "stage":
			stage = stageOf([]byte(value))
		case "ip":
			e.SourceIP = []byte(value)
		case "method":
			e.Verb = []byte(value)
		case "user":
			if value != "<none>" {
				e.Username = []byte(value)
			}
		case "as":
			if value != "<self>" {
				e.As.Username = []byte(value)
			}
		case "groups":
			e.Master = strings.Contains(value, strconv.Quote(masters))
		case "user-agent":
			e.UserAgent = []byte(value)
		case "uri":
			e.URI = []byte(value)
		case "response":
			// It is "<deferred>" until there is one.
			e.Code, _ = strconv.Atoi(value)
			e.Stage = stage
		}
	}
	t := parser.TargetOf(e.URI)
	e.Group, e.Version, e.Resource, e.Subresource, e.Namespace, e.Name = t.Group, t.Version, t.Resource, t.Subresource, t.Namespace, t.Name
}
