package tables

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

const (
	maxStalls = 1000
	maxShares = 16
	// A stall grows and merges as traces arrive. So up to maxWaiting of them wait before they are
	// assigned to their stalls, or one might count twice in what turns out to be one stall.
	maxWaiting = 1024
)

// The events that may explain a stall near them.
const (
	eventStartUp       = "start_up"
	eventShutdown      = "shutdown"
	eventAPIRegistered = "api_registered"
	eventEtcdError     = "etcd_error"
)

var events = []struct {
	name string
	// before and after say how far from the event a stall may be.
	before, after time.Duration
	// least keeps out the single registration that an aggregated API repeats every minute.
	least int64
}{
	{eventStartUp, 0, analysis.StartUp, 1}, {eventShutdown, 0, analysis.StartUp, 1},
	{eventAPIRegistered, 2 * time.Second, 2 * time.Second, 3}, {eventEtcdError, time.Second, 0, 1},
}

// stalls knows whom the analysis's stalls hit.
type stalls struct {
	waiting []wait
	// hits are in order. Each is of the stall that holds its start, however that has grown since.
	hits []*hit
	// forgotten are the longest of those that the analysis no longer has, and count and seconds are of all of them.
	forgotten []analysis.Stall
	count     int64
	seconds   Seconds
}

// wait is a trace that waited for storage. The apiserver's own work has no client.
type wait struct {
	analysis.Stall
	client, resource string
	longest          longestWait
}

type longestWait struct {
	took    time.Duration
	at      analysis.Place
	auditID string
}

type hit struct {
	analysis.Stall
	requests           int64
	clients, resources []Share
	apiservers         []*analysis.Source
	longest            longestWait
}

func (s *Summary) noteWait(f *analysis.Fact, client, resource string) {
	facts, took := f.Traced, f.Trace.Items[0].Duration
	// A list or a delete makes no stall, nor does any write before 1.26, but a stall hits them all the same.
	if len(facts.Waits) == 0 && (client == "" || facts.Causes[analysis.CauseStorage] < took/2) {
		return
	}
	span, longest := analysis.Interval{Start: f.Trace.Start, End: f.Trace.Start.Add(took)}, longestWait{at: f.Place()}
	for i, w := range facts.Waits {
		if longest.took = max(longest.took, w.Duration()); i == 0 {
			span = w
		} else if w.End.After(span.End) {
			span.End = w.End
		}
	}
	longest.auditID = string(facts.AuditID[:min(len(facts.AuditID), maxAuditIDBytes)])
	if s.stalls.waiting = append(s.stalls.waiting, wait{f.StallOf(span), client, resource, longest}); len(s.stalls.waiting) == maxWaiting {
		s.assignWaits(maxWaiting / 2)
	}
}

// assignWaits adds the oldest n waits to every stall that they overlap.
func (s *Summary) assignWaits(n int) {
	all, known := &s.stalls, &s.analysis.Stalls
	for _, w := range all.waiting[:n] {
		first, end := known.Touching(w.Stall, -1)
		for _, stall := range known.All[first:end] {
			i, within := all.within(stall)
			if len(within) == 0 {
				all.hits = slices.Insert(all.hits, i, new(hit))
			}
			all.hits[i].Stall = stall
			all.hits[i].add(&w)
		}
	}
	all.waiting = slices.Delete(all.waiting, 0, n)
	if old := len(all.hits) - maxStalls; old > 3*maxStalls {
		// The latest may still grow.
		slices.SortStableFunc(all.hits[:old], func(a, b *hit) int { return longerFirst(a.Stall, b.Stall) })
		all.hits = slices.Delete(all.hits, maxStalls, old)
		all.sort()
	}
}

func longerFirst(a, b analysis.Stall) int { return cmp.Compare(b.Duration(), a.Duration()) }

func inOrder(a, b analysis.Stall) int {
	return cmp.Or(cmp.Compare(a.Repeat, b.Repeat), cmp.Compare(a.Start, b.Start))
}

func (s *stalls) within(stall analysis.Stall) (first int, within []*hit) {
	first = sort.Search(len(s.hits), func(i int) bool { return inOrder(s.hits[i].Stall, stall) >= 0 })
	end := first
	for end < len(s.hits) && s.hits[end].Repeat == stall.Repeat && s.hits[end].Start < stall.End {
		end++
	}
	return first, s.hits[first:end]
}

func (s *stalls) sort() {
	slices.SortStableFunc(s.hits, func(a, b *hit) int { return inOrder(a.Stall, b.Stall) })
}

func (h *hit) add(w *wait) {
	if w.client != "" {
		h.requests++
		h.clients, h.resources = addShare(h.clients, Share{w.client, 1}), addShare(h.resources, Share{w.resource, 1})
	}
	h.note(w.longest, w.longest.at.Source)
}

func (h *hit) note(longest longestWait, apiservers ...*analysis.Source) {
	if longest.took > h.longest.took {
		h.longest = longest
	}
	for _, apiserver := range apiservers {
		if !slices.Contains(h.apiservers, apiserver) {
			h.apiservers = append(h.apiservers, apiserver)
		}
	}
}

func addShare(shares []Share, more ...Share) []Share {
	for _, share := range more {
		is := func(s Share) bool { return s.Name == share.Name }
		if len(shares) >= maxShares && !slices.ContainsFunc(shares, is) {
			share.Name = series.Other
		}
		if i := slices.IndexFunc(shares, is); i >= 0 {
			shares[i].Count += share.Count
		} else {
			shares = append(shares, share)
		}
	}
	return shares
}

// SumShares adds up those of one name, and puts the largest first.
func SumShares(shares []Share) []Share {
	sums := addShare([]Share{}, shares...)
	slices.SortStableFunc(sums, func(a, b Share) int { return cmp.Compare(b.Count, a.Count) })
	return sums
}

// forgetStalls counts those that touch the window, each whole, and keeps the longest.
func (s *Summary) forgetStalls(old []analysis.Stall) {
	all := &s.stalls
	for _, stall := range old {
		if s.Window.Touches(time.UnixMicro(stall.Start), time.UnixMicro(stall.End)) {
			all.count, all.seconds, all.forgotten = all.count+1, all.seconds+signal.SecondsOf(stall.Duration()), append(all.forgotten, stall)
		}
	}
	slices.SortStableFunc(all.forgotten, longerFirst)
	all.forgotten = slices.Clone(all.forgotten[:min(len(all.forgotten), maxStalls)])
}

// fillStalls works on a copy, as the stalls may go on.
func (s Summary) fillStalls(t *Tables) {
	assigned := s.stalls
	s.stalls.hits, s.stalls.waiting, s.stalls.forgotten = nil, slices.Clone(assigned.waiting), slices.Clone(assigned.forgotten)
	s.assignWaits(len(s.stalls.waiting))
	s.stalls.hits = append(s.stalls.hits, assigned.hits...)
	s.stalls.sort()
	s.forgetStalls(s.analysis.Stalls.All)

	t.Totals.Stalls, t.Totals.StallSeconds, t.Stalls = s.stalls.count, s.stalls.seconds, []Stall{}
	for _, stall := range s.stalls.forgotten {
		var sum hit
		_, within := s.stalls.within(stall)
		for _, h := range within {
			sum.requests, sum.clients, sum.resources = sum.requests+h.requests, append(sum.clients, h.clients...), append(sum.resources, h.resources...)
			sum.note(h.longest, h.apiservers...)
		}
		row := Stall{
			Start: t.Local(time.UnixMicro(stall.Start)), Seconds: signal.SecondsOf(stall.Duration()), Requests: sum.requests,
			Clients: SumShares(sum.clients), Resources: SumShares(sum.resources), Meanwhile: s.meanwhile(stall, sum.apiservers),
		}
		if at := sum.longest.at; at.Source != nil {
			row.Apiserver, row.Evidence = t.NameOf(at.Source), t.Evidence(PlaceOf(at), sum.longest.auditID)
		}
		for _, apiserver := range sum.apiservers {
			if len(t.Apiservers) > 1 {
				row.Apiservers = append(row.Apiservers, t.NameOf(apiserver))
			}
		}
		t.Stalls = append(t.Stalls, row)
	}
	slices.SortStableFunc(t.Stalls, func(a, b Stall) int { return a.Start.Compare(b.Start.Time) })
}

// meanwhile counts each event on the apiserver that logged it most, as all of them log a new API.
func (s *Summary) meanwhile(stall analysis.Stall, apiservers []*analysis.Source) []Share {
	shares := []Share{}
	for _, e := range events {
		from, to, most := time.UnixMicro(stall.Start).Add(-e.after), time.UnixMicro(stall.End).Add(e.before), int64(0)
		for _, apiserver := range apiservers {
			most = max(most, Total(s.Between(from, to), Events, func(t *Tally) bool {
				return t.Source == apiserver && t.Name(0) == e.name && t.First.Time().After(from) && t.First.Time().Before(to)
			}).Count)
		}
		if most >= e.least {
			shares = append(shares, Share{e.name, most})
		}
	}
	return shares
}
