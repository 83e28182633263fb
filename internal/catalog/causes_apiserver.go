package catalog

import (
	"maps"
	"slices"
	"time"
)

var causes = func() map[Cause]About {
	all := maps.Clone(etcdCauses)
	maps.Copy(all, clientCauses)
	maps.Copy(all, calleeCauses)
	maps.Copy(all, apiserverCauses)
	return all
}()

// calleeCauses are in what the apiserver calls.
var calleeCauses = map[Cause]About{
	AdmissionWebhook: {
		Title: "Slow or failing admission webhook", Explains: slices.Concat(backlog, Leaderless, []Kind{InWebhook, NamespaceHangs}), Changes: slices.Concat(admission, Workloads),
		Means: "Calls of one webhook fail or are slow. Webhooks that slow down together with storage are not blamed.",
		Words: Words{
			Summary: "Webhook {subject} was slow, so writes waited for it.",
			Next:    "Read the webhook's own log and check its CPU, or narrow its rules so that fewer writes wait for it.",
			Command: "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations",
		},
	},
	ConversionWebhook: {
		Title: "Failing conversion webhook", Explains: slices.Concat(unreadable, []Kind{ConversionFailed}), Changes: slices.Concat(crds, Workloads),
		Means: "A CRD's objects cannot be converted, so its cache fails and namespaces hang in deletion. The culprit is the kind.",
		Words: Words{
			Summary: "The conversion webhook of {subject} failed, so those objects could not be read or written.",
			Next: "Bring back the Service and the pods that the CRD names under spec.conversion. " +
				"Leave the CRD as it is: without its webhook, a write erases the fields that the other version lacks.",
			Command: "kubectl get crd -o custom-columns=CRD:metadata.name,NAMESPACE:spec.conversion.webhook.clientConfig.service.namespace,SERVICE:spec.conversion.webhook.clientConfig.service.name",
		},
		Triggers: []Trigger{{Kind: ConversionFailed, Each: MainSubject, Bar: Bar{3, 2 * brief}, Pause: 90 * time.Second, Often: 5, Grace: ComingUp, Told: true}},
	},
	AuthenticationWebhook: {
		Title: "Slow or failing authentication webhook", Explains: slices.Concat(backlog, []Kind{Unauthorized, InAuthentication, BeforeAuthorization, LoginFailed}),
		Means: "The token webhook or the OIDC issuer fails, so good tokens get 401. Or people's requests are slow while service accounts' are not.",
		Words: Words{
			Summary: "The authentication webhook was slow or failed, which held up or refused every user whose token it checks.",
			Next:    "Check the server that --authentication-token-webhook-config-file names.",
		},
		Triggers: []Trigger{
			{Kind: LoginFailed, Reason: "OIDC", Bar: Bar{3, brief}, Pause: 90 * time.Second, Grace: 3 * brief, Told: true, Words: Words{
				Summary: "The OIDC issuer could not be reached, so its users' tokens were refused.",
				Next:    "Check the issuer's URL and certificate from the control plane, and --oidc-ca-file.",
			}},
			{Kind: LoginFailed, Bar: Bar{3, brief}, Pause: 90 * time.Second, Grace: 3 * brief, Told: true},
		},
	},
	AuthorizationWebhook: {
		Title: "Slow or failing authorization webhook", Explains: slices.Concat(backlog, []Kind{Forbidden, InAuthorization, AuthorizerFailed}),
		Means: "The webhook fails, or slow requests spend their time in authorization. " +
			"Before 1.33, and in 1.34.0 to 1.34.6 and 1.35.0 to 1.35.3, the audit log does not measure that, and it is `unexplained`.",
		Words: Words{
			Summary: "The authorization webhook was slow or failed, which held up every user whom it decides about.",
			Next:    "Check the server that --authorization-webhook-config-file or --authorization-config names.",
		},
		Triggers: []Trigger{{Kind: AuthorizerFailed, Bar: Bar{3, brief}, Pause: 90 * time.Second, Grace: 3 * brief, Told: true}},
	},
	AggregatedAPI: {
		Title: "Aggregated API down", Explains: []Kind{NamespaceHangs}, Changes: apiServices,
		Means: "An APIService answers clients with 503, or fails the apiserver's checks for two minutes. Discovery, autoscaling and the deletion of namespaces fail with it.",
		Words: Words{
			Summary: "The aggregated API {subject} did not work.", Command: "kubectl describe apiservice {subject}",
			Next: "Check the pods behind its Service. Only if they are gone for good, save the APIService and then delete it.",
		},
		Triggers: []Trigger{
			{Kind: APIFailed, Reason: "503", Each: EachSubject, Bar: Bar{3, 2 * time.Second}, Grace: ComingUp},
			// The apiserver's own checks fail for a minute whenever the API's pod is replaced.
			{Kind: APIFailed, Reason: "TLS", Each: EachSubject, Bar: Bar{3, 2 * time.Minute}, Grace: ComingUp, Words: Words{
				Next: "Check its serving certificate, and the caBundle of the APIService.", Command: "kubectl describe apiservice {subject}",
			}},
			{Kind: APIFailed, Reason: "bad response", Each: EachSubject, Bar: Bar{3, 2 * time.Minute}, Grace: ComingUp, Words: Words{
				Next:    "Read the status in the cited line, and the API's own log. With 401 or 403 it does not trust the apiserver's front-proxy certificate.",
				Command: "kubectl describe apiservice {subject}",
			}},
			{Kind: APIFailed, Each: EachSubject, Bar: Bar{3, 2 * time.Minute}, Grace: ComingUp},
		},
	},
	NodeTunnel: {
		Title:    "Nodes or Services unreachable",
		Explains: slices.Concat(backlog, []Kind{WebhookClosed, WebhookOpen, WebhookCanceled, SlowWebhook, InWebhook, APIFailed, ConversionFailed, TunnelFailed, NamespaceHangs}),
		Means:    "Calls into the cluster fail with a tunnel's errors, a kubelet cannot be reached, or three unrelated Services time out at once. That looks like several broken webhooks and APIs.",
		Words: Words{
			Summary: "The apiserver's tunnel to the nodes (konnectivity, or that of k3s) was down, so it could not reach webhooks, aggregated APIs or kubelets.",
			Next:    "Check that the tunnel's agents run, and can reach its server on the control plane.",
			Command: "kubectl get pods --all-namespaces --output=wide | grep -E 'konnectivity|tunnel'",
		},
		Triggers: []Trigger{{Kind: TunnelFailed, Bar: Bar{5, 2 * brief}, Grace: ComingUp, Told: true}},
	},
	Encryption: {
		Title: "Data that cannot be decrypted", Explains: slices.Concat(unreadable, down, []Kind{Died, DecryptionFailed}),
		Means: "Stored data cannot be decrypted, so every list of that resource fails, or the KMS plugin does not answer.",
		Words: Words{
			Summary: "The apiserver could not decrypt or encrypt stored data.",
			Next: "Compare the encryption configuration (--encryption-provider-config) on every apiserver, put back any key that was removed, " +
				"and check the KMS plugin. Delete no object: with its key it can be read again.",
		},
		// A KMS plugin starts beside the apiserver.
		Triggers: []Trigger{{Kind: DecryptionFailed, Bar: Bar{3, brief}, Pause: backoff, Often: 5, Grace: 6 * brief, Told: true}},
	},
}

const whoKilled = "journalctl --since=-1h _TRANSPORT=kernel + _SYSTEMD_UNIT=kubelet.service | grep -iE 'out of memory|liveness|killing'"

var apiserverCauses = map[Cause]About{
	ApiserverStarved: {
		Title: "Starved apiserver", Explains: slices.Concat(Leaderless, []Kind{Unreachable}), ExplainsHere: overwork,
		Means: "Encoding single objects is slow, or a busy apiserver finishes nothing for seconds. Or its requests seem to wait for storage while etcd " +
			"logs nothing slow, and unrelated waits grow too or another apiserver writes at full speed. Without etcd's log it looks like `storage_slow`.",
		Words: Words{
			Summary: "The apiserver itself was held up, so everything that it waited for seemed slow.",
			Next:    "Look at the CPU and memory of that control-plane node: CPU limits and throttling, steal time, swap, and what else runs there.",
			Missing: "The node's CPU and memory metrics.",
		},
	},
	ApiserverCrash: {
		Title: "Apiserver crash", Explains: down, ExplainsHere: []Kind{Died, Killed}, Lasts: []Kind{Unreachable},
		Means: "The apiserver logs a fatal error and ends, or starts again with no shutdown before while etcd runs on. Where a deeper cause shows, the crash is its effect.",
		Words: Words{
			Summary: "The apiserver died of a fatal error.",
			Next: "Its last words are cited. If they name a file, a flag or a server, undo the last change to that. " +
				"If they are a panic, save the log with its stack, and look for a later patch release.",
		},
		Triggers: []Trigger{
			{Kind: Died, Pause: backoff, Severity: Critical, Ends: true},
			{Kind: Killed, Pause: backoff, Ends: true, Likely: true, Words: Words{
				Summary: "The apiserver ended without a shutdown or an error.",
				Next:    "On its node, see whether the kernel killed it for its memory, or the kubelet for its liveness probe.",
				Command: whoKilled,
				Missing: "The kernel's and the kubelet's log, which tell who ended it.",
			}},
		},
	},
	ApiserverErrors: {
		Title: "The apiserver keeps failing", Explains: unreadable,
		Means:    "It panics and goes on, lacks file descriptors, cannot write its audit log, or cannot fill a cache.",
		Words:    Words{Summary: "The apiserver could not keep a cache up to date, so its readers got old data or errors.", Next: "Mend what the cited line says of that resource."},
		Triggers: []Trigger{{Kind: InternalError, Each: EachSubject, Bar: Bar{20, 2 * time.Minute}, Pause: time.Minute}},
	},
	BadConfiguration: {
		Title: "Bad configuration", Explains: slices.Concat(down, []Kind{Died, Killed, EtcdDied, EtcdKilled, DialFailed, PeerLost, EtcdTimedOut, EtcdCheckFailed}),
		Lasts: []Kind{Unreachable, DialFailed, PeerLost},
		Means: "A flag, feature gate, file or address stops every start of a program. The culprit is that flag or file.",
		Words: Words{Next: "Undo the last change to the program's manifest."},
	},
	RestartLoop: {
		Title: "Restart loop", Explains: down,
		Means: "A sound apiserver or etcd is told to stop three times, each within ten minutes of the last and with the same version. Fewer stops are ordinary, and so is what fails meanwhile.",
		Words: Words{
			Summary: "{subject} ran without an error, but was told to stop again and again.",
			Next: "Read in the kubelet's log who stops it. Mostly its liveness or startup probe fails, its manifest keeps changing, " +
				"or the kubelet and the container runtime use different cgroup drivers.",
			Command: "journalctl --unit=kubelet --since=-1h | grep -iE 'probe|killing|sandbox'",
		},
	},
	RangeExhausted: {
		Title: "Address range used up", Explains: []Kind{Failed, ByProduct},
		Means: "Service IPs, node ports or pod CIDRs have run out.",
		Words: Words{Next: "Free some, or widen the range."},
	},
	LeaseLost: {
		Title: "Lease lost", Vague: true, Explains: slices.Concat(Leaderless, []Kind{Unreachable}),
		Means: "The controller manager or the scheduler has lost its lease, keeps exiting, or has stopped renewing, and these logs show no deeper cause.",
		Words: Words{
			Summary: "{subject} could not renew its lease for 10 s, and exited. Until another leads, its work is not done.",
			Next:    "The cause is mostly in the API. Read the apiserver's log and etcd's for those seconds, or else look at the CPU of its own node.",
		},
		Triggers: []Trigger{
			{Kind: LostLease, Each: EachProgram, Pause: backoff, Ends: true},
			{Kind: ControllerDied, Each: EachProgram, Bar: Bar{4, time.Minute}, Pause: backoff, Ends: true, Words: Words{
				Summary: "{subject} exited at each start, so its work is not done.", Next: "Mend what its last words say, which are cited.",
			}},
			{Kind: LeaseSilent, Each: EachSubject, Pause: 3 * brief, Likely: true, Words: Words{
				Summary: "{subject} stopped renewing its lease while the API worked, so it is dead, frozen or cut off.",
				Next:    "See who holds the lease and when it was renewed, and then whether that process runs.",
				Command: "kubectl get lease --namespace=kube-system {subject} --output=yaml",
				Missing: "The audit logs of any other apiservers, to which it may have moved.",
			}},
		},
	},
	Unexplained: {
		Title: "Unexplained trouble", Vague: true, Explains: slices.Concat(backlog, Leaderless, []Kind{SlowList, HeavyList, Unfinished, Unreachable}),
		Changes: slices.Concat(admission, policies, apiServices, crds, flowControl),
		Means:   "Requests were slow or failed, or an unknown error began to repeat, and no other cause fits. The incident quotes them, and says what they have in common.",
		Words: Words{
			Summary: "Requests were slow or failed, and these logs do not say why.",
			Next:    "Start from what the requests that were hit have in common, and look at the CPU and memory of the control-plane nodes.",
		},
		Triggers: []Trigger{
			{Kind: Unreachable, Each: MainSubject, Bar: Bar{5, 2 * time.Minute}, Pause: time.Minute, Severity: Critical, Words: Words{
				Summary: "The apiserver at {subject} could not be reached, and these logs do not say why.",
				Next:    "On its node, see whether it runs, and read the end of its last log.", Command: "crictl ps --all --name kube-apiserver",
			}},
			{Kind: NotServing, Words: Words{
				Summary: "The apiserver started, but did not begin to serve.", Next: "Check that it can reach etcd, and read the errors since that start.",
			}},
			{Kind: Unauthorized, Each: EachActor, Bar: Bar{100, time.Minute}, Pause: 2 * brief, Words: Words{
				Summary: "{subject} was refused with 401 again and again.", Next: `Read the reason in the apiserver's log, after "Unable to authenticate the request".`,
			}},
			{Kind: ByProduct, Bar: Bar{20, 2 * time.Minute}, Pause: 3 * brief},
		},
	},
}
