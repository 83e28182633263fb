package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

func digest(key []byte) string { return fmt.Sprintf("%x", sha256.Sum256(key)) }

// Publish offers one of this node's blocks to its peers. Nobody may change it afterwards.
func (c *Cluster) Publish(b signal.Block) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for i := range b.Cells {
		c.nodes[c.opts.Node].count(&b.Cells[i])
	}
	oldest := signal.MomentOf(time.Now().Add(-servedFor))
	if b.Start >= oldest && len(b.Cells) > 0 {
		c.own, c.ownCells = append(c.own, b), c.ownCells+len(b.Cells)
	}
	for c.ownCells > maxCells || len(c.own) > 0 && c.own[0].Start < oldest {
		c.ownCells -= len(c.own[0].Cells)
		c.own[0] = signal.Block{}
		c.own, c.first = c.own[1:], c.first+1
	}
}

// Tell offers the outlines of this exporter's incidents to its peers.
func (c *Cluster) Tell(outlines []incidents.Outline) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.told = outlines
}

// ServeHTTP gives the blocks from the number in the parameter "from", or all if "run" is not this one.
func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := header{Version: version, Node: c.opts.Node, Run: c.run, Blind: c.opts.Blind()}
	from, _ := strconv.Atoi(r.URL.Query().Get("from"))
	c.lock.Lock()
	// Anyone may offer a key, so only one that a peer has shown the digest of is taken.
	key, _ := hex.DecodeString(r.Header.Get(keyHeader))
	for _, p := range c.peers {
		if len(key) > 0 && p.latest.KeyDigest == digest(key) && digest(key) < digest(c.key) {
			c.key = key
		}
	}
	if h.Now, h.First, h.KeyDigest = signal.MomentOf(time.Now()), c.first, digest(c.key); r.URL.Query().Get("run") == c.run {
		h.First = min(max(from, c.first), c.first+len(c.own))
	}
	blocks := slices.Clone(c.own[h.First-c.first:])
	h.Incidents = c.told
	c.lock.Unlock()

	w.Header().Set("Content-Type", "application/cbor-seq")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	out := cbor.NewEncoder(w)
	for err := out.Encode(h); err == nil && len(blocks) > 0; blocks = blocks[1:] {
		err = out.Encode(&blocks[0])
	}
}
