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
	log := logName{kind, path}.log()
	return e.open(kind, path, written, &advised{Input: e.collector.Analysis().Open(log), advisor: e.advisor, log: log})
}

// replay returns the stream for text that the metrics have counted, or are to skip.
func (e *Exporter) replay(kind frame.Kind, path string, written time.Time) frame.Stream {
	return e.open(kind, path, written, nil)
}

func (e *Exporter) open(kind frame.Kind, path string, written time.Time, metrics decode.Handler) frame.Stream {
	log, summary := e.recent.open(logName{kind, path})
	h := &handler{Exporter: e, to: []decode.Handler{summary}}
	if metrics != nil {
		h.to = append(h.to, metrics)
	}
	return &sizedStream{decode.New(h, e.decoding(kind, written)), e.recent, log}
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

// handler is a decode.Handler that waits for each record's turn, and hands it to one analysis or both.
type handler struct {
	*Exporter
	to []decode.Handler
}

func (h *handler) each(take func(decode.Handler)) {
	h.recent.Lock()
	defer h.recent.Unlock()
	for _, to := range h.to {
		take(to)
	}
}

func (h *handler) Record(r *parser.Record) {
	h.tailer.AwaitTurn(r.Time.Add(-r.Lag))
	h.each(func(to decode.Handler) { to.Record(r) })
}

func (h *handler) Audit(e *audit.Event) {
	h.tailer.AwaitTurn(e.Time)
	h.each(func(to decode.Handler) { to.Audit(e) })
}

func (h *handler) Etcd(r *etcdlog.Record) {
	h.tailer.AwaitTurn(r.Time)
	h.each(func(to decode.Handler) { to.Etcd(r) })
}

func (h *handler) Unparsed(u *parser.Unparsed) { h.each(func(to decode.Handler) { to.Unparsed(u) }) }

// sizedStream counts the bytes of a log that has readers.
type sizedStream struct {
	frame.Stream
	lock sync.Locker
	log  *analysis.Log
}

func (s *sizedStream) Write(data []byte) (int, error) {
	s.lock.Lock()
	s.log.Bytes += int64(len(data))
	s.lock.Unlock()
	return s.Stream.Write(data)
}
