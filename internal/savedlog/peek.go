package savedlog

import (
	"bytes"
	"errors"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// opening is what the start of a file tells.
type opening struct {
	head []byte
	// first is the time of the first record, and dated that of the first with a year of its own.
	first, dated time.Time
	// stamp is the first record's time without the year, which may differ between copies.
	stamp string
	// header is the first klog header, which no envelope changes, and column is where it stands in its line.
	header string
	column int
	// ours is set by a record that no other program writes.
	ours bool
	// packed is set if head is not what the file starts with on disk.
	packed bool
}

var klogStamp = regexp.MustCompile(`[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \S+\]`)

func (o *opening) Record(r *parser.Record) {
	if o.first.IsZero() {
		o.first, o.stamp = r.Time, r.Time.Format(time.StampMicro)
	}
	o.ours = o.ours || onlyKubeApiserverWrites(r)
	if o.dated.IsZero() && (r.Kind == parser.KindTrace || fromEtcdClient(r)) {
		o.dated = r.Time
	}
}

// fromEtcdClient reports a record of the etcd client. Unlike klog, that writes the year.
func fromEtcdClient(r *parser.Record) bool {
	return bytes.Contains(r.Source, []byte("retry_interceptor"))
}

// onlyKubeApiserverWrites leaves out what aggregated apiservers write too: they serve no core group and no leases.
func onlyKubeApiserverWrites(r *parser.Record) bool {
	if r.Kind == parser.KindTrace {
		q := r.Trace.Request
		return q != nil && (len(q.Group) == 0 || string(q.Resource) == "leases")
	}
	return r.Lifecycle == parser.LifecycleClusterIPAllocated || r.Lifecycle == parser.LifecycleEndpointsReset
}

func (*opening) Unparsed(*parser.Unparsed) {}

// peek reads up to the first record with a year, but no more than limit. The records before
// it would otherwise take their year from the file's age, which copying changes.
func (r *Reader) peek(text io.Reader, written time.Time, limit int) (o opening, read []byte, err error) {
	var buffer bytes.Buffer
	p := parser.New(&o, parser.Options{Location: r.Location, Written: written})
	for o.dated.IsZero() && buffer.Len() < limit && err == nil {
		_, err = io.CopyN(io.MultiWriter(&buffer, p), text, logfile.BlockBytes)
	}
	p.Flush()
	const headBytes = 1024
	read = buffer.Bytes()
	o.head = bytes.Clone(read[:min(len(read), headBytes)])
	if !o.dated.IsZero() && o.dated.Sub(o.first).Abs() > 300*24*time.Hour {
		o.first = o.dated
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return o, read, err
}

func (r *Reader) peekAll(files []File) []File {
	for i := range files {
		// A pipe can be read only once.
		if files[i].info.Mode().IsRegular() {
			files[i].opening = r.peekFile(&files[i])
		}
	}
	return files
}

// peekFile is only for putting files in order and finding copies. Read reports what is wrong with one.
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
	onDisk := make([]byte, len(o.head))
	_, _ = f.ReadAt(onDisk, 0)
	if at := klogStamp.FindIndex(o.head); at != nil {
		o.header, o.column = string(o.head[at[0]:at[1]]), at[0]-bytes.LastIndexByte(o.head[:at[0]], '\n')
	}
	o.packed = !bytes.Equal(onDisk, o.head)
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
