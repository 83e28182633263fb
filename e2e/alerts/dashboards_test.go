package alerts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// expectedEmpty lists the queries that have nothing to show after the faults, with the reason.
var expectedEmpty = map[string]string{
	"overview.json: What the exporter could not do: A": "the log stayed readable",
	"overview.json: What the exporter could not do: B": "every line was understood",
	"overview.json: What the exporter could not do: C": "no family reached 500 series",
	"overview.json: What the exporter could not do: D": "the state file stayed writable",
}

// capturedFamilies need etcd's log, the audit log or an incident. The captures have those.
var capturedFamilies = regexp.MustCompile(`apiserverlog_(incident_|log_|user_|throttled_|request_phase_|deprecated_|etcd_(slow|served|events|db))`)

// dashboardQuery is a query of a panel or of an annotation.
type dashboardQuery struct {
	id           string
	isStat       bool
	RefID        string
	Name         string // Of an annotation.
	Expr         string
	LegendFormat string
	TextFormat   string
	Instant      bool
	Exemplar     bool
}

type dashboardVariable struct{ Type, Name, Query, AllValue string }

func readDashboard(t *testing.T, path string) ([]dashboardVariable, []dashboardQuery) {
	t.Helper()
	var dashboard struct {
		Templating  struct{ List []dashboardVariable }
		Annotations struct{ List []dashboardQuery }
		Panels      []struct {
			Title, Type string
			Targets     []dashboardQuery
		}
	}
	if err := json.Unmarshal([]byte(harness.ReadFile(t, path)), &dashboard); err != nil {
		t.Fatal(err)
	}
	var queries []dashboardQuery
	for _, q := range dashboard.Annotations.List {
		q.id = filepath.Base(path) + ": " + q.Name
		queries = append(queries, q)
	}
	for _, panel := range dashboard.Panels {
		for _, q := range panel.Targets {
			q.id = filepath.Base(path) + ": " + panel.Title + ": " + q.RefID
			q.isStat = panel.Type == "stat"
			queries = append(queries, q)
		}
	}
	return dashboard.Templating.List, queries
}

// viewer asks Prometheus what Grafana would, for one time range.
type viewer struct {
	prometheus *harness.Prometheus
	from, to   time.Time
	variables  []string // Pairs of $name and value.
	noClusters bool     // The data has no cluster label.
	captures   bool     // It runs the queries on capturedFamilies, in place of the others.
}

func newViewer(p *harness.Prometheus, from, to time.Time) *viewer {
	return &viewer{prometheus: p, from: from, to: to, variables: []string{
		"$__rate_interval", "2m",
		"$__interval", "15s",
		"$__range", fmt.Sprintf("%.0fs", to.Sub(from).Seconds()),
	}}
}

func (v *viewer) params(key, expr string) url.Values {
	start, end := strconv.FormatInt(v.from.Unix(), 10), strconv.FormatInt(v.to.Unix(), 10)
	return url.Values{
		key:     {strings.NewReplacer(v.variables...).Replace(expr)},
		"start": {start}, "end": {end}, "time": {end}, "step": {"15"},
	}
}

var labelValuesCall = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)

// options returns what a variable offers.
func (v *viewer) options(t *testing.T, variable dashboardVariable) []string {
	t.Helper()
	call := labelValuesCall.FindStringSubmatch(variable.Query)
	if call == nil {
		t.Fatalf("variable %s: cannot run %q", variable.Name, variable.Query)
	}
	return harness.PrometheusAPI[[]string](t, v.prometheus, "label/"+call[2]+"/values", v.params("match[]", call[1]))
}

// choose sets a variable. The value is a regular expression inside a PromQL string.
func (v *viewer) choose(name, value string) { v.variables = append(v.variables, "$"+name, value) }

type resultSeries struct{ Metric harness.Labels }

func (v *viewer) run(t *testing.T, q dashboardQuery) []resultSeries {
	t.Helper()
	endpoint := "query_range"
	if q.Instant {
		endpoint = "query"
	}
	return harness.PrometheusAPI[struct{ Result []resultSeries }](t, v.prometheus, endpoint, v.params("query", q.Expr)).Result
}

func (v *viewer) hasAuditIDExemplar(t *testing.T, q dashboardQuery) bool {
	t.Helper()
	type series struct {
		Exemplars []struct{ Labels harness.Labels }
	}
	found := harness.PrometheusAPI[[]series](t, v.prometheus, "query_exemplars", v.params("query", q.Expr))
	return slices.ContainsFunc(found, func(s series) bool { return s.Exemplars[0].Labels["audit_id"] != "" })
}

var legendLabel = regexp.MustCompile(`\{\{(\w+)\}\}`)

func (l *lab) queryDashboards(t *testing.T) {
	v := newViewer(l.Prometheus, l.started, time.Now())
	for _, q := range v.viewAll(t) {
		if q.Exemplar && !v.hasAuditIDExemplar(t, q) {
			t.Errorf("%s has no exemplar with an audit ID", q.id)
		}
	}
	l.expectNoFalseZero(t)
}

// This Prometheus has no rules and scrapes nothing.
func TestDashboardsShowABackfilledLog(t *testing.T) {
	samples := harness.Run(t, harness.ExporterBinary(t), "backfill", harness.RepoPath("testdata/lab/v1.34.3-text-v2.log.gz"))
	data := t.TempDir()
	harness.Run(t, "promtool", "tsdb", "create-blocks-from", "openmetrics",
		harness.WriteFile(t, filepath.Join(t.TempDir(), "samples"), samples), data)
	// The minutes around that log.
	from := time.Date(2026, time.December, 25, 8, 45, 0, 0, time.UTC)
	v := newViewer(harness.StartPrometheusOn(t, data, "{}"), from, from.Add(6*time.Minute))
	v.noClusters = true
	v.viewAll(t)
}

var panelCall = regexp.MustCompile(`(?m)expr: panel\((.+)\)(?: in (\w+))?$`)

func TestDashboardsPassTheirCases(t *testing.T) {
	exprs := map[string]string{}
	for _, path := range glob(t, "dashboards/*.json") {
		_, queries := readDashboard(t, path)
		for _, q := range queries {
			exprs[q.id] = q.Expr
		}
	}
	cases := panelCall.ReplaceAllStringFunc(harness.ReadFile(t, "testdata/dashboards.test.yaml"), func(text string) string {
		call := panelCall.FindStringSubmatch(text)
		expr, found := exprs[strings.ReplaceAll(call[1], "/", ": ")]
		if !found {
			t.Fatalf("there is no query %s", call[1])
		}
		variables := strings.NewReplacer("$cluster", cmp.Or(call[2], ".*"), "$job", ".*", "$instance", ".*", "$__range", "20m")
		return "expr: " + strconv.Quote(variables.Replace(expr))
	})
	harness.Run(t, "promtool", "test", "rules", harness.WriteFile(t, filepath.Join(t.TempDir(), "test.yaml"), cases))
}

// viewAll opens each dashboard with its variables at "All", expects data, and returns the queries.
func (v *viewer) viewAll(t *testing.T) []dashboardQuery {
	t.Helper()
	var all []dashboardQuery
	for _, path := range glob(t, "dashboards/*.json") {
		variables, queries := readDashboard(t, path)
		for _, variable := range variables {
			if variable.Type != "query" {
				continue
			}
			if options := v.options(t, variable); (len(options) > 0) != v.hasLabel(variable.Name) {
				t.Errorf("%s: the variable %s offers %q", path, variable.Name, options)
			}
			v.choose(variable.Name, variable.AllValue)
		}
		queries = slices.DeleteFunc(queries, func(q dashboardQuery) bool { return capturedFamilies.MatchString(q.Expr) != v.captures })
		for _, q := range queries {
			q.Instant = q.Instant && !v.captures // Each capture has a minute of its own.
			v.expectData(t, q)
			if q.isStat {
				v.expectPositive(t, q)
			}
		}
		all = append(all, queries...)
	}
	t.Logf("ran %d queries", len(all))
	return all
}

func (v *viewer) hasLabel(name string) bool { return name != "cluster" || !v.noClusters }

func (v *viewer) expectData(t *testing.T, q dashboardQuery) {
	t.Helper()
	if reason, listed := expectedEmpty[q.id]; listed {
		t.Logf("%s is empty: %s", q.id, reason)
		if len(v.run(t, q)) > 0 {
			t.Errorf("%s has data, although %s", q.id, reason)
		}
		// Without its filter it must find series, or a misspelt name would pass for quiet.
		q.Expr = strings.ReplaceAll(q.Expr, "> 0", ">= 0")
	}
	result := v.run(t, q)
	// etcd logs its size when it compacts, after five minutes, and no capture is that long.
	if len(result) == 0 && q.id != "etcd.json: Database size: A" {
		t.Errorf("%s returns nothing: %s", q.id, q.Expr)
	}
	for _, label := range legendLabel.FindAllStringSubmatch(q.LegendFormat+q.TextFormat, -1) {
		if v.hasLabel(label[1]) && slices.ContainsFunc(result, func(s resultSeries) bool { return s.Metric[label[1]] == "" }) {
			t.Errorf("%s: a series lacks the label %s, which its legend shows", q.id, label[1])
		}
	}
}

// expectPositive wants a figure to have seen the faults. It falls back to 0, also where a name is misspelt.
func (v *viewer) expectPositive(t *testing.T, q dashboardQuery) {
	t.Helper()
	// The first fault may be over five minutes old, and the last only seconds.
	q.Expr = "max_over_time((" + q.Expr + ")[$__range:5s]) > 0"
	if len(v.run(t, q)) == 0 {
		t.Errorf("%s is never above 0: %s", q.id, q.Expr)
	}
}

// expectNoFalseZero looks at the untraced apiserver, which was as slow as the others.
func (l *lab) expectNoFalseZero(t *testing.T) {
	t.Helper()
	_, queries := readDashboard(t, harness.RepoPath("dashboards", "overview.json"))
	v := newViewer(l.Prometheus, l.started, time.Now())
	v.choose("cluster", l.untraced.name)
	v.choose("job", "apiserver-log-exporter")
	v.choose("instance", l.untraced.exporter)
	for figure, wantValue := range map[string]bool{"Slow requests": false, "Storage stalled": false, "Webhook failures": true} {
		i := slices.IndexFunc(queries, func(q dashboardQuery) bool { return q.id == "overview.json: "+figure+", 5 min: A" })
		if i < 0 {
			t.Fatalf("the overview has no figure %q", figure)
		}
		if hasValue := len(v.run(t, queries[i])) > 0; hasValue != wantValue {
			t.Errorf("without traces, %q has a value: %t, want %t", figure, hasValue, wantValue)
		}
	}
}
