package alerts

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const (
	leases     = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
	configMaps = "/api/v1/namespaces/default/configmaps"

	// leaders is how many leases are being renewed, and so how many writes each pause of etcd catches.
	leaders = 10
)

// cluster is one apiserver with its etcd and its exporter. Its name is its `cluster` label.
type cluster struct {
	*harness.APIServer
	name     string
	exporter string // host:port
}

func startCluster(t *testing.T, name, tool string, flags ...string) *cluster {
	t.Helper()
	c := &cluster{APIServer: harness.StartAPIServer(t, tool, flags...), name: name, exporter: harness.FreeAddress(t)}
	// An apiserver can be ready before it has made its namespaces.
	harness.Eventually(t, time.Minute, "the default namespace exists", func() error {
		_, err := c.Do(t.Context(), http.MethodGet, "/api/v1/namespaces/default", "")
		return err
	})
	harness.StartExporter(t, c.exporter,
		"--source.path="+c.LogPath,
		"--source.timezone="+time.Local.String(), // klog writes local time.
		"--state.file="+filepath.Join(t.TempDir(), "state"),
		"--metrics.new-series-hold=4s")
	return c
}

// repeat sends a request five times a second until the returned function is called or the test ends.
// Whether it succeeds is for the alerts to say.
func (c *cluster) repeat(t *testing.T, method, path string, body func(n int) string) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var sender sync.WaitGroup
	sender.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			_, _ = c.Do(t.Context(), method, path, body(n))
			time.Sleep(200 * time.Millisecond)
		}
	})
	stop = func() {
		cancel()
		sender.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// renewLeases is the cluster's ordinary traffic. Like a real leader, each gives up on a request after 5 s.
func (c *cluster) renewLeases(t *testing.T) {
	t.Helper()
	for i := range leaders {
		name := fmt.Sprintf("leader-%d", i)
		c.Create(t, leases, fmt.Sprintf(`{"metadata": {"name": %q}}`, name))
		c.repeat(t, http.MethodPatch, leases+"/"+name+"?timeout=5s", func(n int) string {
			return fmt.Sprintf(`{"spec": {"leaseTransitions": %d}}`, n)
		})
	}
}

// scrapeJobs is the part of Prometheus's configuration that scrapes the clusters' exporters, and
// those of the apiservers' own metrics that the rules and these tests read.
func scrapeJobs(clusters []*cluster) string {
	var config strings.Builder
	config.WriteString("scrape_configs:\n  - job_name: apiserver-log-exporter\n    static_configs:\n")
	for _, c := range clusters {
		fmt.Fprintf(&config, "      - {targets: [%q], labels: {cluster: %q}}\n", c.exporter, c.name)
	}
	for _, c := range clusters {
		fmt.Fprintf(&config, nativeJob, c.name, c.Token, c.Certificate.CertFile, c.Address)
	}
	return config.String()
}

const nativeJob = `  - job_name: %[1]q
    scrape_interval: 5s
    scrape_timeout: 5s
    scheme: https
    authorization: {credentials: %[2]q}
    tls_config: {ca_file: %[3]q}
    static_configs: [{targets: [%[4]q], labels: {job: apiserver, cluster: %[1]q}}]
    metric_relabel_configs:
      - action: keep
        source_labels: [__name__]
        regex: (apiserver|etcd)_request_duration_seconds_bucket|apiserver_admission_webhook_fail_open_count
`
