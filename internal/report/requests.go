package report

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// requests answers: what was slow, why, and for whom?
type requests struct {
	causes                             [len(analysis.Causes{})]Seconds
	resources                          tally[ResourceTiming]
	clients, leases, operations, calls tally[NamedTiming]
	slowest                            longest[Request]
}

func newNamedTiming(k key) *NamedTiming { return &NamedTiming{Name: k.names[0]} }

func newResourceTiming(k key) *ResourceTiming {
	return &ResourceTiming{Target: Target{Verb: k.classes[0], Resource: k.names[0], Group: k.names[1], Subresource: k.names[2]}}
}

func (t *Timing) add(took Seconds, at *Evidence, auditID []byte) {
	t.Count++
	t.Seconds += took
	if t.Count == 1 || took > t.SlowestSeconds {
		t.SlowestSeconds, t.Slowest = took, at.of(auditID)
	}
}

// of copies the audit ID, so it is called only for evidence that is kept.
func (e Evidence) of(auditID []byte) Evidence {
	e.AuditID = series.Clean(string(auditID), maxAuditIDBytes)
	return e
}

func (s *source) trace(r *parser.Record, f *analysis.TraceFacts) {
	b, t := s.b, r.Trace
	all, took := &b.requests, secondsOf(t.Items[0].Duration)
	at := s.evidence(r)
	for _, call := range f.WebhookCalls {
		all.calls.row(named(call.Webhook), newNamedTiming).add(secondsOf(call.Duration), &at, f.AuditID)
	}
	switch {
	case t.Request == nil:
		all.operations.row(named([]byte(f.Operation)), newNamedTiming).add(took, &at, f.AuditID)
		s.stalls.trace(t, f, &at, "", "")
		return
	case !f.Counted:
		b.totals.Streams++
		return
	}

	b.totals.SlowRequests++
	b.totals.SlowRequestSeconds += took
	main := analysis.CauseOther
	for cause, share := range f.Causes {
		if all.causes[cause] += secondsOf(share); share > f.Causes[main] {
			main = analysis.Cause(cause)
		}
	}
	q := t.Request
	resource := all.resources.row(&rawKey{[3][]byte{q.Resource, q.Group, q.Subresource}, [2]string{q.Verb}}, newResourceTiming)
	resource.add(took, &at, f.AuditID)
	client := all.clients.row(named(f.Client), newNamedTiming)
	client.add(took, &at, f.AuditID)
	if len(f.Lease) > 0 {
		all.leases.row(named(f.Lease), newNamedTiming).add(took, &at, f.AuditID)
	}
	s.stalls.trace(t, f, &at, client.Name, resource.Resource)

	serial := b.totals.SlowRequests
	if all.slowest.wants(took) {
		all.slowest.add(took, copyRequest(t, f, at.of(f.AuditID), serial))
	}
	b.marks.add(markKind(main), t.Start, t.Items[0].Duration, mark{target: &resource.Target, who: client.Name, where: at, serial: serial})
}

// witnessOnly takes a trace outside the window, which must make no row in any table.
func (s *source) witnessOnly(r *parser.Record, f *analysis.TraceFacts) {
	at := s.evidence(r)
	if f.Counted {
		s.stalls.trace(r.Trace, f, &at, clean(f.Client), clean(r.Trace.Request.Resource))
	} else {
		s.stalls.trace(r.Trace, f, &at, "", "")
	}
}

func copyRequest(t *parser.Trace, f *analysis.TraceFacts, at Evidence, serial int64) *Request {
	q := t.Request
	kept := &Request{
		Target:    Target{q.Verb, clean(q.Group), clean(q.Resource), clean(q.Subresource)},
		Namespace: clean(q.Namespace), Name: clean(q.Name), UserAgent: clean(q.UserAgent),
		Start: Time{t.Start.In(at.Time.Location())}, Seconds: secondsOf(t.Items[0].Duration),
		Causes: []CauseTime{}, Steps: []Step{}, Evidence: at, serial: serial,
	}
	for cause, share := range f.Causes {
		if share > 0 {
			kept.Causes = append(kept.Causes, CauseTime{analysis.Cause(cause).String(), secondsOf(share)})
		}
	}
	sortCauses(kept.Causes)

	length := func(i int) time.Duration { return f.Ends[i] - t.Items[i].Start }
	chosen := make([]int, len(t.Items)-1)
	for i := range chosen {
		chosen[i] = i + 1
	}
	if len(chosen) > maxSteps {
		slices.SortStableFunc(chosen, func(a, b int) int { return cmp.Compare(length(b), length(a)) })
		kept.StepsOmitted, chosen = len(chosen)-maxSteps, chosen[:maxSteps]
		slices.Sort(chosen)
	}
	for _, i := range chosen {
		item := &t.Items[i]
		step := Step{
			Name: clean(item.Name), Detail: detailOf(item), IsSpan: item.IsSpan, Cause: analysis.CauseOf(t, i).String(),
			After: secondsOf(item.Start), Seconds: secondsOf(length(i)),
		}
		for parent := item.Parent; parent > 0; parent = t.Items[parent].Parent {
			step.Depth++
		}
		kept.Steps = append(kept.Steps, step)
	}
	return kept
}

// detailOf picks what is worth reading from an item's fields: a step's error, or a span's webhook.
func detailOf(item *parser.Item) string {
	if !item.IsSpan {
		if _, err, ok := bytes.Cut(item.Fields, []byte("err:")); ok && string(err) != "<nil>" {
			return excerpt(err)
		}
	} else if _, rest, ok := bytes.Cut(item.Fields, []byte(",webhook:")); ok {
		webhook, _, _ := bytes.Cut(rest, []byte{','})
		return clean(webhook)
	}
	return ""
}

func sortCauses(causes []CauseTime) {
	slices.SortStableFunc(causes, func(a, b CauseTime) int { return cmp.Compare(b.Seconds, a.Seconds) })
}

func (all *requests) fill(r *Report) {
	for cause, seconds := range all.causes {
		r.Causes = append(r.Causes, CauseTime{analysis.Cause(cause).String(), seconds})
	}
	sortCauses(r.Causes)
	total := func(t *NamedTiming) float64 { return float64(t.Seconds) }
	r.Resources = all.resources.sorted(func(t *ResourceTiming) float64 { return float64(t.Seconds) })
	r.Clients, r.Operations, r.WebhookCalls = all.clients.sorted(total), all.operations.sorted(total), all.calls.sorted(total)
	// One long wait loses an election, where many short ones do not.
	r.Leases = all.leases.sorted(func(t *NamedTiming) float64 { return float64(t.SlowestSeconds) })
	r.details = all.slowest.sorted()
	r.SlowestRequests = r.details[:min(len(r.details), r.top)]

	r.noteOverflow(all.resources.overflowed, "resources")
	r.noteOverflow(all.clients.overflowed, "clients")
	r.noteOverflow(all.leases.overflowed, "leases")
	r.noteOverflow(all.calls.overflowed, "slow webhooks")
}
