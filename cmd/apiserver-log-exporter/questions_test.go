package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestTablesHoldWhatJqCounts(t *testing.T) {
	paths, _ := filepath.Glob(testlog.Root(t, "testdata", "incidents", "*", "tables.json"))
	if len(paths) == 0 {
		t.Fatal("no captures")
	}
	for _, path := range paths {
		dir := filepath.Dir(path)
		var want map[string]map[string]float64
		testlog.Must(t, json.Unmarshal(testlog.ReadFile(t, "incidents/"+filepath.Base(dir)+"/tables.json"), &want))
		r := reportJSON(t, nil, filepath.Join(dir, "*.log.gz"))
		got := map[string]map[string]float64{}
		for table := range want {
			got[table] = map[string]float64{}
		}
		add := func(table string, count int64, names ...string) {
			got[table][strings.TrimSuffix(strings.Join(names, "|"), "|")] += float64(count)
		}
		for _, u := range r.Users {
			add("requests", u.Count, u.Name)
			if p99, exact := float64(u.P99), want["p99"][u.Name]; p99 < exact-2e-6 || p99 > max(exact*1.091, 0.001) {
				t.Errorf("%s: the p99 of %s is %v, want %v or up to 9%% more", dir, u.Name, p99, exact)
			}
		}
		delete(want, "p99")
		for table, calls := range map[string][]tables.Call{"unpaged": r.UnpagedLists, "writes": r.Writers, "rewrites": r.Rewrites, "deprecated": r.Deprecated} {
			for _, c := range calls {
				add(table, c.Count, c.User, c.Resource, c.Object)
			}
		}
		for _, f := range r.Refusals {
			if f.Code == "429" || f.Code == "401" {
				add("refused", f.Count, f.User, f.Code)
			}
		}
		for _, q := range r.EtcdRequests {
			add("etcd", q.Count, "slow_calls")
		}
		for _, e := range r.EtcdEvents {
			if e.Name == "slow_fsync" || e.Name == "leader_changed" {
				add("etcd", e.Count, e.Name)
			}
		}
		for table := range want {
			if !maps.Equal(got[table], want[table]) {
				t.Errorf("%s, %s:\n got %v\nwant %v", dir, table, got[table], want[table])
			}
		}
	}
}

// audited is an event in a second after 09:00. The members override those of a fast get.
func audited(second int, user, members string) string {
	stamp := fmt.Sprintf("2026-06-10T%02d:%02d:%02d", 9+second/3600, second/60%60, second%60)
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a","stage":"ResponseComplete","requestURI":"/api/v1/pods","verb":"get",`+
		`"user":{"username":%q},"objectRef":{"resource":"pods"},"responseStatus":{"code":200},`+
		`"requestReceivedTimestamp":"%[2]s.000000Z","stageTimestamp":"%[2]s.002000Z"%s}`+"\n", user, stamp, members)
}

func TestAHeavyHitterIsFoundAfterACrowd(t *testing.T) {
	const crowd, heavy = 100_000, 600
	var log strings.Builder
	kinds := []string{`,"verb":"list"`, `,"verb":"update"`, `,"responseStatus":{"code":429},"annotations":{"k8s.io/deprecated":"true"}`}
	for i := range crowd {
		log.WriteString(audited(i/2000, fmt.Sprint("user-", i), kinds[i%len(kinds)]))
		if i >= crowd-10*heavy && i%10 == 0 {
			log.WriteString(audited(i/2000, "late", kinds[i/10%len(kinds)]))
		}
	}
	r := reportJSON(t, []byte(log.String()), "-")
	first := map[string]string{}
	note := func(table, user string, count int64) {
		if first[table] == "" && user != "(other)" {
			first[table] = fmt.Sprint(user, " ", count)
		}
	}
	for _, u := range r.Users {
		note("users", u.Name, u.Count/3)
	}
	for _, f := range r.Refusals {
		note("refusals", f.User, f.Count)
	}
	for table, calls := range map[string][]tables.Call{"unpaged": r.UnpagedLists, "writes": r.Writers, "rewrites": r.Rewrites, "deprecated": r.Deprecated} {
		for _, c := range calls {
			note(table, c.User, c.Count)
		}
	}
	for _, table := range []string{"users", "refusals", "unpaged", "writes", "rewrites", "deprecated"} {
		if want := fmt.Sprint("late ", heavy/3); first[table] != want {
			t.Errorf("%s begin with %q, want %q", table, first[table], want)
		}
	}
	if r.Requests != crowd+heavy || len(r.Cuts) == 0 {
		t.Errorf("%d requests, and the cuts %q", r.Requests, r.Cuts)
	}
}

func TestTheReportSaysWhatALogCannotTell(t *testing.T) {
	const (
		legacy = `2026-06-10T09:00:00.25Z AUDIT: id="a" stage="ResponseComplete" ip="" method="get" user="ann" uri="/api/v1/pods/a" response="200"` + "\n"
		kine   = `time="2026-06-10T09:00:03Z" level=info msg="Slow SQL: SELECT 1" duration=2s` + "\n"
		slow   = `,"stageTimestamp":"2026-06-10T09:00:02Z"`
		denied = `,"verb":"create","responseStatus":{"code":400,"message":"admission webhook \"policy.example\" denied the request: hunter2"}`
	)
	for _, c := range []struct{ log, want string }{
		{audited(0, "ann", ""), `none seen Who makes unpaginated LISTs\? .* needs etcd's log Did etcd lose its leader`},
		{audited(0, "ann", `,"verb":"create"`), `unknown Who makes unpaginated LISTs\? The audit log has no get or list`},
		{audited(0, "ann", slow), `Some have no latency annotations.* 2.0 s 100% not divided by the log`},
		{audited(0, "ann", denied), `WEBHOOK DENIALS Count Webhook 1 policy.example`},
		{legacy, `has no durations.* 1 - - - ann .* unknown Who calls deprecated APIs`},
		{kine, `does not tell a slow disk from a lock.* 1 2.0 s 2.0 s - range .* needs the audit log Who is refused with 429`},
	} {
		got := strings.Join(strings.Fields(reportOutput(t, []byte(c.log), "report", "--tables", "-")), " ")
		if !regexp.MustCompile(c.want).MatchString(got) || strings.Contains(got, "hunter2") {
			t.Errorf("%sgave %s\nwant %s", c.log, got, c.want)
		}
	}
}

func TestNoOutputHoldsABody(t *testing.T) {
	const secret = "aHVudGVyMg"
	body := `,"requestObject":{"data":{"a":"` + strings.Repeat(secret, 3) + `"}}`
	whole := audited(0, "ann", body)
	cut := strings.Index(whole, secret) + len(secret)
	failed := func(code int, message string) string {
		return audited(1, "ann", fmt.Sprintf(`,"verb":"patch","objectRef":{"resource":"secrets"},"responseStatus":{"code":%d,"message":%q}`, code, message+secret)+body)
	}
	log := "I0610 09:00:00.000000       1 server.go:1] Version: v1.33.4\n" + whole +
		whole[:cut] + "\n" + secret + "\n" + whole[cut+len(secret):] +
		failed(422, "Invalid value: ") + failed(500, "etcdserver: request timed out: ") + failed(403, `admission webhook "a.b" denied the request: `)
	for _, command := range []string{"metrics", "report --format=text", "report --format=markdown", "report --format=json", "report --format=html"} {
		if out := reportOutput(t, []byte(log), append(strings.Fields(command), "-")...); strings.Contains(out, secret) {
			t.Errorf("%s quotes a body", command)
		}
	}
}
