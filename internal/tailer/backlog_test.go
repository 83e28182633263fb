package tailer

import (
	"os"
	"strings"
	"testing"
	"time"
)

func (r *rig) age(name string) {
	r.must(os.Chtimes(r.path(name), time.Time{}, time.Now().Add(-time.Hour)))
}

func TestALogThatTurnsUpLateIsNewsOnlyIfItIsNew(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func(*rig)
		backlog       int
	}{
		"written since": {func(*rig) {}, func(r *rig) { r.write("0.log", 30) }, 0},
		"mounted since": {func(*rig) {}, func(r *rig) {
			r.write("0.log", 30)
			r.age("0.log")
		}, 30},
		"permitted since": {func(r *rig) {
			r.write("0.log", 29)
			r.must(os.Chmod(r.path("0.log"), 0))
		}, func(r *rig) {
			r.must(os.Chmod(r.path("0.log"), 0o644))
			r.write("0.log", 1)
		}, 30},
	} {
		r := newRig(t, "*.log")
		r.backlog = -1
		c.before(r)
		if r.unprivileged(r.poll); !r.ready || r.backlog >= 0 {
			t.Errorf("%s: with nothing to read, ready is %v and the backlog %d", name, r.ready, r.backlog)
		}
		c.after(r)
		if r.wantAll(); r.backlog != c.backlog {
			t.Errorf("%s: a backlog of %d, want %d", name, r.backlog, c.backlog)
		}
	}
}

func TestTheOldPodsLastLineComesBeforeTheNewPodsFirst(t *testing.T) {
	r := newRig(t, "*/*.log")
	r.append("a/0.log", strings.TrimSpace(r.records(30)))
	r.write("b/0.log", 30)
	r.wantAll()
}

func TestARestartWaitsForAShortFlattenedLogToo(t *testing.T) {
	r := newRig(t, "*.log")
	r.append("0.log", strings.ReplaceAll(r.records(30), "\n", " "))
	r.poll()
	r.ready = false
	r.restart(func() {})
	if r.poll(); r.ready {
		t.Errorf("ready with %d of 30 records", len(r.seen))
	}
}

func TestAPowerCutThatTakesTheEndOfTheLogRepeatsNothing(t *testing.T) {
	r := newRig(t, "*.log")
	r.write("0.log", 50)
	synced := len(r.read("0.log"))
	r.write("0.log", 3)
	r.wantAll()
	r.restart(func() {
		r.must(os.Truncate(r.path("0.log"), int64(synced)))
		r.write("1.log", 3)
	})
	r.wantAll()
	r.wantErrors()
}

func TestARemovedFileIsReadUntilItsSuccessorComes(t *testing.T) {
	r := newRig(t, "*.log")
	r.write("0.log", 30)
	writer, err := os.OpenFile(r.path("0.log"), os.O_WRONLY|os.O_APPEND, 0)
	r.must(err)
	defer writer.Close()
	r.wait(time.Hour)
	r.wait(time.Hour)
	r.remove("0.log")
	r.poll()
	r.wait(30 * time.Second)
	_, err = writer.WriteString(r.records(5))
	r.must(err)
	r.write("0.log", 5)
	r.wantAll()
}

func TestAContainerThatCameAndWentUnseenIsReported(t *testing.T) {
	r := newRig(t, "*.log")
	r.write("0.log", 30)
	r.wantAll()
	r.records(10)
	r.remove("0.log")
	r.write("2.log", 30)
	r.wantAll([2]int{30, 40})
	r.wantErrors("lost")
}

func TestARenameToAnotherMatchingNameWhileStopped(t *testing.T) {
	r := newRig(t, "*.log")
	r.write("api.log", 30)
	r.wantAll()
	r.restart(func() {
		r.write("api.log", 2)
		r.rename("api.log", "api-monday.log")
		r.age("api-monday.log")
		r.write("api.log", 30)
	})
	r.wantAll()
	r.wantErrors()
}

func TestABackupThatOutlivesItsOriginal(t *testing.T) {
	r := newRig(t, "0.log")
	r.write("0.log", 30)
	r.append("0.log-20260408-104500", r.read("0.log"))
	r.wantAll()
	r.remove(r.rotate("0.log"))
	r.write("0.log", 30)
	for range 3 {
		r.wait(time.Hour)
		r.write("0.log", 1)
	}
	r.restart(func() {})
	r.wantAll()
}
