package manifests

import (
	"os/exec"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

var unitFile = harness.RepoPath("deploy", "systemd", "apiserver-log-exporter.service")

// TestUnitFile reads the unit with systemd's own tools. The node tests run it.
func TestUnitFile(t *testing.T) {
	// An unknown setting is only a warning, so any output counts as a failure.
	verify := exec.Command(harness.Tool(t, "systemd-analyze"), "verify", "--recursive-errors=no", unitFile)
	if output, err := verify.CombinedOutput(); err != nil || len(output) > 0 {
		t.Errorf("%s: %v\n%s", verify, err, output)
	}
	// Exposure runs from 0 to 100, and a unit with no confinement scores above 90.
	harness.Run(t, "systemd-analyze", "security", "--offline=yes", "--threshold=25", unitFile)
}
