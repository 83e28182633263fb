//go:build release

// Package release builds a release from HEAD and installs it in each way that docs/install.md
// offers. It cross-compiles four times, so it runs only when asked: e2e/run -tags release ./release
package release

import (
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/exposition"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/manual"
	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/sandbox"
)

const (
	name     = "apiserver-log-exporter"
	module   = "github.com/apiserverlogexporter/" + name
	version  = "0.99.7" // Tagged in a throwaway clone only.
	savedLog = "testdata/cluster/v1.28-etcd-stalls.log"

	// The README's command, and whom the capture's fault was staged with.
	explain = " report testdata/incidents/list-storm"
	culprit = "system:serviceaccount:media:volume-keeper"
)

// release is a tagged clone whose dist/ is built.
type release struct{ clone, revision string }

func TestRelease(t *testing.T) {
	r := release{clone: filepath.Join(t.TempDir(), name)}
	harness.Run(t, "git", "clone", "--quiet", harness.RepoPath(), r.clone)
	r.revision = shell(t, r.clone, "git tag v"+version+"; git rev-parse HEAD")
	shell(t, r.clone, "make release RELEASE_FLAGS=--skip=publish")

	t.Run("every platform", r.testPlatforms)
	t.Run("archive", r.testArchive)
	t.Run("kubectl plugin", r.testPlugin)
	t.Run("deb", r.testDeb)
	t.Run("go install", r.testGoInstall)
}

func (r release) testPlatforms(t *testing.T) {
	for _, goos := range []string{"linux", "darwin"} {
		for _, goarch := range []string{"amd64", "arm64"} {
			archive := fmt.Sprintf("%s_%s_%s_%s", name, version, goos, goarch)
			dir := t.TempDir()
			harness.Run(t, "tar", "-xzf", filepath.Join(r.clone, "dist", archive+".tar.gz"), "-C", dir)
			binary := filepath.Join(dir, archive, name)
			info, err := buildinfo.ReadFile(binary)
			if err != nil {
				t.Fatal(err)
			}
			for _, setting := range []string{"GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=0"} {
				if !strings.Contains(info.String(), setting+"\n") {
					t.Errorf("%s was not built with %s", archive, setting)
				}
			}
			if goos == "linux" {
				checkStatic(t, binary)
			}
		}
	}
}

func checkStatic(t *testing.T, binary string) {
	t.Helper()
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if file.Section(".interp") != nil {
		t.Errorf("%s needs a dynamic loader", binary)
	}
}

func (r release) testArchive(t *testing.T) {
	dir := t.TempDir()
	shell(t, r.clone, fmt.Sprintf("cp dist/checksums.txt dist/*_linux_%s.tar.gz %s", runtime.GOARCH, dir))
	shell(t, dir, manual.Commands(t, "install.md", "Archive"))
	checkServes(t, filepath.Join(dir, name), r.revision)
	checkExplains(t, shell(t, dir, "./"+name+explain))
}

// testPlugin does what krew does with the manifest.
func (r release) testPlugin(t *testing.T) {
	archive := fmt.Sprintf("kubectl-apiserver_logs_%s_linux_%s.tar.gz", version, runtime.GOARCH)
	manifest := harness.ReadFile(t, filepath.Join(r.clone, "dist/krew/apiserver-logs.yaml"))
	for _, want := range []string{"bin: " + name, "/v" + version + "/" + archive, shell(t, r.clone, "sha256sum dist/"+archive+" | cut -c -64")} {
		if !strings.Contains(manifest, want+"\n") {
			t.Errorf("the manifest lacks %q:\n%s", want, manifest)
		}
	}
	help := shell(t, t.TempDir(), fmt.Sprintf("tar -xzf %s/dist/%s; ln -s %s kubectl-apiserver_logs; PATH=$PWD:$PATH kubectl apiserver-logs --help", r.clone, archive, name))
	if !strings.Contains(help, "--from-cluster") {
		t.Errorf("the plugin's help is not that of report:\n%s", help)
	}
}

func (r release) testDeb(t *testing.T) {
	s := sandbox.StartSystemd(t)
	harness.Run(t, "cp", fmt.Sprintf("%s/dist/%s_%s_%s.deb", r.clone, name, version, runtime.GOARCH), s.Path("/tmp"))
	s.Run(t, "mkdir -p /var/lib/dpkg/{info,updates}; touch /var/lib/dpkg/status")
	install := "cd /tmp\n" + manual.Commands(t, "install.md", "Debian package")
	expectServed := func() {
		t.Helper()
		harness.Eventually(t, time.Minute, "the unit serves the log", func() error {
			scrape, err := s.Scrape()
			if err != nil {
				return err
			}
			return checkScrape(t, scrape, r.revision)
		})
	}

	s.Run(t, install)
	checkVersion(t, s.Run(t, name+" --version 2>&1"), r.revision)
	checkExplains(t, s.Run(t, "cd /usr/share/doc/"+name+"; "+name+explain))
	if _, err := s.Try("systemctl is-active " + name); err == nil {
		t.Error("installing the package opened a port")
	}
	s.Run(t, manual.Commands(t, "install.md", "Start the unit"))
	s.WaitUntilFollowed(t, "k3s")
	s.Replay(t, "k3s", savedLog)
	expectServed()

	const mainPID = "systemctl show --property=MainPID " + name
	before := s.Run(t, mainPID)
	s.Run(t, install)
	if s.Run(t, mainPID) == before {
		t.Error("an upgrade did not restart the unit")
	}
	expectServed()

	s.Run(t, "dpkg --purge "+name)
	if left := s.Run(t, "find /usr/bin /usr/lib/systemd/system /etc/systemd /var/lib /sys/fs/cgroup -name '"+name+"*'"); left != "" {
		t.Errorf("purging left %s", left)
	}
}

func (r release) testGoInstall(t *testing.T) {
	// A module cache of its own keeps the made-up version out of the real one, which serves as its proxy.
	dir := t.TempDir()
	shell(t, dir, fmt.Sprintf(`export GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
		export GOMODCACHE=$PWD/modules GOFLAGS=-modcacherw GOBIN=$PWD GOPRIVATE=%[1]s
		export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://%[2]s.insteadOf GIT_CONFIG_VALUE_0=https://%[1]s
		go install %[1]s/cmd/%[3]s@v%[4]s`, module, r.clone, name, version))
	checkServes(t, filepath.Join(dir, name), "") // Go records no commit for a module that it downloaded.
	checkExplains(t, shell(t, filepath.Join(dir, "modules", module+"@v"+version), filepath.Join(dir, name)+explain))
}

func checkExplains(t *testing.T, report string) {
	t.Helper()
	if !strings.Contains(report, culprit) {
		t.Errorf("the report does not name %s:\n%.1000s", culprit, report)
	}
}

func checkServes(t *testing.T, binary, revision string) {
	t.Helper()
	checkVersion(t, shell(t, filepath.Dir(binary), binary+" --version 2>&1"), revision)
	address := harness.FreeAddress(t)
	process := harness.Start(t, exec.Command(binary, "--web.listen-address="+address, "--source.path="+harness.RepoPath(savedLog)))
	process.WaitReady(t, harness.Client, "http://"+address+"/-/ready")
	harness.Eventually(t, time.Minute, "it serves the log", func() error {
		scrape, err := harness.Get(harness.Client, "http://"+address+"/metrics")
		if err != nil {
			return err
		}
		return checkScrape(t, scrape, revision)
	})
}

func checkVersion(t *testing.T, output, revision string) {
	t.Helper()
	t.Log(output)
	if !strings.Contains(output, version) || !strings.Contains(output, revision) {
		t.Errorf("--version does not name version %s and revision %q", version, revision)
	}
}

func checkScrape(t *testing.T, scrape, revision string) error {
	t.Helper()
	_, rest, _ := strings.Cut(scrape, "\napiserverlog_build_info{")
	labels, _, _ := strings.Cut(rest, "}")
	var err error
	if !strings.Contains(labels, version+`"`) || !strings.Contains(labels, `revision="`+revision) {
		err = fmt.Errorf("build_info{%s} does not name version %s and revision %q", labels, version, revision)
	}
	return errors.Join(err, exposition.Expect(scrape, "apiserverlog_trace_duration_seconds_count", exposition.RequestTraces(t, savedLog)))
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	return strings.TrimSpace(harness.Run(t, "env", "--chdir", dir, "bash", "-euo", "pipefail", "-c", script))
}
