package collector

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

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

// checkScrape holds what must be true of any scrape, whatever the log was.
func checkScrape(t *testing.T, s testlog.Scrape) {
	t.Helper()
	var causes, clients float64
	for _, sample := range s.Samples(t) {
		for _, value := range sample.Metric {
			if !utf8.ValidString(string(value)) || len(value) > series.MaxLabelBytes || strings.ContainsFunc(string(value), unicode.IsControl) {
				t.Errorf("label value %q is not clean", value)
			}
		}
		switch name := string(sample.Metric["__name__"]); {
		case !(sample.Value >= 0) && !strings.Contains(name, "time"):
			t.Errorf("%s is negative", sample)
		case name == "apiserverlog_slow_request_seconds_total":
			causes += float64(sample.Value)
		case name == "apiserverlog_client_slow_request_seconds_total":
			clients += float64(sample.Value)
		}
	}
	wantNear(t, "sum of causes", causes, clients, 1e-6+clients/1e9)
}

// FuzzLog reads any bytes twice: in one write, and in two with a restart from saved state between them.
func FuzzLog(f *testing.F) {
	for i, log := range excerpts(f) {
		f.Add(log, uint16(i*37))
		if form := testlog.Forms[i%len(testlog.Forms)]; len(form.Of(log)) < 10_000 {
			f.Add(form.Of(log), uint16(i*53))
		}
	}
	f.Fuzz(func(t *testing.T, log string, cut uint16) {
		opts, parserOpts := Options{MaxSeries: 2}, parser.Options{Written: testlog.Written}
		whole := New(opts)
		feed(whole, log)
		want := testlog.Gather(t, whole)
		checkScrape(t, want)

		at := int(cut) % (len(log) + 1)
		before, after := New(opts), New(opts)
		first, second := parser.New(before, parserOpts), parser.New(after, parserOpts)
		_, _ = first.Write([]byte(log[:at]))
		restart(t, before, after)
		restart(t, first, second)
		_, _ = second.Write([]byte(log[at:]))
		second.Flush()
		if diff := testlog.Diff(want, testlog.Gather(t, after)); diff != "" {
			t.Error(diff)
		}
	})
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

// FuzzSavedState restores any bytes. They are refused, or else the exporter runs on.
func FuzzSavedState(f *testing.F) {
	logs := excerpts(f)
	for _, log := range logs {
		c := New(Options{})
		p := parser.New(c, parser.Options{Written: testlog.Written})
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
		p := parser.New(c, parser.Options{Written: testlog.Written})
		if p.UnmarshalJSON(position) != nil {
			return
		}
		before := testlog.Gather(t, c).Sum(t, "client_slow_requests_total")
		c.GoLive()
		_, _ = p.Write([]byte("\n" + logs[1] + "\n" + logs[17]))
		p.Flush()
		if after := testlog.Gather(t, c).Sum(t, "client_slow_requests_total"); after < before {
			t.Errorf("a total went back from %v to %v", before, after)
		}
	})
}
