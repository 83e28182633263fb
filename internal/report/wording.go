package report

import (
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// wording writes times and places as briefly as the input allows.
type wording struct {
	first, last time.Time
	// files maps a path to its base name, unless that is ambiguous.
	files map[string]string
}

func newWording(apiservers []Apiserver) wording {
	w, bases := wording{files: map[string]string{}}, map[string]int{}
	for i, a := range apiservers {
		if i == 0 || a.First.Before(w.first) {
			w.first = a.First.Time
		}
		if i == 0 || a.Last.After(w.last) {
			w.last = a.Last.Time
		}
		for _, file := range a.Files {
			if _, known := w.files[file]; !known {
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

func sameDay(a, b time.Time) bool { return a.Year() == b.Year() && a.YearDay() == b.YearDay() }

func (w wording) dated(t Time, clock string) string {
	if sameDay(w.first, w.last) && sameDay(w.first, t.Time) {
		return t.Format(clock)
	}
	return t.Format("Jan 2 " + clock)
}

func (w wording) clock(t Time) string { return w.dated(t, time.TimeOnly) }

func (w wording) preciseClock(t Time) string { return w.dated(t, time.TimeOnly+".000") }

// during says when some records were written.
func (w wording) during(o Occurrences) string {
	first, last := w.clock(o.First.Time), w.clock(o.Last.Time)
	if first == last {
		return "at " + first
	}
	return "from " + first + " to " + last
}

// place names the file only if there are several.
func (w wording) place(e Evidence) string {
	switch {
	case len(w.files) > 1:
		return w.filePlace(e)
	case e.flat:
		return "byte" + nbsp + strconv.FormatInt(e.Offset, 10)
	}
	return "line" + nbsp + strconv.FormatInt(e.Line, 10)
}

func (w wording) filePlace(e Evidence) string {
	if e.flat {
		return fmt.Sprintf("%s byte"+nbsp+"%d", w.files[e.File], e.Offset)
	}
	return fmt.Sprintf("%s:%d", w.files[e.File], e.Line)
}

// cite lists evidence. It names the file once, and gives times where there are several records to tell apart.
func (w wording) cite(evidence []Evidence) string {
	var parts []string
	for i, e := range evidence {
		place := w.filePlace(e)
		if i > 0 {
			place = w.place(e)
		}
		if len(evidence) > 1 {
			place += nbsp + "(" + w.clock(e.Time) + ")"
		}
		parts = append(parts, place+auditID(e))
	}
	return strings.Join(parts, "; ")
}

func auditID(e Evidence) string {
	if e.AuditID == "" {
		return ""
	}
	return ", audit" + nbsp + "ID" + nbsp + e.AuditID
}

func timeSpan(first, last time.Time) string {
	end := last.Format(time.DateTime + " MST")
	if sameDay(first, last) {
		end = last.Format(time.TimeOnly + " MST")
	}
	return first.Format(time.DateTime) + " to " + end
}

// String joins number and unit with a space that does not break.
func (s Seconds) String() string {
	switch whole := int64(math.Round(float64(s))); {
	case s < 0.9995:
		return fmt.Sprintf("%.0f"+nbsp+"ms", float64(s)*1000)
	case s < 99.95:
		return fmt.Sprintf("%.1f"+nbsp+"s", float64(s))
	case whole < 600:
		return fmt.Sprintf("%d"+nbsp+"s", whole)
	case whole < 2*3600:
		return fmt.Sprintf("%.0f"+nbsp+"min", float64(s)/60)
	}
	return fmt.Sprintf("%.1f"+nbsp+"h", float64(s)/3600)
}

// nbsp holds words together when lines are wrapped. No output keeps it but the page.
const nbsp = "\u00a0"

func plainSpaces(text string) string { return strings.ReplaceAll(text, nbsp, " ") }

func number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func times(n int64) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return number(n) + " times"
}

// percent never rounds a part to nothing or to everything.
func percent(part, whole float64) string {
	switch share := 100 * part / whole; {
	case part <= 0:
		return "0%"
	case share < 1:
		return "<1%"
	case share > 99 && share < 100-1e-6:
		return ">99%"
	default:
		return fmt.Sprintf("%.0f%%", share)
	}
}

func size(bytes int64) string {
	switch b := float64(bytes); {
	case b >= 1e9:
		return fmt.Sprintf("%.1f"+nbsp+"GB", b/1e9)
	case b >= 1e6:
		return fmt.Sprintf("%.1f"+nbsp+"MB", b/1e6)
	case b >= 1e3:
		return fmt.Sprintf("%.0f"+nbsp+"kB", b/1e3)
	}
	return count(bytes, "byte")
}

// list joins the first few items, and counts the rest.
func list(items []string, most int) string {
	if len(items) > most {
		items = append(items[:most:most], number(len(items)-most)+" more")
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func counted(name string, n int64) string { return name + nbsp + "(" + number(n) + ")" }

func (t Target) phrase() string {
	text := t.Verb + " " + t.Resource
	if t.Group != "" {
		text += "." + t.Group
	}
	if t.Subresource != "" {
		text += "/" + t.Subresource
	}
	return text
}

func (q Request) title() string {
	return strings.TrimSpace(q.phrase() + " " + strings.Trim(q.Namespace+"/"+q.Name, "/"))
}

// causeNames are the causes as they read in a sentence.
var causeNames = map[string]string{
	"storage": "storage", "webhook": "webhooks", "request_body": "the client's upload",
	"response": "writing the response", "other": "not explained by the trace",
}

func meanwhile(s Stall) string {
	var parts []string
	for _, e := range s.Meanwhile {
		switch e.Name {
		case events[eventStartUp].name:
			parts = append(parts, "the apiserver's start-up (its first 30"+nbsp+"s)")
		case events[eventShutdown].name:
			parts = append(parts, "the apiserver's shutdown")
		case events[eventAPIRegistered].name:
			parts = append(parts, "a burst of new CRDs or APIs ("+count(e.Count, "registration")+")")
		case events[eventEtcdError].name:
			parts = append(parts, count(e.Count, "etcd error"))
		}
	}
	return list(parts, len(parts))
}
