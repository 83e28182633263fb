package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// statedFailures is the one rule of the catalogue's triggers and messages.
func statedFailures(v *view) (all []*candidate) {
	for _, same := range v.open.by(kindOf) {
		triggers := catalog.Triggers[same[0].Kind]
		if len(triggers) == 0 {
			continue
		}
		triggerOf := func(s *sign) int {
			return slices.IndexFunc(triggers, func(t catalog.Trigger) bool { return strings.HasPrefix(s.Reason, t.Reason) })
		}
		// A line that names nothing tells of the same trouble as those that do.
		main := same.heaviest(subjectOf)
		culpritOf := func(s *sign) string {
			return map[catalog.Field]string{
				catalog.EachSubject: cmp.Or(s.Subject, main), catalog.EachReason: s.Reason, catalog.EachActor: s.Actor, catalog.EachProgram: string(s.Program),
			}[triggers[triggerOf(s)].Each]
		}
		for _, group := range same.each(func(s *sign) string { return "of " + culpritOf(s) }) {
			// Of the triggers that fit, the first says what they are.
			t := triggers[triggerOf(slices.MinFunc(group, func(a, b *sign) int { return triggerOf(a) - triggerOf(b) }))]
			t.Pause = cmp.Or(t.Pause, usualPause)
			for _, own := range group.split(t.Pause) {
				all = append(all, v.stated(t, own, culpritOf(own[0])))
			}
		}
	}
	return all
}

func (v *view) stated(t catalog.Trigger, own signs, culprit string) *candidate {
	c := &candidate{cause: t.Cause, culprit: culprit, topic: string(t.Kind) + culprit, fit: stated, own: own, trigger: t, bars: []bar{{t.Kind, t.Bar}}}
	if t.Each == catalog.MainSubject {
		c.culprit = own.where(func(s *sign) bool { return s.Subject != "" }).common(subjectOf, 0.5)
	}
	switch {
	case t.Cause.About().Vague || t.Finding != "":
		c.fit = vague
	case t.Likely:
		c.fit = shown
	}
	if t.Ends || own[0].Program == catalog.Etcd && t.Kind != catalog.PeerLost && t.Kind != catalog.Election || t.Cause == catalog.ApiserverErrors {
		c.at = own
	}
	if t.Grace > 0 && !v.worked(own) {
		c.grace = v.graceUntil(own.span(), own.heaviest(func(s *sign) string { return s.Service }), t.Grace, t.Grace.Truncate(catalog.ComingUp))
	}
	if refine := refinements[t.Kind]; refine != nil {
		refine(v, c)
	}
	return c
}

// worked reports whether the group that a subject ends in had served requests before it failed, and so is not coming up.
func (v *view) worked(failures signs) bool {
	_, group, _ := strings.Cut(failures.heaviest(subjectOf), ".")
	return group != "" && slices.ContainsFunc(v.history(loadKinds...), func(s *sign) bool {
		resource, _, _ := strings.Cut(s.Resource, "/")
		return !isRefused(s) && s.Began < failures.span().from && strings.HasSuffix(resource, "."+group)
	})
}

// refinements add what other signs tell of a stated failure.
var refinements = map[catalog.Kind]func(*view, *candidate){
	catalog.NoSpace: whoFilled,
	catalog.PeerLost: func(v *view, c *candidate) {
		// A member that is being restarted says so first.
		if c.at = v.goneMembers(c.own); len(c.at) > 0 && len(v.history(catalog.Stopped).during(c.own.span().wider(step, 0)).from(c.at[0].Origin).where(isEtcds)) == 0 {
			c.bars[0].Lasting = brief
		}
	},
	catalog.DialFailed: func(v *view, c *candidate) {
		// Without traces, only timeouts show that requests waited. A restart that was planned has been excused.
		t := c.own.span().wider(0, brief)
		if v.open.of(catalog.TimedOut, catalog.Failed).during(t).count() >= several || slices.ContainsFunc(v.context.of(catalog.Started).during(t), isEtcds) {
			c.bars[0].Lasting = brief
		}
		// When a node boots, etcd may come up after the apiserver. One that waits in vain dies, and that outlasts the grace.
		c.grace = v.graceUntil(c.own.span(), "", closeBy, 0)
		// If requests stopped waiting long before it was back, other members serve, and its absence was not what they waited for.
		if waits := v.open.of(catalog.InStorage).during(t); len(waits) > 0 && c.own.span().to-waits.span().to > brief {
			c.fit = inferred
		}
		// An apiserver that cannot reach etcd waits 20 s for it, and dies.
		if v.open.of(catalog.Died).during(t.wider(0, probed)).count() > 0 {
			c.times = []span{c.own.span().with(v.open.of(catalog.Died).during(t.wider(0, probed)).span())}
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
		c.missing = append(c.missing, v.lacking(catalog.Audit, c.own.span(), "the User-Agent and the address of each"))
	},
	catalog.TunnelFailed: func(_ *view, c *candidate) {
		if kubelets := c.own.names(subjectOf); !slices.ContainsFunc(c.own, func(s *sign) bool { return s.Subject == "" }) {
			c.culprit, c.topic, c.grace, c.trigger.Told, c.fit = c.own.common(subjectOf, 0.5), "kubelets", 0, false, vague
			c.trigger.Words = catalog.Words{
				Summary: "The apiserver could not reach the kubelet at " + wording.List(kubelets, several) + ", so logs and exec failed.",
				Next:    "Check that those nodes are up, and that the control plane can reach their port.", Command: "kubectl get nodes --output=wide",
			}
		}
	},
}

// goneMembers returns the last signs of the members that were silent while most others missed a peer. Each member that runs misses it.
func (v *view) goneMembers(missed signs) (gone signs) {
	t := missed.span()
	var members int
	for origin, log := range v.logs {
		if origin.Program == catalog.Etcd && log.from < t.from && t.from-log.to < compaction {
			members++
			if len(v.window.where(func(s *sign) bool { return s.Origin == origin && s.Began > t.from+time.Second/2 && s.Last < t.to-slack })) == 0 {
				gone = append(gone, &log.alive)
			}
		}
	}
	if 2*len(gone) >= members {
		return nil
	}
	slices.SortFunc(gone, func(a, b *sign) int { return cmp.Compare(logOf(a), logOf(b)) })
	return gone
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

// restarts: an orderly stop is ordinary, and so is what fails until the program is back. Again and again, it is a restart loop.
func restarts(v *view) (all []*candidate) {
	// A node takes this long to end its containers, and an apiserver to be back.
	const powerOff, loop = 45 * time.Second, 10 * time.Minute
	for _, own := range v.open.of(catalog.Stopped).each(func(s *sign) string { return logOf(s) + s.Subject }) {
		for _, stop := range own.split(brief) {
			s := stop[0]
			c := &candidate{
				cause: catalog.RestartLoop, culprit: string(s.Program), topic: logOf(s) + s.Subject, fit: stated, own: stop, at: stop, ordinary: true,
				times: []span{stop.span().wider(0, powerOff)}, trigger: catalog.Trigger{Pause: loop, Ends: true},
			}
			later := v.context.of(catalog.Started).during(span{s.Last, v.end}).where(func(s *sign) bool { return s.Program == catalog.Apiserver })
			switch {
			case s.Program == catalog.Etcd:
				if c.explains = catalog.EtcdLeaderLoss.About().Explains; len(later) == 0 {
					c.times[0].to = s.Last + closeBy
				}
				c.explains = slices.DeleteFunc(slices.Clone(c.explains), func(k catalog.Kind) bool { return k == catalog.Died })
			case s.Program != catalog.Apiserver:
				// Its lease is free for some seconds.
				c.times[0].to = s.Last + brief
			case len(later) > 0:
				c.times[0].to = later[0].Began + closeBy
			}
			if stop = stop.but(isAgain); len(stop) > 0 {
				c.bars = []bar{{catalog.Stopped, catalog.Bar{Count: several}}}
			}
			all = append(all, c)
		}
	}
	return all
}
