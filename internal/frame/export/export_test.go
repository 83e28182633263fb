package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// result is what reading a file gave.
type result struct {
	records  []parser.Record
	skipped  map[parser.UnparsedReason]int
	warnings []string
	err      error
}

func (r *result) Record(record *parser.Record) { r.records = append(r.records, testlog.Keep(record)) }
func (r *result) Unparsed(u *parser.Unparsed)  { r.skipped[u.Reason]++ }

// String has all that a wrapper must not change. GKE's stamps are a few microseconds late.
func (r *result) String() string {
	var out strings.Builder
	for _, record := range r.records {
		fmt.Fprintf(&out, "%s %v %s %q\n", record.Time.Format(time.DateOnly+" 15:04"), record.Level, record.Source, record.Text)
	}
	return out.String()
}

// read takes a file as the commands do, but sorts it in batches of the given size.
func read(text string, batch int) *result {
	r := &result{skipped: map[parser.UnparsedReason]int{}}
	e, plain := Detect(strings.NewReader(text), Options{})
	written := testlog.Written
	if e != nil && !e.Written.IsZero() {
		written = e.Written
	}
	framer := parser.New(r, parser.Options{Written: written})
	if e == nil {
		_, r.err = io.Copy(framer, plain)
	} else {
		e.batchBytes = cmp.Or(batch, batchBytes)
		var warnings []error
		warnings, r.err = e.Read(framer.Entry)
		for _, warning := range warnings {
			r.warnings = append(r.warnings, warning.Error())
		}
	}
	framer.Flush()
	return r
}

func (r *result) mustEqual(t *testing.T, want *result) {
	t.Helper()
	if r.err != nil || len(r.warnings) > 0 || len(want.records) == 0 {
		t.Fatalf("error %v, warnings %q, %d records wanted", r.err, r.warnings, len(want.records))
	}
	if diff := testlog.Diff(want.String(), r.String()); diff != "" {
		t.Error(diff)
	}
	for reason, count := range r.skipped {
		if reason != parser.UnparsedOtherProgram && count > want.skipped[reason] {
			t.Errorf("%d lines skipped as %s", count, reason)
		}
	}
}

func exportNamed(t testing.TB, name string) func([]testlog.Line) string {
	t.Helper()
	return testlog.Exports[slices.IndexFunc(testlog.Exports, func(e testlog.Export) bool { return e.Name == name })].Of
}

func stalls(t testing.TB) ([]testlog.Line, *result) {
	t.Helper()
	log := string(testlog.Read(t, testlog.Stalls))
	return testlog.Collect("kube-apiserver", log), read(log, 0)
}

func TestEveryExportGivesTheRecordsOfItsLog(t *testing.T) {
	for name, batch := range map[string]int{testlog.Stalls: 30 << 10, "lab/v1.34.3-text-v0-vmodule": 0} {
		// JSON cannot hold the invalid UTF-8 that one client sent.
		log := strings.ToValidUTF8(string(testlog.Read(t, name)), "?")
		lines, want := testlog.Collect("kube-apiserver", log), read(log, 0)
		for _, export := range testlog.Exports {
			t.Run(name+"/"+export.Name, func(t *testing.T) { read(export.Of(lines), batch).mustEqual(t, want) })
		}
	}
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	lines, want := stalls(t)
	ways := map[string]func(string) string{
		"UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		},
		"byte-order mark":   func(text string) string { return "\ufeff" + text },
		"CRLF":              func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"CR":                func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"titles":            func(text string) string { return "Export of \"prod\", 5\" wide\n\n" + text },
		"blank lines below": func(text string) string { return text + "\n\n" },
		"no last newline":   strings.TrimSpace,
	}
	for _, export := range []string{"Logs Insights CSV", "gcloud JSON", "gcloud YAML", "Splunk", "logcli"} {
		for name, save := range ways {
			t.Run(export+"/"+name, func(t *testing.T) {
				got := read(save(exportNamed(t, export)(lines)), 0)
				if name == "titles" {
					delete(got.skipped, parser.UnparsedNoHeader)
				}
				got.mustEqual(t, want)
			})
		}
	}
}

func TestLogsThatNeedNoSortingAreLeftAsTheyAre(t *testing.T) {
	texts := map[string]string{"empty": "", "manifest": "apiVersion: v1\nkind: Pod\nstatus:\n  message: x\n"}
	for _, name := range testlog.Names(t) {
		texts[name] = string(testlog.Read(t, name))
	}
	for _, form := range testlog.Forms {
		if !strings.HasSuffix(form.Name, " export") {
			texts[form.Name] = form.Of(texts[testlog.Stalls])
		}
	}
	for name, text := range texts {
		e, plain := Detect(strings.NewReader(text), Options{})
		if e != nil {
			t.Errorf("%s is taken for an export", name)
		} else if got, _ := io.ReadAll(plain); string(got) != text {
			t.Errorf("%s has been changed", name)
		}
	}
}

func TestRecordsPointAtTheirLineOfTheExport(t *testing.T) {
	lines, _ := stalls(t)
	for _, name := range []string{"Logs Insights CSV", "aws logs filter-log-events", "Azure portal CSV", "Splunk", "logcli", "journalctl -r", "Grafana CSV", "Event Hub", "Loki API with CRI lines"} {
		text := strings.TrimPrefix(exportNamed(t, name)(lines), "\ufeff")
		for _, r := range read(text, 0).records {
			line, _, _ := strings.Cut(text[r.Position.Offset:], "\n")
			if number := int64(strings.Count(text[:r.Position.Offset], "\n")) + 1; number != r.Position.Line || !strings.Contains(line[:min(len(line), 300)], string(r.Source)) {
				t.Fatalf("%s: a record of %s is at %+v, which is line %d: %s", name, r.Source, r.Position, number, line)
			}
		}
	}
}

const record = "E0304 10:00:00.123456       1 a.go:1] failed"

func TestAStampGivesAHeaderItsYearAndZone(t *testing.T) {
	for stamp, want := range map[string]string{
		`"2023-03-04T10:00:00Z"`:             "2023-03-04T10:00:00.123456Z",
		`"2023-03-04T04:30:01Z"`:             "2023-03-04T04:30:00.123456Z",
		`"2023-03-04 11:00:00.123 +0100"`:    "2023-03-04T10:00:00.123456Z",
		`"Sat, 04 Mar 2023 09:00:00 GMT"`:    "2023-03-04T09:00:00.123456Z",
		`1677920400.5`:                       "2023-03-04T09:00:00.123456Z",
		`"1677920400123456789"`:              "2023-03-04T09:00:00.123456Z",
		`"Mar 4, 2023 @ 17:00:00.123"`:       "2023-03-04T10:00:00.123456Z",
		`"4/3/2023, 10:00:00 AM"`:            "2023-03-04T10:00:00.123456Z",
		`"2023-03-04T10:22:00Z"` /* lags */ : "2023-03-04T10:00:00.123456Z",
	} {
		r := read(`[{"timestamp":`+stamp+`,"message":"`+record+`"}]`, 0)
		if len(r.records) != 1 || r.records[0].Time.Format(time.RFC3339Nano) != want {
			t.Errorf("%s gave %v (%v), want %s", stamp, r.records, r.err, want)
		}
	}
}

func TestWhoseEntriesCount(t *testing.T) {
	for _, c := range []struct{ sources, want string }{
		{`"container":"kube-apiserver" | "container":"cert-manager"`, "0"},
		{`"container":"kube-apiserver-cert-syncer","pod":"kube-apiserver-a" | "container":"kube-apiserver","pod":"kube-apiserver-a"`, "1:kube-apiserver-a"},
		{`"SYSLOG_IDENTIFIER":"k3s" | "SYSLOG_IDENTIFIER":"kubelet"`, "0"},
		{`"category":"cluster-autoscaler"`, ""},
		{`"pod":"calico-apiserver-1" | "pod":"kube-apiserver-a" | "pod":"kube-scheduler-etcd"`, "1:kube-apiserver-a"},
		{`"_HOSTNAME":"a" | "_HOSTNAME":"a"`, "0 1"},
		{`"_HOSTNAME":"a" | "_HOSTNAME":"b"`, "0:kube-apiserver-a 1:kube-apiserver-b"},
	} {
		var text strings.Builder
		for i, source := range strings.Split(c.sources, " | ") {
			fmt.Fprintf(&text, `{%s,"message":"%s %d"}`+"\n", source, record, i)
		}
		var got []string
		for _, r := range read(text.String(), 0).records {
			got = append(got, strings.TrimSuffix(string(r.Text[len("failed "):])+":"+r.Pod, ":"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s gave %q, want %q", c.sources, got, c.want)
		}
	}
}

func TestOverlappingDownloadsCountOnce(t *testing.T) {
	lines, want := stalls(t)
	for _, name := range []string{"Logs Insights CSV", "aws logs filter-log-events", "Splunk"} {
		export := exportNamed(t, name)
		second := slices.IndexFunc(lines, func(l testlog.Line) bool { return l.Time.Unix() > lines[100].Time.Unix() })
		got := read(export(lines)+export(lines[second:]), 0)
		if len(got.warnings) != 1 || !strings.HasPrefix(got.warnings[0], fmt.Sprint(len(lines)-second, " of its entries are there twice")) {
			t.Errorf("%s: warnings are %q", name, got.warnings)
		}
		got.warnings = nil
		got.mustEqual(t, want)
	}
}

func TestWhatIsMissingIsSaid(t *testing.T) {
	lines, _ := stalls(t)
	shuffled := slices.Clone(lines)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	many := make([]testlog.Line, 1000)
	for i := range many {
		many[i] = testlog.Line{Time: lines[0].Time.Add(time.Duration(i) * time.Second), Program: "kube-apiserver", Text: record}
	}
	entry := `{"timestamp":1677924000123,"message":"` + record + `"}`
	splunk := exportNamed(t, "Splunk")(lines)
	for _, c := range []struct{ text, want string }{
		{`{"events":[` + entry + `],"NextToken":"x"}`, "only a part.*NextToken"},
		{`{"results":[` + entry + `],"status":"Running"}`, "only a part.*Running"},
		{`{"hits":{"total":{"value":9},"hits":[` + entry + `]}}`, "only 1 of the 9 entries.*elasticdump"},
		{exportNamed(t, "Logs Insights CSV")(many), "exactly 1000 entries.*aws logs filter-log-events"},
		{exportNamed(t, "Elasticsearch")(shuffled), "equal time are in no order"},
		{splunk[:len(splunk)-20], fmt.Sprintf("1 of its lines .*cut off on line %d", len(lines))},
		{entry + "\n" + entry[:20] + "\n" + entry, "1 of its lines .*cut off on line 2"},
		{entry + "\n" + `{"message":"` + strings.Repeat("x", 3<<20) + "\"}\n" + entry, "1 of its lines .*line 2 has an entry of over 2048 KiB"},
		{exportNamed(t, "Logs Insights CSV")(lines) + "1,2", "1 of its lines .*has 2 cells"},
	} {
		got := read(c.text, 0)
		if got.err != nil || len(got.records) == 0 || len(got.warnings) != 1 || !regexp.MustCompile(c.want).MatchString(got.warnings[0]) {
			t.Errorf("%.80s: error %v, warnings %q, want %s", c.text, got.err, got.warnings, c.want)
		}
	}
	if got := read(`{"events":[`+entry+`],"nextToken":"x"}{"events":[`+entry+`]}`, 0); len(got.warnings) > 0 {
		t.Errorf("with its last page an export has the warnings %q", got.warnings)
	}
}

// endless repeats a text, and fails a reader that never gives up.
type endless struct {
	text string
	read int
}

func (e *endless) Read(b []byte) (int, error) {
	if e.read > 8<<20 {
		return 0, errors.New("read on for 8 MiB")
	}
	for i := range b {
		b[i] = e.text[(e.read+i)%len(e.text)]
	}
	e.read += len(b)
	return len(b), nil
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	lines, _ := stalls(t)
	gcloud, insights := exportNamed(t, "gcloud JSON")(lines), exportNamed(t, "Logs Insights CSV")(lines)
	for _, c := range []struct {
		text, thenEndless, want string
		noEntries               bool
	}{
		{text: gcloud[:len(gcloud)/2], want: "JSON is cut off on line .*gcloud logging read"},
		{text: gcloud[:len(gcloud)-2], want: "JSON is cut off on line"},
		{text: strings.Replace(gcloud, "},\n  {", "}\n  {", 1), want: "JSON is broken or cut off near line"},
		{text: insights[:strings.LastIndex(insights, `,"I0`)+9], want: "CSV is cut off on line .*aws logs"},
		{text: "@timestamp,@logStream\n2026-01-01 10:00:00,a\n", want: `no field with the log's text.*"@logStream"`, noEntries: true},
		{text: `{"frames":[{"values":[[1677924000123],["` + strings.Repeat(record+`","`, 9) + `"]]}]}`, want: "values apart.*logcli"},
		{text: "---\ninsertId: a\njsonPayload:\n\tmessage: b\n", want: "YAML is broken.*gcloud", noEntries: true},
		{text: `{"cause": "none"}`, want: "no field with the log's text", noEntries: true},
		{text: `{"events": []}`, want: "no entries", noEntries: true},
		{text: "AuditId,Stage,StageReceivedTime [UTC]\na,Panic,\"3/4/2026, 1:00:00 PM\"\n", want: "line 2 may be 4 March or 3 April.*AKSAudit"},
		{thenEndless: "[", want: "nested over 64 deep", noEntries: true},
		{thenEndless: `{"a":`, want: "nested over 64 deep", noEntries: true},
		{text: `[{"requestObject":`, thenEndless: `[`, want: "JSON is broken", noEntries: true},
		{text: `[{"message":"`, thenEndless: "x", want: "entry of over 2048 KiB", noEntries: true},
		{text: `[{"message":"x"`, thenEndless: `,"a":1`, want: "10000 fields", noEntries: true},
		{text: insights + `"`, thenEndless: "x\n", want: "CSV .* entry of over 1024 KiB"},
		{text: exportNamed(t, "gcloud YAML")(lines) + "a: ", thenEndless: "[", want: "YAML"},
		{text: exportNamed(t, "gcloud YAML")(lines) + "a:\n", thenEndless: "- b\n", want: "YAML .* entry of over 512 KiB"},
		{text: `{"values":[` + strings.Repeat(`["1677924000123456789","`+record+`"],`, 30_000) + `[]],"stream":{"pod":"kube-scheduler-a"}}`, want: "names the source"},
	} {
		var text io.Reader = strings.NewReader(c.text)
		if c.thenEndless != "" {
			text = io.MultiReader(text, &endless{text: c.thenEndless})
		}
		e, _ := Detect(text, Options{})
		if e == nil {
			t.Errorf("%.60q is not taken for an export", c.text+c.thenEndless)
			continue
		}
		_, err := e.Read(func(*frame.Entry) { t.Errorf("%.60q gave an entry", c.text) })
		if err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) || errors.Is(err, ErrNoEntries) != c.noEntries {
			t.Errorf("%.60q gave %v (no entries: %t), want %s", c.text+c.thenEndless, err, errors.Is(err, ErrNoEntries), c.want)
		}
	}
}

func TestAnErrorOfTheFileIsPassedOn(t *testing.T) {
	lines, _ := stalls(t)
	for _, name := range []string{"Logs Insights CSV", "gcloud JSON", "gcloud YAML", "Splunk", "logcli"} {
		text := exportNamed(t, name)(lines)
		e, _ := Detect(io.MultiReader(strings.NewReader(text[:len(text)/2]), iotest.ErrReader(io.ErrUnexpectedEOF)), Options{})
		if _, err := e.Read(func(*frame.Entry) {}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestWithoutATemporaryFile(t *testing.T) {
	lines, want := stalls(t)
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	read(exportNamed(t, "Event Hub")(lines), 30<<10).mustEqual(t, want)
	if got := read(exportNamed(t, "Splunk")(lines), 30<<10); got.err == nil || !strings.Contains(got.err.Error(), "set TMPDIR") {
		t.Errorf("an export that is newest first gave %v", got.err)
	}
}

func FuzzRead(f *testing.F) {
	lines, _ := stalls(f)
	trace := slices.IndexFunc(lines, func(l testlog.Line) bool { return strings.HasSuffix(l.Text, "] END") })
	for _, export := range testlog.Exports {
		f.Add(export.Of(slices.Concat(lines[:1], lines[trace-3:trace+6])))
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, plain := Detect(strings.NewReader(text), Options{})
		if e == nil {
			if got, _ := io.ReadAll(plain); string(got) != text {
				t.Fatal("a plain log has been changed")
			}
			return
		}
		e.batchBytes = 2000
		last := int64(strings.Count(text, "\n") + strings.Count(text, "\r") + 1)
		_, _ = e.Read(func(entry *frame.Entry) {
			if entry.Line < 1 || entry.Line > last+1 {
				t.Fatalf("an entry is on line %d of %d", entry.Line, last)
			}
		})
	})
}
