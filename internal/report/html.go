package report

import (
	"crypto/sha256"
	_ "embed" // The page's parts.
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
)

var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/timeline.js
	pageScript string
)

// page is what the template shows. All but the time line works without the script.
type page struct {
	*Report
	Facts    []fact
	Sections []section
	// Waterfalls are shown when their mark is chosen.
	Waterfalls []Request
	Chart      chart
	Thinned    string

	Style  template.CSS
	Script template.JS
	// Policy lets the page run its own script, and load nothing at all.
	Policy string
}

// chart is the time line's data. It is in columns, and strings are indexes into Words, to keep the page small.
type chart struct {
	// Times are in milliseconds after Origin, which is on the log's wall clock as if that were UTC.
	Origin    int64    `json:"origin"`
	Span      int64    `json:"span"`
	Zone      string   `json:"zone"`
	Words     []string `json:"words"`
	Kind      []int    `json:"kind"`
	Start     []int64  `json:"start"`
	Length    []int64  `json:"length"`
	What      []int    `json:"what"`
	Who       []int    `json:"who"`
	Where     []string `json:"where"`
	Waterfall []int    `json:"waterfall"`
}

// WriteHTML writes the report as one page that needs no network. It has a time line if Options asked for one.
func (r *Report) WriteHTML(out io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"cite": r.words.cite, "notes": r.requestNotes, "title": Request.title, "label": Step.label, "bar": bar,
		"cause":  func(cause string) string { return causeNames[cause] },
		"isLast": func(i int, cells []string) bool { return i == len(cells)-1 },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	digest := sha256.Sum256([]byte(pageScript))
	r.marks.thin()
	p := page{
		Report: r, Facts: r.facts(), Sections: r.sections(), Waterfalls: r.details, Chart: r.chart(),
		Style: template.CSS(pageStyle), Script: template.JS(pageScript),
		Policy: "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" +
			base64.StdEncoding.EncodeToString(digest[:]) + "'",
	}
	if drawn := int64(len(r.marks.marks)); drawn < r.marks.seen {
		p.Thinned = fmt.Sprintf("%s of %s marks are drawn: of those that lie close together, only the longest. "+
			"Narrow --since and --until to see them all.", number(drawn), number(r.marks.seen))
	}
	return t.Execute(out, p)
}

// extent is a bar's place in its waterfall, in percent.
type extent struct{ Left, Width float64 }

func bar(q Request, s Step) extent {
	share := func(part Seconds) float64 {
		return math.Round(1e4*min(max(float64(part/max(q.Seconds, 1e-9)), 0), 1)) / 100
	}
	return extent{share(s.After), share(s.After+s.Seconds) - share(s.After)}
}

func (r *Report) chart() chart {
	first, last := r.words.first, r.words.last
	if !r.Since.IsZero() && r.Since.After(first) {
		first = r.Since.Time
	}
	if !r.Until.IsZero() && r.Until.Before(last) {
		last = r.Until.Time
	}
	zone, offset := first.Zone()
	c := chart{Origin: first.UnixMilli() + int64(offset)*1000, Span: last.UnixMilli() - first.UnixMilli(), Zone: zone}

	indexes := map[string]int{}
	word := func(text string) int {
		if _, known := indexes[text]; !known {
			indexes[text], c.Words = len(c.Words), append(c.Words, text)
		}
		return indexes[text]
	}
	// Waterfalls count from 1, which leaves 0 for a mark without one.
	waterfallOf := map[int64]int{}
	for i, q := range r.details {
		waterfallOf[q.serial] = i + 1
	}
	for _, m := range r.marks.marks {
		where := ""
		if m.where.File != "" {
			where = r.words.place(m.where)
		}
		if m.target != nil {
			m.what = m.target.phrase()
		}
		c.Kind, c.What, c.Who = append(c.Kind, word(m.kind.String())), append(c.What, word(m.what)), append(c.Who, word(m.who))
		c.Start, c.Length = append(c.Start, m.millis-first.UnixMilli()), append(c.Length, m.length.Milliseconds())
		c.Where, c.Waterfall = append(c.Where, where), append(c.Waterfall, waterfallOf[m.serial])
	}
	return c
}
