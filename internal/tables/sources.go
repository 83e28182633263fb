package tables

import (
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// LogKinds are as the flags of serve call them.
var LogKinds = map[frame.Kind]string{
	frame.Apiserver: "apiserver", frame.Etcd: "etcd", frame.Audit: "audit", frame.ControllerManager: "controller-manager", frame.Scheduler: "scheduler",
}

func (s *Summary) fillSources(t *Tables) {
	t.Apiservers, t.Logs = []Apiserver{}, []Log{}
	for _, source := range slices.Concat(s.analysis.Of(frame.Etcd), s.analysis.Of(frame.Audit), s.analysis.Of(frame.ControllerManager), s.analysis.Of(frame.Scheduler)) {
		log := Log{Kind: LogKinds[source.Kind], Name: t.NameOf(source), First: t.Local(source.First), Last: t.Local(source.Last), Records: source.Records}
		log.Files, log.Skipped = t.filesOf(source)
		t.Logs = append(t.Logs, log)
	}
	for _, source := range s.analysis.Of(frame.Apiserver) {
		log := source.Log
		a := Apiserver{
			Name: t.NameOf(source), Version: signal.Clean(source.Process().Version), First: t.Local(source.First), Last: t.Local(source.Last),
			Bytes: log.Bytes, Records: source.Records, Starts: source.Starts, Restarts: source.Restarts, ParallelStarts: source.ParallelStarts,
			TimeJumps: source.TimeJumps, Shared: len(log.Sources) > 1,
			FirstJump: t.Evidence(PlaceOf(source.FirstJump), ""), WrongZone: t.Evidence(PlaceOf(source.WrongZone), ""),
		}
		if log.Origin.IsApiserver() {
			a.EarlierRestarts = int64(log.Origin.Restarts)
		}
		a.Files, a.Skipped = t.filesOf(source)
		for i, run := range source.All {
			if s.Window.Touches(run.Start.Time, run.Last) {
				a.Runs = append(a.Runs, run)
			}
			if i > 0 && run.Start.File.NewRun {
				a.Breaks = append(a.Breaks, analysis.Interval{Start: source.All[i-1].Last, End: run.Start.Time})
			}
		}
		judged := a.Runs
		if len(judged) == 0 {
			judged = source.All
		}
		a.TracesConfirmed = !slices.ContainsFunc(judged, func(run *analysis.Run) bool { return !run.Traced })
		t.Apiservers = append(t.Apiservers, a)
	}
}

func (t *Tables) filesOf(source *analysis.Source) (files []string, skipped []Skip) {
	log, skipped := source.Log, []Skip{}
	for _, file := range log.Files {
		files = append(files, t.Path(file.Name))
	}
	// What a log has skipped is told once: with its first apiserver, if it has one.
	owner := max(slices.IndexFunc(log.Sources, func(s *analysis.Source) bool { return s.Kind == frame.Apiserver }), 0)
	audited := slices.ContainsFunc(log.Sources, func(s *analysis.Source) bool { return s.Kind == frame.Audit })
	for _, skip := range log.Skips {
		if audited {
			// It may be a piece of a body, as journald and syslog split long lines.
			skip.Excerpt = ""
		}
		if owner < len(log.Sources) && source == log.Sources[owner] {
			skipped = append(skipped, Skip{string(skip.Reason), skip.Count, t.Evidence(PlaceOf(skip.First), ""), privacy.Quote(t.policy.Keep([]byte(skip.Excerpt)))})
		}
	}
	return files, skipped
}

// IsOthers tells the lines that were rightly skipped from those that we failed to read.
func (s Skip) IsOthers() bool {
	return s.Reason == string(parser.UnparsedOtherProgram) || s.Reason == string(parser.UnparsedAuditEvent)
}

// Unread counts the lines that we failed to read.
func (a *Apiserver) Unread() (lines int64) {
	for _, skip := range a.Skipped {
		if !skip.IsOthers() {
			lines += skip.Count
		}
	}
	return lines
}

// Meaning says what the lines are.
func (s Skip) Meaning() string {
	switch parser.UnparsedReason(s.Reason) {
	case parser.UnparsedNoHeader:
		return "text that belongs to no record"
	case parser.UnparsedBinary:
		return "binary data"
	case parser.UnparsedAuditEvent:
		return "audit events"
	case parser.UnparsedBadAuditEvent:
		return "audit events that are cut short or broken"
	case parser.UnparsedOtherProgram:
		return "other programs' output"
	case parser.UnparsedBadJSON:
		return "JSON that is broken or of no known form"
	case parser.UnparsedBadTrace:
		return "traces of no known form"
	case parser.UnparsedOrphan:
		return "parts of traces whose first line is missing"
	case parser.UnparsedIncompleteTrace:
		return "traces without their end, which count but may lack steps"
	case parser.UnparsedJoinedRecords:
		return "many records on one line, of which only the first counts"
	case parser.UnparsedLineTooLong:
		return "lines that are too long"
	case parser.UnparsedRecordTooLong:
		return "records that count but were cut"
	}
	return s.Reason
}
