package diagnosis_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// testdata/README.md says what was done to each cluster.
func TestEachFaultOfThreeNodesHasItsNode(t *testing.T) {
	for name, want := range map[string][]string{
		"cut-off":             {"etcd_network [cp-1]"},
		"cut-off-one-way":     {"etcd_network [cp-1]"},
		"disk-starved-lost":   {"apiserver_starved [cp-3]", "etcd_disk [cp-1]", "etcd_unavailable [cp-1]"},
		"frozen":              {"etcd_unavailable [cp-2]"},
		"hung":                {"etcd_unavailable [cp-2]"},
		"leaders-disk":        {"etcd_disk [cp-1]"},
		"lost-briefly":        {"etcd_unavailable [cp-2]"},
		"lost-starved":        {"apiserver_starved [cp-3]", "etcd_unavailable [cp-1]"},
		"lost-two":            {"etcd_leader_loss [cp-2 cp-3]"},
		"member-killed":       {"etcd_unavailable [cp-1]"},
		"network-two-restart": {"apiserver_starved [cp-3]", "etcd_disk [cp-1]", "etcd_network []"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := signalsIn(t, "three-nodes", name)
			// The judge steps at whole minutes.
			for by := time.Duration(0); by < time.Minute; by += 4 * time.Second {
				var got []string
				for _, i := range all.shifted(by).judged() {
					got = append(got, fmt.Sprint(i.Cause, " ", i.Nodes))
				}
				if slices.Sort(got); !slices.Equal(got, want) {
					t.Errorf("%s later: %q, want %q", by, got, want)
				}
			}
		})
	}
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
