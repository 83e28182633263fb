package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
)

// These lines are built from the format strings of Kubernetes, etcd and minikube.

// story is a program's log, with a clock that counts seconds from noon.
type story struct {
	lines []string
	now   time.Time
}

func (s *story) at(seconds float64) *story {
	s.now = time.Date(2026, time.April, 8, 12, 0, 0, 0, time.UTC).Add(time.Duration(seconds * float64(time.Second)))
	return s
}

// klog takes lines as "I file.go:1] text".
func (s *story) klog(lines ...string) {
	for _, line := range lines {
		s.now = s.now.Add(3 * time.Millisecond)
		s.lines = append(s.lines, strings.Split(line[:1]+s.now.Format("0102 15:04:05.000000")+"       1"+line[1:], "\n")...)
	}
}

// zap takes lines as "level caller message", and after a | their other members.
func (s *story) zap(lines ...string) {
	for _, line := range lines {
		s.now = s.now.Add(3 * time.Millisecond)
		line, members, _ := strings.Cut(line, "|")
		words := strings.SplitN(line, " ", 3)
		s.lines = append(s.lines, fmt.Sprintf(`{"level":%q,"ts":%q,"caller":%q,"msg":%q%s}`, words[0], s.now.Format("2006-01-02T15:04:05.000Z0700"), words[1], words[2], members))
	}
}

func apiserverStory(from float64, stops bool) []string {
	const metrics, hook = "v1beta1.metrics.k8s.io", "gcp-auth-mutate.k8s.io"
	s := new(story)
	s.at(from).klog("I options.go:221] external host was not specified, using 192.168.49.2", "I server.go:148] Version: v1.30.0")
	for i := range 40 {
		s.klog(fmt.Sprintf("W genericapiserver.go:733] Skipping API group%d.k8s.io/v1beta1 because it has no resources.", i))
	}
	s.at(from + 2).klog("I secure_serving.go:213] Serving securely on [::]:8443")
	for i := range 30 {
		s.klog(fmt.Sprintf(`I dynamic_cafile_content.go:157] "Starting controller" name="bundle-%d"`, i))
	}
	s.klog("I aggregator.go:165] initial CRD sync complete...", "I cache.go:39] Caches are synced for autoregister controller",
		"E controller.go:97] Error removing old endpoints from kubernetes service: no API server IP addresses were listed in storage, refusing to erase all endpoints for the kubernetes Service",
		"I storage_scheduling.go:111] all system priority classes are created successfully or already exist.",
		`W lease.go:265] Resetting endpoints for master service "kubernetes" to [192.168.49.2]`, "I controller.go:615] quota admission added evaluator for: endpoints")
	for _, after := range []float64{4, 5, 65, 66} {
		s.at(from+after).klog("W handler_proxy.go:93] no RequestInfo found in the context",
			`E controller.go:102] loading OpenAPI spec for "`+metrics+`" failed with: failed to download `+metrics+
				": failed to retrieve openAPI spec, http error: ResponseCode: 503, Body: service unavailable\n, Header: map[Content-Type:[text/plain; charset=utf-8]]",
			"I controller.go:109] OpenAPI AggregationController: action for item "+metrics+": Rate Limited Requeue.")
	}
	for _, after := range []float64{70, 71, 90} {
		failure := `failed calling webhook "` + hook + `": failed to call webhook: Post "https://gcp-auth.gcp-auth.svc:443/mutate?timeout=10s": dial tcp 10.99.0.7:443: connect: connection refused`
		s.at(from+after).klog("W dispatcher.go:210] Failed calling webhook, failing open "+hook+": "+failure, "E dispatcher.go:214] "+failure)
	}
	for range 3 {
		const url = "https://10.99.0.8:443/apis/metrics.k8s.io/v1beta1"
		s.klog("E available_controller.go:460] " + metrics + " failed with: failing or missing response from " + url + `: Get "` + url + `": dial tcp 10.99.0.8:443: connect: connection refused`)
	}
	s.at(from + 95).klog("I handler.go:286] Adding GroupVersion metrics.k8s.io v1beta1 to ResourceManager")
	s.at(from + 400).klog(`I trace.go:236] Trace[7]: "List" accept:*/*,audit-id:a,client:192.168.49.1,protocol:HTTP/2.0,resource:pods,scope:cluster,url:/api/v1/pods,user-agent:kubectl/v1.30.0,verb:LIST (` +
		s.now.Add(-520*time.Millisecond).Format("02-Jan-2006 15:04:05.000") + ") (total time: 520ms):\nTrace[7]: [520ms] [520ms] END")
	s.at(from+500).klog("E upgradeaware.go:427] Error proxying data from client to backend: write tcp 192.168.49.2:4000->192.168.49.2:10250: write: broken pipe",
		"E conn.go:339] Error on socket receive: read tcp 192.168.49.2:8443->192.168.49.1:5000: use of closed network connection",
		"W cacher.go:168] Terminating all watchers from cacher volumesnapshots.snapshot.storage.k8s.io",
		`I alloc.go:330] "allocated clusterIPs" service="default/web" clusterIPs={"IPv4":"10.99.0.9"}`)
	if stops {
		s.at(from + 900).klog("I controller.go:128] Shutting down kubernetes service endpoint reconciler")
		for i := range 150 {
			s.at(from + 901 + float64(i)*0.06).klog(fmt.Sprintf(`W logging.go:59] [core] [Channel #%d SubChannel #%d] grpc: addrConn.createTransport failed to connect to {Addr: "127.0.0.1:2379", ServerName: "127.0.0.1:2379", }. `+
				`Err: connection error: desc = "transport: Error while dialing: dial tcp 127.0.0.1:2379: connect: connection refused"`, i, i+1))
		}
	}
	return s.lines
}

func etcdStory(from float64, term int, stops bool) []string {
	const id = "aec36adc501070cc"
	s := new(story)
	s.at(from).zap(`info etcdmain/etcd.go:73 Running: `, `info embed/etcd.go:308 starting an etcd server|,"etcd-version":"3.5.12"`, `info etcdserver/server.go:860 starting etcd server`,
		"info etcdserver/zap_raft.go:77 newRaft "+id+" [peers: [], term: 1, commit: 0, applied: 0]", `warn auth/store.go:1241 simple token is not cryptographically signed`)
	s.at(from+1).zap(fmt.Sprintf("info etcdserver/zap_raft.go:77 %s is starting a new election at term %d", id, term-1),
		fmt.Sprintf("info etcdserver/zap_raft.go:77 %s became candidate at term %d", id, term), fmt.Sprintf("info etcdserver/zap_raft.go:77 %s became leader at term %d", id, term),
		fmt.Sprintf("info etcdserver/zap_raft.go:77 raft.node: %s elected leader %[1]s at term %d", id, term), "info embed/serve.go:103 ready to serve client requests")
	s.at(from + 40).zap(`warn etcdserver/util.go:170 apply request took too long|,"took":"131ms","expected-duration":"100ms","prefix":"read-only range ","request":"key:\"/registry/health\" ","response":"range_response_count:0 size:5"`)
	s.at(from+600).zap(`info mvcc/index.go:214 compact tree index|,"revision":600`, `info mvcc/kvstore_compaction.go:68 finished scheduled compaction|,"compact-revision":600,"took":"9ms"`)
	if stops {
		s.at(from+900).zap(`info osutil/interrupt_unix.go:64 received signal; shutting down|,"signal":"terminated"`, "info embed/etcd.go:375 closing etcd server")
		s.lines = append(s.lines, s.now.Format("2006/01/02 15:04:05")+` WARNING: [core] [Server #8] grpc: Server.processUnaryRPC failed to write status: connection error: desc = "transport is closing"`)
		s.zap("info etcdserver/server.go:1471 skipped leadership transfer for single voting member cluster", "info embed/etcd.go:377 closed etcd server")
	}
	return s.lines
}

// minikubeLayouts are those of 1.19 and before, of 1.20 to 1.32, and of later versions.
var minikubeLayouts = map[string]func(title string, lines []string) string{
	"a star on each line": func(title string, lines []string) string {
		return "* \n* ==> " + title + " <==\n* " + strings.Join(lines, "\n* ") + "\n"
	},
	"a star on the first": func(title string, lines []string) string {
		return "* \n* ==> " + title + " <==\n* " + strings.Join(lines, "\n") + "\n\n"
	},
	"plain": func(title string, lines []string) string {
		return "\n==> " + title + " <==\n" + strings.Join(lines, "\n") + "\n\n"
	},
}

// minikubeLogs is what `minikube logs --length` prints after a stop and a start. It sorts containers by their random IDs.
func minikubeLogs(layout func(string, []string) string, length int, laterFirst bool) string {
	const secondStart = 3600
	var text strings.Builder
	section := func(title string, lines ...string) {
		text.WriteString(layout(title, lines[max(len(lines)-length, 0):]))
	}
	twice := func(name string, first, second []string) {
		if laterFirst {
			first, second = second, first
		}
		section(name+" [1a2b3c4d5e6f]", first...)
		section(name+" [f6e5d4c3b2a1]", second...)
	}
	other := func(at float64, lines ...string) []string {
		s := new(story)
		s.at(at).klog(lines...)
		return s.lines
	}
	section("Audit", "|---------|------|", "| Command | Args |", "| stop    |      |")
	section("Last Start", append([]string{"Log file created at: 2026/04/08 14:59:40"}, other(secondStart+7180, "I logs.go:123] Gathering logs for kube-apiserver [1a2b3c4d5e6f] ...\nstdout:\n\nstderr:")...)...)
	section("Docker", "-- Logs begin at Wed 2026-04-08 12:59:50 UTC. --", `Apr 08 13:00:00 minikube dockerd[900]: time="2026-04-08T13:00:00Z" level=error msg="stream copy error"`)
	section("container status", "CONTAINER      STATE    NAME            POD", "1a2b3c4d5e6f   Exited   kube-apiserver  kube-apiserver-minikube")
	section("coredns [0a]", "[INFO] plugin/kubernetes: Trace[1]: \"Reflector ListAndWatch\" name:x (08-Apr-2026 13:00:05.000) (total time: 30001ms):", "Trace[1]: [30.001s] [30.001s] END")
	section("describe nodes", "Name:  minikube", "  kube-system  kube-apiserver-minikube  250m (12%)")
	section("dmesg", "[Apr 8 12:59] overlayfs: missing 'lowerdir'")
	twice("etcd", etcdStory(0, 2, true), etcdStory(secondStart, 3, false))
	section("kernel", " 13:15:00 up 15 min,  0 users,  load average: 0.10, 0.12, 0.09")
	twice("kube-apiserver", apiserverStory(0, true), apiserverStory(secondStart, false))
	twice("kube-controller-manager", other(905, "F controllermanager.go:234] leaderelection lost"), other(secondStart, `I controllermanager.go:189] "Starting" version="v1.30.0"`))
	section("kube-scheduler [0b]", other(901, `E run.go:74] "command failed" err="finished without leader elect"`)...)
	section("kubelet", `Apr 08 13:00:01 minikube kubelet[1500]: E0408 13:00:01.000000    1500 kubelet.go:1] "Failed creating a mirror pod" pod="kube-system/kube-apiserver-minikube"`)
	section("storage-provisioner [0c]", other(secondStart+35, "F main.go:39] error getting server version: dial tcp 10.96.0.1:443: i/o timeout")...)
	return text.String()
}

func TestMinikubeAfterAStopAndAStartIsNoTrouble(t *testing.T) {
	for name, layout := range minikubeLayouts {
		for _, length := range []int{25, 60, 1000} {
			for _, laterFirst := range []bool{false, true} {
				r := reportJSON(t, []byte(minikubeLogs(layout, length, laterFirst)), "-")
				where := fmt.Sprintf("%s, %d lines, later first %v", name, length, laterFirst)
				if a := r.Apiservers[0]; len(r.Apiservers) != 1 || a.Restarts != 1 || a.ParallelStarts+a.TimeJumps+a.Unread() != 0 {
					t.Errorf("%s: %+v", where, r.Apiservers)
				}
				for _, f := range r.Findings {
					if f.Severity != catalog.Info || f.Kind == "restarts" && (!strings.Contains(f.Summary, "13:0") || strings.Contains(f.Summary, "No orderly")) {
						t.Errorf("%s: %s %s: %s", where, f.Severity, f.Kind, f.Summary)
					}
				}
				for _, i := range r.Incidents {
					t.Errorf("%s: %s", where, i.Summary)
				}
			}
		}
	}
}

func TestATraceThatMinikubeHasCutIsNotUnread(t *testing.T) {
	const title, scrap = "==> kube-apiserver [1a] <==\n", "Trace[7]: [520ms] [520ms] END\n"
	for log, unread := range map[string]bool{title + scrap + healthyLog: false, title + healthyLog + scrap: true, scrap + healthyLog: true} {
		if hasFinding(reportJSON(t, []byte(log), "-"), "unread_input") != unread {
			t.Errorf("unread is %v for:\n%s", !unread, log)
		}
	}
}

func TestOtherUnitsInAJournalAreNotUnread(t *testing.T) {
	const record = "Apr 08 12:00:01 n1 k3s[70]: I0408 12:00:01.000000      70 server.go:1] Version: v1.28.13+k3s1\n"
	for line, unread := range map[string]bool{
		"Apr 08 12:00:00 n1 postgres[9]: LOG:  checkpoint starting: time": false,
		"Apr  8 12:00:00 n1 kernel: cni0: port 1 entered blocking state":  false,
		"2026-04-08T12:00:00+0000 n1 systemd[1]: Started k3s.service.":    false,
		"-- Boot 0123456789abcdef --":                                     false,
		"Apr 08 12:00:02 n1 k3s[70]: the second half of a line":           true,
		"a line of which the first half is lost, from 12:00:00 on: text":  true,
	} {
		if r := reportJSON(t, []byte(line+"\n"+record+line+"\n"), "-"); hasFinding(r, "unread_input") != unread {
			t.Errorf("%s: unread is %v", line, !unread)
		}
	}
}
