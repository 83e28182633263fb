package parser

import (
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// Position is where something starts in the input.
type Position struct {
	// File counts the calls of NextFile before it.
	File int `json:"file"`
	// Line starts at 1 in each file.
	Line int64 `json:"line"`
	// Offset is in bytes of UTF-8 from the start of the file's text.
	Offset int64 `json:"offset"`
}

// Record is one call of the apiserver's logger, however many lines it took.
type Record struct {
	Time  time.Time
	Level Level
	// Lag is how long after the time in its klog header an envelope has stamped it with Time.
	Lag time.Duration
	// WrongZone is set if the record shows that Options.Location is not the zone of the apiserver's clock.
	WrongZone bool
	// Delayed is set for a trace that waited for its END while later records began, and so may come after them.
	Delayed bool
	// Program is who wrote it, and UnknownProgram stands for the apiserver. Guessed is set if only its text tells.
	Program  frame.Program
	Guessed  bool
	Position Position
	// Pod is the apiserver's pod, as last named by a prefix, a section's title
	// or an export. Most logs name none; those that mix several apiservers do.
	Pod string
	// Container is the ID in the title of a section of `minikube logs`. Another ID is another process.
	Container string
	// Source is the file:line that wrote the record.
	Source []byte
	// Text is the message. Clients write parts of it: treat it as untrusted.
	Text []byte

	// Kind says which of the next fields are set.
	Kind      Kind
	Trace     *Trace
	Lifecycle Lifecycle
	Version   string
	Webhook   Webhook
	Error     ErrorKind

	// MissingNamespace is the x of `namespaces "x" not found`, in a record of any kind.
	MissingNamespace string
	// RequestLine is set for the line that -v=3 writes for each request, which is of KindOther.
	RequestLine *RequestLine
	// Faults are what the text says is wrong, in a record of any kind.
	Faults []Fault
	// Starting and Stopping mark a record, of any kind, that only a starting or
	// a stopping apiserver writes. They are not set on every such record.
	Starting, Stopping bool
	// Everyday marks a record of KindRoutine that is no by-product of a failure, whatever its level.
	Everyday bool
}

// Level is a record's severity. JSON logs write warnings as Info.
type Level uint8

// The levels, in rising order.
const (
	Info Level = iota
	Warning
	Error
	Fatal
)

func (l Level) String() string {
	return [...]string{"info", "warning", "error", "fatal"}[min(l, Fatal)]
}

// Kind is what a record means.
type Kind uint8

const (
	// KindOther is a record that the parser does not know.
	KindOther Kind = iota
	// KindRoutine is harmless noise, or a by-product of a failure that another record reports.
	KindRoutine
	// KindTrace sets Trace.
	KindTrace
	// KindLifecycle sets Lifecycle, and Version for LifecycleStarted.
	KindLifecycle
	// KindTracesOn is a flag of a starting apiserver that turns traces on.
	KindTracesOn
	// KindTracesOff is a verbosity too low for the traces of 1.31 and later.
	KindTracesOff
	// KindWebhookFailure sets all of Webhook.
	KindWebhookFailure
	// KindWebhookDenial sets Webhook.Name.
	KindWebhookDenial
	// KindError sets Error.
	KindError
	// KindErrorEcho sets Error too. It repeats a KindError just before it, if
	// there is one: not every version writes both.
	KindErrorEcho
	// KindCanceled is a request whose client has left.
	KindCanceled
	// KindNotReady is a health check that fails during every start, and is an error only if it goes on failing.
	KindNotReady
	// KindExit is the error with which the process gives up, at whatever level it is logged.
	KindExit
	// KindWebhookEcho sets all of Webhook. It repeats a KindWebhookFailure, unless
	// the log has been filtered to its errors.
	KindWebhookEcho
)

// Lifecycle is something the apiserver did that is no failure.
type Lifecycle string

// The values are those of the event label.
const (
	LifecycleStarted             Lifecycle = "started"
	LifecycleServing             Lifecycle = "serving"
	LifecycleShutdown            Lifecycle = "shutdown"
	LifecycleCacheSynced         Lifecycle = "cache_synced"
	LifecycleAPIRegistered       Lifecycle = "api_registered"
	LifecycleClusterIPAllocated  Lifecycle = "cluster_ip_allocated"
	LifecycleQuotaEvaluatorAdded Lifecycle = "quota_evaluator_added"
	LifecycleEndpointsReset      Lifecycle = "endpoints_reset"
)

// ErrorKind is what failed.
type ErrorKind string

// The values are those of the kind label.
const (
	ErrorEtcdTimeout       ErrorKind = "etcd_timeout"
	ErrorEtcdUnavailable   ErrorKind = "etcd_unavailable"
	ErrorEtcdLeaderChange  ErrorKind = "etcd_leader_change"
	ErrorEtcdNoSpace       ErrorKind = "etcd_no_space"
	ErrorEtcdTooLarge      ErrorKind = "etcd_too_large"
	ErrorRequestTimeout    ErrorKind = "request_timeout"
	ErrorResponseWrite     ErrorKind = "response_write"
	ErrorAuthentication    ErrorKind = "authentication"
	ErrorAggregatedAPI     ErrorKind = "aggregated_api"
	ErrorConversionWebhook ErrorKind = "conversion_webhook"
	ErrorWatchCache        ErrorKind = "watch_cache"
	ErrorAudit             ErrorKind = "audit"
	ErrorHealthCheck       ErrorKind = "health_check"
	ErrorPanic             ErrorKind = "panic"

	ErrorDatastore             ErrorKind = "datastore"
	ErrorEncryption            ErrorKind = "encryption"
	ErrorTunnel                ErrorKind = "tunnel"
	ErrorAuthenticationWebhook ErrorKind = "authentication_webhook"
	ErrorAuthorizationWebhook  ErrorKind = "authorization_webhook"
)

// Webhook is an admission webhook that failed or said no.
type Webhook struct {
	Name string
	// FailedOpen means that the request went on without the webhook.
	FailedOpen bool
	Reason     WebhookReason
	// PolicyUnknown means that the record does not say whether the request went on.
	PolicyUnknown bool
}

// Policy returns the value of the policy label: open, closed or unknown.
func (w Webhook) Policy() string {
	switch {
	case w.PolicyUnknown:
		return "unknown"
	case w.FailedOpen:
		return "open"
	}
	return "closed"
}

// WebhookReason is why a call failed.
type WebhookReason string

// The values are those of the reason label.
const (
	WebhookTimeout           WebhookReason = "timeout"
	WebhookConnectionRefused WebhookReason = "connection_refused"
	WebhookNetwork           WebhookReason = "network"
	WebhookDNS               WebhookReason = "dns"
	WebhookTLS               WebhookReason = "tls"
	WebhookServiceNotFound   WebhookReason = "service_not_found"
	WebhookNoEndpoints       WebhookReason = "no_endpoints"
	WebhookBadResponse       WebhookReason = "bad_response"
	WebhookCanceled          WebhookReason = "canceled"
	WebhookOther             WebhookReason = "other"
)

// Trace is an operation that took longer than its threshold: 500 ms for a request.
type Trace struct {
	Start time.Time
	// Items are the spans and steps in the order printed. The first is the
	// trace itself, with its exact duration.
	Items []Item
	// Request is nil for the apiserver's own work.
	Request *Request
}

// Item is a span, or a step within one.
type Item struct {
	// Name of a step marks the end of what it times: "About to X" is what came before X.
	Name []byte
	// Fields is the key:value list as printed, which is without any escaping.
	Fields []byte
	IsSpan bool
	// Parent is the index of the enclosing span, or -1 for the trace itself.
	Parent int
	// Start counts from the start of the trace.
	Start time.Duration
	// Duration of a nested span runs to the end of the whole trace, so it is only an upper bound.
	Duration time.Duration
}

// Request is the API request behind a trace.
type Request struct {
	// Verb is as in the apiserver's own metrics.
	Verb        string
	Group       []byte
	Resource    []byte
	Subresource []byte
	Namespace   []byte
	Name        []byte
	UserAgent   []byte
	AuditID     []byte
}

// Ambiguous stands for the Resource and UserAgent of a request whose client has
// imitated the trace's own fields. Only its Verb is known.
const Ambiguous = "(ambiguous)"

// Unparsed is input that was skipped or cut.
type Unparsed struct {
	Reason   UnparsedReason
	Position Position
	// Excerpt is the start of the text, where it is still at hand.
	Excerpt []byte
}

// UnparsedReason is what was wrong.
type UnparsedReason string

// The values are those of the reason label.
const (
	// UnparsedNoHeader is text that neither starts a record nor goes on with one.
	UnparsedNoHeader UnparsedReason = "no_header"
	// UnparsedBinary is not text at all.
	UnparsedBinary UnparsedReason = "binary"
	// UnparsedAuditEvent is a line of the audit log.
	UnparsedAuditEvent UnparsedReason = "audit_event"
	// UnparsedBadAuditEvent is one that is broken. Only a reader of the audit log reports it.
	UnparsedBadAuditEvent UnparsedReason = "bad_audit_event"
	// UnparsedOtherProgram is a line that a dump or journal gives to another program.
	UnparsedOtherProgram UnparsedReason = "other_program"
	// UnparsedBadJSON is JSON that is broken, or of no known schema.
	UnparsedBadJSON UnparsedReason = "bad_json"
	// UnparsedBadTrace is a trace line that fits no grammar.
	UnparsedBadTrace UnparsedReason = "bad_trace"
	// UnparsedOrphan is a later line of a trace whose first line is missing.
	UnparsedOrphan UnparsedReason = "orphan_trace_line"
	// UnparsedIncompleteTrace is a trace without its END. It counts, but may lack steps.
	UnparsedIncompleteTrace UnparsedReason = "incomplete_trace"
	// UnparsedJoinedRecords is a line that holds further headers, in a log that is in lines. Only its first record counts.
	UnparsedJoinedRecords UnparsedReason = "joined_records"
	// UnparsedLineTooLong is a line that was skipped for its size.
	UnparsedLineTooLong UnparsedReason = "line_too_long"
	// UnparsedRecordTooLong is a record that counts, but was cut for its size, steps or nesting.
	UnparsedRecordTooLong UnparsedReason = "record_too_long"
)
