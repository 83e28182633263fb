package analysis

import (
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/decode"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// told has, for each record, who wrote it and what it means.
type told struct {
	Analysis
	who, what []string
}

func (t *told) Record(*Fact)                      { t.who = append(t.who, "kube-apiserver") }
func (*told) Request(*Request)                    {}
func (*told) Etcd(*EtcdFact)                      {}
func (*told) Skipped(*Log, parser.UnparsedReason) {}

func (t *told) Controller(f *ControllerFact) {
	words := []string{string(f.Event), string(f.Answer), f.Subject}
	if f.Waited != 0 {
		words = append(words, f.Waited.String())
	}
	for _, fault := range f.Faults {
		words = append(words, string(fault.Kind), fault.Subject)
	}
	t.who = append(t.who, strings.TrimSuffix(string(f.Program)+"@"+f.Place.Source.Node(), "@"))
	t.what = append(t.what, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
}

func tell(kinds frame.Kind, log string) *told {
	t := new(told)
	t.Attach(t)
	stream := decode.New(t.Open(Unnamed()), decode.Options{Kinds: kinds, Written: testlog.Written})
	_, _ = stream.Write([]byte(log))
	stream.Flush()
	return t
}

func klogOf(line string) string { return line[:1] + "0408 12:00:00.000000      70" + line[1:] + "\n" }

const leaseURL = `Put \"https://10.0.0.1:6443/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler?timeout=5s\": `

// controllerLines are in the words of Kubernetes 1.18 to 1.37. One that starts with a brace is of a JSON log.
var controllerLines = map[string]string{
	`I controllermanager.go:1] Version: v1.22.3`:                                                                    "started v1.22.3",
	`I controllermanager.go:1] "Starting" version="v1.34.3"`:                                                        "started v1.34.3",
	`{"msg":"Starting","v":0,"version":"v1.34.3"`:                                                                   "started v1.34.3",
	`I controllermanager.go:1] "Starting controller" controller="job"`:                                              "",
	`I a.go:1] "Successfully acquired lease" lock="kube-system/kube-scheduler"`:                                     "lease_acquired",
	`E a.go:1] "Failed to update lease" err="` + leaseURL + `context deadline exceeded"`:                            "lease_call_failed timeout",
	`E a.go:1] "Failed to update lease" err="` + leaseURL + `dial tcp 10.0.0.1:6443: connect: no route"`:            "lease_call_failed unreachable 10.0.0.1:6443",
	`E a.go:1] error retrieving resource lock kube-system/kube-scheduler: Unauthorized`:                             "lease_call_failed unauthorized",
	`{"msg":"Error retrieving lease lock","err":"etcdserver: request timed out"`:                                    "lease_call_failed error etcd_timeout",
	`I a.go:1] "Failed to renew lease" lock="kube-system/kube-scheduler" err="context deadline exceeded"`:           "lease_lost",
	`I a.go:1] failed to renew lease kube-system/kube-scheduler: context canceled`:                                  "",
	`F a.go:1] leaderelection lost`:                                                                                 "lease_lost",
	`E a.go:1] "leaderelection lost/stopped"`:                                                                       "",
	`E run.go:1] "command failed" err="finished without leader elect"`:                                              "stopped",
	`E run.go:1] "command failed" err="no such flag"`:                                                               "died",
	`I a.go:1] Waited for 1.5s due to client-side throttling, not priority and fairness, request: GET:/x`:           "throttled 1.5s",
	`{"msg":"Waited before sending request","v":0,"delay":"2s","reason":"client-side throttling, not"`:              "throttled 2s",
	`I a.go:1] "Waited before sending request" delay="2s" reason="retries: 1, retry-after: 2s"`:                     "",
	`{"msg":"Deletion of namespace failed","namespace":"qa","err":"items remain in namespace: x"`:                   "namespace_hangs qa",
	`E a.go:1] deletion of namespace qa failed: metrics.k8s.io/v1beta1: stale GroupVersion discovery: a`:            "namespace_hangs error qa aggregated_api v1beta1.metrics.k8s.io",
	`W a.go:1] failed to discover some groups: map[a.io/v1:the server is currently unable to handle it]`:            "call_failed error aggregated_api v1.a.io",
	`I a.go:1] "Controller detected that zone is now in new state" zone="" newState="PartialDisruption"`:            "nodes_not_ready",
	`I a.go:1] "Controller detected that zone is now in new state" zone="" newState="Normal"`:                       "",
	`{"msg":"Deleting pod","v":0,"controller":"taint-eviction-controller","pod":{"name":"p","namespace":"qa"}`:      "pod_evicted qa/p",
	`I a.go:1] "Error syncing deployment" deployment="qa/web" err="Operation cannot be fulfilled on x"`:             "call_failed conflict qa/web",
	`E a.go:1] sync "qa/web-1" failed with pods "web-1-a" is forbidden: exceeded quota: compute`:                    "call_failed denied qa/web-1",
	`E a.go:1] sync "qa/web-1" failed with admission webhook "a" denied the request: Unauthorized`:                  "",
	`E a.go:1] Internal error occurred: failed calling webhook "a.io": Post "https://a/api": dial tcp x: refused`:   "call_failed error admission_webhook a.io",
	`E a.go:1] AttachVolume failed: rpc error: code = Unavailable desc = dial tcp 10.1.1.1:443: connection refused`: "",
	"E a.go:1] \"Unhandled Error\" err=<\n\tdeletion of namespace qa failed: a\n\tb\n >":                            "namespace_hangs qa",
}

func controllerLog(line string) string {
	if line[0] == '{' {
		return `{"ts":1775649600000.1,"caller":"app/a.go:1",` + line[1:] + "}\n"
	}
	return klogOf(line)
}

func TestWhatAControllersRecordMeans(t *testing.T) {
	for line, want := range controllerLines {
		if got := tell(frame.Scheduler, "==> kube-scheduler <==\n"+controllerLog(line)).what; len(got) != 1 || got[0] != want {
			t.Errorf("%s\nmeans %q, want %q", line, got, want)
		}
	}
}

func TestEachRecordGoesToItsProgram(t *testing.T) {
	const manager, scheduler, apiserver = "kube-controller-manager", "kube-scheduler", "kube-apiserver"
	anyones, version := klogOf("E a.go:1] a"), klogOf("I server.go:1] Version: v1.30.0+k3s1")
	for log, want := range map[string]string{
		anyones: apiserver,
		version + klogOf("E replica_set.go:1] a") + klogOf("E schedule_one.go:1] a") + klogOf("E pod_workers.go:1] a") + anyones:   apiserver + " " + manager + " " + scheduler + " " + apiserver,
		version + klogOf(`I request.go:1] "Waited" logger="job-controller"`):                                                       apiserver + " " + manager,
		version + klogOf("I leaderelection.go:1] failed to renew lease kube-system/kube-scheduler: a"):                             apiserver + " " + scheduler,
		version + klogOf("I leaderelection.go:1] failed to renew lease kube-system/k3s-cloud-controller-manager: a"):               apiserver,
		version + klogOf("I controllermanager.go:1] Version: v1.30.0+k3s1"):                                                        apiserver,
		version + klogOf("F controllermanager.go:1] leaderelection lost"):                                                          apiserver + " " + manager + " " + apiserver,
		`{"ts":1775649600000.1,"caller":"leaderelection/leaderelection.go:1","msg":"a","lock":"a/kube-scheduler"}`:                 scheduler,
		"==> kube-scheduler [1] <==\n" + anyones + "==> kube-proxy [2] <==\n" + anyones + "==> kube-apiserver [3] <==\n" + anyones: scheduler + " " + apiserver,
		"==== START logs for container kube-scheduler of pod kube-system/kube-scheduler-n1 ====\n" + anyones:                       scheduler + "@n1",
		"[pod/kube-scheduler-n1/kube-scheduler] " + anyones + "kube-controller-manager-n2 kube-controller-manager " + anyones:      scheduler + "@n1 " + manager + "@n2",
	} {
		if got := strings.Join(tell(frame.Apiserver|frame.Controllers, log).who, " "); got != want {
			t.Errorf("%s\nis of %q, want %q", log, got, want)
		}
	}
}

// The expected numbers are those of the lines in each capture that have the phrase.
func TestTheFactsOfRealControllers(t *testing.T) {
	for _, c := range []struct{ log, fact, phrase string }{
		{"leases-lost/scheduler", "lease_lost", "Leaderelection lost"},
		{"leases-lost/controller-manager", "lease_lost", "leaderelection lost"},
		{"leases-lost/controller-manager", "started v1.34.3", "Golang settings"},
		{"cluster-ordinary/controller-manager", "throttled", "client-side throttling"},
		{"crash-loop-certificate/controller-manager", "died unreachable 10.0.0.11:6443", "command failed"},
		{"conversion-webhook-down/controller-manager", "namespace_hangs error preview conversion_webhook Tenant.apps.infra.example", "namespace preview failed"},
		{"pods-denied/controller-manager", "call_failed denied ingest/web-7786bbd476", "exceeded quota"},
		{"controllers-fight/controller-manager", "call_failed conflict telemetry/web-7786bbd476", `sync \"telemetry/web-7786bbd476\" failed with Operation`},
	} {
		log, kind := string(testlog.ReadFile(t, "incidents/"+c.log+".log.gz")), frame.ControllerManager
		if strings.HasSuffix(c.log, "scheduler") {
			kind = frame.Scheduler
		}
		all := tell(kind, log).what
		got := len(slices.DeleteFunc(slices.Clone(all), func(fact string) bool { return !strings.HasPrefix(fact, c.fact) }))
		if want := strings.Count(log, c.phrase); got != want || want == 0 || len(all) != strings.Count(log, "\n") {
			t.Errorf("%s: %d of %d facts are %q, want %d of %d", c.log, got, len(all), c.fact, want, strings.Count(log, "\n"))
		}
	}
}

func TestANodeIsKnownOnlyWhereTheLogIsSure(t *testing.T) {
	for where, want := range map[[2]string]string{
		{"a.log", "kube-apiserver-cp-1.example"}:                             "cp-1.example",
		{"/var/log/pods/kube-system_etcd-cp-1_1a/etcd/0.log"}:                "cp-1",
		{"dump/kube-system/kube-scheduler-cp-1/logs.txt"}:                    "cp-1",
		{"nodes/cp-1/audit.log"}:                                             "cp-1",
		{"/pods/kube-system_etcd-manager-main-cp-1_1a/etcd/0.log"}:           "cp-1",
		{"etcd-disk/etcd-1.log"}:                                             "",
		{"a.log", "kube-apiserver-7d9f8c6b54-x2k4q"}:                         "",
		{"a.log", "kube-apiserver-" + strings.Repeat("0123456789abcdef", 2)}: "",
	} {
		if got := (&Source{Log: &Log{Origin: logfile.OriginOf(where[0])}, pod: where[1]}).Node(); got != want {
			t.Errorf("%v is on %q, want %q", where, got, want)
		}
	}
}

func FuzzControllerLog(f *testing.F) {
	for line := range controllerLines {
		f.Add(controllerLog(line))
	}
	f.Fuzz(func(t *testing.T, log string) {
		got := tell(frame.Scheduler, log)
		if other := slices.IndexFunc(got.who, func(who string) bool { return !strings.HasPrefix(who, "kube-scheduler") }); other >= 0 {
			t.Errorf("a record that was not asked for: %s", got.who[other])
		}
	})
}
