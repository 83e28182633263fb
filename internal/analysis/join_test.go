package analysis

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/decode"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// cluster feeds an Analysis with an apiserver's log and its audit log, and keeps the requests.
type cluster struct {
	*Analysis
	apiserver, audit frame.Stream
	requests         []Request
}

func (*cluster) Record(*Fact)                        {}
func (*cluster) Controller(*ControllerFact)          {}
func (*cluster) Etcd(*EtcdFact)                      {}
func (*cluster) Skipped(*Log, parser.UnparsedReason) {}

func (c *cluster) Request(q *Request) {
	kept := *q
	kept.User, kept.PriorityLevel, kept.Faults = slices.Clone(q.User), slices.Clone(q.PriorityLevel), slices.Clone(q.Faults)
	c.requests = append(c.requests, kept)
}

func (c *cluster) open() *cluster {
	c.Analysis = new(Analysis)
	c.Attach(c)
	stream := func(kind frame.Kind) frame.Stream {
		return decode.New(c.Open(&Log{Kind: kind, Files: []File{{}}}), decode.Options{Kinds: kind, Written: testlog.Written})
	}
	c.apiserver, c.audit = stream(frame.Apiserver), stream(frame.Audit)
	return c
}

func (c *cluster) read(records ...string) {
	for _, record := range records {
		stream := c.apiserver
		if record[0] == '{' {
			stream = c.audit
		}
		_, _ = stream.Write([]byte(record + "\n"))
		stream.Flush()
	}
}

func (c *cluster) restart(t *testing.T) {
	data, err := json.Marshal(c.Save())
	testlog.Must(t, err)
	var saved Saved
	testlog.Must(t, json.Unmarshal(data, &saved))
	c.open().Restore(saved)
}

// counted are the requests that a consumer counts, with a code.
func (c *cluster) counted(code int) []Request {
	return slices.DeleteFunc(slices.Clone(c.requests), func(q Request) bool { return q.MayRepeat || q.Code != code })
}

func at(second float64) time.Time {
	return time.Date(2026, 6, 10, 9, 0, 0, 0, time.UTC).Add(time.Duration(second * float64(time.Second)))
}

// event is a list of pods. Later members replace earlier ones.
func event(id string, end, took float64, code int, members string) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":%q,"stage":"ResponseComplete","requestURI":"/api/v1/pods","verb":"list",`+
		`"user":{"username":"ann"},"objectRef":{"resource":"pods"},"responseStatus":{"code":%d},"requestReceivedTimestamp":%q,"stageTimestamp":%q%s}`,
		id, code, at(end-took).Format(time.RFC3339Nano), at(end).Format(time.RFC3339Nano), members)
}

func line(id string, end, took float64, code int, pairs string) string {
	return fmt.Sprintf(`I%s       1 httplog.go:134] "HTTP" verb="LIST" URI="/api/v1/pods" latency="%vs" audit-ID=%q apf_pl="low" %s resp=%d`,
		at(end).Format("0102 15:04:05.000000"), took, id, pairs, code)
}

// In the trace of this list, the storage span seems to last to the end.
var slowList = []string{
	`I0610 09:00:10.000000       1 trace.go:236] Trace[7]: "List" accept:*/*,audit-id:x,client:::1,protocol:HTTP/2.0,resource:pods,scope:cluster,` +
		`url:/api/v1/pods,user-agent:a,verb:LIST (10-Jun-2026 09:00:06.000) (total time: 4000ms):` + "\n" +
		`Trace[7]: ["List(recursive=true) etcd3" audit-id:x,key:/pods 4000ms (09:00:06.000)]` + "\nTrace[7]: [4s] [4s] END",
	event("x", 10, 5, 200, `,"annotations":{"apiserver.latency.k8s.io/total":"5s","apiserver.latency.k8s.io/etcd":"500ms",`+
		`"apiserver.latency.k8s.io/serialize-response-object":"3.5s","apiserver.latency.k8s.io/response-write":"3s"}`),
	line("x", 10, 5, 200, `fl_priorityandfairness="750ms"`),
}

func TestThreeRecordsAreOneRequestInAnyOrderAndAcrossARestart(t *testing.T) {
	const ms = time.Millisecond
	for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		for _, restarts := range []bool{false, true} {
			c := new(cluster).open()
			c.read(event("before", 1, 0, 404, ""), line("before", 1, 0, 404, ""))
			for _, i := range order {
				if c.read(slowList[i]); restarts {
					c.restart(t)
				}
			}
			got := c.counted(200)
			if len(got) != 1 || len(c.requests) != 3 {
				t.Fatalf("%v, restarts %t: got %+v", order, restarts, c.requests)
			}
			q := got[0]
			wantTrace := Traced{Causes: Causes{CauseStorage: 4000 * ms}, Divided: Causes{CauseStorage: 500 * ms, CauseResponse: 3500 * ms}}
			wantPhases := Phases{PhaseQueue: 750 * ms, PhaseStorage: 500 * ms, PhaseResponse: 3500 * ms, PhaseOther: 250 * ms}
			if string(q.User) != "ann" || string(q.PriorityLevel) != "low" || !q.Time.Equal(at(10)) || q.Source.Kind != frame.Audit ||
				q.Phases != wantPhases || q.Trace == nil || *q.Trace != wantTrace {
				t.Errorf("%v, restarts %t: got %+v with %+v", order, restarts, q, q.Trace)
			}
		}
	}
}

func TestWhatWaitsIsReleased(t *testing.T) {
	for how, release := range map[string]func(*cluster){
		"as time passes":  func(c *cluster) { c.read(event("later", 16, 0, 404, "")) },
		"when it is idle": func(c *cluster) { c.Idle(); c.Idle() },
		"at the end":      func(c *cluster) { c.Flush() },
	} {
		// The audit policy may leave a request out, and -v=3 may have been turned off.
		for _, half := range []string{line("x", 10, 0, 429, ""), event("x", 10, 0, 429, "")} {
			c := new(cluster).open()
			if c.read(event("before", 1, 0, 404, ""), line("before", 1, 0, 404, ""), half); len(c.counted(429)) > 0 {
				t.Fatalf("%s did not wait", half)
			}
			if release(c); len(c.counted(429)) != 1 {
				t.Errorf("%s, %s gave %+v", how, half, c.requests)
			}
		}
	}
}

func TestAFloodCountsOnceInBoundedMemoryWhicheverLogIsAhead(t *testing.T) {
	const requests = 3 * maxWaiting
	var lines, events []string
	for i := range requests {
		id, end := fmt.Sprint(i), 2+float64(i)/200
		lines, events = append(lines, line(id, end, 0, 429, "")), append(events, event(id, end, 0, 429, ""))
	}
	for _, turn := range []int{1, 100, maxWaiting + 1, requests} {
		for _, logs := range [][2][]string{{lines, events}, {events, lines}} {
			c := new(cluster).open()
			c.read(event("before", 1, 0, 404, ""))
			for from := 0; from < requests; from += turn {
				for _, log := range logs {
					if c.read(log[from:min(from+turn, requests)]...); len(c.join.waiting) > maxWaiting {
						t.Fatalf("%d requests wait", len(c.join.waiting))
					}
				}
			}
			if c.Flush(); len(c.counted(429)) != requests {
				t.Errorf("in turns of %d, starting with %.5s: %d requests, want %d", turn, logs[0][0], len(c.counted(429)), requests)
			}
		}
	}
}

func TestWhatAnAuditEventMeans(t *testing.T) {
	const missing = `,"responseStatus":{"code":404,"message":"namespaces \"gone\" not found"}`
	for members, want := range map[string]string{
		``:                           "slow unpaged",
		`,"stage":"RequestReceived"`: "none",
		`,"stage":"ResponseStarted"`: "none",
		`,"stage":"Panic"`:           "slow unpaged",
		`,"stage":"ResponseStarted","user":{"username":""},"responseStatus":{"code":401}`: "slow unpaged",
		`,"requestURI":"/api/v1/pods?limit=500"`:                                          "slow",
		`,"requestURI":"/api/v1/pods?limit=500&resourceVersion=0"`:                        "slow unpaged",
		`,"verb":"watch"`:  "",
		`,"verb":"create"`: "slow wrote",
		`,"verb":"create","requestURI":"/api/v1/pods?dryRun=All"`:                            "slow",
		`,"verb":"create","objectRef":{"subresource":"exec"}`:                                "",
		`,"verb":"get","responseStatus":{"code":429}`:                                        "slow throttled",
		`,"verb":"get","responseStatus":{"code":429,"reason":"TooManyRequests"}`:             "slow",
		`,"verb":"create"` + missing:                                                         "gone slow",
		`,"verb":"get","objectRef":{"resource":"namespaces"}` + missing:                      "slow",
		`,"verb":"get","annotations":{"failed-open.mutation.webhook/r":"a.b"}`:               "admission_webhook:a.b slow",
		`,"verb":"get","responseStatus":{"code":500,"message":"etcdserver: leader changed"}`: "etcd_leader: slow",
	} {
		c := new(cluster).open()
		c.read(event("x", 10, 2, 200, members))
		c.Flush()
		words := []string{"none"}
		for _, q := range c.requests {
			words = strings.Fields(q.MissingNamespace)
			for word, is := range map[string]bool{"slow": q.Slow(), "unpaged": q.Unpaged, "wrote": q.Wrote, "throttled": q.Throttled} {
				if is {
					words = append(words, word)
				}
			}
			for _, f := range q.Faults {
				words = append(words, string(f.Kind)+":"+f.Subject)
			}
		}
		if slices.Sort(words); strings.Join(words, " ") != want {
			t.Errorf("%s: got %q, want %q", members, words, want)
		}
	}
}
