package catalog

import (
	"slices"
	"time"
)

var clientCauses = map[Cause]About{
	ExpensiveLists: {
		Title: "Expensive lists", ByUser: true, Explains: overwork, Lasts: []Kind{Unreachable}, Changes: Workloads,
		Means: "A client lists more than it did, its lists are large or far slower than other requests, and others slow down with them. " +
			"Those seem to wait for storage and webhooks. Lists that never ended show who took the memory of an apiserver that was killed. " +
			"Without an audit log, their wait in flow control does not show, so ten such lists at once for 15 seconds are enough.",
		Words: Words{
			Summary: "Large lists slowed other requests.",
			Next:    "Find who lists them in the tables of `report --tables` or of the page, and have them use a limit or a watch.",
		},
		Triggers: []Trigger{{Kind: ListTooLarge, Bar: Bar{3, brief}, Pause: backoff, Told: true, Words: Words{
			Summary: "A client asked for a list that is too large for etcd to send.",
			Next:    "Have the client use a limit without resourceVersion=0. Then see which of those objects are no longer needed.",
		}}},
	},
	WatchStorm: {
		Title: "Watch storm", ByUser: true, Explains: overwork, Lasts: []Kind{Unreachable}, Changes: Workloads,
		Means: "One client opens watches again and again, each of which sends every object, and others slow down. From Kubernetes 1.35 that is how informers list.",
		Words: Words{Next: "Scale the client down, and find why it starts its watches over: it may be crashing, or give them too short a timeout."},
	},
	RequestFlood: {
		Title: "Request flood", ByUser: true, Explains: overwork, Lasts: []Kind{Unreachable}, Changes: slices.Concat(Workloads, flowControl),
		Means: "One client's rate rises sharply, and others queue, get 429 or slow down. A client that flow control holds back, " +
			"while nobody else is hit, is contained. That is `info`, and pages nobody.",
		Words: Words{Next: "Scale the client down, or confine it with the FlowSchema in the incident."},
	},
	WriteLoop: {
		Title: "Write loop", ByUser: true, Explains: []Kind{Rewrites}, Changes: Workloads,
		Means: "One client writes the same object many times a second, or two undo each other's writes. This is told before anyone suffers, as it fills etcd. " +
			"Status updates need thousands, since a large rollout looks alike.",
		Words: Words{Next: "Scale the client down, and look for another that undoes its changes. Flow control does not slow a loop, as it limits no rate."},
	},
	ClientCredentials: {
		Title: "Refused credentials", Explains: []Kind{Unauthorized, LockedOut},
		Means: "Clients get 401 for an expired or unknown certificate or token, and the reason stands for the culprit. " +
			"The tokens of deleted pods are refused for a while on every cluster, so tokens count after two minutes.",
		Words: Words{
			Summary: "Clients were refused with 401: {reason}.",
			Next:    "Find the client by its User-Agent and address in the audit log, and restart it so that it gets a new token.",
		},
		Triggers: []Trigger{
			{Kind: BadCredentials, Reason: "certificate has expired", Each: EachReason, Bar: Bar{5, brief}, Often: 5, Told: true, Words: clientCertificate},
			{Kind: BadCredentials, Reason: "certificate", Each: EachReason, Bar: Bar{10, 2 * time.Minute}, Words: clientCertificate},
			{Kind: BadCredentials, Reason: "other", Bar: Bar{10, 2 * time.Minute}, Likely: true, Words: Words{Summary: "Clients were refused with 401, for a reason that the cited line gives."}},
			{Kind: BadCredentials, Each: EachReason, Bar: Bar{10, 2 * time.Minute}},
			{Kind: LockedOut, Reason: "unauthorized", Each: EachSubject, Bar: Bar{5, 3 * brief}, Severity: Critical, Words: Words{
				Summary: "The apiserver refused the credentials of {subject}, so it could not work.",
			}.Or(OwnCertificate)},
		},
	},
	ClientForbidden: {
		Title: "Client forbidden", Explains: []Kind{LockedOut}, Changes: slices.Concat(rbac, Workloads),
		Means: "A client that worked is now refused with 403 again and again, or one that never worked tries several times a second.",
		Words: Words{
			Summary: "{subject} was refused with 403 again and again.",
			Next:    "Read which permission it lacks in the cited event. Put back its role or binding if that was removed by mistake, or else scale the client down.",
		},
		// A new apiserver refuses everyone until it has read its roles.
		Triggers: []Trigger{{Kind: LockedOut, Each: EachSubject, Bar: Bar{5, 2 * time.Minute}, Pause: time.Minute}},
	},
	ClockSkew: {
		Title: "Clocks differ", Explains: []Kind{Unauthorized, LockedOut},
		Means: "etcd finds a peer's clock far off, or fresh credentials are refused as not valid yet.",
		Words: Words{Next: "Compare the clocks of the nodes, and check their time service. To renew credentials does not help."},
	},
}

var clientCertificate = Words{Next: "Find the client's certificate by its serial number or its User-Agent, and renew it. If it is a kubelet's, check that node's clock too."}

// OwnCertificate is the first step when the controller manager or the scheduler is refused.
var OwnCertificate = Words{
	Next:    "Check the certificates in the kubeconfigs of the control plane. Once one is renewed, restart its program, which reads the file only at its start.",
	Command: "kubeadm certs check-expiration",
}
