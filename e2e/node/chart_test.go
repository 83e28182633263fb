package node

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/exposition"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// etcdPod logs where kubeadm's stacked etcd does. The apiserver keeps its external one.
const etcdPod = `
apiVersion: v1
kind: Pod
metadata: {name: etcd, namespace: kube-system}
spec:
  containers:
    - {name: etcd, image: "localhost/etcd:e2e", command: [/bin/etcd, --data-dir=/tmp/data]}
`

func (c *cluster) testChart(t *testing.T) {
	// In place of a pull: the sandbox has no registry.
	c.Run(t, "ctr --namespace k8s.io images import bin/apiserver-log-exporter-image.tar")
	c.Run(t, `flags="--leader-elect=false --secure-port=0 --kubeconfig=/etc/kubernetes/super-admin.conf"
		kube-scheduler $flags &>/var/log/scheduler.log &
		kube-controller-manager $flags --controllers=daemonset,endpointslice,serviceaccount,garbagecollector,root-ca-cert-publisher &>/var/log/controller-manager.log &`)

	if notes := c.follow(t, "Install the chart"); !strings.Contains(notes, "NO ALERT WILL FIRE YET") {
		t.Errorf("the notes do not say that this cluster has no Prometheus operator:\n%s", notes)
	}
	c.expectCheck(t, "traces      off", "not read: etcd's log")
	const findPod = kubectl + "get pods --namespace kube-system --selector app.kubernetes.io/name=apiserver-log-exporter --output jsonpath={..status.podIP}"
	c.podAddress = c.Run(t, findPod)
	c.expectTotals(t)
	c.checkContainer(t, "1.0.0")
	c.testPeersName(t)
	c.expectMetric(t, `apiserverlog_log_up{log="etcd"}`, 0)

	harness.WriteFile(t, c.Path("/etc/kubernetes/manifests/etcd.yaml"), etcdPod)
	c.expectMetric(t, `apiserverlog_log_up{log="etcd"}`, 1)
	c.expectCheck(t, ": etcd's log", "understood  yes", ": the audit log")
	c.Run(t, "rm /etc/kubernetes/manifests/etcd.yaml")

	t.Log(c.follow(t, "Until the next start"))
	c.stallEtcd(t)
	c.expectTraces(t)
	c.Run(t, "printf 0 | "+kubectl+"replace --raw /debug/flags/v --filename -")

	kill(t, c.Sandbox, exporterProgram)
	c.failWebhook(t, 2)
	c.expectTotals(t)

	// A new pod finds the state on a node that nobody has prepared.
	c.Run(t, "test -s /var/lib/apiserver-log-exporter/state")
	c.Run(t, kubectl+"rollout restart --namespace kube-system daemonset/apiserver-log-exporter")
	c.expectCheck(t)
	c.podAddress = c.Run(t, findPod)
	c.expectTotals(t)
	if said := c.Run(t, kubectl+"logs --namespace kube-system daemonset/apiserver-log-exporter"); !strings.Contains(said, "Restored positions and totals") {
		t.Errorf("the new pod began afresh:\n%s", said)
	}

	c.testKeepTracesOn(t)

	c.follow(t, "Remove the chart")
	c.waitForNoExporter(t)
	c.Run(t, "printf 0 | "+kubectl+"replace --raw /debug/flags/v --filename -")
	c.podAddress = ""
	c.Run(t, "rm -r /var/lib/apiserver-log-exporter")
	kill(t, c.Sandbox, "kube-scheduler")
	kill(t, c.Sandbox, "kube-controller-manager")
}

const corefile = `
cluster.local {
	kubernetes {
		kubeconfig /etc/kubernetes/super-admin.conf kubernetes-super-admin@kubernetes
	}
}
`

// testPeersName has the one exporter find itself by the name that the chart gives it. It is silent until it does.
func (c *cluster) testPeersName(t *testing.T) {
	t.Helper()
	isFound := func() error {
		scrape, err := c.Scrape()
		return errors.Join(err, exposition.Expect(scrape, `apiserverlog_peers{state="self"}`, 1), exposition.Expect(scrape, `apiserverlog_peers{state="silent"}`, 0))
	}
	c.expectMetric(t, `apiserverlog_peers{state="silent"}`, 1)
	harness.WriteFile(t, c.Path("/run/Corefile"), corefile)
	c.Run(t, "coredns -conf /run/Corefile &>/var/log/coredns.log &")
	harness.Eventually(t, patience, "the name is found", isFound)

	kill(t, c.Sandbox, "coredns")
	stopped := pid(t, c.Sandbox, exporterProgram)
	c.Run(t, "kill "+stopped+"; while [ -e /proc/"+stopped+" ]; do sleep 0.05; done")
	harness.Eventually(t, patience, "the address is remembered after a restart without DNS", isFound)
}

func (c *cluster) testKeepTracesOn(t *testing.T) {
	t.Helper()
	c.follow(t, "With the chart")
	c.stallEtcd(t)

	kill(t, c.Sandbox, apiserverProgram)
	c.apiserverStarts++
	c.waitForAPIServer(t)
	c.stallEtcd(t)
	c.expectTraces(t)

	// Once for each start, so that it does not undo a verbosity that someone sets by hand.
	said := c.Run(t, "cat /var/log/pods/*/keep-traces-on/*.log")
	if strings.Count(said, "Set the apiserver's verbosity") != 2 {
		t.Errorf("want the verbosity set twice:\n%s", said)
	}
}

// expectCheck wants `check` to succeed, and to say these things in this order.
func (c *cluster) expectCheck(t *testing.T, phrases ...string) {
	t.Helper()
	output := c.follow(t, "Check what it sees")
	t.Log(output)
	for _, phrase := range phrases {
		var found bool
		if _, output, found = strings.Cut(output, phrase); !found {
			t.Fatalf("check does not go on to say %q", phrase)
		}
	}
}

// expectMetric waits until the exporter has this very series, with that value.
func (c *cluster) expectMetric(t *testing.T, series string, want int) {
	t.Helper()
	harness.Eventually(t, patience, "the exporter has "+series, func() error {
		scrape, err := c.Scrape()
		if err != nil {
			return err
		}
		if !strings.Contains(scrape, "\n"+series+" ") {
			return errors.New("there is no such series")
		}
		return exposition.Expect(scrape, series, want)
	})
}

func (c *cluster) waitForNoExporter(t *testing.T) {
	t.Helper()
	harness.Eventually(t, patience, "the exporter stops", func() error {
		if left := pids(t, c.Sandbox, exporterProgram); len(left) > 0 {
			return fmt.Errorf("it runs as %v", left)
		}
		return nil
	})
}
