package node

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/sandbox"
)

const (
	admin  = "/etc/kubernetes/super-admin.conf"
	server = "https://" + sandbox.NodeAddress + ":6443"
)

// smallLevel gives the service accounts of kube-public so few seats that one of them can take all.
const smallLevel = `
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: small}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 1
    borrowingLimitPercent: 0
    limitResponse: {type: Queue, queuing: {queues: 1, handSize: 1, queueLengthLimit: 200}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: small}
spec:
  priorityLevelConfiguration: {name: small}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: kube-public, name: "*"}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"]}]
`

// testFromClusterWithLeastRights may read the pods of kube-system and their logs, and nothing else.
func (c *cluster) testFromClusterWithLeastRights(t *testing.T) {
	c.Run(t, kubectl+"--namespace kube-system create role read-logs --verb get,list --resource pods,pods/log\n"+
		kubectl+"--namespace kube-system create rolebinding read-logs --role read-logs --serviceaccount default:reader")
	harness.WriteFile(t, c.Path("/run/reader.conf"), fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c",
		"clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority": "/etc/kubernetes/pki/ca.crt"}}],
		"users": [{"name": "c", "user": {"token": %q}}], "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}]}`, server, c.token(t, "default", "reader")))
	c.expectCulprit(t, "/run/reader.conf", "admission_webhook", "dead.example.com", func() { c.failWebhook(t, 20) })
	if said := c.Run(t, "cat /run/report.err"); !strings.Contains(said, "nodes/proxy") {
		t.Errorf("it does not say what it may not read:\n%s", said)
	}
}

// testFromCluster needs the audit log, as nothing else tells who floods.
func (c *cluster) testFromCluster(t *testing.T) {
	c.Run(t, kubectl+"create --validate=false --filename - <<'EOF'\n"+smallLevel+"EOF\n"+
		kubectl+"--namespace kube-public create role list --verb list --resource configmaps\n"+
		kubectl+"--namespace kube-public create rolebinding list --role list --group system:serviceaccounts:kube-public")
	flooder, bystander := c.token(t, "kube-public", "flooder"), c.token(t, "kube-public", "bystander")
	c.expectCulprit(t, admin, "request_flood", "system:serviceaccount:kube-public:flooder", func() {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		var clients sync.WaitGroup
		c.keepListing(ctx, t, &clients, flooder, 400)
		c.keepListing(ctx, t, &clients, bystander, 2)
		clients.Wait()
	})
}

// testFromClusterAfterRotation compares what is fetched with what the node has.
func (c *cluster) testFromClusterAfterRotation(t *testing.T) {
	harness.Eventually(t, patience, "the rotated files and the previous run are fetched", func() error {
		c.Run(t, "rm -rf /run/kept")
		c.reportFromCluster(t, admin, "--keep=/run/kept")
		const count = ` | grep -c 'Failed calling webhook, failing closed'`
		got, want := c.Run(t, "zcat --force /run/kept/nodes/node1/pods/*/kube-apiserver/*"+count), c.countInLog(t, "Failed calling webhook, failing closed")
		if got != fmt.Sprint(want) {
			return fmt.Errorf("%s failures were fetched, and the node has %d", got, want)
		}
		t.Logf("%s failures in:\n%s", got, c.Run(t, "find /run/kept -type f"))
		return nil
	})
}

type incident struct{ Cause, Culprit string }

func (c *cluster) reportFromCluster(t *testing.T, kubeconfig, flags string) []incident {
	t.Helper()
	output := c.Run(t, "HOME=/run/home /run/exporter report --from-cluster --format=json --kubeconfig="+kubeconfig+" "+flags+" 2>/run/report.err || { cat /run/report.err; false; }")
	var report struct {
		Verdict   struct{ Summary string }
		Incidents []incident
	}
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		t.Fatal(err)
	}
	t.Logf("%s\n%s", c.Run(t, "cat /run/report.err"), report.Verdict.Summary)
	return report.Incidents
}

// expectCulprit causes the fault again if need be, as a rotation or a busy machine may hide it once.
func (c *cluster) expectCulprit(t *testing.T, kubeconfig, cause, culprit string, fault func()) {
	t.Helper()
	harness.Run(t, "cp", harness.ExporterBinary(t), c.Path("/run/exporter"))
	harness.Eventually(t, patience, "the report names "+culprit, func() error {
		fault()
		if got := c.reportFromCluster(t, kubeconfig, ""); !slices.Contains(got, incident{cause, culprit}) {
			return fmt.Errorf("its incidents are %v", got)
		}
		return nil
	})
}

func (c *cluster) token(t *testing.T, namespace, account string) string {
	t.Helper()
	in := kubectl + "--namespace " + namespace
	return c.Run(t, in+" create serviceaccount "+account+" >/dev/null\n"+in+" create token "+account)
}

// keepListing holds so many requests open until the context ends.
func (c *cluster) keepListing(ctx context.Context, t *testing.T, running *sync.WaitGroup, token string, open int) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(harness.ReadFile(t, c.Path("/etc/kubernetes/pki/ca.crt"))))
	transport := c.Client.Transport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.ForceAttemptHTTP2 = &tls.Config{RootCAs: roots}, true
	transport.DisableKeepAlives, transport.MaxConnsPerHost = false, 8
	t.Cleanup(transport.CloseIdleConnections)
	for range open {
		running.Go(func() {
			for ctx.Err() == nil {
				request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server+"/api/v1/namespaces/kube-public/configmaps?limit=500", nil)
				request.Header.Set("Authorization", "Bearer "+token)
				response, err := transport.RoundTrip(request)
				if err == nil {
					_, _ = io.Copy(io.Discard, response.Body)
					_ = response.Body.Close()
				}
				if err != nil || response.StatusCode != http.StatusOK {
					time.Sleep(time.Second)
				}
			}
		})
	}
}
