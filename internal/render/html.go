package render

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
)

//go:embed page
var pageFiles embed.FS

// pageParts are the same in every page. All is inside it, so that it loads nothing.
type pageParts struct {
	Style  template.CSS
	Script template.JS
	// policy lets that style and that script run, and nothing else.
	policy   string
	template *template.Template
}

var parts = sync.OnceValue(func() *pageParts {
	join := func(names ...string) string {
		var all strings.Builder
		for _, name := range names {
			text, err := pageFiles.ReadFile("page/" + name)
			if err != nil {
				panic(err)
			}
			// A browser takes the digest after it has made the ends of lines the same.
			all.WriteString(strings.ReplaceAll(string(text), "\r\n", "\n") + "\n")
		}
		return all.String()
	}
	digest := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	style := join("uplot/uPlot.min.css", "page.css")
	script := "/* uPlot:\n" + join("uplot/LICENSE") + "*/\n" + join("uplot/uPlot.iife.min.js",
		"format.js", "view.js", "report.js", "filters.js", "elements.js", "incidents.js", "charts.js", "lanes.js", "timeline.js", "tables.js", "live.js", "header.js", "main.js")
	return &pageParts{
		Style: template.CSS(style), Script: template.JS(script), template: template.Must(template.New("page").Parse(join("page.html"))),
		policy: "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + digest(style) + "; script-src " + digest(script),
	}
})

// LivePolicy is the Content-Security-Policy of a page that asks its own server for news.
func LivePolicy() string { return parts().policy + "; connect-src 'self'" }

// Page is a report as the page shows it. It shares nothing with the summary, which may go on.
type Page struct {
	data pageData
	// plain is for a reader whose scripts are off or blocked.
	plain string
}

// NewPage shows single requests only if the summary has kept its marks.
func NewPage(model *report.Report) *Page {
	var plain strings.Builder
	model.WithTables = true
	_ = Text(&plain, model, false)
	return &Page{newPageData(view{model}), plain.String()}
}

// LinkTo gives a live page the path of the metrics, and the incidents that lie outside its window.
func (p *Page) LinkTo(metrics string, model *report.Report, known []diagnosis.Incident) {
	p.data.Metrics = metrics
	for _, i := range known {
		if i.Harmful() && !slices.ContainsFunc(model.Incidents, func(shown diagnosis.Incident) bool { return shown.ID == i.ID }) {
			line := diagnosis.Incident{ID: i.ID, Severity: i.Severity, Nodes: i.Nodes, Start: i.Start, End: i.End}
			p.data.History = append(p.data.History, pageIncident{Incident: line, Title: i.Title(), Ongoing: model.IsOngoing(&i)})
		}
	}
}

// HTML writes the report as one file that loads nothing.
func HTML(out io.Writer, model *report.Report) error { return NewPage(model).Write(out, false) }

// WriteData writes what a live page asks for to keep itself current. It is no stable format.
func (p *Page) WriteData(out io.Writer) error { return json.NewEncoder(out).Encode(&p.data) }

// Write writes the page. One that is live keeps itself current.
func (p *Page) Write(out io.Writer, live bool) error {
	// This leaves no <, > or & that could end the element around it.
	data, err := json.Marshal(&p.data)
	if err != nil {
		return err
	}
	policy := parts().policy
	if live {
		policy = LivePolicy()
	}
	return parts().template.Execute(out, struct {
		*pageParts
		Policy, Title, Plain string
		Data                 template.JS
		Live                 bool
	}{parts(), policy, p.data.Title, p.plain, template.JS(data), live})
}
