package main

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/cluster"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// A node that shuts down stops its exporter together with its etcd.
func TestPeersLearnOfAStopThatComesWithTheExporters(t *testing.T) {
	t.Parallel()
	etcd := filepath.Join(t.TempDir(), "etcd.log")
	say := func(message string) {
		testlog.Must(t, appendTo(etcd, fmt.Sprintf(`{"level":"info","ts":%q,"caller":"a/b.go:1","msg":%q}`+"\n", time.Now().UTC().Format(time.RFC3339Nano), message)))
	}
	say("ready to serve client requests")
	peer := startServe(t, "--source.path="+t.TempDir()+"/*")
	p := startServe(t, "--source.path="+t.TempDir()+"/*", "--source.etcd-path="+etcd, "--cluster.node=a", "--cluster.peer="+peer.address())
	p.scrape(false)
	testlog.Must(t, p.Process.Signal(syscall.SIGTERM))
	say("received signal; shutting down")
	for told := false; !told; time.Sleep(100 * time.Millisecond) {
		response, err := http.Get("http://" + p.address() + cluster.Path)
		if err != nil {
			t.Fatalf("it left before it had told of etcd's stop: %v", err)
		}
		signals, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		told = strings.Contains(string(signals), string(catalog.Stopped))
	}
	if err := p.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v\n%s", err, p.log())
	}
}
