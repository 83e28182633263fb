package series

import "hash/maphash"

// A label set is busy once it has had busyEvents within one round of its family's overflow.
const busyEvents, roundEvents = 500, 5000

// hasRoom reports whether a label set may have a new series. A series never gives
// way to a busier one: to move its total to Other would look like an increase there.
// So some places are kept free, and a busy set counts under its own name from the time that it gets one.
func (v *Vec) hasRoom(values [][]byte) bool {
	limit := v.table.maxSeries
	if !v.family.Reserve {
		return v.named() < limit || v.dropIdle()
	}
	for v.named() >= limit-limit/10 {
		if !v.dropIdle() {
			return v.named() < limit && v.busy.add(keyOf(v.table, values))
		}
	}
	return true
}

func (v *Vec) named() int { return len(v.series) - v.spilled }

// busySets counts the events of the label sets that found no room in the current round.
type busySets struct {
	seed   maphash.Seed
	counts map[uint64]int
	events int
}

// add reports whether the label set is busy.
func (b *busySets) add(key []byte) bool {
	if b.counts == nil {
		b.seed, b.counts = maphash.MakeSeed(), map[uint64]int{}
	}
	if b.events >= roundEvents {
		clear(b.counts)
		b.events = 0
	}
	hash := maphash.Bytes(b.seed, key)
	b.counts[hash]++
	b.events++
	return b.counts[hash] >= busyEvents
}
