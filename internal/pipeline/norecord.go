package pipeline

import (
	"fmt"
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// noRecord says why a log gave no record.
func noRecord(name string, size int64, skips []skip) error {
	has := func(reasons ...parser.UnparsedReason) bool {
		return slices.ContainsFunc(skips, func(s skip) bool { return slices.Contains(reasons, s.Reason) })
	}
	why := `no line has a klog header such as "I0102 15:04:05.000000 1 server.go:1]", or is a JSON log record`
	switch {
	case size == 0:
		why = "it is empty"
	case has(parser.UnparsedAuditEvent, parser.UnparsedBadAuditEvent):
		why = "it is an audit log, but none of its lines is a whole event with a stage, a verb and a time"
	case has(parser.UnparsedBinary):
		why = "it is binary data, not text"
	case has(parser.UnparsedOtherProgram):
		why = "its lines are other programs'"
	case has(parser.UnparsedOrphan):
		why = "it has lines of traces, but none of their first lines; give the log unfiltered"
	case has(parser.UnparsedLineTooLong):
		why = "it has a line of over 1 MiB and no record"
	case has(parser.UnparsedBadJSON):
		why = "it is JSON, but not one log record or known envelope to a line"
	case len(skips) == 0:
		why = "it is empty but for blanks or binary zeros"
	}
	err := fmt.Errorf("%s: %w: %s", name, savedlog.ErrNoLog, why)
	if has(parser.UnparsedBinary, parser.UnparsedOrphan, parser.UnparsedBadTrace, parser.UnparsedLineTooLong) {
		return savedlog.UnreadError{Err: err}
	}
	return err
}
