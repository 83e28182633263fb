package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// question is one that operators bring to these logs, with the table that answers it.
type question struct {
	ask string
	// unknown is the log that it takes, or a sentence on why these cannot tell. It is empty if they can.
	unknown string
	answer  section
}

const needsAudit, needsEtcd = "needs the audit log", "needs etcd's log"

// questionSections ends with the questions that got no table, so that a missing table is never taken for a zero.
func (r view) questionSections() (sections []section) {
	if r.RequestTables == nil && len(r.Logs) == 0 {
		return nil
	}
	rest := section{Title: "Other questions", Columns: []string{"Answer", "Question"}}
	for _, q := range slices.Concat(r.requestQuestions(), r.etcdQuestions()) {
		switch {
		case len(q.answer.Rows) > 0:
			sections = append(sections, q.answer)
		case q.ask == "":
		case q.unknown == "", q.unknown == needsAudit, q.unknown == needsEtcd:
			rest.Rows = append(rest.Rows, row{Cells: []string{cmp.Or(q.unknown, "none seen"), q.ask}})
		default:
			rest.Rows = append(rest.Rows, row{Cells: []string{"unknown", q.ask}, Notes: []string{q.unknown}})
		}
	}
	if r.Matches != nil {
		// Of all but one client, these tables say nothing.
		return sections
	}
	return append(sections, rest)
}

// requests words the tables of all requests, for the log that they came from.
type requests struct {
	view
	*tables.RequestTables
	// who is "User", or "Client" for request lines.
	who string
}

func (q requests) lacks(what string) bool { return slices.Contains(q.RequestsLack, what) }

func (r view) requestQuestions() []question {
	q := requests{r, cmp.Or(r.RequestTables, new(tables.RequestTables)), "User"}
	var noRequests, noAudit, reduced, noLists, noWebhooks string
	switch {
	case r.RequestTables == nil && slices.ContainsFunc(r.Logs, func(l tables.Log) bool { return l.Kind == "audit" }):
		noRequests = "The audit log has no finished request in this time."
	case r.RequestTables == nil:
		noRequests = needsAudit
	case q.RequestsFrom == tables.FromRequestLines:
		q.who, noAudit = "Client", needsAudit
	case r.Totals.SlowRequests == 0 && slices.ContainsFunc(q.Phases, func(p tables.CauseTime) bool { return p.Cause == "webhook" }):
		noWebhooks = "No call failed, but requests waited for a webhook. Only the apiserver's traces name a slow one."
	}
	if q.lacks(tables.LacksDurations) {
		// GKE's entries have no URI either, and the legacy format has no annotations or messages.
		reduced = "This form of the audit log does not tell."
	}
	if q.lacks(tables.LacksReads) {
		noLists = "The audit log has no get or list: its policy, or the export, may leave reads out."
	}
	if len(r.Apiservers) == 0 {
		noWebhooks = cmp.Or(noRequests, reduced, noWebhooks)
	}
	phases := question{"Where did slow requests wait?", cmp.Or(noRequests, reduced), q.phaseSection()}
	webhooks := question{"Which webhook is blocking writes?", noWebhooks, r.failingWebhookSection()}
	// The tables of the apiserver's own log answer these two.
	if r.Totals.SlowRequests > 0 {
		phases.ask = ""
	}
	if len(r.WebhookFailures)+len(r.WebhookCalls)+len(r.WebhookDenials) > 0 {
		webhooks.ask = ""
	}
	return []question{
		{"Who sends the most, who costs the most, and what is each one's p99?", noRequests, q.userSection()},
		{"Who makes unpaginated LISTs?", cmp.Or(noRequests, noLists, reduced), q.listSection()},
		phases,
		{"Who is refused with 429?", noRequests, q.throttledSection()},
		{answer: q.crowdingSection()},
		{answer: q.failureSection()},
		webhooks,
		{"Who is filling etcd?", noRequests, q.writerSection()},
		{"Who rewrites one object in a loop?", noRequests, q.rewriteSection()},
		{"Who calls deprecated APIs?", cmp.Or(noRequests, noAudit, reduced), q.deprecatedSection()},
	}
}

// latency tells what is very fast from what was not timed, as a watch is not.
func latency(s signal.Seconds) string {
	switch {
	case s == 0:
		return "-"
	case s < 0.001:
		return "<1" + wording.Nbsp + "ms"
	}
	return s.String()
}

func (q requests) userSection() section {
	notes := []string{q.leaders(q.Users)}
	switch {
	case q.lacks(tables.LacksDurations):
		notes = append(notes, "This form of the audit log has no durations.")
	case q.RequestsFrom == tables.FromRequestLines:
		notes = append(notes, "Request lines name no user, so these are User-Agents. Watches count, but not their time.")
	default:
		notes = append(notes, "Watches count, but not their time.")
	}
	if q.lacks(tables.LacksReads) {
		notes = append(notes, "There is no get or list: the audit policy may leave reads out.")
	}
	return table(q.view, "Who sends and costs the most", strings.Join(notes, " "), []string{"Requests", "In all", "Median", "p99", q.who}, q.Users,
		func(u tables.User) row {
			return row{Cells: []string{wording.Number(u.Count), latency(u.Seconds), latency(u.P50), latency(u.P99), u.Name}}
		})
}

// leaders names who sent the most and who took the most time, as --top may hide either.
func (requests) leaders(users []tables.User) string {
	var all, most, costliest tables.NamedTiming
	for _, u := range users {
		all.Count, all.Seconds = all.Count+u.Count, all.Seconds+u.Seconds
		if u.Name != series.Other && u.Count > most.Count {
			most = u.NamedTiming
		}
		if u.Name != series.Other && u.Seconds > costliest.Seconds {
			costliest = u.NamedTiming
		}
	}
	text := fmt.Sprintf("Of %s, %s sent the most (%s)", wording.Count(all.Count, "request"), most.Name, wording.Percent(float64(most.Count), float64(all.Count)))
	if costliest.Seconds == 0 {
		return text + "."
	}
	if text += " and "; costliest.Name != most.Name {
		text += costliest.Name + " "
	}
	return text + "took the most time (" + wording.Percent(float64(costliest.Seconds), float64(all.Seconds)) + ")."
}

func (q requests) listSection() section {
	return table(q.view, "Unpaginated LISTs", "They have no limit, or resourceVersion=0, with which the cache ignores it.",
		timingColumns(q.who+": resource"), q.UnpagedLists, func(c tables.Call) row {
			return row{Cells: []string{wording.Number(c.Count), latency(c.Seconds), latency(c.SlowestSeconds), c.User + ": " + c.Resource}}
		})
}

// phases gives each its words, and the cause whose colour it takes.
var phases = map[string]struct{ words, cause string }{
	"queue": {"flow control's queues", "other"}, "authentication": {"authentication", "other"}, "authorization": {"authorization", "other"},
	"webhook": {"admission webhooks", "webhook"}, "storage": {"etcd", "storage"}, "response": {"writing the response", "response"},
	"other": {"none of these", "other"}, tables.NotDivided: {"not divided by the log", "other"},
}

func (q requests) phaseSection() section {
	s := section{
		Title: "Where slow requests waited", Columns: []string{"Time", "Share", "Phase"},
		Note: "Of all requests of 500" + wording.Nbsp + "ms or more. ",
	}
	switch {
	case q.RequestsFrom == tables.FromRequestLines:
		s.Note += "Request lines time only the queues, authentication and authorization; the rest is from traces."
	case q.lacks(tables.LacksLatency):
		s.Note += "Some have no latency annotations, which are missing before 1.24, up to 1.34.6 in 1.34, and up to 1.35.3 in 1.35."
	default:
		s.Note += "The audit log times the queues from 1.31, authorization from 1.33 and authentication from 1.34."
	}
	var total float64
	for _, p := range q.Phases {
		total += float64(p.Seconds)
	}
	for _, p := range q.Phases {
		s.Rows = append(s.Rows, row{
			Cells: []string{latency(p.Seconds), wording.Percent(float64(p.Seconds), total), phases[p.Cause].words},
			Cause: phases[p.Cause].cause, Share: 100 * float64(p.Seconds) / total,
		})
	}
	return s
}

func chosen[Item any](items []Item, keep func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !keep(item) })
}

func (q requests) throttledSection() section {
	throttled := chosen(q.Refusals, func(f tables.Refusal) bool { return f.Code == tables.Throttled })
	return table(q.view, "Refused with 429", "By flow control, as a queue was full or took too long.", []string{"Count", q.who}, throttled,
		func(f tables.Refusal) row { return q.occurrenceRow(f.Occurrences, f.User) })
}

func (q requests) crowdingSection() section {
	return table(q.view, "Who was busiest meanwhile", "While requests were refused with 429. Only those of one priority level crowd each other out.",
		[]string{"Requests", "In all", q.who}, q.Crowding, func(u tables.User) row {
			return row{Cells: []string{wording.Number(u.Count), latency(u.Seconds), u.Name}}
		})
}

func (q requests) failureSection() section {
	failed := chosen(q.Refusals, func(f tables.Refusal) bool { return f.Code != tables.Throttled })
	return table(q.view, "Failed requests", "Without 404s and health checks. Denials by admission count as other.", []string{"Count", "Code", q.who}, failed,
		func(f tables.Refusal) row { return q.occurrenceRow(f.Occurrences, f.Code, f.User) })
}

// failingWebhookSection leaves out what the apiserver's own log has counted exactly.
func (r view) failingWebhookSection() section {
	faults := chosen(r.Faults, func(f tables.Fault) bool {
		return strings.HasSuffix(f.Kind, "_webhook") && (f.Kind != "admission_webhook" || len(r.WebhookFailures) == 0)
	})
	return table(r, "Failing webhooks", "One failed call may write several lines.", []string{"Lines", "For", "Webhook"}, faults, func(f tables.Fault) row {
		return r.occurrenceRow(f.Occurrences, strings.TrimSuffix(f.Kind, "_webhook"), strings.Trim(f.Subject+": "+f.Reason, ": "))
	})
}

func (q requests) counts(title, note, name string, calls []tables.Call) section {
	return table(q.view, title, note, []string{"Count", q.who + ": " + name}, calls, func(c tables.Call) row {
		return row{Cells: []string{wording.Number(c.Count), strings.TrimSpace(c.User + ": " + c.Resource + " " + c.Object)}}
	})
}

func (q requests) writerSection() section {
	return q.counts("Who writes the most", "Writes that succeeded. The logs do not tell their size.", "resource", q.Writers)
}

func (q requests) rewriteSection() section {
	return q.counts("Objects rewritten most often", "Updates and patches that succeeded. A lease is meant to be renewed every few seconds.", "object", q.Rewrites)
}

func (q requests) deprecatedSection() section {
	return table(q.view, "Deprecated APIs", "", []string{"Count", "Removed in", "User: API"}, q.Deprecated, func(c tables.Call) row {
		return row{Cells: []string{wording.Number(c.Count), cmp.Or(c.RemovedRelease, "not planned"), c.User + ": " + c.Resource}}
	})
}

func (r view) etcdQuestions() []question {
	etcd, unknown := r.EtcdTables, ""
	if etcd == nil {
		etcd, unknown = new(tables.EtcdTables), needsEtcd
	}
	leadership := func(e tables.EtcdEvent) bool {
		return strings.HasPrefix(e.Name, "leader_") || etcdlog.Kind(e.Name) == etcdlog.Election
	}
	others := chosen(etcd.EtcdEvents, func(e tables.EtcdEvent) bool { return !leadership(e) })
	slow := question{"Is etcd slow from its disk, or from large reads?", unknown, r.etcdRequestSection(etcd)}
	if eventsOf(etcd, etcdlog.SlowFsync).Count+eventsOf(etcd, etcdlog.SlowConsensus).Count > 0 {
		// The table of events has them.
		slow.ask = ""
	}
	return []question{
		slow,
		{"Did etcd lose its leader?", unknown, r.etcdEventSection("etcd's leader", "The election at a member's start is left out.", chosen(etcd.EtcdEvents, leadership))},
		{answer: r.etcdEventSection("What else etcd logged", "", others)},
	}
}

func eventsOf(etcd *tables.EtcdTables, kind etcdlog.Kind) tables.EtcdEvent {
	events := chosen(etcd.EtcdEvents, func(e tables.EtcdEvent) bool { return etcdlog.Kind(e.Name) == kind })
	return append(events, tables.EtcdEvent{})[0]
}

func (r view) etcdRequestSection(etcd *tables.EtcdTables) section {
	var count, large int64
	for _, q := range etcd.EtcdRequests {
		count, large = count+q.Count, large+q.LargeReads
	}
	note := fmt.Sprintf("Of %s over 100"+wording.Nbsp+"ms, %s read a megabyte or more. ", wording.Count(count, "call"),
		cmp.Or(strings.TrimPrefix(wording.Number(large), "0"), "none"))
	if syncs := eventsOf(etcd, etcdlog.SlowFsync); syncs.Count > 0 {
		note += fmt.Sprintf("The disk was slow: %s took up to %s.", wording.Count(syncs.Count, "sync"), syncs.SlowestSeconds)
	} else {
		note += "No sync took 1" + wording.Nbsp + "s, and etcd logs no shorter one."
	}
	if slices.ContainsFunc(etcd.EtcdRequests, func(q tables.EtcdRequest) bool { return q.SQL }) {
		note = "Slow SQL does not tell a slow disk from a lock or a large table."
	}
	return table(r, "etcd's slow calls", note, []string{"Count", "In all", "Slowest", "Returned", "Call"}, etcd.EtcdRequests, func(q tables.EtcdRequest) row {
		size, call := wording.Size(q.Bytes), q.Operation+" "+q.Resource
		if q.SQL {
			size = "-"
		}
		return row{Cells: []string{wording.Number(q.Count), q.Seconds.String(), q.SlowestSeconds.String(), size, strings.TrimSuffix(call, " unknown.unknown")}}
	})
}

// etcdEvents has words for those whose names are not plain enough.
var etcdEvents = map[etcdlog.Kind]string{
	etcdlog.LeaderChanged: "a leader was elected", etcdlog.LeaderLost: "a member lost its leader", etcdlog.Election: "a member began an election",
	etcdlog.LeaderTransfer: "the leader handed over, as at a planned stop", etcdlog.SlowFsync: "slow sync of the disk",
	etcdlog.SlowReadIndex: "a read waited for the leader to confirm it", etcdlog.PeerLost: "a member lost touch with another",
	etcdlog.SpaceAlarm: "the database reached its quota", etcdlog.ClientRejected: "a connection was rejected",
	etcdlog.Died: "it died of a panic or a fatal error", etcdlog.CertificateRejected: "a certificate was rejected", etcdlog.DatabaseFailed: "its database failed a request",
	etcdlog.SlowConsensus: "a call waited for the disk, or for other members",
	etcdlog.Started:       "a member started", etcdlog.Stopping: "a member began to stop",
}

// etcdEventSection shows every kind, as they are few and the rarest may matter most.
func (r view) etcdEventSection(title, note string, events []tables.EtcdEvent) section {
	s := section{Title: title, Note: note, Columns: []string{"Count", "Event"}}
	for _, e := range events {
		name := cmp.Or(etcdEvents[etcdlog.Kind(e.Name)], strings.ReplaceAll(e.Name, "_", " "))
		if e.SlowestSeconds >= 0.001 {
			name += ", up to " + e.SlowestSeconds.String()
		}
		if e.Name == string(etcdlog.Started) || e.Name == string(etcdlog.SlowConsensus) {
			e.Text = ""
		}
		s.Rows = append(s.Rows, r.occurrenceRow(e.Occurrences, name))
	}
	return s
}
