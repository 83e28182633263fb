package manifests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/manual"
)

const patience = time.Minute

func TestOnAPIServer(t *testing.T) {
	c := startCluster(t)
	t.Run("the chart is accepted", c.testChartAccepted)
	t.Run("a misspelt field is not", c.testMistakesRefused)
	t.Run("the chart holds the rules and dashboards", c.testChartContents)
	t.Run("values change the alerts", c.testAlertValues)
	t.Run("the first release's values still do", c.testFirstReleaseValues)
	t.Run("a version with build metadata is a valid label", c.testBuildMetadata)
	t.Run("the sidecar cannot hold the apiserver up", c.testSidecarIsHarmless)
	t.Run("all three pods are confined alike", c.testPodsAgree)
	t.Run("the PodMonitor finds all three pods", c.testPodMonitor)
	t.Run("the PodMonitor takes the user's settings", c.testEndpointSettings)
	t.Run("the AlertmanagerConfig is in the namespace that alerts carry", c.testAlertmanagerConfig)
	t.Run("helm installs and removes the chart", c.testHelmInstall)
	t.Run("the operator is told of a systemd unit", c.testScrapeConfigForUnit)
}

func (c cluster) testChartAccepted(t *testing.T) {
	const everything = "ConfigMap ConfigMap ConfigMap ConfigMap DaemonSet PodMonitor PrometheusRule Service Service"
	for _, test := range []struct {
		name  string
		flags []string
		kinds string
	}{
		{"defaults", nil, everything},
		{"every option", []string{"--values=testdata/every-option.yaml"},
			"ClusterRole ClusterRoleBinding ConfigMap ConfigMap ConfigMap ConfigMap DaemonSet DaemonSet Ingress NetworkPolicy PodMonitor PrometheusRule Service Service ServiceAccount"},
		{"beside a sidecar", []string{"--set=daemonSet.enabled=false"}, "ConfigMap ConfigMap ConfigMap ConfigMap PodMonitor PrometheusRule"},
		{"without the operator", []string{"--set=podMonitor.enabled=false,prometheusRule.enabled=false,dashboards.enabled=false"}, "DaemonSet Service Service"},
	} {
		t.Run(test.name, func(t *testing.T) {
			harness.Run(t, "helm", append([]string{"lint", "--strict", chart}, test.flags...)...)
			var kinds []string
			for _, o := range c.dryRun(t, renderChart(t, test.flags...)) {
				kinds = append(kinds, o.Kind)
			}
			slices.Sort(kinds)
			if got := strings.Join(kinds, " "); got != test.kinds {
				t.Errorf("the chart holds %s, want %s", got, test.kinds)
			}
		})
	}
}

// testMistakesRefused shows that the dry runs really validate, the operator's kinds included.
func (c cluster) testMistakesRefused(t *testing.T) {
	for _, field := range []string{"runAsGroup", "sourceLabels", "annotations"} {
		misspelt := strings.ReplaceAll(renderChart(t), field+":", field+"x:")
		if output := c.refusal(t, misspelt); !strings.Contains(output, field+"x") {
			t.Errorf("the refusal does not name %sx: %s", field, output)
		}
	}
}

func (c cluster) testChartContents(t *testing.T) {
	objects := c.dryRun(t, renderChart(t))

	rendered := harness.WriteFile(t, filepath.Join(t.TempDir(), "rules.json"), string(findKind(t, objects, "PrometheusRule").Spec))
	alertsOf := func(file string) []string {
		harness.Run(t, "promtool", "check", "rules", file)
		var names []string
		for _, match := range regexp.MustCompile(`alert"?: *"?(\w+)`).FindAllStringSubmatch(harness.ReadFile(t, file), -1) {
			names = append(names, match[1])
		}
		return names
	}
	if got, want := alertsOf(rendered), alertsOf(rulesFile); !slices.Equal(got, want) || len(want) == 0 {
		t.Errorf("the PrometheusRule has %q, its source %q", got, want)
	}

	dashboards, err := filepath.Glob(harness.RepoPath("dashboards", "*.json"))
	if err != nil || len(dashboards) == 0 {
		t.Fatalf("no dashboards: %v", err)
	}
	for _, path := range dashboards {
		key, want := "apiserver-log-exporter-"+filepath.Base(path), strings.TrimSpace(harness.ReadFile(t, path))
		if !slices.ContainsFunc(objects, func(o object) bool { return strings.TrimSpace(o.Data[key]) == want }) {
			t.Errorf("no ConfigMap holds %s", path)
		}
	}

	err = filepath.WalkDir(filepath.Join(chart, "files"), func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			t.Errorf("%s is a copy: link to its source", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

type podSpec struct {
	HostNetwork    bool
	InitContainers []container
	Containers     []container
	Volumes        []struct {
		Name     string
		HostPath struct{ Type string }
	}
}

type container struct {
	Name                                        string
	Command, Args                               []string
	Ports                                       []struct{ ContainerPort, HostPort int }
	Resources, SecurityContext                  json.RawMessage
	LivenessProbe, ReadinessProbe, StartupProbe json.RawMessage
	ImagePullPolicy                             string
}

type daemonSetSpec struct{ Template object }

// noToken keeps admission from adding a token volume, which a static pod never gets.
func noToken(manifest string) string {
	return strings.Replace(manifest, "\nspec:\n", "\nspec:\n  automountServiceAccountToken: false\n", 1)
}

func (c cluster) testSidecarIsHarmless(t *testing.T) {
	pod := decode[podSpec](t, c.dryRun(t, noToken(patchedAPIServerPod(t)))[0].Spec)
	if len(pod.Containers) != 2 || len(pod.InitContainers) != 0 {
		t.Fatalf("the pod has %d containers and %d init containers", len(pod.Containers), len(pod.InitContainers))
	}
	apiserver, sidecar := pod.Containers[0], pod.Containers[1]
	if apiserver.Name != "kube-apiserver" || !slices.Contains(apiserver.Command, "--secure-port=6443") || !slices.Equal(apiserver.Args, []string{"--v=2"}) {
		t.Errorf("the first container is not kubeadm's apiserver with --v=2: %+v", apiserver)
	}
	if sidecar.LivenessProbe != nil || sidecar.ReadinessProbe != nil || sidecar.StartupProbe != nil {
		t.Error("the sidecar has a probe")
	}
	if len(sidecar.Ports) > 0 {
		t.Error("the sidecar declares a port")
	}
	if sidecar.ImagePullPolicy != "Never" {
		t.Errorf("the sidecar's pull policy is %s", sidecar.ImagePullPolicy)
	}
	for _, volume := range pod.Volumes {
		if volume.HostPath.Type != "DirectoryOrCreate" {
			t.Errorf("volume %s can fail to mount", volume.Name)
		}
	}
}

// testPodsAgree carries what the node test proves of the sidecar over to the other two.
func (c cluster) testPodsAgree(t *testing.T) {
	sidecar := decode[podSpec](t, c.dryRun(t, patchedAPIServerPod(t))[0].Spec).Containers[1]
	static := decode[podSpec](t, c.dryRun(t, staticPod(t))[0].Spec)
	daemon := decode[podSpec](t, decode[daemonSetSpec](t, findKind(t, c.dryRun(t, renderChart(t)), "DaemonSet").Spec).Template.Spec)

	confinement := func(c container) string { return encode(t, []json.RawMessage{c.SecurityContext, c.Resources}) }
	for _, other := range []container{static.Containers[0], daemon.Containers[0]} {
		if got, want := confinement(other), confinement(sidecar); got != want {
			t.Errorf("got %s, but the sidecar has %s", got, want)
		}
		for _, arg := range other.Args {
			if !slices.Contains(sidecar.Args, arg) {
				t.Errorf("the sidecar lacks %s", arg)
			}
		}
	}
	if daemon.HostNetwork || daemon.Containers[0].Ports[0].HostPort != 0 {
		t.Error("the DaemonSet takes a port of the node")
	}
}

func (c cluster) testHelmInstall(t *testing.T) {
	t.Chdir(harness.RepoPath())
	t.Setenv("IMAGE", "localhost/apiserver-log-exporter:dev")
	installed := func() []string {
		return strings.Fields(harness.Run(t, "kubectl", "get", "daemonsets,podmonitors,prometheusrules,configmaps,services", "--output=name",
			"--namespace=kube-system", "--selector=app.kubernetes.io/name=apiserver-log-exporter"))
	}
	for range 2 { // The second time is an upgrade.
		notes := harness.Run(t, "bash", "-euc", manual.Commands(t, "install.md", "Install the chart"))
		if !strings.Contains(notes, "daemonSet.enabled=false") {
			t.Errorf("the notes do not warn of a DaemonSet beside a sidecar: %s", notes)
		}
	}
	if got, want := installed(), c.dryRun(t, renderChart(t)); len(got) != len(want) {
		t.Errorf("installed %v, want %d objects", got, len(want))
	}
	harness.Run(t, "bash", "-euc", manual.Commands(t, "install.md", "Remove the chart"))
	if left := installed(); len(left) > 0 {
		t.Errorf("removal left %v", left)
	}
}

func (cluster) testScrapeConfigForUnit(t *testing.T) {
	t.Chdir(harness.RepoPath())
	harness.Run(t, "bash", "-euc", manual.Commands(t, "install.md", "Scrape the unit with the operator"))
	get := func(kinds, template string) string {
		return harness.Run(t, "kubectl", "get", kinds, "--namespace=kube-system", "--output=jsonpath="+template)
	}
	if got := get("daemonsets,podmonitors,prometheusrules,scrapeconfigs", "{.items[*].kind}"); got != "PrometheusRule ScrapeConfig" {
		t.Errorf("installed %q, want the rules and the ScrapeConfig", got)
	}
	if job := get("scrapeconfigs", "{.items[*].spec.staticConfigs[*].labels.job}"); job != "apiserver-log-exporter" {
		t.Errorf("the job is %q, which the rules do not select", job)
	}
}
