package manifests

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

type rule struct {
	Alert, Expr, For string
	Labels           struct{ Severity, Team, Namespace string }
}

func (c cluster) alerts(t *testing.T, flags ...string) map[string]rule {
	t.Helper()
	spec := findKind(t, c.dryRun(t, renderChart(t, flags...)), "PrometheusRule").Spec
	harness.Run(t, "promtool", "check", "rules", harness.WriteFile(t, filepath.Join(t.TempDir(), "rules.json"), string(spec)))
	alerts := map[string]rule{}
	for _, group := range decode[struct{ Groups []struct{ Rules []rule } }](t, spec).Groups {
		for _, r := range group.Rules {
			if r.Alert != "" {
				alerts[strings.TrimPrefix(r.Alert, "APIServerLog")] = r
			}
		}
	}
	return alerts
}

func (c cluster) testAlertValues(t *testing.T) {
	want := c.alerts(t, "--set=prometheusRule.alerts.APIServerLogEtcdOutOfSpace.enabled=true,prometheusRule.alerts.APIServerLogRestartingOften.enabled=true")
	if len(want) != len(c.alerts(t))+2 {
		t.Errorf("two alerts that are off by default were not turned on: %+v", want)
	}
	delete(want, "NamespaceMissing")
	for name, r := range want {
		r.Labels.Team = "platform"
		switch name {
		case "EtcdSlow":
			r.Expr, r.For, r.Labels.Severity = strings.Replace(r.Expr, "10 # threshold", "20", 1), "2m", "critical"
		case "RestartingOften":
			r.For = "1m"
		case "ExporterLagging":
			r.Expr = strings.Replace(r.Expr, "1048576 # threshold", "8e+06", 1)
		}
		want[name] = r
	}
	if got := c.alerts(t, "--values=testdata/every-option.yaml"); encode(t, got) != encode(t, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	for setting, complaint := range map[string]string{
		"EtcdSlow.for=1m":                    "there is no alert EtcdSlow",
		"APIServerLogEtcdSlow.treshold=1":    "treshold is not one of",
		"APIServerLogEtcdSlow.threshold=ten": "is not a number",
		"APIServerLogRestarted.threshold=1":  "has no threshold",
	} {
		output, err := exec.Command("helm", "template", chart, "--set=prometheusRule.alerts."+setting).CombinedOutput()
		if err == nil || !strings.Contains(string(output), complaint) {
			t.Errorf("%s: want the complaint %q, got %v: %.300s", setting, complaint, err, output)
		}
	}
}

func (c cluster) testAlertmanagerConfig(t *testing.T) {
	namespace := c.dryRun(t, harness.ReadFile(t, harness.RepoPath("deploy", "alertmanager", "alertmanagerconfig.yaml")))[0].Metadata.Namespace
	for _, flag := range []string{"--namespace=" + namespace, "--set=prometheusRule.alertLabels.namespace=" + namespace} {
		for name, r := range c.alerts(t, flag) {
			if r.Labels.Namespace != namespace {
				t.Errorf("with %s, %s has the namespace %q", flag, name, r.Labels.Namespace)
			}
		}
	}
}

// copyChart returns a chart that a test may change.
func copyChart(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "chart")
	harness.Run(t, "cp", "--recursive", "--dereference", chart, dir)
	return dir
}

// The old values stand in place of the defaults, as they do in `helm upgrade --reuse-values`.
func (c cluster) testFirstReleaseValues(t *testing.T) {
	dir := copyChart(t)
	harness.Run(t, "cp", "testdata/first-release-values.yaml", filepath.Join(dir, "values.yaml"))
	got, want := c.dryRun(t, harness.Run(t, "helm", "template", dir, "--namespace=monitoring")), c.dryRun(t, renderChart(t))
	if len(got) != len(want) {
		t.Errorf("got %d objects, want %d", len(got), len(want))
	}
}

func (c cluster) testBuildMetadata(t *testing.T) {
	dir := copyChart(t)
	path := filepath.Join(dir, "Chart.yaml")
	harness.WriteFile(t, path, regexp.MustCompile(`(?m)^version: .*`).ReplaceAllString(harness.ReadFile(t, path), "version: 1.2.3+4f1a7b8"))
	for _, o := range c.dryRun(t, harness.Run(t, "helm", "template", dir, "--namespace=monitoring")) {
		if label := o.Metadata.Labels["helm.sh/chart"]; label != "apiserver-log-exporter-1.2.3_4f1a7b8" {
			t.Errorf("the %s has the label %q", o.Kind, label)
		}
	}
}
