package export

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
)

// journalCursor begins an entry of journalctl's export and verbose forms. Its t is the time, in hexadecimal microseconds.
var journalCursor = regexp.MustCompile(`^(?:__CURSOR=|\w[^\[\n]{0,60} \[)s=[0-9a-f]+;\S*;t=([0-9a-f]{1,15});`)

func beginsJournalEntry(line []byte) bool { return journalCursor.Match(opening(line)) }

// findJournal returns the container for entries that have a line for each field, or nil.
func findJournal(head []byte) func(*rows, *input) error {
	if !slices.ContainsFunc(firstLines(head, maxTitles), beginsJournalEntry) {
		return nil
	}
	return readText(false, beginsJournalEntry, (*rows).putJournalEntry)
}

func (r *rows) putJournalEntry(text []byte, line, offset int64) error {
	cursor := journalCursor.FindSubmatch(opening(text))
	if cursor == nil {
		return r.holdText(text, line, offset)
	}
	r.begin()
	put := func(name, value []byte) error {
		return r.put(field{column: r.columns.child(r.columns.root, name), value: value, line: line, offset: offset})
	}
	micros, _ := strconv.ParseInt(string(cursor[1]), 16, 64)
	err := put([]byte("__REALTIME_TIMESTAMP"), strconv.AppendInt(nil, micros, 10))
	_, rest, _ := bytes.Cut(text, []byte{'\n'})
	for len(rest) > 0 && err == nil {
		var name, value []byte
		name, value, rest = cutJournalField(rest)
		err = put(name, value)
	}
	if err != nil {
		return err
	}
	return r.end()
}

// cutJournalField reads "NAME=text", or for a value that is not plain text, "NAME" and below it a length and that many bytes.
func cutJournalField(text []byte) (name, value, rest []byte) {
	const lengthBytes = 8
	first, rest, _ := bytes.Cut(text, []byte{'\n'})
	name, value, isText := bytes.Cut(bytes.TrimLeft(first, " "), []byte{'='})
	if isText || len(rest) < lengthBytes || rest[lengthBytes-1] != 0 {
		return name, value, rest
	}
	length, rest := binary.LittleEndian.Uint64(rest), rest[lengthBytes:]
	end := min(length, uint64(len(rest)))
	return name, rest[:end], rest[end:]
}
