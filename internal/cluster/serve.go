package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

const (
	// Path is where peers ask. A reply is lines of JSON: a header, and then cells.
	Path = "/api/v1/signals"
	// version changes when an older exporter would misread a reply. The names of signal.Cell's fields are a part of it.
	version = 1
	// keyHeader offers a peer the key of the stand-ins.
	keyHeader = "Stand-In-Key"
)

type header struct {
	Version   int
	Node, Run string
	Now       time.Time
	// First is the number, within the Run, of the first cell that follows.
	First            int
	Blind, KeyDigest string
}

func digest(key []byte) string { return fmt.Sprintf("%x", sha256.Sum256(key)) }

// Publish offers one of this node's blocks to its peers. Nobody may change it afterwards.
func (c *Cluster) Publish(b signal.Block) {
	c.lock.Lock()
	defer c.lock.Unlock()
	oldest := signal.MomentOf(time.Now().Add(-servedFor))
	for i := range b.Cells {
		if c.nodes[c.opts.Node].count(&b.Cells[i]); b.Start >= oldest {
			c.own = append(c.own, &b.Cells[i])
		}
	}
	for len(c.own) > maxCells || len(c.own) > 0 && c.own[0].Last < oldest {
		c.own[0] = nil
		c.own, c.first = c.own[1:], c.first+1
	}
}

// ServeHTTP gives the cells from the number in the parameter "from", or all if "run" is not this one.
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
	if h.Now, h.First, h.KeyDigest = time.Now(), c.first, digest(c.key); r.URL.Query().Get("run") == c.run {
		h.First = min(max(from, c.first), c.first+len(c.own))
	}
	cells := slices.Clone(c.own[h.First-c.first:])
	c.lock.Unlock()

	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	out := json.NewEncoder(w)
	for err := out.Encode(h); err == nil && len(cells) > 0; cells = cells[1:] {
		err = out.Encode(cells[0])
	}
}
