package node

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/sandbox"
)

// pids returns the sandbox's processes whose command line starts with program.
func pids(t *testing.T, s *sandbox.Sandbox, program string) []string {
	t.Helper()
	entries, err := os.ReadDir(s.Path("/proc"))
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, entry := range entries {
		cmdline, _ := os.ReadFile(s.Path("/proc/" + entry.Name() + "/cmdline")) // Processes come and go.
		if strings.HasPrefix(string(cmdline), program+"\x00") {
			found = append(found, entry.Name())
		}
	}
	return found
}

// pid waits until the sandbox has exactly one process of program, and returns its id.
func pid(t *testing.T, s *sandbox.Sandbox, program string) string {
	t.Helper()
	var found []string
	harness.Eventually(t, patience, "one "+program+" runs", func() error {
		if found = pids(t, s, program); len(found) != 1 {
			return fmt.Errorf("found %v", found)
		}
		return nil
	})
	return found[0]
}

// kill sends SIGKILL to the sandbox's one process of program, and waits until it is gone.
func kill(t *testing.T, s *sandbox.Sandbox, program string) {
	t.Helper()
	s.Run(t, fmt.Sprintf("kill -KILL %s; while [ -e /proc/%[1]s ]; do sleep 0.05; done", pid(t, s, program)))
}

// checkConfined asks the kernel, rather than the manifest, what a process is allowed to do.
func checkConfined(t *testing.T, s *sandbox.Sandbox, pid string) {
	t.Helper()
	status := harness.ReadFile(t, s.Path("/proc/"+pid+"/status"))
	for _, want := range []string{"CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} {
		if !strings.Contains(status, want+"\n") {
			t.Errorf("the exporter's status lacks %q:\n%s", want, status)
		}
	}
	if strings.Contains(status, "Uid:\t0\t") {
		t.Error("the exporter runs as root")
	}
	if options := mountOptions(t, s, pid, "/"); !strings.HasPrefix(options, "ro") {
		t.Errorf("the exporter's root is mounted %s", options)
	}
}

func mountOptions(t *testing.T, s *sandbox.Sandbox, pid, path string) string {
	t.Helper()
	return s.Run(t, fmt.Sprintf("findmnt --task %s --noheadings --output VFS-OPTIONS --mountpoint %s", pid, path))
}

func checkBoundToNodeAddress(t *testing.T, s *sandbox.Sandbox) {
	t.Helper()
	if sockets := s.Run(t, "ss --listening --tcp --numeric --no-header 'sport = 10470'"); !strings.Contains(sockets, " "+sandbox.NodeAddress+":10470 ") {
		t.Errorf("the exporter is not bound to the node's address: %s", sockets)
	}
}
