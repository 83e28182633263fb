// Package manifests checks deploy/ with the programs that will read it. It needs no privileges.
package manifests

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// operatorModule holds the Prometheus operator's CRDs. It is downloaded, never compiled.
const operatorModule = "github.com/prometheus-operator/prometheus-operator@v0.85.0"

var chart = harness.RepoPath("deploy", "helm", "apiserver-log-exporter")

// object is a Kubernetes object as the apiserver returned it.
type object struct {
	Kind     string
	Metadata struct {
		Namespace string
		Labels    harness.Labels
	}
	Spec json.RawMessage
	Data map[string]string
}

// cluster is an apiserver that knows the operator's kinds.
type cluster struct{ *harness.APIServer }

func startCluster(t *testing.T) cluster {
	t.Helper()
	module := decode[struct{ Dir string }](t, harness.Run(t, "go", "-C", t.TempDir(), "mod", "download", "-json", operatorModule))
	c := cluster{harness.StartAPIServer(t, harness.CurrentAPIServer)}
	t.Setenv("KUBECONFIG", c.Kubeconfig)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	for _, kind := range []string{"podmonitors", "prometheusrules", "scrapeconfigs", "alertmanagerconfigs"} {
		crd := filepath.Join(module.Dir, "example", "prometheus-operator-crd", "monitoring.coreos.com_"+kind+".yaml")
		harness.Run(t, "kubectl", "create", "--filename", crd)
		harness.Eventually(t, patience, kind+" are served", func() error {
			return exec.Command("kubectl", "get", kind).Run()
		})
	}
	harness.Run(t, "kubectl", "create", "namespace", "monitoring")
	// The controller manager would make this account, and no pod is admitted without it.
	harness.Run(t, "kubectl", "create", "serviceaccount", "default", "--namespace=kube-system")
	return c
}

func dryRunArgs(t *testing.T, manifest string) []string {
	t.Helper()
	file := harness.WriteFile(t, filepath.Join(t.TempDir(), "manifest.yaml"), manifest)
	return []string{"create", "--dry-run=server", "--validate=strict", "--output=json", "--filename", file}
}

// dryRun returns the objects as the apiserver would store them. A refusal fails the test.
func (cluster) dryRun(t *testing.T, manifest string) []object {
	t.Helper()
	var objects []object
	decoder := json.NewDecoder(strings.NewReader(harness.Run(t, "kubectl", dryRunArgs(t, manifest)...)))
	for decoder.More() {
		var o object
		if err := decoder.Decode(&o); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, o)
	}
	return objects
}

// refusal returns what kubectl says about a manifest that has to be refused.
func (cluster) refusal(t *testing.T, manifest string) string {
	t.Helper()
	output, err := exec.Command("kubectl", dryRunArgs(t, manifest)...).CombinedOutput()
	if err == nil {
		t.Error("the apiserver accepted the manifest")
	}
	return string(output)
}

func renderChart(t *testing.T, flags ...string) string {
	t.Helper()
	return harness.Run(t, "helm", append([]string{"template", "apiserver-log-exporter", chart, "--namespace=monitoring"}, flags...)...)
}

func staticPod(t *testing.T) string {
	t.Helper()
	return harness.ReadFile(t, harness.RepoPath("deploy", "static-pod", "apiserver-log-exporter.yaml"))
}

// patchedAPIServerPod returns the manifest that kubeadm writes with the sidecar's patch.
func patchedAPIServerPod(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("KUBEADM_INIT_DRYRUN_DIR", dir)
	version := strings.TrimSpace(harness.Run(t, "kubeadm", "version", "--output=short"))
	harness.Run(t, "kubeadm", "init", "phase", "control-plane", "apiserver", "--dry-run", "--kubernetes-version", version,
		"--apiserver-advertise-address=192.0.2.1", "--patches", harness.RepoPath("deploy", "kubeadm"))
	return harness.ReadFile(t, filepath.Join(dir, "kube-apiserver.yaml"))
}

func findKind(t *testing.T, objects []object, kind string) object {
	t.Helper()
	for _, o := range objects {
		if o.Kind == kind {
			return o
		}
	}
	t.Fatalf("there is no %s", kind)
	return object{}
}

func decode[T any, Text ~string | ~[]byte](t *testing.T, text Text) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func encode[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
