package tables

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Tables returns what the Summary holds, with times in a zone, and the top slowest requests.
func (s *Summary) Tables(zone *time.Location, top int) *Tables {
	t := &Tables{SkippedFiles: []string{}, Cuts: []string{}}
	t.Wording = s.Wording(zone)
	t.Since, t.Until = t.Local(s.Window.Since), t.Local(s.Window.Until)
	s.fillSources(t)
	if s.fillStalls(t); t.Totals.Stalls > maxStalls {
		t.Cuts = append(t.Cuts, fmt.Sprintf("Only the %s longest of %s stalls were kept. The totals count them all.",
			wording.Number(maxStalls), wording.Number(t.Totals.Stalls)))
	}
	if s.kubelets.joined {
		t.Cuts = append(t.Cuts, fmt.Sprintf("Kubelets after the first %d count under %s, until they send %d requests in a second.", firstKubelets, users.Node, busyKubelet))
	}
	s.fillSlow(t)
	s.fillMessages(t)
	s.fillRequests(t)
	s.fillEtcd(t)
	s.fillMatches(t, top)
	t.SlowestRequests = s.Slowest(t, top)
	return t
}

// rows sums up a topic by its first n names, heaviest first.
func (s *Summary) rows(t *Tables, topic Topic, n int, weight func(*Tally) float64) []*Tally {
	return s.rowsBy(t, topic, ByNames(n), weight)
}

func (s *Summary) rowsBy(t *Tables, topic Topic, by func(*Tally) string, weight func(*Tally) float64) []*Tally {
	// Where the names that slices have dropped were kept apart, those stand for the slices' (other).
	folded := cmp.Or(s.folded, new(Slice))
	whole := len(folded.Of(topic)) > 0
	sums := map[string]*Tally{}
	add := func(k key, sum *Tally) {
		// Tallies with the same name share a row, which has the key of the first.
		if name := by(&Tally{key: k}); sums[name] != nil {
			sums[name].Add(sum)
		} else {
			sum.key, sums[name] = k, sum
		}
	}
	for _, sum := range slices.Concat(Sum([]*Slice{folded}, topic, by), Sum(s.Slices, topic, func(t *Tally) string {
		if whole && t.IsOther() {
			return ""
		}
		return by(t)
	})) {
		add(sum.key, sum)
	}
	sorted := func() []*Tally {
		return slices.SortedFunc(maps.Values(sums), func(a, b *Tally) int { return cmp.Or(cmp.Compare(weight(b), weight(a)), EarlierFirst(a, b)) })
	}
	named := slices.DeleteFunc(sorted(), func(row *Tally) bool { return row.IsOther() })
	for _, row := range named[min(len(named), maxRows):] {
		delete(sums, by(row))
		add(row.other(), row)
	}
	rows := sorted()
	cut := fmt.Sprintf("There were too many %s to keep. The lightest count under %s, and so may a part of the others.", topics[topic].what, series.Other)
	if slices.ContainsFunc(rows, func(row *Tally) bool { return row.IsOther() }) && !slices.Contains(t.Cuts, cut) {
		t.Cuts = append(t.Cuts, cut)
	}
	return rows
}

func byCount(t *Tally) float64   { return float64(t.Count) }
func bySeconds(t *Tally) float64 { return float64(t.Seconds) }

// each makes a row of each tally. It never returns nil, which JSON would show as null.
func each[Row any](tallies []*Tally, row func(*Tally) Row) []Row {
	rows := make([]Row, len(tallies))
	for i, t := range tallies {
		rows[i] = row(t)
	}
	return rows
}

// Slowest returns up to n of the slowest requests.
func (s *Summary) Slowest(t *Tables, n int) []Request {
	sorted, requests := s.slowest.sorted(), []Request{}
	for _, q := range sorted[:min(n, len(sorted))] {
		request := q.Request
		request.Start, request.Evidence = t.Local(q.Start.Time), t.Evidence(PlaceOf(q.at), q.auditID)
		requests = append(requests, request)
	}
	return requests
}

// TargetOf takes a Tally of SlowRequests.
func TargetOf(t *Tally) Target { return Target{t.Name(3), t.Name(1), t.Name(0), t.Name(2)} }

func (s *Summary) fillSlow(t *Tables) {
	for _, slice := range s.Slices {
		t.Totals.Records += slice.Records
	}
	all := Total(s.Slices, SlowRequests, nil)
	t.Totals.SlowRequests, t.Totals.SlowRequestSeconds, t.Totals.Streams = all.Count, all.Seconds, Total(s.Slices, Streams, nil).Count
	spent := all.spent()
	for part, seconds := range s.corrected {
		spent[part] += seconds
	}
	for cause, part := range partOfCause {
		t.Causes = append(t.Causes, CauseTime{analysis.Cause(cause).String(), max(spent[part], 0)})
	}
	t.Totals.UndividedSeconds = max(spent[Undivided], 0)
	sortCauses(t.Causes)

	named := func(x *Tally) NamedTiming { return NamedTiming{x.Name(0), t.timing(x)} }
	t.Resources = each(s.rows(t, SlowRequests, 4, bySeconds), func(x *Tally) ResourceTiming { return ResourceTiming{TargetOf(x), t.timing(x)} })
	t.Clients, t.Operations = each(s.rows(t, SlowClients, 1, bySeconds), named), each(s.rows(t, Operations, 1, bySeconds), named)
	// One long wait loses an election, where many short ones do not.
	t.Leases = each(s.rows(t, Leases, 1, func(x *Tally) float64 { return float64(x.Longest) }), named)
	t.WebhookCalls = each(s.rows(t, WebhookCalls, 1, bySeconds), named)
}

// Occurrences returns a tally's count, first, last and text.
func (t *Tables) Occurrences(x *Tally) Occurrences {
	o := Occurrences{x.Count, t.Evidence(x.First, ""), t.Evidence(x.Last, ""), privacy.Quote(x.Text)}
	if x.Slowest == x.First {
		o.First = t.Evidence(x.First, x.AuditID)
	}
	if x.Slowest == x.Last {
		o.Last = t.Evidence(x.Last, x.AuditID)
	}
	return o
}

// Merge takes in other occurrences.
func (o *Occurrences) Merge(other Occurrences) {
	if o.Count == 0 || other.First.Time.Before(o.First.Time.Time) {
		o.First, o.Text = other.First, other.Text
	}
	if o.Count == 0 || other.Last.Time.After(o.Last.Time.Time) {
		o.Last = other.Last
	}
	o.Count += other.Count
}

func (s *Summary) fillMessages(t *Tables) {
	named := func(x *Tally) NamedOccurrences { return NamedOccurrences{x.Name(0), t.Occurrences(x)} }
	// What matters most goes first, so that --top cannot hide it behind what is frequent.
	t.WebhookFailures = each(s.rows(t, WebhookFailures, 3, byCount), func(x *Tally) WebhookFailure {
		return WebhookFailure{x.Name(0), x.Name(1), x.Name(2), t.Occurrences(x)}
	})
	slices.SortStableFunc(t.WebhookFailures, func(a, b WebhookFailure) int { return cmp.Compare(a.rank(), b.rank()) })
	t.Errors = each(s.rows(t, Errors, 1, byCount), named)
	t.WebhookDenials = each(s.rowsBy(t, WebhookDenials, func(x *Tally) string {
		// Both logs tell of a denial.
		if x.Source.Kind == frame.Audit && len(t.Apiservers) > 0 {
			return ""
		}
		return x.names
	}, byCount), named)
	t.MissingNamespaces, t.UnknownMessages = messages(t, s.missingNamespaces(t), 1), messages(t, s.rows(t, Unknown, 3, byCount), 2)
	t.Faults = each(s.rows(t, Faults, 3, byCount), func(x *Tally) Fault { return Fault{x.Name(2), x.Name(0), x.Name(1), t.Occurrences(x)} })
	t.UnexplainedErrors = messages(t, Sum(s.Slices, Leftovers, func(x *Tally) string {
		if s.explained(x) {
			return ""
		}
		return x.names
	}), 1)
}

// missingNamespaces takes the audit log's count, which is exact, for each namespace that it tells of.
func (s *Summary) missingNamespaces(t *Tables) []*Tally {
	audited := map[string]bool{}
	for _, slice := range s.Slices {
		for _, x := range slice.Of(MissingNamespaces) {
			audited[x.Name(0)] = audited[x.Name(0)] || x.Source.Kind == frame.Audit
		}
	}
	return s.rowsBy(t, MissingNamespaces, func(x *Tally) string {
		if audited[x.Name(0)] && x.Source.Kind != frame.Audit {
			return ""
		}
		return x.names
	}, byCount)
}

// explained reports whether failures or canceled requests near some leftovers can account for them.
func (s *Summary) explained(leftovers *Tally) bool {
	// A handler outlives its request a little, and writes fewer lines than this.
	const near, linesEach = 5 * time.Second, 10
	var causes int64
	for _, slice := range s.Between(leftovers.First.Time().Add(-near), leftovers.Last.Time().Add(near)) {
		for _, t := range slices.Concat(slice.Of(Errors), slice.Of(WebhookFailures), slice.Of(Canceled)) {
			causes += t.Count
		}
	}
	return leftovers.Count <= causes*linesEach
}

// messages joins the tallies that differ only in their stage, which is the name at an index.
func messages(t *Tables, tallies []*Tally, stage int) []Message {
	rows, indexes := []Message{}, map[string]int{}
	for _, x := range tallies {
		i, known := indexes[ByNames(stage)(x)]
		if !known {
			i, indexes[ByNames(stage)(x)], rows = len(rows), len(rows), append(rows, Message{Name: x.Name(0)})
		}
		m := &rows[i]
		if m.Merge(t.Occurrences(x)); stage > 1 {
			m.Level = x.Name(1)
		}
		switch x.Name(stage) {
		case StageNames[analysis.Starting]:
			m.AtStartUp += x.Count
		case StageNames[analysis.Stopping]:
			m.AtShutdown += x.Count
		}
	}
	levels := []string{parser.Fatal.String(), parser.Error.String(), parser.Warning.String()}
	slices.SortStableFunc(rows, func(a, b Message) int {
		return cmp.Or(cmp.Compare(slices.Index(levels, a.Level), slices.Index(levels, b.Level)), cmp.Compare(b.Count, a.Count), a.First.Time.Compare(b.First.Time.Time))
	})
	return rows
}

// Canceled means that the client left, which is not the webhook's fault.
func (w *WebhookFailure) Canceled() bool { return w.Reason == string(parser.WebhookCanceled) }

func (w *WebhookFailure) rank() int {
	switch {
	case w.Canceled():
		return 2
	case w.Policy == PolicyOpen:
		return 1
	}
	return 0
}
