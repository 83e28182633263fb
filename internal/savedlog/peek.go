package savedlog

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

const (
	// peekBytes tell what a file holds, and yearSearchBytes is how far into a log we look for a record with a year.
	peekBytes       = 256 << 10
	yearSearchBytes = 4 << 20

	anyKind = frame.Apiserver | frame.Etcd | frame.Audit | frame.Controllers
)

// Record is all that this package knows of a log's grammar.
type Record struct {
	// Kind is Apiserver for the klog of any program.
	Kind frame.Kind
	Time time.Time
	// Dated is set if it has a year of its own, and Ours if no program but kube-apiserver writes it.
	Dated, Ours bool
	// Guess is the other program that its text shows. API and Server are as parser.Record's ShowsAPI and ShowsServer.
	Guess       frame.Program
	API, Server bool
	// Zone is how far east of UTC a datastore's clock is, in seconds.
	Zone int
}

// Start says how to decode a log.
type Start struct {
	// Written is a time soon after its first record.
	Written time.Time
	// Holds are the kinds of records with which it starts, and MayHold those to look for.
	Holds, MayHold frame.Kind
	// Presumed wrote the klog that does not show its program.
	Presumed frame.Program
	// Location is the zone of the times that name none, if the log itself has shown it.
	Location *time.Location
}

// opening is what the start of a file tells.
type opening struct {
	// archive is set if it is one, and compression is that of its bytes.
	archive, compression format

	holds frame.Kind
	// only is set if the file is known to hold nothing else.
	only    bool
	ours    bool
	authors authors
	zone    zoneHint
	// first is the time of the first record.
	first time.Time
	// dated is the time of the apiserver's first record with a year. For
	// lack of one, beside puts a record in the year nearest to another log's.
	dated, beside time.Time
	err           error
}

func (o *opening) see(r *Record) {
	if o.holds == 0 {
		o.first = r.Time
	}
	o.holds |= r.Kind
	o.authors.see(r)
	o.zone.see(r)
	o.ours = o.ours || r.Ours || o.holds&frame.Apiserver != 0 && o.holds != frame.Apiserver
	switch {
	case r.Kind != frame.Apiserver && o.beside.IsZero():
		o.beside = r.Time.AddDate(0, 6, 0)
	case r.Kind == frame.Apiserver && r.Dated && o.dated.IsZero():
		// The records before it have taken their year from the file's age, which copying changes.
		if o.dated = r.Time; o.dated.Sub(o.first).Abs() > 300*24*time.Hour {
			o.first = o.dated
		}
	}
}

// peek reads the start of a text, and on to limit for a record with a year. It leaves the text as it was.
func (r *Reader) peek(f *File, t *text, limit int) (o opening) {
	var head bytes.Buffer
	o.zone.assumed = cmp.Or(r.Export.Location, time.UTC)
	stream := r.Skim(Start{Written: t.written, MayHold: anyKind | frame.Others}, o.see)
	if t.export != nil {
		if t.export.IsManaged() {
			r.managed.Store(true)
		}
		t.export.Sample(stream.Entry)
		stream.Flush()
		return o
	}
	var err error
	for err == nil && (head.Len() < peekBytes || head.Len() < limit && cmp.Or(o.dated, o.beside).IsZero()) {
		_, err = io.CopyN(io.MultiWriter(&head, stream), t.plain, logfile.BlockBytes)
	}
	stream.Flush()
	if f.Origin.Container == "etcd" && o.holds != 0 {
		// The klog in etcd's container is that of whatever starts etcd, such as kops's etcd-manager.
		o.holds, o.ours, o.authors = frame.Etcd, false, authors{}
	}
	// An apiserver may write its audit events among its records, and k3s its datastore's lines, in any share.
	// People name a whole dump after the etcd that troubles them, so only the kubelet's name for etcd's log counts.
	named := o.holds == frame.Audit && f.namedKinds()&frame.Audit != 0 || o.holds == frame.Etcd && f.Origin.Container == "etcd"
	o.only = named || (o.holds == frame.Etcd || o.holds == frame.Audit) && errors.Is(err, io.EOF)
	if o.holds == 0 {
		// The audit log's legacy format counts only in a file of its own.
		stream = r.Skim(Start{MayHold: frame.Audit}, o.see)
		_, _ = stream.Write(head.Bytes())
		stream.Flush()
		o.only = o.holds != 0
	}
	if t.plain = io.MultiReader(&head, t.plain); !errors.Is(err, io.EOF) {
		o.err = err
	}
	return o
}

// peekFile is only for choosing files and putting them in order. Read reports what is wrong with one.
func (r *Reader) peekFile(f *File) {
	if !f.pipe {
		err := r.withText(f, func(t *text) error {
			f.opening = r.peek(f, t, peekBytes)
			if t.unmeasured == nil {
				return nil
			}
			// To decode a bomb up to the limit would take far longer than this.
			_, err := io.Copy(io.Discard, t.unmeasured)
			return err
		})
		if packed, ok := errors.AsType[packedError](err); ok && packed.content.isArchive() {
			f.opening.archive, f.opening.compression = packed.content, packed.compression
		}
		f.opening.err = cmp.Or(err, f.opening.err)
	}
}
