package tables

import (
	"cmp"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// The sizes of EtcdRequests. Any other has none.
const (
	// Large is a range whose response is of a megabyte or more, which size alone makes slow.
	Large = "large"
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
	s.grow(f)
	if !s.Window.Touches(f.Time.Add(-f.Took), f.Time) {
		return
	}
	s.at(f.Time).EtcdRecords++
	kind, remark := f.Kind, ""
	switch {
	case s.Only != (Only{}):
		if kind == etcdlog.SlowRequest && s.Only.AuditID != "" {
			s.matchEtcd(f)
		}
		return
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
	}
	if size != "" || f.Took >= long {
		s.sign(f.Time)
	}
	t := s.tally(f.Place, EtcdRequests, s.qualified(q.Resource, q.Group, nil), []byte(q.Operation), []byte(size))
	t.Bytes += q.Bytes
	t.add(PlaceOf(f.Place), f.Took, nil)
}

func (s *Summary) fillEtcd(t *Tables) {
	if len(s.analysis.Of(frame.Etcd)) == 0 || s.Only != (Only{}) {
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

// Growth is the size of a member's database at two times, which are up to two days apart. Its Quota is 0 unless it has been logged.
type Growth struct {
	Earlier, Latest Size
	Quota           int64
	next            Size
}

// Size is that of a database at one time.
type Size struct {
	Bytes int64
	At    Place
}

func (s *Summary) grow(f *analysis.EtcdFact) {
	if f.DBSize+f.Quota == 0 {
		return
	}
	g := cmp.Or(s.growth[f.Place.Source], new(Growth))
	if s.growth[f.Place.Source], g.Quota = g, cmp.Or(f.Quota, g.Quota); f.DBSize == 0 {
		return
	}
	size := Size{f.DBSize, PlaceOf(f.Place)}
	// It shrinks only by a defragmentation, after which it first regains what it needs to work.
	if g.Earlier.Bytes == 0 || size.Bytes < g.Latest.Bytes {
		g.Earlier, g.next = size, size
	} else if f.Time.Sub(g.next.At.Time()) > 24*time.Hour {
		g.Earlier, g.next = g.next, size
	}
	g.Latest = size
}

// Growth returns that of each member that has logged its size.
func (s *Summary) Growth() (all []Growth) {
	for _, member := range s.analysis.Of(frame.Etcd) {
		if g := s.growth[member]; g != nil {
			all = append(all, *g)
		}
	}
	return all
}
