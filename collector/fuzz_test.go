package collector

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// excerpts returns a few real records of each kind, small enough to mutate.
func excerpts(t testing.TB) []string {
	t.Helper()
	var found []string
	for _, name := range []string{testlog.Faults, "lab/v1.18.8-text-v0", "lab/v1.25.3-text-v0", "lab/v1.34.3-json-v2"} {
		log := string(testlog.Read(t, name))
		for _, phrase := range []string{"Version: v", "GuaranteedUpdate", "Call validating", "failing open", "not found", "etcd-client", "err=<", "createTransport"} {
			if at := strings.Index(log, phrase); at >= 0 {
				from := strings.LastIndexByte(log[:max(at-300, 0)], '\n') + 1
				found = append(found, log[from:min(at+900, len(log))])
			}
		}
	}
	return found
}

// checkScrape scrapes, and holds what must be true whatever the log was. It skips
// the text format, which would take most of a fuzzer's time.
func checkScrape(t *testing.T, c *Collector) (sums map[string]float64) {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(c)
	families, err := registry.Gather()
	testlog.Must(t, err)
	sums = map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), series.Prefix)
			value := m.GetCounter().GetValue() + m.GetHistogram().GetSampleSum()
			if sums[name] += value; !(value >= 0) {
				t.Errorf("%s is %v", name, value)
			}
			for _, label := range m.GetLabel() {
				text := label.GetValue()
				if !utf8.ValidString(text) || len(text) > series.MaxLabelBytes || strings.ContainsFunc(text, unicode.IsControl) {
					t.Errorf("label value %q is not clean", text)
				}
				name += "|" + text
			}
			if len(m.GetLabel()) > 0 {
				sums[name] = value
			}
		}
	}
	return sums
}

// FuzzLog reads any bytes twice: in one write, and in two with a restart from saved state between them.
func FuzzLog(f *testing.F) {
	for i, log := range excerpts(f) {
		f.Add(log, uint16(i*37))
		if form := testlog.Forms[i%len(testlog.Forms)]; len(form.Of(log)) < 10_000 {
			f.Add(form.Of(log), uint16(i*53))
		}
	}
	f.Add(testlog.ByTurns(func(i int, line string) string { return fmt.Sprintf("kube-apiserver-%c c %s", 'a'+i, line) }, excerpts(f)[:11]...), uint16(4000))
	// Years at the edge of what JSON and exemplars can hold.
	f.Add("9999-12-31T23:59:59-12:00 stderr F I1231 23:59:59.000000 1 a.go:1] a\n\n", uint16(69))
	f.Add(`I0101 00:00:00.000000 1 a.go:1] Trace[1]: "Get" url:/api/v1/a,user-agent:a,audit-id:a (01-Jan-0000 00:00:00.000) (total time: 1ms):`, uint16(0))
	f.Fuzz(func(t *testing.T, log string, cut uint16) {
		opts := parser.Options{Written: testlog.Written}
		c := New(Options{MaxSeries: 2})
		whole, split := &transcript{next: c.open()}, &transcript{}
		p := parser.New(whole, opts)
		_, _ = p.Write([]byte(log))
		p.Flush()
		sums := checkScrape(t, c)
		clients := sums["client_slow_request_seconds_total"]
		wantNear(t, "sum of causes", sums["slow_request_seconds_total"], clients, 1e-6+clients/1e9)

		at := int(cut) % (len(log) + 1)
		first, second := parser.New(split, opts), parser.New(split, opts)
		_, _ = first.Write([]byte(log[:at]))
		restart(t, first, second)
		_, _ = second.Write([]byte(log[at:]))
		second.Flush()
		if diff := testlog.Diff(whole.String(), split.String()); diff != "" {
			t.Error(diff)
		}
	})
}

// transcript notes each event on its way to a collector, if there is one.
type transcript struct {
	strings.Builder
	next parser.Handler
}

func (s *transcript) Record(r *parser.Record) {
	if fmt.Fprintln(s, r.Time.UnixNano(), r.Position, string(r.Text)); s.next != nil {
		s.next.Record(r)
	}
}

func (s *transcript) Unparsed(u *parser.Unparsed) {
	if fmt.Fprintln(s, u.Reason, u.Position); s.next != nil {
		s.next.Unparsed(u)
	}
}

func restart(t *testing.T, from json.Marshaler, to json.Unmarshaler) {
	t.Helper()
	saved, err := from.MarshalJSON()
	testlog.Must(t, err)
	testlog.Must(t, to.UnmarshalJSON(saved))
}

// FuzzClientHeaders puts anything that HTTP allows where a client's headers go.
func FuzzClientHeaders(f *testing.F) {
	for _, hostile := range hostileHeaders {
		f.Add(hostile, "id", "kubectl/v1.30.0", uint8(0))
		f.Add("*/*", hostile, hostile, uint8(len(hostile)))
	}
	f.Fuzz(func(t *testing.T, accept, auditID, userAgent string, version uint8) {
		oneLine := strings.NewReplacer("\n", " ", "\r", " ", "\x00", " ")
		checkClientHeaders(t, int(version), oneLine.Replace(accept), oneLine.Replace(auditID), oneLine.Replace(userAgent))
	})
}

// FuzzSavedState restores any bytes. They are refused, or else the exporter runs on and gives a clean scrape.
func FuzzSavedState(f *testing.F) {
	logs := excerpts(f)
	for _, log := range logs {
		c := New(Options{})
		p := parser.New(c.open(), parser.Options{Written: testlog.Written})
		_, _ = p.Write([]byte(log))
		totals, _ := c.MarshalJSON()
		position, _ := p.MarshalJSON()
		f.Add(totals, position)
	}
	f.Fuzz(func(t *testing.T, totals, position []byte) {
		c := New(Options{})
		if c.UnmarshalJSON(totals) != nil {
			c = New(Options{})
		}
		p := parser.New(c.open(), parser.Options{Written: testlog.Written})
		if p.UnmarshalJSON(position) != nil {
			return
		}
		c.GoLive()
		_, _ = p.Write([]byte("\n" + logs[1] + "\n" + logs[17]))
		p.Flush()
		checkScrape(t, c)
	})
}
