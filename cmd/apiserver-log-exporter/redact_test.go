package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/render"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

var formats = []string{"text", "markdown", "json", "html"}

// These are the lines in which names turn up. {T} is a time, and {S} the start of a slow request.
var linesWithNames = map[string][]string{
	"apiserver": {
		`I{KLOG} trace.go:236] Trace[{N}]: "Patch" accept:*/*,audit-id:id-{N},client:{ADDRESS},api-group:,api-version:v1,name:{OBJECT},subresource:,namespace:{NAMESPACE},protocol:HTTP/2.0,` +
			`resource:secrets,scope:resource,url:/api/v1/namespaces/{NAMESPACE}/secrets/{OBJECT},user-agent:kubectl/v1.33.4 ({PERSON}),verb:PATCH ({TRACED}) (total time: 3000ms):` + "\n" +
			`Trace[{N}]: ["GuaranteedUpdate etcd3" audit-id:id-{N},key:/secrets/{NAMESPACE}/{OBJECT},type:*core.Secret,resource:secrets 3000ms ({CLOCK})` + "\n" +
			`Trace[{N}]:  ---"Txn call failed" err:dial tcp {SERVER}:2379: i/o timeout 3000ms ({CLOCK})]` + "\n" + `Trace[{N}]: [3s] [3s] END`,
		`W{KLOG} dispatcher.go:217] Failed calling webhook, failing closed policy.example.com: failed calling webhook "policy.example.com": failed to call webhook: ` +
			`Post "https://{OBJECT}.{NAMESPACE}.svc:443/": dial tcp {ADDRESS}:443: connect: connection refused`,
		`W{KLOG} dispatcher.go:225] rejected by webhook "policy.example.com": &errors.StatusError{ErrStatus:v1.Status{Status:"Failure", ` +
			`Message:"admission webhook \"policy.example.com\" denied the request: {PERSON} may not set DB_PASSWORD to {BODY} in {OBJECT}", Reason:"", Code:400}}`,
		`W{KLOG} logging.go:55] [core] [Channel #1 SubChannel #2]grpc: addrConn.createTransport failed to connect to {Addr: "{SERVER}:2379", ServerName: "{SERVER}:2379", }. ` +
			`Err: connection error: desc = "transport: Error while dialing: dial tcp {SERVER}:2379: connect: connection refused"`,
		`E{KLOG} cacher.go:479] cacher (secrets): unexpected ListAndWatch error: failed to list *core.Secret: unable to transform key "/registry/secrets/{NAMESPACE}/{OBJECT}": invalid padding on input; reinitializing...`,
		`E{KLOG} status.go:71] apiserver received an error that is not an metav1.Status: &url.Error{Op:"Get"}: Get "https://{SERVER}:10250/containerLogs/{NAMESPACE}/{OBJECT}/app": dial tcp {SERVER}:10250: i/o timeout`,
		`E{KLOG} webhook.go:154] Failed to make webhook authenticator request: Post "https://{SERVER}:8443/": dial tcp {SERVER}:8443: connect: connection refused`,
		`E{KLOG} timeout.go:140] "Post-timeout activity" timeElapsed="1ms" method="GET" path="/api/v1/namespaces/{NAMESPACE}/secrets/{OBJECT}" result=null`,
		`E{KLOG} newcode.go:1] something new about {PERSON}, {NAMESPACE}/{OBJECT} and {ADDRESS}`,
		`E{KLOG} json.go:1] "Cannot convert" object="{\"kind\":\"Secret\",\"metadata\":{\"name\":\"{OBJECT}\"},\"data\":{\"password\":\"{BODY}\"}}"`,
		`E{KLOG} go.go:1] cannot convert &Secret{ObjectMeta:{{OBJECT}},StringData:map[string]string{password: {BODY},},}`,
		`I{KLOG} alloc.go:328] "allocated clusterIPs" service="{NAMESPACE}/{OBJECT}" clusterIPs={"IPv4":"{ADDRESS}"}`,
		`I{KLOG} httplog.go:132] "HTTP" verb="GET" URI="/api/v1/namespaces/{NAMESPACE}/secrets/{OBJECT}" latency="2s" userAgent="kubectl/v1.33.4" audit-ID="id-{N}" srcIP="{ADDRESS}:4711" resp=200`,
		`I{KLOG} request.go:1212] Response Body: {"kind":"Secret","metadata":{"name":"{OBJECT}"},"data":{"password":"{BODY}"}}`,
		`E{KLOG} status.go:71] apiserver received an error that is not an metav1.Status: dial postgres://kine:{BODY}@db:5432/k?a=1&token={BODY} failed, with eyJhbGciOiJ.{BODY}.x`,
		`a line without a header about {PERSON} at {ADDRESS}`,
	},
	"etcd": {
		`{"level":"warn","ts":"{T}","caller":"txn/util.go:93","msg":"apply request took too long","took":"3s","expected-duration":"100ms","prefix":"",` +
			`"request":"header:<ID:1 username:\"{PERSON}\" > put:<key:\"/registry/secrets/{NAMESPACE}/{OBJECT}\" value:\"{BODY}\" >","response":"size:16"}`,
		`{"level":"warn","ts":"{T}","caller":"etcdserver/util.go:123","msg":"failed to apply request","took":"1ms",` +
			`"request":"put:<key:\"/registry/secrets/{NAMESPACE}/{OBJECT}\" value:\"{BODY}\" >","response":"","error":"etcdserver: no space"}`,
		`{"level":"warn","ts":"{T}","caller":"rafthttp/peer_status.go:66","msg":"peer became inactive (message send to peer failed)","peer-id":"8e9e05c52164694d","error":"dial tcp {SERVER}:2380: connect: connection refused"}`,
		`{"level":"warn","ts":"{T}","caller":"embed/config_logging.go:170","msg":"rejected connection on client endpoint","remote-addr":"{ADDRESS}:4711","server-name":"","error":"tls: bad certificate"}`,
		`{"level":"warn","ts":"{T}","caller":"wal/wal.go:805","msg":"slow fdatasync","took":"2s","expected-duration":"1s"}`,
	},
	"audit": {
		auditLine("{PERSON}", "update", `"code":200`), auditLine("system:node:{NODE}", "patch", `"code":200`),
		auditLine("{PERSON}", "list", `"code":429`), auditLine("", "get", `"code":401`),
		auditLine("{PERSON}", "get", `"message":"secrets \"{OBJECT}\" is forbidden: User \"{PERSON}\" cannot get resource","code":403`),
		auditLine("{PERSON}", "create", `"message":"Secret \"{OBJECT}\" is invalid: data: Invalid value: \"{BODY}\"","code":422`),
		auditLine("{PERSON}", "create", `"message":"Internal error occurred: failed calling webhook \"policy.example.com\": {ADDRESS} cannot decode {BODY}","code":500`),
	},
}

func auditLine(user, verb, status string) string {
	return `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"RequestResponse","auditID":"id-{N}","stage":"ResponseComplete","requestURI":"/api/v1/namespaces/{NAMESPACE}/secrets/{OBJECT}",` +
		`"verb":"` + verb + `","user":{"username":"` + user + `"},"sourceIPs":["{ADDRESS}"],"userAgent":"kubectl/v1.33.4 ({PERSON})",` +
		`"objectRef":{"resource":"secrets","namespace":"{NAMESPACE}","name":"{OBJECT}","apiVersion":"v1"},"responseStatus":{` + status + `},` +
		`"requestObject":{"kind":"Secret","data":{"password":"{BODY}"}},"responseObject":{"kind":"Secret","data":{"password":"{BODY}"}},` +
		`"requestReceivedTimestamp":"{S}","stageTimestamp":"{T}","annotations":{"k8s.io/deprecated":"true","authorization.k8s.io/reason":"allowed to {PERSON}"}}`
}

// planted are three logs of the last minutes, and what must not get out of them.
type planted struct {
	files map[string]string
	// names are a person's, a client's address and an object's, and then the site's own: a namespace, a node and a server's address.
	names []string
	body  string
}

func plant(t *testing.T, seed uint64) planted {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 13))
	word := func() string { return fmt.Sprintf("q%xz", random.Uint64()) }
	p := planted{files: map[string]string{}, body: base64.RawURLEncoding.EncodeToString([]byte(word()))}
	p.names = []string{word(), fmt.Sprintf("10.%d.%d.%d", 100+random.IntN(99), random.IntN(255), random.IntN(255)), word(), word(), word(), fmt.Sprint("172.20.0.", 100+random.IntN(99))}
	person := fmt.Sprintf([]string{"%s@example.com", "oidc:%s", "arn:aws:iam::1:user/%s"}[seed%3], p.names[0])
	dir, start := filepath.Join(t.TempDir(), "home", p.names[0]), time.Now().UTC().Add(-5*time.Minute)
	for _, kind := range []string{"apiserver", "etcd", "audit"} {
		var log strings.Builder
		for n := range 300 {
			// Each line comes in a burst, so that some become incidents.
			lines, end := linesWithNames[kind], start.Add(time.Duration(n)*200*time.Millisecond)
			line, began := lines[(n/15+int(seed)+random.IntN(2))%len(lines)], end.Add(-3*time.Second)
			log.WriteString(strings.NewReplacer("{PERSON}", person, "{ADDRESS}", p.names[1], "{OBJECT}", p.names[2], "{NAMESPACE}", p.names[3], "{NODE}", p.names[4], "{SERVER}", p.names[5], "{BODY}", p.body,
				"{N}", fmt.Sprint(n), "{T}", end.Format(time.RFC3339Nano), "{S}", began.Format(time.RFC3339Nano), "{KLOG}", end.Format("0102 15:04:05.000000       1"),
				"{TRACED}", began.Format("02-Jan-2006 15:04:05.000"), "{CLOCK}", end.Format("15:04:05.000")).Replace(line) + "\n")
		}
		p.files[kind] = filepath.Join(dir, kind+"-"+p.names[1]+".log")
		testlog.Must(t, appendTo(p.files[kind], log.String()))
	}
	return p
}

func wantNone(t *testing.T, what, output string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if i := strings.Index(output, secret); i >= 0 {
			t.Errorf("%s gives away %s: %q", what, secret, output[max(i-150, 0):min(i+50, len(output))])
		}
	}
}

func TestPlantedNamesStayOutOfRedactedReports(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		p := plant(t, seed)
		all := []string{p.files["apiserver"], p.files["etcd"], p.files["audit"]}
		for _, files := range [][]string{all, all[seed%3:][:1]} {
			for _, format := range formats {
				args := slices.Concat([]string{"report", "--tables", "--top=100", "--format=" + format, "--baseline=" + all[(seed+1)%3]}, files)
				full := reportOutput(t, nil, args...)
				wantNone(t, format, full, p.body)
				wantNone(t, "redacted "+format, reportOutput(t, nil, append(args, "--redact")...), append(p.names, p.body, "policy.example.com")...)
				if len(files) > 1 && slices.ContainsFunc(p.names, func(name string) bool { return !strings.Contains(full, name) }) {
					t.Errorf("not all of %q reach the %s report, so their absence proves nothing", p.names, format)
				}
			}
		}
	}
}

func fetchPage(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	testlog.Must(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if testlog.Must(t, err); response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s", url, response.Status, body)
	}
	return string(body)
}

func TestPlantedNamesStayOutOfWhatIsServed(t *testing.T) {
	t.Parallel()
	p := plant(t, 7)
	flags := []string{"--source.path=" + p.files["apiserver"], "--source.etcd-path=" + p.files["etcd"], "--source.audit-path=" + p.files["audit"]}
	usual, full := startServe(t, flags...), startServe(t, append(flags, "--web.report=full")...)
	// Nor may a stand-in be a digest that a list of names undoes.
	private := slices.Concat(p.names[:3], []string{p.body, fmt.Sprintf("person-%.4x", sha256.Sum256([]byte("oidc:"+p.names[0])))})
	wantNone(t, "/metrics", string(usual.scrape(false)), private...)
	full.scrape(false)
	for _, path := range []string{"/", "/?as=file", "/api/v1/report"} {
		redacted := fetchPage(t, "http://"+usual.address()+path)
		wantNone(t, path, redacted, private...)
		whole := fetchPage(t, "http://"+full.address()+path)
		if wantNone(t, "full "+path, whole, p.body); !strings.Contains(whole, p.names[2]) || !strings.Contains(redacted, p.names[4]) || !strings.Contains(redacted, p.names[5]) || !strings.Contains(redacted, "policy.example.com") {
			t.Errorf("%s lacks what it should show", path)
		}
	}
}

// The live page is redacted by default, so it must not judge otherwise than the alert that led there.
func TestRedactionChangesNoJudgement(t *testing.T) {
	t.Parallel()
	inputs := [][]string{{testlog.Path(t, testlog.Stalls)}, {testlog.Path(t, testlog.Faults)}}
	incidents, err := filepath.Glob(testlog.Root(t, "testdata", "incidents", "*", "tables.json"))
	testlog.Must(t, err)
	for _, truth := range incidents {
		files, _ := filepath.Glob(filepath.Join(filepath.Dir(truth), "*.log.gz"))
		inputs = append(inputs, files)
	}
	judgement := func(r report.Report) string {
		var text strings.Builder
		fmt.Fprintln(&text, r.Verdict.Status, r.Totals)
		for _, i := range r.Incidents {
			fmt.Fprintln(&text, i.Cause, i.Severity, i.Confidence, i.Start, i.End, i.Culprit != "", len(i.Victims))
		}
		for _, f := range r.Findings {
			fmt.Fprintln(&text, f.Kind, f.Severity)
		}
		return text.String()
	}
	personOrAddress := regexp.MustCompile(`\w+@\w+|\b\d+\.\d+\.\d+\.\d+\b`)
	for _, files := range inputs {
		redacted := reportJSON(t, nil, append(files, "--redact")...)
		if diff := testlog.Diff(judgement(reportJSON(t, nil, files...)), judgement(redacted)); diff != "" {
			t.Errorf("%s: %s", files[0], diff)
		}
		var out strings.Builder
		testlog.Must(t, render.JSON(&out, &redacted))
		wantNone(t, files[0], out.String(), personOrAddress.FindAllString(out.String(), 3)...)
	}
}
