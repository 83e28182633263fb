package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// tracker joins the answers of many steps into incidents.
type tracker struct {
	// open are in the order in which they last grew. A record is replaced, and never changed.
	open   []*record
	closed []Incident
}

// record is an incident so far. Its candidate is the answer that has weighed most, with the signs of all.
type record struct {
	candidate
	time span
	// rhythm is its longest time without a sign, and recurrences how often it came back after more than a step.
	rhythm      time.Duration
	recurrences int
	instances   signs
	changes     []Change
	timeline    Timeline
	// verySlow is set once storage has kept being as slow as APIServerLogEtcdVerySlow asks. Until then, verySlowWaits are the latest such waits.
	verySlow      bool
	verySlowWaits signs
}

func (r *record) is(other *record) bool {
	return r.cause == other.cause && r.harmless == other.harmless && (r.culprit != "" || !AreApart(r.at.names(nodeOf), other.at.names(nodeOf))) &&
		(r.topic == other.topic || r.culprit != "" && r.culprit == other.culprit && r.cause != catalog.RestartLoop)
}

// gap is negative if the two overlap.
func (r *record) gap(other *record) time.Duration {
	return max(other.time.from-r.time.to, r.time.from-other.time.to)
}

func namesPerIncident(catalog.Kind) int { return 200 }

// with returns the record of both.
func (r *record) with(later *record) *record {
	if later.time.from < r.time.from {
		r, later = later, r
	}
	sum := *r
	// Only a cause that is better shown, or the first to be serious, changes the words.
	if len(later.own) > 0 && (later.fit > r.fit && !later.cause.About().Vague || r.cause.About().Vague && !later.cause.About().Vague || later.serious && !r.serious) &&
		(!later.cause.About().Vague || r.cause.About().Vague) {
		sum.candidate, sum.changes = later.candidate, later.changes
		if r.cause == later.cause {
			sum.culprit, sum.grace, sum.changes = cmp.Or(r.culprit, later.culprit), r.grace, r.changes
		}
	}
	var own, symptoms signs
	for _, part := range []*record{r, later} {
		if symptoms = slices.Concat(symptoms, part.symptoms); part.cause == sum.cause {
			own = slices.Concat(own, part.own)
		} else {
			symptoms = slices.Concat(symptoms, part.own)
		}
	}
	sum.own, sum.symptoms = signal.Merge(own, namesPerIncident), signal.Merge(symptoms, namesPerIncident)
	sum.instances = signal.Merge(slices.Concat(r.instances, later.instances), namesPerIncident)
	sum.time, sum.rhythm, sum.recurrences = r.time.with(later.time), max(r.rhythm, later.rhythm, r.gap(later)), r.recurrences+later.recurrences
	sum.timeline = joinTimelines(sum.time, r.timeline, later.timeline)
	sum.trigger.Told, sum.verySlow = r.trigger.Told || later.trigger.Told, r.verySlow || later.verySlow
	sum.countVerySlow(slices.Concat(r.verySlowWaits, later.verySlowWaits))
	if sum.serious = r.serious || later.serious; r.gap(later) > max(step, r.trigger.Pause) {
		sum.recurrences++
	}
	if r.cause == later.cause {
		sum.bars = slices.Concat(r.bars, slices.DeleteFunc(slices.Clone(later.bars), func(b bar) bool { return slices.Contains(r.bars, b) }))
	}
	return &sum
}

// harmedUntil is when the last of its symptoms ended, but for those that last as long as it does.
func (r *record) harmedUntil() signal.Moment {
	lasts := r.cause.About().Lasts
	return r.symptoms.but(func(s *sign) bool { return slices.Contains(lasts, s.Kind) }).span().to
}

// isSerious is false as long as it may be a part of something's coming up.
func (r *record) isSerious() bool { return r.serious && r.time.to > r.grace }

// track adds an answer to the incident that it is a part of.
func (s *state) track(v *view, c *candidate) *record {
	r := &record{candidate: *c, time: c.time()}
	r.topic, r.claims, r.times, r.load = cmp.Or(c.topic, c.culprit), nil, nil, nil
	all := slices.Concat(c.own, c.symptoms)
	r.timeline = timelineOf(r.time, all)
	r.countVerySlow(all)
	if missed := c.symptoms.of(catalog.PeerLost); c.cause == catalog.EtcdLeaderLoss && len(missed) > 0 {
		r.at = v.goneMembers(missed)
	}
	r.at = signal.Merge(r.at, func(catalog.Kind) int { return 0 })
	for i := 1; i < len(c.times); i++ {
		r.rhythm = max(r.rhythm, c.times[i].from-c.times[i-1].to)
	}
	if len(c.own) > 0 {
		r.instances, r.changes = v.instancesOf(c), v.changesBefore(c)
	}
	r.own, r.symptoms = signal.Merge(c.own, namesPerIncident), signal.Merge(c.symptoms, namesPerIncident)
	join := func(belongs func(*record) bool) {
		s.open = slices.DeleteFunc(s.open, func(other *record) bool {
			joins := belongs(other)
			if joins {
				r = other.with(r)
			}
			return joins
		})
	}
	join(func(other *record) bool {
		return other.is(r) && other.gap(r) <= max(min(r.trigger.Pause, other.trigger.Pause), closeBy) || other.leadsInto(r) || r.leadsInto(other)
	})
	r.serious = r.serious || !r.harmless && reaches(r.own, r.bars)
	chain := slices.DeleteFunc(slices.Clone(s.open), func(other *record) bool { return !other.is(r) || other.isSerious() || other.grace >= other.time.to })
	if often := r.trigger.Often; often > 0 && !r.serious && len(chain)+1 >= often {
		join(func(other *record) bool { return slices.Contains(chain, other) })
		r.serious = true
	}
	if isLasting := func(r *record) bool { return r.isSerious() || r.harmless && r.trigger.Told }; isLasting(r) {
		join(func(other *record) bool { return other.is(r) && isLasting(other) && other.gap(r) <= comesBack })
	}
	if s.open = append(s.open, r); len(s.open) > maxOpen {
		s.close(s.open[max(slices.IndexFunc(s.open, func(r *record) bool { return !r.isSerious() }), 0)])
	}
	return r
}

// countVerySlow goes by the apiserver's account or by etcd's, as both tell of the same waits. Those of one stall all end together, and are not enough.
func (r *record) countVerySlow(all signs) {
	all = all.of(catalog.InStorage, catalog.SlowInEtcd).where(func(s *sign) bool { return s.VerySlow > 0 })
	since := all.span().to - verySlowWithin
	r.verySlowWaits = all.where(func(s *sign) bool { return s.Last > since })
	for _, waits := range r.verySlowWaits.by(kindOf) {
		r.verySlow = r.verySlow || waits.total().VerySlow >= manyFailed && slices.ContainsFunc(waits, func(s *sign) bool { return (s.Last - waits[0].Last).Abs() >= closeBy })
	}
	if r.verySlow {
		r.verySlowWaits = nil
	}
}

// leadsInto reports whether some vague trouble is the beginning or the end of a fault whose cause showed for only a part of its time.
func (r *record) leadsInto(fault *record) bool {
	if r.harmless {
		// A flood begins when the client is first held back, though others are hit only later.
		return fault.cause == r.cause && fault.culprit == r.culprit && fault.serious && r.time.from < fault.time.from && r.gap(fault) <= step && r.time.length() < usualTime
	}
	if r.cause != catalog.StorageSlow && r.cause != catalog.Unexplained || fault.cause.About().Vague || !fault.isSerious() || fault.ordinary || r.gap(fault) > closeBy ||
		fault.trigger.Steady && r.time.from > max(fault.time.from, fault.harmedUntil())+probed {
		return false
	}
	// After a pause, only a wait in the same place ties the two together.
	if r.cause == catalog.Unexplained && r.gap(fault) > brief {
		return false
	}
	about := fault.cause.About()
	explained := r.own.of(slices.Concat(about.Explains, about.ExplainsHere)...).weight()
	// Further from the cause's own signs, it may as well be another fault.
	return explained >= r.own.weight()/2 && fault.own.span().wider(usualPause, usualPause).with(r.time) == fault.own.span().wider(usualPause, usualPause)
}

// closeBefore closes the incidents that have had no spell since a time.
func (s *state) closeBefore(t signal.Moment) {
	for _, r := range slices.Clone(s.open) {
		if r.time.to < t && !slices.ContainsFunc(s.open, func(other *record) bool {
			return r.trigger.Often > 0 && other.is(r) && other.time.to >= t && !other.serious
		}) {
			s.close(r)
		}
	}
}

func (s *state) close(r *record) {
	s.open = slices.DeleteFunc(s.open, func(other *record) bool { return other == r })
	if i, told := s.describe(r, false); told {
		if s.closed = append(s.closed, i); len(s.closed) >= 2*maxClosed {
			slices.SortStableFunc(s.closed, WorstFirst)
			s.closed = slices.Clone(s.closed[:maxClosed])
		}
	}
}
