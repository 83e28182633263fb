// Package report tests `report` in a real browser, and `backfill` in a real Prometheus.
package report

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// driver is what both browsers do.
type driver interface {
	// evaluate awaits an expression whose value is a string.
	evaluate(expression string) (string, error)
	navigate(url string) error
	resize(width int64) error
	click(x, y float64) error
	// press takes characters, a tab and a carriage return.
	press(keys string) error
}

// tab is one report in a headless browser.
type tab struct {
	t *testing.T
	driver
	// ctx is Chromium's.
	ctx context.Context

	mutex sync.Mutex
	// complaints are the page's console messages, and its requests for anything but itself.
	complaints []string
	// failedLoads are no complaint where a test takes the exporter away.
	failedLoads bool
}

const (
	height = 1000
	// soon is generous, for a machine that is busy with other work.
	soon = time.Minute
)

// The browsers start when a test first needs them, and all tests share them. Both save their downloads in scratch.
var (
	scratch string
	atExit  []func()
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "e2e-browsers-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
	for _, stop := range atExit {
		stop()
	}
}

// inBothBrowsers is for the main paths.
func inBothBrowsers(t *testing.T, test func(t *testing.T, open func(*testing.T, string) *tab)) {
	t.Run("Chromium", func(t *testing.T) { test(t, open) })
	t.Run("Firefox", func(t *testing.T) { test(t, openInFirefox) })
}

// writeReport returns the page's address.
func writeReport(t *testing.T, args ...string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.html")
	harness.Run(t, harness.ExporterBinary(t), append([]string{"report", "--format=html", "--output=" + file}, args...)...)
	return "file://" + file
}

func openReport(t *testing.T, args ...string) *tab {
	t.Helper()
	return open(t, writeReport(t, args...))
}

// load fails the test at its end if the page has complained.
func (b *tab) load(url string) *tab {
	b.t.Helper()
	b.t.Cleanup(func() {
		if complaints := b.takeComplaints(); len(complaints) > 0 {
			b.t.Errorf("the page complained: %q", complaints)
		}
	})
	b.must(b.resize(1100))
	b.must(b.navigate(url))
	return b
}

func (b *tab) complain(format string, args ...any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if text := fmt.Sprintf(format, args...); !b.failedLoads || !strings.Contains(text, "Failed to load resource") {
		b.complaints = append(b.complaints, text)
	}
}

func (b *tab) allowFailedLoads() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.failedLoads, b.complaints = true, slices.DeleteFunc(b.complaints, func(c string) bool { return strings.Contains(c, "Failed to load resource") })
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

func eval[T any](b *tab, expression string) (value T) {
	b.t.Helper()
	text, err := b.evaluate("Promise.resolve((" + expression + ")).then(JSON.stringify)")
	b.must(err)
	b.must(json.Unmarshal([]byte(text), &value))
	return value
}

func (b *tab) want(condition, otherwise string) {
	b.t.Helper()
	if !eval[bool](b, "Boolean("+condition+")") {
		b.t.Error(otherwise)
	}
}

// typeInto replaces what a filter has.
func (b *tab) typeInto(filter, text string) {
	b.t.Helper()
	eval[bool](b, fmt.Sprintf(`[document.querySelector("[name=%s]")].every((input) => (input.focus(), input.select(), true))`, filter))
	b.must(b.press(text))
}

// enter presses that key on the first that a selector finds with some text in it.
func (b *tab) enter(selector, text string) {
	b.t.Helper()
	eval[bool](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q)).focus(), true`, selector, text))
	b.must(b.press("\r"))
}

// focusInSight is true if nothing covers the focused control, and it is on the screen.
const focusInSight = `[document.activeElement.getClientRects()[0]].every((box) => document.activeElement !== document.body && box.top < innerHeight &&
	(!document.activeElement.closest("main") || box.top >= byID("bar").getBoundingClientRect().bottom - 1 || document.activeElement.id === "stage"))`

// show sets the window's width and colour scheme, and waits until the page has been drawn in them.
func (b *tab) show(width int64, scheme string) {
	b.t.Helper()
	b.must(b.resize(width))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
	eval[bool](b, `new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

// text is that of all that a selector finds.
func (b *tab) text(selector string) string {
	b.t.Helper()
	text, err := b.evaluate(textOf(selector))
	b.must(err)
	return text
}

func textOf(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.innerText).join("\n").replace(/\u00a0/g, " ")`, selector)
}

// hasText may be asked while the browser is between two pages.
func (b *tab) hasText(selector string, parts ...string) error {
	text, err := b.evaluate(textOf(selector))
	for _, part := range parts {
		if err == nil && !strings.Contains(text, part) {
			err = fmt.Errorf("%s lacks %q: %.700q", selector, part, text)
		}
	}
	return err
}

func (b *tab) wantText(selector string, parts ...string) {
	b.t.Helper()
	if err := b.hasText(selector, parts...); err != nil {
		b.t.Error(err)
	}
}

func (b *tab) wantNoText(selector, part string) {
	b.t.Helper()
	if text := b.text(selector); strings.Contains(text, part) {
		b.t.Errorf("%s has %q: %.700q", selector, part, text)
	}
}

func (b *tab) awaitText(selector string, parts ...string) {
	b.t.Helper()
	harness.Eventually(b.t, 2*soon, "the page changes by itself", func() error { return b.hasText(selector, parts...) })
}

func (b *tab) wantCount(selector string, want int) {
	b.t.Helper()
	if got := eval[int](b, fmt.Sprintf(`document.querySelectorAll(%q).length`, selector)); got != want {
		b.t.Errorf("the page has %d of %s, want %d", got, selector, want)
	}
}

// pointOf scrolls to the first that a selector finds with some text in it, and returns where it is on the screen.
func (b *tab) pointOf(selector, text string) (x, y float64) {
	b.t.Helper()
	point := eval[[2]float64](b, fmt.Sprintf(`(() => {
		const element = [...document.querySelectorAll(%q)].find((e) => (e.textContent + e.title).includes(%q));
		element.scrollIntoView({ block: "center" });
		const box = element.getBoundingClientRect();
		return [box.left + box.width / 2, box.top + box.height / 2];
	})()`, selector, text))
	return point[0], point[1]
}

func (b *tab) click(selector, text string) {
	b.t.Helper()
	b.must(b.driver.click(b.pointOf(selector, text)))
}

// clickMark clicks the dot of the first slow request for which a condition on m holds.
func (b *tab) clickMark(condition string) {
	b.t.Helper()
	point := eval[[2]float64](b, `(() => {
		const chart = document.querySelector(".marks");
		chart.scrollIntoView({ block: "center" });
		return chart.pointOf(report.marks.find((m) => `+condition+`));
	})()`)
	b.must(b.driver.click(point[0], point[1]))
}

// copied pastes into a field of its own.
func (b *tab) copied() string {
	b.t.Helper()
	b.awaitText("#copied", "Copied")
	eval[bool](b, `byID("copied").textContent = "", document.body.appendChild(document.createElement("textarea")).focus(), true`)
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Commands: []string{"paste"}})
	b.must(err)
	return eval[string](b, `document.body.removeChild(document.activeElement).value`)
}

// painted counts the pixels of some charts that are near a colour of the style sheet.
func (b *tab) painted(selector, colour string) int {
	b.t.Helper()
	return eval[int](b, fmt.Sprintf(`[...document.querySelectorAll(%q + " canvas")].reduce((count, canvas) => {
		const want = colour(%q).match(/\w\w/g).map((hex) => parseInt(hex, 16)), copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
		copy.drawImage(canvas, 0, 0);
		const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data;
		for (let i = 0; i < pixels.length; i += 4) count += want.every((value, c) => Math.abs(pixels[i + c] - value) < 16);
		return count;
	}, 0)`, selector, colour))
}

// checkLayouts looks at the page wide and narrow, light and dark, and in print. With SCREENSHOTS=DIR it saves what it sees.
func (b *tab) checkLayouts(name string) {
	b.t.Helper()
	backgrounds := map[string]bool{}
	// The tables change their layout just below 930 px.
	for width, scheme := range map[int64]string{320: "light", 400: "dark", 750: "light", 930: "dark", 1100: "light"} {
		b.show(width, scheme)
		b.wantNothingCut()
		backgrounds[eval[string](b, `getComputedStyle(document.body).backgroundColor`)] = true
		if dir := os.Getenv("SCREENSHOTS"); dir != "" && (width == 400 || width == 1100) {
			b.do(chromedp.EmulateViewport(width, 1600))
			eval[bool](b, `scrollTo(0, 0), true`)
			b.save(filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, width)), chromedp.CaptureScreenshot())
		}
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("want one background for each scheme, got %v", backgrounds)
	}

	// A4 leaves this width, and a dark screen must not make dark paper.
	b.show(718, "dark")
	eval[bool](b, `dispatchEvent(new Event("beforeprint"))`)
	b.wantNothingCut()
	if got := eval[string](b, `getComputedStyle(document.body).backgroundColor`); got != "rgb(255, 255, 255)" {
		b.t.Errorf("the paper is %s", got)
	}
	eval[bool](b, `dispatchEvent(new Event("afterprint"))`)
	if b.show(1100, "light"); os.Getenv("SCREENSHOTS") != "" {
		printed, err := chromedp.Call(b.ctx, page.PrintToPDF, page.PrintToPDFParams{})
		b.must(err)
		b.must(os.WriteFile(filepath.Join(os.Getenv("SCREENSHOTS"), name+".pdf"), printed.Data, 0o644))
	}
}

func (b *tab) wantNothingCut() {
	b.t.Helper()
	if cut := eval[[]string](b, `[...document.querySelectorAll("header, main *")].filter((e) => e.getBoundingClientRect().right > document.documentElement.clientWidth)
		.map((e) => e.tagName + "." + e.className + " at " + innerWidth + " px").slice(0, 3)`); len(cut) > 0 {
		b.t.Errorf("these reach beyond the page: %q", cut)
	}
}

func (b *tab) save(path string, screenshot chromedp.Action[[]byte]) {
	b.t.Helper()
	image, err := chromedp.Run(b.ctx, screenshot)
	b.must(err)
	b.must(os.WriteFile(path, image, 0o644))
}
