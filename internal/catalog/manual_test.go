package catalog_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestTheManualExplainsEachCause(t *testing.T) {
	const marker = "<!-- `make generate` writes the rest of this page from internal/catalog. -->\n"
	page, err := os.ReadFile(testlog.Root(t, "docs", "causes.md"))
	testlog.Must(t, err)
	prose, _, _ := strings.Cut(string(page), marker)
	var entries strings.Builder
	shownUnder := map[string]catalog.Cause{}
	for _, cause := range catalog.Causes() {
		about := cause.About()
		if about.Title == "" || about.Means == "" || about.Next == "" {
			t.Errorf("%s lacks its title, its meaning or its first step", cause)
		}
		fmt.Fprintf(&entries, "\n## %s\n\n**%s.** %s\n\n%s\n", cause, about.Title, about.Means, about.Next)
		if first := shownUnder[about.Command]; first != "" {
			fmt.Fprintf(&entries, "\nThe command under [%s](#%[1]s) shows the state of each member.\n", first)
		} else if about.Command != "" {
			shownUnder[about.Command] = cause
			fmt.Fprintf(&entries, "\n```sh\n%s\n```\n", strings.ReplaceAll(strings.TrimSpace(about.Command), "{subject}", "CULPRIT"))
		}
	}
	testlog.Golden(t, "docs/causes.md", []byte(prose+marker+entries.String()))
}
