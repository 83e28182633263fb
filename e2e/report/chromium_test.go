package report

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// oldBrowser takes away what the browsers on jump hosts lack.
const oldBrowser = `delete Map.groupBy; delete Object.groupBy; delete Array.prototype.at; delete Array.prototype.toSorted;
	delete Array.prototype.findLast; delete Element.prototype.replaceChildren; delete String.prototype.replaceAll; delete window.structuredClone;`

var startChromium = sync.OnceValues(func() (context.Context, error) {
	// chromedp adds --no-sandbox by itself, and only for root. The browser's zone must not show anywhere.
	ctx, kill := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.WSURLReadTimeout(soon), chromedp.Env("TZ=Asia/Tokyo"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Chromium would draw a toolbar and an address box for each window, which costs more than the page does.
		chromedp.Flag("disable-features", "Translate,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, stop := chromedp.NewContext(ctx)
	atExit = append(atExit, stop, kill)
	_, err := chromedp.Call(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: scratch})
	return ctx, err
})

// open uses Chromium, where a page also must not ask for anything but its own address.
func open(t *testing.T, url string) *tab {
	t.Helper()
	harness.Tool(t, "chromium")
	ctx, err := startChromium()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	ctx, cancel = context.WithTimeout(ctx, 5*soon)
	t.Cleanup(cancel)

	b, own := &tab{t: t, ctx: ctx, driver: chromium{ctx}}, regexp.MustCompile(`[?#].*|[^/]*@`)
	b.must(chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventConsoleAPICalled:
			b.complain("console.%s", e.Type)
		case *runtime.EventExceptionThrown:
			b.complain("exception: %s", e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			b.complain("%s: %s", e.Entry.Level, e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if asked := e.Request.URL; own.ReplaceAllString(asked, "") != own.ReplaceAllString(url, "") && !strings.HasPrefix(asked, "data:") && !strings.HasSuffix(asked, "/favicon.ico") {
				b.complain("request for %s", asked)
			}
		}
	}))
	_, err = chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: oldBrowser})
	b.must(err)
	// Several tests have their windows open at once.
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	b.must(err)
	return b.load(url)
}

type chromium struct{ ctx context.Context }

func (c chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c chromium) navigate(url string) error { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }
func (c chromium) click(x, y float64) error  { return chromedp.Do(c.ctx, chromedp.MouseClickXY(x, y)) }
func (c chromium) press(keys string) error   { return chromedp.Do(c.ctx, chromedp.KeyEvent(keys)) }

func (c chromium) resize(width int64) error {
	return chromedp.Do(c.ctx, chromedp.EmulateViewport(width, height))
}
