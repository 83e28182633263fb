package report

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

func capture(name string) string { return harness.RepoPath("testdata", "incidents", name) }

func TestThePageOfOneLogAlone(t *testing.T) {
	for log, want := range map[string]string{"audit.log.gz": "Requests a second", "etcd.log.gz": "etcd etcd.log"} {
		openReport(t, harness.RepoPath("testdata", "incidents", "etcd-disk", log)).wantText("#lanes", want)
	}
}

func TestThePageOfABaseline(t *testing.T) {
	incidents := harness.RepoPath("testdata", "incidents")
	b := openReport(t, "--baseline="+filepath.Join(incidents, "healthy-busy"), filepath.Join(incidents, "webhook-down"))
	b.wantText("#changes-against-the-baseline table", "p99 before")
	b.wantText("#new-errors", "images.policy.infra.example")
	b.wantText(".incident:not(.open)", "107 times", "the write was rejected: connection refused")
	b.click(".incident .head", "")
	b.click(".incident dl .link", "admission_webhook")
	b.wantText("#narrowed", "cause: Slow or failing admission webhook")
	b.wantText("#outages", "107")
}

// With UPDATE=1 this test also takes the README's screenshot.
func TestChoosingAnIncident(t *testing.T) {
	t.Chdir(harness.RepoPath("testdata", "incidents", "etcd-disk"))
	b := openReport(t, "apiserver.log.gz", "etcd.log.gz", "audit.log.gz")
	if os.Getenv("UPDATE") != "" {
		b.do(chromedp.EmulateViewport(1100, 1186))
		b.save(harness.RepoPath("docs", "images", "report.png"), chromedp.CaptureScreenshot())
	}
	b.wantText("#lanes", "Requests a second", "Latency", "apiserver apiserver.log", "etcd etcd.log")
	defer b.checkLayouts("incident")
	b.wantCount(".incident", 1)
	whole, users := b.text("#range"), b.text("#users")
	b.click(".strip.incidents .bar", "")
	b.wantText(".incident dl", "etcd_disk", "Culprit", "etcd.log.gz:", "Victims", "system:", "Storage stalled")
	if b.text("#range") == whole || b.text("#users") == users {
		t.Error("choosing the incident has not narrowed the time line and the tables")
	}
}

func TestTwoFaultsWithTheirChanges(t *testing.T) {
	b := openReport(t, capture("two-faults"))
	b.wantCount(".incident", 2)
	b.checkLayouts("two-faults")
	b.click(".bar.change", "")
	b.wantText("#chosen", "kubernetes-admin created", "webhookconfigurations", "no proof", "audit.log.gz:")

	b.click(".incident .link", "Copy as Markdown")
	ticket := b.copied()
	_, events, _ := strings.Cut(ticket, "Time line")
	clocks := regexp.MustCompile(`\d\d:\d\d:\d\d`).FindAllString(events, -1)
	if !strings.HasPrefix(ticket, "## Slow or failing admission webhook") || strings.Contains(ticket, "authorization webhook") || len(clocks) < 4 || !slices.IsSorted(clocks) {
		t.Errorf("want the one incident, with its events in order of time:\n%s", ticket)
	}

	// Each cause on offer is in words, and leaves something to see.
	for n := range eval[int](b, `document.querySelector("[name=cause]").length`) {
		words := eval[string](b, fmt.Sprintf(`[document.querySelector("[name=cause]")].map((list) => (list.selectedIndex = %d, list.dispatchEvent(new Event("input", { bubbles: true })), list.selectedOptions[0].text))[0]`, n))
		if strings.Contains(words, "_") || b.text("#slowest, #users") == "" {
			t.Errorf("the cause %q is a raw key, or matches nothing", words)
		}
	}
}

func TestLostLeasesShowInTheirLanesAndAsEffects(t *testing.T) {
	b := openReport(t, capture("leases-lost"))
	b.wantText(".incident:not(.open)", "kube-scheduler lost its lease")
	for _, program := range []string{"scheduler", "controller-manager"} {
		b.want(`document.querySelector(".lane.`+program+` .bar.trouble[title*='lease lost']")`, "the lane of the "+program+" lacks its lost lease")
	}
	b.wantText("#etcd-events", "started", "The elections and lost peers that come with")
	b.wantNoText("#phases", "_")

	// The worst that a victim saw is on the closed card, and any victim finds the incident.
	worst := eval[float64](b, `Math.max(...report.incidents[0].victims.map((victim) => victim.slowest_seconds))`)
	b.wantText(".incident:not(.open)", fmt.Sprintf("%.1f s", worst))
	b.click(".incident .head", "")
	b.wantText(".incident .more", "10 of ")
	b.click(".incident .more button", "Show all")
	last := strings.TrimSpace(b.text(".incident tbody:last-of-type .named"))
	b.typeInto("client", last)
	b.wantText(".incident table", last)
	b.typeInto("client", "system:node:*")
	b.wantText("#users", "system:node:")
	b.click("#narrowed button", "Clear")
	b.checkLayouts("leases-lost")
}

func TestVictimsPastTheLimitAreTold(t *testing.T) {
	var log strings.Builder
	for n := range 120 {
		log.WriteString(trace(noon.Add(time.Duration(n)*time.Second/4), 3*time.Second, fmt.Sprintf("client-%03d", n), "About to write a response"))
	}
	b := openLog(t, log.String())
	b.click(".incident .head", "")
	b.wantText(".incident", "10 of 100 rows", "The others had 20 requests")
	b.typeInto("client", eval[string](b, `report.names.client.find((name) => !report.incidents[0].client.includes(name))`))
	b.wantCount(".incident", 1)
}

// The flood's user is system:serviceaccount:kube-system:config-syncer, and its User-Agent is config-syncer.
func TestAClientIsFoundByEitherName(t *testing.T) {
	b := openReport(t, capture("daemonset-flood"))
	b.wantText(".incident:not(.open)", "pod config-syncer-")
	for _, name := range []string{"config-syncer", "kube-system:config-sync"} {
		b.typeInto("client", name)
		b.wantText(".incident", "Request flood")
		b.wantText("#users", "system:serviceaccount:kube-system:config-syncer")
		b.wantText("#clients", "config-syncer")
	}
	// These two names have no part in common.
	b.typeInto("client", "kubelet")
	b.wantText("#users", "system:node:")
	b.wantText("#narrowed", "with all of system:node:")
	b.click("#narrowed button", "Clear")
	b.click(".incident .head", "")
	b.wantText(".incident dl", "Came from", "worker-")
}

func TestAFaultShowsOnTheLivePageAndEnds(t *testing.T) {
	dir := t.TempDir()
	audit, policy := filepath.Join(dir, "audit.log"), "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]"
	apiserver := harness.StartAPIServer(t, harness.CurrentAPIServer, "--vmodule=trace=2",
		"--audit-log-path="+audit, "--audit-policy-file="+harness.WriteFile(t, filepath.Join(dir, "policy.yaml"), policy))
	address := harness.FreeAddress(t)
	harness.StartExporter(t, address, "--source.path="+apiserver.LogPath, "--source.etcd-path="+apiserver.Etcd.LogPath, "--source.audit-path="+audit)
	b := open(t, "http://"+address+"/")
	b.wantText("#state", "Live, as of")
	b.wantText("header", "APISERVER LOG: FOLLOWED", "ETCD LOG: FOLLOWED", "AUDIT LOG: FOLLOWED")
	b.wantCount(".incident", 0)
	eval[bool](b, `window.neverReloaded = true`)

	const configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
	apiserver.Create(t, configurations, `{"metadata": {"name": "down"}, "webhooks": [{"name": "down.example.com", "sideEffects": "None",
		"admissionReviewVersions": ["v1"], "clientConfig": {"url": "https://`+harness.FreeAddress(t)+`/"},
		"rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}]}]}`)
	began, person := time.Now(), apiserver.As(t, "alice@example.com", "system:masters")
	harness.Eventually(t, 30*time.Second, "the incident shows", func() error {
		_, _ = person.Do(t.Context(), http.MethodPost, "/api/v1/namespaces/default/configmaps", `{"metadata": {"generateName": "a-"}}`)
		return b.hasText(".incident", "down.example.com", "CRITICAL", "GOING ON")
	})
	t.Logf("the incident showed after %s", time.Since(began).Round(time.Second))
	b.wantCount("header.problems", 1)
	b.click(".incident .head", "")
	b.wantText(".incident dl", "admission_webhook", "person-")
	if _, err := apiserver.Do(t.Context(), http.MethodDelete, configurations+"/down", ""); err != nil {
		t.Fatal(err)
	}
	b.checkLayouts("live")

	b.awaitText(".incident .badge", "OVER")
	b.wantText(".incident dl", "Evidence")
	if page := eval[string](b, `document.documentElement.outerHTML`); strings.Contains(page, "alice") || !eval[bool](b, `window.neverReloaded === true`) {
		t.Error("the page names a person, or was loaded again")
	}
}
