package parser_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

const ms = time.Millisecond

// item is a parser.Item that is easy to write and compare.
type item struct {
	Name, Fields    string
	IsSpan          bool
	Parent          int
	Start, Duration time.Duration
}

func itemsOf(t *parser.Trace) (items []item) {
	for _, i := range t.Items {
		items = append(items, item{string(i.Name), string(i.Fields), i.IsSpan, i.Parent, i.Start, i.Duration})
	}
	return items
}

func TestTraceGrammars(t *testing.T) {
	root := func(name, fields string, d time.Duration) item {
		return item{Name: name, Fields: fields, IsSpan: true, Parent: -1, Duration: d}
	}
	for name, c := range map[string]struct {
		lines []string
		want  []item
	}{
		"1.18, with no END": {
			[]string{`"GuaranteedUpdate etcd3" type:*core.Pod (started: 2026-04-08 22:50:43.1 +0000 UTC m=+10.6) (total time: 1.43s):`, `[1.42s] [1.4s] Transaction committed`},
			[]item{root("GuaranteedUpdate etcd3", "type:*core.Pod", 1430*ms), {Name: "Transaction committed", Start: 20 * ms, Duration: 1400 * ms}},
		},
		"1.20, whose seconds are 00": {
			[]string{`"a" (08-Apr-2026 22:50:41.900) (total time: 2600ms):`, `---"b" 1500ms (22:50:00.410)`, `---"c" 1000ms (22:50:00.450)`, `[2.6s] [2.6s] END`},
			[]item{root("a", "", 2600*ms), {Name: "b", Start: 10 * ms, Duration: 1500 * ms}, {Name: "c", Start: 1550 * ms, Duration: 1000 * ms}},
		},
		"nested, across midnight": {
			[]string{
				`"a" k:v (x) (08-Apr-2026 23:59:59.500) (total time: 60500ms):`, `["b" k:[1] 60400ms (23:59:59.600)`, ` ["c" 60000ms (00:00:00.000)`,
				`  ---"d" err:two` + "\n" + `lines 9ms (1) 60000ms (00:01:00.000)]]`, `---"e" -846ms (00:01:00.000)`, `[1m0.5s] [1m0.5s] END`,
			},
			[]item{
				root("a", "k:v (x)", 60500*ms), {Name: "b", Fields: "k:[1]", IsSpan: true, Start: 100 * ms, Duration: 60400 * ms},
				{Name: "c", IsSpan: true, Parent: 1, Start: 500 * ms, Duration: 60000 * ms},
				{Name: "d", Fields: "err:two\nlines 9ms (1)", Parent: 2, Start: 500 * ms, Duration: 60000 * ms}, {Name: "e", Start: 60500 * ms},
			},
		},
		"a followed log of days": {
			[]string{`"a" (05-Apr-2026 22:50:44.000) (total time: 259200000ms):`, `[72h0m0.5s] [72h0m0.5s] END`},
			[]item{root("a", "", 72*time.Hour+500*ms)},
		},
	} {
		e := parse(info + "Trace[7]: " + strings.Join(c.lines, "\nTrace[7]: ") + "\n")
		if len(e.records) != 1 || len(e.unparsed) > 0 || !slices.Equal(itemsOf(e.records[0].Trace), c.want) {
			t.Errorf("%s: %v, %+v", name, e.unparsed, itemsOf(e.records[0].Trace))
		}
	}
}

func TestRequests(t *testing.T) {
	modern := func(resource, url, verb string) string {
		return "accept:a, b,audit-id:id,client:::1,protocol:HTTP/2.0,resource:" + resource + ",scope:resource,url:" + url + ",user-agent:ua/1 (x, y),verb:" + verb
	}
	old := func(url string) string {
		return "url:" + url + ",user-agent:ua/1 (x, y),audit-id:id,client:::1,accept:a,protocol:HTTP/2.0"
	}
	for head, want := range map[string]string{
		`"Patch" ` + modern("pods", "/api/v1/namespaces/a/pods/b/status", "APPLY"):              "APPLY||pods|status|a|b",
		`"Update" ` + modern("namespaces", "/api/v1/namespaces/a/finalize", "PUT"):              "PUT||namespaces|finalize||a",
		`"List" ` + modern("jobs", "/apis/batch/v1/jobs", "GET"):                                "GET|batch|jobs|||",
		`"Get" ` + modern("pods", "/api/v1/namespaces/a/pods/b/log", "GET"):                     "CONNECT||pods|log|a|b",
		`"WatchList" ` + modern("pods", "/api/v1/pods", "WATCH"):                                "WATCH||pods|||",
		`"Get" new:1,` + modern("pods,new:2", "/api/v1/namespaces/a/pods/b,new:3", "GET,new:4"): "GET||pods||a|b",
		`"Get" ` + old("/api/v1/namespaces/a"):                                                  "GET||namespaces|||a",
		`"Get" ` + old("/api/v1/nodes/a/proxy/metrics"):                                         "CONNECT||nodes|proxy||a",
		`"Create" ` + old("/apis/x.io/v1/namespaces/a/widgets"):                                 "POST|x.io|widgets||a|",
		`"Reflector ListAndWatch" name:k8s.io/client-go/informers/factory.go:150`:               "",
		`"iptables restore"`: "",
		`"Update" key:a`:     "",
	} {
		got := ""
		if r := parse(info + "Trace[7]: " + head + " (08-Apr-2026 22:50:43.532) (total time: 1000ms):\n" + traceEnd).records[0].Trace.Request; r != nil {
			got = fmt.Sprintf("%s|%s|%s|%s|%s|%s", r.Verb, r.Group, r.Resource, r.Subresource, r.Namespace, r.Name)
			if string(r.UserAgent) != "ua/1 (x, y)" || string(r.AuditID) != "id" {
				t.Errorf("%s: client %q, audit ID %q", head, r.UserAgent, r.AuditID)
			}
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", head, got, want)
		}
	}
}

func TestTracesOfTwoWritersMayInterleave(t *testing.T) {
	other := strings.NewReplacer("Trace[7]", "Trace[8]", "1.0005s", "1.0008s")
	e := parse("a " + traceHead + "b " + other.Replace(traceHead) + "b " + info + "x\n" + "a " + traceEnd + "b " + other.Replace(traceEnd))
	if len(e.records) != 3 || len(e.unparsed) > 0 ||
		e.records[1].Trace.Items[0].Duration != 1000500*time.Microsecond || e.records[2].Trace.Items[0].Duration != 1000800*time.Microsecond {
		t.Errorf("got %q and %v", e.texts(), e.unparsed)
	}
}
