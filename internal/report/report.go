// Package report puts the incidents and the tables of some logs together, says what the logs cannot tell, and gives the verdict. It decides no cause, and formats nothing.
package report

import (
	"errors"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

// SchemaVersion changes only when a key is removed or changes its meaning. docs/report-json.md describes every key.
const SchemaVersion = 1

// Report is what some logs show. All of its text is safe for a terminal.
type Report struct {
	SchemaVersion int                  `json:"schema_version"`
	Verdict       Verdict              `json:"verdict"`
	Incidents     []diagnosis.Incident `json:"incidents"`
	Findings      []Finding            `json:"findings"`
	*tables.Tables
	Redacted bool `json:"redacted,omitempty"`
	// Live is set by Follow, and Baseline by Compare.
	Live     *Live     `json:"live,omitempty"`
	Baseline *Baseline `json:"baseline,omitempty"`

	// Top is the number of rows to show in each table, and Summary what the tables were made from.
	Top int `json:"-"`
	// WithTables has the text show them too.
	WithTables bool            `json:"-"`
	Summary    *tables.Summary `json:"-"`
}

// Options shape a Report.
type Options struct {
	// Top is from 1 to tables.MaxTop.
	Top int
	// Location is the zone in which times are shown. Nil means UTC.
	Location *time.Location
	// Skipped says why each file that gave no record did not. Unread are those of them that may well hold some.
	Skipped, Unread []error
	// Managed is set if a cloud runs the control plane, and Fetched if the logs were copied just now from running programs.
	Managed, Fetched bool
}

// New takes the incidents, worst first, of the whole logs, and keeps those that touch the summary's window.
func New(s *tables.Summary, judged []diagnosis.Incident, opts Options) *Report {
	r := &Report{SchemaVersion: SchemaVersion, Top: min(max(opts.Top, 1), tables.MaxTop), Summary: s, Redacted: !s.Policy.ShowsAll(), Incidents: []diagnosis.Incident{}}
	if r.Redacted {
		opts.Skipped, opts.Unread = withheld(opts.Skipped), withheld(opts.Unread)
	}
	r.Tables = s.Tables(opts.Location, r.Top)
	for _, why := range opts.Skipped {
		r.SkippedFiles = append(r.SkippedFiles, privacy.Quote(why.Error()))
	}
	j := finder{Report: r, unread: opts.Unread, fetched: opts.Fetched}
	for _, i := range judged {
		switch {
		case !s.Window.Touches(i.Start.Time, i.End.Time):
		case i.Finding != "":
			j.notes = append(j.notes, i.In(r.Zone()))
		case i.Harmful() || r.hasRoomFor(&i):
			r.Incidents = append(r.Incidents, i.In(r.Zone()))
		}
	}
	j.find()
	if opts.Managed || slices.ContainsFunc(r.Apiservers, func(a tables.Apiserver) bool { return advice.IsManaged(a.Version) }) {
		r.adviseTenant()
	}
	return r
}

// hasRoomFor keeps a brief trouble only if it is the worst of its cause and culprit. The tables have the others.
func (r *Report) hasRoomFor(brief *diagnosis.Incident) bool {
	const most = 5
	return (len(r.Incidents) < most || r.Incidents[len(r.Incidents)-most].Harmful()) &&
		!slices.ContainsFunc(r.Incidents, func(i diagnosis.Incident) bool { return i.Cause == brief.Cause && i.Culprit == brief.Culprit })
}

// withheld stands for the reasons why files were skipped, which name and may quote them.
func withheld(reasons []error) []error {
	return slices.Repeat([]error{errors.New("the file and the reason are redacted")}, len(reasons))
}

// Reaches reports whether the logs show an incident, or a warning of hygiene, of a severity, or worse.
func (r *Report) Reaches(least catalog.Severity) bool {
	return len(r.Incidents) > 0 && diagnosis.Worse(r.Incidents[0].Severity, least) <= 0 ||
		slices.ContainsFunc(r.Findings, func(f Finding) bool { return !f.blind && diagnosis.Worse(f.Severity, least) <= 0 })
}

// IsBlind reports whether there may have been trouble that the logs cannot show.
func (r *Report) IsBlind() bool {
	return r.Verdict.Status == StatusUnknown || slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.blind })
}
