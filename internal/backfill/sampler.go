package backfill

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/model"

	"github.com/apiserverlogexporter/apiserver-log-exporter/collector"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// timeless are the families that tell of the reading of the file, which did not happen at the log's times.
var timeless = []string{series.Prefix + "source_read_bytes_total", series.Prefix + "source_rotations_total"}

// family is the series of one metric, of all apiservers.
type family struct {
	name, help string
	kind       dto.MetricType
	tracks     []*track
}

// track is one series over time. It has a line for each value: a histogram has many.
type track struct {
	id uint32
	// lines are the samples' names and labels.
	lines   []string
	isGauge bool
	grid    *grid
	// latest is nil while a gauge is absent.
	latest   []float64
	lastSeen int64
	changes  int
}

// grid is the ticks at which one apiserver is sampled. A tick's time is its number times the step.
type grid struct{ first, last int64 }

// sampler scrapes one apiserver's collector whenever the log's time passes a tick.
type sampler struct {
	h         *History
	labels    []label
	collector *collector.Collector
	registry  *prometheus.Registry
	tracks    map[string]*track
	// width is the number of samples at each tick.
	width int

	begun bool
	// grid.last is the tick that the records now being read will show in.
	grid   *grid
	latest time.Time
	late   int64

	key    []byte
	values []float64
}

func newSampler(h *History, labels []label) *sampler {
	s := &sampler{
		h: h, labels: labels, tracks: map[string]*track{}, grid: new(grid),
		collector: collector.New(collector.Options{MaxSeries: h.maxSeries}), registry: prometheus.NewRegistry(),
	}
	source := health.New()
	source.SetUp(true)
	// Without up, the rules would take the exporter for missing.
	up := prometheus.NewGauge(prometheus.GaugeOpts{Name: "up", Help: "1 for the time that the backfilled log covers."})
	up.Set(1)
	s.registry.MustRegister(s.collector, source, up)
	return s
}

// Record implements parser.Handler. A record whose tick has passed counts at the
// current one, as a series cannot go back in time.
func (s *sampler) Record(r *parser.Record) {
	tick := s.tickOf(r.Time)
	switch {
	case !s.begun:
		s.begun, s.latest = true, r.Time
		*s.grid = grid{tick - 1, tick - 1}
		s.scrape()
		s.grid.last = tick
	case tick > s.grid.last:
		s.scrape()
		s.grid.last = tick
	}
	if r.Time.After(s.latest) {
		s.latest = r.Time
	} else if s.latest.Sub(r.Time) > analysis.ClockSlack {
		s.late++
	}
	s.collector.Record(r)
}

// Unparsed implements parser.Handler.
func (s *sampler) Unparsed(u *parser.Unparsed) { s.collector.Unparsed(u) }

// tickOf returns the first tick at or after t.
func (s *sampler) tickOf(t time.Time) int64 {
	micros, step := t.UnixMicro(), s.h.stepMillis*1000
	tick := micros / step
	if tick*step < micros {
		tick++
	}
	return tick
}

func (s *sampler) samples() float64 { return float64(s.width) * float64(s.grid.last-s.grid.first+1) }

func (s *sampler) end() Apiserver {
	s.gather()
	_, confirmed := s.collector.Apiserver()
	return Apiserver{
		Instance: s.labels[find(s.labels, model.InstanceLabel)].value, Late: s.late, TracesConfirmed: confirmed,
		From: time.UnixMilli(s.grid.first * s.h.stepMillis).UTC(), To: time.UnixMilli(s.grid.last * s.h.stepMillis).UTC(),
	}
}

// scrape stops once there are too many samples. Reading goes on, to tell what step would do.
func (s *sampler) scrape() {
	samples := s.h.samples
	for _, open := range s.h.open {
		samples += open.samples()
	}
	if s.h.err == nil && samples <= s.h.maxSamples {
		s.gather()
	}
}

func (s *sampler) gather() {
	families, err := s.registry.Gather()
	if err != nil {
		s.h.fail(fmt.Errorf("gathering the metrics: %w", err))
	}
	tick := s.grid.last
	for _, f := range families {
		// Counters are 0 at the first tick, even if lines were skipped before the first record.
		if slices.Contains(timeless, f.GetName()) || tick == s.grid.first && f.GetType() != dto.MetricType_GAUGE {
			continue
		}
		for _, m := range f.GetMetric() {
			t := s.trackOf(f, m)
			t.lastSeen, s.values = tick, appendValues(s.values[:0], m)
			if !slices.Equal(t.latest, s.values) {
				t.latest = append(t.latest[:0], s.values...)
				s.h.changes.add(t, tick)
			}
		}
	}
	// Only apiserver_info loses series: that of the version before an upgrade.
	for _, t := range s.tracks {
		if t.lastSeen != tick && t.latest != nil {
			t.latest = nil
			s.h.changes.add(t, tick)
		}
	}
}

func (s *sampler) trackOf(f *dto.MetricFamily, m *dto.Metric) *track {
	s.key = append(s.key[:0], f.GetName()...)
	for _, pair := range m.GetLabel() {
		s.key = append(append(s.key, model.SeparatorByte), pair.GetValue()...)
	}
	if t := s.tracks[string(s.key)]; t != nil {
		return t
	}

	var labels []string
	for _, l := range s.labels {
		labels = append(labels, l.String())
	}
	for _, pair := range m.GetLabel() {
		if find(s.labels, pair.GetName()) >= 0 {
			s.h.fail(clash(pair.GetName()))
		}
		labels = append(labels, label{pair.GetName(), pair.GetValue()}.String())
	}
	t := &track{
		id: s.h.changes.newID(), lines: linesOf(f.GetName(), strings.Join(labels, ","), m),
		isGauge: f.GetType() == dto.MetricType_GAUGE, grid: s.grid,
	}
	s.tracks[string(s.key)], s.width = t, s.width+len(t.lines)

	i, known := slices.BinarySearchFunc(s.h.families, f.GetName(), func(f *family, name string) int { return strings.Compare(f.name, name) })
	if !known {
		s.h.families = slices.Insert(s.h.families, i, &family{name: f.GetName(), help: f.GetHelp(), kind: f.GetType()})
	}
	s.h.families[i].tracks = append(s.h.families[i].tracks, t)
	return t
}

// linesOf and appendValues go through a metric in the same order.
func linesOf(name, labels string, m *dto.Metric) []string {
	if m.GetHistogram() == nil {
		return []string{name + "{" + labels + "}"}
	}
	var lines []string
	for _, b := range finiteBuckets(m) {
		// OpenMetrics writes a whole bound as 1.0, and so Prometheus stores it.
		bound := strconv.FormatFloat(b.GetUpperBound(), 'f', -1, 64)
		if !strings.Contains(bound, ".") {
			bound += ".0"
		}
		lines = append(lines, name+"_bucket{"+labels+`,le="`+bound+`"}`)
	}
	return append(lines, name+"_bucket{"+labels+`,le="+Inf"}`, name+"_count{"+labels+"}", name+"_sum{"+labels+"}")
}

func appendValues(values []float64, m *dto.Metric) []float64 {
	switch h := m.GetHistogram(); {
	case h != nil:
		for _, b := range finiteBuckets(m) {
			values = append(values, float64(b.GetCumulativeCount()))
		}
		return append(values, float64(h.GetSampleCount()), float64(h.GetSampleCount()), h.GetSampleSum())
	case m.GetCounter() != nil:
		return append(values, m.GetCounter().GetValue())
	}
	return append(values, m.GetGauge().GetValue())
}

// finiteBuckets leaves out +Inf, which is there only once it has an exemplar.
func finiteBuckets(m *dto.Metric) []*dto.Bucket {
	buckets := m.GetHistogram().GetBucket()
	if last := len(buckets) - 1; last >= 0 && math.IsInf(buckets[last].GetUpperBound(), 1) {
		return buckets[:last]
	}
	return buckets
}
