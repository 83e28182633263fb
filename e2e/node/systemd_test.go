package node

import (
	"errors"
	"os"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/exposition"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/manual"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/sandbox"
)

const (
	k3s      = "k3s"
	microK8s = "snap.microk8s.daemon-kubelite"
	savedLog = "testdata/cluster/v1.28-etcd-stalls.log"
)

// TestSystemdUnit runs the unit under a real systemd and journald. Services named like k3s's and
// MicroK8s's replay a saved log.
func TestSystemdUnit(t *testing.T) {
	binary := harness.ExporterBinary(t)
	s := sandbox.StartSystemd(t)
	harness.Run(t, "cp", binary, s.Path(sandbox.Checkout+"/apiserver-log-exporter"))
	perReplay := exposition.RequestTraces(t, savedLog)
	want := 0
	expectTotal := func(t *testing.T) {
		t.Helper()
		harness.Eventually(t, patience, "the total equals the replays", func() error {
			scrape, err := s.Scrape()
			if err != nil {
				return err
			}
			return errors.Join(
				exposition.Expect(scrape, "apiserverlog_trace_duration_seconds_count", want),
				exposition.Expect(scrape, "apiserverlog_source_up", 1),
				exposition.Expect(scrape, "apiserverlog_state_save_errors_total", 0),
			)
		})
		t.Logf("exporter and replays agree: %d request traces", want)
	}

	s.Replay(t, k3s, savedLog) // Old entries, which must never count.
	s.Run(t, manual.Commands(t, "deploying.md", "Install the unit"))

	for _, event := range []struct {
		name   string
		happen func(*testing.T)
		source string
	}{
		{"start", func(t *testing.T) { s.Run(t, manual.Commands(t, "deploying.md", "Start the unit")) }, k3s},
		{"restart", func(t *testing.T) { s.Run(t, "systemctl restart apiserver-log-exporter") }, microK8s},
		{"journalctl is killed", func(t *testing.T) { kill(t, s, "journalctl") }, k3s},
		{"the exporter is killed", func(t *testing.T) {
			// Counts that are not saved yet are lost with the process, so wait for the next save.
			s.Run(t, "sleep 7")
			kill(t, s, "apiserver-log-exporter")
		}, k3s},
	} {
		passed := t.Run(event.name, func(t *testing.T) {
			event.happen(t)
			s.Replay(t, "unrelated", savedLog)
			s.WaitUntilFollowed(t, event.source)
			expectTotal(t)
			s.Replay(t, event.source, savedLog)
			want += perReplay
			expectTotal(t)
		})
		if !passed {
			t.FailNow()
		}
	}
	checkConfined(t, s, pid(t, s, "apiserver-log-exporter"))

	t.Run("the environment file overrides the unit", func(t *testing.T) {
		harness.WriteFile(t, s.Path("/etc/default/apiserver-log-exporter"),
			"APISERVER_LOG_EXPORTER_WEB_LISTEN_ADDRESS="+sandbox.NodeAddress+":10470\nJOURNAL_MATCH=--unit=kube-apiserver.service\n")
		s.Run(t, "systemctl restart apiserver-log-exporter")
		s.WaitUntilFollowed(t, "kube-apiserver")
		s.Replay(t, "kube-apiserver", savedLog)
		want += perReplay
		expectTotal(t)
		checkBoundToNodeAddress(t, s)
	})

	s.Run(t, manual.Commands(t, "deploying.md", "Remove the unit"))
	if _, err := os.Stat(s.Path("/var/lib/private/apiserver-log-exporter")); err == nil {
		t.Error("removal left the state behind")
	}
	if left := append(pids(t, s, "apiserver-log-exporter"), pids(t, s, "journalctl")...); len(left) > 0 {
		t.Errorf("removal left processes %v", left)
	}
}
