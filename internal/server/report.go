package server

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/render"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tailer"
)

const (
	reportPath = "/api/v1/report"

	// maxReaders bounds the memory that slow readers hold.
	maxReaders = 16
	// One report serves all who ask for the same for ten times as long as it took, within these bounds.
	leastFresh, mostFresh, freshFactor = time.Second, 8 * time.Second, 10
	// topRows is report's default for --top.
	topRows = 10

	notice = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark"><link rel="icon" href="data:,">`
	// A Refresh header would not load an address that has a #.
	busyPage = notice + `<title>Busy</title><h1>The report is not ready yet</h1><p>The exporter is running, but it is short of CPU, or many are reading.
This page tries again by itself.</p><script>setTimeout(() => location.reload(), 2000)</script>`
	refusalPage = notice + `<title>No such report</title><h1>No such report</h1><p>%s.</p><p><a href="?">Show what is going on now</a></p>`
)

// Follower is what the live report is made from.
type Follower interface {
	// Report lends the summary of a window. The logs wait meanwhile.
	Report(tables.Window, func(s *tables.Summary, found []diagnosis.Incident, foreign frame.Kind))
	Status() []tailer.Status
	Peers() []report.Peer
	// Incidents are all that are known, with the history.
	Incidents() []diagnosis.Incident
}

// ReportOptions shape the live page and its JSON.
type ReportOptions struct {
	Follower Follower
	// Window is how far back the Follower reaches.
	Window   time.Duration
	Location *time.Location
}

// form is one way to write a report. But for formJSON, it is the value of the page's parameter "as".
type form string

const (
	formPage form = ""
	formFile form = "file"
	formData form = "data"
	formJSON form = "json"
	// formHistory is no report, but the list of incidents.
	formHistory form = "history"
)

type question struct {
	form                   form
	since, until, incident string
}

// answer is gzipped, which takes a tenth of the memory while it is kept and sent.
type answer struct {
	question
	gzipped []byte
	staleAt time.Time
}

// reports makes one report at a time, so that readers cannot take the CPU from the tailer or a scrape.
type reports struct {
	opts          Options
	readers, turn chan struct{}
	// fresh belongs to whoever has the turn.
	fresh []answer
}

func newReports(opts Options) *reports {
	return &reports{opts: opts, readers: make(chan struct{}, maxReaders), turn: make(chan struct{}, 1)}
}

func (s *reports) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "The report can only be read.", http.StatusMethodNotAllowed)
		return
	}
	q := question{form(r.URL.Query().Get("as")), r.URL.Query().Get("since"), r.URL.Query().Get("until"), r.URL.Query().Get("incident")}
	switch {
	case r.URL.Path == reportPath:
		q.form = formJSON
	case r.URL.Path == incidentsPath:
		q = question{form: formHistory}
	case q.form != formFile && q.form != formData:
		q.form = formPage
	}
	window, err := s.window(q)
	if err != nil {
		refuse(w, q.form, err)
		return
	}
	busy := "The exporter is short of CPU, or too many are reading the report. Try again shortly."
	if q.form == formPage {
		busy = busyPage
	}
	var reply http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.reply(w, r, q, window, busy) })
	if q.form == formPage || q.form == formData {
		// The report goes on being made, and is there for the next try. Meanwhile a page can tell a busy exporter from a lost one.
		reply = http.TimeoutHandler(reply, patience, busy)
	}
	w.Header().Set("Retry-After", "2")
	reply.ServeHTTP(w, r)
}

// refuse gives a browser a way back.
func refuse(w http.ResponseWriter, as form, why error) {
	status := http.StatusBadRequest
	if errors.Is(why, errNoIncident) {
		status = http.StatusNotFound
	}
	if as != formPage {
		http.Error(w, why.Error(), status)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; img-src data:; frame-ancestors 'none'")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, refusalPage, html.EscapeString(why.Error()))
}

func (s *reports) reply(w http.ResponseWriter, r *http.Request, q question, window tables.Window, busy string) {
	if !enter(s.readers, w, r, busy) {
		return
	}
	defer func() { <-s.readers }()
	if !enter(s.turn, w, r, busy) {
		return
	}
	gzipped, err := s.answer(q, window)
	if err != nil {
		http.Error(w, "Writing the report: "+err.Error(), http.StatusInternalServerError)
		return
	}
	send(w, r, q.form, gzipped)
}

// window takes a duration to mean so long before now.
func (s *reports) window(q question) (tables.Window, error) {
	if q.incident != "" {
		return s.around(q.incident)
	}
	o, now := s.opts.Report, time.Now()
	since, err := parseBound(q.since, o.Location)
	if err != nil {
		return tables.Window{}, fmt.Errorf("since: %w", err)
	}
	until, err := parseBound(q.until, o.Location)
	if err != nil {
		return tables.Window{}, fmt.Errorf("until: %w", err)
	}
	window, err := tables.NewWindow(since, until, analysis.Interval{Start: now.Add(-o.Window), End: now}, o.Location)
	if window.Until.After(now) {
		// An alert's link reaches into the future, where no log is missing.
		window.Until = time.Time{}
	}
	return window, err
}

// parseBound also takes a Unix time, as that is all that an alert's template can write, and a zone whose + a URL has made a space.
func parseBound(text string, location *time.Location) (tables.Bound, error) {
	const leastSeconds, leastMillis, mostMillis = 1e8, 1e11, 1e14
	if unix, err := strconv.ParseFloat(strings.Replace(text, "e ", "e+", 1), 64); err == nil && unix >= leastSeconds && unix < mostMillis {
		if unix < leastMillis {
			unix *= 1000
		}
		text = time.UnixMilli(int64(unix)).UTC().Format(time.RFC3339Nano)
	} else if strings.Contains(text, "T") && !strings.HasSuffix(text, "UTC") {
		text = strings.Replace(text, " ", "+", 1)
	}
	return tables.ParseBound(text, location)
}

// answer gives up the turn.
func (s *reports) answer(q question, window tables.Window) ([]byte, error) {
	defer func() { <-s.turn }()
	s.fresh = slices.DeleteFunc(s.fresh, func(a answer) bool { return !time.Now().Before(a.staleAt) })
	if i := slices.IndexFunc(s.fresh, func(a answer) bool { return a.question == q }); i >= 0 {
		return s.fresh[i].gzipped, nil
	}
	var out bytes.Buffer
	began := time.Now()
	zipper, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	if err := s.write(zipper, q, window); err != nil {
		return nil, err
	}
	if err := zipper.Close(); err != nil {
		return nil, err
	}
	staleAt := time.Now().Add(min(max(freshFactor*time.Since(began), leastFresh), mostFresh))
	s.fresh = append(s.fresh[max(len(s.fresh)-maxReaders, 0):], answer{q, out.Bytes(), staleAt})
	return out.Bytes(), nil
}

func (s *reports) write(out io.Writer, q question, window tables.Window) error {
	o, as := s.opts.Report, q.form
	if as == formHistory {
		return s.writeHistory(out)
	}
	var r *report.Report
	var page *render.Page
	o.Follower.Report(window, func(recent *tables.Summary, found []diagnosis.Incident, foreign frame.Kind) {
		linked, known := incidents.Find(found, q.incident)
		if known && linked.End.Before(recent.Window.Since) {
			// The history reaches further back than the tables do.
			recent.Window.Since = window.Since
		}
		r = report.New(recent, found, report.Options{Top: topRows, Location: o.Location})
		r.Follow(s.live(r.Wording, foreign))
		if r.Live.Incident = linked.ID; as != formJSON {
			page = render.NewPage(r)
			page.LinkTo((&url.URL{Path: s.opts.TelemetryPath}).EscapedPath(), r, found)
		}
		r.Summary = nil
	})
	switch as {
	case formJSON:
		return render.JSON(out, r)
	case formData:
		return page.WriteData(out)
	}
	return page.Write(out, as == formPage)
}

func (s *reports) live(w tables.Wording, foreign frame.Kind) report.Live {
	o := s.opts.Report
	live := report.Live{Now: signal.Time{Time: time.Now().In(o.Location)}, Logs: []report.FollowedLog{}, Peers: o.Follower.Peers(), Starting: true}
	select {
	case <-s.opts.Ready:
		live.Starting = false
	default:
	}
	path := w.Path
	for _, status := range o.Follower.Status() {
		log := report.FollowedLog{
			Kind: status.Name, State: stateOf(status), Path: path(status.Path), LagBytes: status.LagBytes, Shortened: status.Shortened,
			LastWritten: signal.Time{Time: status.LastData.In(o.Location)},
		}
		if log.State == report.LogFollowed && foreign&status.Kind != 0 {
			log.State = report.LogForeign
		}
		for _, pattern := range status.Patterns {
			log.Patterns = append(log.Patterns, path(pattern))
		}
		if i := slices.IndexFunc(status.Problems, func(p tailer.Problem) bool { return p.HidesLines }); i >= 0 {
			log.Fix = path(status.Problems[i].Fix)
		}
		live.Logs = append(live.Logs, log)
	}
	return live
}

func stateOf(status tailer.Status) report.LogState {
	switch {
	case status.Elsewhere && !status.Found:
		return report.LogElsewhere
	case !status.Found:
		return report.LogMissing
	case !status.Readable:
		return report.LogUnreadable
	}
	return report.LogFollowed
}

func send(w http.ResponseWriter, r *http.Request, as form, gzipped []byte) {
	h := w.Header()
	// Unlike deleting it, this reaches through a TimeoutHandler.
	h["Retry-After"] = nil
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", render.LivePolicy()+"; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	h.Set("Vary", "Accept-Encoding")
	switch as {
	case formJSON, formData, formHistory:
		h.Set("Content-Type", "application/json")
	case formFile:
		h.Set("Content-Disposition", `attachment; filename="apiserver-report-`+time.Now().UTC().Format("20060102T150405Z")+`.html"`)
	}
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		h.Set("Content-Encoding", "gzip")
		_, _ = w.Write(gzipped)
	} else if text, err := gzip.NewReader(bytes.NewReader(gzipped)); err == nil {
		_, _ = io.Copy(w, text)
	}
}
