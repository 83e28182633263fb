package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

const peeredEventsPerSecond = 2000

// peers has one exporter run alone beside a cluster, on the same events, so that the difference is the cost of peering.
func (b *bench) peers(events []event) error {
	for _, nodes := range []int{3, 5} {
		if err := b.clusterOf(nodes, events); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) clusterOf(nodes int, events []event) error {
	path, silent := filepath.Join(b.dir, "audit.log"), filepath.Join(b.dir, "apiserver.log")
	if err := errors.Join(os.WriteFile(path, nil, 0o644), os.WriteFile(silent, nil, 0o644)); err != nil {
		return err
	}
	var addresses, peers []string
	for range nodes {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		addresses, peers = append(addresses, free.Addr().String()), append(peers, "--cluster.peer="+free.Addr().String())
		_ = free.Close()
	}
	var servers []*server
	for i, address := range append(addresses, "127.0.0.1:0") {
		flags := []string{"--source.audit-path=" + path, fmt.Sprint("--cluster.node=cp-", i)}
		if i < nodes {
			flags = append(flags, peers...)
		}
		s, err := b.serveOn(address, silent, flags...)
		if err != nil {
			return err
		}
		defer s.stop()
		servers = append(servers, s)
	}
	// The judge holds up to three minutes, and is at its fullest once in each.
	const warmUp, measured = 6, 3
	peered, alone := servers[0], servers[nodes]
	var cost time.Duration
	for turn := range warmUp + measured {
		if turn == warmUp {
			cost = alone.cpu() - peered.cpu()
		}
		first := turn * peeredEventsPerSecond * int(watchFor.Seconds())
		if _, err := writeSteadily(path, peeredEventsPerSecond, func(n int) []byte { return nth(events, first+n, time.Now()) }); err != nil {
			return err
		}
	}
	cost += peered.cpu() - alone.cpu()
	b.atMost(fmt.Sprintf("%d nodes, %% of a core more than alone", nodes), 100*cost.Seconds()/(measured*watchFor.Seconds()), 1)
	peak, err1 := peered.megabytes("VmHWM")
	peakAlone, err2 := alone.megabytes("VmHWM")
	if show("alone, MB of peak RSS", peakAlone); nodes == 3 {
		b.atMost("3 nodes, MB of peak RSS", peak, 64)
	} else {
		show(fmt.Sprintf("%d nodes, MB of peak RSS", nodes), peak)
	}
	exposition, err3 := peered.scrape()
	if got := total(exposition, `apiserverlog_peers{state="answering"}`); got != float64(nodes-1) {
		return fmt.Errorf("%v of %d peers answer", got, nodes-1)
	}
	return errors.Join(err1, err2, err3)
}
