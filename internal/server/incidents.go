package server

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

const incidentsPath = "/api/v1/incidents"

var errNoIncident = errors.New("this exporter has no incident with that ID, or at its time. It keeps the latest hundred of 30 days, and needs --state.file to keep them across a restart")

// history is what incidentsPath answers.
type history struct {
	SchemaVersion int              `json:"schema_version"`
	Incidents     []listedIncident `json:"incidents"`
}

type listedIncident struct {
	diagnosis.Incident
	Title   string `json:"title"`
	Ongoing bool   `json:"ongoing"`
}

func isOngoing(i *diagnosis.Incident) bool { return i.Down || time.Now().Before(i.OverAt()) }

// writeHistory puts the latest first.
func (s *reports) writeHistory(out io.Writer) error {
	h := history{report.SchemaVersion, []listedIncident{}}
	for _, i := range incidents.Harmful(s.opts.Report.Follower.Incidents()) {
		h.Incidents = append(h.Incidents, listedIncident{i.In(s.opts.Report.Location), i.Title(), isOngoing(&i)})
	}
	slices.SortStableFunc(h.Incidents, func(a, b listedIncident) int { return b.Start.Compare(a.Start.Time) })
	return json.NewEncoder(out).Encode(h)
}

// around returns the window of the incident that a link names, which stays open for as long as the incident does.
func (s *reports) around(id string) (tables.Window, error) {
	const margin = 5 * time.Minute
	i, known := incidents.Find(s.opts.Report.Follower.Incidents(), id)
	if !known {
		return tables.Window{}, errNoIncident
	}
	window := tables.Window{Since: i.Start.Add(-margin), Until: i.OverAt().Add(margin)}
	if i.Down || window.Until.After(time.Now()) {
		window.Until = time.Time{}
	}
	return window, nil
}
