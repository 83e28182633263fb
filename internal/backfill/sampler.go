package backfill

import (
	"slices"
	"sync"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/apiserverlogexporter/apiserver-log-exporter/collector"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
)

// timeless are the families that tell of the reading of the file, which did not happen at the log's times.
var timeless = []string{series.Prefix + "source_read_bytes_total", series.Prefix + "source_rotations_total"}

// apiserverFamilies exist before anything is read. Another log must not show their zeros, as it cannot know.
var apiserverFamilies = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	// A scraper of the same collectors reports any error.
	families, _ := newScraper(nil, collector.New(collector.Options{}), health.New()).registry.Gather()
	for _, f := range families {
		names[f.GetName()] = true
	}
	return names
})

// sampler scrapes the collector of one writer's log whenever the log's time passes a tick.
type sampler struct {
	*scraper
	source *analysis.Source
	facts  analysis.Consumer
	ticks

	begun  bool
	latest time.Time
	late   int64
}

func newSampler(h *History, of *analysis.Source) *sampler {
	c, logs := collector.New(h.metrics), health.New()
	switch of.Kind {
	case frame.Etcd:
		logs.AddLog("etcd").SetUp(true)
	case frame.Audit:
		logs.AddLog("audit").SetUp(true)
	case frame.ControllerManager:
		logs.AddLog("controller-manager").SetUp(true)
	case frame.Scheduler:
		logs.AddLog("scheduler").SetUp(true)
	default:
		logs.SetUp(true)
	}
	return &sampler{scraper: newScraper(h, c, logs), source: of, facts: c.Facts()}
}

// advance takes the time of the next fact. One whose tick has passed counts at the
// current tick, as a series cannot go back in time.
func (s *sampler) advance(t time.Time) {
	tick := s.h.tickOf(t)
	switch {
	case !s.begun:
		s.begun, s.latest = true, t
		s.first, s.last = tick-1, tick-1
		s.scrape()
		s.last = tick
	case tick > s.last:
		s.scrape()
		s.last = tick
	}
	if t.After(s.latest) {
		s.latest = t
	} else if s.latest.Sub(t) > analysis.ClockSlack {
		s.late++
	}
}

func (s *sampler) samples() float64 { return float64(s.width) * float64(s.last-s.first+1) }

func (s *sampler) end() {
	s.gather(s.last, s.keep)
	// The sampler outlives its log.
	s.facts, s.registry, s.tracks = nil, nil, nil
}

// scrape stops once there are too many samples. Reading goes on, to tell what step would do.
func (s *sampler) scrape() {
	samples := s.h.finishedSamples
	for _, open := range s.h.open {
		samples += open.samples()
	}
	if s.h.stopped = s.h.stopped || samples > s.h.maxSamples; s.h.err == nil && !s.h.stopped {
		s.gather(s.last, s.keep)
	}
}

func (s *sampler) keep(f *dto.MetricFamily, values []float64) bool {
	// Counters are 0 at the first tick, even if lines were skipped before the first record.
	if slices.Contains(timeless, f.GetName()) || s.last == s.first && f.GetType() != dto.MetricType_GAUGE {
		return false
	}
	return s.source.Kind == frame.Apiserver || !apiserverFamilies()[f.GetName()] || slices.Max(values) > 0
}
