package report

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// bidi speaks WebDriver BiDi, which Firefox serves without a driver.
type bidi struct {
	sync.Mutex
	socket *websocket.Conn
	lastID int
	// tabs hear of their pages' errors.
	tabs map[string]*tab
}

// params are a command's, in the many shapes that the protocol has.
type params map[string]any

// result has what these tests read of any command's.
type result struct {
	Context          string
	Result           struct{ Value string }
	ExceptionDetails *struct{ Text string }
}

var startFirefox = sync.OnceValues(func() (*bidi, error) {
	// Without DNS it reaches nothing but loopback.
	prefs := fmt.Sprintf(`user_pref("network.dns.disabled", true); user_pref("browser.download.folderList", 2); user_pref("browser.download.dir", %q);
		user_pref("browser.download.alwaysOpenPanel", false); user_pref("fission.autostart", false); user_pref("dom.ipc.processPrelaunch.enabled", false);`, scratch)
	profile := filepath.Join(scratch, "firefox")
	if err := errors.Join(os.Mkdir(profile, 0o700), os.WriteFile(filepath.Join(profile, "user.js"), []byte(prefs), 0o600)); err != nil {
		return nil, err
	}
	cmd := exec.Command("firefox-esr", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "TZ=Asia/Tokyo", "HOME="+profile), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output, err := cmd.StderrPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		return nil, err
	}
	atExit = append(atExit, func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if address, found := strings.CutPrefix(lines.Text(), "WebDriver BiDi listening on "); found {
			go io.Copy(io.Discard, output) //nolint:errcheck // It ends with the browser.
			return dialFirefox(address)
		}
	}
	return nil, errors.New("firefox-esr ended before it listened")
})

func dialFirefox(address string) (*bidi, error) {
	socket, _, err := websocket.Dial(context.Background(), address+"/session", &websocket.DialOptions{HTTPClient: harness.Client})
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(-1)
	f := &bidi{socket: socket, tabs: map[string]*tab{}}
	if _, err = f.call("session.new", params{"capabilities": params{}}); err == nil {
		_, err = f.call("session.subscribe", params{"events": []string{"log.entryAdded"}})
	}
	return f, err
}

func (f *bidi) call(method string, with params) (result, error) {
	f.Lock()
	defer f.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), 2*soon)
	defer cancel()
	f.lastID++
	for err := wsjson.Write(ctx, f.socket, params{"id": f.lastID, "method": method, "params": with}); ; {
		var message struct {
			ID             int
			Error, Message string
			Result         result
			Params         struct {
				Text   string
				Source struct{ Context string }
			}
		}
		switch err = errors.Join(err, wsjson.Read(ctx, f.socket, &message)); {
		case err != nil:
			return result{}, err
		case message.Error != "":
			return result{}, fmt.Errorf("%s: %s: %s", method, message.Error, message.Message)
		case message.ID == f.lastID:
			return message.Result, nil
		case f.tabs[message.Params.Source.Context] != nil:
			f.tabs[message.Params.Source.Context].complain("console: %s", message.Params.Text)
		}
	}
}

func openInFirefox(t *testing.T, url string) *tab {
	t.Helper()
	harness.Tool(t, "firefox-esr")
	b := &tab{t: t}
	f, err := startFirefox()
	b.must(err)
	created, err := f.call("browsingContext.create", params{"type": "tab"})
	b.must(err)
	t.Cleanup(func() { _, _ = f.call("browsingContext.close", params{"context": created.Context}) })
	f.Lock()
	b.driver, f.tabs[created.Context] = firefox{f, created.Context}, b
	f.Unlock()
	return b.load(url)
}

type firefox struct {
	*bidi
	context string
}

func (f firefox) do(method string, with params) error {
	with["context"] = f.context
	_, err := f.call(method, with)
	return err
}

func (f firefox) evaluate(expression string) (string, error) {
	r, err := f.call("script.evaluate", params{"expression": expression, "target": params{"context": f.context}, "awaitPromise": true})
	if r.ExceptionDetails != nil {
		return "", errors.New(r.ExceptionDetails.Text)
	}
	return r.Result.Value, err
}

func (f firefox) navigate(url string) error {
	return f.do("browsingContext.navigate", params{"url": url, "wait": "complete"})
}

func (f firefox) resize(width int64) error {
	return f.do("browsingContext.setViewport", params{"viewport": params{"width": width, "height": height}})
}

func (f firefox) click(x, y float64) error {
	return f.perform("pointer", params{"type": "pointerMove", "x": int(x), "y": int(y)}, params{"type": "pointerDown", "button": 0}, params{"type": "pointerUp", "button": 0})
}

func (f firefox) press(keys string) error {
	var actions []params
	for _, key := range strings.NewReplacer("\t", "\ue004", "\r", "\ue007").Replace(keys) {
		actions = append(actions, params{"type": "keyDown", "value": string(key)}, params{"type": "keyUp", "value": string(key)})
	}
	return f.perform("key", actions...)
}

func (f firefox) perform(device string, actions ...params) error {
	return f.do("input.performActions", params{"actions": []params{{"type": device, "id": device, "actions": actions}}})
}
