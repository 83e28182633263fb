// Package sandbox gives a test a node of its own: private namespaces and cgroups, with no route
// out, in which a kubelet or systemd runs as root. Its processes and mounts end with the test.
package sandbox

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const (
	// NodeAddress is the sandbox's one address besides loopback.
	NodeAddress = "192.0.2.1"
	// Checkout is where commands run: a view of the repository whose writes stay in the sandbox.
	Checkout = "/run/checkout"

	commandTimeout = 6 * time.Minute // Above the five minutes after which kubeadm explains itself.
)

//go:embed isolate.sh
var isolateScript string

// Sandbox is a running sandbox.
type Sandbox struct {
	// Client dials from inside the sandbox.
	Client *http.Client

	init string // The host's pid of the sandbox's first process.
}

// Start isolates a new bash and has it run boot, which must not return. Where the machine refuses
// namespaces or cgroups, it skips the test, or fails it if E2E_NO_SKIP is set.
func Start(t testing.TB, boot string) *Sandbox {
	t.Helper()
	namespaces := []string{"--mount", "--net", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"}
	probe := exec.Command(harness.Tool(t, "unshare"), append(namespaces, "--cgroup", "true")...)
	if output, err := probe.CombinedOutput(); err != nil {
		skip(t, "the machine refuses new namespaces: "+strings.TrimSpace(string(output)))
	}
	work := t.TempDir()
	hierarchies, cgroups := makeCgroups(t)
	harness.WriteFile(t, filepath.Join(work, "init.sh"), isolateScript+"touch isolated\n"+boot)

	// A cgroup namespace is rooted where its first process stands, so that has to move first.
	const enter = `for dir in $CGROUPS; do echo 0 >"$dir/cgroup.procs"; done; exec unshare --cgroup bash -eu init.sh`
	cmd := exec.Command("unshare", append(namespaces, "bash", "-euc", enter)...)
	cmd.Dir = work
	cmd.Env = append(os.Environ(), "LC_ALL=C", "NODE_ADDRESS="+NodeAddress, "REPOSITORY="+harness.RepoPath(),
		"CGROUPS="+strings.Join(cgroups, " "), "HIERARCHIES="+strings.Join(hierarchies, " "))
	process := harness.Start(t, cmd)
	waitIsolated(t, process, filepath.Join(work, "isolated"))

	children := harness.ReadFile(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", cmd.Process.Pid))
	s := &Sandbox{init: strings.TrimSpace(children)}
	s.Client = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DialContext: s.dial, DisableKeepAlives: true}}
	return s
}

func waitIsolated(t testing.TB, process *harness.Process, marker string) {
	t.Helper()
	harness.Eventually(t, time.Minute, "the sandbox is isolated", func() error {
		_, err := os.Stat(marker)
		if err == nil {
			return nil
		}
		select {
		case <-process.Exited():
			// Only a refusal skips. Anything else is a fault of the script.
			log := harness.ReadFile(t, process.LogPath)
			if lower := strings.ToLower(log); strings.Contains(lower, "not permitted") || strings.Contains(lower, "permission denied") {
				skip(t, "the machine refuses the sandbox: "+log)
			}
			t.Fatal("the sandbox ended while it was set up")
		default:
		}
		return err
	})
}

func skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("E2E_NO_SKIP") != "" {
		t.Fatalf("E2E_NO_SKIP is set, and %s", reason)
	}
	t.Skipf("\n\n!!! %s DID NOT RUN: %s\n", t.Name(), reason)
}

// Try runs a bash script in the sandbox and returns its standard output.
func (s *Sandbox) Try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "nsenter", "--target", s.init, "--mount", "--net", "--uts", "--ipc", "--pid",
		"bash", "-euo", "pipefail", "-c", "cd "+Checkout+"; unset KUBECONFIG TMPDIR\n"+script)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s%s", script, err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), nil
}

// Run is Try for a script that has to succeed.
func (s *Sandbox) Run(t testing.TB, script string) string {
	t.Helper()
	output, err := s.Try(script)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// Path returns the name by which the test reaches a path in the sandbox.
func (s *Sandbox) Path(path string) string {
	return filepath.Join("/proc", s.init, "root", path)
}

// Scrape returns the exporter's metrics from the node's address.
func (s *Sandbox) Scrape() (string, error) {
	return harness.Get(s.Client, "http://"+NodeAddress+":10470/metrics")
}

// dial opens the socket on a thread that visits the sandbox's network. The thread has to come back
// rather than be discarded: if it is the one that started the sandbox, its end kills the sandbox.
func (s *Sandbox) dial(ctx context.Context, network, address string) (net.Conn, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	outside, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	defer outside.Close()
	inside, err := os.Open(filepath.Join("/proc", s.init, "ns", "net"))
	if err != nil {
		return nil, err
	}
	defer inside.Close()

	if err := unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err := unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET); err != nil {
		panic(fmt.Sprintf("leave the sandbox's network: %v", err)) // No other goroutine may get this thread.
	}
	return conn, err
}
