package report

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
)

// These limits bound the report's memory whatever it reads. docs/report.md states them.
const (
	// MaxTop is the most rows that Options.Top may ask for.
	MaxTop          = 1000
	maxRows         = 1000
	maxStalls       = 1000
	maxSteps        = 40
	maxExcerptBytes = 400
	maxAuditIDBytes = 64
)

// key names a row. The log chooses the names, while the classes come from closed sets.
type key struct {
	names   [3]string
	classes [2]string
}

// rawKey is a key whose names are read in place.
type rawKey struct {
	names   [3][]byte
	classes [2]string
}

func named(name []byte) *rawKey { return &rawKey{names: [3][]byte{name}} }

// tally holds at most maxRows rows. Further names share one row for each class, so sums stay right.
type tally[Row any] struct {
	rows map[string]*Row
	// order makes the report the same on every run.
	order      []*Row
	overflowed bool
	joined     []byte
}

// row finds the row of a key. A new row is made from the cleaned key.
func (t *tally[Row]) row(raw *rawKey, create func(key) *Row) *Row {
	// Only clean keys are stored, so a hit needs no cleaning.
	if row := t.find(raw); row != nil {
		return row
	}
	k, cleaned := key{classes: raw.classes}, rawKey{classes: raw.classes}
	for i, name := range raw.names {
		k.names[i] = clean(name)
		cleaned.names[i] = []byte(k.names[i])
	}
	if t.find(&cleaned) == nil && len(t.order) >= maxRows {
		k.names, cleaned.names, t.overflowed = [3]string{series.Other}, [3][]byte{[]byte(series.Other)}, true
	}
	row := t.find(&cleaned)
	if row == nil {
		if t.rows == nil {
			t.rows = map[string]*Row{}
		}
		row = create(k)
		t.rows[string(t.joined)], t.order = row, append(t.order, row)
	}
	return row
}

// find leaves the key's form in rows in joined.
func (t *tally[Row]) find(k *rawKey) *Row {
	// No clean name holds this byte.
	const separator = 0xff
	joined := t.joined[:0]
	for _, name := range k.names {
		joined = append(append(joined, name...), separator)
	}
	t.joined = append(append(append(joined, k.classes[0]...), separator), k.classes[1]...)
	return t.rows[string(t.joined)]
}

// sorted returns the rows, heaviest first.
func (t *tally[Row]) sorted(weight func(*Row) float64) []Row {
	slices.SortStableFunc(t.order, func(a, b *Row) int { return cmp.Compare(weight(b), weight(a)) })
	rows := make([]Row, len(t.order))
	for i, row := range t.order {
		rows[i] = *row
	}
	return rows
}

// longest keeps the limit longest items. Of equals it keeps the earliest.
type longest[Item any] struct {
	limit int
	items []timed[Item]
	// floor is the length to beat, once items have been dropped.
	floor Seconds
}

type timed[Item any] struct {
	length Seconds
	item   *Item
}

// wants spares the caller the copying of an item that would be dropped.
func (l *longest[Item]) wants(length Seconds) bool { return l.floor == 0 || length > l.floor }

func (l *longest[Item]) add(length Seconds, item *Item) {
	if l.items = append(l.items, timed[Item]{length, item}); len(l.items) >= 2*l.limit {
		l.trim()
	}
}

func (l *longest[Item]) trim() {
	slices.SortStableFunc(l.items, func(a, b timed[Item]) int { return cmp.Compare(b.length, a.length) })
	if len(l.items) > l.limit {
		l.items = slices.Delete(l.items, l.limit, len(l.items))
		l.floor = l.items[l.limit-1].length
	}
}

// sorted returns the items, longest first.
func (l *longest[Item]) sorted() []Item {
	l.trim()
	items := make([]Item, len(l.items))
	for i, t := range l.items {
		items[i] = *t.item
	}
	return items
}

// clean copies a name from the log, as it would appear in a label.
func clean[Text string | []byte](name Text) string {
	return series.Clean(string(name), series.MaxLabelBytes)
}

// cleanWhole is for text whose length is bounded already.
func cleanWhole(text string) string { return series.Clean(text, len(text)*utf8.UTFMax) }

// excerpt copies a message onto one line. A long one loses its middle, as the cause of a Go error is at its end.
func excerpt[Text string | []byte](text Text) string {
	const tailBytes = maxExcerptBytes / 3
	var kept string
	if len(text) <= maxExcerptBytes {
		kept = string(text)
	} else {
		kept = strings.ToValidUTF8(string(text[:maxExcerptBytes-tailBytes])+" [...] "+string(text[len(text)-tailBytes:]), "")
	}
	return cleanWhole(strings.Join(strings.Fields(kept), " "))
}
