package repeats

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

type record struct {
	at  time.Time
	sum uint32
}

var start = time.Date(2026, time.April, 8, 0, 0, 0, 0, time.UTC)

func kept(w *Writer, records []record) []record {
	return slices.DeleteFunc(slices.Clone(records), func(r record) bool { return w.Repeats(r.at, r.sum) })
}

func TestPartsThatOverlapGiveTheirLog(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var log []record
		for at := start; len(log) < 200; at = at.Add(time.Duration(1+random.IntN(500)) * time.Millisecond) {
			// Some lines come several times at once.
			log = append(log, slices.Repeat([]record{{at, random.Uint32N(3)}}, 1+random.IntN(5)/3)...)
		}
		from := random.IntN(100)
		first, second := log[:from+10+random.IntN(90)], log[from:]
		if got := kept(new(Memory).NewWriter(""), slices.Concat(first, second)); !slices.Equal(got, log) {
			t.Fatalf("joined, they give %d records of %d", len(got), len(log))
		}
		var m Memory
		a, b := m.NewWriter(""), m.NewWriter("")
		if got := slices.Concat(kept(a, first), kept(b, second)); !slices.Equal(got, log) || b.Original != a {
			t.Fatalf("apart, they give %d records of %d", len(got), len(log))
		}
	}
}

func TestWritersThatAgreeByChanceBothCount(t *testing.T) {
	var m Memory
	kept(m.NewWriter(""), []record{{start, 1}, {start.Add(time.Second), 2}, {start.Add(time.Minute), 3}})
	other := []record{{start, 4}, {start.Add(time.Second), 2}, {start.Add(time.Minute), 5}}
	if got := kept(m.NewWriter(""), other); !slices.Equal(got, other) {
		t.Errorf("got %v", got)
	}
}

func TestALongLogIsKnownByItsStartAndItsEnd(t *testing.T) {
	var m Memory
	w, last := m.NewWriter(""), start
	for range 2 * Remembered {
		last = last.Add(time.Millisecond)
		w.Repeats(last, 0)
	}
	if m.size > Remembered+2000 || !w.Repeats(start.Add(time.Minute), 0) || !w.Repeats(last.Add(-time.Minute), 0) {
		t.Errorf("it holds %d records, or has forgotten the wrong ones", m.size)
	}
}
