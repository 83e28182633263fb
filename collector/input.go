package collector

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// input answers: how much of the log did we understand and keep?
type input struct {
	messages                [parser.Fatal + 1]*series.Series
	unparsed, otherUnparsed *series.Vec
	lastMessage             *series.Vec
	first, last             time.Time
}

// declare must come last, as it lists the other families.
func (m *input) declare(t *series.Table) {
	var levels []string
	for level := range parser.Level(len(m.messages)) {
		levels = append(levels, level.String())
	}
	messages := t.Declare(&series.Family{
		Name: "messages_total", Type: series.Counter,
		Help:   "Log records by level. A record may take several lines.",
		Labels: []series.Label{{Name: "level", Values: levels}},
	})
	for i, level := range levels {
		m.messages[i] = messages.With(level)
	}
	m.lastMessage = t.Declare(&series.Family{
		Name: "last_message_timestamp_seconds", Type: series.Gauge, Absent: true,
		Help: "Unix time that the log gives for the last record read.",
	})
	m.unparsed = t.Declare(&series.Family{
		Name: "unparsed_lines_total", Type: series.Counter,
		Help: "Lines that were skipped and records that were cut, by reason.",
		Labels: []series.Label{{Name: "reason", Values: series.OneOf(
			parser.UnparsedNoHeader, parser.UnparsedBinary, parser.UnparsedAuditEvent, parser.UnparsedOtherProgram,
			parser.UnparsedBadJSON, parser.UnparsedBadTrace, parser.UnparsedOrphan, parser.UnparsedIncompleteTrace,
			parser.UnparsedJoinedRecords, parser.UnparsedLineTooLong, parser.UnparsedRecordTooLong,
		)}},
	})
	m.otherUnparsed = t.Declare(&series.Family{
		Name: "log_unparsed_lines_total", Type: series.Counter, Optional: true,
		Help:   "Lines of the other logs than the apiserver's that were broken, too long or of no known format.",
		Labels: []series.Label{{Name: "log", Values: series.OneOf("etcd", "audit", "controller-manager", "scheduler")}},
	})

	var capped []string
	for _, f := range t.Families() {
		if f.OpenEnded() && !f.Absent {
			capped = append(capped, series.Prefix+f.Name)
		}
	}
	overflow := t.Declare(&series.Family{
		Name: "series_overflow_total", Type: series.Counter, Optional: true,
		Help:   "Events that counted under (other) because their family had reached --metrics.max-series.",
		Labels: []series.Label{{Name: "family", Values: capped}},
	})
	t.OnShow = func(f *series.Family) {
		if slices.Contains(capped, series.Prefix+f.Name) {
			overflow.With(series.Prefix + f.Name)
		}
	}
	for _, f := range t.Families() {
		if !f.Optional {
			t.OnShow(f)
		}
	}
	var name []byte
	t.OnOverflow = func(f *series.Family) {
		name = append(append(name[:0], series.Prefix...), f.Name...)
		overflow.WithOne(name).Add(1)
	}
}

func (m *input) record(r *parser.Record) {
	m.messages[min(r.Level, parser.Fatal)].Add(1)
	if m.last = r.Time; m.first.IsZero() {
		m.first = r.Time
	}
}

// begin takes the time of another log's record.
func (m *input) begin(t time.Time) {
	if m.first.IsZero() {
		m.first = t
	}
}

// beside takes a record of etcd or a controller. In the journal of k3s it shows that the log is alive while the apiserver has nothing to say.
func (m *input) beside(at analysis.Place) {
	if m.begin(at.Time); at.File.Followed && at.Source.Log.Kind&frame.Apiserver != 0 {
		m.last = at.Time
	}
}

func (m *input) skipped(log frame.Kind, reason parser.UnparsedReason) {
	switch {
	case (log == 0 || log&frame.Apiserver != 0) && reason != parser.UnparsedBadAuditEvent:
		m.unparsed.With(string(reason)).Add(1)
	case reason == parser.UnparsedOtherProgram:
		// The logs share a file.
	case log&frame.Audit != 0:
		m.otherUnparsed.With("audit").Add(1)
	case log&frame.ControllerManager != 0:
		m.otherUnparsed.With("controller-manager").Add(1)
	case log&frame.Scheduler != 0:
		m.otherUnparsed.With("scheduler").Add(1)
	default:
		m.otherUnparsed.With("etcd").Add(1)
	}
}

func (m *input) show() {
	if !m.last.IsZero() {
		m.lastMessage.With().SetTime(m.last)
	}
}
