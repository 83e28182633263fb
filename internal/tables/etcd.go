package tables

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// The sizes of EtcdRequests. One that is neither is only over etcd's own threshold of 100 ms.
const (
	// Large is a range whose response is of a megabyte or more, which size alone makes slow.
	Large = "large"
	// Long is any other that took as long as the apiserver needs to trace a request.
	Long = "long"
	// SQL is a statement of kine, which logs only those of a second or more.
	SQL = "sql"
)

// The remarks of EtcdEvents.
const (
	// Ordinary is what a member's start or stop brings, and Repeated what another line has told of.
	Ordinary = "ordinary"
	Repeated = "repeated"
)

// EtcdTables tell what etcd, or kine, has logged.
type EtcdTables struct {
	EtcdRequests []EtcdRequest `json:"etcd_requests"`
	EtcdEvents   []EtcdEvent   `json:"etcd_events"`
}

// EtcdRequest is the slow requests of one operation on a resource.
type EtcdRequest struct {
	Operation string `json:"operation"`
	Resource  string `json:"resource"`
	Bytes     int64  `json:"bytes"`
	// LargeReads are those that are Large.
	LargeReads int64 `json:"large_reads"`
	// SQL is set for kine's, which have no Bytes.
	SQL bool `json:"sql,omitempty"`
	Timing
}

// EtcdEvent is the events of one kind, each once however many members logged it.
type EtcdEvent struct {
	NamedOccurrences
	SlowestSeconds Seconds `json:"slowest_seconds,omitempty"`
}

// Etcd implements analysis.Consumer.
func (s *Summary) Etcd(f *analysis.EtcdFact) {
	if !s.Window.Touches(f.Time.Add(-f.Took), f.Time) {
		return
	}
	s.at(f.Time).EtcdRecords++
	kind, remark := f.Kind, ""
	switch {
	case kind == etcdlog.SlowRequest:
		s.etcdRequest(f)
		return
	case kind == etcdlog.Other:
		return
	case f.Ordinary:
		remark = Ordinary
	case f.Repeated:
		remark = Repeated
	}
	peer := f.Address
	if len(peer) == 0 {
		peer = f.Peer
	}
	if kind != etcdlog.Compacted {
		s.sign(f.Time)
	}
	if t := s.tally(f.Place, EtcdEvents, peer, []byte(kind), []byte(remark)); t.add(PlaceOf(f.Place), f.Took, nil) {
		t.Text = s.Policy.Keep(f.Text)
	}
}

func (s *Summary) etcdRequest(f *analysis.EtcdFact) {
	const largeBytes, long = 1 << 20, 500 * time.Millisecond
	q, size := &f.Request, ""
	switch {
	case f.SQL:
		size = SQL
	case q.Many && q.Bytes >= largeBytes:
		size = Large
	case f.Took >= long:
		size = Long
	}
	if size != "" {
		s.sign(f.Time)
	}
	t := s.tally(f.Place, EtcdRequests, s.qualified(q.Resource, q.Group, nil), []byte(q.Operation), []byte(size))
	t.Bytes += q.Bytes
	t.add(PlaceOf(f.Place), f.Took, nil)
}

func (s *Summary) fillEtcd(t *Tables) {
	if len(s.analysis.Of(frame.Etcd)) == 0 {
		return
	}
	large := map[string]int64{}
	for _, x := range Sum(s.Slices, EtcdRequests, ByNames(3)) {
		if x.Name(2) == Large {
			large[ByNames(2)(x)] = x.Count
		}
	}
	t.EtcdTables = &EtcdTables{
		EtcdRequests: each(s.rows(t, EtcdRequests, 2, bySeconds), func(x *Tally) EtcdRequest {
			return EtcdRequest{x.Name(1), x.Name(0), x.Bytes, large[ByNames(2)(x)], x.Name(2) == SQL, t.timing(x)}
		}),
		EtcdEvents: each(Sum(s.Slices, EtcdEvents, func(x *Tally) string {
			if x.Name(2) != "" {
				return ""
			}
			return x.Name(1)
		}), func(x *Tally) EtcdEvent { return EtcdEvent{NamedOccurrences{x.Name(1), t.Occurrences(x)}, x.Longest} }),
	}
}
