package incidents

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
)

// The history takes under a megabyte of the state file.
const (
	// Kept is how long an incident stays in the history.
	Kept = 30 * 24 * time.Hour
	// maxKept incidents are kept, each with so many victims and instances.
	maxKept, maxNamesKept = 100, 10
	// endedAfter so long without a sign, a fault is not revised after a restart.
	endedAfter = 10 * time.Second
)

// forgetOld drops the oldest, but none that a judgement may still find and count again.
func (t *Tracker) forgetOld(now time.Time) {
	slices.SortStableFunc(t.known, func(a, b *tracked) int { return a.End.Compare(b.End.Time) })
	for len(t.known) > 0 && t.known[0].Counted && (now.Sub(t.known[0].End.Time) > Kept || len(t.known) > maxKept && t.known[0].End.Before(t.settled)) {
		t.known = t.known[1:]
	}
}

// isListed is false of one that was withdrawn, or whose words were dropped as it was restored.
func (k *tracked) isListed() bool { return !k.Withdrawn && k.Summary != "" }

// shown is down only while a judgement still says so.
func (k *tracked) shown() diagnosis.Incident {
	i := k.Incident
	i.Down = i.Down && k.found
	return i
}

// All returns what the metrics tell of, the history before it, and what is only for information. The worst comes first.
func (t *Tracker) All() []diagnosis.Incident {
	all := slices.Clone(t.others)
	for _, k := range t.known {
		if k.isListed() {
			all = append(all, k.shown())
		}
	}
	slices.SortStableFunc(all, diagnosis.WorstFirst)
	return all
}

// saved is part of the state file: add fields, but never rename or reuse one.
type saved struct {
	Series  []series.Saved  `json:"series"`
	Known   []savedIncident `json:"known,omitempty"`
	Settled time.Time       `json:"settled,omitzero"`
	// Audience is whose names the incidents have.
	Audience catalog.Audience `json:"audience"`
}

type savedIncident struct {
	tracked
	Inner  diagnosis.Inner `json:"inner"`
	OverAt time.Time       `json:"over_at"`
}

// Marshal saves the totals and the history, whose names are those that an audience may see.
func (t *Tracker) Marshal(audience catalog.Audience) ([]byte, error) {
	t.Lock()
	defer t.Unlock()
	s := saved{Series: t.Save(), Settled: t.settled, Audience: audience}
	for _, k := range t.known {
		kept := savedIncident{*k, k.Inner, k.OverAt()}
		kept.Victims, kept.Instances = k.Victims[:min(len(k.Victims), maxNamesKept)], k.Instances[:min(len(k.Instances), maxNamesKept)]
		s.Known = append(s.Known, kept)
	}
	return json.Marshal(s)
}

// Unmarshal puts a new Tracker where the one that was saved had stopped.
func (t *Tracker) Unmarshal(data []byte, audience catalog.Audience) error {
	t.Lock()
	defer t.Unlock()
	var s saved
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	for _, saved := range s.Known {
		k := saved.tracked
		if s.Audience < audience {
			// Its names and words were for fewer readers than the port now has. It is told again if the logs still hold it.
			k.Incident = diagnosis.Incident{ID: k.ID, Cause: k.Cause, Start: k.Start, End: k.End}
		}
		k.Inner, k.Quiet = saved.Inner, saved.OverAt.Sub(k.End.Time)
		// One that was still going on is revised as before.
		k.restored = k.Counted && !k.Withdrawn && k.End.Add(endedAfter).Before(s.Settled.Add(settlesAfter))
		if k.Counted && k.isListed() {
			k.savedEnd = k.End.Time
		}
		t.known = append(t.known, &k)
	}
	t.settled = s.Settled
	return t.Restore(s.Series)
}
