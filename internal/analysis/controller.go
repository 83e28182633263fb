package analysis

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// ControllerFact is a record of the controller manager or the scheduler. It is valid only while it is being handled.
type ControllerFact struct {
	Place   Place
	Program catalog.Program
	Event   ControllerEvent
	Level   parser.Level
	// Subject is the version that starts, the namespace that hangs, the pod that is evicted, the host:port that is unreachable,
	// or the object of a conflict or a denial. An object is namespace/name, or its name alone where the record has no more.
	Subject string
	// Answer is what the API said to a call that failed.
	Answer Answer
	// Waited is how long the program held a request of its own back.
	Waited time.Duration
	// Faults are what an error that it quotes says is wrong, such as a webhook, and the catalogue's messages.
	Faults []parser.Fault
	Text   []byte
}

// ControllerEvent is what a record of the controller manager or the scheduler means.
type ControllerEvent string

// The events. Any other record has none.
const (
	ControllerStarted ControllerEvent = "started"
	// ControllerStopped is an orderly stop, and ControllerDied an exit with an error other than a lost lease.
	ControllerStopped ControllerEvent = "stopped"
	ControllerDied    ControllerEvent = "died"
	LeaseAcquired     ControllerEvent = "lease_acquired"
	// LeaseCallFailed is one read or write of the lease, and LeaseLost the one record that counts for a loss.
	LeaseCallFailed ControllerEvent = "lease_call_failed"
	LeaseLost       ControllerEvent = "lease_lost"
	// CallFailed is any other call of the API that has an Answer.
	CallFailed     ControllerEvent = "call_failed"
	Throttled      ControllerEvent = "throttled"
	NamespaceHangs ControllerEvent = "namespace_hangs"
	NodesNotReady  ControllerEvent = "nodes_not_ready"
	PodEvicted     ControllerEvent = "pod_evicted"
)

// Answer is how a call of the API failed.
type Answer string

// The answers. A denial is by a quota or by PodSecurity, and Forbidden by authorization.
const (
	AnswerUnreachable  Answer = "unreachable"
	AnswerTimeout      Answer = "timeout"
	AnswerUnauthorized Answer = "unauthorized"
	AnswerForbidden    Answer = "forbidden"
	AnswerConflict     Answer = "conflict"
	AnswerDenied       Answer = "denied"
	AnswerError        Answer = "error"
)

// controller takes a record of the controller manager or the scheduler.
func (in *Input) controller(r *parser.Record) {
	latest, program := &in.manager, catalog.ControllerManager
	if r.Program == frame.SchedulerProgram {
		latest, program = &in.scheduler, catalog.Scheduler
	}
	f := &ControllerFact{Program: program, Level: r.Level, Faults: r.Faults, Text: r.Text}
	f.Place = in.place(latest, r.Program.Kind(), r.Pod, r.Time, r.Position)
	f.read(r)

	// A loss is told twice, but an excerpt or a log that was filtered to its errors may have either line alone.
	if a := in.a; f.Event == LeaseLost || f.Event == leaseExit || f.Event == ControllerStarted || f.Event == LeaseAcquired {
		process := string(program) + " " + in.log.Origin.Log + " " + f.Place.Source.pod
		told := slices.Contains(a.renewalFailed, process)
		a.renewalFailed = slices.DeleteFunc(a.renewalFailed, func(other string) bool { return other == process })
		switch {
		case f.Event == LeaseLost:
			a.renewalFailed = append(a.renewalFailed[max(len(a.renewalFailed)-MaxApiservers, 0):], process)
		case f.Event == leaseExit && told:
			f.Event = ""
		case f.Event == leaseExit:
			f.Event = LeaseLost
		}
	}
	for _, c := range in.a.consumers {
		c.Controller(f)
	}
}
