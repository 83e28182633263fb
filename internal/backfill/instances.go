package backfill

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/model"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
)

// allApiservers is the instance of the incidents that were found in several apiservers' logs together.
const allApiservers = "all"

// Instance is what one exporter would have read: at most one log of each kind.
type Instance struct {
	Name string
	// From and To are the times of the first and last sample.
	From, To time.Time
	// Late counts the records that came well after their time.
	Late int64
	// Untraced is set if it has an apiserver that is not known to write traces.
	Untraced bool

	kinds  frame.Kind
	labels []label
	ticks
}

// ticks are those at which something is sampled. A tick's time is its number times the step.
type ticks struct{ first, last int64 }

func (t ticks) with(other ticks) ticks {
	return ticks{min(t.first, other.first), max(t.last, other.last)}
}

func (h *History) timeOf(tick int64) time.Time { return time.UnixMilli(tick * h.stepMillis).UTC() }

// tickOf returns the first tick at or after t.
func (h *History) tickOf(t time.Time) int64 {
	micros, step := t.UnixMicro(), h.stepMillis*1000
	tick := micros / step
	if tick*step < micros {
		tick++
	}
	return tick
}

func (h *History) newInstance(name string, span ticks) *Instance {
	labels := withDefaults(h.labels, name)
	return &Instance{Name: labels[find(labels, model.InstanceLabel)].value, labels: labels, ticks: span}
}

func (h *History) samplersOf(kind frame.Kind) []*sampler {
	return slices.DeleteFunc(slices.Clone(h.finished), func(s *sampler) bool { return s.source.Kind != kind })
}

// leading returns the apiservers' logs, or failing those the logs that stand in best for them.
func (h *History) leading() (samplers []*sampler) {
	for _, kind := range []frame.Kind{frame.Apiserver, frame.Audit, frame.Etcd, frame.ControllerManager, frame.Scheduler} {
		if samplers = h.samplersOf(kind); len(samplers) > 0 {
			break
		}
	}
	return samplers
}

// gatherInstances puts logs of one name together. The only log of its kind goes with the only apiserver.
func (h *History) gatherInstances() (instances []*Instance) {
	leading := h.leading()
	for _, s := range h.finished {
		name := s.source.Name
		if len(leading) == 1 && len(h.samplersOf(s.source.Kind)) == 1 {
			name = leading[0].source.Name
		}
		in := h.newInstance(name, s.ticks)
		if i := slices.IndexFunc(instances, func(other *Instance) bool { return other.Name == in.Name }); i >= 0 {
			in = instances[i]
		} else {
			instances = append(instances, in)
		}
		if in.kinds&s.source.Kind != 0 {
			// promtool would drop the samples of one of them without a word.
			h.fail(fmt.Errorf("two logs of one kind would both be instance %q; leave out --label instance, or backfill each by itself. "+
				"If the files are parts of one log, unpack them and pipe `awk 1 OLDER NEWER`, which ends each part's last line, to `backfill -`", in.Name))
		}
		s.instance, in.kinds, in.ticks, in.Late = in, in.kinds|s.source.Kind, in.with(s.ticks), in.Late+s.late
		in.Untraced = in.Untraced || s.source.Kind == frame.Apiserver && !s.source.Process().TracesConfirmed
		in.From, in.To = h.timeOf(in.first), h.timeOf(in.last)
	}
	return instances
}

// addUp gives an instance the series without which the rules would take its exporter for missing.
func (h *History) addUp(in *Instance) {
	up := prometheus.NewGauge(prometheus.GaugeOpts{Name: "up", Help: "1 for the time that the backfilled log covers."})
	up.Set(1)
	s := newScraper(h, up)
	s.instance = in
	s.gather(in.first, keepAll)
}

// addIncidents writes them once, as they are found in all the logs together.
func (h *History) addIncidents(found []diagnosis.Incident) {
	var spans []ticks
	for _, i := range incidents.Harmful(found) {
		spans = append(spans, ticks{h.tickOf(i.Start.Time) - 1, h.tickOf(i.OverAt()) + 1})
	}
	var in *Instance
	switch leading := h.leading(); {
	case len(leading) == 1:
		in = h.newInstance(leading[0].instance.Name, leading[0].instance.ticks)
	case len(spans) > 0:
		in = h.newInstance(allApiservers, spans[0])
	default:
		return
	}
	// Like every series they end with the logs.
	end := slices.MaxFunc(h.finished, func(a, b *sampler) int { return cmp.Compare(a.last, b.last) }).last
	for _, span := range spans {
		in.ticks = in.with(span)
	}
	in.last = min(in.last, end)

	metrics := incidents.NewMetrics(h.metrics.Users)
	s := newScraper(h, metrics)
	s.instance = in
	s.gather(in.first, keepAll)
	if h.samples() > h.maxSamples {
		return
	}
	slices.SortFunc(spans, func(a, b ticks) int { return cmp.Compare(a.first, b.first) })
	tick := in.first + 1
	for _, span := range spans {
		for tick = max(tick, span.first); tick <= min(span.last, in.last); tick++ {
			metrics.ShowAt(h.timeOf(tick), found)
			s.gather(tick, keepAll)
		}
	}
}

// series returns a family's series. Tracks of one instance with the same labels are one, as both the
// apiserver's log and the audit log count some things.
func (f *family) series() (all [][]*track) {
	type identity struct {
		instance *Instance
		labels   string
	}
	index := map[identity]int{}
	for _, t := range f.tracks {
		id := identity{t.of.instance, t.labels}
		i, known := index[id]
		if !known {
			i, index[id], all = len(all), len(all), append(all, nil)
		}
		all[i] = append(all[i], t)
	}
	return all
}

// samples is how many Write would print at most.
func (h *History) samples() (n float64) {
	for _, f := range h.families {
		for _, tracks := range f.series() {
			in := tracks[0].of.instance
			n += float64(tracks[0].width) * float64(in.last-in.first+1)
		}
	}
	return n
}
