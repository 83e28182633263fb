package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

const (
	pullEvery, resolveEvery = 2 * time.Second, 5 * time.Second
	// patience is how long a peer, or DNS, may take.
	patience = 5 * time.Second
)

// peer is one address.
type peer struct {
	report.Peer
	// name is the one of Options.Peers that gave it.
	name string
	stop func()
	// latest is the header of its last good reply, with the First to ask for next.
	latest header
	// reply keeps its memory for the next.
	reply bytes.Buffer
}

// incompatible is an answer that is of no use.
type incompatible struct{ error }

// Run fetches the peers' blocks until ctx ends.
func (c *Cluster) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, name := range slices.Compact(slices.Sorted(slices.Values(c.opts.Peers))) {
		running.Go(func() {
			for c.follow(ctx, &running, name, nil); ctx.Err() == nil; sleep(ctx, resolveEvery) {
				c.follow(ctx, &running, name, resolve(ctx, name))
			}
		})
	}
	running.Wait()
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// lookUp is a variable for the tests.
var lookUp = net.DefaultResolver.LookupNetIP

// resolve leaves out a name's IPv6 addresses if it has others, as they are of the same nodes.
func resolve(ctx context.Context, name string) (addresses []string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	host, port, _ := net.SplitHostPort(name)
	ips, _ := lookUp(ctx, "ip", host)
	isOld := func(ip netip.Addr) bool { return ip.Unmap().Is4() }
	for _, ip := range ips {
		if isOld(ip) || !slices.ContainsFunc(ips, isOld) {
			addresses = append(addresses, net.JoinHostPort(ip.Unmap().String(), port))
		}
	}
	slices.Sort(addresses)
	return addresses[:min(len(addresses), maxAddresses)]
}

// follow has each address of a name asked, and no other. With none, the name keeps those that it had.
func (c *Cluster) follow(ctx context.Context, running *sync.WaitGroup, name string, addresses []string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if len(addresses) > 0 {
		c.names[name] = addresses
	}
	for address, p := range c.peers {
		if p.name == name && !slices.Contains(c.names[name], address) {
			p.stop()
			delete(c.peers, address)
		}
	}
	for _, address := range c.names[name] {
		if c.peers[address] == nil {
			ctx, stop := context.WithCancel(ctx)
			p := &peer{Peer: report.Peer{Address: address, State: report.PeerSilent, Problem: notAsked}, name: name, stop: stop}
			c.peers[address] = p
			running.Go(func() { c.keepPulling(ctx, p) })
		}
	}
}

func (c *Cluster) keepPulling(ctx context.Context, p *peer) {
	host, _, _ := net.SplitHostPort(p.name)
	client := newClient(c.opts.WebConfigFile, host)
	defer client.transport.CloseIdleConnections()
	for p.State != report.PeerSelf {
		cells, err := c.pull(ctx, client, p)
		if ctx.Err() != nil {
			return
		}
		state, problem := report.PeerAnswering, p.latest.Blind
		switch _, useless := errors.AsType[incompatible](err); {
		case useless:
			state, problem = report.PeerIncompatible, err.Error()
		case err != nil:
			state, problem = report.PeerSilent, err.Error()
		case p.latest.Run == c.run:
			state, problem = report.PeerSelf, ""
		case problem != "":
			state = report.PeerBlind
		}
		if problem = signal.Clean(problem); state != p.State || p.Problem == notAsked {
			c.opts.Logger.Info("A peer is "+string(state), zap.String("node", p.Node), zap.String("address", p.Address), zap.String("problem", problem))
		}
		c.lock.Lock()
		p.State, p.Problem = state, problem
		c.lock.Unlock()
		sleep(ctx, max(pullEvery, time.Duration(cells)*time.Second/cellsPerSecond))
	}
}

// pull returns how many cells came, or would have had room in the reply.
func (c *Cluster) pull(ctx context.Context, client *client, p *peer) (cells int, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	query, offer := url.Values{"run": {p.latest.Run}, "from": {strconv.Itoa(p.latest.First)}}, http.Header{}
	c.lock.Lock()
	// One person must have one stand-in on all nodes, so all take the key whose digest is least.
	if p.latest.KeyDigest > digest(c.key) {
		offer.Set(keyHeader, hex.EncodeToString(c.key))
	}
	c.lock.Unlock()
	sent := time.Now()
	reply, err := client.get(ctx, p.Address, query, offer)
	if err != nil {
		return 0, err
	}
	defer reply.Close()
	answered := time.Now()
	p.reply.Reset()
	_, readErr := p.reply.ReadFrom(io.LimitReader(reply, maxReplyBytes))
	h, blocks, cells, err := decode(p.reply.Bytes())
	if cells = max(cells, p.reply.Len()/(maxReplyBytes/maxCells)); p.reply.Cap() > usualReplyBytes {
		p.reply = bytes.Buffer{}
	}
	if err != nil {
		return cells, cmp.Or(readErr, error(incompatible{err}))
	}
	// A peer whose reply breaks off has more than we have heard.
	return cells, cmp.Or(c.take(p, h, blocks, sent, answered), readErr)
}
