package paging

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// slowDiskShowsWithoutTraces takes a control plane as kubeadm leaves it, with no traces and no audit log.
func slowDiskShowsWithoutTraces(t *testing.T) {
	plain := newCluster(t, "default", 1)
	p, c := startPager(t, []*cluster{plain}), plain.nodes[0]
	c.APIServer = harness.StartAPIServerOn(t, harness.StartEtcdOf(t, harness.CurrentEtcd), harness.CurrentAPIServer)
	harness.StartExporter(t, c.address, "--source.path="+c.LogPath, "--source.etcd-path="+c.Etcd.LogPath, "--source.timezone="+time.Local.String(),
		"--metrics.new-series-hold=10s")
	writers := newLoops(t)
	for range 5 {
		writers.every(time.Second, func(int) {
			client{c.APIServer}.send(http.MethodPost, configMaps, `{"metadata": {"generateName": "job-"}}`)
		})
	}
	defer writers.stop()

	defer c.Etcd.SlowDisk(t, 700*time.Millisecond)()
	harness.Eventually(t, 2*time.Minute, "the alert on etcd's latency fires", func() error {
		_, err := p.QueryValue(t, `ALERTS{alertname="APIServerLogEtcdSlow", alertstate="firing"}`)
		return err
	})
	if traced := p.Query(t, `apiserverlog_etcd_txn_duration_seconds_count > 0`); len(traced) > 0 {
		t.Errorf("the apiserver wrote traces after all: %v", traced)
	}
}

// The chart's keepTracesOn sends this verbosity after each start, which e2e/node shows. There is still no audit log.
func TestTracesAloneMakeAListStormAndASlowWebhookPage(t *testing.T) {
	t.Setenv("GOMAXPROCS", "2")
	c := newCluster(t, "traced", 1)
	p, n := startPager(t, []*cluster{c}), c.nodes[0]
	n.APIServer = harness.StartAPIServerOn(t, harness.StartEtcdOf(t, harness.CurrentEtcd), harness.CurrentAPIServer)
	harness.StartExporter(t, n.address, "--source.path="+n.LogPath, "--source.etcd-path="+n.Etcd.LogPath, "--source.timezone="+time.Local.String(),
		"--metrics.new-series-hold=35s")
	n.furnish(t)
	n.fillArchive(t)
	n.Restart(t)
	if _, err := n.Do(t.Context(), http.MethodPut, "/debug/flags/v", "2"); err != nil {
		t.Fatal(err)
	}
	n.startTraffic(t)
	defer n.stopTraffic()

	time.Sleep(calmTime)
	c.suffer(n.addSlowWebhook(t))
	time.Sleep(calmTime)
	// With no victim in sight, a storm must last a quarter of a minute before it counts, so it goes on until it pages.
	storm := n.listStorm(t)
	defer storm.begin()()
	harness.Eventually(t, pagesWithin+ruledOutAfter, "the storm pages", func() error {
		if !slices.ContainsFunc(p.about(c.name), storm.isIn) {
			return fmt.Errorf("the notifications are %+v", p.about(c.name))
		}
		return nil
	})
	pages := slices.DeleteFunc(p.about(c.name), func(n notification) bool { return n.Status == "resolved" })
	if len(pages) != 2 || !c.faults[0].isIn(pages[0]) || pages[0].Alerts[0].Labels.Culprit != webhook {
		t.Errorf("want a page for the webhook and one for the storm: %+v", pages)
	}
}
