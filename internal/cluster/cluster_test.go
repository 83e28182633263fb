package cluster

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"
	"github.com/prometheus/exporter-toolkit/web"
	"go.uber.org/zap"
	"golang.org/x/crypto/bcrypt"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func newNode(name string, peers ...string) *Cluster {
	return New(Options{Node: name, Peers: peers, Logger: zap.NewNop(), Blind: func() string { return "" }}, []byte("key of "+name), nil)
}

func listen(t *testing.T, h http.Handler) (address string) {
	t.Helper()
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.Listener.Addr().String()
}

// ask pulls once.
func (c *Cluster) ask(t *testing.T, address string) error {
	t.Helper()
	if c.peers[address] == nil {
		c.peers[address] = &peer{Peer: report.Peer{Address: address}}
	}
	client := newClient(c.opts.WebConfigFile, "127.0.0.1")
	defer client.transport.CloseIdleConnections()
	_, err := c.pull(t.Context(), client, c.peers[address])
	return err
}

func slowSync(at time.Time) signal.Block {
	m := signal.MomentOf(at)
	return signal.Block{Start: m.Truncate(time.Second), Cells: []signal.Cell{{
		Key:   &signal.Key{Origin: signal.Origin{Program: catalog.Etcd, Log: "etcd.log"}, Kind: catalog.SlowSync},
		Count: 1, Seconds: 2, Longest: 2, Began: m - 2*time.Second, Last: m, At: signal.Place{Time: m},
	}}}
}

func (c *Cluster) received() (cells []signal.Cell) {
	blocks, _ := c.Receive(privacy.New(catalog.Site))
	for _, b := range blocks {
		cells = append(cells, b.Cells...)
	}
	return cells
}

// reply is a peer that says just this.
func reply(h header, blocks ...signal.Block) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(encode(h, blocks...)) }
}

func encode(h header, blocks ...signal.Block) []byte {
	var out bytes.Buffer
	_ = cbor.NewEncoder(&out).Encode(h)
	for _, b := range blocks {
		_ = cbor.NewEncoder(&out).Encode(b)
	}
	return out.Bytes()
}

func headerOf(node string, now time.Time) header {
	return header{Version: version, Node: node, Run: "1", Now: signal.MomentOf(now)}
}

func TestNothingCountsTwice(t *testing.T) {
	var other atomic.Pointer[Cluster]
	serve := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { other.Load().ServeHTTP(w, r) })
	c, addresses, start := newNode("a"), []string{listen(t, serve), listen(t, serve)}, time.Now().Add(-time.Minute)
	var logged, got int
	for _, step := range []string{"restart", "log", "ask", "ask", "log", "log", "ask", "log", "restart", "ask", "log", "ask", "restart", "restart", "ask"} {
		switch step {
		case "log":
			other.Load().Publish(slowSync(start.Add(time.Duration(logged) * time.Second)))
			logged++
		case "restart":
			other.Store(newNode("b"))
			for n := range logged {
				other.Load().Publish(slowSync(start.Add(time.Duration(n) * time.Second)))
			}
		case "ask":
			testlog.Must(t, errors.Join(c.ask(t, addresses[0]), c.ask(t, addresses[1])))
			if got += len(c.received()); got != logged {
				t.Fatalf("%d have come of %d", got, logged)
			}
		}
	}
}

func TestBlocksThatAPeerNoLongerHasAreAGap(t *testing.T) {
	c, other, start := newNode("a"), newNode("b"), time.Now().Add(-10*time.Minute).Truncate(time.Second)
	address, logged := listen(t, other), 0
	// The peer keeps its latest 120 seconds.
	for _, step := range []struct{ seconds, from, to int }{{10, 0, 0}, {120, 0, 0}, {150, 130, 160}, {1, 0, 0}} {
		for range step.seconds {
			b := slowSync(start.Add(time.Duration(logged) * time.Second))
			b.Cells, logged = slices.Repeat(b.Cells, maxCells/120), logged+1
			other.Publish(b)
		}
		testlog.Must(t, c.ask(t, address))
		var want []signal.Gap
		if at := signal.MomentOf(start); step.to > 0 {
			want = append(want, signal.Gap{Node: "b", From: at + time.Duration(step.from)*time.Second, To: at + time.Duration(step.to)*time.Second})
		}
		if _, got := c.Receive(privacy.New(catalog.Site)); !slices.Equal(got, want) {
			t.Errorf("after %d s the gaps are %v, want %v", logged, got, want)
		}
	}
}

func TestAPeersTimesAreSetToOurClock(t *testing.T) {
	for _, ahead := range []time.Duration{-2 * time.Minute, 0, 2 * time.Minute} {
		c, now := newNode("a"), time.Now()
		testlog.Must(t, c.ask(t, listen(t, reply(headerOf("b", now.Add(ahead)), slowSync(now.Add(ahead))))))
		if got := c.received(); len(got) != 1 || signal.TimeOf(got[0].Last).Sub(now).Abs() > 3*time.Second || got[0].Last-got[0].Began != 2*time.Second {
			t.Errorf("from a clock that is %s ahead comes %+v", ahead, got)
		}
	}
}

func TestAPeersCellsAreUntrusted(t *testing.T) {
	now := time.Now()
	mixed := slowSync(now)
	for _, change := range []func(*signal.Cell){
		func(c *signal.Cell) { c.Count = -1 },
		func(c *signal.Cell) { c.Kind = "made up" },
		func(c *signal.Cell) { c.Key = nil },
		func(c *signal.Cell) { c.Seconds = signal.Seconds(math.NaN()) },
		func(c *signal.Cell) { c.Late = signal.Seconds(math.Inf(1)) },
		func(c *signal.Cell) { c.Last += time.Hour },
	} {
		mixed.Cells = append(mixed.Cells, slowSync(now).Cells...)
		change(&mixed.Cells[len(mixed.Cells)-1])
	}
	named := &mixed.Cells[0]
	named.Origin = signal.Origin{Program: catalog.Audit, Node: "a", Log: "/home/alice/\x1b[2J\xff" + strings.Repeat("x", 1<<20)}
	named.Actor, named.Text, named.At.File = "alice@example.com", "alice's words", named.Log
	c := newNode("a")
	address := listen(t, reply(headerOf("b\n", now), mixed, slowSync(now.Add(time.Hour))))
	testlog.Must(t, c.ask(t, address))
	got := c.received()
	if len(got) != 1 {
		t.Fatalf("%d cells were taken, where one is valid", len(got))
	}
	if text := fmt.Sprint(*got[0].Key, got[0]); got[0].Node == "a" || len(text) > 2000 || strings.Contains(text, "alice") || strings.ContainsAny(text, "\x1b\n") || !utf8.ValidString(text) {
		t.Errorf("got %.3000q", text)
	}
	if c.peers[address].latest.Blind == "" {
		t.Error("a cell from the future was dropped without a word")
	}

	endless := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply(headerOf("c", now))(w, r)
		for cbor.NewEncoder(w).Encode(slowSync(now)) == nil { //nolint:revive // It ends when we hang up.
		}
	}))
	_, _ = c.ask(t, endless), c.ask(t, endless)
	if got := len(c.received()); got == 0 || got > maxCells {
		t.Errorf("a peer that never ends has left %d cells", got)
	}
	huge := signal.Block{Cells: make([]signal.Cell, maxCells+1)}
	if err := c.ask(t, listen(t, reply(headerOf("d", now), huge))); !errors.As(err, new(incompatible)) {
		t.Errorf("a block past the limit gives the error %v", err)
	}
}

func TestAPeersOutlinesAreUntrusted(t *testing.T) {
	now := time.Now()
	h := headerOf("b", now.Add(time.Minute))
	for _, change := range []func(*incidents.Outline){
		func(o *incidents.Outline) { o.Nodes, o.Teller = "b\x1b[2J", "a" },
		func(o *incidents.Outline) { o.ID = "$(reboot)" },
		func(o *incidents.Outline) { o.Cause = "made up" },
		func(o *incidents.Outline) { o.Severity = "made up" },
		func(o *incidents.Outline) { o.End += time.Hour },
		func(o *incidents.Outline) { o.Start += time.Hour },
	} {
		o := incidents.Outline{ID: "20260501T120000Z-etcd_disk-0000", Cause: catalog.EtcdDisk, Severity: catalog.Warning, Start: h.Now - time.Minute, End: h.Now}
		change(&o)
		h.Incidents = append(h.Incidents, o)
	}
	c := newNode("a")
	testlog.Must(t, c.ask(t, listen(t, reply(h))))
	if got := c.Outlines(); len(got) != 1 || got[0].Teller != "b" || strings.Contains(got[0].Nodes, "\x1b") || signal.TimeOf(got[0].End).Sub(now).Abs() > 3*time.Second {
		t.Errorf("got %+v", got)
	}
}

func TestAReplyThatBreaksOffIsNoAnswer(t *testing.T) {
	address := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100000")
		reply(headerOf("b", time.Now()))(w, r)
	}))
	if err := newNode("a").ask(t, address); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got the error %v", err)
	}
}

func TestAReplyThatIsCutOffGivesItsWholeBlocks(t *testing.T) {
	now := time.Now()
	whole := encode(headerOf("b", now), slowSync(now.Add(-time.Second)), slowSync(now))
	if _, blocks, _, err := decode(whole[:len(whole)-1]); err != nil || !reflect.DeepEqual(blocks, []signal.Block{slowSync(now.Add(-time.Second))}) {
		t.Errorf("got %+v, %v", blocks, err)
	}
}

// The names in a reply are those of Go's fields. If this fails, raise the version.
func TestTheFormatIsThatOfItsVersion(t *testing.T) {
	const head = `{"Version":0,"Node":"","Run":"","Now":0,"First":0,"Blind":"","KeyDigest":"",` +
		`"Incidents":[{"ID":"","Cause":"","Severity":"","Start":0,"End":0,"Quiet":0,"Down":false,"Culprit":0,"Nodes":""}]}`
	const block = `{"Start":0,"Cells":[{"Program":"","Node":"","Log":"","Kind":"","Quotes":"","Actor":"","Subject":"","Reason":"","Verb":"","Resource":"","Service":"","Host":"",` +
		`"Count":0,"VerySlow":0,"Seconds":0,"Longest":0,"Late":0,"Began":0,"Last":0,"At":{"Time":0,"File":"","AuditID":"","Line":0,"Offset":0},"Text":""}]}`
	in := json.NewDecoder(strings.NewReader(head + block))
	in.DisallowUnknownFields()
	if err := errors.Join(in.Decode(new(header)), in.Decode(new(signal.Block))); err != nil || version != 2 {
		t.Errorf("version %d: %v", version, err)
	}
}

func await(t *testing.T, c *Cluster, want string) {
	t.Helper()
	var got string
	for deadline := time.Now().Add(time.Minute); got != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the peers are %+v, want %s", c.Peers(), want)
		}
		got = ""
		for _, p := range c.Peers() {
			got += fmt.Sprintf("%s:%s ", p.Node, p.State)
		}
	}
}

func run(t *testing.T, c *Cluster) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.Run(t.Context())
	}()
	t.Cleanup(func() { <-done })
}

func TestEachPeerHasItsState(t *testing.T) {
	blind, dead := newNode("c"), httptest.NewServer(nil)
	blind.opts.Blind = func() string { return "its audit log is missing" }
	dead.Close()
	for want, address := range map[string]string{
		"a:self b:answering ": listen(t, newNode("b")), "a:self c:blind ": listen(t, blind), ":silent a:self ": dead.Listener.Addr().String(),
	} {
		self := httptest.NewUnstartedServer(nil)
		c := newNode("a", address, self.Listener.Addr().String())
		self.Config.Handler = c
		self.Start()
		t.Cleanup(self.Close)
		run(t, c)
		await(t, c, want)
	}
	versionOne := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"Version":1,"Node":"b"}`+"\n")
	})
	for _, h := range []http.Handler{http.NotFoundHandler(), versionOne, reply(header{Version: version + 1, Node: "b"}), newNode("a"), http.RedirectHandler("/elsewhere", http.StatusFound)} {
		c := newNode("a", listen(t, h))
		run(t, c)
		await(t, c, ":incompatible a:self ")
	}
}

func TestAddressesAreRememberedWhileDNSIsDown(t *testing.T) {
	_, port, _ := net.SplitHostPort(listen(t, newNode("b")))
	var down atomic.Bool
	usual := lookUp
	t.Cleanup(func() { lookUp = usual })
	lookUp = func(context.Context, string, string) ([]netip.Addr, error) {
		if down.Load() {
			return nil, errors.New("no answer")
		}
		return []netip.Addr{netip.IPv6Loopback(), netip.MustParseAddr("127.0.0.1")}, nil
	}
	c := newNode("a", "peers.example:"+port)
	run(t, c)
	await(t, c, "a:self b:answering ")
	down.Store(true)
	restarted, fresh := New(c.opts, c.key, c.Remembered()), New(c.opts, c.key, nil)
	run(t, restarted)
	run(t, fresh)
	await(t, restarted, "a:self b:answering ")
	await(t, fresh, ":silent a:self ")
}

func TestPeersGiveAPersonOneStandIn(t *testing.T) {
	a, b := newNode("a"), newNode("b")
	atA, atB := listen(t, a), listen(t, b)
	stranger := New(newNode("x").opts, []byte("key 1"), nil)
	for n := 0; digest(stranger.key) > min(digest(a.key), digest(b.key)); n++ {
		stranger.key = fmt.Append(nil, "key ", n)
	}
	for range 2 {
		testlog.Must(t, errors.Join(a.ask(t, atB), b.ask(t, atA), stranger.ask(t, atA)))
	}
	standIn := func(c *Cluster) string {
		policy := privacy.New(catalog.Site)
		c.Receive(policy)
		return policy.Show(catalog.UserName, "alice")
	}
	if standIn(a) != standIn(b) || standIn(a) == standIn(stranger) {
		t.Errorf("alice is %s and %s, and to one that nobody asks %s", standIn(a), standIn(b), standIn(stranger))
	}
}

// webConfig returns one that asks for a password, and for a certificate that is its own.
func webConfig(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	key, err1 := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), DNSNames: []string{"exporter.example"}, IsCA: true, BasicConstraintsValid: true}
	certificate, err2 := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	private, err3 := x509.MarshalECPrivateKey(key)
	hash, err4 := bcrypt.GenerateFromPassword([]byte("open sesame"), bcrypt.MinCost)
	testlog.Must(t, errors.Join(err1, err2, err3, err4))
	for name, content := range map[string][]byte{
		"tls.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), "tls.key": pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private}),
		passwordFile: []byte("open sesame\n"),
		"web.yaml": fmt.Appendf(nil, "tls_server_config: {cert_file: tls.crt, key_file: tls.key, client_ca_file: tls.crt, client_auth_type: RequireAndVerifyClientCert}\n"+
			"basic_auth_users: {peer: %q}\n", hash),
	} {
		testlog.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return filepath.Join(dir, "web.yaml")
}

func TestPeersKeepToTheWebConfiguration(t *testing.T) {
	config, c := webConfig(t), newNode("a")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testlog.Must(t, err)
	server, address := &http.Server{Handler: newNode("b"), ErrorLog: zap.NewStdLog(zap.NewNop())}, listener.Addr().String()
	go func() {
		_ = web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &config, WebListenAddresses: &[]string{address}}, slog.New(slog.DiscardHandler))
	}()
	defer listener.Close()

	c.opts.WebConfigFile = config
	testlog.Must(t, c.ask(t, address))
	testlog.Must(t, os.Remove(filepath.Join(filepath.Dir(config), passwordFile)))
	for file, want := range map[string]string{config: passwordFile, webConfig(t): "x509", "": "400"} {
		c.opts.WebConfigFile = file
		if err := c.ask(t, address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

// Whatever a peer says, the judge comes through it.
func FuzzCells(f *testing.F) {
	var kinds []catalog.Kind
	for _, cause := range catalog.Causes() {
		kinds = append(kinds, cause.About().Explains...)
		for _, trigger := range cause.About().Triggers {
			kinds = append(kinds, trigger.Kind)
		}
	}
	kinds = append(kinds, catalog.Alive, catalog.Started, catalog.Stopped, catalog.Lists, catalog.Writes, catalog.Watches, catalog.Rewrites, catalog.Instance, catalog.Change)
	for n := range 256 {
		f.Add(bytes.Repeat([]byte{byte(n), byte(n / 2), byte(n * 7), byte(n * 13), byte(n * 3)}, 7), "name")
	}
	f.Fuzz(func(t *testing.T, choices []byte, name string) {
		now := time.Now()
		var blocks []signal.Block
		for in, b := bytes.NewReader(choices), make([]byte, 4); len(blocks) < 100; {
			if _, err := io.ReadFull(in, b); err != nil {
				break
			}
			blocks = append(blocks, slowSync(now.Add(-time.Duration(b[1])*time.Second)))
			cell := &blocks[len(blocks)-1].Cells[0]
			cell.Kind, cell.Program = kinds[(int(b[0])<<2+int(b[2]>>6))%len(kinds)], []catalog.Program{catalog.Apiserver, catalog.Audit, catalog.Etcd, catalog.Scheduler}[b[2]&3]
			cell.Count, cell.Seconds, cell.Longest, cell.Late = int64(b[3])+1, signal.Seconds(b[3]&31), signal.Seconds(b[3]&7), signal.Seconds(b[3]&15)
			for i, field := range []*string{&cell.Actor, &cell.Subject, &cell.Reason, &cell.Resource} {
				if b[2]&(4<<i) != 0 {
					*field = name
				}
			}
		}
		testlog.Must(t, judgeReply(t, encode(headerOf("b", now), blocks...)))
	})
}

func FuzzReply(f *testing.F) {
	now := time.Now()
	h := headerOf("b", now)
	h.Incidents = []incidents.Outline{{ID: "20260501T120000Z-etcd_disk-0000", Cause: catalog.EtcdDisk, Severity: catalog.Warning, Start: 1, End: h.Now}}
	f.Add(encode(h, slowSync(now), signal.Block{}, signal.Block{Cells: make([]signal.Cell, 2)}))
	f.Fuzz(func(t *testing.T, reply []byte) { _ = judgeReply(t, reply) })
}

// judgeReply returns why a reply is refused.
func judgeReply(t *testing.T, reply []byte) error {
	h, blocks, _, err := decode(reply)
	c, now, policy := newNode("a"), time.Now(), privacy.New(catalog.Site)
	if err == nil {
		err = c.take(new(peer), h, blocks, now, now)
	}
	if err != nil {
		return err
	}
	judge := diagnosis.NewJudge(policy)
	blocks, _ = c.Receive(policy)
	for _, b := range blocks {
		judge.Take(b)
	}
	if _, err := json.Marshal(incidents.WithPeers(judge.Incidents(false), c.Outlines(), now)); err != nil {
		t.Error(err)
	}
	return nil
}
