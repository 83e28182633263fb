// Package advice pastes the commands that a report prints into a shell, against the real servers whose logs it read.
package advice

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const configMaps = "/api/v1/namespaces/default/configmaps"

// printedCommand returns the command that the report on some logs gives for a cause.
func printedCommand(t *testing.T, cause string, logs ...string) string {
	t.Helper()
	var report struct {
		Incidents []struct{ Cause, Command string }
	}
	output := harness.Run(t, harness.ExporterBinary(t), append([]string{"report", "--format=json"}, logs...)...)
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		t.Fatal(err)
	}
	for _, incident := range report.Incidents {
		if incident.Cause == cause && incident.Command != "" {
			return incident.Command
		}
	}
	t.Fatalf("no command for %s among %+v", cause, report.Incidents)
	return ""
}

// paste types a command into a shell, which must still be there afterwards.
func paste(t *testing.T, command string) (output string, succeeded bool) {
	t.Helper()
	shell := exec.Command("bash")
	shell.Dir = t.TempDir()
	shell.Stdin = strings.NewReader(command + "\necho ended with $?; ls\n")
	said, _ := shell.CombinedOutput() // The output tells.
	t.Logf("%s", said)
	if !strings.Contains(string(said), "ended with ") {
		t.Fatal("the command closed the shell")
	}
	return string(said), strings.Contains(string(said), "ended with 0\n")
}
