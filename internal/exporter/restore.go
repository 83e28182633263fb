package exporter

import (
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/state"
)

// snapshot runs on the reader's goroutine, where positions and totals agree.
func (e *Exporter) snapshot() (*state.Contents, error) {
	positions, positionsErr := e.tailer.MarshalJSON()
	totals, totalsErr := e.collector.MarshalJSON()
	incidents, incidentsErr := e.judge.tracker.Marshal(e.opts.audience())
	var addresses map[string][]string
	if e.judge.cluster != nil {
		addresses = e.judge.cluster.Remembered()
	}
	e.health.Lock()
	defer e.health.Unlock()
	return &state.Contents{Positions: positions, Totals: totals, Health: e.health.Save(), Incidents: incidents, StandInKey: e.recent.summary.Policy.Key, Peers: addresses},
		errors.Join(positionsErr, totalsErr, incidentsErr)
}

func (e *Exporter) finalSnapshot() (*state.Contents, error) {
	contents, err := e.snapshot()
	contents.HoldCutoff = e.holdCutoff()
	return contents, err
}

// restore returns the peers' addresses, and why the state file must not be written, if it must not.
func (e *Exporter) restore() (peers map[string][]string, blocked error) {
	path, logger := e.opts.StateFile, e.opts.Logger
	saved, err := state.Load(path)
	if saved != nil {
		err = errors.Join(e.tailer.UnmarshalJSON(saved.Positions), e.collector.UnmarshalJSON(saved.Totals), e.health.Restore(saved.Health))
		if err == nil && saved.Incidents != nil {
			err, e.judge.skipBacklog = e.judge.tracker.Unmarshal(saved.Incidents, e.opts.audience()), false
		}
		if err == nil {
			// The apiserver's start may be older than any log on disk.
			e.recent.summary.Analysis().KnowProcessesOf(e.collector.Analysis())
			if len(saved.StandInKey) > 0 {
				e.recent.summary.Policy.Key = saved.StandInKey
			}
			e.hold.pausedAt = saved.HoldCutoff
			logger.Info("Restored positions and totals", zap.String("path", path))
			return saved.Peers, nil
		}
		// Half of it is worse than none. The paths were checked the first time.
		err = errors.Join(fmt.Errorf("%w: %w", state.ErrCorrupt, err), e.assemble())
	}
	if errors.Is(err, state.ErrCorrupt) {
		aside, renameErr := state.SetAside(path)
		if renameErr == nil {
			logger.Warn("Set the state file aside and began afresh", zap.String("kept_as", aside), zap.Error(err))
			return nil, nil
		}
		err = errors.Join(err, renameErr)
	}
	if err != nil {
		return nil, fmt.Errorf("left untouched and not restored: %w", err)
	}
	return nil, nil
}
