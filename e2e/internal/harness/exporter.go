package harness

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
)

// buildExporter builds into the ignored bin/, where Go finds it up to date for the next package.
var buildExporter = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("E2E_EXPORTER"); path != "" {
		return path, nil
	}
	path := RepoPath("bin", "e2e", "apiserver-log-exporter")
	cmd := exec.Command("go", "build", "-o", path, "./cmd/apiserver-log-exporter")
	cmd.Dir = RepoPath()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the exporter: %w\n%s", err, output)
	}
	return path, nil
})

// ExporterBinary returns the binary under test: $E2E_EXPORTER, or else one built from this checkout.
func ExporterBinary(t testing.TB) string {
	t.Helper()
	path, err := buildExporter()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// StartExporter runs `serve` on address and waits until it has read its backlog.
func StartExporter(t testing.TB, address string, flags ...string) *Process {
	t.Helper()
	args := append([]string{"serve", "--web.listen-address=" + address}, flags...)
	process := Start(t, exec.Command(ExporterBinary(t), args...))
	process.WaitReady(t, Client, "http://"+address+"/-/ready")
	return process
}
