package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

var binaryDir string

func TestMain(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", programName); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

var buildBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binaryDir, programName)
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// process is the real binary, serving on loopback.
type process struct {
	*exec.Cmd
	t       *testing.T
	logPath string
}

func startServe(t *testing.T, args ...string) *process {
	t.Helper()
	binary, err := buildBinary()
	testlog.Must(t, err)
	p := &process{t: t, logPath: filepath.Join(t.TempDir(), "stderr")}
	log, err := os.Create(p.logPath)
	testlog.Must(t, err)
	defer log.Close()
	p.Cmd = exec.Command(binary, append([]string{"--web.listen-address=127.0.0.1:0"}, args...)...)
	p.Stderr = log
	testlog.Must(t, p.Start())
	t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func (p *process) terminate() {
	p.t.Helper()
	testlog.Must(p.t, p.Process.Signal(syscall.SIGTERM))
	if err := p.Wait(); err != nil {
		p.t.Errorf("after SIGTERM: %v\n%s", err, p.log())
	}
}

func (p *process) log() string {
	data, _ := os.ReadFile(p.logPath)
	return string(data)
}

var listening = regexp.MustCompile(`Listening on.*"(127\.0\.0\.1:\d+)"`)

func (p *process) address() string {
	p.t.Helper()
	eventually(p.t, func() string {
		if listening.MatchString(p.log()) {
			return ""
		}
		return "not listening: " + p.log()
	})
	return listening.FindStringSubmatch(p.log())[1]
}

// scrape returns nothing while the exporter is not ready.
func (p *process) scrape(asPrometheus bool) testlog.Scrape {
	p.t.Helper()
	request, err := http.NewRequest(http.MethodGet, "http://"+p.address()+"/metrics", nil)
	testlog.Must(p.t, err)
	if asPrometheus {
		request.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", "10")
	}
	response, err := http.DefaultClient.Do(request)
	testlog.Must(p.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testlog.Must(p.t, err)
	if response.StatusCode != http.StatusOK {
		return ""
	}
	return testlog.Scrape(body)
}

// undated leaves out the times, whose year may come from the file's age.
func undated(s testlog.Scrape) testlog.Scrape { return s.Totals("apiserver_start", "last_message") }

// awaitTotalsOf waits until the exporter shows what the metrics command prints for a log.
func (p *process) awaitTotalsOf(log string) {
	p.t.Helper()
	want := undated(metricsOf(p.t, log, "-"))
	eventually(p.t, func() string { return testlog.Diff(want, undated(p.scrape(false))) })
}

// eventually waits for check to have no complaint. The deadline only keeps a broken test from hanging.
func eventually(t *testing.T, check func() (complaint string)) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for complaint := check(); complaint != ""; complaint = check() {
		if time.Now().After(deadline) {
			t.Fatal(complaint)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// runCommand runs the program within the test.
func runCommand(t *testing.T, stdin string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, errOut bytes.Buffer
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = run(ctx, args, strings.NewReader(stdin), &out, &errOut)
	return out.String(), errOut.String(), err
}

func metricsOf(t *testing.T, stdin string, args ...string) testlog.Scrape {
	t.Helper()
	stdout, _, err := runCommand(t, stdin, append([]string{"metrics"}, args...)...)
	testlog.Must(t, err)
	return testlog.Scrape(stdout)
}

func appendTo(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(text)
	return err
}
