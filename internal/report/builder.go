package report

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Options shape a report.
type Options struct {
	Window Window
	// Top is the number of rows to show in each table, from 1 to MaxTop.
	Top int
	// Location is the zone in which times are shown. Nil means UTC.
	Location *time.Location
	// Timeline keeps what only WriteHTML needs.
	Timeline bool
}

// Builder makes one Report from some logs, read one after the other.
type Builder struct {
	opts Options
	// open are the sources of the log that is being read.
	sources, open []*source
	totals        Totals

	requests requests
	stalls   longest[Stall]
	failures failures
	runs     runs
	marks    timeline

	skippedFiles, unreadFiles []string
}

// NewBuilder returns a Builder that has seen no log.
func NewBuilder(opts Options) *Builder {
	if opts.Location == nil {
		opts.Location = time.UTC
	}
	opts.Top = min(max(opts.Top, 1), MaxTop)
	b := &Builder{opts: opts}
	b.stalls.limit, b.requests.slowest.limit, b.marks.enabled = maxStalls, opts.Top, opts.Timeline
	if opts.Timeline {
		b.requests.slowest.limit = max(opts.Top, waterfalls)
	}
	return b
}

// Begin is a savedlog.Begin.
func (b *Builder) Begin(log *savedlog.Log, name string) parser.Handler {
	if len(b.open) > 0 && b.open[0].log != log {
		b.endLog()
	}
	s := newSource(b, log, name)
	b.sources, b.open = append(b.sources, s), append(b.open, s)
	return s
}

// SkipFile notes a file that held no log.
func (b *Builder) SkipFile(why error) {
	b.skippedFiles = append(b.skippedFiles, excerpt(why.Error()))
	if errors.As(why, new(savedlog.UnreadError)) {
		b.unreadFiles = append(b.unreadFiles, excerpt(why.Error()))
	}
}

func (b *Builder) endLog() {
	for _, s := range b.open {
		s.about.shared = len(b.open) > 1
		s.end()
	}
	b.open = nil
}

// Finish returns the report, given the summary of each log. The Builder is of no use afterwards.
func (b *Builder) Finish(summaries []savedlog.Summary) *Report {
	b.endLog()
	r := &Report{
		SchemaVersion: SchemaVersion, Totals: b.totals, Stalls: b.stalls.sorted(),
		Since: b.local(b.opts.Window.Since), Until: b.local(b.opts.Window.Until),
		SkippedFiles: append([]string{}, b.skippedFiles...), Cuts: []string{},
		top: b.opts.Top, marks: b.marks,
	}
	for _, s := range b.sources {
		s.about.Bytes = summaries[slices.IndexFunc(summaries, func(of savedlog.Summary) bool { return of.Log == s.log })].Bytes
		r.Apiservers = append(r.Apiservers, s.about)
	}
	r.words = newWording(r.Apiservers)

	slices.SortStableFunc(r.Stalls, func(a, b Stall) int { return a.Start.Compare(b.Start.Time) })
	if r.Totals.Stalls > maxStalls {
		r.Cuts = append(r.Cuts, fmt.Sprintf("Only the %s longest of %s stalls were kept. The totals count them all.",
			number(maxStalls), number(r.Totals.Stalls)))
	}
	b.requests.fill(r)
	b.failures.fill(r)
	judge{r, r.words, &b.runs, &b.failures, b.unreadFiles}.decide()
	return r
}

func (b *Builder) local(t time.Time) Time { return Time{t.In(b.opts.Location)} }

// noteOverflow says that a table has an (other) row.
func (r *Report) noteOverflow(overflowed bool, what string) {
	if overflowed {
		r.Cuts = append(r.Cuts, fmt.Sprintf("There were over %s %s. The later ones count under (other).", number(maxRows), what))
	}
}
