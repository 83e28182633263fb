// Package cluster serves this node's blocks of signals, and fetches those of its peers. It neither elects nor judges.
package cluster

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// These bound what a peer can make us hold, and what we hold for it.
const (
	// maxCells are two minutes of a very busy node, and servedFor is how far back a quiet one's blocks are served.
	maxCells, servedFor            = 12_000, 15 * time.Minute
	usualReplyBytes, maxReplyBytes = 512 << 10, 8 << 20
	// cellsPerSecond is several times what a node gives in a storm. A peer that sends more is asked less often.
	cellsPerSecond = 2000
	// maxAddresses are those of one name, and maxLogs those of one node.
	maxAddresses, maxNodes, maxLogs = 16, 32, 16
)

// Options are the flags about peers.
type Options struct {
	Node string
	// Peers are each HOST:PORT.
	Peers         []string
	WebConfigFile string
	Logger        *zap.Logger
	// Blind says why this node's logs may hide trouble, or "".
	Blind func() string
}

// Cluster is what one exporter knows of the others. It is safe for concurrent use.
type Cluster struct {
	opts Options
	// run tells this process from every other.
	run string

	lock sync.Mutex
	// own are the latest blocks of this node, of which the first has the number first.
	own             []signal.Block
	ownCells, first int
	// told are its incidents.
	told []incidents.Outline
	// key makes the stand-ins.
	key []byte
	// names are the latest addresses of each of Options.Peers.
	names  map[string][]string
	peers  map[string]*peer
	nodes  map[string]*node
	shared signal.Names
}

// New takes the key of the stand-ins, and the addresses that the last run had found.
func New(opts Options, key []byte, remembered map[string][]string) *Cluster {
	c := &Cluster{
		opts: opts, run: rand.Text(), key: key,
		names: map[string][]string{}, peers: map[string]*peer{}, nodes: map[string]*node{opts.Node: {}},
	}
	for _, name := range opts.Peers {
		c.names[name] = remembered[name]
	}
	return c
}

// Remembered returns what New is to be given after a restart.
func (c *Cluster) Remembered() map[string][]string {
	c.lock.Lock()
	defer c.lock.Unlock()
	return maps.Clone(c.names)
}

// AwaitAnswers waits a moment for the peers' first answers.
func (c *Cluster) AwaitAnswers() {
	isNew := func(p report.Peer) bool { return p.Problem == notAsked }
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline) && slices.ContainsFunc(c.Peers(), isNew); {
		time.Sleep(50 * time.Millisecond)
	}
}

const notAsked = "it has no address yet, or has not answered yet"

// Peers returns each node once, this one among them.
func (c *Cluster) Peers() []report.Peer {
	c.lock.Lock()
	defer c.lock.Unlock()
	var all []report.Peer
	for _, p := range c.peers {
		all = append(all, p.Peer)
	}
	for name, addresses := range c.names {
		if len(addresses) == 0 {
			all = append(all, report.Peer{Address: name, State: report.PeerSilent, Problem: notAsked})
		}
	}
	all = append(all, report.Peer{Node: c.opts.Node, State: report.PeerSelf})
	// Of a node's addresses the one that has answered last counts, as its new pod's does.
	slices.SortFunc(all, func(a, b report.Peer) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), b.LastHeard.Compare(a.LastHeard.Time), cmp.Compare(a.Address, b.Address))
	})
	all = slices.CompactFunc(all, func(a, b report.Peer) bool { return a.Node != "" && a.Node == b.Node })
	for i, p := range all {
		if all[i].Minutes = []report.Minute{}; c.nodes[p.Node] != nil {
			all[i].Minutes = append(all[i].Minutes, c.nodes[p.Node].minutes...)
		}
	}
	return all
}
