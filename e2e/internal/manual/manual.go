// Package manual takes commands from docs/, so that tests run what a reader would type.
package manual

import (
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// Commands returns, as one script, the sh blocks between a page's heading and its next heading.
func Commands(t testing.TB, page, heading string) string {
	t.Helper()
	var script strings.Builder
	var section, fence string
	for line := range strings.Lines(harness.ReadFile(t, harness.RepoPath("docs", page))) {
		switch {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSpace(line)
		case fence == "" && strings.HasPrefix(line, "#"):
			section = strings.Trim(line, "# \n")
		case line == "```\n":
			fence = ""
		case fence == "```sh" && section == heading:
			script.WriteString(line)
		}
	}
	if script.Len() == 0 {
		t.Fatalf("docs/%s has no sh block under %q", page, heading)
	}
	return script.String()
}
