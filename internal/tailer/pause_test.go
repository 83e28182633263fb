package tailer

import (
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

type texts []string

func (t *texts) Record(r *parser.Record)     { *t = append(*t, string(r.Text)) }
func (t *texts) Unparsed(u *parser.Unparsed) { *t = append(*t, string(u.Reason)) }

func TestAWriterMayPauseWithinARecord(t *testing.T) {
	const (
		header = "I0408 22:50:44.532578       1 a.go:1] "
		head   = `Trace[7]: "Get" url:/api/v1/nodes/a (08-Apr-2026 22:50:43.532) (total time: 1000ms):` + "\n"
		trace  = head + `Trace[7]: ---"About to write a response" 999ms (22:50:44.531)` + "\nTrace[7]: [1s] [1s] END\n"
		value  = `"Unhandled Error" err=<` + "\n\tetcdserver: request timed out\n >\n"
	)
	for _, c := range []struct {
		record string
		cut    int
		pause  time.Duration
		want   string
	}{
		{trace, len(head), 5 * time.Second, trace},
		{trace, len(head) + 20, 20 * time.Second, trace},
		{trace, 20, 5 * time.Second, trace},
		{value, strings.Index(value, "\t"), 5 * time.Second, value},
		{head, len(head), time.Minute, "incomplete_trace\n" + head},
	} {
		r, got := newRig(t, "*.log"), new(texts)
		r.tailer.close()
		r.opts.Open = func(_ frame.Kind, _ string, written time.Time) frame.Stream {
			return parser.New(got, parser.Options{Written: written})
		}
		r.start()
		r.append("0.log", header+c.record[:c.cut])
		r.poll()
		r.wait(c.pause)
		r.append("0.log", c.record[c.cut:])
		if r.poll(); strings.Join(*got, "\n")+"\n" != c.want {
			t.Errorf("a pause of %v after %q gives %q", c.pause, c.record[:c.cut], *got)
		}
	}
}
