package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// section is a table, or the slowest requests, in words that suit both the terminal and the page.
type section struct {
	Title, Note string
	// Columns hold short values, but for the last, which holds the row's name and may wrap.
	Columns  []string
	Rows     []row
	Requests []tables.Request
	// More says what --top has left out.
	More string
}

type row struct {
	Cells []string
	// Notes go below the last cell, and Quote, which is text from the log, below them.
	Notes []string
	Quote string
	// Cause colours a bar of the length Share.
	Cause string
	Share float64
}

// sections returns those that have something to show, most important first.
func (r view) sections() []section {
	requests := section{Title: "Slowest requests", Requests: r.SlowestRequests}
	if more := r.Totals.SlowRequests - int64(len(r.SlowestRequests)); more > 0 {
		requests.More = moreRows(more)
	}
	if r.Summary.Only.AuditID != "" {
		return []section{r.matchSection(), requests}[:1+min(len(r.SlowestRequests), 1)]
	}
	var denialNote string
	if len(r.Apiservers) > 0 {
		denialNote = "Those of mutating webhooks are not logged."
	}
	return slices.DeleteFunc(slices.Concat([]section{r.matchSection(), r.stallSection()}, r.questionSections(), []section{
		r.causeSection(),
		table(r, "Slowest resources", "", timingColumns("Request"), r.Resources, func(t tables.ResourceTiming) row {
			return timingRow(t.Phrase(), t.Timing)
		}),
		r.timings("Slowest clients", "By the name in their User-Agent.", "Client", r.Clients),
		requests,
		r.timings("Leases", "Slow requests on each. Those with * are heartbeats, and elect no leader.", "Lease", r.Leases),
		table(r, "Webhook failures", "Closed: the request was rejected. Open: it went on without the webhook.",
			[]string{"Calls", "Failed", "Webhook"}, r.WebhookFailures, func(w tables.WebhookFailure) row {
				return r.occurrenceRow(w.Occurrences, w.Policy, w.Webhook+": "+w.Reason)
			}),
		r.timings("Slow webhook calls", "For a call that got no answer, the time is an upper bound.", "Webhook", r.WebhookCalls),
		r.occurrences("Webhook denials", denialNote, "Webhook", r.WebhookDenials),
		// The kinds are few, and the rarest may be the panic.
		table(view{&report.Report{Top: tables.MaxTop}}, "Errors", "Each failure counts once, and each retry again.", []string{"Count", "Kind"}, r.Errors,
			func(e tables.NamedOccurrences) row { return r.occurrenceRow(e.Occurrences, e.Name) }),
		table(r, "Errors without a logged cause", "By the line of source code that wrote them, with the text of the first.",
			[]string{"Count", "Source"}, r.UnexplainedErrors, func(m tables.Message) row {
				return r.occurrenceRow(m.Occurrences, m.Name+phase(m))
			}),
		table(r, "Missing namespaces", "", []string{"Count", "Namespace"}, r.MissingNamespaces, func(m tables.Message) row {
			return r.occurrenceRow(m.Occurrences, m.Name+phase(m))
		}),
		r.timings("The apiserver's own slow work", "Before 1.26 this includes parts of the requests above.", "Operation", r.Operations),
		table(r, "Unknown warnings and errors", "By the line of source code that wrote them, with the text of the first.",
			[]string{"Count", "Level", "Source"}, r.UnknownMessages, func(m tables.Message) row {
				return r.occurrenceRow(m.Occurrences, m.Level, m.Name+phase(m))
			}),
	}), func(s section) bool { return len(s.Rows)+len(s.Requests) == 0 })
}

func moreRows(n int64) string { return wording.Number(n) + " more; raise --top to see them." }

func table[Item any](r view, title, note string, columns []string, items []Item, toRow func(Item) row) section {
	s := section{Title: title, Note: note, Columns: columns}
	if len(items) > r.Top {
		s.More, items = moreRows(int64(len(items)-r.Top)), items[:r.Top]
	}
	for _, item := range items {
		s.Rows = append(s.Rows, toRow(item))
	}
	return s
}

func timingColumns(name string) []string { return []string{"Count", "In all", "Slowest", name} }

func timingRow(name string, t tables.Timing) row {
	return row{Cells: []string{wording.Number(t.Count), t.Seconds.String(), t.SlowestSeconds.String(), name}}
}

func (r view) timings(title, note, name string, items []tables.NamedTiming) section {
	return table(r, title, note, timingColumns(name), items, func(t tables.NamedTiming) row { return timingRow(t.Name, t.Timing) })
}

func (r view) occurrences(title, note, name string, items []tables.NamedOccurrences) section {
	return table(r, title, note, []string{"Count", name}, items, func(o tables.NamedOccurrences) row { return r.occurrenceRow(o.Occurrences, o.Name) })
}

func (r view) occurrenceRow(o tables.Occurrences, cells ...string) row {
	at := func(e signal.Evidence) string { return r.Clock(e.Time) + " (" + r.Place(e) + ")" }
	when := "at " + at(o.First)
	if o.Count > 1 {
		when = "first " + at(o.First) + ", last " + at(o.Last)
	}
	return row{Cells: append([]string{wording.Number(o.Count)}, cells...), Notes: []string{when}, Quote: o.Text}
}

func phase(m tables.Message) string {
	switch m.Count {
	case m.AtStartUp:
		return " (within 30" + wording.Nbsp + "s of a start)"
	case m.AtShutdown:
		return " (at shutdown)"
	}
	return ""
}

func (r view) matchSection() section {
	s := table(r, "Matching requests", "The failed and the slowest come first into this list, which is in the order of time.", []string{"Ended", "Took", "Log", "Request"}, r.Matches, func(m tables.Match) row {
		return row{Cells: []string{r.PreciseClock(m.Time), latency(m.Seconds), m.Log, m.Text}, Notes: []string{r.Place(m.Evidence) + tables.AuditID(m.Evidence)}}
	})
	if r.Matches != nil && len(r.Matches) == 0 {
		s.Note, s.Rows = "", []row{{Cells: []string{"-", "-", "-", "None. Without an audit log, only slow requests are logged, and by their User-Agent."}}}
	}
	return s
}

func (r view) causeSection() section {
	s := section{
		Title: "Time by cause", Columns: []string{"Time", "Share", "Cause"},
		Note: "Only requests of 500" + wording.Nbsp + "ms or more are traced: this is the slow tail, not the API's latency.",
	}
	if r.Totals.Streams > 0 {
		s.Note += " It leaves out " + wording.Count(r.Totals.Streams, "stream") + " (watch, log, exec)."
	}
	total := float64(r.Totals.SlowRequestSeconds)
	for _, c := range r.Causes {
		if c.Seconds > 0 {
			s.Rows = append(s.Rows, row{
				Cells: []string{c.Seconds.String(), wording.Percent(float64(c.Seconds), total), tables.CauseNames[c.Cause]},
				Cause: c.Cause, Share: 100 * float64(c.Seconds) / total,
			})
		}
	}
	return s
}

func (r view) stallSection() section {
	shown := slices.Clone(r.Stalls)
	slices.SortStableFunc(shown, func(a, b tables.Stall) int { return cmp.Compare(b.Seconds, a.Seconds) })
	shown = shown[:min(len(shown), r.Top)]
	slices.SortStableFunc(shown, func(a, b tables.Stall) int { return a.Start.Compare(b.Start.Time) })
	s := table(r, "Stalls", "Storage kept requests on single keys waiting 500"+wording.Nbsp+"ms or more. Overlapping waits are one stall.",
		[]string{"Start", "Length", "Who was hit"}, shown, r.stallRow)
	if more := r.Totals.Stalls - int64(len(shown)); more > 0 {
		s.More = "These are the longest. " + moreRows(more)
	}
	return s
}

func (r view) stallRow(s tables.Stall) row {
	const most = 3
	hit, notes := "the apiserver's own work", []string{}
	if s.Requests > 0 {
		hit = wording.Count(s.Requests, "request") + " of " + tables.ListShares(s.Clients, most)
		notes = append(notes, "on "+tables.ListShares(s.Resources, most))
	}
	if len(r.Apiservers) > 1 {
		hit = wording.List(s.Apiservers, most) + ": " + hit
	}
	if others := s.Others(); others != "" {
		notes = append(notes, "along with "+others)
	}
	if s.Evidence.File != "" {
		notes = append(notes, r.Place(s.Evidence)+tables.AuditID(s.Evidence))
	}
	return row{Cells: []string{r.PreciseClock(s.Start), s.Seconds.String(), hit}, Notes: notes}
}

// fact is a line of what was read.
type fact struct{ Label, Text string }

// Apart reports whether the fact is the first of a log's.
func (f fact) Apart() bool {
	return f.Label == logLabel || slices.Contains(slices.Collect(maps.Values(logLabels)), f.Label)
}

const logLabel = "Log"

var logLabels = map[string]string{"etcd": "etcd", "audit": "Audit log", "controller-manager": "Manager", "scheduler": "Scheduler"}

func (r view) facts() []fact {
	var facts []fact
	for _, a := range r.Apiservers {
		facts = append(facts, r.factsOf(a)...)
	}
	for _, log := range r.Logs {
		facts = append(facts, r.factsOfLog(log)...)
	}
	if window := r.Window(); window != "" {
		if len(r.Apiservers) > 0 {
			window += ", with " + wording.Count(r.Totals.Records, "record")
		}
		facts = append(facts, fact{"Window", window})
	}
	for i, why := range r.SkippedFiles {
		if i == r.Top {
			facts = append(facts, fact{"Note", moreRows(int64(len(r.SkippedFiles) - i))})
			break
		}
		facts = append(facts, fact{"Note", why})
	}
	for _, cut := range r.Cuts {
		facts = append(facts, fact{"Cut", cut})
	}
	return facts
}

// briefFacts sum up the logs in a line, and keep what says that some were not read.
func (r view) briefFacts() []fact {
	read := fact{"Read", wording.Count(len(r.Apiservers)+len(r.Logs), "log") + " from " + tables.TimeSpan(r.First, r.Last) + ". Add --tables for more."}
	return append([]fact{read}, slices.DeleteFunc(r.facts(), func(f fact) bool { return f.Label != "Note" && f.Label != "Window" })...)
}

func (r view) factsOf(a tables.Apiserver) []fact {
	about := []string{cmp.Or(a.Version, "version unknown"), "no start in the log", "traces on"}
	if a.Restarts > 0 {
		about[1] = wording.Count(a.Restarts, "restart")
	} else if a.Starts > 0 {
		about[1] = "logged from its start, no restart"
	}
	if a.ParallelStarts > 0 {
		about[1] = wording.Count(a.Starts, "start") + " (" + wording.Number(a.ParallelStarts) + " beside another apiserver), " + wording.Count(a.Restarts, "restart")
	}
	if a.EarlierRestarts > 0 {
		about[1] += " (" + wording.Number(a.EarlierRestarts) + " earlier)"
	}
	if !a.TracesConfirmed {
		about[2] = "traces not confirmed"
	}
	understood := "all understood"
	if unread := a.Unread(); unread > 0 {
		understood = wording.Percent(float64(a.Records), float64(a.Records+unread)) + " understood"
	}
	read := wording.Size(a.Bytes)
	if a.Shared {
		read += " that it shares"
	}
	facts := []fact{
		{logLabel, wording.List(a.Files, 3)},
		{"Apiserver", strings.Join(about, ", ")},
		{"Time", span(a.First, a.Last)},
		{"Read", fmt.Sprintf("%s in %s, %s", wording.Count(a.Records, "record"), read, understood)},
	}
	if len(r.Apiservers) > 1 {
		facts[1].Text = a.Name + ": " + facts[1].Text
	}
	return append(facts, r.skipFacts(a.Skipped)...)
}

func (r view) factsOfLog(log tables.Log) []fact {
	label, record := logLabels[log.Kind], "line"
	if log.Kind == "audit" {
		record = "event"
	}
	return append([]fact{
		{label, wording.List(log.Files, 3)},
		{"Time", span(log.First, log.Last) + ", " + wording.Count(log.Records, record)},
	}, r.skipFacts(log.Skipped)...)
}

func span(first, last signal.Time) string {
	return fmt.Sprintf("%s (%s)", tables.TimeSpan(first.Time, last.Time), wording.Seconds(last.Sub(first.Time).Seconds()))
}

func (r view) skipFacts(skipped []tables.Skip) (facts []fact) {
	for _, skip := range skipped {
		text := fmt.Sprintf("%s of %s, first at %s", wording.Count(skip.Count, "line"), skip.Meaning(), r.Place(skip.First))
		if skip.Text != "" && !skip.IsOthers() {
			text += ": " + skip.Text
		}
		facts = append(facts, fact{"Skipped", text})
	}
	return facts
}

// requestNotes are the lines between a request's title and its steps.
func (r view) requestNotes(q tables.Request) []string {
	by := cmp.Or(q.UserAgent, "a client with no User-Agent")
	if q.User != "" {
		by = q.User + ", with " + by
	}
	return []string{
		"by " + by,
		"at " + r.PreciseClock(q.Start) + ", " + r.Place(q.Evidence) + tables.AuditID(q.Evidence),
	}
}

func label(s tables.Step) string {
	if s.Detail == "" {
		return s.Name
	}
	return s.Name + ": " + s.Detail
}
