package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// unreadShare is the share of lines not understood from which no log is called healthy.
const unreadShare = 0.1

func (j judge) emptyWindow() {
	if j.Totals.Records > 0 {
		return
	}
	j.add(Finding{
		Kind: "empty_window", Severity: Warning, blind: true, topic: "the log has no record in this window",
		Summary: fmt.Sprintf("The window, %s, holds no record. The log runs from %s.", j.window(), timeSpan(j.first, j.last)),
		Next:    "Widen --since and --until. A time without a zone is read in --source.timezone.",
	})
}

// partialWindow says that the answer is to a narrower question than the one asked.
func (j judge) partialWindow() {
	var gaps []string
	for _, a := range j.Apiservers {
		if gap, missed := j.longestGap(&a); missed && j.Totals.Records > 0 {
			gaps = append(gaps, fmt.Sprintf("%s has no record from %s to %s", a.Name, j.clock(Time{gap.Start}), j.clock(Time{gap.End})))
		}
	}
	if len(gaps) > 0 {
		j.add(Finding{
			Kind: "partial_window", Severity: Warning, blind: true, topic: "the log covers only part of the window",
			Summary: fmt.Sprintf("The window is %s, but the log of %s. The apiserver was silent or down then, or its log is missing.", j.window(), list(gaps, 3)),
			Next:    "Add the rotated files from the node, and the run before: kubectl logs --previous.",
		})
	}
}

// longestGap looks before an apiserver's log, after it, and between the files of its runs. It
// forgives the minutes in which a healthy apiserver writes nothing, if they are a small part of the window.
func (j judge) longestGap(a *Apiserver) (longest analysis.Interval, missed bool) {
	if j.window() == "" {
		return longest, false
	}
	since, until := j.Since.Time, j.Until.Time
	if since.IsZero() {
		since = j.first
	}
	if until.IsZero() {
		until = j.last
	}
	for _, gap := range append([]analysis.Interval{{Start: since, End: a.First.Time}, {Start: a.Last.Time, End: until}}, a.breaks...) {
		if gap.Start.Before(since) {
			gap.Start = since
		}
		if gap.End.After(until) {
			gap.End = until
		}
		if gap.Duration() > longest.Duration() {
			longest = analysis.Interval{Start: gap.Start.In(j.first.Location()), End: gap.End.In(j.first.Location())}
		}
	}
	outside := a.Last.Before(since) || a.First.After(until)
	return longest, longest.Duration() > 0 && outside || longest.Duration() > max(time.Minute, until.Sub(since)/10)
}

// window is empty if the whole log is reported on.
func (r *Report) window() string {
	const layout = time.DateTime + " MST"
	switch {
	case r.Since.IsZero() && r.Until.IsZero():
		return ""
	case r.Until.IsZero():
		return "from " + r.Since.Format(layout) + " on"
	case r.Since.IsZero():
		return "up to " + r.Until.Format(layout)
	}
	return "from " + timeSpan(r.Since.Time, r.Until.Time)
}

func (j judge) noTraces() {
	untraced := j.runs.untraced
	if len(untraced) == 0 {
		return
	}
	run, subject := untraced[0], "The log"
	if len(j.Apiservers) > 1 {
		var names []string
		for _, run := range untraced {
			names = append(names, run.apiserver)
		}
		subject = "The log of " + list(names, 3)
	}
	why := fmt.Sprintf("has no trace from %s, which writes none unless asked to", run.version)
	if run.version == "" {
		why = "has a part with no trace and no version line, and from 1.31 the apiserver writes no traces unless asked to"
		if j.Apiservers[0].Starts == 0 && len(j.Apiservers) == 1 {
			why = "has no trace and no version line, and from 1.31 the apiserver writes no traces unless asked to"
		}
	}
	j.add(Finding{
		Kind: "no_traces", Severity: Warning, blind: true, topic: "without traces, slow requests and stalls do not show",
		Summary: fmt.Sprintf("%s %s. So it cannot tell whether requests were slow or storage stalled.", subject, why),
		Next: "Turn traces on: start kube-apiserver with --vmodule=trace=2, or with --v=2 if it logs JSON. " +
			"If --vmodule=trace=2 was set already (it leaves no mark in the log), no request took 500" + nbsp + "ms.",
	}, run.start)
}

// isOthers tells the lines that were rightly skipped from those that we failed to read.
func (s Skip) isOthers() bool {
	return s.Reason == string(parser.UnparsedOtherProgram) || s.Reason == string(parser.UnparsedAuditEvent)
}

func (a *Apiserver) unread() (lines int64) {
	for _, skip := range a.Skipped {
		if !skip.isOthers() {
			lines += skip.Count
		}
	}
	return lines
}

func (j judge) unreadInput() {
	// One such line can be a thousand records, and a scrap of a trace the only sign of the slowest request.
	hiding := []parser.UnparsedReason{
		parser.UnparsedJoinedRecords, parser.UnparsedLineTooLong, parser.UnparsedRecordTooLong, parser.UnparsedBinary,
		parser.UnparsedOrphan, parser.UnparsedBadTrace,
	}
	var lines int64
	var worst Skip
	for _, a := range j.Apiservers {
		much := float64(a.unread()) >= unreadShare*float64(a.unread()+a.Records)
		for _, skip := range a.Skipped {
			if !skip.isOthers() && (much || slices.Contains(hiding, parser.UnparsedReason(skip.Reason))) {
				if lines += skip.Count; skip.Count > worst.Count {
					worst = skip
				}
			}
		}
	}
	if lines == 0 {
		return
	}
	j.add(Finding{
		Kind: "unread_input", Severity: Warning, blind: true, topic: "part of the input was not understood",
		Summary: fmt.Sprintf("%s could not be read, above all %s. Trouble may hide there.", count(lines, "line"), skipMeaning(worst.Reason)),
		Next:    "Look at those lines. If the log was filtered, cut or pasted, get it again as the apiserver wrote it.",
	}, worst.First)
}

func (j judge) unreadFiles() {
	if len(j.unread) == 0 {
		return
	}
	j.add(Finding{
		Kind: "unread_input", Severity: Warning, blind: true, topic: "not every file could be read",
		Summary: fmt.Sprintf("%s could not be read, and trouble may hide there. %s.", count(len(j.unread), "file"), j.unread[0]),
		Next:    "Unpack, fetch again or name what is listed as not read. If it is no log, name the other files one by one.",
	})
}

func skipMeaning(reason string) string {
	switch parser.UnparsedReason(reason) {
	case parser.UnparsedNoHeader:
		return "text that belongs to no record"
	case parser.UnparsedBinary:
		return "binary data"
	case parser.UnparsedAuditEvent:
		return "audit events"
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
	return reason
}

func (j judge) parallelStarts() {
	if o := j.runs.parallel; o.Count > 0 {
		j.add(Finding{
			Kind: "parallel_starts", Severity: Info, topic: "a log that seems to mix several apiservers",
			Summary: fmt.Sprintf("The log has %s (%s) while the apiserver above in the log still ran. "+
				"That is no restart: the log holds several apiservers, or parts that are repeated or out of order.", count(o.Count, "start"), j.during(o)),
			Next: "To tell their restarts and stalls apart, save the logs with kubectl logs --prefix, or each in a file of its own.",
		}, o.First, o.Last)
	}
}

func (j judge) timeJumps() {
	var jumps int64
	for _, a := range j.Apiservers {
		jumps += a.TimeJumps
	}
	if jumps == 0 {
		return
	}
	topic := "a log that is out of order"
	if j.runs.parallel.Count > 0 {
		// The verdict has named the likely reason.
		topic = ""
	}
	j.add(Finding{
		Kind: "time_jumps", Severity: Info, topic: topic,
		Summary: fmt.Sprintf("The log's time jumps back %s. If a part is there twice, its requests, failures and starts count twice.", times(jumps)),
		Next:    "If you joined files, join each once and oldest first, and give each apiserver's log by itself.",
	}, j.runs.firstJump)
}

func (j judge) wrongZone() {
	if at := j.runs.wrongZone; at.File != "" {
		j.add(Finding{
			Kind: "wrong_timezone", Severity: Info,
			Summary: fmt.Sprintf("The apiserver's clock is not in %s. Times here match the log's, but their zone is wrong.", at.Time.Location()),
			Next:    "Set --source.timezone to the zone in that line.",
		}, at)
	}
}
