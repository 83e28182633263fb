package collector

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

const referenceIntro = `<!-- Made from the declarations in collector/ and internal/health/ by "make generate". Do not edit. -->

# Metrics

Two facts hold for every number here:

- **Only requests of 500 ms or more are traced.** The histograms hold the slow tail. Count what is over a threshold, and
  never show their quantiles as the API's latency.
- **From Kubernetes 1.31, traces need ~-v=2~** or, for text logs, ~--vmodule=trace=2~. Without them every family about
  slow requests stays at zero. See [~traces_confirmed~](#apiserverlog_traces_confirmed).

## How series behave

- A family whose labels all have fixed values exists at 0 from the start.
- Any other family holds at most ~--metrics.max-series~ label sets. Further events count with their open-ended labels
  set to ~(other)~, so sums stay right. In ~serve~, a full family first drops a series that has been idle for a day.
- ~increase()~ cannot see a series that is born at 1. So Prometheus, known by its scrape-timeout header, reads a new series
  as 0 for ~--metrics.new-series-hold~, and with a state file until the series has been saved. curl gets the true values.
- A backlog that is read with no saved state is a baseline: it is not held, and adds nothing to ~increase()~.
- Until the backlog is read, ~/metrics~ and ~/-/ready~ wait five seconds and then answer 503. A partial total would look like a reset.
- Label values are valid UTF-8 without control characters, cut at 253 bytes.
- Prometheus 3 stores ~le="1.0"~ where Prometheus 2 may store ~le="1"~. The queries below match both.

~serve~ also has the usual ~go_~ and ~process_~ metrics. ~apiserverlog_build_info~ is always 1, with the version,
revision and Go version as labels.
`

func TestMetricsReferenceIsCurrent(t *testing.T) {
	var doc strings.Builder
	doc.WriteString(strings.ReplaceAll(referenceIntro, "~", "`"))
	for _, section := range []struct {
		title string
		table *series.Table
	}{{"From the log", New(Options{}).table}, {"The exporter's own health", health.New().Table}} {
		fmt.Fprintf(&doc, "\n## %s\n", section.title)
		for _, f := range section.table.Families() {
			if f.Answers == "" || !strings.Contains(f.Query, series.Prefix+f.Name) {
				t.Errorf("%s has no query of its own", f.Name)
			}
			describeFamily(&doc, f)
		}
	}
	testlog.Golden(t, "docs/metrics.md", []byte(doc.String()))
}

func describeFamily(doc *strings.Builder, f *series.Family) {
	fmt.Fprintf(doc, "\n### %s%s\n\n*%s.* %s\n", series.Prefix, f.Name, f.Type, f.Help)
	if f.Notes != "" {
		fmt.Fprintf(doc, "\n%s\n", f.Notes)
	}
	if len(f.Labels) > 0 {
		doc.WriteString("\n| Label | Values |\n|---|---|\n")
	}
	for _, l := range f.Labels {
		values := l.Help
		if l.Values != nil {
			values = "`" + strings.Join(l.Values, "`, `") + "`"
		}
		fmt.Fprintf(doc, "| `%s` | %s |\n", l.Name, values)
	}
	if f.Buckets != nil {
		fmt.Fprintf(doc, "\nBuckets, in seconds: %s.\n", strings.ReplaceAll(strings.Trim(fmt.Sprint(f.Buckets), "[]"), " ", ", "))
	}
	fmt.Fprintf(doc, "\n```promql\n# %s\n%s\n```\n", f.Answers, f.Query)
}
