package report

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

var stallsLog = harness.RepoPath("testdata", "cluster", "v1.28-etcd-stalls.log")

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

func failedWebhook(at time.Time, name, why string) string {
	return fmt.Sprintf("W%s       1 dispatcher.go:1] Failed calling webhook, failing open %s: %s\n", at.Format("0102 15:04:05.000000"), name, why)
}

func openLog(t *testing.T, log string, args ...string) *tab {
	t.Helper()
	return openReport(t, append(args, harness.WriteFile(t, filepath.Join(t.TempDir(), "apiserver.log"), log))...)
}

func TestTheFirstScreenAndTheTimeLineOfAClusterLog(t *testing.T) {
	page := writeReport(t, stallsLog)
	inBothBrowsers(t, func(t *testing.T, open func(*testing.T, string) *tab) {
		b := open(t, page)
		b.wantText(".incident:not(.open)", "6.0 s", "22:51:28")
		b.wantText("#stalls", "8 stalls")
		if b.painted(".marks", "storage") == 0 {
			t.Error("the time line shows no request that waited for storage")
		}
		b.wantText(".axis", "2026-04-08 UTC")
		// The log has no record from 22:51:01 to 22:51:21.
		b.want(`[charts[0].data].every(([times, rates]) => [times.findIndex((time) => time > Date.parse("2026-04-08T22:51:10Z"))].every((i) => rates[i - 1] === 0 && rates[i] === 0))`,
			"the rate of records is not 0 while nothing was logged")

		b.clickMark(`m.resource === "nodes/status"`)
		b.wantText("#chosen", "nodes/status", "GuaranteedUpdate etcd3", "Txn call completed", "audit ID", "2026-04-08 22:5")
		b.click(".bar.failed_open", "topology")
		b.wantText("#chosen", "topology.webhook.gateway.envoyproxy.io failed open", "2026-04-08 22:51:41", "v1.28-etcd-stalls.log:336")

		all := b.text("#slowest .more")
		for _, resource := range []string{"lease", "leases", "leases.coordination.k8s.io"} {
			b.typeInto("resource", resource)
			b.wantText("#slowest .more", fmt.Sprintf("of %d rows", strings.Count(harness.ReadFile(t, stallsLog), ",resource:leases,")))
			b.wantText("#stalls", "leases")
		}
		b.typeInto("resource", "customresourcedefinitions")
		b.wantText("#resources", "customresourcedefinitions.apiextensions.k8s.io")
		b.click("#narrowed button", "Clear")
		b.wantText("#slowest .more", all)
	})
}

func TestTheKeyboardKeepsTheFocusInSight(t *testing.T) {
	page := writeReport(t, stallsLog)
	inBothBrowsers(t, func(t *testing.T, open func(*testing.T, string) *tab) {
		b := open(t, page)
		b.must(b.press("\t"))
		b.enter("#contents button", "Slowest requests")
		b.must(b.press("\t"))
		b.want(`document.activeElement.closest("#slowest") && `+focusInSight, "Tab does not go on from where the contents have led")
		b.enter("#slowest td .link", "22:5")
		b.want(`document.activeElement.id === "chosen" && `+focusInSight, "the focus does not follow to a request's steps")
		b.enter("#chosen button", "Close")
		b.want(`document.activeElement.closest("#slowest td") && `+focusInSight, "the focus does not return to the row")
		b.enter("#clients td .link", "Helm")
		b.want(`document.activeElement.textContent === "Helm" && `+focusInSight, "a filter moves its own button out of sight")

		// The next control is on the screen, but under the bar.
		b.enter("#contents button", "Stalls")
		eval[bool](b, `scrollBy(0, document.querySelector("#stalls th").getBoundingClientRect().top - 5), true`)
		b.must(b.press("\t"))
		b.want(`document.activeElement.closest("#stalls th") && `+focusInSight, "the bar hides the focus")
	})
}

func TestMovingInTheTimeLine(t *testing.T) {
	b := openReport(t, stallsLog)
	b.checkLayouts("cluster")
	b.click("#stalls td .link", "")
	b.wantText("#chosen", "Storage stalled", "It hit ", "kube-controller-manager")

	x, y := b.pointOf(".bar.stall.chosen", "")
	b.do(chromedp.DragAndDropXY(x-25, y, x+25, y))
	b.wantText("#narrowed", "Narrowed to 2026-04-08 22:5")
	if stalls := b.text("#stalls"); strings.Contains(stalls, "8 stalls") || stalls == "" {
		t.Errorf("after a drag over the longest stall, the table reads %q", stalls)
	}
	zoomed := b.text("#range")
	b.do(chromedp.KeyEvent(kb.ArrowLeft))
	if b.text("#range") == zoomed {
		t.Error("the arrow key does not move the time line")
	}
	eval[bool](b, `new Promise((done) => { addEventListener("hashchange", () => done(true)); history.back(); })`)
	b.wantText("#range", zoomed)
	b.click("#zoom-all", "")
	b.wantText("#stalls", "8 stalls")

	b.click("#contents button", "What was read")
	if !eval[bool](b, `byID("read").getBoundingClientRect().top < innerHeight && byID("bar").getBoundingClientRect().top === 0`) {
		t.Error("the contents do not lead to the end of the page, or do not stay in sight")
	}
}

// Client n makes n requests in minute n, each of which takes 2 s less n times 10 ms.
func TestTablesSortExtendAndNarrow(t *testing.T) {
	var log strings.Builder
	for n := 1; n <= 40; n++ {
		for i := range n {
			start := noon.Add(time.Duration(n)*time.Minute + time.Duration(i)*time.Second)
			log.WriteString(trace(start, 2*time.Second-time.Duration(n)*10*time.Millisecond, fmt.Sprint("client-", n), "Writing http response done"))
		}
	}
	b := openLog(t, log.String())
	b.wantCount("#clients tbody", 10)
	b.wantText("#clients tbody:first-of-type", "client-40\n")
	b.click("#clients button", "Show all")
	b.wantCount("#clients tbody", 40)
	b.click("#clients th button", "Slowest")
	b.wantText("#clients tbody:first-of-type", "client-1\n")

	// The shortest of 820 requests has no steps on the page, but it has its audit ID.
	b.click("#slowest th button", "Took")
	b.click("#slowest .citation span .copy", "")
	if got, want := b.copied(), fmt.Sprintf("%x", noon.Add(40*time.Minute).UnixNano()); got != want {
		t.Errorf("a click on the audit ID copied %q, want %q", got, want)
	}

	b.click("#clients td .link", "client-3")
	b.wantCount("#clients tbody", 1)
	b.wantCount("#slowest tbody", 3)
	b.click("#narrowed button", "Clear")
	b.typeInto("resource", "secrets")
	b.wantText("#tables", "No table has a row")
	b.click("#narrowed button", "Clear")
	b.click("#causes td .link", "writing the response")
	b.wantText("#slowest", "of 820 rows")
	b.click("#narrowed button", "Clear")

	eval[bool](b, `zoomTo(Date.parse("2026-04-08T12:19:50Z"), Date.parse("2026-04-08T12:21:50Z")), true`)
	b.wantText("#resources td.figure", "41\n")
	b.typeInto("client", "client-21")
	b.wantText("#clients td.figure", "21\n")
	b.click("#copy-link", "")
	if other := open(t, b.copied()); other.text("main") != b.text("main") {
		t.Errorf("the link opens\n%s\nin place of\n%s", other.text("main"), b.text("main"))
	}
}

func TestEachNodeHasALane(t *testing.T) {
	dir, log := t.TempDir(), harness.ReadFile(t, stallsLog)
	// Records with the same stamps would count as copies.
	write := func(node, log string) {
		harness.WriteFile(t, filepath.Join(dir, "nodes", node, "apiserver.log"), regexp.MustCompile(`\d {7}1 `).ReplaceAllString(log, node[3:]+"       1 "))
	}
	for _, node := range []string{"cp-1", "cp-2", "cp-3"} {
		write(node, log)
	}
	b := openReport(t, dir)
	b.wantText("#stalls", "8 stalls", "3 of 3 apiservers")
	b.wantText(".node h3", "node cp-1", "node cp-2", "node cp-3")
	b.wantCount(".node .lane.apiserver", 3)
	b.wantCount(".bar.stall", 24)

	// The longest stall is at 22:51:28. The log of cp-2 goes on through it, and that of cp-3 has ended.
	read := func(after time.Duration) string {
		return trace(noon.Add(10*time.Hour+50*time.Minute+after), time.Second, "reader", "Writing http response done")
	}
	write("cp-2", read(40*time.Second)+read(2*time.Minute))
	write("cp-3", read(41*time.Second)+read(59*time.Second))
	b = openReport(t, dir)
	b.wantCount(".bar.stall", 8)
	b.wantText("#stalls tbody:first-of-type", "cp-1; unknown for cp-3, with no log of that time")
	b.wantNoText("#stalls tbody:first-of-type", "cp-2")
	b.wantText(".node:nth-last-child(2)", "unknown after its last record, at 22:51:00", "no record")
	b.checkLayouts("three-nodes")
	eval[bool](b, `zoomTo(Date.parse("2026-04-08T22:51:25Z"), Date.parse("2026-04-08T22:51:35Z")), true`)
	b.wantText(".node:nth-last-child(3)", "no slow request")
	b.wantText(".node:nth-last-child(2)", "no log of this time, so nothing is known")
	b.wantCount(".gap", 1)
}

// Berlin's clocks go from 03:00 back to 02:00 at 01:00 UTC that night.
func TestOutagesStayApartAcrossAChangeOfTheClocks(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	change := time.Date(2025, time.October, 26, 1, 0, 0, 0, time.UTC)
	for _, after := range []time.Duration{-90 * time.Minute, -90*time.Minute + 5*time.Second, 90 * time.Minute} {
		at := change.Add(after)
		log.WriteString(at.Format(time.RFC3339Nano) + " stderr F " + failedWebhook(at.In(berlin), "policy.example.com", "connection refused"))
	}
	log.WriteString("2025-10-26T02:31:00Z stderr F " + failedWebhook(change.Add(91*time.Minute).In(berlin), "other.example.com", "connection refused"))
	b := openLog(t, log.String(), "--source.timezone=Europe/Berlin")
	b.wantCount("#outages tbody", 3)
	b.click("#outages td .link", "policy.example.com")
	b.wantCount("#outages tbody", 2)
	b.wantCount(".bar.failed_open", 2)
	b.wantText("#outages", "2025-10-26 01:30:00 CEST", "2025-10-26 03:30:00 CET")
	b.wantText(".axis:first-child", "02:30\n02:00\n2025-10-26 CET")
}

func TestPagesOfQuietLogs(t *testing.T) {
	lab := func(name string) string { return harness.RepoPath("testdata", "lab", name+".log.gz") }
	b := openReport(t, lab("v1.34.3-cri-v3"))
	b.wantText("header.healthy h1", "Healthy")
	if b.painted("#lanes", "storage") == 0 {
		t.Error("the time line of a quiet log is empty")
	}
	b.checkLayouts("quiet")
	calm := openReport(t, capture("cluster-ordinary"))
	calm.wantCount(".incident.critical, .incident.warning, .bar.crash, .bar.trouble", 0)
	calm.checkLayouts("calm")

	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.must(err)
	b.do(chromedp.Reload())
	b.wantText("body", "Healthy")

	b = openReport(t, "--since=23:30", stallsLog)
	b.wantText("header.unknown h1", "Cannot tell")
}

func TestMarkupShowsAsText(t *testing.T) {
	const markup = `</script></pre><img src=x onerror="document.title='run'"><script>document.title='run'</script><!--`
	const name = "<img src=x>"
	log := trace(noon, time.Second, markup, markup) + failedWebhook(noon.Add(9*time.Second), name, markup)
	b := openReport(t, harness.WriteFile(t, filepath.Join(t.TempDir(), name+".log"), log))
	b.clickMark("true")
	b.wantText("#chosen", markup)
	b.click(".bar.failed_open", "")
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
	b := openLog(t, log.String())
	b.wantText("#resources", "100,000")
	b.wantText("#slowest", "are kept one by one")
	if size := eval[int](b, `document.documentElement.outerHTML.length`); size > 3<<20 {
		t.Errorf("the page has %d characters", size)
	}
	t.Logf("drawing takes %.0f ms", eval[float64](b, `(() => { const began = performance.now(); draw(); return performance.now() - began; })()`))
	b.checkLayouts("long")
	b.clickMark(`m.cause === "request_body"`)
	b.wantText("#chosen", "the-needle", "45.0 s", "limitedReadBody succeeded")
}
