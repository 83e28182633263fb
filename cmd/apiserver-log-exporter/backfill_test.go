package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestBackfillNamesEachApiserver(t *testing.T) {
	log := testlog.Read(t, testlog.Stalls)
	t.Chdir(t.TempDir())
	for i, path := range []string{"a/api.log", "b/api.log", "pods/kube-system_kube-apiserver-node-1_abc/kube-apiserver/0.log"} {
		// With the same start, they would be copies of one log.
		reportFile(t, filepath.FromSlash(path), slices.Concat([]byte(strings.Repeat("\n", i)), log))
	}
	for _, c := range []struct{ args, want []string }{
		{[]string{"-"}, []string{`instance="stdin",job="apiserver-log-exporter"`}},
		{[]string{"--label", "job=ci", "--label=instance=x", "a"}, []string{`job="ci",instance="x"`}},
		{[]string{"--label=job=ci", "a", "b", "pods"}, []string{`job="ci",instance="a/api.log"`, `job="ci",instance="b/api.log"`, `job="ci",instance="node-1"`}},
	} {
		var got []string
		text := reportOutput(t, log, append([]string{"backfill", "--step=1m"}, c.args...)...)
		for _, match := range regexp.MustCompile(`apiserverlog_source_up\{(.*)\} 1 `).FindAllStringSubmatch(text, -1) {
			got = append(got, match[1])
		}
		if got = slices.Compact(got); !slices.Equal(got, c.want) {
			t.Errorf("%v: labels %q, want %q", c.args, got, c.want)
		}
	}
}

func TestBackfillPrintsNothingWhenItRefuses(t *testing.T) {
	out, err := reportRun(t, nil, "backfill", "--step=1ms", testlog.Path(t, testlog.Stalls))
	if err == nil || !strings.Contains(err.Error(), "--step") || out != "" {
		t.Errorf("error %v and %d bytes of output, want a refusal that names --step", err, len(out))
	}
}
