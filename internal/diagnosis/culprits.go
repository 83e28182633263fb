package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

// This file makes a culprit one that can be acted on: its pods, what has changed, and how to stop it.

func (v *view) instancesOf(c *candidate) signs {
	return v.context.of(catalog.Instance).during(c.time().wider(slack, 0)).where(func(s *sign) bool { return s.Actor == c.culprit })
}

// changesBefore returns the latest writes and starts that bear on a candidate.
func (v *view) changesBefore(c *candidate) (changes []Change) {
	const most = 5
	start := c.time().from
	namespace, _, _ := users.ServiceAccount(c.culprit)
	service, _, _ := strings.Cut(c.own.heaviest(func(s *sign) string { return s.Service }), "/")
	bears := c.cause.About().Changes
	writes := v.history(catalog.Change).where(func(s *sign) bool { return slices.Contains(bears, strings.TrimSuffix(s.Resource, "/scale")) })
	for _, same := range writes.during(span{start - usualTime, start + slack}).by(func(s *sign) string { return s.Actor + " " + s.Resource + " " + s.Subject }) {
		s, resource := same[len(same)-1], strings.TrimSuffix(same[0].Resource, "/scale")
		inNamespace, name, namespaced := strings.Cut(s.Subject, "/")
		routine := writes.where(func(w *sign) bool { return *w.Key == *s.Key && w.Began < start }).total().Count >= manyFailed
		// An APIService and a CRD are named after their group.
		_, group, _ := strings.Cut(cmp.Or(name, s.Subject), ".")
		otherGroup := (c.cause == catalog.AggregatedAPI || c.cause == catalog.ConversionWebhook) && !namespaced && !strings.HasSuffix(c.culprit, "."+group)
		// RBAC only ever grants, so a new object of it forbids nothing.
		grants := s.Verb == "create" && strings.Contains(resource, ".rbac.")
		if !grants && !routine && !otherGroup && s.Actor != c.culprit &&
			(!slices.Contains(catalog.Workloads, resource) || inNamespace == cmp.Or(namespace, service)) {
			text := fmt.Sprintf("%s %sd %s %s %s.", s.Actor, strings.NewReplacer("patch", "patche", "collection", "").Replace(s.Verb), s.Resource, s.Subject, before(start-s.At.Time))
			changes = append(changes, Change{s.Actor, s.Verb, s.Resource, s.Subject, Reason{tidy(text), s.At.Evidence()}})
		}
	}
	starts := v.history(catalog.Started, catalog.Alive).where(func(s *sign) bool { return s.Program == catalog.Apiserver && s.Subject != "" })
	for _, s := range starts.of(catalog.Started).during(span{start - usualTime, start + slack}) {
		// A log's first start has changed nothing that it shows.
		if log := v.logs[s.Origin]; s.Began-log.from > brief && (len(c.at) == 0 || len(c.at.from(s.Origin)) > 0) && c.cause != catalog.ApiserverCrash && c.cause != catalog.RestartLoop {
			text := "The apiserver started again " + before(start-s.Began)
			if old := starts.where(func(o *sign) bool { return o.Origin == s.Origin && o.Last < s.Began }); len(old) > 0 && old[len(old)-1].Subject != s.Subject {
				text += ", as " + s.Subject + " in place of " + old[len(old)-1].Subject
			}
			changes = append(changes, Change{Verb: "start", Resource: string(s.Program), Object: s.Subject, Reason: Reason{text + ".", s.At.Evidence()}})
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return b.Time.Compare(a.Time.Time) })
	return changes[:min(len(changes), most)]
}

func before(by time.Duration) string {
	if by < time.Second {
		return "as the trouble began"
	}
	return signal.SecondsOf(by).String() + " before"
}

// blame adds what is behind a client, and the command that stops its load where one can.
func (s *state) blame(i *Incident, r *record) {
	i.Instances = []Instance{}
	for _, own := range r.instances.by(func(c *sign) string { return "at " + c.Subject + c.Host + c.Service }) {
		in := Instance{Pod: own[0].Subject, Node: own[0].Host, Proxy: own[0].Service}
		if address, is := strings.CutPrefix(in.Node, signal.AddressMark); is {
			in.Node, in.Address = "", address
		}
		i.Instances = append(i.Instances, in)
	}
	if proxy := r.instances.heaviest(func(c *sign) string { return c.Service }); proxy != "" {
		i.Summary += " Its requests came by way of " + proxy + ", which impersonates it."
	}
	i.ByUser = i.Culprit != "" && r.cause.About().ByUser && r.trigger.Each != catalog.MainSubject
	i.IsUser = (i.ByUser || r.cause == catalog.ClientForbidden) && len(s.covering(catalog.Audit, r.time)) > 0
	loads := i.ByUser && !r.harmless && r.cause != catalog.EtcdFull
	switch {
	case !loads:
	// To stop or confine the cluster's own parts would do more harm than their load.
	case users.IsBuiltIn(i.Culprit), !i.IsUser && users.IsBuiltInAgent(i.Culprit):
		i.Next, i.Command = "It is part of the cluster itself, so read its own log for why it does so before you stop it.", ""
	case !i.IsUser:
		i.Next, i.Command = "Find the workload with that User-Agent, and scale it down.", ""
		i.Missing = append(slices.DeleteFunc(i.Missing, func(m string) bool { return strings.HasPrefix(m, "The audit log") }), "The audit log, which tells the user behind that User-Agent.")
	// Flow control limits the requests that are in progress. It does not limit a rate, nor a watch once that has begun.
	case r.cause == catalog.WriteLoop, r.cause == catalog.WatchStorm:
	case slices.Contains(r.instances.names(reasonOf), signal.Exempt):
		i.Next = "Stop that client or scale it down. Flow control exempts the group system:masters, so give it other credentials before it runs again."
	default:
		var version string
		for _, o := range s.covering(catalog.Apiserver, r.time) {
			version = cmp.Or(s.logs[o].alive.Subject, version)
		}
		if i.Next, i.Command = "Scale that client down.", advice.Confine(i.Culprit, version); i.Command != "" && !s.policy.HasStandIn(i.Command) {
			i.Next = "Confine that client with this FlowSchema, which you can delete again, or scale it down."
		}
	}
	if s.policy.HasStandIn(i.Command) || loads && s.policy.HasStandIn(i.Culprit) {
		i.Next, i.Command = i.Next+" Its name is a stand-in here. To learn it, run report on the node's logs without --redact, or read the cited line.", ""
	}
}
