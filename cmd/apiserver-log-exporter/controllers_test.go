package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestTheControllersLogsAreReadUnderAnyName(t *testing.T) {
	manager := string(testlog.ReadFile(t, "incidents/leases-lost/controller-manager.log.gz"))
	scheduler := string(testlog.ReadFile(t, "incidents/leases-lost/scheduler.log.gz"))
	for name, files := range map[string][]string{
		"any name":  {"a", manager, "b", scheduler},
		"a node's":  {"kube-system_kube-controller-manager-n_1/kube-controller-manager/0.log", manager, "kube-system_kube-scheduler-n_2/kube-scheduler/0.log", scheduler},
		"minikube":  {"logs.txt", "==> kube-controller-manager [1] <==\n" + manager + "==> kube-scheduler [2] <==\n" + scheduler},
		"in one":    {"a", manager + scheduler},
		"misplaced": {"apiserver/a.log", manager, "apiserver/b.log", scheduler},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for i := 0; i < len(files); i += 2 {
				testlog.Must(t, appendTo(files[i], files[i+1]))
			}
			s := metricsOf(t, "", ".")
			// Each lost its lease once, and started again.
			const want = "map[kube-controller-manager:1 kube-scheduler:1]"
			for _, family := range []string{"controller_leases_lost_total", "controller_starts_total"} {
				if got := fmt.Sprint(s.By(t, family, "program")); got != want {
					t.Errorf("%s is %s, want %s", family, got, want)
				}
			}
			if got := s.By(t, "messages_total", "level"); got["info"]+got["error"] != 0 {
				t.Errorf("the apiserver has records: %v", got)
			}
		})
	}
}

func TestAWorkersBundleHasNoApiserver(t *testing.T) {
	line := func(text string) string { return "E0408 12:00:00.000000       1 " + text + "\n" }
	kubelet := line("server.go:1] Version: v1.20.1") + strings.Repeat(line(`pod_workers.go:1] "Error syncing pod"`), 5000)
	dies := line(`run.go:1] "command failed" err="a"`)
	for name, files := range map[string][]string{
		"by hand":       {"a.log", kubelet, "b.log", line("proxier.go:1] a") + dies, "c.log", line("main.go:1] Version: v4.0.0") + dies},
		"the kubelet's": {"a_cni-x_1/cni/0.log", dies, "b_x-controller-manager-y_2/manager/0.log", line("job_controller.go:1] a")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for i := 0; i < len(files); i += 2 {
				testlog.Must(t, appendTo(files[i], files[i+1]))
			}
			if stdout, _, err := runCommand(t, "", "metrics", "."); err == nil || stdout != "" {
				t.Errorf("it was read as a control plane's: %v\n%.300s", err, stdout)
			}
		})
	}
}
