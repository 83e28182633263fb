package node

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/manual"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/sandbox"
)

const (
	kubectl       = "kubectl --kubeconfig /etc/kubernetes/super-admin.conf --cache-dir /run/kubectl --request-timeout 20s "
	image         = "localhost/apiserver-log-exporter:dev"
	apiserverLogs = "/var/log/pods/kube-system_kube-apiserver-*/kube-apiserver"

	// patience bounds every wait. It is far above what an idle machine needs.
	patience = 2 * time.Minute
)

// cluster is a one-node kubeadm cluster in a sandbox.
type cluster struct {
	*sandbox.Sandbox

	// What has been done to the apiserver, and so what the exporter's totals have to be.
	webhookFailures int
	apiserverStarts int
	deletedTraces   int // In the logs of pods that are gone.

	podAddress string // Of an exporter that is not on the node's network.
}

// Scrape returns the metrics of the exporter, wherever it listens.
func (c *cluster) Scrape() (string, error) {
	return harness.Get(c.Client, "http://"+cmp.Or(c.podAddress, sandbox.NodeAddress)+":10470/metrics")
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	for _, tool := range []string{"buildah", "busybox", "containerd", "coredns", "ctr", "etcd", "etcd-3.6", "helm", "ip", "kube-apiserver",
		"kube-controller-manager", "kube-scheduler", "kubeadm", "kubectl", "kubelet", "make", "runc"} {
		harness.Tool(t, tool)
	}
	sandbox.NeedControllers(t, "cpu", "memory", "pids")
	c := &cluster{Sandbox: sandbox.Start(t, harness.ReadFile(t, "testdata/boot.sh")), apiserverStarts: 1}
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := c.Try(`{ grep -vE "kube-(scheduler|controller-manager)" /var/log/kubelet.log | tail -n 15
				tail -n 10 /var/log/pods/*/{log-exporter,kube-apiserver}/*.log; } | cut -c -300`)
			t.Log(logs)
		}
	})
	harness.Eventually(t, 2*patience, "the cluster boots", func() error {
		_, err := os.Stat(c.Path("/run/booted"))
		if err != nil {
			c.Run(t, "true") // Fails at once if the boot script has ended.
		}
		return err
	})
	return c
}

// follow runs the commands under one heading of the manual, and returns their output.
func (c *cluster) follow(t *testing.T, heading string) string {
	t.Helper()
	const shell = "export HOME=/run/home KUBECONFIG=/etc/kubernetes/super-admin.conf IMAGE=" + image + "\n"
	return c.Run(t, shell+manual.Commands(t, "install.md", heading))
}

// replaceAPIServerPod follows a procedure that restarts the apiserver. kubeadm waits for the kubelet
// to report the new pod, and a kubelet that has lost the apiserver several times within minutes
// backs off for one more. A fresh kubelet does not.
func (c *cluster) replaceAPIServerPod(t *testing.T, heading string) {
	t.Helper()
	kill(t, c.Sandbox, "kubelet")
	c.follow(t, heading)
	c.apiserverStarts++
}

// makeImage runs `make image` on the real Dockerfile. In place of the golang image, the builder is
// a shell with this machine's Go mounted into it.
func (c *cluster) makeImage(t *testing.T, settings string) {
	t.Helper()
	harness.Run(t, "go", "-C", harness.RepoPath(), "mod", "download") // The sandbox has no network.
	paths := strings.Split(harness.Run(t, "go", "env", "GOROOT", "GOMODCACHE", "GOCACHE"), "\n")
	flags := fmt.Sprintf("--isolation chroot --pull-never -v %s:/usr/local/go:ro -v %s:/go/mod:ro -v %s:/go/cache", paths[0], paths[1], paths[2])
	c.Run(t, fmt.Sprintf("TMPDIR=/var/tmp make image GO_IMAGE=localhost/golang:e2e IMAGE_FLAGS=%q %s", flags, settings))
}

func (c *cluster) waitForAPIServer(t *testing.T) {
	t.Helper()
	harness.Eventually(t, patience, "the apiserver is ready", func() error {
		_, err := c.Try(kubectl + "get --raw /readyz")
		return err
	})
}

type pod struct {
	Spec struct {
		Containers []container
	}
	Status struct {
		Phase             string
		ContainerStatuses []containerStatus
	}
}

type container struct {
	Name          string
	Command, Args []string
}

type containerStatus struct {
	Name         string
	Ready        bool
	RestartCount int
	State        struct{ Waiting struct{ Reason string } }
}

func (p pod) status(name string) containerStatus {
	for _, status := range p.Status.ContainerStatuses {
		if status.Name == name {
			return status
		}
	}
	return containerStatus{}
}

// waitForAPIServerPod returns the apiserver's mirror pod once it is as described.
func (c *cluster) waitForAPIServerPod(t *testing.T, what string, matches func(pod) bool) pod {
	t.Helper()
	var p pod
	harness.Eventually(t, patience, "the apiserver's pod "+what, func() error {
		output, err := c.Try(kubectl + "get pod kube-apiserver-node1 --namespace kube-system --output json")
		if err != nil {
			return err
		}
		p = pod{}
		if err := json.Unmarshal([]byte(output), &p); err != nil {
			return err
		}
		if !matches(p) {
			return fmt.Errorf("its status is %+v", p.Status)
		}
		return nil
	})
	return p
}
