package report_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// request is one of a made-up cluster. Its time is all spent in one place, which is an annotation's name.
type request struct {
	user, verb, resource, name, query, place string
	code                                     int
	took                                     float64
}

func (q request) audited(end time.Time) string {
	const layout = "2006-01-02T15:04:05.000000Z"
	took, annotations := time.Duration(q.took*float64(time.Second)), `"authorization.k8s.io/decision":"allow"`
	if q.code == http.StatusTooManyRequests {
		annotations = `"a":"b"`
	}
	if q.took >= 0.5 {
		annotations += fmt.Sprintf(`,"apiserver.latency.k8s.io/total":"%v","apiserver.latency.k8s.io/%s":"%v"`, took, q.place, took*9/10)
	}
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"%x","stage":"ResponseComplete","requestURI":"/api/v1/%s?%s","verb":%q,`+
		`"user":{"username":%q},"userAgent":"agent/1","objectRef":{"resource":%[2]q,"namespace":"shop","name":%[6]q,"apiVersion":"v1"},"responseStatus":{"metadata":{},"code":%d},`+
		`"requestReceivedTimestamp":%q,"stageTimestamp":%q,"annotations":{%s}}`+"\n",
		end.UnixNano(), q.resource, q.query, q.verb, q.user, q.name, cmp.Or(q.code, 200), end.Add(-took).UTC().Format(layout), end.UTC().Format(layout), annotations)
}

// load is requests at a steady rate, between two seconds of the log.
type load struct {
	request
	from, to, rate float64
}

// cluster writes two hours of an audit log: thirty controllers, a busy one, one whose lists are always slow, a client
// without a permission, a slow request every few seconds and a very slow one every few minutes, and then some loads.
func cluster(t *testing.T, loads ...load) string {
	const length = 2 * 3600
	for i := range 30 {
		loads = append(loads, load{request{user: account(fmt.Sprint("controller-", i)), verb: "update", resource: "configmaps", name: "lock", took: 0.01}, 0, length, 0.15})
	}
	loads = append(loads,
		load{request{user: account("busy"), verb: "get", resource: "secrets", name: "a", took: 0.003}, 0, length, 2},
		load{request{user: account("backup"), verb: "list", resource: "pods", took: 2.5, place: "serialize-response-object"}, 0, length, 0.1},
		load{request{user: account("unloved"), verb: "list", resource: "nodes", code: 403, took: 0.001}, 0, length, 0.03},
		load{request{user: account("controller-1"), verb: "patch", resource: "pods", name: "a", took: 0.7, place: "etcd"}, 0, length, 0.3},
		load{request{user: account("controller-2"), verb: "create", resource: "pods", name: "a", took: 0.8, place: "mutating-webhook"}, 0, length, 0.05},
		load{request{user: account("controller-3"), verb: "get", resource: "pods", name: "a", took: 2, place: "etcd"}, 0, length, 0.004},
	)
	type event struct {
		at   float64
		text string
	}
	var events []event
	random := rand.New(rand.NewPCG(7, 7))
	for _, l := range loads {
		for at := l.from + random.ExpFloat64()/l.rate; at < l.to; at += random.ExpFloat64() / l.rate {
			events = append(events, event{at + l.took, l.audited(after(at + l.took))})
		}
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	var log strings.Builder
	for _, e := range events {
		log.WriteString(e.text)
	}
	path := filepath.Join(t.TempDir(), "audit.log")
	testlog.Must(t, os.WriteFile(path, []byte(log.String()), 0o600))
	return path
}

func account(name string) string { return "system:serviceaccount:shop:" + name }

func TestIncidentsInHoursOfNoise(t *testing.T) {
	victims := func(from, to, took float64, place string) load {
		return load{request{user: "system:node:a", verb: "patch", resource: "nodes", name: "a", took: took, place: place}, from, to, 1}
	}
	newcomer := func(q request, from, to, rate float64) load {
		q.user = account("new")
		return load{q, from, to, rate}
	}
	for _, c := range []struct {
		name     string
		loads    []load
		want     []named
		from, to float64
	}{
		{name: "nothing"},
		{name: "a new busy client", loads: []load{newcomer(request{verb: "get", resource: "pods", name: "a", took: 0.002}, 3000, 3200, 50)}},
		{"slow storage for an hour, which the steady lister did not cause", []load{victims(2000, 5600, 3, "etcd")}, []named{{catalog.StorageSlow, ""}}, 2000, 5600},
		{
			"two stalls half an hour apart", []load{victims(2000, 2040, 4, "etcd"), victims(3800, 3820, 4, "etcd")},
			[]named{{catalog.StorageSlow, ""}, {catalog.StorageSlow, ""}}, 2000, 2040,
		},
		{
			"lists for twenty minutes",
			[]load{newcomer(request{verb: "list", resource: "secrets", took: 6, place: "serialize-response-object"}, 3000, 4200, 1), victims(3002, 4200, 1.5, "etcd")},
			[]named{{catalog.ExpensiveLists, account("new")}}, 3000, 4200,
		},
		{
			"a flood", []load{
				newcomer(request{verb: "get", resource: "pods", name: "a", took: 1, place: "apf-queue-wait"}, 3000, 3100, 40),
				newcomer(request{verb: "get", resource: "pods", name: "a", code: 429}, 3002, 3100, 20), victims(3002, 3100, 1, "apf-queue-wait"),
			},
			[]named{{catalog.RequestFlood, account("new")}}, 3000, 3100,
		},
		{
			"a write loop", []load{newcomer(request{verb: "update", resource: "configmaps", name: "state", took: 0.01}, 3000, 3600, 15)},
			[]named{{catalog.WriteLoop, account("new")}}, 3000, 3600,
		},
		{"a slow webhook", []load{victims(3000, 4000, 3, "validating-webhook")}, []named{{catalog.AdmissionWebhook, ""}}, 3000, 4000},
		{
			"a client that loses a permission", []load{
				newcomer(request{verb: "get", resource: "pods", name: "a", took: 0.002}, 0, 1000, 1), newcomer(request{verb: "get", resource: "pods", name: "a", code: 403}, 1000, 3000, 1),
			},
			[]named{{catalog.ClientForbidden, account("new")}}, 1000, 3000,
		},
		{"a hot loop of refusals", []load{newcomer(request{verb: "get", resource: "pods", name: "a", code: 403}, 1000, 1030, 80)}, []named{{catalog.ClientForbidden, account("new")}}, 1000, 1030},
		{
			name: "a client that flow control confines", loads: []load{
				newcomer(request{verb: "get", resource: "pods", name: "a", took: 1, place: "apf-queue-wait"}, 3000, 3300, 10),
				newcomer(request{verb: "get", resource: "pods", name: "a", code: 429}, 3000, 3300, 20),
			},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := reportOn(t, nil, cluster(t, c.loads...))
			if got := alarms(r); !slices.Equal(got, c.want) {
				t.Fatalf("incidents = %v, want %v\n%.1500s", got, c.want, textOf(t, r))
			}
			if c.want == nil {
				wantNoAlarm(t, r)
			} else if i := r.Incidents[0]; i.Start.Sub(after(c.from)).Abs() > time.Minute || i.End.Sub(after(c.to)).Abs() > time.Minute {
				t.Errorf("it lasts from %v to %v, want %v to %v", i.Start, i.End, after(c.from), after(c.to))
			}
		})
	}
}

func TestACommandTakesALogsTextAsText(t *testing.T) {
	const user = `x"}}]'$(reboot)` + "`id`"
	var log strings.Builder
	for i := range 1000 {
		who := []string{user, user, user, user, user, "other"}[i%6]
		log.WriteString(request{user: who, verb: "get", resource: "configmaps", name: "a", code: 429}.audited(after(float64(i) / 100)))
	}
	path := filepath.Join(t.TempDir(), "audit.log")
	testlog.Must(t, os.WriteFile(path, []byte(log.String()), 0o600))
	command := reportOn(t, nil, path).Incidents[0].Command

	applied, err := exec.Command("sh", "-c", "kubectl() { cat; }\n"+command).Output()
	testlog.Must(t, err)
	if !strings.Contains(string(applied), "{name: "+strconv.Quote(user)+"}") {
		t.Errorf("kubectl gets:\n%s", applied)
	}
}
