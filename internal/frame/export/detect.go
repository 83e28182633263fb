package export

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

const (
	// headBytes at the start of a file decide how it is read.
	headBytes = 1 << 20
	maxTitles = 20
	// triedEntries are enough to tell which columns hold what.
	triedEntries = 1000
)

// Detect looks at the start of a file's text. It returns an Export, or else, for a log that can
// be read as it stands, the same text again.
func Detect(text io.Reader, opts Options) (*Export, io.Reader) {
	raw, err := io.ReadAll(io.LimitReader(text, headBytes))
	if err != nil {
		text = failingReader{err}
	}
	whole := func() io.Reader { return io.MultiReader(bytes.NewReader(raw), text) }
	decode := func(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }
	head := raw
	if len(raw) > 0 && raw[0] >= utf8.RuneSelf {
		head, _ = io.ReadAll(decode(bytes.NewReader(raw)))
	}
	rest := decode(whole())
	if end := bytes.IndexAny(head, "\r\n"); end >= 0 && head[end] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(head[end:], "\r"), []byte{'\n'}) {
		head, rest = bytes.ReplaceAll(head, []byte{'\r'}, []byte{'\n'}), returnsAsNewlines{rest}
	}
	e := &Export{head: head, text: rest, times: times{location: opts.Location}, shorten: opts.Shorten, batchBytes: batchBytes}
	if e.tryJournal() || e.tryJSON() || e.tryYAML() || e.tryCSV() || e.tryText() {
		return e, nil
	}
	return nil, whole()
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

var errEnough = errors.New("enough entries have been tried")

// try reads the head, and keeps what that shows of the columns and the dates. It returns nil unless the head's
// records are in the container's entries: a table, a manifest or any other note may stand above a plain log.
func (e *Export) try(container func(*rows, *input) error) *rows {
	e.container, e.columns, e.Written = container, newColumns(), time.Time{}
	var r *rows
	var within int
	r = e.newRows(func(entry *entry) error {
		if e.Written.IsZero() && entry.At != 0 {
			e.Written = time.Unix(0, entry.At).UTC()
		}
		if within += countRecords(entry.text); r.count > triedEntries && r.logLines > 0 {
			return errEnough
		}
		return nil
	})
	r.learning, r.times.patient = true, true
	in := newInput(bytes.NewReader(e.head))
	tried := e.head
	if err := container(r, in); errors.Is(err, errEnough) {
		tried = tried[:in.offset]
	}
	if e.times.order, e.likely = r.times.order, r.logLines > 0; e.Written.IsZero() && r.last.At != 0 {
		e.Written = time.Unix(0, r.last.At).UTC()
	}
	if countRecords(tried) > 2*max(within, r.logLines) {
		return nil
	}
	return r
}

// countRecords counts the lines that start one, as far as is needed to compare two readings.
func countRecords(text []byte) (count int) {
	for line := range bytes.Lines(text) {
		if count < triedEntries && startsRecord(line) {
			count++
		}
	}
	return count
}

// kubernetesObjects begin a manifest or a cluster-info dump, whose messages are no log.
var kubernetesObjects = regexp.MustCompile(`(?m)^(?: {0,4}"|\{")?(?:kind"?: ?"?\w+List|apiVersion"?: ?"?v1)\b`)

func (e *Export) holdsObjects() bool {
	start := e.head[:min(len(e.head), 512)]
	return kubernetesObjects.Match(start) && !bytes.Contains(start, []byte("audit.k8s.io"))
}

func (e *Export) tryJournal() bool {
	container := findJournal(e.head)
	return container != nil && e.try(container) != nil
}

// kineJSON has a message and a time like an export, but its other members are part of the record.
var kineJSON = regexp.MustCompile(`"message":"(?:Slow SQL|COMPACT |Kine available).*"severity":"[a-z]+",.*"time":"[^"]+"\}`)

func (e *Export) tryJSON() bool {
	if kineJSON.Match(e.head) {
		return false
	}
	lines := firstLines(e.head, 2*maxTitles)
	first := afterTitles(lines, jsonStart)
	if first < 0 || e.holdsObjects() || !slices.ContainsFunc(lines, func(line []byte) bool { return !startsAsWritten(line) && !frame.HasStamp(line) }) && len(lines) > maxTitles {
		return false
	}
	// The first line may have been cut, but only an array or an object that is broken into lines has whole ones below it.
	inLines := isWholeJSON(lines[first]) || len(lines) > first+1 && lines[first][0] == '{' && isWholeJSON(lines[first+1]) &&
		!bytes.HasSuffix(bytes.TrimSpace(lines[first]), []byte{'['})
	r := e.try(readJSON(inLines))
	if !e.likely {
		// Where the JSON has no log, it may be a note above one.
		return countRecords(e.head) == 0
	}
	return r != nil && (!inLines || 2*r.bareRecords < r.logLines)
}

func isWholeJSON(line []byte) bool { return jsontext.Value(line).IsValid(lenient...) }

var (
	yamlStart = regexp.MustCompile(`^(?:---|(?:- )?\w+:(?: \S+)?)\s*$`)
	// gcloudYAML is an export even where its first entry is broken.
	gcloudYAML = regexp.MustCompile(`(?m)^---\s+insertId:`)
)

func (e *Export) tryYAML() bool {
	lines := firstLines(e.head, maxTitles)
	first := afterTitles(lines, yamlStart)
	if first < 0 || e.holdsObjects() {
		return false
	}
	if mark := slices.IndexFunc(lines, func(line []byte) bool { return bytes.HasPrefix(line, []byte("---")) }); mark == first+1 {
		first = mark
	}
	// A report that quotes a log below "log: |" has no times, and is read as a paste.
	return e.try(readYAML(first)) != nil && e.likely && !e.Written.IsZero() || gcloudYAML.Match(opening(e.head))
}

func (e *Export) tryCSV() bool {
	t := findTable(e.head)
	return t != nil && e.try(t.read) != nil
}

func (e *Export) tryText() bool {
	container := findTabs(e.head)
	if container == nil {
		container = findText(e.head)
	}
	return container != nil && e.try(container) != nil
}

// afterTitles returns the index of the first line that starts a container, or -1 if a log starts before it.
func afterTitles(lines [][]byte, start *regexp.Regexp) int {
	for i, line := range lines[:min(len(lines), maxTitles)] {
		if start.Match(opening(line)) {
			return i
		}
		if startsRecord(line) || traceLine.Match(line) {
			break
		}
	}
	return -1
}

func firstLines(text []byte, count int) (lines [][]byte) {
	for line := range bytes.Lines(text) {
		if lines = append(lines, line); len(lines) == count {
			break
		}
	}
	return lines
}

var (
	klogHeader = regexp.MustCompile(`[IWEF](\d{4} \d\d:\d\d:\d\d\.\d{6})[ \x{a0}]`)
	// recordStart allows any prefix that has no quote in it, as the framer does.
	recordStart = regexp.MustCompile(`^[^"\n]*?(?:` + klogHeader.String() + `|\{"(?:kind":"Event"|ts":|level":)|time="[^"]+" level=|\d [DINWEC] \| \w| AUDIT: id=")`)
	traceLine   = regexp.MustCompile(`^[^"\n]{0,200}?(Trace\[\d+\]:)`)
)

// startsRecord reports whether text looks like the first line of a record in any of a control plane's logs.
func startsRecord(text []byte) bool { return len(text) > 20 && recordStart.Match(opening(text)) }

// startsAsWritten knows JSON that comes straight from the apiserver or etcd.
func startsAsWritten(text []byte) bool {
	return bytes.HasPrefix(text, []byte(`{"kind":"Event",`)) || bytes.HasPrefix(text, []byte(`{"ts":`)) || bytes.HasPrefix(text, []byte(`{"level":"`))
}

func opening(text []byte) []byte { return text[:min(len(text), 300)] }
