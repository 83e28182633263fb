package sandbox

import (
	_ "embed"
	"errors"
	"fmt"
	"path"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/exposition"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

//go:embed systemd.sh
var systemdScript string

// StartSystemd starts a sandbox whose init is systemd, with the journal running.
func StartSystemd(t testing.TB) *Sandbox {
	t.Helper()
	s := Start(t, systemdScript)
	harness.Eventually(t, time.Minute, "systemd starts the journal", func() error {
		_, err := s.Try("systemctl is-active systemd-journald")
		return err
	})
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := s.Try("journalctl --lines=30 --unit=apiserver-log-exporter")
			t.Log(journal)
		}
	})
	return s
}

// Replay writes a log from the repository to the journal, as the output of the named service.
func (s *Sandbox) Replay(t testing.TB, service, log string) {
	t.Helper()
	s.runService(t, service, "cat "+path.Join(Checkout, log))
}

// WaitUntilFollowed has the service log warnings until the exporter counts one. From then on it
// misses nothing, and has read whatever older entries it was going to read.
func (s *Sandbox) WaitUntilFollowed(t testing.TB, service string) {
	t.Helper()
	warnings := func() (float64, error) {
		scrape, err := s.Scrape()
		if err != nil {
			return 0, err
		}
		return exposition.Sum(scrape, `apiserverlog_messages_total{level="warning"}`)
	}
	harness.Eventually(t, 2*time.Minute, "the exporter follows "+service, func() error {
		before, err := warnings()
		if err != nil {
			return err
		}
		// Two, as a record is complete only when the next begins.
		s.runService(t, service, `for i in 1 2; do echo "W0101 00:00:00.000000       1 marker.go:1] marker"; done; sleep 0.5`)
		after, err := warnings()
		if err == nil && after <= before {
			err = errors.New("it has counted no new warning")
		}
		return err
	})
}

// runService runs a command to its end as the named service. It lingers, so that journald can
// still tell whose lines they are.
func (s *Sandbox) runService(t testing.TB, service, command string) {
	t.Helper()
	unit := fmt.Sprintf("[Service]\nType=oneshot\nExecStart=/bin/sh -c '%s; sleep 0.5'\n[Unit]\nStartLimitIntervalSec=0\n", command)
	harness.WriteFile(t, s.Path("/run/systemd/system/"+service+".service"), unit)
	s.Run(t, "systemctl daemon-reload; systemctl start "+service+".service; journalctl --sync")
}
