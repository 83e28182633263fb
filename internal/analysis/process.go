package analysis

import (
	"strconv"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Process is what the log has told of the running apiserver.
type Process struct {
	// Version is empty until a start has been seen.
	Version string    `json:"version,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// TracesConfirmed being false means unknown: --vmodule leaves no mark at -v=0.
	TracesConfirmed bool `json:"traces_confirmed,omitempty"`
	// FlaggedOn is set between the flags of a starting apiserver and its version, if they turn traces on.
	FlaggedOn bool `json:"flagged_on,omitempty"`
	// NotReadySince is when the checks of its start were first seen to fail.
	NotReadySince time.Time `json:"not_ready_since,omitzero"`
}

func (a *Process) observe(r *parser.Record) {
	switch {
	case r.Kind != parser.KindLifecycle:
		a.FlaggedOn = r.Kind == parser.KindTracesOn
		a.TracesConfirmed = a.FlaggedOn
	case r.Lifecycle == parser.LifecycleStarted:
		*a = Process{Version: r.Version, Started: r.Time, TracesConfirmed: a.FlaggedOn || alwaysTraces(r.Version)}
	}
}

// stuckStarting takes a failed check of the start, and reports whether they have failed for longer than a start takes.
func (a *Process) stuckStarting(now time.Time) bool {
	const longestStart = 2 * time.Minute
	if a.NotReadySince.IsZero() {
		a.NotReadySince = now
	}
	return now.Sub(a.NotReadySince) > longestStart
}

// alwaysTraces reports whether a version writes traces at any verbosity.
func alwaysTraces(version string) bool {
	minor, known := minorOf(version)
	return known && minor < 31
}

// Minor returns 34 for v1.34.3.
func (a Process) Minor() (minor int, known bool) { return minorOf(a.Version) }

func minorOf(version string) (minor int, known bool) {
	rest, ok := strings.CutPrefix(version, "v1.")
	if !ok {
		return 0, false
	}
	digits, _, _ := strings.Cut(rest, ".")
	minor, err := strconv.Atoi(digits)
	return minor, err == nil
}
