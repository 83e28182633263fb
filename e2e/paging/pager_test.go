package paging

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// notification is one message of Alertmanager to people.
type notification struct {
	Status       string
	CommonLabels struct{ Cluster, Cause string }
	Alerts       []alert

	received time.Time
}

type alert struct {
	Labels      struct{ Alertname, Cause, Culprit, Node, Severity string }
	Annotations struct {
		Summary     string
		Description string
		RunbookURL  string `json:"runbook_url"`
		ReportURL   string `json:"report_url"`
	}
}

// pager is Prometheus and Alertmanager as deploy/ configures them, and the people whom they notify.
type pager struct {
	*harness.Prometheus

	lock          sync.Mutex
	notifications []notification
}

func startPager(t *testing.T, clusters []*cluster) *pager {
	t.Helper()
	p := new(pager)
	people := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n := notification{received: time.Now()}
		if err := json.NewDecoder(r.Body).Decode(&n); err != nil {
			t.Errorf("decode a notification: %v", err)
		}
		p.lock.Lock()
		defer p.lock.Unlock()
		p.notifications = append(p.notifications, n)
	}))
	t.Cleanup(people.Close)

	dir, address := t.TempDir(), harness.FreeAddress(t)
	routes := replace(t, harness.ReadFile(t, harness.RepoPath("deploy", "alertmanager", "alertmanager.yaml")), "http://192.0.2.2/alerts", people.URL)
	harness.Start(t, exec.Command(harness.Tool(t, "prometheus-alertmanager"),
		"--config.file="+harness.WriteFile(t, filepath.Join(dir, "alertmanager.yaml"), routes),
		"--storage.path="+dir, "--web.listen-address="+address, "--cluster.listen-address=",
	)).WaitReady(t, harness.Client, "http://"+address+"/-/ready")

	var targets strings.Builder
	for _, c := range clusters {
		for _, n := range c.nodes {
			fmt.Fprintf(&targets, "      - {targets: ['%s'], labels: {cluster: %s}}\n", n.address, c.name)
		}
	}
	config := harness.ReadFile(t, harness.RepoPath("deploy", "prometheus", "prometheus.yaml"))
	config = replace(t, config, "      - targets:\n          - 192.0.2.1:10470\n", targets.String())
	config = replace(t, config, "192.0.2.2:9093", address)
	p.Prometheus = harness.StartPrometheus(t, replace(t, config, "../", harness.RepoPath("deploy")+"/"))
	return p
}

// replace fills in one of a shipped file's examples.
func replace(t *testing.T, text, example, value string) string {
	t.Helper()
	if !strings.Contains(text, example) {
		t.Fatalf("there is no %q to replace in:\n%s", example, text)
	}
	return strings.ReplaceAll(text, example, value)
}

// about returns the notifications so far on a cluster, or with "" those on none in particular.
func (p *pager) about(cluster string) []notification {
	p.lock.Lock()
	defer p.lock.Unlock()
	var found []notification
	for _, n := range p.notifications {
		if n.CommonLabels.Cluster == cluster {
			found = append(found, n)
		}
	}
	return found
}
