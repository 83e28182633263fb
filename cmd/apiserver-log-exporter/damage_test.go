package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestADamagedLogOfAnyKindIsCalledSo(t *testing.T) {
	for _, name := range []string{"apiserver", "etcd", "audit"} {
		lines := slices.Collect(strings.Lines(string(testlog.ReadFile(t, "incidents/etcd-disk/"+name+".log.gz"))))
		lines = lines[:min(len(lines), 600)]
		part := func(from, to int) string { return strings.Join(lines[len(lines)*from/10:len(lines)*to/10], "") }
		for _, c := range []struct{ name, log, finding, warning string }{
			{"whole", part(0, 10), "", ""},
			{"NULs", part(0, 4) + strings.Repeat("\x00", 40_000) + part(6, 10), "unread_input", "binary"},
			{"no overlap, the newer first", part(5, 10) + part(0, 5), "", ""},
		} {
			report, _, err := runCommand(t, c.log, "report", "--format=json", "-")
			testlog.Must(t, err)
			_, warnings, err := runCommand(t, c.log, "metrics", "-")
			testlog.Must(t, err)
			if !strings.Contains(report, c.finding) || !strings.Contains(warnings, c.warning) {
				t.Errorf("%s with %s: want %q and %q, got %s%.2000s", name, c.name, c.finding, c.warning, warnings, report)
			}
		}
	}
}
