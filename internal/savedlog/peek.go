package savedlog

import (
	"bytes"
	"io"
	"os"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// opening is what the start of a file tells.
type opening struct {
	head []byte
	// first is the time of the first record, and traced that of the first trace, which has a year.
	first, traced time.Time
}

func (o *opening) Record(r *parser.Record) {
	if o.first.IsZero() {
		o.first = r.Time
	}
	if o.traced.IsZero() && r.Kind == parser.KindTrace {
		o.traced = r.Time
	}
}

func (*opening) Unparsed(*parser.Unparsed) {}

// peek reads up to the first trace, but no more than limit. The records before
// a trace would otherwise take their year from the file's age, which copying changes.
func (r *Reader) peek(text io.Reader, written time.Time, limit int) (o opening, read []byte, err error) {
	var buffer bytes.Buffer
	p := parser.New(&o, parser.Options{Location: r.Location, Written: written})
	for o.traced.IsZero() && buffer.Len() < limit && err == nil {
		_, err = io.CopyN(io.MultiWriter(&buffer, p), text, logfile.BlockBytes)
	}
	p.Flush()
	const headBytes = 1024
	read = buffer.Bytes()
	o.head = bytes.Clone(read[:min(len(read), headBytes)])
	if !o.traced.IsZero() && o.traced.Sub(o.first).Abs() > 300*24*time.Hour {
		o.first = o.traced
	}
	if err == io.EOF {
		err = nil
	}
	return o, read, err
}

// peekFile is only for putting files in order. Read reports what is wrong with one.
func (r *Reader) peekFile(file *File) opening {
	f, err := os.Open(file.Path)
	if err != nil {
		return opening{}
	}
	defer func() { _ = f.Close() }()
	text, err := logfile.Decompress(f)
	if err != nil {
		return opening{}
	}
	o, _, _ := r.peek(text, file.info.ModTime(), 4*logfile.BlockBytes)
	return o
}

// otherFormat names an archive or compression that we do not open, or returns "".
func otherFormat(head []byte) string {
	const tarMagicAt = 257
	for _, format := range []struct{ magic, name string }{
		{"PK\x03\x04", "zip"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"\xfd7zXZ\x00", "xz"}, {"BZh91AY", "bzip2"}, {"\x1f\x8b\x08", "doubly gzipped"},
	} {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return format.name
		}
	}
	if len(head) > tarMagicAt && head[tarMagicAt-1] == 0 && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar")) {
		return "tar"
	}
	return ""
}
