package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// unreadShare is the share of lines not understood from which no log is called healthy.
const unreadShare = 0.1

func (j finder) emptyWindow() {
	if slices.ContainsFunc(j.Summary.Slices, func(s *tables.Slice) bool { return s.Records+s.Audited+s.EtcdRecords+s.ControllerRecords > 0 }) {
		return
	}
	if len(j.Incidents) > 0 {
		j.add(Finding{
			Kind: "history_only", Severity: catalog.Info, Summary: "The exporter has kept only the incidents of this time, and none of its tables.",
			Next: "For more, run apiserver-log-exporter report on the saved logs of that time.",
		})
		return
	}
	j.add(Finding{
		Kind: "empty_window", Severity: catalog.Warning, blind: true, topic: "the log has no record in this window",
		Summary: fmt.Sprintf("The window, %s, holds no record. The log runs from %s.", j.Window(), tables.TimeSpan(j.First, j.Last)),
		Next:    "Widen --since and --until. A time without a zone is read in --source.timezone.",
	})
}

// partialWindow says that the answer is to a narrower question than the one asked.
func (j finder) partialWindow() {
	var gaps []string
	for _, a := range j.Apiservers {
		if gap, missed := j.longestGap(&a); missed && j.Totals.Records > 0 {
			gaps = append(gaps, fmt.Sprintf("%s has no record from %s to %s", a.Name, j.Clock(j.Local(gap.Start)), j.Clock(j.Local(gap.End))))
		}
	}
	if len(gaps) > 0 {
		j.add(Finding{
			Kind: "partial_window", Severity: catalog.Warning, blind: true, topic: "the log covers only part of the window",
			Summary: fmt.Sprintf("The window is %s, but the log of %s. The apiserver was silent or down then, or its log is missing.", j.Window(), wording.List(gaps, 3)),
			Next:    "Add the rotated files from the node, and the run before: kubectl logs --previous.",
		})
	}
}

// stoppedForGood is no incident, as the log of the next run may just not have been given.
func (j finder) stoppedForGood() {
	var last analysis.Place
	for _, a := range j.Apiservers {
		if len(a.Runs) == 0 {
			continue
		}
		stop := slices.MaxFunc(a.Runs, func(a, b *analysis.Run) int { return a.Start.Time.Compare(b.Start.Time) }).Shutdown
		if stop.File == nil || j.Last.Sub(stop.Time) < catalog.ComingUp || !j.Until.IsZero() && j.Until.Sub(stop.Time) < catalog.ComingUp {
			return
		}
		if stop.Time.After(last.Time) {
			last = stop
		}
	}
	if last.File != nil {
		j.add(Finding{
			Kind: "apiserver_stopped", Severity: catalog.Warning, blind: true, topic: "the apiserver was stopped, and no log shows that it started again",
			Summary: fmt.Sprintf("The last apiserver was told to stop at %s. The other logs go on, but none shows a start.", j.Clock(j.Local(last.Time))),
			Next:    "See on its node whether it runs, with crictl ps --all --name kube-apiserver. If it does, add its current log.",
		}, j.at(last))
	}
}

// longestGap looks before an apiserver's log, after it, and between the files of its runs. It
// forgives the minutes in which a healthy apiserver writes nothing, if they are a small part of the window.
func (j finder) longestGap(a *tables.Apiserver) (longest analysis.Interval, missed bool) {
	if j.Window() == "" {
		return longest, false
	}
	since, until := j.Since.Time, j.Until.Time
	if since.IsZero() {
		since = j.First
	}
	if until.IsZero() {
		until = j.Last
	}
	last := a.Last.Time
	if j.fetched {
		// It has been silent since its last line, and nothing is missing.
		last = until
	}
	for _, gap := range append([]analysis.Interval{{Start: since, End: a.First.Time}, {Start: last, End: until}}, a.Breaks...) {
		if gap.Start.Before(since) {
			gap.Start = since
		}
		if gap.End.After(until) {
			gap.End = until
		}
		if gap.Duration() > longest.Duration() {
			longest = gap
		}
	}
	outside := last.Before(since) || a.First.After(until)
	return longest, longest.Duration() > 0 && outside || longest.Duration() > max(time.Minute, until.Sub(since)/10)
}

const untraced = "without traces, slow requests and stalls do not show"

func (j finder) noTraces() {
	var names []string
	var run *analysis.Run
	for _, a := range j.Apiservers {
		if i := slices.IndexFunc(a.Runs, func(run *analysis.Run) bool { return !run.Traced }); i >= 0 {
			names, run = append(names, a.Name), cmp.Or(run, a.Runs[i])
		}
	}
	// The duration of every request shows more than traces do.
	if run == nil || j.timesRequests() && !slices.Contains(j.RequestsLack, "reads") {
		return
	}
	subject, start := "The log", j.at(run.Start)
	if len(j.Apiservers) > 1 {
		subject = "The log of " + wording.List(names, 3)
	}
	why := fmt.Sprintf("has no trace from %s, which writes none unless asked to", signal.Clean(run.Version))
	if slices.ContainsFunc(j.Apiservers[0].Runs, func(run *analysis.Run) bool { return run.Traced }) && len(j.Apiservers) == 1 {
		why = fmt.Sprintf("has a part with no trace, from a run of %s, which writes none unless asked to", signal.Clean(run.Version))
	}
	if run.Version == "" {
		start = signal.Evidence{}
		why = "has a part with no trace and no version line, and from 1.31 the apiserver writes no traces unless asked to"
		if j.Apiservers[0].Starts+j.Apiservers[0].Restarts == 0 && len(j.Apiservers) == 1 {
			why = "has no trace and no version line, and from 1.31 the apiserver writes no traces unless asked to"
		}
	}
	j.add(Finding{
		// Advice must not outrank the trouble that the log does show.
		Kind: "no_traces", Severity: catalog.Severity(nameIf(len(j.Incidents) == 0, string(catalog.Warning))), blind: true, topic: untraced,
		Summary: fmt.Sprintf("%s %s. So it cannot tell whether requests were slow or storage stalled.", subject, why),
		Next:    advice.TracesOn(advice.ProgramOf(run.Version)) + " If --vmodule=trace=2 was set already (it leaves no mark in the log), no request took 500" + wording.Nbsp + "ms.",
	}, start)
}

// noRequests is for etcd's log alone, or an export of the audit log that has lost its times.
func (j finder) noRequests() {
	if len(j.Apiservers) > 0 || j.timesRequests() {
		return
	}
	j.add(Finding{
		Kind: "no_apiserver_log", Severity: catalog.Info, blind: true, topic: "these logs do not show how long the apiserver's clients waited",
		Summary: "Neither the apiserver's log nor an audit log with durations was given.", Next: "Add the apiserver's log.",
	})
}

func (j finder) unreadInput() {
	// One such line can be a thousand records, and a scrap of a trace the only sign of the slowest request.
	hiding := []parser.UnparsedReason{
		parser.UnparsedJoinedRecords, parser.UnparsedLineTooLong, parser.UnparsedRecordTooLong, parser.UnparsedBinary,
		parser.UnparsedOrphan, parser.UnparsedBadTrace,
	}
	var lines int64
	var worst tables.Skip
	weigh := func(skipped []tables.Skip, records int64) {
		var unread int64
		skipped = slices.DeleteFunc(slices.Clone(skipped), tables.Skip.IsOthers)
		for _, skip := range skipped {
			unread += skip.Count
		}
		much := float64(unread) >= unreadShare*float64(unread+records)
		for _, skip := range skipped {
			if much || slices.Contains(hiding, parser.UnparsedReason(skip.Reason)) {
				if lines += skip.Count; skip.Count > worst.Count {
					worst = skip
				}
			}
		}
	}
	for _, a := range j.Apiservers {
		weigh(a.Skipped, a.Records)
	}
	for _, log := range j.Logs {
		weigh(log.Skipped, log.Records)
	}
	if lines == 0 {
		return
	}
	j.add(Finding{
		Kind: "unread_input", Severity: catalog.Warning, blind: true, topic: "part of the input was not understood",
		Summary: fmt.Sprintf("%s could not be read, above all %s. Trouble may hide there.", wording.Count(lines, "line"), worst.Meaning()),
		Next:    "Look at those lines. If the log was filtered, cut or pasted, get it again as the apiserver wrote it.",
	}, worst.First)
}

func (j finder) unreadFiles() {
	if len(j.unread) == 0 {
		return
	}
	j.add(Finding{
		Kind: "unread_input", Severity: catalog.Warning, blind: true, topic: "not every file could be read",
		Summary: fmt.Sprintf("%s could not be read, and trouble may hide there. %s.", wording.Count(len(j.unread), "file"), privacy.Quote(j.unread[0].Error())),
		Next:    "Unpack, fetch again or name the files in the notes. If it is no log, name the other files one by one.",
	})
}

func (j finder) parallelStarts() {
	if o := j.parallel(); o.Count > 0 {
		j.add(Finding{
			Kind: "parallel_starts", Severity: catalog.Info, topic: "a log that seems to mix several apiservers",
			Summary: fmt.Sprintf("The log has %s (%s) while the apiserver above in the log still ran. "+
				"That is no restart: the log holds several apiservers, or parts that are repeated or out of order.", wording.Count(o.Count, "start"), j.During(o)),
			Next: "To tell their restarts and stalls apart, save the logs with kubectl logs --prefix, or each in a file of its own.",
		}, o.First, o.Last)
	}
}

func (j finder) timeJumps() {
	var jumps int64
	var first signal.Evidence
	for _, a := range j.Apiservers {
		jumps, first = jumps+a.TimeJumps, cmp.Or(first, a.FirstJump)
	}
	if jumps == 0 {
		return
	}
	topic := "a log that is out of order"
	if j.parallel().Count > 0 {
		// The verdict has named the likely reason.
		topic = ""
	}
	j.add(Finding{
		Kind: "time_jumps", Severity: catalog.Info, topic: topic,
		Summary: fmt.Sprintf("The log's time jumps back %s. Stalls around those places may seem longer than they were.", wording.Times(jumps)),
		Next:    "If you joined files, join each once and oldest first, and give each apiserver's log by itself.",
	}, first)
}

func (j finder) wrongZone() {
	if i := slices.IndexFunc(j.Apiservers, func(a tables.Apiserver) bool { return a.WrongZone.File != "" }); i >= 0 {
		at := j.Apiservers[i].WrongZone
		j.add(Finding{
			Kind: "wrong_timezone", Severity: catalog.Info,
			Summary: fmt.Sprintf("The apiserver's clock is not in %s. Times here match the log's, but their zone is wrong.", at.Time.Location()),
			Next:    "Set --source.timezone to the zone in that line.",
		}, at)
	}
}
