package advice

import "strings"

// ProgramOf tells from an apiserver's version, such as "v1.35.4+k3s1", which program [TracesOn] must speak of.
func ProgramOf(version string) string {
	for _, program := range []string{"k3s", "rke2"} {
		if strings.Contains(version, "+"+program) {
			return program
		}
	}
	return ""
}

// TracesOn says how to make an apiserver of 1.31 or later log its slow requests. The program is "k3s", "rke2", or
// empty if unknown.
//
// k3s sets klog's verbosity back to its own after it starts, so an apiserver flag does not last there. Both it and RKE2
// turn profiling off, and with it /debug/flags/v.
func TracesOn(program string) string {
	const (
		k3s  = "add `v: 2` to /etc/rancher/k3s/config.yaml"
		rke2 = "add `v=2` to the list kube-apiserver-arg in /etc/rancher/rke2/config.yaml"
	)
	switch program {
	case "k3s":
		return "To turn traces on, " + k3s + ", and restart k3s on one server at a time."
	case "rke2":
		return "To turn traces on, " + rke2 + ", and restart rke2-server on one server at a time."
	}
	return "To turn traces on, start kube-apiserver with --v=2, one server at a time. On kubeadm, the chart's value " +
		"keepTracesOn.enabled does that with no restart. On k3s, " + k3s + " instead, and on RKE2 " + rke2 + "."
}
