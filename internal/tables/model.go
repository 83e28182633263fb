package tables

import (
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// Tables is what a Summary holds, as a report shows it. It is part of the report's JSON, and all of its text is safe for a terminal.
type Tables struct {
	Since        Time        `json:"since,omitzero"`
	Until        Time        `json:"until,omitzero"`
	Apiservers   []Apiserver `json:"apiservers"`
	SkippedFiles []string    `json:"skipped_files"`
	Totals       Totals      `json:"totals"`
	Stalls       []Stall     `json:"stalls"`
	Causes       []CauseTime `json:"causes"`

	Resources       []ResourceTiming `json:"resources"`
	Clients         []NamedTiming    `json:"clients"`
	Leases          []NamedTiming    `json:"leases"`
	Operations      []NamedTiming    `json:"internal_operations"`
	WebhookCalls    []NamedTiming    `json:"webhook_calls"`
	SlowestRequests []Request        `json:"slowest_requests"`

	WebhookFailures   []WebhookFailure   `json:"webhook_failures"`
	WebhookDenials    []NamedOccurrences `json:"webhook_denials"`
	Errors            []NamedOccurrences `json:"errors"`
	MissingNamespaces []Message          `json:"missing_namespaces"`
	UnexplainedErrors []Message          `json:"unexplained_errors"`
	UnknownMessages   []Message          `json:"unknown_messages"`

	Faults []Fault `json:"faults"`

	// Logs are etcd's and the audit logs. The tables of a log that was not read are absent.
	Logs []Log `json:"logs"`
	*RequestTables
	*EtcdTables

	// Matches are there if one client or one request was asked for.
	Matches []Match `json:"matches,omitzero"`

	// Cuts say what was left out to bound memory.
	Cuts []string `json:"cuts"`

	Wording `json:"-"`
}

// These are as in an incident.
type (
	// Seconds is a duration.
	Seconds = signal.Seconds
	// Time is a moment.
	Time = signal.Time
	// Evidence is where to find a record.
	Evidence = signal.Evidence
)

// Apiserver describes one whole log, whatever the window.
type Apiserver struct {
	Name    string   `json:"name"`
	Files   []string `json:"files"`
	Version string   `json:"version"`
	First   Time     `json:"first"`
	Last    Time     `json:"last"`
	Bytes   int64    `json:"bytes"`
	Records int64    `json:"records"`
	// TracesConfirmed is false if any run of the apiserver within the window may have written none.
	TracesConfirmed bool  `json:"traces_confirmed"`
	Starts          int64 `json:"starts"`
	Restarts        int64 `json:"restarts"`
	// EarlierRestarts are those before the log begins, where the kubelet's file names tell.
	EarlierRestarts int64  `json:"earlier_restarts"`
	ParallelStarts  int64  `json:"parallel_starts"`
	TimeJumps       int64  `json:"time_jumps"`
	Skipped         []Skip `json:"skipped"`

	// Shared is set if its files hold other apiservers too.
	Shared bool `json:"-"`
	// Runs are those that the window holds a part of.
	Runs []*analysis.Run `json:"-"`
	// Breaks are the times between the files of two runs.
	Breaks []analysis.Interval `json:"-"`
	// These have no File unless the log shows them.
	FirstJump, WrongZone, Repeated Evidence `json:"-"`
}

// Skip is the lines that were skipped or cut for one reason.
type Skip struct {
	Reason string   `json:"reason"`
	Count  int64    `json:"count"`
	First  Evidence `json:"first"`
	Text   string   `json:"text"`
}

// Totals are exact, whatever was cut.
type Totals struct {
	Records            int64   `json:"records"`
	SlowRequests       int64   `json:"slow_requests"`
	SlowRequestSeconds Seconds `json:"slow_request_seconds"`
	Streams            int64   `json:"streams"`
	Stalls             int64   `json:"stalls"`
	StallSeconds       Seconds `json:"stall_seconds"`
	// UndividedSeconds count as storage, but may as well have gone on writing the response.
	UndividedSeconds Seconds `json:"undivided_seconds,omitempty"`
}

// Stall is a time in which storage kept apiservers waiting.
type Stall struct {
	Start   Time    `json:"start"`
	Seconds Seconds `json:"seconds"`
	// Apiserver waited longest. Apiservers are all that were hit, in a report on several.
	Apiserver  string   `json:"apiserver"`
	Apiservers []string `json:"apiservers,omitempty"`
	Requests   int64    `json:"requests"`
	Clients    []Share  `json:"clients"`
	Resources  []Share  `json:"resources"`
	Meanwhile  []Share  `json:"meanwhile"`
	// Evidence is the trace with the longest wait.
	Evidence Evidence `json:"evidence,omitzero"`
}

// Share is how often a name came up.
type Share struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
}

// CauseTime is the time that went on one cause.
type CauseTime struct {
	Cause   string  `json:"cause"`
	Seconds Seconds `json:"seconds"`
}

// Timing sums up slow operations.
type Timing struct {
	Count          int64    `json:"count"`
	Seconds        Seconds  `json:"seconds"`
	SlowestSeconds Seconds  `json:"slowest_seconds"`
	Slowest        Evidence `json:"slowest"`
}

// NamedTiming is the Timing of one client, lease, operation or webhook.
type NamedTiming struct {
	Name string `json:"name"`
	Timing
}

// Target is what a request did to what.
type Target struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
}

// ResourceTiming is the Timing of one Target.
type ResourceTiming struct {
	Target
	Timing
}

// Request is one slow request.
type Request struct {
	Target
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// User is known from the audit log.
	User         string      `json:"user,omitempty"`
	UserAgent    string      `json:"user_agent"`
	Start        Time        `json:"start"`
	Seconds      Seconds     `json:"seconds"`
	Causes       []CauseTime `json:"causes"`
	Steps        []Step      `json:"steps"`
	StepsOmitted int         `json:"steps_omitted"`
	Evidence     Evidence    `json:"evidence"`
}

// Step is a span or step of a trace.
type Step struct {
	Name    string  `json:"name"`
	Detail  string  `json:"detail,omitempty"`
	IsSpan  bool    `json:"is_span"`
	Depth   int     `json:"depth"`
	Cause   string  `json:"cause"`
	After   Seconds `json:"after_seconds"`
	Seconds Seconds `json:"seconds"`
}

// Occurrences sums up records of one sort. Text is that of the first.
type Occurrences struct {
	Count int64    `json:"count"`
	First Evidence `json:"first"`
	Last  Evidence `json:"last"`
	Text  string   `json:"text"`
}

// NamedOccurrences are those of one kind of error, or one webhook's denials.
type NamedOccurrences struct {
	Name string `json:"name"`
	Occurrences
}

// WebhookFailure is the calls of one webhook that failed in one way.
type WebhookFailure struct {
	Webhook string `json:"webhook"`
	Policy  string `json:"policy"`
	Reason  string `json:"reason"`
	Occurrences
}

// Fault is the records and audit events that say one thing is wrong. One failure may write several.
type Fault struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
	Occurrences
}

// Log describes one member's log of etcd, or one audit log, whatever the window.
type Log struct {
	// Kind is etcd or audit.
	Kind    string   `json:"kind"`
	Name    string   `json:"name"`
	Files   []string `json:"files"`
	First   Time     `json:"first"`
	Last    Time     `json:"last"`
	Records int64    `json:"records"`
	Skipped []Skip   `json:"skipped"`
	// Repeated has no File unless the log has a part twice.
	Repeated Evidence `json:"-"`
}

// Message is the records of one missing namespace, or of one line of source code.
type Message struct {
	Name  string `json:"name"`
	Level string `json:"level,omitempty"`
	Occurrences
	AtStartUp  int64 `json:"at_start_up"`
	AtShutdown int64 `json:"at_shutdown"`
}

// Phrase reads like "PUT leases.coordination.k8s.io".
func (t Target) Phrase() string {
	text := t.Verb + " " + t.Resource
	if t.Group != "" {
		text += "." + t.Group
	}
	if t.Subresource != "" {
		text += "/" + t.Subresource
	}
	return text
}

// Title adds the object to the Phrase.
func (q Request) Title() string {
	return strings.TrimSpace(q.Phrase() + " " + strings.Trim(q.Namespace+"/"+q.Name, "/"))
}
