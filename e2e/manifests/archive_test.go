package manifests

import (
	"path"
	"regexp"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

func TestArchivesHoldWhatTheReadmeLinksTo(t *testing.T) {
	var config struct{ Archives []struct{ Files []string } }
	if err := yaml.Unmarshal([]byte(harness.ReadFile(t, harness.RepoPath(".goreleaser.yaml"))), &config); err != nil {
		t.Fatal(err)
	}
	links := regexp.MustCompile(`\]\(([^:#)]+)[#)]`).FindAllStringSubmatch(harness.ReadFile(t, harness.RepoPath("README.md")), -1)
	if len(links) == 0 {
		t.Fatal("found no link to a file")
	}
	for _, link := range links {
		holdsIt := func(pattern string) bool {
			matched, _ := path.Match(pattern, link[1])
			return matched
		}
		if !slices.ContainsFunc(config.Archives[0].Files, holdsIt) {
			t.Errorf("the archives lack %s", link[1])
		}
	}
}
