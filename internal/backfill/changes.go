package backfill

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// change is a track's values from a tick on. Without values the series is absent.
type change struct {
	tick   int64
	values []float64
}

// changeFile keeps changes in order. Each is a header, of track, tick and number of values, and then the values.
// It goes to disk only when it outgrows its limit, as the container image has no directory to write to.
type changeFile struct {
	limit  int
	memory []byte
	file   *os.File
	err    error
	tracks uint32
}

const (
	headerBytes = 4 + 8 + 1
	valueBytes  = 8
)

var byteOrder = binary.LittleEndian

func (c *changeFile) spill() {
	if c.file == nil && c.err == nil {
		if c.file, c.err = os.CreateTemp("", "apiserver-log-exporter-*"); c.err == nil {
			// Where an open file can be removed, not even Ctrl-C leaves it behind.
			_ = os.Remove(c.file.Name())
		}
	}
	if c.err == nil {
		_, c.err = c.file.Write(c.memory)
	}
	c.memory = c.memory[:0]
}

func (c *changeFile) close() {
	if c.file != nil {
		_, _ = c.file.Close(), os.Remove(c.file.Name())
	}
}

func (c *changeFile) newID() uint32 {
	c.tracks++
	return c.tracks
}

func (c *changeFile) add(t *track, tick int64) {
	t.changes++
	b := byteOrder.AppendUint32(c.memory, t.id)
	b = append(byteOrder.AppendUint64(b, uint64(tick)), byte(len(t.latest)))
	for _, value := range t.latest {
		b = byteOrder.AppendUint64(b, math.Float64bits(value))
	}
	if c.memory = b; len(b) > c.limit {
		c.spill()
	}
}

// load reads the changes of some tracks, by their IDs.
func (c *changeFile) load(tracks []*track) (map[uint32][]change, error) {
	changes := map[uint32][]change{}
	for _, t := range tracks {
		changes[t.id] = make([]change, 0, t.changes)
	}
	var in io.Reader = bytes.NewReader(c.memory)
	if c.file != nil {
		in = bufio.NewReaderSize(io.MultiReader(io.NewSectionReader(c.file, 0, math.MaxInt64), in), 1<<16)
	}
	var buffer [headerBytes + math.MaxUint8*valueBytes]byte
	for {
		header, body := buffer[:headerBytes], buffer[headerBytes:]
		_, err := io.ReadFull(in, header)
		if errors.Is(err, io.EOF) {
			return changes, nil
		}
		if err == nil {
			body = body[:int(header[headerBytes-1])*valueBytes]
			_, err = io.ReadFull(in, body)
		}
		if err != nil {
			return nil, fmt.Errorf("reading a temporary file: %w", err)
		}
		id := byteOrder.Uint32(header)
		if list, wanted := changes[id]; wanted {
			values := make([]float64, len(body)/valueBytes)
			for i := range values {
				values[i] = math.Float64frombits(byteOrder.Uint64(body[i*valueBytes:]))
			}
			changes[id] = append(list, change{int64(byteOrder.Uint64(header[4:])), values})
		}
	}
}
