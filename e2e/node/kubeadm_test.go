// Package node installs the exporter on a real node, with the commands in docs/install.md.
package node

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const (
	exporterProgram  = "/apiserver-log-exporter"
	apiserverProgram = "kube-apiserver"
)

// TestKubeadmNode follows one node through the exporter's whole life. Each step builds on the last.
func TestKubeadmNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	original := c.waitForAPIServerPod(t, "is ready", allReady).Spec.Containers
	c.registerDeadWebhook(t)
	step := func(name string, run func(*testing.T)) {
		if !t.Run(name, run) {
			t.FailNow()
		}
	}

	step("build the image", func(t *testing.T) {
		c.makeImage(t, "VERSION=1.0.0")
		c.failWebhook(t, 3) // Before any exporter exists: the backlog counts too.
	})

	step("report --from-cluster with the least rights", c.testFromClusterWithLeastRights)

	step("the chart on a node that nobody prepared", c.testChart)

	step("static pod", func(t *testing.T) {
		apiserver := pid(t, c.Sandbox, apiserverProgram)
		c.follow(t, "Prepare each node")
		c.follow(t, "Install the static pod")
		c.expectTotals(t)
		c.checkContainer(t, "1.0.0")
		c.expectAPIServerUntouched(t, apiserver)
		c.follow(t, "Remove the static pod")
		c.waitForNoPod(t, "apiserver-log-exporter")
	})

	step("the first release's static pod", c.installFirstRelease)

	step("install the sidecar while its port is taken", func(t *testing.T) {
		c.deletedTraces = c.countInLog(t, requestTrace)
		c.replaceAPIServerPod(t, "Install the sidecar")
		patched := c.waitForAPIServerPod(t, "serves beside a crashing sidecar", func(p pod) bool {
			return p.Status.Phase == "Running" && p.status("kube-apiserver").Ready && p.status("log-exporter").RestartCount > 0
		}).Spec.Containers
		if first := patched[0]; first.Name != "kube-apiserver" || !slices.Equal(first.Command, original[0].Command) {
			t.Errorf("the first container is %+v, want %+v", first, original[0])
		}
		c.failWebhook(t, 5)
		c.expectTotals(t)
	})

	step("the sidecar takes over the first release's totals", func(t *testing.T) {
		// The kubelet would delete the replaced pod's log soon. Without it, only the state has the first failures.
		c.Run(t, "ls -dt "+apiserverLogs+" | tail -n +2 | xargs --no-run-if-empty rm -rf")
		c.follow(t, "Remove the static pod")
		c.waitForNoPod(t, "apiserver-log-exporter")
		c.waitForAPIServerPod(t, "is ready", allReady)
		c.stallEtcd(t)
		c.expectTotals(t)
		c.expectTraces(t)
		c.checkContainer(t, "1.0.0")
	})

	step("rotation", func(t *testing.T) {
		// The kubelet compresses a file at the rotation after the one that renamed it.
		compressed := func() int { return strings.Count(c.Run(t, "ls "+apiserverLogs)+"\n", ".gz\n") }
		want := compressed() + 2
		harness.Eventually(t, patience, "the kubelet rotates twice while failures are logged", func() error {
			c.failWebhook(t, 60)
			if got := compressed(); got < want {
				return fmt.Errorf("%d compressed files, want %d", got, want)
			}
			return nil
		})
		c.stallEtcd(t)
		c.expectTotals(t)
		c.expectTraces(t)
	})

	step("the apiserver is killed", func(t *testing.T) {
		exporter := pid(t, c.Sandbox, exporterProgram)
		c.failWebhook(t, 7)
		kill(t, c.Sandbox, apiserverProgram)
		c.apiserverStarts++
		c.waitForAPIServer(t)
		c.failWebhook(t, 11)
		c.stallEtcd(t)
		c.expectTotals(t)
		c.expectTraces(t)
		if now := pid(t, c.Sandbox, exporterProgram); now != exporter {
			t.Errorf("the exporter restarted with the apiserver: pid %s, was %s", now, exporter)
		}
	})

	step("report --from-cluster after rotations and a restart", c.testFromClusterAfterRotation)

	step("the sidecar is killed", func(t *testing.T) {
		apiserver := pid(t, c.Sandbox, apiserverProgram)
		c.failWebhook(t, 13)
		kill(t, c.Sandbox, exporterProgram)
		c.failWebhook(t, 17)
		c.expectTotals(t)
		c.expectTraces(t)
		c.expectAPIServerUntouched(t, apiserver)
	})

	step("upgrade the sidecar", func(t *testing.T) {
		c.makeImage(t, "VERSION=2.0.0 IMAGE=localhost/apiserver-log-exporter:next")
		c.replaceAPIServerPod(t, "Upgrade the sidecar")
		c.failWebhook(t, 19)
		c.expectTotals(t)
		c.checkContainer(t, "2.0.0")
	})

	step("add the audit log", func(t *testing.T) {
		c.replaceAPIServerPod(t, "Add the audit log")
		c.failWebhook(t, 2)
		c.Run(t, kubectl+"create configmap audited --namespace kube-public")
		c.expectTotals(t)
		c.expectMetric(t, `apiserverlog_log_up{log="audit"}`, 1)
		c.expectMetric(t, `apiserverlog_user_writes_total{group="",resource="configmaps",user="(person)"}`, 1)
	})

	step("report --from-cluster with an audit log", c.testFromCluster)

	step("the sidecar's image is lost", func(t *testing.T) {
		apiserver := pid(t, c.Sandbox, apiserverProgram)
		c.Run(t, "ctr --namespace k8s.io images remove --sync localhost/apiserver-log-exporter:next")
		kill(t, c.Sandbox, exporterProgram)
		c.waitForAPIServerPod(t, "serves without its sidecar", func(p pod) bool {
			return p.status("kube-apiserver").Ready && p.status("log-exporter").State.Waiting.Reason == "ErrImageNeverPull"
		})
		c.expectAPIServerUntouched(t, apiserver)
	})

	step("remove the sidecar", func(t *testing.T) {
		c.replaceAPIServerPod(t, "Remove the sidecar")
		restored := c.waitForAPIServerPod(t, "is ready", allReady).Spec.Containers
		if fmt.Sprint(restored) != fmt.Sprint(original) {
			t.Errorf("the containers are %+v, want %+v", restored, original)
		}
	})
}

func allReady(p pod) bool {
	return !slices.ContainsFunc(p.Spec.Containers, func(c container) bool { return !p.status(c.Name).Ready })
}

// waitForNoPod asks the runtime, since a mirror pod can outlive its containers or the reverse.
func (c *cluster) waitForNoPod(t *testing.T, name string) {
	t.Helper()
	harness.Eventually(t, patience, "the pod "+name+" stops", func() error {
		_, err := c.Try(fmt.Sprintf(`for id in $(ctr --namespace k8s.io containers list --quiet 'labels."io.kubernetes.pod.name"==%s-node1'); do
			if ctr --namespace k8s.io tasks ps $id; then exit 1; fi; done`, name))
		return err
	})
}

func (c *cluster) expectAPIServerUntouched(t *testing.T, was string) {
	t.Helper()
	c.waitForAPIServer(t)
	if now := pid(t, c.Sandbox, apiserverProgram); now != was {
		t.Errorf("the apiserver restarted: pid %s, was %s", now, was)
	}
}

// checkContainer holds the running exporter to what docs/install.md promises about it.
func (c *cluster) checkContainer(t *testing.T, version string) {
	t.Helper()
	exporter := pid(t, c.Sandbox, exporterProgram)
	checkConfined(t, c.Sandbox, exporter)
	if ids := c.Run(t, "stat --format %u:%g /proc/"+exporter); ids != "65534:0" {
		t.Errorf("the exporter runs as %s", ids)
	}
	if options := mountOptions(t, c.Sandbox, exporter, "/var/log/pods"); !strings.HasPrefix(options, "ro") {
		t.Errorf("the logs are mounted %s", options)
	}
	cgroup := "/proc/" + exporter + "/root/sys/fs/cgroup/"
	if limit := c.Run(t, "cat "+cgroup+"memory.max || cat "+cgroup+"memory/memory.limit_in_bytes"); limit != fmt.Sprint(256<<20) {
		t.Errorf("the memory limit is %s bytes, want 256Mi", limit)
	}
	if c.podAddress == "" {
		checkBoundToNodeAddress(t, c.Sandbox)
	}
	scrape, err := c.Scrape()
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(scrape, `version="`+version+`"`) {
		t.Errorf("build_info lacks version %s:\n%s", version, scrape)
	}
}
