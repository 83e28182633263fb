package report_test

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestSmallCasesGiveTheirCause(t *testing.T) {
	for _, name := range slices.Concat(testlog.Cases(t, "verdicts"), testlog.Cases(t, "field")) {
		t.Run(name, func(t *testing.T) {
			path := testlog.Root(t, "testdata", "cases", name)
			var want struct {
				Causes   []catalog.Cause
				Culprit  string
				Mentions []string
			}
			testlog.Must(t, json.Unmarshal(contents(t, path+".json"), &want))
			r := reportOn(t, nil, path+".log")
			if got := alarms(r); len(want.Causes) == 0 {
				wantNoAlarm(t, r)
				wantEqual(t, "incidents", len(r.Incidents), 0)
			} else if len(got) != 1 || !slices.Contains(want.Causes, got[0].Cause) || want.Culprit != "" && got[0].Culprit != want.Culprit {
				t.Errorf("incidents = %v, want one of %v by %q", got, want.Causes, want.Culprit)
			}
			text := strings.Join(strings.Fields(textOf(t, r)), " ")
			for _, word := range want.Mentions {
				if !strings.Contains(text, word) {
					t.Errorf("no word of %q in %s", word, text)
				}
			}
		})
	}
}

func TestUpstreamMessagesAreNamed(t *testing.T) {
	for name, words := range map[string]string{
		"etcd-tls":                   "TLS: certificate has expired",
		"health-check-names":         "etcd: error getting data from etcd",
		"konnectivity-no-agent":      "konnectivity",
		"list-slow-write":            "cannot be told apart",
		"undecryptable":              "encryption configuration",
		"webhook-authenticator-down": "authentication webhook",
		"webhook-authorizer-down":    "authorization webhook",
		"webhook-canceled-capital-c": "A client left while its request waited for a webhook 3 times",
	} {
		r := reportOn(t, nil, testlog.Root(t, "testdata", "cases", "upstream", name+".log"))
		if text := strings.Join(strings.Fields(textOf(t, r)), " "); !strings.Contains(text, words) || len(r.UnknownMessages) > 0 {
			t.Errorf("%s: want %q and no unknown message in %s", name, words, text)
		}
	}
}

// Whatever troubles meet in one log, each incident is whole: it has a time, a sentence without gaps, and evidence that can be found.
func TestAnyMixOfTroublesGivesWholeIncidents(t *testing.T) {
	var troubles []func(at float64) string
	for _, name := range slices.Concat(testlog.Cases(t, "verdicts"), testlog.Cases(t, "upstream")) {
		for text := range strings.Lines(testlog.Case(t, name)) {
			if _, message, ok := strings.Cut(text, "] "); ok && klogTime.MatchString(text) && !strings.Contains(text, "Trace[") {
				troubles = append(troubles, func(at float64) string { return line(text[:1], at, strings.TrimSpace(message)) })
			} else if strings.HasPrefix(text, `{"level"`) {
				troubles = append(troubles, func(at float64) string {
					return isoTime.ReplaceAllString(text, after(at).Format("2006-01-02T15:04:05"))
				})
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	path, found := filepath.Join(t.TempDir(), "all.log"), 0
	for range 150 {
		type entry struct {
			at   float64
			text string
		}
		entries := []entry{{0, line("I", 0, "All is well")}}
		for range 1 + random.IntN(5) {
			write, took := troubles[random.IntN(len(troubles))], random.ExpFloat64()*4
			q := request{
				user: pick("a", "b", "system:node:c"), verb: pick("get", "list", "update"), resource: "pods", name: "x", took: took, code: []int{200, 200, 200, 401, 403, 429, 500}[random.IntN(7)],
				place: pick("etcd", "apf-queue-wait", "authorization", "mutating-webhook", "serialize-response-object", "none"),
			}
			switch random.IntN(5) {
			case 0:
				write = func(at float64) string { return slowGet(at-took, took, "x") }
			case 1:
				write = func(at float64) string { return slowList(at-took, took, "y") }
			case 2:
				write = func(at float64) string { return q.audited(after(at)) }
			}
			at, apart := 30+random.Float64()*40, random.ExpFloat64()*3
			for range 1 + random.IntN(40) {
				at += apart
				entries = append(entries, entry{at, write(at)})
			}
		}
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.at, b.at) })
		testlog.Must(t, os.WriteFile(path, []byte(repeat(len(entries), func(i int) string { return entries[i].text })), 0o600))
		testlog.Must(t, os.Chtimes(path, after(7000), after(7000)))
		for _, i := range reportOn(t, nil, path).Incidents {
			found++
			sentences := []string{i.Summary, i.Next}
			for _, reason := range i.Evidence {
				if sentences = append(sentences, reason.Text); reason.Line == 0 {
					t.Errorf("%s: no place for %q", i.Cause, reason.Text)
				}
			}
			if i.End.Before(i.Start.Time) || len(i.Evidence) == 0 || regexp.MustCompile(`NaN|Inf\b|%!|  |\(\)| -\d| \.`).MatchString(strings.Join(sentences, " ")) {
				t.Errorf("%s from %v to %v: %q", i.Cause, i.Start, i.End, sentences)
			}
		}
	}
	if found < 100 {
		t.Errorf("only %d incidents were tried", found)
	}
}
