package diagnosis_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// testdata/README.md says what was done to each cluster.
func TestEachFaultOfThreeNodesHasItsNode(t *testing.T) {
	for name, want := range map[string][]string{
		"disk-starved-lost":   {"apiserver_starved [cp-3]", "etcd_disk [cp-1]", "etcd_unavailable [cp-1]"},
		"network-two-restart": {"apiserver_starved [cp-3]", "etcd_disk [cp-1]", "etcd_network []"},
	} {
		saved, err := pipeline.Find([]string{testlog.Root(t, "testdata", "three-nodes", name)}, nil, time.UTC)
		testlog.Must(t, err)
		s, err := saved.Summarize(tables.Options{})
		testlog.Must(t, err)
		var got []string
		for _, i := range s.Incidents() {
			if i.Harmful() {
				got = append(got, fmt.Sprint(i.Cause, " ", i.Nodes))
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
}
