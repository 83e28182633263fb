package export

import (
	"bytes"
	"cmp"
)

// votes tell which way a file runs. The lines of one trace share a millisecond, and a service that
// gives the newest first may still give those in the order in which they came. So ties are judged apart.
type votes struct {
	// stamps compares entries of different times. Among those of one time, traces
	// compares the lines of a trace, and clocks the times that the lines have themselves.
	stamps, traces, clocks tally
}

type tally struct{ forward, back int }

func (t *tally) add(order int) {
	if order < 0 {
		t.forward++
	} else if order > 0 {
		t.back++
	}
}

// clearlyBack allows for a few lines that were written out of turn.
func (t tally) clearlyBack(least int) bool { return t.back >= least && t.back > 3*t.forward }

// tiesRunBack goes by the best evidence that there is.
func (v votes) tiesRunBack() bool {
	return cmp.Or(v.traces.back-v.traces.forward, v.clocks.back-v.clocks.forward, v.stamps.back-v.stamps.forward) > 0
}

// tiesAreShuffled is true where no one order puts every trace together.
func (v votes) tiesAreShuffled() bool { return v.traces.forward > 0 && v.traces.back > 0 }

// countVotes compares each entry with the one before it from the same source.
func countVotes(entries []entry) (v votes) {
	const enough = 5000
	type before struct {
		*entry
		// clock is of the latest entry of this time that had one.
		clock string
	}
	latest := map[source]before{}
	for i := 0; i < len(entries) && v.traces.forward+v.traces.back+v.clocks.forward+v.clocks.back < enough; i++ {
		e := &entries[i]
		b := latest[e.source]
		if b.entry == nil || b.At != e.At {
			if b.entry != nil {
				v.stamps.add(cmp.Compare(b.At, e.At))
			}
			latest[e.source] = before{entry: e}
			continue
		}
		v.traces.add(compareInTrace(b.text, e.text))
		if b.clock == "" {
			b.clock = clockOf(b.text)
		}
		clock := clockOf(e.text)
		if b.clock != "" && clock != "" {
			v.clocks.add(cmp.Compare(b.clock, clock))
		}
		latest[e.source] = before{e, cmp.Or(clock, b.clock)}
	}
	return v
}

// compareInTrace orders two lines of one trace, if one is its first or its last.
func compareInTrace(a, b []byte) int {
	if !bytes.Contains(opening(a), []byte("Trace[")) || !bytes.Contains(opening(b), []byte("Trace[")) {
		return 0
	}
	markerA, markerB := traceLine.FindSubmatch(opening(a)), traceLine.FindSubmatch(opening(b))
	if markerA == nil || markerB == nil || !bytes.Equal(markerA[1], markerB[1]) {
		return 0
	}
	stage := func(line, toMarker []byte) int {
		switch {
		case klogHeader.Match(toMarker):
			return -1
		case bytes.HasSuffix(bytes.TrimSpace(line), []byte("] END")):
			return 1
		}
		return 0
	}
	return cmp.Compare(stage(a, markerA[0]), stage(b, markerB[0]))
}
