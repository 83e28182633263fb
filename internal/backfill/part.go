package backfill

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Part is the samplers of the logs. It is a pipeline.Consumer.
type Part struct {
	h        *History
	analysis analysis.Analysis
	samplers map[*analysis.Source]*sampler
	pipeline.Judged
	latest *sampler
	logs   map[string]*logLines
}

// logLines finds a sampler for the lines of a log that are no records. Each goes with the record before it.
type logLines struct {
	latest *sampler
	// early counts those that came before the first record.
	early map[parser.UnparsedReason]int
}

// NewPart starts the History afresh.
func (h *History) NewPart() *Part {
	h.Close()
	*h = History{stepMillis: h.stepMillis, labels: h.labels, metrics: h.metrics, maxSamples: h.maxSamples, changes: changeFile{limit: h.changes.limit}}
	p := &Part{h: h, samplers: map[*analysis.Source]*sampler{}, logs: map[string]*logLines{}}
	p.analysis.Apart = true
	p.analysis.Attach(p)
	p.Judged = pipeline.Judge(&p.analysis, nil)
	return p
}

// Analysis implements pipeline.Consumer.
func (p *Part) Analysis() *analysis.Analysis { return &p.analysis }

func (p *Part) linesOf(log *analysis.Log) *logLines {
	if p.logs[log.Origin.Log] == nil {
		p.logs[log.Origin.Log] = &logLines{early: map[parser.UnparsedReason]int{}}
	}
	return p.logs[log.Origin.Log]
}

// at returns what counts the facts of a source at a time.
func (p *Part) at(source *analysis.Source, t time.Time) analysis.Consumer {
	if p.latest == nil || p.latest.source != source {
		if p.latest = p.samplers[source]; p.latest == nil {
			p.latest = newSampler(p.h, source)
			p.samplers[source], p.h.open = p.latest, append(p.h.open, p.latest)
		}
		lines := p.linesOf(source.Log)
		lines.latest = p.latest
		for reason, count := range lines.early {
			for range count {
				p.latest.facts.Skipped(source.Log, reason)
			}
		}
		clear(lines.early)
	}
	p.latest.advance(t)
	return p.latest.facts
}

// Record implements analysis.Consumer.
func (p *Part) Record(f *analysis.Fact) {
	if f.Overall != nil {
		f.Overall = new(f.Source.Process())
	}
	if f.Traced != nil {
		// No exemplar is written, and they would be most of a histogram's memory.
		defer func(id []byte) { f.Traced.AuditID = id }(f.Traced.AuditID)
		f.Traced.AuditID = nil
	}
	p.at(f.Source, f.Time).Record(f)
}

// Request implements analysis.Consumer.
func (p *Part) Request(q *analysis.Request) { p.at(q.Source, q.Time).Request(q) }

// Etcd implements analysis.Consumer.
func (p *Part) Etcd(f *analysis.EtcdFact) { p.at(f.Place.Source, f.Time).Etcd(f) }

// Controller implements analysis.Consumer.
func (p *Part) Controller(f *analysis.ControllerFact) {
	p.at(f.Place.Source, f.Place.Time).Controller(f)
}

// Skipped implements analysis.Consumer.
func (p *Part) Skipped(log *analysis.Log, reason parser.UnparsedReason) {
	if lines := p.linesOf(log); lines.latest == nil {
		lines.early[reason]++
	} else {
		lines.latest.facts.Skipped(log, reason)
	}
}
