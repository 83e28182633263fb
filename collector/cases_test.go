package collector

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

type counts = map[string]float64

// The figures are those of each case's .json.
func TestEachCaseGivesItsExpectedMetrics(t *testing.T) {
	type expected struct{ errors, webhooks, seconds, clients counts }
	cases := map[string]expected{
		"upstream/consistency-check-error":    {},
		"upstream/etcd-tls":                   {errors: counts{"etcd_unavailable": 3}},
		"upstream/health-check-names":         {errors: counts{"health_check": 3}},
		"upstream/konnectivity-no-agent":      {errors: counts{"aggregated_api": 3, "tunnel": 3}, webhooks: counts{"closed|network": 3}},
		"upstream/list-slow-write":            {seconds: counts{"storage": 4.6, "response": 3}, clients: counts{"inventory": 2}},
		"upstream/list-slow-write-all-steps":  {seconds: counts{"storage": 0.6, "response": 7}, clients: counts{"inventory": 2}},
		"upstream/list-slow-write-from-cache": {seconds: counts{"storage": 0.6, "response": 4}, clients: counts{"inventory": 1}},
		"upstream/list-slow-write-over-5s":    {seconds: counts{"storage": 0.6, "response": 7}, clients: counts{"inventory": 1}},
		"upstream/rangestream-timeout": {
			errors: counts{"etcd_timeout": 3, "request_timeout": 3}, seconds: counts{"storage": 180}, clients: counts{"inventory": 3},
		},
		"upstream/undecryptable":              {errors: counts{"encryption": 3}},
		"upstream/watchlist-slow":             {seconds: counts{"response": 125, "other": 2}, clients: counts{"inventory": 6}},
		"upstream/webhook-authenticator-down": {errors: counts{"authentication_webhook": 3}},
		"upstream/webhook-authorizer-down":    {errors: counts{"authorization_webhook": 3}},
		"upstream/webhook-canceled-capital-c": {webhooks: counts{"unknown|canceled": 3}},

		"upstream/r2-crd-deletion-stuck": {},
		"upstream/r2-kine-disk-full":     {errors: counts{"datastore": 5}},
		"upstream/r2-undecryptable-1.37": {errors: counts{"encryption": 12}},
		"upstream/r2-watch-client-gone":  {},

		"verdicts/datastore-errors":        {errors: counts{"datastore": 14}},
		"verdicts/harmless-errors":         {},
		"verdicts/start-up-health-checks":  {},
		"verdicts/watch-ends":              {},
		"verdicts/webhook-error-line-only": {webhooks: counts{"open|timeout": 8}},
		"verdicts/webhook-outlasts-client": {webhooks: counts{"open|canceled": 16}},
		// The four transactions took 19.4882 s of the requests' 19.496816 s.
		"verdicts/old-request-traces": {seconds: counts{"storage": 19.4882, "other": 0.008616}, clients: counts{"unknown": 4}},
	}
	for _, name := range testlog.Cases(t, "upstream") {
		if _, ok := cases[name]; !ok && !strings.HasPrefix(name, "upstream/r2-") {
			t.Errorf("nothing is expected of %s", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		got, want := scrape(t, testlog.Case(t, name)), cases[name]
		wantCounts(t, name+": errors", got.By(t, "errors_total", "kind"), want.errors)
		wantCounts(t, name+": webhooks", got.By(t, "webhook_failures_total", "policy", "reason"), want.webhooks)
		wantCounts(t, name+": seconds", got.By(t, "slow_request_seconds_total", "cause"), want.seconds)
		wantCounts(t, name+": clients", got.By(t, "client_slow_requests_total", "client"), want.clients)
	}
}

func TestAWebhookFailureCountsOnceWhicheverLinesAreLeft(t *testing.T) {
	const (
		cause   = `failed calling webhook "w": failed to call webhook: Post "https://h": EOF` + "\n"
		open    = "W0408 10:00:00.000000 1 dispatcher.go:1] Failed calling webhook, failing open w: " + cause
		again   = "E0408 10:00:00.000000 1 dispatcher.go:2] " + cause
		closed  = "W0408 10:00:00.000000 1 dispatcher.go:3] Failed calling webhook, failing closed w: " + cause
		waited  = "E0408 10:00:29.000000 1 dispatcher.go:4] Internal error occurred: " + cause
		nextDay = "E0409 10:00:00.000000 1 dispatcher.go:2] " + cause
	)
	for log, want := range map[string]counts{
		open + again:                {"open": 1},
		again + open:                {"open": 1},
		open + open + again + again: {"open": 2},
		again + again:               {"open": 2},
		open + nextDay:              {"open": 2},
		closed + waited + waited:    {"closed": 1},
		waited:                      {"closed": 1},
	} {
		wantCounts(t, log, scrape(t, log).By(t, "webhook_failures_total", "policy"), want)
	}

	var errorsOnly strings.Builder
	for line := range strings.Lines(string(testlog.Read(t, testlog.Faults))) {
		if strings.HasPrefix(line, "E") {
			errorsOnly.WriteString(line)
		}
	}
	want := testlog.Expect(t, testlog.Faults).WebhookFailures
	maps.DeleteFunc(want, func(key string, _ float64) bool { return strings.Contains(key, "|closed|") })
	wantCounts(t, "a real log's errors", scrape(t, errorsOnly.String()).By(t, "webhook_failures_total", "webhook", "policy", "reason"), want)
}

func TestAListThatTheEtcdClientReportsTimesOutOnce(t *testing.T) {
	const (
		trace  = "I0610 09:01:00.000100"
		client = `{"level":"warn","ts":"2026-06-10T09:01:00.000Z","logger":"etcd-client","msg":"retrying of unary invoker failed",` +
			`"attempt":0,"error":"rpc error: code = DeadlineExceeded desc = context deadline exceeded"}` + "\n"
	)
	log := strings.Replace(testlog.Case(t, "upstream/rangestream-timeout"), trace, client+trace, 1)
	if got := scrape(t, log).By(t, "errors_total", "kind")["etcd_timeout"]; got != 3 || !strings.Contains(log, client) {
		t.Errorf("three lists time out %v times", got)
	}
}
