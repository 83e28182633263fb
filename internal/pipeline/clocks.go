package pipeline

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

const (
	// slowRequest is a little under what gets a trace.
	slowRequest = 400 * time.Millisecond
	// agreement is how far two logs differ on one request if their clocks are the same.
	agreement = time.Second
	// enoughSamples outvote a client that uses its audit ID again.
	enoughSamples = 9
	mostRequests  = 20_000
	zoneStep      = 15 * time.Minute
)

// clocks compares the times that an apiserver's log and an audit log give to the same slow requests.
type clocks struct {
	requests map[string]timing
	// thinned counts how often the share of requests that are looked at has been halved.
	thinned int
	pairs   []*logPair
}

type timing struct {
	log     *savedlog.Log
	audited bool
	end     time.Time
	took    time.Duration
}

type logPair struct {
	apiserver, audit *savedlog.Log
	// ahead is by how much the apiserver's log is, for each request. at is the time of one.
	ahead []time.Duration
	at    time.Time
}

func (c *clocks) seeRecord(log *savedlog.Log, r *parser.Record) {
	if r.RequestLine != nil {
		c.see(r.RequestLine.AuditID, timing{log, false, r.Time, r.RequestLine.Latency})
	} else if r.Kind == parser.KindTrace && r.Trace.Request != nil {
		c.see(r.Trace.Request.AuditID, timing{log, false, r.Time, r.Trace.Items[0].Duration})
	}
}

func (c *clocks) seeEvent(log *savedlog.Log, e *audit.Event) {
	if e.Stage == audit.ResponseComplete && string(e.Verb) != "watch" {
		c.see(e.ID, timing{log, true, e.Time, e.Time.Sub(e.Received)})
	}
}

func (c *clocks) see(id []byte, own timing) {
	const longestID = 64
	if c.requests == nil || own.took < slowRequest || len(id) == 0 || len(id) > longestID || !c.isSampled(id) {
		return
	}
	other, known := c.requests[string(id)]
	if !known || other.audited == own.audited {
		c.requests[string(id)] = own
		if len(c.requests) > mostRequests {
			c.thinned++
			maps.DeleteFunc(c.requests, func(id string, _ timing) bool { return !c.isSampled([]byte(id)) })
		}
		return
	}
	// A handler may go on long after its client has had an answer, and then the two ends differ on one clock.
	if delete(c.requests, string(id)); (own.took - other.took).Abs() > agreement {
		return
	}
	if own.audited {
		own, other = other, own
	}
	i := slices.IndexFunc(c.pairs, func(p *logPair) bool { return p.apiserver == own.log && p.audit == other.log })
	if i < 0 {
		i, c.pairs = len(c.pairs), append(c.pairs, &logPair{apiserver: own.log, audit: other.log, at: own.end})
	}
	if p := c.pairs[i]; len(p.ahead) < enoughSamples {
		p.ahead = append(p.ahead, own.end.Sub(other.end))
	}
}

// isSampled goes by the ID, so that both logs pick the same requests, however many hours lie between them.
func (c *clocks) isSampled(id []byte) bool {
	return bits.TrailingZeros32(crc32.ChecksumIEEE(id)) >= c.thinned
}

// offset returns how far the apiserver's log is ahead, or 0 unless the requests agree on that.
func (p *logPair) offset() time.Duration {
	slices.Sort(p.ahead)
	quarter := len(p.ahead) / 4
	median := p.ahead[len(p.ahead)/2].Round(agreement)
	if median.Abs() <= 2*agreement || p.ahead[len(p.ahead)-1-quarter]-p.ahead[quarter] > agreement || len(p.ahead) == 1 && median%zoneStep != 0 {
		return 0
	}
	return median
}

// correctClocks goes by what the pass has found, and reports whether the logs must be read again. klog names no zone, so
// whole zones are the apiserver's mistake. What is left is the audit log's, as etcd's log is more likely to share klog's clock.
func (p *pass) correctClocks() (again bool) {
	onlyOnce := slices.ContainsFunc(p.Logs, func(l savedlog.Log) bool { return !l.CanReadAgain() })
	done := map[*savedlog.Log]bool{}
	// withCopies keeps a log's copies at its times, by which they are known.
	withCopies := func(log *savedlog.Log, correct func(*savedlog.Log)) {
		for w, r := range p.readings {
			if (r.saved == log || p.readings[w.Original].saved == log) && !done[r.saved] {
				done[r.saved] = true
				correct(r.saved)
			}
		}
	}
	for _, pair := range p.clocks.pairs {
		offset := pair.offset()
		if offset == 0 || done[pair.apiserver] || done[pair.audit] {
			continue
		}
		finding := fmt.Sprintf("%s: its times differ by %v from those of the same requests in %s", pair.apiserver.DisplayName(), offset.Abs(), pair.audit.DisplayName())
		if onlyOnce {
			p.Skipped = append(p.Skipped, savedlog.UnreadError{Err: fmt.Errorf("%s; save the pipe to a file, whose times are corrected", finding)})
			continue
		}
		if zone := offset.Round(zoneStep); zone != 0 && pair.apiserver.Location == nil {
			_, assumed := pair.at.In(cmp.Or(p.Export.Location, time.UTC)).Zone()
			withCopies(pair.apiserver, func(l *savedlog.Log) { l.Location = time.FixedZone("", assumed+int(zone.Seconds())) })
		} else {
			withCopies(pair.audit, func(l *savedlog.Log) { p.auditBehind[l] += offset })
		}
		p.LeftOut, again = append(p.LeftOut, fmt.Errorf("%s, which has been corrected", finding)), true
	}
	return again
}
