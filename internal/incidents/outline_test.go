package incidents

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

func named(cause catalog.Cause, node string, start, end int) diagnosis.Incident {
	i := incident(cause, "", start, end)
	i.ID, i.Nodes = fmt.Sprintf("%s-%s-0000", at(start).Format(diagnosis.IDTime), cause), strings.Fields(node)
	return i
}

func TestAPeersIncidentIsListedOnceAndItsLinkOpens(t *testing.T) {
	const disk, slow = catalog.EtcdDisk, catalog.StorageSlow
	type all = []diagnosis.Incident
	for name, c := range map[string]struct {
		own  all
		told diagnosis.Incident
		// want are those listed, with a star on the one that the peer's ID opens.
		want string
	}{
		"we have missed it":          {nil, named(disk, "a", 0, 20), "*etcd_disk by a"},
		"we may yet find it":         {nil, named(disk, "a", 990, 1000), ""},
		"we have only its end":       {all{named(disk, "a", 600, 900)}, named(disk, "a", 0, 900), "*etcd_disk"},
		"we know less":               {all{named(slow, "", 0, 20)}, named(disk, "a", 0, 20), "*etcd_disk by a, storage_slow"},
		"we know more":               {all{named(disk, "a", 600, 900)}, named(slow, "", 0, 900), "*etcd_disk"},
		"ours is on another node":    {all{named(disk, "b", 1, 20)}, named(disk, "a", 0, 20), "*etcd_disk by a, etcd_disk"},
		"ours lasts, and is another": {all{named(catalog.AggregatedAPI, "", 0, 900)}, named(disk, "a", 100, 120), "*etcd_disk by a, aggregated_api"},
	} {
		peer := NewTracker(users.System)
		peer.Update(all{c.told}, at(1000))
		// Two peers tell of it.
		outlines := slices.Repeat(peer.Outlines(), 2)
		outlines[0].Teller, outlines[1].Teller = "a", "c"
		listed := WithPeers(c.own, outlines, at(1000))
		opened, _ := Find(listed, c.told.ID)
		var got []string
		for _, i := range listed {
			got = append(got, map[bool]string{true: "*"}[i.ID == opened.ID]+strings.TrimSuffix(string(i.Cause)+" by "+i.FoundBy, " by "))
		}
		if slices.Sort(got); strings.Join(got, ", ") != c.want || !outlines[0].IsValid() {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
