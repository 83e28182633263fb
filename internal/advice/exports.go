package advice

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// SaveLogsOnNode is the way to the logs that needs no API.
const SaveLogsOnNode = `If you have to log in first, run "kubectl version". If the API is down, run this on each control-plane node, and give the files to "report":
  sudo sh -c 'tar czf "logs-$(hostname).tgz" /var/log/pods/kube-system_kube-* /var/log/pods/kube-system_etcd-*'`

// What each cloud's own tools call a cluster in a kubeconfig.
var (
	eksName = regexp.MustCompile(`^arn:[\w-]+:eks:([\w-]+):\d+:cluster/([\w-]+)$`)
	gkeName = regexp.MustCompile(`^gke_([a-z0-9-]+)_[a-z0-9-]+_([a-z0-9-]+)$`)
	aksName = regexp.MustCompile(`^[\w-]+$`)
)

// IsManaged reports whether an apiserver's version is one of EKS or GKE. That of AKS has no mark.
func IsManaged(version string) bool {
	return strings.Contains(version, "-eks-") || strings.Contains(version, "-gke.")
}

// ExportLogs says how to get the logs of a cluster whose apiserver is no pod. host and cluster are the kubeconfig's.
func ExportLogs(version, host, cluster string, since time.Time) string {
	const (
		then   = "\nThen run: apiserver-log-exporter report "
		tenant = "%s runs the control plane for you, and keeps its logs only once you %s. Export them with this, where words in capitals are yours to fill in:\n  %s > control-plane.json" +
			then + "control-plane.json\nYou can mend your own clients and webhooks. For etcd or the apiserver itself, send the report to your provider's support."
	)
	from := since.UTC().Format(time.RFC3339)
	match := func(name *regexp.Regexp, unknown ...string) []string {
		if m := name.FindStringSubmatch(cluster); m != nil {
			return m[1:]
		}
		return unknown
	}
	switch {
	case strings.Contains(version, "+k3s"):
		return "k3s logs to the journal, which kubectl cannot read. Run this on each server:\n" +
			fmt.Sprintf(`  sudo journalctl -u k3s --all -o short-iso-precise --since @%d > "k3s-$(hostname).log"`, since.Unix()) + then + "k3s-*.log"
	case strings.Contains(version, "-eks-"):
		m := match(eksName, "REGION", "CLUSTER")
		return fmt.Sprintf(tenant, "EKS", "turn on the log types api and audit",
			fmt.Sprintf("aws logs filter-log-events --region=%s --log-group-name /aws/eks/%s/cluster --start-time %d --output json", m[0], m[1], since.UnixMilli()))
	case strings.Contains(version, "-gke."):
		m := match(gkeName, "PROJECT", "CLUSTER")
		return fmt.Sprintf(tenant, "GKE", "turn on the logs of API_SERVER",
			fmt.Sprintf(`gcloud logging read 'resource.type=(k8s_control_plane_component OR k8s_cluster) AND resource.labels.cluster_name=%s AND timestamp>="%s"' --project=%s --format=json`, m[1], from, m[0]))
	case strings.HasSuffix(host, ".azmk8s.io"):
		return fmt.Sprintf(tenant, "AKS", "add a resource-specific diagnostic setting for kube-apiserver",
			fmt.Sprintf(`az monitor log-analytics query --workspace ID --analytics-query "AKSControlPlane | where _ResourceId endswith '/%s' and TimeGenerated >= datetime(%s)`+
				` and Category in ('kube-apiserver', 'kube-controller-manager', 'kube-scheduler')" --output json`, cmp.Or(aksName.FindString(cluster), "CLUSTER"), from))
	}
	return `kube-system has no pod of kube-apiserver. Save the logs as docs/log-formats.md says for your kind of cluster, and give the files to "report".`
}
