package parser_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

func spell(faults []parser.Fault) string {
	var all []string
	for _, f := range faults {
		all = append(all, fmt.Sprintf("%s|%s|%s", f.Kind, f.Subject, f.Reason))
	}
	return strings.Join(all, "; ")
}

// faultsOf counts the records that have each fault.
func faultsOf(log string) map[string]int {
	counts := map[string]int{}
	for _, r := range parse(log).records {
		for i := range r.Faults {
			counts[spell(r.Faults[i:i+1])]++
		}
	}
	return counts
}

func TestFaultsOfTheCases(t *testing.T) {
	const etcdSilent = "error getting data from etcd: context deadline exceeded"
	for name, want := range map[string]map[string]int{
		"upstream/consistency-check-error": {},
		"upstream/etcd-tls":                {"etcd_dial|127.0.0.1:2379|TLS: certificate has expired": 3},
		"upstream/konnectivity-no-agent":   {"tunnel||No agent available": 9},
		"upstream/undecryptable": {
			"encryption||invalid padding on input": 3, "encryption|/registry/secrets/shop/db|invalid padding on input": 3,
		},
		"upstream/webhook-authenticator-down": {"authentication_webhook|192.0.2.40:8443|connection refused": 6},
		"upstream/webhook-authorizer-down":    {"authorization_webhook|192.0.2.40:8443|connection refused": 3},
		"upstream/webhook-canceled-capital-c": {"admission_webhook|policy.example.com|canceled": 3, "timeout|POST pods|cut off": 3},

		"verdicts/aggregated-api-down":      {"aggregated_api|v1beta2.custom.metrics.k8s.io|timeout": 12},
		"verdicts/client-credentials":       {"credentials|730114882905561|certificate has expired": 24},
		"verdicts/datastore-errors":         {"datastore||database is locked": 14},
		"verdicts/etcd-tls":                 {"etcd_dial|10.20.0.21:2379|TLS: certificate has expired": 5},
		"verdicts/first-start-tail":         {},
		"verdicts/harmless-errors":          {},
		"verdicts/health-check-names-cause": {"health_check|etcd|" + etcdSilent: 14, "health_check|etcd-readiness|" + etcdSilent: 14},
		"verdicts/list-too-large":           {"list_too_large||message too large": 5, "timeout|LIST configmaps|cut off": 5},
		"verdicts/node-tunnel":              {"tunnel||No agent available": 15},
		"verdicts/secrets-undecryptable":    {"encryption|/registry/secrets/billing/db-login|no matching prefix found": 16},
		"verdicts/start-up-health-checks":   {},
		"verdicts/watch-ends":               {},
		"verdicts/webhook-error-line-only":  {"admission_webhook|labels.audit.example.com|timeout": 8},
	} {
		if got := faultsOf(testlog.Case(t, name)); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestTheCasesHaveNoUnknownMessages(t *testing.T) {
	names := testlog.Cases(t, "upstream")
	for _, name := range []string{"harmless-errors", "watch-ends", "ordinary-stop", "first-start-tail", "list-too-large", "node-tunnel", "secrets-undecryptable", "datastore-errors"} {
		names = append(names, "verdicts/"+name)
	}
	for _, name := range names {
		for _, r := range parse(testlog.Case(t, name)).records {
			if r.Kind == parser.KindOther && r.Level > parser.Info {
				t.Errorf("%s: %s is unknown", name, r.Text)
			}
			if healthy := slices.Contains([]string{"harmless-errors", "watch-ends", "first-start-tail"}, path.Base(name)); healthy && r.Level == parser.Error && !r.Everyday {
				t.Errorf("%s: %s is no everyday line", name, r.Text)
			}
		}
	}
}

func TestJSONAndTextLogsHaveTheSameFaults(t *testing.T) {
	// The two runs had the same faults injected, but which requests met them is chance.
	kinds := func(name string) []string {
		var found []string
		for fault := range faultsOf(string(testlog.Read(t, name))) {
			if !strings.HasPrefix(fault, "timeout|") || strings.HasPrefix(fault, "timeout|POST configmaps") {
				found = append(found, fault)
			}
		}
		return slices.Sorted(slices.Values(found))
	}
	text, inJSON := kinds("lab/v1.34.3-text-v2"), kinds("lab/v1.34.3-json-v2")
	for _, fault := range text {
		if !slices.Contains(inJSON, fault) {
			t.Errorf("the JSON log lacks %s", fault)
		}
	}
	if len(text) < 30 {
		t.Errorf("only %q", text)
	}
}

// These are built from the format strings in the sources of Kubernetes, etcd, gRPC and Go.
func TestFaultsOfBuiltLines(t *testing.T) {
	const (
		nonStatus = "apiserver received an error that is not an metav1.Status: "
		dial      = `[core] grpc: addrConn.createTransport failed to connect to {Addr: "e:2379", ServerName: "e", }. Err: connection error: desc = "transport: `
	)
	for text, want := range map[string]string{
		dial + `Error while dialing: dial tcp: lookup e on 10.0.0.2:53: no such host"`:     "etcd_dial|e:2379|DNS",
		dial + `Error while dialing: dial tcp 10.0.0.1:2379: i/o timeout"`:                 "etcd_dial|e:2379|timeout",
		dial + `authentication handshake failed: x509: certificate is valid for a, not e"`: "etcd_dial|e:2379|TLS: certificate is for another name",
		dial + `authentication handshake failed: context canceled"`:                        "",
		`grpc: addrConn.createTransport failed to connect to {https://e:2379  <nil> 0 <nil>}. Err :connection error: desc = "transport: Error while dialing dial tcp 10.0.0.1:2379: connect: connection refused". Reconnecting...`: "etcd_dial|e:2379|connection refused",

		nonStatus + `rpctypes.EtcdError{code:0xe, desc:"etcdserver: request timed out"}`:                                                                                             "etcd_timeout||request timed out",
		nonStatus + "x{}: etcdserver: request timed out, possibly due to previous leader failure":                                                                                    "etcd_leader||previous leader failure",
		nonStatus + "x{}: etcdserver: request is too large":                                                                                                                          "object_too_large||",
		nonStatus + "x{}: rpc error: code = ResourceExhausted desc = trying to send message larger than max (3000000 vs. 2097152)":                                                   "",
		nonStatus + "x{}: rpc error: code = ResourceExhausted desc = grpc: trying to send message larger than max (2200000000 vs. 2147483647)":                                       "list_too_large||message too large",
		nonStatus + "context.deadlineExceededError{}":                                                                                                                                "timeout||deadline exceeded",
		nonStatus + "x{}: error dialing backend: dial tcp 10.0.0.5:10250: i/o timeout":                                                                                               "tunnel|10.0.0.5:10250|timeout",
		nonStatus + "x{}: error dialing backend: context canceled":                                                                                                                   "",
		nonStatus + `&url.Error{Op:"Get", URL:"https://n:10250/containerLogs/a/b/c"}: Get "https://n:10250/containerLogs/a/b/c": dial tcp 10.0.0.5:10250: connect: no route to host`: "tunnel|10.0.0.5:10250|network",
		nonStatus + `x{}: conversion webhook for a.io/v1, Kind=B failed: Post "https://h/?timeout=30s": service "h" not found`:                                                       "conversion_webhook|B.a.io|service not found",
		nonStatus + "x{}: failed to decrypt DEK, error: rpc error: code = DeadlineExceeded desc = context deadline exceeded":                                                         "encryption||failed to decrypt DEK",

		"v1.a.io failed with: failing or missing response from https://h/apis: bad status from https://h/apis: 404": "aggregated_api|v1.a.io|bad response",
		"v1.a.io failed with: etcdserver: leader changed":                                                           "etcd_leader||leader changed",
		`v1.a.io failed with: Operation cannot be fulfilled on apiservices.apiregistration.k8s.io "v1.a.io"`:        "",
		`loading OpenAPI spec for "v1.a.io" failed with: http error: ResponseCode: 503, Body: service unavailable`:  "aggregated_api|v1.a.io|service unavailable",
		`loading OpenAPI spec for "v1.a.io" failed with: OpenAPI spec does not exist`:                               "",

		`timeout or abort while handling: method=GET URI="/api/v1/namespaces/a/pods/b/log?follow=true" audit-ID="c"`: "",
		`timeout or abort while handling: GET "/apis/apps/v1/namespaces/a/deployments/b"`:                            "timeout|GET deployments|cut off",
		"apiserver panic'd on GET /api/v1/watch/pods":                                                                "",
		`post-timeout activity - time-elapsed: 1ms, GET "/readyz" result: <nil>`:                                     "timeout|GET|cut off",

		"a message of a later version: etcdserver: mvcc: database space exceeded":                               "etcd_full||database space exceeded",
		`Internal error occurred: failed calling admission webhook "w": Post https://h/: EOF`:                   "admission_webhook|w|network",
		`unable to create x: Internal error occurred: failed calling admission webhook "w": the server is busy`: "admission_webhook|w|bad_response",

		`oidc authenticator: initializing plugin: Get "https://id.example/.well-known/openid-configuration": dial tcp 10.0.0.1:443: i/o timeout`: "authentication_webhook|id.example|OIDC issuer: timeout",
		`oidc authenticator: initializing plugin: 404 Not Found: see https://example.org`:                                                        "authentication_webhook||OIDC issuer: bad response",

		"cacher (secrets): unexpected ListAndWatch error: failed to list *core.Secret: illegal base64 data at input byte 0; reinitializing...": "encryption||illegal base64 data",
		"cacher (secrets): unexpected ListAndWatch error: failed to list *core.Secret: unexpected EOF; reinitializing...":                      "",
		"cacher (a.b.io): unexpected ListAndWatch error: failed to list b.io/v1, Kind=A: illegal base64 data at input byte 0":                  "",

		// The kubelet shares the log of k3s.
		"PullImage from image service failed: rpc error: code = Unknown desc = context deadline exceeded": "",
	} {
		for _, line := range spellings(text) {
			if got := spell(parse(line).records[0].Faults); got != want {
				t.Errorf("%s gives %q, want %q", line, got, want)
			}
		}
	}
}

func TestWhatOrdinaryClustersWriteIsKnown(t *testing.T) {
	const everyday, byProduct, unknown = "everyday", "by-product", "unknown"
	for line, want := range map[string]string{
		`controller.go:1] loading OpenAPI spec for "v1.a.io" failed with: OpenAPI spec does not exist`:                                      everyday,
		`controller.go:1] Error updating APIService "v1.a.io" with err: failed to download v1.a.io: resource not found`:                     everyday,
		"repairip.go:1] the IPAddress: 10.0.0.1 for Service a/b has a wrong reference &v1.ParentReference{}; cleaning up":                   everyday,
		"repair.go:1] the cluster IP 10.0.0.1 may have leaked: flagging for later clean up":                                                 everyday,
		`stats.go:1] "Error getting keys" err="Too large resource version: 9, current: 7"`:                                                  everyday,
		"compact.go:1] etcd: endpoint ([e]) compact failed: etcdserver: mvcc: required revision has been compacted":                         everyday,
		"compact.go:1] etcd: endpoint ([e]) compact failed: etcdserver: mvcc: database space exceeded":                                      byProduct,
		"reflector.go:1] k8s.io/client-go/informers/factory.go:1: watch of *v1.Pod ended with: too old resource version: 7 (9)":             everyday,
		`autoregister_controller.go:1] v1.a.io failed with : Operation cannot be fulfilled on apiservices.apiregistration.k8s.io "v1.a.io"`: everyday,
		"warnings.go:1] v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice":                                        everyday,
		"later.go:1] a message of a later version: etcdserver: no leader":                                                                   byProduct,
		"later.go:1] a message of a later version":                                                                                          unknown,
	} {
		r, got := parse("E0408 22:50:44.532000       1 " + line).records[0], unknown
		if r.Everyday && len(r.Faults) == 0 {
			got = everyday
		} else if r.Kind != parser.KindOther {
			got = byProduct
		}
		if got != want || r.Error != "" {
			t.Errorf("%s is %s with the error %q, want %s", line, got, r.Error, want)
		}
	}
}

func TestAFailedLoginHasItsRealReason(t *testing.T) {
	const unknownCA = "x509: certificate signed by unknown authority"
	for errors, want := range map[string]string{
		"invalid bearer token": "credentials||invalid bearer token",
		"[invalid bearer token, service account token has expired]":                                                                                                    "credentials||token has expired",
		"[invalid bearer token, oidc: verify token: oidc: token is expired (Token …)]":                                                                                 "credentials||token has expired",
		"[invalid bearer token, Token has been invalidated]":                                                                                                           "credentials||token has been invalidated",
		`[invalid bearer token, pods "a" not found]`:                                                                                                                   "credentials||token has been invalidated",
		"[invalid bearer token, square/go-jose: error in cryptographic primitive]":                                                                                     "credentials||token signed by unknown key",
		"[" + unknownCA + ", verifying certificate SN=7, SKID=, AKID= failed: " + unknownCA + "]":                                                                      "credentials|7|certificate signed by unknown authority",
		"[" + unknownCA + ", verifying certificate SN=7, SKID=, AKID= failed: x509: certificate has expired or is not yet valid: current time A is before B]":          "credentials_not_valid_yet||",
		`[invalid bearer token, Post "https://h:1/a?timeout=30s": ` + unknownCA + "]":                                                                                  "authentication_webhook|h:1|TLS: certificate signed by unknown authority",
		`[invalid bearer token, an error on the server ("token has expired")]`:                                                                                         "authentication_webhook||bad response",
		"[invalid bearer token, etcdserver: no leader]":                                                                                                                "etcd_leader||no leader",
		"[invalid bearer token, oidc: authenticator not initialized]":                                                                                                  "authentication_webhook||OIDC issuer: not reached since the start",
		`[invalid bearer token, oidc: verify token: failed to verify signature: fetching keys oidc: get keys failed Get "https://id.example/keys": ` + unknownCA + "]": "authentication_webhook|id.example|OIDC issuer: TLS: certificate signed by unknown authority",
		"[invalid bearer token, oidc: verify token: failed to verify signature: fetching keys oidc: get keys failed: 503 Service Unavailable]":                         "authentication_webhook||OIDC issuer: bad response",
		"[invalid bearer token, context canceled]":                                                                                                                     "",
	} {
		quoted, _ := json.Marshal(errors)
		for _, line := range []string{
			"E" + info[1:] + "Unable to authenticate the request due to an error: " + errors,
			"E" + info[1:] + `"Unable to authenticate the request" err=` + strconv.Quote(errors),
			`{"ts":1775688644532.5,"msg":"Unable to authenticate the request","err":` + string(quoted) + "}",
		} {
			if got := spell(parse(line).records[0].Faults); got != want {
				t.Errorf("%s gives %q, want %q", line, got, want)
			}
		}
	}
}

func failedCreate(agent, step string) string {
	return info + `Trace[7]: "Create" url:/api/v1/namespaces/a/pods,user-agent:` + agent + ",client:::1 (08-Apr-2026 22:50:43.532) (total time: 1000ms):\n" +
		"Trace[7]: ---" + step + " 1000ms (22:50:44.532)\n" + traceEnd
}

func TestFaultsOfATrace(t *testing.T) {
	for step, want := range map[string]string{
		`"Txn call failed" err:context deadline exceeded`: "etcd_timeout||context deadline exceeded",
		`"Txn call finished" err:<nil>`:                   "",
		`"Write to database call failed" len:1,err:Timeout: request did not complete within requested timeout - context deadline exceeded`: "timeout|POST pods|deadline exceeded",
		`"Write to database call failed" len:1,err:Timeout: request did not complete within requested timeout - context canceled`:          "",
		`"Write to database call failed" len:1,err:Internal error occurred: failed calling webhook "w": Post "https://h": EOF`:             "admission_webhook|w|network",
	} {
		if got := spell(parse(failedCreate("x", step)).records[0].Faults); got != want {
			t.Errorf("%s gives %q, want %q", step, got, want)
		}
	}
}

func TestClientsAndWebhooksCannotMakeAFault(t *testing.T) {
	for _, words := range []string{"No agent available", "etcdserver: no leader", `x" etcdserver: no leader "`, `failed calling webhook "w": EOF`} {
		quoted := strconv.Quote(words)
		errors := []string{
			`admission webhook "w" denied the request: ` + words,
			`roles.rbac.authorization.k8s.io ` + quoted + " not found",
			`ConfigMap "a" is invalid: data[` + words + "]: Invalid value",
		}
		logs := []string{
			failedCreate(words, `"Conversion done"`),
			info + `"HTTP" verb="GET" userAgent=` + quoted,
			"E" + info[1:] + `"A later message" userAgent=` + quoted,
			"W" + info[1:] + `rejected by webhook "w": &errors.StatusError{Message:` + quoted + "}",
		}
		for _, text := range errors {
			if got := parser.FaultsIn([]byte(text), nil); got != nil {
				t.Errorf("%s gives %v", text, got)
			}
			logs = append(append(logs, spellings(text)...), failedCreate("x", `"Write to database call failed" len:1,err:`+text),
				"E"+info[1:]+`"A later message" err=`+strconv.Quote(text))
		}
		for _, log := range logs {
			if got := faultsOf(log); len(got) > 0 {
				t.Errorf("%s gives %v", log, got)
			}
		}
		answer := "W" + info[1:] + `Failed calling webhook, failing open v: failed calling webhook "v": failed to call webhook: an error on the server (` + quoted + ")"
		if got := spell(parse(answer).records[0].Faults); got != "admission_webhook|v|bad_response" {
			t.Errorf("%s gives %s", answer, got)
		}
	}
}

func TestAHealthCheckIsReportedWithItsLastReason(t *testing.T) {
	const (
		head  = info + "etcd,poststarthook/a,kms-providers check failed: readyz\n"
		whole = head + "[-]etcd failed: slow\n[-]poststarthook/a failed: not finished\n[-]kms-providers failed: gone\n"
		want  = "health_check|etcd|slow; health_check|kms-providers|gone"
	)
	p, e := newParser()
	if write(p, strings.Repeat(info+"All is well\n", 2000)+whole); len(e.records) != 2001 || spell(e.records[2000].Faults) != want {
		t.Errorf("before any further line there are %d records, the last with %v", len(e.records), e.records[len(e.records)-1].Faults)
	}
	for _, form := range testlog.Forms {
		if got := faultsOf(form.Of(strings.Repeat(whole, 30))); got["health_check|etcd|slow"] != 30 || got["health_check|kms-providers|gone"] != 30 {
			t.Errorf("%s: got %v", form.Name, got)
		}
	}
	// grep has taken the reasons away.
	if e = parse(head + "panic: x\n"); len(e.records) != 2 || spell(e.records[0].Faults) != "health_check|etcd|; health_check|kms-providers|" {
		t.Errorf("got %q", e.texts())
	}
}

func TestADeathKeepsItsFault(t *testing.T) {
	const timeout = "etcd_timeout||context deadline exceeded"
	for log, want := range map[string]string{
		"F" + info[1:] + "Error creating leases: error creating storage factory: context deadline exceeded":                                                  timeout,
		"E" + info[1:] + `"command failed" err="context deadline exceeded"`:                                                                                  timeout,
		cri + "stderr F Error: context deadline exceeded":                                                                                                    timeout,
		"F" + info[1:] + `PostStartHook "a" failed: context deadline exceeded`:                                                                               "",
		"F" + info[1:] + "Unable to create storage backend: config (&{ /registry}), err (dial tcp 127.0.0.1:2379: connect: connection refused)":              "etcd_dial|127.0.0.1:2379|connection refused",
		info + "All is well\n" + `time="2026-04-08T22:51:00Z" level=fatal msg="apiserver exited: error creating storage factory: context deadline exceeded"`: timeout,
	} {
		if records := parse(log).records; spell(records[len(records)-1].Faults) != want {
			t.Errorf("%s gives %v, want %s", log, records[len(records)-1].Faults, want)
		}
	}
}

func TestOnlyAStartIsStartingAndOnlyAStopStopping(t *testing.T) {
	stops := 0
	for _, name := range testlog.Names(t) {
		var started, stopped time.Time
		var starting int
		records := parse(string(testlog.Read(t, name))).records
		for _, r := range records {
			if r.Lifecycle == parser.LifecycleStarted {
				started = cmp.Or(started, r.Time)
			}
			if r.Lifecycle == parser.LifecycleShutdown {
				stopped = r.Time
				stops++
			}
		}
		for _, r := range records {
			if r.Starting {
				starting++
			}
			if r.Starting && r.Time.Sub(started) > time.Minute || r.Stopping && (stopped.IsZero() || stopped.Sub(r.Time) > time.Second) {
				t.Errorf("%s: %s at %v is far from %v and %v", name, r.Text, r.Time, started, stopped)
			}
		}
		if !started.IsZero() && starting < 20 {
			t.Errorf("%s has %d records of a start", name, starting)
		}
	}
	if stops == 0 {
		t.Error("no log has a stop")
	}
}

func FuzzFaultsIn(f *testing.F) {
	for _, name := range testlog.Cases(f, "upstream") {
		for line := range strings.Lines(testlog.Case(f, name)) {
			_, text, _ := strings.Cut(line, "] ")
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		faults := parser.FaultsIn([]byte(text), nil)
		for _, r := range parse("E" + info[1:] + text).records {
			faults = append(faults, r.Faults...)
		}
		for _, fault := range faults {
			if fault.Kind == "" || len(fault.Reason) > 512 {
				t.Errorf("got %+v", fault)
			}
		}
	})
}
