package decode

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

type counts = map[string]int

// Whatever is unknown or unparsed would be counted too.
var faultsOfCases = map[string]counts{
	"field/bad-flag":                    {"unknown_flag --cloud-config": 3},
	"field/credentials-from-the-future": {"credentials_not_valid_yet": 30},
	"field/etcd-address-gone":           {"cannot_listen 10.20.0.11:2380": 2},
	"field/etcd-clocks-differ":          {"etcd_clocks_differ 9d3b5e71c02a84f6": 12},
	"field/etcd-database-damaged":       {"etcd_database_damaged": 2},
	"field/etcd-full-excerpt":           {"space alarm": 8},
	"field/etcd-member-not-accepted":    {"etcd_member_removed": 3},
	"field/file-missing":                {"file_missing /etc/kubernetes/audit/rules.yaml": 3},
	"field/header-cut-off":              {"admission_webhook limits.guard.example.com": 8},
	"field/kubelet-out-of-reach":        {"kubelet_without_certificate 10.20.0.31:10250": 10},
	"field/pods-out-of-reach":           {"proxy_cannot_reach 10.42.3.17:10250": 7, "proxy_cannot_reach 10.42.5.8:9443": 7},
	"upstream/r2-crd-deletion-stuck":    {"crd_deletion_stuck widgets.example.com": 6},
	"upstream/r2-etcd-bbolt-panic":      {"etcd_database_damaged": 1},
	"upstream/r2-k0s-kine-colored":      {"slow put leases": 8},
	"upstream/r2-k3s-etcd-disk-full":    {"etcd_disk_full /var/lib/rancher/k3s/server/db/etcd/member/snap/db": 2},
	"upstream/r2-k3s-shutdown-request":  {"file_missing /etc/k3s/audit.yaml": 3},
	"upstream/r2-kine-colored":          {"slow put leases": 8},
	"upstream/r2-kine-disk-full":        {"datastore_disk_full": 10},
	"upstream/r2-kine-inline-arguments": {"slow put leases": 8},
	"upstream/r2-kine-json":             {"slow put leases": 8},
	"upstream/r2-undecryptable-1.37":    {"encryption": 12, "encryption /registry/secrets/shop/db": 12},
	"upstream/r2-unknown-flag":          {"unknown_flag --insecure-port": 1},
	"upstream/r2-watch-client-gone":     {},
}

func TestFaultsOfTheCases(t *testing.T) {
	for name, want := range faultsOfCases {
		log := testlog.Case(t, name)
		for _, log := range []string{log, regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(log, "")} {
			if got := faultsOf(log); !maps.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
		}
	}
}

func TestTheAdviceFitsTheCases(t *testing.T) {
	for name, faults := range faultsOfCases {
		var expected struct{ Causes, Mentions []string }
		testlog.Must(t, json.Unmarshal(testlog.ReadFile(t, "cases/"+name+".json"), &expected))
		var words string
		for _, fault := range slices.Sorted(maps.Keys(faults)) {
			if m := catalog.MessageNamed(strings.Fields(fault)[0]); m != nil && expected.Causes != nil && words == "" {
				if words = fault + m.Summary + m.Next; !slices.Contains(expected.Causes, string(m.Cause)) {
					t.Errorf("%s: the cause is %s, want %s", name, m.Cause, expected.Causes)
				}
			}
		}
		for _, mention := range expected.Mentions {
			if words != "" && !strings.Contains(words, mention) {
				t.Errorf("%s: %q is not in %s", name, mention, words)
			}
		}
	}
}

func TestWhoseLastWordsTheyAre(t *testing.T) {
	const (
		wrongFlag = "Error: unknown flag: --x\n"
		stack     = "\ngoroutine 1 [running]:\nmain.main()\n\t/main.go:1 +0x1\n"
		denial    = `W0610 09:00:00.000000       1 dispatcher.go:1] rejected by webhook "w": no` + "\n"
	)
	for log, want := range map[string]string{
		klog + wrongFlag + wrongFlag:                                    "[klog:3]",
		denial + wrongFlag:                                              "[klog:1 no_header:1]",
		"2026-06-10T09:00:00.5Z " + wrongFlag:                           "[klog:1]",
		"Jun 10 09:00:00 n1 kube-apiserver[8]: " + wrongFlag:            "[klog:1]",
		"Jun 10 09:00:00 n1 kubelet[8]: " + wrongFlag:                   "[other_program:1]",
		"flag provided but not defined: -x\nUsage:\n\n  etcd [flags]\n": "[etcd:1]",
		"panic: no\n":                                  "[no_header:1]",
		zapLine + "panic: no\n" + stack:                "[etcd:2]",
		klog + zapLine + "panic: no\n" + stack:         "[etcd:1 klog:2]",
		klog + "panic: freepages: failed to\n" + stack: "[etcd:1 klog:1]",
		strings.Replace(zapLine, "warn", "panic", 1) + "panic: slow fdatasync\n" + stack: "[etcd:1]",
	} {
		if got, _ := read(t, everyKind, log); got.tally() != want {
			t.Errorf("%s: got %s, want %s", log, got.tally(), want)
		}
	}
}
