package diagnosis

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// Timeline is the course of an incident in a few equal steps, which outlasts the logs.
type Timeline struct {
	Start signal.Time    `json:"start"`
	Step  signal.Seconds `json:"step_seconds"`
	// Signs counts all that was logged of it in each step, and Requests those of them that were slow or failed requests.
	Signs    []int64 `json:"signs"`
	Requests []int64 `json:"requests"`
}

// newTimeline doubles its step as it grows, so that each step of a shorter one lies within one of its own.
func newTimeline(t span) Timeline {
	const mostSteps = 48
	width := 2 * time.Second
	for t.length()/width >= mostSteps-1 {
		width *= 2
	}
	steps := t.to/width - t.from/width + 1
	return Timeline{signal.Time{Time: signal.TimeOf(t.from.Truncate(width))}, signal.SecondsOf(width), make([]int64, steps), make([]int64, steps)}
}

func (l Timeline) add(at signal.Moment, signs, requests int64) {
	n := min(max(int((at-signal.MomentOf(l.Start.Time))/l.Step.Duration()), 0), len(l.Signs)-1)
	l.Signs[n] += signs
	l.Requests[n] += requests
}

func timelineOf(t span, all signs) Timeline {
	l := newTimeline(t)
	for _, s := range all {
		if isRequest(s) {
			l.add(s.Last, s.Count, s.Count)
		} else {
			l.add(s.Last, s.Count, 0)
		}
	}
	return l
}

func joinTimelines(t span, parts ...Timeline) Timeline {
	l := newTimeline(t)
	for _, part := range parts {
		for n := range part.Signs {
			l.add(signal.MomentOf(part.Start.Time)+time.Duration(n)*part.Step.Duration(), part.Signs[n], part.Requests[n])
		}
	}
	return l
}
