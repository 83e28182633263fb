package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// rotate does what the kubelet does at its nth rotation, but deletes nothing.
func rotate(live string, n int) error {
	name := func(n int) string { return fmt.Sprintf("%s.20261225-%06d", live, n) }
	if previous, err := os.ReadFile(name(n - 1)); err == nil {
		archive := name(n-1) + ".tmp"
		err = errors.Join(appendTo(archive, testlog.Gzip(string(previous))), os.Rename(archive, name(n-1)+".gz"), os.Remove(name(n-1)))
		if err != nil {
			return err
		}
	}
	return os.Rename(live, name(n))
}

func TestServeFollowsALogWrittenInPiecesAndRotated(t *testing.T) {
	t.Parallel()
	for _, name := range testlog.Names(t) {
		if !strings.HasPrefix(name, "cluster/") && name != "lab/v1.34.3-cri-v3" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, log := t.TempDir(), string(testlog.Read(t, name))
			live := filepath.Join(dir, "not-yet", "0.log")
			p := startServe(t, "--source.path="+dir+"/*/*.log")
			if s := p.scrape(false); !strings.Contains(string(s), "apiserverlog_source_up 0") {
				t.Errorf("with no file:\n%s", s)
			}
			const pieces = 12
			for i := range pieces {
				testlog.Must(t, appendTo(live, log[i*len(log)/pieces:(i+1)*len(log)/pieces]))
				if time.Sleep(100 * time.Millisecond); i%4 == 2 {
					testlog.Must(t, rotate(live, i/4+1))
				}
			}
			p.awaitTotalsOf(log)
			s := p.scrape(false)
			if s.Sum(t, "source_up") != 1 || s.Sum(t, "source_rotations_total") != 3 || s.Sum(t, "source_read_bytes_total") != float64(len(log)) {
				t.Errorf("health:\n%s", s)
			}
			if held := p.scrape(true).Sum(t, "webhook_failures_total"); held != 0 {
				t.Errorf("Prometheus sees %v failures in series that are seconds old", held)
			}
			if p.terminate(); strings.Count(p.log(), "No file matches") != 1 {
				t.Errorf("the log says:\n%s", p.log())
			}
		})
	}
}

func TestTheFirstScrapeHasTheWholeBacklog(t *testing.T) {
	t.Parallel()
	log, live := string(testlog.Read(t, "cluster/v1.28-quiet-flat")), filepath.Join(t.TempDir(), "0.log")
	testlog.Must(t, appendTo(live, log))
	p := startServe(t, "--source.path="+live)
	var first testlog.Scrape
	for first == "" {
		first = p.scrape(true)
	}
	if diff := testlog.Diff(undated(metricsOf(t, log, "-")), undated(first)); diff != "" {
		t.Error(diff)
	}
}

func TestTotalsSurviveBeingKilled(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	live := filepath.Join(dir, "logs", "0.log")
	args := []string{"--source.path=" + dir + "/logs/*.log", "--state.file=" + dir + "/state/state.json"}
	round := testlog.CRI(300)(string(testlog.Read(t, testlog.Faults)) + string(testlog.Read(t, "lab/v1.25.3-text-v0")))

	// The writer stops anywhere, within a line or a trace, and rotates there.
	var stop atomic.Bool
	var whole strings.Builder
	written := make(chan error, 1)
	go func() {
		random, rotations := rand.New(rand.NewPCG(5, 6)), 0
		var err error
		// Each round has an hour of its own, as metrics would drop a repeat.
		for hours := time.Duration(0); hours < 24 && !stop.Load() && err == nil; hours++ {
			round := ahead(round, hours*time.Hour)
			whole.WriteString(round)
			for rest := round; rest != "" && err == nil; time.Sleep(5 * time.Millisecond) {
				n := min(1+random.IntN(8000), len(rest))
				if err, rest = appendTo(live, rest[:n]), rest[n:]; err == nil && random.IntN(25) == 0 {
					rotations++
					err = rotate(live, rotations)
				}
			}
		}
		written <- err
	}()

	random, highest := rand.New(rand.NewPCG(7, 8)), 0.0
	for kill := range 24 {
		p := startServe(t, args...)
		switch lifetime := time.Duration(random.Int64N(int64(700 * time.Millisecond))); kill % 3 {
		case 0:
			// While it restores, reads its backlog or first saves.
			time.Sleep(lifetime / 20)
		default:
			time.Sleep(lifetime)
			if s := p.scrape(false); s != "" {
				total := s.Sum(t, "messages_total")
				if total < highest {
					t.Errorf("after kill %d the total went back from %v to %v", kill, highest, total)
				}
				highest = total
			}
		}
		p.kill()
	}
	stop.Store(true)
	testlog.Must(t, <-written)

	p := startServe(t, args...)
	p.awaitTotalsOf(whole.String())
	s := p.scrape(false)
	if !strings.Contains(p.log(), "Restored") || s.Sum(t, "source_errors_total") != 0 || s.Sum(t, "source_read_bytes_total") != float64(whole.Len()) {
		t.Errorf("%v errors and %v of %d bytes:\n%s", s.By(t, "source_errors_total", "reason"), s.Sum(t, "source_read_bytes_total"), whole.Len(), p.log())
	}
	t.Logf("%d bytes, %v rotations", whole.Len(), s.Sum(t, "source_rotations_total"))
}

func TestTLSAndBasicAuth(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	key, err := ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)
	testlog.Must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, certErr := x509.CreateCertificate(cryptorand.Reader, template, template, &key.PublicKey, key)
	keyBytes, keyErr := x509.MarshalPKCS8PrivateKey(key)
	hash, hashErr := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	testlog.Must(t, errors.Join(certErr, keyErr, hashErr,
		appendTo(dir+"/tls.crt", string(certPEM)),
		appendTo(dir+"/tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))),
		appendTo(dir+"/web.yaml", "tls_server_config: {cert_file: tls.crt, key_file: tls.key}\nbasic_auth_users: {prometheus: '"+string(hash)+"'}\n"),
	))
	p := startServe(t, "--source.path="+testlog.Path(t, testlog.Faults), "--web.config.file="+dir+"/web.yaml")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for password, want := range map[string]int{"right": http.StatusOK, "wrong": http.StatusUnauthorized} {
		response, err := client.Get("https://prometheus:" + password + "@" + p.address() + "/-/healthy")
		testlog.Must(t, err)
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("the %s password gets %s", password, response.Status)
		}
	}
}

func TestServeRefusesWhatCannotWork(t *testing.T) {
	dir := t.TempDir()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	testlog.Must(t, err)
	defer taken.Close()
	for flag, want := range map[string]string{
		"--source.path=" + dir + "/[":                   "syntax error in pattern",
		"--source.start=middle":                         "beginning,end",
		"--source.timezone=Mars/Olympus":                "--source.timezone",
		"--state.file=" + dir:                           "not a regular file",
		"--state.file=" + dir + "/state.log":            "matches --source.path",
		"--metrics.max-series=0":                        "1 or more",
		"--metrics.new-series-hold=-1s":                 "0 or more",
		"--web.telemetry-path=metrics":                  "must start with /",
		"--web.config.file=" + dir + "/none.yaml":       "--web.config.file",
		"--web.listen-address=" + taken.Addr().String(): "address already in use",
	} {
		_, _, err := runCommand(t, "", "--source.path="+dir+"/*.log", "--web.listen-address=127.0.0.1:0", flag)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", flag, err, want)
		}
	}
}

func TestASecondExporterOnOneStateFileIsRefused(t *testing.T) {
	t.Parallel()
	args := []string{"--source.path=" + testlog.Path(t, testlog.Stalls), "--state.file=" + t.TempDir() + "/state"}
	first := startServe(t, args...)
	first.address()
	if _, _, err := runCommand(t, "", append(args, "--web.listen-address=127.0.0.1:0")...); err == nil || !strings.Contains(err.Error(), "in use by another exporter") {
		t.Errorf("the second ends with %v", err)
	}
	first.kill()
	startServe(t, args...).address()
}

func TestAFilesNameCannotActOnTheTerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir() + "/a\x1b]0;b\a\u009b2J\u202e\nc"
	testlog.Must(t, os.Mkdir(dir, 0o755))
	checked, _, _ := runCommand(t, "", "check", "--source.path="+dir)
	for _, format := range []string{"console", "json"} {
		p := startServe(t, "--source.path="+dir, "--log.format="+format)
		eventually(t, func() string {
			if strings.Contains(p.log(), "is a directory") {
				return ""
			}
			return p.log()
		})
		if said := p.log() + checked; strings.ContainsAny(said, "\x1b\a\u009b\u202e") || strings.Contains(said, "\nc") {
			t.Errorf("%q", said)
		}
	}
}
