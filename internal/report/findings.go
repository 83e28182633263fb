package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

// Finding is something that the logs cannot show, a matter of hygiene, or the sum of a table.
// It never makes the verdict "problems": only an incident does.
type Finding struct {
	Kind     string            `json:"kind"`
	Severity catalog.Severity  `json:"severity"`
	Summary  string            `json:"summary"`
	Next     string            `json:"next,omitempty"`
	Evidence []signal.Evidence `json:"evidence"`
	// Incident is the index of the one that all of it is a part of. It then has that one's severity.
	Incident *int `json:"incident,omitempty"`

	// topic stands for the finding in the verdict. Harmless findings have none.
	topic string
	// blind marks what the log cannot tell.
	blind bool
}

// finder draws the findings from a report's numbers.
type finder struct {
	*Report
	// unread says why, for each skipped file that may hold records.
	unread  []error
	fetched bool
	// notes are what the judge has found worth a word, but no incident.
	notes []diagnosis.Incident
}

func (j finder) find() {
	// Within a severity this order stands: what limits all the rest, causes before their effects, and advice last.
	j.Findings = []Finding{}
	for _, find := range []func(){
		j.emptyWindow, j.partialWindow, j.stoppedForGood, j.unreadFiles, j.unreadInput, j.removedAPIs, j.fillingDatabase, j.judgesNotes, j.runs, j.slowness, j.webhooks, j.failures,
		j.namespaces, j.unknownMessages, j.noTraces, j.noRequests, j.parallelStarts, j.timeJumps, j.wrongZone,
	} {
		find()
	}
	slices.SortStableFunc(j.Findings, func(a, b Finding) int { return diagnosis.Worse(a.Severity, b.Severity) })
	j.Verdict = j.verdict()
}

func (j finder) add(f Finding, evidence ...signal.Evidence) {
	evidence = slices.DeleteFunc(append([]signal.Evidence{}, evidence...), func(e signal.Evidence) bool { return e.File == "" })
	slices.SortStableFunc(evidence, func(a, b signal.Evidence) int { return a.Time.Compare(b.Time.Time) })
	f.Evidence, f.Severity = slices.Compact(evidence), cmp.Or(f.Severity, catalog.Info)
	j.Findings = append(j.Findings, f)
}

// sum adds the finding of a table that is not empty. An incident with signals of some kinds has it only if all of it lies in that incident's time.
func (j finder) sum(kind, topic string, o tables.Occurrences, summary string, kinds ...catalog.Kind) {
	const near = 15 * time.Second
	if o.Count == 0 {
		return
	}
	f := Finding{Kind: kind, topic: topic, Summary: summary}
	if index := slices.IndexFunc(j.Incidents, func(i diagnosis.Incident) bool {
		return i.Start.Sub(o.First.Time.Time) <= near && o.Last.Time.Sub(i.End.Time) <= near &&
			slices.ContainsFunc(kinds, func(k catalog.Kind) bool { return slices.Contains(i.Kinds, k) })
	}); index >= 0 && !slices.ContainsFunc(j.Incidents[index+1:], func(i diagnosis.Incident) bool {
		return i.Harmful() && i.Start.Before(o.Last.Time.Time) && i.End.After(o.First.Time.Time)
	}) {
		f.Incident, f.Severity = &index, j.Incidents[index].Severity
	}
	j.add(f, o.First, o.Last)
}

func (j finder) judgesNotes() {
	for _, n := range j.notes[:min(len(j.notes), j.Top)] {
		j.add(Finding{Kind: n.Finding, topic: strings.ReplaceAll(n.Finding, "_", " "), Summary: n.Summary, Next: n.Next}, n.Evidence[0].Evidence)
	}
}

// Symptoms returns the findings that are a part of the incident at an index. Those of none have the index -1.
func (r *Report) Symptoms(index int) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return *cmp.Or(f.Incident, new(-1)) != index })
}
