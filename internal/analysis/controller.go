package analysis

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// ControllerFact is a record of the controller manager or the scheduler. It is valid only while it is being handled.
type ControllerFact struct {
	Place   Place
	Program catalog.Program
	Event   ControllerEvent
	Level   parser.Level
	// Subject is the namespace that hangs, or the object of a conflict or a denial.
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
