package report_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestStallsMatchTheInjectedPauses(t *testing.T) {
	const margin = 0.3
	stalls, pauses := build(options{}, string(testlog.Read(t, testlog.Faults))).Stalls, 0
	for _, pause := range testlog.Expect(t, testlog.Faults).Injected.EtcdOutages {
		if pause.How != "paused" {
			continue
		}
		pauses++
		i := slices.IndexFunc(stalls, func(s tables.Stall) bool { return s.Start.Sub(pause.Start).Abs().Seconds() <= margin })
		if i < 0 || math.Abs(float64(stalls[i].Seconds)-pause.Seconds) > margin {
			t.Errorf("no stall matches the pause %+v: %+v", pause, stalls)
			continue
		}
		t.Logf("%.1f s pause: start off by %v, length by %.3f s", pause.Seconds, stalls[i].Start.Sub(pause.Start), float64(stalls[i].Seconds)-pause.Seconds)
	}
	wantEqual(t, "pauses", pauses, 5)
}

func TestAStallKnowsWhomItHit(t *testing.T) {
	registration := line("I", 105, "Adding GroupVersion example.com v1 to ResourceManager")
	r := build(options{}, start(0, "v1.28.13")+
		// The list ends before any stall is known, and the third wait joins the first two.
		slowList(100, 0.9, "lister")+slowGet(100, 1, "first")+slowGet(103, 1, "second")+slowGet(100.5, 4, "second")+
		strings.Repeat(registration, 3)+slowList(110, 1, "bystander")+slowGet(1000, 1, "later"))
	if len(r.Stalls) != 2 {
		t.Fatalf("stalls = %+v, want two", r.Stalls)
	}
	s := r.Stalls[0]
	wantEqual(t, "seconds", s.Seconds, 4.5)
	wantShares(t, "clients", s.Clients, tables.Share{Name: "second", Count: 2}, tables.Share{Name: "lister", Count: 1}, tables.Share{Name: "first", Count: 1})
	wantShares(t, "resources", s.Resources, tables.Share{Name: "pods", Count: 3}, tables.Share{Name: "secrets", Count: 1})
	wantShares(t, "meanwhile", s.Meanwhile, tables.Share{Name: "api_registered", Count: 3})
	wantEqual(t, "evidence", s.Evidence.AuditID, "id-100.5")
	wantShares(t, "clients of the later stall", r.Stalls[1].Clients, tables.Share{Name: "later", Count: 1})
	wantShares(t, "meanwhile, later", r.Stalls[1].Meanwhile)
}

func TestStallsThatMergeLateKeepTheirRequests(t *testing.T) {
	// The long wait joins the first two stalls.
	r := build(options{}, slowGet(0, 1, "a")+slowGet(5, 1, "b")+line("I", 130, "Quiet")+slowGet(0.5, 140, "c"))
	wantEqual(t, "stalls", len(r.Stalls), 1)
	wantShares(t, "clients", r.Stalls[0].Clients, tables.Share{Name: "a", Count: 1}, tables.Share{Name: "b", Count: 1}, tables.Share{Name: "c", Count: 1})
}

func TestAWindowTakesInTheStallThatIsLoggedAfterIt(t *testing.T) {
	r := build(options{Window: tables.Window{Since: after(102), Until: after(103)}}, slowGet(50, 1, "x")+slowGet(100, 8, "x")+slowGet(200, 1, "x"))
	wantEqual(t, "totals", r.Totals, tables.Totals{Records: 1, SlowRequests: 1, SlowRequestSeconds: 8, Stalls: 1, StallSeconds: 8})
}

func TestAWindowTakesAStallWhole(t *testing.T) {
	log := string(testlog.Read(t, testlog.Faults))
	stalls := build(options{}, log).Stalls
	for _, want := range stalls {
		end := want.Start.Add(time.Duration(float64(want.Seconds)*float64(time.Second)) - time.Millisecond)
		if got := build(options{Window: tables.Window{Since: end, Until: end}}, log).Stalls; len(got) != 1 || !reflect.DeepEqual(got[0], want) {
			t.Errorf("its last moment gives\n%+v, want\n%+v", got, want)
		}
	}
	wantEqual(t, "stalls", len(stalls), 7)
}

func TestSeveralApiserversShareOneTimeLine(t *testing.T) {
	r := build(options{}, slowGet(10, 1, "x")+slowGet(30, 1, "x"), slowGet(10.5, 2, "x"))
	var order []string
	for _, s := range r.Stalls {
		order = append(order, s.Apiserver)
	}
	wantEqual(t, "order", strings.Join(order, " "), "b.log a.log")
	wantEqual(t, "hit by the first", strings.Join(r.Stalls[0].Apiservers, " "), "a.log b.log")
	wantEqual(t, "seconds", r.Totals.StallSeconds, 3.5)
}

func TestTimeMayJumpBack(t *testing.T) {
	r := build(options{}, slowGet(3600, 1, "late")+slowGet(0, 2, "early")+slowGet(3600, 1, "again"))
	wantEqual(t, "jumps", r.Apiservers[0].TimeJumps, 1)
	wantEqual(t, "stalls", len(r.Stalls), 3)
	for i, client := range []string{"early", "late", "again"} {
		wantShares(t, "clients", r.Stalls[i].Clients, tables.Share{Name: client, Count: 1})
	}
	if text := textOf(t, r); !strings.Contains(text, "jumps back once") {
		t.Errorf("the report does not tell of the jump:\n%s", text)
	}
}
