package parser_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// events keeps a copy of all that a parser reports.
type events struct {
	records  []parser.Record
	unparsed []parser.UnparsedReason
}

func (e *events) Record(r *parser.Record) {
	e.records = append(e.records, testlog.Keep(r))
}

func (e *events) Unparsed(u *parser.Unparsed) { e.unparsed = append(e.unparsed, u.Reason) }

func (e *events) texts() []string {
	var texts []string
	for _, r := range e.records {
		texts = append(texts, string(r.Text))
	}
	return texts
}

func newParser() (frame.Stream, *events) {
	e := &events{}
	return parser.New(e, parser.Options{Written: testlog.Written}), e
}

func write(p frame.Stream, text string) { _, _ = p.Write([]byte(text)) }

func parse(log string) *events {
	p, e := newParser()
	write(p, log)
	p.Flush()
	return e
}

const (
	info      = "I0408 22:50:44.532578       1 server.go:148] "
	traceHead = info + `Trace[7]: "Get" url:/api/v1/nodes/a,user-agent:x,client:::1 (08-Apr-2026 22:50:43.532) (total time: 1000ms):` + "\n"
	traceEnd  = "Trace[7]: [1.0005s] [1.0005s] END\n"
	cri       = "2026-04-08T22:50:44.6Z "
)

func TestEventsDoNotDependOnHowTheBytesAreCut(t *testing.T) {
	faults := string(testlog.Read(t, testlog.Faults))
	_, faults, _ = strings.Cut(faults, "\nI1225 08:49:18")
	faults = "I1225 08:49:18" + faults[:90_000]
	logs := map[string]string{}
	for _, form := range testlog.Forms {
		logs[form.Name] = form.Of(faults)
	}
	for _, name := range testlog.Names(t) {
		logs[name] = string(testlog.Read(t, name))
	}
	logs["pods by turns"] = testlog.ByTurns(func(i int, line string) string { return fmt.Sprintf("kube-apiserver-%c c %s", 'a'+i, line) },
		faults, logs["lab/v1.18.8-text-v0"], logs["lab/v1.31.4-text-v2"])
	logs["long lines"] = traceHead + strings.Repeat("x", 1<<20+1) + "\n" + traceEnd + info + strings.Repeat("y", 1<<20-len(info)) + "\n"
	for name, log := range logs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := parse(log)
			for seed, largest := range []int{3, 200, 100_000} {
				random := rand.New(rand.NewPCG(uint64(seed), 1))
				p, got := newParser()
				for rest, restarts := log, 0; rest != ""; {
					n := min(1+random.IntN(largest), len(rest))
					write(p, rest[:n])
					// Some cuts are restarts too, with only the saved state carried over.
					if rest = rest[n:]; len(log)-len(rest) > restarts*len(log)/40 {
						restarts++
						saved, err := p.MarshalJSON()
						testlog.Must(t, err)
						p = parser.New(got, parser.Options{Written: testlog.Written})
						testlog.Must(t, p.UnmarshalJSON(saved))
					}
				}
				p.Flush()
				if len(want.records) == 0 || !reflect.DeepEqual(got, want) {
					t.Errorf("reads of up to %d bytes give %d records and %v; one read gives %d and %v, or they differ within",
						largest, len(got.records), got.unparsed, len(want.records), want.unparsed)
				}
			}
		})
	}
}

func TestWhatIdleTakesAndWhatWaits(t *testing.T) {
	for name, c := range map[string]struct {
		log                    string
		atOnce, idle, finished int
	}{
		"a whole line":           {info + "a\n", 1, 1, 1},
		"a whole trace":          {traceHead + traceEnd, 1, 1, 1},
		"no newline":             {info + "a", 0, 1, 1},
		"no END":                 {traceHead, 0, 1, 1},
		"a short flattened log":  {info + "a " + info + "b", 0, 2, 2},
		"half a CRI line":        {cri + "stderr F " + info + "a", 0, 0, 1},
		"a P piece":              {cri + "stderr P " + info + "a\n", 0, 0, 1},
		"a trace before a piece": {cri + "stderr F " + traceHead + cri + "stderr P Trace[7]: [1s\n", 0, 0, 1},
		"a Docker piece":         {`{"log":"` + info + `a","stream":"stderr","time":"2026-04-08T22:50:44Z"}` + "\n", 0, 0, 1},
		"JSON with no newline":   {`{"ts":1775688644532.5,"caller":"a.go:1","msg":"a","v":0}`, 0, 1, 1},
	} {
		p, e := newParser()
		write(p, c.log)
		atOnce := len(e.records)
		p.Idle()
		idle := len(e.records)
		p.Flush()
		if atOnce != c.atOnce || idle != c.idle || len(e.records) != c.finished {
			t.Errorf("%s: %d records at once, %d when idle and %d at the end; want %+v", name, atOnce, idle, len(e.records), c)
		}
	}
}

func TestLinesAcrossFiles(t *testing.T) {
	for name, c := range map[string]struct{ files, want []string }{
		"cut in mid-line":    {[]string{info + "first ha", "lf and the rest of the line, which is long\n"}, []string{"first half and the rest of the line, which is long"}},
		"no last newline":    {[]string{info + "a", info + "b"}, []string{"a", "b"}},
		"cut before content": {[]string{info + "a\n" + cri + "stderr P ", info + "b\n" + cri + "stderr F c\n"}, []string{"a", "bc"}},
		"lines, then flat":   {[]string{strings.Repeat(info+"a\n", 2), info + "b " + info + "c"}, []string{"a", "a", "b", "c"}},
		"pieces":             {[]string{cri + "stderr P " + info + "a\n", cri + "stderr F b\n"}, []string{"ab"}},
	} {
		p, e := newParser()
		for _, file := range c.files {
			write(p, file)
			p.NextFile()
		}
		p.Flush()
		if !slices.Equal(e.texts(), c.want) || len(e.unparsed) > 0 {
			t.Errorf("%s: got %q and %v, want %q", name, e.texts(), e.unparsed, c.want)
		}
	}
}

func TestPositions(t *testing.T) {
	p, e := newParser()
	write(p, "title\n"+info+"a\n"+traceHead)
	p.NextFile()
	write(p, traceEnd+info+"b\n")
	p.NextFile()
	write(p, info+"c "+info+"d")
	p.Flush()
	size := int64(len(info))
	for i, want := range []parser.Position{
		{File: 0, Line: 2, Offset: 6}, {File: 0, Line: 3, Offset: 6 + size + 2}, {File: 1, Line: 2, Offset: int64(len(traceEnd))},
		{File: 2, Line: 1, Offset: 0}, {File: 2, Line: 1, Offset: size + 2},
	} {
		if e.records[i].Position != want {
			t.Errorf("record %d is at %+v, want %+v", i, e.records[i].Position, want)
		}
	}
}

func TestBadInputIsCountedAndTheNextRecordRead(t *testing.T) {
	long, step := strings.Repeat("x", 1<<20), `Trace[7]: ---"s" 1ms (22:50:43.600)`+"\n"
	for name, c := range map[string]struct {
		log     string
		reason  parser.UnparsedReason
		records int
	}{
		"garbage":        {"hello\n", parser.UnparsedNoHeader, 0},
		"month 13":       {"I1308 22:50:44.532578       1 a.go:1] a\n", parser.UnparsedNoHeader, 0},
		"binary":         {"\x7fELF\x02\x01\x01\x00\n", parser.UnparsedBinary, 0},
		"audit":          {`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata"}` + "\n", parser.UnparsedAuditEvent, 0},
		"broken JSON":    {`{"ts":1775688644532.5,"msg":"a` + "\n", parser.UnparsedBadJSON, 0},
		"etcd's own":     {`{"level":"warn","ts":"2026-04-08T22:50:44Z","caller":"etcdserver/util.go:170","msg":"apply request took too long"}` + "\n", parser.UnparsedOtherProgram, 0},
		"cut header":     {traceHead[:100] + "\n" + traceEnd, parser.UnparsedBadTrace, 1},
		"bad step":       {traceHead + "Trace[7]: ---what\n" + traceEnd, parser.UnparsedBadTrace, 1},
		"orphan":         {traceEnd, parser.UnparsedOrphan, 0},
		"long line":      {info + long + "\n", parser.UnparsedLineTooLong, 0},
		"long pieces":    {strings.Repeat(cri+"stderr P "+long[:16384]+"\n", 200) + cri + "stderr F x\n", parser.UnparsedLineTooLong, 0},
		"long flat":      {strings.Repeat(info+"a ", 3) + info + long + " ", parser.UnparsedLineTooLong, 3},
		"many steps":     {traceHead + strings.Repeat(step, 1001) + traceEnd, parser.UnparsedRecordTooLong, 1},
		"deep nesting":   {traceHead + strings.Repeat(`Trace[7]: ["s" 1ms (22:50:43.600)`+"\n", 33) + traceEnd, parser.UnparsedRecordTooLong, 1},
		"endless trace":  {traceHead + strings.Repeat(step, 100_000) + traceEnd, parser.UnparsedRecordTooLong, 1},
		"endless record": {info + "a err=<\n" + strings.Repeat("\t"+long[:999]+"\n", 2000) + " >\n", parser.UnparsedRecordTooLong, 1},
	} {
		e := parse(c.log + info + "next\n")
		last := len(e.records) - 1
		if !slices.Equal(e.unparsed, []parser.UnparsedReason{c.reason}) || last != c.records || string(e.records[last].Text) != "next" {
			t.Errorf("%s: %v and %d records, want %s and %d", name, e.unparsed, len(e.records), c.reason, c.records+1)
		} else if trace := e.records[0].Trace; trace != nil && trace.Items[0].Duration != 1000500*time.Microsecond {
			t.Errorf("%s: the trace took %v", name, trace.Items[0].Duration)
		}
	}
	atLimits := traceHead + strings.Repeat(step, 1000) + traceEnd + info + long[len(info):] + "\n"
	if e := parse(atLimits); len(e.unparsed) > 0 || len(e.records) != 2 {
		t.Errorf("input at the limits gives %v", e.unparsed)
	}
}

func TestAHeaderInsideALineIsText(t *testing.T) {
	log := info + "a\n" + info + "b " + info + "quoted\n" + info + "c err=<\n\t" + info + "quoted\n >\n" +
		traceHead + `Trace[7]: ---"s" err:no:` + "\nsee " + info + "quoted 1ms (22:50:43.600)\n" + traceEnd
	if e := parse(log); len(e.records) != 4 || !slices.Equal(e.unparsed, []parser.UnparsedReason{parser.UnparsedJoinedRecords}) {
		t.Errorf("got %q and %v", e.texts(), e.unparsed)
	}
}

func TestHeadersThatAClientPutsInAQuotedPathAreText(t *testing.T) {
	forged := "E" + info[1:] + `"Post-timeout activity" path="/a\" ` + strings.Repeat(info+"forged ", 100) + `" result=null` + "\n"
	// At the start of a file the line could decide its layout. Later it could pass for an appended log.
	for _, before := range []int{0, 2, 3000} {
		if e := parse(strings.Repeat(info+"a\n", before) + forged + info + "b\n"); len(e.records) != before+2 {
			t.Errorf("after %d lines: %d records, want %d", before, len(e.records), before+2)
		}
	}
}

func TestTimes(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	testlog.Must(t, err)
	const etcdInNewYork = `{"level":"warn","ts":"2026-04-08T10:00:01.000-0400","logger":"etcd-client","msg":"a"}`
	at := func(stamp string) string { return "I" + stamp + ".000000       1 a.go:1] " }
	trace := func(start string) string {
		return `Trace[7]: "x" (` + start + ") (total time: 1000ms):\n" + traceEnd
	}
	for name, c := range map[string]struct {
		log, written string
		location     *time.Location
		want         string
	}{
		"the file's age":                {at("0408 10:00:00"), "2024-05-01", nil, "2024-04-08T10:00:00Z"},
		"last year's":                   {at("1231 23:00:00"), "2027-01-05", nil, "2026-12-31T23:00:00Z"},
		"a leap day":                    {at("0229 10:00:00"), "2026-05-01", nil, "2024-02-29T10:00:00Z"},
		"across New Year":               {at("1231 23:59:59") + "\n" + at("0101 00:00:01") + "\n" + at("1231 23:59:58"), "2027-01-01", nil, "2026-12-31T23:59:59Z 2027-01-01T00:00:01Z 2026-12-31T23:59:58Z"},
		"a trace's year":                {at("0101 00:00:00") + trace("31-Dec-2020 23:59:59.000") + at("0101 00:00:05"), "2026-06-01", nil, "2021-01-01T00:00:00Z from 2020-12-31T23:59:59Z 2021-01-01T00:00:05Z"},
		"a given zone":                  {at("0408 12:00:01") + trace("08-Apr-2026 12:00:00.000"), "2026-06-01", berlin, "2026-04-08T10:00:01Z from 2026-04-08T10:00:00Z"},
		"the envelope's":                {"2019-04-08T06:00:00-04:00 stderr F " + at("0408 10:00:00"), "2026-06-01", nil, "2019-04-08T10:00:00Z"},
		"journalctl's":                  {"2019-04-08T12:00:00+0200 n k3s[1]: " + at("0408 12:00:00"), "2026-06-01", nil, "2019-04-08T10:00:00Z"},
		"an envelope's zone":            {"2026-04-08T10:00:01Z " + at("0408 15:30:01") + trace("08-Apr-2026 15:30:00.000"), "2026-06-01", nil, "2026-04-08T10:00:01Z from 2026-04-08T10:00:00Z"},
		"the etcd client's":             {`{"level":"warn","ts":"2021-04-08T10:00:00Z","logger":"etcd-client","msg":"a"}` + "\n" + at("0408 10:00:01"), "2026-06-01", nil, "2021-04-08T10:00:00Z 2021-04-08T10:00:01Z"},
		"a zone that was not given":     {at("0408 10:00:00") + "\n" + etcdInNewYork, "2026-06-01", nil, "2026-04-08T10:00:00Z 2026-04-08T10:00:01Z wrong zone"},
		"a zone that comes first":       {etcdInNewYork + "\n" + at("0408 10:00:02"), "2026-06-01", nil, "2026-04-08T10:00:01Z wrong zone 2026-04-08T10:00:02Z"},
		"a zone that an envelope gives": {"2026-04-08T14:00:00Z " + at("0408 10:00:00") + "\n" + etcdInNewYork, "2026-06-01", nil, "2026-04-08T14:00:00Z 2026-04-08T14:00:01Z"},
		"a zone that was given":         {at("0408 10:00:00") + "\n" + etcdInNewYork, "2026-06-01", time.FixedZone("", -4*3600), "2026-04-08T14:00:00Z 2026-04-08T14:00:01Z"},
		"JSON, either unit":             {`{"ts":1775642400000.0,"msg":"a"}` + "\n" + `{"ts":1775642401.0,"msg":"a"}`, "2020-01-01", nil, "2026-04-08T10:00:00Z 2026-04-08T10:00:01Z"},
	} {
		written, err := time.Parse(time.DateOnly, c.written)
		testlog.Must(t, err)
		e := &events{}
		p := parser.New(e, parser.Options{Written: written, Location: c.location})
		write(p, c.log)
		p.Flush()
		var got []string
		for _, r := range e.records {
			if got = append(got, r.Time.Format(time.RFC3339Nano)); r.Trace != nil {
				got = append(got, "from", r.Trace.Start.Format(time.RFC3339Nano))
			} else if r.WrongZone {
				got = append(got, "wrong zone")
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

type counter int

func (c *counter) Record(*parser.Record)   { *c++ }
func (*counter) Unparsed(*parser.Unparsed) {}

func TestALineThatIsOnlyCountedAllocatesNothing(t *testing.T) {
	plain := info + "Starting controller\n" + info + "Caches are synced\n" + "E" + info[1:] + `"Unhandled Error" err="a \"b\""` + "\n"
	logs := map[string]string{"plain": plain, "JSON": `{"ts":1775688644532.5,"caller":"a.go:1","msg":"a \"b\"","v":0}` + "\n"}
	for _, form := range testlog.Forms {
		if slices.Contains([]string{"CRI", "Docker", "rsyslog"}, form.Name) {
			logs[form.Name] = form.Of(plain)
		}
	}
	for name, log := range logs {
		var records counter
		p, block := parser.New(&records, parser.Options{}), []byte(strings.Repeat(log, 2000))
		if allocs := testing.AllocsPerRun(5, func() { _, _ = p.Write(block) }); allocs > 0 || records < 2000 {
			t.Errorf("%s: %v allocations for %d records", name, allocs, records)
		}
	}
}

// BenchmarkParser is the parser alone:
//
//	go test -run '^$' -bench . ./parser
func BenchmarkParser(b *testing.B) {
	for _, input := range testlog.BenchInputs(b) {
		b.Run("input="+input.Name, func(b *testing.B) {
			p := parser.New(new(counter), parser.Options{})
			b.SetBytes(int64(len(input.Text)))
			b.ReportAllocs()
			for b.Loop() {
				_, _ = p.Write(input.Text)
			}
		})
	}
}

type printer struct{}

func (printer) Record(r *parser.Record) {
	if r.Kind == parser.KindWebhookFailure {
		fmt.Println(r.Webhook.Name, r.Webhook.Reason)
	}
}

func (printer) Unparsed(*parser.Unparsed) {}

func Example() {
	p := parser.New(printer{}, parser.Options{})
	fmt.Fprintln(p, `W0408 22:52:08.000000       1 dispatcher.go:210] Failed calling webhook, failing open `+
		`policy.example.com: failed calling webhook "policy.example.com": context deadline exceeded`)
	p.Flush()
	// Output: policy.example.com timeout
}
