package signal

import (
	"maps"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
)

// This file notices what an audit log lacks: any request, a leader's renewals, or the end of a list.

// rhythm is how an audit log has been going.
type rhythm struct {
	last time.Time
	file *analysis.File
	// steady counts the latest requests that came close after each other.
	steady int
}

// renewals are those of one lease.
type renewals struct {
	// called is when its program last read or wrote it, and told when its silence was last noted.
	called, told time.Time
	// regular counts the latest renewals that came on time.
	regular int
}

// electedPrograms renew a lease of their own name every two seconds while they lead, and read it as often while they wait.
var electedPrograms = [...]string{string(catalog.ControllerManager), string(catalog.Scheduler)}

func (r *Recorder) noticeAbsence(q *analysis.Request) {
	// After so many requests in a row, a pause of a second is no chance. One of many minutes is a missing file.
	const busy, near, pause, missing = 30, 500 * time.Millisecond, time.Second, 5 * time.Minute
	s := r.source(q.Source)
	if q.Verb == "list" && len(r.begun) > 0 {
		delete(r.begun, string(q.AuditID))
	}
	gap := q.Time.Sub(s.rhythm.last)
	// Requests that end together are written in any order.
	if gap < 0 && gap > -missing {
		r.noticeLeases(q, &s.leases)
		return
	}
	if gap >= pause && gap < missing && s.rhythm.steady >= busy && s.rhythm.file == q.File {
		r.add(q.Place, &note{kind: catalog.Silence, took: gap})
	} else if gap > near {
		s.rhythm.steady = 0
	}
	if q.Time.Unix() != s.rhythm.last.Unix() {
		r.giveUp(q.Place, false)
	}
	s.rhythm = rhythm{q.Time, q.File, s.rhythm.steady + 1}
	if gap >= 2*pause {
		// A log that is always sparse has pauses one after the other.
		s.rhythm.steady, s.leases = 0, [2]renewals{}
	}
	r.noticeLeases(q, &s.leases)
}

func (r *Recorder) noticeLeases(q *analysis.Request, leases *[len(electedPrograms)]renewals) {
	// A standby takes over after 15 s. A client may also have moved to an apiserver whose log we lack, so its silence is told only for a while.
	const regular, onTime, silent, forgotten = 7, 3 * time.Second, 20 * time.Second, 10 * time.Minute
	for i, program := range electedPrograms {
		l := &leases[i]
		switch since := q.Time.Sub(l.called); {
		case string(q.Name) == program && string(q.Resource) == "leases":
			if l.called, l.regular = q.Time, l.regular+1; since > onTime || !q.Wrote {
				l.regular = 0
			}
			r.add(q.Place, &note{kind: catalog.LeaseCall, subject: q.Name})
		case l.regular >= regular && since > silent && since < forgotten && q.Time.Sub(l.told) >= time.Second:
			n := note{kind: catalog.LeaseSilent, subject: []byte(program)}
			if l.told.Before(l.called) {
				n.took = since
			}
			l.told = q.Time
			r.add(q.Place, &n)
		}
	}
}

// expectEnd takes a list that has begun, of which only a policy with the stage RequestReceived tells.
func (r *Recorder) expectEnd(q *analysis.Request) {
	const most = 2048
	if len(r.begun) < most {
		n, at := r.noteOf(q), r.place(q.Place, q.AuditID)
		r.instance(q, n.actor)
		r.begun[at.AuditID] = &Cell{
			Key:   &Key{Origin: r.source(q.Source).origin, Kind: catalog.Unfinished, Actor: Clean(n.actor), Reason: Refused, Verb: n.verb, Resource: Clean(n.resource)},
			Count: 1, Began: at.Time, Last: at.Time, At: at,
		}
	}
}

// giveUp tells of the lists that are past the apiserver's timeout, or that a new start on their node has cut off.
func (r *Recorder) giveUp(now analysis.Place, started bool) {
	const timeout, underWay = 70 * time.Second, 2 * time.Second
	if len(r.begun) == 0 {
		return
	}
	node := r.source(now.Source).origin.Node
	for _, id := range slices.Sorted(maps.Keys(r.begun)) {
		c := r.begun[id]
		if age := MomentOf(now.Time) - c.Began; age > timeout || started && age > underWay && (c.Node == node || c.Node == "") {
			delete(r.begun, id)
			r.out(Block{c.Began.Truncate(time.Second), []Cell{c.Shown(r.policy, &r.names)}})
		}
	}
}
