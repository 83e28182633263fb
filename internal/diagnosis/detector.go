package diagnosis

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// spell is signs that follow each other closely, and weigh more than is usual.
type spell struct {
	signs
	time span
	// excess is their weight, less what is usual in so long a time.
	excess float64
}

// isSerious reports whether several requests lost much time for more than a moment, or one would have cost a leader its lease.
func (s spell) isSerious() bool {
	lasted := max(s.waiting(), s.where(func(c *sign) bool { return c.Seconds == 0 || isRefused(c) }).span().length())
	return s.excess >= lostTime && (s.total().Count >= several && lasted >= brief || s.waiting() >= renewDeadline)
}

// spells finds the times in which some signs weighed more than those of their kinds usually do.
func (v *view) spells(all signs) []spell {
	if len(all) == 0 {
		return nil
	}
	kinds := kindsOf(all)
	// Chance alone makes some moments worse than others, so a spell must also outdo the worse of the latest minutes.
	worse := []float64{0}
	for _, m := range v.past[max(len(v.past)-usualMinutes, 0):] {
		worse = append(worse, float64(m.of(kinds...).total().Late))
	}
	slices.Sort(worse)
	spells := all.above(v.usual(kinds), weightOf)
	for i := range spells {
		spells[i].excess -= several * worse[(len(worse)-1)*9/10]
	}
	return spells
}

// usual is the weight a second that is no news. Its samples are the latest minutes, or else the log's first seconds.
// What is far outside Kubernetes' promise is never usual.
func (v *view) usual(kinds []catalog.Kind) float64 {
	var samples []float64
	sample := func(all signs, seconds float64) {
		var within float64
		own := all.of(kinds...)
		for _, s := range own.where(func(s *sign) bool { return s.Seconds > 0 }) {
			within += min(weightOf(s), slowWeight*float64(s.Count))
		}
		requests := float64(all.where(isAudited).total().Count)
		past := min(own.weight()-within, promised*requests)
		if requests > 0 && within > max(mostSlow*slowWeight*requests, leastUsual*seconds) {
			within, past = 0, 0
		}
		samples = append(samples, (within+past)/seconds)
	}
	for _, m := range v.past[max(len(v.past)-usualMinutes, 0):] {
		sample(m.signs, max(m.span().length(), renewDeadline).Seconds())
	}
	if len(samples) == 0 {
		sample(v.window.where(func(s *sign) bool { return s.Last < v.window[0].Last+renewDeadline }), renewDeadline.Seconds())
	}
	slices.Sort(samples)
	return leastUsual + 2*samples[len(samples)/2]
}

// above keeps a running sum to which each sign adds its weight, and from which each second takes what is usual. A spell
// lasts from the sum's rise to its last peak. The sum is capped so that it runs out soon, however bad the spell was.
func (all signs) above(usual float64, weigh func(*sign) float64) (spells []spell) {
	for len(all) > 0 {
		sum, peak, n, weight, reached := 0.0, 0.0, 0, 0.0, signal.Moment(0)
		for i, s := range all {
			second := s.Last.Truncate(time.Second)
			// The time that a request took is no pause.
			if pause := min(second, s.Began) - reached; i > 0 && second > reached {
				if sum -= usual * max(pause, time.Second).Seconds(); sum <= 0 {
					break
				}
			}
			if sum, reached = min(sum+weigh(s), usual*closeBy.Seconds()), second; sum >= peak {
				peak, n = sum, i+1
			}
		}
		for _, s := range all[:n] {
			weight += weigh(s)
		}
		s := spell{signs: all[:n], time: all[:n].span()}
		if s.excess = weight - usual*s.time.seconds(); s.excess >= 1 {
			spells = append(spells, s)
		}
		all = all[n:]
	}
	return spells
}

func countOf(s *sign) float64 { return float64(s.Count) }
