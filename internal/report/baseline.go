package report

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

const (
	// A figure has changed if it has doubled or halved, which ordinary traffic does not do.
	changeFactor = 2
	// Fewer requests than this differ by chance, and so do latencies below leastLatency.
	leastRequests                = 20
	leastLatency  signal.Seconds = 0.1
)

// Baseline is what has changed against other logs of the same cluster.
type Baseline struct {
	First signal.Time `json:"first"`
	Last  signal.Time `json:"last"`
	// Compared is "audit" or "request_lines" for all requests, "traces" for the slow ones by client, or else "nothing".
	Compared  string     `json:"compared"`
	Changes   []Change   `json:"changes"`
	NewErrors []NewError `json:"new_errors"`
	// Limits are sentences on what could not be compared.
	Limits []string `json:"limits"`
}

// Change is a user, or a client, whose rate or latency has changed.
type Change struct {
	Name   string `json:"name"`
	Before Usage  `json:"before"`
	After  Usage  `json:"after"`
}

// Usage is what one user asked of the apiservers. Traces give a mean, but no quantile.
type Usage struct {
	Count     int64          `json:"count"`
	PerSecond float64        `json:"per_second"`
	Mean      signal.Seconds `json:"mean_seconds"`
	P99       signal.Seconds `json:"p99_seconds,omitempty"`
}

// NewError is a kind of error that the baseline does not have. Table is the key of the JSON that lists it.
type NewError struct {
	Table string `json:"table"`
	tables.NamedOccurrences
}

// Compare says what has changed since the report on other logs.
func (r *Report) Compare(before *Report) {
	b := &Baseline{First: r.Local(before.First), Last: r.Local(before.Last), Changes: []Change{}, NewErrors: []NewError{}, Limits: []string{}}
	r.Baseline = b
	switch {
	case r.RequestTables != nil && before.RequestTables != nil && r.RequestsFrom == before.RequestsFrom:
		b.Compared, b.Changes = r.RequestsFrom, changes(before.usageOfUsers(), r.usageOfUsers(), before.seconds(), r.seconds())
	case r.hasTraces() && before.hasTraces():
		b.Compared, b.Changes = "traces", changes(before.usageOfClients(), r.usageOfClients(), before.seconds(), r.seconds())
		b.Limits = append(b.Limits, "Only slow requests are compared, as not both have an audit log.")
	default:
		b.Compared = "nothing"
		b.Limits = append(b.Limits, "Rates and latency are not compared, as neither an audit log nor traces are in both.")
	}
	if now, then := r.kindsOfLog(), before.kindsOfLog(); !slices.Equal(now, then) {
		b.Limits = append(b.Limits, "The baseline has other kinds of log, or another number of them. An error may only seem new, and a rate only seem changed.")
	}
	if slices.ContainsFunc(before.Findings, func(f Finding) bool { return f.Kind == "unread_input" }) {
		b.Limits = append(b.Limits, "Not all of the baseline could be read: a report on it alone says why.")
	}
	known := map[[2]string]bool{}
	for _, e := range before.errorsByName() {
		known[[2]string{e.Table, e.Name}] = true
	}
	for _, e := range r.errorsByName() {
		if !known[[2]string{e.Table, e.Name}] {
			b.NewErrors = append(b.NewErrors, e)
		}
	}
	slices.SortStableFunc(b.NewErrors, func(a, b NewError) int { return cmp.Compare(b.Count, a.Count) })
}

func (r *Report) hasTraces() bool {
	return len(r.Apiservers) > 0 && !slices.ContainsFunc(r.Apiservers, func(a tables.Apiserver) bool { return !a.TracesConfirmed })
}

func (r *Report) kindsOfLog() []string {
	kinds := slices.Repeat([]string{"apiserver"}, len(r.Apiservers))
	for _, log := range r.Logs {
		kinds = append(kinds, log.Kind)
	}
	return kinds
}

// seconds is the part of the window that the log of requests covers. Another log may reach back much further.
func (r *Report) seconds() float64 {
	kind := tables.RequestSource(r.Summary.Slices)
	var first, last time.Time
	for _, source := range r.Summary.Analysis().Of(kind) {
		if first.IsZero() || source.First.Before(first) {
			first = source.First
		}
		if source.Last.After(last) {
			last = source.Last
		}
	}
	if r.Since.After(first) {
		first = r.Since.Time
	}
	if !r.Until.IsZero() && r.Until.Before(last) {
		last = r.Until.Time
	}
	return max(last.Sub(first).Seconds(), 1)
}

func usageOf(t tables.Timing, p99 signal.Seconds) Usage {
	return Usage{Count: t.Count, Mean: t.Seconds / signal.Seconds(max(t.Count, 1)), P99: p99}
}

func (r *Report) usageOfUsers() map[string]Usage {
	usage := map[string]Usage{}
	for _, u := range r.Users {
		usage[u.Name] = usageOf(u.Timing, u.P99)
	}
	return usage
}

func (r *Report) usageOfClients() map[string]Usage {
	usage := map[string]Usage{}
	for _, c := range r.Clients {
		usage[c.Name] = usageOf(c.Timing, 0)
	}
	return usage
}

// changes puts first those whose share of the apiserver's time has changed most.
func changes(before, after map[string]Usage, secondsBefore, secondsAfter float64) []Change {
	for name := range before {
		after[name] = cmp.Or(after[name], Usage{})
	}
	differs := func(a, b float64) bool { return max(a, b) >= changeFactor*min(a, b) }
	all := []Change{}
	for name, now := range after {
		then := before[name]
		then.PerSecond, now.PerSecond = float64(then.Count)/secondsBefore, float64(now.Count)/secondsAfter
		// A rare client may be missing from the shorter log by chance.
		rate := max(then.PerSecond, now.PerSecond)*min(secondsBefore, secondsAfter) >= leastRequests && differs(then.PerSecond, now.PerSecond)
		was, is := cmp.Or(then.P99, then.Mean), cmp.Or(now.P99, now.Mean)
		// Every traced request is slow, so a client that begins or ceases to have some is news.
		both := min(then.Count, now.Count) > 0 || then.P99+now.P99 == 0
		if rate || both && max(was, is) >= leastLatency && differs(float64(was), float64(is)) {
			all = append(all, Change{name, then, now})
		}
	}
	weight := func(c Change) float64 {
		return math.Abs(c.After.PerSecond*float64(c.After.Mean) - c.Before.PerSecond*float64(c.Before.Mean))
	}
	slices.SortFunc(all, func(a, b Change) int { return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.Name, b.Name)) })
	return all
}

func (r *Report) errorsByName() (all []NewError) {
	add := func(table string, o tables.Occurrences, names ...string) {
		name := ""
		for _, part := range names {
			if name != "" && part != "" {
				name += ": "
			}
			name += part
		}
		all = append(all, NewError{table, tables.NamedOccurrences{Name: name, Occurrences: o}})
	}
	for _, w := range r.WebhookFailures {
		add("webhook_failures", w.Occurrences, "webhook "+w.Webhook+" failed "+w.Policy, w.Reason)
	}
	for _, e := range r.Errors {
		add("errors", e.Occurrences, e.Name)
	}
	for _, f := range r.Faults {
		add("faults", f.Occurrences, f.Kind, f.Subject, f.Reason)
	}
	for _, m := range r.MissingNamespaces {
		add("missing_namespaces", m.Occurrences, "missing namespace", m.Name)
	}
	for _, m := range r.UnknownMessages {
		add("unknown_messages", m.Occurrences, m.Level, m.Name)
	}
	if r.RequestTables != nil {
		for _, refusal := range r.Refusals {
			add("refusals", refusal.Occurrences, "answered "+refusal.Code, refusal.User)
		}
	}
	if r.EtcdTables != nil {
		for _, e := range r.EtcdEvents {
			add("etcd_events", e.Occurrences, "etcd", e.Name)
		}
	}
	return all
}
