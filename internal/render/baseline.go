package render

import (
	"strconv"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

// baselineSections say so even when nothing has changed.
func (r view) baselineSections() []section {
	b := r.Baseline
	if b == nil {
		return nil
	}
	note := "The baseline is from " + tables.TimeSpan(b.First.Time, b.Last.Time) + ". "
	if len(b.Changes) > 0 {
		note += "These rates or latencies have at least doubled or halved. "
	} else if b.Compared != "nothing" {
		note += "No rate or latency has doubled or halved. "
	}
	columns := []string{"Per s before", "Now", "p99 before", "Now", "User"}
	if b.Compared == "traces" {
		columns = []string{"Slow per s before", "Now", "Mean before", "Now", "Client"}
	}
	latency := func(u report.Usage) string {
		switch {
		case u.Count == 0:
			return "-"
		case b.Compared == "traces":
			return u.Mean.String()
		}
		return u.P99.String()
	}
	errorsNote := "The baseline has none of these."
	if len(b.NewErrors) == 0 {
		errorsNote = "There is no error that the baseline does not have."
	}
	return []section{
		table(r, "Changes against the baseline", strings.TrimSpace(note+strings.Join(b.Limits, " ")), columns, b.Changes, func(c report.Change) row {
			return row{Cells: []string{perSecond(c.Before), perSecond(c.After), latency(c.Before), latency(c.After), c.Name}}
		}),
		table(r, "New errors", errorsNote, []string{"Count", "Error"}, b.NewErrors, func(e report.NewError) row { return r.occurrenceRow(e.Occurrences, e.Name) }),
	}
}

func perSecond(u report.Usage) string {
	if u.PerSecond >= 10 {
		return strconv.FormatFloat(u.PerSecond, 'f', 0, 64)
	}
	return strconv.FormatFloat(u.PerSecond, 'g', 2, 64)
}

// allSections are the tables of every format.
func (r view) allSections() []section { return append(r.baselineSections(), r.sections()...) }
