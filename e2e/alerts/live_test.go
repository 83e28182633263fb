package alerts

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const (
	// speedUp divides every duration in the rules, windows and waits alike, so that their logic stays the same.
	speedUp = 20
	// healthyTime is 40 minutes to the rules, longer than any of them waits.
	healthyTime = 2 * time.Minute
	// patience bounds each wait. It is only used up when the test fails.
	patience = 3 * time.Minute
)

// lab is three clusters, and a Prometheus with our rules that watches them all.
type lab struct {
	*harness.Prometheus
	current, old *cluster
	untraced     *cluster // As kubeadm leaves a current apiserver: it writes no traces.
	started      time.Time
}

func (l *lab) all() []*cluster    { return []*cluster{l.current, l.old, l.untraced} }
func (l *lab) traced() []*cluster { return []*cluster{l.current, l.old} }

func TestRealAPIServers(t *testing.T) {
	l := &lab{
		current:  startCluster(t, "current", harness.CurrentAPIServer, "--v=2"),
		old:      startCluster(t, "old", harness.OldAPIServer),
		untraced: startCluster(t, "untraced", harness.CurrentAPIServer),
		started:  time.Now(),
	}
	config := fmt.Sprintf("global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [%q, %q]\n", fastRules(t, rulesPath), fastRules(t, optionalRulesPath))
	l.Prometheus = harness.StartPrometheus(t, config+scrapeJobs(l.all()), "--enable-feature=exemplar-storage")
	for _, c := range l.all() {
		c.renewLeases(t)
	}

	// Each step builds on the one before, so the first to fail ends the test.
	_ = t.Run("healthy minutes fire nothing", l.stayHealthy) &&
		t.Run("dead webhooks fire their alerts", l.breakWebhooks) &&
		t.Run("pausing etcd fires the latency alerts", l.pauseEtcd) &&
		t.Run("losing etcd pages without traces", l.loseEtcd) &&
		t.Run("every dashboard query returns data", l.queryDashboards)
}

func (l *lab) stayHealthy(t *testing.T) {
	// Allocating its address is a lifecycle event for the dashboards, and nothing to alert on.
	l.await(t, `up{instance=%q} == 1`, l.current.exporter)
	l.current.Create(t, "/api/v1/namespaces/default/services", `{"metadata": {"name": "unused"}, "spec": {"ports": [{"port": 80}]}}`)
	time.Sleep(healthyTime)
	for _, c := range l.all() {
		l.expectFiredOnly(t, c)
		// Silence counts only if there was traffic, and someone was looking.
		l.await(t, `apiserverlog_source_up{cluster=%q} == 1`, c.name)
		l.await(t, `apiserver_request_duration_seconds_bucket{cluster=%q, resource="leases", verb="PATCH", le="+Inf"} > 100`, c.name)
	}
}

func (l *lab) breakWebhooks(t *testing.T) {
	const counted, hangUps = 7, 3
	server := startWebhookServer(t)
	for _, c := range l.traced() {
		server.register(t, c)
		for range counted {
			c.Create(t, configMaps, configMapFor(deadOpen))
		}
		for range hangUps {
			server.hangUp(t, c)
		}
	}
	for _, c := range l.traced() {
		l.await(t, `%s == %d`, failedOpen(c, deadOpen, "connection_refused"), counted)
		l.await(t, `%s == %d`, nativeFailedOpen(c, deadOpen), counted)
		l.await(t, `%s == %d`, failedOpen(c, abandoned, "canceled"), hangUps)
	}
	// From 1.27 the apiserver's own count leaves cancellations out, as our alerts do.
	l.await(t, `%s == %d`, nativeFailedOpen(l.old, abandoned), hangUps)
	l.await(t, `absent(%s)`, nativeFailedOpen(l.current, abandoned))

	var stops []func()
	for _, c := range l.traced() {
		for _, webhook := range []string{deadClosed, deadOpen} {
			stops = append(stops, c.repeat(t, http.MethodPost, configMaps, func(int) string { return configMapFor(webhook) }))
		}
	}
	for _, c := range l.traced() {
		l.awaitAlert(t, c, "WebhookFailingClosed", `webhook="`+deadClosed+`"`)
		l.awaitAlert(t, c, "WebhookKeepsFailingClosed", `webhook="`+deadClosed+`"`)
		l.awaitAlert(t, c, "WebhookFailingOpen", `webhook="`+deadOpen+`"`)
	}
	for _, stop := range stops {
		stop()
	}

	for _, c := range l.traced() {
		total := l.await(t, `%s == %s`, failedOpen(c, deadOpen, ".+"), nativeFailedOpen(c, deadOpen))
		t.Logf("%s: the exporter and the apiserver both count %v calls that failed open", c.name, total)
		l.expectFiredOnly(t, c, "WebhookFailingClosed", "WebhookKeepsFailingClosed", "WebhookFailingOpen")
	}
	l.expectFiredOnly(t, l.untraced)
	l.await(t, `absent(last_over_time(ALERTS{webhook=~"%s|%s"}[1h]))`, abandoned, slowDenier)
}

func failedOpen(c *cluster, webhook, reason string) string {
	return fmt.Sprintf(`sum(apiserverlog_webhook_failures_total{cluster=%q, webhook=%q, policy="open", reason=~%q})`, c.name, webhook, reason)
}

func nativeFailedOpen(c *cluster, webhook string) string {
	return fmt.Sprintf(`sum(apiserver_admission_webhook_fail_open_count{cluster=%q, name=%q})`, c.name, webhook)
}

func (l *lab) pauseEtcd(t *testing.T) {
	for _, c := range l.traced() {
		// A write to a missing namespace is logged only when it is also slow.
		c.repeat(t, http.MethodPost, "/api/v1/namespaces/gone/configmaps", func(int) string { return configMapFor("") })
	}
	var pausing sync.WaitGroup
	defer pausing.Wait()
	done := make(chan struct{})
	defer close(done)
	for _, c := range l.all() {
		pausing.Go(func() {
			for {
				c.Etcd.Pause(t, 3500*time.Millisecond)
				select {
				case <-done:
					return
				case <-time.After(time.Second):
				}
			}
		})
	}

	for _, c := range l.traced() {
		instance := `instance="` + c.exporter + `"`
		l.awaitAlert(t, c, "EtcdVerySlow", instance)
		l.awaitAlert(t, c, "EtcdSlow", instance)
		l.awaitAlert(t, c, "StorageStalls", instance)
		l.awaitAlert(t, c, "LeaseNearDeadline", `lease="default/leader-0"`)
		l.awaitAlert(t, c, "NamespaceMissing", `object_namespace="gone"`)
	}
	// The same pauses leave no trace here, and that must not pass for health.
	l.awaitAlert(t, l.untraced, "TracesMissing", `instance="`+l.untraced.exporter+`"`)
	for _, c := range l.traced() {
		if fired := l.fired(t, c); slices.Contains(fired, "TracesMissing") || slices.Contains(fired, "EtcdUnreachable") {
			t.Errorf("%s writes traces and can reach etcd, but fired %v", c.name, fired)
		}
	}
}

func (l *lab) loseEtcd(t *testing.T) {
	for _, c := range l.all() {
		c.Etcd.Signal(t, syscall.SIGKILL)
	}
	for _, c := range l.all() {
		l.awaitAlert(t, c, "EtcdUnreachable", `instance="`+c.exporter+`"`)
	}
}

// await waits until an expression has exactly one result, and returns it.
func (l *lab) await(t *testing.T, format string, args ...any) (value float64) {
	t.Helper()
	harness.Eventually(t, patience, "Prometheus has the expected result", func() (err error) {
		value, err = l.QueryValue(t, fmt.Sprintf(format, args...))
		return err
	})
	return value
}

// awaitAlert waits until an alert has fired. It may have ended again while we waited for another.
func (l *lab) awaitAlert(t *testing.T, c *cluster, name, matcher string) {
	t.Helper()
	l.await(t, `last_over_time(ALERTS{alertstate="firing", cluster=%q, alertname=%q, %s}[1h])`, c.name, alertPrefix+name, matcher)
	t.Logf("%s: %s fired for %s", c.name, name, matcher)
}

// fired lists the alerts that have fired so far for a cluster, or for no cluster in particular.
// The exporter's clock is not sped up, so the alerts on incidents are left to the paging test.
func (l *lab) fired(t *testing.T, c *cluster) []string {
	t.Helper()
	var names []string
	for _, alert := range l.Query(t, `group by (alertname) (last_over_time(ALERTS{alertstate="firing", alertname!~".*Incident", cluster=~"|`+c.name+`"}[1h]))`) {
		names = append(names, strings.TrimPrefix(alert.Labels["alertname"], alertPrefix))
	}
	slices.Sort(names)
	return names
}

func (l *lab) expectFiredOnly(t *testing.T, c *cluster, want ...string) {
	t.Helper()
	slices.Sort(want)
	if got := l.fired(t, c); !slices.Equal(got, want) {
		t.Errorf("%s fired %v, want %v", c.name, got, want)
	}
}

var ruleDuration = regexp.MustCompile(`(\[|:|offset |for: |interval: )(\d+[smh])\b`)

// fastRules writes a copy of a rule file with every duration divided by speedUp. No incident quiets its symptoms there.
func fastRules(t *testing.T, path string) string {
	t.Helper()
	rules := strings.ReplaceAll(harness.ReadFile(t, path), `alertname="APIServerLogIncident"`, `alertname="none"`)
	rules = ruleDuration.ReplaceAllStringFunc(rules, func(text string) string {
		match := ruleDuration.FindStringSubmatch(text)
		duration, err := time.ParseDuration(match[2])
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprintf("%s%dms", match[1], (duration / speedUp).Milliseconds())
	})
	return harness.WriteFile(t, filepath.Join(t.TempDir(), "rules.yaml"), rules)
}
