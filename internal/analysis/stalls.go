package analysis

import (
	"slices"
	"time"
)

const (
	// stallGap is the longest break within one stall.
	stallGap = 250 * time.Millisecond
	// stallMemory is how late a trace may arrive. A larger step back is another log, or a clock that was set.
	stallMemory = 5 * time.Minute
)

// Interval is a stretch of wall-clock time.
type Interval struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Duration is the interval's length.
func (i Interval) Duration() time.Duration { return i.End.Sub(i.Start) }

// Stalls merges storage waits: one pause of etcd makes dozens of slow traces,
// which arrive in no order.
type Stalls struct {
	// Recent are the stalls that a late trace may still extend, in order of time.
	Recent []Interval `json:"recent,omitempty"`
	// Settled is the end of the last stall that has left Recent.
	Settled time.Time `json:"settled,omitzero"`
	// OnSettled, if set, gets each stall once, when it can no longer change.
	OnSettled func(Interval) `json:"-"`
}

// Add merges a wait and returns the time that it newly covers.
func (s *Stalls) Add(wait Interval) time.Duration {
	if n := len(s.Recent); n > 0 && s.Recent[n-1].End.Unix()-wait.End.Unix() > int64(stallMemory/time.Second) {
		s.Flush()
	}
	if wait.Start.Before(s.Settled) {
		// What came before has been counted, or can no longer be told apart.
		if wait.Start = s.Settled; !wait.End.After(wait.Start) {
			return 0
		}
	}

	// The stalls from first up to last touch the wait.
	last := len(s.Recent)
	for last > 0 && s.Recent[last-1].Start.After(wait.End) {
		last--
	}
	if last > 0 && !s.Recent[last-1].Start.After(wait.Start) && !s.Recent[last-1].End.Before(wait.End) {
		return 0
	}
	if last < len(s.Recent) && s.Recent[last].Start.Sub(wait.End) <= stallGap {
		last++
	}
	first, merged, known := last, wait, time.Duration(0)
	for ; first > 0 && wait.Start.Sub(s.Recent[first-1].End) <= stallGap; first-- {
		stall := s.Recent[first-1]
		known += stall.Duration()
		if stall.Start.Before(merged.Start) {
			merged.Start = stall.Start
		}
		if stall.End.After(merged.End) {
			merged.End = stall.End
		}
	}
	s.Recent = slices.Replace(s.Recent, first, last, merged)

	horizon, old := s.Recent[len(s.Recent)-1].End.Add(-stallMemory), 0
	for s.Recent[old].End.Before(horizon) {
		old++
	}
	s.settle(old)
	return merged.Duration() - known
}

// Flush settles every stall and starts afresh.
func (s *Stalls) Flush() {
	s.settle(len(s.Recent))
	s.Settled = time.Time{}
}

func (s *Stalls) settle(count int) {
	for _, stall := range s.Recent[:count] {
		if s.Settled = stall.End; s.OnSettled != nil {
			s.OnSettled(stall)
		}
	}
	// Moving the rest down would cost five minutes of stalls for each one settled. Only an empty list can keep its room.
	if count == len(s.Recent) {
		s.Recent = s.Recent[:0]
	} else {
		s.Recent = s.Recent[count:]
	}
}
