// Package alerts tests the rules and dashboards: with promtool, on saved logs, and on real apiservers.
package alerts

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/manual"
)

const alertPrefix = "APIServerLog"

var (
	rulesPath         = harness.RepoPath("deploy", "rules", "apiserver-log-exporter.rules.yaml")
	optionalRulesPath = harness.RepoPath("deploy", "rules", "optional.rules.yaml")
)

type rule struct {
	Alert       string
	Record      string
	Expr        string
	Labels      struct{ Severity string }
	Annotations struct {
		RunbookURL string `yaml:"runbook_url"`
	}
}

func readYAML[T any](t *testing.T, path string) T {
	t.Helper()
	var content T
	if err := yaml.Unmarshal([]byte(harness.ReadFile(t, path)), &content); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return content
}

func allRules(t *testing.T) (rules []rule) {
	t.Helper()
	for _, path := range []string{rulesPath, optionalRulesPath} {
		for _, group := range readYAML[struct{ Groups []struct{ Rules []rule } }](t, path).Groups {
			rules = append(rules, group.Rules...)
		}
	}
	return rules
}

func alertRules(t *testing.T) []rule {
	t.Helper()
	alerts := slices.DeleteFunc(allRules(t), func(r rule) bool { return r.Alert == "" })
	if len(alerts) == 0 {
		t.Fatalf("%s holds no alert", rulesPath)
	}
	return alerts
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(harness.RepoPath(pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return files
}

func TestRulesPassTheirCases(t *testing.T) {
	for _, promtool := range []string{"promtool", "promtool-3"} {
		t.Run(promtool, func(t *testing.T) {
			t.Parallel()
			harness.Run(t, promtool, "check", "rules", "--lint-fatal", rulesPath, optionalRulesPath)
			harness.Run(t, promtool, append([]string{"test", "rules"}, glob(t, "deploy/rules/*.test.yaml")...)...)
		})
	}
}

func TestRulesHaveAFiringAndAQuietCase(t *testing.T) {
	type testFile struct {
		Tests []struct {
			Cases []struct {
				Alertname string
				Expected  []struct{} `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, path := range glob(t, "deploy/rules/*.test.yaml") {
		for _, test := range readYAML[testFile](t, path).Tests {
			for _, c := range test.Cases {
				if len(c.Expected) > 0 {
					firing[c.Alertname] = true
				} else {
					quiet[c.Alertname] = true
				}
			}
		}
	}
	for _, r := range alertRules(t) {
		if !firing[r.Alert] || !quiet[r.Alert] {
			t.Errorf("%s needs both: has a firing case: %t, has a quiet case: %t", r.Alert, firing[r.Alert], quiet[r.Alert])
		}
		delete(quiet, r.Alert)
	}
	for name := range quiet {
		t.Errorf("a quiet case names %s, which is no alert, so it cannot fail", name)
	}
}

func TestRulesHaveARunbookEntry(t *testing.T) {
	runbook := harness.ReadFile(t, harness.RepoPath("docs", "alerts.md"))
	threshold, bold := regexp.MustCompile(`([0-9.]+) # threshold|$`), regexp.MustCompile(`\*\*(.+?)\*\*|$`)
	alerts := alertRules(t)
	for _, r := range alerts {
		if r.Alert == alertPrefix+"Incident" {
			continue // It links to its cause's entry, which the paging test follows.
		}
		if !strings.HasSuffix(r.Annotations.RunbookURL, "/docs/alerts.md#"+strings.ToLower(r.Alert)) {
			t.Errorf("%s: runbook_url %q does not lead to its entry", r.Alert, r.Annotations.RunbookURL)
		}
		_, rest, _ := strings.Cut(runbook, "\n### "+r.Alert+"\n\n")
		entry, _, _ := strings.Cut(rest, "\n#")
		if !strings.HasPrefix(strings.ToLower(entry), r.Labels.Severity+": ") {
			t.Errorf("%s: the runbook has no entry that starts with the severity %s", r.Alert, r.Labels.Severity)
		}
		if got, want := bold.FindStringSubmatch(entry)[1], threshold.FindStringSubmatch(r.Expr)[1]; got != want {
			t.Errorf("%s: the runbook gives the threshold %q, the rule %q", r.Alert, got, want)
		}
	}
	if entries := strings.Count(runbook, "# "+alertPrefix); entries != len(alerts) {
		t.Errorf("the runbook has %d entries for %d alerts", entries, len(alerts))
	}
}

// standIns play the cluster and the node, whose logs are under $node.
const standIns = `
node=$1 log=$2 exporter=$3
apiserver-log-exporter() { "$exporter" "$@"; }
kubectl() { sed 's|^|[pod/kube-apiserver-a/kube-apiserver] |' "$log"; }
journalctl() { cat "$log"; }
sudo() { "$@"; }
ssh() { local command=${*:2}; eval "${command//\/var\/log/$node}"; }
`

func TestRunbookGetsAReport(t *testing.T) {
	log, node := harness.RepoPath("testdata", "cluster", "v1.28-etcd-stalls.log"), t.TempDir()
	container := filepath.Join(node, "pods", "kube-system_kube-apiserver-a_0123", "kube-apiserver")
	if err := os.MkdirAll(container, 0o755); err != nil {
		t.Fatal(err)
	}
	harness.WriteFile(t, filepath.Join(container, "0.log"), harness.ReadFile(t, log))
	for _, heading := range []string{"Through the API", "When the API does not answer", "On k3s and MicroK8s"} {
		script := standIns + manual.Commands(t, "alerts.md", heading)
		report := harness.Run(t, "env", "--chdir", t.TempDir(), "bash", "-euo", "pipefail", "-c", script, "bash", node, log, harness.ExporterBinary(t))
		if !strings.Contains(report, "Problems: slow storage") {
			t.Errorf("%s: the report lacks the log's stalls: %.300s", heading, report)
		}
	}
}
