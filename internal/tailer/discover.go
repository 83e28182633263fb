package tailer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

const globCharacters = `*?[\`

func checkGlob(glob string) error {
	for part := range strings.SplitSeq(glob, "/") {
		if _, err := filepath.Match(part, ""); err != nil {
			return err
		}
	}
	return nil
}

// discover finds the logs that the globs match, each once however it is reached.
func (t *Tailer) discover(now time.Time) {
	t.status.begin()
	for _, l := range t.logs {
		l.matched = false
	}
	for _, glob := range t.globs {
		for _, path := range t.expand(glob) {
			target, err := filepath.EvalSymlinks(path)
			var info fs.FileInfo
			if err == nil {
				info, err = os.Stat(target)
			}
			switch {
			case err != nil:
				t.status.cannotOpen(err, true)
			case info.Mode().IsRegular():
				l := t.logAt(logfile.Parse(target).Live)
				l.Glob, l.matched, l.lastMatched = glob, true, now
			case info.IsDir() && path == glob:
				t.status.note(problem{path: path, what: "--source.path is a directory; name the files in it, as in " + path + "/*.log"})
			}
		}
	}
}

// expand is filepath.Glob, but tells of the directories that it cannot read:
// the new pod's directory must not go unseen while the old one still matches.
func (t *Tailer) expand(glob string) []string {
	if !strings.ContainsAny(glob, globCharacters) {
		return []string{glob}
	}
	parents, pattern := filepath.Split(glob)
	var paths []string
	for _, dir := range t.expand(filepath.Clean(parents)) {
		if !strings.ContainsAny(pattern, globCharacters) {
			paths = append(paths, filepath.Join(dir, pattern))
			continue
		}
		names, err := namesIn(dir)
		t.status.cannotOpen(err, true)
		for _, name := range names {
			if ok, _ := filepath.Match(pattern, name); ok {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

func namesIn(dir string) ([]string, error) {
	// O_DIRECTORY, because opening a named pipe would block.
	d, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return d.Readdirnames(0)
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (t *Tailer) logAt(live string) *log {
	for _, l := range t.logs {
		if l.Live == live {
			return l
		}
	}
	l := &log{Live: live}
	t.logs = append(t.logs, l)
	return l
}

// orderLogs puts the old pod's directory before the new one's, and 9.log before
// 10.log, so that the last version line read is the running apiserver's.
func (t *Tailer) orderLogs() {
	if len(t.logs) < 2 {
		return
	}
	written := map[string]time.Time{}
	for _, l := range t.logs {
		if dir := filepath.Dir(l.Live); l.written().After(written[dir]) {
			written[dir] = l.written()
		}
	}
	slices.SortFunc(t.logs, func(a, b *log) int {
		dirA, dirB := filepath.Dir(a.Live), filepath.Dir(b.Live)
		restartsA, _ := logfile.RestartCount(a.Live)
		restartsB, _ := logfile.RestartCount(b.Live)
		return cmp.Or(written[dirA].Compare(written[dirB]), cmp.Compare(dirA, dirB),
			cmp.Compare(restartsA, restartsB), a.written().Compare(b.written()), cmp.Compare(a.Live, b.Live))
	})
}

// Matches reports whether a file at path would be read as a log.
func (t *Tailer) Matches(path string) bool {
	abs, _ := filepath.Abs(path)
	return slices.ContainsFunc(t.globs, func(glob string) bool {
		ok, _ := filepath.Match(glob, abs)
		return ok
	})
}
