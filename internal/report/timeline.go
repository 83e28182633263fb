package report

import (
	"math"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
)

const (
	// maxMarks is more than a screen can tell apart, and few enough for a phone to draw.
	maxMarks = 40_000
	// waterfalls is how many of the slowest requests keep their steps for the page.
	waterfalls = 500
)

// markKind is what a mark stands for. A request's kind is its main analysis.Cause.
type markKind uint8

const (
	markStall = markKind(analysis.CauseOther) + 1 + iota
	markFailedOpen
	markFailedClosed
	markError
	markStart
)

func (k markKind) String() string {
	if k < markStall {
		return analysis.Cause(k).String()
	}
	return [...]string{"stall", "failed_open", "failed_closed", "error", "start"}[k-markStall]
}

// mark is one thing on the time line. Its strings belong to the rows of the tables.
type mark struct {
	kind      markKind
	millis    int64
	length    time.Duration
	target    *Target
	what, who string
	where     Evidence
	serial    int64
}

// timeline keeps marks. When there are too many it lays a grid over time and
// duration, and keeps the longest of each kind in each cell: the picture stays
// the same, and a rare mark is never lost among common ones.
type timeline struct {
	enabled bool
	marks   []mark
	seen    int64
	// cellMillis is 0 until marks have been dropped.
	cellMillis int64
}

func (t *timeline) add(kind markKind, start time.Time, length time.Duration, m mark) {
	if !t.enabled {
		return
	}
	m.kind, m.millis, m.length = kind, start.UnixMilli(), length
	t.seen++
	if t.marks = append(t.marks, m); len(t.marks) < maxMarks {
		return
	}
	t.cellMillis = max(t.cellMillis, 16)
	for t.thin(); len(t.marks) > maxMarks/2; t.thin() {
		t.cellMillis *= 2
	}
}

func (t *timeline) thin() {
	if t.cellMillis == 0 {
		return
	}
	// With rows higher than a dot, the survivors would line up in stripes.
	const rowsPerDoubling = 16
	holder, kept := make(map[int64]int32, len(t.marks)), t.marks[:0]
	for i := range t.marks {
		// A cell is its column, ten bits of row and four of kind: one word is the fastest key.
		m := &t.marks[i]
		row := int64(rowsPerDoubling * math.Log2(float64(max(m.length, 1))))
		cell := m.millis/t.cellMillis<<14 | row<<4 | int64(m.kind)
		if held, taken := holder[cell]; !taken {
			holder[cell], kept = int32(len(kept)), append(kept, *m)
		} else if m.length > kept[held].length {
			kept[held] = *m
		}
	}
	t.marks = kept
}
