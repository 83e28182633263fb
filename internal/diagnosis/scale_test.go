package diagnosis_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

func TestAFaultThatLastsIsOneIncidentToItsEnd(t *testing.T) {
	for name, length := range map[string]time.Duration{
		"etcd-disk-mild": 3 * time.Hour, "request-flood": 20 * time.Minute, "list-storm": 20 * time.Minute, "webhook-slow": 20 * time.Minute,
		"watch-storm": 10 * time.Minute, "controllers-fight": 10 * time.Minute, "aggregated-api-down": 20 * time.Minute, "apiserver-paused": 10 * time.Minute,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := read(t, name)
			got := c.lasting(length).judged()
			if !slices.Equal(names(got), names(c.judged())) || (got[0].End.Sub(got[0].Start.Time)-length).Abs() > 15*time.Second || got[0].Recurrences > 0 {
				t.Errorf("want one incident of %v: %+v", length, got)
			}
		})
	}
}

func TestAFaultThatComesBackIsOneIncidentThatStaysOpen(t *testing.T) {
	const times, every = 10, 4 * time.Minute
	c := read(t, "etcd-disk")
	all, fault := c.logs, c.between(moment(c.Incidents[0].Start), moment(c.Incidents[0].End)+6*time.Second)
	for i := range time.Duration(times) {
		all = slices.Concat(all, fault.shifted((i+1)*every))
	}
	if got := all.judged(); len(got) != 1 || got[0].Cause != catalog.EtcdDisk || got[0].Recurrences != times || got[0].Quiet < every {
		t.Errorf("%+v", got)
	}
}

func TestOrdinaryNoiseIsNoIncident(t *testing.T) {
	c := read(t, "healthy")
	from, _ := c.span()
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 4))
		for _, length := range []time.Duration{20 * time.Second, 8 * time.Minute, 3 * time.Hour} {
			if got := noise(random, c.logs, from, from+length, 1, 1).judged(); len(got) > 0 {
				t.Errorf("seed %d, %v: %+v", seed, length, got)
			}
		}
		if got := noise(random, c.logs, from, from+3*time.Hour, 0.03, 5).judged(); len(got) > 1 {
			t.Errorf("seed %d: two very slow requests a minute give %d incidents", seed, len(got))
		}
	}
}

func TestAFloodThatIsConfinedEnds(t *testing.T) {
	c := read(t, "request-flood")
	culprit, confined := c.Incidents[0].Culprit, moment(c.Incidents[0].Start)+5*time.Minute
	got := c.lasting(20 * time.Minute).where(func(s *signal.Cell) bool {
		return s.Last < confined || s.Actor == culprit || !slices.Contains(catalog.Requests, s.Kind)
	}).all()
	if len(got) != 2 || got[0].Cause != catalog.RequestFlood || signal.MomentOf(got[0].End.Time) > confined+2*time.Minute ||
		got[1].Harmful() || got[1].Culprit != culprit || !strings.Contains(got[1].Summary, "contained") {
		t.Errorf("%+v", got)
	}
}

func TestCountsThatLackSomeOfANodesMinutesSaySo(t *testing.T) {
	whole := read(t, "etcd-disk").lasting(10 * time.Minute)
	from, to := whole.span()
	for name, c := range map[string]struct {
		since, gap signal.Moment
		want       bool
	}{"an earlier gap": {from, from - time.Hour, false}, "a gap": {from, to - 5*time.Minute, true}, "a late start": {to - 3*time.Minute, from - time.Hour, true}} {
		got := slices.Concat(whole.onNode("a"), whole.between(c.since, to).onNode("b")).judged(func(j *diagnosis.Judge) {
			j.Miss(signal.Gap{Node: "b", From: c.gap, To: c.gap + time.Minute})
		})
		if len(got) != 1 || strings.Contains(strings.Join(got[0].Missing, " "), "The audit log of b for a part") != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

// onNode gives all logs a node.
func (l logs) onNode(node string) logs {
	return l.each(func(s *signal.Cell) { s.Node, s.Log = node, node+"/"+s.Log })
}

func TestARollingRestartOfThreeNodesIsNoIncident(t *testing.T) {
	first := read(t, "rolling-restart").where(func(s *signal.Cell) bool { return strings.Contains(s.Log, "-1.") })
	if got := slices.Concat(first.onNode("a"), first.onNode("b").shifted(time.Minute), first.onNode("c").shifted(2*time.Minute)).judged(); len(got) > 0 {
		t.Errorf("%+v", got)
	}
}

func TestACrashIsToldWhateverAnotherNodesEtcdDoes(t *testing.T) {
	c := read(t, "killed-in-list-storm")
	ends := c.where(func(s *signal.Cell) bool {
		return s.Program == catalog.Apiserver && !slices.Contains(catalog.Requests, s.Kind)
	})
	kill := ends.where(func(s *signal.Cell) bool { return s.Kind == catalog.Killed })[0].Last
	etcd := read(t, "healthy").where(func(s *signal.Cell) bool { return s.Program == catalog.Etcd })
	start, _ := etcd.span()
	for _, before := range []time.Duration{57 * time.Second, time.Second} {
		got := slices.Concat(ends.onNode("a"), etcd.onNode("c").shifted(kill-before-start)).judged()
		if len(got) != 1 || got[0].Cause != catalog.ApiserverCrash || !slices.Equal(got[0].Nodes, []string{"a"}) {
			t.Errorf("%v before: %+v", before, got)
		}
	}
}

func TestSlowStorageIsNotBlamedOnAMemberThatHasLongBeenAway(t *testing.T) {
	const from, to = 1_800_000_000 * time.Second, 1_800_000_300 * time.Second
	waits := logs{{Key: &signal.Key{Origin: signal.Origin{Program: catalog.Etcd, Log: "other.log"}, Kind: catalog.SlowInEtcd}, Count: 1, Seconds: 3, Longest: 3, Late: 2, Began: -3 * time.Second, At: signal.Place{Line: 1}}}.repeated(from, to, 0)
	lost := logs{{Key: &signal.Key{Origin: signal.Origin{Program: catalog.Etcd, Log: "other.log"}, Kind: catalog.PeerLost, Subject: "10.0.0.13:2380"}, Count: 1}}
	got := names(slices.Concat(waits, lost.repeated(from-10*time.Minute, to+10*time.Minute, 4*time.Second)).judged())
	if want := []string{"etcd_unavailable 10.0.0.13:2380", "storage_slow "}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestAMemberThatKeptNobodyWaitingExplainsNoWebhooksTimeouts(t *testing.T) {
	const start = 1_800_000_000 * time.Second
	syncs := logs{{Key: &signal.Key{Origin: signal.Origin{Program: catalog.Etcd, Node: "c"}, Kind: catalog.SlowSync}, Count: 1, Seconds: 2, Longest: 2, Late: 1, Began: -2 * time.Second, At: signal.Place{Line: 1}}}
	timeouts := logs{{Key: &signal.Key{Origin: signal.Origin{Program: catalog.Apiserver, Node: "a"}, Kind: catalog.WebhookClosed, Subject: "hook", Reason: "timeout"}, Count: 1}}
	got := names(slices.Concat(syncs.repeated(start, start+time.Minute, 3*time.Second), timeouts.repeated(start+2*time.Second, start+time.Minute, 2*time.Second)).judged())
	if want := []string{"admission_webhook hook", "etcd_disk "}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestAnEtcdThatGoesSoonAfterItsApiserversStartIsNoBoot(t *testing.T) {
	c := read(t, "etcd-down-killed")
	gone := moment(c.Incidents[0].Start)
	all := c.each(func(s *signal.Cell) {
		if s.Kind == catalog.Started && s.Program == catalog.Apiserver {
			s.Began, s.Last, s.At.Time = gone-3*time.Second, gone-3*time.Second, gone-3*time.Second
		}
	})
	if got := all.between(0, gone+11*time.Second).judged(); len(got) != 1 || got[0].Cause != catalog.EtcdUnavailable {
		t.Errorf("%+v", got)
	}
}

func TestADiskThatWouldFireTheCriticalLatencyAlertIsCritical(t *testing.T) {
	const start = 1_800_000_000 * time.Second
	etcd := signal.Origin{Program: catalog.Etcd}
	for took, want := range map[signal.Seconds]catalog.Severity{1.5: catalog.Warning, 2.5: catalog.Critical} {
		sync := signal.Cell{Key: &signal.Key{Origin: etcd, Kind: catalog.SlowSync}, Count: 1, Seconds: took, Longest: took, Late: took - 1, Began: -took.Duration()}
		write := sync
		write.Key, write.VerySlow = &signal.Key{Origin: etcd, Kind: catalog.SlowInEtcd}, int64(took/2)
		// Milder minutes follow.
		mild := logs{sync}.repeated(start+30*time.Second, start+7*time.Minute, 2*time.Second)
		if got := slices.Concat(logs{sync, write}.repeated(start, start+30*time.Second, 2*time.Second), mild).judged(); len(got) != 1 || got[0].Severity != want {
			t.Errorf("writes of %v give %+v, want one incident that is %s", took, got, want)
		}
	}
}

func TestVerySlowWritesCountOverTheAlertsThreeMinutes(t *testing.T) {
	const start = 1_800_000_000 * time.Second
	etcd := signal.Origin{Program: catalog.Etcd}
	sync := logs{{Key: &signal.Key{Origin: etcd, Kind: catalog.SlowSync}, Count: 1, Seconds: 1.5, Longest: 1.5, Late: 0.5, Began: -1500 * time.Millisecond}}
	write := logs{{Key: &signal.Key{Origin: etcd, Kind: catalog.SlowInEtcd}, Count: 1, VerySlow: 1, Seconds: 2.5, Longest: 2.5, Late: 1.5, Began: -2500 * time.Millisecond}}
	// That is six in three minutes, and three.
	for every, want := range map[time.Duration]catalog.Severity{32 * time.Second: catalog.Critical, 70 * time.Second: catalog.Warning} {
		end := start + 15*time.Minute
		if got := slices.Concat(sync.repeated(start, end, 2*time.Second), write.repeated(start, end, every)).judged(); len(got) != 1 || got[0].Severity != want {
			t.Errorf("one each %v gives %+v, want one incident that is %s", every, got, want)
		}
	}
}

// tracedLists are one client's, so many at once for a minute, each of which takes so long.
func tracedLists(agent string, atOnce int64, took signal.Seconds) logs {
	const start = 1_800_000_000 * time.Second
	key := signal.Key{Origin: signal.Origin{Program: catalog.Apiserver}, Kind: catalog.HeavyList, Actor: agent, Verb: "list", Resource: "secrets"}
	all := took * signal.Seconds(atOnce)
	return logs{{Key: new(key), Count: atOnce, Seconds: all, Longest: took, Late: all / 2, Began: -took.Duration()}}.repeated(start, start+time.Minute, 0)
}

func TestWithTracesAloneListsThatPileUpAreAnIncident(t *testing.T) {
	for _, c := range []struct {
		agent  string
		atOnce int64
		want   []string
	}{{"indexer", 30, []string{"expensive_lists indexer"}}, {"indexer", 3, nil}, {"kubelet", 30, nil}} {
		if got := names(tracedLists(c.agent, c.atOnce, 3).judged()); !slices.Equal(got, c.want) {
			t.Errorf("%d lists at once by %s give %q, want %q", c.atOnce, c.agent, got, c.want)
		}
	}
}

func TestNobodyIsToldToScaleTheControllerManagerDown(t *testing.T) {
	if got := tracedLists("kube-controller-manager", 5, 35).judged(); len(got) != 1 || !strings.HasPrefix(got[0].Next, "It is part of the cluster") {
		t.Errorf("%+v", got)
	}
}
