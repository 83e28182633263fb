package render

import (
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// pageData is what the page's script draws. To keep it small, long lists are in columns, and their strings are indexes into Words.
type pageData struct {
	Title    string         `json:"title"`
	Verdict  report.Verdict `json:"verdict"`
	Redacted bool           `json:"redacted"`
	Live     *report.Live   `json:"live"`
	// Metrics is the path that a live page links to.
	Metrics   string         `json:"metrics"`
	Incidents []pageIncident `json:"incidents"`
	Findings  []pageFinding  `json:"findings"`
	Facts     []fact         `json:"facts"`
	Baseline  []section      `json:"baseline"`
	// Unanswered are the questions that no table answers, with the reason.
	Unanswered []section `json:"unanswered"`

	// Origin is a Unix time in milliseconds, and the report reaches from there to End.
	Origin int64      `json:"origin"`
	End    pageTime   `json:"end"`
	Zones  []pageZone `json:"zones"`
	Words  []string   `json:"words"`

	Lanes      []lane      `json:"lanes"`
	Events     []event     `json:"events"`
	Marks      markColumns `json:"marks"`
	Thinned    string      `json:"thinned"`
	Waterfalls []waterfall `json:"waterfalls"`
	Rates      rateColumns `json:"rates"`
	Tables     []pageTable `json:"tables"`
}

// pageTime is in milliseconds after the origin, and word an index into the words.
type (
	pageTime int64
	word     int
)

// pageZone is how the report's clock is set from a time on. So the page needs no zones of the browser's.
type pageZone struct {
	From    pageTime `json:"from"`
	Name    string   `json:"name"`
	Seconds int      `json:"seconds"`
}

// citation is where to find a record.
type citation struct {
	Time    *pageTime `json:"time,omitempty"`
	Place   string    `json:"place,omitempty"`
	AuditID string    `json:"auditID,omitempty"`
}

// placeColumns give a place as the words before its number, and that number.
type placeColumns struct {
	File    []word   `json:"file"`
	Line    []int64  `json:"line"`
	AuditID []string `json:"auditID"`
}

type pageIncident struct {
	Title      string               `json:"title"`
	Cause      catalog.Cause        `json:"cause"`
	Culprit    string               `json:"culprit"`
	IsUser     bool                 `json:"isUser"`
	Severity   catalog.Severity     `json:"severity"`
	Confidence diagnosis.Confidence `json:"confidence"`
	Start      pageTime             `json:"start"`
	End        pageTime             `json:"end"`
	Ongoing    bool                 `json:"ongoing"`
	Over       bool                 `json:"over"`
	Summary    string               `json:"summary"`
	Next       string               `json:"next"`
	Command    string               `json:"command"`
	Evidence   []pageReason         `json:"evidence"`
	Victims    []diagnosis.Victim   `json:"victims"`
	Missing    []string             `json:"missing"`
	Hit        string               `json:"hit"`
	Findings   []pageFinding        `json:"findings"`
}

type pageReason struct {
	Text string   `json:"text"`
	At   citation `json:"at"`
}

type pageFinding struct {
	Severity catalog.Severity `json:"severity"`
	Summary  string           `json:"summary"`
	Next     string           `json:"next"`
	Evidence []citation       `json:"evidence"`
}

// pageBuilder fills a pageData.
type pageBuilder struct {
	view
	data  pageData
	words map[string]word
	files map[*analysis.File]word
	// edges are where the worst incidents begin and end, so that a table can be narrowed to just one.
	edges []time.Time
}

func newPageData(r view) pageData {
	b := &pageBuilder{view: r, words: map[string]word{}, files: map[*analysis.File]word{}}
	b.data = pageData{Title: "kube-apiserver log report", Verdict: r.Verdict, Redacted: r.Redacted, Live: r.Live, Facts: r.facts(), Baseline: r.baselineSections()}
	if len(r.Apiservers) == 1 {
		b.data.Title += " on " + r.Apiservers[0].Name
	} else if len(r.Apiservers) > 1 {
		b.data.Title += " on " + wording.Count(len(r.Apiservers), "apiserver")
	}
	if questions := r.questionSections(); len(questions) > 0 && len(questions[len(questions)-1].Rows) > 0 {
		b.data.Unanswered = questions[len(questions)-1:]
	}
	b.word("")
	b.addSpan()
	b.addIncidents()
	b.data.Findings = b.findings(-1)
	b.addLanes()
	b.addMarks()
	b.addRates()
	b.addTables()
	return b.data
}

// addSpan takes the part of the window that the logs cover, or else all of it.
func (b *pageBuilder) addSpan() {
	const mostZones = 100
	from, to := b.First, b.Last
	if b.Live != nil {
		if from, to = b.Live.Now.Add(-time.Minute), b.Live.Now.Time; len(b.Summary.Slices) > 0 {
			first, _ := b.Summary.Slices[0].Span()
			from = slices.MinFunc([]time.Time{from, first}, time.Time.Compare)
		}
	}
	if b.Since.After(from) {
		from = b.Since.Time
	}
	if !b.Until.IsZero() && b.Until.Before(to) {
		to = b.Until.Time
	}
	if to.Before(from) {
		from, to = to, from
	}
	b.data.Origin = from.UnixMilli()
	b.data.End = b.time(to)
	for at := b.Local(from.AddDate(0, 0, -1)).Time; len(b.data.Zones) < mostZones; {
		name, seconds := at.Zone()
		b.data.Zones = append(b.data.Zones, pageZone{b.time(at), name, seconds})
		if _, at = at.ZoneBounds(); at.IsZero() || at.After(to.AddDate(0, 0, 1)) {
			return
		}
	}
}

func (b *pageBuilder) addIncidents() {
	const mostWithEdges = 10
	for n, i := range b.Incidents {
		incident := pageIncident{
			Title: i.Title(), Cause: i.Cause, Culprit: i.Culprit, IsUser: i.IsUser, Severity: i.Severity, Confidence: i.Confidence,
			Start: b.time(i.Start.Time), End: b.time(i.End.Time), Ongoing: b.IsOngoing(&i), Over: b.IsOver(&i),
			Summary: strings.TrimSpace(i.Summary + " " + whereOf(&i)), Next: i.Next, Command: wording.PlainSpaces(i.Command), Victims: i.Victims, Missing: i.Missing,
			Hit: i.Hit, Findings: b.findings(n),
		}
		for _, reason := range slices.Concat(i.Evidence, changesOf(&i), effectsOf(&i)) {
			incident.Evidence = append(incident.Evidence, pageReason{reason.Text, b.cite(reason.Evidence)})
		}
		if b.data.Incidents = append(b.data.Incidents, incident); n < mostWithEdges {
			b.edges = append(b.edges, i.Start.Time, i.End.Add(time.Second))
		}
	}
}

// findings are those that the incident at an index explains, or with -1 the rest.
func (b *pageBuilder) findings(incident int) []pageFinding {
	findings := []pageFinding{}
	for _, f := range b.Symptoms(incident) {
		finding := pageFinding{Severity: f.Severity, Summary: f.Summary, Next: f.Next, Evidence: []citation{}}
		for _, e := range f.Evidence {
			finding.Evidence = append(finding.Evidence, b.cite(e))
		}
		findings = append(findings, finding)
	}
	return findings
}

func (b *pageBuilder) time(t time.Time) pageTime { return pageTime(t.UnixMilli() - b.data.Origin) }

func (b *pageBuilder) micros(unix int64) pageTime { return pageTime(unix/1000 - b.data.Origin) }

func (b *pageBuilder) word(text string) word {
	w, known := b.words[text]
	if !known {
		w = word(len(b.data.Words))
		b.words[text], b.data.Words = w, append(b.data.Words, text)
	}
	return w
}

func (b *pageBuilder) cite(e signal.Evidence) citation {
	if e.File == "" {
		return citation{}
	}
	c := citation{AuditID: e.AuditID}
	if !e.Time.IsZero() {
		c.Time = new(b.time(e.Time.Time))
	}
	e.AuditID = ""
	c.Place = wording.PlainSpaces(b.Cite([]signal.Evidence{e}))
	return c
}

func (b *pageBuilder) addPlace(to *placeColumns, at tables.Place, auditID string) {
	file, known := b.files[at.File]
	if !known {
		file = b.word(strings.TrimRight(b.cite(b.Evidence(at, "")).Place, "0123456789"))
		b.files[at.File] = file
	}
	if at.File != nil && at.File.Flat {
		at.Line = at.Offset
	}
	to.File, to.Line, to.AuditID = append(to.File, file), append(to.Line, at.Line), append(to.AuditID, signal.Clean(auditID))
}

// microseconds are whole, and so short to write.
func microseconds(s signal.Seconds) int64 { return int64(min(s*1e6, 1<<53) + 0.5) }
