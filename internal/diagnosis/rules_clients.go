package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// These rules look for the client whose load is the cause. Each asks what that client did, so that no answer depends on the number of its victims.

// heaviestClients are the few that can be to blame.
func heaviestClients(all signs) []signs {
	groups := all.where(func(s *sign) bool { return s.Actor != series.Other }).by(clientOf)
	return groups[:min(len(groups), several)]
}

// isBlamed reports whether a client's incident has gone on up to some time. Its load is then no news, and need not be.
func (v *view) isBlamed(client string, t span) bool {
	return slices.ContainsFunc(v.state.open, func(r *record) bool {
		return r.serious && r.culprit == client && client != "" && r.time.to >= t.from-step
	})
}

// harmedBy returns what others suffered beyond the usual in some time, unless they did so already before it. Then the load may be their retries.
func (v *view) harmedBy(client string, t span) (others signs, harmed bool) {
	others, known := v.harms[client]
	if !known {
		for _, s := range v.spells(v.open.where(func(s *sign) bool {
			return s.Seconds > 0 && s.Verb != "list" && isRequest(s) && clientOf(s) != client || s.Kind == catalog.EtcdTimedOut || s.Kind == catalog.TimedOut
		})) {
			if s.excess >= lostTime/2 {
				others = append(others, s.signs...)
			}
		}
		v.harms[client] = others
	}
	earlier := others.where(func(s *sign) bool { return s.Began < t.from-slack && s.Last > t.from-renewDeadline })
	others = others.during(t).where(func(s *sign) bool { return s.Began >= t.from-slack })
	underWay := earlier.weight() >= lostTime && earlier.weight()/renewDeadline.Seconds() >= others.weight()/t.seconds()/4 ||
		slices.ContainsFunc(v.state.open, func(r *record) bool {
			return r.serious && r.culprit != client && r.time.from < t.from-slack && r.time.to > t.from-brief && r.own.has(catalog.StorageWaits...)
		})
	return others, (!underWay || v.isBlamed(client, t)) && (others.weight() >= lostTime/2 || v.open.during(t.wider(0, step)).has(catalog.Killed, catalog.Died))
}

// expensiveLists: a large list is read, decoded and encoded whole. Several at once take the apiserver's CPU and
// memory, or etcd's, and then everybody else seems to wait for storage and for webhooks.
func expensiveLists(v *view) (all []*candidate) {
	lists := v.open.of(catalog.SlowList, catalog.HeavyList, catalog.Unfinished).where(isRequest)
	for _, own := range heaviestClients(lists) {
		for _, s := range own.above(leastUsual, weightOf) {
			all = append(all, v.lists(clientOf(own[0]), s)...)
		}
	}
	// The lists may be those of many clients, or only etcd may tell of them.
	for _, s := range v.spells(v.open.of(catalog.HeavyList, catalog.LargeRead)) {
		if s.where(isRequest).common(clientOf, 0.5) == "" {
			all = append(all, v.lists("", s)...)
		}
	}
	return all
}

func (v *view) lists(client string, s spell) []*candidate {
	others, harmed := v.harmedBy(client, s.time)
	t, noAudit := s.total(), v.lacking(catalog.Audit, s.time, "who made them")
	atOnce := float64(t.Seconds) / max(s.waiting().Seconds(), 1)
	// A trace begins after flow control, so others may queue unseen behind a client that keeps making the same list many times at once.
	mayHarm := noAudit != "" && client != "" && !users.IsBuiltInAgent(client) && s.waiting() >= closeBy && atOnce >= floodRate &&
		float64(t.Count) >= several*atOnce && s.common(resourceOf, 0.9) != ""
	if s.excess < lostTime || !harmed && (len(others) > 0 || t.Longest < listObjective && !mayHarm) {
		return nil
	}
	unfinished, large, resources := s.of(catalog.Unfinished).total(), v.open.during(s.time).of(catalog.LargeRead).total(), wording.List(s.names(resourceOf), 2)
	mean := func(t sign) signal.Seconds { return t.Seconds / signal.Seconds(max(t.Count, 1)) }
	// Lists that merely wait for slow storage spend no time on their response, are not large, and take no longer than other requests.
	heavy := s.of(catalog.HeavyList).total().Seconds >= t.Seconds/2 && t.Seconds > 0 || large.Seconds >= t.Seconds/4 && large.Count >= several
	outlast := client != "" && atOnce >= 2 && t.Count >= manyFailed && mean(t) >= 2*mean(others.where(isRequest).total()) && others.of(catalog.EtcdTimedOut).count() < several
	cutOff := unfinished.Count >= manyFailed
	main := s.heaviest(resourceOf)
	load := v.surgeOf(v.loadOf(client, catalog.Lists).where(func(c *sign) bool { return c.Resource == main }), s.time, true)
	// Clients that wait for each answer send only as fast as they are served. Lists too dear to reach a flood's rate pile up instead.
	rise := load.rate - load.usual
	pileUp := client != "" && load.known && rise >= floodRate && rise < greatFlood && atOnce >= greatFlood
	// Slow storage makes lists dearer, but not more frequent.
	if !cutOff && (!heavy && !outlast && !pileUp || s.waiting() < brief || client != "" && load.known && !load.isSharp() && !v.isBlamed(client, s.time) && (!heavy || atOnce < several)) {
		return nil
	}
	c := &candidate{cause: catalog.ExpensiveLists, fit: shown, own: s.signs, load: load.load, times: []span{s.time}, serious: true}
	if kills := v.open.during(s.time.wider(0, step)).of(catalog.Killed, catalog.Died); len(kills) > 0 {
		c.times[0] = s.time.with(kills.span())
	}
	if requests := s.where(isRequest); len(v.covering(t.Program, s.time)) > 1 && requests.common(nodeOf, 0.9) != "" {
		c.at = requests.by(nodeOf)[0]
	}
	c.trigger.Summary, c.trigger.Pause = "Large lists of "+resources+" overloaded the apiserver.", probed
	c.missing = []string{noAudit, v.lacking(catalog.Etcd, s.time, "whether its disk was slow too")}
	switch {
	case client == "":
		c.fit = (shown + inferred) / 2
	case t.Program == catalog.Audit && (heavy || cutOff):
		c.fit = stated
		fallthrough
	default:
		c.culprit, c.trigger.Summary = client, "{subject} made large lists of "+resources+", which overloaded the apiserver."
		if load.isSharp() && len(load.load) > 0 {
			c.note(*load.load[0], fmt.Sprintf("When it began, it made %s such lists a second, where it had made %s.", wording.Rate(load.rate), wording.Rate(load.usual)))
		}
	}
	if !harmed && mayHarm {
		c.note(t, "No other request was traced as slow, but a trace leaves out the wait in flow control.")
	}
	if v.etcdWasFine(spell{signs: others, time: s.time}) && others.has(catalog.InStorage) {
		c.note(others.total(), "Others seemed to wait for storage, but "+etcdWasFine)
	}
	return []*candidate{c}
}

// requestFloods: flow control gives each priority level so many seats. A client that takes them all makes itself and the others of its
// level queue, and then be refused with 429. It is fair, so whoever floods it waits most. With seats to spare, a flood takes the CPU.
func requestFloods(v *view) (all []*candidate) {
	for _, own := range heaviestClients(v.open.where(func(s *sign) bool {
		return isRequest(s) && s.Quotes == "" && (s.Seconds > 0 || s.Kind == catalog.Throttled)
	})) {
		spells := own.above(leastUsual, weightOf)
		if len(spells) == 0 && own.has(catalog.Throttled) {
			// No 429 is ordinary, and a flood may begin with few.
			spells = []spell{{signs: own.of(queued...), time: own.of(queued...).span()}}
		}
		for _, s := range spells {
			all = append(all, v.flood(clientOf(own[0]), s)...)
		}
	}
	return all
}

var queued = []catalog.Kind{catalog.InQueue, catalog.Throttled}

func (v *view) flood(client string, s spell) []*candidate {
	near, load := v.open.during(s.time).where(isRequest), v.surgeOf(v.loadOf(client, loadKinds...), s.time, true)
	queues, inQueue := near.of(queued...), s.of(queued...).weight()
	victims := queues.but(func(c *sign) bool { return clientOf(c) == client }).total().Count
	// Retries pile up behind slow storage too, but then the client waits for that more than in the queue, or everybody does all the time.
	waits := []catalog.Kind{catalog.InStorage, catalog.InWebhook}
	held := inQueue > s.of(waits...).weight() && queues.heaviest(clientOf) == client &&
		(inQueue >= near.weight()/2 || near.of(waits...).waiting() < s.time.length()*9/10)
	// Few requests fill a queue too, if they are dear.
	rise, changed := load.rate-load.usual, s.excess >= lostTime && len(load.load) > 0 && (load.isSharp() || !load.known || v.isBlamed(client, s.time))
	c := &candidate{cause: catalog.RequestFlood, culprit: client, fit: shown, own: s.signs, load: load.load, times: []span{s.time}, serious: true, trigger: catalog.Trigger{Pause: step}}
	switch _, harmed := v.harmedBy(client, s.time); {
	case held && changed && (rise >= floodRate || inQueue >= queues.weight()*3/4) && (victims >= several || victims > 0 && load.known && load.usual > 0):
		if c.trigger.Summary = "{subject} sent so many requests that others queued in flow control."; load.known && s.has(catalog.Throttled) {
			c.fit = stated
		}
	case harmed && changed && rise >= greatFlood && isSiteClient(s.signs[0]) && (load.known || float64(s.total().Seconds) >= floodRate*s.time.seconds()):
		c.trigger.Summary = "{subject} sent so many requests that others were slow."
	case held && victims < several:
		c.harmless, c.serious, c.load, c.trigger.Told = true, false, nil, s.excess >= lostTime
		c.trigger.Words = catalog.Words{
			Summary: "Flow control holds {subject} back, and nobody else is hit: it is contained.",
			Next:    "Nothing is urgent. Have it send less, and then remove any FlowSchema that was made to confine it.",
		}
		return []*candidate{c}
	default:
		return nil
	}
	// Large lists fill queues too, and say more than their number does.
	if s.of(catalog.HeavyList).weight() > s.weight()/2 {
		c.fit = inferred
	}
	said := fmt.Sprintf("At first it sent %s requests a second, above all on %s", wording.Rate(load.rate), load.load.heaviest(resourceOf))
	if load.known {
		said += ", where it had sent " + wording.Rate(load.usual)
	}
	c.note(*load.load[0], said+".")
	return []*candidate{c}
}

// watchStorms: a watch without a resource version begins with every object, so it costs what a list does, but is never logged as slow.
func watchStorms(v *view) (all []*candidate) {
	watches := v.context.of(catalog.Watches).but(isRefused)
	for _, own := range heaviestClients(watches) {
		client := clientOf(own[0])
		for _, s := range own.above(steadyWatches, countOf) {
			others, harmed := v.harmedBy(client, s.time)
			load := v.surgeOf(v.loadOf(client, catalog.Watches), s.time, true)
			// Everybody watches anew after an apiserver's start, and Kubernetes' own controllers after theirs, but only once.
			if !harmed || s.excess < 4*lostTime || s.time.length() < brief || load.known && !load.isSharp() ||
				s.time.length() < probed && (!isSiteClient(own[0]) || len(v.history(catalog.Started, catalog.Silence).during(span{s.time.from - brief, s.time.from})) > 0) {
				continue
			}
			c := &candidate{cause: catalog.WatchStorm, culprit: client, fit: shown, own: others, load: s.signs, times: []span{s.time}, serious: true}
			c.trigger.Summary = "{subject} opened watches of " + wording.List(s.names(resourceOf), 2) + " again and again. Each sent every object anew, which slowed other requests."
			c.note(*s.signs[0], fmt.Sprintf("At first it opened %s such watches a second.", wording.Rate(load.rate)))
			if len(others) > 0 {
				all = append(all, c)
			}
		}
	}
	return all
}

// writeLoops: each write is a new revision that etcd keeps until its next compaction, and an event for every
// watcher. So a client that rewrites the same objects without pause is heading for harm before anyone suffers.
func writeLoops(v *view) (all []*candidate) {
	rewrites := v.open.of(catalog.Rewrites)
	isProgress := func(s *sign) bool {
		return strings.HasSuffix(s.Resource, "/status") || strings.HasPrefix(s.Resource, "endpoint")
	}
	propose := func(s spell, summary string) {
		c := &candidate{cause: catalog.WriteLoop, culprit: s.heaviest(clientOf), fit: stated, own: s.signs, times: []span{s.time}, serious: true}
		c.trigger.Summary, c.trigger.Pause = summary+", which fills etcd and wakes every watcher.", leastQuiet
		// Kubernetes' own controllers only follow what others write.
		if !isSiteClient(s.signs[0]) {
			c.fit = vague
		}
		all = append(all, c)
	}
	for _, own := range heaviestClients(rewrites) {
		for _, s := range own.above(1, func(c *sign) float64 { return max(float64(c.Count)-steadyWrites, 0) }) {
			if s.time.length() >= brief && s.excess >= loopWrites && (s.excess >= progressWrites || s.where(isProgress).weight() < s.weight()/2) {
				propose(s, fmt.Sprintf("{subject} rewrote the same %s %s times a second", s.heaviest(resourceOf), wording.Rate(s.weight()/s.time.seconds())))
			}
		}
	}
	for _, object := range rewrites.where(isSiteClient).but(isProgress).each(func(s *sign) string { return s.Resource + " " + s.Subject }) {
		for _, s := range object.above(2, countOf) {
			if writers := s.by(clientOf); len(writers) > 1 && writers[1].weight() >= writers[0].weight()/several && s.excess >= loopWrites/several && s.time.length() >= renewDeadline {
				propose(s, fmt.Sprintf("%s undid each other's writes to %s %s", wording.List(slices.Sorted(slices.Values(s.names(clientOf))), 2), s.signs[0].Resource, s.signs[0].Subject))
				all[len(all)-1].topic, all[len(all)-1].fit = s.signs[0].Subject, stated+0.1
			}
		}
	}
	return all
}

// forbiddenClients: a client without a permission backs off, and stays below the detector. One that has lost it, or that loops, does not.
func forbiddenClients(v *view) (all []*candidate) {
	for _, own := range v.open.of(catalog.Forbidden).each(clientOf) {
		client := clientOf(own[0])
		// Whoever has no credentials at all is meant to be refused.
		if client == "system:anonymous" || client == series.Other {
			continue
		}
		for _, s := range own.above(leastUsual, countOf) {
			load := v.loadOf(client, loadKinds...).where(func(c *sign) bool {
				return slices.ContainsFunc(s.signs, func(f *sign) bool { return f.Resource == c.Resource && f.Verb == c.Verb })
			})
			before, still := load.where(func(c *sign) bool { return c.Last < s.time.from }), load.during(s.time.wider(-slack, -slack)).but(isRefused)
			c := &candidate{cause: catalog.ClientForbidden, culprit: client, fit: shown, own: s.signs, times: []span{s.time}, trigger: catalog.Trigger{Pause: step}}
			switch worked := before.but(isRefused); {
			// A burst is what a new apiserver answers until it has read its roles.
			case len(s.spans(time.Second/2)) <= several && s.time.length() < brief:
			case len(worked) > 0 && before.where(isRefused).weight() < several && still.total().Count < s.total().Count/4:
				c.fit, c.bars = stated, []bar{{catalog.Forbidden, catalog.Bar{Count: 2 * manyFailed, Lasting: renewDeadline}}}
				c.explains = catalog.LeaseLost.About().Explains
				c.note(*worked[len(worked)-1], "Until then, the same kinds of request had been allowed.")
			case s.weight() >= 2*floodRate*s.time.seconds():
				c.bars = []bar{{catalog.Forbidden, catalog.Bar{Lasting: renewDeadline}}}
			case s.weight() >= steadyWrites*s.time.seconds():
				c.bars = []bar{{catalog.Forbidden, catalog.Bar{Lasting: step}}}
			}
			all = append(all, c)
		}
	}
	return all
}
