package manifests

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

type podMonitorSpec struct {
	NamespaceSelector   struct{ MatchNames []string }
	Selector            struct{ MatchLabels harness.Labels }
	PodMetricsEndpoints []struct {
		Interval    string
		Relabelings []operatorRelabeling
	}
}

type operatorRelabeling struct {
	Action       string
	SourceLabels []string
	Regex        string
	TargetLabel  string
	Replacement  string
}

// relabeling is an operatorRelabeling in Prometheus's spelling.
type relabeling struct {
	Action       string   `json:"action"`
	SourceLabels []string `json:"source_labels,omitempty"`
	Regex        string   `json:"regex,omitempty"`
	TargetLabel  string   `json:"target_label,omitempty"`
	Replacement  string   `json:"replacement,omitempty"`
}

type targetGroup struct {
	Targets []string       `json:"targets"`
	Labels  harness.Labels `json:"labels"`
}

// scrapeJob sends every scrape to one proxy, so the pods' made-up addresses are never dialled.
const scrapeJob = `
scrape_configs:
  - job_name: podMonitor/monitoring/apiserver-log-exporter/0
    scrape_interval: 1s
    proxy_url: http://%s
    static_configs: %s
    relabel_configs: %s
`

// testPodMonitor has Prometheus apply the PodMonitor's relabelings to one pod of each kind.
func (c cluster) testPodMonitor(t *testing.T) {
	objects := c.dryRun(t, renderChart(t))
	monitor := decode[podMonitorSpec](t, findKind(t, objects, "PodMonitor").Spec)
	daemonSet := findKind(t, objects, "DaemonSet")
	daemon := decode[daemonSetSpec](t, daemonSet.Spec).Template
	daemon.Metadata.Namespace = daemonSet.Metadata.Namespace

	groups := slices.Concat(
		monitor.discover(t, c.dryRun(t, patchedAPIServerPod(t))[0], "192.0.2.1", "192.0.2.1"),
		monitor.discover(t, c.dryRun(t, staticPod(t))[0], "192.0.2.2", "192.0.2.2"),
		monitor.discover(t, daemon, "192.0.2.3", "198.51.100.3"),
		monitor.discover(t, daemon, "2001:db8::4", "2001:db8:1::4"),
	)
	want := []string{
		"apiserver-log-exporter 192.0.2.1:10470 http://192.0.2.1:10470/metrics up",
		"apiserver-log-exporter 192.0.2.2:10470 http://192.0.2.2:10470/metrics up",
		"apiserver-log-exporter 192.0.2.3:10470 http://198.51.100.3:10470/metrics up",
		"apiserver-log-exporter [2001:db8::4]:10470 http://[2001:db8:1::4]:10470/metrics up",
	}

	var relabelings []relabeling
	for _, r := range monitor.PodMetricsEndpoints[0].Relabelings {
		relabelings = append(relabelings, relabeling(r))
	}
	prometheus := harness.StartPrometheus(t, fmt.Sprintf(scrapeJob, startExporter(t), encode(t, groups), encode(t, relabelings)))
	harness.Eventually(t, patience, "Prometheus has one target for each pod", func() error {
		var got []string
		for _, target := range harness.PrometheusAPI[targets](t, prometheus, "targets", nil).ActiveTargets {
			got = append(got, fmt.Sprint(target.Labels.Job, " ", target.Labels.Instance, " ", target.ScrapeURL, " ", target.Health))
			if target.Labels.LivePage != "http://localhost:10470" {
				return fmt.Errorf("alerts link to %s for %s", target.Labels.LivePage, target.ScrapeURL)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func (c cluster) testEndpointSettings(t *testing.T) {
	render := func(flags ...string) podMonitorSpec {
		manifest := renderChart(t, append(flags, "--show-only=templates/podmonitor.yaml")...)
		for _, key := range []string{" interval:", " relabelings:"} {
			if n := strings.Count(manifest, key); n != 1 {
				t.Errorf("the endpoint has%s %d times", key, n)
			}
		}
		return decode[podMonitorSpec](t, c.dryRun(t, manifest)[0].Spec)
	}
	want := render()
	endpoint := &want.PodMetricsEndpoints[0]
	endpoint.Interval = "20s"
	link := slices.IndexFunc(endpoint.Relabelings, func(r operatorRelabeling) bool { return r.TargetLabel == "live_page" })
	endpoint.Relabelings[link].Replacement = "https://apiserver-logs.example.com"
	endpoint.Relabelings = append(endpoint.Relabelings, operatorRelabeling{Action: "replace", TargetLabel: "cluster", Replacement: "east"})
	if got := render("--values=testdata/every-option.yaml"); encode(t, got) != encode(t, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

type targets struct {
	ActiveTargets []struct {
		Labels struct {
			Job, Instance string
			LivePage      string `json:"live_page"`
		}
		ScrapeURL, Health string
	}
}

// discover stands in for Kubernetes discovery, which Debian builds Prometheus without. A selected
// pod gives a target for each declared port, and one for each container that declares none.
func (m podMonitorSpec) discover(t *testing.T, pod object, hostIP, podIP string) []targetGroup {
	t.Helper()
	if !slices.Contains(m.NamespaceSelector.MatchNames, pod.Metadata.Namespace) {
		return nil
	}
	for name, value := range m.Selector.MatchLabels {
		if pod.Metadata.Labels[name] != value {
			return nil
		}
	}
	var groups []targetGroup
	for _, container := range decode[podSpec](t, pod.Spec).Containers {
		var addresses []string
		for _, port := range container.Ports {
			addresses = append(addresses, net.JoinHostPort(podIP, strconv.Itoa(port.ContainerPort)))
		}
		if addresses == nil {
			addresses = []string{podIP}
		}
		groups = append(groups, targetGroup{Targets: addresses, Labels: harness.Labels{
			"__meta_kubernetes_pod_container_name": container.Name,
			"__meta_kubernetes_pod_host_ip":        hostIP,
			"__meta_kubernetes_pod_ip":             podIP,
		}})
	}
	return groups
}
