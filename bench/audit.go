package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	auditLog        = "testdata/incidents/etcd-disk/audit.log.gz"
	eventsPerSecond = 5000
	auditedRequests = "apiserverlog_user_requests_total"
)

// withEvents makes a part of the benchmark from one that needs the events of a real audit log.
func withEvents(part func([]event) error) func() error {
	return func() error {
		log, err := readLog(auditLog)
		if err != nil {
			return err
		}
		events, err := eventsOf(log)
		if err != nil {
			return err
		}
		return part(events)
	}
}

// event is the last one of a real request. A log that only repeated it would stand still in time, which is cheaper to sum up.
type event struct {
	line []byte
	took time.Duration
	// These are where the values start in the line.
	id, received, ended int
}

const stampLayout = "2006-01-02T15:04:05.000000Z"

func eventsOf(log []byte) (events []event, err error) {
	for line := range bytes.Lines(log) {
		var e struct {
			Stage                                    string
			RequestReceivedTimestamp, StageTimestamp time.Time
		}
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		valueOf := func(key string) int { return bytes.Index(line, []byte(key+`":"`)) + len(key+`":"`) }
		if e.Stage == "ResponseComplete" {
			events = append(events, event{
				line, e.StageTimestamp.Sub(e.RequestReceivedTimestamp), valueOf("auditID"), valueOf("requestReceivedTimestamp"), valueOf("stageTimestamp"),
			})
		}
	}
	return events, nil
}

// nth returns the line of the nth request, which ends at a time. It is valid until the next call.
func nth(events []event, n int, end time.Time) []byte {
	e := &events[n%len(events)]
	copy(e.line[e.id:], fmt.Sprintf("%08x", n))
	copy(e.line[e.received:], end.UTC().Add(-e.took).Format(stampLayout))
	copy(e.line[e.ended:], end.UTC().Format(stampLayout))
	return e.line
}

// inLargeCluster is nth, but gives every other request to one of 2,000 nodes.
func inLargeCluster(events []event, n int, end time.Time) []byte {
	const nodes = 2000
	if n%2 == 0 {
		return nth(events, n, end)
	}
	return asUser(nth(events, n, end), fmt.Sprintf("system:node:node-%04d", n/2%nodes))
}

func asUser(line []byte, name string) []byte {
	const key = `"username":"`
	before, after, _ := bytes.Cut(line, []byte(key))
	return slices.Concat(before, []byte(key+name), after[bytes.IndexByte(after, '"'):])
}

// saveAudit writes the log of a cluster with 500 requests a second.
func (b *bench) saveAudit(name string, events []event, size int) (input, error) {
	start := time.Now().Add(-time.Hour)
	return b.save(name, size, func(n int) []byte { return nth(events, n, start.Add(time.Duration(n)*2*time.Millisecond)) })
}

// auditSpeed has jq count two families, where we work out all of them.
func (b *bench) auditSpeed(events []event) error {
	once, err := b.saveAudit("audit", events, inputBytes)
	if err != nil {
		return err
	}
	ours := b.ours("metrics", "audit", once)
	jq := &job{name: "jq, two families", in: once, args: []string{"jq", "-n", "-f", "bench/audit.jq", once.path}}
	jobs := []*job{ours, jq}
	if err := runInTurn(jobs); err != nil {
		return err
	}
	var want struct{ Requests, Seconds float64 }
	requests, seconds := total(ours.output, auditedRequests), total(ours.output, "apiserverlog_user_request_seconds_total")
	if err := json.Unmarshal(jq.output, &want); err != nil || requests == 0 || requests != want.Requests || math.Abs(seconds-want.Seconds) > 0.01 {
		return errors.Join(err, fmt.Errorf("jq counts %+v, and we count %v requests of %v seconds", want, requests, seconds))
	}
	showSpeeds(jobs)
	b.atLeast("audit, times jq", ours.speed()/jq.speed(), 15)
	return nil
}

// serveAudit follows an audit log that starts out empty, beside an apiserver's log that stays so.
func (b *bench) serveAudit(name string) (s *server, path string, err error) {
	path, silent := filepath.Join(b.dir, name+".log"), filepath.Join(b.dir, name+"-apiserver.log")
	if err := errors.Join(os.WriteFile(path, nil, 0o644), os.WriteFile(silent, nil, 0o644)); err != nil {
		return nil, "", err
	}
	if s, err = b.serve(silent, "--source.audit-path="+path, "--metrics.users=all"); err != nil {
		return nil, "", err
	}
	if _, err = s.scrape(); err != nil {
		s.stop()
	}
	return s, path, err
}

func (b *bench) auditFollowing(events []event) error {
	s, path, err := b.serveAudit("followed")
	if err != nil {
		return err
	}
	defer s.stop()
	before := s.cpu()
	if _, err := writeSteadily(path, eventsPerSecond, func(n int) []byte { return nth(events, n, time.Now()) }); err != nil {
		return err
	}
	b.atMost("5,000 audit events a second, % of a core", 100*(s.cpu()-before).Seconds()/watchFor.Seconds(), 3)
	written, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return s.awaitRequests(bytes.Count(written, []byte{'\n'}))
}

// auditMemory gives each request to a user of its own, with a name of the usual length.
func (b *bench) auditMemory(events []event) error {
	s, path, err := b.serveAudit("users")
	if err != nil {
		return err
	}
	defer s.stop()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(f)
	start := time.Now().Add(-million / eventsPerSecond * time.Second)
	for n := range million {
		line := nth(events, n, start.Add(time.Duration(n)*time.Second/eventsPerSecond))
		_, _ = w.Write(asUser(line, fmt.Sprintf("system:serviceaccount:namespace-%07d:controller", n)))
	}
	if err := errors.Join(w.Flush(), f.Close(), s.awaitRequests(million)); err != nil {
		return err
	}
	peak, err := s.megabytes("VmHWM")
	b.atMost("a million users, MB of peak RSS", peak, 64)
	return err
}

// awaitRequests waits for as long as the count goes on rising, as a busy machine may take any time.
func (s *server) awaitRequests(want int) error {
	var got float64
	for rose := time.Now(); time.Since(rose) < time.Minute; time.Sleep(time.Second) {
		exposition, err := s.scrape()
		before := got
		if got = total(exposition, auditedRequests); err != nil || got == float64(want) {
			return err
		} else if got > before {
			rose = time.Now()
		}
	}
	return fmt.Errorf("the exporter counted %v of %d requests", got, want)
}
