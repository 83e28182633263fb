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

func named(name string) key { return key{names: [3]string{name}} }

// tally holds at most maxRows rows. Further names share one row for each class, so sums stay right.
type tally[Row any] struct {
	rows map[key]*Row
	// order makes the report the same on every run.
	order      []*Row
	overflowed bool
}

// row finds the row of a key, which may be raw text from the log. A new row is made from the cleaned key.
func (t *tally[Row]) row(k key, create func(key) *Row) *Row {
	// Only clean keys are stored, so a hit needs no cleaning.
	if row := t.rows[k]; row != nil {
		return row
	}
	cleaned := key{classes: k.classes}
	for i, name := range k.names {
		cleaned.names[i] = clean(name)
	}
	if t.rows[cleaned] == nil && len(t.order) >= maxRows {
		cleaned.names, t.overflowed = [3]string{series.Other}, true
	}
	row := t.rows[cleaned]
	if row == nil {
		if t.rows == nil {
			t.rows = map[key]*Row{}
		}
		row = create(cleaned)
		t.rows[cleaned], t.order = row, append(t.order, row)
	}
	return row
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
func clean(name string) string { return series.Clean(name, series.MaxLabelBytes) }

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
