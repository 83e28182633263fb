package tailer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// rotationGrace covers the moment between a rename and the runtime's new file.
const rotationGrace = 2 * time.Second

// InputEnded is the Problem of a pipe whose writer has gone.
const InputEnded = "The input has ended, so the metrics will not change until the exporter is started again"

// Status is how the reading of one program's log stands.
type Status struct {
	Kind frame.Kind
	// Name is apiserver, etcd, audit, controller-manager or scheduler. Flag is the one that gave Patterns.
	Name, Flag string
	Patterns   []string
	// Path is the file that was written last, or a pipe.
	Path string
	// Found is set if anything matches, and Readable if nothing hides new lines.
	Found, Readable bool
	// Elsewhere is set if the patterns are for a pod of etcd or a controller that this node is not known to run. That is no fault.
	Elsewhere bool
	// Shortened is set if some text from before our start, and within Replay.Within, could not be read again.
	Shortened bool
	Problems  []Problem
	LagBytes  int64
	// LastData is when Path was last written. It is zero if nothing ever came.
	LastData time.Time
}

// Status returns a Status for each log that was asked for. Any goroutine may call it.
func (t *Tailer) Status() []Status {
	t.statusLock.Lock()
	defer t.statusLock.Unlock()
	statuses := make([]Status, len(t.sources))
	for i, s := range t.sources {
		status := s.status
		status.Kind, status.Name, status.Flag, status.Patterns = s.kind, s.name, s.flag, s.patterns
		statuses[i] = status
	}
	return statuses
}

func (s *source) setLag(bytes int64) {
	s.health.SetLag(bytes)
	s.tailer.statusLock.Lock()
	defer s.tailer.statusLock.Unlock()
	s.status.LagBytes = bytes
}

func (s *source) reportStatus(now time.Time) {
	status := Status{Shortened: now.Before(s.shortenedUntil)}
	for _, l := range s.logs {
		if l.matched || len(l.entries) > 0 && now.Sub(l.lastMatched) < rotationGrace {
			if written := l.written(); !written.Before(status.LastData) {
				status.Found, status.Path, status.LastData = true, l.Live, written
				if len(l.entries) > 0 {
					status.Path = l.entries[len(l.entries)-1].path
				}
			}
		}
	}
	for _, p := range s.pipes {
		if !p.lastData.Before(status.LastData) {
			status.Found, status.Path = true, p.name()
			if p.begun {
				status.LastData = p.lastData
			}
		}
		if p.ended {
			s.note(Problem{Path: p.name(), What: InputEnded, HidesLines: true})
		}
	}
	if !status.Found && s.problems.ifNotFound != nil {
		s.note(*s.problems.ifNotFound)
	}
	if !status.Found {
		p := Problem{
			Path: strings.Join(s.globs, ", "), What: "No file matches " + s.flag,
			Fix: "Check the path, and that its directory is mounted; the log will be read as soon as it appears",
		}
		expected := s.kind&(frame.Etcd|frame.Controllers) != 0 && s.firstStart && !slices.ContainsFunc(s.globs, s.shouldMatch)
		if expected {
			p.Fix = "That is expected where " + s.name + " runs on other machines; the log will be read if it appears"
		}
		if len(s.problems.current) == 0 {
			s.note(p)
		}
		// The first poll reports twice.
		status.Elsewhere = expected && s.problems.noted[p]
	}
	s.unreadable = slices.ContainsFunc(s.problems.current, func(p Problem) bool { return p.HidesLines })
	status.Readable, status.Problems = status.Found && !s.unreadable, s.problems.current
	s.health.SetUp(status.Readable)
	s.sayProblems(status.Elsewhere)

	s.tailer.statusLock.Lock()
	defer s.tailer.statusLock.Unlock()
	status.LagBytes = s.status.LagBytes
	s.status = status
}

// shouldMatch is false for a glob that picks the kubelet's directories of kube-system, out of a directory that is there and has no pod of the program.
func (s *source) shouldMatch(glob string) bool {
	pods, _, ok := strings.Cut(glob, "/kube-system_")
	_, err := os.Stat(filepath.Clean(pods))
	beside, _ := filepath.Glob(pods + "/kube-system_*" + s.name + "-*/*" + s.name + "/*.log")
	return !ok || err != nil || len(beside) > 0
}
