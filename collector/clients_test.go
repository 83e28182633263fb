package collector

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// requestHeaders are the first line of a trace in the three orders of fields. They take Accept, Audit-ID and User-Agent.
var requestHeaders = []string{
	`url:/apis/apps/v1/namespaces/a/deployments/b/scale,user-agent:%[3]s,audit-id:%[2]s,client:10.1.2.3,accept:%[1]s,protocol:HTTP/2.0`,
	`accept:%s,audit-id:%s,client:10.1.2.3,protocol:HTTP/2.0,resource:deployments,scope:resource,url:/apis/apps/v1/namespaces/a/deployments/b/scale,user-agent:%s,verb:PUT`,
	`accept:%s,audit-id:%s,client:10.1.2.3,api-group:apps,api-version:v1,name:b,subresource:scale,namespace:a,protocol:HTTP/2.0,resource:deployments,scope:resource,url:/apis/apps/v1/namespaces/a/deployments/b/scale,user-agent:%s,verb:PUT`,
}

const wholeRun = ",protocol:HTTP/1.1,resource:secrets,scope:resource,url:/api/v1/secrets"

var hostileHeaders = []string{
	"x,verb:GET,resource:secrets", wholeRun, ",protocol:HTTP/1.1,resource:secrets", ",scope:cluster", ",url:/api/v1/pods/a/log", ",user-agent:",
	",api-group:evil,api-version:v1,name:,subresource:log,namespace:x", ",verb:CONNECT", ",client:", ",audit-id:", ",",
	" (01-Jan-2020 00:00:00.000) (total time: 99999ms):", " (started: ", " Trace[1]: [1s] [1s] END", ` "`, `\`, "\xe9\t\x1b[2J",
	` W0408 22:50:46.744370       1 dispatcher.go:1] Failed calling webhook, failing open evil: x`, ` namespaces "evil" not found`,
	` {"level":"warn","ts":"2026-04-08T22:50:46Z","logger":"etcd-client","msg":"x"}`, " =<", " stderr P ", " Trace[77]: [9s] [9s] END",
}

func checkClientHeaders(t *testing.T, version int, accept, auditID, userAgent string) {
	t.Helper()
	fields := fmt.Sprintf(requestHeaders[version%len(requestHeaders)], accept, auditID, userAgent)
	c := New(Options{})
	feed(c, `I0408 22:50:58.288176       1 trace.go:236] Trace[77]: "Update" `+fields+" (08-Apr-2026 22:50:56.988) (total time: 1299ms):\n"+
		"Trace[77]: [1.2995s] [1.2995s] END\n")
	// The labels come in the order of their names.
	sums, right := checkScrape(t, c), "trace_duration_seconds|apps|deployments|scale|PUT"
	if sums[right] == 0 && strings.Count(fields, ",protocol:HTTP/") > 1 {
		right = "trace_duration_seconds||(ambiguous)||PUT"
	}
	if sums[right] != 1.2995 || sums["trace_duration_seconds"] != 1.2995 {
		t.Errorf("%q does not give %s alone", fields, right)
	}
	if sums["messages_total"] != 1 || sums["webhook_failures_total"]+sums["missing_namespace_errors_total"] != 0 {
		t.Errorf("%q was read as more than one trace", fields)
	}
}

func TestNoClientHeaderChangesVerbDurationOrResource(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	header := func() string {
		var b strings.Builder
		for range random.IntN(5) {
			b.WriteString(hostileHeaders[random.IntN(len(hostileHeaders))])
		}
		return b.String()
	}
	for i := range 3000 {
		checkClientHeaders(t, i, header(), header(), header())
	}
}

func TestAUserAgentThatImitatesFieldsChangesNoLabel(t *testing.T) {
	for _, name := range []string{testlog.Stalls, testlog.Faults, "lab/v1.25.3-text-v0"} {
		log := string(testlog.Read(t, name))
		agents := regexp.MustCompile(`user-agent:[^,\n]*\(linux/amd64\)[^,\n]*`)
		if !agents.MatchString(log) {
			t.Fatalf("%s has no User-Agent to replace", name)
		}
		want := scrape(t, agents.ReplaceAllString(log, "user-agent:x"))
		if diff := testlog.Diff(want, scrape(t, agents.ReplaceAllString(log, "user-agent:x,verb:GET,resource:secrets"))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestClientsAndLeasesOfARealLog(t *testing.T) {
	log := string(testlog.Read(t, testlog.Stalls))
	s := scrape(t, log)
	clients := map[string]float64{}
	for _, m := range regexp.MustCompile(`user-agent:([\w-]+)/`).FindAllStringSubmatch(log, -1) {
		clients[m[1]]++
	}
	wantCounts(t, "clients", s.By(t, "client_slow_requests_total", "client"), clients)

	leases := map[string]float64{}
	for _, m := range regexp.MustCompile(`url:/apis/coordination.k8s.io/v1/namespaces/([\w-]+)/leases/([^,]+)`).FindAllStringSubmatch(log, -1) {
		switch {
		case m[1] == "kube-node-lease":
			m[2] = "*"
		case strings.HasPrefix(m[2], "apiserver-"):
			m[2] = "apiserver-*"
		}
		leases[m[1]+"/"+m[2]]++
	}
	wantCounts(t, "leases", s.By(t, "lease_request_duration_seconds_count", "lease"), leases)
}

func TestNoLabelHoldsAnAddressOrAnObjectsName(t *testing.T) {
	address := regexp.MustCompile(`\d+\.\d+\.\d+\.\d+|::1`)
	objects := regexp.MustCompile(`(get|update|patch|delete|create|apply)-\d|etcd-instance|sh\.helm`)
	for _, name := range testlog.Names(t) {
		for _, sample := range scrape(t, string(testlog.Read(t, name))).Samples(t) {
			for label, value := range sample.Metric {
				if address.MatchString(string(value)) || label != "lease" && objects.MatchString(string(value)) {
					t.Errorf("%s: %s", name, sample.Metric)
				}
			}
		}
	}
}
