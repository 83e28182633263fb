package export

import (
	"bufio"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame/repeats"
)

// batchBytes of entries are sorted in memory.
const batchBytes = 12 << 20

// sorter puts entries in order. What does not fit in memory goes to
// a temporary file in sorted batches, which are merged at the end.
type sorter struct {
	emit    func(*frame.Entry)
	shorten func([]byte) []byte
	entries []entry
	// bytes is their size.
	bytes, batchBytes int
	count             int64

	// Repeats are dropped before the sorting, which would shuffle the lines of a trace with those of its copy.
	memory   repeats.Memory
	writers  map[source]*repeats.Writer
	repeated int64

	// votes are counted once, in the first batch.
	votes   *votes
	sources sources
	pieces  pieces
	// latest is the time of the last entry handed on.
	latest int64
	out    frame.Entry

	file *os.File
	// batches are in the order of their next entries.
	batches []*batch
	// noFile is why there is none.
	noFile error
}

func (e *Export) newSorter(emit func(*frame.Entry)) *sorter {
	s := &sorter{emit: emit, shorten: e.shorten, batchBytes: e.batchBytes, writers: map[source]*repeats.Writer{}}
	s.pieces = pieces{whole: s.emitWhole, shorten: e.shorten, waiting: map[source]*entry{}}
	return s
}

func (e *entry) size() int {
	const own = 160
	return own + cap(e.text) + len(e.source.pod) + len(e.source.host)
}

func (s *sorter) add(e *entry) error {
	if err := s.sources.note(e); err != nil {
		return err
	}
	if e.At != 0 && s.repeats(e) {
		s.repeated++
		return nil
	}
	e.Index = s.count
	if s.shorten != nil {
		e.text = s.shorten(e.text)
	}
	s.entries, s.bytes, s.count = append(s.entries, *e), s.bytes+e.size(), s.count+1
	if s.bytes < s.batchBytes {
		return nil
	}
	return s.endBatch(false)
}

func (s *sorter) repeats(e *entry) bool {
	const mostSources = 1024
	w := s.writers[e.source]
	if w == nil && len(s.writers) < mostSources {
		w = s.memory.NewWriter(fmt.Sprint(e.source))
		s.writers[e.source] = w
	}
	return w != nil && w.Repeats(time.Unix(0, e.At), repeats.Sum(0, e.text))
}

func (s *sorter) compare(a, b *place) int {
	if a.At != b.At {
		return cmp.Compare(a.At, b.At)
	}
	if s.votes.tiesRunBack() {
		return cmp.Compare(b.Index, a.Index)
	}
	return cmp.Compare(a.Index, b.Index)
}

func (s *sorter) endBatch(last bool) error {
	if s.votes == nil {
		s.votes = new(countVotes(s.entries))
	}
	slices.SortFunc(s.entries, func(a, b entry) int { return s.compare(&a.place, &b.place) })
	entries := s.entries
	s.entries, s.bytes = s.entries[:0], 0
	defer clear(entries)
	if s.file == nil && s.noFile == nil && !last {
		if s.file, s.noFile = os.CreateTemp("", "apiserver-log-export-"); s.noFile == nil {
			// Without a name it is gone however the process ends.
			_ = os.Remove(s.file.Name())
		}
	}
	if s.file != nil {
		return s.write(entries)
	}
	// Where no file can be made, an export that is oldest first can still be read.
	const outOfTurn = int64(time.Second)
	if s.noFile != nil && len(entries) > 0 && (s.votes.tiesRunBack() || entries[0].At < s.latest-outOfTurn) {
		return sortError(s.noFile)
	}
	for i := range entries {
		s.handOn(&entries[i])
	}
	return nil
}

func sortError(err error) error {
	return &fileError{fmt.Errorf("sorting its entries needs a temporary file; set TMPDIR to a directory with room for them: %w", err)}
}

func (s *sorter) handOn(e *entry) {
	s.latest = e.At
	s.pieces.add(e)
}

func (s *sorter) emitWhole(e *entry) {
	s.out = frame.Entry{Text: e.text, Time: timeOf(e), Line: e.Line, Offset: e.Offset}
	s.out.Program, s.out.Pod = s.sources.settle(e.source)
	s.emit(&s.out)
}

// finish hands on all that is left.
func (s *sorter) finish() error {
	defer s.pieces.flush()
	if err := s.endBatch(true); err != nil || s.file == nil {
		return err
	}
	s.entries = nil
	for len(s.batches) > 0 {
		b := s.batches[0]
		s.batches = slices.Delete(s.batches, 0, 1)
		s.handOn(&entry{b.next.Place, source{program: b.next.Program, stranger: b.next.Stranger, pod: b.next.Pod, host: b.next.Host}, b.next.Text})
		if err := s.queue(b); err != nil {
			return err
		}
	}
	return nil
}

// queue puts a batch in its place among the others, unless it has ended.
func (s *sorter) queue(b *batch) error {
	b.next = stored{}
	if err := b.Decode(&b.next); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return sortError(err)
	}
	at, _ := slices.BinarySearchFunc(s.batches, b, func(a, b *batch) int { return s.compare(&a.next.Place, &b.next.Place) })
	s.batches = slices.Insert(s.batches, at, b)
	return nil
}

func (s *sorter) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

// stored is an entry in the file.
type stored struct {
	Place     place
	Program   frame.Program
	Stranger  bool
	Pod, Host string
	Text      []byte
}

// write encrypts a batch with a key that only this process has. A piece of a split line
// does not show that it lies within an audit event's body, which may be a Secret.
func (s *sorter) write(entries []entry) error {
	key, iv := make([]byte, aes.BlockSize), make([]byte, aes.BlockSize)
	_, _ = rand.Read(key)
	block, err := aes.NewCipher(key)
	start, _ := s.file.Seek(0, io.SeekCurrent)
	w := bufio.NewWriterSize(cipher.StreamWriter{S: cipher.NewCTR(block, iv), W: s.file}, 64<<10)
	for i, encoder := 0, gob.NewEncoder(w); i < len(entries) && err == nil; i++ {
		e := &entries[i]
		err = encoder.Encode(&stored{e.place, e.source.program, e.source.stranger, e.source.pod, e.source.host, e.text})
	}
	if err = cmp.Or(err, w.Flush()); err != nil {
		return sortError(err)
	}
	end, _ := s.file.Seek(0, io.SeekCurrent)
	return s.queue(&batch{Decoder: gob.NewDecoder(cipher.StreamReader{S: cipher.NewCTR(block, iv), R: io.NewSectionReader(s.file, start, end-start)})})
}

// batch is a sorted part of the file.
type batch struct {
	*gob.Decoder
	next stored
}
