package paging

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const (
	leases      = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
	configMaps  = "/api/v1/namespaces/default/configmaps"
	webhooks    = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
	flowControl = "/apis/flowcontrol.apiserver.k8s.io/v1"

	// suspect is an ordinary client until a fault needs a culprit. busiest is never one.
	suspect = "system:serviceaccount:shop:indexer"
	busiest = "system:serviceaccount:shop:poller"
	// deployer registers the webhook.
	deployer = "system:serviceaccount:platform:deployer"
	webhook  = "images.policy.example.com"

	// workers read for each controller. With fewer, an apiserver that was held up would have no backlog to show for it.
	workers = 3
)

var (
	leaders     = []string{"system:kube-scheduler", "system:kube-controller-manager"}
	controllers = []string{suspect, "system:serviceaccount:billing:operator", "system:serviceaccount:media:operator", "system:serviceaccount:search:operator"}
)

// cluster is a control plane with its clients. Its name is its `cluster` label.
type cluster struct {
	name  string
	nodes []*node
	// faults are what has been done to it so far.
	faults []*fault
}

// node is an apiserver with its member of etcd, its exporter, and the clients that a load balancer has given it.
type node struct {
	*harness.APIServer
	name, auditLog string
	// address is the exporter's.
	address       string
	exporter      *harness.Process
	exporterFlags []string
	stopTraffic   func()
}

func newCluster(t *testing.T, name string, nodes int) *cluster {
	t.Helper()
	c := &cluster{name: name}
	for i := range nodes {
		c.nodes = append(c.nodes, &node{name: fmt.Sprint("cp-", i+1), address: harness.FreeAddress(t), auditLog: filepath.Join(t.TempDir(), "audit.log")})
	}
	return c
}

func (c *cluster) start(t *testing.T) {
	t.Helper()
	harness.ExporterBinary(t) // To build it later would leave an apiserver without clients.
	for i, member := range harness.StartEtcdMembers(t, harness.CurrentEtcd, len(c.nodes)) {
		n := c.nodes[i]
		n.APIServer = harness.StartAPIServerOn(t, member, harness.CurrentAPIServer, "--v=2",
			"--feature-gates=APIServerIdentity=false", // On one host they would fight over one lease.
			"--audit-policy-file="+harness.RepoPath("deploy", "audit", "audit-policy.yaml"), "--audit-log-path="+n.auditLog)
		n.exporterFlags = []string{
			"--source.path=" + n.LogPath, "--source.etcd-path=" + member.LogPath, "--source.audit-path=" + n.auditLog,
			"--source.timezone=" + time.Local.String(), // klog writes local time.
			"--metrics.new-series-hold=35s", "--state.file=" + filepath.Join(t.TempDir(), "state"), "--cluster.node=" + n.name,
		}
		for _, peer := range c.nodes {
			n.exporterFlags = append(n.exporterFlags, "--cluster.peer="+peer.address)
		}
		n.startExporter(t)
		n.furnish(t)
		n.startTraffic(t)
	}
	t.Cleanup(func() {
		if t.Failed() {
			dir := strings.TrimSpace(harness.Run(t, "mktemp", "--directory", "--tmpdir", "paging-"+c.name+"-XXXX"))
			t.Logf("the logs of %s are kept in %s", c.name, c.saveLogs(t, dir))
		}
	})
}

// furnish makes what the node's clients work on.
func (n *node) furnish(t *testing.T) {
	t.Helper()
	// An apiserver can be ready before it has made its namespaces.
	harness.Eventually(t, time.Minute, "the default namespace exists", func() error {
		_, err := n.Do(t.Context(), http.MethodGet, "/api/v1/namespaces/default", "")
		return err
	})
	n.Create(t, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", `{"metadata": {"generateName": "everyone-"},
		"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [{"kind": "Group", "name": "system:authenticated"}]}`)
	for i := range leaders {
		n.Create(t, leases, fmt.Sprintf(`{"metadata": {"name": "%s-%d"}}`, n.name, i))
	}
	for i := range controllers {
		n.Create(t, configMaps, fmt.Sprintf(`{"metadata": {"name": "%s-%d", "labels": {"checked": "yes"}}}`, n.name, i))
	}
}

// stop leaves the exporters running, with logs that have fallen silent.
func (c *cluster) stop() {
	var all sync.WaitGroup
	for _, n := range c.nodes {
		n.stopTraffic()
	}
	for _, n := range c.nodes {
		n.Kill()
	}
	for _, n := range c.nodes {
		all.Go(n.Etcd.Kill)
	}
	all.Wait()
}

func (n *node) startExporter(t *testing.T) {
	t.Helper()
	n.exporter = harness.StartExporter(t, n.address, n.exporterFlags...)
}

// followers returns the nodes whose members of etcd do not lead.
func (c *cluster) followers() []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return n.Etcd.Leads() })
}

// saveLogs lays them out as a support bundle does.
func (c *cluster) saveLogs(t *testing.T, dir string) string {
	t.Helper()
	for _, n := range c.nodes {
		for name, path := range map[string]string{"apiserver.log": n.LogPath, "etcd.log": n.Etcd.LogPath, "audit.log": n.auditLog} {
			harness.WriteFile(t, filepath.Join(dir, "nodes", n.name, name), harness.ReadFile(t, path))
		}
	}
	return dir
}

// client is one user of a cluster. Whether its requests succeed is for the alerts to say.
type client struct{ *harness.APIServer }

func (n *node) client(t *testing.T, user string) client {
	t.Helper()
	if strings.HasPrefix(user, "system:serviceaccount:") {
		return client{n.As(t, user, "system:serviceaccounts")}
	}
	return client{n.As(t, user)}
}

// send drops the answer unread, to leave the processor to the apiserver. Like client-go, it waits when told to.
func (c client) send(method, path, body string) {
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Accept-Encoding", "gzip")
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.Client.Do(request)
	if err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
	if err != nil || response.StatusCode == http.StatusTooManyRequests {
		time.Sleep(time.Second)
	}
}

// loops repeats actions until it is stopped, or the test ends.
type loops struct {
	done    <-chan struct{}
	cancel  func()
	running sync.WaitGroup
}

func newLoops(t *testing.T) *loops {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	return &loops{done: ctx.Done(), cancel: cancel}
}

// every pauses for about that long before each call.
func (l *loops) every(pause time.Duration, action func(n int)) {
	l.running.Go(func() {
		for n := 0; ; n++ {
			select {
			case <-l.done:
				return
			case <-time.After(pause/2 + rand.N(pause)):
				action(n)
			}
		}
	})
}

// stop lets the requests in flight end.
func (l *loops) stop() {
	l.cancel()
	l.running.Wait()
}

// startTraffic is a small cluster's day: elections, controllers, and one client that polls.
func (n *node) startTraffic(t *testing.T) {
	t.Helper()
	traffic := newLoops(t)
	n.stopTraffic = traffic.stop
	for i, user := range leaders {
		leader := n.client(t, user)
		traffic.every(2*time.Second, func(turn int) {
			leader.send(http.MethodPatch, fmt.Sprintf("%s/%s-%d?timeout=5s", leases, n.name, i), fmt.Sprintf(`{"spec": {"leaseTransitions": %d}}`, turn))
		})
	}
	for i, user := range controllers {
		controller, settings := n.client(t, user), fmt.Sprintf("%s/%s-%d?timeout=10s", configMaps, n.name, i)
		for range workers {
			traffic.every(time.Second, func(int) { controller.send(http.MethodGet, settings, "") })
		}
		traffic.every(2*time.Second, func(turn int) {
			controller.send(http.MethodPatch, settings, fmt.Sprintf(`{"data": {"seen": "%d"}}`, turn))
		})
	}
	poller := n.client(t, busiest)
	traffic.every(150*time.Millisecond, func(int) { poller.send(http.MethodGet, configMaps+"/cp-1-0", "") })
}
