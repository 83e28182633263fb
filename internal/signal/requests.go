package signal

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Request implements analysis.Consumer.
func (r *Recorder) Request(q *analysis.Request) {
	if q.MayRepeat {
		return
	}
	if q.Audited {
		r.add(q.Place, &note{kind: catalog.Alive})
		r.noticeAbsence(q)
		r.failures(q)
	} else {
		r.add(q.Place, &note{kind: catalog.Alive, reason: Requests})
	}
	// A watch has counted when it began, and a probe fails at every start.
	if q.Verb == "watch" && q.Audited && q.Code < http.StatusBadRequest || len(q.Resource) == 0 {
		return
	}
	if r.load(q); q.Code >= http.StatusBadRequest || q.Slow() {
		r.harm(q)
	}
	if q.Wrote {
		r.write(q)
	}
}

// begin takes a list or a watch that has begun.
func (r *Recorder) begin(q *analysis.Request) {
	if q.Verb == "list" {
		r.expectEnd(q)
	} else if q.SendsAll && q.Code < http.StatusBadRequest {
		r.load(q)
	}
}

// actorOf is whom flow control sees.
func actorOf(q *analysis.Request) []byte {
	if len(q.As) > 0 {
		return q.As
	}
	return q.Sender()
}

// Qualified appends "resource.group/subresource".
func Qualified(to, resource, group, subresource []byte) []byte {
	if to = append(to, resource...); len(group) > 0 {
		to = append(append(to, '.'), group...)
	}
	if len(subresource) > 0 {
		to = append(append(to, '/'), subresource...)
	}
	return to
}

func (r *Recorder) noteOf(q *analysis.Request) note {
	r.resource = Qualified(r.resource[:0], q.Resource, q.Group, q.Subresource)
	n := note{actor: actorOf(q), verb: q.Verb, resource: r.resource, auditID: q.AuditID}
	if !q.Stream {
		n.took = q.Duration
	}
	return n
}

var allNodes = []byte(users.Node)

func (r *Recorder) load(q *analysis.Request) {
	n := r.noteOf(q)
	switch {
	case q.Verb == "list":
		n.kind = catalog.Lists
	case q.SendsAll:
		n.kind = catalog.Watches
	case q.Wrote:
		n.kind = catalog.Writes
	default:
		n.kind = catalog.Reads
	}
	if q.Code >= http.StatusBadRequest && q.Code != http.StatusNotFound {
		n.reason = Refused
	}
	if bytes.HasPrefix(n.actor, allNodes[:len(users.NodePrefix)]) {
		// All kubelets are one program.
		n.actor = allNodes
	} else if q.Audited {
		r.instance(q, n.actor)
	}
	r.add(q.Place, &n)
}

func (r *Recorder) instance(q *analysis.Request, actor []byte) {
	n := note{kind: catalog.Instance, actor: actor, subject: q.Pod, host: q.Node}
	if len(n.host) == 0 && len(q.Address) > 0 {
		r.name = append(append(r.name[:0], AddressMark...), q.Address...)
		n.host = r.name
	}
	if len(q.As) > 0 {
		n.service = q.User
	}
	if q.Exempt {
		n.reason = Exempt
	}
	r.add(q.Place, &n)
}

// harm takes a request that was slow or got an error.
func (r *Recorder) harm(q *analysis.Request) {
	n := r.noteOf(q)
	switch n.reason = Refused; {
	case q.Throttled:
		n.kind = catalog.Throttled
	case q.Code == http.StatusUnauthorized:
		n.kind = catalog.Unauthorized
	case q.Forbidden():
		n.kind = catalog.Forbidden
	case q.Code < http.StatusInternalServerError:
		n.kind, n.reason = slowKind(q), ""
	// A stream fails for reasons of its own.
	case !q.Stream || len(q.Faults) > 0:
		if n.kind = slowKind(q); n.kind == "" {
			n.kind = catalog.Failed
		}
		if faults := FaultsOf(q); len(faults) > 0 {
			n.quotes, n.subject = KindOf(faults[0]), []byte(faults[0].Subject)
		}
	}
	if n.reason == Refused && string(q.Resource) != "secrets" {
		n.text = q.Message
	}
	if q.MayRepeat {
		n.reason = Doubtful
	}
	if n.kind != "" {
		r.add(q.Place, &n)
	}
}

// slowKind is empty for a request that was not slow, or only by its own doing.
func slowKind(q *analysis.Request) catalog.Kind {
	if !q.Slow() || q.Verb == "deletecollection" {
		return ""
	}
	most := analysis.Phase(slices.Index(q.Phases[:], slices.Max(q.Phases[:])))
	list, traced := q.Verb == "list", q.Trace != nil
	switch {
	case most <= analysis.PhaseWebhook:
		return [...]catalog.Kind{catalog.InQueue, catalog.InAuthentication, catalog.InAuthorization, catalog.InWebhook}[most]
	case list && most == analysis.PhaseResponse:
		return catalog.HeavyList
	case q.Annotated && !traced && q.Phases[analysis.PhaseAuthorization] > 0 && q.Phases[analysis.PhaseAuthentication] == 0 &&
		q.Phases[analysis.PhaseOther] >= q.Duration/10*9 && !bytes.HasPrefix(q.User, []byte("system:")):
		return catalog.BeforeAuthorization
	case list && (traced || q.Unpaged || most == analysis.PhaseStorage):
		return catalog.SlowList
	case traced && q.Trace.Computing >= q.Duration/4:
		return catalog.Computing
	case most == analysis.PhaseStorage:
		return catalog.InStorage
	// A client that sends or reads slowly harms only itself.
	case most == analysis.PhaseResponse, traced && q.Trace.Causes[analysis.CauseRequestBody] > q.Duration/2:
	// The apiserver holds each create for two seconds while its CRD is new.
	case q.Verb == "create" && len(q.Group) > 0 && q.Duration >= 2*time.Second && q.Duration < 2300*time.Millisecond:
	default:
		return catalog.Elsewhere
	}
	return ""
}

// FaultsOf adds what only the audit log shows: the apiserver gives a message with each 503 of its own, and none with one that it passes on.
func FaultsOf(q *analysis.Request) []parser.Fault {
	if q.Code == http.StatusServiceUnavailable && len(q.Faults)+len(q.Message) == 0 && bytes.IndexByte(q.Group, '.') > 0 && q.Audited {
		return []parser.Fault{{Kind: parser.FaultAggregatedAPI, Subject: string(q.Version) + "." + string(q.Group), Reason: "503 Service Unavailable"}}
	}
	return q.Faults
}

func (r *Recorder) failures(q *analysis.Request) {
	if q.Code < http.StatusBadRequest && len(q.Faults) == 0 {
		return
	}
	for _, f := range FaultsOf(q) {
		r.fault(q.Place, f, q.ServerError())
	}
	// A controller gives a pod its own name, and some random letters.
	if rest, is := bytes.CutPrefix(q.Message, []byte(`pods "`)); is && q.Verb == "create" && users.IsBuiltIn(string(q.User)) {
		pod, why, _ := bytes.Cut(rest, []byte(`" is forbidden: `))
		owner := pod[:max(bytes.LastIndexByte(pod, '-'), 0)]
		if bytes.HasSuffix(q.User, []byte(":replicaset-controller")) {
			owner = owner[:max(bytes.LastIndexByte(owner, '-'), 0)]
		}
		r.denied(q.Place, slices.Concat(q.Namespace, []byte{'/'}, owner), why)
	}
}

func (r *Recorder) denied(at analysis.Place, workload, why []byte) {
	n := note{kind: catalog.PodsDenied, subject: workload, reason: "A ResourceQuota"}
	if bytes.Contains(why, []byte("violates PodSecurity")) {
		n.reason = "PodSecurity"
	} else if !bytes.Contains(why, []byte("exceeded quota")) && !bytes.Contains(why, []byte("failed quota")) {
		return
	}
	r.add(at, &n)
}

func (r *Recorder) write(q *analysis.Request) {
	n := r.noteOf(q)
	r.name = append(append(append(r.name[:0], q.Namespace...), '/'), q.Name...)
	n.took, n.subject = 0, bytes.TrimPrefix(r.name, []byte{'/'})
	if (q.Verb == "update" || q.Verb == "patch") && string(q.Namespace) != "kube-node-lease" {
		n.kind = catalog.Rewrites
		r.add(q.Place, &n)
	}
	switch resource := bytes.TrimSuffix(n.resource, []byte("/scale")); {
	case !q.Audited:
	case string(resource) == "services" && q.Verb == "create":
		r.add(q.Place, &note{kind: catalog.NewService, subject: n.subject})
	case catalog.Governs(string(resource)) && !users.IsBuiltIn(string(n.actor)):
		n.kind = catalog.Change
		r.add(q.Place, &n)
	}
}
