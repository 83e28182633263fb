package sandbox

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// controllers are the cgroup v1 hierarchies that the kubelet and systemd ask for.
var controllers = []string{"cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids", "name=systemd"}

// makeCgroups creates a cgroup in each hierarchy, below the test's own, so that whatever limits
// the test limits the sandbox too. It returns the hierarchies' mount options and the new directories.
func makeCgroups(t testing.TB) (hierarchies, dirs []string) {
	t.Helper()
	name := "e2e-" + rand.Text()
	for line := range strings.Lines(harness.ReadFile(t, "/proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		hierarchy, own := fields[1], fields[2]
		if first, _, _ := strings.Cut(hierarchy, ","); !slices.Contains(controllers, first) {
			continue
		}
		parent := filepath.Join("/sys/fs/cgroup", strings.TrimPrefix(hierarchy, "name="), own)
		dir := filepath.Join(parent, name)
		if err := os.Mkdir(dir, 0o755); err != nil {
			skip(t, "the machine refuses a new cgroup: "+err.Error())
		}
		t.Cleanup(func() {
			harness.Eventually(t, 30*time.Second, "remove "+dir, func() error { return removeCgroup(dir) })
		})
		if hierarchy == "cpuset" { // A cpuset is born empty, and takes no process until it is filled.
			for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
				harness.WriteFile(t, filepath.Join(dir, file), harness.ReadFile(t, filepath.Join(parent, file)))
			}
		}
		hierarchies, dirs = append(hierarchies, hierarchy), append(dirs, dir)
	}
	if len(dirs) == 0 {
		skip(t, "the machine has no cgroup v1, and v2 gives no controllers to a cgroup below the test's own")
	}
	return hierarchies, dirs
}

// removeCgroup removes directories only, deepest first: a cgroup's files cannot be unlinked.
func removeCgroup(root string) error {
	var dirs []string
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, dir := range slices.Backward(dirs) {
		if err := os.Remove(dir); err != nil {
			return err
		}
	}
	return nil
}
