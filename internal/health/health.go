// Package health holds the metrics that tell whether the exporter itself can be trusted.
package health

import (
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
)

// SourceError is what went wrong with a log file.
type SourceError string

// The values are those of the reason label.
const (
	// Open is a file or directory that exists but cannot be opened.
	Open SourceError = "open"
	// Read is a read that failed.
	Read SourceError = "read"
	// Truncated is a file that was cut or overwritten with no copy beside it.
	Truncated SourceError = "truncated"
	// Lost is a file that was removed, or whose archive is damaged, before we are sure to have read it all.
	Lost SourceError = "lost"
)

var reasonLabel = series.Label{Name: "reason", Values: series.OneOf(Open, Read, Truncated, Lost)}

// Metrics is a prometheus.Collector. Its methods are safe for concurrent use.
type Metrics struct {
	*series.Table
	// Log is the apiserver's.
	*Log
	saveErrors *series.Series
	// These are for the other logs.
	logUp, logLag, logErrors *series.Vec
	peers                    *series.Vec
}

// Log is the metrics of one log.
type Log struct {
	table   *series.Table
	up, lag *series.Series
	// Only the apiserver's log has bytes and rotations.
	bytes, rotations *series.Series
	errors           func(SourceError) *series.Series
}

// New returns the metrics at zero.
func New() *Metrics {
	t := series.NewTable(0)
	apiserver := &Log{
		table: t,
		up: t.Declare(&series.Family{
			Name: "source_up", Type: series.Gauge,
			Help: "1 if a log matches --source.path and all that match can be read. At 0 the other metrics may stand still.",
		}).With(),
		lag: t.Declare(&series.Family{
			Name: "source_lag_bytes", Type: series.Gauge,
			Help: "Bytes of log that are waiting to be read.",
		}).With(),
		bytes: t.Declare(&series.Family{
			Name: "source_read_bytes_total", Type: series.Counter,
			Help: "Bytes of log read, after decompression.",
		}).With(),
		rotations: t.Declare(&series.Family{
			Name: "source_rotations_total", Type: series.Counter,
			Help: "Times that reading went on in the successor of a rotated or truncated file.",
		}).With(),
	}
	errors := t.Declare(&series.Family{
		Name: "source_errors_total", Type: series.Counter,
		Help:   "Problems with log files, by reason.",
		Notes:  "`truncated` and `lost` mean that lines may be gone; one `lost` follows each edit of the static pod.",
		Labels: []series.Label{reasonLabel},
	})
	apiserver.errors = func(reason SourceError) *series.Series { return errors.With(string(reason)) }
	log := series.Label{Name: "log", Values: []string{"etcd", "audit", "controller-manager", "scheduler"}}
	return &Metrics{
		Table: t, Log: apiserver,
		logUp: t.Declare(&series.Family{
			Name: "log_up", Type: series.Gauge, Absent: true, Labels: []series.Label{log},
			Help:  "1 if a file matches the flag of another log than the apiserver's, and all that match can be read.",
			Notes: "It is 0 where that program runs elsewhere.",
		}),
		logLag: t.Declare(&series.Family{
			Name: "log_lag_bytes", Type: series.Gauge, Absent: true, Labels: []series.Label{log},
			Help: "Bytes of such a log that are waiting to be read.",
		}),
		logErrors: t.Declare(&series.Family{
			Name: "log_errors_total", Type: series.Counter, Absent: true, Labels: []series.Label{log, reasonLabel},
			Help: "Problems with the files of such a log, by reason.",
		}),
		peers: t.Declare(&series.Family{
			Name: "peers", Type: series.Gauge, Absent: true, Labels: []series.Label{{Name: "state"}},
			Help:  "The exporters of --cluster.peer, by how they stand with this one.",
			Notes: "The logs of one that is neither `self` nor `answering` are missing from the incidents.",
		}),
		saveErrors: t.Declare(&series.Family{
			Name: "state_save_errors_total", Type: series.Counter,
			Help: "Times that --state.file could not be written.",
		}).With(),
	}
}

// AddLog starts the series of another log than the apiserver's.
func (m *Metrics) AddLog(name string) *Log {
	m.Lock()
	defer m.Unlock()
	for _, reason := range reasonLabel.Values {
		m.logErrors.With(name, reason)
	}
	return &Log{
		table: m.Table, up: m.logUp.With(name), lag: m.logLag.With(name),
		errors: func(reason SourceError) *series.Series { return m.logErrors.With(name, string(reason)) },
	}
}

// SetPeers takes the state of each.
func (m *Metrics) SetPeers(states []string) {
	m.Lock()
	defer m.Unlock()
	m.peers.Reset()
	for _, state := range states {
		m.peers.With(state).Add(1)
	}
}

// CountSaveError counts a failure to write the state file.
func (m *Metrics) CountSaveError() { m.add(m.saveErrors, 1) }

// SetUp says whether the log can be read.
func (l *Log) SetUp(up bool) {
	l.table.Lock()
	defer l.table.Unlock()
	l.up.SetBool(up)
}

// SetLag says how many bytes are waiting.
func (l *Log) SetLag(bytes int64) {
	l.table.Lock()
	defer l.table.Unlock()
	l.lag.Set(float64(bytes))
}

// CountBytes counts bytes read.
func (l *Log) CountBytes(n int64) { l.add(l.bytes, float64(n)) }

// CountRotation counts a move to a file's successor.
func (l *Log) CountRotation() { l.add(l.rotations, 1) }

// CountError counts a problem with a log file.
func (l *Log) CountError(reason SourceError) {
	l.table.Lock()
	defer l.table.Unlock()
	l.errors(reason).Add(1)
}

func (l *Log) add(s *series.Series, n float64) {
	if s == nil {
		return
	}
	l.table.Lock()
	defer l.table.Unlock()
	s.Add(n)
}
