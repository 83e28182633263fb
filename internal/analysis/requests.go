package analysis

import (
	"bytes"
	"net/http"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Audit implements decode.Handler. A request is a fact once, at its last stage.
func (in *Input) Audit(e *audit.Event) {
	place := in.place(&in.audit, frame.Audit, e.Pod, e.Time, e.Position)
	// Authentication refuses a request before the filter that would write its end.
	refused := e.Stage == audit.ResponseStarted && e.Code == http.StatusUnauthorized && len(e.Username) == 0
	ended := e.Stage >= audit.ResponseComplete || refused
	mayNeverEnd := e.Stage == audit.RequestReceived && is(e.Verb, "list") || e.Stage == audit.ResponseStarted
	if !ended && (in.a.Unfinished == nil || !mayNeverEnd) {
		return
	}
	h := &in.a.half
	faults := parser.FaultsIn(e.Message, h.Request.Faults[:0])
	*h = half{Latency: e.Latency}
	q := &h.Request
	q.Place, q.Audited, q.Untimed, q.Duration = place, true, e.Untimed, max(e.Time.Sub(e.Received), 0)
	q.AuditID, q.User, q.Client, q.Verb = e.ID, e.Username, clientOf(e.UserAgent), knownVerb(e.Verb)
	q.Group, q.Version, q.Resource, q.Subresource, q.Namespace, q.Name = e.Group, e.Version, e.Resource, e.Subresource, e.Namespace, e.Name
	q.Code, q.Message, q.Deprecated, q.RemovedRelease = e.Code, e.Message, e.Deprecated, e.RemovedRelease
	q.readURI(e.URI)
	q.Throttled = q.Throttled && !e.Authorized && len(e.Reason) == 0
	if q.Caller = (Caller{e.As.Username, e.TokenPod, e.TokenNode, e.SourceIP, e.Master}); len(q.As) > 0 {
		q.Exempt = e.As.Master
	}
	if !ended {
		in.a.Unfinished(q)
		return
	}

	if len(e.FailedOpen) > 0 {
		faults = append(faults, parser.Fault{Kind: parser.FaultAdmissionWebhook, Subject: string(e.FailedOpen), Reason: FailedOpen})
	}
	q.Faults, q.DeniedBy = faults, string(e.DeniedBy)
	// To ask for the namespace itself is no failure, and admission does so for each request that it then refuses.
	if name, ok := bytes.CutPrefix(e.Message, []byte(`namespaces "`)); ok && !is(q.Resource, "namespaces") {
		if name, ok = bytes.CutSuffix(name, []byte(`" not found`)); ok {
			q.MissingNamespace = string(name)
		}
	}
	in.a.joinAudited(h)
}

// FailedOpen is the Reason of the Fault of a webhook that a request went on without. The audit log does not say why.
const FailedOpen = "failed open"

// requestLine takes the line that -v=3 writes for a request.
func (a *Analysis) requestLine(line *parser.RequestLine, place Place) {
	h, t := &a.half, parser.TargetOf(line.URI)
	faults := h.Request.Faults[:0]
	*h = half{Lined: true, Filters: filters{line.Queue, line.Authentication, line.Authorization}}
	q := &h.Request
	q.Place, q.Duration, q.Code, q.Faults = place, line.Latency, line.Code, faults
	q.AuditID, q.Client, q.Verb, q.PriorityLevel = line.AuditID, clientOf(line.UserAgent), verbOfLine(line.Verb, &t), line.PriorityLevel
	q.Group, q.Version, q.Resource, q.Subresource, q.Namespace, q.Name = t.Group, t.Version, t.Resource, t.Subresource, t.Namespace, t.Name
	q.readURI(line.URI)
	q.Throttled = q.Throttled && !line.Executed
	a.joinLine(h)
}

// readURI sets what follows from the URI, the verb, the resource and the code, whichever log gave them.
func (q *Request) readURI(uri []byte) {
	path, query, _ := bytes.Cut(uri, []byte{'?'})
	if len(q.Resource) == 0 {
		q.Path = path
	}
	q.NoURI = len(uri) == 0
	q.Throttled = q.Code == http.StatusTooManyRequests && !is(q.Subresource, "eviction")
	switch string(q.Subresource) {
	case "log", "exec", "attach", "portforward", "proxy":
		q.Stream = true
	default:
		q.Stream = q.Verb == "watch" || q.Verb == "proxy" || q.Verb == "connect" || q.Code == http.StatusSwitchingProtocols ||
			hasPrefix(q.Path, "/debug/pprof/")
	}
	switch q.Verb {
	case "watch":
		version := parameter(query, "resourceVersion=")
		q.SendsAll = !q.NoURI && (len(version) == 0 || is(version, "0") || is(parameter(query, "sendInitialEvents="), "true"))
	case "list":
		limit := parameter(query, "limit=")
		q.Unpaged = !q.NoURI && (len(limit) == 0 || is(limit, "0") || is(parameter(query, "resourceVersion="), "0"))
	case "create", "update", "patch", "delete", "deletecollection":
		// Reviews and tokens are created, but only to be returned.
		passing := is(q.Group, "authentication.k8s.io") || is(q.Group, "authorization.k8s.io") || is(q.Subresource, "token")
		q.Wrote = q.Code/100 == 2 && len(q.Resource) > 0 && !q.Stream && !passing && parameter(query, "dryRun=") == nil
	}
}

// parameter returns the value of the first parameter of a query that starts with key, or nil.
func parameter(query []byte, key string) []byte {
	for pair := range bytes.SplitSeq(query, []byte{'&'}) {
		if hasPrefix(pair, key) {
			return pair[len(key):]
		}
	}
	return nil
}

// Verbs are the values of Request.Verb. A request for a path has its HTTP method, which the client chooses.
var Verbs = []string{
	"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "proxy", "connect", "post", "put", "head", "options", "other",
}

func knownVerb(verb []byte) string {
	for _, known := range Verbs {
		if is(verb, known) {
			return known
		}
	}
	return "other"
}

// verbOfLine returns the verb that the audit log would have.
func verbOfLine(verb []byte, t *parser.Target) string {
	many := len(t.Name) == 0
	switch name := string(verb); {
	case len(t.Resource) == 0:
	case name == "GET", name == "LIST":
		if watch := parameter(t.Query, "watch="); watch != nil && !is(watch, "false") && !is(watch, "0") {
			return "watch"
		}
		if many {
			return "list"
		}
		return "get"
	case name == "POST":
		return "create"
	case name == "PUT":
		return "update"
	case name == "APPLY":
		return "patch"
	case name == "DELETE" && many:
		return "deletecollection"
	}
	return knownVerb(bytes.ToLower(verb))
}

// place counts a record of the audit log or of etcd for its source, which *latest remembers.
func (in *Input) place(latest **Source, kind frame.Kind, pod string, t time.Time, at parser.Position) Place {
	s := *latest
	if s == nil || pod != "" && pod != s.pod {
		s = in.a.source(in.log, kind, pod)
		*latest = s
	}
	s.count(t)
	return in.file(at).place(t, s, at)
}
