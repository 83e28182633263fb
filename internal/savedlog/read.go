package savedlog

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame/export"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// Reader finds and reads saved logs.
type Reader struct {
	Stdin io.Reader
	// Skim returns a Stream that decodes records only to show them to see.
	Skim   func(start Start, see func(*Record)) frame.Stream
	Export export.Options
	// Progress, if set, gets the size of each read from disk or pipe.
	Progress func(bytes int)

	// LeftOut is what Find has passed over.
	LeftOut []error
	managed atomic.Bool
}

// IsManaged reports whether an export has shown that a cloud runs the control plane.
func (r *Reader) IsManaged() bool { return r.managed.Load() }

// ErrNoLog marks a file that gave no record.
var ErrNoLog = errors.New("no kube-apiserver log found")

// UnreadError is about a file that gave no record but may well hold some, unlike a manifest or an empty file.
type UnreadError struct{ Err error }

func (e UnreadError) Error() string { return e.Err.Error() }

func (e UnreadError) Unwrap() error { return e.Err }

// Read writes a log's text to the stream that open returns. It stops early
// once stop returns an error. Several logs may be read at once.
func (r *Reader) Read(log *Log, open func(Start) frame.Stream, stop func() error) (size int64, err error) {
	var stream frame.Stream
	for i := range log.Files {
		f := &log.Files[i]
		if i > 0 {
			// Only a rotation carries a line over; a restarted container begins afresh.
			if log.BeginsRun(i) {
				stream.Flush()
			}
			stream.NextFile()
		}
		err := r.withText(f, func(t *text) (err error) {
			if stream == nil {
				stream = open(r.start(log, t))
			}
			if t.export != nil {
				n, err := f.readExport(t.export, stream)
				size += n
				return cmp.Or(err, stop())
			}
			for block := make([]byte, logfile.BlockBytes); err == nil; {
				var n int
				n, err = t.plain.Read(block)
				_, _ = stream.Write(block[:n])
				size, err = size+int64(n), cmp.Or(stop(), err)
			}
			// Only here is it the text's end. From opening a file, it is a header that is cut short.
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		})
		if err != nil {
			return size, f.explain(err)
		}
	}
	stream.Flush()
	return size, stop()
}

// start looks further into a log's first file where Find could not tell enough.
func (r *Reader) start(log *Log, t *text) Start {
	first := &log.Files[0]
	o, holds := first.opening, log.Holds
	only := !slices.ContainsFunc(log.Files, func(f File) bool { return f.opening.holds != 0 && !f.opening.only })
	if first.pipe {
		o = r.peek(first, t, yearSearchBytes)
		holds, only = o.holds, o.only
	} else if log.dated.IsZero() {
		o = r.peek(first, t, yearSearchBytes)
	}
	start := Start{Written: cmp.Or(o.dated, log.dated, o.beside, t.written), Holds: cmp.Or(holds, frame.Apiserver), MayHold: anyKind}
	if only && (holds == frame.Etcd || holds == frame.Audit) {
		start.MayHold = holds
	}
	files := slices.Clone(log.Files)
	files[0].opening = o
	if author := authorOf(files...); !author.MayBeApiserver() {
		start.Presumed, start.Holds = author, author.Kind()
	}
	start.Location = cmp.Or(log.Location, o.zone.location())
	if t.export != nil && !t.export.Written.IsZero() {
		start.Written = t.export.Written
	}
	return start
}

// readExport returns the size of the export's entries.
func (f *File) readExport(e *export.Export, stream frame.Stream) (size int64, err error) {
	warnings, err := e.Read(func(entry *frame.Entry) {
		size += int64(len(entry.Text)) + 1
		stream.Entry(entry)
	})
	f.Warnings = nil
	for _, warning := range warnings {
		if err := fmt.Errorf("%s: %w", f.DisplayName(), warning); errors.Is(err, export.ErrIncomplete) {
			f.Warnings = append(f.Warnings, UnreadError{err})
		} else {
			f.Warnings = append(f.Warnings, err)
		}
	}
	if errors.Is(err, export.ErrNoEntries) {
		err = fmt.Errorf("%w: %w", ErrNoLog, err)
	}
	return size, err
}

// text is a file's content after decompression: an export, or else plain.
type text struct {
	export *export.Export
	plain  io.Reader
	// unmeasured is the rest of a compressed member of an archive, whose size only reading tells.
	unmeasured io.Reader
	// written is the best guess at when it was written.
	written time.Time
}

func (r *Reader) withText(f *File, read func(*text) error) error {
	stored, err := f.open()
	if err != nil {
		return err
	}
	defer func() { _ = stored.Close() }()
	unpacked, compression, err := decompress(watched{stored, func(n int) error {
		if r.Progress != nil {
			r.Progress(n)
		}
		return nil
	}}, f.meter)
	if err != nil {
		return UnreadError{fmt.Errorf("%w: it cannot be read as %s: %w", ErrNoLog, compression, err)}
	}
	buffered := bufio.NewReader(unpacked)
	if content := formatOf(buffered); content != "" {
		return UnreadError{fmt.Errorf("%w: %w", ErrNoLog, packedError{content, compression})}
	}
	t := text{written: f.modified}
	if compression != "" && f.meter != nil {
		t.unmeasured = buffered
	}
	if t.export, t.plain = export.Detect(buffered, r.Export); t.export != nil {
		t.written = cmp.Or(t.export.Written, t.written)
	}
	return read(&t)
}

func (f *File) explain(err error) error {
	switch {
	case errors.Is(err, ErrNoLog):
	case f.opening.archive != "" && !errors.Is(err, ErrLimit):
		err = fmt.Errorf("it is a %s file that is damaged or cut short (%w); fetch it again, or unpack what is left", f.opening.archive, err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the compressed data is cut short; to read what is left, pipe it through zcat")
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w; only root may read a node's logs, so use sudo or a copy of your own", err)
	}
	return fmt.Errorf("%s: %w", f.DisplayName(), err)
}

// packedError is about a file that is still no text after its decompression.
type packedError struct{ content, compression format }

func (e packedError) Error() string {
	if e.content.isArchive() {
		return fmt.Sprintf("it is a %s file, which cannot be read from a pipe; give it by name", e.content)
	}
	return fmt.Sprintf("it is compressed twice, with %s and then %s; unpack it first", e.content, e.compression)
}
