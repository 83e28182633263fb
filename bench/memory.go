package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	million       = 1_000_000
	namesPerRound = 4
	header        = "0408 22:50:58.288176       1 a.go:1] "
)

// hostileLog is input that would make a naive exporter grow without bound.
type hostileLog struct {
	name  string
	write func(io.Writer)
	// metric must come to want, to show that the input was read as meant.
	metric string
	want   float64
	// peak is the target for its RSS, in MB.
	peak float64
}

var hostileLogs = []hostileLog{
	{"a line of 1 GB", func(w io.Writer) {
		repeatTo(w, "I"+header, strings.Repeat("x", 1000))
	}, "apiserverlog_unparsed_lines_total", 1, 48},
	{"a trace that never ends", func(w io.Writer) {
		repeatTo(w, "I"+header+`Trace[7]: "Get" url:/api/v1/nodes/a (08-Apr-2026 22:50:57.288) (total time: 1000ms):`+"\n",
			`Trace[7]: ---"About to write a response" 1ms (22:50:57.600)`+"\n")
	}, "apiserverlog_unparsed_lines_total", 1, 48},
	{"a million distinct names", writeDistinctNames, "apiserverlog_client_slow_requests_total", million / namesPerRound, 64},
}

func repeatTo(w io.Writer, start, unit string) {
	_, _ = io.WriteString(w, start)
	for range 1000 * million / len(unit) {
		_, _ = io.WriteString(w, unit)
	}
	_, _ = io.WriteString(w, "\n")
}

// writeDistinctNames fills every open-ended family, and goes on. Each round has a new webhook, namespace, object and client.
func writeDistinctNames(w io.Writer) {
	for i := range million / namesPerRound {
		name := fmt.Sprintf("%07d.of-a-usual-length.example.com", i)
		resource := fmt.Sprintf("resources%d", i)
		if i%2 == 0 {
			resource = "leases"
		}
		fmt.Fprintf(w, "W"+header+"Failed calling webhook, failing open hook-%[1]s: EOF\n"+
			"W"+header+`rejected by webhook "hook-%[1]s": no`+"\n"+
			"E"+header+`sync failed: namespaces "space-%[1]s" not found`+"\n"+
			"I"+header+`Trace[7]: "Update" accept:*/*,audit-id:9d943821-551b-4a1b-9c19-%012[3]d,client:::1,protocol:HTTP/2.0,resource:%[2]s,scope:resource,`+
			`url:/apis/coordination.k8s.io/v1/namespaces/a/%[2]s/name-%[1]s,user-agent:tool-%[1]s/v1,verb:PUT (08-Apr-2026 22:50:56.288) (total time: 2000ms):`+"\n"+
			`Trace[7]: ["Call mutating webhook" configuration:a,webhook:hook-%[1]s,operation:UPDATE 2000ms (22:50:56.288)]`+"\n"+
			`Trace[7]: ["GuaranteedUpdate etcd3" key:/a,type:*a.B,resource:%[2]s 1000ms (22:50:57.288)`+"\n"+
			`Trace[7]:  ---"Txn call completed" 1000ms (22:50:58.288)]`+"\n"+
			"Trace[7]: [2s] [2s] END\n", name, resource, i)
	}
}

func (b *bench) memory() error {
	for _, log := range hostileLogs {
		if err := b.peakWith(log); err != nil {
			return fmt.Errorf("%s: %w", log.name, err)
		}
	}
	return nil
}

// peakWith scrapes twice at once, without a pause, while the log is read.
func (b *bench) peakWith(log hostileLog) error {
	s, err := b.serve("-")
	if err != nil {
		return err
	}
	defer s.stop()
	// An empty backlog comes first, so that the scrapes are answered during the reading.
	if _, err := s.scrape(); err != nil {
		return err
	}
	written, scraped := make(chan struct{}), make(chan error, 2)
	for range cap(scraped) {
		go func() { scraped <- s.scrapeUntil(written) }()
	}
	w := bufio.NewWriter(s.stdin)
	log.write(w)
	err = errors.Join(w.Flush(), s.stdin.Close())
	time.Sleep(time.Second)
	close(written)
	if err = errors.Join(err, <-scraped, <-scraped); err != nil {
		return err
	}
	peak, err := s.megabytes("VmHWM")
	b.atMost(log.name+", MB of peak RSS", peak, log.peak)

	var exposition []byte
	var took []float64
	for i := 0; i < rounds && err == nil; i++ {
		start := time.Now()
		exposition, err = s.scrape()
		took = append(took, time.Since(start).Seconds()*1000)
	}
	if got := total(exposition, log.metric); err != nil || got != log.want {
		return errors.Join(err, fmt.Errorf("%s is %v, want %v", log.metric, got, log.want))
	}
	if total(exposition, "apiserverlog_series_overflow_total") > 0 {
		b.atMost("a scrape with every family full, ms", median(took), 250)
	}
	return nil
}

func (s *server) scrapeUntil(done <-chan struct{}) error {
	for {
		select {
		case <-done:
			return nil
		default:
			if _, err := s.scrape(); err != nil {
				return err
			}
		}
	}
}
