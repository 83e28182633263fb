package alerts

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const (
	slowStorage = "EtcdSlow EtcdVerySlow StorageStalls EtcdErrors LeaseNearDeadline"
	etcdDown    = " EtcdUnreachable RestartingOften"
)

// explains lists, for each cause in the catalogue, the alerts that would only repeat its incident.
var explains = map[string]string{
	"etcd_disk":              slowStorage,
	"etcd_network":           slowStorage,
	"etcd_leader_loss":       slowStorage + etcdDown,
	"etcd_unavailable":       slowStorage + etcdDown,
	"etcd_corrupt":           slowStorage + etcdDown,
	"etcd_defrag":            slowStorage + etcdDown,
	"etcd_full":              slowStorage + " EtcdOutOfSpace",
	"storage_slow":           slowStorage,
	"expensive_lists":        slowStorage,
	"watch_storm":            slowStorage,
	"request_flood":          slowStorage,
	"write_loop":             slowStorage,
	"apiserver_starved":      slowStorage,
	"apiserver_crash":        "RestartingOften",
	"bad_configuration":      "EtcdErrors" + etcdDown,
	"restart_loop":           "EtcdErrors" + etcdDown,
	"admission_webhook":      "LeaseNearDeadline WebhookFailingClosed WebhookKeepsFailingClosed WebhookFailingOpen",
	"conversion_webhook":     "LeaseNearDeadline",
	"authentication_webhook": "LeaseNearDeadline",
	"authorization_webhook":  "LeaseNearDeadline",
	"lease_lost":             "LeaseNearDeadline",
	"client_credentials":     "",
	"client_forbidden":       "",
	"clock_skew":             "",
	"aggregated_api":         "",
	"node_tunnel":            "",
	"encryption":             "",
	"range_exhausted":        "",
	"apiserver_errors":       "",
	"unexplained":            "",
}

func TestEveryCauseSaysWhichAlertsItExplains(t *testing.T) {
	var causes []string
	for _, match := range regexp.MustCompile(`Cause += "(\w+)"`).FindAllStringSubmatch(harness.ReadFile(t, harness.RepoPath("internal", "catalog", "cause.go")), -1) {
		causes = append(causes, match[1])
	}
	if slices.Sort(causes); !slices.Equal(causes, slices.Sorted(maps.Keys(explains))) {
		t.Errorf("the catalogue has %q: give each a row in explains, and no other", causes)
	}
}

func TestRulesQuietWhatACauseExplains(t *testing.T) {
	const storageRecord = "severity:apiserverlog_storage_incident_alerted:group"
	rules := allRules(t)
	storage := rules[slices.IndexFunc(rules, func(r rule) bool { return r.Record == storageRecord })].Expr
	selector := regexp.MustCompile(`\bcause=~?"(.+?)"|$`)
	for _, r := range alertRules(t) {
		name := strings.TrimPrefix(r.Alert, alertPrefix)
		if name == "Incident" {
			continue
		}
		causes := regexp.MustCompile("^(" + selector.FindStringSubmatch(strings.ReplaceAll(r.Expr, storageRecord, storage))[1] + ")$")
		for cause, alerts := range explains {
			if want := slices.Contains(strings.Fields(alerts), name); causes.MatchString(cause) != want {
				t.Errorf("should %s quiet %s? %t, but the rule says otherwise", cause, name, want)
			}
		}
	}
}
