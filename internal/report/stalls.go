package report

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// A stall is known only when its requests end, and it grows and merges after
// that. So whatever may belong to one waits in a queue, for longer than a
// request may take and for less than the analysis remembers a stall.
const (
	witnessDelay = 2 * time.Minute
	maxWitnesses = 1024
	maxShares    = 16
)

// event is something that may explain a stall near it.
type event uint8

const (
	eventStartUp event = iota
	eventShutdown
	eventAPIRegistered
	eventEtcdError
	eventKinds
)

var events = [eventKinds]struct {
	name string
	// before and after say how far from the event a stall may be.
	before, after time.Duration
	// least keeps out the single registration that an aggregated API repeats every minute.
	least int64
}{
	eventStartUp:       {"start_up", 0, startUp, 1},
	eventShutdown:      {"shutdown", 0, startUp, 1},
	eventAPIRegistered: {"api_registered", 2 * time.Second, 2 * time.Second, 3},
	eventEtcdError:     {"etcd_error", time.Second, 0, 1},
}

// witness is a trace that waited for storage, or a second's events of one kind.
type witness struct {
	analysis.Interval
	logged time.Time

	event event
	count int64

	client, resource string
	wait             time.Duration
	at               Evidence
	// auditID is a buffer that stays with its place in the queue.
	auditID []byte
}

// queue is a ring of witnesses.
type queue struct {
	slots       [maxWitnesses]witness
	first, size int
}

func (q *queue) at(i int) *witness { return &q.slots[(q.first+i)%maxWitnesses] }

// testimony is what the witnesses have said of one stall.
type testimony struct {
	// anchor is a moment within the stall, however that grows.
	anchor             time.Time
	requests           int64
	clients, resources []Share
	events             [eventKinds]int64
	wait               time.Duration
	at                 Evidence
	auditID            []byte
}

// stallWatch finds out whom one apiserver's stalls hit, and what else was going on.
type stallWatch struct {
	stalls *analysis.Stalls
	// Events have their own queue, or a flood of traces would push them out too early.
	traces, events queue
	// open is in order of time.
	open []*testimony
}

func watchStalls(stalls *analysis.Stalls, settled func(analysis.Interval, *testimony)) *stallWatch {
	w := &stallWatch{stalls: stalls}
	stalls.OnSettled = func(stall analysis.Interval) {
		i := w.testimonyOf(stall)
		settled(stall, w.open[i])
		w.open = slices.Delete(w.open, 0, i+1)
	}
	return w
}

// advance must come before the analysis sees the record, as that may settle stalls.
func (w *stallWatch) advance(now time.Time) {
	for _, q := range [...]*queue{&w.traces, &w.events} {
		for q.size > 0 && now.Sub(q.at(0).logged).Abs() > witnessDelay {
			w.hear(q)
		}
	}
}

func (w *stallWatch) end() {
	for _, q := range [...]*queue{&w.traces, &w.events} {
		for q.size > 0 {
			w.hear(q)
		}
	}
	w.stalls.Flush()
}

func (w *stallWatch) push(q *queue) *witness {
	if q.size == maxWitnesses {
		w.hear(q)
	}
	slot := q.at(q.size)
	q.size++
	*slot = witness{auditID: slot.auditID[:0]}
	return slot
}

func (w *stallWatch) event(kind event, now time.Time) {
	if q := &w.events; q.size > 0 {
		if last := q.at(q.size - 1); last.event == kind && last.logged.Unix() == now.Unix() {
			last.count++
			return
		}
	}
	x := w.push(&w.events)
	x.logged, x.event, x.count = now, kind, 1
	x.Start, x.End = now.Add(-events[kind].before), now.Add(events[kind].after)
}

// trace takes an empty client and resource for the apiserver's own work.
func (w *stallWatch) trace(t *parser.Trace, f *analysis.TraceFacts, at *Evidence, client, resource string) {
	// A list or a delete makes no stall, nor does any write before 1.26, but a stall hits them all the same.
	if len(f.Waits) == 0 && (client == "" || f.Causes[analysis.CauseStorage] < t.Items[0].Duration/2) {
		return
	}
	x := w.push(&w.traces)
	x.logged, x.Start, x.End = at.Time.Time, t.Start, t.Start.Add(t.Items[0].Duration)
	x.client, x.resource = client, resource
	for i, wait := range f.Waits {
		if x.wait = max(x.wait, wait.Duration()); i == 0 {
			x.Interval = wait
		} else if wait.End.After(x.End) {
			x.End = wait.End
		}
	}
	x.at, x.auditID = *at, append(x.auditID, f.AuditID[:min(len(f.AuditID), maxAuditIDBytes)]...)
}

// hear takes the oldest witness of a queue to every stall that it overlaps.
func (w *stallWatch) hear(q *queue) {
	x, recent := q.at(0), w.stalls.Recent
	q.first, q.size = (q.first+1)%maxWitnesses, q.size-1
	first := sort.Search(len(recent), func(i int) bool { return recent[i].End.After(x.Start) })
	for _, stall := range recent[first:] {
		if !stall.Start.Before(x.End) {
			break
		}
		i := w.testimonyOf(stall)
		t := w.open[i]
		t.events[x.event] += x.count
		if x.client != "" {
			t.requests++
			t.clients, t.resources = addShare(t.clients, Share{x.client, 1}), addShare(t.resources, Share{x.resource, 1})
		}
		if x.wait > t.wait {
			t.wait, t.at, t.auditID = x.wait, x.at, append(t.auditID[:0], x.auditID...)
		}
	}
}

// testimonyOf returns a stall's index in open, and merges the testimonies of the stalls that have become this one.
func (w *stallWatch) testimonyOf(stall analysis.Interval) int {
	i := sort.Search(len(w.open), func(i int) bool { return !w.open[i].anchor.Before(stall.Start) })
	end := i
	for end < len(w.open) && w.open[end].anchor.Before(stall.End) {
		end++
	}
	if end == i {
		w.open = slices.Insert(w.open, i, &testimony{anchor: stall.Start})
		return i
	}
	for _, other := range w.open[i+1 : end] {
		w.open[i].absorb(other)
	}
	w.open = slices.Delete(w.open, i+1, end)
	return i
}

func (t *testimony) absorb(other *testimony) {
	t.requests += other.requests
	for _, share := range other.clients {
		t.clients = addShare(t.clients, share)
	}
	for _, share := range other.resources {
		t.resources = addShare(t.resources, share)
	}
	for kind, count := range other.events {
		// One event may have been near both.
		t.events[kind] = max(t.events[kind], count)
	}
	if other.wait > t.wait {
		t.wait, t.at, t.auditID = other.wait, other.at, other.auditID
	}
}

func addShare(shares []Share, share Share) []Share {
	for i := range shares {
		if shares[i].Name == share.Name {
			shares[i].Count += share.Count
			return shares
		}
	}
	if len(shares) >= maxShares && share.Name != series.Other {
		return addShare(shares, Share{series.Other, share.Count})
	}
	return append(shares, share)
}

func sortedShares(shares []Share) []Share {
	sorted := append([]Share{}, shares...)
	slices.SortStableFunc(sorted, func(a, b Share) int { return cmp.Compare(b.Count, a.Count) })
	return sorted
}

// keepStall counts the whole of a stall that touches the window.
func (s *source) keepStall(stall analysis.Interval, t *testimony) {
	b, length := s.b, secondsOf(stall.Duration())
	if !b.opts.Window.touches(stall.Start, stall.End) {
		return
	}
	b.totals.Stalls++
	b.totals.StallSeconds += length
	b.marks.add(markStall, stall.Start, stall.Duration(), mark{who: s.about.Name, where: t.at})
	if !b.stalls.wants(length) {
		return
	}
	kept := &Stall{
		Start: b.local(stall.Start), Seconds: length, Apiserver: s.about.Name, Requests: t.requests,
		Clients: sortedShares(t.clients), Resources: sortedShares(t.resources), Meanwhile: []Share{}, Evidence: t.at.of(t.auditID),
	}
	for kind, count := range t.events {
		if count >= events[kind].least {
			kept.Meanwhile = append(kept.Meanwhile, Share{events[kind].name, count})
		}
	}
	b.stalls.add(length, kept)
}
