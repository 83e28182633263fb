package incidents

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

func at(second int) time.Time { return time.Date(2026, time.May, 1, 12, 0, second, 0, time.UTC) }

// incident is over right after its end.
func incident(cause catalog.Cause, user string, start, end int) diagnosis.Incident {
	return diagnosis.Incident{
		Cause: cause, Culprit: user, Inner: diagnosis.Inner{IsUser: user != ""}, Summary: "It broke.", Severity: catalog.Critical, Confidence: diagnosis.Certain,
		Start: signal.Time{Time: at(start)}, End: signal.Time{Time: at(end)},
	}
}

// shown gives the series that are not zero as "active / counted / seconds".
func shown(t *testing.T, m *Metrics) string {
	t.Helper()
	s := testlog.Gather(t, m)
	var parts []string
	for _, values := range []map[string]float64{
		s.By(t, "incident_active", "cause", "culprit"), s.By(t, "incidents_total", "cause"), s.By(t, "incident_seconds_total", "cause"),
	} {
		var words []string
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if values[name] != 0 {
				words = append(words, fmt.Sprint(strings.TrimSuffix(name, "|"), "=", values[name]))
			}
		}
		parts = append(parts, strings.Join(words, " "))
	}
	return strings.Join(parts, " / ")
}

func TestAnIncidentCountsOnceHoweverItIsRevised(t *testing.T) {
	const disk, slow, loop = catalog.EtcdDisk, catalog.StorageSlow, catalog.WriteLoop
	type judgement = []diagnosis.Incident
	info := incident(disk, "", 0, 10)
	info.Severity = catalog.Info
	guess := incident(catalog.ApiserverStarved, "", 0, 10)
	guess.Confidence = diagnosis.Likely
	for name, c := range map[string]struct {
		judgements []judgement
		now        int
		want       string
	}{
		"it grows both ways":       {[]judgement{{incident(disk, "", 5, 15)}, {incident(disk, "", 0, 30)}}, 30, "etcd_disk=1 / etcd_disk=1 / etcd_disk=30"},
		"it is over":               {[]judgement{{incident(disk, "", 0, 10)}}, 11, " / etcd_disk=1 / etcd_disk=10"},
		"it is brief":              {[]judgement{{incident(disk, "", 0, 3)}}, 3, " / etcd_disk=1 / etcd_disk=3"},
		"it is no harm":            {[]judgement{{info}}, 10, " /  / "},
		"it is vague":              {[]judgement{{incident(slow, "", 0, 59)}}, 59, "storage_slow=1 /  / "},
		"it stays vague":           {[]judgement{{incident(slow, "", 0, 60)}}, 60, "storage_slow=1 / storage_slow=1 / storage_slow=60"},
		"it ends vague":            {[]judgement{{incident(slow, "", 0, 10)}}, 11, " / storage_slow=1 / storage_slow=10"},
		"its cause shows":          {[]judgement{{incident(slow, "", 0, 10)}, {incident(disk, "", 0, 20)}}, 20, "etcd_disk=1 / etcd_disk=1 / etcd_disk=20"},
		"a likely cause gives way": {[]judgement{{guess}, {incident(disk, "", 0, 20)}}, 20, "etcd_disk=1 / etcd_disk=1 / etcd_disk=20"},
		"its culprit shows": {
			[]judgement{{incident(loop, "", 0, 10)}, {incident(loop, "ann", 0, 20)}}, 20, "write_loop|(person)=1 / write_loop=1 / write_loop=20",
		},
		"it is withdrawn and back": {
			[]judgement{{incident(disk, "", 0, 10)}, {}, {incident(disk, "", 0, 20)}}, 20, "etcd_disk=1 / etcd_disk=1 / etcd_disk=20",
		},
		"two become one": {
			[]judgement{{incident(disk, "", 0, 10), incident(disk, "", 40, 50)}, {incident(disk, "", 0, 60)}}, 60, "etcd_disk=1 / etcd_disk=2 / etcd_disk=60",
		},
		"one becomes two": {
			[]judgement{{incident(disk, "", 0, 50)}, {incident(disk, "", 40, 60), incident(disk, "", 0, 10)}}, 60, "etcd_disk=1 / etcd_disk=1 / etcd_disk=60",
		},
		"another joins it": {
			[]judgement{{incident(loop, "ann", 0, 10)}, {incident(loop, "bob", 5, 20), incident(loop, "ann", 0, 20)}}, 20,
			"write_loop|(person)=1 / write_loop=2 / write_loop=35",
		},
		"another follows it": {
			[]judgement{{incident(disk, "", 0, 10)}, {incident(disk, "", 0, 10), incident(disk, "", 90, 100)}}, 100, "etcd_disk=1 / etcd_disk=2 / etcd_disk=20",
		},
		"an old one turns up": {
			[]judgement{{incident(loop, "", 900, 1000)}, {incident(disk, "", 0, 10), incident(loop, "", 900, 1000)}}, 1001, " / write_loop=1 / write_loop=100",
		},
	} {
		for _, restarts := range []bool{false, true} {
			tracker := NewTracker(users.System)
			for _, judged := range c.judgements {
				if restarts {
					saved, err := tracker.Marshal(catalog.Site)
					testlog.Must(t, err)
					tracker = NewTracker(users.System)
					testlog.Must(t, tracker.Unmarshal(saved, catalog.Site))
				}
				now := at(0)
				for _, i := range judged {
					if i.End.After(now) {
						now = i.End.Time
					}
				}
				tracker.Update(judged, now)
				tracker.Settle(now)
				tracker.Show(Clocks{Now: now, Logs: now})
			}
			tracker.Show(Clocks{Now: at(c.now), Logs: at(c.now)})
			if got := shown(t, tracker.Metrics); got != c.want {
				t.Errorf("%s (restarts: %v): %q, want %q", name, restarts, got, c.want)
			}
		}
	}
}

// After a restart the judge has its own node's logs, but only the last minutes of its peers'.
func TestAJudgementOnFewerLogsDoesNotUndoTheSavedOne(t *testing.T) {
	type judgement = []diagnosis.Incident
	const network, slow, starved = catalog.EtcdNetwork, catalog.StorageSlow, catalog.ApiserverStarved
	// A thousand requests make one critical.
	stall := func(cause catalog.Cause, start, end int, hit int64) diagnosis.Incident {
		i := incident(cause, "", start, end)
		if i.Kinds, i.Confidence, i.RequestsHit = []catalog.Kind{catalog.InStorage}, diagnosis.Likely, hit; hit < 1000 {
			i.Severity = catalog.Warning
		}
		return i
	}
	down := stall(network, 0, 400, 20)
	down.Down = true
	for name, c := range map[string]struct {
		saved      diagnosis.Incident
		judgements []judgement
		now        int
		want, harm string
	}{
		"without peers": {stall(network, 0, 400, 1500), []judgement{{stall(slow, 0, 405, 300)}}, 405, "etcd_network=1 / etcd_network=1 / etcd_network=405", "critical 1500"},
		"a wrong guess": {stall(network, 0, 400, 1500), []judgement{{stall(starved, 0, 405, 300)}}, 405, "etcd_network=1 / etcd_network=1 / etcd_network=405", "critical 1500"},
		"peers are back": {
			stall(network, 0, 400, 1500), []judgement{{stall(slow, 0, 405, 300)}, {stall(slow, 0, 280, 200), stall(network, 270, 420, 400)}}, 420,
			"etcd_network=1 / etcd_network=1 / etcd_network=420", "critical 1500",
		},
		"it gets worse":  {stall(network, 0, 400, 20), []judgement{{stall(slow, 0, 500, 5000)}}, 500, "etcd_network=1 / etcd_network=1 / etcd_network=500", "critical 5000"},
		"it is up again": {down, []judgement{{stall(slow, 0, 450, 20)}}, 500, " / etcd_network=1 / etcd_network=450", "warning 20"},
		"new evidence corrects it": {
			stall(starved, 0, 400, 20), []judgement{{stall(network, 0, 700, 50)}}, 700, "etcd_network=1 / apiserver_starved=1 / apiserver_starved=400 etcd_network=300", "warning 50",
		},
		"another goes on beside it": {
			stall(starved, 0, 400, 20), []judgement{{stall(starved, 0, 400, 20), stall(network, 395, 500, 2000)}}, 500,
			"etcd_network=1 / apiserver_starved=1 etcd_network=1 / apiserver_starved=400 etcd_network=105", "critical 2000",
		},
		"another follows": {
			stall(network, 0, 400, 20), []judgement{{stall(slow, 0, 400, 10), stall(slow, 600, 700, 50)}}, 700,
			"storage_slow=1 / etcd_network=1 storage_slow=1 / etcd_network=400 storage_slow=100", "warning 20",
		},
	} {
		tracker := NewTracker(users.System)
		judge := func(now int, judged judgement) {
			tracker.Update(judged, at(now))
			tracker.Settle(at(now))
			tracker.Show(Clocks{Now: at(now), Logs: at(now)})
		}
		judge(400, judgement{c.saved})
		saved, err := tracker.Marshal(catalog.Site)
		tracker = NewTracker(users.System)
		testlog.Must(t, errors.Join(err, tracker.Unmarshal(saved, catalog.Site)))
		for _, judged := range c.judgements {
			judge(c.now, judged)
		}
		worst := tracker.All()[0]
		if got, harm := shown(t, tracker.Metrics), fmt.Sprintf("%s %d", worst.Severity, worst.RequestsHit); got != c.want || harm != c.harm {
			t.Errorf("%s: %q and %q, want %q and %q", name, got, harm, c.want, c.harm)
		}
	}
}

func TestAnIncidentWhoseWordsWereForFewerReadersIsToldAgain(t *testing.T) {
	stall := func(cause catalog.Cause, end int) []diagnosis.Incident {
		i := incident(cause, "", 0, end)
		i.Kinds = []catalog.Kind{catalog.InStorage}
		return []diagnosis.Incident{i}
	}
	before, after := NewTracker(users.System), NewTracker(users.System)
	before.Update(stall(catalog.EtcdDisk, 400), at(400))
	before.Show(Clocks{Now: at(400), Logs: at(400)})
	saved, err := before.Marshal(catalog.Private)
	testlog.Must(t, errors.Join(err, after.Unmarshal(saved, catalog.Site)))
	after.Update(stall(catalog.StorageSlow, 405), at(405))
	if all := after.All(); len(all) != 1 || all[0].Severity != catalog.Critical {
		t.Errorf("got %+v", all)
	}
}

func TestAVagueCauseIsNotCountedBeforePeersHaveJoined(t *testing.T) {
	tracker := NewTracker(users.System)
	for n, cause := range []catalog.Cause{catalog.StorageSlow, catalog.EtcdNetwork} {
		now := at(300 + 10*n)
		tracker.Update([]diagnosis.Incident{incident(cause, "", 0, 300+10*n)}, now)
		tracker.Show(Clocks{Now: now, Logs: now, Joined: at(360)})
	}
	if got, want := shown(t, tracker.Metrics), "etcd_network=1 / etcd_network=1 / etcd_network=310"; got != want {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestSavedIncidentsOverTime(t *testing.T) {
	found := []diagnosis.Incident{incident(catalog.RequestFlood, "system:node:a", 10, 30)}
	m := NewMetrics(users.System)
	for second, want := range map[int]string{
		9: " /  / ", 25: "request_flood|system:node:*=1 / request_flood=1 / request_flood=15", 31: " / request_flood=1 / request_flood=20",
	} {
		if m.ShowAt(at(second), found); shown(t, m) != want {
			t.Errorf("at %d s: %q, want %q", second, shown(t, m), want)
		}
	}
}
