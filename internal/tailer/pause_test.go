package tailer

import (
	"fmt"
	"slices"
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

// slowReader takes its turn for each record, and then a second of the rig's clock.
type slowReader struct {
	*texts
	rig *rig
}

func (s slowReader) Record(r *parser.Record) {
	s.rig.tailer.AwaitTurn(r.Time)
	s.rig.skew += time.Second
	s.texts.Record(r)
}

func TestTheTimeSpentOnAnotherLogIsNoPauseOfTheWriter(t *testing.T) {
	const (
		head = `Trace[7]: "Get" url:/api/v1/nodes/a (08-Apr-2026 22:50:54.000) (total time: 1000ms):` + "\n"
		end  = "Trace[7]: [1s] [1s] END\n"
	)
	line := func(second int, text string) string {
		return fmt.Sprintf("I0408 22:50:%02d.000000       1 a.go:1] %s", second, text)
	}
	r, got := newRig(t, "0.log"), new(texts)
	r.tailer.close()
	r.opts.Paths.Audit = []string{r.path("other.log")}
	r.opts.Open = func(_ frame.Kind, _ string, written time.Time) frame.Stream {
		return parser.New(slowReader{got, r}, parser.Options{Written: written})
	}
	r.start()
	r.append("0.log", line(0, "first\n"))
	r.append("other.log", line(0, "other\n"))
	r.poll()
	r.wait(10 * time.Second)
	for second := 1; second < 54; second++ {
		r.append("other.log", line(second, "other\n"))
	}
	r.append("0.log", line(54, "second\n")+line(55, head))
	r.poll()
	r.append("0.log", end)
	if r.poll(); !slices.Contains(*got, strings.TrimSpace(head+end)) {
		t.Errorf("the trace is not whole: %q", *got)
	}
}
