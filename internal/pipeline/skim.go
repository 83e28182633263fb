package pipeline

import (
	"bytes"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// skimmer is a decode.Handler that tells savedlog what it needs to know of each record.
type skimmer struct {
	see    func(*savedlog.Record)
	record savedlog.Record
}

func (s *skimmer) Record(r *parser.Record) {
	// Unlike klog, traces and the etcd client write the year.
	dated := r.Kind == parser.KindTrace || bytes.Contains(r.Source, []byte("retry_interceptor"))
	s.record = savedlog.Record{Kind: frame.Apiserver, Time: r.Time, Dated: dated, Ours: onlyKubeApiserverWrites(r)}
	if r.Guessed {
		s.record.Guess = r.Program
	}
	if r.Program == frame.UnknownProgram {
		s.record.API, s.record.Server = r.ShowsAPI(), r.ShowsServer()
	} else {
		s.record.Ours = false
	}
	s.see(&s.record)
}

func (s *skimmer) Audit(e *audit.Event) {
	s.record = savedlog.Record{Kind: frame.Audit, Time: e.Time, Dated: true}
	s.see(&s.record)
}

func (s *skimmer) Etcd(r *etcdlog.Record) {
	s.record = savedlog.Record{Kind: frame.Etcd, Time: r.Time, Dated: true, Zone: r.Zone}
	s.see(&s.record)
}

func (*skimmer) Unparsed(*parser.Unparsed) {}

// onlyKubeApiserverWrites leaves out what aggregated apiservers write too: they serve no core group and no leases.
func onlyKubeApiserverWrites(r *parser.Record) bool {
	if r.Kind == parser.KindTrace {
		q := r.Trace.Request
		return q != nil && (len(q.Group) == 0 || string(q.Resource) == "leases")
	}
	return r.Lifecycle == parser.LifecycleClusterIPAllocated || r.Lifecycle == parser.LifecycleEndpointsReset
}
