package diagnosis_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// testdata/README.md says what was done to each cluster.
func TestEachFaultOfThreeNodesHasItsNode(t *testing.T) {
	for name, want := range map[string][]string{
		"cut-off":             {"etcd_network [cp-1]"},
		"cut-off-leader":      {"etcd_network [cp-2]"},
		"cut-off-one-way":     {"etcd_network [cp-1]"},
		"disk-starved-lost":   {"apiserver_starved [cp-3]", "etcd_disk [cp-1]", "etcd_unavailable [cp-1]"},
		"frozen":              {"etcd_unavailable [cp-2]"},
		"hung":                {"etcd_unavailable [cp-2]"},
		"hung-leader":         {"etcd_leader_loss [cp-1]"},
		"leaders-disk":        {"etcd_disk [cp-1]"},
		"lost-briefly":        {"etcd_unavailable [cp-2]"},
		"lost-starved":        {"apiserver_starved [cp-3]", "etcd_unavailable [cp-1]"},
		"lost-two":            {"etcd_leader_loss [cp-2 cp-3]"},
		"member-killed":       {"etcd_unavailable [cp-1]"},
		"network-two-restart": {"apiserver_starved [cp-3]", "etcd_disk [cp-1]", "etcd_network []"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			saved, err := pipeline.Find([]string{testlog.Root(t, "testdata", "three-nodes", name)}, nil, time.UTC)
			testlog.Must(t, err)
			s, err := saved.Summarize(tables.Options{})
			testlog.Must(t, err)
			if got := causesAndNodes(s.Incidents()); !slices.Equal(got, want) {
				t.Errorf("the report has %q, want %q", got, want)
			}
			expectAtEachOffset(t, signalsIn(t, "three-nodes", name), want...)
		})
	}
}

func causesAndNodes(found []diagnosis.Incident) (all []string) {
	for _, i := range found {
		if i.Harmful() {
			all = append(all, fmt.Sprint(i.Cause, " ", i.Nodes))
		}
	}
	slices.Sort(all)
	return all
}

// expectAtEachOffset moves the logs, as the judge steps at whole minutes.
func expectAtEachOffset(t *testing.T, all logs, want ...string) {
	t.Helper()
	for by := time.Duration(0); by < time.Minute; by += 4 * time.Second {
		if got := causesAndNodes(all.shifted(by).judged()); !slices.Equal(got, want) {
			t.Errorf("%s later: %q, want %q", by, got, want)
		}
	}
}

func ofKind(kind catalog.Kind) func(*signal.Cell) bool {
	return func(s *signal.Cell) bool { return s.Kind == kind }
}

// To restart that node would cost the quorum.
func TestANodeThatOnlyGetsNoWritesIsNotTheLostOne(t *testing.T) {
	all := signalsIn(t, "three-nodes", "hung")
	missed, _ := all.where(ofKind(catalog.PeerLost)).span()
	expectAtEachOffset(t, all.where(func(s *signal.Cell) bool {
		return s.Node != "cp-2" && (s.Kind != catalog.Writes || s.Last < missed-5*time.Second)
	}), "etcd_unavailable []")
}

func TestAFrozenMemberIsOnNoNodeThatHasNone(t *testing.T) {
	expectAtEachOffset(t, signalsIn(t, "three-nodes", "frozen").each(func(s *signal.Cell) {
		if s.Program == catalog.Etcd {
			s.Node = "etcd-of-" + s.Node
		}
	}), "etcd_unavailable []")
}

func TestASurvivorIsNotCutOffFromAMemberThatOnlyProbes(t *testing.T) {
	all := signalsIn(t, "three-nodes", "lost-two")
	missed := all.where(ofKind(catalog.PeerLost))
	probes := missed.where(func(s *signal.Cell) bool { return s.Node == "cp-1" && s.Subject == missed[0].Subject })
	stuck := missed.where(func(s *signal.Cell) bool { return s.Node == "cp-3" })[0].Origin
	expectAtEachOffset(t, slices.Concat(all, probes.each(func(s *signal.Cell) { s.Origin = stuck })), "etcd_leader_loss [cp-2]")
}

// A member that is locked still takes connections.
func TestALongDefragmentationIsOneIncident(t *testing.T) {
	all := signalsIn(t, "three-nodes", "frozen").where(func(s *signal.Cell) bool { return s.Kind != catalog.DialFailed })
	waits := all.where(ofKind(catalog.InStorage))
	member := all.where(func(s *signal.Cell) bool { return s.Program == catalog.Etcd && s.Node == "cp-2" })[0].Origin
	from := waits[0].Began
	line := func(kind catalog.Kind, took time.Duration) signal.Cell {
		return signal.Cell{Key: &signal.Key{Origin: member, Kind: kind}, Count: 1, Seconds: signal.SecondsOf(took), Began: from, Last: from + took, At: signal.Place{Time: from + took}}
	}
	expectAtEachOffset(t, append(all, line(catalog.Defragmenting, 0), line(catalog.Defragmented, 155*time.Second)), "etcd_defrag [cp-2]")
}

// A new name would page again, and a pause would end the alert.
func TestALostMemberKeepsItsNameAndGoesOn(t *testing.T) {
	for name, lost := range map[string]struct{ at, member string }{
		"lost-starved":  {"2026-12-31T19:23:14Z", "b143e18635c7a0b0"},
		"lost-unprobed": {"2026-12-31T19:29:07Z", "2d61a8cde1597df"},
	} {
		at, err := time.Parse(time.RFC3339, lost.at)
		testlog.Must(t, err)
		all := signalsIn(t, "three-nodes", name)
		for away := 10 * time.Second; away <= 30*time.Second; away += time.Second {
			found := slices.DeleteFunc(all.between(0, signal.MomentOf(at)+away).judged(), func(i diagnosis.Incident) bool { return i.Cause != catalog.EtcdUnavailable })
			if len(found) != 1 || found[0].Culprit != lost.member || found[0].End.Sub(at) < away-5*time.Second {
				t.Fatalf("%s has after %s: %+v", name, away, found)
			}
		}
	}
}
