package frame_test

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// result is what the parser makes of the lines.
type result struct {
	records []string
	skipped map[parser.UnparsedReason]int
}

func (r *result) Record(record *parser.Record) {
	r.records = append(r.records, fmt.Sprintf("%s %s %s", record.Time.Format(time.RFC3339Nano), record.Level, record.Text))
}

func (r *result) Unparsed(u *parser.Unparsed) { r.skipped[u.Reason]++ }

func newFramer(saved bool) (*frame.Framer, *result) {
	r := &result{skipped: map[parser.UnparsedReason]int{}}
	return parser.New(r, parser.Options{Written: testlog.Written, Framing: frame.Options{Saved: saved}}), r
}

// readSaved writes a log in pieces of a size.
func readSaved(log string, size int) *result {
	f, r := newFramer(true)
	for piece := range slices.Chunk([]byte(log), size) {
		_, _ = f.Write(piece)
	}
	f.Flush()
	return r
}

func eachLine(log string, rewrite func(string) string) string {
	var out strings.Builder
	for line := range strings.Lines(log) {
		out.WriteString(rewrite(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

func wrapped(width int, end func(row string) string) func(string) string {
	return func(line string) string {
		var rows []string
		for row := range slices.Chunk([]rune(line), width) {
			rows = append(rows, end(string(row)))
		}
		return strings.Join(rows, "\n")
	}
}

const stranger = `E0408 22:50:00.000000       1 controller.go:1] namespaces "theirs" not found`

var forms = map[string]func(line string) string{
	"wrapped at 80":            wrapped(80, func(row string) string { return row }),
	"wrapped, last blanks cut": wrapped(120, func(row string) string { return strings.TrimSuffix(row, " ") }),
	"wrapped and padded":       wrapped(100, func(row string) string { return fmt.Sprintf("%-102s", row) }),
	"a console's rows": func(line string) string {
		return "2026-04-08T22:50:00.000+00:00\n" + testlog.Flatten(line) + "\n\n" + line + "\n"
	},
	"a console's rows, cut short": func(line string) string {
		return "2026-04-08T22:50:00.000+00:00\t" + testlog.Flatten(line[:min(len(line), 90)]) + "…\n" + line
	},
	"each line twice": func(line string) string { return line + "\n" + line },
	"k0s": func(line string) string {
		const head = `Apr 08 22:50:00 n1 k0s[6]: time="2026-04-08 22:50:00" level=info msg=`
		return head + strconv.Quote(stranger) + " component=konnectivity\n" + head + strconv.Quote(line) + " component=kube-apiserver stream=stderr"
	},
	"stern in colour, with a stranger first": func(line string) string {
		return "cilium-x cilium-agent " + stranger + "\n\x1b[32mkube-apiserver-n1\x1b[0m \x1b[35mkube-apiserver\x1b[0m " + line
	},
	"a journal of several units": func(line string) string {
		return "Apr  8 22:50:00 n1 kube-apiserver[6]: " + line + "\nApr  8 22:50:00 n1 kubelet[7]: goroutine 1 [running]:\nApr  8 22:50:00 n1 kube-router[8]: " + stranger
	},
}

func TestEachFormGivesTheRecordsOfTheLog(t *testing.T) {
	log := eachLine(string(testlog.Read(t, testlog.Stalls)), func(line string) string { return strings.TrimRight(line, " ") })
	want := readSaved(log, len(log))
	if headers := len(regexp.MustCompile(`(?m)^([IWEF]\d{4} |\{)`).FindAllString(log, -1)); len(want.records) != headers {
		t.Fatalf("%d records of %d headers", len(want.records), headers)
	}
	for name, form := range forms {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			got := readSaved(strings.ReplaceAll(eachLine(log, form), "\n", end), 1000)
			delete(got.skipped, parser.UnparsedOtherProgram)
			if diff := testlog.Diff(strings.Join(want.records, "\n"), strings.Join(got.records, "\n")); diff != "" || len(got.skipped) > 0 {
				t.Errorf("%s, ends in %q: skipped %v\n%.1000s", name, end, got.skipped, diff)
			}
		}
	}
}

func TestNoOtherLogIsTakenForAPaste(t *testing.T) {
	logs, years := map[string]string{}, regexp.MustCompile(`(?m)^\d{4}`)
	for _, name := range testlog.Names(t) {
		log := testlog.Read(t, name)
		logs[name] = string(log[:min(len(log), 100_000)])
	}
	for _, name := range slices.Concat(testlog.Cases(t, "verdicts"), testlog.Cases(t, "upstream")) {
		logs[name] = testlog.Case(t, name)
	}
	for name, log := range logs {
		f, followed := newFramer(false)
		_, _ = f.Write([]byte(log))
		f.Flush()
		isPaste := name == "verdicts/wrapped-paste" || name == "verdicts/console-copy-doubled"
		// A saved log may get its year from a later line.
		texts := func(r *result) string { return years.ReplaceAllString(strings.Join(r.records, "\n"), "") }
		if diff := testlog.Diff(texts(followed), texts(readSaved(log, 4096))); (diff != "") != isPaste {
			t.Errorf("%s: taken for a paste: %v\n%.1000s", name, !isPaste, diff)
		}
	}
}

func TestWhatOnlyOtherLinesTell(t *testing.T) {
	const (
		record = "I0509 14:02:28.000000       1 a.go:1] a\n"
		etcd   = "==> etcd [1] <==\n" + `{"level":"info","ts":"2023-05-09T14:12:30Z","caller":"mvcc/index.go:214","msg":"compact"}` + "\n"
		own    = "==> kube-apiserver [2] <==\n" + record
		fatal  = `Jan 23 22:14:21 n1 k3s[5]: time="2024-01-23T22:14:21Z" level=fatal msg=`
	)
	for name, c := range map[string]struct{ log, want string }{
		"etcd's year":           {etcd + own, "2023-05-09T14:02:28Z info a"},
		"a later section's":     {own + etcd, "2023-05-09T14:02:28Z info a"},
		"the year of etcd 3.4":  {"2021-05-01 14:12:30.000000 I | mvcc: compact\n" + own, "2021-05-09T14:02:28Z info a"},
		"another season's":      {"2021-11-01 14:12:30.000000 I | mvcc: compact\n" + own, "2026-05-09T14:02:28Z info a"},
		"a date in a message":   {"the certificate is valid until 2033-05-09T00:00:00Z\n" + own, "2026-05-09T14:02:28Z info a"},
		"a record that k3s has": {testlog.Case(t, "verdicts/fatal-inside-k3s-line"), "2024-01-23T22:14:21.002089Z fatal Error creating leases: error creating storage factory: context deadline exceeded"},
		"words that k3s has":    {fatal + `"apiserver exited: EOF"`, `2024-01-23T22:14:21Z fatal time="2024-01-23T22:14:21Z" level=fatal msg="apiserver exited: EOF"`},
		"another program's end": {fatal + `"failed to start"`, ""},
	} {
		if got := strings.Join(readSaved(c.log, 7).records, "\n"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// FuzzCuts holds that nothing depends on how the bytes are cut into writes, or on a restart between two.
func FuzzCuts(f *testing.F) {
	log := testlog.Case(f, "upstream/list-slow-write")
	for _, form := range forms {
		f.Add(eachLine(log, form), uint16(100))
	}
	for _, form := range testlog.Forms {
		if text := form.Of(log); len(text) < 10_000 {
			f.Add(text, uint16(33))
		}
	}
	f.Add(log+strings.Repeat("\x00", 100)+log, uint16(7))
	f.Fuzz(func(t *testing.T, log string, size uint16) {
		if got, want := readSaved(log, int(size)+1), readSaved(log, len(log)+1); !reflect.DeepEqual(got, want) {
			t.Errorf("a saved log gives %v in pieces, and %v in one", got, want)
		}
		whole, want := newFramer(false)
		_, _ = whole.Write([]byte(log))
		whole.Flush()

		cut := int(size) % (len(log) + 1)
		before, got := newFramer(false)
		_, _ = before.Write([]byte(log[:cut]))
		state, err := before.MarshalJSON()
		testlog.Must(t, err)
		after := parser.New(got, parser.Options{Written: testlog.Written})
		testlog.Must(t, after.UnmarshalJSON(state))
		_, _ = after.Write([]byte(log[cut:]))
		if after.Flush(); !reflect.DeepEqual(got, want) {
			t.Errorf("a followed log gives %v with a restart, and %v without", got, want)
		}
	})
}
