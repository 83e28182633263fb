package main

import (
	"runtime/debug"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/common/version"
)

// A release sets the version with ldflags. Any other build has the one that Go
// has recorded: the module's for `go install`, the commit's in a checkout.
func init() {
	if info, ok := debug.ReadBuildInfo(); ok && version.Version == "" {
		version.Version = strings.TrimPrefix(info.Main.Version, "v")
	}
}

func versionText() string { return version.Print(programName) }

func buildInfo() prometheus.Collector { return versioncollector.NewCollector("apiserverlog") }
