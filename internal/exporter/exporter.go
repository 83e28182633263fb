// Package exporter joins the tailer, the collector and the state file into the running exporter.
package exporter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/collector"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/state"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tailer"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

const (
	// idleInterval is how long at least a slow or failed request waits for its records in the other logs.
	idleInterval = 2 * time.Second
	// lingersFor covers two looks at the logs, after which a second is handed on, and a peer's next pull.
	lingersFor = 5 * time.Second
	// replayBytes of each log take a second or two, for which the first scrape waits.
	replayBytes = 256 << 20
)

// Options are the flags of serve that are not about HTTP.
type Options struct {
	// Paths are those of the apiserver's log.
	Paths, EtcdPaths, AuditPaths, ControllerManagerPaths, SchedulerPaths []string

	FromEnd       bool
	Stdin         io.Reader
	Location      *time.Location
	StateFile     string
	MaxSeries     int
	Users         users.Naming
	NewSeriesHold time.Duration
	// ReportWindow is how far back Report reaches. Zero is for an exporter without the page.
	ReportWindow time.Duration
	// ShowAll has the page name people and quote the logs.
	ShowAll bool
	// Node is the one that every log is on, or "" to go by the logs. Peers are asked as WebConfigFile says.
	Node, WebConfigFile string
	Peers               []string
	Logger              *zap.Logger
}

func (o Options) audience() catalog.Audience {
	if o.ShowAll {
		return catalog.Private
	}
	return catalog.Site
}

// LogPaths returns the paths of all logs.
func (o Options) LogPaths() tailer.Paths {
	return tailer.Paths{Apiserver: o.Paths, Etcd: o.EtcdPaths, Audit: o.AuditPaths, ControllerManager: o.ControllerManagerPaths, Scheduler: o.SchedulerPaths}
}

// Validate returns what is wrong with the paths. It opens nothing.
func Validate(opts Options) error {
	t, err := tailer.New(tailer.Options{Paths: opts.LogPaths(), Health: health.New()})
	if err != nil || opts.StateFile == "" {
		return err
	}
	if err := state.Check(opts.StateFile); err != nil {
		return fmt.Errorf("--state.file: %w", err)
	}
	if flag := t.FlagMatching(opts.StateFile); flag != "" {
		return fmt.Errorf("--state.file: %s matches %s; keep the state apart from the logs", opts.StateFile, flag)
	}
	return nil
}

// Exporter follows the log and keeps its metrics.
type Exporter struct {
	opts      Options
	tailer    *tailer.Tailer
	collector *collector.Collector
	health    *health.Metrics
	advisor   *advisor
	recent    *recent
	judge     *judge
	// saver is nil without a state file.
	saver *saver
	lock  *os.File

	hold hold

	ready chan struct{}
	// These are the reader's.
	live                 bool
	lastChange, lastIdle time.Time
	// beat is set by the reader and cleared by its watchdog.
	beat atomic.Bool
}

// New restores the saved state, if there is any. Nothing that is wrong with the file's contents stops it.
func New(opts Options) (*Exporter, error) {
	if err := Validate(opts); err != nil {
		return nil, err
	}
	e := &Exporter{opts: opts, ready: make(chan struct{})}
	if err := e.assemble(); err != nil {
		return nil, err
	}
	if opts.StateFile == "" {
		e.join(nil)
		return e, nil
	}
	// Where no lock can be made no state can be saved either, and the saver says so.
	var err error
	if e.lock, err = state.Lock(opts.StateFile); errors.Is(err, state.ErrInUse) {
		return nil, fmt.Errorf("--state.file: %w", err)
	}
	remembered, blocked := e.restore()
	e.join(remembered)
	e.saver = newSaver(opts.StateFile, blocked, e.health, opts.Logger)
	return e, nil
}

func (e *Exporter) assemble() (err error) {
	e.collector, e.health = collector.New(collector.Options{MaxSeries: e.opts.MaxSeries, Users: e.opts.Users}), health.New()
	e.advisor = &advisor{collector: e.collector, logger: e.opts.Logger}
	e.recent = newRecent(e.opts.ReportWindow, privacy.New(e.opts.audience()))
	e.judge = newJudge(e.recent, e.opts, e.Status)
	e.tailer, err = tailer.New(tailer.Options{
		Paths: e.opts.LogPaths(), Stdin: e.opts.Stdin, FromEnd: e.opts.FromEnd,
		Open: e.follow, Replay: &tailer.Replay{Within: e.recent.kept, Bytes: replayBytes, Open: e.replay},
		Health: e.health, Logger: e.opts.Logger,
		OnReady: func() { close(e.ready) }, OnLive: e.goLive, OnBacklog: e.collector.SetBacklog, OnProgress: e.progress,
	})
	return err
}

// Ready is closed when the backlog has been read. Before that the totals are partial.
func (e *Exporter) Ready() <-chan struct{} { return e.ready }

// Status says how the reading of each log stands. Any goroutine may call it.
func (e *Exporter) Status() []tailer.Status { return e.tailer.Status() }

// Metrics returns the true values.
func (e *Exporter) Metrics() []prometheus.Collector {
	return []prometheus.Collector{e.collector, e.health, e.judge.tracker}
}

// HeldMetrics returns what Prometheus is to see: new series read zero for a while.
func (e *Exporter) HeldMetrics() []prometheus.Collector {
	if e.opts.NewSeriesHold == 0 {
		return e.Metrics()
	}
	return []prometheus.Collector{e.collector.Held(e.holdCutoff), e.health, e.judge.tracker}
}

func (e *Exporter) goLive() {
	e.collector.GoLive()
	e.hold.resumed.Store(new(time.Now()))
	e.health.Lock()
	e.health.GoLive(time.Time{})
	e.health.Unlock()
	if e.judge.cluster != nil {
		// Judged without them, an incident that is going on would lose its cause for a moment.
		e.judge.cluster.AwaitAnswers()
	}
	e.judge.begin(time.Now())
	e.judge.tracker.Lock()
	e.judge.tracker.GoLive(time.Time{})
	e.judge.tracker.Unlock()
	e.live = true
	e.opts.Logger.Info("Read the backlog; following the log")
}

func (e *Exporter) progress(changed bool) {
	e.beat.Store(true)
	if !e.live {
		// Half a baseline must not be saved: after a restart its other half would look like news.
		return
	}
	if time.Since(e.lastIdle) >= idleInterval {
		e.lastIdle, changed = time.Now(), e.collector.Analysis().Idle() || changed
		changed = e.recent.idle() || changed
		var states []string
		for _, p := range e.Peers() {
			states = append(states, string(p.State))
		}
		e.health.SetPeers(states)
	}
	changed = e.judge.tick(time.Now(), changed) || changed
	if changed {
		e.lastChange = time.Now()
		e.advisor.advise()
	}
	if e.saver != nil && e.saver.due(changed) && !e.tailer.InMidBlock() {
		e.saver.submit(e.snapshot())
	}
}

// Run follows the log until ctx ends, and then saves the state. It returns an
// error if the reader has died or hangs, so that frozen numbers are never served.
func (e *Exporter) Run(ctx context.Context) error {
	if e.judge.cluster != nil {
		// When a node shuts down, peers must still learn that its etcd was told to stop, or they page for its loss.
		lingering, end := context.WithCancel(context.WithoutCancel(ctx))
		defer end()
		context.AfterFunc(ctx, func() {
			e.opts.Logger.Info("Stopping once the peers have had time to fetch the last signals", zap.Duration("in", lingersFor))
			e.judge.leaving.Store(true)
			time.AfterFunc(lingersFor, end)
		})
		ctx = lingering
		go e.judge.cluster.Run(ctx)
	}
	done := make(chan error, 1)
	go func() {
		if e.saver != nil {
			go e.saver.run()
		}
		err := e.tailer.Run(ctx)
		if e.saver != nil {
			// A hold that may still be running is worth a write of its own.
			if e.opts.NewSeriesHold > 0 && e.lastChange.After(e.holdCutoff()) {
				e.saver.dirty = true
			}
			e.saver.stop(e.finalSnapshot)
			_ = e.lock.Close()
		}
		done <- err
	}()
	return supervise(done, &e.beat)
}

// supervise waits for the reader. It counts ticks and not time, so a process that was stopped as a whole is not taken for hung.
func supervise(done <-chan error, beat *atomic.Bool) error {
	const interval, patience = 10 * time.Second, 12
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for missed := 0; missed < patience; {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			if missed++; beat.Swap(false) {
				missed = 0
			}
		}
	}
	return errors.New("the log reader has hung for two minutes; check the disk that holds the log")
}
