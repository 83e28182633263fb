package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// section is a table, or the slowest requests, in words that suit both the terminal and the page.
type section struct {
	Title, Note string
	// Columns hold short values, but for the last, which holds the row's name and may wrap.
	Columns  []string
	Rows     []row
	Requests []Request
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
func (r *Report) sections() []section {
	requests := section{Title: "Slowest requests", Requests: r.SlowestRequests}
	if more := r.Totals.SlowRequests - int64(len(r.SlowestRequests)); more > 0 {
		requests.More = moreRows(more)
	}
	return slices.DeleteFunc([]section{
		r.stallSection(),
		r.causeSection(),
		table(r, "Slowest resources", "", timingColumns("Request"), r.Resources, func(t ResourceTiming) row {
			return timingRow(t.phrase(), t.Timing)
		}),
		r.timings("Slowest clients", "By the name in their User-Agent.", "Client", r.Clients),
		requests,
		r.timings("Leases", "Slow requests on each. Those with * are heartbeats, and elect no leader.", "Lease", r.Leases),
		table(r, "Webhook failures", "Closed: the request was rejected. Open: it went on without the webhook.",
			[]string{"Calls", "Failed", "Webhook"}, r.WebhookFailures, func(w WebhookFailure) row {
				return r.occurrenceRow(w.Occurrences, w.Policy, w.Webhook+": "+w.Reason)
			}),
		r.timings("Slow webhook calls", "For a call that got no answer, the time is an upper bound.", "Webhook", r.WebhookCalls),
		r.occurrences("Webhook denials", "Those of mutating webhooks are not logged.", "Webhook", r.WebhookDenials),
		// The kinds are few, and the rarest may be the panic.
		table(&Report{top: MaxTop}, "Errors", "Each failure counts once, and each retry again.", []string{"Count", "Kind"}, r.Errors,
			func(e NamedOccurrences) row { return r.occurrenceRow(e.Occurrences, e.Name) }),
		table(r, "Errors without a logged cause", "By the line of source code that wrote them, with the text of the first.",
			[]string{"Count", "Source"}, r.UnexplainedErrors, func(m Message) row {
				return r.occurrenceRow(m.Occurrences, m.Name+m.phase())
			}),
		table(r, "Missing namespaces", "", []string{"Count", "Namespace"}, r.MissingNamespaces, func(m Message) row {
			return r.occurrenceRow(m.Occurrences, m.Name+m.phase())
		}),
		r.timings("The apiserver's own slow work", "Before 1.26 this includes parts of the requests above.", "Operation", r.Operations),
		table(r, "Unknown warnings and errors", "By the line of source code that wrote them, with the text of the first.",
			[]string{"Count", "Level", "Source"}, r.UnknownMessages, func(m Message) row {
				return r.occurrenceRow(m.Occurrences, m.Level, m.Name+m.phase())
			}),
	}, func(s section) bool { return len(s.Rows)+len(s.Requests) == 0 })
}

func moreRows(n int64) string { return number(n) + " more; raise --top to see them." }

func table[Item any](r *Report, title, note string, columns []string, items []Item, toRow func(Item) row) section {
	s := section{Title: title, Note: note, Columns: columns}
	if len(items) > r.top {
		s.More, items = moreRows(int64(len(items)-r.top)), items[:r.top]
	}
	for _, item := range items {
		s.Rows = append(s.Rows, toRow(item))
	}
	return s
}

func timingColumns(name string) []string { return []string{"Count", "In all", "Slowest", name} }

func timingRow(name string, t Timing) row {
	return row{Cells: []string{number(t.Count), t.Seconds.String(), t.SlowestSeconds.String(), name}}
}

func (r *Report) timings(title, note, name string, items []NamedTiming) section {
	return table(r, title, note, timingColumns(name), items, func(t NamedTiming) row { return timingRow(t.Name, t.Timing) })
}

func (r *Report) occurrences(title, note, name string, items []NamedOccurrences) section {
	return table(r, title, note, []string{"Count", name}, items, func(o NamedOccurrences) row { return r.occurrenceRow(o.Occurrences, o.Name) })
}

func (r *Report) occurrenceRow(o Occurrences, cells ...string) row {
	at := func(e Evidence) string { return r.words.clock(e.Time) + " (" + r.words.place(e) + ")" }
	when := "at " + at(o.First)
	if o.Count > 1 {
		when = "first " + at(o.First) + ", last " + at(o.Last)
	}
	return row{Cells: append([]string{number(o.Count)}, cells...), Notes: []string{when}, Quote: o.Text}
}

func (m Message) phase() string {
	switch m.Count {
	case m.AtStartUp:
		return " (within 30" + nbsp + "s of a start)"
	case m.AtShutdown:
		return " (at shutdown)"
	}
	return ""
}

func (r *Report) causeSection() section {
	s := section{
		Title: "Time by cause", Columns: []string{"Time", "Share", "Cause"},
		Note: "Only requests of 500" + nbsp + "ms or more are traced: this is the slow tail, not the API's latency.",
	}
	if r.Totals.Streams > 0 {
		s.Note += " It leaves out " + count(r.Totals.Streams, "stream") + " (watch, log, exec)."
	}
	total := float64(r.Totals.SlowRequestSeconds)
	for _, c := range r.Causes {
		if c.Seconds > 0 {
			s.Rows = append(s.Rows, row{
				Cells: []string{c.Seconds.String(), percent(float64(c.Seconds), total), causeNames[c.Cause]},
				Cause: c.Cause, Share: 100 * float64(c.Seconds) / total,
			})
		}
	}
	return s
}

func (r *Report) stallSection() section {
	shown := slices.Clone(r.Stalls)
	slices.SortStableFunc(shown, func(a, b Stall) int { return cmp.Compare(b.Seconds, a.Seconds) })
	shown = shown[:min(len(shown), r.top)]
	slices.SortStableFunc(shown, func(a, b Stall) int { return a.Start.Compare(b.Start.Time) })
	s := table(r, "Stalls", "Storage kept requests on single keys waiting 500"+nbsp+"ms or more. Overlapping waits are one stall.",
		[]string{"Start", "Length", "Who was hit"}, shown, r.stallRow)
	if more := r.Totals.Stalls - int64(len(shown)); more > 0 {
		s.More = "These are the longest. " + moreRows(more)
	}
	return s
}

func (r *Report) stallRow(s Stall) row {
	const most = 3
	hit, notes := "the apiserver's own work", []string{}
	if s.Requests > 0 {
		hit = count(s.Requests, "request") + " of " + listShares(s.Clients, most)
		notes = append(notes, "on "+listShares(s.Resources, most))
	}
	if len(r.Apiservers) > 1 {
		hit = s.Apiserver + ": " + hit
	}
	if others := meanwhile(s); others != "" {
		notes = append(notes, "along with "+others)
	}
	if s.Evidence.File != "" {
		notes = append(notes, r.words.place(s.Evidence)+auditID(s.Evidence))
	}
	return row{Cells: []string{r.words.preciseClock(s.Start), s.Seconds.String(), hit}, Notes: notes}
}

// fact is a line of what was read.
type fact struct{ Label, Text string }

// Apart reports whether the fact is the first of an apiserver's.
func (f fact) Apart() bool { return f.Label == logLabel }

const logLabel = "Log"

func (r *Report) facts() []fact {
	var facts []fact
	for _, a := range r.Apiservers {
		facts = append(facts, r.factsOf(a)...)
	}
	if window := r.window(); window != "" {
		facts = append(facts, fact{"Window", fmt.Sprintf("%s, with %s", window, count(r.Totals.Records, "record"))})
	}
	for i, why := range r.SkippedFiles {
		if i == r.top {
			facts = append(facts, fact{"Not read", moreRows(int64(len(r.SkippedFiles) - i))})
			break
		}
		facts = append(facts, fact{"Not read", why})
	}
	for _, cut := range r.Cuts {
		facts = append(facts, fact{"Cut", cut})
	}
	return facts
}

func (r *Report) factsOf(a Apiserver) []fact {
	about := []string{cmp.Or(a.Version, "version unknown"), "no start in the log", "traces on"}
	if a.Restarts > 0 {
		about[1] = count(a.Restarts, "restart")
	} else if a.Starts > 0 {
		about[1] = "logged from its start, no restart"
	}
	if a.ParallelStarts > 0 {
		about[1] = count(a.Starts, "start") + " (" + number(a.ParallelStarts) + " beside another apiserver), " + count(a.Restarts, "restart")
	}
	if a.EarlierRestarts > 0 {
		about[1] += " (" + number(a.EarlierRestarts) + " earlier)"
	}
	if !a.TracesConfirmed {
		about[2] = "traces not confirmed"
	}
	understood := "all understood"
	if unread := a.unread(); unread > 0 {
		understood = percent(float64(a.Records), float64(a.Records+unread)) + " understood"
	}
	read := size(a.Bytes)
	if a.shared {
		read += " that it shares"
	}
	facts := []fact{
		{logLabel, list(a.Files, 3)},
		{"Apiserver", strings.Join(about, ", ")},
		{"Time", fmt.Sprintf("%s (%s)", timeSpan(a.First.Time, a.Last.Time), secondsOf(a.Last.Sub(a.First.Time)))},
		{"Read", fmt.Sprintf("%s in %s, %s", count(a.Records, "record"), read, understood)},
	}
	if len(r.Apiservers) > 1 {
		facts[1].Text = a.Name + ": " + facts[1].Text
	}
	for _, skip := range a.Skipped {
		text := fmt.Sprintf("%s of %s, first at %s", count(skip.Count, "line"), skipMeaning(skip.Reason), r.words.place(skip.First))
		if skip.Text != "" && !skip.isOthers() {
			text += ": " + skip.Text
		}
		facts = append(facts, fact{"Skipped", text})
	}
	return facts
}

// requestNotes are the lines between a request's title and its steps.
func (r *Report) requestNotes(q Request) []string {
	return []string{
		"by " + cmp.Or(q.UserAgent, "a client with no User-Agent"),
		"at " + r.words.preciseClock(q.Start) + ", " + r.words.place(q.Evidence) + auditID(q.Evidence),
	}
}

func (s Step) label() string {
	if s.Detail == "" {
		return s.Name
	}
	return s.Name + ": " + s.Detail
}
