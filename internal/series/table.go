package series

import (
	"slices"
	"sync"
	"time"
)

// Other stands for the open-ended labels of an event whose family is full.
const Other = "(other)"

const (
	// idleLimit is how long a series is safe from making room for a new one.
	idleLimit = 24 * time.Hour
	// separator cannot occur in a cleaned value.
	separator = 0xff
)

// Table holds the series of some families. Whoever changes a series holds its lock.
type Table struct {
	sync.Mutex
	// OnOverflow is called, under the lock, for each event that finds its family full.
	OnOverflow func(*Family)
	// OnShow is called, under the lock, when an Optional family turns out to be in use.
	OnShow func(*Family)
	// BeforeCollect is called under the lock, for gauges that change far more often than they are read.
	BeforeCollect func()

	// Backlog is set, under the lock, while old text is counted although the table is live or restored. Its series are not new.
	Backlog bool

	maxSeries int
	vecs      []*Vec
	// live is set once the backlog has been read, and restored if there was saved state before it.
	live, restored bool
	key            []byte
	scratch, clean [][]byte
}

// NewTable returns a table whose families hold at most maxSeries label sets each, beside those with Other.
func NewTable(maxSeries int) *Table {
	return &Table{maxSeries: maxSeries}
}

// Vec is the series of one family.
type Vec struct {
	family *Family
	table  *Table
	series map[string]*Series
	// recent finds the few busy series by the lengths and ends of their labels, with no key to build and hash.
	recent [128]*Series
	// spilled counts the series with Other, which the cap leaves out.
	spilled int
	// nextIdle is the earliest time at which any series can have been idle for too long.
	nextIdle time.Time
	shown    bool
	busy     busySets
}

// Series is the value of one label set.
type Series struct {
	labels []string
	value  float64
	// nanos is a sum of durations. Whole numbers add up without the rounding that seconds would bring.
	nanos     float64
	bounds    []float64
	buckets   []uint64
	exemplars []exemplar

	// born is zero for a series that needs no hold.
	born, created, used time.Time
}

type exemplar struct {
	auditID []byte
	value   time.Duration
	time    time.Time
}

// Declare adds a family. Its closed label sets exist from now on, at zero.
func (t *Table) Declare(f *Family) *Vec {
	v := &Vec{family: f, table: t, series: map[string]*Series{}}
	t.vecs = append(t.vecs, v)
	if !f.Optional {
		v.Show()
	}
	return v
}

// Shown reports whether Show has been called.
func (v *Vec) Shown() bool { return v.shown }

// Show makes the closed label sets of an Optional family exist.
func (v *Vec) Show() {
	if v.shown {
		return
	}
	if v.shown = true; !v.family.OpenEnded() && !v.family.Absent {
		v.createAll(nil)
	}
	if v.table.OnShow != nil {
		v.table.OnShow(v.family)
	}
}

func (v *Vec) createAll(values []string) {
	if len(values) == len(v.family.Labels) {
		v.With(values...)
		return
	}
	for _, value := range v.family.Labels[len(values)].Values {
		v.createAll(append(slices.Clone(values), value))
	}
}

// Families returns the declarations in their order.
func (t *Table) Families() []*Family {
	families := make([]*Family, len(t.vecs))
	for i, v := range t.vecs {
		families[i] = v.family
	}
	return families
}

// GoLive ends the backlog. Without saved state that was a baseline: nothing in
// it is new, and its counting began at since. After a restore it was all news.
func (t *Table) GoLive(since time.Time) {
	now := time.Now()
	if t.live = true; t.restored || since.IsZero() || since.After(now) {
		since = now
	}
	for _, v := range t.vecs {
		for _, s := range v.series {
			if s.used.IsZero() {
				s.used = now
			}
			if s.created.IsZero() {
				if s.created = since; t.restored && (v.family.OpenEnded() || v.family.Optional) {
					s.born = now
				}
			}
		}
	}
}

// With returns the series in which an event with these label values counts.
// The values may be raw text from the log.
func (v *Vec) With(values ...string) *Series { return v.WithBytes(v.table.asBytes(values)...) }

// asBytes returns a copy that is valid until the next call.
func (t *Table) asBytes(values []string) [][]byte {
	t.scratch = slices.Grow(t.scratch[:0], len(values))[:len(values)]
	for i, value := range values {
		t.scratch[i] = append(t.scratch[i][:0], value...)
	}
	return t.scratch
}

// WithBytes is With for values that are read in place. It keeps none of them.
func (v *Vec) WithBytes(values ...[]byte) *Series {
	var slot uint
	for _, value := range values {
		slot = slot*7 + slotOf(value)
	}
	recent := &v.recent[slot%uint(len(v.recent))]
	// Only clean values are stored, so a hit needs no cleaning.
	if *recent == nil || !(*recent).hasLabels(values) {
		s := v.series[string(keyOf(v.table, values))]
		if s == nil {
			s = v.admit(v.table.cleaned(values))
		}
		*recent = s
	}
	return v.table.use(*recent)
}

// WithOne is WithBytes for a family of one label, and twice as fast.
func (v *Vec) WithOne(value []byte) *Series {
	if s := v.recent[slotOf(value)%uint(len(v.recent))]; s != nil && s.labels[0] == string(value) {
		return v.table.use(s)
	}
	return v.WithBytes(value)
}

func slotOf(value []byte) uint {
	if len(value) == 0 {
		return 0
	}
	return uint(len(value)) + 3*uint(value[0]) + 11*uint(value[len(value)-1])
}

func (t *Table) use(s *Series) *Series {
	if t.live || t.restored {
		s.used = time.Now()
	}
	return s
}

func (s *Series) hasLabels(values [][]byte) bool {
	for i, label := range s.labels {
		if len(label) != len(values[i]) || label != "" && label != string(values[i]) {
			return false
		}
	}
	return true
}

func keyOf(t *Table, values [][]byte) []byte {
	key := t.key[:0]
	for i, value := range values {
		if i > 0 {
			key = append(key, separator)
		}
		// One byte more than a label holds is enough to miss.
		key = append(key, value[:min(len(value), MaxLabelBytes+1)]...)
	}
	t.key = key
	return key
}

func (v *Vec) admit(values [][]byte) *Series {
	if s := v.series[string(keyOf(v.table, values))]; s != nil {
		return s
	}
	if v.family.OpenEnded() && !v.family.Absent && !v.hasRoom(values) {
		for i, label := range v.family.Labels {
			if label.Values == nil {
				values[i] = append(values[i][:0], Other...)
			}
		}
		if v.table.OnOverflow != nil {
			v.table.OnOverflow(v.family)
		}
		if s := v.series[string(keyOf(v.table, values))]; s != nil {
			return s
		}
	}
	s := v.insert(values)
	if v.table.Backlog {
		s.created = time.Now()
	} else if v.table.live {
		s.created = time.Now()
		s.born = s.created
	}
	return s
}

// cleaned returns a copy that is valid until the next call, so that an event which finds its family full allocates nothing.
func (t *Table) cleaned(raw [][]byte) [][]byte {
	t.clean = slices.Grow(t.clean[:0], len(raw))[:len(raw)]
	for i, value := range raw {
		t.clean[i] = AppendClean(t.clean[i][:0], value, MaxLabelBytes)
	}
	return t.clean
}

func (v *Vec) insert(values [][]byte) *Series {
	s := &Series{labels: make([]string, len(values)), bounds: v.family.Buckets}
	for i, value := range values {
		s.labels[i] = string(value)
	}
	if v.family.Type == Histogram {
		s.buckets = make([]uint64, len(s.bounds)+1)
	}
	if v.isSpill(s) {
		v.spilled++
	}
	v.series[string(keyOf(v.table, values))] = s
	return s
}

func (v *Vec) isSpill(s *Series) bool {
	for i, label := range v.family.Labels {
		if label.Values == nil && s.labels[i] != Other {
			return false
		}
	}
	return true
}

// dropIdle makes room by dropping the series that has been idle longest, if that is long enough.
func (v *Vec) dropIdle() bool {
	if !v.table.live || time.Now().Before(v.nextIdle) {
		return false
	}
	var idlest string
	used := time.Now()
	for key, s := range v.series {
		if s.used.Before(used) && !v.isSpill(s) {
			idlest, used = key, s.used
		}
	}
	if v.nextIdle = used.Add(idleLimit); time.Now().Before(v.nextIdle) {
		return false
	}
	delete(v.series, idlest)
	clear(v.recent[:])
	return true
}

// Reset removes every series.
func (v *Vec) Reset() {
	clear(v.series)
	clear(v.recent[:])
	v.spilled = 0
}

// Add adds to a counter.
func (s *Series) Add(n float64) { s.value += n }

// AddDuration adds to a counter of seconds.
func (s *Series) AddDuration(d time.Duration) { s.nanos += float64(d) }

// Set sets a gauge.
func (s *Series) Set(value float64) { s.value = value }

// SetBool sets a gauge to 1 or 0.
func (s *Series) SetBool(on bool) {
	if s.value = 0; on {
		s.value = 1
	}
}

// SetTime sets a gauge to a Unix time.
func (s *Series) SetTime(t time.Time) { s.value = float64(t.UnixMicro()) / 1e6 }

// Observe adds to a histogram.
func (s *Series) Observe(d time.Duration) { s.observe(d) }

func (s *Series) observe(d time.Duration) (bucket int) {
	nanos := float64(d)
	for _, bound := range s.bounds {
		if nanos <= bound*1e9 {
			break
		}
		bucket++
	}
	s.buckets[bucket]++
	s.nanos += nanos
	return bucket
}

// maxAuditIDBytes keeps an exemplar within OpenMetrics' 128 characters. Clients may choose their own ID.
const maxAuditIDBytes = 64

// ObserveRequest adds to a histogram, with the request as its bucket's exemplar.
func (s *Series) ObserveRequest(d time.Duration, auditID []byte, at time.Time) {
	bucket := s.observe(d)
	if len(auditID) == 0 || len(auditID) > maxAuditIDBytes {
		return
	}
	if s.exemplars == nil {
		s.exemplars = make([]exemplar, len(s.buckets))
	}
	e := &s.exemplars[bucket]
	e.auditID, e.value, e.time = append(e.auditID[:0], auditID...), d, at
}
