package analysis

import "slices"

// MaxPods is how many apiservers are kept apart in one log.
const MaxPods = 64

// Pods keeps apart the apiservers of a log that mixes several, as `kubectl logs
// --selector` does. Its JSON form is part of the state file.
type Pods struct {
	// Current is the pod that the Analyzer in use follows.
	Current string `json:"current,omitempty"`
	// Others are in the order in which they were last heard from.
	Others []pod `json:"others,omitempty"`
}

type pod struct {
	Name     string   `json:"name"`
	Analyzer Analyzer `json:"analysis"`
}

// TurnTo puts a aside and replaces it with the Analyzer of the named pod.
// Records that came before any name are the first pod's.
func (p *Pods) TurnTo(name string, a *Analyzer) {
	if p.Current != "" {
		var next Analyzer
		if i := slices.IndexFunc(p.Others, func(other pod) bool { return other.Name == name }); i >= 0 {
			next = p.Others[i].Analyzer
			p.Others = slices.Delete(p.Others, i, i+1)
		} else if len(p.Others) >= MaxPods-1 {
			p.Others = slices.Delete(p.Others, 0, 1)
		}
		p.Others = append(p.Others, pod{p.Current, *a})
		*a = next
	}
	p.Current = name
}

// Overall is the latest start among the current apiserver and the others. Its
// traces are confirmed only if all of theirs are.
func (p *Pods) Overall(current Apiserver) Apiserver {
	latest, confirmed := current, current.TracesConfirmed
	for _, other := range p.Others {
		known := other.Analyzer.Apiserver
		if confirmed = confirmed && known.TracesConfirmed; known.Started.After(latest.Started) {
			latest = known
		}
	}
	latest.TracesConfirmed = confirmed
	return latest
}
