package savedlog

import (
	"bytes"
	"io"
)

// maxKeptBytes of a pipe are kept in memory, and never on disk. docs/limits.md states it for users.
const maxKeptBytes = 32 << 20

// keptPipe lets a pipe be read again, which what the other logs show may call for.
type keptPipe struct {
	open    func() (io.ReadCloser, error)
	rest    io.Reader
	kept    []byte
	tooLong bool
}

func (p *keptPipe) Write(b []byte) (int, error) {
	if p.kept = append(p.kept, b...); p.tooLong || len(p.kept) > maxKeptBytes {
		p.kept, p.tooLong = nil, true
	}
	return len(b), nil
}

func (p *keptPipe) reopen() (_ io.ReadCloser, err error) {
	if p.rest == nil || p.tooLong {
		p.rest, err = p.open()
	}
	return io.NopCloser(io.MultiReader(bytes.NewReader(p.kept), io.TeeReader(p.rest, p))), err
}

// CanReadAgain is false of a pipe that is too long, or that is the only input.
func (l *Log) CanReadAgain() bool {
	f := &l.Files[0]
	return !f.pipe || f.kept != nil && !f.kept.tooLong
}
