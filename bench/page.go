package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	window = 6 * time.Hour
	// busyRate is a large cluster's requests a second.
	busyRate = 2000
)

func (b *bench) page(events []event) error {
	ordinary := slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.took >= 500*time.Millisecond })
	return errors.Join(b.fullWindow("a full window", ordinary, events), b.fullWindow("six hours of trouble", events, events), b.largePage(events))
}

// fullWindow cannot write all of six hours at that rate, which is 50 GB. The summary takes as much room for
// a second with few requests of each kind as with many, so all but the last three minutes have a hundredth of them.
// The last minute has events of its own, so that the window can end in an incident.
func (b *bench) fullWindow(name string, events, lastMinute []event) error {
	const busyFor, thinned = 3 * time.Minute, 100
	s, path, err := b.serveAudit(name)
	if err != nil {
		return err
	}
	defer s.stop()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	w, now, n := bufio.NewWriterSize(f, megabyte), time.Now(), 0
	for at := now.Add(-window); at.Before(now); n++ {
		if now.Sub(at) < time.Minute {
			events = lastMinute
		}
		_, _ = w.Write(inLargeCluster(events, n, at))
		if at = at.Add(time.Second / busyRate); now.Sub(at) > busyFor {
			at = at.Add((thinned - 1) * time.Second / busyRate)
		}
	}
	if err := errors.Join(w.Flush(), f.Close(), s.awaitRequests(n)); err != nil {
		return err
	}
	var millis []float64
	for i := range rounds {
		began := time.Now()
		if _, err := s.get(fmt.Sprintf("/api/v1/report?since=%dh", 7+i)); err != nil {
			return err
		}
		millis = append(millis, 1000*time.Since(began).Seconds())
		// This outlasts the rest that the exporter takes after a report. A new question gets past its cache.
		time.Sleep(3 * time.Second)
	}
	b.atMost(name+", ms until its JSON is served", median(millis), 150)
	if _, err := s.get("/"); err != nil {
		return err
	}
	peak, err := s.megabytes("VmHWM")
	b.atMost(name+", MB of peak RSS", peak, 64)
	return err
}

func (s *server) get(path string) ([]byte, error) {
	response, err := http.Get(strings.TrimSuffix(s.url, "/metrics") + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.Header.Get("Retry-After") != "" {
		// The page asks a busy exporter again too.
		time.Sleep(time.Second)
		return s.get(path)
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", path, response.Status)
	}
	return io.ReadAll(response.Body)
}

// largePage has slow requests and failures all along, of many clients, so that the tables and the time line are full.
func (b *bench) largePage(events []event) error {
	start := time.Now().Add(-time.Hour).UTC()
	audit, err1 := b.saveAudit("large-audit", events, 7*inputBytes)
	apiserver, err2 := b.save("large-apiserver", 3*inputBytes, func(n int) []byte {
		took := time.Duration(500+n*7919%3000) * time.Millisecond
		end := start.Add(time.Duration(n)*20*time.Millisecond + time.Duration(n/500)*10*time.Second)
		klog := end.Format("0102 15:04:05.000000")
		line := fmt.Appendf(nil, `I%s       1 trace.go:236] Trace[%d]: "Update" accept:*/*,audit-id:9d943821-551b-4a1b-9c19-%012[2]d,client:::1,protocol:HTTP/2.0,resource:leases,`+
			`scope:resource,url:/apis/coordination.k8s.io/v1/namespaces/a/leases/lease-%d,user-agent:client-%[3]d/v1,verb:PUT (%s) (total time: %dms):`+"\n"+
			`Trace[%[2]d]: ["GuaranteedUpdate etcd3" key:/a,type:*a.B,resource:leases %[5]dms (%[6]s)`+"\n"+
			`Trace[%[2]d]:  ---"Txn call completed" %[5]dms (%[7]s)]`+"\n"+`Trace[%[2]d]: [%[8]s] [%[8]s] END`+"\n",
			klog, n, n%300, end.Add(-took).Format("02-Jan-2006 15:04:05.000"), took.Milliseconds(), end.Add(-took).Format("15:04:05.000"), end.Format("15:04:05.000"), took)
		if n%50 == 0 {
			line = fmt.Appendf(line, "W%s       1 dispatcher.go:1] Failed calling webhook, failing open hook-%d.example.com: EOF\n", klog, n/5000%20)
		}
		return line
	})
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	page := filepath.Join(b.dir, "page.html")
	if output, err := exec.Command(b.exporter, "report", "--format=html", "--output="+page, apiserver.path, audit.path).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	html, err := os.ReadFile(page)
	if slices.ContainsFunc([]string{"client-299", "tenant-operator"}, func(name string) bool { return !bytes.Contains(html, []byte(name)) }) {
		return errors.Join(err, errors.New("the page lacks one of the logs"))
	}
	b.atMost("the page for 1 GB of logs, MB", float64(len(html))/megabyte, 5)
	return nil
}
