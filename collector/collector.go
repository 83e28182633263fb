// Package collector turns the facts of a control plane's logs into Prometheus metrics.
//
// One goroutine feeds a Collector's Analysis while any number scrape it. Each file of this package answers one
// question of an operator, and declares the families that do so.
package collector

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

// DefaultMaxSeries is the cap on a family's label sets unless Options give another.
const DefaultMaxSeries = 500

// Options configure a Collector. The zero value is ready.
type Options struct {
	// MaxSeries caps the label sets of each family. Beyond it events count under "(other)".
	MaxSeries int
	// Users says who is named in the user label: "system", which is the default, "all" or "none".
	Users users.Naming
}

// Collector counts what it is handed.
type Collector struct {
	table    *series.Table
	analysis *analysis.Analysis
	// process is the analysis's latest word on the apiservers.
	process analysis.Process

	requests    requests
	storage     storage
	webhooks    webhooks
	failures    failures
	apiserver   apiserver
	clients     clients
	phases      phases
	etcd        etcd
	controllers controllers
	input       input
}

// New returns a Collector with every closed label set at zero.
func New(opts Options) *Collector {
	if opts.MaxSeries <= 0 {
		opts.MaxSeries = DefaultMaxSeries
	}
	c := &Collector{table: series.NewTable(opts.MaxSeries), analysis: new(analysis.Analysis)}
	c.analysis.Attach(c.Facts())
	c.requests.declare(c.table)
	c.storage.declare(c.table)
	c.webhooks.declare(c.table)
	c.failures.declare(c.table)
	c.apiserver.declare(c.table)
	c.clients.declare(c.table, opts.Users)
	c.phases.declare(c.table)
	c.etcd.declare(c.table)
	c.controllers.declare(c.table)
	c.input.declare(c.table)
	c.table.BeforeCollect = func() {
		c.apiserver.show(c.process)
		c.input.show()
	}
	return c
}

// Apiserver returns the version of the latest start, if one was seen, and
// whether the log's apiserver, or each of several, is known to write traces.
func (c *Collector) Apiserver() (version string, tracesConfirmed bool) {
	c.table.Lock()
	defer c.table.Unlock()
	return c.process.Version, c.process.TracesConfirmed
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(ch chan<- *prometheus.Desc) { c.table.Describe(ch) }

// Collect implements prometheus.Collector.
func (c *Collector) Collect(ch chan<- prometheus.Metric) { c.table.Collect(ch) }

// GoLive says that the old part of a log has been read and the rest is being
// followed. From now on series have an age: Held can hold new ones, and a full
// family drops one that has been idle for a day.
func (c *Collector) GoLive() {
	c.table.Lock()
	defer c.table.Unlock()
	c.table.GoLive(c.input.first)
}

// SetBacklog says whether the records to come are the old part of a log that
// was added after GoLive or a restore. Held does not hold the series that they start.
func (c *Collector) SetBacklog(old bool) {
	c.table.Lock()
	defer c.table.Unlock()
	c.table.Backlog = old
}

// Held returns a view in which each series born after cutoff() reads zero.
// PromQL's increase() cannot see a series that starts at 1.
func (c *Collector) Held(cutoff func() time.Time) prometheus.Collector {
	return held{c, cutoff}
}

type held struct {
	*Collector
	cutoff func() time.Time
}

func (h held) Collect(ch chan<- prometheus.Metric) { h.table.CollectHeld(ch, h.cutoff()) }

// saved is part of the state file: add fields, but never rename or reuse one.
type saved struct {
	Series      []series.Saved `json:"series"`
	LastMessage time.Time      `json:"last_message,omitzero"`
	analysis.Saved
}

// MarshalJSON saves the totals and what is known of the apiserver. It is for the goroutine that feeds the Analysis.
func (c *Collector) MarshalJSON() ([]byte, error) {
	c.table.Lock()
	defer c.table.Unlock()
	return json.Marshal(saved{c.table.Save(), c.input.last, c.analysis.Save()})
}

// UnmarshalJSON puts a new Collector where the one that was saved had stopped.
// After an error the Collector is of no use.
func (c *Collector) UnmarshalJSON(data []byte) error {
	c.table.Lock()
	defer c.table.Unlock()
	var s saved
	err := json.Unmarshal(data, &s)
	if err == nil {
		err = c.table.Restore(s.Series)
	}
	if err != nil {
		return fmt.Errorf("restoring the totals: %w", err)
	}
	c.analysis.Restore(s.Saved)
	c.input.last, c.process = s.LastMessage, c.analysis.Overall()
	return nil
}
