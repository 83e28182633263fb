package savedlog

import (
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Summary says how much of a log was understood.
type Summary struct {
	Log *Log
	// Bytes are counted after decompression.
	Bytes   int64
	Records int64
	// Skips are in the order in which each reason first came up.
	Skips []Skip
	// WrongZone is the first record, if any, that shows --source.timezone to be wrong.
	WrongZone *parser.Position
}

// Skip is the lines that were skipped or cut for one reason.
type Skip struct {
	First parser.Unparsed
	Count int64
}

func (s *Summary) count(u *parser.Unparsed) {
	i := s.skip(u.Reason)
	if i < 0 {
		i, s.Skips = len(s.Skips), append(s.Skips, Skip{First: *u})
		s.Skips[i].First.Excerpt = slices.Clone(u.Excerpt)
	}
	s.Skips[i].Count++
}

func (s *Summary) skip(reason parser.UnparsedReason) int {
	return slices.IndexFunc(s.Skips, func(skip Skip) bool { return skip.First.Reason == reason })
}

func (s *Summary) mayHideRecords() bool {
	return slices.ContainsFunc([]parser.UnparsedReason{
		parser.UnparsedBinary, parser.UnparsedOrphan, parser.UnparsedBadTrace, parser.UnparsedLineTooLong,
	}, func(reason parser.UnparsedReason) bool { return s.skip(reason) >= 0 })
}

func (s *Summary) whyNoRecord() string {
	has := func(reason parser.UnparsedReason) bool { return s.skip(reason) >= 0 }
	switch {
	case s.Bytes == 0:
		return "it is empty"
	case has(parser.UnparsedAuditEvent):
		return "it is an audit log; give the apiserver's own output, as `kubectl logs` prints it"
	case has(parser.UnparsedBinary):
		return "it is binary data, not text"
	case has(parser.UnparsedOtherProgram):
		return "its lines are other programs'"
	case has(parser.UnparsedOrphan):
		return "it has lines of traces, but none of their first lines; give the log unfiltered"
	case has(parser.UnparsedLineTooLong):
		return "it has a line of over 1 MiB and no record"
	case has(parser.UnparsedBadJSON):
		return "it is JSON, but not one log record or known envelope to a line"
	case len(s.Skips) == 0:
		return "it is empty but for blanks or binary zeros"
	}
	return `no line has a klog header such as "I0102 15:04:05.000000 1 server.go:1]", or is a JSON log record`
}
