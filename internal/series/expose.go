package series

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func (f *Family) desc() *prometheus.Desc {
	names := make([]string, len(f.Labels))
	for i, l := range f.Labels {
		names[i] = l.Name
	}
	return prometheus.NewDesc(Prefix+f.Name, f.Help, names, nil)
}

// Describe implements prometheus.Collector.
func (t *Table) Describe(ch chan<- *prometheus.Desc) {
	for _, v := range t.vecs {
		ch <- v.family.desc()
	}
}

// Collect implements prometheus.Collector with the true values.
func (t *Table) Collect(ch chan<- prometheus.Metric) {
	t.CollectHeld(ch, time.Time{})
}

// CollectHeld shows the counters and histograms born after cutoff as zero. A zero cutoff holds none.
func (t *Table) CollectHeld(ch chan<- prometheus.Metric, cutoff time.Time) {
	// Sending may wait for a slow client, and the reader of the log must not.
	metrics := t.metrics(cutoff)
	for i := range metrics {
		// The registry makes its own copy, and a full table is megabytes.
		ch <- metrics[i]
		metrics[i] = nil
	}
}

func (t *Table) metrics(cutoff time.Time) []prometheus.Metric {
	t.Lock()
	defer t.Unlock()
	if t.BeforeCollect != nil {
		t.BeforeCollect()
	}
	var metrics []prometheus.Metric
	for _, v := range t.vecs {
		desc := v.family.desc()
		for _, s := range v.series {
			if !cutoff.IsZero() && s.born.After(cutoff) && v.family.Type != Gauge {
				s = &Series{labels: s.labels, bounds: s.bounds, buckets: make([]uint64, len(s.buckets)), created: s.created}
			}
			m, err := s.metric(desc, v.family.Type)
			if err != nil {
				m = prometheus.NewInvalidMetric(desc, err)
			}
			metrics = append(metrics, m)
		}
	}
	return metrics
}

func (s *Series) metric(desc *prometheus.Desc, typ Type) (prometheus.Metric, error) {
	value := s.value + s.nanos/1e9
	switch {
	case typ == Gauge:
		return prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, s.labels...)
	case typ == Histogram:
		return s.histogram(desc, value)
	case s.created.IsZero():
		return prometheus.NewConstMetric(desc, prometheus.CounterValue, value, s.labels...)
	}
	return prometheus.NewConstMetricWithCreatedTimestamp(desc, prometheus.CounterValue, value, s.created, s.labels...)
}

func (s *Series) histogram(desc *prometheus.Desc, sum float64) (m prometheus.Metric, err error) {
	var count uint64
	cumulative := make(map[float64]uint64, len(s.bounds))
	for i, n := range s.buckets {
		if count += n; i < len(s.bounds) {
			cumulative[s.bounds[i]] = count
		}
	}
	if s.created.IsZero() {
		m, err = prometheus.NewConstHistogram(desc, count, sum, cumulative, s.labels...)
	} else {
		m, err = prometheus.NewConstHistogramWithCreatedTimestamp(desc, count, sum, cumulative, s.created, s.labels...)
	}
	var exemplars []prometheus.Exemplar
	for _, e := range s.exemplars {
		if len(e.auditID) > 0 {
			labels := prometheus.Labels{"audit_id": Clean(string(e.auditID), maxAuditIDBytes)}
			exemplars = append(exemplars, prometheus.Exemplar{Value: e.value.Seconds(), Labels: labels, Timestamp: e.time})
		}
	}
	if err != nil || len(exemplars) == 0 {
		return m, err
	}
	return prometheus.NewMetricWithExemplars(m, exemplars...)
}
