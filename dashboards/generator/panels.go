package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/heatmap"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// neutral is Grafana's colour for plain text. A low number is never green: it may be blindness.
const neutral = "text"

// minStep makes $__rate_interval two minutes or more, whatever the data source's settings say.
const minStep = "30s"

// clusterLegend starts each legend. Grafana leaves it blank where there is no such label.
const clusterLegend = "{{cluster}} "

// about is what every panel tells its reader.
type about struct {
	title       string
	description string
	empty       string // Shown in place of "No data": what no data means here.
}

type query struct{ expr, legend string }

func target(index int, expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId(string(rune('A' + index))).Datasource(datasource).Expr(expr)
}

func thresholds(steps ...dashboard.Threshold) *dashboard.ThresholdsConfigBuilder {
	return dashboard.NewThresholdsConfigBuilder().
		Mode(dashboard.ThresholdsModeAbsolute).
		Steps(append([]dashboard.Threshold{{Color: neutral}}, steps...))
}

func newStat(a about, id uint32, at dashboard.GridPos) *stat.PanelBuilder {
	return stat.NewPanelBuilder().
		Id(id).GridPos(at).Title(a.title).Description(a.description).NoValue(a.empty).Datasource(datasource).
		Orientation(common.VizOrientationAuto).
		GraphMode(common.BigValueGraphModeNone).
		ColorMode(common.BigValueColorModeValue).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"last"}))
}

// figure is one number, as of the end of the time range.
type figure struct {
	about
	expr   string
	unit   string
	warnAt float64 // Or 0, where no value is bad in itself.
}

func (f figure) build(id uint32, at dashboard.GridPos) cog.Builder[dashboard.Panel] {
	var steps []dashboard.Threshold
	if f.warnAt > 0 {
		steps = append(steps, dashboard.Threshold{Value: &f.warnAt, Color: "orange"})
	}
	return newStat(f.about, id, at).
		Unit(f.unit).
		Thresholds(thresholds(steps...)).
		WithTarget(target(0, f.expr).Instant())
}

// status is a word for each instance: that of the first state that holds. Only the last state is good.
type status struct {
	about
	states []state
}

type state struct {
	text, color string
	when        string // Has a series for each instance in this state.
}

// expr gives each instance the number of its state, counted from 1.
func (s status) expr() string {
	var terms []string
	for i, st := range s.states {
		terms = append(terms, fmt.Sprintf("%s * %d", by("group", "instance", st.when), i+1))
	}
	return strings.Join(terms, " or ")
}

func (s status) build(id uint32, at dashboard.GridPos) cog.Builder[dashboard.Panel] {
	words := dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: map[string]dashboard.ValueMappingResult{}}
	for i, st := range s.states {
		words.Options[strconv.Itoa(i+1)] = dashboard.ValueMappingResult{Text: &st.text, Color: &st.color}
	}
	return newStat(s.about, id, at).
		Unit(units.NoUnit).
		TextMode(common.BigValueTextModeValueAndName).
		Thresholds(thresholds()).
		Mappings([]dashboard.ValueMapping{{ValueMap: &words}}).
		WithTarget(target(0, s.expr()).LegendFormat(clusterLegend + "{{instance}}").Instant())
}

// chart draws series over time.
type chart struct {
	about
	queries []query
	unit    string
	stacked bool // Only where the series add up to something.
}

func (c chart) build(id uint32, at dashboard.GridPos) cog.Builder[dashboard.Panel] {
	var targets []cog.Builder[variants.Dataquery]
	for i, q := range c.queries {
		targets = append(targets, target(i, q.expr).LegendFormat(clusterLegend+q.legend).Interval(minStep).Range())
	}
	builder := timeseries.NewPanelBuilder().
		Id(id).GridPos(at).Title(c.title).Description(c.description).NoValue(c.empty).Datasource(datasource).
		Targets(targets).
		Unit(c.unit).
		Min(0).
		FillOpacity(10).
		ShowPoints(common.VisibilityModeNever).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone)).
		Legend(common.NewVizLegendOptionsBuilder().
			ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
	if c.stacked {
		builder.FillOpacity(60).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
	}
	return builder
}

// durations draws a histogram's buckets over time, with its exemplars.
type durations struct {
	about
	buckets growth
}

func (d durations) build(id uint32, at dashboard.GridPos) cog.Builder[dashboard.Panel] {
	// A heatmap has one series for each bucket, so the chosen clusters are added up.
	expr := "sum by (le) (" + perMinute("le", d.buckets) + ")"
	// Grafana's heatmap discards the standard options, the unit and the text for no value among them.
	return heatmap.NewPanelBuilder().
		Id(id).GridPos(at).Title(d.title).Description(d.description + ` "No data" means: ` + d.empty + ".").Datasource(datasource).
		CellValues(heatmap.NewCellValuesBuilder().Unit(units.CountsPerMinute)).
		Calculate(false).
		Tooltip(heatmap.NewHeatmapTooltipBuilder().Mode(common.TooltipDisplayModeSingle)).
		YAxis(heatmap.NewYAxisConfigBuilder().Unit(units.Seconds)).
		WithTarget(target(0, expr).
			Format(prometheus.PromQueryFormatHeatmap).LegendFormat("{{le}}").Interval(minStep).Exemplar(true).Range())
}

// ranking is a table of label sets, the largest value first.
type ranking struct {
	about
	expr   string
	column string
	unit   string
	link   string // A label that holds a URL, if set.
}

type dataLink struct {
	Title       string `json:"title"`
	URL         string `json:"url"`
	TargetBlank bool   `json:"targetBlank"`
}

// organizeOptions configure Grafana's "organize" transformation.
type organizeOptions struct {
	Exclude struct {
		Time bool `json:"Time"`
	} `json:"excludeByName"`
	Rename struct {
		Value string `json:"Value"`
	} `json:"renameByName"`
}

func (r ranking) build(id uint32, at dashboard.GridPos) cog.Builder[dashboard.Panel] {
	var organize organizeOptions
	organize.Exclude.Time = true
	organize.Rename.Value = r.column
	builder := table.NewPanelBuilder().
		Id(id).GridPos(at).Title(r.title).Description(r.description).NoValue(r.empty).Datasource(datasource).
		Unit(r.unit).
		// The text for an empty panel would also fill each cell of an empty label, such as the core group.
		OverrideByFieldType("string", []dashboard.DynamicConfigValue{
			{Id: "noValue", Value: "-"}, {Id: "unit", Value: units.String},
		}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: organize}).
		Footer(common.NewTableFooterOptionsBuilder().Show(false).Reducer([]string{"sum"})).
		SortBy([]cog.Builder[common.TableSortByFieldState]{
			common.NewTableSortByFieldStateBuilder().DisplayName(r.column).Desc(true),
		}).
		WithTarget(target(0, r.expr).Format(prometheus.PromQueryFormatTable).Instant())
	if r.link != "" {
		builder.OverrideByName(r.link, []dashboard.DynamicConfigValue{
			{Id: "links", Value: []dataLink{{Title: "Open", URL: "${__value.raw}", TargetBlank: true}}},
		})
	}
	return builder
}
