// Package audit turns the lines of kube-apiserver's audit log into typed events.
package audit

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Event is one stage of one request. It and its slices are valid only while it
// is being handled. It never holds any part of a body.
type Event struct {
	Position parser.Position
	// Pod is the apiserver's, where a prefix or an export names it.
	Pod string

	ID    []byte
	Stage Stage
	// Received is when the request came, and Time when it reached this stage.
	Received, Time time.Time
	// Untimed is set where an export keeps only one of the two times.
	Untimed bool

	User
	// As is whom User impersonates. Its Username is empty if nobody.
	As                  User
	UserAgent, SourceIP []byte
	// Verb is the API's, in lower case: get, list, watch, create, update, patch, delete and others.
	Verb, URI []byte
	// Resource is empty for a path such as /readyz.
	Group, Version, Resource, Subresource, Namespace, Name []byte

	// Code is the HTTP status, or 0. Reason and Message come with most errors.
	Code            int
	Reason, Message []byte

	Latency Latency
	// Authorized is set once the request has passed flow control and been allowed or forbidden.
	Authorized     bool
	Deprecated     bool
	RemovedRelease []byte
	// FailedOpen names the first admission webhook that the request went on without.
	FailedOpen []byte
	// DeniedBy names the admission webhook that refused the request.
	DeniedBy []byte
}

// User is who made a request.
type User struct {
	Username []byte
	// TokenPod and TokenNode are those that a service account's token is bound to.
	TokenPod, TokenNode []byte
	// Master is set for the group system:masters, which flow control exempts.
	Master bool
}

// Stage is how far a request had come.
type Stage uint8

// The stages, in order.
const (
	RequestReceived Stage = iota
	ResponseStarted
	ResponseComplete
	Panic
)

// Latency is the annotations of a request of over 500 ms. Total is 0 without them.
type Latency struct {
	Total, Queue, Authentication, Authorization time.Duration
	MutatingWebhook, ValidatingWebhook          time.Duration
	Etcd, Decode, Transform, Serialize          time.Duration
	// Write is a part of Serialize.
	Write time.Duration
}
