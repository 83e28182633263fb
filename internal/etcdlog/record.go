// Package etcdlog turns the lines of etcd, and of kine and k8s-dqlite in its place, into typed records.
package etcdlog

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Record is one line of a datastore's log. It and its slices are valid only while it is being handled.
type Record struct {
	Time     time.Time
	Position parser.Position
	Level    parser.Level
	// Pod is the member's, where a prefix, a title or an export names it.
	Pod string
	// Zone is how far east of UTC the line's own time was, in seconds.
	Zone int
	// Container is as in parser.Record.
	Container string
	// Text is the message, with its error if it has one. It never holds a stored value.
	Text []byte
	// SQL is set for a line of kine or k8s-dqlite.
	SQL bool

	// Starting is set for other lines of a start, which tell of it where the log has lost the line of kind Started.
	Starting bool

	Kind Kind
	// Fault is set for a message of the catalogue, in a record of any kind.
	Fault parser.Fault
	// Took is the duration of a slow request, sync, compaction or defragmentation, or how late a heartbeat was.
	Took time.Duration
	// Request is set for SlowRequest.
	Request Request
	// Peer is the other member's ID, or the new leader's. Address is where it could not be reached.
	Peer, Address []byte
	// Probe is set for a PeerLost that is a failed check, which a peer that has never been up fails too.
	Probe bool
	// Step is the step of a SlowConsensus that took longest, and Took is that step's.
	Step []byte
	// Term is that of a LeaderChanged or an Election, or 0.
	Term int64
	// DBSize and Quota are in bytes, or 0 where the line does not tell.
	DBSize, Quota int64
	// TxnTook is the whole time of a transaction that this member served, where its apply leaves out the wait for the disk and for raft.
	TxnTook time.Duration
}

// Request is a slow call of the datastore.
type Request struct {
	// Operation is range, txn, put, delete, compact, lease or other.
	Operation       string
	Key             []byte
	Group, Resource []byte
	// Many is set for a range over more than one key.
	Many bool
	// Count and Bytes are those of the response.
	Count, Bytes int64
}

// Kind is what a record means. The values of events are those of the event label.
type Kind string

// These are not events.
const (
	Other Kind = ""
	// SlowRequest stands for a slow call, and comes once for it however many lines it wrote.
	SlowRequest Kind = "slow_request"
	SlowFsync   Kind = "slow_fsync"
	// SlowConsensus is a trace of a write that waited for raft, or of a read that waited for its index.
	SlowConsensus Kind = "slow_consensus"
	// Defragmenting is the start of what Defragmented ends. The member serves nothing between them.
	Defragmenting Kind = "defragmenting"
)

// The events.
const (
	Started        Kind = "started"
	Stopping       Kind = "stopping"
	LeaderChanged  Kind = "leader_changed"
	LeaderLost     Kind = "leader_lost"
	LeaderTransfer Kind = "leader_transfer"
	Election       Kind = "election"
	LateHeartbeat  Kind = "late_heartbeat"
	SlowReadIndex  Kind = "slow_read_index"
	PeerLost       Kind = "peer_lost"
	ClockDrift     Kind = "clock_drift"
	SpaceAlarm     Kind = "space_alarm"
	Compacted      Kind = "compacted"
	CompactFailed  Kind = "compact_failed"
	Defragmented   Kind = "defragmented"
	ClientRejected Kind = "client_rejected"
	RequestFailed  Kind = "request_failed"
	// Died is a panic or a fatal error.
	Died Kind = "died"
	// CertificateRejected is a ClientRejected that no port scan or probe brings about.
	CertificateRejected Kind = "certificate_rejected"
	// DatabaseFailed is a RequestFailed of kine or k8s-dqlite that is the database's fault, and not the client's.
	DatabaseFailed Kind = "database_failed"
)
