package parser_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// captured returns the first record of a lab log that has all the phrases.
func captured(t *testing.T, log string, phrases ...string) parser.Record {
	t.Helper()
next:
	for _, r := range parse(string(testlog.Read(t, "lab/"+log))).records {
		for _, phrase := range phrases {
			if !strings.Contains(string(r.Text), phrase) {
				continue next
			}
		}
		return r
	}
	t.Fatalf("%s has no record with %q", log, phrases)
	return parser.Record{}
}

// spellings writes an error as versions to 1.30 do, as later ones do, and as JSON.
func spellings(text string) []string {
	quoted, _ := json.Marshal(text)
	return []string{
		"E" + info[1:] + text,
		"E" + info[1:] + `"Unhandled Error" err=` + strconv.Quote(text) + ` logger="UnhandledError"`,
		"E" + info[1:] + `"Unhandled Error" err=<` + "\n\t" + text + "\n\tmore\n" + ` > logger="UnhandledError"`,
		`{"ts":1775688644532.5,"logger":"UnhandledError","caller":"a/b.go:1","msg":"Unhandled Error","err":` + string(quoted) + "}",
	}
}

func TestErrorKindsOnCapturedLines(t *testing.T) {
	for _, c := range []struct {
		log, phrase string
		want        parser.ErrorKind
	}{
		{"v1.34.3-text-v2", "DeadlineExceeded desc = context deadline", parser.ErrorEtcdTimeout},
		{"v1.34.3-text-v2", "latest balancer error", parser.ErrorEtcdUnavailable},
		{"v1.25.3-text-v0", "2379: connect: connection refused", parser.ErrorEtcdUnavailable},
		{"v1.18.8-text-v0", "2379: connect: connection refused", parser.ErrorEtcdUnavailable},
		{"v1.29.4-text-v0", `post-timeout activity - time-elapsed: 2.`, parser.ErrorRequestTimeout},
		{"v1.34.3-json-v2", "Post-timeout activity", parser.ErrorRequestTimeout},
		{"v1.18.8-text-v0", "invalid bearer token", parser.ErrorAuthentication},
		{"v1.34.3-json-v2", "invalid bearer token", parser.ErrorAuthentication},
		{"v1.34.3-text-v2", "error resolving", parser.ErrorAggregatedAPI},
		{"v1.34.3-text-v2", "Kind=Gadget failed", parser.ErrorConversionWebhook},
		{"v1.31.4-text-v2", "check failed: livez", parser.ErrorHealthCheck},
		{"v1.34.3-text-v2", "check failed: readyz", ""},
		{"v1.34.3-text-v2", "operation was canceled", ""},
		{"v1.34.3-text-v2", "code = Canceled", ""},
		{"v1.34.3-text-v2", "unable to write a JSON response: http: Handler timeout", ""},
	} {
		phrases := []string{c.phrase}
		if c.log == "v1.29.4-text-v0" {
			phrases = append(phrases, "result:")
		}
		if r := captured(t, c.log, phrases...); r.Error != c.want {
			t.Errorf("%s is %q, want %q", r.Text, r.Error, c.want)
		}
	}
}

// No lab log has these. They are built from the format strings in the source.
func TestErrorKindsOnBuiltLines(t *testing.T) {
	const nonStatus = "apiserver received an error that is not an metav1.Status: rpctypes.EtcdError{code:0xe}: "
	for text, want := range map[string]parser.ErrorKind{
		nonStatus + "etcdserver: request timed out, possibly due to previous leader failure":                               parser.ErrorEtcdTimeout,
		nonStatus + "etcdserver: leader changed":                                                                           parser.ErrorEtcdLeaderChange,
		nonStatus + "etcdserver: no leader":                                                                                parser.ErrorEtcdLeaderChange,
		nonStatus + "etcdserver: mvcc: database space exceeded":                                                            parser.ErrorEtcdNoSpace,
		nonStatus + "etcdserver: request is too large":                                                                     parser.ErrorEtcdTooLarge,
		nonStatus + "etcdserver: mvcc: required revision has been compacted":                                               "",
		"apiserver was unable to write a JSON response: http2: stream closed":                                              parser.ErrorResponseWrite,
		"apiserver was unable to write a fallback JSON response: http2: stream closed":                                     "",
		"v1beta1.metrics.k8s.io failed with: failing or missing response from https://m/apis: EOF":                         parser.ErrorAggregatedAPI,
		"cacher (pods): unexpected ListAndWatch error: failed to list *core.Pod: x; reinitializing...":                     parser.ErrorWatchCache,
		"Error in audit plugin 'log' affecting 1 audit events: no space left on device":                                    parser.ErrorAudit,
		`Observed a panic: "invalid memory address or nil pointer dereference"`:                                            parser.ErrorPanic,
		`grpc: addrConn.createTransport failed to connect to {/kms.sock}. Err: dial unix /kms.sock: connect: no such file`: "",
	} {
		for _, line := range spellings(text) {
			if e := parse(line); len(e.records) != 1 || e.records[0].Error != want {
				t.Errorf("%s gives %+v, want %q", line, e.records, want)
			}
		}
	}
}

func TestAGoCrashIsAPanicAndItsStackIsNotUnparsed(t *testing.T) {
	// Traces of 1.18 have no END, so this one is still open when the crash comes.
	e := parse(info + `Trace[7]: "a" (started: 2026-04-08 22:50:43.1 +0000 UTC m=+10.6) (total time: 1.43s):` + "\nTrace[7]: [1.42s] [1.4s] b" +
		"\nfatal error: concurrent map writes\n\ngoroutine 1 [running]:\nmain.main()\n\tmain.go:1 +0x1\n")
	if len(e.records) != 2 || e.records[1].Error != parser.ErrorPanic || e.records[1].Level != parser.Fatal || len(e.unparsed) > 0 {
		t.Errorf("got %q and %v", e.texts(), e.unparsed)
	}
}

// These lines are built from the sources of the Go runtime and of component-base.
func TestADeathIsSeenInEveryFormThatKeepsLines(t *testing.T) {
	const stack = "\n\ngoroutine 1 [running]:\nmain.main()\n"
	for _, form := range testlog.Forms {
		if strings.Contains(form.Name, "flattened") || form.Name == "CR alone" {
			continue
		}
		for _, words := range []string{"panic: runtime error", "SIGSEGV: segmentation violation"} {
			e := parse(form.Of(info + "All is well\n" + words + stack))
			if len(e.records) != 2 || e.records[1].Error != parser.ErrorPanic || string(e.records[1].Text) != words {
				t.Errorf("%s: got %q", form.Name, e.texts())
			}
		}
	}
}

func TestWhichErrorEndsTheProcess(t *testing.T) {
	const ours = "Mar 10 11:12:15 n1 k3s[7]: " + info + "All is well\n"
	for log, want := range map[string]bool{
		"E" + info[1:] + `"command failed" err="no etcd"`:                                                  true,
		`{"ts":1775688644532.5,"msg":"command failed","err":"no etcd"}`:                                    true,
		cri + "stderr F Error: unknown flag: --x":                                                          true,
		"E" + info[1:] + "command failed to run":                                                           false,
		info + "All is well\nError: INSTALLATION FAILED":                                                   false,
		ours + "Mar 10 11:12:16 n1 foo[9]: panic: another program's":                                       false,
		testlog.CRI(999)("E" + info[1:] + "upstream said:\nError: x"):                                      false,
		ours + `Mar 10 11:12:16 n1 k3s[7]: time="2026-03-10T11:12:16Z" level=fatal msg="a"`:                true,
		ours + `Mar 10 11:12:16 n1 foo[9]: time="2026-03-10T11:12:16Z" level=fatal msg="a"`:                false,
		"kube-apiserver-a c " + info + "a\nkube-apiserver-bb c " + info + "b\nkube-apiserver-a c panic: x": true,
		"kube-apiserver-a c " + info + "a\nkube-scheduler-a c panic: x":                                    false,
	} {
		e := parse(log)
		if last := e.records[len(e.records)-1]; (last.Kind == parser.KindExit || last.Level == parser.Fatal) != want {
			t.Errorf("%q: got kind %d and level %s", log, last.Kind, last.Level)
		}
	}
}

// The lab logs cover the seven reasons that were injected. These lines are built from the format strings in the source.
func TestWebhookReasonsOnBuiltLines(t *testing.T) {
	const post = `failed to call webhook: Post "https://tls.dns.svc:443/timeout?timeout=10s": `
	for cause, want := range map[string]parser.WebhookReason{
		post + "dial tcp 10.0.0.1:443: i/o timeout":                                          parser.WebhookTimeout,
		post + "net/http: request canceled (Client.Timeout exceeded while awaiting headers)": parser.WebhookTimeout,
		post + "dial tcp 10.0.0.1:443: connect: no route to host":                            parser.WebhookNetwork,
		post + "EOF": parser.WebhookNetwork,
		post + "dial tcp: lookup a.example.com on 10.0.0.10:53: no such host":       parser.WebhookDNS,
		post + "dial tcp: lookup a.example.com: i/o timeout":                        parser.WebhookDNS,
		post + "remote error: tls: bad certificate":                                 parser.WebhookTLS,
		post + `no service port 443 found for service "a"`:                          parser.WebhookNoEndpoints,
		`failed to call webhook: an error on the server ("db: connection refused")`: parser.WebhookBadResponse,
		"received invalid webhook response: webhook response was absent":            parser.WebhookBadResponse,
		post + "something new": parser.WebhookOther,
	} {
		r := parse("W" + info[1:] + `Failed calling webhook, failing closed w.io: failed calling webhook "w.io": ` + cause).records[0]
		if r.Webhook != (parser.Webhook{Name: "w.io", Reason: want}) {
			t.Errorf("%s gives %+v, want %s", cause, r.Webhook, want)
		}
	}
}

func TestMissingNamespace(t *testing.T) {
	for text, want := range map[string]string{
		`sync "a/b": namespaces "x" not found, and again: namespaces "x" not found`: "x",
		`failed: "namespaces \"x\" not found"`:                                      "x",
		`configmaps "x" not found`:                                                  "",
		`namespaces "x" already exists, pods "y" not found`:                         "",
	} {
		for _, line := range spellings(text) {
			if got := parse(line).records[0].MissingNamespace; got != want {
				t.Errorf("%s gives %q, want %q", line, got, want)
			}
		}
	}
	for _, request := range []string{
		info + `"HTTP" verb="GET" userAgent="namespaces \"x\" not found"`,
		`{"ts":1775688644532.5,"msg":"HTTP","v":3,"userAgent":"namespaces \"x\" not found"}`,
	} {
		if got := parse(request).records[0].MissingNamespace; got != "" {
			t.Errorf("a User-Agent made the namespace %q go missing", got)
		}
	}
}
