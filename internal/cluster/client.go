package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v2"
)

// A web configuration holds only the digests of its passwords, so that of this user is in a file beside it.
const peerUser, passwordFile = "peer", "peer-password"

// client asks a peer that has the same --web.config.file as we do. It takes no proxy, and follows no redirect.
type client struct {
	// host is the name that the peer's certificate must have.
	configFile, host string
	transport        http.Transport
}

// get reads the configuration each time, as the server does.
func (c *client) get(ctx context.Context, address string, query url.Values, header http.Header) (io.ReadCloser, error) {
	request := &http.Request{Header: header, URL: &url.URL{Scheme: "http", Host: address, Path: Path, RawQuery: query.Encode()}}
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	if config.TLSConfig.IsEnabled() {
		request.URL.Scheme = "https"
	}
	if len(config.Users) > 0 {
		// Without the file, the peer's answer leads to the advice.
		password, _ := os.ReadFile(filepath.Join(filepath.Dir(c.configFile), passwordFile))
		request.SetBasicAuth(peerUser, strings.TrimSpace(string(password)))
	}
	response, err := c.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	} else if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	_ = response.Body.Close()
	switch response.StatusCode {
	case http.StatusNotFound:
		return nil, incompatible{errors.New("it is an older release, or has no --cluster.peer")}
	case http.StatusUnauthorized:
		return nil, incompatible{errors.New("it wants the password of the user " + peerUser + ", from the file " + passwordFile + " beside --web.config.file")}
	}
	return nil, incompatible{fmt.Errorf("it answers with status %d", response.StatusCode)}
}

func newClient(configFile, host string) *client {
	c := &client{configFile: configFile, host: host}
	c.transport.DisableCompression, c.transport.MaxResponseHeaderBytes = true, 16<<10
	c.transport.TLSClientConfig = &tls.Config{
		// VerifyConnection does it, with the files as they are at that time.
		InsecureSkipVerify: true, VerifyConnection: c.verify,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			own, _, err := c.identity()
			return own, err
		},
	}
	return c
}

func (c *client) config() (config web.Config, err error) {
	if c.configFile == "" {
		return config, nil
	}
	text, err := os.ReadFile(c.configFile)
	err = errors.Join(err, yaml.Unmarshal(text, &config))
	config.TLSConfig.SetDirectory(filepath.Dir(c.configFile))
	return config, err
}

// identity returns the certificate that we serve, and the authorities of our clients if there are any.
func (c *client) identity() (*tls.Certificate, *x509.CertPool, error) {
	config, err := c.config()
	server, tlsErr := web.ConfigToTLSConfig(&config.TLSConfig)
	if err = errors.Join(err, tlsErr); err != nil {
		return nil, nil, err
	}
	own, err := server.GetCertificate(nil)
	return own, server.ClientCAs, err
}

// verify takes our own certificate, and one for the peer's name from our clients' authorities or else the system's.
func (c *client) verify(connection tls.ConnectionState) error {
	own, roots, err := c.identity()
	chain := connection.PeerCertificates
	if err != nil || bytes.Equal(chain[0].Raw, own.Certificate[0]) {
		return err
	}
	opts := x509.VerifyOptions{DNSName: c.host, Roots: roots, Intermediates: x509.NewCertPool()}
	for _, issuer := range chain[1:] {
		opts.Intermediates.AddCert(issuer)
	}
	_, err = chain[0].Verify(opts)
	return err
}
