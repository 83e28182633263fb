package diagnosis

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
)

// These rules find an apiserver that is itself held up.

// starvedApart: trouble in etcd on another node reaches an apiserver through its own node's member, and holds up the others too.
func starvedApart(v *view) (all []*candidate) {
	elections := v.open.of(catalog.Election).spans(time.Second)
	for _, stall := range v.stalls {
		for _, own := range stall.of(catalog.InStorage).by(nodeOf) {
			// A write that was on its way to the old leader is lost, and times out with no complaint from etcd.
			here := own[0].Origin
			own = own.but(func(c *sign) bool { return slices.ContainsFunc(elections, span{c.Began, c.Last}.touches) })
			s := spell{own, own.span(), own.weight()}
			if !v.hasMember(here, s.time) || !s.isSerious() || !s.isNotIn(v.window.from(here)) {
				continue
			}
			if c := v.onlyApiserver(s); c != nil {
				c.cause, c.fit, c.own, c.serious, c.apart = catalog.ApiserverStarved, inferred, own, true, true
				c.note(own.total(), "The member of etcd on its node logged next to nothing slow.")
				all = append(all, c)
			}
		}
	}
	return all
}

// starvedApiserver: waits are measured in the apiserver, so all of them grow when it does not run.
func starvedApiserver(v *view) []*candidate {
	// A silence around a stop or a start is that of no process at all.
	frozen := v.open.of(catalog.Silence).but(func(s *sign) bool {
		return len(v.history(catalog.Started, catalog.Stopped).during(span{s.Began, s.Last}.wider(closeBy, closeBy)).from(s.Origin)) > 0
	})
	all := forStalls(v, func(s spell) *candidate {
		if !v.etcdWasFine(s) || !s.has(catalog.InStorage) {
			return nil
		}
		near := v.open.during(s.time)
		c := &candidate{cause: catalog.ApiserverStarved, fit: inferred, own: s.of(catalog.InStorage), at: s.of(catalog.InStorage).by(logOf)[0]}
		c.note(c.own.total(), etcdWasFine)
		unrelated := near.of(catalog.SlowWebhook, catalog.InAuthorization, catalog.Computing)
		places := unrelated.by(func(c *sign) string { return kindOf(c) + c.Subject })
		switch alone, silences := v.onlyApiserver(s), frozen.during(s.time); {
		case alone != nil:
			c.placedBy(alone)
		case s.of(catalog.EtcdTimedOut).count() >= several && silences.waiting() < s.waiting()/2:
			return nil
		case silences.waiting() >= several*time.Second:
			c.own = slices.Concat(silences, c.own)
		case len(places) > 1 && unrelated.total().Count >= several:
			c.note(unrelated.total(), "Webhooks, authorization or its own encoding were slow at the same time, which have nothing to do with etcd.")
		default:
			return nil
		}
		return c
	})
	// Decoding, converting and encoding one object takes microseconds, unless the apiserver gets no CPU.
	for _, s := range v.spells(v.open.of(catalog.Computing)) {
		if s.total().Seconds >= v.open.during(s.time).where(isRequest).total().Seconds/5 {
			all = append(all, &candidate{cause: catalog.ApiserverStarved, fit: inferred, own: s.signs, at: s.by(logOf)[0], times: []span{s.time}, serious: s.isSerious(),
				bars: []bar{{catalog.Computing, catalog.Bar{Count: manyFailed, Lasting: renewDeadline}}},
			})
		}
	}
	// A frozen apiserver stamps its requests when it wakes, so they look fast. Only its own log tells that from a restart.
	for _, own := range frozen.by(logOf) {
		for _, s := range own.split(closeBy) {
			t := s.span().wider(closeBy, closeBy)
			if s.waiting() >= renewDeadline && len(v.covering(catalog.Apiserver, t)) > 0 && !v.open.during(t).has(catalog.Unreachable) {
				all = append(all, &candidate{cause: catalog.ApiserverStarved, fit: inferred, own: s, at: s, times: []span{s.span()}, serious: true})
			}
		}
	}
	return all
}
