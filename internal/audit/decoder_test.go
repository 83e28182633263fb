package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fastjson"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

const (
	secret = "aHVudGVyMg"
	head   = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"RequestResponse","auditID":"a-1","stage":"ResponseComplete",` +
		`"requestURI":"/api/v1/namespaces/shop/secrets?a=1\u0026b=2","verb":"create","user":{"username":"ann","extra":{"username":["x"]}},` +
		`"impersonatedUser":{"username":"bob"},"sourceIPs":["10.0.0.7","10.0.0.1"],"userAgent":"kubectl/v1.33",` +
		`"objectRef":{"resource":"secrets","namespace":"shop","name":"db","apiVersion":"v1"},"responseStatus":{"metadata":{},"code":201},`
	// The bodies imitate an event, and have brackets, quotes and backslashes in their strings.
	bodies = `"requestObject":{"verb":"get","data":{"k":"` + secret + `","}\"]":"\\"},"responseObject":{"a":[1,{"b":"` + secret + `"}]}},` +
		`"responseObject":[{"op":"add","value":"` + secret + `\u00e9\n"}],`
	tail = `"requestReceivedTimestamp":"2026-06-10T09:00:00.250000Z","stageTimestamp":"2026-06-10T09:00:02.000000Z","annotations":{` +
		`"apiserver.latency.k8s.io/total":"1.75s","apiserver.latency.k8s.io/etcd":"1.5s","apiserver.latency.k8s.io/apf-queue-wait":"12µs",` +
		`"authorization.k8s.io/decision":"allow","k8s.io/deprecated":"true","k8s.io/removed-release":"1.40",` +
		`"failed-open.validating.webhook.admission.k8s.io/round_0_index_0":"policy.example"}}`

	legacyLine = `2026-06-10T05:00:00.25-04:00 AUDIT: id="a-2" stage="ResponseComplete" ip="10.0.0.7" method="list" user="ann" ` +
		`groups="\"a\",\"b\"" as="<self>" asgroups="<lookup>" user-agent="kubectl \" response=\"500\"" namespace="shop" ` +
		`uri="/apis/apps/v1/namespaces/shop/deployments?limit=5" response="403"`
	aksRow = `{"TimeGenerated":"2026-06-10T09:00:03Z","AuditId":"a-3","Stage":"ResponseComplete","RequestUri":"/api/v1/pods","Verb":"list",` +
		`"User":"{\"username\":\"ann\"}","SourceIps":["10.0.0.7"],"UserAgent":"k9s","ObjectRef":{"resource":"pods","apiVersion":"v1"},` +
		`"ResponseStatus":"{\"code\":429}","RequestReceivedTime":"2026-06-10T09:00:00Z","StageReceivedTime":"2026-06-10T09:00:01Z"}`
	gkeEntry = `{"operation":{"id":"a-4","first":true,"last":true},"timestamp":"2026-06-10T09:00:00Z","protoPayload":{` +
		`"authenticationInfo":{"principalEmail":"ann@example.com"},"methodName":"io.k8s.core.v1.pods.binding.create",` +
		`"resourceName":"core/v1/namespaces/shop/pods/web/binding","requestMetadata":{"callerIp":"10.0.0.7","callerSuppliedUserAgent":"sched"},` +
		`"status":{"code":10,"message":"conflict"}}}`
)

func describe(e *Event) string {
	return fmt.Sprintf("%s %d %s %v untimed=%t %s@%s %s %s %s/%s/%s/%s %s/%s %d %q",
		e.ID, e.Stage, e.Time.Format("15:04:05.00"), e.Time.Sub(e.Received), e.Untimed, e.Username, e.SourceIP, e.Verb, e.URI,
		e.Group, e.Version, e.Resource, e.Subresource, e.Namespace, e.Name, e.Code, e.Message)
}

func sortedKeys(t *testing.T, event string) string {
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(event), &members); err != nil {
		t.Fatal(err)
	}
	text, _ := json.MarshalIndent(members, "", "")
	return strings.ReplaceAll(string(text), "\n", " ")
}

func TestFormats(t *testing.T) {
	const created = `a-1 2 09:00:02.00 1.75s untimed=false ann@10.0.0.7 create /api/v1/namespaces/shop/secrets?a=1&b=2 /v1/secrets/ shop/db `
	status := func(members string) string { return strings.Replace(head, `"code":201`, members, 1) + tail }
	for line, want := range map[string]string{
		head + tail:                     created + `201 ""`,
		head + bodies + tail:            created + `201 ""`,
		sortedKeys(t, head+bodies+tail): created + `201 ""`,

		status(`"message":"etcdserver: \"x\"","code":500`):             created + `500 "etcdserver: \"x\""`,
		status(`"message":"Invalid value: ` + secret + `","code":422`): created + `422 ""`,

		legacyLine: `a-2 2 09:00:00.25 0s untimed=true ann@10.0.0.7 list /apis/apps/v1/namespaces/shop/deployments?limit=5 apps/v1/deployments/ shop/ 403 ""`,
		aksRow:     `a-3 2 09:00:01.00 1s untimed=false ann@10.0.0.7 list /api/v1/pods /v1/pods/ / 429 ""`,
		gkeEntry:   `a-4 2 09:00:00.00 0s untimed=true ann@example.com@10.0.0.7 create  /v1/pods/binding shop/web 409 "conflict"`,
	} {
		e, err := new(Decoder).Decode([]byte(line), time.Time{})
		if err != nil || !Is([]byte(line)) {
			t.Errorf("%s\nis not read: %v", line, err)
		} else if got := describe(e); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestAnnotations(t *testing.T) {
	e, err := new(Decoder).Decode([]byte(head+bodies+tail), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	want := Latency{Total: 1750 * time.Millisecond, Etcd: 1500 * time.Millisecond, Queue: 12 * time.Microsecond}
	if e.Latency != want || !e.Authorized || !e.Deprecated || string(e.RemovedRelease) != "1.40" || string(e.FailedOpen) != "policy.example" {
		t.Errorf("got %+v", e)
	}
}

func TestALineThatIsCutShortIsBroken(t *testing.T) {
	var d Decoder
	for _, line := range []string{head + bodies + tail, legacyLine, aksRow, gkeEntry} {
		for end := range len(line) {
			if _, err := d.Decode([]byte(line[:end]), time.Time{}); !errors.Is(err, ErrBroken) {
				t.Fatalf("%s\ngave %v", line[:end], err)
			}
		}
	}
}

func TestStripBodiesAtEveryByte(t *testing.T) {
	wrap := func(event string) string {
		quoted, _ := json.Marshal(event)
		return `{"log":` + string(quoted) + `,"stream":"stdout"}`
	}
	full, empty := head+bodies+tail, head+`"requestObject":{},"responseObject":{},`+tail
	for line, want := range map[string]string{
		full:                                    empty,
		wrap(full):                              wrap(empty),
		"2026-06-10T09:00:02Z stdout F " + full: "2026-06-10T09:00:02Z stdout F " + empty,
	} {
		var text []byte
		for i := range len(line) {
			if text = StripBodies(append(text, line[i])); bytes.Contains(text, []byte(secret[:3])) {
				t.Fatalf("a body is left in %s", text)
			}
		}
		if string(text) != want {
			t.Errorf("got  %s\nwant %s", text, want)
		}
	}
	other := `I0610 09:00:00.000000 1 a.go:1] {"requestObject":{"a":1}}`
	if got := StripBodies([]byte(other)); string(got) != other {
		t.Errorf("another log's line became %s", got)
	}
}

func FuzzDecode(f *testing.F) {
	for _, line := range []string{head + bodies + tail, legacyLine, aksRow, gkeEntry} {
		f.Add([]byte(line), uint(len(line)/2))
	}
	f.Fuzz(func(t *testing.T, line []byte, cut uint) {
		before := bytes.Clone(line)
		e, err := new(Decoder).Decode(line, time.Time{})
		if err == nil && (e.Time.IsZero() || e.Stage > Panic || len(e.Message) > maxMessageBytes) || !bytes.Equal(line, before) {
			t.Errorf("%q gave %+v", before, e)
		}
		cut %= uint(len(line) + 1)
		inTwo := StripBodies(append(StripBodies(bytes.Clone(line[:cut])), line[cut:]...))
		if whole := StripBodies(before); !bytes.Equal(inTwo, whole) {
			t.Errorf("%q cut at %d became %q, and whole %q", line, cut, inTwo, whole)
		}
	})
}

// readWithLibrary fetches only the members that every event has, with a fast library.
func readWithLibrary(p *fastjson.Parser, line []byte) (e Event, err error) {
	v, err := p.ParseBytes(line)
	e.ID, e.Stage, e.URI, e.Verb = v.GetStringBytes("auditID"), stageOf(v.GetStringBytes("stage")), v.GetStringBytes("requestURI"), v.GetStringBytes("verb")
	e.Username, e.SourceIP, e.UserAgent = v.GetStringBytes("user", "username"), v.GetStringBytes("sourceIPs", "0"), v.GetStringBytes("userAgent")
	object := v.Get("objectRef")
	e.Group, e.Version, e.Resource = object.GetStringBytes("apiGroup"), object.GetStringBytes("apiVersion"), object.GetStringBytes("resource")
	e.Subresource, e.Namespace, e.Name = object.GetStringBytes("subresource"), object.GetStringBytes("namespace"), object.GetStringBytes("name")
	e.Code, e.Message = v.GetInt("responseStatus", "code"), v.GetStringBytes("responseStatus", "message")
	e.Received, e.Time = timeOf(v.GetStringBytes("requestReceivedTimestamp")), timeOf(v.GetStringBytes("stageTimestamp"))
	return e, err
}

const realLog = "incidents/etcd-disk/audit.log.gz"

func TestALibraryReadsTheSame(t *testing.T) {
	var d Decoder
	var p fastjson.Parser
	for line := range bytes.Lines(testlog.ReadFile(t, realLog)) {
		want, err := readWithLibrary(&p, line)
		testlog.Must(t, err)
		got, err := d.Decode(line, time.Time{})
		if testlog.Must(t, err); describe(got) != describe(&want) {
			t.Fatalf("got  %s\nwant %s", describe(got), describe(&want))
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	log := testlog.ReadFile(b, realLog)
	run := func(name string, read func(line []byte)) {
		b.Run("with="+name, func(b *testing.B) {
			b.SetBytes(int64(len(log)))
			b.ReportAllocs()
			for b.Loop() {
				for line := range bytes.Lines(log) {
					read(line)
				}
			}
		})
	}
	var d Decoder
	var p fastjson.Parser
	run("scanner", func(line []byte) { _, _ = d.Decode(line, time.Time{}) })
	run("fastjson", func(line []byte) { _, _ = readWithLibrary(&p, line) })
}
