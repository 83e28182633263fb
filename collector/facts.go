package collector

import (
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Analysis returns the stage whose facts the Collector counts.
func (c *Collector) Analysis() *analysis.Analysis { return c.analysis }

// Facts returns what counts the facts of an analysis.
func (c *Collector) Facts() analysis.Consumer { return facts{c} }

// facts hands each fact to the files that answer a question with it.
type facts struct{ *Collector }

func (c facts) Record(f *analysis.Fact) {
	c.table.Lock()
	if f.Overall != nil {
		c.process = *f.Overall
	}
	// Most records are only counted.
	if c.input.record(f.Record); f.Kind > parser.KindRoutine || f.Failure != "" || f.MissingNamespace != "" {
		if f.Traced != nil {
			c.requests.trace(f.Record, f.Traced)
			c.storage.trace(f.Record, f.Traced)
			c.storage.stalled.AddDuration(f.Stalled)
			c.webhooks.trace(f.Traced)
		}
		c.webhooks.record(f.Record)
		c.failures.record(f.Record, f.Failure)
		c.apiserver.record(f.Record)
	}
	c.table.Unlock()
}

func (c facts) Request(q *analysis.Request) {
	c.table.Lock()
	if !q.MayRepeat {
		c.phases.request(q)
	}
	if q.Audited {
		c.input.begin(q.Time)
		c.clients.request(q)
		c.failures.request(q)
	}
	c.table.Unlock()
}

func (c facts) Etcd(f *analysis.EtcdFact) {
	c.table.Lock()
	defer c.table.Unlock()
	c.input.beside(f.Place)
	c.etcd.record(f)
}

func (c facts) Controller(f *analysis.ControllerFact) {
	c.table.Lock()
	defer c.table.Unlock()
	c.input.beside(f.Place)
	c.controllers.record(f)
}

func (c facts) Skipped(log *analysis.Log, reason parser.UnparsedReason) {
	c.table.Lock()
	defer c.table.Unlock()
	c.input.skipped(log.Kind, reason)
}
