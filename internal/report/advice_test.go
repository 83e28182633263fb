package report_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestAdviceFitsTheCase(t *testing.T) {
	for name, c := range map[string]struct {
		want named
		// says must be in the incident's words, and never in none of them.
		says, never string
	}{
		"upstream/r2-conversion-strategy-none": {named{catalog.ConversionWebhook, "Truck.fleet.example.com"}, "Leave the CRD as it is", "None"},
		"upstream/r2-etcd-full-commands":       {named{catalog.EtcdFull, ""}, "compact --physical", "defrag --cluster"},
		"upstream/r2-kine-disk-full":           {named{catalog.EtcdFull, ""}, "disk", "etcdctl"},
		"upstream/r2-k3s-etcd-disk-full":       {named{catalog.EtcdFull, "/var/lib/rancher/k3s/server/db/etcd/member/snap/db"}, "no space left on device", "alarm disarm"},
		"field/etcd-address-gone":              {named{catalog.BadConfiguration, "10.20.0.11:2380"}, "10.20.0.11:2380", "restore a snapshot"},
		"upstream/r2-flowschema-1.28":          {named{catalog.ExpensiveLists, "system:serviceaccount:shop:indexer"}, "flowcontrol.apiserver.k8s.io/v1beta3", "k8s.io/v1\n"},
		"upstream/r2-flowschema-impersonation": {named{catalog.ExpensiveLists, "u-b4qkhsnliz"}, `{name: "u-b4qkhsnliz"}`, `{name: "system:serviceaccount`},
		"upstream/r2-flowschema-masters":       {named{catalog.ExpensiveLists, "system:admin"}, "exempts the group system:masters", "kind: FlowSchema"},
		"upstream/r2-flowschema-write-loop":    {named{catalog.WriteLoop, "system:serviceaccount:a:syncer"}, "limits no rate", "kind: FlowSchema"},
		"upstream/r2-k0s-kine-colored":         {named{catalog.StorageSlow, ""}, "slow SQL statement 8 times", "etcdctl"},
		"upstream/r2-kine-colored":             {named{catalog.StorageSlow, ""}, "slow SQL statement 8 times", "etcdctl"},
		"upstream/r2-kine-json":                {named{catalog.StorageSlow, ""}, "slow SQL statement 8 times", "etcdctl"},
		"upstream/r2-undecryptable-1.37":       {named{catalog.Encryption, ""}, "/registry/secrets/shop/db", "kubectl delete"},
		"upstream/r2-etcd-bbolt-panic":         {named{catalog.EtcdCorrupt, ""}, "assertion failed", "again as"},
		"upstream/r2-unknown-flag":             {named{catalog.BadConfiguration, "--insecure-port"}, "unknown flag: --insecure-port", "just before its end"},
		"upstream/r2-k3s-shutdown-request":     {named{catalog.BadConfiguration, "/etc/k3s/audit.yaml"}, "loading audit policy file", "kubectl describe pod"},
	} {
		r := reportOn(t, nil, testlog.Root(t, "testdata", "cases", name+".log"))
		if got := alarms(r); len(got) != 1 || got[0] != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
			continue
		}
		i := r.Incidents[0]
		if words := strings.Join([]string{i.Summary, i.Evidence[0].Text, i.Next, i.Command}, "\n"); !strings.Contains(words, c.says) || strings.Contains(words, c.never) {
			t.Errorf("%s: want %q and no %q in:\n%s", name, c.says, c.never, words)
		}
	}
}

func TestNoCommandHasAStandIn(t *testing.T) {
	for audience, path := range map[catalog.Audience]string{catalog.Site: "cases/upstream/r2-flowschema-impersonation.log", catalog.Public: "incidents/list-storm"} {
		if i := reportOn(t, privacy.New(audience), testlog.Root(t, "testdata", path)).Incidents[0]; i.Command != "" || !strings.Contains(i.Next, "To learn it") {
			t.Errorf("%s: %s\n%s", path, i.Next, i.Command)
		}
	}
}

func TestWhatIsNoIncidentIsAFindingOrNothing(t *testing.T) {
	for path, want := range map[string][]string{
		"cases/upstream/r2-k3s-traces-advice.log":  {"Found well:", "`v: 2`"},
		"cases/upstream/r2-crd-deletion-stuck.log": {"widgets.example.com"},
		"cases/upstream/r2-watch-client-gone.log":  {"Healthy:"},
		"incidents/pods-denied":                    {"A ResourceQuota keeps the workload ingest/web", "PodSecurity keeps the workload pricing/web"},
	} {
		r := reportOn(t, nil, testlog.Root(t, "testdata", path))
		for _, words := range want {
			if text := strings.Join(strings.Fields(textOf(t, r)), " "); len(r.Incidents) > 0 || !strings.Contains(text, words) {
				t.Errorf("%s: want %q and no incident in %.600s", path, words, text)
			}
		}
	}
}

func TestAnIncidentHasItsPodsItsEffectsAndWhatChanged(t *testing.T) {
	of := func(name string) diagnosis.Incident {
		return reportOn(t, nil, testlog.Root(t, "testdata", "incidents", name)).Incidents[0]
	}
	// The DaemonSet has a pod on each of 36 nodes.
	if pods := of("daemonset-flood").Instances; len(pods) != 36 || !strings.HasPrefix(pods[0].Pod, "config-syncer-") || pods[0].Node == "" {
		t.Errorf("instances: %+v", pods)
	}
	if effects := of("leases-lost").Effects; len(effects) != 2 || effects[0].Kind != catalog.LostLease || effects[1].Kind != catalog.LostLease {
		t.Errorf("effects: %+v", effects)
	}

	hook := func(user string, at float64) string {
		return strings.NewReplacer(`"namespace":"shop",`, `"apiGroup":"admissionregistration.k8s.io",`).Replace(
			request{user: user, verb: "update", resource: "validatingwebhookconfigurations", name: "guard"}.audited(after(at)))
	}
	failure := func(at float64) string {
		return strings.Replace(request{user: "a", verb: "create", resource: "pods", code: 500}.audited(after(at)), `"code"`, `"message":"Internal error occurred: failed calling webhook \"h\": EOF","code"`, 1)
	}
	path := filepath.Join(t.TempDir(), "audit.log")
	testlog.Must(t, os.WriteFile(path, []byte(every(30, 0, 20, func(at float64) string { return hook(account("injector"), at) })+hook("ann", 598)+every(1, 600, 20, failure)), 0o600))
	if changes := reportOn(t, nil, path).Incidents[0].Changes; len(changes) != 1 || changes[0].User != "ann" || changes[0].Object != "guard" || !changes[0].Time.Equal(after(598)) {
		t.Errorf("changes: %+v", changes)
	}
}

func TestTroubleToComeIsAWarning(t *testing.T) {
	call := func(release string) string {
		return strings.Replace(request{user: "ann", verb: "list", resource: "olds"}.audited(after(60)), `"annotations":{`, `"annotations":{"k8s.io/deprecated":"true","k8s.io/removed-release":"`+release+`",`, 1)
	}
	size := func(hour, megabytes float64) string {
		return etcdLine(hour*3600, "info", "finished scheduled compaction", fmt.Sprintf(`,"took":"9ms","current-db-size-bytes":%.0f`, megabytes*1e6))
	}
	for _, c := range []struct{ log, want string }{
		{call("1.29"), "removed_api"}, {call("1.32"), ""},
		// With 2,147 MB as the quota, 100 MB in twelve hours leave five days, and 10 MB two months.
		{size(0, 1000) + size(12, 1100), "etcd_filling_up"}, {size(0, 1000) + size(12, 1010), ""}, {size(0, 1000) + size(1, 1100), ""},
	} {
		dir := t.TempDir()
		for name, log := range map[string]string{"kube-apiserver.log": start(0, "v1.28.13"), "other.log": c.log} {
			testlog.Must(t, errors.Join(os.WriteFile(filepath.Join(dir, name), []byte(log), 0o600), os.Chtimes(filepath.Join(dir, name), after(5e4), after(5e4))))
		}
		r, got := reportOn(t, nil, filepath.Join(dir, "kube-apiserver.log"), filepath.Join(dir, "other.log")), ""
		if r.Reaches(catalog.Warning) {
			got = r.Findings[0].Kind
		}
		wantEqual(t, c.log, got, c.want)
	}
}
