package savedlog

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// origin is what a live file's path tells of who wrote it.
type origin struct {
	// log is the same for all files of one apiserver: across restarts, and
	// across the new directory that each edit of its manifest brings.
	log string
	// pod and container are empty unless the path follows a known layout.
	pod, container string
	// series holds the runs that restarts numbers. The order of two series is known only from their records.
	series   string
	restarts int
}

var (
	// These are /var/log/pods, /var/log/containers and OpenShift's must-gather.
	podsDirectory  = regexp.MustCompile(`^(.*/[^/_]+_([^/_]+))_[^/_]+/([^/]+)/\d+\.log$`)
	containersLink = regexp.MustCompile(`^(.*/([^/_]+)_[^/_]+_([^/_]+))-[0-9a-f]{64}\.log$`)
	mustGather     = regexp.MustCompile(`^(.*/pods/([^/]+)/[^/]+/([^/]+))/logs/(?:current|previous)\.log$`)
	// People and support bundles mark the output of `kubectl logs --previous` so.
	previousRun = regexp.MustCompile(`(?:^|[-_.])(?:current|previous)(\.[a-z]+)?$`)
)

func originOf(live string) origin {
	o := origin{log: live, series: live}
	absolute, err := filepath.Abs(live)
	if err != nil || live == Stdin {
		return o
	}
	dir, base := filepath.Split(live)
	if restarts, ok := logfile.RestartCount(live); ok {
		o.series, o.restarts = filepath.Dir(absolute), restarts
		if o.log = o.series; strings.HasSuffix(o.log, string(filepath.Separator)+"kube-apiserver") {
			o.container = "kube-apiserver"
		}
	} else if unmarked := previousRun.ReplaceAllString(base, "$1"); unmarked == filepath.Ext(base) && unmarked != base {
		o.log = filepath.Dir(absolute)
	} else {
		o.log = dir + unmarked
	}
	for _, layout := range []*regexp.Regexp{podsDirectory, containersLink, mustGather} {
		if m := layout.FindStringSubmatch(filepath.ToSlash(absolute)); m != nil {
			o.log, o.pod, o.container = m[1]+"/"+m[3], m[2], m[3]
		}
	}
	return o
}

// isApiserver tells kube-apiserver from its sidecars, and from the likes of calico-apiserver.
func (o origin) isApiserver() bool {
	return o.container == "kube-apiserver" || o.container == "apiserver"
}

// nodeOf relies on the kubelet, which names a static pod after its node.
func nodeOf(pod string) string { return strings.TrimPrefix(pod, "kube-apiserver-") }
