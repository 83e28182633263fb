// Package diagnosis turns blocks of signals into incidents. One detector finds the times that were worse than usual, rules propose
// causes for them, one resolver chooses among those, and one tracker joins the choices over time. It formats nothing, and reads no log.
package diagnosis

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// Judge slides a window over the signals of one cluster. Saved and followed logs take the same
// steps, at whole minutes, and so give the same incidents. It is not safe for concurrent use.
type Judge struct {
	// waiting is what has not been judged for good, in the order of time, and cells its size.
	waiting []signal.Block
	cells   int
	state
	// ahead has taken the waiting minutes before aheadUntil too. Each judgement would repeat that, until a late block comes.
	ahead      *state
	aheadUntil signal.Moment
}

// state is all that one step hands on to the next. Nothing that it points to is changed, so a shallow copy can be run ahead.
type state struct {
	policy *privacy.Policy
	rules  []rule
	// window holds what no incident has taken of the two steps before end.
	window signs
	end    signal.Moment
	// past are the minutes before it. They lack what incidents took, so no fault becomes usual.
	past []minute
	logs map[signal.Origin]presence
	// missed is the latest time of which each node's signals have not come. It is no result of a step, so copies share it.
	missed map[string]span
	tracker
}

type minute struct {
	start signal.Moment
	signs
}

// presence is what a log has shown of itself.
type presence struct {
	span
	// alive is its latest sign of life, and started the time of its latest start.
	alive   sign
	started signal.Moment
}

// NewJudge takes the policy under which the signals are recorded.
func NewJudge(policy *privacy.Policy) *Judge {
	return &Judge{state: state{policy: policy, rules: rules, logs: map[signal.Origin]presence{}, missed: map[string]span{}}}
}

// Take adds a block. Blocks may come in any order, as long as no more than maxWaiting cells come before their time.
func (j *Judge) Take(b signal.Block) {
	j.waiting, j.cells = slices.Insert(j.waiting, j.countBefore(b.Start+1), b), j.cells+len(b.Cells)
	if b.Start < j.aheadUntil {
		j.ahead = nil
	}
	for j.cells > maxWaiting {
		j.Settle(j.waiting[0].Start + step)
	}
}

// IsLate reports whether a block's minute has been judged for good.
func (j *Judge) IsLate(b signal.Block) bool { return b.Start < j.end-step }

// Miss says that some of a node's blocks will never be taken.
func (j *Judge) Miss(g signal.Gap) {
	t := span{g.From, g.To}
	if before, known := j.missed[g.Node]; known && before.wider(step, step).touches(t) {
		t = t.with(before)
	}
	j.missed[g.Node] = t
}

// Settle judges for good what was logged in the whole minutes before a time.
func (j *Judge) Settle(before signal.Moment) {
	n := j.countBefore(before.Truncate(step))
	if n == 0 {
		return
	}
	j.advance(j.waiting[:n])
	j.ahead, j.cells = nil, j.cells-cellsIn(j.waiting[:n])
	clear(j.waiting[:n])
	j.waiting = j.waiting[n:]
}

// Incidents returns all that the signals so far show, worst first. The latest may yet be revised.
// Saved logs have ended, so that what fills one of them may have gone on for any time.
func (j *Judge) Incidents(saved bool) []Incident {
	if j.ahead == nil {
		if j.ahead, j.aheadUntil = j.clone(), 0; len(j.waiting) > 0 {
			j.aheadUntil = j.waiting[len(j.waiting)-1].Start.Truncate(step)
		}
		j.ahead.advance(j.waiting[:j.countBefore(j.aheadUntil)])
	}
	s := j.ahead.clone()
	s.advance(j.waiting[j.countBefore(j.aheadUntil):])
	s.drain()
	all := s.closed
	for _, r := range s.open {
		if i, told := s.describe(r, saved); told {
			all = append(all, i)
		}
	}
	slices.SortStableFunc(all, WorstFirst)
	return all
}

func (j *Judge) countBefore(t signal.Moment) int {
	return sort.Search(len(j.waiting), func(i int) bool { return j.waiting[i].Start >= t })
}

func cellsIn(blocks []signal.Block) (n int) {
	for _, b := range blocks {
		n += len(b.Cells)
	}
	return n
}

func (s state) clone() *state {
	s.logs, s.open, s.closed = maps.Clone(s.logs), slices.Clone(s.open), slices.Clone(s.closed)
	return &s
}

// Forget drops the closed incidents that ended before a time.
func (j *Judge) Forget(before time.Time) {
	if isOld := func(i Incident) bool { return i.End.Before(before) }; slices.ContainsFunc(j.closed, isOld) {
		j.closed, j.ahead = slices.DeleteFunc(j.closed, isOld), nil
	}
}

// advance takes blocks in the order of their times, a minute at a time.
func (s *state) advance(blocks []signal.Block) {
	cells := make(signs, 0, cellsIn(blocks))
	for len(blocks) > 0 {
		end := blocks[0].Start.Truncate(step) + step
		cells = cells[:0]
		for ; len(blocks) > 0 && blocks[0].Start < end; blocks = blocks[1:] {
			for i := range blocks[0].Cells {
				cells = append(cells, &blocks[0].Cells[i])
			}
		}
		if end <= s.end-usualTime {
			// The logs begin again, as when those of several apiservers were joined. One wild stamp is no reason to.
			if !slices.ContainsFunc(cells, isTrouble) {
				continue
			}
			s.drain()
			s.past, s.end = nil, 0
		}
		for len(s.window) > 0 && s.end+step < end {
			s.slide(nil, s.end+step)
		}
		s.slide(cells, end)
	}
}

func (s *state) drain() {
	for len(s.window) > 0 {
		s.slide(nil, s.end+step)
	}
}

// slide adds some signs, and unless they come late judges the minute before theirs.
func (s *state) slide(cells signs, end signal.Moment) {
	s.notePresence(cells)
	s.window = slices.Concat(s.window, cells)
	// Peers' blocks come in any order, and all nodes must come to the same result.
	slices.SortStableFunc(s.window, func(a, b *sign) int {
		if a.Last != b.Last {
			return cmp.Compare(a.Last, b.Last)
		}
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Log, b.Log))
	})
	if end <= s.end {
		return
	}
	s.end = end
	due := end - step
	var light signs
	if slices.ContainsFunc(s.window, isTrouble) {
		light = s.judge(due)
	}
	n := sort.Search(len(s.window), func(i int) bool { return s.window[i].Last >= due })
	old := sort.Search(len(s.past), func(i int) bool { return s.past[i].start >= due-memory })
	if s.past = slices.Clip(s.past[old:]); n > 0 {
		s.past = append(s.past, minute{due - step, signal.Merge(append(light, s.window[:n]...), namesPerMinute)})
	}
	s.window = slices.Clone(s.window[n:])
	s.closeBefore(due - comesBack)
}

func (s *state) notePresence(cells signs) {
	for len(cells) > 0 {
		origin := cells[0].Origin
		p, known := s.logs[origin]
		if !known {
			p.span, p.alive.Key = span{cells[0].Began, cells[0].Last}, noKey
		}
		for ; len(cells) > 0 && cells[0].Origin == origin; cells = cells[1:] {
			c := cells[0]
			if p.span = p.with(span{c.Began, c.Last}); c.Kind == catalog.Alive && c.Reason != signal.Requests {
				// The cells of one second are in no order of time.
				if c.Last >= p.alive.Last || c.Last < p.alive.Last-time.Second {
					p.alive = *c
				}
			} else if c.Kind == catalog.Started {
				p.started = c.Began
			}
		}
		s.logs[origin] = p
	}
}

func namesPerMinute(kind catalog.Kind) int {
	switch kind {
	case catalog.Alive:
		return 320
	case catalog.Instance, catalog.Rewrites:
		return 0
	case catalog.Reads, catalog.Lists, catalog.Writes, catalog.Change, catalog.NewService, catalog.Started, catalog.Stopped:
		return 24
	}
	return 4
}

// isTrouble is false of what only shows what else went on.
func isTrouble(s *sign) bool {
	switch s.Kind {
	case catalog.Alive, catalog.Reads, catalog.Lists, catalog.Writes, catalog.Watches, catalog.Instance,
		catalog.Started, catalog.NewService, catalog.Change, catalog.LeaseCall:
		return false
	}
	return true
}

// judge hands the tracker each answer that has a sign from before a time, with all its signs. The rest is judged again with the next minute.
// It returns the signs of what was no incident, which are a part of what is usual.
func (s *state) judge(due signal.Moment) (light signs) {
	const rounds = 3
	v, taken := newView(s), map[*sign]bool{}
	for range rounds {
		answers := v.resolve(v.propose())
		for _, a := range answers {
			if all := slices.Concat(a.own, a.symptoms); slices.ContainsFunc(all, func(c *sign) bool { return c.Last < due }) {
				for _, c := range slices.Concat(all, a.load) {
					taken[c] = true
				}
				if !s.track(v, a).serious {
					light = append(light, all...)
				}
			}
		}
		if len(answers) == 0 {
			break
		}
	}
	s.window = s.window.but(func(c *sign) bool { return taken[c] })
	return light
}
