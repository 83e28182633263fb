package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	watchFor       = 10 * time.Second
	linesPerSecond = 2000
	// neighbours are the other pods' directories, which every scan has to list.
	neighbours = 110
)

func (b *bench) following() error {
	log, err := readLog(stallsLog)
	if err != nil {
		return err
	}
	log = asCRI(log)
	pods := filepath.Join(b.dir, "pods")
	live := pods + "/kube-system_kube-apiserver-n1_1a/kube-apiserver/0.log"
	for i := range neighbours {
		err = errors.Join(err, os.MkdirAll(fmt.Sprintf("%s/default_pod-%d_%032x", pods, i, i), 0o755))
	}
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(live), 0o755), os.WriteFile(live, log, 0o644)); err != nil {
		return err
	}
	s, err := b.serve(pods + "/kube-system_kube-apiserver-*/kube-apiserver/*.log")
	if err != nil {
		return err
	}
	defer s.stop()
	if _, err := s.scrape(); err != nil {
		return err
	}
	time.Sleep(2 * time.Second)

	before := s.cpu()
	time.Sleep(watchFor)
	b.atMost("idle, % of a core", 100*(s.cpu()-before).Seconds()/watchFor.Seconds(), 0.1)
	rss, err := s.megabytes("VmRSS")
	b.atMost("idle, MB of RSS", rss, 20)

	lines := slices.Collect(bytes.Lines(log))
	before = s.cpu()
	written, writeErr := writeSteadily(live, linesPerSecond, func(n int) []byte { return lines[n%len(lines)] })
	b.atMost("2,000 lines a second, % of a core", 100*(s.cpu()-before).Seconds()/watchFor.Seconds(), 1)
	rss, rssErr := s.megabytes("VmRSS")
	show("2,000 lines a second, MB of RSS", rss)

	time.Sleep(2 * time.Second)
	exposition, scrapeErr := s.scrape()
	if read := total(exposition, "apiserverlog_source_read_bytes_total"); read != float64(len(log)+written) {
		err = errors.Join(err, fmt.Errorf("the exporter read %v of %d bytes", read, len(log)+written))
	}
	return errors.Join(err, writeErr, rssErr, scrapeErr)
}

func writeSteadily(path string, perSecond float64, line func(n int) []byte) (written int, err error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	next := 0
	for start := time.Now(); time.Since(start) < watchFor; time.Sleep(5 * time.Millisecond) {
		for ; next < int(time.Since(start).Seconds()*perSecond); next++ {
			n, err := f.Write(line(next))
			if written += n; err != nil {
				return written, err
			}
		}
	}
	return written, nil
}
