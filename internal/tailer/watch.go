package tailer

import (
	"fmt"
	"os"

	"github.com/nxadm/tail/watch"
	"gopkg.in/tomb.v1"
)

// watcher wakes the tailer when the file being written changes. It polls,
// because control-plane nodes run short of inotify instances, and inotify costs
// far more CPU on a busy log. Other files wait for the next scan.
type watcher struct {
	file                *os.File
	tomb                *tomb.Tomb
	modified, truncated <-chan bool
}

func (w *watcher) follow(file *os.File, offset int64) {
	if file == w.file {
		return
	}
	w.stop()
	w.file, w.tomb = file, new(tomb.Tomb)
	// The library ends the process on any stat error but "not found", such as a
	// directory that has lost its permissions. A descriptor's path cannot fail that way.
	changes, err := watch.NewPollingFileWatcher(fmt.Sprintf("/dev/fd/%d", file.Fd())).ChangeEvents(w.tomb, offset)
	if err == nil {
		// Without /dev/fd the scans alone find every change.
		w.modified, w.truncated = changes.Modified, changes.Truncated
	}
}

func (w *watcher) stop() {
	if w.tomb != nil {
		w.tomb.Kill(nil)
	}
	*w = watcher{}
}
