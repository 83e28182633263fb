package catalog

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// About is what a cause means, what it brings about, and what to do. Its texts may have {subject}, {program} and {reason}.
type About struct {
	// Title is a heading, and Means the cause's entry in the manual.
	Title, Means string
	Words
	// ByUser is set if the culprit is a client, and Vague if the cause says only what the harm was.
	ByUser, Vague bool
	// Explains are the kinds of signal that may follow from it on any node, and ExplainsHere those on its own.
	Explains, ExplainsHere []Kind
	// Lasts are those with which it goes on for as long as they do.
	Lasts []Kind
	// Changes are the resources to which a write may bring it about.
	Changes []string
	// Triggers are the failures that state it. Its look-alikes are told apart by a rule of their own.
	Triggers []Trigger
}

// Words are what an incident says. Command does what Next says, and Missing would settle a doubt.
type Words struct{ Summary, Next, Command, Missing string }

// Or fills in what is empty.
func (w Words) Or(usual Words) Words {
	if w.Next != "" {
		usual.Command = ""
	}
	return Words{cmp.Or(w.Summary, usual.Summary), cmp.Or(w.Next, usual.Next), cmp.Or(w.Command, usual.Command), cmp.Or(w.Missing, usual.Missing)}
}

// Trigger makes an incident of a failure that a log states.
type Trigger struct {
	Cause Cause
	// Kind chooses the signals, among those whose reason begins with Reason. The first Trigger that fits takes them.
	Kind   Kind
	Reason string
	// Each says what makes an incident of its own, and is its culprit.
	Each Field
	Bar
	// Pause ends a spell of them. The default is three minutes, which is longer than most retries wait.
	Pause time.Duration
	// Often is set for what is never ordinary: so many spells below the Bar are an incident together, as its clients back off.
	Often int
	// Grace is how long it is ordinary after a start or a new Service, if it did not work before.
	Grace time.Duration
	// Severity is the least that it has once it reaches the Bar. Told has it listed, as info, below the Bar too.
	Severity Severity
	Told     bool
	// Likely is set if the signal leaves a doubt, and Ends if it is the end of a program.
	Likely, Ends bool
	// Steady is set for a state that does the same harm from its first moment to its last. Harm that begins later has another cause.
	Steady bool
	// Finding is the kind of finding that it makes in place of an incident.
	Finding string
	Words
}

// Bar is how many failures, over how long, are an incident.
type Bar struct {
	Count   int64
	Lasting time.Duration
}

// Field is a part of a signal.
type Field uint8

// The fields. With MainSubject all are one incident, whose culprit is the subject of most of them.
const (
	NoField Field = iota
	EachSubject
	EachReason
	EachActor
	EachProgram
	MainSubject
)

// Causes returns them all, in the order of their names.
func Causes() []Cause { return slices.Sorted(maps.Keys(causes)) }

// About returns the zero value for what is no cause.
func (c Cause) About() About { return causes[c] }

// Triggers are those of all causes and all messages, by kind.
var Triggers = func() map[Kind][]Trigger {
	all := map[Kind][]Trigger{}
	for _, cause := range Causes() {
		for _, t := range causes[cause].Triggers {
			t.Cause = cause
			all[t.Kind] = append(all[t.Kind], t)
		}
	}
	for _, t := range findings {
		all[t.Kind] = append(all[t.Kind], t)
	}
	for _, m := range Messages {
		t := Trigger{
			Cause: m.Cause, Kind: Kind(m.Name), Each: MainSubject, Bar: Bar{1, m.Lasting}, Pause: backoff, Severity: m.Severity, Ends: m.LastWords,
			Words: Words{Summary: m.Summary, Next: m.Next},
		}
		if m.Lasting > 0 {
			t.Count, t.Pause = 3, max(m.Lasting, 90*time.Second)
		}
		if m.Cause == "" {
			t.Finding = m.Name
		}
		all[t.Kind] = []Trigger{t}
	}
	return all
}()

var findings = []Trigger{
	{Kind: PodsDenied, Each: EachSubject, Bar: Bar{Count: 3}, Pause: 18 * time.Minute, Finding: "pods_denied", Words: Words{
		Summary: "{reason} keeps the workload {subject} from making pods.",
		Next:    "The API works as it was told to. Read the reason in the workload's events, and change its pods or the namespace's policy.",
	}},
	{Kind: NamespaceHangs, Each: EachSubject, Bar: Bar{3, time.Minute}, Pause: 18 * time.Minute, Finding: "namespace_hangs", Words: Words{
		Summary: "The namespace {subject} hangs in its deletion.",
		Next:    "Read its conditions with kubectl describe namespace, and mend what they name. To remove its finalizer would leave its objects behind in etcd.",
	}},
	{Kind: NodesNotReady, Finding: "nodes_not_ready", Words: Words{
		Summary: "The controller manager found most nodes of a zone not ready.", Next: "Check whether they can reach the apiserver, with kubectl get nodes.",
	}},
}

// The resources that govern a control plane.
var (
	admission   = []string{"validatingwebhookconfigurations" + admissionGroup, "mutatingwebhookconfigurations" + admissionGroup}
	policies    = []string{"validatingadmissionpolicies" + admissionGroup, "validatingadmissionpolicybindings" + admissionGroup, "mutatingadmissionpolicies" + admissionGroup, "mutatingadmissionpolicybindings" + admissionGroup}
	apiServices = []string{"apiservices.apiregistration.k8s.io"}
	crds        = []string{"customresourcedefinitions.apiextensions.k8s.io"}
	flowControl = []string{"flowschemas.flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations.flowcontrol.apiserver.k8s.io"}
	rbac        = []string{"roles" + rbacGroup, "rolebindings" + rbacGroup, "clusterroles" + rbacGroup, "clusterrolebindings" + rbacGroup}
	// Workloads bear on an incident only in the namespace of its culprit.
	Workloads = []string{"deployments.apps", "daemonsets.apps", "statefulsets.apps", "jobs.batch", "cronjobs.batch"}
	governing = slices.Concat(admission, policies, apiServices, crds, flowControl, rbac, Workloads)
)

const admissionGroup, rbacGroup = ".admissionregistration.k8s.io", ".rbac.authorization.k8s.io"

// Governs reports whether a write to a resource may be behind an incident.
func Governs(resource string) bool { return slices.Contains(governing, resource) }

// What follows from what.
var (
	// backlog follows from anything that keeps requests waiting.
	backlog = []Kind{InQueue, Throttled, Elsewhere, Failed, TimedOut, CheckFailed, ByProduct, UnknownError}
	// Leaderless follows when the API fails the controller manager and the scheduler.
	Leaderless = []Kind{LostLease, LeaseSilent, ControllerDied, NodesNotReady}
	// StorageWaits show that the datastore kept someone waiting, or failed them.
	StorageWaits = []Kind{InStorage, SlowInEtcd, SlowConsensus, SlowSync, LateHeartbeat, SlowReadIndex, EtcdTimedOut, NoLeader, DatastoreFailed, EtcdCheckFailed}
	// overload follows when the apiserver cannot keep up: whatever it waits for then seems slow, and in the end its probe kills it.
	overload = slices.Concat(backlog, Leaderless, []Kind{
		NoAnswer, InAuthentication, BeforeAuthorization, InAuthorization, InWebhook, InStorage, Computing, SlowList, SlowWebhook, Unfinished, Unauthorized,
		EtcdTimedOut, EtcdCheckFailed, SlowInEtcd, LargeRead, SlowConsensus, SlowReadIndex, InternalError, Died, Killed, Unreachable, Forbidden, LockedOut,
	})
	// overwork is overload for which the apiserver's own CPU or memory is lacking.
	overwork = slices.Concat(overload, []Kind{HeavyList, Silence})
	// stalled follows when etcd serves nobody.
	stalled = slices.Concat(overload, []Kind{NoLeader, DatastoreFailed, NotServing, NamespaceHangs})
	// gone follows when a member of etcd is not there.
	gone = slices.Concat(stalled, []Kind{DialFailed, PeerLost, EtcdDied, EtcdKilled, CertificateRejected})
	// down follows when an apiserver is not there, and in the first moments of the next.
	down = slices.Concat(Leaderless, []Kind{Unreachable, LockedOut, Forbidden, Throttled, Failed, CheckFailed, TimedOut, ByProduct, Silence, Unfinished, NotServing})
	// unreadable follows when some objects cannot be read.
	unreadable = []Kind{Failed, CheckFailed, InternalError, NamespaceHangs, ByProduct, UnknownError}
)

const (
	// brief harm is over before a client's second try.
	brief = 5 * time.Second
	// backoff is a little more than the kubelet waits before it starts a container again.
	backoff = 6 * time.Minute
	// ComingUp is how long pods may take to be scheduled, pull their image and become ready.
	ComingUp = 5 * time.Minute
)
