package render

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// markdown leaves errors to its bufio.Writer, which keeps the first.
type markdown struct {
	view
	out *bufio.Writer
}

// Markdown writes the report for a ticket or a post-mortem, in GitHub's dialect.
func Markdown(out io.Writer, model *report.Report) error {
	m := markdown{view{model}, bufio.NewWriter(out)}
	m.line("# kube-apiserver log report\n\n**%s**", m.Verdict.Summary)
	for i := range m.Incidents {
		m.incident(&m.Incidents[i])
	}
	m.timeLine(m.Incidents)
	others := m.Symptoms(-1)
	if len(others) > 0 {
		m.line("\n## Findings\n")
	}
	for _, f := range others {
		m.line("- **%s:** %s", strings.ToUpper(string(f.Severity)), f.Summary)
		if len(f.Evidence) > 0 {
			m.line("  - See: %s", m.Cite(f.Evidence))
		}
		if f.Next != "" {
			m.line("  - Next: %s", f.Next)
		}
	}
	m.line("\n## What was read\n")
	for _, f := range m.facts() {
		m.line("- **%s:** %s", f.Label, f.Text)
	}
	for _, s := range m.allSections() {
		m.section(s)
	}
	return m.out.Flush()
}

// timeLine lists what came before, in and of some incidents in the order of time.
func (m markdown) timeLine(incidents []diagnosis.Incident) {
	var events []diagnosis.Reason
	for _, i := range incidents {
		events = slices.Concat(events, changesOf(&i), []diagnosis.Reason{{Text: "Began: " + i.Title() + ".", Evidence: signal.Evidence{Time: i.Start}}}, i.Evidence, effectsOf(&i))
		events = append(events, diagnosis.Reason{Text: "Last sign: " + i.Title() + ".", Evidence: signal.Evidence{Time: i.End}})
	}
	if len(events) > 0 {
		m.line("\n## Time line\n\nA sentence that sums up several records stands at the time of the one that it cites.\n")
	}
	slices.SortStableFunc(events, func(a, b diagnosis.Reason) int { return a.Time.Compare(b.Time.Time) })
	for _, e := range events {
		m.line("- **%s** %s", m.Clock(e.Time), e.Text)
	}
}

func (m markdown) incident(i *diagnosis.Incident) {
	m.line("\n## %s\n\n**%s**, %s (%s), from %s.\n\n%s\n\n**Next:** %s", i.Title(), strings.ToUpper(string(i.Severity)),
		string(i.Cause), string(i.Confidence), tables.TimeSpan(i.Start.Time, i.End.Time), i.Summary, i.Next)
	if i.Command != "" {
		// No line of an indented block can end it.
		_, _ = m.out.WriteString("\n    " + strings.ReplaceAll(wording.PlainSpaces(i.Command), "\n", "\n    ") + "\n")
	}
	if where := whereOf(i); where != "" {
		m.line("\n**Where:** %s", where)
	}
	for n, reasons := range [][]diagnosis.Reason{i.Evidence, changesOf(i), effectsOf(i)} {
		if len(reasons) > 0 {
			m.line("\n**%s:**\n", []string{"Evidence", "Changes", "Effects"}[n])
		}
		for _, reason := range reasons {
			m.line("- %s (%s)", reason.Text, m.Cite([]signal.Evidence{reason.Evidence}))
		}
	}
	if i.Hit != "" {
		m.line("\n**Hit:** %s", i.Hit)
	}
	if len(i.Missing) > 0 {
		m.line("\n**Would settle it:** %s", strings.Join(i.Missing, "; "))
	}
	m.table(table(m.view, "", "", []string{"Slow", "Failed", "Slowest", "Who was hit"}, i.Victims, func(v diagnosis.Victim) row {
		return row{Cells: []string{wording.Number(v.Slow), wording.Number(v.Refused), v.SlowestSeconds.String(), v.Name}}
	}))
}

func (m markdown) section(s section) {
	m.line("\n## %s", s.Title)
	if s.Note != "" {
		m.line("\n%s", s.Note)
	}
	for _, q := range s.Requests {
		m.line("\n**%s: %s**, %s\n", q.Seconds.String(), q.Title(), strings.Join(m.requestNotes(q), ", "))
		for _, step := range q.Steps {
			if step.Seconds >= q.Seconds/50 || step.Detail != "" {
				m.line("- %s: %s", step.Seconds.String(), label(step))
			}
		}
	}
	m.table(s)
}

func (m markdown) table(s section) {
	cells := func(texts []string) { m.line(strings.Repeat("| %s ", len(texts))+"|", texts...) }
	if last := len(s.Columns) - 1; len(s.Rows) > 0 {
		m.line("")
		cells(s.Columns)
		m.line(strings.Repeat("|--:", last) + "|:--|")
		for _, row := range s.Rows {
			name := strings.Join(append([]string{row.Cells[last]}, row.Notes...), "; ")
			if row.Quote != "" {
				name += ": “" + row.Quote + "”"
			}
			cells(append(row.Cells[:last:last], name))
		}
	}
	if s.More != "" {
		m.line("\n%s", s.More)
	}
}

// line takes Markdown for its layout, and nothing but text for what goes into it.
func (m markdown) line(layout string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = escapeMarkdown(text)
	}
	_, _ = fmt.Fprintf(m.out, layout+"\n", escaped...)
}

var (
	// An underscore within a word means nothing. A tracker makes a link or a mention of a word with an @, unless it is code.
	markup     = regexp.MustCompile(`[\w.+:-]*@[\w.@/-]*|[[:alnum:]](?:_[[:alnum:]]+)+|www\.|://|[\\*_\[\]|~$#<>&` + "`]")
	blockStart = regexp.MustCompile(`^(?:(\d+)([.)] )|([-+=]))`)
	entities   = strings.NewReplacer("<", "&lt;", ">", "&gt;", "&", "&amp;", "www.", `www\.`)
)

func escapeMarkdown(text string) string {
	text = markup.ReplaceAllStringFunc(strings.Join(strings.Fields(text), " "), func(found string) string {
		switch {
		case strings.Contains(found, "@"):
			return "`" + found + "`"
		case entities.Replace(found) != found:
			return entities.Replace(found)
		case len(found) > 1 && found != "://":
			return found
		}
		return `\` + found
	})
	return blockStart.ReplaceAllString(text, `$1\$2$3`)
}
