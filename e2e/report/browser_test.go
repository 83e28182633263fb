// Package report tests `report` in a real browser, and `backfill` in a real Prometheus.
package report

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// tab is one report in headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context

	mutex sync.Mutex
	// complaints are the page's console messages, and its requests for anything but itself.
	complaints []string
}

// openReport fails the test at its end if the page has complained.
func openReport(t *testing.T, args ...string) *tab {
	t.Helper()
	page := filepath.Join(t.TempDir(), "report.html")
	harness.Run(t, harness.ExporterBinary(t), append([]string{"report", "--format=html", "--output=" + page}, args...)...)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	t.Cleanup(cancel)
	// chromedp adds --no-sandbox by itself, and only for root.
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.Tool(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b, url := &tab{t: t, ctx: ctx}, "file://"+page
	b.must(chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventConsoleAPICalled:
			b.complain("console.%s", e.Type)
		case *runtime.EventExceptionThrown:
			b.complain("exception: %s", e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			b.complain("%s: %s", e.Entry.Level, e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if e.Request.URL != url && !strings.HasPrefix(e.Request.URL, "data:") {
				b.complain("request for %s", e.Request.URL)
			}
		}
	}))
	t.Cleanup(func() {
		if complaints := b.takeComplaints(); len(complaints) > 0 {
			t.Errorf("the page complained: %q", complaints)
		}
	})
	b.do(chromedp.Navigate(url))
	b.show(1100, "light")
	return b
}

func (b *tab) complain(format string, args ...any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.complaints = append(b.complaints, fmt.Sprintf(format, args...))
}

func (b *tab) takeComplaints() []string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	taken := slices.Clone(b.complaints)
	b.complaints = nil
	return taken
}

func (b *tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

func eval[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	b.must(err)
	return value
}

// show sets the window's width and colour scheme, and waits until the page has been drawn in them.
func (b *tab) show(width int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 1150))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
	eval[bool](b, `new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

func (b *tab) wantText(selector string, parts ...string) {
	b.t.Helper()
	text := strings.ReplaceAll(eval[string](b, fmt.Sprintf("document.querySelector(%q).innerText", selector)), "\u00a0", " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%s lacks %q: %.500q", selector, part, text)
		}
	}
}

// pointOf scrolls to the time line, and returns where on the screen the first mark is for which a condition on m holds.
func (b *tab) pointOf(condition string) (x, y float64) {
	b.t.Helper()
	point := eval[[2]float64](b, `(() => {
		canvas.scrollIntoView();
		const [x, y] = centre(marks.find((m) => `+condition+`)), box = canvas.getBoundingClientRect();
		return [box.left + x, box.top + y];
	})()`)
	return point[0], point[1]
}

func (b *tab) clickMark(condition string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.pointOf(condition)))
}

// checkLayouts looks at the page wide and narrow, light and dark. With SCREENSHOTS=DIR it saves what it sees.
func (b *tab) checkLayouts(name string) {
	b.t.Helper()
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		for _, width := range []int64{400, 1100} {
			b.show(width, scheme)
			if excess := eval[int](b, `document.documentElement.scrollWidth - innerWidth`); excess > 0 {
				b.t.Errorf("at %d px the page is %d px too wide", width, excess)
			}
			backgrounds[eval[string](b, `getComputedStyle(document.body).backgroundColor`)] = true
			if dir := os.Getenv("SCREENSHOTS"); dir != "" {
				b.save(filepath.Join(dir, fmt.Sprintf("%s-%s-%d.png", name, scheme, width)), chromedp.FullScreenshot(100))
			}
		}
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("want one background for each scheme, got %v", backgrounds)
	}
}

func (b *tab) save(path string, screenshot chromedp.Action[[]byte]) {
	b.t.Helper()
	image, err := chromedp.Run(b.ctx, screenshot)
	b.must(err)
	b.must(os.WriteFile(path, image, 0o644))
}
