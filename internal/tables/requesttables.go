package tables

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// The values of RequestsFrom and RequestsLack, and the phase of the time that no annotation, request line or trace divides.
const (
	FromAudit        = "audit"
	FromRequestLines = "request_lines"
	LacksReads       = "reads"
	LacksDurations   = "durations"
	LacksLatency     = "latency_annotations"
	NotDivided       = "not_divided"
)

// RequestTables tell of all requests, the fast ones too.
type RequestTables struct {
	// RequestsFrom is "audit", or "request_lines", which name the client in place of the user.
	RequestsFrom string `json:"requests_from"`
	// RequestsLack is what a version, a policy or an export has left out: reads, durations or latency_annotations.
	RequestsLack []string `json:"requests_lack"`
	Requests     int64    `json:"requests"`

	Users        []User      `json:"users"`
	Phases       []CauseTime `json:"phases"`
	UnpagedLists []Call      `json:"unpaged_lists"`
	Writers      []Call      `json:"writers"`
	Rewrites     []Call      `json:"rewrites"`
	Deprecated   []Call      `json:"deprecated"`
	Refusals     []Refusal   `json:"refusals"`
	// Crowding are the users of the seconds in which requests were throttled.
	Crowding []User `json:"crowding"`
}

// User is the requests of one. Streams count, but have no duration.
type User struct {
	NamedTiming
	P50 Seconds `json:"p50_seconds"`
	P99 Seconds `json:"p99_seconds"`
}

// Call is one user's requests on a resource.
type Call struct {
	User     string `json:"user"`
	Resource string `json:"resource"`
	// Object is set for a rewrite, and RemovedRelease for a deprecated API that has one.
	Object         string `json:"object,omitempty"`
	RemovedRelease string `json:"removed_release,omitempty"`
	Timing
}

// Refusal is one user's requests that got one kind of error.
type Refusal struct {
	User string `json:"user"`
	Code string `json:"code"`
	Occurrences
}

// RequestSource returns the kind of log that tells most of the requests in some slices: the audit log, or else the apiserver's.
func RequestSource(within []*Slice) frame.Kind {
	if slices.ContainsFunc(within, func(s *Slice) bool { return s.Audited > 0 }) {
		return frame.Audit
	}
	return frame.Apiserver
}

func (t *Tables) timing(x *Tally) Timing {
	return Timing{x.Count, x.Seconds, x.Longest, t.Evidence(x.Slowest, x.AuditID)}
}

func (s *Summary) fillRequests(t *Tables) {
	kind := RequestSource(s.Slices)
	// of names the tallies that keep chooses by their first n names.
	of := func(n int, keep func(*Tally) bool) func(*Tally) string {
		return func(x *Tally) string {
			if x.Source.Kind != kind || keep != nil && !keep(x) {
				return ""
			}
			return ByNames(n)(x)
		}
	}
	all := Total(s.Slices, Calls, func(x *Tally) bool { return x.Source.Kind == kind })
	if all.Count == 0 {
		return
	}
	r := &RequestTables{RequestsFrom: FromRequestLines, RequestsLack: []string{}, Requests: all.Count}
	if t.RequestTables = r; kind == frame.Audit {
		r.RequestsFrom = FromAudit
	}
	user := func(x *Tally) User {
		return User{NamedTiming{x.Name(0), t.timing(x)}, x.Quantile(0.5), x.Quantile(0.99)}
	}
	call := func(x *Tally) Call { return Call{User: x.Name(0), Resource: x.Name(1), Timing: t.timing(x)} }
	r.Users = each(s.rowsBy(t, Users, of(1, nil), func(x *Tally) float64 { return x.weight() - x.inherited }), user)
	r.UnpagedLists = each(s.rowsBy(t, Calls, of(2, func(x *Tally) bool { return x.Name(2) == UnpagedList }), bySeconds), call)
	r.Writers = each(s.rowsBy(t, Calls, of(2, Wrote), byCount), call)
	r.Rewrites = each(slices.DeleteFunc(s.rowsBy(t, Rewrites, of(3, nil), byCount), func(x *Tally) bool { return x.Count < 2 }), func(x *Tally) Call {
		return Call{User: x.Name(0), Resource: x.Name(1), Object: x.Name(2), Timing: t.timing(x)}
	})
	r.Deprecated = each(s.rows(t, Deprecated, 3, byCount), func(x *Tally) Call {
		return Call{User: x.Name(0), Resource: x.Name(1), RemovedRelease: x.Name(2), Timing: t.timing(x)}
	})
	// What an upgrade will break goes first, so that --top cannot hide it.
	slices.SortStableFunc(r.Deprecated, func(a, b Call) int { return min(len(b.RemovedRelease), 1) - min(len(a.RemovedRelease), 1) })
	r.Refusals = each(s.rowsBy(t, Calls, func(x *Tally) string {
		if outcome := x.Name(3); x.Source.Kind == kind && IsRefusal(x) {
			return x.Name(0) + separator + outcome
		}
		return ""
	}, byCount), func(x *Tally) Refusal { return Refusal{x.Name(0), x.Name(3), t.Occurrences(x)} })

	var throttled Summary
	if slices.ContainsFunc(r.Refusals, func(f Refusal) bool { return f.Code == Throttled }) {
		throttled.Slices = slices.DeleteFunc(slices.Clone(s.Slices), func(slice *Slice) bool {
			return Total([]*Slice{slice}, Calls, func(x *Tally) bool { return x.Name(3) == Throttled }).Count == 0
		})
	}
	r.Crowding = each(throttled.rowsBy(t, Users, of(1, nil), bySeconds), user)
	r.fillPhases(all.spent())

	if kind != frame.Audit || s.Only != (Only{}) {
		return
	}
	if len(r.UnpagedLists) == 0 && Total(s.Slices, Calls, func(x *Tally) bool { return x.Source.Kind == kind && isRead(x) }).Count == 0 {
		r.RequestsLack = append(r.RequestsLack, LacksReads)
	}
	if all.Seconds == 0 && Total(s.Slices, Calls, func(x *Tally) bool { return x.Name(2) == Stream }).Count < all.Count {
		r.RequestsLack = append(r.RequestsLack, LacksDurations)
	}
	if all.Spent[Unannotated] > 0 {
		r.RequestsLack = append(r.RequestsLack, LacksLatency)
	}
}

// IsRefusal takes a Tally of Calls.
func IsRefusal(t *Tally) bool {
	outcome := t.Name(3)
	return outcome != "" && outcome != Slow && (outcome != Failed || !isHealthCheck(t))
}

// isHealthCheck knows the paths that fail at every start.
func isHealthCheck(t *Tally) bool {
	return slices.Contains([]string{"/readyz", "/livez", "/healthz"}, t.Name(1))
}

// isRead leaves out the gets of paths such as /readyz, which a policy has rules of its own for.
func isRead(t *Tally) bool {
	return t.Name(2) == List || t.Name(2) == UnpagedList || t.Name(2) == "get" && !strings.HasPrefix(t.Name(1), "/")
}

// Wrote reports whether a Tally of Calls is of writes that succeeded.
func Wrote(t *Tally) bool { return IsWrite(t.Name(2)) && (t.Name(3) == "" || t.Name(3) == Slow) }

// fillPhases leaves out those that took no time, as some versions do not tell of them at all.
func (r *RequestTables) fillPhases(spent *Spent) {
	r.Phases = []CauseTime{}
	if spent[Unannotated] > 0 {
		r.Phases = append(r.Phases, CauseTime{NotDivided, spent[Unannotated]})
	}
	for part, seconds := range spent[:Other+1] {
		if seconds > 0 {
			r.Phases = append(r.Phases, CauseTime{analysis.Phase(part).String(), seconds})
		}
	}
	slices.SortStableFunc(r.Phases, func(a, b CauseTime) int { return cmp.Compare(b.Seconds, a.Seconds) })
}
