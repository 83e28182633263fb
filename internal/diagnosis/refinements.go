package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// refinements add what other signs tell of a stated failure.
var refinements = map[catalog.Kind]func(*view, *candidate){
	catalog.NoSpace: whoFilled,
	catalog.PeerLost: func(v *view, c *candidate) {
		// A member that is being restarted says so first.
		if c.at = v.goneMembers(c.own); len(c.at) > 0 && len(v.history(catalog.Stopped).during(c.own.span().wider(step, 0)).from(c.at[0].Origin).where(isEtcds)) == 0 {
			c.bars[0].Lasting = brief
		}
		// The others do not wait for a member that is away. One that waits for them is running, and cut off.
		c.grace, c.leaves = v.awayByPlan(c), []catalog.Kind{catalog.SlowReadIndex, catalog.SlowConsensus}
	},
	catalog.DialFailed: func(v *view, c *candidate) {
		// Without traces, only timeouts show that requests waited. A restart that was planned has been excused.
		t := c.own.span().wider(0, brief)
		if v.open.of(catalog.TimedOut, catalog.Failed).during(t).count() >= several || slices.ContainsFunc(v.context.of(catalog.Started).during(t), isEtcds) {
			c.bars[0].Lasting = brief
		}
		// Requests that hang are logged only when they end, but the audit log shows at once that writes have ceased.
		writes := v.history(catalog.Writes).where(func(s *sign) bool { return s.Program == catalog.Audit && !isRefused(s) }).from(c.own[0].Origin)
		if away := c.own.span(); len(writes.during(span{away.from - closeBy, away.from})) > 0 && !slices.ContainsFunc(writes, func(s *sign) bool { return s.Last > away.from+slack && s.Last < away.to }) {
			c.bars[0].Lasting = brief
		}
		// When a node boots, etcd may come up after the apiserver. One that waits in vain dies, and that outlasts the grace.
		if c.grace, c.explains = v.awayByPlan(c), []catalog.Kind{catalog.Died, catalog.Killed}; c.own[0].Verb == signal.BeforeServing {
			c.grace = max(c.grace, v.graceUntil(c.own, "", closeBy, 0))
		}
		// If requests stopped waiting long before it was back, other members serve, and its absence was not what they waited for.
		if waits := v.open.of(catalog.InStorage).during(t); len(waits) > 0 && c.own.span().to-waits.span().to > brief {
			c.fit = inferred
		}
		// Its peers tell of the same loss, and show its node.
		if len(v.goneMembers(v.open.of(catalog.PeerLost).during(t))) > 0 {
			c.fit = inferred
		}
		// An apiserver that cannot reach etcd waits 20 s for it, and dies.
		if v.open.of(catalog.Died).during(t.wider(0, probed)).count() > 0 {
			c.times = []span{c.own.span().with(v.open.of(catalog.Died).during(t.wider(0, probed)).span())}
		}
	},
	catalog.Election: func(v *view, c *candidate) {
		t := c.own.span()
		// It is one incident with what the rules on stalls find.
		c.topic = ""
		c.harmless = t.length() < time.Second && slices.ContainsFunc(c.own, func(s *sign) bool { return s.Verb == "leader_changed" })
		c.noteUnreached(v.open.of(catalog.PeerLost).during(t.wider(slack, slack)))
		if alone := v.cutOff(c.own); len(alone) > 0 {
			c.cause, c.at, c.harmless, c.trigger.Severity, c.trigger.Steady = catalog.EtcdNetwork, alone, false, "", true
			c.trigger.Summary = "One member of etcd was cut off, and served nobody, while the others had a leader."
		}
	},
	catalog.TunnelFailed: func(v *view, c *candidate) {
		// No Service is behind a tunnel.
		c.grace = v.graceUntil(c.own, "", catalog.ComingUp, 0)
		if kubelets := c.own.names(subjectOf); !slices.ContainsFunc(c.own, func(s *sign) bool { return s.Subject == "" }) {
			c.culprit, c.topic, c.grace, c.trigger.Told, c.fit = c.own.common(subjectOf, 0.5), "kubelets", 0, false, vague
			c.trigger.Words = catalog.Words{
				Summary: "The apiserver could not reach the kubelet at " + wording.List(kubelets, several) + ", so logs and exec failed.",
				Next:    "Check that those nodes are up, and that the control plane can reach their port.", Command: "kubectl get nodes --output=wide",
			}
		}
	},
	catalog.ListTooLarge: func(v *view, c *candidate) {
		c.times, c.trigger.Ends = []span{c.own.span().wider(step, step)}, true
		c.missing = append(c.missing, v.lacking(catalog.Audit, c.own.span(), "who asked"))
		if cut := v.open.of(catalog.TimedOut).during(c.times[0]); len(cut.names(subjectOf)) > 0 {
			c.note(cut.total(), "These timed out meanwhile: "+wording.List(cut.names(subjectOf), 2)+".")
		}
		c.times[0].from = c.own.span().from
	},
	catalog.DecryptionFailed: func(_ *view, c *candidate) {
		// A key that is named is missing, however young the apiserver is.
		if len(c.own.names(subjectOf)) > 0 {
			c.grace = 0
		}
	},
	catalog.BadCredentials: func(v *view, c *candidate) {
		if locked := v.open.of(catalog.LockedOut).during(c.own.span()); locked.count() >= several && locked.heaviest(reasonOf) == "unauthorized" {
			c.explains, c.trigger.Severity, c.trigger.Words = catalog.Leaderless, catalog.Critical, catalog.OwnCertificate
			return
		}
		c.missing = append(c.missing, v.lacking(catalog.Audit, c.own.span(), "the User-Agent and the address of each"))
	},
	catalog.LockedOut: func(_ *view, c *candidate) {
		if c.cause == catalog.ClientCredentials {
			c.explains = catalog.Leaderless
		}
	},
}

func (c *candidate) noteUnreached(failures signs) {
	if members := failures.subjects(); len(members) > 0 {
		c.note(failures.total(), wording.List(members, 2)+" could not be reached.")
	}
}

// goneMembers returns the last signs of the members that fell silent as others missed a peer.
func (v *view) goneMembers(missed signs) (gone signs) {
	members, lost := v.covering(catalog.Etcd, missed.span()), missed.by(subjectOf)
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

// whoFilled looks ever further back for a client that began to write much more than before.
func whoFilled(v *view, c *candidate) {
	const leastWrites = 30
	full := c.own.span().from
	c.missing = append(c.missing, v.lacking(catalog.Audit, c.own.span(), "who wrote the most"))
	// Leases are many and tiny, and a delete adds next to nothing.
	writes := v.history(catalog.Writes).where(func(s *sign) bool {
		return s.Began <= full && !strings.HasPrefix(s.Verb, "delete") && s.Actor != series.Other && !strings.HasPrefix(s.Resource, "leases.")
	})
	var most int64
	for _, own := range writes.each(func(s *sign) string { return s.Actor + " " + s.Verb + " " + s.Resource }) {
		for back := brief; back <= memory; back += back / 2 {
			s := v.surgeOf(own, span{full - back, full}, false)
			// Whoever filled it was writing to the last.
			if t := s.load.total(); s.isSharp() && t.Count >= max(leastWrites, most+1) && full-t.Last <= max(brief, several*back/time.Duration(t.Count)) {
				most, c.culprit, c.notes = t.Count, t.Actor, nil
				c.note(t, fmt.Sprintf("In the %s before, %s wrote %s at least %s, far more often than it had. The log gives no sizes, so check that these are large.",
					signal.SecondsOf(full-t.Began), t.Actor, t.Resource, wording.Times(t.Count)))
			}
		}
	}
}
