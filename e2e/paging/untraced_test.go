package paging

import (
	"net/http"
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
