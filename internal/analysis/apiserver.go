package analysis

import (
	"fmt"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Apiserver is what the log has told of the process that writes it.
type Apiserver struct {
	// Version is empty until a start has been seen.
	Version string    `json:"version,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// TracesConfirmed being false means unknown: --vmodule leaves no mark at -v=0.
	TracesConfirmed bool `json:"traces_confirmed,omitempty"`
	// FlaggedOn is set between the flags of a starting apiserver and its version, if they turn traces on.
	FlaggedOn bool `json:"flagged_on,omitempty"`
}

func (a *Apiserver) observe(r *parser.Record) {
	switch {
	case r.Kind != parser.KindLifecycle:
		a.FlaggedOn = a.FlaggedOn || r.Kind == parser.KindTracesOn
		a.TracesConfirmed = a.FlaggedOn
	case r.Lifecycle == parser.LifecycleStarted:
		*a = Apiserver{Version: r.Version, Started: r.Time, TracesConfirmed: a.FlaggedOn || alwaysTraces(r.Version)}
	}
}

// alwaysTraces reports whether a version writes traces at any verbosity.
func alwaysTraces(version string) bool {
	var minor int
	_, err := fmt.Sscanf(version, "v1.%d", &minor)
	return err == nil && minor < 31
}
