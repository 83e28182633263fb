package frame

import (
	"bytes"
	"unicode/utf8"
)

// paste undoes what a screen has done to a log that was copied from it. It holds
// each line until it has seen the next, which a followed log could not wait for.
type paste struct {
	// width is that of the terminal which has wrapped the lines. At 0 they come
	// from a console that shows a row twice: collapsed, and expanded below.
	width int

	held []byte
	at   Position
	// room is how many columns the last row of held has left.
	room int
}

// pasteOf returns nil unless the start of a file shows one of the two.
func pasteOf(sample []byte) *paste {
	rows := bytes.Split(sample, []byte{'\n'})
	for i := range rows {
		rows[i] = trimRow(rows[i])
	}
	if width := wrapWidth(rows); width > 0 || ShowsRowsTwice(sample) {
		return &paste{width: width}
	}
	return nil
}

// trimRow drops the blanks that some terminals add to a row, and others leave out of it.
func trimRow(row []byte) []byte { return bytes.TrimRight(row, " \t\r") }

// wrapWidth returns the column that no record passes, if rows that differ end right there and go on below.
func wrapWidth(rows [][]byte) (width int) {
	const narrowest, widest = 60, 500
	for _, row := range rows {
		if beginsRecord(row) {
			width = max(width, utf8.RuneCount(row))
		}
	}
	var cut []byte
	for i := 1; i < len(rows) && width >= narrowest && width <= widest; i++ {
		row := rows[i-1]
		if utf8.RuneCount(row) != width || len(rows[i]) == 0 || beginsRecord(rows[i]) {
			continue
		}
		if cut != nil && (len(cut) != len(row) || !equalButForDigits(cut, row)) {
			return width
		}
		cut = row
	}
	return 0
}

// beginsRecord is false for an object that may as well lie within a message.
func beginsRecord(row []byte) bool {
	at, form := findStart(row)
	if form == JSON {
		return startsRecord(row[at:]) || hasPrefix(row[at:], auditStart) || hasPrefix(row, `{"log":"`)
	}
	return form != Plain || Logrus(row) != nil
}

// ShowsRowsTwice takes one record with and without its padding for proof of a console. Else nearly all must come just twice.
func ShowsRowsTwice(sample []byte) bool {
	var first, paired []byte
	pairs, singles := 0, 0
	for row := range bytes.Lines(sample[:min(len(sample), sampleBytes)]) {
		at, form := findStart(row)
		switch {
		case form == Plain:
		case first != nil && repeats(first, row):
			if padded := row[at:min(len(row), at+StampBytes+len("  "))]; form == Klog && !bytes.Contains(first, padded) {
				return true
			}
			first, paired, pairs = nil, row, pairs+1
		case paired != nil && repeats(paired, row):
			return false
		default:
			if first != nil {
				singles++
			}
			first = row
		}
	}
	return pairs >= 3 && pairs > 4*singles
}

// repeats reports whether a row is the one before it, expanded. The collapsed
// row has lost its white space, and may be cut short or hold further lines.
func repeats(collapsed, expanded []byte) bool {
	from, form := findStart(collapsed)
	at, _ := findStart(expanded)
	if at > 0 && !bytes.Equal(collapsed[:from], expanded[:at]) {
		return false
	}
	if form == Klog && !bytes.HasPrefix(expanded[at:], collapsed[from:from+StampBytes]) {
		return false
	}
	a := bytes.TrimRight(bytes.Join(bytes.Fields(collapsed[from:]), nil), ".…")
	b := bytes.TrimRight(bytes.Join(bytes.Fields(expanded[at:]), nil), ".…")
	return bytes.Equal(a, b) || form != Plain && len(b) > 0 && (bytes.HasPrefix(a, b) || bytes.HasPrefix(b, a))
}

// Expand puts an expanded row in the place of the collapsed one, whose prefix stays. It returns nil if they are not one row.
func Expand(collapsed, expanded []byte) []byte {
	from, form := findStart(collapsed)
	if at, _ := findStart(expanded); form != Plain && repeats(collapsed, expanded) {
		return append(collapsed[:from], expanded[at:]...)
	}
	return nil
}

func (f *Framer) pastedLine(row []byte) {
	p := f.paste
	switch row = trimRow(row); {
	case p.width == 0 && (len(row) == 0 || isOnlyTime(row)):
		return
	case p.width == 0 && len(p.held) > 0 && repeats(p.held, row):
		p.held, p.at = append(p.held[:0], row...), f.s.Next
		f.releasePaste()
		return
	case p.width > 0 && len(p.held) > 0 && len(p.held) < MaxLineBytes && (p.room == 0 || p.room == 1) && !beginsRecord(row):
		// A column that was left was a blank.
		p.held = append(append(p.held, " "[:p.room]...), row...)
	default:
		f.releasePaste()
		p.held, p.at = append(p.held, row...), f.s.Next
	}
	p.room = p.width - utf8.RuneCount(row)
}

func (f *Framer) releasePaste() {
	if p, next := f.paste, f.s.Next; p != nil && len(p.held) > 0 {
		f.paste, f.s.Next = nil, p.at
		f.line(p.held)
		f.paste, f.s.Next, p.held = p, next, p.held[:0]
	}
}
