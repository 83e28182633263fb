package collector

import (
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
)

// etcd answers: what does the datastore say of itself?
type etcd struct {
	requests, bytes, txns, fsyncs, events, size, quota *series.Vec
}

func (m *etcd) declare(t *series.Table) {
	group, resource := groupLabel, series.Label{Name: "resource"}
	m.requests = t.Declare(&series.Family{
		Name: "etcd_slow_request_duration_seconds", Type: series.Histogram, Optional: true,
		Buckets: append([]float64{0.1, 0.25}, slowBuckets...),
		Labels: []series.Label{
			{Name: "operation", Values: series.OneOf("range", "txn", "put", "delete", "compact", "lease", "other")}, group, resource,
		},
		Help:  "Duration of etcd's slow applies (over 100 ms), and of kine's slow queries (1 s or more).",
		Notes: "Past 100 in a second, etcd logs only a sample.",
	})
	m.bytes = t.Declare(&series.Family{
		Name: "etcd_slow_request_bytes_total", Type: series.Counter, Optional: true, Labels: []series.Label{group, resource},
		Help: "Size of the responses to etcd's slow applies.",
	})
	m.txns = t.Declare(&series.Family{
		Name: "etcd_served_txn_duration_seconds", Type: series.Histogram, Optional: true, Buckets: slowBuckets,
		Help:  "Duration of the slow transactions (over 300 ms) that this member served, as etcd logs them from 3.5. It needs no traces.",
		Notes: "The same transactions show in `etcd_txn_duration_seconds`: take the larger count, not the sum.",
	})
	m.fsyncs = t.Declare(&series.Family{
		Name: "etcd_slow_fsync_duration_seconds", Type: series.Histogram, Optional: true, Buckets: slowBuckets[2:],
		Help:  "Duration of etcd's slow WAL syncs (over 1 s).",
		Notes: "Their absence does not clear the disk.",
	})
	m.events = t.Declare(&series.Family{
		Name: "etcd_events_total", Type: series.Counter, Optional: true,
		Labels: []series.Label{{Name: "event", Values: series.OneOf(
			etcdlog.Started, etcdlog.Stopping, etcdlog.LeaderChanged, etcdlog.LeaderLost, etcdlog.LeaderTransfer, etcdlog.Election,
			etcdlog.LateHeartbeat, etcdlog.SlowReadIndex, etcdlog.PeerLost, etcdlog.ClockDrift, etcdlog.SpaceAlarm, etcdlog.Compacted,
			etcdlog.CompactFailed, etcdlog.Defragmented, etcdlog.ClientRejected, etcdlog.RequestFailed,
			etcdlog.Died, etcdlog.CertificateRejected, etcdlog.DatabaseFailed,
		)}},
		Help: "Things that etcd, or kine, logged.",
	})
	m.size = t.Declare(&series.Family{
		Name: "etcd_db_size_bytes", Type: series.Gauge, Absent: true, Kept: true,
		Help: "Size of etcd's database as last logged, which from 3.5.12 is at each compaction.",
	})
	m.quota = t.Declare(&series.Family{
		Name: "etcd_db_quota_bytes", Type: series.Gauge, Absent: true, Kept: true,
		Help: "Size at which etcd refuses writes, as it logs at its start.",
	})
}

func (m *etcd) record(f *analysis.EtcdFact) {
	// SQL has no leader and no WAL of etcd's, so a zero would be false comfort.
	if m.requests.Show(); !f.SQL {
		m.bytes.Show()
		m.txns.Show()
		m.fsyncs.Show()
		m.events.Show()
	}
	if f.DBSize > 0 {
		m.size.With().Set(float64(f.DBSize))
	}
	if f.Quota > 0 {
		m.quota.With().Set(float64(f.Quota))
	}
	if f.TxnTook > 0 {
		m.txns.With().Observe(f.TxnTook)
	}
	switch q := &f.Request; f.Kind {
	case etcdlog.Other, etcdlog.SlowConsensus, etcdlog.Defragmenting:
	case etcdlog.SlowRequest:
		m.requests.WithBytes([]byte(q.Operation), q.Group, q.Resource).Observe(f.Took)
		if !f.SQL {
			m.bytes.WithBytes(q.Group, q.Resource).Add(float64(q.Bytes))
		}
	case etcdlog.SlowFsync:
		m.fsyncs.With().Observe(f.Took)
	default:
		if !f.Repeated && !f.Ordinary {
			m.events.With(string(f.Kind)).Add(1)
		}
	}
}
