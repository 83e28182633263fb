package exporter

import (
	"net/http"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/cluster"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// join must follow the restoring of the state.
func (e *Exporter) join(remembered map[string][]string) {
	if len(e.opts.Peers) > 0 {
		opts := cluster.Options{Node: e.opts.Node, Peers: e.opts.Peers, WebConfigFile: e.opts.WebConfigFile, Logger: e.opts.Logger, Blind: e.blind}
		e.judge.cluster = cluster.New(opts, e.recent.summary.Policy.Key, remembered)
	}
}

// blind keeps peers from taking the silence of a log that is not being read for health.
func (e *Exporter) blind() string {
	select {
	case <-e.ready:
	default:
		return "it is still reading what was logged before it started"
	}
	for _, log := range e.judge.status() {
		if !log.Found && !log.Elsewhere || log.Found && !log.Readable || log.LagBytes >= behindBytes {
			return "its " + log.Name + " log is missing, unreadable or far ahead of it"
		}
	}
	return ""
}

// Signals returns the route that peers ask.
func (e *Exporter) Signals() http.Handler {
	if e.judge.cluster == nil {
		return http.NotFoundHandler()
	}
	return e.judge.cluster
}

// Peers returns how each exporter of the cluster stands. Any goroutine may call it.
func (e *Exporter) Peers() []report.Peer {
	if e.judge.cluster == nil {
		return []report.Peer{}
	}
	return e.judge.cluster.Peers()
}

// receive takes the peers' blocks. What comes after its minute has been judged for good is left out: alone, it would look like another incident.
// The peer's outlines tell of what it showed.
func (j *judge) receive(now time.Time) {
	if j.cluster == nil {
		return
	}
	blocks, gaps := j.cluster.Receive(j.recent.summary.Policy)
	for _, g := range gaps {
		j.Miss(g)
	}
	for _, b := range blocks {
		if j.IsLate(b) {
			j.Miss(signal.Gap{Node: b.Cells[0].Node, From: b.Start, To: b.Start + time.Second})
			continue
		}
		j.Take(b)
		j.news = true
		for i := range b.Cells {
			last := signal.TimeOf(b.Cells[i].Last)
			if last.After(j.newest) {
				j.newest, j.read = last, now
			}
			if b.Cells[i].Program == catalog.Audit && last.After(j.heard) {
				j.heard = last
			}
		}
	}
}

// all returns the incidents that we know, and those of which only a peer does.
func (j *judge) all() []diagnosis.Incident {
	if j.cluster == nil {
		return j.tracker.All()
	}
	return incidents.WithPeers(j.tracker.All(), j.cluster.Outlines(), time.Now())
}
