package analysis

import (
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// savedStalls is far more than traces that are still to be read can extend.
const savedStalls = 600

// Saved is part of the state file: add fields, but never rename or reuse one.
type Saved struct {
	Apiservers    []savedApiserver `json:"apiservers,omitempty"`
	Stalls        []Stall          `json:"stalls,omitempty"`
	Requests      savedJoin        `json:"requests,omitzero"`
	Etcd          etcdNotes        `json:"etcd,omitempty"`
	RenewalFailed []string         `json:"renewal_failed,omitempty"`

	// The first release wrote these, and knew apiservers by pod alone.
	Only *podAnalyzer `json:"analysis,omitempty"`
	Pods struct {
		Current string `json:"current"`
		Others  []struct {
			Name     string      `json:"name"`
			Analyzer podAnalyzer `json:"analysis"`
		} `json:"others"`
	} `json:"pods,omitzero"`
}

type savedApiserver struct {
	// Log is empty for one that any log may go on with.
	Log      string    `json:"log,omitempty"`
	Pod      string    `json:"pod,omitempty"`
	Analyzer *Analyzer `json:"analysis"`
	Clock    clock     `json:"clock,omitzero"`

	// open is set if its log is still followed.
	open bool
}

type podAnalyzer struct {
	Analyzer
	Stalls struct {
		Recent []Interval `json:"recent"`
	} `json:"stalls"`
}

func (a *Analysis) apiservers() []savedApiserver {
	all := slices.DeleteFunc(slices.Clone(a.restored), func(s savedApiserver) bool { return len(a.Sources) > 0 && !s.open && s.Log != "" })
	for _, s := range a.Sources {
		if s.Kind == frame.Apiserver {
			all = append(all, savedApiserver{s.Log.Origin.Log, s.pod, s.analyzer, s.clock, true})
		}
	}
	return all
}

// Save returns what the next records need of those before them. It is valid until the next record.
func (a *Analysis) Save() Saved {
	all := a.apiservers()
	return Saved{
		Apiservers: all[max(len(all)-MaxApiservers, 0):], Stalls: a.Stalls.All[max(len(a.Stalls.All)-savedStalls, 0):],
		Requests: a.join.save(), Etcd: a.etcd, RenewalFailed: a.renewalFailed,
	}
}

// Restore goes on from what was saved.
func (a *Analysis) Restore(saved Saved) {
	a.restored = slices.DeleteFunc(saved.Apiservers, func(s savedApiserver) bool { return s.Analyzer == nil })
	ofPod := func(pod string, old *podAnalyzer) {
		a.restored = append(a.restored, savedApiserver{Pod: pod, Analyzer: &old.Analyzer})
		for _, stall := range old.Stalls.Recent {
			a.Stalls.Add(new(clock).stall(stall))
		}
	}
	if saved.Only != nil {
		ofPod(saved.Pods.Current, saved.Only)
	}
	for _, other := range saved.Pods.Others {
		ofPod(other.Name, &other.Analyzer)
	}
	for _, stall := range saved.Stalls {
		a.Stalls.Add(stall)
	}
	a.restoreJoin(saved.Requests)
	a.etcd, a.renewalFailed = saved.Etcd, saved.RenewalFailed
	for _, s := range a.Sources {
		a.resume(s)
	}
}

// resume gives a source what was saved of it.
func (a *Analysis) resume(s *Source) {
	i := slices.IndexFunc(a.restored, func(saved savedApiserver) bool {
		return (saved.Log == "" || saved.Log == s.Log.Origin.Log) && (saved.Pod == s.pod || saved.Pod == "" || s.pod == "")
	})
	if i >= 0 && s.Kind == frame.Apiserver {
		s.analyzer, s.clock = a.restored[i].Analyzer, a.restored[i].Clock
		a.restored = slices.Delete(a.restored, i, i+1)
	}
}

// KnowProcessesOf takes what a restored Analysis knows of its apiservers' starts, and nothing that depends on where it stopped.
func (a *Analysis) KnowProcessesOf(other *Analysis) {
	for _, s := range other.restored {
		a.restored = append(a.restored, savedApiserver{Log: s.Log, Pod: s.Pod, Analyzer: &Analyzer{Apiserver: s.Analyzer.Apiserver}})
	}
}
