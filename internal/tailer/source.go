package tailer

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// Paths say where each log is, as globs, named pipes, or "-" for standard input. A log with none is not read.
type Paths struct {
	Apiserver, Etcd, Audit, ControllerManager, Scheduler []string
}

const apiserverName = "apiserver"

// source is one program's log, with all that its patterns match. Sources
// share no positions, so a file that two of them match is read once for each.
type source struct {
	tailer *Tailer
	kind   frame.Kind
	// name is in labels and in the state file, and flag gives the patterns.
	name, flag string
	patterns   []string
	health     *health.Log

	globs []string
	block []byte
	pipes []*pipe
	logs  []*log
	// byLive indexes logs, and byInode their generations, from when a poll first needs that.
	byLive  map[string]*log
	byInode map[uint64][]owned
	// listed holds the directories that this poll has read.
	listed directories

	problems problems
	// status is written under the Tailer's statusLock.
	status Status
	// firstStart is set until the old text of the first log found has been read: what follows is news.
	firstStart bool
	// unreadable is set while a log exists that we may not read.
	unreadable bool
	// replayed counts the bytes of Options.Replay.
	replayed int64
	// shortenedUntil is when the text that could not be replayed is too old to matter.
	shortenedUntil time.Time
}

// owned is a generation with its log.
type owned struct {
	*generation
	log *log
}

func (t *Tailer) addSource(kind frame.Kind, name, flag string, patterns []string) error {
	if len(patterns) == 0 {
		return nil
	}
	s := &source{
		tailer: t, kind: kind, name: name, flag: flag, patterns: patterns, health: t.opts.Health.Log,
		byLive: map[string]*log{}, firstStart: true, block: make([]byte, logfile.BlockBytes),
	}
	s.problems.begin()
	if kind != frame.Apiserver {
		s.health = t.opts.Health.AddLog(name)
	}
	for _, pattern := range patterns {
		if isPipe(pattern) {
			s.addPipe(pattern)
			continue
		}
		glob, err := filepath.Abs(pattern)
		if err == nil {
			err = checkGlob(glob)
		}
		if err != nil {
			return fmt.Errorf("%s %q: %w", flag, pattern, err)
		}
		s.globs = append(s.globs, glob)
	}
	t.sources = append(t.sources, s)
	return nil
}

// survey finds out what there is to read. It returns false if files moved while it looked.
func (s *source) survey(now time.Time) (settled bool) {
	s.discover(now)
	settled = s.reconcile()
	if slices.ContainsFunc(s.logs, s.isNews) {
		s.firstStart = false
	}
	var lag int64
	for _, l := range s.logs {
		s.accountForMissing(l, now)
		lag += l.unread()
	}
	s.setLag(lag)
	return settled
}

// read reads what the survey found. It returns false if a file moved under it.
func (s *source) read(ctx context.Context, now func() time.Time) (settled bool) {
	t := s.tailer
	t.setBacklog(s.firstStart && (t.live || t.restored) && s.hasSeenALog())
	defer t.setBacklog(false)
	settled = true
	for _, l := range s.logs {
		settled = s.drain(ctx, l, now) && settled
	}
	return settled
}

// logs yields the logs of all sources.
func (t *Tailer) logs(yield func(*log) bool) {
	for _, s := range t.sources {
		for _, l := range s.logs {
			if !yield(l) {
				return
			}
		}
	}
}
