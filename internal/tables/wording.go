package tables

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// Wording writes times and places as briefly as the input allows.
type Wording struct {
	// First and Last are the times of the earliest and the latest record.
	First, Last time.Time
	// files maps a path to its base name, unless that is ambiguous.
	files map[string]string
	// paths are as the policy shows them, and flat are those in which only an offset finds a record.
	paths  map[string]string
	flat   map[string]bool
	policy *privacy.Policy
	zone   *time.Location
}

// Wording returns that for the Summary's logs. A nil zone means UTC.
func (s *Summary) Wording(zone *time.Location) (w Wording) {
	span := s.analysis.Span()
	w.zone = cmp.Or(zone, time.UTC)
	w.First, w.Last, w.files = span.Start.In(w.zone), span.End.In(w.zone), map[string]string{}
	w.paths, w.flat, w.policy = map[string]string{}, map[string]bool{}, s.Policy
	bases := map[string]int{}
	for _, source := range s.analysis.Sources {
		for _, f := range source.Log.Files {
			if file := w.Path(f.Name); w.files[file] == "" {
				w.flat[file] = f.Flat
				w.files[file] = filepath.Base(file)
				bases[filepath.Base(file)]++
			}
		}
	}
	for file, base := range w.files {
		if bases[base] > 1 {
			w.files[file] = file
		}
	}
	return w
}

// Path returns a file's as the report shows it.
func (w Wording) Path(file string) string {
	if w.paths[file] == "" {
		w.paths[file] = w.policy.Show(catalog.Path, privacy.Clean(file))
	}
	return w.paths[file]
}

// NameOf returns a source's, which is that of its file or else of its node.
func (w Wording) NameOf(s *analysis.Source) string {
	if s.Name == "stdin" || strings.HasSuffix(s.Log.Origin.Log, s.Name) {
		return w.Path(s.Name)
	}
	return w.policy.Show(catalog.NodeName, privacy.Clean(s.Name))
}

// Zone is the one in which the report shows its times.
func (w Wording) Zone() *time.Location { return w.zone }

// Local puts a time in the report's zone.
func (w Wording) Local(t time.Time) Time { return Time{Time: t.In(w.zone)} }

// Evidence returns a place as the report shows it. It has no File if the place has none.
func (w Wording) Evidence(at Place, auditID string) Evidence {
	if at.File == nil {
		return Evidence{}
	}
	e := Evidence{File: w.Path(at.File.Name), Line: at.Line, Offset: at.Offset, AuditID: signal.Clean(auditID)}
	if at.Micros != 0 {
		e.Time = w.Local(at.Time())
	}
	return e
}

func sameDay(a, b time.Time) bool { return a.Year() == b.Year() && a.YearDay() == b.YearDay() }

func (w Wording) dated(t Time, clock string) string {
	if sameDay(w.First, w.Last) && sameDay(w.First, t.Time) {
		return t.Format(clock)
	}
	return t.Format("Jan 2 " + clock)
}

// Clock has a date only if the logs span several.
func (w Wording) Clock(t Time) string { return w.dated(t, time.TimeOnly) }

// PreciseClock adds milliseconds.
func (w Wording) PreciseClock(t Time) string { return w.dated(t, time.TimeOnly+".000") }

// During says when some records were written.
func (w Wording) During(o Occurrences) string {
	first, last := w.Clock(o.First.Time), w.Clock(o.Last.Time)
	if first == last {
		return "at " + first
	}
	return "from " + first + " to " + last
}

// Place names the file only if there are several.
func (w Wording) Place(e Evidence) string {
	switch {
	case len(w.files) != 1 || w.files[e.File] == "" || e.Line == 0:
		return w.filePlace(e)
	case w.flat[e.File]:
		return "byte" + wording.Nbsp + strconv.FormatInt(e.Offset, 10)
	}
	return "line" + wording.Nbsp + strconv.FormatInt(e.Line, 10)
}

// filePlace gives no line for a followed log, whose numbers a rotation makes untrue.
func (w Wording) filePlace(e Evidence) string {
	switch file := cmp.Or(w.files[e.File], e.File); {
	case e.Line == 0:
		return file
	case w.flat[e.File]:
		return fmt.Sprintf("%s byte"+wording.Nbsp+"%d", file, e.Offset)
	default:
		return fmt.Sprintf("%s:%d", file, e.Line)
	}
}

// Cite lists evidence. It names the file once, and gives times where there are several records to tell apart.
func (w Wording) Cite(evidence []Evidence) string {
	var parts []string
	for i, e := range evidence {
		place := w.filePlace(e)
		if i > 0 {
			place = w.Place(e)
		}
		if len(evidence) > 1 {
			place += wording.Nbsp + "(" + w.Clock(e.Time) + ")"
		}
		parts = append(parts, place+AuditID(e))
	}
	return strings.Join(parts, "; ")
}

// AuditID goes after a place, and is empty if the evidence has none.
func AuditID(e Evidence) string {
	if e.AuditID == "" {
		return ""
	}
	return ", audit" + wording.Nbsp + "ID" + wording.Nbsp + e.AuditID
}

// TimeSpan has dates and the zone.
func TimeSpan(first, last time.Time) string {
	end := last.Format(time.DateTime + " MST")
	if sameDay(first, last) {
		end = last.Format(time.TimeOnly + " MST")
	}
	return first.Format(time.DateTime) + " to " + end
}

// CauseNames are the causes as they read in a sentence.
var CauseNames = map[string]string{
	"storage": "storage", "webhook": "webhooks", "request_body": "the client's upload",
	"response": "writing the response", "other": "not explained by the trace",
}

// Others says what else went on during the stall.
func (s Stall) Others() string {
	var parts []string
	for _, e := range s.Meanwhile {
		switch e.Name {
		case eventStartUp:
			parts = append(parts, "the apiserver's start-up (its first 30"+wording.Nbsp+"s)")
		case eventShutdown:
			parts = append(parts, "the apiserver's shutdown")
		case eventAPIRegistered:
			parts = append(parts, "a burst of new CRDs or APIs ("+wording.Count(e.Count, "registration")+")")
		case eventEtcdError:
			parts = append(parts, wording.Count(e.Count, "etcd error"))
		}
	}
	return wording.List(parts, len(parts))
}

// Window is empty if the whole log is reported on.
func (t *Tables) Window() string {
	const layout = time.DateTime + " MST"
	switch {
	case t.Since.IsZero() && t.Until.IsZero():
		return ""
	case t.Until.IsZero():
		return "from " + t.Since.Format(layout) + " on"
	case t.Since.IsZero():
		return "up to " + t.Until.Format(layout)
	}
	return "from " + TimeSpan(t.Since.Time, t.Until.Time)
}

// ListShares joins the first few, each with its count.
func ListShares(shares []Share, most int) string {
	names := make([]string, len(shares))
	for i, s := range shares {
		names[i] = wording.Counted(s.Name, s.Count)
	}
	return wording.List(names, most)
}
