package harness

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The etcd builds that scripts/install-tools provides.
const (
	CurrentEtcd = "etcd-3.6"
	OldEtcd     = "etcd"
)

// Etcd is a running member of an etcd.
type Etcd struct {
	*Process
	URL string
	// peers carries what the other members send it.
	peers *relay
}

// StartEtcd runs the old etcd with an empty database.
func StartEtcd(t testing.TB) *Etcd {
	t.Helper()
	return StartEtcdOf(t, OldEtcd)
}

// StartEtcdOf runs the named etcd with an empty database.
func StartEtcdOf(t testing.TB, tool string) *Etcd {
	t.Helper()
	return StartEtcdMembers(t, tool, 1)[0]
}

// StartEtcdMembers runs a cluster of the named etcd with an empty database.
func StartEtcdMembers(t testing.TB, tool string, count int, flags ...string) []*Etcd {
	t.Helper()
	var peers, listens []string
	var relays []*relay
	for i := range count {
		listens = append(listens, FreeAddress(t))
		relays = append(relays, startRelay(t, listens[i]))
		peers = append(peers, fmt.Sprintf("member-%d=http://%s", i, relays[i].address))
	}
	var members []*Etcd
	for i, entry := range peers {
		name, peer, _ := strings.Cut(entry, "=")
		client := "http://" + FreeAddress(t)
		members = append(members, &Etcd{URL: client, peers: relays[i], Process: Start(t, exec.Command(Tool(t, tool), append([]string{
			"--name=" + name,
			"--data-dir=" + memoryDir(t),
			"--listen-client-urls=" + client,
			"--advertise-client-urls=" + client,
			"--listen-peer-urls=http://" + listens[i],
			"--initial-advertise-peer-urls=" + peer,
			"--initial-cluster=" + strings.Join(peers, ","),
		}, flags...)...))})
	}
	for _, e := range members {
		e.WaitReady(t, Client, e.URL+"/health")
	}
	return members
}

// Restart kills etcd if it is running, and starts it on the same data, addresses and log.
func (e *Etcd) Restart(t testing.TB) {
	t.Helper()
	e.restart(t)
	e.WaitReady(t, Client, e.URL+"/health")
}

// DelayPeers holds the traffic on the connections that other members make to it, in both directions.
func (e *Etcd) DelayPeers(delay time.Duration) { e.peers.delay.Store(int64(delay)) }

// Leads reports whether it is the leader.
func (e *Etcd) Leads() bool {
	metrics, _ := Get(Client, e.URL+"/metrics")
	return strings.Contains(metrics, "\netcd_server_is_leader 1")
}

// Pause freezes etcd for a while, which to its clients is a disk that does not answer.
func (e *Etcd) Pause(t testing.TB, duration time.Duration) {
	t.Helper()
	e.Signal(t, syscall.SIGSTOP)
	time.Sleep(duration)
	e.Signal(t, syscall.SIGCONT)
}

// SlowDisk has each fdatasync of etcd wait, until the returned function is called.
func (e *Etcd) SlowDisk(t testing.TB, delay time.Duration) (mend func()) {
	t.Helper()
	tracer := Start(t, exec.Command(Tool(t, "strace"), "--follow-forks", "--output=/dev/null", "--trace=fdatasync",
		fmt.Sprintf("--inject=fdatasync:delay_enter=%d", delay.Microseconds()), fmt.Sprintf("--attach=%d", e.cmd.Process.Pid)))
	Eventually(t, 30*time.Second, "strace attaches, which takes root or kernel.yama.ptrace_scope=0", func() error {
		if log := ReadFile(t, tracer.LogPath); !strings.Contains(log, "attached") {
			return fmt.Errorf("it says %q", log)
		}
		return nil
	})
	return func() { tracer.Stop() }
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
