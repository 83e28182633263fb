package report_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/render"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// hostile has text in every place where a client or a webhook can put it.
func hostile(text string) string {
	return start(0, "v1.28.13"+text) +
		trace(60, 3, "Get", "GET", "/apis/"+text+"/v1/namespaces/"+text+"/things/"+text, "x"+text, text) +
		slowGet(70, 1, text) + webhookRefused(80, "open", text) + line("E", 90, "Odd "+text) +
		line("E", 91, `namespaces "`+text+`" not found`) + line("F", 92, text) + line("I", 93, "Fine") + text + "\n"
}

var hostileTexts = []string{
	"\x1b[2J\x1b]0;title\a\b\r\u009b\u202e\xff\t.",
	strings.Repeat("long", 200), strings.Repeat("日本語", 100), strings.Repeat("a b ", 200),
	"<img src=x onerror=alert(1)><script>",
}

func wantFitForATerminal(t *testing.T, text string) {
	t.Helper()
	for line := range strings.SplitSeq(strings.ReplaceAll(text, advice.EtcdStatus, ""), "\n") {
		width := 0
		for _, r := range line {
			if width++; unicode.Is(unicode.Han, r) {
				width++
			}
		}
		// A command is never wrapped.
		if width > 100 && !strings.HasPrefix(line, "          kubectl ") || !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("line of %d columns: %q", width, line)
		}
	}
}

func TestTextFitsATerminal(t *testing.T) {
	for _, name := range testlog.Names(t) {
		wantFitForATerminal(t, textOf(t, build(options{Top: tables.MaxTop}, string(testlog.Read(t, name)))))
	}
	for _, text := range hostileTexts {
		wantFitForATerminal(t, textOf(t, build(options{}, hostile(text), hostile(text))))
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	r := build(options{}, string(testlog.Read(t, testlog.Faults)))
	var coloured strings.Builder
	r.WithTables = true
	testlog.Must(t, render.Text(&coloured, r, true))
	stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured.String(), "")
	if diff := testlog.Diff(textOf(t, r), stripped); diff != "" || stripped == coloured.String() {
		t.Errorf("want the same text with colours in it; %s", diff)
	}
}

func TestMarkupFromTheLogStaysText(t *testing.T) {
	var page strings.Builder
	testlog.Must(t, render.HTML(&page, build(options{Timeline: true}, hostile("<img src=x><script>"))))
	wantEqual(t, "images", strings.Count(page.String(), "<img"), 0)
	wantEqual(t, "scripts", strings.Count(page.String(), "<script"), 2)
	wantEqual(t, "escaped text is there", strings.Contains(page.String(), "by x&lt;img src=x&gt;"), true)
}

func TestJSONHasNoNull(t *testing.T) {
	for _, log := range []string{start(0, "v1.28.13"), string(testlog.Read(t, testlog.Stalls))} {
		var out bytes.Buffer
		testlog.Must(t, render.JSON(&out, build(options{}, log)))
		if null := regexp.MustCompile(`.*: null`).Find(out.Bytes()); null != nil {
			t.Errorf("an empty list must be []: %s", null)
		}
	}
}

func TestEveryJSONKeyIsDocumented(t *testing.T) {
	manual, err := os.ReadFile(testlog.Root(t, "docs", "report-json.md"))
	testlog.Must(t, err)
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		if typ.Kind() == reflect.Slice || typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || typ == reflect.TypeFor[signal.Time]() {
			return
		}
		for field := range typ.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if key == "-" {
				continue
			}
			if key != "" && !bytes.Contains(manual, []byte("`"+key+"`")) {
				t.Errorf("docs/report-json.md lacks `%s` of %s", key, typ.Name())
			}
			if field.IsExported() {
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[report.Report]())
}

func FuzzReport(f *testing.F) {
	for _, text := range hostileTexts {
		f.Add(hostile(text))
	}
	f.Add(strings.ReplaceAll(slowGet(0, 1, "x"), "[1s]", "[2562047h]") + strings.ReplaceAll(slowGet(0, 1, "x"), "2026", "9999"))
	f.Add(slowGet(0, 0, "x"))
	f.Fuzz(func(t *testing.T, log string) {
		r := build(options{Timeline: true}, log)
		wantFitForATerminal(t, textOf(t, r))
		testlog.Must(t, render.HTML(io.Discard, r))
		var out bytes.Buffer
		testlog.Must(t, render.JSON(&out, r))
		wantEqual(t, "valid JSON", json.Valid(out.Bytes()), true)
	})
}
