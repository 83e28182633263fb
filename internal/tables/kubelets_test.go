package tables

import (
	"fmt"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

func TestOfThousandsOfKubeletsABusyOneIsNamed(t *testing.T) {
	const nodes, seconds, calmRate, busyRate, busy = 2000, 20, 500, 50, "system:node:busy"
	s, at := New(new(analysis.Analysis), Options{}), analysis.Place{Source: &analysis.Source{Kind: frame.Audit}, File: new(analysis.File)}
	for i := range seconds * calmRate {
		at.Time = time.Unix(1_800_000_000, 0).Add(time.Duration(i) * time.Second / calmRate)
		s.Request(&analysis.Request{Place: at, Audited: true, Verb: "get", User: fmt.Append(nil, users.NodePrefix, i%nodes)})
		if i >= calmRate && i%(calmRate/busyRate) == 0 {
			s.Request(&analysis.Request{Place: at, Audited: true, Verb: "get", User: []byte(busy)})
		}
	}
	counts, all := map[string]int64{}, int64(0)
	for _, row := range Sum(s.Slices, Users, ByNames(1)) {
		counts[row.Name(0)], all = row.Count, all+row.Count
	}
	const sent = (seconds - 1) * busyRate
	if len(counts) != firstKubelets+2 || all != seconds*calmRate+sent || counts[users.NodePrefix+"0"] != seconds*calmRate/nodes || counts[busy] <= sent-busyKubelet {
		t.Errorf("%d requests: %v", all, counts)
	}
	later := at.Time.Add(time.Hour)
	if s.Forget(later); string(s.kubelets.nameOf([]byte("system:node:new"), later.Unix())) != "system:node:new" {
		t.Error("a node that replaces those which have gone is not named")
	}
}
