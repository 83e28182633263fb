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
		if away := c.own.span(); len(writes.during(span{away.from - closeBy, away.from})) > 0 && !slices.ContainsFunc(writes, away.holdsEndOf) {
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
