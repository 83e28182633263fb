package diagnosis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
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
		c.grace = v.graceUntil(own, own.heaviest(func(s *sign) string { return s.Service }), t.Grace, t.Grace.Truncate(catalog.ComingUp))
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

// restarts: an orderly stop is ordinary, and so is what fails until the program is back. Again and again, it is a restart loop.
func restarts(v *view) (all []*candidate) {
	// A node takes this long to end its containers.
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
			default:
				c.times[0].to = s.Last + planned
			}
			if stop = stop.but(isAgain); len(stop) > 0 {
				c.bars = []bar{{catalog.Stopped, catalog.Bar{Count: several}}}
			}
			all = append(all, c)
		}
	}
	return all
}
