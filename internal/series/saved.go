package series

import (
	"fmt"
	"slices"
	"time"
)

// Saved is one series in the state file. Add fields, but never rename or reuse one.
type Saved struct {
	Family string   `json:"family"`
	Labels []string `json:"labels,omitempty"`
	Value  float64  `json:"value,omitempty"`
	Nanos  float64  `json:"nanos,omitempty"`
	// Buckets are not cumulative, and the last is for +Inf.
	Buckets []uint64  `json:"buckets,omitempty"`
	Born    time.Time `json:"born,omitzero"`
	Created time.Time `json:"created,omitzero"`
	Used    time.Time `json:"used,omitzero"`
}

// Save copies the counters and histograms. Gauges are their owner's to work out again.
func (t *Table) Save() []Saved {
	var saved []Saved
	for _, v := range t.vecs {
		if v.family.Type == Gauge && !v.family.Kept {
			continue
		}
		for _, s := range v.series {
			saved = append(saved, Saved{
				v.family.Name, s.labels, s.value, s.nanos, slices.Clone(s.buckets), s.born, s.created, s.used,
			})
		}
	}
	return saved
}

// Restore fills a new table. It keeps every series, even beyond a cap that has been lowered since.
func (t *Table) Restore(saved []Saved) error {
	t.restored = true
	for _, from := range saved {
		i := slices.IndexFunc(t.vecs, func(v *Vec) bool { return v.family.Name == from.Family })
		if i < 0 {
			// A later release has added the family without changing the format.
			continue
		}
		v, values := t.vecs[i], t.cleaned(t.asBytes(from.Labels))
		if len(values) != len(v.family.Labels) || from.Value < 0 || from.Nanos < 0 {
			return fmt.Errorf("a series of %s has the wrong labels or a negative total", from.Family)
		}
		s := v.series[string(keyOf(t, values))]
		if s == nil {
			s = v.insert(values)
		}
		if len(from.Buckets) != len(s.buckets) {
			return fmt.Errorf("a series of %s has %d buckets, not %d", from.Family, len(from.Buckets), len(s.buckets))
		}
		copy(s.buckets, from.Buckets)
		s.value, s.nanos, s.born, s.created, s.used = from.Value, from.Nanos, from.Born, from.Created, from.Used
	}
	return nil
}
