package diagnosis_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// That a capture by itself gives what was injected is tested with the report. Here it is changed in ways that must not matter.

func TestCalmOrNoiseAroundAFaultChangesNothing(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture, random *rand.Rand) {
		const around, week = 8 * time.Minute, 7 * 24 * time.Hour
		want := c.judged()
		from, to := c.span()
		variants := map[string]logs{"noise before and after": slices.Concat(noise(random, c.logs, from-around, from, 1, 1), noise(random, c.logs, to, to+around, 1, 1))}
		if calm := c.calm(); len(calm) > 0 {
			variants["a week of calm"] = slices.Concat(calm.repeated(from-week, from-time.Minute, 6*time.Hour), calm.repeated(to+time.Minute, to+week, 6*time.Hour))
			variants["calm and noise"] = slices.Concat(calm.repeated(from-around, from, 0), noise(random, c.logs, from-around, to+around, 1, 1))
		}
		for name, more := range variants {
			// The judge steps at whole minutes, so the fault falls anywhere between two steps.
			by := time.Duration(random.IntN(60)) * time.Second
			got := slices.Concat(c.logs, more).shifted(by).judged()
			if !slices.Equal(names(got), names(want)) {
				t.Errorf("%s, %v later: %q, want %q", name, by, names(got), names(want))
				continue
			}
			for _, i := range want {
				if !slices.ContainsFunc(got, func(g diagnosis.Incident) bool {
					return g.Cause == i.Cause && (g.Start.Sub(i.Start.Time)-by).Abs() <= 5*time.Second
				}) {
					t.Errorf("%s, %v later: %s no longer starts at %v: %v", name, by, i.Cause, i.Start, got[0].Start)
				}
			}
		}
	})
}

func TestOneStrayLineChangesNoCauseOrCulprit(t *testing.T) {
	const tries = 8
	strays := map[catalog.Program][]catalog.Kind{
		catalog.Etcd: {catalog.SlowSync, catalog.SlowConsensus, catalog.SlowReadIndex, catalog.LateHeartbeat, catalog.Election, catalog.PeerLost, catalog.SlowInEtcd, catalog.LargeRead, catalog.Defragmented},
		catalog.Apiserver: {
			catalog.DialFailed, catalog.EtcdTimedOut, catalog.NoLeader, catalog.WebhookClosed, catalog.WebhookOpen, catalog.SlowWebhook, catalog.TunnelFailed, catalog.APIFailed,
			catalog.BadCredentials, catalog.LoginFailed, catalog.AuthorizerFailed, catalog.ConversionFailed, catalog.DecryptionFailed, catalog.CheckFailed, catalog.UnknownError,
		},
		catalog.Audit: {catalog.InQueue, catalog.InAuthorization, catalog.Computing, catalog.HeavyList, catalog.Throttled, catalog.Forbidden, catalog.Failed},
	}
	slow := []catalog.Kind{
		catalog.SlowSync, catalog.SlowConsensus, catalog.SlowInEtcd, catalog.LargeRead, catalog.Defragmented, catalog.SlowWebhook,
		catalog.InQueue, catalog.InAuthorization, catalog.Computing, catalog.HeavyList,
	}
	eachCapture(t, func(t *testing.T, c *capture, random *rand.Rand) {
		want := names(c.judged())
		from, to := c.span()
		if len(c.Incidents) > 0 {
			from, to = moment(c.Incidents[0].Start), moment(c.Incidents[0].End)
		}
		for try := range tries {
			s := signal.Cell{Key: new(signal.Key), Count: 1, Last: from + time.Duration(random.Int64N(int64(to-from)))}
			s.Program, s.Kind = catalog.Etcd, catalog.SlowSync
			if try > 1 {
				s.Program = []catalog.Program{catalog.Etcd, catalog.Apiserver, catalog.Audit}[random.IntN(3)]
				s.Kind = strays[s.Program][random.IntN(len(strays[s.Program]))]
			}
			// The first is in the log of another member.
			if s.Log = "other.log"; try > 0 {
				s.Origin = c.where(func(other *signal.Cell) bool { return other.Program == s.Program })[0].Origin
			}
			if s.Subject = "stray"; s.Program == catalog.Audit {
				s.Actor, s.Subject = "stray", ""
			}
			if slices.Contains(slow, s.Kind) {
				s.Seconds = 1 + signal.Seconds(random.Float64())
				s.Longest, s.Late = s.Seconds, s.Seconds-1
			}
			s.Began, s.At = s.Last-s.Seconds.Duration(), signal.Place{Time: s.Last}
			if got := names(append(slices.Clone(c.logs), s).judged()); !slices.Equal(got, want) {
				t.Errorf("%s of %v in %s, %v into it: %q, want %q", s.Kind, s.Seconds, s.Log, s.Last-from, got, want)
			}
		}
	})
}

func TestAHealthyNodeOrMoreBystandersChangeNoCauseOrCulprit(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture, _ *rand.Rand) {
		found := c.judged()
		from, to := c.span()
		healthy := read(t, "healthy").calm().repeated(from, to, 0)
		for _, program := range []catalog.Program{catalog.Apiserver, catalog.Etcd} {
			healthy = append(healthy, signal.Cell{Key: &signal.Key{Origin: signal.Origin{Program: program}, Kind: catalog.Alive}, Count: 1, Began: from, Last: from})
		}
		for name, changed := range map[string]logs{
			"a healthy node": slices.Concat(c.logs, healthy.each(func(s *signal.Cell) { s.Node, s.Log = "second", "second/"+s.Log })),
			"ten times the bystanders": c.each(func(s *signal.Cell) {
				bystander := s.Actor != "" && s.Kind != catalog.Rewrites && s.Kind != catalog.Change && !slices.ContainsFunc(found, func(i diagnosis.Incident) bool { return i.Culprit == s.Actor })
				if bystander || slices.Contains([]catalog.Kind{catalog.Alive, catalog.SlowInEtcd, catalog.SlowWebhook}, s.Kind) {
					if s.Count, s.Seconds, s.Late = 10*s.Count, 10*s.Seconds, 10*s.Late; s.Actor != "" {
						// They are many, and none of them does more than it did.
						s.Actor = "(other)"
					}
				}
			}),
		} {
			if got := names(changed.judged()); !slices.Equal(got, names(found)) {
				t.Errorf("%s: %q, want %q", name, got, names(found))
			}
		}
	})
}

func TestAMemberThatHasLongBeenAwayExplainsNoNewFault(t *testing.T) {
	for _, name := range []string{"request-flood", "webhook-slow", "watch-storm", "authn-webhook", "apiserver-paused", "etcd-disk-mild"} {
		c := read(t, name)
		from, to := c.span()
		lost := signal.Key{Origin: signal.Origin{Program: catalog.Etcd, Log: "other.log"}, Kind: catalog.PeerLost, Subject: "10.0.0.13:2380"}
		want := append(names(c.judged()), "etcd_unavailable "+lost.Subject)
		slices.Sort(want)
		if got := names(slices.Concat(c.logs, logs{{Key: new(lost), Count: 1}}.repeated(from-3*time.Minute, to, 4*time.Second)).judged()); !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}

func TestTheOrderOfTheRulesChangesNothing(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture, random *rand.Rand) {
		for want, try := c.all(), 0; try < 3; try++ {
			if got := c.all(func(j *diagnosis.Judge) { j.ShuffleRules(random) }); !reflect.DeepEqual(got, want) {
				t.Fatalf("%+v\nwant %+v", got, want)
			}
		}
	})
}

func TestAnIncidentsFiguresAreItsOwn(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture, random *rand.Rand) {
		other := read(t, "webhook-down")
		if slices.ContainsFunc(c.judged(), func(i diagnosis.Incident) bool { return i.Cause == catalog.AdmissionWebhook }) {
			other = read(t, "etcd-disk")
		}
		_, end := c.span()
		start, _ := other.span()
		both := slices.Concat(c.logs, other.shifted(end-start+time.Duration(20+random.IntN(20))*time.Minute)).judged()
		for _, want := range c.judged() {
			i := slices.IndexFunc(both, func(i diagnosis.Incident) bool { return i.ID == want.ID })
			if i < 0 || both[i].Hit != want.Hit || !reflect.DeepEqual(both[i].Evidence, want.Evidence) || !reflect.DeepEqual(both[i].Effects, want.Effects) {
				t.Errorf("beside a later fault it is %+v\nwant %+v", both, want)
			}
			var suffered int64
			for _, s := range c.between(signal.MomentOf(want.Start.Add(-2*time.Second)), signal.MomentOf(want.End.Add(time.Minute))) {
				if slices.Contains(catalog.Requests, s.Kind) && s.Actor != "" {
					suffered += s.Count
				}
			}
			if want.RequestsHit > suffered {
				t.Errorf("%s hit %d requests, but only %d suffered in its time", want.Cause, want.RequestsHit, suffered)
			}
		}
	})
}
