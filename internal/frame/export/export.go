// Package export reads a log that a cloud or a log store has wrapped and put in an order of its own.
//
// There is no reader for any one service. A few containers give rows of fields, a table of
// names says which field holds an entry's text, time and source, and the entries are sorted:
//
//	detect.go                          which container a file is, if any
//	json.go, csv.go, yaml.go, text.go  containers to rows
//	journal.go                         the same for journalctl's fields
//	columns.go                         what each field is for
//	rows.go, rebuild.go                rows to entries
//	source.go, times.go                whose an entry is, and when it was written
//	order.go, sorter.go                oldest first, in bounded memory
//	pieces.go                          split lines, joined again
//	problems.go                        what to tell of an export that is not whole
package export

import (
	"bytes"
	"io"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// These limits bound the memory whatever is read. docs/limits.md states them for users.
const (
	maxEntryBytes = 2 << 20
	maxFields     = 10_000
	maxDepth      = 64
)

// Options supply what an export leaves out, and what this package does not know of the logs.
type Options struct {
	// Location is the zone of times that name none. Nil means UTC.
	Location *time.Location
	// Shorten is as in frame.Options. It makes room for an audit event of any size.
	Shorten func([]byte) []byte
}

// Export is one file that is wrapped, or newest first.
type Export struct {
	// Written is the time of one of its entries, which tells the year. It is zero if they have none.
	Written time.Time

	container func(*rows, *input) error
	// head is the start of text, which has not been read yet.
	head       []byte
	text       io.Reader
	columns    *columns
	times      times
	shorten    func([]byte) []byte
	batchBytes int
	// likely is set if the head has lines of a control plane's log.
	likely bool
}

// Read hands on every entry, oldest first, and can be called once. The
// warnings say what the export lacks (ErrIncomplete) or holds twice.
func (e *Export) Read(emit func(*frame.Entry)) (warnings []error, err error) {
	s := e.newSorter(emit)
	defer s.close()
	r := e.newRows(s.add)
	if err = e.container(r, newInput(e.text)); err == nil && r.count == 0 {
		err = r.whyNoEntry()
	}
	if err == nil {
		err = s.finish()
	}
	if err != nil {
		return nil, e.explain(err, e.likely || r.count > 0)
	}
	return e.warnings(r, s), nil
}

// Sample hands on the entries at the start of the file, oldest first. It leaves the Export as it was.
func (e *Export) Sample(emit func(*frame.Entry)) {
	s := e.newSorter(emit)
	defer s.close()
	// The head ends anywhere, and Read tells what else is wrong.
	_ = e.container(e.newRows(s.add), newInput(bytes.NewReader(e.head)))
	_ = s.finish()
}

func (e *Export) newRows(add func(*entry) error) *rows {
	return &rows{columns: e.columns, times: e.times, add: add, programs: programs{}}
}

// entry is what one row tells.
type entry struct {
	place
	source source
	text   []byte
}

// place is where an entry stands in time and in the file.
type place struct {
	// At is in Unix nanoseconds. Unless Zoned is set it is good only for sorting.
	At    int64
	Zoned bool
	// Piece is set if its line goes on in its source's next entry.
	Piece bool
	// Index counts the entries before it.
	Index        int64
	Line, Offset int64
}
