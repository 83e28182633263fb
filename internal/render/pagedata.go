package render

import (
	"bufio"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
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
	Blind    bool           `json:"blind"`
	Redacted bool           `json:"redacted"`
	Live     *report.Live   `json:"live"`
	// Metrics is the path that a live page links to.
	Metrics   string         `json:"metrics"`
	Incidents []pageIncident `json:"incidents"`
	// History is the incidents that a live page knows of outside its window, and Closed is set if that window has ended.
	History  []pageIncident   `json:"history"`
	Closed   bool             `json:"closed"`
	Findings []report.Finding `json:"findings"`
	Facts    []fact           `json:"facts"`
	Baseline []section        `json:"baseline"`
	// Unanswered are the questions that no table answers, with the reason.
	Unanswered []section `json:"unanswered"`

	// Origin is a Unix time in milliseconds, and the report reaches from there to End.
	Origin int64          `json:"origin"`
	End    pageTime       `json:"end"`
	Zones  []pageZone     `json:"zones"`
	Words  []string       `json:"words"`
	Agents []tables.Agent `json:"agents"`

	Lanes      []lane      `json:"lanes"`
	Events     []event     `json:"events"`
	Marks      markColumns `json:"marks"`
	Slow       int64       `json:"slow"`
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

// placeColumns give a place as the words before its number, and that number, which is -1 in a followed log.
type placeColumns struct {
	File    []word   `json:"file"`
	Line    []int64  `json:"line"`
	AuditID []string `json:"auditID"`
}

type pageIncident struct {
	diagnosis.Incident
	Title      string `json:"title"`
	CauseTitle string `json:"causeTitle"`
	ByUser     bool   `json:"byUser"`
	Ongoing    bool   `json:"ongoing"`
	Over       bool   `json:"over"`
	Where      string `json:"where"`
	Markdown   string `json:"markdown"`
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
	b.data = pageData{
		Title: "kube-apiserver log report", Verdict: r.Verdict, Blind: r.IsBlind(), Redacted: r.Redacted,
		Slow: r.Totals.SlowRequests, Live: r.Live, Closed: !r.Until.IsZero(), Facts: r.facts(), Baseline: r.baselineSections(),
	}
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
	b.addLanes()
	b.addMarks()
	b.addRates()
	b.addTables()
	b.addAgents()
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
		} else if !b.Since.IsZero() {
			from = b.Since.Time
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
	// The history of a live page reaches back a month.
	for at := b.Local(from.AddDate(0, -2, 0)).Time; len(b.data.Zones) < mostZones; {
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
		var ticket strings.Builder
		m := markdown{b.view, bufio.NewWriter(&ticket)}
		m.incident(&i)
		m.timeLine(b.Incidents[n : n+1])
		_ = m.out.Flush()
		i = i.Reworded(func(r *diagnosis.Reason) { r.Evidence = b.cite(r.Evidence) })
		i.Command = wording.PlainSpaces(i.Command)
		b.data.Incidents = append(b.data.Incidents, pageIncident{
			i, i.Title(), i.Cause.About().Title, i.ByUser || i.IsUser, b.IsOngoing(&i), b.IsOver(&i), whereOf(&i), strings.TrimLeft(ticket.String(), "\n"),
		})
		if n < mostWithEdges {
			b.edges = append(b.edges, i.Start.Time, i.End.Add(time.Second))
		}
	}
	for _, f := range b.Findings {
		f.Evidence = slices.Clone(f.Evidence)
		for n, e := range f.Evidence {
			f.Evidence[n] = b.cite(e)
		}
		b.data.Findings = append(b.data.Findings, f)
	}
}

// addAgents takes those of the users that a table names.
func (b *pageBuilder) addAgents() {
	for a := range b.Summary.Agents() {
		if b.words[a.User] > 0 && a.Client != "" {
			b.data.Agents = append(b.data.Agents, a)
		}
	}
	slices.SortFunc(b.data.Agents, func(x, y tables.Agent) int {
		return cmp.Or(cmp.Compare(x.User, y.User), cmp.Compare(x.Client, y.Client))
	})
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

// cite puts the whole place, as a reader would copy it, into File.
func (b *pageBuilder) cite(e signal.Evidence) signal.Evidence {
	e.File = wording.PlainSpaces(b.Cite([]signal.Evidence{{File: e.File, Line: e.Line, Offset: e.Offset}}))
	return e
}

func (b *pageBuilder) addPlace(to *placeColumns, at tables.Place, auditID string) {
	number, written := int64(-1), ""
	if at.Line > 0 {
		if number = at.Line; at.File.Flat {
			number = at.Offset
		}
		written = strconv.FormatInt(number, 10)
	}
	file, known := b.files[at.File]
	if !known {
		file = b.word(strings.TrimSuffix(b.cite(b.Evidence(at, "")).File, written))
		b.files[at.File] = file
	}
	to.File, to.Line, to.AuditID = append(to.File, file), append(to.Line, number), append(to.AuditID, signal.Clean(auditID))
}

// microseconds are whole, and so short to write.
func microseconds(s signal.Seconds) int64 { return int64(min(s*1e6, 1<<53) + 0.5) }
