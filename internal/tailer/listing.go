package tailer

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// fingerprintBytes tell two logs apart. 64 do not: every start begins with the same flags.
const fingerprintBytes = 1024

// fingerprint is the start of a file's text. It outlasts renaming, copying and
// compression, and changes with truncation and when an inode is used again.
type fingerprint struct {
	// At is past the hole that copytruncate leaves when the writer does not append.
	At    int64  `json:"at,omitempty"`
	Bytes []byte `json:"bytes"`
}

// agrees reports whether one may be the other at an earlier time.
func (f fingerprint) agrees(other fingerprint) bool {
	n := min(len(f.Bytes), len(other.Bytes))
	return n > 0 && f.At == other.At && bytes.Equal(f.Bytes[:n], other.Bytes[:n])
}

// entry is a file of a log as it is on disk now.
type entry struct {
	path string
	name logfile.Name
	info fs.FileInfo

	identified  bool
	fingerprint fingerprint
	gzipped     bool
	// trailerSize is the size of an archive's text, modulo 4 GiB.
	trailerSize int64
}

func inodeOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func (e *entry) sameFile(other *entry) bool {
	return e.path == other.path && os.SameFile(e.info, other.info)
}

func (e *entry) unchanged(other *entry) bool {
	return e.sameFile(other) && e.info.Size() == other.info.Size() && e.info.Mode() == other.info.Mode() &&
		e.info.ModTime().Equal(other.info.ModTime())
}

func (e *entry) textSize() int64 {
	if e.gzipped {
		return e.trailerSize
	}
	return e.info.Size()
}

// list returns a log's files, oldest first.
func list(live string) ([]*entry, error) {
	dir, base := filepath.Split(live)
	names, err := namesIn(dir)
	if err != nil && !isAbsent(err) {
		// A directory that may be entered but not listed still gives up the live file.
		if _, statErr := os.Stat(live); statErr != nil {
			return nil, err
		}
		names = []string{base}
	}
	var entries []*entry
	stem := strings.TrimSuffix(base, filepath.Ext(base))
	for _, name := range names {
		if !strings.HasPrefix(name, stem) {
			continue
		}
		e := &entry{path: dir + name, name: logfile.Name{Live: live}}
		if name != base {
			if e.name = logfile.Parse(e.path); e.name.Live != live || e.name.Temporary {
				continue
			}
		}
		if e.info, err = os.Stat(e.path); err != nil && !isAbsent(err) {
			return nil, err
		}
		if err == nil && e.info.Mode().IsRegular() {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return logfile.Compare(a.name, b.name) })
	// While both exist, the archive may be half written.
	return slices.CompactFunc(entries, func(a, b *entry) bool { return a.name.Generation() == b.name.Generation() }), nil
}

var errMoved = errors.New("the file has moved")

// open fails with errMoved if the path no longer leads to the file that was listed.
func (e *entry) open() (*os.File, error) {
	f, err := os.Open(e.path)
	if isAbsent(err) {
		return nil, errMoved
	} else if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !os.SameFile(info, e.info) {
		_ = f.Close()
		return nil, errMoved
	}
	return f, nil
}

// identify reads the fingerprint, or takes it from an earlier listing.
func (e *entry) identify(earlier []*entry) error {
	var holeEnd int64
	for _, old := range earlier {
		if old.identified && e.unchanged(old) {
			*e = *old
			return nil
		} else if e.sameFile(old) {
			holeEnd = old.fingerprint.At
		}
	}
	f, err := e.open()
	if err != nil {
		return err
	}
	defer f.Close()

	var text io.Reader = f
	var probe [4]byte
	_, _ = f.ReadAt(probe[:], 0)
	if e.gzipped = logfile.IsGzip(probe[:]); e.gzipped {
		_, _ = f.ReadAt(probe[:], max(e.info.Size()-4, 0))
		e.trailerSize = int64(binary.LittleEndian.Uint32(probe[:]))
		if text, err = gzip.NewReader(f); err != nil {
			return &fs.PathError{Op: "gunzip", Path: e.path, Err: err}
		}
	} else if holeEnd > 0 && probe[0] == 0 {
		// A hole only grows, and may be too large to read at every poll.
		e.fingerprint.At = holeEnd
		text = io.NewSectionReader(f, holeEnd, max(e.info.Size()-holeEnd, 0))
	}
	err = e.fingerprint.read(text)
	if e.identified = err == nil || len(e.fingerprint.Bytes) > 0; !e.identified {
		return &fs.PathError{Op: "read", Path: e.path, Err: err}
	}
	return nil
}

func (f *fingerprint) read(text io.Reader) error {
	block := make([]byte, fingerprintBytes)
	for len(f.Bytes) < fingerprintBytes {
		n, err := text.Read(block)
		data := block[:n]
		if len(f.Bytes) == 0 {
			data = bytes.TrimLeft(data, "\x00")
			f.At += int64(n - len(data))
		}
		f.Bytes = append(f.Bytes, data[:min(len(data), fingerprintBytes-len(f.Bytes))]...)
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}
