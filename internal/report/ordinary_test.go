package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func etcdLine(at float64, level, message, fields string) string {
	return fmt.Sprintf(`{"level":%q,"ts":%q,"caller":"etcdserver/server.go:1","msg":%q%s}`+"\n", level, after(at).Format("2006-01-02T15:04:05.000000Z"), message, fields)
}

// every writes a line n times, so many seconds apart.
func every(seconds, from float64, n int, write func(at float64) string) string {
	return repeat(n, func(i int) string { return write(from + seconds*float64(i)) })
}

func TestOrdinaryLifeIsToldFromTrouble(t *testing.T) {
	up, end := start(0, "v1.30.4"), line("I", 7000, "All is well")
	etcdUp := etcdLine(0, "info", "newRaft 1a [peers: [], term: 0]", "")
	says := func(level, text string) func(float64) string {
		return func(at float64) string { return line(level, at, text) }
	}
	closed := func(at float64) string { return webhookRefused(at, "closed", "h") }
	fsync := func(at float64) string { return etcdLine(at, "warn", "slow fdatasync", `,"took":"1.2s"`) }
	refused := says("W", `grpc: addrConn.createTransport failed to connect to {Addr: "10.0.0.1:2379"}. Err: connection refused`)
	metrics := says("E", "v1beta1.metrics.k8s.io failed with: failing or missing response from https://10.0.0.9:443/: connection refused")
	token := says("E", `"Unable to authenticate the request" err="[invalid bearer token, serviceaccounts \"a\" not found]"`)
	created := line("I", 1000, `"allocated clusterIPs" service="tools/hook" clusterIPs={"IPv4":"10.0.0.1"}`)
	elected := etcdLine(1001, "info", "1a is starting a new election at term 2", "") + etcdLine(1001, "info", "raft.node: 1a elected leader 1a at term 3", "")
	for _, c := range []struct {
		name, apiserver, etcd string
		want                  catalog.Cause
	}{
		{"a webhook that is being installed", up + created + every(5, 1001, 12, closed) + end, "", ""},
		{"the same failures without a new Service", up + every(5, 1001, 12, closed) + end, "", catalog.AdmissionWebhook},
		{"a webhook that is not back minutes after a reboot", up + every(5, 5, 50, closed) + end, "", catalog.AdmissionWebhook},
		{"a controller that backs off from a dead webhook", up + every(600, 1000, 6, closed) + end, "", catalog.AdmissionWebhook},
		{"metrics-server after a start", up + every(15, 10, 12, metrics) + end, "", ""},
		{"metrics-server for good", up + every(15, 10, 100, metrics) + end, "", catalog.AggregatedAPI},
		{"the token of a deleted pod", up + every(2, 1000, 15, token) + end, "", ""},
		{"a token that stays bad", up + every(10, 1000, 60, token) + end, "", catalog.ClientCredentials},
		{"clients that hang up", up + every(0.1, 1000, 300, says("E", `"Timeout or abort while handling" method="GET" URI="/api/v1/pods/a"`)) + end, "", ""},
		{"a slow sync", up + end, etcdUp + fsync(1000), ""},
		{"a slow sync every few minutes", up + end, etcdUp + every(240, 1000, 12, fsync), catalog.EtcdDisk},
		{"etcd's planned restart", up + every(1, 1000, 10, refused) + end, etcdUp + etcdLine(999, "info", "closing etcd server", "") + etcdLine(1010, "info", "newRaft 1a", ""), ""},
		{"a leader's planned restart", up + end, etcdUp + etcdLine(999, "info", "received signal; shutting down", "") + etcdLine(999.1, "info", "closing etcd server", "") +
			etcdLine(999.2, "info", "leadership transfer starting", "") + etcdLine(1010, "info", "newRaft 1a", "") + etcdLine(3000, "info", "saved snapshot", ""), ""},
		{"etcd told to stop three times", up + end, etcdUp + every(100, 1000, 3, func(at float64) string {
			return etcdLine(at, "info", "received signal; shutting down", "") + etcdLine(at+10, "info", "newRaft 1a", "")
		}), catalog.RestartLoop},
		{"a member's reboot", up + every(2, 1000, 70, refused) + end, etcdUp + etcdLine(999, "info", "received signal; shutting down", "") + etcdLine(1140, "info", "newRaft 1a", ""), ""},
		{"a member that is not back from its reboot", up + every(2, 1000, 300, refused) + end, etcdUp + etcdLine(999, "info", "received signal; shutting down", ""), catalog.EtcdUnavailable},
		{"a member that is killed again and again", up + end, etcdUp + every(180, 1000, 6, func(at float64) string { return etcdLine(at, "info", "newRaft 1a", "") }), catalog.EtcdUnavailable},
		{"etcd's restart without a word", up + every(1, 1000, 10, refused) + end, etcdUp + etcdLine(1010, "info", "newRaft 1a", ""), catalog.EtcdUnavailable},
		{"the last lines of an apiserver without etcd", every(0.5, 1000, 60, refused), etcdUp, catalog.EtcdUnavailable},
		{"etcd's panic", up + end, etcdUp + etcdLine(1000, "panic", "failed to recover v3 backend from snapshot", ""), catalog.EtcdCorrupt},
		{"etcd's death of something else", up + end, etcdUp + etcdLine(1000, "fatal", "no way", ""), catalog.EtcdUnavailable},
		{"five minutes of panics", up + every(3, 1000, 100, says("E", "Observed a panic: nil map")) + end, "", catalog.ApiserverErrors},
		{"five minutes without file descriptors", up + every(3, 1000, 100, says("I", "http: Accept error: accept tcp [::]:6443: accept4: too many open files; retrying in 1s")) + end, "", catalog.ApiserverErrors},
		{"an unknown error that begins, and goes on", up + every(2, 1000, 150, says("E", "Odd")) + every(1, 1400, 900, says("I", "Fine")), "", catalog.Unexplained},
		{"an unknown error that has always been there", up + every(2, 5, 900, says("E", "Odd")) + end, "", ""},
		{"a fatal line within a webhook's error", up + every(600, 1000, 2, says("W", "Failed calling webhook, failing open h: it said\n"+line("F", 1000, "No way"))) + end, "", ""},
		{"an upgrade", up + shutdown(1000) + start(1010, "v1.30.4") + shutdown(1100) + start(1110, "v1.31.0") + shutdown(1200) + start(1210, "v1.31.0") + end, "", ""},
		{"three orderly restarts", up + every(100, 1000, 3, func(at float64) string { return shutdown(at) + start(at+10, "v1.30.4") }) + end, "", catalog.RestartLoop},
		{"a probe of etcd's port", up + end, etcdUp + every(10, 1000, 60, func(at float64) string { return etcdLine(at, "warn", "rejected connection", `,"error":"EOF"`) }), ""},
		{"etcd's first election, its start cut off", up + end, etcdLine(1000, "info", "serving peer traffic", "") + elected, ""},
		{"a reboot", up + start(1000, "v1.30.4") + end, etcdUp + etcdLine(995, "info", "newRaft 1a", ""), ""},
		{"a killed apiserver, and a log of etcd that begins later", up + start(1000, "v1.30.4") + end, etcdLine(5000, "info", "saved snapshot", ""), catalog.ApiserverCrash},
		{"a killed apiserver, and a log of etcd that begins a minute before", up + start(1000, "v1.30.4") + end, etcdLine(943, "info", "saved snapshot", ""), catalog.ApiserverCrash},
		{"a killed apiserver", up + start(1000, "v1.30.4") + end, etcdUp, catalog.ApiserverCrash},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			for name, log := range map[string]string{"kube-apiserver.log": c.apiserver, "etcd.log": c.etcd} {
				if path := filepath.Join(dir, name); log != "" {
					testlog.Must(t, os.WriteFile(path, []byte(log), 0o600))
					testlog.Must(t, os.Chtimes(path, after(7000), after(7000)))
				}
			}
			r := reportOn(t, nil, dir)
			if got := alarms(r); c.want == "" {
				wantNoAlarm(t, r)
				wantEqual(t, "incidents", len(r.Incidents), 0)
			} else if len(got) != 1 || got[0].Cause != c.want {
				t.Errorf("incidents = %v, want %s", got, c.want)
			}
		})
	}
}

func TestAnApiserverThatNeverCameBackIsNotHealthy(t *testing.T) {
	dir := t.TempDir()
	apiserver, etcd := filepath.Join(dir, "apiserver.log"), filepath.Join(dir, "etcd.log")
	testlog.Must(t, os.WriteFile(apiserver, []byte(start(0, "v1.30.4")+shutdown(1000)), 0o600))
	testlog.Must(t, os.WriteFile(etcd, []byte(every(300, 0, 12, func(at float64) string { return etcdLine(at, "info", "saved snapshot", "") })), 0o600))
	if v := reportOn(t, nil, apiserver, etcd).Verdict; v.Status != report.StatusUnknown || !strings.Contains(v.Summary, "was stopped") {
		t.Errorf("verdict: %v", v)
	}
}

func TestMembersThatBeginAlikeAreNoCopies(t *testing.T) {
	dir, same := t.TempDir(), etcdLine(0, "info", "compact tree index", "")
	for i, name := range []string{"etcd-a.log", "etcd-b.log"} {
		log := same + every(300, float64(2-i), 3, func(at float64) string { return etcdLine(at, "info", "saved snapshot", "") })
		testlog.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(log), 0o600))
	}
	if logs := reportOn(t, nil, dir).Logs; len(logs) != 2 || logs[0].Records != 4 || logs[1].Records != 4 {
		t.Errorf("logs: %+v", logs)
	}
}
