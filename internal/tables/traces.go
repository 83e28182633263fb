package tables

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

const maxSteps = 40

func (s *Summary) trace(f *analysis.Fact) {
	facts, q, took, place := f.Traced, f.Trace.Request, f.Trace.Items[0].Duration, f.Place()
	at := PlaceOf(place)
	for _, call := range facts.WebhookCalls {
		s.tally(place, WebhookCalls, call.Webhook).add(at, call.Duration, facts.AuditID)
	}
	switch {
	case q == nil:
		if s.tally(place, Operations, []byte(facts.Operation)).add(at, took, facts.AuditID); len(facts.Waits) > 0 {
			s.sign(f.Time)
		}
		s.noteWait(f, "", "")
		return
	case !facts.Counted:
		s.tally(place, Streams, nil).add(at, 0, nil)
		return
	}
	s.sign(f.Time)
	resource := s.tally(place, SlowRequests, q.Resource, q.Group, q.Subresource, []byte(q.Verb))
	resource.add(at, took, facts.AuditID)
	for cause, share := range facts.Causes {
		resource.spent()[partOfCause[cause]] += signal.SecondsOf(share)
	}
	resource.Spent[Undivided] += signal.SecondsOf(facts.Undivided)
	client := s.tally(place, SlowClients, facts.Client, s.qualified(q.Resource, q.Group, nil))
	client.add(at, took, facts.AuditID)
	if len(facts.Lease) > 0 {
		s.tally(place, Leases, facts.Lease).add(at, took, facts.AuditID)
	}
	s.noteWait(f, client.Name(0), resource.Name(0))
	if s.slowest.floor == 0 || signal.SecondsOf(took) > s.slowest.floor {
		s.slowest.add(copyRequest(f, s.Policy))
	}
	if s.Marks {
		s.marks.add(f, resource, client, s.Policy)
	}
}

func resourceOf(t *parser.Trace) string {
	if t.Request == nil {
		return ""
	}
	return signal.Clean(t.Request.Resource)
}

// slowest keeps the longest requests. Of equals it keeps the earliest.
type slowest struct {
	limit    int
	requests []*slowRequest
	// floor is the length to beat, once requests have been dropped.
	floor Seconds
}

type slowRequest struct {
	Request
	at      analysis.Place
	auditID string
}

func (s *slowest) add(q *slowRequest) {
	if s.requests = append(s.requests, q); len(s.requests) >= 2*s.limit {
		s.requests = s.sorted()
		s.floor = s.requests[s.limit-1].Seconds
	}
}

func (s *slowest) sorted() []*slowRequest {
	sorted := slices.SortedStableFunc(slices.Values(s.requests), func(a, b *slowRequest) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return slices.Delete(sorted, min(s.limit, len(sorted)), len(sorted))
}

func copyRequest(fact *analysis.Fact, p *privacy.Policy) *slowRequest {
	t, f, q := fact.Trace, fact.Traced, fact.Trace.Request
	kept := Request{
		Target:    Target{q.Verb, signal.Clean(q.Group), signal.Clean(q.Resource), signal.Clean(q.Subresource)},
		Namespace: p.Show(site, signal.Clean(q.Namespace)), Name: p.Show(catalog.PrivateName, signal.Clean(q.Name)), UserAgent: signal.Clean(q.UserAgent),
		Start: Time{Time: t.Start}, Seconds: signal.SecondsOf(t.Items[0].Duration),
		Causes: causesOf(f.Causes), Steps: []Step{},
	}

	if !p.ShowsAll() {
		kept.UserAgent = p.Show(client, signal.Clean(f.Client))
	}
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
			Name: signal.Clean(item.Name), Detail: detailOf(item, p), IsSpan: item.IsSpan, Cause: analysis.CauseOf(t, i).String(),
			After: signal.SecondsOf(item.Start), Seconds: signal.SecondsOf(length(i)),
		}
		if end := strings.IndexAny(step.Name, "/:\"[{@"); end >= 0 && !p.ShowsAll() {
			// Some versions put a path or a key after the name.
			step.Name = strings.TrimSpace(step.Name[:end])
		}
		for parent := item.Parent; parent > 0; parent = t.Items[parent].Parent {
			step.Depth++
		}
		kept.Steps = append(kept.Steps, step)
	}
	return &slowRequest{kept, fact.Place(), string(f.AuditID[:min(len(f.AuditID), maxAuditIDBytes)])}
}

// detailOf picks what is worth reading from an item's fields: a step's error, or a span's webhook.
func detailOf(item *parser.Item, p *privacy.Policy) string {
	if !item.IsSpan {
		if _, err, ok := bytes.Cut(item.Fields, []byte("err:")); ok && string(err) != "<nil>" {
			return privacy.Quote(p.Keep(err))
		}
	} else if _, rest, ok := bytes.Cut(item.Fields, []byte(",webhook:")); ok {
		webhook, _, _ := bytes.Cut(rest, []byte{','})
		return p.Show(site, signal.Clean(webhook))
	}
	return ""
}

func causesOf(all analysis.Causes) []CauseTime {
	causes := []CauseTime{}
	for cause, share := range all {
		if share > 0 {
			causes = append(causes, CauseTime{analysis.Cause(cause).String(), signal.SecondsOf(share)})
		}
	}
	sortCauses(causes)
	return causes
}

func sortCauses(causes []CauseTime) {
	slices.SortStableFunc(causes, func(a, b CauseTime) int { return cmp.Compare(b.Seconds, a.Seconds) })
}
