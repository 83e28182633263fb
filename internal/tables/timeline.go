package tables

import (
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// These limits bound the memory whatever is read. The manual states them.
const (
	// MaxTop is the most rows that a table may be asked to show.
	MaxTop = maxRows
	// maxRows is the names that a table keeps, and leastRows those that a slice keeps when room is short.
	maxRows, leastRows = 1000, 50
	// maxTallies take about 7 MB. A slice takes as much as one.
	maxTallies = 20_000
	// maxKnown names are those of a busy second.
	maxKnown = 2048
)

// timeline is slices in order of time. They begin one second wide. When there are too many tallies, neighbours
// merge until each holds the same load of trouble and time: so slices grow wide where nothing happens.
type timeline struct {
	Slices []*Slice
	// folded keeps the names that slices have dropped, so that the tables of a whole log stay exact. A followed log has no whole, and it is nil.
	folded *Slice

	policy *privacy.Policy

	// load is the most that a merged slice holds, and size counts slices and tallies.
	load, size int64
	latest     *Slice
	// known spares most records the policy, and lets the tallies of one name share its memory. It is by the log's own text.
	known  map[string]*knownNames
	joined []byte
}

// knownNames are as they are shown. Their latest Tally is in a slice, unless that has been folded or merged since.
type knownNames struct {
	names string
	slice *Slice
	tally *Tally
}

const (
	// A sign of trouble loads a slice as much as secondsPerSign of time. No second counts more than signsPerSecond,
	// or a flood would take all the room from a milder fault.
	secondsPerSign, signsPerSecond = 16, 32
	// freshSeconds at the end stay as they are, as what is logged later may show them to be trouble.
	freshSeconds = 30
)

// at returns the slice for a time.
func (l *timeline) at(t time.Time) *Slice {
	second := t.Unix()
	if s := l.latest; s != nil && second >= s.Start && second < s.Start+s.Width && l.size <= maxTallies {
		return s
	}
	if l.size > maxTallies {
		l.shrink(maxTallies * 2 / 3)
	}
	i := l.index(second)
	if i == len(l.Slices) || l.Slices[i].Start > second {
		l.Slices, l.size = slices.Insert(l.Slices, i, &Slice{Start: second, Width: 1}), l.size+1
	}
	l.latest = l.Slices[i]
	return l.latest
}

// index returns that of the first slice that ends after a second.
func (l *timeline) index(second int64) int {
	return sort.Search(len(l.Slices), func(i int) bool { return l.Slices[i].Start+l.Slices[i].Width > second })
}

// Between returns the slices that lie, at least in part, between two times.
func (l *timeline) Between(from, to time.Time) []*Slice {
	first := l.index(from.Unix())
	rest := l.Slices[first:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Start > to.Unix() })]
}

// tally returns the Tally of some names, which may be raw text from the log.
func (l *timeline) tally(at analysis.Place, topic Topic, names ...[]byte) *Tally {
	s := l.at(at.Time)
	l.joined = append(l.joined[:0], byte(topic), byte(at.Source.Kind))
	for _, name := range names {
		// One byte more than a name holds is enough to tell it by. The length keeps two names from passing for one.
		name = name[:min(len(name), series.MaxLabelBytes+1)]
		l.joined = append(append(l.joined, byte(len(name))), name...)
	}
	known := l.known[string(l.joined)]
	if known == nil {
		if l.known == nil || len(l.known) >= maxKnown {
			l.known = map[string]*knownNames{}
		}
		known = new(knownNames)
		l.known[string(l.joined)], l.joined = known, l.joined[:0]
		for i, name := range names {
			l.joined = append(series.AppendClean(l.joined, l.policy.Show(topic.sortOf(i, at.Source.Kind), signal.Clean(name)), series.MaxLabelBytes), separator...)
		}
		known.names = string(l.joined)
	}
	if known.slice == s && known.tally.Source == at.Source {
		return known.tally
	}
	before := s.size
	if keep := l.rowsPerSlice(); int(s.group(topic).named) >= 2*keep {
		s.fold(topic, keep, l.folded)
		l.known = nil
	}
	t := s.tally(key{at.Source, known.names, topic})
	if t.Count == 0 {
		t.inherited = s.dropped
	}
	known.slice, known.tally, l.size = s, t, l.size+int64(s.size-before)
	return t
}

// sign notes something that may be trouble.
func (l *timeline) sign(t time.Time) {
	if s := l.at(t); s.signs < signsPerSecond*s.Width {
		s.signs++
	}
}

func (l *timeline) rowsPerSlice() int { return max(maxRows*8/int(max(l.load, 8)), leastRows) }

// shrink merges slices, and drops their lightest names, until they fit.
func (l *timeline) shrink(room int64) {
	const mostLoad = 1 << 40
	for l.load = max(l.load/2, 1); ; l.load *= 2 {
		if l.widen(); l.size <= room || l.load >= mostLoad {
			return
		}
	}
}

func (l *timeline) widen() {
	all, fresh := l.Slices, l.Slices[len(l.Slices)-1].Start-freshSeconds
	l.Slices, l.size, l.latest, l.known = nil, 0, nil, nil
	for reached := all[0].Start - 1<<40; len(all) > 0; {
		// The widest span around the first that is free, old enough and not overloaded holds the next n.
		s, n, signs := all[0], 1, all[0].signs
		for width, within := 2*s.Width, 1; ; width *= 2 {
			start := s.Start &^ (width - 1)
			for ; within < len(all) && all[within].Start < start+width; within++ {
				signs += all[within].signs
			}
			if start < reached || start+width > fresh || signs+width/secondsPerSign > l.load {
				break
			}
			if within > n {
				s.Start, s.Width, n = start, width, within
			}
		}
		for _, other := range all[1:n] {
			s.absorb(other)
		}
		for _, g := range s.groups {
			s.fold(g.topic, l.rowsPerSlice(), l.folded)
		}
		l.Slices, l.size = append(l.Slices, s), l.size+1+int64(s.size)
		all, reached = all[n:], s.Start+s.Width
	}
}

// Sum adds up a topic's tallies in some slices by the name that by gives each, and leaves out those that it gives none.
// Each sum has the names and the source of its first tally. The earliest comes first.
func Sum(within []*Slice, topic Topic, by func(*Tally) string) []*Tally {
	sums := map[string]*Tally{}
	for _, s := range within {
		for _, t := range s.Of(topic) {
			name := by(t)
			if name == "" {
				continue
			}
			sum := sums[name]
			if sum == nil {
				sum = new(Tally)
				sums[name] = sum
			}
			sum.addNamed(t)
		}
	}
	return slices.SortedFunc(maps.Values(sums), EarlierFirst)
}

// ByNames tells tallies apart by their first n names.
func ByNames(n int) func(*Tally) string {
	return func(t *Tally) string {
		end := 0
		for range n {
			end += strings.IndexByte(t.names[end:], separator[0]) + 1
		}
		return t.names[:max(end, 1)]
	}
}

// Total adds up those of a topic's tallies that keep, unless it is nil, chooses.
func Total(within []*Slice, topic Topic, keep func(*Tally) bool) *Tally {
	sum := new(Tally)
	for _, s := range within {
		for _, t := range s.Of(topic) {
			if keep == nil || keep(t) {
				sum.addNamed(t)
			}
		}
	}
	return sum
}

// addNamed is Add for a sum that has the names and the source of its first tally.
func (t *Tally) addNamed(other *Tally) {
	if t.Count == 0 || EarlierFirst(other, t) < 0 {
		t.key = other.key
	}
	t.Add(other)
}
