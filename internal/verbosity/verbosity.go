// Package verbosity keeps an apiserver's traces on, by raising its verbosity again after each of its starts.
package verbosity

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.uber.org/zap"
)

// Keep looks at the apiserver at host:port once in each interval, until ctx ends. The directory holds a service
// account's token and ca.crt. A verbosity that someone sets in between stands until the apiserver's next start.
func Keep(ctx context.Context, address, credentials string, interval time.Duration, logger *zap.Logger) error {
	authority, err := os.ReadFile(filepath.Join(credentials, "ca.crt"))
	if err != nil {
		return err
	}
	// Every apiserver's certificate has this name, while a node's address may be missing from it.
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "kubernetes.default.svc"}
	config.RootCAs.AppendCertsFromPEM(authority)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: config}, Timeout: time.Minute}

	// A start shows as the need for a new connection.
	var raised bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { raised = raised && c.Reused }})
	for {
		err := send(ctx, client, credentials, http.MethodGet, "https://"+address+"/version", "")
		if !raised {
			if err = send(ctx, client, credentials, http.MethodPut, "https://"+address+"/debug/flags/v", "2"); err == nil {
				raised = true
				logger.Info("Set the apiserver's verbosity to 2")
			}
		}
		if err != nil && ctx.Err() == nil {
			logger.Warn("Traces may be off. A 404 means that the apiserver runs with --profiling=false, and needs --v=2 instead", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
	}
}

func send(ctx context.Context, client *http.Client, credentials, method, url, body string) error {
	// The kubelet replaces the token before it expires.
	token, err := os.ReadFile(filepath.Join(credentials, "token"))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	request.Header.Set("User-Agent", "apiserver-log-exporter")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: %s", method, url, response.Status)
	}
	// Only a connection whose answer was read is used again.
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
