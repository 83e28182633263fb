package advice

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

func TestTheFlowSchemaConfinesItsClient(t *testing.T) {
	// The capture's truth.json names this client.
	const culprit, seats = "system:serviceaccount:media:volume-keeper", 3
	command := printedCommand(t, "expensive_lists", harness.RepoPath("testdata", "incidents", "list-storm"))
	a := harness.StartAPIServer(t, harness.CurrentAPIServer, "--authorization-mode=AlwaysAllow")
	t.Setenv("KUBECONFIG", a.Kubeconfig)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	client, bystander := a.As(t, culprit, "system:serviceaccounts"), a.As(t, "system:serviceaccount:shop:web", "system:serviceaccounts")

	// While etcd is paused, each list that was let in keeps its seat.
	const sent = 12
	expectServed := func(when string, user *harness.APIServer, want int) {
		t.Helper()
		harness.Eventually(t, 30*time.Second, when, func() error {
			results := make(chan error)
			for range sent {
				time.AfterFunc(100*time.Millisecond, func() {
					_, err := user.Do(t.Context(), http.MethodGet, configMaps, "")
					results <- err
				})
			}
			a.Etcd.Pause(t, time.Second)
			served := 0
			var others error
			for range sent {
				if err := <-results; err == nil {
					served++
				} else if !strings.Contains(err.Error(), "429 Too Many Requests") {
					others = errors.Join(others, err)
				}
			}
			if served != want {
				return errors.Join(others, fmt.Errorf("%d of %d lists were served, want %d", served, sent, want))
			}
			return others
		})
	}
	expectServed("before, the client is free", client, sent)
	if _, ok := paste(t, command); !ok {
		t.Fatal("the command failed")
	}
	expectServed("the client is confined", client, seats)
	expectServed("others are not", bystander, sent)
	// Every ten seconds the apiserver lends idle seats to the levels that wanted more.
	for until := time.Now().Add(12 * time.Second); time.Now().Before(until); {
		expectServed("the client borrows no seats", client, seats)
	}

	if _, ok := paste(t, regexp.MustCompile(`kubectl delete .*`).FindString(command)); !ok {
		t.Fatal("undoing it failed")
	}
	expectServed("once undone, the client is free", client, sent)
}
