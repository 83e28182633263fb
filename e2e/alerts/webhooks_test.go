package alerts

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// Each webhook sees the ConfigMaps that bear its name as a label.
const (
	deadClosed = "dead-closed.example.com" // Nothing listens, and failurePolicy is Fail.
	deadOpen   = "dead-open.example.com"   // Nothing listens, and failurePolicy is Ignore.
	abandoned  = "abandoned.example.com"   // Never answers, and the client hangs up. Ignore.
	slowDenier = "slow-denier.example.com" // Says no, after long enough to be traced.
)

// webhookServer serves the webhooks that are alive.
type webhookServer struct {
	*httptest.Server
	called chan struct{} // Receives when a call to `abandoned` has arrived.
}

func startWebhookServer(t *testing.T) *webhookServer {
	t.Helper()
	s := &webhookServer{called: make(chan struct{}, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("/"+abandoned, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Until then, the server does not notice a closed connection.
		s.called <- struct{}{}
		<-r.Context().Done()
	})
	mux.HandleFunc("/"+slowDenier, func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Errorf("decode an admission review: %v", err)
		}
		time.Sleep(700 * time.Millisecond)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
			"response": {"uid": %q, "allowed": false}}`, review.Request.UID)
	})
	s.Server = httptest.NewTLSServer(mux)
	t.Cleanup(s.Close)
	return s
}

// register adds all four webhooks to a cluster, and waits until they are in force.
func (s *webhookServer) register(t *testing.T, c *cluster) {
	t.Helper()
	authority := "-----BEGIN CERTIFICATE-----\n" + base64.StdEncoding.EncodeToString(s.Certificate().Raw) + "\n-----END CERTIFICATE-----\n"
	webhook := func(name, server, policy string) string {
		return fmt.Sprintf(`{
			"name": %[1]q, "failurePolicy": %[3]q, "timeoutSeconds": 30,
			"clientConfig": {"url": "%[2]s/%[1]s", "caBundle": %[4]q},
			"objectSelector": {"matchLabels": {"webhook": %[1]q}},
			"rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
			"sideEffects": "None", "admissionReviewVersions": ["v1"]
		}`, name, server, policy, base64.StdEncoding.EncodeToString([]byte(authority)))
	}
	nowhere := "https://" + harness.FreeAddress(t)
	c.Create(t, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
		`{"metadata": {"name": "faults"}, "webhooks": [`+strings.Join([]string{
			webhook(deadClosed, nowhere, "Fail"),
			webhook(deadOpen, nowhere, "Ignore"),
			webhook(abandoned, s.URL, "Ignore"),
			webhook(slowDenier, s.URL, "Fail"),
		}, ",")+`]}`)

	harness.Eventually(t, time.Minute, "the webhooks are in force", func() error {
		_, err := c.Do(t.Context(), http.MethodPost, configMaps, configMapFor(slowDenier))
		if err == nil || !strings.Contains(err.Error(), "denied the request") {
			return errors.Join(errors.New("the request was not denied"), err)
		}
		return nil
	})
}

// hangUp sends a request, and cancels it while the apiserver waits for the webhook.
func (s *webhookServer) hangUp(t *testing.T, c *cluster) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		select {
		case <-s.called:
			cancel()
		case <-ctx.Done():
		}
	}()
	if _, err := c.Do(ctx, http.MethodPost, configMaps, configMapFor(abandoned)); !errors.Is(err, context.Canceled) {
		t.Fatalf("the request should have been cancelled, but ended with: %v", err)
	}
}

func configMapFor(webhook string) string {
	return fmt.Sprintf(`{"metadata": {"generateName": "test-", "labels": {"webhook": %q}}}`, webhook)
}
