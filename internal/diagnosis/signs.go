package diagnosis

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

// signs are cells, which nobody changes. Those of the window are in the order of their seconds.
type signs []*signal.Cell

type sign = signal.Cell

// span is a stretch of time.
type span struct{ from, to signal.Moment }

func (s span) length() time.Duration { return s.to - s.from }

// seconds is never less than one, so that it can divide.
func (s span) seconds() float64 { return max(s.length().Seconds(), 1) }

func (s span) wider(before, after time.Duration) span { return span{s.from - before, s.to + after} }

func (s span) with(other span) span { return span{min(s.from, other.from), max(s.to, other.to)} }

func (s span) touches(other span) bool { return s.from <= other.to && other.from <= s.to }

// holdsEndOf leaves out what was under way as the span began.
func (s span) holdsEndOf(c *sign) bool { return c.Last > s.from+slack && c.Last < s.to }

// weightOf is the harm that a sign stands for: the seconds that clients lost, or what a failure counts as.
func weightOf(s *sign) float64 {
	count := float64(s.Count)
	switch s.Kind {
	case catalog.EtcdTimedOut, catalog.NoLeader, catalog.DatastoreFailed:
		return storageFailure * count
	case catalog.SlowSync, catalog.Silence:
		// Every writer waits for it, and so does every reader that comes meanwhile.
		return 2 * float64(s.Seconds)
	case catalog.Computing:
		// It is never ordinary, even within the objective.
		return float64(s.Seconds)
	case catalog.DialFailed, catalog.SlowReadIndex, catalog.Election, catalog.PeerLost, catalog.Unreachable:
		// Each of the apiserver's hundred connections dials for itself.
		return 1
	case catalog.TimedOut:
		// One timeout writes two such lines.
		return count / 2
	default:
	}
	if s.Seconds == 0 || isRefused(s) {
		return count + float64(s.Late)
	}
	return slowWeight*count + float64(s.Late)
}

func isRequest(s *sign) bool { return s.Actor != "" && slices.Contains(catalog.Requests, s.Kind) }

func isRefused(s *sign) bool { return s.Reason == signal.Refused }

func isAgain(s *sign) bool { return s.Reason == signal.Again }

// gotNoAnswer reports whether a callee was waited for in vain.
func gotNoAnswer(s *sign) bool { return s.Reason == "timeout" || s.Reason == "canceled" }

// These name a sign.
func subjectOf(s *sign) string  { return s.Subject }
func reasonOf(s *sign) string   { return s.Reason }
func resourceOf(s *sign) string { return s.Resource }
func kindOf(s *sign) string     { return string(s.Kind) }
func programOf(s *sign) string  { return string(s.Program) }
func nodeOf(s *sign) string     { return s.Node }
func logOf(s *sign) string      { return string(s.Program) + " " + s.Node + " " + s.Log }

// clientOf takes all kubelets for one.
func clientOf(s *sign) string {
	if strings.HasPrefix(s.Actor, users.NodePrefix) {
		return users.Node
	}
	return s.Actor
}

// where may return its receiver. It marks first and copies then, as to let the result grow would make most of the judge's garbage.
func (all signs) where(keep func(*sign) bool) signs {
	marks, n := make([]uint64, len(all)/64+1), 0
	for i, s := range all {
		if keep(s) {
			marks[i/64] |= 1 << (i % 64)
			n++
		}
	}
	if n == len(all) {
		return slices.Clip(all)
	}
	kept := make(signs, 0, n)
	for word, marked := range marks {
		for ; marked != 0; marked &= marked - 1 {
			kept = append(kept, all[64*word+bits.TrailingZeros64(marked)])
		}
	}
	return kept
}

func setOf(some, more signs) map[*sign]bool {
	set := make(map[*sign]bool, len(some)+len(more))
	for _, part := range []signs{some, more} {
		for _, s := range part {
			set[s] = true
		}
	}
	return set
}

func (all signs) but(drop func(*sign) bool) signs {
	return all.where(func(s *sign) bool { return !drop(s) })
}

func (all signs) of(kinds ...catalog.Kind) signs {
	return all.where(func(s *sign) bool { return slices.Contains(kinds, s.Kind) })
}

func (all signs) has(kinds ...catalog.Kind) bool {
	return slices.ContainsFunc(all, func(s *sign) bool { return slices.Contains(kinds, s.Kind) })
}

func (all signs) during(t span) signs {
	return all.where(func(s *sign) bool { return t.touches(span{s.Began, s.Last}) })
}

// from keeps those that an origin's node may have logged.
func (all signs) from(o signal.Origin) signs {
	return all.where(func(s *sign) bool { return sameNode(s.Origin, o) })
}

// subjects names etcd's members by their addresses if it has any, and otherwise by their IDs.
func (all signs) subjects() []string {
	addressed := all.names(func(s *sign) string {
		if s.Kind == catalog.PeerLost {
			return s.Service
		}
		return s.Subject
	})
	if len(addressed) > 0 {
		return addressed
	}
	return all.names(subjectOf)
}

// sameNode is false only if the two are known to be apart. A node runs each program once.
func sameNode(a, b signal.Origin) bool {
	if a.Node != "" && b.Node != "" {
		return a.Node == b.Node
	}
	return a.Program != b.Program || a.Log == b.Log
}

func (all signs) weight() (sum float64) {
	for _, s := range all {
		sum += weightOf(s)
	}
	return sum
}

// noKey is that of an empty sign, whose names can then be read like any other's.
var noKey = new(signal.Key)

func (all signs) total() (sum sign) {
	sum.Key = noKey
	for _, s := range all {
		if sum.Count == 0 {
			sum.Key = s.Key
		}
		sum.Add(s)
	}
	return sum
}

// count takes the fullest account, as one failure may be in the logs of several programs.
func (all signs) count() (most int64) {
	for _, own := range all.by(programOf) {
		most = max(most, own.total().Count)
	}
	return most
}

func (all signs) span() span {
	t := all.total()
	return span{t.Began, t.Last}
}

// spans are the times that the signs cover, without the pauses longer than one.
func (all signs) spans(pause time.Duration) (spans []span) {
	for _, s := range slices.SortedFunc(slices.Values(all), func(a, b *sign) int { return cmp.Compare(a.Began, b.Began) }) {
		if last := len(spans) - 1; last >= 0 && s.Began-spans[last].to <= pause {
			spans[last].to = max(spans[last].to, s.Last)
		} else {
			spans = append(spans, span{s.Began, s.Last})
		}
	}
	return spans
}

// waiting is how long at least one of them was under way. It does not grow with the number of victims.
func (all signs) waiting() (sum time.Duration) {
	for _, s := range all.spans(0) {
		sum += s.length()
	}
	return sum
}

// split cuts them at each pause.
func (all signs) split(pause time.Duration) (spells []signs) {
	for _, s := range all.spans(pause) {
		spells = append(spells, all.during(s))
	}
	return spells
}

// by groups them, the heaviest group first. Those without a name are left out.
func (all signs) by(name func(*sign) string) []signs {
	ranked := all.rank(name)
	groups, indexes := make([]signs, len(ranked)), make(map[string]int, len(ranked))
	for i, r := range ranked {
		groups[i], indexes[r.name] = make(signs, 0, r.count), i
	}
	for _, s := range all {
		if n := name(s); n != "" {
			i := indexes[n]
			groups[i] = append(groups[i], s)
		}
	}
	return groups
}

// share is the signs that have one name.
type share struct {
	name   string
	count  int
	weight float64
}

// rank puts the heaviest name first, and leaves out the signs that have none.
func (all signs) rank(name func(*sign) string) (shares []share) {
	indexes, i := map[string]int{}, 0
	for _, s := range all {
		n := name(s)
		if n == "" {
			continue
		}
		if known := len(shares) > 0 && shares[i].name == n; !known {
			if i, known = indexes[n]; !known {
				i, indexes[n], shares = len(shares), len(shares), append(shares, share{name: n})
			}
		}
		shares[i].count++
		shares[i].weight += weightOf(s)
	}
	slices.SortFunc(shares, func(a, b share) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.name, b.name)) })
	return shares
}

// each is by for the few that are judged one by one. The lightest are left to a later round.
func (all signs) each(name func(*sign) string) []signs {
	groups := all.by(name)
	return groups[:min(len(groups), maxNames)]
}

// names are the heaviest first, without (other).
func (all signs) names(name func(*sign) string) (names []string) {
	for _, r := range all.rank(name) {
		if r.name != series.Other {
			names = append(names, r.name)
		}
	}
	return names
}

func (all signs) heaviest(name func(*sign) string) string { return append(all.names(name), "")[0] }

// common returns the name that a share of their weight has, or "".
func (all signs) common(name func(*sign) string, least float64) string {
	if ranked := all.rank(name); len(ranked) > 0 && ranked[0].weight >= least*all.weight() && ranked[0].name != series.Other {
		return ranked[0].name
	}
	return ""
}

func kindsOf(all signs) (kinds []catalog.Kind) {
	for _, r := range all.rank(kindOf) {
		kinds = append(kinds, catalog.Kind(r.name))
	}
	return kinds
}
