package etcdlog

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// message is one that has a meaning, known by how it starts.
type message struct {
	prefix string
	kind   Kind
	// took and peer are the words before these values in etcd 3.4's text. Later versions have fields for them.
	took, peer string
	probe      bool
}

var messages = []message{
	{prefix: "apply entries took too long", kind: SlowConsensus, took: "["},
	{prefix: "slow fdatasync", kind: SlowFsync},
	{prefix: "sync duration of ", kind: SlowFsync, took: "duration of"},
	{prefix: "leader failed to send out heartbeat on time", kind: LateHeartbeat},
	{prefix: "failed to send out heartbeat on time", kind: LateHeartbeat, took: "timeout for", peer: ", to"},
	{prefix: "waiting for ReadIndex response took too long", kind: SlowReadIndex},
	{prefix: "timed out waiting for read index response", kind: SlowReadIndex},

	// Every version writes this once as it starts, and before any word of an election.
	{prefix: "newRaft ", kind: Started},
	{prefix: "received signal; shutting down", kind: Stopping},
	{prefix: "closing etcd server", kind: Stopping},
	{prefix: "received terminated signal", kind: Stopping},
	{prefix: "received interrupt signal", kind: Stopping},
	{prefix: "leadership transfer starting", kind: LeaderTransfer},

	{prefix: "lost TCP streaming connection with remote peer", kind: PeerLost},
	{prefix: "lost the TCP streaming connection with peer", kind: PeerLost, peer: "with peer"},
	{prefix: "peer became inactive", kind: PeerLost},
	{prefix: "dropped internal Raft message since sending buffer is full", kind: PeerLost},
	{prefix: "dropped internal raft message to ", kind: PeerLost, peer: "message to"},
	{prefix: "prober detected unhealthy status", kind: PeerLost, probe: true},
	{prefix: "health check for peer ", kind: PeerLost, peer: "for peer", probe: true},
	// The leader asks each member for its version four seconds after its last try, where the prober may take thirty to miss it.
	{prefix: "failed to reach the peer", kind: PeerLost, peer: "of member", probe: true},
	{prefix: "prober found high clock drift", kind: ClockDrift},
	{prefix: "the clock difference against peer ", kind: ClockDrift, peer: "against peer"},

	{prefix: "message exceeded backend quota", kind: SpaceAlarm},
	{prefix: "applying raft message exceeded backend quota", kind: SpaceAlarm},
	{prefix: "alarm NOSPACE raised", kind: SpaceAlarm},
	{prefix: "finished scheduled compaction", kind: Compacted, took: "(took"},
	{prefix: "failed auto periodic compaction", kind: CompactFailed},
	{prefix: "failed auto revision compaction", kind: CompactFailed},
	{prefix: "Failed compaction", kind: CompactFailed},
	{prefix: "defragmenting", kind: Defragmenting},
	{prefix: "finished defragmenting", kind: Defragmented},
	{prefix: "rejected connection", kind: ClientRejected},
	{prefix: "failed to apply request", kind: RequestFailed},
}

// startMessages come between a member's start and its first election.
var startMessages = []string{
	"starting etcd server", "starting server...", "started as single-node", "started to purge file", "starting initial election tick advance",
	"now serving peer/client/metrics", "serving peer traffic", "listening for peers on",
}

// readMessage sets the kind of a message, and what its words tell.
func (r *Record) readMessage(text []byte) {
	for _, m := range messages {
		if !hasPrefix(text, m.prefix) {
			continue
		}
		r.Kind, r.Probe = m.kind, m.probe
		if m.took != "" {
			r.Took = durationOf(wordAfter(text, m.took))
		}
		if m.peer != "" {
			r.Peer = wordAfter(text, m.peer)
		}
		return
	}
	r.Starting = slices.ContainsFunc(startMessages, func(prefix string) bool { return hasPrefix(text, prefix) })
	r.readRaft(bytes.TrimPrefix(text, []byte("raft.node: ")))
}

// readRaft reads "ID did something at term N", which is text in every version.
func (r *Record) readRaft(text []byte) {
	switch did := after(text, " "); {
	case hasPrefix(did, "elected leader "):
		r.Kind, r.Peer = LeaderChanged, wordAfter(did, "leader")
	case hasPrefix(did, "changed leader from "):
		r.Kind, r.Peer = LeaderChanged, wordAfter(did, " to")
	case hasPrefix(did, "lost leader "):
		r.Kind, r.Peer = LeaderLost, wordAfter(did, "leader")
	case hasPrefix(did, "is starting a new election"):
		r.Kind = Election
	case hasPrefix(did, "starts leadership transfer"):
		r.Kind = LeaderTransfer
	default:
		return
	}
	r.Term = numberAfter(text, "at term")
}

// readError takes what a message's error adds to it.
func (r *Record) readError(text []byte) {
	switch {
	case r.Kind == RequestFailed && contains(text, "etcdserver: no space"):
		r.Kind = SpaceAlarm
	case r.Kind == PeerLost && contains(text, "->"):
		r.Address = bytes.TrimSuffix(wordAfter(text, "->"), []byte(":"))
	case r.Kind == PeerLost:
		r.Address = bytes.TrimSuffix(wordAfter(text, "dial tcp"), []byte(":"))
	}
}

// readFailure tells the failures that mean trouble from those of every day, in any format.
func (r *Record) readFailure() {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return contains(r.Text, phrase) })
	}
	switch {
	// The fatal lines of k3s look like kine's.
	case r.Level == parser.Fatal && !r.SQL:
		r.Kind = Died
	case r.Kind == ClientRejected && says("certificate has expired", "expired certificate", "does not match any of DNSNames"):
		r.Kind = CertificateRejected
	case r.Kind == RequestFailed && r.SQL && says("deadline exceeded", "database is locked", "no available dqlite leader", "connection refused", "disk I/O error", "disk is full", "malformed"):
		r.Kind = DatabaseFailed
	}
}

// numberAfter returns 0 where there is none.
func numberAfter(text []byte, mark string) int64 {
	n, err := strconv.ParseUint(string(wordAfter(text, mark)), 10, 63)
	if err != nil {
		return 0
	}
	return int64(n)
}
