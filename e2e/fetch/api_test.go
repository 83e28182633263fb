package fetch

import (
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// prefix is a path in the server's address, as a kubeconfig from Rancher has.
const prefix = "/k8s/clusters/c-1"

// api stands in for the kinds of cluster that e2e/node cannot boot. Its nodes serve real files, as a kubelet does.
type api struct {
	version, cluster string
	// label is the key by which the pods are found.
	label       string
	pods, nodes []string
	// logs are by pod, with "previous " before the name for the run before.
	logs map[string]string
	// varLog holds a folder for each node. Without it the user may not read a kubelet's /logs/.
	varLog string
	// A request whose path holds hangs gets no answer.
	hangs string

	mutex sync.Mutex
	asked []string
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mutex.Lock()
	a.asked = append(a.asked, r.Method+" "+r.URL.RequestURI())
	a.mutex.Unlock()
	query := r.URL.Query()
	path, ok := strings.CutPrefix(r.URL.Path, prefix)
	node, file, proxied := strings.Cut(strings.TrimPrefix(path, "/api/v1/nodes/"), "/proxy/logs")
	switch {
	case a.hangs != "" && strings.Contains(path, a.hangs):
		<-r.Context().Done()
	case !ok || strings.HasPrefix(path, prefix):
		http.NotFound(w, r)
	case path == "/version":
		fmt.Fprintf(w, `{"gitVersion": %q}`, a.version)
	case path == "/api/v1/nodes":
		fmt.Fprintf(w, `{"items": [%s]}`, strings.Join(a.nodes, ","))
	case strings.HasSuffix(path, "/pods") && strings.HasPrefix(query.Get("labelSelector"), cmp.Or(a.label, "component")):
		fmt.Fprintf(w, `{"items": [%s]}`, strings.Join(a.pods, ","))
	case strings.HasSuffix(path, "/pods"):
		fmt.Fprint(w, `{"items": []}`)
	case proxied && a.varLog != "":
		r.URL.Path = file
		http.FileServer(http.Dir(filepath.Join(a.varLog, node))).ServeHTTP(w, r)
	case proxied:
		http.Error(w, "cannot get resource nodes/proxy", http.StatusForbidden)
	default:
		name := filepath.Base(filepath.Dir(path))
		if query.Get("previous") == "true" {
			name = "previous " + name
		}
		log := a.logs[name]
		if limit, err := strconv.Atoi(query.Get("limitBytes")); err == nil {
			log = log[:min(limit, len(log))]
		}
		for line := range strings.Lines(log) {
			if line >= query.Get("sinceTime") {
				fmt.Fprint(w, line)
			}
		}
	}
}

// requests returns those that hold some text.
func (a *api) requests(text string) (found []string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, request := range a.asked {
		if strings.Contains(request, text) {
			found = append(found, request)
		}
	}
	return found
}

// start returns a kubeconfig.
func (a *api) start(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	return harness.WriteFile(t, filepath.Join(t.TempDir(), "config"), fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": %[1]q, "cluster": {"server": %[2]q}}], "contexts": [{"name": "test", "context": {"cluster": %[1]q}}]}`,
		cmp.Or(a.cluster, "test"), server.URL+prefix))
}

// pod takes more fields of its container and of that container's status, each with a comma before it.
func pod(name, node, container, spec, status string) string {
	return fmt.Sprintf(`{"metadata": {"name": %q, "uid": "mirror", "annotations": {"kubernetes.io/config.hash": "abc"}},
		"spec": {"nodeName": %q, "containers": [{"name": "sidecar"}, {"name": %q %s}], "volumes": [{"name": "audit", "hostPath": {"path": "/var/log/kube"}}]},
		"status": {"containerStatuses": [{"name": %[3]q %[5]s}]}}`, name, node, container, spec, status)
}

// captured returns a log of testdata/incidents.
func captured(t *testing.T, name string) string {
	t.Helper()
	file, err := os.Open(harness.RepoPath("testdata/incidents", name+".log.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// stamped puts the container runtime's time before each line of a capture, all of which are of one day.
func stamped(log, stream string) string {
	var out strings.Builder
	at := "00:00:00.000000"
	for line := range strings.Lines(log) {
		if _, rest, ok := strings.Cut(line, `"ts":"2026-12-27T`); ok {
			at = rest[:len(at)]
		} else if len(line) > 21 && line[1:6] == "1227 " {
			at = line[6:21]
		}
		out.WriteString("2026-12-27T" + at + "Z " + stream + line)
	}
	return out.String()
}
