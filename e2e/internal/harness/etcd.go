package harness

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// Etcd is a running single-member etcd.
type Etcd struct {
	*Process
	URL string

	args []string
}

// StartEtcd runs etcd with an empty database.
func StartEtcd(t testing.TB) *Etcd {
	t.Helper()
	client, peer := "http://"+FreeAddress(t), "http://"+FreeAddress(t)
	e := &Etcd{URL: client, args: []string{
		"--data-dir=" + memoryDir(t),
		"--listen-client-urls=" + client,
		"--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer,
		"--initial-advertise-peer-urls=" + peer,
		"--initial-cluster=default=" + peer,
	}}
	e.Restart(t)
	return e
}

// Restart kills etcd if it is running, and starts it on the same data and addresses.
func (e *Etcd) Restart(t testing.TB) {
	t.Helper()
	if e.Process != nil {
		e.Kill()
	}
	e.Process = Start(t, exec.Command(Tool(t, "etcd"), e.args...))
	e.WaitReady(t, Client, e.URL+"/health")
}

// Pause freezes etcd for a while, which to its clients is a disk that does not answer.
func (e *Etcd) Pause(t testing.TB, duration time.Duration) {
	t.Helper()
	e.Signal(t, syscall.SIGSTOP)
	time.Sleep(duration)
	e.Signal(t, syscall.SIGCONT)
}

// memoryDir prefers a directory in memory, so that a busy disk adds no stalls to those a test injects.
func memoryDir(t testing.TB) string {
	t.Helper()
	const shm, needed = "/dev/shm", 1 << 30
	var fs syscall.Statfs_t
	if err := syscall.Statfs(shm, &fs); err != nil || fs.Bavail*uint64(fs.Bsize) < needed {
		return t.TempDir()
	}
	dir, err := os.MkdirTemp(shm, "e2e-etcd-") //nolint:usetesting // t.TempDir cannot choose the file system.
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
