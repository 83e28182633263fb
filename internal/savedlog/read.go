package savedlog

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// yearSearchBytes is how far into a log we look for a record to take the year from.
const yearSearchBytes = 4 << 20

// Reader finds and reads saved logs.
type Reader struct {
	Stdin    io.Reader
	Location *time.Location
	// Progress, if set, gets the size of each read from disk or pipe.
	Progress func(bytes int)
	// Skipped, if set, hears of each file from a directory or glob that holds no apiserver log.
	Skipped func(error)

	// leftOut is what Find has passed over.
	leftOut []error
}

// ReadAll hands each apiserver's records to the handler that begin returns for it. It
// fails if a log that the user named, or every log, has no record.
func (r *Reader) ReadAll(logs []Log, begin Begin) ([]Summary, error) {
	var summaries []Summary
	skipped := slices.Clone(r.leftOut)
	names := namesOf(logs)
	for i := range logs {
		log := &logs[i]
		s := Summary{Log: log}
		err := r.read(&router{Summary: &s, begin: begin, names: names})
		if err == nil && s.Records == 0 {
			err = fmt.Errorf("%s: %w: %s", log.displayName(), errNoLog, s.whyNoRecord())
			if s.mayHideRecords() {
				err = UnreadError{err}
			}
		}
		switch {
		case err == nil:
			summaries = append(summaries, s)
		case errors.Is(err, errNoLog) && !log.named && s.Records == 0:
			skipped = append(skipped, err)
		default:
			return nil, err
		}
	}
	if len(summaries) == 0 {
		return nil, errors.Join(skipped...)
	}
	for _, err := range skipped {
		if r.Skipped != nil {
			r.Skipped(err)
		}
	}
	return summaries, nil
}

var errNoLog = errors.New("no kube-apiserver log found")

// UnreadError is about a file that gave no record but may well hold some, unlike a manifest or an empty file.
type UnreadError struct{ error }

func (e UnreadError) Unwrap() error { return e.error }

func (l *Log) displayName() string {
	if len(l.Files) > 1 {
		return l.Name
	}
	return l.Files[0].DisplayName()
}

// DisplayName is the path, or words for standard input.
func (f *File) DisplayName() string {
	if f.Path == Stdin {
		return "standard input"
	}
	return f.Path
}

func (r *Reader) read(s *router) error {
	var p *parser.Parser
	files := s.Log.Files
	for i := range files {
		if i > 0 {
			// Only a rotation carries a line over; a restarted container begins afresh.
			if s.Log.BeginsRun(i) {
				p.Flush()
			}
			p.NextFile()
		}
		var err error
		if p, err = r.readFile(&files[i], p, s); err != nil {
			return fmt.Errorf("%s: %w", files[i].DisplayName(), err)
		}
	}
	if p.Flush(); s.err != nil {
		return fmt.Errorf("%s: %w", s.Log.displayName(), s.err)
	}
	return nil
}

// readFile makes the parser at a log's first file, where the year is to be found.
func (r *Reader) readFile(file *File, p *parser.Parser, s *router) (*parser.Parser, error) {
	raw, written := r.Stdin, time.Now()
	if file.Path != Stdin {
		f, err := os.Open(file.Path)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		defer func() { _ = f.Close() }()
		raw, written = f, file.info.ModTime()
	}
	text, err := logfile.Decompress(progressReader{raw, r.Progress})
	if err != nil {
		return nil, explainRead(err)
	}
	if p == nil {
		o, read, err := r.peek(text, written, yearSearchBytes)
		if err != nil {
			return nil, explainRead(err)
		}
		if format := otherFormat(read); format != "" {
			return nil, UnreadError{fmt.Errorf("%w: it is a %s file; unpack it first", errNoLog, format)}
		}
		for _, later := range append([]File{{opening: o}}, s.Log.Files...) {
			if !later.opening.dated.IsZero() {
				written = later.opening.dated
				break
			}
		}
		p = parser.New(s, parser.Options{Location: r.Location, Written: written})
		n, _ := p.Write(read)
		s.Bytes += int64(n)
	}
	block := make([]byte, logfile.BlockBytes)
	for s.err == nil && err == nil {
		var n int
		n, err = text.Read(block)
		_, _ = p.Write(block[:n])
		s.Bytes += int64(n)
	}
	if errors.Is(err, io.EOF) {
		return p, nil
	}
	return p, explainRead(err)
}

func explainRead(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip data is cut short; to read what is left, pipe it through zcat")
	}
	return err
}

type progressReader struct {
	io.Reader
	progress func(int)
}

func (r progressReader) Read(b []byte) (int, error) {
	n, err := r.Reader.Read(b)
	if r.progress != nil {
		r.progress(n)
	}
	return n, err
}
