package tables

import (
	"iter"
	"slices"
	"time"
)

// Slice is the tallies of a stretch of time. Its width is a power of two and its start
// a multiple of that, so two slices either lie apart or one holds the other.
type Slice struct {
	// Start is a Unix time, and Width in seconds.
	Start, Width int64
	// Records are the apiservers', Audited counts requests in the audit log, and EtcdRecords the lines of etcd.
	Records, Audited, EtcdRecords, ControllerRecords int64

	tallies map[key]*Tally
	// signs counts what may be trouble, which keeps the slice narrow.
	signs int64
	// rows counts the tallies of each topic, named those that can be folded, and dropped is the most weight that has lost its name.
	rows, named [topicCount]int32
	dropped     float64
}

// Span returns the times at which the Slice starts and ends.
func (s *Slice) Span() (start, end time.Time) {
	return time.Unix(s.Start, 0).UTC(), time.Unix(s.Start+s.Width, 0).UTC()
}

// Of returns the tallies of some topics, in no order.
func (s *Slice) Of(topics ...Topic) iter.Seq[*Tally] {
	return func(yield func(*Tally) bool) {
		var wanted [topicCount]bool
		var left int32
		for _, topic := range topics {
			wanted[topic], left = true, left+s.rows[topic]
		}
		if left == 0 {
			return
		}
		// The key is at hand, where a Tally has to be fetched from memory.
		for k, t := range s.tallies {
			if !wanted[k.Topic] {
				continue
			}
			if left--; !yield(t) || left == 0 {
				return
			}
		}
	}
}

func (s *Slice) tally(k key) *Tally {
	t := s.tallies[k]
	if t == nil {
		t = &Tally{key: k}
		s.put(t)
	}
	return t
}

func (s *Slice) put(t *Tally) {
	if s.tallies == nil {
		s.tallies = map[key]*Tally{}
	}
	s.tallies[t.key] = t
	if s.rows[t.Topic]++; topics[t.Topic].open > 0 && !t.IsOther() {
		s.named[t.Topic]++
	}
}

// absorb takes over another's tallies.
func (s *Slice) absorb(other *Slice) {
	s.Records, s.signs, s.dropped = s.Records+other.Records, s.signs+other.signs, max(s.dropped, other.dropped)
	s.Audited, s.EtcdRecords, s.ControllerRecords = s.Audited+other.Audited, s.EtcdRecords+other.EtcdRecords, s.ControllerRecords+other.ControllerRecords
	for _, t := range other.tallies {
		s.takeOver(t)
	}
}

func (s *Slice) takeOver(t *Tally) {
	if own := s.tallies[t.key]; own != nil {
		own.Add(t)
	} else {
		s.put(t)
	}
}

// fold keeps the names of a topic's heaviest tallies, and adds the others to (other). A name that comes later
// starts from the weight of the last that was dropped, so one that is busy now outlasts any number of idle ones.
// rest, unless it is nil, gets those whose names are dropped.
func (s *Slice) fold(topic Topic, keep int, rest *Slice) {
	if int(s.named[topic]) <= keep {
		return
	}
	named := slices.DeleteFunc(slices.AppendSeq(make([]*Tally, 0, s.rows[topic]), s.Of(topic)), func(t *Tally) bool { return t.IsOther() })
	slices.SortFunc(named, heavierFirst)
	s.dropped = max(s.dropped, named[keep].weight())
	for _, t := range named[keep:] {
		delete(s.tallies, t.key)
		s.rows[topic], s.named[topic] = s.rows[topic]-1, s.named[topic]-1
		if s.tally(t.other()).Add(t); rest != nil {
			t.inherited = rest.dropped
			rest.takeOver(t)
		}
	}
	if rest != nil && rest.named[topic] > 2*maxRows {
		rest.fold(topic, maxRows, nil)
	}
}
