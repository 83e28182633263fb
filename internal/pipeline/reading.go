package pipeline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame/repeats"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// reading is one log on its way into an Analysis. It is a decode.Handler that waits for its turn, and drops what has been read before.
type reading struct {
	*pass
	saved *savedlog.Log
	// log and input are another reading's if this log goes on where that one ends. Its files then stand from firstFile on.
	log       *analysis.Log
	input     *analysis.Input
	firstFile int
	err       error
	// behind is added to the times of its audit events.
	behind time.Duration

	// stop is why it must not read on.
	stop error

	writers        map[writerName]*repeats.Writer
	writer         *repeats.Writer
	writerName     writerName
	kept, repeated int64
	// repeating is set if the latest record was a repeat, which stood in the file repeatedFile.
	repeating     bool
	repeatedFile  int
	noCopy, ended bool
	// skips wait for the next record, which shows whether they are repeats too.
	skips []skip
}

type writerName struct {
	kind frame.Kind
	pod  string
}

type skip struct {
	parser.Unparsed
	count int
}

var (
	errStopped = errors.New("another log could not be read")
	errNoCopy  = errors.New("it began like another log by chance")
)

// failed is false of a file that is no log.
func (r *reading) failed() bool {
	return r.err != nil && !errors.Is(r.err, errStopped) && (r.kept > 0 || !errors.Is(r.err, savedlog.ErrNoLog))
}

// read reports whether it has failed.
func (r *reading) read() bool {
	own := &analysis.Log{Origin: r.saved.Files[0].Origin}
	for i := range r.saved.Files {
		own.Files = append(own.Files, analysis.File{Name: r.saved.Files[i].DisplayName(), NewRun: r.saved.BeginsRun(i)})
	}
	r.log, r.behind, r.writers = own, r.auditBehind[r.saved], map[writerName]*repeats.Writer{}
	size, err := r.Reader.Read(r.saved, func(start savedlog.Start) frame.Stream {
		own.Kind = start.Holds
		return r.decode(r, start)
	}, func() error {
		if r.log.Crowded {
			return fmt.Errorf("it mixes over %d apiservers; pick some of them with grep, or export a shorter time", analysis.MaxApiservers)
		}
		return r.stop
	})
	switch r.err, r.ended = err, true; {
	case errors.Is(err, errNoCopy):
		*r = reading{pass: r.pass, saved: r.saved, noCopy: true}
		return r.read()
	case r.kept > 0:
		if r.log.Bytes += size; !r.repeating {
			r.releaseSkips()
		}
	case err == nil && r.repeated == 0:
		r.err = noRecord(r.saved.DisplayName(), size, r.skips)
	}
	return r.failed()
}

// admit waits for a record's turn, and reports whether it is new. sum tells it from the others of its time.
func (r *reading) admit(name writerName, t time.Time, sum uint32, at *parser.Position) bool {
	if r.input == nil {
		r.input = r.analysis.Open(r.log)
	}
	if r.stop == nil && !r.turns.Await(t) {
		r.stop = errStopped
	}
	if r.stop != nil {
		return false
	}
	if r.writer == nil || name != r.writerName {
		r.turnTo(name)
	}
	if r.repeating = r.writer.Repeats(t, sum); r.repeating {
		r.repeated, r.repeatedFile, r.skips = r.repeated+1, at.File, r.skips[:0]
		return false
	}
	if r.kept == 0 && !r.begin() {
		return false
	}
	r.kept++
	r.releaseSkips()
	at.File += r.firstFile
	return true
}

func (r *reading) turnTo(name writerName) {
	if r.writers[name] == nil {
		w := r.memory.NewWriter(cmp.Or(name.pod, r.log.Origin.Pod))
		w.Distrusted, r.writers[name], r.readings[w] = r.noCopy, w, r
	}
	r.writer, r.writerName = r.writers[name], name
}

// begin takes the first record that is new, and reports whether the reading goes on.
func (r *reading) begin() bool {
	switch original := r.readings[r.writer.Original]; {
	case original == r:
	// The members of etcd often log the same at the same moment.
	case r.writer.Diverged(r.writerName.kind == frame.Etcd && !original.ended) && r.saved.CanReadAgain():
		r.stop = errNoCopy
	default:
		// One apiserver must not become two.
		files := r.log.Files
		for i := range files[:r.repeatedFile+1] {
			files[i].NewRun = false
		}
		r.log, r.input, r.firstFile = original.log, original.input, len(original.log.Files)
		r.log.Files = append(r.log.Files, files...)
	}
	return r.stop == nil
}

func (r *reading) Record(record *parser.Record) {
	// The end of a text may be cut off in one copy, or have the next file glued to it.
	const opening = 48
	sum := repeats.Sum(repeats.Sum(0, record.Source), record.Text[:min(len(record.Text), opening)])
	if record.RequestLine != nil {
		sum = repeats.Sum(sum, record.RequestLine.AuditID)
	} else if record.Kind == parser.KindTrace && record.Trace.Request != nil {
		// A trace that was cut off before its request must not stand for the whole one.
		sum++
	}
	if r.admit(writerName{frame.Apiserver, record.Pod}, record.Time.Add(-record.Lag), sum, &record.Position) {
		r.clocks.seeRecord(r.saved, record)
		r.input.Record(record)
	}
}

func (r *reading) Audit(e *audit.Event) {
	if r.behind != 0 {
		e.Received, e.Time = e.Received.Add(r.behind), e.Time.Add(r.behind)
	}
	if r.admit(writerName{frame.Audit, e.Pod}, e.Time, repeats.Sum(uint32(e.Stage), e.ID), &e.Position) {
		r.clocks.seeEvent(r.saved, e)
		r.input.Audit(e)
	}
}

func (r *reading) Etcd(record *etcdlog.Record) {
	if r.admit(writerName{frame.Etcd, record.Pod}, record.Time, repeats.Sum(uint32(record.Took), record.Text), &record.Position) {
		r.input.Etcd(record)
	}
}

func (r *reading) Unparsed(u *parser.Unparsed) {
	i := slices.IndexFunc(r.skips, func(s skip) bool { return s.Reason == u.Reason })
	if i < 0 {
		i, r.skips = len(r.skips), append(r.skips, skip{Unparsed: *u})
		r.skips[i].Excerpt = bytes.Clone(u.Excerpt)
	}
	r.skips[i].count++
}

func (r *reading) releaseSkips() {
	for i := range r.skips {
		r.skips[i].Position.File += r.firstFile
		for range r.skips[i].count {
			r.input.Unparsed(&r.skips[i].Unparsed)
		}
	}
	r.skips = r.skips[:0]
}
