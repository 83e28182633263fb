package collector

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

const referenceIntro = `<!-- Made by "make generate". Do not edit. -->

# Metrics

Every name starts with ~apiserverlog_~. Those that end in ~_total~ are counters, those in ~_duration_seconds~ histograms, and
the others gauges. Request histograms carry an ~audit_id~ as exemplar. [Which log answers what](questions.md) has queries.

## How series behave

- A family holds at most ~--metrics.max-series~ label sets. Further events count under ~(other)~, so sums stay right.
- ~increase()~ cannot see a series that is born at 1, so Prometheus reads a new counter or histogram as 0 for
  ~--metrics.new-series-hold~. curl gets the true values.
- Until the logs on disk have been read, ~/metrics~ answers 503. At a first start they add nothing to ~increase()~.
`

const tracesNote = `Only requests of 500 ms or more are traced, and from Kubernetes 1.31 only with ~-v=2~ or ~--vmodule=trace=2~. So count what is
over a threshold, and never show these quantiles as latency:

~~~promql
# etcd transactions that took over a second
sum(increase((apiserverlog_etcd_txn_duration_seconds_count - max without (le) (apiserverlog_etcd_txn_duration_seconds_bucket{le=~"1(\\.0)?"}))[5m:15s]))
~~~`

func TestMetricsReferenceIsCurrent(t *testing.T) {
	var apiserver, etcd, controllers, audit, reading []*series.Family
	for _, f := range New(Options{}).table.Families() {
		switch {
		case f.Name == "series_overflow_total" || strings.HasSuffix(f.Name, "unparsed_lines_total"):
			reading = append(reading, f)
		case !f.Optional && !f.Kept:
			apiserver = append(apiserver, f)
		case strings.HasPrefix(f.Name, "etcd_"):
			etcd = append(etcd, f)
		case strings.HasPrefix(f.Name, "controller_"), strings.HasPrefix(f.Name, "namespace_deletion"):
			controllers = append(controllers, f)
		default:
			audit = append(audit, f)
		}
	}
	backticks := strings.NewReplacer("=~", "=~", "~", "`")
	var doc strings.Builder
	doc.WriteString(backticks.Replace(referenceIntro))
	for _, section := range []struct {
		title, note string
		families    []*series.Family
	}{
		{"Incidents", "[Causes](causes.md) explains each ~cause~. The command ~metrics~ prints these only with ~--incidents~.", incidents.NewMetrics(users.System).Families()},
		{"From the apiserver's log", tracesNote, apiserver},
		{"From etcd's log", "These are absent until that log is read.", etcd},
		{"From the logs of the controller manager and the scheduler", "These are absent until one of those logs is read.", controllers},
		{"From the audit log", "These lack what the audit policy leaves out. ~user~ and ~culprit~ follow ~--metrics.users~.", audit},
		{"The exporter's own health", "~serve~ also has ~build_info~, and Go's usual metrics.", slices.Concat(health.New().Families(), reading)},
	} {
		fmt.Fprintf(&doc, "\n## %s\n\n%s\n\n| Metric | Meaning |\n|---|---|\n", section.title, backticks.Replace(section.note))
		for _, f := range section.families {
			if strings.HasSuffix(f.Name, "_total") != (f.Type == series.Counter) || strings.HasSuffix(f.Name, "_duration_seconds") != (f.Type == series.Histogram) {
				t.Errorf("the name %s does not tell that it is a %s", f.Name, f.Type)
			}
			doc.WriteString(describeFamily(f))
		}
	}
	testlog.Golden(t, "docs/metrics.md", []byte(doc.String()))
}

func describeFamily(f *series.Family) string {
	// These values are well known, or have a page of their own.
	unlisted := []string{"verb", "family", "level"}
	name, meaning := f.Name, strings.TrimSpace(f.Help+" "+f.Notes)
	var labels []string
	for _, l := range f.Labels {
		labels = append(labels, l.Name)
		if l.Values != nil && !slices.Contains(unlisted, l.Name) && !strings.HasPrefix(f.Name, "incident") {
			meaning += fmt.Sprintf(" `%s`: %s.", l.Name, strings.Join(l.Values, ", "))
		}
	}
	if labels != nil {
		name += "{" + strings.Join(labels, ",") + "}"
	}
	return fmt.Sprintf("| `%s` | %s |\n", name, meaning)
}
