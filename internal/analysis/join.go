package analysis

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

const (
	// joinWait is how far apart in log time the trace, the line and the audit event of one request are written.
	joinWait = 5 * time.Second
	// auditLag is how far the reading of a followed audit log may fall behind, and still be waited for.
	auditLag = time.Minute
	// maxWaiting, and maxNameBytes for what a client chooses, keep the waiting requests within a few megabytes.
	maxWaiting   = 1024
	maxNameBytes = 256
)

// half is a request as far as it has been read: any of its trace, its request line and its audit event.
type half struct {
	Request Request       `json:"request"`
	Lined   bool          `json:"lined,omitempty"`
	Latency audit.Latency `json:"latency,omitzero"`
	Filters filters       `json:"filters,omitzero"`

	// idled is set once it has waited through a call of Idle, and done once it has left.
	idled, done bool
}

// join holds the slow and the failed requests until their other records have been read.
type join struct {
	// waiting is in the order of arrival.
	waiting []*half
	byID    map[string]*half
	// spare have waited, and can be used again.
	spare []*half
	// auditAtIdle is what AuditTo was at the last call of Idle.
	auditAtIdle time.Time
	joinClock
}

// joinClock is what has been seen of each log. Its JSON form is part of the state file.
type joinClock struct {
	// The audit log has been read from AuditFrom to AuditTo, and none of its events up to Released still waits.
	AuditFrom time.Time `json:"audit_from,omitzero"`
	AuditTo   time.Time `json:"audit_to,omitzero"`
	Released  time.Time `json:"released,omitzero"`
	// Lines is set once the apiserver is known to write request lines.
	Lines bool `json:"lines,omitempty"`
}

// notable reports whether a request waits for its other records. Each log times it a little differently.
func (q *Request) notable() bool {
	return !q.Stream && q.Duration >= slow*4/5 || q.Code >= http.StatusInternalServerError ||
		q.Code == http.StatusUnauthorized || q.Code == http.StatusForbidden || q.Code == http.StatusTooManyRequests
}

func (a *Analysis) joinRecord(f *Fact) {
	if f.RequestLine != nil {
		a.requestLine(f.RequestLine, f.Place())
	} else if f.Traced != nil && f.Traced.Counted {
		a.joinTrace(f)
	}
	a.releaseOld(f.Time)
}

// joinTrace takes the trace of a request. By itself it is only for OnlyTraced.
func (a *Analysis) joinTrace(f *Fact) {
	j, t := &a.join, f.Trace.Request
	alone := !j.Lines && j.AuditTo.IsZero() && a.asked&frame.Audit == 0 || len(f.Traced.AuditID) == 0
	if alone && a.OnlyTraced == nil {
		return
	}
	trace := &Traced{Causes: f.Traced.Causes, Undivided: f.Traced.Undivided, Computing: f.Traced.Computing}
	if other := j.find(f.Traced.AuditID, f.Time); other != nil && other.Request.Trace == nil {
		other.Request.Trace = trace
		a.releaseIfWhole(other)
		return
	}
	h := &a.half
	*h = half{Request: Request{
		Place: f.Place(), AuditID: f.Traced.AuditID, Trace: trace, Duration: f.Trace.Items[0].Duration, Client: f.Traced.Client,
		Verb:  verbOfLine([]byte(t.Verb), &parser.Target{Resource: t.Resource, Name: t.Name}),
		Group: t.Group, Resource: t.Resource, Subresource: t.Subresource,
	}}
	if alone {
		a.emit(h)
	} else {
		a.wait(h)
	}
}

func (a *Analysis) joinAudited(h *half) {
	j, q := &a.join, &h.Request
	if j.AuditTo = q.Time; j.AuditFrom.IsZero() {
		j.AuditFrom = q.Time
	}
	other := j.find(q.AuditID, q.Time)
	if other != nil && !other.Request.Audited {
		j.remove(other)
		h.Lined, h.Filters, q.PriorityLevel, q.Trace = other.Lined, other.Filters, other.Request.PriorityLevel, other.Request.Trace
	}
	if a.releaseOld(q.Time); q.notable() && len(q.AuditID) > 0 && !a.isWhole(h) {
		a.wait(h)
	} else {
		a.emit(h)
	}
}

func (a *Analysis) joinLine(h *half) {
	j, q := &a.join, &h.Request
	j.Lines = true
	other := j.find(q.AuditID, q.Time)
	if other != nil && !other.Lined {
		if other.Request.Audited {
			other.Lined, other.Filters, other.Request.PriorityLevel = true, h.Filters, keep(q.PriorityLevel)
			a.releaseIfWhole(other)
			return
		}
		j.remove(other)
		q.Trace = other.Request.Trace
	}
	switch audited := !j.AuditTo.IsZero(); {
	case !audited && a.asked&frame.Audit == 0:
	case !q.notable() || len(q.AuditID) == 0:
		q.MayRepeat = j.covers(q.Time, j.AuditTo.Add(auditLag))
	case j.covers(q.Time, j.Released.Add(joinWait/5)):
		// Its audit event may have stopped waiting.
		q.MayRepeat = true
	default:
		a.wait(h)
		return
	}
	a.emit(h)
}

// covers reports whether t lies between the audit log's start and until.
func (j *join) covers(t, until time.Time) bool {
	return !j.AuditFrom.IsZero() && !t.Before(j.AuditFrom) && !t.After(until)
}

// find returns what waits under an ID. A client may choose its ID, and use it again.
func (j *join) find(id []byte, t time.Time) *half {
	if len(j.byID) == 0 {
		return nil
	}
	if h := j.byID[string(id[:min(len(id), maxNameBytes)])]; h != nil && t.Sub(h.Request.Time).Abs() <= auditLag {
		return h
	}
	return nil
}

// isWhole reports whether nothing more can come for a request.
func (a *Analysis) isWhole(h *half) bool {
	q := &h.Request
	traceable := !q.Stream && q.Duration >= slow && a.asked&frame.Apiserver != 0
	return q.Audited && (h.Lined || !a.join.Lines) && (q.Trace != nil || !traceable)
}

func (a *Analysis) releaseIfWhole(h *half) {
	if a.isWhole(h) {
		a.release(h)
	}
}

// wait keeps a copy of h.
func (a *Analysis) wait(h *half) {
	j := &a.join
	if len(j.spare) == 0 {
		j.spare = append(j.spare, new(half))
	}
	kept := j.spare[len(j.spare)-1]
	*kept, j.spare = *h, j.spare[:len(j.spare)-1]
	q := &kept.Request
	// The names share one allocation, unless they are unusually long.
	names := make([]byte, 0, maxNameBytes)
	for _, name := range []*[]byte{
		&q.AuditID, &q.User, &q.Client, &q.Path, &q.Group, &q.Version, &q.Resource, &q.Subresource, &q.Namespace, &q.Name,
		&q.PriorityLevel, &q.RemovedRelease, &q.As, &q.Pod, &q.Node, &q.Address,
	} {
		from := len(names)
		names = append(names, (*name)[:min(len(*name), maxNameBytes)]...)
		*name = slices.Clip(names[from:])
	}
	q.Message, q.Faults = bytes.Clone(q.Message), slices.Clone(q.Faults)
	if same := j.byID[string(q.AuditID)]; same != nil {
		a.release(same)
	}
	if len(j.waiting) >= maxWaiting {
		a.releaseEarly(j.waiting[0])
		j.waiting = j.waiting[1:]
	}
	if j.byID == nil {
		j.byID = map[string]*half{}
	}
	j.waiting, j.byID[string(q.AuditID)] = append(j.waiting, kept), kept
}

func keep(name []byte) []byte { return bytes.Clone(name[:min(len(name), maxNameBytes)]) }

// releaseOld lets go of what has waited long enough, given the time of the record being read.
func (a *Analysis) releaseOld(now time.Time) {
	j := &a.join
	for ; len(j.waiting) > 0; j.waiting = j.waiting[1:] {
		h := j.waiting[0]
		waited := now.Sub(h.Request.Time)
		if !h.done && waited.Abs() <= auditLag && (waited <= joinWait || j.isAuditBehind(h)) {
			return
		}
		a.releaseEarly(h)
		j.spare = append(j.spare, h)
	}
}

// isAuditBehind reports whether the audit log is being read, and has yet to reach a request that it has not told of.
func (j *join) isAuditBehind(h *half) bool {
	return !h.Request.Audited && j.covers(h.Request.Time, j.AuditTo.Add(auditLag)) && j.AuditTo.Sub(h.Request.Time) < joinWait
}

// releaseEarly is release while the logs go on, when a request's audit event may still come.
func (a *Analysis) releaseEarly(h *half) {
	h.Request.MayRepeat = a.join.isAuditBehind(h)
	a.release(h)
}

func (a *Analysis) release(h *half) {
	if h.done {
		return
	}
	a.join.remove(h)
	a.emit(h)
}

func (j *join) remove(h *half) {
	h.done = true
	delete(j.byID, string(h.Request.AuditID))
}

func (a *Analysis) emit(h *half) {
	q := &h.Request
	if q.Audited && !h.Lined && q.notable() {
		a.join.Released = q.Time
	}
	if h.divide(); !q.Audited && !h.Lined {
		if q.MayRepeat = a.join.isAuditBehind(h); a.OnlyTraced != nil {
			a.OnlyTraced(q)
		}
		return
	}
	for _, c := range a.consumers {
		c.Request(q)
	}
}

// Idle is for followed logs, whose time may stand still. Call it every few seconds: it
// lets go of the requests that were waiting at the call before, and reports whether there were any.
func (a *Analysis) Idle() (released bool) {
	j := &a.join
	catchingUp := !j.AuditTo.Equal(j.auditAtIdle)
	j.auditAtIdle = j.AuditTo
	for _, h := range j.waiting {
		if h.idled && !h.done && (!catchingUp || !j.isAuditBehind(h)) {
			a.release(h)
			released = true
		}
		h.idled = true
	}
	j.waiting = slices.DeleteFunc(j.waiting, func(h *half) bool { return h.done })
	return released
}

// Flush says that every log has ended, and lets go of all requests that wait.
func (a *Analysis) Flush() {
	for _, h := range a.join.waiting {
		a.release(h)
	}
	a.join.waiting = nil
}

// savedJoin is part of the state file.
type savedJoin struct {
	joinClock
	Waiting []savedHalf `json:"waiting,omitempty"`
}

type savedHalf struct {
	half
	Time time.Time `json:"time"`
	File string    `json:"file"`
}

func (j *join) save() savedJoin {
	saved := savedJoin{joinClock: j.joinClock}
	for _, h := range j.waiting {
		if at := h.Request.Place; !h.done {
			kept := savedHalf{*h, at.Time, at.File.Name}
			// A message may quote the body, as that of a Secret which could not be applied does.
			if len(kept.Request.Message) > 0 {
				kept.Request.Message = []byte("(not saved)")
			}
			saved.Waiting = append(saved.Waiting, kept)
		}
	}
	return saved
}

func (a *Analysis) restoreJoin(saved savedJoin) {
	a.join = join{joinClock: saved.joinClock}
	for _, h := range saved.Waiting {
		log := &Log{Origin: logfile.OriginOf(h.File), Kind: frame.Apiserver, Files: []File{{Name: h.File}}}
		if h.Request.Audited {
			log.Kind = frame.Audit
		}
		source := &Source{Kind: log.Kind, Name: log.shortName(), Log: log, analyzer: new(Analyzer)}
		h.Request.Place = Place{Time: h.Time, Source: source, File: &log.Files[0]}
		a.wait(&h.half)
	}
}
