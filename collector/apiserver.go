package collector

import (
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// apiserver answers: which apiserver is this, what is it doing, and would we see a slow request?
type apiserver struct {
	events, info, minor, started *series.Vec
	confirmed                    *series.Series
}

func (m *apiserver) declare(t *series.Table) {
	m.events = t.Declare(&series.Family{
		Name: "lifecycle_events_total", Type: series.Counter,
		Help: "Things that the apiserver did, other than fail.",
		Labels: []series.Label{{Name: "event", Values: series.OneOf(
			parser.LifecycleStarted, parser.LifecycleServing, parser.LifecycleShutdown, parser.LifecycleCacheSynced,
			parser.LifecycleAPIRegistered, parser.LifecycleClusterIPAllocated, parser.LifecycleQuotaEvaluatorAdded,
			parser.LifecycleEndpointsReset,
		)}},
	})
	m.info = t.Declare(&series.Family{
		Name: "apiserver_info", Type: series.Gauge, Absent: true,
		Help:   "Always 1, with the version of the apiserver's latest start.",
		Labels: []series.Label{{Name: "version"}},
	})
	m.minor = t.Declare(&series.Family{
		Name: "apiserver_minor_version", Type: series.Gauge, Absent: true,
		Help: "The minor number of that version, such as 34 for v1.34.3.",
	})
	m.started = t.Declare(&series.Family{
		Name: "apiserver_start_time_seconds", Type: series.Gauge, Absent: true,
		Help: "Unix time of the apiserver's latest start.",
	})
	m.confirmed = t.Declare(&series.Family{
		Name: "traces_confirmed", Type: series.Gauge,
		Help:  "1 if the running apiserver is known to write traces, 0 if that is unknown. From 1.31 they need -v=2 or --vmodule=trace=2.",
		Notes: "`--vmodule` leaves no mark, so never page on 0.",
	}).With()
}

func (m *apiserver) record(r *parser.Record) {
	if r.Kind == parser.KindLifecycle {
		m.events.WithOne([]byte(r.Lifecycle)).Add(1)
	}
}

func (m *apiserver) show(known analysis.Process) {
	m.confirmed.SetBool(known.TracesConfirmed)
	if known.Version != "" {
		m.info.Reset()
		m.info.With(known.Version).Set(1)
		m.started.With().SetTime(known.Started)
	}
	if minor, ok := known.Minor(); ok {
		m.minor.With().Set(float64(minor))
	}
}
