package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// tag marks our dashboards, which link to each other by it.
const tag = "apiserver-log-exporter"

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

// classic is the JSON model that Grafana's file provisioning has always read.
type classic = dashboard.Dashboard //nolint:staticcheck // Its successor needs Grafana 12 or later.

// board is one dashboard. All share their variables, links, markers and the panel Log source.
type board struct {
	name        string // Of the file, and the end of the UID.
	title       string
	description string
	banner      panel     // Above everything else, if set.
	needs       status    // What its figures need besides the apiserver's log.
	headline    [3]figure // Beside the two panels that say whether we can see.
	lines       []line
}

// line is one line of panels, which share its width equally.
type line struct {
	heading string // Starts a new section, if set.
	panels  []panel
}

// panel is a chart, table or figure that can be placed on the grid.
type panel interface {
	build(id uint32, at dashboard.GridPos) cog.Builder[dashboard.Panel]
}

const (
	gridWidth      = 24
	bannerHeight   = 5
	headlineHeight = 4
	lineHeight     = 9
)

func (b board) build() (classic, error) {
	//nolint:staticcheck // See classic.
	builder := dashboard.NewDashboardBuilder("API server log / "+b.title).
		Uid("apiserver-log-"+b.name).
		Description(b.description).
		Tags([]string{tag, "kubernetes"}).
		Time("now-1h", "now").
		Refresh("1m").
		Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(labelVariable("cluster", "Cluster", `apiserverlog_messages_total`)).
		WithVariable(labelVariable("job", "Job", `apiserverlog_messages_total{cluster=~"$cluster"}`)).
		WithVariable(labelVariable("instance", "Instance", `apiserverlog_messages_total{cluster=~"$cluster", job=~"$job"}`)).
		Annotation(incidentMarkers()).
		Annotation(restartMarkers()).
		Link(dashboard.NewDashboardLinkBuilder("API server log").
			Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{tag}).IncludeVars(true).KeepTime(true))

	var id, x, y uint32
	place := func(p panel, width, height uint32) {
		id++
		builder.WithPanel(p.build(id, dashboard.GridPos{X: x, Y: y, W: width, H: height}))
		if x += width; x == gridWidth {
			x, y = 0, y+height
		}
	}
	if b.banner != nil {
		place(b.banner, gridWidth, bannerHeight)
	}
	place(logSource, 6, headlineHeight)
	place(b.needs, 6, headlineHeight)
	for _, f := range b.headline {
		place(f, 4, headlineHeight)
	}
	for _, l := range b.lines {
		if l.heading != "" {
			id++
			builder.WithRow(dashboard.NewRowBuilder(l.heading).Id(id).GridPos(dashboard.GridPos{Y: y, W: gridWidth, H: 1}))
			y++
		}
		for _, p := range l.panels {
			place(p, gridWidth/uint32(len(l.panels)), lineHeight)
		}
	}
	model, err := builder.Build()
	if err != nil {
		return classic{}, err
	}
	// The SDK's default would fold these into a menu, and its builders offer no way back.
	model.Links[0].Placement = nil
	for i := range model.Annotations.List {
		model.Annotations.List[i].Placement = nil
	}
	return model, nil
}

// labelVariable offers a label's values. Its "All" also matches series that lack the label.
func labelVariable(name, title, selector string) *dashboard.QueryVariableBuilder {
	query := "label_values(" + selector + ", " + name + ")"
	return dashboard.NewQueryVariableBuilder(name).
		Label(title).
		Datasource(datasource).
		Query(dashboard.StringOrMap{String: &query}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).
		Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).
		IncludeAll(true).
		AllValue(".*").
		Current(dashboard.VariableOption{
			Text:  dashboard.StringOrArrayOfString{String: new("All")},
			Value: dashboard.StringOrArrayOfString{String: new("$__all")},
		})
}

// incidentMarkers shade the time in which an incident was open, also one shorter than a step.
func incidentMarkers() *dashboard.AnnotationQueryBuilder {
	return dashboard.NewAnnotationQueryBuilder().
		Name("Incidents").
		Datasource(datasource).
		Enable(true).
		IconColor("red").
		Expr(by("max", oneIncident, "max_over_time("+series("incident_active")+"[$__interval])") + " == 1").
		Step(minStep).
		TitleFormat("{{cause}}").
		TagKeys("cluster,incident_node,culprit")
}

// restartMarkers stand at the time in the log's "Version:" line, not at the scrape that saw it.
func restartMarkers() *dashboard.AnnotationQueryBuilder {
	return dashboard.NewAnnotationQueryBuilder().
		Name("Restarts").
		Datasource(datasource).
		Enable(true).
		IconColor("purple").
		Expr(by("max", "instance", series("apiserver_start_time_seconds")) + " * 1000").
		UseValueForTime(true).
		TitleFormat("kube-apiserver started").
		TagKeys("cluster").
		TextFormat("{{instance}}")
}
