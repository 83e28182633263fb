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

// ceasedToWrite reports whether the apiserver on a member's node made writes before some time, and none during it.
func (v *view) ceasedToWrite(member signal.Origin, t span) bool {
	writes := v.history(catalog.Writes).where(func(s *sign) bool { return s.Node != "" && s.Node == member.Node && !isRefused(s) })
	return t.length() >= brief && len(writes.during(span{t.from - usualTime, t.from})) > 0 &&
		!slices.ContainsFunc(writes, func(s *sign) bool { return s.Last > t.from+slack && s.Last < t.to })
}

// cutOff returns the elections of a member that goes on standing alone. Any other that runs would stand too, unless it has a leader.
func (v *view) cutOff(elections signs) signs {
	if len(elections) == 0 {
		return nil
	}
	alone := elections.by(logOf)[0]
	isOthers := func(s *sign) bool { return s.Origin != alone[0].Origin }
	t := span{max(alone.span().from, elections.where(isOthers).span().to), alone.span().to}
	goesOn := v.wentOnTo(catalog.EtcdNetwork, catalog.Election, t.from-closeBy) && !slices.ContainsFunc(elections, isOthers)
	if goesOn || t.length() >= brief && slices.ContainsFunc(v.window.of(catalog.PeerLost).during(t.wider(-slack, -slack)), isOthers) {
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
