package tables

import (
	"slices"
	"strings"
	"time"
)

// Slice is the tallies of a stretch of time. Its width is a power of two and its start
// a multiple of that, so two slices either lie apart or one holds the other.
type Slice struct {
	// Start is a Unix time, and Width in seconds.
	Start, Width int64
	// Records are the apiservers', Audited counts requests in the audit log, and EtcdRecords the lines of etcd.
	Records, Audited, EtcdRecords, ControllerRecords int64

	// groups has one for each topic that it has tallies of, and size counts those.
	groups []tallyGroup
	size   int
	// signs counts what may be trouble, which keeps the slice narrow.
	signs int64
	// dropped is the most weight that has lost its name.
	dropped float64
}

// tallyGroup is the tallies of one topic, in the order of their names. A map would take half as much memory again as they do.
type tallyGroup struct {
	topic Topic
	// named counts those that can be folded.
	named   int32
	tallies []*Tally
}

// Span returns the times at which the Slice starts and ends.
func (s *Slice) Span() (start, end time.Time) {
	return time.Unix(s.Start, 0).UTC(), time.Unix(s.Start+s.Width, 0).UTC()
}

// Of returns the tallies of a topic.
func (s *Slice) Of(topic Topic) []*Tally {
	for i := range s.groups {
		if s.groups[i].topic == topic {
			return s.groups[i].tallies
		}
	}
	return nil
}

func (s *Slice) group(topic Topic) *tallyGroup {
	for i := range s.groups {
		if s.groups[i].topic == topic {
			return &s.groups[i]
		}
	}
	s.groups = append(s.groups, tallyGroup{topic: topic})
	return &s.groups[len(s.groups)-1]
}

// find returns the Tally of a key, or else nil and where it belongs.
func (g *tallyGroup) find(k key) (_ *Tally, at int) {
	at, _ = slices.BinarySearchFunc(g.tallies, k.names, func(t *Tally, names string) int { return strings.Compare(t.names, names) })
	for ; at < len(g.tallies) && g.tallies[at].names == k.names; at++ {
		if g.tallies[at].Source == k.Source {
			return g.tallies[at], at
		}
	}
	return nil, at
}

func (s *Slice) tally(k key) *Tally {
	t, at := s.group(k.Topic).find(k)
	if t == nil {
		t = &Tally{key: k}
		s.insert(at, t)
	}
	return t
}

func (s *Slice) insert(at int, t *Tally) {
	g := s.group(t.Topic)
	if g.tallies, s.size = slices.Insert(g.tallies, at, t), s.size+1; topics[t.Topic].open > 0 && !t.IsOther() {
		g.named++
	}
}

// absorb takes over another's tallies.
func (s *Slice) absorb(other *Slice) {
	s.Records, s.signs, s.dropped = s.Records+other.Records, s.signs+other.signs, max(s.dropped, other.dropped)
	s.Audited, s.EtcdRecords, s.ControllerRecords = s.Audited+other.Audited, s.EtcdRecords+other.EtcdRecords, s.ControllerRecords+other.ControllerRecords
	for _, g := range other.groups {
		for _, t := range g.tallies {
			s.takeOver(t)
		}
	}
}

func (s *Slice) takeOver(t *Tally) {
	if own, at := s.group(t.Topic).find(t.key); own != nil {
		own.Add(t)
	} else {
		s.insert(at, t)
	}
}

// fold keeps the names of a topic's heaviest tallies, and adds the others to (other). A name that comes later
// starts from the weight of the last that was dropped, so one that is busy now outlasts any number of idle ones.
// rest, unless it is nil, gets those whose names are dropped.
func (s *Slice) fold(topic Topic, keep int, rest *Slice) {
	g := s.group(topic)
	if int(g.named) <= keep {
		return
	}
	named := slices.DeleteFunc(slices.Clone(g.tallies), (*Tally).IsOther)
	slices.SortFunc(named, heavierFirst)
	s.dropped, s.size, g.named = max(s.dropped, named[keep].weight()), s.size-len(named)+keep, int32(keep)
	dropped := make(map[*Tally]bool, len(named)-keep)
	for _, t := range named[keep:] {
		dropped[t] = true
	}
	// A clone gives the room back.
	g.tallies = slices.Clone(slices.DeleteFunc(g.tallies, func(t *Tally) bool { return dropped[t] }))
	for _, t := range named[keep:] {
		if s.tally(t.other()).Add(t); rest != nil {
			t.inherited = rest.dropped
			rest.takeOver(t)
		}
	}
	if rest != nil && rest.group(topic).named > 2*maxRows {
		rest.fold(topic, maxRows, nil)
	}
}
