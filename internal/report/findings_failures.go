package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// webhookGroup is the failures of one webhook, or of many, under one policy.
type webhookGroup struct {
	Occurrences
	name    string
	rows    []WebhookFailure
	reasons []Share
}

func (g *webhookGroup) take(row WebhookFailure) {
	g.merge(row.Occurrences)
	g.rows, g.reasons = append(g.rows, row), sortedShares(addShare(g.reasons, Share{row.Reason, row.Count}))
}

func (j judge) failingWebhooks() {
	// Beyond this many, a finding for each would bury the rest of the verdict.
	const mostFindings = 3
	var canceled Occurrences
	for _, policy := range []string{policyClosed, policyOpen} {
		var all webhookGroup
		var each []webhookGroup
		for _, row := range j.WebhookFailures {
			switch {
			case row.Policy != policy:
			case row.canceled():
				canceled.merge(row.Occurrences)
			default:
				i := slices.IndexFunc(each, func(g webhookGroup) bool { return g.name == row.Webhook })
				if i < 0 {
					i, each = len(each), append(each, webhookGroup{name: row.Webhook})
				}
				each[i].take(row)
				all.take(row)
			}
		}
		slices.SortStableFunc(each, func(a, b webhookGroup) int { return cmp.Compare(b.Count, a.Count) })
		if len(each) > mostFindings {
			j.failingWebhook(fmt.Sprintf("%s webhooks, among them %s,", number(len(each)), each[0].name), policy, all)
			continue
		}
		for _, g := range each {
			j.failingWebhook("Webhook "+g.name, policy, g)
		}
	}
	if canceled.Count > 0 {
		j.add(Finding{
			Kind: "webhook_canceled", Severity: Info, topic: "canceled webhook calls",
			Summary: fmt.Sprintf("A client left while its request waited for a webhook %s, %s.", times(canceled.Count), j.during(canceled)),
		}, canceled.First, canceled.Last)
	}
}

func (j judge) failingWebhook(subject, policy string, g webhookGroup) {
	f := Finding{
		Kind: "webhook_failed_closed", Severity: Critical, topic: "requests rejected by failing webhooks",
		Next: webhookAdvice(parser.WebhookReason(g.reasons[0].Name)),
	}
	effect := "Each failure rejected a request."
	if policy == policyOpen {
		f.Kind, f.Severity, f.topic = "webhook_failed_open", Warning, "webhooks that failed open"
		effect = "The requests went on without the webhook."
		f.Next += " Then review what was admitted meanwhile."
	}
	when := j.during(g.Occurrences)
	service, created := j.serviceComingUp(g)
	if service != "" {
		when += fmt.Sprintf(", while its Service %s came up (created at %s)", service, j.clock(created.Time))
		f.Next = "This is usual while a webhook is installed. Check that it is ready now."
		if policy == policyClosed {
			f.Severity = Warning
		} else if f.Next += " What was admitted meanwhile lacks its checks and changes."; g.Count <= 5 {
			f.Severity = Info
		}
	}
	f.Summary = fmt.Sprintf("%s failed %s %s %s: %s. %s", subject, policy, times(g.Count), when, listShares(g.reasons, 3), effect)
	j.add(f, g.First, g.Last, created)
}

// serviceComingUp returns the webhook's Service if the log shows it being created, and every failure is that of a
// Service without ready pods at about that time. Its configuration is often applied a little before it.
func (j judge) serviceComingUp(g webhookGroup) (service string, created Evidence) {
	const before, after = time.Minute, 2 * time.Minute
	notReady := []parser.WebhookReason{parser.WebhookConnectionRefused, parser.WebhookServiceNotFound, parser.WebhookNoEndpoints}
	service = serviceOf(g.Text)
	created, known := j.failures.services[service]
	if !known || created.Time.Sub(g.First.Time.Time) > before || g.Last.Time.Sub(created.Time.Time) > after ||
		slices.ContainsFunc(g.rows, func(row WebhookFailure) bool {
			return row.Webhook != g.name || !slices.Contains(notReady, parser.WebhookReason(row.Reason))
		}) {
		return "", Evidence{}
	}
	return service, created
}

func webhookAdvice(reason parser.WebhookReason) string {
	switch reason {
	case parser.WebhookConnectionRefused, parser.WebhookNoEndpoints:
		return "Check that the webhook's pods are ready, and that it does not block its own pods."
	case parser.WebhookServiceNotFound:
		return "Check whether the webhook's configuration has outlived its Service."
	case parser.WebhookTimeout, parser.WebhookNetwork, parser.WebhookDNS:
		return "Check the network path from the control plane to the webhook's pods, and their CPU."
	case parser.WebhookTLS:
		return "Check the webhook's certificate, and the caBundle in its configuration."
	}
	return "Read the error text in the table of failures, and the webhook's own log."
}

func listShares(shares []Share, most int) string {
	names := make([]string, len(shares))
	for i, s := range shares {
		names[i] = counted(s.Name, s.Count)
	}
	return list(names, most)
}

// gather sums up the rows that keep chooses.
func gather(rows []NamedOccurrences, keep func(name string) bool) (all Occurrences, shares []Share) {
	for _, row := range rows {
		if keep(row.Name) {
			all.merge(row.Occurrences)
			shares = append(shares, Share{row.Name, row.Count})
		}
	}
	return all, shares
}

func (j judge) errorsOf(kind parser.ErrorKind) Occurrences {
	all, _ := gather(j.Errors, func(name string) bool { return name == string(kind) })
	return all
}

// together reports whether the times of two sorts of record overlap, or nearly.
func together(a, b Occurrences) bool {
	const gap = 3 * time.Minute
	return a.Count > 0 && b.Count > 0 && a.First.Time.Sub(b.Last.Time.Time) <= gap && b.First.Time.Sub(a.Last.Time.Time) <= gap
}

func (j judge) etcdErrors() {
	all, kinds := gather(j.Errors, isEtcdError)
	if all.Count == 0 {
		return
	}
	f := Finding{
		Kind: "etcd_errors", Severity: Warning, topic: "etcd errors",
		Summary: fmt.Sprintf("Calls or connections to etcd failed %s %s, retries included: %s.", times(all.Count), j.during(all), listShares(kinds, 5)),
		Next:    "Run etcdctl endpoint status --cluster, and read etcd's log for that time.",
	}
	switch {
	case j.errorsOf(parser.ErrorEtcdNoSpace).Count > 0:
		f.Severity, f.topic = Critical, "etcd out of space"
		f.Next = "etcd refuses writes until you compact it, defragment it and run etcdctl alarm disarm."
	case together(j.errorsOf(parser.ErrorEtcdUnavailable), j.errorsOf(parser.ErrorEtcdTimeout)):
		// One member that is down refuses connections, but calls time out only if no other serves.
		f.Severity = Critical
	}
	j.add(f, all.First, all.Last)
}

func (j judge) otherErrors() {
	all, kinds := gather(j.Errors, func(kind string) bool {
		// A fatal panic has been told of as a crash.
		return !isEtcdError(kind) && (kind != string(parser.ErrorPanic) || j.failures.recovered > 0)
	})
	if all.Count == 0 {
		return
	}
	f := Finding{
		Kind: "errors", Severity: Warning, topic: "errors of several kinds",
		Summary: fmt.Sprintf("%s logged %s %s: %s.", j.subject(), count(all.Count, "error"), j.during(all), listShares(kinds, len(kinds))),
		Next:    "Read their text in the table of errors.",
	}
	if j.failures.recovered > 0 {
		f.Severity, f.topic = Critical, "a panic"
	} else if len(kinds) == 1 {
		f.topic = kinds[0].Name + " errors"
	}
	j.add(f, all.First, all.Last)
}

func (j judge) unexplainedErrors() {
	var all Occurrences
	f := Finding{
		Kind: "unexplained_errors", Severity: Info, topic: "errors without a logged cause",
		Next: "Read them in their table. Older versions log no more than this of a request that timed out: compare apiserver_request_terminations_total.",
	}
	for _, m := range j.UnexplainedErrors {
		if all.merge(m.Occurrences); m.AtStartUp+m.AtShutdown < m.Count {
			f.Severity = Warning
		}
	}
	if all.Count == 0 {
		return
	}
	f.Summary = fmt.Sprintf("%s logged %s %s that no failure or canceled request near them explains. "+
		"Such lines mostly come with a timeout, several for each request.", j.subject(), count(all.Count, "error line"), j.during(all))
	j.add(f, all.First, all.Last)
}

// builtInNamespaces are those that a new apiserver creates for itself.
var builtInNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

func (j judge) namespaces() {
	var noise, lacking []NamedOccurrences
	for _, m := range j.MissingNamespaces {
		if row := (NamedOccurrences{m.Name, m.Occurrences}); m.AtStartUp == m.Count && slices.Contains(builtInNamespaces, m.Name) {
			noise = append(noise, row)
		} else {
			lacking = append(lacking, row)
		}
	}
	if all, names := gather(lacking, everything); all.Count > 0 {
		j.add(Finding{
			Kind: "missing_namespaces", Severity: Warning, topic: "missing namespaces",
			Summary: fmt.Sprintf("A namespace was not found %s %s: %s. Most such failures are fast and not logged.",
				times(all.Count), j.during(all), listShares(names, 4)),
			Next: "Create the namespace, or remove the workload that has outlived it.",
		}, all.First, all.Last)
	}
	if all, names := gather(noise, everything); all.Count > 0 {
		j.add(Finding{
			Kind: "start_up_noise", Severity: Info,
			Summary: fmt.Sprintf("Start-up noise: namespaces were not found %s, as is usual before a new cluster has made them: %s.",
				j.during(all), listShares(names, 4)),
		}, all.First)
	}
}

func everything(string) bool { return true }

func (j judge) unknownMessages() {
	var all Occurrences
	var inTransition int64
	f := Finding{Kind: "unknown_messages", Severity: Info, topic: "messages of unknown meaning", Next: "Read them in the table of unknown warnings and errors."}
	for _, m := range j.UnknownMessages {
		all.merge(m.Occurrences)
		inTransition += m.AtStartUp + m.AtShutdown
		if m.Level == parser.Error.String() && m.AtStartUp+m.AtShutdown < m.Count {
			f.Severity = Warning
		}
	}
	if all.Count == 0 {
		return
	}
	f.Summary = fmt.Sprintf("The log has %s of warning level or above that this report does not know, from %s",
		count(all.Count, "message"), count(len(j.UnknownMessages), "source"))
	if inTransition == all.Count {
		f.Summary += ", all during start-up or shutdown"
	}
	f.Summary += "."
	j.add(f, j.UnknownMessages[0].First)
}

func (j judge) denials() {
	if all, names := gather(j.WebhookDenials, everything); all.Count > 0 {
		j.add(Finding{
			Kind: "webhook_denials", Severity: Info,
			Summary: fmt.Sprintf("Webhooks denied %s %s, as they may be meant to: %s.", count(all.Count, "request"), j.during(all), listShares(names, 2)),
		}, all.First)
	}
}
