package tables

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
)

// Row is a row of a table, and its parts in order of time, from which a page can narrow the table.
type Row struct {
	// Whole has the names. Its count is 0 for an (other) that only parts need.
	Whole *Tally
	Parts []*Tally
}

// Divide sums up a topic by the names that by gives, in about most parts. Where they are too many it joins
// slices, but not across an edge, and then counts the lightest names of each stretch under (other).
func (s *Summary) Divide(topic Topic, by func(*Tally) string, most int, edges []time.Time) []Row {
	const leastSteps = 100
	var rows []Row
	indexes := map[string]int{}
	rowOf := func(t *Tally) *Row {
		name := by(t)
		if _, known := indexes[name]; !known {
			indexes[name], rows = len(rows), append(rows, Row{Whole: &Tally{key: t.key}})
		}
		return &rows[indexes[name]]
	}
	for _, whole := range s.rowsBy(new(Tables), topic, by, (*Tally).weight) {
		rowOf(whole).Whole = whole
	}
	if len(rows) == 0 {
		return nil
	}
	within, tallies := s.slicesOf(topic)
	steps, names := len(within), most
	if tallies > most {
		steps = max(most/len(rows), leastSteps)
		names = most / min(steps, len(within))
	}
	for _, step := range group(within, steps, edges) {
		sums := Sum(step, topic, by)
		slices.SortFunc(sums, heavierFirst)
		others := map[string]*Tally{}
		for i, sum := range sums {
			if _, named := indexes[by(sum)]; topics[topic].open == 0 || named && i < names && !sum.IsOther() {
				row := rowOf(sum)
				row.Parts = append(row.Parts, sum)
				continue
			}
			other := &Tally{key: sum.other()}
			if others[by(other)] == nil {
				row := rowOf(other)
				others[by(other)], row.Parts = other, append(row.Parts, other)
			}
			others[by(other)].Add(sum)
		}
	}
	return rows
}

func (s *Summary) slicesOf(topic Topic) (within []*Slice, tallies int) {
	for _, slice := range s.Slices {
		if n := len(slice.Of(topic)); n > 0 {
			within, tallies = append(within, slice), tallies+n
		}
	}
	return within, tallies
}

// Steps joins the slices into about so many steps, none of which reaches across an edge.
func (s *Summary) Steps(steps int, edges []time.Time) [][]*Slice {
	return group(s.Slices, steps, edges)
}

func group(within []*Slice, steps int, edges []time.Time) (groups [][]*Slice) {
	each, first := (len(within)+steps-1)/max(steps, 1), 0
	for i := 1; i <= len(within); i++ {
		if i == len(within) || i-first == each || slices.ContainsFunc(edges, func(edge time.Time) bool {
			return within[i-1].Start < edge.Unix() && edge.Unix() <= within[i].Start
		}) {
			groups, first = append(groups, within[first:i]), i
		}
	}
	return groups
}

// Outages sums up each source's tallies of a topic by the names that by gives, and begins a new sum after
// each pause. It takes longer pauses until there are at most so many, and then keeps the heaviest.
func (s *Summary) Outages(topic Topic, by func(*Tally) string, pause time.Duration, most int) []*Tally {
	type sourceAndName struct {
		source *analysis.Source
		name   string
	}
	const longestPause = time.Hour
	var all []*Tally
	for _, slice := range s.Slices {
		for _, t := range slice.Of(topic) {
			if by(t) != "" {
				all = append(all, t)
			}
		}
	}
	for {
		slices.SortFunc(all, EarlierFirst)
		var joined []*Tally
		open := map[sourceAndName]*Tally{}
		for _, t := range all {
			k := sourceAndName{t.Source, by(t)}
			if open[k] == nil || t.First.Micros-open[k].Last.Micros > pause.Microseconds() {
				open[k] = &Tally{key: t.key}
				joined = append(joined, open[k])
			}
			open[k].Add(t)
		}
		if all, pause = joined, 2*pause; len(all) <= most || pause > longestPause {
			slices.SortFunc(all, heavierFirst)
			return all[:min(len(all), most)]
		}
	}
}

// Unexplained reports whether a Tally of Leftovers is among the unexplained errors.
func (s *Summary) Unexplained(leftovers *Tally) bool { return !s.explained(leftovers) }

// Causes divides the time of traced requests.
func (t *Tally) Causes() (causes []CauseTime) {
	for cause, part := range partOfCause {
		if t.Spent != nil && t.Spent[part] > 0 {
			causes = append(causes, CauseTime{analysis.Cause(cause).String(), t.Spent[part]})
		}
	}
	return causes
}

// Phases divides the time of the slow ones among some Calls.
func (t *Tally) Phases() []CauseTime {
	var tables RequestTables
	if t.Spent != nil {
		tables.fillPhases(t.Spent)
	}
	return tables.Phases
}

// Buckets returns, for each bucket in turn, its index and its count. A bucket ends at 2^(index/8) ms.
func (l Latencies) Buckets() []uint32 {
	pairs := make([]uint32, 0, 2*len(l))
	for _, bucket := range l {
		pairs = append(pairs, bucket.index, bucket.count)
	}
	return pairs
}
