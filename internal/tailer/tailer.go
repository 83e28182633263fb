// Package tailer follows log files through rotation, truncation and restarts,
// and hands each byte to a frame.Stream once.
//
// A log is a path that a writer opens. Its generations are the files that have
// had that path, which live on beside it under rotated names, perhaps compressed.
// Each poll lists a log's files, matches them with the generations that it
// knows, and reads what is new, oldest first. Nothing depends on having seen a
// rotation happen, so a stall or a restart of ours is no special case.
//
// Lines are lost only when a file is removed, or truncated with no copy, before
// we have opened or read it. That is counted and logged.
package tailer

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/turns"
)

const (
	// scanInterval is how soon we notice what the watcher cannot: a new file.
	scanInterval = time.Second
	// After restAfter without data the scans come at restInterval: waking up is most of what an idle exporter costs.
	restAfter, restInterval = 5 * time.Second, 2 * time.Second
	// idleAfter is the silence after which a stream takes an unfinished record as it is.
	idleAfter = 3 * time.Second
)

// OpenFunc returns the stream for one log. Path is the one that its writer opens, and written is soon after its first record.
// Kinds are several only for a pipe that was given for several logs.
type OpenFunc func(kinds frame.Kind, path string, written time.Time) frame.Stream

// Options configure a Tailer.
type Options struct {
	Paths Paths
	Stdin io.Reader
	// FromEnd skips what the files hold at the start, unless positions in that log were restored.
	FromEnd bool

	Open OpenFunc
	// Replay may be nil.
	Replay *Replay
	Health *health.Metrics
	Logger *zap.Logger

	// OnReady is called once, when the backlog found at the start has been read.
	OnReady func()
	// OnLive is called once, when whatever comes next is news. That is just before OnReady,
	// unless there is no saved position and no log to read yet: an old log that turns up later is a backlog too.
	OnLive func()
	// OnBacklog is called with true before, and false after, the old text of a log that is read for the first
	// time although the totals were restored or are live, as when its flag is new. That text is no news.
	OnBacklog func(reading bool)
	// OnProgress is called between blocks and at least every two seconds. Unless
	// InMidBlock, positions and totals agree at that moment. Changed says whether they may have moved since the last call.
	OnProgress func(changed bool)
}

// Tailer follows the logs that match some patterns. All its work, the parsing
// and the callbacks too, happens on the goroutine that calls Run, or in turns with it.
type Tailer struct {
	opts    Options
	sources []*source
	pipes   []*pipe
	// dormant are the saved positions in logs whose flag is missing now. Without them those would count again when it is back.
	dormant []savedLog
	watcher watcher
	turns   turns.Queue
	// backlog is what OnBacklog was last told.
	backlog bool

	statusLock sync.Mutex

	changed, restored, ready, live bool
	// caughtUp is when the first full pass over the files ended.
	started, caughtUp, lastPoll time.Time
}

// New checks the patterns. It opens nothing.
func New(opts Options) (*Tailer, error) {
	t := &Tailer{opts: opts, started: time.Now()}
	return t, errors.Join(
		t.addSource(frame.Apiserver, apiserverName, "--source.path", opts.Paths.Apiserver),
		t.addSource(frame.Etcd, "etcd", "--source.etcd-path", opts.Paths.Etcd),
		t.addSource(frame.ControllerManager, "controller-manager", "--source.controller-manager-path", opts.Paths.ControllerManager),
		t.addSource(frame.Scheduler, "scheduler", "--source.scheduler-path", opts.Paths.Scheduler),
		t.addSource(frame.Audit, "audit", "--source.audit-path", opts.Paths.Audit),
	)
}

// Run follows the logs until ctx ends. It returns an error only if a pipe cannot be read.
func (t *Tailer) Run(ctx context.Context) error {
	defer t.close()
	chunks := t.startPipes(ctx)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return nil
		case c := <-chunks:
			if err := t.takeChunk(c, time.Now()); err != nil {
				return err
			}
			continue
		case <-timer.C:
		case <-t.watcher.modified:
		case <-t.watcher.truncated:
		}
		timer.Reset(t.poll(ctx, time.Now))
	}
	return nil
}

// poll makes one pass over all logs and returns how long the next may wait.
func (t *Tailer) poll(ctx context.Context, now func() time.Time) time.Duration {
	settled, began := true, now()
	for _, s := range t.sources {
		settled = s.survey(now()) && settled
		if t.lastPoll.IsZero() {
			// The backlog may take a while.
			s.reportStatus(now())
		}
	}
	if t.ready && slices.ContainsFunc(t.sources, (*source).isFollowed) {
		t.goLive()
	}
	settled = t.readAll(ctx, now) && settled
	if ctx.Err() != nil {
		return 0
	}
	t.watchBusiest(now())
	for _, s := range t.sources {
		s.release(now())
		s.reportStatus(now())
	}

	wait := t.takeIdleRecords(began, now())
	if !settled {
		// Files moved while we looked. That takes a writer milliseconds.
		wait = min(wait, 50*time.Millisecond)
	} else if t.caughtUp.IsZero() {
		t.caughtUp = now()
	}
	if !t.ready || slices.ContainsFunc(t.sources, (*source).inBacklog) {
		wait = min(wait, 100*time.Millisecond)
		t.endBacklog(settled, now())
	}
	t.progress()
	return wait
}

// readAll returns false if a file moved under it.
func (t *Tailer) readAll(ctx context.Context, now func() time.Time) (settled bool) {
	settled = true
	var reads []func() bool
	// Of records of one time the audit log's comes first. It tells of every request, and the apiserver's lines add to that.
	for _, s := range slices.Backward(t.sources) {
		read := func() (failed bool) {
			s.replay(ctx, now())
			drained := s.read(ctx, now)
			settled = settled && drained
			return false
		}
		// Most polls find nothing new in most logs, and a turn takes a goroutine.
		if s.status.LagBytes > 0 || !t.ready {
			reads = append(reads, read)
		} else {
			read()
		}
	}
	t.turns.Run(reads)
	return settled
}

// AwaitTurn is for a stream to call before it hands on a record. It returns once no other log has an earlier one to read.
func (t *Tailer) AwaitTurn(at time.Time) {
	backlog := t.backlog
	t.turns.Await(at)
	t.setBacklog(backlog)
}

func (t *Tailer) setBacklog(backlog bool) {
	if backlog != t.backlog {
		t.backlog = backlog
		t.opts.OnBacklog(backlog)
	}
}

// InMidBlock reports whether a stream waits for its turn. Until it has got it, the totals are ahead of its position.
func (t *Tailer) InMidBlock() bool { return t.turns.HasWaiting() }

func (t *Tailer) progress() {
	t.opts.OnProgress(t.changed)
	t.changed = false
}

func (t *Tailer) close() {
	t.watcher.stop()
	for l := range t.logs {
		for _, g := range l.Generations {
			g.close()
		}
	}
	for _, p := range t.pipes {
		t.leave(p)
	}
	t.progress()
}
