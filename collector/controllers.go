package collector

import (
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
)

// controllers answers: are the controller manager and the scheduler able to work?
type controllers struct {
	starts, leasesLost, throttled, namespaces *series.Vec
}

func (m *controllers) declare(t *series.Table) {
	// Its values are not listed, as a zero for a program whose log is not read would be false comfort.
	program := []series.Label{{Name: "program"}}
	m.starts = t.Declare(&series.Family{
		Name: "controller_starts_total", Type: series.Counter, Optional: true, Labels: program,
		Help: "Starts of kube-controller-manager and kube-scheduler.",
	})
	m.leasesLost = t.Declare(&series.Family{
		Name: "controller_leases_lost_total", Type: series.Counter, Optional: true, Labels: program,
		Help: "Times that kube-controller-manager or kube-scheduler could not renew its lease, and so stopped leading.",
	})
	m.throttled = t.Declare(&series.Family{
		Name: "controller_throttled_requests_total", Type: series.Counter, Optional: true, Labels: program,
		Help:  "Requests that kube-controller-manager or kube-scheduler logged as held back by its own --kube-api-qps.",
		Notes: "They log only waits of over 1 s, and one in 10 s.",
	})
	m.namespaces = t.Declare(&series.Family{
		Name: "namespace_deletion_failures_total", Type: series.Counter, Optional: true, Labels: []series.Label{{Name: "object_namespace"}},
		Help:  "Attempts of kube-controller-manager to empty a deleted namespace that failed.",
		Notes: "A namespace hangs in Terminating for as long as this rises.",
	})
}

func (m *controllers) record(f *analysis.ControllerFact) {
	count := func(family *series.Vec, event analysis.ControllerEvent) {
		if s := family.With(string(f.Program)); f.Event == event {
			s.Add(1)
		}
	}
	count(m.starts, analysis.ControllerStarted)
	count(m.leasesLost, analysis.LeaseLost)
	count(m.throttled, analysis.Throttled)
	if f.Event == analysis.NamespaceHangs && f.Program == catalog.ControllerManager {
		m.namespaces.With(f.Subject).Add(1)
	}
}
