package analysis

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

const (
	// etcdStartUp is how long the members of a cluster may take to come up one after another.
	etcdStartUp = time.Minute
	// etcdRepeats is over the 30 s at which a lost peer is probed at the slowest.
	etcdRepeats = 35 * time.Second
	// maxEtcdNotes is far more than the members, terms and peers that are in play at one time.
	maxEtcdNotes = 256
)

// etcdNotes are the latest events that a later line may repeat or explain, oldest first. Their JSON form is part of the state file.
type etcdNotes []etcdNote

type etcdNote struct {
	etcdEvent
	Time time.Time `json:"time"`
}

type etcdEvent struct {
	Kind etcdlog.Kind `json:"kind"`
	// Member is empty for what all members tell of.
	Member string `json:"member,omitempty"`
	Peer   string `json:"peer,omitempty"`
	Term   int64  `json:"term,omitempty"`
}

// last returns when an event was last noted, or the zero time.
func (n etcdNotes) last(e etcdEvent) time.Time {
	if i := slices.IndexFunc(n, func(note etcdNote) bool { return note.etcdEvent == e }); i >= 0 {
		return n[i].Time
	}
	return time.Time{}
}

// note returns when the event was noted before, or the zero time.
func (n *etcdNotes) note(e etcdEvent, t time.Time) time.Time {
	before := n.last(e)
	*n = slices.DeleteFunc(*n, func(note etcdNote) bool { return note.etcdEvent == e })
	*n = append((*n)[max(len(*n)+1-maxEtcdNotes, 0):], etcdNote{e, t})
	return before
}

// Etcd implements decode.Handler.
func (in *Input) Etcd(r *etcdlog.Record) {
	if len(in.log.Sources) == 0 {
		// Many images and distributions start etcd from a script, which speaks first.
		in.log.Skips = slices.DeleteFunc(in.log.Skips, func(skip Skip) bool { return skip.Reason == parser.UnparsedNoHeader })
	}
	f := &in.a.etcdFact
	*f = EtcdFact{Record: r, Place: in.place(&in.etcd, frame.Etcd, r.Pod, r.Time, r.Position)}
	f.Member = f.Place.Source.Name
	switch r.Kind {
	case etcdlog.Started, etcdlog.Stopping, etcdlog.Election, etcdlog.LeaderLost, etcdlog.LeaderChanged, etcdlog.PeerLost, etcdlog.SpaceAlarm:
		in.a.etcd.judge(f, processOf(f))
	default:
		if !r.Starting {
			break
		}
		if member := processOf(f); r.Time.Sub(in.a.etcd.last(etcdEvent{Kind: etcdlog.Started, Member: member})).Abs() > etcdStartUp {
			in.a.etcd.start(member, r.Time)
		}
	}
	for _, c := range in.a.consumers {
		c.Etcd(f)
	}
}

// processOf names a member in the notes. A source's name may change as others turn up.
func processOf(f *EtcdFact) string {
	return f.Place.Source.Log.Origin.Log + " " + f.Place.Source.pod + f.Container
}

func (n *etcdNotes) start(member string, t time.Time) {
	n.note(etcdEvent{Kind: etcdlog.Started, Member: member}, t)
	// These were of the run before.
	*n = slices.DeleteFunc(*n, func(note etcdNote) bool {
		return note.Member == member && (note.Kind == etcdlog.LeaderChanged || note.Kind == etcdlog.Stopping)
	})
}

// judge sets Ordinary and Repeated.
func (n *etcdNotes) judge(f *EtcdFact, member string) {
	own := func(kind etcdlog.Kind) etcdEvent { return etcdEvent{Kind: kind, Member: member} }
	within := func(t time.Time, limit time.Duration) bool { return !t.IsZero() && f.Time.Sub(t).Abs() <= limit }
	started := n.last(own(etcdlog.Started))
	starting, stopping := within(started, etcdStartUp), within(n.last(own(etcdlog.Stopping)), etcdStartUp)
	firstElection := starting && n.last(own(etcdlog.LeaderChanged)).IsZero()
	peer := string(f.Peer[:min(len(f.Peer), maxNameBytes)])

	switch f.Kind {
	case etcdlog.Started:
		n.start(member, f.Time)
	case etcdlog.Election, etcdlog.LeaderLost:
		f.Ordinary = firstElection || stopping
	case etcdlog.LeaderChanged:
		n.note(own(etcdlog.LeaderChanged), f.Time)
		// A member that starts hears of the leader that the others have long had, or have just had to elect.
		change := etcdEvent{Kind: f.Kind, Peer: peer, Term: f.Term}
		if f.Ordinary = firstElection; f.Ordinary {
			f.Repeated = !n.last(change).IsZero()
		} else {
			f.Repeated = !n.note(change, f.Time).IsZero()
		}
	case etcdlog.PeerLost:
		loss := etcdEvent{Kind: f.Kind, Member: member, Peer: peer}
		if f.Ordinary = stopping || starting && f.Probe && n.last(loss).Before(started); !f.Ordinary {
			f.Repeated = within(n.note(loss, f.Time), etcdRepeats)
		}
	default:
		f.Repeated = within(n.note(own(f.Kind), f.Time), etcdRepeats)
	}
}
