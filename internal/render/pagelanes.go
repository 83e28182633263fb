package render

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

const (
	// outagePause is how long a failure must stay away for the next to begin another outage.
	outagePause = 30 * time.Second
	// etcdPause is shorter, as etcd's events are to show in what order things happened.
	etcdPause = 2 * time.Second
	// mostOutages is for each topic.
	mostOutages = 400
)

// routine is what a healthy controller manager or scheduler logs too.
var routine = []analysis.ControllerEvent{analysis.ControllerStarted, analysis.ControllerStopped, analysis.LeaseAcquired, analysis.CallFailed, analysis.Throttled}

// lane is the part of the time line that one program's log has. Before First, in its Breaks and after Last nothing is known of it.
type lane struct {
	Kind   string        `json:"kind"`
	Name   string        `json:"name"`
	Node   string        `json:"node"`
	First  pageTime      `json:"first"`
	Last   pageTime      `json:"last"`
	Breaks [][2]pageTime `json:"breaks"`
	Traced bool          `json:"traced"`

	source *analysis.Source
}

// event is a bar in one or more lanes. Its Kind says in which strip, and in what colour.
type event struct {
	Kind  string          `json:"kind"`
	Lanes []int           `json:"lanes"`
	Start pageTime        `json:"start"`
	End   pageTime        `json:"end"`
	Title string          `json:"title"`
	Notes []string        `json:"notes,omitempty"`
	Quote string          `json:"quote,omitempty"`
	Count int64           `json:"count"`
	At    signal.Evidence `json:"at"`

	// These are for the filters.
	Clients   []tables.Share `json:"clients,omitempty"`
	Resources []tables.Share `json:"resources,omitempty"`
	Webhook   []string       `json:"webhook,omitempty"`
	Cause     []string       `json:"cause,omitempty"`
}

func (b *pageBuilder) addLanes() {
	for _, kind := range []frame.Kind{frame.Apiserver, frame.Etcd, frame.ControllerManager, frame.Scheduler, frame.Audit} {
		for _, s := range b.Summary.Analysis().Of(kind) {
			node := b.Summary.Policy.Show(catalog.NodeName, s.Node())
			b.data.Lanes = append(b.data.Lanes, lane{Kind: tables.LogKinds[kind], Name: b.NameOf(s), Node: node, First: b.time(s.First), Last: b.time(s.Last), source: s})
		}
	}
	b.addRuns()
	b.addStalls()
	b.addWebhookOutages()
	b.addOutages(tables.Errors, tables.ByNames(1), func(t *tables.Tally) event { return event{Kind: "error", Title: "Error: " + t.Name(0)} })
	b.addOutages(tables.Deaths, tables.ByNames(1), func(*tables.Tally) event { return event{Kind: "crash", Title: "The apiserver died"} })
	b.addOutages(tables.Faults, where(3, func(t *tables.Tally) bool { return t.Name(3) == "" && !isWebhookFault(t) }), func(t *tables.Tally) event {
		return event{Kind: "error", Title: joinNames(t.Name(2), t.Name(0), t.Name(1))}
	})
	b.addOutages(tables.EtcdEvents, where(3, nil), func(t *tables.Tally) event {
		usual := slices.Contains([]etcdlog.Kind{etcdlog.Compacted, etcdlog.Started, etcdlog.Stopping, etcdlog.ClientRejected}, etcdlog.Kind(t.Name(1)))
		return programEvent(t, usual || t.Name(2) == tables.Ordinary, t.Name(1), t.Name(0))
	})
	b.addOutages(tables.ControllerEvents, where(2, nil), func(t *tables.Tally) event {
		return programEvent(t, slices.Contains(routine, analysis.ControllerEvent(t.Name(0))), t.Name(0), t.Name(1))
	})
	b.addOutages(tables.EtcdRequests, func(*tables.Tally) string { return "all" }, func(*tables.Tally) event {
		return event{Kind: "etcd_slow", Title: "Slow requests in etcd"}
	})
	slices.SortStableFunc(b.data.Events, func(a, b event) int { return cmp.Compare(a.Start, b.Start) })
}

func programEvent(t *tables.Tally, isRoutine bool, what, detail string) event {
	return event{Kind: map[bool]string{true: "routine", false: "trouble"}[isRoutine], Title: joinNames(tables.LogKinds[t.Source.Kind], strings.ReplaceAll(what, "_", " "), detail)}
}

func (b *pageBuilder) laneOf(source *analysis.Source) int {
	return slices.IndexFunc(b.data.Lanes, func(l lane) bool { return l.source == source })
}

// addRuns relies on the apiservers' lanes coming first, in their order.
func (b *pageBuilder) addRuns() {
	for i, a := range b.Apiservers {
		l := &b.data.Lanes[i]
		l.Traced = a.TracesConfirmed
		for _, gap := range a.Breaks {
			l.Breaks = append(l.Breaks, [2]pageTime{b.time(gap.Start), b.time(gap.End)})
		}
		for _, run := range a.Runs {
			at, title := b.time(run.Start.Time), "The apiserver started"
			e := event{Kind: "start", Lanes: []int{i}, Start: at, End: at, At: b.cite(b.Evidence(tables.PlaceOf(run.Start), ""))}
			if run.Follows == analysis.Restart || run.Follows == analysis.RestartByFile {
				if title = "The apiserver restarted"; run.Abrupt {
					e.Notes = []string{"No orderly shutdown is logged before it."}
				}
			} else if run.Version == "" {
				continue
			}
			e.Title = joinNames(title, signal.Clean(run.Version))
			b.data.Events = append(b.data.Events, e)
		}
	}
}

func (b *pageBuilder) addStalls() {
	const most = 5
	for _, s := range b.Stalls {
		e := event{
			Kind: "stall", Lanes: []int{}, Start: b.time(s.Start.Time), End: b.time(s.Start.Add(s.Seconds.Duration())), Count: s.Requests, Clients: s.Clients, Resources: s.Resources,
			Title: "Storage stalled", Notes: []string{"It hit the apiserver's own work."}, At: b.cite(s.Evidence), Cause: []string{analysis.CauseStorage.String()},
		}
		for i, a := range b.Apiservers {
			if len(b.Apiservers) == 1 || slices.Contains(s.Apiservers, a.Name) {
				e.Lanes = append(e.Lanes, i)
			}
		}
		if s.Requests > 0 {
			e.Notes = []string{"It hit " + tables.ListShares(s.Clients, most) + ", on " + tables.ListShares(s.Resources, most) + "."}
		}
		if others := s.Others(); others != "" {
			e.Notes = append(e.Notes, "It came along with "+others+".")
		}
		b.data.Events = append(b.data.Events, e)
	}
}

func (b *pageBuilder) addWebhookOutages() {
	outage := func(kind, title, webhook string) event {
		return event{Kind: kind, Title: title, Webhook: []string{webhook}, Cause: []string{analysis.CauseWebhook.String()}}
	}
	b.addOutages(tables.WebhookFailures, tables.ByNames(3), func(t *tables.Tally) event {
		return outage("failed_"+t.Name(1), "Webhook "+t.Name(0)+" failed "+t.Name(1)+": "+strings.ReplaceAll(t.Name(2), "_", " "), t.Name(0))
	})
	// The apiserver's log has told of its admission webhooks above.
	b.addOutages(tables.Faults, where(3, func(t *tables.Tally) bool {
		return isWebhookFault(t) && (t.Name(2) != string(parser.FaultAdmissionWebhook) || len(b.WebhookFailures) == 0)
	}), func(t *tables.Tally) event {
		kind := "failed_closed"
		if t.Name(1) == analysis.FailedOpen {
			kind = "failed_open"
		}
		return outage(kind, joinNames(t.Name(2), t.Name(0), t.Name(1)), t.Name(0))
	})
}

func (b *pageBuilder) addOutages(topic tables.Topic, by func(*tables.Tally) string, describe func(*tables.Tally) event) {
	pause := outagePause
	if topic == tables.EtcdEvents || topic == tables.EtcdRequests {
		pause = etcdPause
	}
	for _, t := range b.Summary.Outages(topic, by, pause, mostOutages) {
		e, o := describe(t), b.Occurrences(t)
		e.Lanes, e.Start, e.End = []int{b.laneOf(t.Source)}, b.micros(t.Began), b.micros(t.Last.Micros)
		if e.Count, e.Quote, e.At = t.Count, o.Text, b.cite(o.First); t.Longest > 0 {
			e.Notes, e.At = []string{"The slowest took " + wording.Seconds(float64(t.Longest)) + "."}, b.cite(b.Evidence(t.Slowest, t.AuditID))
		}
		b.data.Events = append(b.data.Events, e)
	}
}

// where tells apart by their first n names the tallies that keep chooses.
func where(n int, keep func(*tables.Tally) bool) func(*tables.Tally) string {
	names := tables.ByNames(n)
	return func(t *tables.Tally) string {
		if keep != nil && !keep(t) {
			return ""
		}
		return names(t)
	}
}

func isWebhookFault(t *tables.Tally) bool { return strings.HasSuffix(t.Name(2), "_webhook") }

func joinNames(names ...string) string {
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), ": ")
}
