package exporter

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/state"
)

// saveInterval spares the disk, which we share with etcd. Saving later loses nothing: the log is read again.
const saveInterval = 3 * time.Second

// saver writes the state file on a goroutine of its own, because the disk is
// slowest just when the log matters most.
type saver struct {
	path string
	// blocked is why the file must not be written.
	blocked error
	health  *health.Metrics
	logger  *zap.Logger

	queue   chan save
	stopped chan struct{}
	// busy is set from submit until the write has ended, and failing after one that failed.
	busy, failing atomic.Bool
	attempted     atomic.Pointer[time.Time]

	// These are the reader's.
	dirty     bool
	submitted time.Time
}

type save struct {
	contents *state.Contents
	err      error
	taken    time.Time
}

func newSaver(path string, blocked error, h *health.Metrics, logger *zap.Logger) *saver {
	s := &saver{path: path, blocked: blocked, health: h, logger: logger, queue: make(chan save, 1), stopped: make(chan struct{})}
	// What was restored has been saved.
	now := time.Now()
	s.attempted.Store(&now)
	return s
}

// lastAttempt is the moment that the latest finished write, good or bad, was a picture of.
func (s *saver) lastAttempt() time.Time { return *s.attempted.Load() }

func (s *saver) due(changed bool) bool {
	s.dirty = s.dirty || changed
	return (s.dirty || s.failing.Load()) && !s.busy.Load() && time.Since(s.submitted) >= saveInterval
}

func (s *saver) submit(contents *state.Contents, err error) {
	s.dirty, s.submitted = false, time.Now()
	s.busy.Store(true)
	s.queue <- save{contents, err, s.submitted}
}

func (s *saver) run() {
	defer close(s.stopped)
	for job := range s.queue {
		err := s.blocked
		if err == nil {
			if err = job.err; err == nil {
				err = state.Save(s.path, job.contents)
			}
		}
		switch failedBefore := s.failing.Swap(err != nil); {
		case err != nil && !failedBefore:
			s.logger.Warn("Cannot save the state. The metrics go on, but a restart will not find these totals",
				zap.String("path", s.path), zap.Error(err))
		case err == nil && failedBefore:
			s.logger.Info("The state can be saved again")
		}
		if err != nil {
			s.health.CountSaveError()
		}
		s.attempted.Store(&job.taken)
		s.busy.Store(false)
	}
}

// stop saves once more if anything has changed, and waits for the disk.
func (s *saver) stop(snapshot func() (*state.Contents, error)) {
	if s.dirty || s.failing.Load() {
		s.submit(snapshot())
	}
	close(s.queue)
	<-s.stopped
}
