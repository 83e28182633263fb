package tables

import (
	"cmp"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// Tally sums up what one source logged of one topic under the same names.
type Tally struct {
	key
	Count            int64
	Seconds, Longest Seconds
	// Began is when the earliest began, in Unix microseconds, which for a slow one is well before it was logged.
	Began                int64
	First, Last, Slowest Place
	// AuditID is of the slowest, and Text of the first.
	AuditID, Text string
	// Spent divides the time of the slow ones.
	Spent     *Spent
	Latencies Latencies
	Bytes     int64

	// inherited is the weight that it may have had before, under (other).
	inherited float64
}

type key struct {
	Source *analysis.Source
	// names are each followed by the separator.
	names string
	Topic Topic
}

// separator is in no clean name.
const separator = "\xff"

// Name returns one of the names that the Topic lists.
func (k *key) Name(i int) string {
	for rest := k.names; ; i-- {
		end := strings.IndexByte(rest, separator[0])
		if end < 0 {
			end = len(rest)
		}
		if i == 0 {
			return rest[:end]
		}
		rest = rest[min(end+1, len(rest)):]
	}
}

// IsOther reports whether the Tally holds those whose names were not kept.
func (k *key) IsOther() bool {
	return topics[k.Topic].open > 0 && strings.HasPrefix(k.names, series.Other+separator)
}

// other keeps the names that come from closed sets, so that sums by those stay right.
func (k key) other() key {
	open := topics[k.Topic].open
	for range open {
		_, k.names, _ = strings.Cut(k.names, separator)
	}
	k.names = series.Other + strings.Repeat(separator, open) + k.names
	return k
}

// Place is where something was logged. It is a smaller analysis.Place.
type Place struct {
	// Micros is the Unix time.
	Micros       int64
	File         *analysis.File
	Line, Offset int64
}

// PlaceOf converts a place.
func PlaceOf(p analysis.Place) Place {
	if p.Time.IsZero() {
		return Place{0, p.File, p.Line, p.Offset}
	}
	return Place{p.Time.UnixMicro(), p.File, p.Line, p.Offset}
}

// Time returns when it was logged.
func (p Place) Time() time.Time { return time.UnixMicro(p.Micros).UTC() }

func (p Place) compare(other Place) int {
	order := cmp.Or(cmp.Compare(p.Micros, other.Micros), cmp.Compare(p.Offset, other.Offset))
	if order == 0 && p.File != nil && other.File != nil {
		return cmp.Compare(p.File.Name, other.File.Name)
	}
	return order
}

// add goes by time, as records come in no order. It reports whether this is the first.
func (t *Tally) add(at Place, took time.Duration, auditID []byte) (first bool) {
	t.Count++
	seconds, began := signal.SecondsOf(took), at.Micros-took.Microseconds()
	if t.Seconds += seconds; t.Count == 1 || seconds > t.Longest {
		t.Longest, t.Slowest, t.AuditID = seconds, at, string(auditID[:min(len(auditID), maxAuditIDBytes)])
	}
	if t.Count == 1 || began < t.Began {
		t.Began = began
	}
	if t.Count == 1 || at.Micros >= t.Last.Micros {
		t.Last = at
	}
	if first = t.Count == 1 || at.Micros < t.First.Micros; first {
		t.First = at
	}
	return first
}

// Add takes in another Tally, but for its names.
func (t *Tally) Add(other *Tally) {
	empty := t.Count == 0
	if other.Count == 0 {
		return
	}
	t.Count, t.Seconds, t.inherited = t.Count+other.Count, t.Seconds+other.Seconds, max(t.inherited, other.inherited)
	if empty || other.Longest > t.Longest || other.Longest == t.Longest && other.Slowest.compare(t.Slowest) < 0 {
		t.Longest, t.Slowest, t.AuditID = other.Longest, other.Slowest, other.AuditID
	}
	if empty || other.Began < t.Began {
		t.Began = other.Began
	}
	if empty || other.First.compare(t.First) < 0 {
		t.First, t.Text = other.First, other.Text
	}
	if empty || other.Last.compare(t.Last) > 0 {
		t.Last = other.Last
	}
	t.Bytes += other.Bytes
	for _, bucket := range other.Latencies {
		t.Latencies.add(bucket)
	}
	if other.Spent != nil {
		for i, seconds := range other.Spent {
			t.spent()[i] += seconds
		}
	}
}

func (t *Tally) spent() *Spent {
	if t.Spent == nil {
		t.Spent = new(Spent)
	}
	return t.Spent
}

// weight decides who keeps a name. A second of the apiserver's time weighs as much as a hundred fast requests.
func (t *Tally) weight() float64 { return float64(t.Count) + 100*float64(t.Seconds) + t.inherited }

// heavierFirst leaves no ties, so that a report is the same on every run.
func heavierFirst(a, b *Tally) int {
	if order := cmp.Compare(b.weight(), a.weight()); order != 0 {
		return order
	}
	return EarlierFirst(a, b)
}

// EarlierFirst orders tallies by their first record.
func EarlierFirst(a, b *Tally) int {
	// cmp.Or would compare the names every time.
	if order := a.First.compare(b.First); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.names, b.names), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.First.File.Name, b.First.File.Name))
}

const maxAuditIDBytes = 64
