// Package repeats finds the records that saved logs hold twice, as copies and downloads that overlap do.
//
// A record is known by its time and its text. Several requests can log the same text at the same time, so it is
// a repeat only if it comes again after its log has moved on, or if it comes in a log that is a copy of another.
package repeats

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"
)

const (
	// Remembered is how many records are kept in mind: half from the start and half from the
	// latest, as either may come again in files that are joined. docs/limits.md states it for users.
	Remembered = 1 << 20
	// proof is more records in a row than two writers share by chance.
	proof = 3
	// secondCost is the memory that a second takes by itself, in records.
	secondCost = 6
	// mostInASecond bounds the time that it takes to keep them in order.
	mostInASecond = 1 << 15
)

// Memory has the records of all Writers. The zero value is ready.
type Memory struct {
	writers []*Writer
	seconds map[int64]*second
	// recent are the seconds that may be forgotten, oldest first.
	recent []*second
	size   int
	// room is lent to the newest second.
	room   []sighting
	newest *second
	// yearless is added to the times of one day, to take them to the same year as all others.
	day, yearless int64
}

type second struct {
	start int64
	// records are sorted by key.
	records []sighting
}

// sighting is a record, with the Writer that had it last and how many that had had by then.
type sighting struct {
	key           uint64
	writer, count uint32
}

// Writer is the records of one program in one log.
type Writer struct {
	// Original is the Writer of which it has shown itself a copy, or else itself.
	Original *Writer
	// Distrusted is set if first records that are another's are known to be so by chance.
	Distrusted bool

	memory *Memory
	id     uint32
	pod    string
	// count is of all its records, and round is what count was when it last began to repeat itself.
	count, round uint32
	// streak counts its latest records that were all another's.
	streak uint32
	time   time.Time
	key    uint64
	second *second
	// follows is the Writer that had its latest record. unproven is set if their likeness was short, and diverged if that one went on in another way.
	follows            *Writer
	unproven, diverged bool
}

// NewWriter takes the name of its pod, or "". Pods of different names are never each other's copies.
func (m *Memory) NewWriter(pod string) *Writer {
	w := &Writer{memory: m, id: uint32(len(m.writers)), pod: pod}
	w.Original, m.writers = w, append(m.writers, w)
	return w
}

var seed = maphash.MakeSeed()

// Sum adds text to what tells a record from the others of its time.
func Sum(sum uint32, text []byte) uint32 { return sum*31 + uint32(maphash.Bytes(seed, text)) }

// Repeats takes the Writer's next record, and reports whether it has been read before.
func (w *Writer) Repeats(t time.Time, sum uint32) bool {
	if w.second == nil || t.Unix() != w.time.Unix() {
		w.second = w.memory.secondOf(t)
	}
	s, key := w.second, uint64(t.Nanosecond()/1000)<<32|uint64(sum)
	at := len(s.records)
	if at > 0 && s.records[at-1].key >= key {
		at, _ = slices.BinarySearchFunc(s.records, key, func(r sighting, key uint64) int { return cmp.Compare(r.key, key) })
	}
	w.count++
	var found *sighting
	// Only so many of the same time and text are compared, which keeps a flood of them quick.
	for i := at; i < min(len(s.records), at+1000) && s.records[i].key == key && found == nil; i++ {
		if w.isAgain(&s.records[i], t) {
			found = &s.records[i]
		}
	}
	repeats := w.follow(found)
	if repeats && t.Before(w.time) {
		w.round = w.count
	}
	if w.time, w.key = t, key; repeats {
		found.writer, found.count = w.id, w.count
	} else if len(s.records) < mostInASecond {
		s.records = slices.Insert(s.records, at, sighting{key, w.id, w.count})
		w.memory.size++
	}
	return repeats
}

// isAgain reports whether a record can be the one that was sighted, and not a second one like it.
func (w *Writer) isAgain(r *sighting, t time.Time) bool {
	if other := w.memory.writers[r.writer]; other != w {
		return other.pod == w.pod || other.pod == "" || w.pod == ""
	}
	if r.count < w.round {
		return true
	}
	// Threads take the time before the log's lock, and so overtake each other by a few records. Some clocks tell only seconds.
	const overtaken = 4
	gap := w.time.Sub(t).Abs()
	movedOn := gap >= time.Second || gap >= time.Millisecond && t.Nanosecond() != 0 && w.count-r.count > overtaken
	if movedOn {
		w.round = w.count
	}
	return movedOn
}

// follow notes whose a record was, and reports whether that makes it a repeat.
func (w *Writer) follow(found *sighting) bool {
	if found == nil {
		w.unproven = w.streak > 0 && w.streak < proof
		w.diverged = w.unproven && w.follows.key != w.key
		w.streak = 0
		return false
	}
	w.follows, w.streak = w.memory.writers[found.writer], w.streak+1
	// Of two logs that overlap, one begins within the other.
	if w.streak >= proof || w.streak == w.count && !w.Distrusted {
		w.Original = w.follows.Original
	}
	return w.Original == w.follows.Original
}

// Diverged reports whether the latest record has ended a likeness to another Writer that was too short to prove a copy.
// An original that goes on would have had that record first.
func (w *Writer) Diverged(originalGoesOn bool) bool {
	return w.diverged || w.unproven && originalGoesOn
}

// secondOf leaves out the year. klog does not write it, and so a copy may be taken for another year's.
func (m *Memory) secondOf(t time.Time) *second {
	const leapYear, daySeconds = 2000, 24 * 60 * 60
	if day := t.Unix() / daySeconds; day != m.day {
		t = t.UTC()
		m.day, m.yearless = day, t.AddDate(leapYear-t.Year(), 0, 0).Unix()-t.Unix()
	}
	start := t.Unix() + m.yearless
	if known := m.seconds[start]; known != nil {
		return known
	}
	for ; m.size > Remembered && len(m.recent) > 0; m.recent = m.recent[1:] {
		m.size -= len(m.recent[0].records) + secondCost
		delete(m.seconds, m.recent[0].start)
		m.recent[0] = nil
	}
	if m.seconds == nil {
		m.seconds = map[int64]*second{}
	}
	s := &second{start, m.takeRoom()}
	m.newest = s
	if m.seconds[start], m.size = s, m.size+secondCost; m.size > Remembered/2 {
		m.recent = append(m.recent, s)
	}
	return s
}

// takeRoom takes back what the newest second has not used. Most have a few records, and to grow a slice for each costs more than all the rest.
func (m *Memory) takeRoom() []sighting {
	const least, most = 64, 1024
	if s := m.newest; s != nil && len(s.records) <= len(m.room) {
		s.records, m.room = slices.Clip(s.records), m.room[len(s.records):]
	}
	if len(m.room) < least {
		m.room = make([]sighting, most)
	}
	return m.room[:0]
}
