package report

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

var stallsLog = harness.RepoPath("testdata", "cluster", "v1.28-etcd-stalls.log")

// painted counts the pixels of the time line that are near a colour of the style sheet.
func painted(b *tab, colour string) int {
	b.t.Helper()
	return eval[int](b, `(() => {
		const want = getComputedStyle(canvas).getPropertyValue("--`+colour+`").match(/\w\w/g).slice(0, 3).map((hex) => parseInt(hex, 16));
		const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
		copy.drawImage(canvas, 0, 0);
		const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data;
		let count = 0;
		for (let i = 0; i < pixels.length; i += 4) count += want.every((value, c) => Math.abs(pixels[i + c] - value) < 16);
		return count;
	})()`)
}

// With UPDATE=1 this test also takes the README's screenshot.
func TestPageOfAClusterLog(t *testing.T) {
	t.Chdir(filepath.Dir(stallsLog))
	b := openReport(t, filepath.Base(stallsLog))
	if os.Getenv("UPDATE") != "" {
		b.save(harness.RepoPath("docs", "images", "report.png"), chromedp.CaptureScreenshot())
	}
	b.wantText(".findings", "Storage stalled 8 times")
	for _, colour := range []string{"storage", "stall", "failed_open", "start"} {
		if painted(b, colour) == 0 {
			t.Errorf("the time line shows no %s", colour)
		}
	}
	b.checkLayouts("cluster")

	b.wantText("#chosen", "POST clusterrolebindings", "Txn call succeeded")
	b.clickMark(`m.what === "PATCH nodes/status"`)
	b.wantText("#chosen", "nodes/status", "GuaranteedUpdate etcd3", "Txn call completed", "audit ID")
	b.clickMark(`m.kind === "failed_open"`)
	b.wantText("#chosen", "Webhook failed open", "topology.webhook.gateway.envoyproxy.io", "22:51:41.600", "line 336")

	whole := painted(b, "stall")
	x, y := b.pointOf(`m.kind === "stall" && m.length > 5000`)
	b.do(chromedp.DragAndDropXY(x-20, y, x+20, y))
	if zoomed := painted(b, "stall"); zoomed < 3*whole {
		t.Errorf("after a drag over the longest stall, stalls cover %d pixels, and before it %d", zoomed, whole)
	}
	b.do(chromedp.Click("#zoom-out"))
	eval[bool](b, `document.querySelector("#legend button").click(), true`)
	if left := painted(b, "storage"); left > 0 {
		t.Errorf("%d pixels of storage are left after it was switched off", left)
	}
}

func TestPagesOfOtherLogs(t *testing.T) {
	lab := func(name string) string { return harness.RepoPath("testdata", "lab", name+".log.gz") }
	for name, c := range map[string]struct {
		args    []string
		verdict string
	}{
		"two-apiservers": {[]string{lab("v1.34.3-text-v2"), lab("v1.34.3-text-v0-vmodule")}, "Problems: storage stalls"},
		"no-traces":      {[]string{lab("v1.34.3-text-v0")}, "without traces"},
		"healthy":        {[]string{lab("v1.34.3-cri-v3")}, "Healthy"},
		"empty-window":   {[]string{"--since=23:30", stallsLog}, "Cannot tell"},
	} {
		t.Run(name, func(t *testing.T) {
			b := openReport(t, c.args...)
			b.wantText("h1", c.verdict)
			b.checkLayouts(name)
		})
	}
}

// trace is a request whose whole time is one step.
func trace(start time.Time, took time.Duration, agent, step string) string {
	end := start.Add(took)
	return fmt.Sprintf("I%s       1 trace.go:236] Trace[1]: \"Get\" accept:*/*,audit-id:%x,client:::1,protocol:HTTP/2.0,resource:pods,"+
		"scope:resource,url:/api/v1/namespaces/a/pods/b,user-agent:%s,verb:GET (%s) (total time: %dms):\n"+
		"Trace[1]: ---%q %[5]dms (%[7]s)\nTrace[1]: [%[8]s] [%[8]s] END\n",
		end.Format("0102 15:04:05.000000"), start.UnixNano(), agent, start.Format("02-Jan-2006 15:04:05.000"), took.Milliseconds(),
		step, end.Format("15:04:05.000"), took)
}

var noon = time.Date(2026, time.April, 8, 12, 0, 0, 0, time.UTC)

func TestMarkupShowsAsText(t *testing.T) {
	const markup = `</script></template><img src=x onerror="document.title='run'"><script>document.title='run'</script><!--`
	const name = "<img src=x>"
	log := trace(noon, time.Second, markup, markup) +
		"W0408 12:00:09.000000       1 dispatcher.go:1] Failed calling webhook, failing open " + name + ": " + markup + "\n"
	b := openReport(t, harness.WriteFile(t, filepath.Join(t.TempDir(), name+".log"), log))
	b.wantText("details", "by "+markup)
	b.wantText("#chosen", "by "+markup)
	b.clickMark(`m.kind === "failed_open"`)
	b.wantText("#chosen", name)
	if eval[int](b, `document.images.length`) != 0 || eval[int](b, `document.scripts.length`) != 2 || eval[string](b, `document.title`) == "run" {
		t.Error("markup from the log became part of the page")
	}
	b.checkLayouts("markup")

	// Markup that did get in would be stopped, and this test would hear of it.
	if complaints := b.takeComplaints(); len(complaints) > 0 {
		t.Errorf("the page complained: %q", complaints)
	}
	eval[bool](b, `document.body.append(Object.assign(document.createElement("script"), { text: "document.title='run'" })), true`)
	harness.Eventually(t, 30*time.Second, "the browser refuses a foreign script", func() error {
		if complaints := b.takeComplaints(); !strings.Contains(fmt.Sprint(complaints), "Content Security Policy") {
			return fmt.Errorf("complaints: %q", complaints)
		}
		return nil
	})
}

func TestPageOfAHundredThousandTraces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	for i := range 100_000 {
		// Most requests wait for a slow reader. Every two hours storage is slow for ten minutes.
		start, step, spread := noon.Add(time.Duration(i)*400*time.Millisecond), "Writing http response done", 200.0
		if i%18_000 > 16_500 {
			step, spread = "About to write a response", 1500
		}
		took, agent := time.Duration(500+random.ExpFloat64()*spread)*time.Millisecond, fmt.Sprint("client-", random.IntN(50))
		if i == 54_321 {
			took, agent, step = 45*time.Second, "the-needle", "limitedReadBody succeeded"
		}
		log.WriteString(trace(start, took, agent, step))
	}
	b := openReport(t, harness.WriteFile(t, filepath.Join(t.TempDir(), "long.log"), log.String()))
	b.wantText(".findings", "100,000 requests")
	b.wantText("#timeline", "marks are drawn")
	if size := eval[int](b, `document.documentElement.outerHTML.length`); size > 3<<20 {
		t.Errorf("the page has %d characters", size)
	}
	b.checkLayouts("long")
	b.clickMark(`m.kind === "response"`)
	b.wantText("#chosen", "by client-", "Main cause: response")
	b.clickMark(`m.kind === "request_body"`)
	b.wantText("#chosen", "the-needle", "45.0 s", "limitedReadBody succeeded")
}
