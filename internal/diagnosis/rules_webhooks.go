package diagnosis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

var webhookFailures = []catalog.Kind{catalog.WebhookClosed, catalog.WebhookOpen, catalog.WebhookCanceled}

// services returns the "namespace/name" of each webhook for which a failure has told it.
func (v *view) services() map[string]string {
	services := map[string]string{}
	for _, s := range v.window.of(webhookFailures...) {
		services[s.Subject] = cmp.Or(s.Service, services[s.Subject])
	}
	return services
}

// admissionWebhooks: every write that matches a webhook waits for it, and fails with it unless its policy is Ignore.
func admissionWebhooks(v *view) (all []*candidate) {
	services := v.services()
	// Webhooks behind one Service fail together.
	for _, group := range v.open.of(append(webhookFailures, catalog.SlowWebhook)...).each(func(s *sign) string { return cmp.Or(services[s.Subject], s.Subject) }) {
		signs, slow := group.but(func(s *sign) bool { return s.Kind == catalog.SlowWebhook }), v.spells(group.of(catalog.SlowWebhook))
		for _, s := range slow {
			signs = append(signs, s.signs...)
		}
		for _, own := range signs.split(step) {
			c := v.webhook(own, services[own[0].Subject])
			c.serious = slices.ContainsFunc(slow, func(s spell) bool {
				return s.time.touches(own.span()) && (s.isSerious() && s.total().Count >= several || s.total().Longest >= listObjective)
			})
			all = append(all, c)
		}
	}
	// The audit log tells the time that went on webhooks, but not on which.
	for _, s := range v.spells(v.open.of(catalog.InWebhook)) {
		all = append(all, &candidate{
			cause: catalog.AdmissionWebhook, fit: inferred, own: s.signs, times: []span{s.time}, serious: s.isSerious(),
			missing: []string{v.lacking(catalog.Apiserver, s.time, "the webhook's name")},
			trigger: catalog.Trigger{Words: catalog.Words{
				Summary: "An admission webhook was slow, so writes waited for it.", Next: "Find which in the metric apiserver_admission_webhook_admission_duration_seconds.",
			}},
		})
	}
	return all
}

func (v *view) webhook(own signs, service string) *candidate {
	failures, closed, open := own.of(webhookFailures...), own.of(catalog.WebhookClosed), own.of(catalog.WebhookOpen)
	// One that rejects writes does more harm than its siblings that are passed over.
	c := &candidate{cause: catalog.AdmissionWebhook, culprit: cmp.Or(closed.heaviest(subjectOf), own.heaviest(subjectOf)), topic: service, fit: stated, own: own}
	c.trigger = catalog.Trigger{Pause: usualPause, Told: len(closed) > 0 || own.of(catalog.SlowWebhook).weight() >= lostTime}
	reason := cmp.Or(failures.where(func(s *sign) bool { return s.Reason != "failed open" }).heaviest(reasonOf), "no endpoints")
	notReady := reason == "connection refused" || reason == "service not found" || reason == "no endpoints"
	c.trigger.Steady = notReady && !own.has(catalog.SlowWebhook)
	// One that fails open at once holds nobody up, and does so whenever its pod is replaced.
	passing := catalog.Bar{Count: manyFailed, Lasting: 2 * brief}
	if notReady {
		passing.Lasting = catalog.ComingUp
	}
	c.bars = []bar{
		{catalog.WebhookClosed, catalog.Bar{Count: several, Lasting: brief}}, {catalog.WebhookClosed, catalog.Bar{Count: 2 * manyFailed}},
		{catalog.WebhookOpen, passing}, {catalog.WebhookCanceled, catalog.Bar{Count: 2 * manyFailed, Lasting: 6 * brief}},
	}
	words, afterStart := &c.trigger.Words, catalog.ComingUp
	switch {
	case len(closed) > 0:
		// After a node's restart the webhook's image is there already, so it has less time before rejected writes are an incident.
		c.trigger.Often, afterStart = manyFailed, 2*time.Minute
		words.Summary = "Webhook {subject} failed, which rejected writes."
		words.Next = webhookAdvice(reason) + " In an emergency, set its failurePolicy to Ignore until it is back. Writes then go in without its checks and changes."
	case len(open) > 0:
		words.Summary, words.Next = "Webhook {subject} failed, and writes may have gone in without it.", webhookAdvice(reason)+" Then review what was admitted meanwhile."
	case len(failures) > 0 && !own.has(catalog.SlowWebhook):
		c.fit, words.Summary = shown, "Webhook {subject} did not answer before its clients gave up."
		c.missing = []string{v.lacking(catalog.Apiserver, own.span(), "how long each call took")}
	default:
		c.trigger.Pause = closeBy
	}
	words.Command = catalog.AdmissionWebhook.About().Command
	if namespace, name, known := strings.Cut(service, "/"); known {
		words.Command = "kubectl describe service --namespace=" + advice.Quoted(namespace) + " " + advice.Quoted(name)
		if v.policy.HasStandIn(name) {
			words.Command = "kubectl get pods,endpointslices --namespace=" + advice.Quoted(namespace)
		}
		if notReady {
			c.grace = v.graceUntil(own, service, afterStart, catalog.ComingUp)
		} else if reason != "tls" {
			c.grace = v.graceUntil(own, service, afterStart, 0)
		}
	}
	return c
}

func webhookAdvice(reason string) string {
	switch reason {
	case "connection refused", "no endpoints":
		return "Check that the webhook's pods are ready, and that it does not block its own pods."
	case "service not found":
		return "Check whether the webhook's configuration has outlived its Service."
	case "timeout", "network", "dns":
		return "Check the network path from the control plane to the webhook's pods, and their CPU."
	case "tls":
		return "Check the webhook's certificate, and the caBundle in its configuration."
	}
	return "Read the cited error, and the webhook's own log."
}

// accessWebhooks: certificates, service accounts' tokens and RBAC are checked in memory, so only a webhook can make those phases slow.
func accessWebhooks(v *view) (all []*candidate) {
	for kind, cause := range map[catalog.Kind]catalog.Cause{
		catalog.InAuthentication: catalog.AuthenticationWebhook, catalog.BeforeAuthorization: catalog.AuthenticationWebhook, catalog.InAuthorization: catalog.AuthorizationWebhook,
	} {
		for _, s := range v.spells(v.open.of(kind)) {
			c := &candidate{cause: cause, fit: stated, own: s.signs, times: []span{s.time}, serious: s.isSerious()}
			// If everybody lost time, the apiserver itself is slow.
			if s.weight() < v.open.during(s.time).of(catalog.Elsewhere, catalog.Computing).weight() {
				continue
			}
			if kind == catalog.BeforeAuthorization {
				c.fit, c.missing = inferred, []string{"Request lines (-v=3), which measure authentication."}
			}
			all = append(all, c)
		}
	}
	return all
}

// unreachableServices: when several unrelated Services stop answering at once, the way to them is broken, and not each of them.
func unreachableServices(v *view) (all []*candidate) {
	services := v.services()
	unanswered := v.open.of(append(webhookFailures, catalog.APIFailed)...).where(func(s *sign) bool { return s.Reason == "timeout" || s.Reason == "network" })
	for _, own := range unanswered.split(step) {
		// One product often has several webhooks and APIs, in one namespace. All APIs count as one, as the log names no namespace.
		namespaces := own.names(func(s *sign) string {
			if namespace, _, _ := strings.Cut(services[s.Subject], "/"); s.Kind != catalog.APIFailed {
				return namespace
			}
			return kindOf(s)
		})
		if len(namespaces) >= several && own.count() >= 2*several {
			all = append(all, &candidate{
				cause: catalog.NodeTunnel, fit: shown, own: own, times: []span{own.span()}, serious: own.span().length() >= brief,
				grace: v.graceUntil(own, "", catalog.ComingUp, 0),
				trigger: catalog.Trigger{Pause: usualPause, Words: catalog.Words{
					Summary: "Several unrelated Services stopped answering the apiserver at once: " + wording.List(own.names(subjectOf), several) + ".",
					Next:    "Check the network from the control plane to the pods: the CNI plugin, kube-proxy and firewalls.",
					Missing: "The logs of those Services' pods, which tell whether the calls arrived.",
				}},
			})
		}
	}
	return all
}
