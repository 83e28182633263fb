package diagnosis

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// This file tells which member of etcd is away, and whether by plan.

func (c *candidate) noteUnreached(failures signs) {
	if members := failures.subjects(); len(members) > 0 {
		c.note(failures.total(), wording.List(members, 2)+" could not be reached.")
	}
}

// goneMembers returns the last signs of the members that fell silent as others missed a peer.
func (v *view) goneMembers(missed signs) (gone signs) {
	members, lost := v.covering(catalog.Etcd, missed.span()), missed.each(subjectOf)
	for _, member := range members {
		if log := v.logs[member]; slices.ContainsFunc(lost, func(one signs) bool {
			// Only the leader misses a peer whose connections hang, and a sound follower is then silent too.
			return log.from < one.span().from && v.fellSilent(member, one) && (2*len(one.by(logOf)) > len(members) || v.ceasedToWrite(member, one.span()))
		}) {
			gone = append(gone, &log.alive)
		}
	}
	if len(gone) > len(lost) {
		return nil
	}
	return gone
}

// fellSilent goes by the first seconds, as a member that is back is missed until its next probe. It is false of one that misses that peer itself.
func (v *view) fellSilent(member signal.Origin, missed signs) bool {
	t, isOwn := missed.span(), func(s *sign) bool { return s.Origin == member }
	return !slices.ContainsFunc(missed, isOwn) && !slices.ContainsFunc(v.window, func(s *sign) bool {
		return isOwn(s) && s.Last > t.from+time.Second/2 && s.Last < min(t.from+brief, t.to-slack)
	})
}

// ceasedToWrite reports whether the apiserver on a member's node made no write in some time, and not for a lack of clients: it failed them, or fell silent while it was busy.
func (v *view) ceasedToWrite(member signal.Origin, t span) bool {
	isHere := func(s *sign) bool { return s.Node != "" && s.Node == member.Node && s.Program == catalog.Audit }
	writes := v.history(catalog.Writes).where(isHere).but(isRefused)
	if t.length() < brief || slices.ContainsFunc(writes, t.holdsEndOf) {
		return false
	}
	meanwhile := v.window.where(isHere).where(t.holdsEndOf)
	return meanwhile.of(catalog.InStorage, catalog.Failed, catalog.Elsewhere).count() >= several || len(meanwhile) == 0 && writes.during(span{t.from - closeBy, t.from}).count() >= several
}

// hasMember reports whether a log's node has a member of etcd.
func (v *view) hasMember(log signal.Origin, t span) bool {
	return slices.ContainsFunc(v.covering(catalog.Etcd, t), func(member signal.Origin) bool { return member.Node == log.Node })
}

// cutOff returns the elections of a member that goes on standing alone, while others miss it and do not stand.
func (v *view) cutOff(elections signs) signs {
	if len(elections) == 0 {
		return nil
	}
	alone := elections.by(logOf)[0]
	isOthers := func(s *sign) bool { return s.Origin != alone[0].Origin }
	t := span{max(alone.span().from, elections.where(isOthers).span().to), alone.span().to}
	goesOn := v.wentOnTo(catalog.EtcdNetwork, catalog.Election, t.from-closeBy) && !slices.ContainsFunc(elections, isOthers)
	// A peer that it misses too is another.
	missed := v.window.of(catalog.PeerLost)
	its := missed.but(isOthers).names(subjectOf)
	isMissed := slices.ContainsFunc(missed.during(t.wider(-slack, -slack)), func(s *sign) bool { return !slices.Contains(its, s.Subject) })
	if goesOn || t.length() >= brief && isMissed {
		return alone
	}
	return nil
}

// awayByPlan returns until when a member that was told to stop may be away, if nobody suffers from it. Its node may be rebooting.
func (v *view) awayByPlan(c *candidate) (until signal.Moment) {
	t := c.own.span()
	if slices.ContainsFunc(v.stalls, func(s spell) bool { return s.time.touches(t) && s.time.length() > closeBy }) || v.open.of(catalog.TimedOut).during(t).span().length() > closeBy {
		return 0
	}
	for _, s := range v.history(catalog.Stopped).where(isEtcds).during(span{t.from - probed, t.from + slack}) {
		until = s.Last + catalog.ComingUp
	}
	return until
}

func isEtcds(s *sign) bool { return s.Program == catalog.Etcd }
