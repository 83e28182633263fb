package cluster

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// node is what has come from one, through all its addresses and restarts.
type node struct {
	run   string
	next  int
	heard time.Time
	// behind is how far its clock is behind ours, in whole seconds.
	behind time.Duration
	// latest is the last second that each of its logs has told of, by its clock. Those up to told had come from an earlier run.
	latest, told map[signal.Origin]signal.Moment
	// inbox waits for Receive.
	inbox      []signal.Block
	inboxCells int
	gap        signal.Gap
	minutes    []report.Minute
	incidents  []incidents.Outline
}

// take keeps the blocks of a reply that have not come before.
func (c *Cluster) take(p *peer, h header, blocks []signal.Block, sent, answered time.Time) error {
	c.lock.Lock()
	defer c.lock.Unlock()
	outlines := h.Incidents[:min(len(h.Incidents), incidents.MaxOutlines)]
	h.Node, h.Incidents = signal.Clean(h.Node), nil
	maps.DeleteFunc(c.nodes, func(name string, n *node) bool {
		return name != c.opts.Node && time.Since(n.heard) > report.MinutesKept
	})
	isTwin := h.Node == c.opts.Node && h.Run != c.run
	for _, other := range c.peers {
		isTwin = isTwin || other != p && other.Node == h.Node && other.latest.Run != h.Run && (other.State == report.PeerAnswering || other.State == report.PeerBlind)
	}
	n := c.nodes[h.Node]
	switch {
	case isTwin:
		p.Node = ""
		return incompatible{errors.New("another exporter has its --cluster.node, " + h.Node)}
	case n == nil && len(c.nodes) >= maxNodes:
		return incompatible{errors.New("too many nodes have answered")}
	case n == nil:
		n = &node{latest: map[signal.Origin]signal.Moment{}}
		c.nodes[h.Node] = n
	}
	p.Node, p.LastHeard.Time, p.latest, n.heard = h.Node, answered, h, answered
	if h.Run == c.run {
		return nil
	}
	if n.run != h.Run {
		// It reads its logs again from before its start.
		n.run, n.next, n.told = h.Run, 0, maps.Clone(n.latest)
	}
	// It read its clock at some time between the two.
	from, to := signal.MomentOf(sent), signal.MomentOf(answered)
	if ours := h.Now + n.behind; ours < from-time.Second || ours > to+time.Second {
		n.behind = (from + (to-from)/2 - h.Now).Round(time.Second)
	}
	if len(blocks) > 0 && h.First > n.next {
		n.noteGap(h, blocks[0].Start)
	}
	n.keepOutlines(h, outlines)
	for i, b := range blocks {
		if h.First+i < n.next {
			continue
		} else if n.inboxCells+len(b.Cells) > maxCells {
			break
		}
		if n.next = h.First + i + 1; b.Start > h.Now+time.Minute {
			p.latest.Blind = "its logs have times in the future"
		} else {
			n.keep(h.Node, b)
		}
	}
	p.latest.First = n.next
	return nil
}

// noteGap is for a peer that no longer has the blocks before some second.
func (n *node) noteGap(h header, until signal.Moment) {
	if len(n.latest) == 0 {
		return
	}
	if from := slices.Max(slices.Collect(maps.Values(n.latest))) + time.Second; from < until {
		n.gap = signal.Gap{Node: h.Node, From: from + n.behind, To: min(until, h.Now) + n.behind}
	}
}

// keepOutlines replaces the node's with the valid ones, set to our clock.
func (n *node) keepOutlines(h header, outlines []incidents.Outline) {
	n.incidents = nil
	for _, o := range outlines {
		if o.IsValid() && o.End <= h.Now+time.Minute {
			o.Start, o.End, o.Nodes, o.Teller = o.Start+n.behind, o.End+n.behind, signal.Clean(o.Nodes), h.Node
			n.incidents = append(n.incidents, o)
		}
	}
}

// keep sets the valid cells of a block to our clock, and puts them in the inbox. Until Receive, each has a Key of its own.
func (n *node) keep(name string, b signal.Block) {
	kept := b.Cells[:0]
	for _, cell := range b.Cells {
		if !cell.IsValid() || cell.Last.Truncate(time.Second) != b.Start {
			continue
		}
		if cell.Node = name; len(cell.Log) > signal.MaxPathBytes {
			cell.Log = strings.Clone(cell.Log[:signal.MaxPathBytes])
		}
		last, known := n.latest[cell.Origin]
		if b.Start > n.told[cell.Origin] && (known || len(n.latest) < maxLogs) {
			n.latest[cell.Origin] = max(last, b.Start)
			cell.Began, cell.Last, cell.At.Time = cell.Began+n.behind, cell.Last+n.behind, cell.At.Time+n.behind
			kept = append(kept, cell)
			n.count(&cell)
		}
	}
	if len(kept) < len(b.Cells) {
		// The room of those that were dropped would count towards no limit.
		kept = slices.Clone(kept)
	}
	if len(kept) > 0 {
		n.inbox, n.inboxCells = append(n.inbox, signal.Block{Start: b.Start + n.behind, Cells: kept}), n.inboxCells+len(kept)
	}
}

// count adds a cell to the node's lane.
func (n *node) count(cell *signal.Cell) {
	start := signal.TimeOf(cell.Last.Truncate(time.Minute))
	i, known := slices.BinarySearchFunc(n.minutes, start, func(m report.Minute, t time.Time) int { return m.Start.Compare(t) })
	if !known {
		n.minutes = slices.Insert(n.minutes, i, report.Minute{Start: signal.Time{Time: start}})
	}
	if m := &n.minutes[i]; cell.Kind == catalog.Alive && cell.Program == catalog.Audit {
		m.Requests += cell.Count
	} else if cell.Actor != "" && cell.Reason != signal.Doubtful && slices.Contains(catalog.Requests, cell.Kind) {
		m.Hit += cell.Count
	}
	n.minutes = n.minutes[max(len(n.minutes)-int(report.MinutesKept/time.Minute), 0):]
}

// Outlines returns the incidents that the peers have last told of.
func (c *Cluster) Outlines() (all []incidents.Outline) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, name := range slices.Sorted(maps.Keys(c.nodes)) {
		all = append(all, c.nodes[name].incidents...)
	}
	return all
}

// Receive returns what the peers have sent since the last call, in the order of time and as a policy shows it, and what they could not send.
// It gives the policy the cluster's key.
func (c *Cluster) Receive(policy *privacy.Policy) (blocks []signal.Block, gaps []signal.Gap) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if !bytes.Equal(policy.Key, c.key) {
		*policy = privacy.Policy{Audience: policy.Audience, Key: c.key}
	}
	paths := map[string]string{}
	path := func(sent string) string {
		if _, known := paths[sent]; !known {
			paths[sent] = policy.Show(catalog.Path, privacy.Clean(sent[:min(len(sent), signal.MaxPathBytes)]))
		}
		return paths[sent]
	}
	for _, n := range c.nodes {
		blocks, n.inbox, n.inboxCells = append(blocks, n.inbox...), nil, 0
		if n.gap.Node != "" {
			gaps, n.gap = append(gaps, n.gap), signal.Gap{}
		}
	}
	for _, b := range blocks {
		for i := range b.Cells {
			cell := &b.Cells[i]
			cell.Log, cell.At.File, cell.Text = path(cell.Log), path(cell.At.File), policy.Keep([]byte(cell.Text))
			*cell = cell.Shown(policy, &c.shared)
		}
	}
	slices.SortStableFunc(blocks, func(a, b signal.Block) int { return cmp.Compare(a.Start, b.Start) })
	return blocks, gaps
}
