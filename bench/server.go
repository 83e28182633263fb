package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// server is the exporter's serve command.
type server struct {
	*exec.Cmd
	stdin io.WriteCloser
	url   string
}

// deployedMemory is the GOMEMLIMIT of the manifests.
const deployedMemory = "200MiB"

func (b *bench) serve(source string, flags ...string) (*server, error) {
	return b.serveOn("127.0.0.1:0", source, flags...)
}

func (b *bench) serveOn(address, source string, flags ...string) (*server, error) {
	stateDir, err := os.MkdirTemp(b.dir, "state")
	if err != nil {
		return nil, err
	}
	s := &server{Cmd: exec.Command(b.exporter, "--source.path="+source, "--web.listen-address="+address, "--state.file="+stateDir+"/state.json")}
	s.Args = append(s.Args, flags...)
	s.Env = append(os.Environ(), "GOMEMLIMIT="+deployedMemory)
	stderr, err1 := s.StderrPipe()
	stdin, err2 := s.StdinPipe()
	if err := errors.Join(err1, err2, s.Start()); err != nil {
		return nil, err
	}
	listening := regexp.MustCompile(`Listening on.*"(127\.0\.0\.1:\d+)"`)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if m := listening.FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			s.stdin, s.url = stdin, "http://"+m[1]+"/metrics"
			return s, nil
		}
	}
	return nil, fmt.Errorf("the exporter did not start: %w", s.Wait())
}

func (s *server) stop() {
	_ = s.Process.Kill()
	_ = s.Wait()
}

// scrape asks as Prometheus does, gzipped and with exemplars, but for the true values. It waits out the backlog.
func (s *server) scrape() ([]byte, error) {
	for range 30 {
		request, err := http.NewRequest(http.MethodGet, s.url, nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Accept", "application/openmetrics-text;version=1.0.0")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(response.Body)
		if _ = response.Body.Close(); response.StatusCode == http.StatusOK {
			return body, err
		}
	}
	return nil, errors.New("the exporter never became ready")
}

// cpu is exact, unlike the ticks in /proc/PID/stat.
func (s *server) cpu() (used time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.Process.Pid))
	for _, path := range threads {
		var nanos int64
		if data, err := os.ReadFile(path); err == nil {
			_, _ = fmt.Sscan(string(data), &nanos)
		}
		used += time.Duration(nanos)
	}
	return used
}

// megabytes reads VmRSS, or its peak VmHWM.
func (s *server) megabytes(key string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid))
	if err != nil {
		return 0, err
	}
	var kibibytes float64
	_, value, _ := strings.Cut(string(status), key+":")
	_, err = fmt.Sscan(value, &kibibytes)
	return kibibytes * 1024 / megabyte, err
}
