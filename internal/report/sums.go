package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// These findings sum up the tables of the whole window in a sentence each.

func (j finder) at(place analysis.Place) signal.Evidence {
	return j.Evidence(tables.PlaceOf(place), "")
}

// ofRuns sums up the starts of some runs, or their shutdowns, within the window.
func (j finder) ofRuns(shutdowns bool, keep func(*analysis.Run) bool) (all tables.Occurrences) {
	for _, a := range j.Apiservers {
		for _, run := range a.Runs {
			place := run.Start
			if shutdowns {
				place = run.Shutdown
			}
			if place.File != nil && keep(run) && j.Summary.Window.Touches(place.Time, place.Time) {
				all.Merge(tables.Occurrences{Count: 1, First: j.at(place), Last: j.at(place)})
			}
		}
	}
	return all
}

func (j finder) parallel() tables.Occurrences {
	return j.ofRuns(false, func(run *analysis.Run) bool { return run.Follows == analysis.Parallel })
}

func (j finder) total(topic tables.Topic) tables.Occurrences {
	return j.Occurrences(tables.Total(j.Summary.Slices, topic, nil))
}

func (j finder) often(o tables.Occurrences) string { return wording.Times(o.Count) + " " + j.During(o) }

func (j finder) runs() {
	o := j.total(tables.Deaths)
	j.sum("crash", "a fatal line", o, strings.TrimSpace("An apiserver's log has a fatal line "+j.often(o)+". "+o.Text), slices.Collect(maps.Keys(catalog.Triggers))...)
	o = j.ofRuns(false, func(run *analysis.Run) bool { return run.Version != "" && !run.Served })
	j.sum("never_served", "a start that did not finish", o, "An apiserver started "+j.often(o)+" without the log showing that it began to serve.",
		catalog.DialFailed, catalog.NotServing, catalog.Died, catalog.Killed)

	o = j.ofRuns(false, (*analysis.Run).IsRestart)
	abrupt := j.ofRuns(false, func(run *analysis.Run) bool { return run.IsRestart() && run.Abrupt }).Count
	unseen := j.ofRuns(false, func(run *analysis.Run) bool { return run.Follows == analysis.RestartByFile }).Count
	if summary := "An apiserver restarted " + j.often(o) + "." + nameIf(unseen > 0, " Where the start itself is not in the log, it may have been earlier."); abrupt > 0 {
		j.sum("restarts", "a restart without a shutdown", o, summary+" No orderly shutdown is logged before "+wording.Count(abrupt, "restart")+".", catalog.Died, catalog.Killed)
	} else {
		j.sum("restarts", "", o, summary, catalog.Stopped)
	}
	// The others are those of the restarts.
	if stops := j.ofRuns(true, func(*analysis.Run) bool { return true }); stops.Count > o.Count-abrupt {
		j.sum("shutdown", "", stops, "An apiserver began an orderly shutdown "+j.often(stops)+".")
	}
	var earlier int64
	for _, a := range j.Apiservers {
		earlier += a.EarlierRestarts
	}
	j.sum("earlier_restarts", "", tables.Occurrences{Count: earlier}, "By the kubelet's file names, "+wording.Count(earlier, "restart")+" came before the log begins.")
}

var waits = []catalog.Kind{catalog.InStorage, catalog.InWebhook, catalog.InQueue, catalog.Computing, catalog.Elsewhere, catalog.SlowList, catalog.HeavyList}

func (j finder) slowness() {
	const threshold = " took 500" + wording.Nbsp + "ms or more"
	if len(j.Stalls) > 0 {
		worst := slices.MaxFunc(j.Stalls, func(a, b tables.Stall) int { return cmp.Compare(a.Seconds, b.Seconds) })
		summary := fmt.Sprintf("Storage stalled %s for %s in all, the longest for %s at %s", wording.Times(j.Totals.Stalls), j.Totals.StallSeconds, worst.Seconds, j.Clock(worst.Start))
		if others := worst.Others(); others != "" {
			summary += ", along with " + others
		}
		j.sum("storage_stalls", "brief storage stalls", tables.Occurrences{Count: 1, First: j.Stalls[0].Evidence, Last: j.Stalls[len(j.Stalls)-1].Evidence}, summary+".", waits...)
	}
	if all := tables.Total(j.Summary.Slices, tables.SlowRequests, nil); all.Count > 0 {
		var shares []string
		for _, c := range j.Causes {
			if c.Seconds >= all.Seconds/20 {
				shares = append(shares, wording.Percent(float64(c.Seconds), float64(all.Seconds))+" was "+tables.CauseNames[c.Cause])
			}
		}
		summary := fmt.Sprintf("%s"+threshold+", %s in all and up to %s. Of that time, %s.", wording.Count(all.Count, "request"), all.Seconds, all.Longest, wording.List(shares, len(shares)))
		if undivided := j.Totals.UndividedSeconds; undivided >= all.Seconds/5 {
			summary += fmt.Sprintf(" In %s of it, storage and writing the response cannot be told apart without the audit log or --vmodule=trace=4.", undivided)
		}
		j.sum("slow_requests", "a few slow requests", j.Occurrences(all), summary, waits...)
	}
	// A leader tries to renew its lease every two seconds. Those with * are heartbeats.
	late := tables.Total(j.Summary.Slices, tables.Leases, func(t *tables.Tally) bool { return t.Longest > 2 && !strings.HasSuffix(t.Name(0), "*") })
	j.sum("slow_leases", "slow leases", j.Occurrences(late), fmt.Sprintf("Requests for leaders' leases waited up to %s. A leader steps down after 10"+wording.Nbsp+"s.", late.Longest), waits...)
	o := j.total(tables.WebhookCalls)
	j.sum("slow_webhooks", "slow webhooks", o, wording.Count(o.Count, "webhook call")+threshold+".", catalog.SlowWebhook)
	// The requests or stalls may be the same trouble.
	if own := tables.Total(j.Summary.Slices, tables.Operations, nil); own.Longest > 1+tables.Total(j.Summary.Slices, tables.SlowRequests, nil).Longest || own.Count > j.Totals.SlowRequests+j.Totals.Stalls {
		j.sum("slow_operations", "slow internal work", j.Occurrences(own), fmt.Sprintf("The apiserver's own work was slow %s, for up to %s.", wording.Times(own.Count), own.Longest), waits...)
	}
}

// gather sums up the rows that name gives a name, and lists the first few.
func gather[Row any](rows []Row, name func(Row) (string, tables.Occurrences)) (all tables.Occurrences, list string) {
	var shares []tables.Share
	for _, row := range rows {
		if name, o := name(row); name != "" {
			all.Merge(o)
			shares = append(shares, tables.Share{Name: name, Count: o.Count})
		}
	}
	return all, tables.ListShares(tables.SumShares(shares), 4)
}

func nameIf(keep bool, name string) string {
	if keep {
		return name
	}
	return ""
}

func (j finder) webhooks() {
	for _, f := range []struct {
		policy, kind, topic, summary string
		signal                       catalog.Kind
	}{
		{tables.PolicyClosed, "webhook_failed_closed", "requests rejected by failing webhooks", "A failing webhook rejected a request", catalog.WebhookClosed},
		{tables.PolicyOpen, "webhook_failed_open", "webhooks that failed open", "A request went on without a failing webhook", catalog.WebhookOpen},
		{tables.PolicyUnknown, "webhook_failed", "failed webhook calls", "A webhook failed, under a policy that the log does not tell,", catalog.WebhookOpen},
		{"", "webhook_canceled", "canceled webhook calls", "A client left while its request waited for a webhook", catalog.WebhookCanceled},
	} {
		o, list := gather(j.WebhookFailures, func(w tables.WebhookFailure) (string, tables.Occurrences) {
			return nameIf(nameIf(!w.Canceled(), w.Policy) == f.policy, w.Webhook), w.Occurrences
		})
		j.sum(f.kind, f.topic, o, f.summary+" "+j.often(o)+": "+list+".", f.signal)
	}
	o, list := gather(j.WebhookDenials, func(d tables.NamedOccurrences) (string, tables.Occurrences) { return d.Name, d.Occurrences })
	j.sum("webhook_denials", "", o, "Webhooks denied a request "+j.often(o)+", as they may be meant to: "+list+".")
}

func (j finder) failures() {
	stated := append(slices.Collect(maps.Keys(catalog.Triggers)), catalog.EtcdTimedOut, catalog.NoLeader, catalog.DatastoreFailed, catalog.TimedOut, catalog.CheckFailed, catalog.EtcdCheckFailed)
	o, list := gather(j.Errors, func(e tables.NamedOccurrences) (string, tables.Occurrences) {
		return nameIf(tables.IsEtcdError(e.Name), e.Name), e.Occurrences
	})
	j.sum("etcd_errors", "etcd errors", o, "Calls or connections to etcd failed "+j.often(o)+", retries included: "+list+".", stated...)
	o, list = gather(j.Errors, func(e tables.NamedOccurrences) (string, tables.Occurrences) {
		return nameIf(!tables.IsEtcdError(e.Name), e.Name), e.Occurrences
	})
	summary := "An apiserver logged an error " + j.often(o) + ": " + list + "."
	if checks, list := gather(j.Faults, func(f tables.Fault) (string, tables.Occurrences) {
		return nameIf(f.Kind == string(parser.FaultHealthCheck), strings.TrimSuffix(f.Subject+": "+f.Reason, ": ")), f.Occurrences
	}); checks.Count > 0 {
		summary += " These checks failed: " + list + "."
	}
	j.sum("errors", "errors", o, summary, stated...)
	// A message that has not yet gone on for long enough is no incident, and no sign of health.
	o, list = gather(j.Faults, func(f tables.Fault) (string, tables.Occurrences) {
		return nameIf(catalog.MessageNamed(f.Kind) != nil, f.Kind), f.Occurrences
	})
	j.sum("known_messages", "known failures", o, "The logs tell of a known failure "+j.often(o)+": "+list+".", stated...)
	o, _ = gather(j.UnexplainedErrors, func(m tables.Message) (string, tables.Occurrences) { return m.Name, m.Occurrences })
	j.sum("unexplained_errors", "errors without a logged cause", o, "An apiserver told of a failed request "+j.often(o)+", in several lines for each, but not why.", catalog.ByProduct)
	if j.EtcdTables != nil {
		troubles := []etcdlog.Kind{
			etcdlog.SlowFsync, etcdlog.LeaderChanged, etcdlog.LateHeartbeat, etcdlog.PeerLost, etcdlog.ClockDrift, etcdlog.CompactFailed,
			etcdlog.CertificateRejected, etcdlog.DatabaseFailed, etcdlog.Died,
		}
		o, list = gather(j.EtcdEvents, func(e tables.EtcdEvent) (string, tables.Occurrences) {
			return nameIf(slices.Contains(troubles, etcdlog.Kind(e.Name)), e.Name), e.Occurrences
		})
		j.sum("etcd_events", "warnings of etcd", o, "etcd logged trouble "+j.During(o)+": "+list+".", append(stated, catalog.SlowSync, catalog.LateHeartbeat)...)
	}
	if j.RequestTables != nil {
		o, list = gather(j.Refusals, func(r tables.Refusal) (string, tables.Occurrences) {
			return nameIf(r.Code == tables.Throttled, r.User), r.Occurrences
		})
		j.sum("throttled_requests", "throttled requests", o, "Flow control refused a request with 429 "+j.often(o)+": "+list+".", catalog.Throttled)
		o, list = gather(j.Refusals, func(r tables.Refusal) (string, tables.Occurrences) {
			return nameIf(r.Code == tables.Failed, r.User), r.Occurrences
		})
		j.sum("failed_requests", "failed requests", o, "A request got a server error "+j.often(o)+": "+list+".", append(waits, catalog.Failed)...)
	}
}

func (j finder) namespaces() {
	// A new apiserver creates these for itself.
	isNoise := func(m tables.Message) bool {
		return m.Last.Time.Sub(m.First.Time.Time) <= analysis.StartUp && (m.AtStartUp == m.Count || m.First.Time.Sub(j.First) <= analysis.StartUp) &&
			slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, m.Name)
	}
	if o, list := gather(j.MissingNamespaces, func(m tables.Message) (string, tables.Occurrences) { return nameIf(!isNoise(m), m.Name), m.Occurrences }); o.Count > 0 {
		j.add(Finding{
			Kind: "missing_namespaces", topic: "missing namespaces", Next: "If it goes on, create the namespace, or remove the workload that has outlived it.",
			Summary: "A namespace was not found " + j.often(o) + ": " + list + "." + nameIf(!j.hasLog("audit"), " Most such failures are fast and not logged."),
		}, o.First, o.Last)
	}
	o, list := gather(j.MissingNamespaces, func(m tables.Message) (string, tables.Occurrences) { return nameIf(isNoise(m), m.Name), m.Occurrences })
	j.sum("start_up_noise", "", o, "Start-up noise: namespaces were not found "+j.During(o)+", as is usual before a new cluster has made them: "+list+".")
}

func (j finder) unknownMessages() {
	f := Finding{Kind: "unknown_messages", topic: "messages of unknown meaning", Next: "Read them in the table of unknown warnings and errors."}
	o, list := gather(j.UnknownMessages, func(m tables.Message) (string, tables.Occurrences) {
		// One error again and again may be trouble that this report has no name for.
		if m.Level == parser.Error.String() && m.Count-m.AtStartUp-m.AtShutdown >= max(10, j.Totals.Records/4) {
			f.blind, f.topic = true, "much of the log is an error of unknown meaning"
		}
		return m.Name, m.Occurrences
	})
	if f.Summary = "The log has " + wording.Count(o.Count, "message") + " of warning level or above that this report does not know: " + list + "."; o.Count > 0 {
		j.add(f, j.UnknownMessages[0].First)
	}
}
