package export

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

var (
	// stamped is a time, and after it the labels that Loki's logcli prints, the stream of `aws logs tail` or Fluentd's tag.
	stamped = regexp.MustCompile(`^(\d{4}-\d\d-\d\dT\S+)[ \t](?: *(\{(?:[\w.]+="(?:[^"\\]|\\.)*"(?:, )?)*\}) *|([a-z-]+-[0-9a-f]{32} |[\w.-]+\t))?`)
	// tagged is a line of Fluent Bit's file output.
	tagged       = regexp.MustCompile(`^([\w.-]+): \[(\d+\.\d+), (\{.*\})\]$`)
	label        = regexp.MustCompile(`([\w.]+)="((?:[^"\\]|\\.)*)"`)
	noBreakSpace = []byte("\u00a0")
	// timePrefix is a date and a time before the first quote, as ISO or syslog writes them.
	timePrefix = regexp.MustCompile(`^[^"(]{0,100}?(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )\d\d:\d\d:\d\d`)
)

// readText hands lines to put, entry by entry. One begins at each line for which begins is true.
// twice is set for a copy from a console, which shows a row collapsed and then expanded.
func readText(twice bool, begins func(line []byte) bool, put func(r *rows, text []byte, line, offset int64) error) func(*rows, *input) error {
	return func(r *rows, in *input) error {
		var text, line []byte
		var at place
		for collapsed := false; ; {
			var err error
			if line, err = in.restOfLine(line[:0]); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			if bytes.Contains(line, noBreakSpace) {
				line = bytes.ReplaceAll(line, noBreakSpace, []byte{' '})
			}
			if collapsed {
				if whole := frame.Expand(text, line); whole != nil {
					text, collapsed = whole, false
					continue
				}
			}
			if err == nil && len(text) > 0 && len(text) < maxEntryBytes/2 && !begins(line) {
				text = append(append(text, '\n'), line...)
				continue
			}
			if err := put(r, text, at.Line, at.Offset); err != nil {
				return in.blame(err, "text")
			}
			if err != nil {
				return nil
			}
			text, at.Line, at.Offset, collapsed = append(text[:0], line...), in.line, in.lineOffset, twice
		}
	}
}

// prefixed is a line that an export has put its own words before.
type prefixed struct{ time, labels, stream, text []byte }

// splitPrefix reports whether a line has an export's time. A container runtime's is left to the framer.
func splitPrefix(line []byte) (p prefixed, ok bool) {
	if end, _ := frame.SplitCRI(line); end > 0 {
		return p, false
	}
	if parts := stamped.FindSubmatch(line); parts != nil {
		p = prefixed{parts[1], parts[2], bytes.TrimSpace(parts[3]), line[len(parts[0]):]}
		if string(p.labels) == "{}" && len(p.text) == 0 {
			p.labels, p.text = nil, p.labels
		}
	} else if parts := tagged.FindSubmatch(line); parts != nil {
		p = prefixed{time: parts[2], stream: parts[1], text: parts[3]}
	}
	return p, p.time != nil
}

func (r *rows) putLines(text []byte, line, offset int64) error {
	p, ok := splitPrefix(text)
	if !ok {
		return r.holdText(text, line, offset)
	}
	r.begin()
	put := func(name string, value []byte) error {
		f := field{column: r.columns.child(r.columns.root, []byte(name)), value: value, line: line, offset: offset}
		return r.putValue(f, &input{line: line}, 0)
	}
	err := errors.Join(put("time", p.time), put("logStream", p.stream), put("line", p.text))
	for _, pair := range label.FindAllSubmatch(p.labels, maxFields/2) {
		err = errors.Join(err, put("labels."+string(pair[1]), pair[2]))
	}
	if err != nil {
		return errTooLarge
	}
	return r.end()
}

// findTabs knows the cells that `aws --output text` and `az --output tsv` print: without a
// header or quotes, so the text keeps its own tabs and newlines. Another cell names the program.
func findTabs(head []byte) func(*rows, *input) error {
	begins := func(line []byte) bool { return bytes.IndexByte(line, '\t') > 0 && line[0] != ' ' }
	if bytes.IndexByte(head, '\t') < 0 {
		return nil
	}
	const mostTabs = 100
	// widths counts the rows by their number of cells.
	var widths [mostTabs + 1]int
	var textAt, named, records int
	note := func(_ *rows, row []byte, _, _ int64) error {
		cells := bytes.SplitN(row, []byte{'\t'}, mostTabs)
		if at := slices.IndexFunc(cells, startsRecord); at >= 0 {
			if records++; at > 0 && len(cells) > 2 && slices.ContainsFunc(cells, namesProgram) {
				named, textAt = named+1, at
				widths[len(cells)]++
			}
		}
		return nil
	}
	_ = readText(false, begins, note)(nil, newInput(bytes.NewReader(head[:min(len(head), headBytes/16)])))
	width := slices.Index(widths[:], slices.Max(widths[:]))
	if 2*named <= records || textAt >= width || frame.ShowsRowsTwice(head) {
		return nil
	}
	return readText(false, begins, func(r *rows, row []byte, line, offset int64) error {
		cells := strings.Split(string(row), "\t")
		if len(cells) < width {
			return r.holdText(row, line, offset)
		}
		end := textAt + 1 + len(cells) - width
		return r.putCells(slices.Replace(cells, textAt, end, strings.Join(cells[textAt:end], "\t")), &input{line: line}, line, offset)
	})
}

// findText returns the container for lines that cannot be read as they stand, or nil.
func findText(head []byte) func(*rows, *input) error {
	const tried = 200
	var lines []entry
	var exported, records int
	for _, line := range firstLines(head, tried) {
		line = bytes.TrimRight(line, "\r\n")
		lines = append(lines, entry{text: line})
		// Only CloudWatch's export to S3 has milliseconds, and its parts come in any order.
		if p, ok := splitPrefix(line); ok && (p.labels != nil || p.stream != nil || len(p.time) == len("2006-01-02T15:04:05.000Z")) {
			exported++
		} else if frame.TraceMarker(line) == nil && klogHeader.Match(opening(line)) {
			records++
		}
	}
	switch v := countVotes(lines); {
	case exported > records:
	case !v.clocks.clearlyBack(3) && !v.traces.clearlyBack(2):
		return nil
	case v.traces.back > v.traces.forward:
		return readText(frame.ShowsRowsTwice(head), func([]byte) bool { return true }, (*rows).putLines)
	}
	// A record's later lines stand below its first, unless they have a prefix of their own.
	return readText(frame.ShowsRowsTwice(head), func(line []byte) bool {
		return timePrefix.Match(opening(line)) || startsRecord(line) || tagged.Match(line)
	}, (*rows).putLines)
}
