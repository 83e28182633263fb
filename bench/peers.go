package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const peeredEventsPerSecond = 2000

// peers has clusters of several sizes follow the same events at once, so that their difference is the cost of peering.
func (b *bench) peers(events []event) error {
	path, silent := filepath.Join(b.dir, "audit.log"), filepath.Join(b.dir, "apiserver.log")
	if err := errors.Join(os.WriteFile(path, nil, 0o644), os.WriteFile(silent, nil, 0o644)); err != nil {
		return err
	}
	sizes := []int{1, 3, 5}
	clusters := make([]nodes, len(sizes))
	for n, size := range sizes {
		addresses, err := freeAddresses(size)
		if err != nil {
			return err
		}
		for i, address := range addresses {
			flags := []string{"--source.audit-path=" + path, fmt.Sprint("--cluster.node=cp-", i)}
			for _, peer := range slices.Delete(slices.Clone(addresses), i, i+1) {
				flags = append(flags, "--cluster.peer="+peer)
			}
			s, err := b.serveOn(address, silent, flags...)
			if err != nil {
				return err
			}
			defer s.stop()
			clusters[n] = append(clusters[n], s)
		}
	}
	calm, written := slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.took > 400*time.Millisecond }), 0
	// The judge holds up to three minutes, and is at its fullest once in each.
	for _, phase := range []struct {
		name   string
		events []event
	}{{"", calm}, {"", calm}, {"calm", calm}, {"7% slow", events}} {
		used := make([]time.Duration, len(clusters))
		for i, c := range clusters {
			used[i] = c.meanCPU()
		}
		began := time.Now()
		for time.Since(began) < time.Minute {
			if _, err := writeSteadily(path, peeredEventsPerSecond, func(int) []byte { written++; return nth(phase.events, written, time.Now()) }); err != nil {
				return err
			}
		}
		var alone float64
		for i, c := range clusters {
			percent, what := 100*(c.meanCPU()-used[i]).Seconds()/time.Since(began).Seconds(), fmt.Sprintf("%s, %d nodes, ", phase.name, sizes[i])
			peak, err := c.peakMegabytes()
			switch {
			case err != nil:
				return err
			case phase.name == "":
				continue
			case sizes[i] == 1:
				alone, what = percent, phase.name+", alone, "
				show(what+"% of a core", alone)
			case phase.name == "calm":
				b.atMost(what+"% of a core more", percent-alone, 1)
			default:
				show(what+"% of a core more", percent-alone)
			}
			if sizes[i] == 3 {
				b.atMost(what+"MB of peak RSS", peak, 64)
			} else {
				show(what+"MB of peak RSS", peak)
			}
		}
	}
	for i, c := range clusters {
		exposition, err := c[0].scrape()
		if got := total(exposition, `apiserverlog_peers{state="answering"}`); err != nil || got != float64(sizes[i]-1) {
			return errors.Join(err, fmt.Errorf("%v of %d peers answer", got, sizes[i]-1))
		}
	}
	return nil
}

// nodes are the exporters of one cluster.
type nodes []*server

func (all nodes) meanCPU() (sum time.Duration) {
	for _, s := range all {
		sum += s.cpu()
	}
	return sum / time.Duration(len(all))
}

// peakMegabytes is that of the largest.
func (all nodes) peakMegabytes() (most float64, err error) {
	for _, s := range all {
		peak, err := s.megabytes("VmHWM")
		if err != nil {
			return 0, err
		}
		most = max(most, peak)
	}
	return most, nil
}

func freeAddresses(count int) (addresses []string, err error) {
	for range count {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer free.Close()
		addresses = append(addresses, free.Addr().String())
	}
	return addresses, nil
}
