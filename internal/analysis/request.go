package analysis

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Request is one finished API request, from its audit event, its request line or both.
// It and its slices are valid only while it is being handled. One that is slow or
// failed may come some seconds after later ones. The names of its fields are part of the state file.
type Request struct {
	// Place is that of the audit event if there is one. Its Time is the request's end.
	Place `json:"-"`
	// Audited is set if an audit event told of it. Only then is User known; after a 401 it is empty.
	Audited bool `json:",omitempty"`
	// MayRepeat is set if only a request line told of it, but its audit event may be a Request too. Leave it out of counts.
	MayRepeat bool `json:",omitempty"`
	// Untimed is set if the log does not tell Duration.
	Untimed  bool          `json:",omitempty"`
	Duration time.Duration `json:",omitempty"`
	// Stream is set for a watch, exec, log or proxy, whose Duration is a lifetime and not a latency.
	Stream bool `json:",omitempty"`

	AuditID, User []byte `json:",omitempty"`
	Caller        `json:"-"`
	// Client is the product name in the User-Agent.
	Client []byte `json:",omitempty"`
	// Verb is one of Verbs.
	Verb string `json:",omitempty"`
	// Path is set in place of Resource for the likes of /readyz.
	Path, Group, Version, Resource, Subresource, Namespace, Name []byte `json:",omitempty"`
	// Unpaged is set for a list that has no limit, or whose limit the watch cache ignores.
	Unpaged bool `json:",omitempty"`
	// SendsAll is set for a watch that begins with every object, as a list does.
	SendsAll bool `json:",omitempty"`
	// NoURI is set where an export has lost the URI, so that Unpaged is not known.
	NoURI bool `json:",omitempty"`
	// Wrote is set for a write that succeeded, unless it is of a kind that stores nothing.
	Wrote bool `json:",omitempty"`

	Code int `json:",omitempty"`
	// Message is the status message of a failure.
	Message []byte `json:",omitempty"`
	// Throttled is a 429 from flow control, and not a blocked eviction or a cache that is not ready.
	Throttled bool `json:",omitempty"`
	// PriorityLevel is known only from a request line.
	PriorityLevel []byte `json:",omitempty"`
	// Faults are what the status message and the annotations say is wrong.
	Faults []parser.Fault `json:",omitempty"`
	// DeniedBy is the admission webhook that refused it.
	DeniedBy         string `json:",omitempty"`
	MissingNamespace string `json:",omitempty"`
	Deprecated       bool   `json:",omitempty"`
	RemovedRelease   []byte `json:",omitempty"`

	// Phases add up to the Duration of a slow request, and are zero for any other.
	Phases Phases `json:"-"`
	// Annotated is set if the audit event divided the time. Otherwise most of it is PhaseOther.
	Annotated bool `json:"-"`
	// Trace is set if the apiserver also traced the request.
	Trace *Traced `json:",omitempty"`
}

// Caller is what an audit event tells of who is behind its user.
type Caller struct {
	// As is the impersonated user.
	As, Pod, Node, Address []byte
	// Exempt is set if flow control does not apply.
	Exempt bool
}

// Slow reports whether the request took as long as the apiserver needs to trace one.
func (q *Request) Slow() bool { return !q.Stream && q.Duration >= slow }

// Sender returns the user, or without an audit log the client. After a 401 the client is all that says whose credentials they were.
func (q *Request) Sender() []byte {
	switch {
	case !q.Audited:
		return q.Client
	case len(q.User) == 0:
		return slices.Concat([]byte(users.Unauthenticated+" "), q.Client)
	}
	return q.User
}

// Forbidden reports whether authorization has refused it. That names the user, where admission and quotas say what is wrong with the object.
func (q *Request) Forbidden() bool {
	return q.Code == http.StatusForbidden && (len(q.Message) == 0 || bytes.Contains(q.Message, []byte(`User "`)))
}

// ServerError returns the Message if it is safe to quote. That of a webhook, or of validation, may hold the object.
func (q *Request) ServerError() []byte {
	if is(q.Resource, "secrets") || q.Code < http.StatusInternalServerError {
		return nil
	}
	return q.Message
}

// Traced is what a request's trace had shown.
type Traced struct {
	// Causes are as the trace alone gave them, and Divided as the audit event corrects them.
	Causes, Divided Causes
	// These are as in TraceFacts.
	Undivided, Computing time.Duration
}

// Phase is a part of a request's way through the apiserver.
type Phase uint8

// The phases, in the order of a request.
const (
	PhaseQueue Phase = iota
	PhaseAuthentication
	PhaseAuthorization
	PhaseWebhook
	PhaseStorage
	PhaseResponse
	PhaseOther
)

func (p Phase) String() string {
	return [...]string{"queue", "authentication", "authorization", "webhook", "storage", "response", "other"}[p]
}

// Phases is a duration for each Phase.
type Phases [PhaseOther + 1]time.Duration

// EtcdFact is a record of a datastore's log. It is valid only while it is being handled.
type EtcdFact struct {
	*etcdlog.Record
	Place Place
	// Member names the log or the pod that wrote it.
	Member string
	// Repeated is set for a leader change, a lost peer, an alarm or a stop that an earlier line has told of.
	Repeated bool
	// Ordinary is set for the election and the unreachable peers of a member that is starting or stopping.
	Ordinary bool
}
