// Package fetch runs report --from-cluster with a real kubectl.
package fetch

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const (
	// The captures webhook-down and healthy-busy lie within these times.
	webhookDown      = "--since=2026-12-27T00:17:30Z"
	healthy          = "--since=2026-12-27T00:02:10Z"
	beforeItsRestart = "--until=2026-12-27T00:02:40Z"
	webhook          = "images.policy.infra.example"

	traced  = `I1227 00:02:07.500000   15398 flags.go:64] FLAG: --v="2"` + "\n"
	audited = `, "args": ["--audit-policy-file=/p", "--audit-log-path", "/audit/audit.log"], "volumeMounts": [{"name": "audit", "mountPath": "/audit/"}]`
)

type report struct {
	Verdict   struct{ Status, Summary string }
	Incidents []struct{ Cause, Culprit string }
	Skipped   []string `json:"skipped_files"`
	Since     time.Time
	Totals    struct{ Records int }
}

func command(t *testing.T, program string, args ...string) (cmd *exec.Cmd, temporary string) {
	t.Helper()
	cmd, temporary = exec.Command(program, args...), t.TempDir()
	cmd.Env = []string{"PATH=" + filepath.Dir(harness.Tool(t, "kubectl")), "HOME=" + t.TempDir(), "TMPDIR=" + temporary}
	return cmd, temporary
}

func run(t *testing.T, args ...string) (r report, stderr string, err error) {
	t.Helper()
	cmd, temporary := command(t, harness.ExporterBinary(t), append([]string{"report", "--format=json"}, args...)...)
	var said strings.Builder
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &r)
	}
	expectFiles(t, temporary)
	return r, said.String(), err
}

func (a *api) report(t *testing.T, args ...string) (report, string) {
	t.Helper()
	r, stderr, err := run(t, append(args, "--from-cluster", "--kubeconfig="+a.start(t))...)
	if err != nil {
		t.Fatalf("%v\n%s", err, stderr)
	}
	if len(a.requests("GET ")) != len(a.requests("")) {
		t.Errorf("not every request only reads: %q", a.requests(""))
	}
	return r, stderr
}

func expectFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, path)
		}
		return err
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%s holds %q (%v), want %q", dir, got, err, want)
	}
}

func expectText(t *testing.T, text string, want ...string) {
	t.Helper()
	for _, phrase := range want {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

func healthyNode(t *testing.T) *api {
	t.Helper()
	a := &api{
		pods:   []string{pod("kube-apiserver-a", "a", "kube-apiserver", audited, "")},
		logs:   map[string]string{"kube-apiserver-a": stamped(traced+captured(t, "healthy-busy/apiserver"), "")},
		varLog: t.TempDir(),
	}
	harness.WriteFile(t, a.varLog+"/a/kube/audit.log", captured(t, "healthy-busy/audit"))
	return a
}

func TestWhatIsNotReadIsNamedAndNeverHealthy(t *testing.T) {
	second := pod("kube-apiserver-b", "b", "kube-apiserver", "", "")
	for name, test := range map[string]struct {
		change func(*api)
		want   string
	}{
		"nothing":           {func(*api) {}, ""},
		"a node that hangs": {func(a *api) { a.pods, a.hangs = append(a.pods, second, pod("etcd-b", "b", "etcd", "", "")), "-b/" }, "b: the log of etcd-b was not read in full: no answer for 3s"},
		"a node with no pod": {func(a *api) { a.nodes = []string{`{"metadata": {"name": "b"}}`} },
			"b: the log of kube-apiserver was not read in full: the node has no such pod"},
		"an error with the status 200": {func(a *api) {
			a.pods, a.logs["kube-apiserver-b"] = append(a.pods, second), "unable to retrieve container logs for containerd://1"
		}, "unable to retrieve"},
		"rotated lines out of reach": {func(a *api) {
			a.pods = append(a.pods, pod("etcd-b", "b", "etcd", "", `, "state": {"running": {"startedAt": "2026-12-01T00:00:00Z"}}`))
			a.logs["etcd-b"] = stamped(captured(t, "webhook-down/etcd"), "")
		}, "its earlier lines were rotated"},
		"an apiserver that does not run": {func(a *api) {
			a.pods[0] = pod("kube-apiserver-a", "a", "kube-apiserver", audited, `, "state": {"waiting": {"reason": "CrashLoopBackOff"}}`)
		}, "its container is not running"},
		"no right to the audit log": {func(a *api) { a.varLog = "" }, "a: the audit log was not read in full: the kubelet's /logs/ cannot be read"},
		"an audit log outside /var/log": {func(a *api) {
			a.pods[0] = strings.Replace(a.pods[0], "/var/log/kube", "/var/lib/rancher/rke2/server/logs", 1)
		},
			"not below the node's /var/log"},
		"names that are no names": {func(a *api) { a.pods = append(a.pods, pod("--server=x", "../\u200e..", "etcd", "", "")) }, "its name is not one that Kubernetes allows"},
	} {
		t.Run(name, func(t *testing.T) {
			a, kept := healthyNode(t), filepath.Join(t.TempDir(), "ticket")
			test.change(a)
			fetched, stderr := a.report(t, healthy, beforeItsRestart, "--keep="+kept, "--request-timeout=3s")
			harness.Run(t, "tar", "-czf", kept+".tgz", "-C", kept, ".")
			again, _, err := run(t, healthy, beforeItsRestart, kept+".tgz")
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range []report{fetched, again} {
				if isHealthy := r.Verdict.Status == "healthy"; isHealthy != (test.want == "") {
					t.Errorf("the verdict is %+v", r.Verdict)
				}
				expectText(t, strings.Join(r.Skipped, "\n"), test.want)
			}
			expectText(t, stderr, test.want)
			if asked := a.requests("-b/"); a.hangs != "" && len(asked) != 1 {
				t.Errorf("a node that hangs was asked %q", asked)
			}
		})
	}
}

func TestThePreviousRunIsReadWithoutTheKubeletsFiles(t *testing.T) {
	a := &api{
		pods: []string{pod("kube-apiserver-a", "a", "kube-apiserver", "", `, "restartCount": 3, "lastState": {"terminated": {"finishedAt": "2026-12-27T00:19:00Z"}}`)},
		logs: map[string]string{
			"previous kube-apiserver-a": stamped(captured(t, "webhook-down/apiserver"), ""),
			"kube-apiserver-a":          stamped("I1227 00:19:01.000000 1 server.go:147] Version: v1.33.4\n", ""),
		},
	}
	kept := filepath.Join(t.TempDir(), "ticket")
	r, stderr := a.report(t, webhookDown, "--keep="+kept)
	expectText(t, r.Verdict.Summary, webhook)
	expectText(t, stderr, "going on without any rotated files")
	const folder = "nodes/a/pods/kube-system_kube-apiserver-a_abc/kube-apiserver/"
	expectFiles(t, kept, folder+"2.log", folder+"3.log")
}

func TestSinceAndUntilBoundWhatIsFetched(t *testing.T) {
	// The node is eight hours behind UTC, and names its rotated files so.
	const (
		live   = "2026-12-26T16:19:00.000000-08:00 "
		line   = "I1227 00:19:00.000000 1 alloc.go:328] allocated clusterIPs\n"
		folder = "pods/kube-system_kube-apiserver-a_abc/kube-apiserver/"
	)
	etcd := stamped(captured(t, "webhook-down/etcd"), "")
	a := &api{
		pods:   []string{pod("kube-apiserver-a", "a", "kube-apiserver", audited, ""), pod("etcd-a", "a", "etcd", "", "")},
		logs:   map[string]string{"kube-apiserver-a": live + line, "etcd-a": strings.Repeat("2026-12-26T01:00:00.000000Z {}\n", 20_000) + etcd},
		varLog: t.TempDir(),
	}
	for name, content := range map[string]string{
		folder + "0.log":                         live + "stderr F " + line,
		folder + "0.log.20261226-161859":         stamped(captured(t, "webhook-down/apiserver"), "stderr F "),
		folder + "0.log.20261226-150000.gz":      "too old",
		"kube/audit-2026-12-26T23-00-00.000.log": "too old",
		"kube/audit-2026-12-27T00-30-00.000.log": captured(t, "webhook-down/audit"),
		"kube/audit.log":                         "too new",
		"kube/other.log":                         "not ours",
	} {
		harness.WriteFile(t, filepath.Join(a.varLog, "a", name), content)
	}
	kept := filepath.Join(t.TempDir(), "ticket")
	r, _ := a.report(t, webhookDown, "--until=2026-12-27T00:20:00Z", "--keep="+kept)
	expectText(t, r.Verdict.Summary, webhook)
	const etcdLog = "nodes/a/pods/kube-system_etcd-a_abc/etcd/0.log"
	expectFiles(t, kept, "nodes/a/audit/audit-2026-12-27T00-30-00.000.log", etcdLog, "nodes/a/"+folder+"0.log", "nodes/a/"+folder+"0.log.20261226-161859")
	if harness.ReadFile(t, filepath.Join(kept, etcdLog)) != etcd {
		t.Error("etcd's log is not just its lines of that day")
	}
}

func TestWithoutSinceTheWindowIsAnHourOrTheClustersLife(t *testing.T) {
	now := time.Now().UTC()
	for age, want := range map[time.Duration]time.Duration{24 * time.Hour: time.Hour, 10 * time.Minute: 10 * time.Minute} {
		a := &api{
			pods:  []string{pod("kube-apiserver-a", "a", "kube-apiserver", "", "")},
			nodes: []string{`{"metadata": {"name": "a", "creationTimestamp": "` + now.Add(-age).Format(time.RFC3339) + `"}}`},
			logs:  map[string]string{"kube-apiserver-a": now.Format(time.RFC3339+" I0102 15:04:05.000000") + " 1 alloc.go:328] allocated clusterIPs\n"},
		}
		if r, _ := a.report(t); r.Since.Sub(now.Add(-want)).Abs() > 10*time.Minute {
			t.Errorf("for a cluster of %s the window begins at %s, and now is %s", age, r.Since, now)
		}
	}
}

func TestAQuietApiserverIsNoGap(t *testing.T) {
	a := healthyNode(t)
	a.logs["kube-apiserver-a"] = stamped(traced+"I1227 00:02:07.600000 1 server.go:147] Version: v1.33.4\n", "")
	if r, _ := a.report(t, healthy, beforeItsRestart); r.Verdict.Status != "healthy" {
		t.Errorf("the verdict is %+v", r.Verdict)
	}
}

func TestKopsHasEtcdsLinesAmongItsManagers(t *testing.T) {
	etcd := captured(t, "healthy-busy/etcd")
	records := func(container, name, log string) int {
		a := healthyNode(t)
		a.label, a.pods, a.logs[name] = "k8s-app", append(a.pods, pod(name, "a", container, "", "")), stamped(log, "")
		a.varLog, a.pods[0] = "", pod("kube-apiserver-a", "a", "kube-apiserver", "", "")
		r, _ := a.report(t, "--since=2026-12-27T00:02:00Z")
		if len(r.Skipped) > 0 || len(a.requests(name+"/log?container="+container)) == 0 {
			t.Errorf("%s was not read: %q", name, r.Skipped)
		}
		return r.Totals.Records
	}
	const manager = "W1227 00:02:06.000000 1 controller.go:161] unexpected error running etcd cluster reconciliation loop\n"
	if got, want := records("etcd-manager", "etcd-manager-main-a", manager+etcd), records("etcd", "etcd-a", etcd); got != want || want == 0 {
		t.Errorf("%d records with the manager's line, and %d without", got, want)
	}
}

func TestErrorsSayWhatToDo(t *testing.T) {
	for name, test := range map[string]struct {
		api  *api
		flag string
		want []string
	}{
		"a wrong context":   {&api{}, "--context=typo", []string{"typo", "kubectl config get-contexts"}},
		"an API that hangs": {&api{hangs: "/"}, "--request-timeout=3s", []string{"no answer for 3s", "tar czf"}},
		"a folder in use":   {&api{}, "--keep=" + t.TempDir(), []string{"--keep", "exists"}},
		"k3s":               {&api{version: "v1.34.1+k3s1"}, healthy, []string{"journalctl -u k3s", "--since @1798328830"}},
		"EKS": {&api{version: "v1.34.1-eks-113cf36", cluster: "arn:aws:eks:eu-west-1:123456789012:cluster/shop"}, healthy,
			[]string{"--region=eu-west-1 --log-group-name /aws/eks/shop/cluster --start-time 1798328830000", "provider's support"}},
		"EKS with an odd name": {&api{version: "v1.34.1-eks-113cf36", cluster: "arn:aws:eks:x:1:cluster/$(id)"}, healthy, []string{"/aws/eks/CLUSTER/cluster"}},
		"GKE": {&api{version: "v1.34.1-gke.1000", cluster: "gke_acme_europe-west1-b_shop"}, healthy,
			[]string{`cluster_name=shop AND timestamp>="2026-12-26T23:47:10Z"' --project=acme`}},
		"another kind": {&api{version: "v1.34.1"}, healthy, []string{"no pod of kube-apiserver"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, stderr, err := run(t, "--from-cluster", "--kubeconfig="+test.api.start(t), test.flag)
			if err == nil {
				t.Error("it succeeded")
			}
			expectText(t, stderr, test.want...)
		})
	}
	t.Run("no kubectl", func(t *testing.T) {
		cmd, _ := command(t, harness.ExporterBinary(t), "report", "--from-cluster", "--kubeconfig="+new(api).start(t))
		cmd.Env = append(cmd.Env, "PATH="+t.TempDir())
		out, _ := cmd.CombinedOutput()
		expectText(t, string(out), "kubectl is not on the PATH")
	})
}

func TestAnInterruptLeavesNoLogBehind(t *testing.T) {
	a := healthyNode(t)
	a.hangs = "/logs/kube/"
	cmd, temporary := command(t, harness.ExporterBinary(t), "report", "--from-cluster", "--kubeconfig="+a.start(t), healthy)
	process := harness.Start(t, cmd)
	harness.Eventually(t, time.Minute, "it has the apiserver's log, and asks for the audit log", func() error {
		if len(a.requests(a.hangs)) == 0 {
			return errors.New("it has not")
		}
		return nil
	})
	if status := process.Stop(); status != 1 {
		t.Errorf("the exit status is %d", status)
	}
	expectFiles(t, temporary)
}

func TestAsAKubectlPlugin(t *testing.T) {
	cmd, _ := command(t, harness.Tool(t, "kubectl"), "apiserver-logs", "--kubeconfig", healthyNode(t).start(t), healthy, beforeItsRestart)
	plugins := t.TempDir()
	if err := os.Symlink(harness.ExporterBinary(t), filepath.Join(plugins, "kubectl-apiserver_logs")); err != nil {
		t.Fatal(err)
	}
	cmd.Env[0] += ":" + plugins
	out, _ := cmd.CombinedOutput()
	expectText(t, string(out), "\nHealthy")
}
