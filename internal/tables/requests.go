package tables

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

// The outcomes of Calls. A request that was fine and fast has none, and neither has a 404.
const (
	Slow = "slow"
	// Unauthorized, Forbidden and Throttled are from authentication, authorization and flow control.
	Unauthorized = "401"
	Forbidden    = "403"
	Throttled    = "429"
	Conflict     = "409"
	Failed       = "5xx"
	// Refused is any other error, such as a denial by admission.
	Refused = "other"
)

// These verbs of Calls can be slow by size alone. The others are the API's.
const (
	List             = "list"
	UnpagedList      = "unpaged list"
	DeleteCollection = "deletecollection"
	// Stream is the verb of a watch, exec, log or proxy, and Passing that of a create that stores nothing.
	Stream  = "stream"
	Passing = "review"
)

// Request implements analysis.Consumer.
func (s *Summary) Request(q *analysis.Request) {
	took := q.Duration
	if q.Stream || q.Untimed {
		took = 0
	}
	if q.MayRepeat || !s.Window.Touches(q.Time.Add(-took), q.Time) {
		return
	}
	if s.Only != (Only{}) && !s.Only.keeps(q.AuditID, q.User, q.As, q.Client) {
		return
	}
	at, who := PlaceOf(q.Place), s.kubelets.nameOf(q.Sender(), q.Time.Unix())
	all := s.tally(q.Place, Users, who)
	if all.add(at, took, q.AuditID); !q.Stream && !q.Untimed {
		all.Latencies.add(bucketOf(took))
	}
	if s.Marks && q.Audited && (all.Count == 1 || q.Slow()) {
		s.marks.addAgent(Agent{all.Name(0), s.Policy.Show(client, signal.Clean(q.Client))})
	}

	outcome := outcomeOf(q)
	resource := s.qualified(q.Resource, q.Group, q.Subresource)
	if len(q.Resource) == 0 {
		resource = pathOf(q.Path)
	}
	if s.Only != (Only{}) {
		s.matchRequest(q, who, resource)
	}
	call := s.tally(q.Place, Calls, who, resource, []byte(verbOf(q)), []byte(outcome))
	call.add(at, took, q.AuditID)
	if len(q.Resource) > 0 && outcome != "" && outcome != Conflict && outcome != Refused {
		s.sign(q.Time)
	}
	if q.Slow() {
		for phase, share := range q.Phases {
			if Part(phase) == Other && !q.Annotated {
				phase = int(Unannotated)
			}
			call.spent()[phase] += signal.SecondsOf(share)
		}
	}
	// The heartbeats of thousands of nodes would crowd out every other object.
	if q.Wrote && (q.Verb == "update" || q.Verb == "patch") && (string(who) != users.Node || string(q.Namespace) != "kube-node-lease") {
		s.rewrite(q, who, resource)
	}
	if q.Audited {
		s.audited(q, who)
	}
}

func (s *Summary) rewrite(q *analysis.Request, who, resource []byte) {
	const often = 5
	var name [128]byte
	object := bytes.TrimPrefix(append(append(append(name[:0], q.Namespace...), '/'), q.Name...), []byte{'/'})
	t := s.tally(q.Place, Rewrites, who, resource, object)
	if t.add(PlaceOf(q.Place), 0, q.AuditID); t.Count > often*s.at(q.Time).Width {
		s.sign(q.Time)
	}
}

func (s *Summary) audited(q *analysis.Request, who []byte) {
	s.at(q.Time).Audited++
	if q.Deprecated {
		api := slices.Concat(s.qualified(q.Resource, q.Group, nil), []byte{' '}, q.Version)
		s.tally(q.Place, Deprecated, who, api, q.RemovedRelease).add(PlaceOf(q.Place), 0, q.AuditID)
	}
	if q.MissingNamespace != "" {
		s.tally(q.Place, MissingNamespaces, []byte(q.MissingNamespace), nil).add(PlaceOf(q.Place), 0, q.AuditID)
	}
	if q.DeniedBy != "" {
		s.tally(q.Place, WebhookDenials, []byte(q.DeniedBy)).add(PlaceOf(q.Place), 0, q.AuditID)
	}
	for _, fault := range signal.FaultsOf(q) {
		s.fault(q.Place, fault, analysis.Running, q.ServerError())
	}
	// A trace names no user, so one that was asked for by its user has not been counted.
	if q.Trace != nil && s.Only.keeps(q.AuditID, q.Client) {
		s.divide(q)
	}
}

// divide corrects what the request's trace has been counted as.
func (s *Summary) divide(q *analysis.Request) {
	for cause, part := range partOfCause {
		s.corrected[part] += signal.SecondsOf(q.Trace.Divided[cause] - q.Trace.Causes[cause])
	}
	if q.Annotated {
		s.corrected[Undivided] -= signal.SecondsOf(q.Trace.Undivided)
	}
	if signal.SecondsOf(q.Duration) < s.slowest.floor {
		return
	}
	for _, kept := range s.slowest.requests {
		if kept.auditID == string(q.AuditID) {
			kept.User, kept.Causes = s.Policy.Show(user, signal.Clean(q.User)), causesOf(q.Trace.Divided)
		}
	}
}

func outcomeOf(q *analysis.Request) string {
	switch {
	case q.Throttled:
		return Throttled
	case q.Code >= http.StatusInternalServerError:
		return Failed
	case q.Code == http.StatusUnauthorized:
		return Unauthorized
	case q.Forbidden():
		return Forbidden
	case q.Code == http.StatusConflict:
		return Conflict
	case q.Code >= http.StatusBadRequest && q.Code != http.StatusNotFound:
		return Refused
	case q.Slow():
		return Slow
	}
	return ""
}

func verbOf(q *analysis.Request) string {
	switch {
	case q.Stream:
		return Stream
	case q.Unpaged:
		return UnpagedList
	case IsWrite(q.Verb) && !q.Wrote && q.Code < http.StatusBadRequest:
		return Passing
	case IsWrite(q.Verb) && q.Code == http.StatusNotFound:
		return q.Verb + " in vain"
	}
	return q.Verb
}

// IsWrite takes a verb of Calls.
func IsWrite(verb string) bool {
	return verb == "create" || verb == "update" || verb == "patch" || verb == "delete" || verb == DeleteCollection
}

// pathOf keeps a path's first part: the rest is the client's to choose.
func pathOf(path []byte) []byte {
	if end := bytes.IndexByte(path[min(len(path), 1):], '/'); end >= 0 {
		return path[:end+1]
	}
	return path
}

// qualified returns "resource.group/subresource", which is valid until the next call.
func (s *Summary) qualified(resource, group, subresource []byte) []byte {
	s.scratch = signal.Qualified(s.scratch[:0], resource, group, subresource)
	return s.scratch
}
