package exporter

import (
	"sync"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/decode"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// follow returns the stream for text that is new.
func (e *Exporter) follow(kind frame.Kind, path string, written time.Time) frame.Stream {
	name := logName{kind, path}
	log := name.log()
	metrics := &advised{Input: e.collector.Analysis().Open(log), advisor: e.advisor, log: log}
	return e.recent.open(name, func(summary *analysis.Input) frame.Stream {
		return decode.New(both{metrics, summary}, e.decoding(kind, written))
	})
}

// replay returns the stream for text that the metrics have counted, or are to skip.
func (e *Exporter) replay(kind frame.Kind, path string, written time.Time) frame.Stream {
	return e.recent.open(logName{kind, path}, func(summary *analysis.Input) frame.Stream {
		return decode.New(summary, e.decoding(kind, written))
	})
}

func (e *Exporter) decoding(kinds frame.Kind, written time.Time) decode.Options {
	// k3s writes the lines of the other programs among the apiserver's.
	for kind, paths := range map[frame.Kind][]string{
		frame.Etcd: e.opts.EtcdPaths, frame.ControllerManager: e.opts.ControllerManagerPaths, frame.Scheduler: e.opts.SchedulerPaths,
	} {
		if kinds&frame.Apiserver != 0 && len(paths) == 0 {
			kinds |= kind
		}
	}
	return decode.Options{Kinds: kinds, Location: e.opts.Location, Written: written}
}

// both is a decode.Handler that lets a line be decoded once for two analyses.
type both struct {
	metrics *advised
	summary *analysis.Input
}

func (b both) Record(r *parser.Record) {
	b.metrics.Record(r)
	b.summary.Record(r)
}

func (b both) Unparsed(u *parser.Unparsed) {
	b.metrics.Unparsed(u)
	b.summary.Unparsed(u)
}

func (b both) Audit(e *audit.Event) {
	b.metrics.Audit(e)
	b.summary.Audit(e)
}

func (b both) Etcd(r *etcdlog.Record) {
	b.metrics.Etcd(r)
	b.summary.Etcd(r)
}

// lockedStream holds a lock during every call that may give records.
type lockedStream struct {
	frame.Stream
	lock sync.Locker
	log  *analysis.Log
}

func (s *lockedStream) locked(call func()) {
	s.lock.Lock()
	defer s.lock.Unlock()
	call()
}

func (s *lockedStream) Write(data []byte) (int, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.log.Bytes += int64(len(data))
	return s.Stream.Write(data)
}

func (s *lockedStream) Entry(e *frame.Entry) { s.locked(func() { s.Stream.Entry(e) }) }
func (s *lockedStream) NextFile()            { s.locked(s.Stream.NextFile) }
func (s *lockedStream) Idle()                { s.locked(s.Stream.Idle) }
func (s *lockedStream) Flush()               { s.locked(s.Stream.Flush) }
