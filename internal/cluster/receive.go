package cluster

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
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
	inbox   []signal.Cell
	minutes []report.Minute
}

// take keeps the cells of a reply that have not come before.
func (c *Cluster) take(p *peer, h header, cells []signal.Cell, sent, answered time.Time) error {
	c.lock.Lock()
	defer c.lock.Unlock()
	h.Node = signal.Clean(h.Node)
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
	if ours := h.Now.Add(n.behind); ours.Before(sent.Add(-time.Second)) || ours.After(answered.Add(time.Second)) {
		n.behind = sent.Add(answered.Sub(sent) / 2).Sub(h.Now).Round(time.Second)
	}
	for i, cell := range cells {
		if h.First+i < n.next {
			continue
		} else if len(n.inbox) >= maxCells {
			break
		}
		n.next, cell.Node, cell.Log = h.First+i+1, h.Node, cell.Log[:min(len(cell.Log), signal.MaxPathBytes)]
		second, last := cell.Last.Truncate(time.Second), n.latest[cell.Origin]
		switch {
		case cell.Last > signal.MomentOf(h.Now)+time.Minute:
			p.latest.Blind = "its logs have times in the future"
		case second <= n.told[cell.Origin] || !cell.IsValid() || last == 0 && len(n.latest) >= maxLogs:
		default:
			n.latest[cell.Origin] = max(last, second)
			cell.Began, cell.Last, cell.At.Time = cell.Began+n.behind, cell.Last+n.behind, cell.At.Time+n.behind
			n.inbox = append(n.inbox, cell)
			n.count(&cell)
		}
	}
	p.latest.First = n.next
	return nil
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

// Receive returns what the peers have sent since the last call, in the order of time and as a policy shows it. It gives the policy the cluster's key.
func (c *Cluster) Receive(policy *privacy.Policy) (blocks []signal.Block) {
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
		for len(n.inbox) > 0 {
			b := signal.Block{Start: n.inbox[0].Last.Truncate(time.Second)}
			end := slices.IndexFunc(n.inbox, func(cell signal.Cell) bool { return cell.Last.Truncate(time.Second) != b.Start })
			b.Cells = make([]signal.Cell, cmp.Or(max(end, 0), len(n.inbox)))
			for i := range b.Cells {
				cell := &b.Cells[i]
				*cell = n.inbox[i].Shown(policy)
				cell.Log, cell.At.File, cell.Text = path(cell.Log), path(cell.At.File), policy.Keep([]byte(cell.Text))
				c.shared.Share(cell)
			}
			blocks, n.inbox = append(blocks, b), n.inbox[len(b.Cells):]
		}
		n.inbox = nil
	}
	slices.SortStableFunc(blocks, func(a, b signal.Block) int { return cmp.Compare(a.Start, b.Start) })
	return blocks
}
