package audit

import (
	"bytes"
	"net/http"

	"github.com/valyala/fastjson"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// httpCodes has the HTTP status of each google.rpc.Code.
var httpCodes = [...]int{200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401}

// readGKE reads an event that GKE has rewritten. It has one time, and no URI that would tell of a list's limit.
func (e *Event) readGKE(line []byte) {
	entry, err := fastjson.ParseBytes(line)
	if err != nil {
		e.Stage = unknownStage
		return
	}
	payload := entry.Get("protoPayload")
	e.ID, e.Time = entry.GetStringBytes("operation", "id"), timeOf(entry.GetStringBytes("timestamp"))
	// A long request has an entry at its start too.
	if e.Stage = ResponseComplete; entry.GetBool("operation", "first") && !entry.GetBool("operation", "last") {
		e.Stage = ResponseStarted
	}
	method := payload.GetStringBytes("methodName")
	e.Verb = method[bytes.LastIndexByte(method, '.')+1:]
	e.Username = payload.GetStringBytes("authenticationInfo", "principalEmail")
	e.UserAgent = payload.GetStringBytes("requestMetadata", "callerSuppliedUserAgent")
	e.SourceIP = payload.GetStringBytes("requestMetadata", "callerIp")
	if labels := entry.Get("labels"); labels != nil {
		s := &scanner{text: labels.MarshalTo(nil)}
		e.readAnnotations(s, s.open('{'))
	}

	e.Code = http.StatusInternalServerError
	if code := payload.GetInt("status", "code"); code >= 0 && code < len(httpCodes) {
		e.Code = httpCodes[code]
	}
	if e.Code != http.StatusOK {
		e.Message = payload.GetStringBytes("status", "message")
	}

	// The name is GROUP/VERSION/..., with "core" for the group that has none.
	name, core := bytes.CutPrefix(payload.GetStringBytes("resourceName"), []byte("core/"))
	root := "/apis/"
	if core {
		root = "/api/"
	}
	t := parser.TargetOf(append([]byte(root), name...))
	e.Group, e.Version, e.Resource, e.Subresource, e.Namespace, e.Name = t.Group, t.Version, t.Resource, t.Subresource, t.Namespace, t.Name
}
