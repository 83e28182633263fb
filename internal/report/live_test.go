package report

import (
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

func TestAnIncidentIsOverOnlyIfItsEndWouldHaveShown(t *testing.T) {
	end := time.Date(2026, time.April, 8, 12, 0, 0, 0, time.UTC)
	after := func(d time.Duration) signal.Time { return signal.Time{Time: end.Add(d)} }
	incident := &diagnosis.Incident{Start: after(-time.Minute), End: after(0), Inner: diagnosis.Inner{Quiet: 20 * time.Second}}
	for name, c := range map[string]struct {
		now, until, heard signal.Time
		state             LogState
		ongoing, over     bool
	}{
		"just now":                  {now: after(5 * time.Second), state: LogFollowed, ongoing: true},
		"a while ago":               {now: after(time.Minute), state: LogFollowed, over: true},
		"the audit log stops in it": {now: after(time.Minute), heard: after(time.Second), state: LogFollowed},
		"the audit log goes on":     {now: after(time.Minute), heard: after(time.Minute), state: LogFollowed, over: true},
		"the log is gone":           {now: after(time.Minute), state: LogMissing},
		"the window ends in it":     {now: after(time.Hour), until: after(time.Second), state: LogFollowed},
		"the window outlasts it":    {now: after(time.Hour), until: after(time.Minute), state: LogFollowed, over: true},
	} {
		r := &Report{Tables: &tables.Tables{Until: c.until}, Summary: tables.New(&analysis.Analysis{Sources: []*analysis.Source{{Kind: frame.Audit, Last: c.heard.Time}}}, tables.Options{})}
		if r.Follow(Live{Now: c.now, Logs: []FollowedLog{{State: c.state}}}); r.IsOngoing(incident) != c.ongoing || r.IsOver(incident) != c.over {
			t.Errorf("%s: ongoing is %v, and over %v", name, r.IsOngoing(incident), r.IsOver(incident))
		}
	}
}

func TestTheLiveVerdictLeadsWithWhatGoesOn(t *testing.T) {
	now := time.Date(2026, time.April, 8, 12, 0, 0, 0, time.UTC)
	ended := func(cause catalog.Cause, ago time.Duration) diagnosis.Incident {
		end := signal.Time{Time: now.Add(-ago)}
		return diagnosis.Incident{Cause: cause, Severity: catalog.Critical, Start: end, End: end, Inner: diagnosis.Inner{Quiet: 20 * time.Second}}
	}
	const unseen = " Without the audit log, floods, write loops and slow logins do not show."
	old, current := ended(catalog.EtcdDisk, time.Hour), ended(catalog.StorageSlow, time.Second)
	for want, c := range map[string]struct {
		incidents []diagnosis.Incident
		state     LogState
		until     time.Time
	}{
		"Problems: slow storage. Over: slow disk under etcd.":               {incidents: []diagnosis.Incident{old, current}, state: LogFollowed},
		"Problems: slow storage.":                                           {incidents: []diagnosis.Incident{ended(catalog.StorageSlow, time.Hour), current}, state: LogFollowed},
		"No problem now. Over: slow disk under etcd." + unseen:              {incidents: []diagnosis.Incident{old}, state: LogFollowed},
		"Over: slow disk under etcd.":                                       {incidents: []diagnosis.Incident{old}, state: LogFollowed, until: now.Add(-time.Minute)},
		"Cannot tell: the etcd log is missing. Over: slow disk under etcd.": {incidents: []diagnosis.Incident{old}, state: LogMissing},
	} {
		logs := &analysis.Analysis{Sources: []*analysis.Source{{Kind: frame.Etcd, Last: now.Add(-time.Minute)}}}
		r := &Report{Incidents: c.incidents, Tables: &tables.Tables{Until: signal.Time{Time: c.until}}, Summary: tables.New(logs, tables.Options{})}
		if r.Follow(Live{Now: signal.Time{Time: now}, Logs: []FollowedLog{{Kind: "etcd", State: c.state}}}); r.Verdict != (Verdict{StatusProblems, want}) {
			t.Errorf("the verdict is %q, want %q", r.Verdict, want)
		}
	}
}
