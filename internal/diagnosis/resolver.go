package diagnosis

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// rule proposes causes. It neither knows of other rules nor takes anything from them.
type rule func(*view) []*candidate

var rules = []rule{
	statedFailures, restarts, goingOn,
	slowStorage, slowDisk, slowNetwork, leaderLoss, defragmentation, frozenEtcd, starvedApiserver, starvedApart,
	admissionWebhooks, accessWebhooks, unreachableServices,
	expensiveLists, requestFloods, watchStorms, writeLoops, forbiddenClients, unexplained,
}

// fit is how well a cause is shown.
type fit float64

// candidate is a cause that may account for some of the trouble.
type candidate struct {
	cause   catalog.Cause
	culprit string
	// topic tells it from other incidents of its cause. The default is the culprit.
	topic string
	fit   fit
	// own is the trouble that it rests on, and load the culprit's requests.
	own, load signs
	// stall is the one that it is meant to explain.
	stall signs
	// times are when it was at work. The default is when its own signs were.
	times []span
	// since is when its incident began, if that was before its times.
	since signal.Moment
	// at has the signs whose nodes it is on, if the logs show that.
	at signs
	// apart is set if no fault on another node can account for its signs.
	apart bool
	// explains is beyond what its cause does, and leaves is what it does not take.
	explains, leaves []catalog.Kind

	// It is an incident if serious is set, or once its own signs reach a bar, but not before the end of its grace.
	serious bool
	bars    []bar
	grace   signal.Moment
	// trigger says how its spells are joined, and what it is called.
	trigger catalog.Trigger
	// ordinary is a part of a cluster's life, and so is what it explains. harmless never becomes serious.
	ordinary, harmless bool
	// notes are evidence beyond the count of its own signs, and missing what would settle a doubt.
	notes   []Reason
	missing []string

	// The resolver sets these.
	symptoms signs
	claims   map[*sign]bool
	score    float64
}

// bar is one for the signs of a kind.
type bar struct {
	kind catalog.Kind
	catalog.Bar
}

func (c *candidate) note(at sign, sentence string) {
	c.notes = append(c.notes, Reason{sentence, at.At.Evidence()})
}

func (c *candidate) time() span { return c.times[0].with(c.times[len(c.times)-1]) }

func (v *view) propose() (all []*candidate) {
	v.stalls, v.harms = v.spells(v.open.of(catalog.StorageWaits...)), map[string]signs{}
	for _, propose := range v.rules {
		all = append(all, propose(v)...)
	}
	return all
}

// claim finds what a candidate accounts for. A symptom does not begin before its cause, nor long after it.
func (v *view) claim(c *candidate) {
	about := c.cause.About()
	if c.times == nil {
		c.times = c.own.spans(brief)
	}
	// One line proves nothing beyond itself, unless it is a program's last.
	proven := len(c.own) == 0 || c.own.total().Count >= several || c.serious || c.trigger.Ends
	if last := &c.times[len(c.times)-1]; proven {
		for _, t := range v.open.of(about.Lasts...).spans(probed) {
			if t.from >= c.times[0].from-probed && t.from <= last.to+probed {
				last.to = max(last.to, t.to)
			}
		}
	}
	type failure struct {
		kind    catalog.Kind
		subject string
	}
	subjects, lines := map[failure]bool{}, make(map[signal.Moment]signs, len(c.own))
	for _, s := range c.own {
		subjects[failure{s.Kind, s.Subject}], subjects[failure{kind: s.Kind}], lines[s.At.Time] = true, true, append(lines[s.At.Time], s)
	}
	stall := make(map[*sign]bool, len(c.stall))
	for _, s := range c.stall {
		stall[s] = slices.Contains(about.Explains, s.Kind)
	}
	explains := func(s *sign, kinds []catalog.Kind) bool {
		return slices.Contains(kinds, cmp.Or(s.Quotes, s.Kind)) || gotNoAnswer(s) && slices.Contains(kinds, catalog.NoAnswer)
	}
	harmsUntil := v.end
	if c.trigger.Steady {
		harmsUntil = v.endOfHarm(c, v.open.where(func(s *sign) bool { return explains(s, about.Explains) && !slices.Contains(about.Lasts, s.Kind) }))
	}
	for _, s := range v.open {
		after, began := brief, s.Began
		switch {
		case s.Kind == catalog.Killed:
			// It shows only when the kubelet has started the next.
			after += step
		case s.Kind.Meaning().Effect:
			after, began = after+renewDeadline, s.Last
		case c.since > 0 && s.Began >= c.since-closeBy:
			// A request that hangs is logged only at its end, which may be minutes into the incident. A member that hangs is missed only after a timeout.
			began = s.Last
		}
		within := slices.ContainsFunc(c.times, func(t span) bool { return began >= t.from-slack && s.Began <= t.to+after })
		within = within && (s.Began <= harmsUntil || slices.Contains(about.Lasts, s.Kind) || explains(s, c.explains))
		switch together := lines[s.At.Time]; {
		case slices.Contains(together, s), slices.Contains(c.leaves, s.Kind):
		case slices.ContainsFunc(together, func(own *sign) bool { return own.At == s.At }), stall[s],
			s.Quotes != "" && subjects[failure{s.Quotes, s.Subject}] && c.time().wider(brief, brief).touches(span{s.Began, s.Last}),
			within && proven && !c.harmless && (explains(s, about.Explains) || explains(s, c.explains) || explains(s, about.ExplainsHere) && (len(c.at) == 0 || len(c.at.from(s.Origin)) > 0)):
			c.symptoms = append(c.symptoms, s)
		}
	}
	c.claims = setOf(c.own, c.symptoms)
	if !c.ordinary {
		c.score = float64(c.fit) * (c.own.weight() + c.symptoms.weight())
	}
}

// endOfHarm follows the harm of a steady state from its beginning, for as long as it goes on without a pause.
func (v *view) endOfHarm(c *candidate, harm signs) signal.Moment {
	end := c.times[0].from
	for _, r := range v.state.open {
		if r.cause == c.cause && r.trigger.Steady && (r.topic == c.topic || r.culprit == c.culprit) && c.times[0].from-r.time.to <= probed {
			end = max(r.time.from, r.harmedUntil())
		}
	}
	for _, s := range harm.above(leastUsual, weightOf) {
		if s.time.from <= end+probed {
			end = max(end, s.time.to)
		}
	}
	return end + probed
}

// shareOf is how much of another's own signs a candidate accounts for.
func (c *candidate) shareOf(other *candidate) float64 {
	return other.own.where(func(s *sign) bool { return c.claims[s] }).weight() / max(other.own.weight(), 1e-9)
}

// isEffectOf reports whether another accounts for a candidate, and not the other way round. What is only guessed must also weigh something beside it.
func (c *candidate) isEffectOf(other *candidate) bool {
	least := 0.5
	if other.ordinary {
		least = 0.9
	}
	return other != c && other.shareOf(c) >= least && c.shareOf(other) < least && (other.fit >= inferred || c.fit == vague || other.own.weight() >= c.own.weight()/4 || !slices.ContainsFunc(c.own, isRequest))
}

// resolve takes, again and again, the candidate that is no other's effect, accounts for most harm, and began first. Any that rests on its signs is dropped.
func (v *view) resolve(all []*candidate) (answers []*candidate) {
	for _, c := range all {
		v.claim(c)
	}
	for _, c := range all {
		for _, other := range all {
			if c.apart && len(other.at) > 0 && len(other.at.from(c.at[0].Origin)) == 0 {
				other.symptoms = other.symptoms.but(func(s *sign) bool { return c.claims[s] })
				maps.DeleteFunc(other.claims, func(s *sign, _ bool) bool { return c.claims[s] && !slices.Contains(other.own, s) })
			}
		}
	}
	all = slices.DeleteFunc(all, func(c *candidate) bool { return len(c.claims) == 0 })
	slices.SortFunc(all, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.time().from, b.time().from), cmp.Compare(a.cause, b.cause),
			cmp.Compare(a.culprit, b.culprit), cmp.Compare(a.topic, b.topic), cmp.Compare(a.trigger.Summary, b.trigger.Summary))
	})
	causes := map[*candidate][]*candidate{}
	for _, c := range all {
		causes[c] = slices.DeleteFunc(slices.Clone(all), func(other *candidate) bool { return !c.isEffectOf(other) })
	}
	taken, gone := map[*sign]bool{}, map[*candidate]bool{}
	isTaken := func(s *sign) bool { return taken[s] }
	for len(all) > 0 {
		best := all[max(slices.IndexFunc(all, func(c *candidate) bool {
			return !slices.ContainsFunc(causes[c], func(cause *candidate) bool { return !gone[cause] })
		}), 0)]
		best.own, best.symptoms, answers = best.own.but(isTaken), best.symptoms.but(isTaken), append(answers, best)
		for s := range best.claims {
			taken[s] = true
		}
		all = slices.DeleteFunc(all, func(c *candidate) bool {
			if gone[c] = c == best || c.own.where(isTaken).weight() > c.own.weight()/10; gone[c] && c != best {
				best.overrule(c, slices.Contains(causes[c], best))
			}
			return gone[c]
		})
	}
	v.open = v.open.but(isTaken)
	return answers
}

// overrule makes an answer as serious as what it explains, and less sure if another came close.
func (c *candidate) overrule(other *candidate, isEffect bool) {
	if c.shareOf(other) < 0.5 || c.ordinary || c.harmless {
		return
	}
	c.serious = c.serious || other.grace < other.time().to && (other.serious || reaches(other.own, other.bars))
	if !isEffect && other.cause != c.cause && other.fit > vague && other.score >= closeSecond*c.score {
		c.fit = min(c.fit, shown)
		c.missing = append(c.missing, "A way to rule out "+string(other.cause)+", which fits these logs nearly as well.")
	}
}

func reaches(own signs, bars []bar) bool {
	return slices.ContainsFunc(bars, func(b bar) bool {
		failures := own.of(b.kind).but(isAgain)
		return len(failures) > 0 && failures.count() >= b.Count && failures.span().length() >= b.Lasting
	})
}

// goingOn lets an incident take the last of its symptoms, which the window before did not reach.
func goingOn(v *view) (all []*candidate) {
	for _, r := range v.state.open {
		if v.end-r.time.to <= 3*step+time.Second && !r.harmless && (r.serious || r.ordinary) {
			c := r.candidate
			c.own, c.load, c.symptoms, c.times = nil, nil, nil, []span{{max(r.time.from, r.time.to-probed), r.time.to}}
			if r.ordinary {
				c.times[0].from = max(r.time.from, r.time.to-planned)
			}
			// Its own kinds are left to its own rule, which may draw it out.
			c.leaves = kindsOf(r.own)
			c.fit, c.ordinary, c.since, c.notes, c.missing = inferred, true, r.time.from, nil, nil
			all = append(all, &c)
		}
	}
	return all
}
