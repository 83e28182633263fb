// Package incidents turns the diagnosis's incidents into metrics: those of saved
// logs at any time, and those of followed logs, which change as evidence comes.
package incidents

import (
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

// Metrics is a prometheus.Collector.
type Metrics struct {
	*series.Table
	naming users.Naming
	// Person returns the name behind a stand-in.
	Person                            func(string) string
	active, info, hit, total, seconds *series.Vec
}

// NewMetrics returns each cause's counters at zero, so that increase() sees the first incident.
func NewMetrics(naming users.Naming) *Metrics {
	m := &Metrics{Table: series.NewTable(0), naming: naming, Person: func(name string) string { return name }}
	cause := series.Label{Name: "cause", Values: series.OneOf(catalog.Causes()...)}
	culprit, node := series.Label{Name: "culprit"}, series.Label{Name: "incident_node"}
	m.active = m.Declare(&series.Family{
		Name: "incident_active", Type: series.Gauge, Absent: true,
		Help:   "1 while a warning or critical incident is open, and absent otherwise.",
		Notes:  "Harm of under 5 s is only counted.",
		Labels: []series.Label{cause, culprit, node, {Name: "severity"}},
	})
	m.info = m.Declare(&series.Family{
		Name: "incident_info", Type: series.Gauge, Absent: true,
		Help:   "1 for each open incident, with its title and the ID that opens it on the page.",
		Labels: []series.Label{cause, culprit, node, {Name: "id"}, {Name: "title"}},
	})
	m.hit = m.Declare(&series.Family{
		Name: "incident_requests_hit", Type: series.Gauge, Absent: true,
		Help:   "The requests of others that an open incident has slowed or failed so far.",
		Labels: []series.Label{cause, culprit, node},
	})
	m.total = m.Declare(&series.Family{
		Name: "incidents_total", Type: series.Counter,
		Help:   "Warning and critical incidents. One whose cause is not certain counts when it ends, or after a minute.",
		Labels: []series.Label{cause},
	})
	m.seconds = m.Declare(&series.Family{
		Name: "incident_seconds_total", Type: series.Counter,
		Help:   "Time from their first harm to their last.",
		Labels: []series.Label{cause},
	})
	return m
}

// Harmful leaves out the incidents that are only for information, which no metric counts.
func Harmful(found []diagnosis.Incident) []diagnosis.Incident {
	return slices.DeleteFunc(slices.Clone(found), func(i diagnosis.Incident) bool {
		return !i.Harmful()
	})
}

// ShowAt sets the metrics to what the incidents of saved logs had come to at a time.
func (m *Metrics) ShowAt(t time.Time, found []diagnosis.Incident) {
	m.Lock()
	defer m.Unlock()
	m.resetOpen()
	for _, cause := range catalog.Causes() {
		m.total.With(string(cause)).Set(0)
		m.seconds.With(string(cause)).Set(0)
	}
	for _, i := range Harmful(found) {
		if i.Start.After(t) {
			continue
		}
		m.total.With(string(i.Cause)).Add(1)
		m.seconds.With(string(i.Cause)).Add(min(i.End.Sub(i.Start.Time), t.Sub(i.Start.Time)).Seconds())
		if !t.After(i.OverAt()) && !i.Brief() && hasStood(i.Cause, t.Sub(i.Start.Time)) {
			m.activate(&i)
		}
	}
}

// hasStood holds back a cause that is found by ruling others out. The requests that
// would show another, such as large lists, are logged only when they end.
func hasStood(cause catalog.Cause, age time.Duration) bool {
	return age >= diagnosis.OthersShowWithin || !cause.About().Vague && cause != catalog.ApiserverStarved
}

func (m *Metrics) resetOpen() {
	m.active.Reset()
	m.info.Reset()
	m.hit.Reset()
}

func (m *Metrics) activate(i *diagnosis.Incident) {
	cause, culprit, nodes := string(i.Cause), i.Culprit, strings.Join(i.Nodes, ",")
	if i.IsUser {
		culprit = string(m.naming.Name([]byte(m.Person(culprit))))
	}
	if i.IsUser && privacy.IsStandIn(culprit) {
		// Only the exporter on whose node the person was at work knows the name. Another name would be another page.
		culprit = ""
	}
	m.active.With(cause, culprit, nodes, string(i.Severity)).Set(1)
	m.info.With(cause, culprit, nodes, i.ID, i.Cause.About().Title).Set(1)
	m.hit.With(cause, culprit, nodes).Add(float64(i.RequestsHit))
}
