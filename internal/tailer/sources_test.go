package tailer

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// eachLog runs a test once for each of the three flags.
func eachLog(t *testing.T, pattern string, test func(r *rig)) {
	for _, name := range []string{"apiserver", "etcd", "audit"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			paths := []string{r.path(pattern)}
			r.opts.Paths = map[string]Paths{"apiserver": {Apiserver: paths}, "etcd": {Etcd: paths}, "audit": {Audit: paths}}[name]
			r.start()
			test(r)
		})
	}
}

func (r *rig) status() Status { return r.tailer.Status()[len(r.tailer.sources)-1] }

// wantReadable checks the last log's status, and its metric.
func (r *rig) wantReadable(want bool, problem string) {
	r.Helper()
	status := r.status()
	up := r.metric("source_up")
	if status.Kind != frame.Apiserver {
		up = testlog.Gather(r, r.opts.Health).By(r, "log_up", "log")[status.Name]
	}
	if status.Readable != want || (up == 1) != want || !strings.Contains(fmt.Sprint(status.Problems), problem) ||
		problem != "" && r.logged.FilterMessageSnippet(problem).Len() == 0 || problem == "" && len(status.Problems) > 0 {
		r.Errorf("up is %v with %+v, want %v and %q", up, status, want, problem)
	}
}

func backupName(n int) string { return fmt.Sprintf("audit-2026-06-10T09-00-%02d.000.log", n) }

func TestLumberjackRotations(t *testing.T) {
	for _, pattern := range []string{"audit.log", "*"} {
		eachLog(t, pattern, func(r *rig) {
			for n := range 9 {
				rotate := func() {
					r.write("audit.log", 30)
					r.rename("audit.log", backupName(n))
					r.write("audit.log", 1)
					// It compresses under the final name, beside the original.
					archive := testlog.Gzip(r.read(backupName(n)))
					r.append(backupName(n)+".gz", archive[:40])
					if n%3 == 0 {
						r.wantAll()
					}
					r.append(backupName(n)+".gz", archive[40:])
					r.remove(backupName(n))
				}
				if n%3 == 1 {
					r.restart(rotate)
				} else {
					rotate()
				}
			}
			r.wantAll()
			if r.wantReadable(true, ""); r.logged.Len() > 0 {
				r.Errorf("the log says %v", r.logged.All())
			}
		})
	}
}

func TestAZstdArchive(t *testing.T) {
	r := newRig(t, "api.log")
	r.write("api.log", 30)
	r.wantAll()
	r.restart(func() {
		encoder, err := zstd.NewWriter(nil)
		r.must(err)
		r.append("api.log.1.zst", string(encoder.EncodeAll([]byte(r.read("api.log")+r.records(30)), nil)))
		r.remove("api.log")
		r.write("api.log", 30)
	})
	r.wantAll()
	r.restart(func() {})
	r.wantAll()
	r.wantErrors()
}

func TestOlderFilesAreNoCopiesOfANewOneWithAFewBytes(t *testing.T) {
	r := newRig(t, "audit.log")
	r.write(backupName(1), 30)
	line := r.records(1)
	r.append("audit.log", line[:10])
	r.poll()
	r.append("audit.log", line[10:])
	r.wantAll()
}

func TestOnlyTheApiserversLogCountsInSourceFamilies(t *testing.T) {
	r := newRig(t, "api.log")
	if r.poll(); strings.Contains(string(testlog.Gather(t, r.opts.Health)), "apiserverlog_log_") {
		t.Error("series of logs that nobody asked for")
	}
	r.opts.Paths.Audit = []string{r.path("audit.log")}
	r.start()
	r.write("audit.log", 30)
	r.write("api.log", 30)
	r.wantAll()
	r.restart(func() {
		r.rename("audit.log", backupName(1))
		r.write("audit.log", 30)
	})
	r.wantAll()
	r.must(os.Truncate(r.path("audit.log"), 0))
	r.poll()
	r.remove("audit.log")
	r.wait(time.Minute)
	r.wantReadable(false, "No file matches --source.audit-path")
	r.wantUp(1)
	r.wantErrors()
	scrape := testlog.Gather(t, r.opts.Health)
	if scrape.Sum(t, "source_read_bytes_total") != float64(len(r.read("api.log"))) || scrape.Sum(t, "source_rotations_total") != 0 ||
		scrape.By(t, "log_errors_total", "log", "reason")["audit|truncated"] != 1 || strings.Contains(string(scrape), `"etcd"`) {
		t.Error(scrape)
	}
}

func TestTheBacklogOfAnAddedLogIsNoNews(t *testing.T) {
	for _, fromEnd := range []bool{false, true} {
		r := newRig(t, "api.log")
		r.write("api.log", 30)
		r.wantAll()
		r.restart(func() {
			r.opts.Paths.Audit, r.opts.FromEnd = []string{r.path("audit.log")}, fromEnd
			r.write("audit.log", 40)
			r.write("api.log", 5)
		})
		skipped, old := [2]int{}, 40
		if fromEnd {
			skipped, old = [2]int{30, 70}, 0
		}
		r.wantAll(skipped)
		r.write("audit.log", 2)
		r.wantAll(skipped)

		// Its position outlasts a run without the flag.
		r.restart(func() { r.opts.Paths.Audit = nil })
		r.poll()
		r.restart(func() {
			r.opts.Paths.Audit = []string{r.path("audit.log")}
			r.write("audit.log", 2)
		})
		if r.wantAll(skipped); r.old != old {
			t.Errorf("%d records were old, want %d", r.old, old)
		}
	}
}

func TestAPrivateAuditLogIsExplainedAndReadOnceItMayBe(t *testing.T) {
	r := newRig(t, "api.log")
	r.opts.Paths.Audit = []string{r.path("it's/audit.log")}
	r.start()
	r.write("api.log", 30)
	r.write("it's/audit.log", 40)
	// Only root can give a file away, and only for others does 0600 then bind.
	mode := map[bool]os.FileMode{true: 0o600, false: 0}[os.Geteuid() == 0]
	r.must(os.Chmod(r.path("it's/audit.log"), mode))
	r.unprivileged(r.poll)
	r.wantReadable(false, fmt.Sprintf("the file has mode %04o", mode))
	r.wantReadable(false, `chmod 0640 '`+r.dir+`/it'\''s/audit'*`)
	r.wantUp(1)
	r.restart(func() {})
	r.unprivileged(r.poll)

	r.must(os.Chmod(r.path("it's/audit.log"), 0o644))
	r.write("it's/audit.log", 1)
	r.wantAll()
	r.write("it's/audit.log", 1)
	r.wantAll()
	if r.wantReadable(true, ""); r.old != 41 {
		t.Errorf("%d records were old", r.old)
	}
}

func TestANodeWithNoEtcdPodIsNoFault(t *testing.T) {
	for pattern, elsewhere := range map[string]bool{
		"kube-system_etcd-*/etcd/*.log": true, "unmounted/kube-system_etcd-*/etcd/*.log": false, "etcd.log": false,
	} {
		r := newRig(t)
		r.opts.Paths.Etcd = []string{r.path(pattern)}
		r.start()
		r.poll()
		r.poll()
		r.wantReadable(false, "No file matches --source.etcd-path")
		if r.status().Elsewhere != elsewhere || r.logged.Len() != 1 || (r.logged.All()[0].Level == zap.InfoLevel) != elsewhere {
			t.Errorf("%s: %+v, and the log says %v", pattern, r.status(), r.logged.All())
		}
	}
}

func TestAGlobThatMissesThePodBesideItIsNotElsewhere(t *testing.T) {
	r := newRig(t)
	r.must(os.MkdirAll(r.path("kube-system_etcd-a_1/etcd"), 0o755))
	r.append("kube-system_etcd-a_1/etcd/0.log", "a\n")
	r.opts.Paths.Etcd = []string{r.path("kube-system_ectd-*/etcd/*.log")}
	r.start()
	if r.poll(); r.status().Elsewhere || r.status().Found {
		t.Errorf("%+v", r.status())
	}
}

func TestSavedPositionsHoldNoTextOfAFile(t *testing.T) {
	eachLog(t, "audit.log", func(r *rig) {
		const secret = "hunter2"
		line := `{"kind":"Event","requestObject":{"data":{"password":"` + secret + `"}}}` + "\n"
		r.append(backupName(1), "1"+strings.Repeat(line, 20))
		r.append("audit.log", strings.Repeat(line, 20))
		r.append("audit.log.1", strings.Repeat(line, 19))
		r.poll()
		r.remove(backupName(1))
		r.wait(time.Hour)
		r.wait(time.Hour)
		r.append("audit.log", line)
		r.poll()
		saved, err := r.tailer.MarshalJSON()
		r.must(err)
		for _, word := range regexp.MustCompile(`[\w+/=]+`).FindAll(saved, -1) {
			if decoded, _ := base64.StdEncoding.DecodeString(string(word)); bytes.Contains(slices.Concat(word, decoded), []byte(secret)) {
				r.Errorf("the secret is in %s", saved)
			}
		}
		if !bytes.Contains(saved, []byte(`"gone"`)) || !bytes.Contains(saved, []byte(`"copies"`)) {
			r.Errorf("not every kind of fingerprint is in %s", saved)
		}
	})
}

func TestALinkToAPlaceThatIsNotMounted(t *testing.T) {
	eachLog(t, "pods/*/*.log", func(r *rig) {
		r.must(os.Symlink(r.path("disk"), r.path("pods")))
		r.poll()
		r.wantReadable(false, "is a link to "+r.path("disk"))

		// Another log that can be read must not hide it.
		r.write("disk/a/0.log", 30)
		r.must(os.Mkdir(r.path("disk/b"), 0o755))
		r.must(os.Symlink("../../docker/1-json.log", r.path("disk/b/1.log")))
		r.wantAll()
		r.wantReadable(false, "is a link to "+r.path("docker/1-json.log"))

		// The kubelet leaves the links of removed containers for a while.
		r.must(os.Symlink("../../docker/0-json.log", r.path("disk/b/0.log")))
		r.write("docker/1-json.log", 30)
		r.wantAll()
		r.wantReadable(true, "")
		r.rename("docker/1-json.log", "docker/1-json.log.1")
		r.poll()
		r.wantReadable(true, "")

		r.remove("docker")
		r.remove("disk/a")
		r.wait(time.Minute)
		r.wantReadable(false, "is a link to")
	})
}

func TestRotatedFilesThatAreAwayAtTheStartCountOnce(t *testing.T) {
	eachLog(t, "0.log", func(r *rig) {
		for range 2 {
			r.write("0.log", 30)
			r.rotate("0.log")
		}
		r.write("0.log", 30)
		r.wantAll()
		names := []string{stamped("0.log", 1) + ".gz", stamped("0.log", 2)}
		r.restart(func() {
			for _, name := range names {
				r.rename(name, "away-"+name)
			}
		})
		r.wait(time.Hour)
		r.restart(func() {})
		r.poll()
		for _, name := range names {
			r.rename("away-"+name, name)
			r.write("0.log", 1)
			r.wantAll()
		}
		r.rotate("0.log")
		r.write("0.log", 30)
		if r.wantAll(); r.logged.Len() > 0 {
			r.Errorf("the log says %v", r.logged.All())
		}
	})
}

func TestManyLogsThatAreAwayAtTheStartCountOnce(t *testing.T) {
	r := newRig(t, "logs/*.log")
	for n := range 3 * maxAbsentLogs {
		r.write(fmt.Sprintf("logs/%d.log", n), 30)
	}
	r.wantAll()
	r.restart(func() { r.rename("logs", "away") })
	r.wait(time.Hour)
	r.rename("away", "logs")
	r.wantAll()
}

// Allocations stand for time, which a busy machine would blur.
func TestAnIdlePollIsLinearInTheNumberOfFiles(t *testing.T) {
	cost := func(files int) float64 {
		r := newRig(t, "*.log")
		for n := range files {
			r.write(fmt.Sprintf("%d.log", n), 1)
		}
		r.wantAll()
		r.wait(time.Hour)
		return testing.AllocsPerRun(2, r.poll)
	}
	if few, many := cost(50), cost(400); many > 10*few {
		t.Errorf("8 times the files take %.0f times the work", many/few)
	}
}

func TestStatusTellsOfTheBacklogWhileItIsRead(t *testing.T) {
	r := newRig(t, "0.log")
	r.write("0.log", 5000)
	r.age("0.log")
	var during Status
	r.onProgress = func() { during, r.onProgress = r.status(), nil }
	r.wantAll()
	if after := r.status(); !during.Readable || during.LagBytes == 0 || after.LagBytes != 0 || after.Path != r.path("0.log") ||
		time.Since(after.LastData) < time.Hour {
		t.Errorf("during the backlog %+v, and after it %+v", during, after)
	}
}
