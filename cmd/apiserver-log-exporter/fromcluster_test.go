package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// e2e/fetch and e2e/node have the tests that need kubectl.

func TestClusterFlagsAreRefusedWithoutFromCluster(t *testing.T) {
	for _, args := range [][]string{{"report"}, {"report", "--context=prod", "-"}, {"report", "--keep=x", "-"}} {
		if _, err := reportRun(t, nil, args...); err == nil || !strings.Contains(err.Error(), "--from-cluster") {
			t.Errorf("%q gives %v", args, err)
		}
	}
}

func TestATenantIsNotSentToEtcd(t *testing.T) {
	log := string(testlog.ReadFile(t, "incidents/etcd-disk/apiserver.log.gz"))
	for name, text := range map[string]string{
		"self-run": log,
		"export":   testlog.Exports[0].Of(testlog.Collect("kube-apiserver", log)),
		"version":  "I1227 00:00:00.000000 1 server.go:147] Version: v1.30.4-gke.1000\n" + strings.ReplaceAll(log, "] Version: ", "] "),
	} {
		r := reportJSON(t, nil, reportFile(t, filepath.Join(t.TempDir(), "log"), []byte(text)))
		if len(r.Incidents) == 0 || strings.Contains(r.Incidents[0].Next, "provider") == (name == "self-run") {
			t.Errorf("%s: the incidents are %+v", name, r.Incidents)
		}
	}
}
