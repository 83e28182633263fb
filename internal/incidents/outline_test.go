package incidents

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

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
	const disk, slow, flood = catalog.EtcdDisk, catalog.StorageSlow, catalog.RequestFlood
	by := func(culprit string, i diagnosis.Incident) diagnosis.Incident {
		i.Culprit = culprit
		return i
	}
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
		"theirs is vague beside it":  {all{named(catalog.AggregatedAPI, "", 0, 900)}, named(slow, "", 100, 120), "*storage_slow by a, aggregated_api"},
		"ours has another culprit":   {all{by("ann", named(flood, "", 1, 20))}, by("bob", named(flood, "", 0, 20)), "*request_flood by a, request_flood"},
		"ours has its culprit":       {all{by("ann", named(flood, "", 1, 20))}, by("ann", named(flood, "", 0, 20)), "*request_flood"},
		"we have only its start":     {all{named(disk, "a", 1, 20)}, named(disk, "a", 0, 900), "*etcd_disk by a, etcd_disk"},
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

func TestAPeersIncidentGoesOnForAsLongAsItDoesThere(t *testing.T) {
	crash := named(catalog.ApiserverCrash, "a", 0, 1)
	crash.Down, crash.Quiet = true, 5*time.Minute
	peer := NewTracker(users.System)
	peer.Update([]diagnosis.Incident{crash}, at(1))
	if got := WithPeers(nil, peer.Outlines(), at(600)); len(got) != 1 || !got[0].Down || !got[0].OverAt().Equal(at(301)) {
		t.Errorf("got %+v", got)
	}
}
