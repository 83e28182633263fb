package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// followed is an exporter, and the apiserver's log that it follows.
type followed struct {
	*harness.Process
	log, page string
}

func follow(t *testing.T, address, log string, flags ...string) followed {
	t.Helper()
	// Its name ends in a digit, which is no line number.
	path := harness.WriteFile(t, filepath.Join(t.TempDir(), "apiserver-1"), log)
	return followed{harness.StartExporter(t, address, append(flags, "--source.path="+path)...), path, "http://" + address + "/"}
}

func (f followed) append(t *testing.T, lines string) {
	file, err := os.OpenFile(f.log, os.O_APPEND|os.O_WRONLY, 0)
	if err == nil {
		defer file.Close()
		_, err = file.WriteString(lines)
	}
	if err != nil {
		t.Error(err)
	}
}

// repeat runs a step again and again, until the test ends or calls what it returns.
func repeat(t *testing.T, pause time.Duration, step func()) (stop func()) {
	var running sync.WaitGroup
	done := make(chan struct{})
	running.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(pause):
				step()
			}
		}
	})
	stop = sync.OnceFunc(func() { close(done); running.Wait() })
	t.Cleanup(stop)
	return stop
}

func ago(d time.Duration) time.Time { return time.Now().UTC().Add(-d) }

func slowRead(before time.Duration, agent string) string {
	return trace(ago(before), time.Second, agent, "Writing http response done")
}

func rejection(at time.Time, webhook string) string {
	return strings.Replace(failedWebhook(at, webhook, "connection refused"), "failing open", "failing closed", 1)
}

// outage is a minute in which a webhook rejects two writes a second.
func outage(end time.Time, webhook string) (log string) {
	for n := range 120 {
		log += rejection(end.Add(time.Duration(n-120)*time.Second/2), webhook)
	}
	return log
}

func TestTheLivePageLeadsWithWhatIsWrongNow(t *testing.T) {
	t.Parallel()
	f := follow(t, harness.FreeAddress(t), slowRead(2*time.Hour, "early")+outage(ago(time.Hour), "old.example.com")+slowRead(time.Minute, "late")+outage(ago(0), "new.example.com"))
	mend := repeat(t, time.Second/2, func() { f.append(t, rejection(ago(0), "new.example.com")) })
	tabs := []*tab{open(t, f.page), openInFirefox(t, f.page)}
	for _, b := range tabs {
		b.awaitText("#state.problems", "Going on: Slow or failing admission webhook: new.example.com", "Live")
		b.wantText("header.problems h1", "Problems: slow or failing admission webhook (new.example.com). Over: slow or failing admission webhook (old.example.com).")
		b.wantText(".incident:first-of-type", "new.example.com", "GOING ON")
		b.want(`document.title.startsWith("Going on")`, "the tab's title does not tell of the incident")
		eval[bool](b, `getSelection().selectAllChildren(document.querySelector(".incident .head b")), true`)
	}
	paused := open(t, f.page)
	paused.click("#state button", "Pause")
	mend()

	t.Run("a followed log has no line numbers", func(t *testing.T) {
		b := open(t, f.page)
		b.click(".incident .head", "")
		b.click("#narrowed button", "Clear")
		for _, client := range []string{"early", "late"} {
			b.clickMark(`m.client === "` + client + `"`)
			b.wantText("#chosen", client, "Writing http response done")
		}
		b.click(".incident .head", "")
		if places := slices.Compact(eval[[]string](b, `[...document.querySelectorAll(".citation > .copy")].map((place) => place.textContent)`)); !slices.Equal(places, []string{"apiserver-1"}) {
			t.Errorf("the page cites %q", places)
		}
	})
	t.Run("a past time, and the incidents outside it", func(t *testing.T) {
		b := open(t, f.page+"?since=10m")
		b.wantNoText("#incidents", "old.example.com")
		b.click("#history a", "old.example.com")
		b.awaitText(".incident.open", "old.example.com", "OVER", "Course")
		b.wantText("#state", "A past time")
		b.wantNoText("#state", "Live")
		b.wantText("h1", "Over: ")
		b.wantText("#history", "new.example.com")
	})
	t.Run("a bad question has a way back", func(t *testing.T) {
		b := open(t, f.page+"?since=<b>yesterday")
		b.allowFailedLoads()
		b.wantText("body", `"<b>yesterday" is not a time`)
		b.click("a", "")
		b.awaitText("#state", "Live")
	})
	t.Run("a phone's links are large enough", func(t *testing.T) {
		b := open(t, f.page)
		b.checkLayouts("going-on")
		b.show(400, "light")
		b.want(`[...document.querySelectorAll("header a")].filter((a) => a.offsetHeight >= 44).length === 3`, "a link is under 44 px high")
	})

	for _, b := range tabs {
		b.awaitText("#state.past", "Over", "Live")
		b.wantText("header.past h1", "No problem now. Over: ")
		b.wantNoText("#page", "GOING ON")
		b.want(`document.title.startsWith("Over")`, "the tab's title does not tell of the end")
		b.want(`String(getSelection()).includes("new.example.com")`, "the news has taken the selection")
	}
	paused.wantText("#state", "Paused", "As of")
	paused.wantText(".incident", "WAS GOING ON")
	paused.click("#state button", "Resume")
	paused.awaitText("#state", "Over", "Live")

	for _, b := range tabs {
		b.click(".incident .head", "old.example.com")
		b.typeInto("webhook", "old")
		b.click("header a", "Save as a file")
		saved := filepath.Join(t.TempDir(), "saved.html")
		harness.Eventually(t, soon, "the browser saves the page", func() error {
			files, _ := filepath.Glob(filepath.Join(scratch, "apiserver-report-*.html"))
			if len(files) != 1 || !strings.HasSuffix(harness.ReadFile(t, files[0]), "</html>") {
				return fmt.Errorf("it has saved %q", files)
			}
			return os.Rename(files[0], saved)
		})
		copied := open(t, "file://"+saved)
		copied.wantText("#state", "A saved copy")
		copied.wantText("#narrowed", b.text("#narrowed"), "webhook old")
		copied.wantText(".incident.open", "old.example.com")
	}
}

// The same names stand in several tables, and the counts change with each refresh.
func TestTabReachesEachControlOnceAcrossRefreshes(t *testing.T) {
	f := follow(t, harness.FreeAddress(t), slowRead(3*time.Minute, "one")+slowRead(2*time.Minute, "two")+outage(ago(0), "down.example.com"))
	repeat(t, time.Second/2, func() { f.append(t, rejection(ago(0), "down.example.com")) })
	inBothBrowsers(t, func(t *testing.T, open func(*testing.T, string) *tab) {
		b := open(t, f.page)
		b.awaitText(".incident", "GOING ON")
		const all = `[...document.querySelectorAll("a, button, input, select, [tabindex='0']")]`
		controls := eval[int](b, `(window.controls = `+all+`).length`)
		for n := range controls {
			b.must(b.press("\t"))
			if n%(controls/3) == 1 {
				was := eval[string](b, `report.live.now`)
				harness.Eventually(t, soon, "the page is refreshed", func() error {
					if eval[string](b, `report.live.now`) == was {
						return fmt.Errorf("it is still of %s", was)
					}
					return nil
				})
			}
			if at := eval[int](b, focusInSight+` ? controls.indexOf(document.activeElement) : -1`); at != n {
				t.Fatalf("Tab %d of %d is on control %d, or out of sight: %.200s", n, controls, at, eval[string](b, `document.activeElement.outerHTML`))
			}
		}
	})
}

func TestTheLivePageBehindAPrefixAndAPassword(t *testing.T) {
	t.Parallel()
	// This is the hash of "secret".
	const config = "basic_auth_users: {oncall: '$2a$04$ny0MqWV2C.wTWzjxma9vk.WJF53DokiXIihxoPLooOrPKT55f580W'}"
	dir, address := t.TempDir(), harness.FreeAddress(t)
	f := followed{log: harness.WriteFile(t, filepath.Join(dir, "apiserver.log"), slowRead(10*time.Minute, "early"))}
	f.Process = harness.Start(t, exec.Command(harness.ExporterBinary(t), "serve", "--web.listen-address="+address, "--source.path="+f.log,
		"--web.config.file="+harness.WriteFile(t, filepath.Join(dir, "web.yaml"), config)))
	f.WaitReady(t, harness.Client, "http://oncall:secret@"+address+"/-/ready")
	for _, path := range []string{"/", "/api/v1/report"} {
		if _, err := harness.Get(harness.Client, "http://"+address+path); !strings.Contains(fmt.Sprint(err), "401") {
			t.Errorf("%s without the password: %v", path, err)
		}
	}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	// So does an ingress that has no endpoint.
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusServiceUnavailable) }
	proxy := httptest.NewServer(http.StripPrefix("/some/prefix", forward))
	t.Cleanup(proxy.Close)

	b := open(t, strings.Replace(proxy.URL, "//", "//oncall:secret@", 1)+"/some/prefix/")
	b.click("#zoom-in", "")
	b.click("#later", "")
	b.typeInto("client", "late")
	chosen := b.text("#narrowed")
	f.append(t, slowRead(time.Minute, "late"))
	b.awaitText("#clients", "late")
	b.wantCount("#clients tbody", 1)
	b.wantText("#narrowed", chosen)

	b.must(os.Remove(f.log))
	b.awaitText("header.unknown", "the apiserver log is missing")
	b.allowFailedLoads()
	f.Stop()
	b.awaitText("header.unknown", "has lost the exporter")
	b.wantText("#state", "Lost the exporter", " ago")
	b.want(`document.title.startsWith("Lost the exporter")`, "the tab's title does not tell of the loss")
}

func TestEachPeerHasALane(t *testing.T) {
	t.Parallel()
	addresses, stalled := []string{harness.FreeAddress(t), harness.FreeAddress(t), harness.FreeAddress(t)}, ""
	for n := range 60 {
		stalled += trace(ago(time.Duration(65-n)*time.Second), 3*time.Second, "waiter", "About to write a response")
	}
	var nodes []followed
	for n, log := range []string{"", stalled, ""} {
		nodes = append(nodes, follow(t, addresses[n], slowRead(10*time.Minute, "early")+log, fmt.Sprint("--cluster.node=cp-", n+1),
			"--cluster.peer="+addresses[0], "--cluster.peer="+addresses[1], "--cluster.peer="+addresses[2]))
	}
	b := open(t, nodes[0].page)
	b.awaitText(".node h3", "node cp-1serves this page", "node cp-2answers", "node cp-3answers")
	b.awaitText(".incident", "Slow storage", "waiter")
	b.wantCount(".node .lane.apiserver", 1)
	if hit := eval[int](b, `[...document.querySelectorAll(".node:nth-last-child(3) .hit i")].reduce((sum, minute) => sum + parseInt(minute.title), 0)`); hit < 60 {
		t.Errorf("the lane of cp-2 has %d of its 60 stalled requests", hit)
	}

	nodes[2].Stop()
	b.awaitText(".node h3", "node cp-3does not answer")
	b.wantText("header", "the logs of cp-3 are missing", "CP-3 DOES NOT ANSWER")
	b.awaitText(".node:nth-last-child(2) .gap", "no record")
	b.checkLayouts("peers")
}

func TestAPeerThatStartsLaterBringsItsIncidents(t *testing.T) {
	t.Parallel()
	addresses := []string{harness.FreeAddress(t), harness.FreeAddress(t)}
	first := follow(t, addresses[0], slowRead(2*time.Hour, "early")+slowRead(9*time.Minute, "later")+slowRead(3*time.Minute, "later")+slowRead(0, "late"), "--cluster.node=cp-1", "--cluster.peer="+addresses[1])
	b := open(t, first.page)
	b.awaitText("header", "Cannot tell")

	// The first is older than the signals that a peer serves.
	second := follow(t, addresses[1], outage(ago(time.Hour), "old.example.com")+outage(ago(6*time.Minute), "new.example.com"), "--cluster.node=cp-2", "--cluster.peer="+addresses[0])
	b.awaitText(".incident", "new.example.com", "failed, which rejected writes")

	var listed struct{ Incidents []struct{ ID string } }
	text, err := harness.Get(http.DefaultClient, second.page+"api/v1/incidents")
	if err = errors.Join(err, json.Unmarshal([]byte(text), &listed)); err != nil || len(listed.Incidents) != 2 {
		t.Fatalf("the peer lists %s: %v", text, err)
	}
	linked := open(t, first.page+"?incident="+listed.Incidents[1].ID)
	linked.awaitText(".incident", "Slow or failing admission webhook", "Open this incident on the exporter of cp-2")
	linked.want(`!document.querySelector(".incident").textContent.includes("show none")`, "it says that the logs show no culprit")
	linked.wantText("header h1", "Over: slow or failing admission webhook.")
}

func TestThePageOfAStarvedExporter(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	for n := range 15_000 {
		log.WriteString(slowRead(5*time.Hour-time.Duration(n)*time.Second, fmt.Sprint("client-", n%500)))
	}
	f := follow(t, harness.FreeAddress(t), log.String())
	// It runs for a tenth of the time.
	repeat(t, 10*time.Millisecond, func() {
		f.Signal(t, syscall.SIGSTOP)
		time.Sleep(90 * time.Millisecond)
		f.Signal(t, syscall.SIGCONT)
	})
	// While there are many other readers, each with a question of their own, it has no time for the page.
	var crowded, refused atomic.Bool
	var asked atomic.Int64
	for range 30 {
		repeat(t, 10*time.Millisecond, func() {
			if crowded.Load() {
				_, err := harness.Get(harness.Client, fmt.Sprintf("%s?since=%dm", f.page, 400+asked.Add(1)))
				refused.CompareAndSwap(false, err != nil)
			}
		})
	}
	defer crowded.Store(false)
	crowded.Store(true)
	harness.Eventually(t, soon, "the exporter turns a reader away", func() error {
		if !refused.Load() {
			return fmt.Errorf("it has been asked %d times", asked.Load())
		}
		return nil
	})
	b := open(t, f.page+"#client=client-7")
	b.allowFailedLoads()
	b.awaitText("h1", "not ready yet")
	crowded.Store(false)
	b.awaitText("#state", "s of 20", "s ago")
	b.wantText("#narrowed", "client-7")

	crowded.Store(true)
	b.awaitText("#state.unknown", "Waiting for the busy exporter", "s ago")
	b.wantText("h1", "As of ")
}
