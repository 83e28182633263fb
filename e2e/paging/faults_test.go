package paging

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const archive = "/api/v1/namespaces/default/secrets"

// fault is what was done to a cluster, and so what its notification has to say.
type fault struct {
	cause string
	// culprit is a pattern. node is empty for a fault that is on none.
	culprit, node string
	// changedBy is the user whose write brought it about.
	changedBy string
	// begin returns what mends it.
	begin        func() (mend func())
	began, ended time.Time
}

// suffer has some faults go on together.
func (c *cluster) suffer(faults ...*fault) {
	var mends []func()
	for _, f := range faults {
		f.began, c.faults = time.Now(), append(c.faults, f)
		mends = append(mends, f.begin())
	}
	time.Sleep(faultTime)
	for i, f := range faults {
		mends[i]()
		f.ended = time.Now()
	}
}

func (n *node) slowDisk(t *testing.T) *fault {
	t.Helper()
	return &fault{cause: "etcd_disk", node: n.name, begin: func() func() { return n.Etcd.SlowDisk(t, 1200*time.Millisecond) }}
}

func (c *cluster) slowNetwork() *fault {
	delay := func(d time.Duration) {
		for _, n := range c.nodes {
			n.Etcd.DelayPeers(d)
		}
	}
	return &fault{cause: "etcd_network", begin: func() func() {
		delay(350 * time.Millisecond)
		return func() { delay(0) }
	}}
}

// starve lets the apiserver run only for as long as two writes take. A fixed time would be all that it needs on one machine, and next to nothing on another.
func (n *node) starve(t *testing.T) *fault {
	t.Helper()
	return &fault{cause: "apiserver_starved", node: n.name, begin: func() func() {
		turns, writer := newLoops(t), n.client(t, controllers[1])
		turns.every(time.Millisecond, func(turn int) {
			for write := range 2 {
				writer.send(http.MethodPatch, configMaps+"/"+n.name+"-1", fmt.Sprintf(`{"data": {"turn": "%d.%d"}}`, turn, write))
			}
			n.Signal(t, syscall.SIGSTOP)
			time.Sleep(1400 * time.Millisecond)
			n.Signal(t, syscall.SIGCONT)
		})
		return turns.stop
	}}
}

// lose is a power cut. The culprit is the member, by the address or the ID under which the others miss it.
func (n *node) lose(t *testing.T) *fault {
	t.Helper()
	return &fault{cause: "etcd_unavailable", culprit: `127\.0\.0\.1:\d+|[0-9a-f]+`, node: n.name, begin: func() func() {
		n.exporter.Kill()
		n.Kill()
		n.Etcd.Kill()
		n.stopTraffic()
		return func() {
			// The others try it only every five seconds, so the trouble shows that much later.
			time.Sleep(5 * time.Second)
			n.boot(t)
		}
	}}
}

func (n *node) boot(t *testing.T) {
	t.Helper()
	n.Etcd.Restart(t)
	n.startExporter(t)
	n.Restart(t)
	n.startTraffic(t)
}

// restartInOrder takes the clients away first, as a load balancer does.
func (n *node) restartInOrder(t *testing.T) {
	t.Helper()
	n.stopTraffic()
	n.Stop()
	n.Etcd.Stop()
	n.exporter.Stop()
	n.boot(t)
}

func (n *node) loseEtcd(t *testing.T) *fault {
	t.Helper()
	return &fault{cause: "etcd_unavailable", culprit: regexp.QuoteMeta(strings.TrimPrefix(n.Etcd.URL, "http://")), begin: func() func() {
		n.Etcd.Kill()
		return func() { n.Etcd.Restart(t) }
	}}
}

// addDeadWebhook registers one that nothing serves.
func (n *node) addDeadWebhook(t *testing.T) *fault {
	t.Helper()
	return n.addWebhook(t, fmt.Sprintf(`{"url": "https://%s"}`, harness.FreeAddress(t)))
}

// addSlowWebhook registers one that allows every write after three seconds.
func (n *node) addSlowWebhook(t *testing.T) *fault {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		_ = json.NewDecoder(r.Body).Decode(&review) // Without its ID the apiserver refuses the answer.
		time.Sleep(3 * time.Second)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": %q, "allowed": true}}`, review.Request.UID)
	}))
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return n.addWebhook(t, fmt.Sprintf(`{"url": %q, "caBundle": %q}`, server.URL, base64.StdEncoding.EncodeToString(authority)))
}

func (n *node) addWebhook(t *testing.T, clientConfig string) *fault {
	t.Helper()
	return &fault{cause: "admission_webhook", culprit: regexp.QuoteMeta(webhook), changedBy: deployer, begin: func() func() {
		n.client(t, deployer).Create(t, webhooks, fmt.Sprintf(`{"metadata": {"name": "images"}, "webhooks": [{
			"name": %q, "failurePolicy": "Fail", "sideEffects": "None", "admissionReviewVersions": ["v1"],
			"clientConfig": %s, "objectSelector": {"matchLabels": {"checked": "yes"}},
			"rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["UPDATE"]}]
		}]}`, webhook, clientConfig))
		return func() {
			if _, err := n.Do(t.Context(), http.MethodDelete, webhooks+"/images", ""); err != nil {
				t.Error(err)
			}
		}
	}}
}

// limitControllers puts the controllers into one small priority level, as a cluster with tenants does.
func (n *node) limitControllers(t *testing.T) {
	t.Helper()
	n.Create(t, flowControl+"/prioritylevelconfigurations", `{"metadata": {"name": "tenants"}, "spec": {"type": "Limited", "limited": {
		"nominalConcurrencyShares": 1, "borrowingLimitPercent": 0,
		"limitResponse": {"type": "Queue", "queuing": {"queues": 16, "handSize": 4, "queueLengthLimit": 30}}}}}`)
	n.Create(t, flowControl+"/flowschemas", `{"metadata": {"name": "tenants"}, "spec": {
		"matchingPrecedence": 1000, "priorityLevelConfiguration": {"name": "tenants"}, "rules": [{
			"subjects": [{"kind": "Group", "group": {"name": "system:serviceaccounts"}}],
			"resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"]}]}]}}`)
}

func (n *node) flood(t *testing.T) *fault {
	t.Helper()
	return &fault{cause: "request_flood", culprit: suspect, begin: func() func() { return n.hammer(t, 1, 400, configMaps+"?limit=500") }}
}

// fillArchive stores 6 MB that do not compress.
func (n *node) fillArchive(t *testing.T) {
	t.Helper()
	content := make([]byte, 80_000)
	for i := range 75 {
		rand.Read(content)
		n.Create(t, archive, fmt.Sprintf(`{"metadata": {"name": "release-%d"}, "data": {"content": %q}}`, i, base64.StdEncoding.EncodeToString(content)))
	}
}

func (n *node) listStorm(t *testing.T) *fault {
	t.Helper()
	return &fault{cause: "expensive_lists", culprit: suspect, node: n.name, begin: func() func() { return n.hammer(t, 64, 1, archive) }}
}

// hammer has the suspect keep that many requests open on each of some connections.
func (n *node) hammer(t *testing.T, connections, open int, path string) (stop func()) {
	t.Helper()
	load := newLoops(t)
	for range connections {
		culprit := n.client(t, suspect)
		for range open {
			load.every(time.Millisecond, func(int) { culprit.send(http.MethodGet, path, "") })
		}
	}
	return load.stop
}

// beBusy adds many requests that fail in everyday ways: 404, 409 and 403.
func (n *node) beBusy(t *testing.T) (stop func()) {
	t.Helper()
	load, operator := newLoops(t), n.client(t, controllers[1])
	const pause = 80 * time.Millisecond
	load.every(pause, func(int) { operator.send(http.MethodGet, configMaps+"/overrides", "") })
	load.every(pause, func(int) { operator.send(http.MethodPost, configMaps, `{"metadata": {"name": "cp-1-1"}}`) })
	load.every(pause, func(int) { operator.send(http.MethodGet, "/apis/apps/v1/deployments?limit=500", "") })
	load.every(pause, func(int) { operator.send(http.MethodGet, configMaps+"?limit=50", "") })
	return load.stop
}
