package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

const textWidth = 100

// style is an ANSI "select graphic rendition" code.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
)

var (
	statusStyles   = map[report.Status]style{report.StatusProblems: red, report.StatusUnknown: yellow, report.StatusMinor: bold, report.StatusHealthy: green}
	severityStyles = map[catalog.Severity]style{catalog.Critical: red, catalog.Warning: yellow, catalog.Info: bold}
)

// terminal leaves errors to its bufio.Writer, which keeps the first.
type terminal struct {
	out    *bufio.Writer
	colour bool
}

// Text writes the report in lines of at most 100 columns, but for commands.
func Text(out io.Writer, model *report.Report, colour bool) error {
	r := view{model}
	t := terminal{bufio.NewWriter(out), colour}
	t.wrap("", plain, r.Verdict.Summary, statusStyles[r.Verdict.Status])
	for index := range r.Incidents[:min(len(r.Incidents), r.Top)] {
		t.incident(r, index)
	}
	if more := len(r.Incidents) - r.Top; more > 0 {
		t.blank()
		t.wrap("", plain, "And "+wording.Count(more, "more incident")+": raise --top, or narrow the time with --since and --until.", faint)
	}
	// Beside an incident, what is only for information waits for the tables.
	brief := !r.WithTables && r.Matches == nil
	for _, f := range r.Symptoms(-1) {
		if brief && f.Severity == catalog.Info && f.Next == "" && r.Verdict.Status == report.StatusProblems {
			continue
		}
		t.heading(f.Severity, f.Summary, plain)
		if len(f.Evidence) > 0 {
			t.wrap(indent+"See:  ", faint, r.Cite(f.Evidence), faint)
		}
		if f.Next != "" {
			t.wrap(indent+"Next: ", plain, f.Next, plain)
		}
	}
	facts, sections := r.facts(), r.allSections()
	if brief {
		t.blank()
		facts, sections = r.briefFacts(), r.baselineSections()
	}
	for _, f := range facts {
		if f.Apart() {
			t.blank()
		}
		t.wrap(fmt.Sprintf("%-10s", f.Label), bold, f.Text, plain)
	}
	for _, s := range sections {
		t.blank()
		t.wrap("", plain, strings.ToUpper(s.Title), bold)
		if s.Note != "" {
			t.wrap("", plain, s.Note, faint)
		}
		t.table(s)
		for _, q := range s.Requests {
			t.request(q, r.requestNotes(q))
		}
		if s.More != "" {
			t.wrap("  ", plain, s.More, faint)
		}
	}
	return t.out.Flush()
}

// indent is as wide as the longest severity, and a space.
const indent = "          "

func (t terminal) heading(severity catalog.Severity, text string, s style) {
	t.blank()
	t.wrap(fmt.Sprintf("%-*s", len(indent), strings.ToUpper(string(severity))), severityStyles[severity], text, s)
}

func (t terminal) incident(r view, index int) {
	i := &r.Incidents[index]
	title := r.Clock(i.Start) + " to " + r.Clock(i.End) + "  " + i.Title()
	if i.Confidence == diagnosis.Likely && !i.Cause.About().Vague {
		title += " (likely)"
	}
	if i.Recurrences > 0 {
		title += ", back " + wording.Times(int64(i.Recurrences))
	}
	if i.Unfinished {
		title += ", until the log ends"
	}
	t.heading(i.Severity, title, bold)
	part := func(label string, s style, lines ...string) {
		for _, line := range lines {
			if line != "" {
				t.wrap(fmt.Sprintf("  %-*s", len(indent)-2, label), bold, line, s)
				label = ""
			}
		}
	}
	cited := func(reasons []diagnosis.Reason) (lines []string) {
		for _, reason := range reasons {
			lines = append(lines, reason.Text+"  "+r.Place(reason.Evidence))
		}
		return lines
	}
	part("Why:", plain, append([]string{i.Summary}, cited(i.Evidence)...)...)
	part("Where:", plain, whereOf(i))
	part("Change:", plain, cited(changesOf(i))...)
	part("Then:", plain, cited(effectsOf(i))...)
	part("Hit:", plain, i.Hit)
	part("Next:", plain, i.Next)
	for line := range strings.Lines(i.Command) {
		// A command is neither wrapped nor, if it has several lines, indented: it must work when pasted.
		if strings.Contains(i.Command, "\n") {
			_, _ = t.out.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		} else {
			_, _ = t.out.WriteString(indent + line + "\n")
		}
	}
	part("Needs:", plain, i.Missing...)
}

func (t terminal) table(s section) {
	if len(s.Rows) == 0 {
		return
	}
	last := len(s.Columns) - 1
	widths := make([]int, last)
	for i := range widths {
		widths[i] = columns(s.Columns[i])
		for _, row := range s.Rows {
			widths[i] = max(widths[i], columns(row.Cells[i]))
		}
	}
	lead := func(cells []string) string {
		var b strings.Builder
		for i, width := range widths {
			fmt.Fprintf(&b, "  %*s", width, cells[i])
		}
		return b.String() + "  "
	}
	t.wrap(lead(s.Columns), faint, s.Columns[last], faint)
	indent := strings.Repeat(" ", columns(lead(s.Columns))+2)
	for _, row := range s.Rows {
		name, rest := cutLine(row.Cells[last], textWidth-columns(lead(row.Cells)))
		if t.wrap(lead(row.Cells), plain, name, plain); rest != "" {
			t.wrap(indent, plain, rest, plain)
		}
		for _, note := range row.Notes {
			t.wrap(indent, plain, note, faint)
		}
		if row.Quote != "" {
			t.wrap(indent+"> ", faint, row.Quote, plain)
		}
	}
}

// request leaves out the steps that took next to no time, unless they hold an error.
func (t terminal) request(q tables.Request, notes []string) {
	const indent, deepest = indent + "   ", 6
	t.wrap(fmt.Sprintf("  %7s  ", q.Seconds), plain, q.Title(), bold)
	for _, note := range notes {
		t.wrap(indent, plain, note, faint)
	}
	for _, step := range q.Steps {
		if step.Seconds >= q.Seconds/50 || step.Detail != "" {
			t.wrap(fmt.Sprintf("%s%7s  %s", indent, step.Seconds, strings.Repeat("  ", min(step.Depth, deepest))), plain, label(step), plain)
		}
	}
	if len(q.Steps) == 0 {
		t.wrap(indent, plain, "the trace has no steps", faint)
	}
	if q.StepsOmitted > 0 {
		t.wrap(indent, plain, "and "+wording.Count(q.StepsOmitted, "shorter step"), faint)
	}
}

func (t terminal) blank() { _ = t.out.WriteByte('\n') }

// wrap writes text after lead, and indents the lines that follow as far.
func (t terminal) wrap(lead string, leadStyle style, text string, textStyle style) {
	const narrowest = 20
	width := max(textWidth-columns(lead), narrowest)
	for {
		var line string
		line, text = cutLine(text, width)
		_, _ = t.out.WriteString(t.paint(lead, leadStyle) + t.paint(line, textStyle) + "\n")
		if text == "" {
			return
		}
		lead = strings.Repeat(" ", columns(lead))
	}
}

func (t terminal) paint(text string, s style) string {
	if text = wording.PlainSpaces(text); !t.colour || s == plain || strings.TrimSpace(text) == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// cutLine breaks at the last space that fits, unless the next word would have to be broken anyway.
func cutLine(text string, width int) (line, rest string) {
	used, space := 0, 0
	for i, r := range text {
		if r == ' ' {
			space = i
		}
		if used += runeColumns(r); used > width {
			if word, _, _ := strings.Cut(text[space+1:], " "); space > 0 && columns(word) <= width {
				i = space
			}
			return strings.TrimRight(text[:i], " "), strings.TrimLeft(text[i:], " ")
		}
	}
	return text, ""
}

func columns(text string) (n int) {
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

// runeColumns errs on the wide side, which at worst ends a line early. No wide character comes before Hangul.
func runeColumns(r rune) int {
	if r >= '\u1100' && r != utf8.RuneError {
		return 2
	}
	return 1
}
